"""Where the debug information does not say on which line a function starts, the profile helps to tell."""

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.lines.alignment import Scorer, align
from samplecheck.analysis.matching.lines.outlines import OutlinePair, Outlines
from samplecheck.model.profile import Profile
from samplecheck.model.program import ESTIMATED_START, Program

# How far a function's name may stand above its first line of code.
MAX_START_ERROR = 64
# Each line further up must fit this much better, in the units of the alignment.
_COST_PER_LINE = 0.05


def fitting_starts(profile: Profile, program: Program, functions: ProfiledFunctions) -> dict[int, int]:
    """For each estimated start line, the one at which the profile fits the function's code best.

    The estimate is the first line with code, so the true start is never below it. A function that
    has grown therefore still shows its drift, but one that lost lines at its top does not.
    """
    traits = program.function_traits
    # Each unit has its own estimate, so each definition is compared by itself.
    parts = [
        _part(function, definition, program)
        for function in functions.every
        if function.is_profiled and function.traits & ESTIMATED_START
        for definition in function.definitions
        if traits[definition] & ESTIMATED_START
    ]
    pairs = _compare(parts, profile, program, functions) if parts else []
    return {pair.function.definitions[0]: pair.function.start_lines[0] - _start_error(pair) for pair in pairs}


def drop_misfits(profile: Profile, program: Program, functions: ProfiledFunctions) -> None:
    """With a gap, lines that seem to have moved prove no drift, but keys that match may do so by chance."""
    doubtful = [f for f in functions.every if f.is_profiled and f.traits & ESTIMATED_START and f.gap]
    for pair in _compare(doubtful, profile, program, functions):
        if align(pair.profiled, Scorer(pair.code, {}, is_complete=False)).moves:
            pair.function.define(program, [])


def _compare(
    chosen: list[ProfiledFunction], profile: Profile, program: Program, functions: ProfiledFunctions
) -> list[OutlinePair]:
    return list(map(Outlines(profile, program, functions).pair, chosen))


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
