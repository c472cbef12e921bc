"""The one matcher: binds names, finds drift and renames, and gives each record its outcome."""

from dataclasses import dataclass

from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.by_counters import ByCounters
from samplecheck.analysis.matching.by_lines import ByLines
from samplecheck.analysis.matching.by_probes import ByProbes
from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.keys import HasKey
from samplecheck.analysis.matching.later_passes import excuse_merged_callees, unjudge_outlined
from samplecheck.analysis.matching.lines.outlines import Outlines
from samplecheck.analysis.matching.loaders.choice import loader_of
from samplecheck.analysis.matching.outcomes import Outcomes, unjudge_guesses, unjudge_inherited_lines
from samplecheck.analysis.matching.scheme import MatchOptions, Scheme
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import Program
from samplecheck.results.findings import Outcome, Shift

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
    guessed: frozenset[ProfiledFunction]
    """Nothing that matches in these functions counts."""
    options: MatchOptions

    def outcome(self, record: int) -> Outcome:
        return _PUBLIC_OUTCOMES[self.outcomes.of_record[record]]

    def culprit(self, record: int) -> ProfiledFunction:
        """The function that decided the record's outcome: its own, or one that it was inlined into."""
        return self.functions.every[self.outcomes.culprits[record]]

    def program_name(self, function: ProfiledFunction) -> str | None:
        """What the program calls the function, or its successor if it was renamed."""
        return self.program.name_of(function.definitions[0]) if function.definitions else None

    def successor(self, function: ProfiledFunction) -> str | None:
        """The new name of a function that was renamed."""
        return self.program_name(function) if function.rename else None

    def new_offset(self, function: ProfiledFunction, offset: int) -> int | None:
        """Where a line of the profile is now. None if it was rewritten."""
        if offset in function.moves:
            return None if function.moves[offset] == REWRITTEN else offset + function.moves[offset]
        wrong = function.wrong_callees.get(offset)
        return offset if wrong is None or wrong.moved_to is None else wrong.moved_to

    def shifts(self, function: ProfiledFunction) -> tuple[Shift, ...]:
        """The places where the shift changes. A line that stays put between moved ones ends a shift."""
        found: list[Shift] = []
        for offset in function.aligned_offsets:
            lines = function.moves.get(offset, 0)
            if lines != REWRITTEN and lines != (found[-1].lines if found else 0):
                found.append(Shift(offset, lines))
        return tuple(found)


def _scheme_for(keys: Keys) -> type[Scheme]:
    if keys is Keys.CALL_EDGES:
        from samplecheck.analysis.matching.by_edges import ByEdges

        return ByEdges
    return ByLines if keys.are_lines else ByCounters if keys.are_counters else ByProbes


def match(profile: Profile, program: Program, options: MatchOptions | None = None) -> Matching:
    """Changes neither of its inputs, so one program can serve many profiles in any order."""
    options = options or MatchOptions()
    scheme = _scheme_for(profile.keys)(profile, program, options)
    loader = loader_of(scheme) if options.as_compiler else None
    scheme.find_drift()
    excuse_merged_callees(scheme)
    functions = scheme.functions
    found = Outcomes(profile, functions, scheme.keys, scheme.has_key)
    unjudge_inherited_lines(profile, functions, found)
    unjudge_guesses(profile, functions, found, scheme.guessed)
    unjudge_outlined(scheme, found)
    scheme.revise(found)
    if loader:
        loader.apply(found)
    warnings = (*profile.warnings, *scheme.warnings)
    return Matching(
        profile,
        scheme.program,
        functions,
        found,
        scheme.outlines,
        warnings,
        scheme.has_key,
        frozenset(scheme.guessed),
        options,
    )
