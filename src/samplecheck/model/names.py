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


def source_name(name: str) -> str:
    """The function that a clone or a split-off part was made from. `.__uniq.N` stays."""
    return (_CLONE_SUFFIX.sub("", name) or name) if "." in name else name


def without_unique_suffix(name: str) -> str:
    """Drop what `-funique-internal-linkage-names` derives from the source file's path."""
    return _UNIQUE_SUFFIX.sub("", name)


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
