"""Places a directed graph in layers, by Sugiyama's method. A report must not need Graphviz."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

Edge = tuple[int, int]

_SWEEPS = 8
_LANE = 9
"""The width of an edge that passes through a layer."""


@dataclass(eq=False, slots=True)
class Point:
    """A node, or the place where an edge crosses a layer."""

    layer: int
    width: int
    x: float = 0
    above: list["Point"] = field(default_factory=list)
    below: list["Point"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Layout:
    nodes: dict[int, Point]
    routes: dict[Edge, list[Point]]
    """From the top down, also for an edge that leads back up."""
    width: int
    layers: int


def lay_out(nodes: Sequence[int], edges: Sequence[Edge], node_width: int) -> Layout:
    """Entries come first in `nodes`. `node_width` includes the room between two nodes."""
    order = _reverse_postorder(nodes, edges)
    downward = {edge: sorted(edge, key=order.__getitem__) for edge in edges}
    points = {node: Point(0, node_width) for node in order}
    for upper, lower in sorted(downward.values(), key=lambda ends: order[ends[0]]):
        if upper != lower:
            points[lower].layer = max(points[lower].layer, points[upper].layer + 1)
    routes = {edge: _route(points[upper], points[lower]) for edge, (upper, lower) in downward.items()}
    every = [*points.values(), *(point for route in routes.values() for point in route[1:-1])]
    layers: list[list[Point]] = [[] for _ in range(1 + max(point.layer for point in every))]
    for point in every:
        layers[point.layer].append(point)
    for sweep in range(_SWEEPS + 1):
        for layer in reversed(layers) if sweep % 2 else layers:
            _place(layer, [(p.below if sweep % 2 else p.above) or [p] for p in layer])
    left = min(point.x - point.width / 2 for point in every)
    for point in every:
        point.x = round(point.x - left)
    return Layout(points, routes, round(max(point.x + point.width / 2 for point in every)), len(layers))


def _reverse_postorder(nodes: Sequence[int], edges: Sequence[Edge]) -> dict[int, int]:
    """In this order, only the edges that close a loop lead backwards."""
    successors = defaultdict(list)
    for source, target in edges:
        successors[source].append(target)
    seen, finished = set(), []

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for successor in successors[node]:
                visit(successor)
            finished.append(node)

    for node in nodes:
        visit(node)
    return {node: position for position, node in enumerate(reversed(finished))}


def _route(upper: Point, lower: Point) -> list[Point]:
    if upper is lower:
        return [upper]
    route = [upper, *(Point(layer, _LANE) for layer in range(upper.layer + 1, lower.layer)), lower]
    for first, second in pairwise(route):
        first.below.append(second)
        second.above.append(first)
    return route


def _place(layer: list[Point], neighbours: list[list[Point]]) -> None:
    """Move each point as near to the middle of its neighbours as the others in its layer allow."""
    wishes = {point: fmean(p.x for p in near) for point, near in zip(layer, neighbours, strict=True)}
    layer.sort(key=wishes.__getitem__)
    offsets = list(accumulate(((a.width + b.width) / 2 for a, b in pairwise(layer)), initial=0.0))
    # Points that would overlap move as one run, to the mean of where each wants the layer to start.
    runs: list[list[float]] = []
    for point, offset in zip(layer, offsets, strict=True):
        runs.append([wishes[point] - offset])
        while len(runs) > 1 and fmean(runs[-2]) > fmean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    starts = (start for run in runs for start in [fmean(run)] * len(run))
    for point, offset, start in zip(layer, offsets, starts, strict=True):
        point.x = start + offset
