"""The one matcher: binds names, finds drift and renames, and gives each record its outcome."""

from dataclasses import dataclass, replace

from samplecheck.analysis.matching import tracker
from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.counters import Counters
from samplecheck.analysis.matching.drift import DriftFinder
from samplecheck.analysis.matching.gaps import correct_starts, spread_gaps
from samplecheck.analysis.matching.outlines import Outlines
from samplecheck.analysis.matching.probes import (
    ProbeDriftFinder,
    compare_checksums,
    keyed_by_probes,
    read_probes,
)
from samplecheck.analysis.matching.renames import RenameFinder
from samplecheck.analysis.matching.strays import unjudge_strays
from samplecheck.analysis.matching.subjects import Subject, Subjects
from samplecheck.analysis.matching.tracker import Fates, ProgramKeys
from samplecheck.model.probes import Probes
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import Program
from samplecheck.model.remapping import Remapping
from samplecheck.model.results import Outcome

OUTCOME_OF_FATE = {
    tracker.MATCHED: Outcome.MATCHED,
    tracker.NO_CODE: Outcome.MISSING,
    tracker.GONE: Outcome.MISSING,
    tracker.WRONG_CALLEE: Outcome.WRONG_CALLEE,
    tracker.SHIFTED: Outcome.SHIFTED,
    tracker.RENAMED: Outcome.RENAMED,
    tracker.NO_DEBUG_INFO: Outcome.UNJUDGED,
    tracker.NO_LINE: Outcome.UNJUDGED,
}


@dataclass(frozen=True)
class Matching:
    profile: Profile
    program: Program
    subjects: Subjects
    """`subjects.of_name(row)` is the source function behind a row of the profile's names."""
    fates: Fates
    outlines: Outlines

    def outcome(self, record: int) -> Outcome:
        return OUTCOME_OF_FATE[self.fates.of_record[record]]

    def culprit(self, record: int) -> Subject:
        """The function that decided the record's outcome: its own, or one that it was inlined into."""
        return self.subjects.every[self.fates.culprits[record]]

    def program_name(self, subject: Subject) -> str | None:
        """What the program calls the function, or its successor if it was renamed."""
        if not subject.definitions:
            return None
        return self.program.names.texts[self.program.function_name[subject.definitions[0]]]


def match(profile: Profile, program: Program, remapping: Remapping | None = None) -> Matching:
    if profile.keys.are_counters:
        return _match_counters(profile, program, remapping)
    if profile.keys is not Keys.PROBES:
        return _match(profile, program, remapping, None)
    probes = read_probes(profile, program)
    return replace(_match(profile, keyed_by_probes(program, probes), remapping, probes), program=program)


def _match_counters(profile: Profile, program: Program, remapping: Remapping | None) -> Matching:
    binder = Binder(profile, program, remapping)
    subjects = binder.bind()
    counters = Counters(profile, program, subjects)
    counters.compare_hashes()
    counters.find_renames(binder)
    outlines = Outlines(profile, program, subjects)
    keys = ProgramKeys(profile, program, subjects, outlines.templates)
    return Matching(profile, program, subjects, Fates(profile, subjects, keys), outlines)


def _match(
    profile: Profile, program: Program, remapping: Remapping | None, probes: Probes | None
) -> Matching:
    binder = Binder(profile, program, remapping)
    subjects = binder.bind()
    if probes:
        compare_checksums(profile, program, probes, subjects)
    else:
        correct_starts(profile, program, subjects)
    spread_gaps(profile, program, subjects)
    outlines = Outlines(profile, program, subjects)
    keys = ProgramKeys(profile, program, subjects, outlines.templates)
    renames = RenameFinder(profile, program, subjects, binder, outlines, probes)
    drift = (ProbeDriftFinder if probes else DriftFinder)(
        program, outlines, is_complete=0 in profile.record_count
    )

    suspects = binder.judgeable(keys.suspects())
    present = sum(subject.is_profiled and bool(subject.definitions) for subject in subjects.every)
    renames.by_suffix()
    comparisons = drift.compare(suspects)
    drift.find_moves(comparisons, present)
    renames.by_evidence(comparisons)

    # A line that calls a function by its new name has not drifted.
    renamed = [subject for subject in subjects.every if subject.rename]
    if renamed:
        for comparison in comparisons:
            comparison.profiled = outlines.of_profile(comparison.subject)
    drift.find_miscalls(comparisons)
    drift.find_moves(drift.compare(renamed), len(renamed))
    fates = Fates(profile, subjects, keys)
    unjudge_strays(profile, subjects, fates)
    return Matching(profile, program, subjects, fates, outlines)
