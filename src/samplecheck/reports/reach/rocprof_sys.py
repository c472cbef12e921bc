"""`reach` as the coverage JSON of AMD's ROCm Systems Profiler."""

import json
from collections.abc import Iterable, Iterator
from posixpath import basename
from typing import Any

from samplecheck.errors import SamplecheckError
from samplecheck.reports.reach.details import SourceLines
from samplecheck.reports.terminal import View
from samplecheck.results.reach import ReachResult
from samplecheck.results.text import valid_text

# The profiler's serialiser writes this into the first object of each type, and expects it there.
_VERSION = {"cereal_class_version": 0}
_SETS = ("addresses", "modules", "functions")

Row = tuple[int, str, str, int, int]
"""Count, module, function, address and line, which is the order that the details are sorted in."""


def render(result: ReachResult, view: View, source: SourceLines | None) -> Iterator[str]:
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
    covered = _sets([row for row in rows if row[0]], (names[id(f)] for f in result.functions if f.count))
    possible = _sets(rows, names.values())
    hit = sum(1 for row in rows if row[0])
    summary = {
        **_VERSION,
        "count": hit,
        "size": len(rows),
        "covered": _VERSION | covered,
        "possible": possible,
        "coverage": {"total": _ratio(hit, len(rows))}
        | {key: _ratio(len(covered[key]), len(possible[key])) for key in _SETS},
    }
    return _document(summary, rows)


def _sets(rows: list[Row], functions: Iterable[tuple[str, str]]) -> dict[str, Any]:
    pairs = list(functions)
    return {
        "addresses": sorted({address for _, _, _, address, _ in rows}),
        "modules": sorted({module for module, _ in pairs}),
        "functions": sorted({function for _, function in pairs}),
    }


def _ratio(part: int, whole: int) -> float:
    """The profiler writes NaN for an empty whole, which is not JSON."""
    return part / whole if whole else 0.0


def _document(summary: dict[str, Any], rows: list[Row]) -> Iterator[str]:
    yield '{"rocprofsys": {"coverage": {\n  "summary": '
    yield from json.JSONEncoder().iterencode(summary)
    yield ',\n  "details": ['
    for index, (count, module, function, address, line) in enumerate(rows):
        detail = {"count": count, "line": line, "address": address, "module": module, "function": function}
        detail = {**({} if index else _VERSION), **detail, "source": f"{function} [{module}:{line}]"}
        yield f"{',' if index else ''}\n    {json.dumps(detail)}"
    yield "\n  ]\n}}}\n"
