"""Doubt about records that find their key, where the build could not have shown that they moved."""

from posixpath import basename

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.calls import add_unlisted_calls
from samplecheck.analysis.matching.evidence.shifts import propose_shifts
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import REWRITTEN, Proposal
from samplecheck.model import devices
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import offset_of
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.program import CALLS_UNLISTED, ESTIMATED_START, GCC_READS_LINES, NO_DISCRIMINATORS
from samplecheck.model.targets import FOLDED, Gap
from samplecheck.results.findings import Evidence

SHARED = Gap(
    "shared-profile",
    "static functions of several files share their name and so their profile, and one of them has changed",
    "rename one, or build with `-funique-internal-linkage-names` (Clang), and collect a new profile",
)
BY_LINE_ALONE = Gap(
    "no-discriminators",
    "the profile tells the blocks of their lines apart, and the build has no discriminators",
    "build with `-fdebug-info-for-profiling` (Clang), or with the profile, which also adds them",
)
ZERO_OFFSETS = Gap(
    "zero-offsets",
    "every record of the profile is at offset 0, so the converter saw no line numbers",
    "build the profiled binary with `-g`; if it has DWARF 5, use `-gdwarf-4` or a newer converter",
)
OTHER_VERSION = Gap(
    "targets-disagree",
    "the targets have them in two versions, and the profile fits only one",
    "remove what is left of an older build, or name only the files that you ship",
)


def doubt_partial_copies(comparison: Comparison, suspects: list[ProfiledFunction]) -> None:
    """A key is absent, and the copy that would show why is in a gap. So the others may fit by chance."""
    for function in suspects:
        if function.gap not in (None, FOLDED) and not function.traits & ESTIMATED_START:
            comparison.proposal(function).is_guess = True


def doubt_lines(comparison: Comparison) -> None:
    """For a profile that is keyed by lines, once all other evidence is in."""
    _doubt_twins(comparison)
    _doubt_blocks(comparison)
    locations = comparison.profile.record_location
    if len(locations) >= tuning.FEWEST_RECORDS_AT_ZERO and not any(map(offset_of, locations)):
        for function in comparison.functions.every:
            if function.is_profiled and len(comparison.outlines.of_program(function).lines.keys() - {0}) > 1:
                comparison.proposal(function).doubt_lines([0], ZERO_OFFSETS)


def doubt_other_versions(comparison: Comparison) -> None:
    """For a profile with checksums. An old binary that was left behind must not vouch for the new one."""
    for function in comparison.functions.every if len(comparison.program.targets) > 1 else ():
        profiled, name = comparison.checksums(function), function.name_in_build
        # Each program has its own `main`.
        if profiled and name and (name != "main" or len(_files(comparison, function)) < 2):
            built = comparison.checksums_in_build(name)
            if built & profiled and built - profiled:
                proposal = comparison.proposal(function)
                proposal.doubt, proposal.is_guess = OTHER_VERSION, True


def _files(comparison: Comparison, function: ProfiledFunction) -> set[str]:
    return {basename(comparison.program.function_file[one].path) for one in function.definitions} - {""}


def _is_placed_by_source(comparison: Comparison, function: ProfiledFunction) -> bool:
    return (comparison.proposals.get(function) or function.placement).evidence is Evidence.SOURCE


def _doubt_twins(comparison: Comparison) -> None:
    """Pooled, a twin that still has the old lines would hide that the other has moved them."""
    outlines, program = comparison.outlines, comparison.program
    twins = [
        (function, function.with_definitions(program, [definition]))
        for function in comparison.functions.with_namesakes()
        if function.is_profiled and len(_files(comparison, function)) > 1
        if function.name != "main" and not is_startup_function(function.name)
        if not _is_placed_by_source(comparison, function)
        for definition in function.definitions[: tuning.MAX_RIVAL_VERSIONS]
    ]
    pairs = [
        OutlinePair(one, outlines.of_profile(both), outlines.of_program(one), Proposal())
        for both, one in twins
    ]
    if not pairs:
        return
    add_unlisted_calls(
        comparison, [p for p in pairs if p.function.traits & CALLS_UNLISTED and p.profiled.calls]
    )
    for pair in pairs:
        pair.has_all_calls = True  # the profile has both twins' calls, which no machine code explains
    propose_shifts(comparison, pairs, comparison.functions.count_present())
    for (function, _), pair in zip(twins, pairs, strict=True):
        # A line that fits nowhere in one twin is simply the other's.
        if moved := [offset for offset, lines in pair.proposal.moves.items() if lines != REWRITTEN]:
            comparison.proposal(function).doubt_lines(moved, SHARED)


def _doubt_blocks(comparison: Comparison) -> None:
    """Without discriminators, only the source can show that a line still has the blocks that it had."""
    targets = comparison.program.targets
    is_nvidia = bool(targets) and all(devices.is_nvidia(target.architecture) for target in targets)
    for function in comparison.functions.with_trait(NO_DISCRIMINATORS):
        if function.traits & GCC_READS_LINES or not function.definitions:
            continue
        # A stand-in without the trait sees the profile's discriminators.
        lines = comparison.outlines.of_profile(ProfiledFunction(function.row, function.name)).lines
        offsets = [offset for offset, line in lines.items() if any(line.discriminators)]
        if offsets:  # rustc numbers some inlined calls without any flag
            numbered = function.with_definitions(comparison.program, function.definitions)
            numbered.traits &= ~NO_DISCRIMINATORS
            code = comparison.outlines.of_program(numbered).lines
            offsets = [
                at
                for at in offsets
                if at not in code or not lines[at].discriminators <= code[at].discriminators
            ]
        if _is_placed_by_source(comparison, function):
            change = comparison.proposals[function].change if function in comparison.proposals else None
            offsets = [offset for offset in offsets if change and change.is_edited(offset)]
        if offsets and is_nvidia:
            # No flag gives this code any, so a line is all that a sample of it can be asked to keep.
            gap = devices.NO_DISCRIMINATORS
            comparison.warnings.append(Diagnostic(gap.code, gap.cause, gap.remedy))
            return
        if offsets:
            comparison.proposal(function).doubt_lines(offsets, BY_LINE_ALONE)
