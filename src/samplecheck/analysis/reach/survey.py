"""From a program and what its profiles say to the survey that the gate and the reports work from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from samplecheck.analysis.reach.evidence import Evidence
from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.analysis.reach.totals import FunctionTotals
from samplecheck.analysis.reach.walk import walk
from samplecheck.model.code_map import NO_ADDRESS
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import unsigned
from samplecheck.model.program import Program
from samplecheck.model.targets import SourceFile, source_path
from samplecheck.results.reach import (
    Absence,
    Detail,
    Details,
    FunctionReach,
    LeftOut,
    ModuleReach,
    Omission,
    Reached,
    Run,
    Survey,
)

Selector = Callable[[Iterable[tuple[int, str, SourceFile]]], tuple[list[int], list[Diagnostic]]]
"""Gives the rows of the functions that do not count, and warnings."""


def survey(program: Program, evidence: Sequence[Evidence], source_root: str, select: Selector) -> Survey:
    table, left_out = walk(program, evidence)
    runs, warnings = zip(*(profile.finish(table) for profile in evidence), strict=True)

    def absence(row: int) -> Absence:
        function = table.origins.get(row, row)
        return min((profile.absence(function) for profile in evidence), key=list(Absence).index)

    diagnostics = chain(program.warnings, *warnings)
    return summarise(table, program, runs, source_root, select, absence, left_out, diagnostics)


def summarise(
    table: PointTable,
    program: Program,
    runs: Sequence[Run],
    source_root: str,
    select: Selector,
    absence: Callable[[int], Absence],
    left_out: list[LeftOut],
    warnings: Iterable[Diagnostic],
) -> Survey:
    """Drop what is out of scope, and add the rest of the table up into functions and modules.

    `absence` is asked about each row of the table's functions that is not covered.
    """
    unwanted, pattern_warnings = select(table.possible_functions())
    if unwanted:
        left_out = [*left_out, LeftOut(Omission.OUT_OF_SCOPE, len(unwanted), table.drop_functions(unwanted))]
    totals = FunctionTotals(table)
    module_of = cache(lambda file: source_path(file.path, file.directory, source_root))
    by_row: list[FunctionReach | None] = [None] * len(table.function_name)
    members: dict[str, list[int]] = defaultdict(list)
    for row, size in enumerate(table.function_size):
        if size:
            module, count = module_of(table.function_file[row]), unsigned(totals.count[row])
            members[module].append(row)
            by_row[row] = FunctionReach(
                name=table.function_name[row],
                module=module,
                line=table.function_line[row],
                size=size,
                count=count,
                addresses=Reached(totals.covered[row], totals.possible[row]),
                absence=None if count else absence(row),
            )
    functions = sorted(filter(None, by_row), key=lambda f: (bool(f.count), -f.size, f.name, f.module, f.line))
    modules = sorted_modules(_module(name, rows, totals) for name, rows in members.items())
    addresses = Reached(sum(m.addresses.covered for m in modules), sum(m.addresses.possible for m in modules))
    details = Details(partial(_details, table, by_row, [target.path for target in program.targets]))
    diagnostics = tuple(dict.fromkeys([*warnings, *pattern_warnings]))
    return Survey(
        tuple(runs), tuple(functions), modules, details, addresses, tuple(left_out), (), diagnostics
    )


def _details(
    table: PointTable, functions: list[FunctionReach | None], targets: Sequence[str]
) -> Iterator[Detail]:
    for row, host, target, address, line, count in zip(
        table.point_function,
        table.point_host,
        table.point_target,
        table.point_address,
        table.point_line,
        table.point_count,
        strict=True,
    ):
        if function := functions[row]:
            at = None if address == NO_ADDRESS else unsigned(address)
            yield Detail(unsigned(count), at, line, function, table.function_name[host], targets[target])


def sorted_modules(modules: Iterable[ModuleReach]) -> tuple[ModuleReach, ...]:
    return tuple(sorted(modules, key=lambda module: (module.is_covered, -module.size, module.name)))


def _module(name: str, rows: list[int], totals: FunctionTotals) -> ModuleReach:
    return ModuleReach(
        name=name,
        size=sum(totals.size[row] for row in rows),
        functions=Reached(sum(totals.count[row] != 0 for row in rows), len(rows)),
        addresses=Reached(
            sum(totals.covered[row] for row in rows), sum(totals.possible[row] for row in rows)
        ),
        lines=totals.lines(rows),
    )
