"""The cheapest circulation in a network of arcs with convex costs.

The network simplex takes quadratic time. So arcs in series and in parallel are first contracted, which
is exact and leaves little or nothing of structured code.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import networkx as nx

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.curves import Curve, in_parallel, in_series, shares

# Contraction ends with the first round that removes less than this part of the arcs, so it is linear.
_LEAST_GAIN_DIVISOR = 64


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
        return list(shares(self.flow, self.curve.price_at(self.flow), [part.curve for part in self.parts]))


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
            yield Arc(source, target, in_series([part.curve for part in parts]), parts)
        else:
            yield arc


def _join_parallel(arcs: list[Arc]) -> Iterator[Arc]:
    between: dict[frozenset[int], list[Arc]] = defaultdict(list)
    for arc in arcs:
        between[frozenset((arc.source, arc.target))].append(arc)
    for first, *others in between.values():
        if others:
            parts = [first, *(other.leaving(first.source) for other in others)]
            yield _Parallel(first.source, first.target, in_parallel([part.curve for part in parts]), parts)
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
