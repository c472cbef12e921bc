"""`reach` as an lcov tracefile."""

from collections import defaultdict
from collections.abc import Iterator

from samplecheck.errors import SamplecheckError
from samplecheck.reports.reach.details import SourceLines
from samplecheck.reports.terminal import View
from samplecheck.results.reach import FunctionReach, ModuleReach, ReachResult
from samplecheck.results.text import printable


def render(result: ReachResult, view: View, source: SourceLines | None) -> Iterator[str]:
    if result.modules and not any(module.lines for module in result.modules):
        raise SamplecheckError(
            "the lcov format lists lines, and a profile of pseudo-probes covers none",
            remedy="use --format json, which lists the functions",
        )
    functions: dict[str, list[FunctionReach]] = defaultdict(list)
    for function in sorted(result.functions, key=lambda function: (function.line, function.name)):
        functions[function.module].append(function)
    modules = sorted(result.modules, key=lambda module: module.name)
    return (_record(module, functions[module.name]) for module in modules)


def _record(module: ModuleReach, functions: list[FunctionReach]) -> str:
    names = _names(functions)
    rows = [
        "TN:",
        f"SF:{printable(module.name)}",
        *(f"FN:{function.line or 1},{name}" for name, function in names.items()),
        *(f"FNDA:{function.count},{name}" for name, function in names.items()),
        f"FNF:{module.functions.possible}",
        f"FNH:{module.functions.covered}",
        *(f"DA:{line},{count}" for line, count in module.lines.items()),
        f"LF:{len(module.lines)}",
        f"LH:{sum(map(bool, module.lines.values()))}",
        "end_of_record\n",
    ]
    return "\n".join(rows)


def _names(functions: list[FunctionReach]) -> dict[str, FunctionReach]:
    """lcov knows a function of a file by its name alone, and ends the name at a comma."""
    names: dict[str, FunctionReach] = {}
    for function in functions:
        name = printable(function.name).replace(",", ";")
        while name in names:
            name += f":{function.line}"
        names[name] = function
    return names
