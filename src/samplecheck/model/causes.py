"""Why samples are lost, in words for people. `docs/diagnostics.md` describes each code.

The causes that only one compiler's loader has stand with that loader.
"""

from typing import NamedTuple

from samplecheck.model.diagnostics import PROFILE_AGAIN


class Cause(NamedTuple):
    code: str
    message: str
    """About all the functions that it affects. `{functions}` stands for a count such as "3 functions"."""
    remedy: str
    sentence: str = ""
    """About one function. `{successor}` stands for its new name, `{symbol}` for the same, mangled, and
    `{suffix}` for what the old one has more."""
    is_repairable: bool = True
    """For a name: whether the compiler applies the function's profile once that has the successor's name."""
    in_doubt: bool = False
    """Whether it only puts the samples in doubt."""


def literal(text: str) -> str:
    """Lets text from an input stand in a sentence, which is a format string."""
    return text.replace("{", "{{").replace("}", "}}")


SOURCE_DRIFT = Cause(
    "source-drift",
    "source drift: lines or calls have moved in {functions}",
    f"run `samplecheck repair`, or {PROFILE_AGAIN}",
)
PROBE_CHECKSUM = Cause(
    "probe-checksum-changed",
    "the control flow of {functions} has changed, so the profile's probe ids mean other blocks",
    PROFILE_AGAIN,
    "its blocks or calls changed, so its pseudo-probe checksum differs",
)
HASH_CHANGED = Cause(
    "function-hash-changed",
    "the control flow of {functions} has changed, so the compiler will ignore the counts",
    PROFILE_AGAIN,
    "its branches, loops or comparisons changed, so its hash differs",
)
NO_CODE = Cause(
    "no-code",
    "some profiled lines of {functions} have no code in this build: optimised away or edited",
    "none: a point or two is normal between optimised builds",
    "no code on some of its lines: optimised away or edited",
)
MUCH_NO_CODE = NO_CODE._replace(
    remedy=f"if they were edited, {PROFILE_AGAIN}; to tell, check the LLVM IR before it is optimised"
)
MISSING = Cause(
    "missing-functions",
    "this build lacks {functions} of the profile: deleted, or optimised away without a trace",
    f"pass every program and library that the profile covers; if they are gone, {PROFILE_AGAIN}",
)
MISSING_LIBRARY = Cause(
    "missing-library",
    "the targets call {functions} of the profile but do not contain their code",
    "pass the library that defines them as a further target",
    "the targets import it from a library",
)
WRONG_PROGRAM = Cause(
    "wrong-program",
    "wrong program: the targets lack {functions}, which is nearly all that the profile sampled",
    "check that the profile was collected from this program, and pass every library that it covers",
)
ABSOLUTE_LINES = Cause(
    "absolute-lines",
    "the profile seems to give absolute line numbers for {functions}, where offsets belong",
    "subtract the number of the line that has the function's name, which is offset 0; if a tool wrote "
    "the profile, the profiled build needs `-fdebug-info-for-profiling` (Clang)",
    "its records look like absolute lines; subtract {start} from each",
)
CALLER_OUT_OF_SCOPE = Cause(
    "caller-out-of-scope",
    "samples of {functions} were inlined into callers that changed and are out of scope",
    "collect a new profile; a check without --include and --exclude says what changed in the callers",
    "it was inlined into {other}, which changed",
)

# The ways in which a name can change.

NEW_NAME = Cause(
    "renamed-functions",
    "the compiler will not find the profile of {functions} with a new name, signature or namespace",
    f"run `samplecheck repair`, or {PROFILE_AGAIN}",
    "it is probably {successor} now",
)
NEW_FILE = Cause(
    "source-file-renamed",
    "the compiler will not find the profile of {functions}: the name of a local function includes its file's",
    PROFILE_AGAIN,
    NEW_NAME.sentence,
)
RUST_HASH = Cause(
    "rust-hash-changed",
    "only the Rust hashes changed in the names of {functions}",
    "run `samplecheck repair`; the hash covers the crate's version, its features and dependencies, the "
    "toolchain, and Cargo's profile settings such as `debug`, `opt-level`, `lto` and `panic`",
    "only the hash in its name changed",
)
RUST_MANGLING = Cause(
    "rust-mangling-changed",
    "the profile and the build have {functions} in different Rust manglings, legacy and v0",
    "run `samplecheck repair`, or give both builds the same `-C symbol-mangling-version`",
    "only the mangling of its name changed",
)
ABI_TAG = Cause(
    "abi-tag-changed",
    "the ABI tag changed in the names of {functions}, as it does with each release of libc++",
    "run `samplecheck repair`",
    "the ABI tag in its name changed",
)
UNIQUE_SUFFIX = Cause(
    "unique-suffix-changed",
    "only the `.__uniq` suffix changed in the names of {functions}",
    "run `samplecheck repair`, or compile from the same relative paths as the profiled build, since the "
    "suffix is a hash of the path, with `-funique-internal-linkage-names` in both builds or in neither",
    "only the `.__uniq` suffix of its name changed",
)
OFFLOAD_ID = Cause(
    "offload-id-changed",
    "only the file id or the line changed in the OpenMP kernel names of {functions}",
    "a kernel's name holds its source file's device and inode numbers and its directive's line, so a new "
    "checkout renames it: profile and build in one checkout, or put the new names into the profile",
    "only the file id or the line in its OpenMP kernel name changed",
)
MODULE_ID = Cause(
    "nvcc-hash-changed",
    "only nvcc's hash changed in the names of {functions} with internal linkage",
    "the hash covers the source file's absolute path: build in the same directory as the profiled build, "
    "or give the functions external linkage",
    "only nvcc's hash in its name changed",
)
CLONE_SUFFIX = Cause(
    "suffixed-names",
    "the profile names {functions} with a suffix such as `.cfi`, which LLVM does not cut off a profile",
    "run `samplecheck repair`, or write the profile with llvm-profgen, which leaves most of them out",
    "the profile's name has the suffix `{suffix}`, which LLVM will not cut off",
)
SPELLING = Cause(
    "unmangled-names",
    "the profile names {functions} as the source does, but the compiler looks for the linkage name",
    "write the mangled name, which `nm` lists; if a tool wrote the profile, the profiled build needs "
    "`-g`, or `-fdebug-info-for-profiling` (Clang)",
    "the compiler looks for its linkage name, {symbol}",
)
LINKAGE = Cause(
    "linkage-changed",
    "only the linkage of {functions} changed, which is part of the mangled name",
    "run `samplecheck repair`, or put `static` or the anonymous namespace back as it was",
    "its linkage changed, so the compiler looks for {symbol}",
)
LINKAGE_OR_FLAG = LINKAGE._replace(
    message="only the linkage of {functions} changed, or else the flag that makes static names unique",
    remedy="run `samplecheck repair`, or put `static` back as it was; "
    "give `-funique-internal-linkage-names` to both builds or to neither",
)
LAMBDA = Cause(
    "lambdas-renumbered",
    "lambdas or unnamed types were renumbered, so the compiler gives the profile of {functions} to other "
    "code or to none",
    "run `samplecheck repair`; a new one that comes after the others in its function or file renumbers none",
    "a lambda or unnamed type above it was added or removed, so it is probably {successor} now",
)
CLOSURE = Cause(
    "closures-renumbered",
    "closures were renumbered, so the compiler gives the profile of {functions} to other code or to none",
    PROFILE_AGAIN,
    "a closure above it was added or removed, so it is probably {successor} now",
)
SHAPE = Cause(
    "generic-shape-changed",
    "the type arguments in the names of {functions} have another shape, as after a new field in a struct",
    PROFILE_AGAIN,
    "the shape of its type arguments changed, so it is probably {successor} now",
)
CLOSURE_COPY = Cause(
    "closures-not-inlined",
    "the profile names {functions} as inlining had copied them, and this build has no such copies",
    "run `samplecheck repair`, or collect a new CPU profile from this version",
    "it was a copy that inlining had made, and is {successor} now",
)

# What is wrong with a Go profile, whatever became of the source.

_FROM_THE_PROGRAM = "collect the profile from the program itself, with `runtime/pprof`"
_COMPLETE = f"run `samplecheck repair`, which takes them from the build, or {_FROM_THE_PROGRAM}"
TEST_CODE = Cause(
    "test-profile",
    "the profile is from `go test`, and only the test binary runs {functions}",
    f"{_FROM_THE_PROGRAM}; to judge only the rest, --exclude these functions",
    "only the test binary runs it",
    is_repairable=False,
)
TEST_NAME = Cause(
    TEST_CODE.code,
    "the profile is from `go test`, which names {functions} of package `main` by its import path",
    f"run `samplecheck repair`, or {_FROM_THE_PROGRAM}",
    "outside `go test` it is {successor}",
)
OTHER_SYSTEM = Cause(
    "other-system",
    "the profile is from another operating system or architecture ({platform}), which has its own code "
    "for {functions}",
    "collect the profile on the system that the program is built for; to judge only your own code, "
    "--include its packages",
    "it is code for another operating system or architecture",
    is_repairable=False,
)
NO_START_LINE = Cause(
    "no-start-line",
    "the profile lacks the start lines of {functions}, so the compiler looks for their calls elsewhere",
    "run `samplecheck repair`, which takes them from the build; "
    "merge profiles with `go tool pprof -symbolize=none -proto`, which keeps them",
    "the profile lacks its start line",
)
NO_FRAMES = Cause(
    "incomplete-stacks",
    "the profiler has left out inlined frames or lines, so calls of {functions} are not where they are made",
    _COMPLETE,
    "the profile lacks the inlined frames or the lines of its calls",
)
SHORT_NAME = Cause(
    "abbreviated-names",
    "the profiler spells the names of {functions} otherwise than the compiler, as with `[...]` for shapes",
    _COMPLETE,
    "the profiler has not written its name as the compiler does",
)

# What `diff` says of a change that is not built yet, and can still be made in another way.

BEYOND_REPAIR = "leave the hot code as it was, or collect a new profile after the merge"
PREDICTED_DRIFT = Cause(
    SOURCE_DRIFT.code,
    "source drift: the change moves or removes profiled lines of {functions}",
    "make the edit below the hot lines or outside the function, or have the build run `samplecheck repair`",
)
DRIFT_FOR_A_BUILD = Cause(
    SOURCE_DRIFT.code,
    "source drift: the change moves profiled lines of {functions} to where only a build can follow them",
    "leave the hot code as it was, or run `samplecheck repair` with a build of the change as its target",
)
DRIFT_BEYOND_REPAIR = Cause(
    SOURCE_DRIFT.code,
    "source drift: the change removes or rewrites profiled lines of {functions}",
    BEYOND_REPAIR,
)
PREDICTED_RENAME = Cause(
    NEW_NAME.code,
    "the change gives {functions} another name, signature or namespace",
    "keep the old linkage name, or run `samplecheck repair`, which needs a build for a mangled one",
)
PREDICTED_DELETION = Cause(
    MISSING.code, "the change deletes {functions} of the profile", "collect a new profile after the merge"
)


def predicted_drift(recovered: int, by_a_build: int) -> Cause:
    """Its remedy names the kind of repair that takes back more, and none if neither takes back any."""
    return (
        DRIFT_FOR_A_BUILD if by_a_build > recovered else PREDICTED_DRIFT if recovered else DRIFT_BEYOND_REPAIR
    )
