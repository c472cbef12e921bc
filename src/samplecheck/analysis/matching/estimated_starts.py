"""Finds where a function starts when the debug information has only its lines.

The source file tells. Without it, the start at which the profile fits best can explain a loss, but
what matches then is a guess: lines that were added at the top of the function would fit as well.
"""

import re
from collections.abc import Callable
from functools import cache

from samplecheck.analysis.changes.source import Source
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.lines.alignment import Scorer, align
from samplecheck.analysis.matching.lines.outlines import OutlinePair, Outlines
from samplecheck.model.names.demangling import base_name
from samplecheck.model.profile import Profile
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.targets import Compiler, Gap

# How far a function's name may stand above its first line of code.
MAX_START_ERROR = 64
# Each line further up must fit this much better, in the units of the alignment.
_COST_PER_LINE = 0.05
# An OpenMP kernel has no name in the source, but its symbol has the line of its directive.
_OFFLOADED_REGION = re.compile(r"__omp_offloading_.*_l(\d+)(?:_\d+|_debug__)?$")

GUESSED_START = Gap(
    "estimated-start-lines",
    "the debug information does not say where they start, and their source was not found",
    f"build with {Compiler.CLANG.debug_flags}, or say where the source is with --source-root or --path-map",
)

SourceLines = Callable[[str | None, str | None], list[str]]
"""Takes a file and the directory of its compilation."""


def find_starts(
    profile: Profile, program: Program, functions: ProfiledFunctions, source: SourceLines
) -> tuple[dict[int, int], set[int]]:
    """The start of each profiled function of the program that has only an estimate, and which are guesses."""
    starts: dict[int, int] = {}
    guessed: list[ProfiledFunction] = []
    read = cache(lambda file: Source(file.path, source(*file)))
    for function in functions.with_trait(ESTIMATED_START):
        for definition in function.definitions:
            if program.function_traits[definition] & ESTIMATED_START:
                text = read(program.function_file[definition])
                if start := _line_of_name(
                    program.name_of(definition), text, program.function_line[definition]
                ):
                    starts[definition] = start
                else:
                    guessed.append(_part(function, definition, program))
    pairs = _compare(guessed, profile, program, functions) if guessed else []
    fitted = {
        pair.function.definitions[0]: pair.function.start_lines[0] - _start_error(pair) for pair in pairs
    }
    return starts | fitted, set(fitted)


def _line_of_name(name: str, source: Source, first_code: int) -> int | None:
    """Compilers count from the line of the function's name, which is at or above its first code."""
    if directive := _OFFLOADED_REGION.match(name):
        return int(directive[1])
    return source.line_of_name(base_name(name), first_code, MAX_START_ERROR)


def drop_misfits(profile: Profile, program: Program, functions: ProfiledFunctions) -> None:
    """With a gap, lines that seem to have moved prove no drift, but keys that match may do so by chance."""
    doubtful = [function for function in functions.with_trait(ESTIMATED_START) if function.gap]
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
