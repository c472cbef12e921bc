"""The one matcher: binds names, gathers the evidence, decides each placement, and gives out the outcomes."""

from dataclasses import dataclass

from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.comparison import Comparison, MatchOptions
from samplecheck.analysis.matching.evidence.later_passes import excuse_merged_callees, excuse_outlined_code
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.keys import HasKey
from samplecheck.analysis.matching.kinds.counters import CounterComparison
from samplecheck.analysis.matching.kinds.lines import LineComparison
from samplecheck.analysis.matching.kinds.probes import ProbeComparison
from samplecheck.analysis.matching.loaders.gcc import GccLoader
from samplecheck.analysis.matching.loaders.llvm import LlvmLoader
from samplecheck.analysis.matching.loaders.loader import Loader
from samplecheck.analysis.matching.outcomes import Outcomes
from samplecheck.analysis.matching.outlines import Outlines
from samplecheck.analysis.matching.renames.search import RenameSearch
from samplecheck.model import kinds
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.go_build import BuildInfo
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.results.findings import Outcome

PUBLIC_OUTCOMES = {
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
    """What became of a profile in a program. Everything after the matcher only reads it."""

    profile: Profile
    program: Program
    """As this profile sees it: start lines may be corrected, or sites keyed by probes. Rows are the same."""
    functions: ProfiledFunctions
    """`functions.of_name(row)` is the source function behind a row of the profile's names."""
    outcomes: Outcomes
    outlines: Outlines
    warnings: tuple[Diagnostic, ...]
    """About the profile: its reader's, then the matcher's."""
    has_key: HasKey
    options: MatchOptions
    modules: BuildInfo | None
    """Whose code each package is, if the build says so."""

    def outcome(self, record: int) -> Outcome:
        return PUBLIC_OUTCOMES[self.outcomes.of_record[record]]

    def culprit(self, record: int) -> ProfiledFunction:
        """The function that decided the record's outcome: its own, or one that it was inlined into."""
        return self.functions.every[self.outcomes.culprits[record]]


def match(profile: Profile, program: Program, options: MatchOptions | None = None) -> Matching:
    """Changes neither of its inputs, so one program can serve many profiles in any order."""
    comparison = _comparison_of(profile.kind)(profile, program, options or MatchOptions())
    loader = loader_of(comparison)
    _gather_evidence(comparison)
    return conclude(comparison, loader)


def _comparison_of(kind: kinds.ProfileKind) -> type[Comparison]:
    if kind is kinds.EDGES:
        from samplecheck.analysis.matching.kinds.edges import EdgeComparison

        return EdgeComparison
    return (
        LineComparison
        if kind is kinds.LINES
        else ProbeComparison
        if kind is kinds.PROBES
        else CounterComparison
    )


def loader_of(comparison: Comparison) -> Loader | None:
    if not (comparison.options.as_compiler and comparison.profile.kind.has_loader):
        return None
    return GccLoader(comparison) if comparison.profile.gcov_version.isdigit() else LlvmLoader(comparison)


def _gather_evidence(comparison: Comparison) -> None:
    """Asks each source of evidence in turn. A later one builds on the earlier ones, and may overrule them.

    Renames and moves are found together, since a call of a renamed function is evidence for both.
    """
    source = None
    if comparison.options.tracer:
        from samplecheck.analysis.matching.evidence.source import SourceEvidence

        source = SourceEvidence(comparison, comparison.options.tracer)
    search = RenameSearch(comparison)
    for rename in comparison.successors():
        search.adopt(*rename)
    suspects, present = comparison.suspects(), comparison.functions.count_present()
    search.by_names(source.successors() if source else (), suspects)
    pairs = comparison.align([f for f in suspects if f.definitions and not comparison.is_renamed(f)], present)
    search.by_code(pairs)
    search.find_survivors()
    if renamed := sorted(search.renamed, key=lambda function: function.row):
        kept = [p for p in pairs if p.function.definitions and not comparison.is_renamed(p.function)]
        pairs = comparison.with_new_callees(kept) + comparison.align(renamed, len(renamed))
    if source:
        pairs = source.propose(pairs)
    comparison.follow_calls(pairs)
    excuse_merged_callees(comparison)


def conclude(comparison: Comparison, loader: Loader | None) -> Matching:
    """Decides the placement of each function that has a proposal, and then the outcome of each record."""
    profile, functions = comparison.profile, comparison.functions
    if loader:
        loader.propose()
    for function in comparison.proposals:
        comparison.decide(function)
    found = Outcomes(profile, functions, comparison.keys, comparison.has_key)
    excuse_outlined_code(comparison, found)
    comparison.correct(found)
    if loader:
        loader.apply(found)
    return Matching(
        profile,
        comparison.program,
        functions,
        found,
        comparison.outlines,
        (*profile.warnings, *comparison.warnings),
        comparison.has_key,
        comparison.options,
        comparison.modules,
    )
