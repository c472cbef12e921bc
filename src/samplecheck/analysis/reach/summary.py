"""Adds a table up into functions and modules."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.analysis.reach.totals import FunctionTotals
from samplecheck.model.code_map import NO_ADDRESS
from samplecheck.model.profile import unsigned
from samplecheck.model.targets import source_path
from samplecheck.results.reach import (
    Absence,
    Detail,
    Details,
    FunctionReach,
    ModuleReach,
    Reached,
    Run,
    Survey,
)


def summarise(
    table: PointTable,
    runs: Sequence[Run],
    targets: Sequence[str],
    source_root: str,
    absence: Callable[[int], Absence],
) -> Survey:
    """`absence` is asked about each row of the table's functions that is not covered."""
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
    details = Details(partial(_details, table, by_row, targets))
    return Survey(tuple(runs), tuple(functions), modules, details, addresses)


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
