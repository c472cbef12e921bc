"""Profiles that are keyed by line offsets."""

from samplecheck.analysis.matching.estimated_starts import drop_misfits, fitting_starts
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.gaps import spread_gaps
from samplecheck.analysis.matching.lines.calls import CallJudge
from samplecheck.analysis.matching.lines.drift import DriftFinder
from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.search import RenameFinder
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.names.remapping import Remapping
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program


class ByLines(Scheme):
    def __init__(self, profile: Profile, program: Program, remapping: Remapping | None) -> None:
        super().__init__(profile, program, remapping)
        if starts := fitting_starts(profile, program, self.functions):
            super().__init__(profile, program.with_starts(starts), remapping)
            drop_misfits(profile, self.program, self.functions)
        spread_gaps(profile, self.program, self.functions)

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        return self.keys.has(function, location)

    def find_drift(self) -> None:
        is_complete = 0 in self.profile.record_count
        pairs = compare_outlines(
            self, DriftFinder(self, is_complete), Resemblance(self.binder, self.outlines)
        )
        CallJudge(self).judge(pairs)


def compare_outlines(scheme: Scheme, drift: DriftFinder, resemblance: Resemblance) -> list[OutlinePair]:
    """Drift and renames are found together, since a call to a renamed function is evidence for both."""
    functions, outlines = scheme.functions, scheme.outlines
    renames = RenameFinder(scheme, resemblance)
    suspects = scheme.binder.judgeable(
        scheme.keys.suspects(None if scheme.profile.keys.are_lines else scheme.has_key)
    )
    present = sum(function.is_profiled and bool(function.definitions) for function in functions.every)
    renames.by_suffix()
    pairs = drift.compare(suspects)
    drift.find_moves(pairs, present)
    renames.by_evidence(pairs)

    # A line that calls a function by its new name has not drifted.
    renamed = [function for function in functions.every if function.rename]
    for pair in pairs if renamed else ():
        pair.profiled = outlines.of_profile(pair.function)
    successors = drift.compare(renamed)
    drift.find_moves(successors, len(renamed))
    return pairs + successors
