"""One function in detail: its source beside its samples, and its control-flow graph.

The source shows the lines that get the samples, and the lines that they belong on. The graph is data,
which the page's script folds, lays out and draws.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import groupby
from typing import NamedTuple

from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK
from samplecheck.model.names.demangling import base_name
from samplecheck.reports import wording
from samplecheck.reports.explain import block_name, line_ranges
from samplecheck.results.explain import FunctionExplanation, Record, WeightedBlock, WeightedEdge
from samplecheck.results.text import counted, printable

MAX_LINES = 10_000
_CONTEXT_LINES = 2
_SHORTEST_FOLD = 4
_LINES_BEFORE_DRIFT = 40
_LONGEST_LINE = 200
_TAB_WIDTH = 4

MAX_BLOCKS = 5_000
MAX_EDGES = 10_000


class Count(NamedTuple):
    """The samples of one line that share an outcome."""

    record: Record
    is_inlined: bool = False
    """They are those of callees that were inlined on this line."""


class Line(NamedTuple):
    number: int | None
    counts: list[Count]
    indent: int = 0
    text: str = ""
    harms: tuple[str, ...] = ()
    remark: str = ""
    """In place of the text, why the samples are on no line of the function."""


class Passage(NamedTuple):
    """Consecutive lines that are shown or folded together."""

    is_folded: bool
    lines: list[Line]


@dataclass(frozen=True, slots=True)
class Listing:
    passages: list[Passage]
    hidden: int
    heaviest: int
    callers: list[str]
    """Those whose changes lose its samples, worst first."""
    has_wrapped_keys: bool


def listing(function: FunctionExplanation) -> Listing:
    records, counts = function.pooled_records(by_line=True), _counts(function)
    callers: Counter[str] = Counter()
    for record in records:
        if record.blamed and record.samples and not record.callee:
            callers[record.blamed] += record.samples
    own, outside = _lines(function, counts)
    start = function.result.drift_line or 0
    before = sum((line.number or 0) < start for line in own)
    first = max(min(before - _LINES_BEFORE_DRIFT, len(own) - MAX_LINES), 0)
    passages = _fold(function, own[first : first + MAX_LINES])
    passages += [Passage(False, outside[:MAX_LINES])] * bool(outside)
    return Listing(
        passages=passages,
        hidden=len(own) + len(outside) - sum(len(passage.lines) for passage in passages),
        heaviest=max((count.record.samples for count in counts), default=0),
        callers=[name for name, _ in callers.most_common()],
        has_wrapped_keys=any(
            c.record.offset >= FIRST_WRAPPED_OFFSET for line in outside for c in line.counts
        ),
    )


def _counts(function: FunctionExplanation) -> list[Count]:
    """A small function can be inlined into hundreds of callers, which must not each get a row."""
    records = tuple(replace(r, blamed=r.blamed and "a caller") for r in function.records)
    pooled = replace(function, records=records).pooled_records(by_line=True)
    return [*(Count(record, is_inlined=True) for record in function.lost_below), *map(Count, pooled)]


def _lines(function: FunctionExplanation, counts: list[Count]) -> tuple[list[Line], list[Line]]:
    """The function's own lines, and the places outside it that have samples."""
    source = function.source
    by_line: dict[int, list[Count]] = defaultdict(list)
    by_offset: dict[int, list[Count]] = defaultdict(list)
    for count in counts:
        record = count.record
        is_own = record.line in source if source else record.offset < FIRST_WRAPPED_OFFSET
        if record.line and is_own:
            by_line[record.line].append(count)
        elif record.samples:
            by_offset[record.offset].append(count)
    harms = _harms(function)
    of_blocks = (line for block in function.blocks for line in block.lines)
    numbers = source or {*by_line, *harms, *of_blocks, *(count.record.moved_to for count in counts)}
    texts = {
        number: source.get(number, "").expandtabs(_TAB_WIDTH) for number in sorted(filter(None, numbers))
    }
    margin = _indent(next(iter(texts.values()), ""))
    own = []
    for number, text in texts.items():
        # A record without samples is evidence of drift, but needs no row beside one that has some.
        found = [count for count in by_line[number] if count.record.samples] or by_line[number][:1]
        code = text.strip(" ")
        code = code if len(code) <= _LONGEST_LINE else code[:_LONGEST_LINE] + "…"
        own.append(Line(number, found, max(_indent(text) - margin, 0), code, harms.get(number, ())))
    return own, [Line(None, found, remark=_remark(found[0].record)) for _, found in sorted(by_offset.items())]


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
    sampled = (count.record for line in lines for count in line.counts if count.record.samples)
    notable = [line for record in sampled for line in (record.line, record.moved_to)]
    notable += [function.result.line, function.result.drift_line, *(n.number for n in lines if n.harms)]
    near = {line + step for line in notable if line for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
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


@dataclass(frozen=True, slots=True)
class Graph:
    blocks: list[Block]
    edges: list[Edge]
    callees: list[tuple[str, str]]
    """A name that may fit a box, and the whole one."""


def graph(function: FunctionExplanation) -> Graph:
    """Of a very large one, the part that is heaviest with or without the drift."""
    blocks = function.blocks
    heaviest = nlargest(MAX_BLOCKS, range(len(blocks)), key=lambda index: _heft(blocks[index]))
    kept = {index: position for position, index in enumerate(sorted(heaviest))}
    edges = nlargest(MAX_EDGES, (e for e in function.edges if e.source in kept and e.target in kept), _heft)
    names = dict.fromkeys(name for index in kept for name in blocks[index].inlined)
    callees = {name: position for position, name in enumerate(names)}
    return Graph(
        [_block(blocks[index], callees) for index in kept],
        [Edge(kept[edge.source], kept[edge.target], *_weights(edge)) for edge in edges],
        [(printable(base_name(name)), printable(wording.short_name(name))) for name in callees],
    )


def _heft(part: WeightedBlock | WeightedEdge) -> int:
    return max(part.weight, part.weight_without_drift)


def _weights(part: WeightedBlock | WeightedEdge) -> tuple[str, str]:
    return f"{part.weight:,}", f"{part.weight_without_drift:,}"


def _block(block: WeightedBlock, callees: dict[str, int]) -> Block:
    name, ranges = printable(block_name(block)), line_ranges(block.lines)
    sampled = "" if block.sampled is None else f"{block.sampled:,}"
    return Block(name, ranges, block.lines, [callees[n] for n in block.inlined], sampled, *_weights(block))
