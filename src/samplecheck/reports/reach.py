"""The reports of `reach`. `reach.schema.json` describes the JSON."""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import nlargest
from posixpath import basename
from typing import Any

from samplecheck.errors import SamplecheckError
from samplecheck.reports import wording
from samplecheck.reports.json_document import PLACES, Json, document, members_of, named, targets, threshold
from samplecheck.reports.terminal import View, inert, verdict_lines, verdict_word
from samplecheck.results.check import Verdict
from samplecheck.results.reach import (
    Absence,
    Detail,
    FunctionReach,
    ModuleReach,
    Omission,
    ReachMetric,
    ReachResult,
)
from samplecheck.results.text import (
    counted,
    percent_number,
    percent_text,
    places_for,
    printable,
    share_text,
    valid_text,
)

SourceLines = Callable[[str], list[str]]
"""Takes the name of a module. A renderer that is given one prints the details."""

_ABSENCES = {
    Absence.STALE: "with stale samples only",
    Absence.COLD: "present but cold",
    Absence.NEW: "new since the profile",
    Absence.UNSAMPLED: "unsampled (cold or new)",
}
_LEFT_OUT = {
    Omission.STARTUP: "of start-up code",
    Omission.NO_DEBUG_INFO: "without usable debug information",
    Omission.LINE_ZERO: "at line 0",
    Omission.GENERATED: "that the compiler generated",
    Omission.DEVICE_CODE: "inside kernels",
    Omission.OUT_OF_SCOPE: "by --include and --exclude",
}

# The profiler's serialiser writes this into the first object of each type, and expects it there.
_ROCPROF_VERSION = {"cereal_class_version": 0}
_ROCPROF_SETS = ("addresses", "modules", "functions")

_RocprofRow = tuple[int, str, str, int, int]
"""Count, module, function, address and line, which is the order that the details are sorted in."""


def _source_text(detail: Detail, source: SourceLines) -> str | None:
    """None if the file is gone or has become shorter."""
    lines = source(detail.function.module)
    return lines[detail.line - 1].strip() if 0 < detail.line <= len(lines) else None


def render_table(result: ReachResult, view: View, source: SourceLines | None) -> str:
    places = places_for(result.min_reach)
    totals = [
        (metric, f"{part.covered:,}", f"{part.possible:,}", percent_text(part.percent, places))
        for metric in ReachMetric
        for part in [result.reached(metric)]
    ]
    sections = [
        verdict_lines(
            verdict_word(result.verdict, result.min_reach is not None),
            [_headline(result), *_context(result)],
            view,
        ),
        view.table(("Reach", "Covered", "Possible", "Share"), totals, "lrrr"),
        *_listings(result, view),
    ]
    if source:
        sections.append(_details(result, view, source))
    return inert("\n\n".join(filter(None, sections))) + "\n"


def _listings(result: ReachResult, view: View) -> Iterator[str]:
    functions, modules = result.uncovered_functions, result.uncovered_modules
    rows: list[Sequence[str]] = [
        (wording.short_name(f.name), wording.place(f.module, f.line), f"{f.absence}", f"{f.size:,}")
        for f in functions[: view.limit]
    ]
    yield _listing(view, ("Uncovered function", "Location", "Why", "Size"), rows, "lllr", len(functions))
    rows = [(m.name, f"{m.functions.possible:,}", f"{m.size:,}") for m in modules[: view.limit]]
    yield _listing(view, ("Uncovered module", "Functions", "Size"), rows, "lrr", len(modules))
    strays = [stray for run in result.runs for stray in run.strays]
    rows = [
        (f"{s.address:#x}", s.function or "-", wording.short_name(s.now_in or "-"), f"{s.count:,}")
        for s in strays[: view.limit]
    ]
    yield _listing(view, ("Stray address", "Profiled in", "Now in", "Count"), rows, "lllr", len(strays))
    rows = [
        (
            k.display_name,
            wording.place(k.module, k.line),
            f"device code, launched {counted(k.launches, 'time')}",
        )
        for k in result.kernels
    ]
    yield _listing(view, ("Kernel", "Location", "Body"), rows, "lll", len(rows))


def _headline(result: ReachResult) -> str:
    if result.verdict is Verdict.UNKNOWN:
        return f"cannot judge: {result.reasons[0].message}"
    if result.verdict is Verdict.FAIL:
        return result.reasons[0].message
    metric = result.metric if result.reached(result.metric).possible else ReachMetric.FUNCTIONS
    share = percent_text(result.reached(metric).percent, places_for(result.min_reach))
    limit = "no threshold set" if result.min_reach is None else f"minimum {result.min_reach:f}%"
    return f"{share} of {metric} are covered ({limit})"


def _context(result: ReachResult) -> list[str]:
    lines = [
        f"{share_text(run.lost, run.samples)} of the counts in {run.path} do not match, and cover nothing."
        for run in result.runs
        if run.lost
    ]
    if absences := Counter(function.absence for function in result.uncovered_functions):
        parts = [
            f"{absences[absence]:,} {words}" for absence, words in _ABSENCES.items() if absences[absence]
        ]
        lines.append(f"Uncovered functions: {', '.join(parts)}.")
    if result.left_out:
        parts = [
            f"{counted(part.functions, 'function') if part.functions else 'code'} {_LEFT_OUT[part.reason]}"
            + (f" (size {part.size:,})" if part.size else "")
            for part in result.left_out
        ]
        lines.append(f"Left out: {', '.join(parts)}.")
    return lines


def _listing(
    view: View, headers: Sequence[str], rows: Sequence[Sequence[str]], align: str, total: int
) -> str:
    texts = [at for at, side in enumerate(align) if side == "l"]
    hidden = f"\n{total - len(rows):,} more; --top 0 lists all" * (total > len(rows))
    return view.table(headers, rows, align, shrink=texts) + hidden if rows else ""


def _details(result: ReachResult, view: View, source: SourceLines) -> str:
    total = result.addresses.possible
    rows = [
        (
            f"{detail.count:,}",
            "-" if detail.address is None else f"{detail.address:#x}",
            f"{detail.line}",
            detail.function.module,
            wording.short_name(detail.function.name),
            (_source_text(detail, source) or "").expandtabs(1),
        )
        for detail in nlargest(view.limit or total, result.details, key=lambda detail: detail.count)
    ]
    return _listing(view, ("Count", "Address", "Line", "Module", "Function", "Source"), rows, "rrrlll", total)


def render_json(result: ReachResult, view: View, source: SourceLines | None) -> Iterator[str]:
    places = max(PLACES, places_for(result.min_reach))
    summary = {
        metric: members_of(part) | {"percent": percent_number(part.covered, part.possible, places)}
        for metric in ReachMetric
        for part in [result.reached(metric)]
    }
    members = {
        "verdict": result.verdict,
        "reasons": list(result.reasons),
        "gate": {"min_reach": threshold(result.min_reach), "metric": result.metric},
        "profiles": list(result.runs),
        **targets(result.targets),
        "summary": summary,
        "left_out": list(result.left_out),
        "diagnostics": list(result.diagnostics),
        "uncovered": {
            "functions": [function.name for function in result.uncovered_functions],
            "modules": [module.name for module in result.uncovered_modules],
            "addresses": sorted(d.address for d in result.details if not d.count and d.address is not None),
        },
        "kernels": list(result.kernels),
        "modules": (named(module, "name", "size", "functions", "addresses") for module in result.modules),
        "functions": map(_function_json, result.functions),
    }
    if source:
        members["details"] = (_detail_json(detail, source) for detail in result.details)
    return document(members)


def _function_json(function: FunctionReach) -> Json:
    return {
        **named(function, "name", "display_name", "module", "line"),
        "status": function.absence or "covered",
        **named(function, "count", "size", "addresses"),
    }


def _detail_json(detail: Detail, source: SourceLines) -> Json:
    return {
        **named(detail, "count", "address", "line"),
        "module": detail.function.module,
        "function": detail.function.name,
        "source": _source_text(detail, source),
        **named(detail, "host", "target"),
    }


def render_lcov(result: ReachResult, view: View, source: SourceLines | None) -> Iterator[str]:
    """A tracefile that both lcov 1 and the stricter lcov 2 take."""
    if result.modules and not any(module.lines for module in result.modules):
        raise SamplecheckError(
            "the lcov format lists lines, and a profile of pseudo-probes covers none",
            remedy="use --format json, which lists the functions",
        )
    functions: dict[str, list[FunctionReach]] = defaultdict(list)
    for function in sorted(result.functions, key=lambda function: (function.line, function.name)):
        functions[function.module].append(function)
    modules = sorted(result.modules, key=lambda module: module.name)
    return (_lcov_record(module, functions[module.name]) for module in modules)


def _lcov_record(module: ModuleReach, functions: list[FunctionReach]) -> str:
    lines, places = _lcov_lines(module, functions)
    names = _lcov_names([function for function in functions if _start(function) in places])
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


def _lcov_lines(module: ModuleReach, functions: list[FunctionReach]) -> tuple[dict[int, int], dict[int, int]]:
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


def _lcov_names(functions: list[FunctionReach]) -> dict[str, FunctionReach]:
    """lcov knows a function of a file by its name alone, and ends the name at a comma."""
    names: dict[str, FunctionReach] = {}
    for function in functions:
        name = printable(function.name).replace(",", ";")
        while name in names:
            name += f":{function.line}"
        names[name] = function
    return names


def render_rocprof_sys(result: ReachResult, view: View, source: SourceLines | None) -> Iterator[str]:
    """The coverage JSON of AMD's ROCm Systems Profiler."""
    names = {id(f): (valid_text(basename(f.module)), valid_text(f.display_name)) for f in result.functions}
    rows = [
        (detail.count, *names[id(detail.function)], detail.address, detail.line)
        for detail in result.details
        if detail.address is not None
    ]
    if result.functions and not rows:
        raise SamplecheckError(
            "the rocprof-sys format lists addresses, and none could be measured",
            remedy="pass machine code and a sample profile that is keyed by lines, or use --format json",
        )
    rows.sort(reverse=True)
    covered = _rocprof_sets(
        [row for row in rows if row[0]], (names[id(f)] for f in result.functions if f.count)
    )
    possible = _rocprof_sets(rows, names.values())
    hit = sum(1 for row in rows if row[0])
    summary = {
        **_ROCPROF_VERSION,
        "count": hit,
        "size": len(rows),
        "covered": _ROCPROF_VERSION | covered,
        "possible": possible,
        "coverage": {"total": _ratio(hit, len(rows))}
        | {key: _ratio(len(covered[key]), len(possible[key])) for key in _ROCPROF_SETS},
    }
    return _rocprof_document(summary, rows)


def _rocprof_sets(rows: list[_RocprofRow], functions: Iterable[tuple[str, str]]) -> dict[str, Any]:
    pairs = list(functions)
    return {
        "addresses": sorted({address for _, _, _, address, _ in rows}),
        "modules": sorted({module for module, _ in pairs}),
        "functions": sorted({function for _, function in pairs}),
    }


def _ratio(part: int, whole: int) -> float:
    """The profiler writes NaN for an empty whole, which is not JSON."""
    return part / whole if whole else 0.0


def _rocprof_document(summary: dict[str, Any], rows: list[_RocprofRow]) -> Iterator[str]:
    yield '{"rocprofsys": {"coverage": {\n  "summary": '
    yield from json.JSONEncoder().iterencode(summary)
    yield ',\n  "details": ['
    for index, (count, module, function, address, line) in enumerate(rows):
        detail = {"count": count, "line": line, "address": address, "module": module, "function": function}
        detail = {**({} if index else _ROCPROF_VERSION), **detail, "source": f"{function} [{module}:{line}]"}
        yield f"{',' if index else ''}\n    {json.dumps(detail)}"
    yield "\n  ]\n}}}\n"
