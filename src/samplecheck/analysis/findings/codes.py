"""The causes that the matcher can name. `docs/diagnostics.md` describes each one."""

from typing import NamedTuple


class Cause(NamedTuple):
    code: str
    message: str
    """`{functions}` stands for a count such as "3 functions"."""
    remedy: str


_PROFILE_AGAIN = "collect a new profile from a build of this source"

SOURCE_DRIFT = Cause("source-drift", "source drift: lines or calls have moved in {functions}", _PROFILE_AGAIN)
PROBE_CHECKSUM = Cause(
    "probe-checksum-changed",
    "the control flow of {functions} has changed, so the profile's probe ids mean other blocks",
    _PROFILE_AGAIN,
)
HASH_CHANGED = Cause(
    "function-hash-changed",
    "the control flow of {functions} has changed, so the compiler will ignore the counts",
    _PROFILE_AGAIN,
)
FILE_RENAMED = Cause(
    "source-file-renamed",
    "the compiler will not find the profile of {functions}: the name of a local function includes its file's",
    _PROFILE_AGAIN,
)
NO_CODE = Cause(
    "no-code",
    "some profiled lines of {functions} have no code in this build: optimised away or edited",
    "a point or two is normal between optimised builds; if it is more, collect a new profile",
)
MISSING = Cause(
    "missing-functions",
    "this build lacks {functions} of the profile: deleted, or optimised away without a trace",
    f"pass every program and library that the profile covers; if they are gone, {_PROFILE_AGAIN}",
)
MISSING_LIBRARY = Cause(
    "missing-library",
    "the targets call {functions} of the profile but do not contain their code",
    "pass the library that defines them as a further target",
)
WRONG_PROGRAM = Cause(
    "wrong-program",
    "wrong program: the targets lack {functions}, which is nearly all that the profile sampled",
    "check that the profile was collected from this program, and pass every library that it covers",
)
RENAMED = Cause(
    "renamed-functions",
    "the compiler will not find the profile of {functions} with a new name, signature or namespace",
    f"{_PROFILE_AGAIN}, or map the names with Clang's `-fprofile-remapping-file` and `--remap`",
)
RUST_HASH = Cause(
    "rust-hash-changed",
    "only the Rust hashes changed in the names of {functions}",
    "a crate's version, its dependencies and rustc all enter the hash: "
    "collect the profile after the version bump, with the same toolchain and `-C metadata`",
)
UNIQUE_SUFFIX = Cause(
    "unique-suffix-changed",
    "only the `.__uniq` suffix changed in the names of {functions}",
    "the suffix is a hash of the source file's path: compile from the same relative paths as the "
    "profiled build, with `-funique-internal-linkage-names` in both builds or in neither",
)
OFFLOAD_ID = Cause(
    "offload-id-changed",
    "only the file id or the line changed in the OpenMP kernel names of {functions}",
    "a kernel's name holds its source file's device and inode numbers and its directive's line, so a new "
    "checkout renames it: profile and build in one checkout, or put the new names into the profile",
)
MODULE_ID = Cause(
    "nvcc-hash-changed",
    "only nvcc's hash changed in the names of {functions} with internal linkage",
    "the hash covers the source file's absolute path: build in the same directory as the profiled build, "
    "or give the functions external linkage",
)
CLONE_SUFFIX = Cause(
    "suffixed-names",
    "the profile names {functions} with a suffix such as `.llvm.N`, which LLVM does not cut off a profile",
    "remove the suffixes from the profile, or write it with llvm-profgen, which leaves them out",
)
SOURCE_NAMES = Cause(
    "unmangled-names",
    "the profile names {functions} as the source does, but the compiler looks for the linkage name",
    "write the mangled name, which `nm` lists; if a tool wrote the profile, the profiled build needs "
    "`-g` or `-fdebug-info-for-profiling`",
)
ABSOLUTE_LINES = Cause(
    "absolute-lines",
    "the profile seems to give absolute line numbers for {functions}, where offsets belong",
    "subtract the number of the line that has the function's name, which is offset 0; if a tool wrote "
    "the profile, the profiled build needs `-fdebug-info-for-profiling`",
)
CALLER_OUT_OF_SCOPE = Cause(
    "caller-out-of-scope",
    "samples of {functions} were inlined into callers that changed and are out of scope",
    "collect a new profile; a check without --include and --exclude says what changed in the callers",
)
