"""Function names: the suffixes that compilers add and ignore, hashes, and demangling."""

import re
from functools import lru_cache
from typing import Final

import pycxxfilt

from samplecheck.model.names.brackets import skip_brackets
from samplecheck.model.names.mangling import is_mangled, without_file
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
# The pieces of a demangled name. An operator's brackets and spaces are part of its piece.
_PIECE: Final = re.compile(
    r"operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?| \w+)|\(anonymous namespace\)|\(\)|->|::| \(\.|\w+|.",
    re.DOTALL,
)
_PARAMETERS: Final = ("()", "(...)")
_TYPES: Final = ("<...>", *_PARAMETERS)


def without_rust_hash(name: str) -> str:
    """Drop what rustc derives from a crate's version, its dependencies and the compiler."""
    if name.startswith("_R"):
        # Back references count bytes, so they change with the length of a hash.
        return display_name(name) if _RUST_CRATE_HASH.search(name) else name
    return _RUST_LEGACY_HASH.sub("E", name)


def display_name(name: str) -> str:
    """The demangled name, or the name itself where it is not a mangled one."""
    if not is_mangled(name):
        local = without_file(name)
        return name if local == name else name.removesuffix(local) + display_name(local)
    # The general function is a third slower, and only Rust's names and versioned symbols need it.
    demangle = pycxxfilt.demangle if name[1] == "R" or "@" in name else pycxxfilt.itanium_demangle
    try:
        text = demangle(name) or name
    except ValueError:
        return name
    may_have_escapes = "$" in name or "." in name
    return _RUST_ESCAPE.sub(_unescape, text) if may_have_escapes and _has_rust_legacy_hash(name) else text


def plain_name(name: str) -> str:
    """The demangled name, without the numbers that only keep it apart from others."""
    name = without_unique_suffix(name)
    text = display_name(name)
    return _SHOWN_RUST_HASH.sub("", text) if name.startswith("_ZN") and "17h" in name else text


def _has_rust_legacy_hash(name: str) -> bool:
    return _RUST_LEGACY_HASH.match(name, max(len(name) - _RUST_LEGACY_HASH_LENGTH, 0)) is not None


def _unescape(found: re.Match[str]) -> str:
    if found["code"]:
        return chr(int(found["code"], 16))
    return _RUST_PUNCTUATION[found["name"]] if found["name"] else "::"


def without_types(demangled: str) -> str:
    """`void ns::Map<int>::put(int) const` becomes `ns::Map<...>::put(...) const`."""
    return "".join(short for short, _ in _pieces(demangled))


def qualified_name(name: str) -> str:
    """What overloads share: `ns::Map<int>::put`."""
    return "".join(full for _, full in _up_to_parameters(name))


def base_name(name: str) -> str:
    """The name without namespace, class, template arguments or parameters."""
    return _components(name)[-1]


def scopes(name: str) -> frozenset[str]:
    """The namespaces and classes around a function, without their template arguments."""
    return frozenset(_components(name)[:-1])


def are_instances_of_one_template(name: str, other: str) -> bool:
    if _has_rust_legacy_hash(name):  # which stands for the generic arguments too
        return without_rust_hash(name) == without_rust_hash(other)
    return _components(name) == _components(other) and qualified_name(name) != qualified_name(other)


def _components(name: str) -> list[str]:
    bare = "".join(short for short, _ in _up_to_parameters(name) if short not in _TYPES)
    return bare.rstrip(":").split("::")


@lru_cache(maxsize=16)
def _up_to_parameters(name: str) -> list[tuple[str, str]]:
    pieces = _pieces(display_name(without_rust_hash(without_unique_suffix(name))))
    # The parameters of the function around a lambda or a local class are part of its scope.
    for index in reversed(range(len(pieces))):
        if pieces[index][0] == "::":
            break
        if pieces[index][0] in _PARAMETERS:
            return pieces[:index]
    return pieces


def _pieces(demangled: str) -> list[tuple[str, str]]:
    """Each piece after the return type, without its types and with them."""
    pieces: list[tuple[str, str]] = []
    may_be_return_type = True
    characters = demangled.encode("ascii", "replace")  # one byte each, which compiled code reads faster
    end = 0
    while found := _PIECE.match(demangled, end):
        short, end = found[0], found.end()
        if short == "<" and (not pieces or demangled.startswith("impl ", end)):
            may_be_return_type = False  # Rust's `<Type as Trait>::method` says whose method it is.
        elif short in ("<", "("):
            short, end = "<...>" if short == "<" else "(...)", skip_brackets(characters, found.start())
        elif short == " " and may_be_return_type:
            pieces.clear()
            continue
        elif short == " (.":
            break  # the symbol's suffix
        may_be_return_type &= short not in _PARAMETERS
        pieces.append((short, demangled[found.start() : end]))
    return pieces
