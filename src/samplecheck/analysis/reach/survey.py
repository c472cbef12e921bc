"""From a program and what its profiles say to the survey that the gate and the reports work from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from samplecheck.analysis.reach.evidence import Evidence
from samplecheck.analysis.reach.summary import summarise
from samplecheck.analysis.reach.walk import walk
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.program import Program
from samplecheck.model.targets import SourceFile
from samplecheck.results.reach import Absence, LeftOut, Omission, Survey

Selector = Callable[[Iterable[tuple[int, str, SourceFile]]], tuple[list[int], list[Diagnostic]]]
"""Gives the rows of the functions that do not count, and warnings."""


def survey(program: Program, evidence: Sequence[Evidence], source_root: str, select: Selector) -> Survey:
    table, left_out = walk(program, evidence)
    runs, warnings = zip(*(profile.finish(table) for profile in evidence), strict=True)
    unwanted, pattern_warnings = select(table.possible_functions())
    if unwanted:
        left_out.append(LeftOut(Omission.OUT_OF_SCOPE, len(unwanted), table.drop_functions(unwanted)))

    def absence(row: int) -> Absence:
        function = table.origins.get(row, row)
        return min((profile.absence(function) for profile in evidence), key=list(Absence).index)

    targets = [target.path for target in program.targets]
    diagnostics = [*program.warnings, *(found for some in warnings for found in some), *pattern_warnings]
    return replace(
        summarise(table, runs, targets, source_root, absence),
        left_out=tuple(left_out),
        diagnostics=tuple(dict.fromkeys(diagnostics)),
    )
