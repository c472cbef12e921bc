"""A function's control-flow graph as data, which the page's script folds, lays out and draws."""

from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from samplecheck.model.names.demangling import base_name
from samplecheck.reports import wording
from samplecheck.reports.explain.wording import block_name, line_ranges
from samplecheck.results.explain import FunctionExplanation, WeightedBlock, WeightedEdge
from samplecheck.results.text import printable

MAX_BLOCKS = 5_000
MAX_EDGES = 10_000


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
