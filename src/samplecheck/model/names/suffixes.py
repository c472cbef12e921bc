"""The suffixes that compilers add to the name of a function."""

import re

_UNIQUE_SUFFIX = re.compile(r"\.__uniq\.\d+")
# What optimisers append to a clone or a part of a function. It runs to the end of the name.
_CLONE_SUFFIX = re.compile(
    r"(?:\.(?:llvm|part|cold|isra|constprop|lto_priv|localalias|specialized|argprom|argelim|memprof"
    r"|clone|eh|cfi|cfi_jt|__part|resume|destroy|cleanup|(?<!\.__uniq\.)\d+))+$"
)


def source_name(name: str) -> str:
    """The function that a clone or a split-off part was made from. `.__uniq.N` stays."""
    return (_CLONE_SUFFIX.sub("", name) or name) if "." in name else name


def unique_suffix(name: str) -> str:
    """Empty where there is none."""
    found = _UNIQUE_SUFFIX.search(name) if "." in name else None
    return found[0] if found else ""


def without_unique_suffix(name: str) -> str:
    """Drop what `-funique-internal-linkage-names` derives from the source file's path."""
    return _UNIQUE_SUFFIX.sub("", name)
