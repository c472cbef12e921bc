"""Why a compiler does not read a profile's function although the program has its code."""

from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.targets import Gap

COROUTINE_PART = Rename(
    "suffixed-names",
    "the profile names {functions} with `.resume`, `.destroy` or `.cleanup`, "
    "but Clang reads it before it splits a coroutine",
    "remove these suffixes from the text profile; repeated functions add up",
    "it is a part of {successor}, which is still whole when Clang reads the profile",
)
SPLIT_OFF = Rename(
    "outlined-in-profile",
    "the profile has {functions} that the optimiser split off or outlined after it read the profile",
    "profile a build without hot/cold splitting, partial inlining and outlining; the release may keep them",
    "it does not exist yet when the compiler reads the profile",
    is_repairable=False,
)
OPENMP_REGION = Rename(
    "openmp-regions",
    "Clang never finds the profile of {functions} that it made for OpenMP: it cuts names at the first dot",
    "move the work of each region into a `noinline` function, and collect a new profile",
    "it is an OpenMP region, whose profile Clang never looks up",
    is_repairable=False,
)
MULTIVERSIONED = Rename(
    "multiversioned-functions",
    "the compiler does not give the versions of {functions} their profile",
    "make each version a function with a name of its own, choose with `__builtin_cpu_supports`, "
    "and collect a new profile",
    "it is multiversioned, and the compiler does not give its versions their profile",
    is_repairable=False,
)
DOTTED = Rename(
    "dotted-names",
    "LLVM cuts the names of {functions} at the first dot, and finds only their inlined copies",
    "give them names without a dot, for Rust with `-C symbol-mangling-version=v0`, and collect a new profile",
    "LLVM looks its profile up under the part of its name before the first dot",
    is_repairable=False,
)
HASHED_UNIQUE = Rename(
    "md5-unique-names",
    "Clang drops the `.__uniq` suffix of {functions} before it looks into an MD5 profile",
    "write the profile without `--use-md5`",
    "the profile has the MD5 hash of its whole name, but Clang hashes it without `.__uniq`",
    is_repairable=False,
)
SKIPPED = Rename(
    "shared-short-name",
    "LLVM skips {functions} of the profile, since several names of the build shorten to theirs",
    "give them names without a dot, and collect a new profile",
    "several functions have its name up to the first dot, and LLVM skips them all",
    is_repairable=False,
)
MAY_BE_SKIPPED = Gap(
    SKIPPED.code,
    "other functions, such as their OpenMP regions, have their name up to the first dot, "
    "so the order of a hash table decides whether Clang reads their profile",
    "move their own code into `noinline` functions without regions, and collect a new profile",
)
COROUTINE_MAY_BE_SKIPPED = Diagnostic(
    "coroutines-may-be-skipped",
    "this Clang skips the profile of some coroutines, by the order of a hash table; "
    "they are judged as if it read them",
    "build with `-mllvm -use-profiled-call-graph=false`, or with Clang 22",
)

GCC_SUFFIX = Rename(
    "suffixed-names",
    "the profile names {functions} with a suffix such as a plain `.cold`, which GCC 16 does not cut off",
    "remove the suffixes from the profile",
    "the profile has it under a suffix that GCC will not cut off",
)
SHADOWED = Rename(
    "shadowed-names",
    "the profile has several names for {functions} that agree up to the first dot, "
    "and GCC before 16 reads only the last",
    "merge the records of clones and parts under the function's plain name, or build with GCC 16",
    "GCC reads only the last of its names in the profile",
)
SHADOWED_BY_SIBLING = SHADOWED._replace(
    remedy="build with GCC 16, which tells OpenMP regions, coroutine parts and versions apart",
    sentence="GCC reads a later name of the profile in its place, which is the same up to the first dot",
    is_repairable=False,
)
CALL_DISCRIMINATOR = Rename(
    "call-site-discriminators",
    "GCC before 13 does not find {functions} at inlined calls that have a discriminator",
    "collect the profile from a build by the same GCC",
    "the profile has it inlined at a call with a discriminator, which this GCC does not look up",
    is_repairable=False,
)
ABSOLUTE_LINES = Rename(
    "no-start-line",
    "the profile has absolute lines for {functions} such as lambdas, to which GCC's debug information "
    "gives no start line, but GCC counts from the real one",
    "move their bodies into named `noinline` functions, and collect a new profile",
    "the profile counts its lines from 0, and GCC from its first line",
    is_repairable=False,
)
NO_START_LINE = Gap(
    ABSOLUTE_LINES.code,
    "GCC's debug information does not say where lambdas and other functions that it makes start",
    ABSOLUTE_LINES.remedy,
)
PACKED_DISCRIMINATORS = Diagnostic(
    "packed-discriminators",
    "the profile has discriminators above 255, and GCC 16 looks up only their low eight bits",
    "write it with a `create_gcov` that keeps only those bits; until then a new profile is no better",
)


def other_file(recorded: str) -> Rename:
    return Rename(
        "source-file-renamed",
        f"the profile has {{functions}} in {recorded}, and GCC ignores it in a file of another name",
        f"run `samplecheck repair`, collect a new profile, or move the code back to a file named {recorded}",
        f"the profile has it in {_literal(recorded)}, and GCC looks under the name of its present file",
    )


def namesake(files: list[str]) -> Rename:
    places = " and ".join(files)
    return Rename(
        SHADOWED.code,
        f"{{functions}} defined under one name in {places}: GCC keeps only one profile for a name",
        "rename one of them, and collect a new profile",
        f"it is defined in {_literal(places)}, and GCC keeps only one profile for the name",
        is_repairable=False,
    )


def _literal(text: str) -> str:
    """For a sentence, which is a format string."""
    return text.replace("{", "{{").replace("}", "}}")
