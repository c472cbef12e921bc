"""Function names: the suffixes that compilers add and ignore, hashes, and demangling."""

import hashlib
import re

from samplecheck.model.tables import encode_name

_UNIQUE_SUFFIX = re.compile(r"\.__uniq\.\d+")
# What optimisers append to a clone or a part of a function. It runs to the end of the name.
_CLONE_SUFFIX = re.compile(
    r"(?:\.(?:llvm|part|cold|isra|constprop|lto_priv|localalias|specialized|argprom|argelim|memprof"
    r"|clone|eh|cfi|cfi_jt|__part|resume|destroy|cleanup|\d+))+$"
)
# Rust's legacy mangling ends in a hash; its v0 mangling has one in front of each crate's name.
_RUST_LEGACY_HASH = re.compile(r"17h[0-9a-f]{16}E$")
_RUST_CRATE_HASH = re.compile(r"Cs[0-9a-zA-Z]+_")
# The variants of a constructor or destructor: deleting, complete, base and unified.
STRUCTOR_VARIANT = re.compile(r"([CD])[0-5](?=[EIB])")
_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]")
_OPERATOR = re.compile(r"\boperator(\(\)|\[\]|[^\w\s(]+)")
# The pieces of a demangled name. An operator's brackets and spaces are part of its piece.
_PIECE = re.compile(
    r"operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?| \w+)|\(anonymous namespace\)|\(\)|->|\w+|.", re.DOTALL
)
_NESTING = {"<": 1, "(": 1, ">": -1, ")": -1}


def source_name(name: str) -> str:
    """The function that a clone or a split-off part was made from. `.__uniq.N` stays."""
    return (_CLONE_SUFFIX.sub("", name) or name) if "." in name else name


def without_unique_suffix(name: str) -> str:
    """Drop what `-funique-internal-linkage-names` derives from the source file's path."""
    return _UNIQUE_SUFFIX.sub("", name)


def without_rust_hash(name: str) -> str:
    """Drop what rustc derives from a crate's version, its dependencies and the compiler."""
    if name.startswith("_R"):
        # Back references count bytes, so they change with the length of a hash.
        return display_name(name) if _RUST_CRATE_HASH.search(name) else name
    return _RUST_LEGACY_HASH.sub("E", name)


def base_name(name: str) -> str:
    """The name without namespace, class, template arguments or parameters."""
    text = display_name(without_rust_hash(without_unique_suffix(name)))
    text = _OPERATOR.sub(lambda found: "operator" + found[1].encode().hex(), text)
    removed = 1
    while removed:
        text, removed = _INNERMOST_BRACKETS.subn("", text)
    words = [word for word in text.rpartition("::")[2].split() if word.strip("&") not in ("", "const")]
    return words[-1] if words else name


def name_hash(name: str) -> int:
    """What LLVM calls a GUID, and stores in place of the name in an MD5 profile."""
    return int.from_bytes(hashlib.md5(encode_name(name), usedforsecurity=False).digest()[:8], "little")


def display_name(name: str) -> str:
    """The demangled name, or the name itself where it is not a mangled one."""
    if not name.startswith(("_Z", "_R")):
        return name
    import pycxxfilt

    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def without_types(demangled: str) -> str:
    """`void ns::Map<int>::put(int) const` becomes `ns::Map<...>::put(...) const`."""
    kept: list[str] = []
    depth = 0
    may_be_return_type = True
    for piece in _PIECE.findall(demangled):
        if depth:
            depth += _NESTING.get(piece, 0)
        elif piece == "<" and (not kept or kept[-1] == ":"):
            # Rust's `<Type as Trait>::method` says whose method it is.
            kept.append(piece)
            may_be_return_type = False
        elif piece in ("<", "("):
            kept.append("<...>" if piece == "<" else "(...)")
            depth = 1
        elif piece == " " and may_be_return_type:
            kept.clear()
        else:
            kept.append(piece)
        may_be_return_type &= not (kept and kept[-1] in ("()", "(...)"))
    return "".join(kept)
