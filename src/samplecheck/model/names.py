"""Function names: the suffixes that compilers add and ignore, hashes, and demangling."""

import hashlib
import re
from functools import lru_cache

from samplecheck.model.brackets import skip_brackets
from samplecheck.model.tables import encode_name

_UNIQUE_SUFFIX = re.compile(r"\.__uniq\.\d+")
# What optimisers append to a clone or a part of a function. It runs to the end of the name.
_CLONE_SUFFIX = re.compile(
    r"(?:\.(?:llvm|part|cold|isra|constprop|lto_priv|localalias|specialized|argprom|argelim|memprof"
    r"|clone|eh|cfi|cfi_jt|__part|resume|destroy|cleanup|(?<!\.__uniq\.)\d+))+$"
)
# Rust's legacy mangling ends in a hash; its v0 mangling has one in front of each crate's name.
_RUST_LEGACY_HASH = re.compile(r"17h[0-9a-f]{16}E$")
_RUST_LEGACY_HASH_LENGTH = 20
_RUST_CRATE_HASH = re.compile(r"Cs[0-9a-zA-Z]+_")
# An OpenMP kernel: the device and inode of its file, the function around it, and its directive's line.
_OFFLOAD_FILE = re.compile(r"(?<=^__omp_offloading_)[0-9a-f]+_[0-9a-f]+_")
_OFFLOAD_LINE = re.compile(r"_l\d+(?=(?:_\d+|_debug__|_omp_outlined|_wrapper)*+$)")
# nvcc's id of a module follows its length: a hash of the path, the file's name, and further numbers.
_NVCC_MODULE = re.compile(
    r"(?:(?P<length>\d{2,3})(?=_INTERNAL_|_GLOBAL__N__)|__nv_static_(?P<static>\d{2,3})_)"
    r"(?P<id>(?P<kind>_INTERNAL|_GLOBAL__N_|)_[0-9a-f]{8}_(?P<file_length>\d{1,3})_)"
)
_RUST_PUNCTUATION = {"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}
_RUST_ESCAPE = re.compile(
    rf"(?:\b_)?\$(?:u(?P<code>[2-7][0-9a-f])|(?P<name>{'|'.join(_RUST_PUNCTUATION)}))\$|\.\."
)
# The variants of a constructor or destructor: deleting, complete, base and unified.
STRUCTOR_VARIANT = re.compile(r"([CD])[0-5](?=[EIB])")
# What C libraries, compilers and linkers add to run before and after `main`.
_STARTUP_FUNCTION = re.compile(
    r"""_start | _init | _fini | (de)?register_tm_clones | frame_dummy | call_weak_fn | atexit
    | _dl_relocate_static_pie | __do_global_[cd]tors_aux | __libc_csu_\w+ | _GLOBAL__.*
    | __cxx_global_(var_init|array_dtor).* | (_ZL?41)?__static_initialization_and_destruction_.*""",
    re.VERBOSE,
)
# The pieces of a demangled name. An operator's brackets and spaces are part of its piece.
_PIECE = re.compile(
    r"operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?| \w+)|\(anonymous namespace\)|\(\)|->|::| \(\.|\w+|.",
    re.DOTALL,
)
_FILE_PREFIX = re.compile(r"(?:[A-Z]:\\)?[^:;]+[:;](?=[\w.$]+$)")
_PARAMETERS = ("()", "(...)")
_TYPES = ("<...>", *_PARAMETERS)


def source_name(name: str) -> str:
    """The function that a clone or a split-off part was made from. `.__uniq.N` stays."""
    return (_CLONE_SUFFIX.sub("", name) or name) if "." in name else name


def is_startup_function(name: str) -> bool:
    return bool(_STARTUP_FUNCTION.fullmatch(name))


def unique_suffix(name: str) -> str:
    """Empty where there is none."""
    found = _UNIQUE_SUFFIX.search(name) if "." in name else None
    return found[0] if found else ""


def without_unique_suffix(name: str) -> str:
    """Drop what `-funique-internal-linkage-names` derives from the source file's path."""
    return _UNIQUE_SUFFIX.sub("", name)


def without_rust_hash(name: str) -> str:
    """Drop what rustc derives from a crate's version, its dependencies and the compiler."""
    if name.startswith("_R"):
        # Back references count bytes, so they change with the length of a hash.
        return display_name(name) if _RUST_CRATE_HASH.search(name) else name
    return _RUST_LEGACY_HASH.sub("E", name)


def without_offload_file(name: str) -> str:
    """Drop what an OpenMP kernel's name has from the file system."""
    return _OFFLOAD_FILE.sub("", name) if name.startswith("__omp_") else name


def without_offload_place(name: str) -> str:
    """Drop its line too."""
    return _OFFLOAD_LINE.sub("", without_offload_file(name)) if name.startswith("__omp_") else name


def without_nvcc_hashes(name: str) -> str:
    """Of each module id, keep only the name of the file."""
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


def display_name(name: str) -> str:
    """The demangled name, or the name itself where it is not a mangled one."""
    if not is_mangled(name):
        local = without_file(name)
        return name if local == name else name.removesuffix(local) + display_name(local)
    import pycxxfilt

    # The general function is a third slower, and only Rust's names and versioned symbols need it.
    demangle = pycxxfilt.demangle if name[1] == "R" or "@" in name else pycxxfilt.itanium_demangle
    try:
        text = demangle(name) or name
    except ValueError:
        return name
    may_have_escapes = "$" in name or "." in name
    return _RUST_ESCAPE.sub(_unescape, text) if may_have_escapes and _has_rust_legacy_hash(name) else text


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
