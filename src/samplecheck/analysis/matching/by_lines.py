"""Profiles that are keyed by line offsets."""

from samplecheck.analysis.matching.estimated_starts import GUESSED_START, drop_misfits, find_starts
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.gaps import spread_gaps
from samplecheck.analysis.matching.keys import HasKey
from samplecheck.analysis.matching.lines.calls import CallJudge
from samplecheck.analysis.matching.lines.discriminators import renumbered_keys
from samplecheck.analysis.matching.lines.drift import DriftFinder
from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.analysis.matching.renames.candidates import Candidates
from samplecheck.analysis.matching.renames.derived import follow_derived_names
from samplecheck.analysis.matching.renames.lambdas import follow_renumbered_lambdas
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.search import RenameFinder
from samplecheck.analysis.matching.scheme import MatchOptions, Scheme
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program


class ByLines(Scheme):
    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        super().__init__(profile, program, options)
        starts, guessed = find_starts(profile, program, self.functions, options.source)
        if starts:
            super().__init__(profile, program.with_starts(starts), options)
            drop_misfits(profile, self.program, self.functions)
        for function in self.functions.every if guessed and not options.trusts_estimates else ():
            if not guessed.isdisjoint(function.definitions):
                function.doubt = GUESSED_START
                self.guessed.append(function)
        spread_gaps(profile, self.program, self.functions)

    @property
    def has_key(self) -> HasKey:
        """The compiled method itself, since a stale profile asks for each record."""
        return self.keys.has

    def find_drift(self) -> None:
        drift = DriftFinder(self, is_complete=0 in self.profile.record_count)
        suspects, source = self.keys.suspects(), None
        if self.options.tracer:
            from samplecheck.analysis.matching.lines.by_source import SourceJudge

            source = SourceJudge(self, self.options.tracer, drift)
            source.follow_renames()
        pairs = compare_outlines(self, drift, Resemblance(self.binder, self.outlines), suspects)
        pairs = source.judge(pairs) if source else pairs
        CallJudge(self).judge(pairs)
        for pair in pairs:
            pair.function.moved_keys |= renumbered_keys(pair)
        if len(self.program.targets) > 1:
            from samplecheck.analysis.matching.lines.rival_targets import RivalTargets

            self.warnings += RivalTargets(self).judge(drift)


def compare_outlines(
    scheme: Scheme, drift: DriftFinder, resemblance: Resemblance, suspects: list[ProfiledFunction]
) -> list[OutlinePair]:
    """Drift and renames are found together, since a call to a renamed function is evidence for both."""
    functions, outlines = scheme.functions, scheme.outlines
    pool = Candidates(scheme, resemblance)
    suspects = scheme.binder.judgeable(suspects)
    present = functions.count_present()
    follow_derived_names(pool)
    follow_renumbered_lambdas(scheme, resemblance, suspects)
    pairs = drift.compare([function for function in suspects if not function.rename])
    drift.find_moves(pairs, present)
    RenameFinder(scheme, pool).by_evidence(pairs)

    # A line that calls a function by its new name has not drifted.
    renamed = functions.renamed()
    for pair in pairs if renamed else ():
        pair.profiled = outlines.of_profile(pair.function)
    successors = drift.compare(renamed)
    drift.find_moves(successors, len(renamed))
    return pairs + successors
