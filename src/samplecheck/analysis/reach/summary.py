"""Adds a ledger up into functions and modules."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from samplecheck.analysis.reach.totals import FunctionTotals
from samplecheck.model.ledger import Ledger
from samplecheck.model.profile import unsigned
from samplecheck.model.reach import Absence, Details, FunctionReach, ModuleReach, Reached, Run, Survey
from samplecheck.model.text import source_path


def summarise(
    ledger: Ledger,
    runs: Sequence[Run],
    targets: Sequence[str],
    source_root: str,
    absence: Callable[[int], Absence],
) -> Survey:
    """`absence` is asked about each row of the ledger's functions that is not covered."""
    totals = FunctionTotals(ledger)
    module_of = cache(lambda file: source_path(file.path, file.directory, source_root))
    by_row: list[FunctionReach | None] = [None] * len(ledger.function_name)
    members: dict[str, list[int]] = defaultdict(list)
    for row, size in enumerate(ledger.function_size):
        if size:
            module, count = module_of(ledger.function_file[row]), unsigned(totals.count[row])
            members[module].append(row)
            by_row[row] = FunctionReach(
                name=ledger.function_name[row],
                module=module,
                line=ledger.function_line[row],
                size=size,
                count=count,
                addresses=Reached(totals.covered[row], totals.possible[row]),
                absence=None if count else absence(row),
            )
    functions = sorted(filter(None, by_row), key=lambda f: (bool(f.count), -f.size, f.name, f.module, f.line))
    modules = sorted_modules(_module(name, rows, totals) for name, rows in members.items())
    addresses = Reached(sum(m.addresses.covered for m in modules), sum(m.addresses.possible for m in modules))
    return Survey(tuple(runs), tuple(functions), modules, Details(ledger, by_row, [*targets]), addresses)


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
