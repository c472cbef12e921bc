"""One page that needs nothing else: the verdict, every function, and the source and blocks of the worst.

The source shows the lines that get the samples, and the lines that they belong on. The graph is data,
which the page's script folds, lays out and draws.
"""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup, escape

from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK
from samplecheck.model.names.demangling import base_name
from samplecheck.model.names.go import with_dots
from samplecheck.reports import explain, summary, wording
from samplecheck.reports.check import recent
from samplecheck.reports.markup import quotes_as_code
from samplecheck.reports.terminal import View, shorten
from samplecheck.results.check import CheckResult
from samplecheck.results.explain import FunctionExplanation, Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import FunctionResult, Outcome
from samplecheck.results.text import counted, percent_text, printable, share_text
from samplecheck.version import __version__

_STYLES = ("page.css", "detail.css")
_SCRIPTS = ("layers.js", "folds.js", "graph.js", "listing.js", "detail.js", "table.js", "page.js")
MAX_ROWS = 20_000
_LONGEST_TEXT = 400
_DIGEST_DIGITS = 16

MAX_LINES = 10_000
_SHORTEST_FOLD = 4
_LINES_BEFORE_DRIFT = 40
_LONGEST_LINE = 200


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
    environment.filters["prose"] = _prose
    environment.filters["cells"] = lambda row: list(row.values())
    environment.globals.update(
        summary=summary,
        wording=wording,
        recent=recent,
        address=address,
        graph=graph,
        listing=listing,
        explain=explain,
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


def _prose(text: str) -> Markup:
    return Markup(quotes_as_code(str(escape(printable(text))), "`"))


class Table(NamedTuple):
    """The rows of the functions, which the page's script sorts, searches and shows a few at a time."""

    rows: list[dict[str, str]]
    numbers: dict[str, int]
    """For each linkage name, its position in `rows`."""
    ranks: dict[str, list[int | None]]
    """For each column of figures, where each row stands by its exact value."""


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


def _row(result: CheckResult, function: FunctionResult, new: Fraction | None) -> dict[str, str]:
    """All of it is text, since a script's numbers cannot hold every count."""
    lost, successor = function.lost_samples, function.successor
    symbols = [with_dots(symbol) for symbol in (function.name, successor) if symbol]
    row = {
        "name": wording.name(function),
        "symbol": " → ".join(shorten(s, _LONGEST_TEXT) for s in symbols if s != wording.short_name(s)),
        "successor": wording.short_name(successor) if successor else "",
        "address": address(function.name),
        "place": wording.start(result, function),
        "status": function.status,
        "match": percent_text(function.tally(result.thresholds.metric).coverage, 0),
        "samples": f"{function.samples.total:,}",
        "lost": f"{lost:,}" if lost else "",
        "share": share_text(lost, result.samples.judged) if lost else "",
        "new": "" if new is None else wording.points(new),
        "figures": wording.own_figures(function),
        "why": wording.explanation(function),
    }
    return {column: printable(text) for column, text in row.items()}


class Line(NamedTuple):
    number: int | None
    records: list[Record]
    indent: int = 0
    text: str = ""
    harms: tuple[str, ...] = ()
    remark: str = ""
    """In place of the text, why the samples are on no line of the function."""


class Passage(NamedTuple):
    """Consecutive lines that are shown or folded together."""

    is_folded: bool
    lines: list[Line]


class Listing(NamedTuple):
    passages: list[Passage]
    hidden: int
    heaviest: int
    callers: list[str]
    """Those whose changes lose its samples, worst first."""
    has_wrapped_keys: bool


def listing(function: FunctionExplanation) -> Listing:
    callers: Counter[str] = Counter()
    for record in function.records:
        if record.blamed and record.samples and not record.callee:
            callers[record.blamed] += record.samples
    # A small function can be inlined into hundreds of callers, which must not each get a row.
    by_line = (replace(r, discriminator=0, blamed=r.blamed and "a caller") for r in function.records)
    records = [*function.inlined, *explain.pooled(by_line)]
    own, outside = _lines(function, records)
    start = function.result.drift_line or 0
    before = sum((line.number or 0) < start for line in own)
    first = max(min(before - _LINES_BEFORE_DRIFT, len(own) - MAX_LINES), 0)
    passages = _fold(function, own[first : first + MAX_LINES])
    passages += [Passage(False, outside[:MAX_LINES])] * bool(outside)
    return Listing(
        passages=passages,
        hidden=len(own) + len(outside) - sum(len(passage.lines) for passage in passages),
        heaviest=max((record.samples for record in records), default=0),
        callers=[name for name, _ in callers.most_common()],
        has_wrapped_keys=any(line.records[0].offset >= FIRST_WRAPPED_OFFSET for line in outside),
    )


def _lines(function: FunctionExplanation, records: list[Record]) -> tuple[list[Line], list[Line]]:
    """The function's own lines, and the places outside it that have samples."""
    source = function.source
    by_line: dict[int, list[Record]] = defaultdict(list)
    by_offset: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        is_own = record.line in source if source else record.offset < FIRST_WRAPPED_OFFSET
        if record.line and is_own:
            by_line[record.line].append(record)
        elif record.samples:
            by_offset[record.offset].append(record)
    harms = _harms(function)
    of_blocks = (line for block in function.blocks for line in block.lines)
    numbers = source or {*by_line, *harms, *of_blocks, *(record.moved_to for record in records)}
    texts = {
        number: source.get(number, "").expandtabs(explain.TAB_WIDTH)
        for number in sorted(filter(None, numbers))
    }
    margin = _indent(next(iter(texts.values()), ""))
    own = []
    for number, text in texts.items():
        # A record without samples is evidence of drift, but needs no row beside one that has some.
        found = [record for record in by_line[number] if record.samples] or by_line[number][:1]
        code = text.strip(" ")
        code = code if len(code) <= _LONGEST_LINE else code[:_LONGEST_LINE] + "…"
        own.append(Line(number, found, max(_indent(text) - margin, 0), code, harms.get(number, ())))
    return own, [Line(None, found, remark=_remark(found[0])) for _, found in sorted(by_offset.items())]


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def _remark(record: Record) -> str:
    if record.offset >= FIRST_WRAPPED_OFFSET:
        place = f"wrapped, {counted(OFFSET_MASK + 1 - record.offset, 'line')} above the function"
    else:
        place = f"line {record.line}, past the function's end" if record.line else "no line"
    return f"key {record.offset}: {place}"


def _harms(function: FunctionExplanation) -> dict[int | None, tuple[str, ...]]:
    harms: dict[int | None, tuple[str, ...]] = {}
    if harm := function.result.harm:
        for text, places in (("branch flips", harm.flips), ("turns cold", harm.cold_blocks)):
            harms |= {line: (*harms.get(line, ()), text) for line in {place.line for place in places}}
    return harms


def _fold(function: FunctionExplanation, lines: list[Line]) -> list[Passage]:
    """Lines stay open near the function's head, its samples, their code and their harm."""
    sampled = (record for line in lines for record in line.records if record.samples)
    notable = [line for record in sampled for line in (record.line, record.moved_to)]
    notable += [function.result.line, function.result.drift_line, *(n.number for n in lines if n.harms)]
    near = explain.around(notable)
    passages = (
        (is_far, list(passage)) for is_far, passage in groupby(lines, lambda line: line.number not in near)
    )
    return [Passage(is_far and len(passage) >= _SHORTEST_FOLD, passage) for is_far, passage in passages]


class Block(NamedTuple):
    """Counts are text, since a script's numbers cannot hold them all."""

    name: str
    ranges: str
    lines: tuple[int, ...]
    callees: list[int]
    """Positions in the graph's `callees`."""
    sampled: str
    weight: str
    undone: str


class Edge(NamedTuple):
    source: int
    target: int
    weight: str
    undone: str


class Graph(NamedTuple):
    blocks: list[Block]
    edges: list[Edge]
    callees: list[tuple[str, str]]
    """A name that may fit a box, and the whole one."""


def graph(function: FunctionExplanation) -> Graph:
    """The limit on the work of inference bounds the size of all graphs of a page."""
    function = _with_one_entry(function)
    names = dict.fromkeys(name for block in function.blocks for name in block.inlined)
    callees = {name: position for position, name in enumerate(names)}
    return Graph(
        [_block(block, callees) for block in function.blocks],
        [Edge(edge.source, edge.target, *_weights(edge)) for edge in function.edges],
        [(printable(base_name(name)), printable(wording.short_name(name))) for name in callees],
    )


def _with_one_entry(function: FunctionExplanation) -> FunctionExplanation:
    """Its host enters an inlined function in several places, and a function can have several bodies."""
    import networkx

    blocks, edges = function.blocks, function.edges
    whole: networkx.DiGraph[int] = networkx.DiGraph([(edge.source, edge.target) for edge in edges])
    whole.add_nodes_from(range(len(blocks)))
    parts = networkx.condensation(whole)
    roots = sorted(min(parts.nodes[part]["members"]) for part, ways in parts.in_degree if not ways)
    if roots == [0]:
        return function
    # What does not come to a block by an edge comes from outside.
    entering = {root: (blocks[root].weight, blocks[root].weight_without_drift) for root in roots}
    for edge in (edge for edge in edges if edge.target in entering):
        seen, undone = entering[edge.target]
        entering[edge.target] = max(seen - edge.weight, 0), max(undone - edge.weight_without_drift, 0)
    seen, undone = map(sum, zip(*entering.values(), strict=True))
    entry = WeightedBlock(None, "<host>" if function.host else "<entry>", 0, (), None, seen, undone)
    ways = (WeightedEdge(0, root + 1, *weights) for root, weights in entering.items())
    moved = (replace(edge, source=edge.source + 1, target=edge.target + 1) for edge in edges)
    return replace(function, blocks=(entry, *blocks), edges=(*ways, *moved))


def _weights(part: WeightedBlock | WeightedEdge) -> tuple[str, str]:
    return f"{part.weight:,}", f"{part.weight_without_drift:,}"


def _block(block: WeightedBlock, callees: dict[str, int]) -> Block:
    name, ranges = printable(explain.block_name(block)), explain.line_ranges(block.lines)
    sampled = "" if block.sampled is None else f"{block.sampled:,}"
    return Block(name, ranges, block.lines, [callees[n] for n in block.inlined], sampled, *_weights(block))
