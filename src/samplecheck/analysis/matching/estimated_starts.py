"""Where the debug information does not say on which line a function starts, the profile helps to tell."""

from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.lines.alignment import Scorer, align
from samplecheck.analysis.matching.lines.drift import DriftFinder, OutlinePair
from samplecheck.analysis.matching.lines.outlines import Outlines
from samplecheck.model.profile import Profile
from samplecheck.model.program import ESTIMATED_START, Program

# How far a function's name may stand above its first line of code.
MAX_START_ERROR = 64
# Each line further up must fit this much better, in the units of the alignment.
_COST_PER_LINE = 0.05


def correct_starts(profile: Profile, program: Program, functions: ProfiledFunctions) -> None:
    """Move each estimated start line up to where the profile fits the function's code best.

    The estimate is the first line with code, so the true start is never below it. A function that
    has grown therefore still shows its drift, but one that lost lines at its top does not.
    """
    traits = program.function_traits
    estimated = [s for s in functions.every if s.is_profiled and s.traits & ESTIMATED_START]
    # Each unit has its own estimate, so each definition is compared by itself.
    parts = [_part(s, f, program) for s in estimated for f in s.definitions if traits[f] & ESTIMATED_START]
    if not parts:
        return
    pairs = _compare(parts, profile, program, functions)
    program.move_starts({c.function.definitions[0]: _start_error(c) for c in pairs})
    for function in functions.every:
        function.start_lines = [program.function_line[definition] for definition in function.definitions]

    # With a gap, lines that seem to have moved prove no drift, but the keys that match may do so by chance.
    for pair in _compare([s for s in estimated if s.gap], profile, program, functions):
        moves = align(pair.profiled, Scorer(pair.code, {}, is_complete=False)).moves
        if any(distance != REWRITTEN for distance in moves.values()):
            pair.function.definitions = []
            pair.function.start_lines = []


def _compare(
    chosen: list[ProfiledFunction], profile: Profile, program: Program, functions: ProfiledFunctions
) -> list[OutlinePair]:
    return DriftFinder(program, Outlines(profile, program, functions), is_complete=False).compare(chosen)


def _part(function: ProfiledFunction, definition: int, program: Program) -> ProfiledFunction:
    part = ProfiledFunction(function.row, function.name)
    part.definitions = [definition]
    part.start_lines = [program.function_line[definition]]
    part.traits = function.traits
    return part


def _start_error(pair: OutlinePair) -> int:
    scorer = Scorer(pair.code, {}, is_complete=False)
    lines = pair.profiled.lines.values()
    furthest = min(MAX_START_ERROR, pair.function.start_lines[0] - 1)

    def fit(error: int) -> float:
        return sum(scorer.score_at(line, line.offset - error) for line in lines) - _COST_PER_LINE * error

    return max(range(furthest + 1), key=fit, default=0)
