"""One page that needs nothing else: the verdict, every function, and the source and blocks of the worst."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from samplecheck.reports import wording
from samplecheck.reports.check.html.detail import graph, listing
from samplecheck.reports.terminal import View, shorten
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import FunctionResult, Outcome
from samplecheck.results.text import counted, percent_text, printable, share_text
from samplecheck.version import __version__

_STYLES = ("page.css", "detail.css")
_SCRIPTS = ("layers.js", "folds.js", "graph.js", "listing.js", "detail.js", "table.js", "page.js")
MAX_ROWS = 20_000
_LONGEST_TEXT = 400
_DIGEST_DIGITS = 16


def render(result: CheckResult, view: View) -> str:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        wording=wording,
        address=address,
        graph=graph,
        listing=listing,
        outcomes=list(Outcome),
        counted=counted,
        percent=percent_text,
        share=share_text,
        version=__version__,
    )
    script = "\n".join(['"use strict";', *map(_read, _SCRIPTS)])
    return environment.get_template("page.html").render(
        result=result,
        table=table(result),
        style=Markup("\n".join(map(_read, _STYLES))),
        script=Markup(script),
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    """Every value that a template prints passes through here, before it is escaped."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


class Row(NamedTuple):
    """All of it is text, since a script's numbers cannot hold every count."""

    name: str
    symbol: str
    successor: str
    address: str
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
    """The rows of the functions, which the page's script sorts, searches and shows a few at a time."""

    rows: list[Row]
    numbers: dict[str, int]
    """For each linkage name, its position in `rows`."""
    ranks: dict[str, list[int | None]]
    """For each column of figures, where each row stands by its exact value."""
    columns: tuple[str, ...] = Row._fields


def table(result: CheckResult) -> Table:
    new = {r.function.name: r.points for r in result.baseline.newly_drifted} if result.baseline else {}
    explained = {detail.name for detail in result.details}
    listed = [f for index, f in enumerate(result.functions) if index < MAX_ROWS or f.name in explained]
    lost = _ranks([f.lost_samples or None for f in listed])
    return Table(
        [_row(result, function, new.get(function.name)) for function in listed],
        {function.name: number for number, function in enumerate(listed)},
        {
            "match": _ranks([f.tally(result.thresholds.metric).coverage for f in listed]),
            "samples": _ranks([f.samples.total for f in listed]),
            "lost": lost,
            "share": lost,
            "new": _ranks([new.get(f.name) for f in listed]),
        },
    )


def address(name: str) -> str:
    """The same in every report. A bare name could be taken for the id of a part of the page."""
    data = name.encode(errors="surrogateescape")
    if len(data) > _LONGEST_TEXT:
        data = data[:_LONGEST_TEXT] + b"~" + sha256(data).hexdigest()[:_DIGEST_DIGITS].encode()
    return f"#function={quote(data, safe='')}"


def _ranks(values: Sequence[Fraction | int | None]) -> list[int | None]:
    ranks = {value: rank for rank, value in enumerate(sorted({v for v in values if v is not None}))}
    return [None if value is None else ranks[value] for value in values]


def _row(result: CheckResult, function: FunctionResult, new: Fraction | None) -> Row:
    name, lost, successor = wording.name(function), function.lost_samples, function.successor
    symbols = [symbol for symbol in (function.name, successor) if symbol]
    row = Row(
        name=name,
        symbol=" → ".join(shorten(s, _LONGEST_TEXT) for s in symbols if s != wording.short_name(s)),
        successor=wording.short_name(successor) if successor else "",
        address=address(function.name),
        place=wording.place(wording.path(result, function), wording.drift_line(function)),
        status=function.status,
        match=percent_text(function.tally(result.thresholds.metric).coverage, 0),
        samples=f"{function.samples.total:,}",
        lost=f"{lost:,}" if lost else "",
        share=share_text(lost, result.samples.judged) if lost else "",
        new="" if new is None else wording.points(new),
        figures=wording.figures(function).removeprefix(f"{name}: "),
        why=wording.explanation(function),
    )
    return Row(*map(printable, row))
