"""A function's control-flow graph as shapes for SVG."""

from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from samplecheck.reports.check.html.layers import Point, lay_out
from samplecheck.reports.explain.wording import block_name, line_ranges
from samplecheck.results.explain import FunctionExplanation, WeightedBlock, WeightedEdge

MAX_BLOCKS = 200
MAX_EDGES = 400
BOX_WIDTH = 96
BOX_HEIGHT = 32

_GAP = 18
_PITCH = BOX_HEIGHT + 22
_MARGIN = 10
_PORT_REACH = BOX_WIDTH // 2 - 10
_LONGEST_LABEL = 14
_UNITS = "kMGTPE"


class Box(NamedTuple):
    x: int
    y: int
    label: str
    title: str
    block: WeightedBlock


class Arrow(NamedTuple):
    path: str
    title: str
    edge: WeightedEdge


@dataclass(frozen=True, slots=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]
    heaviest: int


def draw(function: FunctionExplanation) -> Drawing:
    """Of a graph that is too large to read, the part that is heaviest with or without the drift."""
    blocks = function.blocks
    kept = set(nlargest(MAX_BLOCKS, range(len(blocks)), key=lambda index: _heft(blocks[index])))
    edges = nlargest(MAX_EDGES, (e for e in function.edges if {e.source, e.target} <= kept), key=_heft)
    layout = lay_out(sorted(kept), [(edge.source, edge.target) for edge in edges], BOX_WIDTH + _GAP)
    boxes = [
        _box(blocks[index], point)
        for index, point in sorted(layout.nodes.items(), key=lambda item: (item[1].layer, item[1].x))
    ]
    arrows = []
    for edge in reversed(edges):
        route = layout.routes[edge.source, edge.target]
        title = f"{block_name(blocks[edge.source])} to {block_name(blocks[edge.target])}: {_weights(edge)}"
        arrows.append(Arrow(_path(route, leads_up=route[0] is not layout.nodes[edge.source]), title, edge))
    height = (layout.layers - 1) * _PITCH + BOX_HEIGHT + 2 * _MARGIN
    return Drawing(layout.width + _MARGIN, height, boxes, arrows, max(map(_heft, blocks)) or 1)


def brief(count: int) -> str:
    """Three digits at most, rounded down, as in `57.8k`."""
    first, *rest = f"{count:,}".split(",")
    if not rest or len(rest) > len(_UNITS):
        return f"{count:.3g}"
    return f"{first}.{rest[0]}"[:4].rstrip(".") + _UNITS[len(rest) - 1]


def _heft(part: WeightedBlock | WeightedEdge) -> int:
    return max(part.weight, part.weight_without_drift)


def _weights(part: WeightedBlock | WeightedEdge) -> str:
    differs = part.weight != part.weight_without_drift
    return f"weight {part.weight:,}" + (f", without drift {part.weight_without_drift:,}" if differs else "")


def _box(block: WeightedBlock, point: Point) -> Box:
    name, lines = block_name(block), line_ranges(block.lines)
    label = lines or name
    if len(label) > _LONGEST_LABEL:
        label = label[: _LONGEST_LABEL - 1] + "…"
    where = f", {'line' if len(block.lines) == 1 else 'lines'} {lines}" if lines else ""
    sampled = "" if block.sampled is None else f", sampled {block.sampled:,}"
    title = f"{name}{where}: {_weights(block)}{sampled}"
    return Box(int(point.x) - BOX_WIDTH // 2, _top(point), label, title, block)


def _top(point: Point) -> int:
    return _MARGIN + point.layer * _PITCH


def _path(route: list[Point], *, leads_up: bool) -> str:
    first, last = route[0], route[-1]
    if first is last:
        return f"M{first.x + BOX_WIDTH // 2},{_top(first) + BOX_HEIGHT - 6}c17,4 17,-24 0,-20"
    # The two edges of a loop between neighbours would otherwise cover each other.
    aside = _GAP // 2 if leads_up else 0
    stops = [(_port(first, route[1]) + aside, _top(first) + BOX_HEIGHT)]
    stops += [(int(point.x), _top(point) + down) for point in route[1:-1] for down in (0, BOX_HEIGHT)]
    stops.append((_port(last, route[-2]) + aside, _top(last)))
    if leads_up:
        stops.reverse()
    steps = (
        f"V{y}" if x == from_x else f"C{from_x},{(from_y + y) // 2} {x},{(from_y + y) // 2} {x},{y}"
        for (from_x, from_y), (x, y) in pairwise(stops)
    )
    return "M{},{}".format(*stops[0]) + "".join(steps)


def _port(node: Point, other: Point) -> int:
    """An edge meets a box on the side where its other end is."""
    return int(node.x + max(-_PORT_REACH, min(_PORT_REACH, (other.x - node.x) / 2)))
