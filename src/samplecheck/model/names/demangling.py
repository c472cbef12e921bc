"""Function names: the suffixes that compilers add and ignore, hashes, and demangling."""

import re
from typing import Final

import pycxxfilt

from samplecheck.model.names.go import with_dots
from samplecheck.model.names.mangling import is_mangled, without_file
from samplecheck.model.names.pieces import Pieces, skip_brackets
from samplecheck.model.names.suffixes import without_unique_suffix

# Rust's legacy mangling ends in a hash; its v0 mangling has one in front of each crate's name.
_RUST_LEGACY_HASH: Final = re.compile(r"17h[0-9a-f]{16}E$")
_RUST_LEGACY_HASH_LENGTH: Final = 20
_SHOWN_RUST_HASH: Final = re.compile(r"::h[0-9a-f]{16}\b")
_RUST_CRATE_HASH: Final = re.compile(r"Cs[0-9a-zA-Z]+_")
_RUST_PUNCTUATION: Final = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}
_RUST_ESCAPE: Final = re.compile(
    rf"(?:\b_)?\$(?:u(?P<code>[2-7][0-9a-f])|(?P<name>{'|'.join(_RUST_PUNCTUATION)}))\$|\.\."
)
# A library marks its inner functions, or all that it has, with its version.
_SHOWN_TAG: Final = re.compile(r"\[abi:\w+\]")
_ABI_TAG: Final = re.compile(rf"{_SHOWN_TAG.pattern}|__(?<=\bstd::__)(?:\d+|ndk\d+|Cr|cxx11)::")
# What only one of Rust's two manglings says, in a name without generic arguments.
_RUST_CLOSURE: Final = re.compile(r"\{\{?closure[^}]*\}\}?")
_RUST_IMPL: Final = re.compile(r"<impl (?P<trait>.*) for (?P<type>.*)>|<(?P<own>.*) as (?P<its>.*)>")
_RUST_GENERICS: Final = re.compile(r"(?:::|(?<=\w))<(?!impl )")


def without_rust_hash(name: str) -> str:
    """Drop what rustc derives from a crate's version, its dependencies and the compiler."""
    if name.startswith("_R"):
        # Back references count bytes, so they change with the length of a hash.
        return display_name(name) if _RUST_CRATE_HASH.search(name) else name
    return name[:-_RUST_LEGACY_HASH_LENGTH] + "E" if _has_rust_legacy_hash(name) else name


def display_name(name: str) -> str:
    """The demangled name, or the name itself where it is not a mangled one."""
    if not is_mangled(name):
        local = without_file(name)
        return with_dots(name) if local == name else name.removesuffix(local) + display_name(local)
    # The general function is a third slower, and only Rust's names and versioned symbols need it.
    demangle = pycxxfilt.demangle if name[1] == "R" or "@" in name else pycxxfilt.itanium_demangle
    try:
        text = demangle(name) or name
    except ValueError:
        return name
    return _RUST_ESCAPE.sub(_unescape, text) if _has_rust_legacy_hash(name) else text


def plain_name(name: str) -> str:
    """The demangled name, without the numbers that only keep it apart from others."""
    name = without_unique_suffix(name)
    text = _SHOWN_TAG.sub("", display_name(name))
    return _SHOWN_RUST_HASH.sub("", text) if name.startswith("_ZN") and "17h" in name else text


def abi_tags(name: str) -> set[str]:
    return set(_ABI_TAG.findall(display_name(name)))


def without_abi_tags(name: str) -> str:
    """Demangled, since only that tells a tag from the end of a word."""
    return _ABI_TAG.sub("", display_name(without_unique_suffix(name)))


def rust_mangling(name: str) -> str:
    """Empty for a name of another language."""
    name = name.partition(".llvm.")[0]
    return "v0" if name.startswith("_R") else "legacy" if _has_rust_legacy_hash(name) else ""


def rust_path(name: str) -> str:
    """What both of Rust's manglings say of a function: its trait or else its owner, and its own name."""
    text = _RUST_CLOSURE.sub("closure", plain_name(name))
    characters, kept, done = text.encode("ascii", "replace"), [], 0
    for found in _RUST_GENERICS.finditer(text):
        if found.start() >= done:
            kept.append(text[done : found.start()])
            done = skip_brackets(characters, found.end() - 1)
    text = "".join(kept) + text[done:]
    # The legacy name has the `impl` as it is written, with its module. The other has the types filled in.
    if found_impl := _RUST_IMPL.search(text):
        return (found_impl["trait"] or found_impl["its"]) + text[found_impl.end() :]
    owner, bracket, rest = text.rpartition(">")
    return owner.rpartition("<")[2].removeprefix("impl ") + rest if bracket else text


def _has_rust_legacy_hash(name: str) -> bool:
    return name.endswith("E") and _RUST_LEGACY_HASH.match(name[-_RUST_LEGACY_HASH_LENGTH:]) is not None


def _unescape(found: re.Match[str]) -> str:
    if found["code"]:
        return chr(int(found["code"], 16))
    return _RUST_PUNCTUATION[found["name"]] if found["name"] else "::"


def without_types(demangled: str) -> str:
    """`void ns::Map<int>::put(int) const` becomes `ns::Map<...>::put(...) const`."""
    return "".join(Pieces(demangled).without_types)


def qualified_name(name: str) -> str:
    """What overloads share: `ns::Map<int>::put`."""
    return _pieces(name).qualified_name()


def base_name(name: str) -> str:
    """The name without namespace, class, template arguments or parameters."""
    return _pieces(name).components()[-1]


def scopes(name: str) -> frozenset[str]:
    """The namespaces and classes around a function, without their template arguments."""
    return frozenset(_pieces(name).components()[:-1])


def are_instances_of_one_template(name: str, other: str) -> bool:
    if _has_rust_legacy_hash(name):  # which stands for the generic arguments too
        return without_rust_hash(name) == without_rust_hash(other)
    one, another = _pieces(name), _pieces(other)
    return one.components() == another.components() and one.qualified_name() != another.qualified_name()


def _pieces(name: str) -> Pieces:
    return Pieces(_SHOWN_TAG.sub("", display_name(without_rust_hash(without_unique_suffix(name)))))
