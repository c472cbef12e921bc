"""The one matcher: binds names, finds drift and renames, and gives each record its outcome."""

from dataclasses import dataclass, replace

from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.counters import Counters
from samplecheck.analysis.matching.estimated_starts import correct_starts
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.gaps import spread_gaps
from samplecheck.analysis.matching.keys import ProgramKeys
from samplecheck.analysis.matching.lines.drift import DriftFinder
from samplecheck.analysis.matching.lines.outlines import Outlines
from samplecheck.analysis.matching.outcomes import Outcomes, unjudge_inherited_lines
from samplecheck.analysis.matching.probes import (
    ProbeDriftFinder,
    compare_checksums,
    keyed_by_probes,
    read_probes,
)
from samplecheck.analysis.matching.renames.search import RenameFinder
from samplecheck.model.names.remapping import Remapping
from samplecheck.model.probes import Probes
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import Program
from samplecheck.results.findings import Outcome

_PUBLIC_OUTCOMES = {
    outcomes.MATCHED: Outcome.MATCHED,
    outcomes.NO_CODE: Outcome.MISSING,
    outcomes.GONE: Outcome.MISSING,
    outcomes.WRONG_CALLEE: Outcome.WRONG_CALLEE,
    outcomes.SHIFTED: Outcome.SHIFTED,
    outcomes.RENAMED: Outcome.RENAMED,
    outcomes.NO_DEBUG_INFO: Outcome.UNJUDGED,
    outcomes.NO_LINE: Outcome.UNJUDGED,
}


@dataclass(frozen=True)
class Matching:
    profile: Profile
    program: Program
    functions: ProfiledFunctions
    """`functions.of_name(row)` is the source function behind a row of the profile's names."""
    outcomes: Outcomes
    outlines: Outlines

    def outcome(self, record: int) -> Outcome:
        return _PUBLIC_OUTCOMES[self.outcomes.of_record[record]]

    def culprit(self, record: int) -> ProfiledFunction:
        """The function that decided the record's outcome: its own, or one that it was inlined into."""
        return self.functions.every[self.outcomes.culprits[record]]

    def program_name(self, function: ProfiledFunction) -> str | None:
        """What the program calls the function, or its successor if it was renamed."""
        if not function.definitions:
            return None
        return self.program.names.texts[self.program.function_name[function.definitions[0]]]


def match(profile: Profile, program: Program, remapping: Remapping | None = None) -> Matching:
    if profile.keys.are_counters:
        return _match_counters(profile, program, remapping)
    if profile.keys is not Keys.PROBES:
        return _match(profile, program, remapping, None)
    probes = read_probes(profile, program)
    return replace(_match(profile, keyed_by_probes(program, probes), remapping, probes), program=program)


def _match_counters(profile: Profile, program: Program, remapping: Remapping | None) -> Matching:
    binder = Binder(profile, program, remapping)
    functions = binder.bind()
    counters = Counters(profile, program, functions)
    counters.compare_hashes()
    counters.find_renames(binder)
    outlines = Outlines(profile, program, functions)
    keys = ProgramKeys(profile, program, functions, outlines.templates)
    return Matching(profile, program, functions, Outcomes(profile, functions, keys), outlines)


def _match(
    profile: Profile, program: Program, remapping: Remapping | None, probes: Probes | None
) -> Matching:
    binder = Binder(profile, program, remapping)
    functions = binder.bind()
    if probes:
        compare_checksums(profile, program, probes, functions)
    else:
        correct_starts(profile, program, functions)
    spread_gaps(profile, program, functions)
    outlines = Outlines(profile, program, functions)
    keys = ProgramKeys(profile, program, functions, outlines.templates)
    renames = RenameFinder(profile, program, functions, binder, outlines, probes)
    drift = (ProbeDriftFinder if probes else DriftFinder)(
        program, outlines, is_complete=0 in profile.record_count
    )

    suspects = binder.judgeable(keys.suspects())
    present = sum(function.is_profiled and bool(function.definitions) for function in functions.every)
    renames.by_suffix()
    pairs = drift.compare(suspects)
    drift.find_moves(pairs, present)
    renames.by_evidence(pairs)

    # A line that calls a function by its new name has not drifted.
    renamed = [function for function in functions.every if function.rename]
    if renamed:
        for pair in pairs:
            pair.profiled = outlines.of_profile(pair.function)
    drift.find_wrong_callees(pairs)
    drift.find_moves(drift.compare(renamed), len(renamed))
    outcomes = Outcomes(profile, functions, keys)
    unjudge_inherited_lines(profile, functions, outcomes)
    return Matching(profile, program, functions, outcomes, outlines)
