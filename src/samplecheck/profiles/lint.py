"""Signs that the pipeline that made a profile is broken."""

from dataclasses import replace

from samplecheck.model.causes import CLONE_SUFFIX
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import gcov_version_of
from samplecheck.profiles.gcov import LLVM_VERSION
from samplecheck.profiles.totals import identical_bodies, largest_offset, top_level_samples
from samplecheck.results.text import counted, share_text

# Below this, a line with 1% of the samples has 100 or fewer, and 10% or more of sampling noise.
_FEW_SAMPLES = 10_000
# With fewer records, a profile of one-line functions is as likely as lost line numbers.
_FEWEST_RECORDS_AT_ZERO = 5
# Smaller bodies agree by chance.
_FEWEST_RECORDS_IN_BODY = 3
_FEWEST_FOLDED_COPIES = 3
_FOLDED_PERCENT = 10

_MORE_GO_SAMPLES = (
    "profile under load for longer, or merge several runs with `go tool pprof -symbolize=none -proto`"
)
_NEVER_RAN = Diagnostic(
    "no-samples", "all counts of the profile are 0", "let the program exit normally, so that it writes them"
)


def lint(profile: Profile, samples: int, gcc_major: int | None) -> list[Diagnostic]:
    if not profile.kind.is_sampled:
        return [] if samples else [_NEVER_RAN]  # counts are exact, and have no lines
    if profile.kind.records_are_calls:
        thin = _too_few_samples(samples)
        return [replace(thin, remedy=_MORE_GO_SAMPLES)] if thin else []
    findings = (
        _too_few_samples(samples),
        _zero_offsets(profile),
        _suffixed_names(profile),
        folded_code(profile),
        refused_gcov_version(profile, gcc_major),
    )
    return [finding for finding in findings if finding]


def refused_gcov_version(profile: Profile, gcc_major: int | None) -> Diagnostic | None:
    """Each GCC reads exactly one version. Without a GCC to ask, only the one that none reads is reported."""
    version = profile.gcov_version
    if not version or (gcc_major is None and version != LLVM_VERSION):
        return None
    if gcc_major is None:
        return Diagnostic(
            "gcov-version",
            f"Clang reads gcov version {version}, but GCC refuses it",
            "for GCC, run `create_gcov --gcov_version=N`: 1 up to GCC 11, 2 for 12 to 15, 3 from 16",
        )
    wanted = gcov_version_of(gcc_major)
    if version == str(wanted):
        return None
    return Diagnostic(
        "gcov-version",
        f"the profile has gcov version {version}, and GCC {gcc_major} reads only version {wanted}",
        f"for this GCC, run `create_gcov --gcov_version={wanted}`",
    )


def installed_gcc_major() -> int | None:
    """The version of the `gcc` on the path, if there is one."""
    import subprocess

    try:
        # Clang, which macOS installs as `gcc`, does not know this option.
        answer = subprocess.run(["gcc", "-dumpfullversion"], capture_output=True, timeout=10, check=True)
        return int(answer.stdout.partition(b".")[0])
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


def _too_few_samples(samples: int) -> Diagnostic | None:
    if samples == 0:
        return Diagnostic(
            "no-samples",
            "the profile has no samples",
            "record with `perf record -b`, and give the converter the very binary that ran, with its debug "
            "information",
        )
    if samples < _FEW_SAMPLES:
        return Diagnostic(
            "few-samples",
            f"the profile has only {samples:,} samples, so most of its counts are noise",
            "record for longer, or merge several runs with `llvm-profdata merge --sample`",
        )
    return None


def _zero_offsets(profile: Profile) -> Diagnostic | None:
    locations, records = profile.record_location, len(profile.record_count)
    if records < _FEWEST_RECORDS_AT_ZERO or not profile.kind.has_lines or largest_offset(locations):
        return None
    return Diagnostic(
        "zero-offsets",
        f"all {records:,} records are at line offset 0, so the converter saw no line numbers",
        "build the profiled binary with `-g`; if it has DWARF 5, use `-gdwarf-4` or a newer converter",
    )


def _suffixed_names(profile: Profile) -> Diagnostic | None:
    """GCC cuts the names of a profile, and LLVM only its own. Text may be meant for either."""
    dotted = [] if profile.gcov_version else profile.names.dotted
    names = [name for name in dotted if source_name(name) != name]
    names = [name for name in names if profile.find_top_level(profile.names.find(name)) != ABSENT]
    if not names:
        return None
    return Diagnostic(
        CLONE_SUFFIX.code,
        f"the profile names {counted(len(names), 'function')} with a suffix such as "
        f"`{names[0].removeprefix(source_name(names[0]))}`, under which Clang never looks a function up",
        CLONE_SUFFIX.remedy,
        functions=tuple(names[:FUNCTIONS_NAMED]),
    )


def folded_code(profile: Profile) -> Diagnostic | None:
    """A converter gives the samples of folded code to each function that shares it."""

    def total(row: int) -> int:
        return unsigned(profile.instance_total[row])

    groups = [] if profile.kind.records_are_calls else identical_bodies(profile, _FEWEST_RECORDS_IN_BODY)
    copies = [row for rows in groups for row in rows[1:]]
    if len(copies) < _FEWEST_FOLDED_COPIES:
        return None
    repeated, everything = sum(map(total, copies)), top_level_samples(profile)
    if 100 * repeated < _FOLDED_PERCENT * everything:
        return None
    ranks = sorted(
        (-total(row), profile.names.texts[profile.instance_name[row]]) for rows in groups for row in rows
    )
    return Diagnostic(
        "identical-bodies",
        f"{len(ranks):,} functions have exactly the same counts as another, as when the linker folds code: "
        f"{share_text(repeated, everything, 0)} of the samples are repeats, and weigh in every figure",
        "link the profiled binary with `-Wl,--icf=none`; with GCC, also compile it with `-fno-ipa-icf`",
        functions=tuple(name for _, name in ranks[:FUNCTIONS_NAMED]),
    )
