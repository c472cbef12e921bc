"""The ways in which a name can change, each with its diagnostic."""

from typing import NamedTuple

from samplecheck.model.diagnostics import PROFILE_AGAIN


class Rename(NamedTuple):
    """Why the compiler does not apply a profile's function to the code that it was measured on."""

    code: str
    message: str
    """`{functions}` stands for a count such as "3 functions"."""
    remedy: str
    sentence: str = "it is probably {successor} now"
    """About one function. `{successor}` stands for its new name, and `{symbol}` for the same, mangled."""
    is_repairable: bool = True
    """Whether the compiler applies the function's profile once that has the successor's name."""


NAME = Rename(
    "renamed-functions",
    "the compiler will not find the profile of {functions} with a new name, signature or namespace",
    "run `samplecheck repair`, or map the names with Clang's `-fprofile-remapping-file` and `--remap`",
)
FILE = Rename(
    "source-file-renamed",
    "the compiler will not find the profile of {functions}: the name of a local function includes its file's",
    PROFILE_AGAIN,
)
RUST_HASH = Rename(
    "rust-hash-changed",
    "only the Rust hashes changed in the names of {functions}",
    "the hash covers the crate's version, its features and dependencies, the toolchain, and Cargo's profile "
    "settings such as `debug`, `opt-level`, `lto` and `panic`: "
    "profile a build in which all of these are the same",
    "only the hash in its name changed",
)
UNIQUE_SUFFIX = Rename(
    "unique-suffix-changed",
    "only the `.__uniq` suffix changed in the names of {functions}",
    "the suffix is a hash of the source file's path: compile from the same relative paths as the "
    "profiled build, with `-funique-internal-linkage-names` in both builds or in neither",
    "only the `.__uniq` suffix of its name changed",
)
OFFLOAD_ID = Rename(
    "offload-id-changed",
    "only the file id or the line changed in the OpenMP kernel names of {functions}",
    "a kernel's name holds its source file's device and inode numbers and its directive's line, so a new "
    "checkout renames it: profile and build in one checkout, or put the new names into the profile",
    "only the file id or the line in its OpenMP kernel name changed",
)
MODULE_ID = Rename(
    "nvcc-hash-changed",
    "only nvcc's hash changed in the names of {functions} with internal linkage",
    "the hash covers the source file's absolute path: build in the same directory as the profiled build, "
    "or give the functions external linkage",
    "only nvcc's hash in its name changed",
)
CLONE_SUFFIX = Rename(
    "suffixed-names",
    "the profile names {functions} with a suffix such as `.llvm.N`, which LLVM does not cut off a profile",
    "remove the suffixes from the profile, or write it with llvm-profgen, which leaves them out",
    "the profile's name has a suffix that LLVM will not cut off",
)
SPELLING = Rename(
    "unmangled-names",
    "the profile names {functions} as the source does, but the compiler looks for the linkage name",
    "write the mangled name, which `nm` lists; if a tool wrote the profile, the profiled build needs "
    "`-g` or `-fdebug-info-for-profiling`",
    "the compiler looks for its linkage name, {symbol}",
)
LINKAGE = Rename(
    "linkage-changed",
    "only the linkage of {functions} changed, which is part of the mangled name",
    f"{PROFILE_AGAIN}, or put `static` or the anonymous namespace back as it was",
    "its linkage changed, so the compiler looks for {symbol}",
)
LAMBDA = Rename(
    "lambdas-renumbered",
    "lambdas were renumbered, so the compiler gives the profile of {functions} to other code or to none",
    f"{PROFILE_AGAIN}; a new lambda that comes after the others in its function renumbers none",
    "a lambda above it was added or removed, so it is probably {successor} now",
)
