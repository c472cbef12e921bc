"""Profiles that are keyed by line offsets."""

from samplecheck.analysis.matching.comparison import Comparison, MatchOptions
from samplecheck.analysis.matching.evidence import unproved
from samplecheck.analysis.matching.evidence.calls import CallEvidence, add_unlisted_calls
from samplecheck.analysis.matching.evidence.estimated_starts import GUESSED_START, drop_misfits, find_starts
from samplecheck.analysis.matching.evidence.helpers import follow_into_helpers
from samplecheck.analysis.matching.evidence.merged import keep_newer_version
from samplecheck.analysis.matching.evidence.moved_calls import renumber_keys
from samplecheck.analysis.matching.evidence.shifts import propose_shifts
from samplecheck.analysis.matching.evidence.tail_calls import hide_fused_calls, may_have_fused_calls
from samplecheck.analysis.matching.functions import ProfiledFunction, spread_gaps
from samplecheck.analysis.matching.keys import HasKey
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.model.profile import Profile
from samplecheck.model.program import CALLS_UNLISTED, INDIRECT_CALLS_UNLISTED, Program


class LineComparison(Comparison):
    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        super().__init__(profile, program, options)
        starts, guessed = find_starts(self)
        if starts:
            self.take(program.with_starts(starts))
            drop_misfits(self)
        for function in self.functions.every if guessed and not options.trusts_estimates else ():
            if not guessed.isdisjoint(function.definitions):
                proposal = self.proposal(function)
                proposal.doubt, proposal.is_guess = GUESSED_START, True
        spread_gaps(profile, self.program, self.functions)
        self.lists_cold_lines = 0 in profile.record_count

    @property
    def has_key(self) -> HasKey:
        """The compiled method itself, since a stale profile asks for each record."""
        return self.keys.has

    def suspects(self) -> list[ProfiledFunction]:
        suspects = self.keys.suspects()
        if not self.options.trusts_estimates:
            unproved.doubt_partial_copies(self, suspects)
        return self.binder.judgeable(suspects)

    def align(self, functions: list[ProfiledFunction], among: int) -> list[OutlinePair]:
        pairs = pairs_with_calls(self, functions)
        propose_shifts(self, pairs, among)
        return pairs

    def follow_calls(self, pairs: list[OutlinePair]) -> None:
        follow_into_helpers(self, pairs)
        CallEvidence(self).propose(pairs)
        for pair in pairs:
            if pair.proposal.is_merged:
                keep_newer_version(self, pair)
            else:
                renumber_keys(pair)
        if len(self.program.targets) > 1:
            from samplecheck.analysis.matching.evidence.rival_targets import RivalTargets

            self.warnings += RivalTargets(self).propose()
        if not self.options.trusts_estimates:
            unproved.doubt_lines(self)


def pairs_with_calls(comparison: Comparison, functions: list[ProfiledFunction]) -> list[OutlinePair]:
    """Where the debug information lists no calls and the profile has some, the machine code supplies them."""
    pairs = list(map(comparison.pair, functions))
    unlisted = CALLS_UNLISTED | INDIRECT_CALLS_UNLISTED
    add_unlisted_calls(
        comparison,
        [p for p in pairs if p.profiled.calls and (p.function.traits & unlisted or may_have_fused_calls(p))],
    )
    for pair in pairs:
        hide_fused_calls(pair)
    return pairs
