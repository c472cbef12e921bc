"""The rows of the function table, which the page's script sorts, searches and shows a few at a time."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from samplecheck.reports import wording
from samplecheck.reports.terminal import shorten
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import FunctionResult
from samplecheck.results.percent import percent_text, share_text
from samplecheck.results.text import printable

MAX_ROWS = 20_000
_LONGEST_TEXT = 400


class Row(NamedTuple):
    """All of it is text, since a script's numbers cannot hold every count."""

    name: str
    symbol: str
    place: str
    status: str
    match: str
    samples: str
    lost: str
    share: str
    new: str
    figures: str
    why: str


@dataclass(frozen=True, slots=True)
class Table:
    rows: list[Row]
    numbers: dict[str, int]
    """For each linkage name, its position in `rows`."""
    columns: tuple[str, ...] = Row._fields


def table(result: CheckResult) -> Table:
    new = {r.function.name: r.points for r in result.baseline.newly_drifted} if result.baseline else {}
    explained = {detail.name for detail in result.details}
    listed = [f for index, f in enumerate(result.functions) if index < MAX_ROWS or f.name in explained]
    return Table(
        [_row(result, function, new.get(function.name)) for function in listed],
        {function.name: number for number, function in enumerate(listed)},
    )


def _row(result: CheckResult, function: FunctionResult, new: Fraction | None) -> Row:
    name, lost = wording.name(function), function.lost_samples
    row = Row(
        name=name,
        symbol="" if function.name == name else shorten(function.name, _LONGEST_TEXT),
        place=wording.place(wording.path(result, function), wording.drift_line(function)),
        status=function.status,
        match=percent_text(function.tally(result.thresholds.metric).coverage, 0),
        samples=f"{function.samples.total:,}",
        lost=f"{lost:,}" if lost else "",
        share=share_text(lost, result.samples.judged) if lost else "",
        new="" if new is None else share_text(*(new / 100).as_integer_ratio()),
        figures=wording.figures(function).removeprefix(f"{name}: "),
        why=wording.explanation(function),
    )
    return Row(*map(printable, row))
