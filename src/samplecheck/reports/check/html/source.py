"""A function's source beside its samples: the lines that get them, and the lines that they belong on."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from samplecheck.results.explain import FunctionExplanation, Record

MAX_ROWS = 400
_CONTEXT_LINES = 3
_ROWS_BEFORE_DRIFT = 40
_LONGEST_LINE = 200
_TAB_WIDTH = 4


class Row(NamedTuple):
    """A line has one row for each outcome of its samples. An empty row stands for skipped lines."""

    record: Record | None = None
    is_inlined: bool = False
    """The samples are those of callees that were inlined on this line."""
    line: int | None = None
    text: str = ""
    harm: str = ""


class Move(NamedTuple):
    """From the row that gets the samples to the row of their code, which may be cut off."""

    start: int
    end: int
    outcome: str


@dataclass(frozen=True, slots=True)
class Listing:
    rows: list[Row]
    hidden: int
    moves: list[Move]
    heaviest: int


def listing(function: FunctionExplanation) -> Listing:
    every = _rows(function)
    first = min(max(_drift_row(function, every) - _ROWS_BEFORE_DRIFT, 0), max(len(every) - MAX_ROWS, 0))
    rows = every[first : first + MAX_ROWS]
    positions = {row.line: index - first for index, row in enumerate(every) if row.line}
    records = [(index, row.record) for index, row in enumerate(rows) if row.record]
    moves = [Move(index, positions[r.moved_to], r.outcome) for index, r in records if r.moved_to]
    return Listing(rows, len(every) - len(rows), moves, max((r.samples for _, r in records), default=0))


def _drift_row(function: FunctionExplanation, rows: list[Row]) -> int:
    start = function.result.drift_line or 0
    return next((index for index, row in enumerate(rows) if row.line and row.line >= start), 0)


def _rows(function: FunctionExplanation) -> list[Row]:
    by_line: dict[int | None, list[Row]] = defaultdict(list)
    records = function.pooled_records(by_line=True)
    for record in function.lost_below:
        by_line[record.line].append(Row(record, is_inlined=True))
    for record in records:
        # A record without samples is evidence of drift, but needs no row beside one that has some.
        if record.samples or not by_line[record.line]:
            by_line[record.line].append(Row(record))
    harms = _harms(function)
    mentioned = {line for r in (*records, *function.lost_below) for line in (r.line, r.moved_to) if line}
    steps = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    near = {line + step for line in (*mentioned, *harms, function.result.line) if line for step in steps}
    shown = mentioned | (near & function.source.keys())
    rows: list[Row] = []
    for line in sorted(shown):
        if rows and function.source and line - 1 not in shown:
            rows.append(Row())
        text = function.source.get(line, "").expandtabs(_TAB_WIDTH)
        text = text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
        first, *others = by_line[line] or [Row()]
        rows += [first._replace(line=line, text=text, harm=harms.get(line, "")), *others]
    return rows + by_line[None]


def _harms(function: FunctionExplanation) -> dict[int | None, str]:
    harm = function.result.harm
    if harm is None:
        return {}
    cold = {block.line: "turns cold" for block in harm.cold_blocks}
    return cold | {flip.line: "branch flips" for flip in harm.flips}
