"""The cheapest circulation in a network of arcs with convex costs.

The network simplex takes quadratic time. So arcs in series and in parallel are first contracted, which
is exact and leaves little or nothing of structured code.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random
from typing import Final

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.simplex import ENDLESS, Network

# Contraction ends with the first round that removes less than this part of the arcs, so it is linear.
_LEAST_GAIN_DIVISOR: Final = 64


class Curve:
    """A convex cost: each unit of flow from `bends[i]` up to `bends[i + 1]` costs `prices[i]`.

    Both ascend. The first and the last bend may be endless.
    Negative flow runs against the arc. No flow at all is always possible.
    """

    def __init__(self, bends: list[int], prices: list[int]) -> None:
        self.bends = bends
        self.prices = prices

    def reversed(self) -> "Curve":
        return Curve([-bend for bend in reversed(self.bends)], [-price for price in reversed(self.prices)])

    def inverse(self) -> "Curve":
        """Flow and price change roles."""
        is_open_below, is_open_above = self.bends[0] == -ENDLESS, self.bends[-1] == ENDLESS
        return Curve(
            [-ENDLESS] * (not is_open_below) + self.prices + [ENDLESS] * (not is_open_above),
            self.bends[is_open_below : len(self.bends) - is_open_above],
        )

    def price_at(self, flow: int) -> int:
        """That of the next unit, or of the last where there is no next."""
        return self.prices[min(bisect_right(self.bends, flow), len(self.prices)) - 1] if self.prices else 0

    def flows_at(self, price: int) -> tuple[int, int]:
        """The least and the most that it pays to carry, if each unit earns `price`."""
        return self.bends[bisect_left(self.prices, price)], self.bends[bisect_right(self.prices, price)]

    def flow_at(self, price: int) -> int:
        """Of those, the one that is nearest to none."""
        least, most = self.flows_at(price)
        return min(max(0, least), most)

    def steps_from(self, flow: int) -> Iterator[tuple[int, int]]:
        """Each price of carrying more than `flow`, and for how many units it holds."""
        for index in range(bisect_right(self.bends, flow), len(self.bends)):
            start, end = max(self.bends[index - 1], flow), self.bends[index]
            yield self.prices[index - 1], end - start


def _in_series(curves: list[Curve]) -> Curve:
    """All carry the same flow, and their prices add up."""
    low, high = curves[0].bends[0], curves[0].bends[-1]
    for curve in curves:
        low, high = max(low, curve.bends[0]), min(high, curve.bends[-1])
    if low == high:
        return Curve([low], [])
    price = 0
    rises: dict[int, int] = {}
    for curve in curves:
        price += curve.prices[0]
        for index in range(1, len(curve.prices)):
            bend, rise = curve.bends[index], curve.prices[index] - curve.prices[index - 1]
            if bend <= low:
                price += rise
            elif rise and bend < high:
                rises[bend] = rises.get(bend, 0) + rise
    joined = Curve([low], [price])
    for bend in sorted(rises):
        joined.bends.append(bend)
        joined.prices.append(joined.prices[-1] + rises[bend])
    joined.bends.append(high)
    return joined


def _in_parallel(curves: list[Curve]) -> Curve:
    """All have the same price, and their flows add up."""
    return _in_series([curve.inverse() for curve in curves]).inverse()


def _shares(flow: int, price: int, curves: list[Curve]) -> Iterator[int]:
    """The cheapest way for parallel arcs to carry `flow`, whose price is `price`.

    Arcs that tie share what is left in proportion to their room.
    """
    starts = [curve.flow_at(price) for curve in curves]
    rest = flow - sum(starts)
    rooms = [
        min(abs(rest), abs((max if rest > 0 else min)(curve.flows_at(price)) - start))
        for curve, start in zip(curves, starts, strict=True)
    ]
    all_room, given = sum(rooms) or 1, 0
    for start, room in zip(starts, accumulate(rooms), strict=True):
        due = rest * room // all_room
        yield start + due - given
        given = due


class Arc:
    def __init__(self, source: int, target: int, curve: Curve, parts: Sequence["Arc"] = ()) -> None:
        self.source = source
        self.target = target
        self.curve = curve
        # The arcs that it stands for: in series, unless a subclass says otherwise.
        self.parts = parts
        self.flow = 0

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
    meeting: dict[int, list[Arc]] = {}
    for arc in arcs:
        meeting.setdefault(arc.source, []).append(arc)
        meeting.setdefault(arc.target, []).append(arc)
    taken: set[Arc] = set()
    for arc in arcs:
        if len(meeting[arc.source]) > 2 and len(meeting[arc.target]) > 2:
            yield arc
            continue
        if arc in taken:
            continue
        taken.add(arc)
        parts = [earlier.leaving(node) for earlier, node in _onward(arc.source, meeting, taken)][::-1]
        parts.append(arc)
        for later, _ in _onward(arc.target, meeting, taken):
            parts.append(later.leaving(parts[-1].target))
        source, target = parts[0].source, parts[-1].target
        if len(meeting[source]) == 1 or len(meeting[target]) == 1:
            # Nothing flows into a dead end, so it is as good as a loop.
            yield Arc(source, source, Curve([0], []), parts)
        else:
            yield Arc(source, target, _in_series([part.curve for part in parts]), parts)


def _onward(node: int, meeting: dict[int, list[Arc]], taken: set[Arc]) -> list[tuple[Arc, int]]:
    """Takes the arcs from here to the next fork, each with its far end."""
    found = []
    while len(pair := meeting[node]) == 2 and (arc := pair[pair[0] in taken]) not in taken:
        taken.add(arc)
        node = arc.target if arc.source == node else arc.source
        found.append((arc, node))
    return found


def _join_parallel(arcs: list[Arc]) -> Iterator[Arc]:
    between: dict[tuple[int, int], list[Arc]] = {}
    for arc in arcs:
        between.setdefault((min(arc.source, arc.target), max(arc.source, arc.target)), []).append(arc)
    for group in between.values():
        first = group[0]
        if len(group) > 1:
            parts = [arc.leaving(first.source) for arc in group]
            yield _Parallel(first.source, first.target, _in_parallel([part.curve for part in parts]), parts)
        else:
            yield first


def _solve(arcs: list[Arc], budget: Budget) -> None:
    """Each arc starts with the flow that it likes best, and the network simplex balances the nodes."""
    nodes: dict[int, int] = {}
    edges = []
    for arc in arcs:
        arc.flow = arc.curve.flow_at(0)
        for node in (arc.source, arc.target):
            nodes.setdefault(node, len(nodes))
        edges += [(arc, arc.source, arc.target, step) for step in arc.curve.steps_from(arc.flow)]
        edges += [(arc, arc.target, arc.source, step) for step in arc.curve.reversed().steps_from(-arc.flow)]
    budget.take_network(len(nodes), len(edges))

    network = Network(len(nodes))
    for arc in arcs:
        network.demands[nodes[arc.source]] += arc.flow
        network.demands[nodes[arc.target]] -= arc.flow
    # In the order of the code, the solver would grow one long path and walk all of it for each edge.
    Random(0).shuffle(edges)
    for _, source, target, (price, room) in edges:
        network.add_edge(nodes[source], nodes[target], price, room)
    network.solve()
    for (arc, source, _, _), moved in zip(edges, network.flows, strict=False):
        arc.flow += moved if source == arc.source else -moved
