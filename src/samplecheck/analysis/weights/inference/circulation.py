"""The cheapest circulation in a network of arcs with convex costs.

The network simplex takes quadratic time. So arcs in series and in parallel are first contracted, which
is exact and leaves little or nothing of structured code.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from random import Random
from typing import NamedTuple

import networkx as nx

from samplecheck.analysis.weights.budget import Budget

# Contraction ends with the first round that removes less than this part of the arcs, so it is linear.
_LEAST_GAIN_DIVISOR = 64


class Curve(NamedTuple):
    """A convex cost: each unit of flow from `bends[i]` up to `bends[i + 1]` costs `prices[i]`.

    Both ascend. All are integers, except that the first and the last bend may be infinite.
    Negative flow runs against the arc. No flow at all is always possible.
    """

    bends: list[float]
    prices: list[float]

    def reversed(self) -> "Curve":
        return Curve([-bend for bend in self.bends[::-1]], [-price for price in self.prices[::-1]])

    def inverse(self) -> "Curve":
        """Flow and price change roles."""
        is_open_below, is_open_above = self.bends[0] == -inf, self.bends[-1] == inf
        return Curve(
            [-inf] * (not is_open_below) + self.prices + [inf] * (not is_open_above),
            self.bends[is_open_below : len(self.bends) - is_open_above],
        )

    def price_at(self, flow: float) -> float:
        """That of the next unit, or of the last where there is no next."""
        return self.prices[min(bisect_right(self.bends, flow), len(self.prices)) - 1] if self.prices else 0

    def flows_at(self, price: float) -> tuple[float, float]:
        """The least and the most that it pays to carry, if each unit earns `price`."""
        return self.bends[bisect_left(self.prices, price)], self.bends[bisect_right(self.prices, price)]

    def flow_at(self, price: float) -> int:
        """Of those, the one that is nearest to none."""
        least, most = self.flows_at(price)
        return int(min(max(0, least), most))

    def steps_from(self, flow: int) -> Iterator[tuple[float, float]]:
        """Each price of carrying more than `flow`, and for how many units it holds."""
        for index in range(bisect_right(self.bends, flow), len(self.bends)):
            start, end = max(self.bends[index - 1], flow), self.bends[index]
            yield self.prices[index - 1], end - start


def _in_series(curves: Sequence[Curve]) -> Curve:
    """All carry the same flow, and their prices add up."""
    low, high = max(curve.bends[0] for curve in curves), min(curve.bends[-1] for curve in curves)
    if low == high:
        return Curve([low], [])
    first: float = 0
    rises: dict[float, float] = defaultdict(int)
    for bends, prices in curves:
        start = bisect_right(bends, low)
        first += prices[start - 1]
        for index in range(start, bisect_left(bends, high)):
            rises[bends[index]] += prices[index] - prices[index - 1]
    inner = sorted(bend for bend, rise in rises.items() if rise)
    return Curve([low, *inner, high], list(accumulate(map(rises.__getitem__, inner), initial=first)))


def _in_parallel(curves: Sequence[Curve]) -> Curve:
    """All have the same price, and their flows add up."""
    return _in_series([curve.inverse() for curve in curves]).inverse()


def _shares(flow: int, price: float, curves: Sequence[Curve]) -> Iterator[int]:
    """The cheapest way for parallel arcs to carry `flow`, whose price is `price`.

    Arcs that tie share what is left in proportion to their room.
    """
    starts = [curve.flow_at(price) for curve in curves]
    rest = flow - sum(starts)
    rooms = [
        int(min(abs(rest), abs(curve.flows_at(price)[rest > 0] - start)))
        for curve, start in zip(curves, starts, strict=True)
    ]
    all_room, given = sum(rooms) or 1, 0
    for start, room in zip(starts, accumulate(rooms), strict=True):
        due = rest * room // all_room
        yield start + due - given
        given = due


@dataclass(slots=True, eq=False)
class Arc:
    source: int
    target: int
    curve: Curve
    parts: Sequence["Arc"] = ()
    """The arcs that it stands for: in series, unless a subclass says otherwise."""
    flow: int = 0

    def leaving(self, node: int) -> "Arc":
        """The same arc, turned if need be so that it starts at this end."""
        return self if self.source == node else _Reversed(node, self.source, self.curve.reversed(), [self])

    def flows_of_parts(self) -> Sequence[int]:
        return [self.flow] * len(self.parts)


class _Reversed(Arc):
    def flows_of_parts(self) -> Sequence[int]:
        return [-self.flow]


class _Parallel(Arc):
    def flows_of_parts(self) -> Sequence[int]:
        return list(_shares(self.flow, self.curve.price_at(self.flow), [part.curve for part in self.parts]))


def circulate(arcs: list[Arc], budget: Budget) -> None:
    """Give each arc its flow. Raises `TooLarge` if the budget does not allow it."""
    loops, core = _contract(arcs)
    for loop in loops:
        loop.flow = loop.curve.flow_at(0)
    if core:
        _solve(core, budget)
    waiting = loops + core
    while waiting:
        arc = waiting.pop()
        if arc.parts:
            for part, flow in zip(arc.parts, arc.flows_of_parts(), strict=True):
                part.flow = flow
            waiting += arc.parts


def _contract(arcs: list[Arc]) -> tuple[list[Arc], list[Arc]]:
    """The arcs that lead back to their source, each of which is a problem of its own, and the others."""
    loops: list[Arc] = []
    while True:
        before = len(arcs)
        chains = list(_join_series(arcs))
        loops += (arc for arc in chains if arc.source == arc.target)
        arcs = list(_join_parallel([arc for arc in chains if arc.source != arc.target]))
        if (before - len(arcs)) * _LEAST_GAIN_DIVISOR <= before:
            return loops, arcs


def _join_series(arcs: list[Arc]) -> Iterator[Arc]:
    meeting: dict[int, list[Arc]] = defaultdict(list)
    for arc in arcs:
        meeting[arc.source].append(arc)
        meeting[arc.target].append(arc)
    taken: set[Arc] = set()

    def onward(node: int) -> Iterator[tuple[Arc, int]]:
        """The arcs from here to the next fork, each with its far end."""
        while len(pair := meeting[node]) == 2 and not taken.issuperset(pair):
            arc = pair[pair[0] in taken]
            taken.add(arc)
            node = arc.target if arc.source == node else arc.source
            yield arc, node

    for arc in arcs:
        if arc in taken:
            continue
        taken.add(arc)
        parts = [earlier.leaving(node) for earlier, node in onward(arc.source)][::-1]
        parts.append(arc)
        for later, _ in onward(arc.target):
            parts.append(later.leaving(parts[-1].target))
        source, target = parts[0].source, parts[-1].target
        if len(meeting[source]) == 1 or len(meeting[target]) == 1:
            # Nothing flows into a dead end, so it is as good as a loop.
            yield Arc(source, source, Curve([0], []), parts)
        elif len(parts) > 1:
            yield Arc(source, target, _in_series([part.curve for part in parts]), parts)
        else:
            yield arc


def _join_parallel(arcs: list[Arc]) -> Iterator[Arc]:
    between: dict[frozenset[int], list[Arc]] = defaultdict(list)
    for arc in arcs:
        between[frozenset((arc.source, arc.target))].append(arc)
    for first, *others in between.values():
        if others:
            parts = [first, *(other.leaving(first.source) for other in others)]
            yield _Parallel(first.source, first.target, _in_parallel([part.curve for part in parts]), parts)
        else:
            yield first


def _solve(arcs: list[Arc], budget: Budget) -> None:
    """Each arc starts with the flow that it likes best, and the network simplex balances the nodes."""
    network: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    demands: dict[int, int] = defaultdict(int)
    edges = []
    for arc in arcs:
        arc.flow = arc.curve.flow_at(0)
        demands[arc.source] += arc.flow
        demands[arc.target] -= arc.flow
        edges += [(arc, arc.source, arc.target, step) for step in arc.curve.steps_from(arc.flow)]
        edges += [(arc, arc.target, arc.source, step) for step in arc.curve.reversed().steps_from(-arc.flow)]
    budget.take_network(len(demands), len(edges))

    # In the order of the code, the solver would grow one long path and walk all of it for each edge.
    Random(0).shuffle(edges)
    for key, (_, source, target, (price, room)) in enumerate(edges):
        network.add_edge(source, target, key, weight=price, capacity=room)
    network.add_nodes_from((node, {"demand": demand}) for node, demand in demands.items())
    _, solution = nx.network_simplex(network)
    for key, (arc, source, target, _) in enumerate(edges):
        moved = solution[source][target][key]
        arc.flow += moved if source == arc.source else -moved
