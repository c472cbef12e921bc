"""The cheapest circulation in a network of arcs with convex costs.

The network simplex takes quadratic time. So arcs in series and in parallel are first contracted, which
is exact and leaves little or nothing of structured code.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random
from typing import Final

from mypy_extensions import mypyc_attr

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.simplex import ENDLESS, Network

# Contraction ends with the first round that removes less than this part of the arcs, so it is linear.
_LEAST_GAIN_DIVISOR: Final = 64


@mypyc_attr(acyclic=True)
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
        # Whether it is a part of a series by now.
        self.is_taken = False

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
    nodes = 1 + max([max(arc.source, arc.target) for arc in arcs], default=0)
    while True:
        before = len(arcs)
        chains = _join_series(arcs, _Meetings(arcs, nodes))
        loops += [arc for arc in chains if arc.source == arc.target]
        arcs = _join_parallel([arc for arc in chains if arc.source != arc.target], nodes)
        if (before - len(arcs)) * _LEAST_GAIN_DIVISOR <= before:
            return loops, arcs


class _Meetings:
    """For each node, how many arcs meet there, and the first and the last of them."""

    def __init__(self, arcs: list[Arc], nodes: int) -> None:
        self.counts = [0] * nodes
        self._first, self._last = arcs[:1] * nodes, arcs[:1] * nodes
        for arc in arcs:
            self._add(arc.source, arc)
            self._add(arc.target, arc)

    def _add(self, node: int, arc: Arc) -> None:
        (self._last if self.counts[node] else self._first)[node] = arc
        self.counts[node] += 1

    def take_onward(self, node: int) -> Arc | None:
        """The next arc of a series, unless it ends here."""
        arc = self._last[node] if self._first[node].is_taken else self._first[node]
        if self.counts[node] != 2 or arc.is_taken:
            return None
        arc.is_taken = True
        return arc


def _join_series(arcs: list[Arc], meetings: _Meetings) -> list[Arc]:
    joined = []
    for arc in arcs:
        if meetings.counts[arc.source] > 2 and meetings.counts[arc.target] > 2:
            joined.append(arc)
        elif not arc.is_taken:
            arc.is_taken = True
            parts, source, target = [arc], arc.source, arc.target
            while earlier := meetings.take_onward(source):
                source = earlier.target if earlier.source == source else earlier.source
                parts.append(earlier.leaving(source))
            parts.reverse()
            while later := meetings.take_onward(target):
                parts.append(later.leaving(target))
                target = parts[-1].target
            if meetings.counts[source] == 1 or meetings.counts[target] == 1:
                # Nothing flows into a dead end, so it is as good as a loop.
                joined.append(Arc(source, source, Curve([0], []), parts))
            else:
                joined.append(Arc(source, target, _in_series([part.curve for part in parts]), parts))
    return joined


def _join_parallel(arcs: list[Arc], nodes: int) -> list[Arc]:
    between: dict[int, list[Arc]] = {}
    for arc in arcs:
        ends = min(arc.source, arc.target) * nodes + max(arc.source, arc.target)
        between.setdefault(ends, []).append(arc)
    return [group[0] if len(group) == 1 else _in_one(group) for group in between.values()]


def _in_one(group: list[Arc]) -> Arc:
    first = group[0]
    parts = [arc.leaving(first.source) for arc in group]
    return _Parallel(first.source, first.target, _in_parallel([part.curve for part in parts]), parts)


@mypyc_attr(acyclic=True)
class _Step:
    """So much more can flow along an arc at one price, or against it."""

    def __init__(self, arc: Arc, is_forward: bool, price: int, room: int) -> None:
        self.arc = arc
        self.is_forward = is_forward
        self.price = price
        self.room = room


def _steps(arc: Arc) -> list[_Step]:
    bends, prices, flow = arc.curve.bends, arc.curve.prices, arc.flow
    forward, backward = [], []
    for index, price in enumerate(prices):
        low, high = bends[index], bends[index + 1]
        if high > flow:
            forward.append(_Step(arc, True, price, high - max(low, flow)))
        if low < flow:
            backward.append(_Step(arc, False, -price, min(high, flow) - low))
    return forward + backward[::-1]


def _solve(arcs: list[Arc], budget: Budget) -> None:
    """Each arc starts with the flow that it likes best, and the network simplex balances the nodes."""
    nodes: dict[int, int] = {}
    steps: list[_Step] = []
    for arc in arcs:
        arc.flow = arc.curve.flow_at(0)
        nodes.setdefault(arc.source, len(nodes))
        nodes.setdefault(arc.target, len(nodes))
        steps += _steps(arc)
    budget.take_network(len(nodes), len(steps))

    network = Network(len(nodes))
    for arc in arcs:
        network.demands[nodes[arc.source]] += arc.flow
        network.demands[nodes[arc.target]] -= arc.flow
    # In the order of the code, the solver would grow one long path and walk all of it for each edge.
    Random(0).shuffle(steps)
    for step in steps:
        source, target = nodes[step.arc.source], nodes[step.arc.target]
        if not step.is_forward:
            source, target = target, source
        network.add_edge(source, target, step.price, step.room)
    network.solve()
    for index, step in enumerate(steps):
        step.arc.flow += network.flows[index] if step.is_forward else -network.flows[index]
