"""The suffixes that compilers add to the name of a function."""

import re
from typing import Final

from samplecheck.model.targets import Compiler

_UNIQUE_SUFFIX: Final = re.compile(r"\.__uniq\.\d+")
_PART_SUFFIX: Final = re.compile(r"\.(cold|part|__part|eh|extracted)\b")
# What optimisers append to a clone or a part of a function. It runs to the end of the name.
_ONE_SUFFIX: Final = (
    r"\.(?:llvm|part|cold|isra|constprop|lto_priv|localalias|specialized|argprom|argelim|memprof"
    r"|clone|eh|extracted|cfi|cfi_jt|__part|resume|destroy|cleanup|(?<!\.__uniq\.)\d+)"
)
# A pattern that starts with the dot itself is searched several times as fast.
_CLONE_SUFFIX: Final = re.compile(rf"{_ONE_SUFFIX}(?:{_ONE_SUFFIX})*$")
_EXTRACTED: Final = re.compile(r"\.(?:cold\.\d+|extracted)\b")
_SHARED_OUTLINE: Final = re.compile(r"(?:OUTLINED_FUNCTION|outlined_ir_func)_\d")
_COROUTINE_PARTS: Final = ("resume", "destroy", "cleanup")
_GCC_LATE_SUFFIX: Final = re.compile(r"(?:\.(?:isra|constprop|lto_priv|part|cold)\.\d+)+$")
# Clang wraps each `await_suspend` in a function that is named after the coroutine.
AWAIT_WRAPPER: Final = ".__await_suspend_wrapper_"


def source_name(name: str, compiler: Compiler = Compiler.UNKNOWN) -> str:
    """The function that a clone or a split-off part was made from. `.__uniq.N` stays."""
    if "." not in name or compiler is Compiler.GO:  # where a dot ends the package: `main.cleanup`
        return name
    return _CLONE_SUFFIX.sub("", name) or name


def is_part(name: str) -> bool:
    """Whether it is a piece that was split off a function. A jump there looks like a call to a profiler."""
    return "." in name and bool(_PART_SUFFIX.search(name))


def is_outlined(name: str) -> bool:
    """LLVM describes code that it takes out of a function as a function with other line offsets."""
    return "." in name and (is_extracted(name) or ".omp_outlined" in name or ".resolver" in name)


def is_extracted(name: str) -> bool:
    """Whether hot/cold splitting or partial inlining took it out of one function. It has no start line."""
    return "." in name and bool(_EXTRACTED.search(name, 1))


def is_shared_outline(name: str) -> bool:
    """Whether an outliner made it from code that several functions had. It has no lines at all."""
    return name.startswith(("O", "o")) and bool(_SHARED_OUTLINE.match(name))


def shared_outlines(names: list[str]) -> set[str]:
    return {name for name in names if is_shared_outline(name)}


def coroutine_of(name: str) -> str | None:
    """The coroutine that LLVM split this part off."""
    stem, _, part = name.rpartition(".")
    return stem if part in _COROUTINE_PARTS and stem.startswith("_Z") else None


def gcc_lookup_name(name: str, gcov_version: str) -> str:
    """What GCC makes of a name in a profile. From version 3 on it cuts only the suffixes of late clones."""
    return _GCC_LATE_SUFFIX.sub("", name) if gcov_version == "3" else name.partition(".")[0]


def llvm_lookup_name(symbol: str, policy: str, keeps_unique: bool) -> str:
    """What LLVM's loader looks for, by a function's `sample-profile-suffix-elision-policy`."""
    if policy != "selected":
        return symbol if policy == "none" else symbol.partition(".")[0]
    for suffix in (".llvm.", ".part.") if keeps_unique else (".llvm.", ".part.", ".__uniq."):
        stem, found, rest = symbol.rpartition(suffix)
        if found and "." not in rest:
            symbol = stem
    return symbol


def unique_suffix(name: str) -> str:
    """Empty where there is none."""
    found = _UNIQUE_SUFFIX.search(name) if "." in name else None
    return found[0] if found else ""


def without_unique_suffix(name: str) -> str:
    """Drop what `-funique-internal-linkage-names` derives from the source file's path."""
    return _UNIQUE_SUFFIX.sub("", name) if "." in name else name
