"""What a linkage name tells without being demangled."""

import hashlib
import re
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

from samplecheck.model.tables import encode_name

# An OpenMP kernel: the device and inode of its file, the function around it, and its directive's line.
_OFFLOAD_FILE: Final = re.compile(r"(?<=^__omp_offloading_)[0-9a-f]+_[0-9a-f]+_")
_OFFLOAD_LINE: Final = re.compile(r"_l\d+(?=(?:_\d+|_debug__|_omp_outlined|_wrapper)*+$)")
# nvcc's id of a module follows its length: a hash of the path, the file's name, and further numbers.
_NVCC_MODULE: Final = re.compile(
    r"(?:(?P<length>\d{2,3})(?=_INTERNAL_|_GLOBAL__N__)|__nv_static_(?P<static>\d{2,3})_)"
    r"(?P<id>(?P<kind>_INTERNAL|_GLOBAL__N_|)_[0-9a-f]{8}_(?P<file_length>\d{1,3})_)"
)
# What C libraries, compilers and linkers add to run before and after `main`.
_STARTUP_FUNCTION: Final = re.compile(
    r"""_start | _init | _fini | (de)?register_tm_clones | frame_dummy | call_weak_fn | atexit
    | _dl_relocate_static_pie | __do_global_[cd]tors_aux | __libc_csu_\w+ | _GLOBAL__.*
    | __cxx_global_(var_init|array_dtor).* | (_ZL?41)?__static_initialization_and_destruction_.*""",
    re.VERBOSE,
)
_FILE_PREFIX: Final = re.compile(r"(?:[A-Z]:\\)?[^:;]+[:;](?=[\w.$]+$)")
_NUMBER_AS_ARGUMENT: Final = re.compile(r"L[ahstijlmxy](n?\d+E)")
_STATIC_IN_A_NAMESPACE = re.compile(r"_ZN\d\w{1,60}?L\d")


def is_startup_function(name: str) -> bool:
    return bool(_STARTUP_FUNCTION.fullmatch(name))


def structor_variants(name: str) -> list[int]:
    """The digits that may mark a constructor or destructor as deleting, complete, base or unified."""
    return [
        at
        for at in range(1, i64(len(name)) - 1)
        if (name[at - 1] == "C" or name[at - 1] == "D") and name[at] in "012345" and name[at + 1] in "EIB"
    ]


def without_structor_variants(name: str) -> str:
    kept, start = [], 0
    for at in structor_variants(name):
        kept.append(name[start:at])
        start = at + 1
    return "".join(kept) + name[start:]


def without_offload_file(name: str) -> str:
    """Drop what an OpenMP kernel's name has from the file system."""
    return _OFFLOAD_FILE.sub("", name) if name.startswith("__omp_") else name


def without_offload_place(name: str) -> str:
    """Drop its line too."""
    return _OFFLOAD_LINE.sub("", without_offload_file(name)) if name.startswith("__omp_") else name


def without_nvcc_hashes(name: str) -> str:
    """Of each module id, keep only the name of the file."""
    if not ("_INTERNAL_" in name or "_GLOBAL__N__" in name or "__nv_static_" in name):
        return name
    kept, end = [], 0
    while found := _NVCC_MODULE.search(name, end):
        file = name[found.end() : found.end() + int(found["file_length"])]
        kept += [name[end : found.start()], found["kind"], file]
        end = max(found.start("id") + int(found["length"] or found["static"]), found.end())
    return "".join(kept) + name[end:]


def without_file(name: str) -> str:
    """An instrumentation profile puts the main source file in front of a local function's name."""
    found = _FILE_PREFIX.match(name) if ":" in name or ";" in name else None
    return name[found.end() :] if found else name


def name_hash(name: str) -> int:
    """What LLVM calls a GUID, and stores in place of the name in an MD5 profile."""
    return int.from_bytes(hashlib.md5(encode_name(name), usedforsecurity=False).digest()[:8], "little")


def is_mangled(name: str) -> bool:
    return name.startswith(("_Z", "_R"))


def without_types_of_numbers(name: str) -> str:
    """`Pool<8>` has another name once its parameter is a `size_t` and no longer an `int`."""
    return _NUMBER_AS_ARGUMENT.sub(r"L_\1", name) if name.startswith("_Z") else name


@lru_cache(maxsize=1 << 14)  # each unit asks for the same inline functions
def may_be_local(name: str) -> bool:
    """Whether another file can have a function of this name too. Only mangling tells that it cannot."""
    return (
        not name.startswith(("_ZN", "_R")) or "_GLOBAL__N" in name or bool(_STATIC_IN_A_NAMESPACE.match(name))
    )
