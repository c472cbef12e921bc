"""`reach` as a tracefile that both lcov 1 and the stricter lcov 2 take."""

from bisect import bisect_right
from collections import Counter, defaultdict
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
    lines, places = _agreed(module, functions)
    names = _names([function for function in functions if _start(function) in places])
    rows = [
        "TN:",
        f"SF:{printable(module.name)}",
        *(f"FN:{places[_start(function)]},{name}" for name, function in names.items()),
        *(f"FNDA:{function.count},{name}" for name, function in names.items()),
        f"FNF:{len(names)}",
        f"FNH:{sum(bool(function.count) for function in names.values())}",
        *(f"DA:{line},{count}" for line, count in sorted(lines.items())),
        f"LF:{len(lines)}",
        f"LH:{sum(map(bool, lines.values()))}",
        "end_of_record\n",
    ]
    return "\n".join(rows)


def _agreed(module: ModuleReach, functions: list[FunctionReach]) -> tuple[dict[int, int], dict[int, int]]:
    """The count of each line, and the line to list in place of each one on which functions start.

    lcov 2 gives a function all lines up to the next one. It demands a count for the first of them, and
    that the function is covered exactly if one of them is.
    """
    counts: Counter[int] = Counter()
    for function in functions:
        counts[_start(function)] += function.count
    starts = sorted(counts)
    lines = dict(module.lines)
    # The starts that a covered line follows.
    followed = {starts[at - 1] for line in lines if lines[line] and (at := bisect_right(starts, line))}
    places: dict[int, int] = {}
    nested: list[int] = []
    for start in reversed(starts):
        if not counts[start] and (nested or start in followed):
            # The covered lines are another's, as after a lambda. So it joins the covered function above.
            nested.append(start)
            continue
        if start not in lines or (counts[start] and start not in followed):
            lines[start] = counts[start]
        places |= dict.fromkeys([start, *nested], start)
        nested = []
    if first_covered := next((start for start in starts if counts[start]), None):
        places |= dict.fromkeys(nested, first_covered)
    return lines, places


def _start(function: FunctionReach) -> int:
    return function.line or 1


def _names(functions: list[FunctionReach]) -> dict[str, FunctionReach]:
    """lcov knows a function of a file by its name alone, and ends the name at a comma."""
    names: dict[str, FunctionReach] = {}
    for function in functions:
        name = printable(function.name).replace(",", ";")
        while name in names:
            name += f":{function.line}"
        names[name] = function
    return names
