"""Finds where a function starts when the debug information has only its lines.

The source file tells. Without it, the start at which the profile fits best can explain a loss, but
what matches then is a guess: lines that were added at the top of the function would fit as well.
"""

import re
from functools import cache

from samplecheck.analysis.changes.source import Source
from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.alignment import Scorer, align
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import Outlines
from samplecheck.model.names.demangling import base_name
from samplecheck.model.program import ESTIMATED_START
from samplecheck.model.targets import Compiler, Gap

# An OpenMP kernel has no name in the source, but its symbol has the line of its directive.
_OFFLOADED_REGION = re.compile(r"__omp_offloading_.*_l(\d+)(?:_\d+|_debug__)?$")

GUESSED_START = Gap(
    "estimated-start-lines",
    "the debug information does not say where they start, and their source was not found",
    f"build with {Compiler.CLANG.debug_flags}, or say where the source is with --source-root or --path-map",
)


def find_starts(comparison: Comparison) -> tuple[dict[int, int], set[int]]:
    """The start of each profiled function of the program that has only an estimate, and which are guesses."""
    program = comparison.program
    starts: dict[int, int] = {}
    alone: list[ProfiledFunction] = []
    read = cache(lambda file: Source(file.path, comparison.options.source(*file)))
    for function in comparison.functions.with_trait(ESTIMATED_START):
        for definition in function.definitions:
            if program.function_traits[definition] & ESTIMATED_START:
                source, first_code = (
                    read(program.function_file[definition]),
                    program.function_line[definition],
                )
                if start := _line_of_name(program.name_of(definition), source, first_code):
                    starts[definition] = start
                else:
                    alone.append(function.with_definitions(program, [definition]))
    if not alone:
        return starts, set()
    # The comparison's own outlines will be those of the corrected program.
    outlines = Outlines(comparison.profile, program, comparison.functions)
    guessed = {one.definitions[0]: one.start_lines[0] - _start_error(outlines, one) for one in alone}
    return starts | guessed, set(guessed)


def _line_of_name(name: str, source: Source, first_code: int) -> int | None:
    """Compilers count from the line of the function's name, which is at or above its first code."""
    if directive := _OFFLOADED_REGION.match(name):
        return int(directive[1])
    return source.line_of_name(base_name(name), first_code, tuning.MAX_START_ERROR)


def drop_misfits(comparison: Comparison) -> None:
    """A function with a gap and an estimated start loses its lines if they seem to have moved.

    Such a move proves no drift, but it shows that the keys which match may do so by chance.
    """
    for function in comparison.functions.with_trait(ESTIMATED_START):
        if function.gap:
            outlines = comparison.outlines
            scorer = Scorer(outlines.of_program(function), (), is_complete=False)
            if align(outlines.of_profile(function), scorer).moves:
                function.define(comparison.program, [])


def _start_error(outlines: Outlines, function: ProfiledFunction) -> int:
    """How far above its first code the function starts, if the profile is to fit it best."""
    scorer = Scorer(outlines.of_program(function), (), is_complete=False)
    lines = outlines.of_profile(function).lines.values()

    def fit(error: int) -> float:
        return sum(scorer.score_at(line, line.offset - error) for line in lines)

    return max(range(min(tuning.MAX_START_ERROR, function.start_lines[0] - 1) + 1), key=fit, default=0)
