"""Minimum-cost flow: the weights that conserve flow and are cheapest to reach from the sampled ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Final, NamedTuple

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.circulation import Arc, Curve, circulate
from samplecheck.analysis.weights.inference.simplex import ENDLESS
from samplecheck.model.code import Cfg, Edge, Weights

# Where the flow of a block must go, if not to another block.
_ANY_EXIT: Final = -1
_NOWHERE: Final = -2

_Roads = dict[int, list[tuple[int, int]]]
"""From each block, where an edge leads and how long it is."""


class _Flow:
    def __init__(self, cfg: Cfg) -> None:
        self.cfg = cfg
        self.calls = 0
        self.edges: dict[Edge, int] = {}
        self._sources: list[list[int]] = [[] for _ in cfg.blocks]
        for block, targets in enumerate(cfg.targets):
            for target in targets:
                self.edges[block, target] = 0
                self._sources[target].append(block)

    def through(self, block: int) -> int:
        inflow = sum(self.edges[source, block] for source in self._sources[block])
        return inflow + self.calls if block == self.cfg.entry else inflow

    def weights(self) -> Weights:
        return Weights(tuple([self.through(block) for block in range(len(self._sources))]), self.edges)


def _join_islands(flow: _Flow) -> None:
    """Send one call through each loop that runs although nothing enters it."""
    cfg = flow.cfg
    reached: set[int] = set()

    def reach(start: int) -> None:
        stack = [start]
        while stack:
            block = stack.pop()
            if block not in reached:
                reached.add(block)
                stack += [target for target in cfg.targets[block] if flow.edges[block, target]]

    reach(cfg.entry)
    islands = [block for block in cfg.postorder[::-1] if block not in reached and flow.through(block)]
    if not islands:
        return

    # A path avoids unlikely edges first of all, and then edges that carry nothing.
    forward: _Roads = defaultdict(list)
    backward: _Roads = defaultdict(list)
    for (source, target), weight in flow.edges.items():
        length = len(cfg.blocks) ** (2 if target in cfg.blocks[source].unlikely else 0 if weight else 1)
        forward[source].append((target, length))
        backward[target].append((source, length))
    backward[_ANY_EXIT] = [(block, 1) for block in cfg.postorder if cfg.blocks[block].is_exit]

    inward, outward = _Paths(forward, cfg.entry), _Paths(backward, _ANY_EXIT)
    for island in islands:
        if island not in reached and island in outward.nearer:
            flow.calls += 1
            for block in (*inward.add(island), *outward.add(island)):
                reach(block)
    for nearer, block, calls in inward.loads():
        flow.edges[nearer, block] += calls
    for nearer, block, calls in outward.loads():
        if nearer != _ANY_EXIT:
            flow.edges[block, nearer] += calls


class _Paths:
    """Shortest paths from one root. They share their starts, so no edge is walked once for each path."""

    def __init__(self, roads: _Roads, root: int) -> None:
        # For each block, nearest first, the one before it on its path.
        self.nearer: dict[int, int] = {}
        waiting = [(0, root, root)]
        while waiting:
            distance, block, before = heappop(waiting)
            if block not in self.nearer:
                self.nearer[block] = before
                for target, length in roads[block]:
                    heappush(waiting, (distance + length, target, block))
        self._ends: dict[int, int] = {root: 0}
        self._root = root

    def add(self, end: int) -> list[int]:
        """Returns the blocks that no earlier path has."""
        new, block = [], end
        while block not in self._ends:
            self._ends[block] = 0
            new.append(block)
            block = self.nearer[block]
        self._ends[end] += 1
        return new

    def loads(self) -> Iterator[tuple[int, int, int]]:
        """Each edge, as it leads away from the root, and how many paths take it."""
        paths = dict(self._ends)
        for block, nearer in reversed(self.nearer.items()):
            if block in paths and block != self._root:
                paths[nearer] += paths[block]
                yield nearer, block, paths[block]


def spread_ties(flow: _Flow, sampled: Sequence[int | None]) -> None:
    """Split flow evenly between branches that lead, through unknown blocks alone, to the same place.

    The solver puts all of it on one of them, which would report a bias that no sample shows.
    """
    cfg, graph, postorder = flow.cfg, flow.cfg.targets, flow.cfg.postorder
    # A funnel is an unknown block whose flow has only one place to go: its destination. Any other
    # block is its own destination, and keeps its weight.
    destinations: dict[int, int] = {}
    ties: dict[int, list[list[int]]] = {}
    for block in postorder:
        groups: dict[int, list[int]] = {}
        pinned = sampled[block] is not None or block == cfg.entry or cfg.blocks[block].may_leave
        for target in graph[block]:
            # A target that has no destination yet heads a cycle.
            destination = destinations.setdefault(target, target)
            if target in cfg.blocks[block].unlikely:
                pinned |= flow.edges[block, target] > 0
            elif destination != _NOWHERE:
                groups.setdefault(destination, []).append(target)
        ties[block] = list(groups.values())
        if pinned or len(groups) > 1:
            destination = block if flow.through(block) else _NOWHERE
        else:
            destination = next(iter(groups), _NOWHERE) if graph[block] else _ANY_EXIT
        destinations.setdefault(block, destination)

    for block in reversed(postorder):
        for targets in ties[block]:
            is_funnel = destinations[block] != block
            total = flow.through(block) if is_funnel else sum(flow.edges[block, t] for t in targets)
            share, rest = divmod(total, len(targets))
            for index, target in enumerate(targets):
                flow.edges[block, target] = share + (index < rest)


@dataclass(frozen=True, slots=True)
class Costs:
    """What it costs to move a sampled weight by one. Unknown blocks and ordinary edges are free."""

    increase: int
    decrease: int
    increase_from_zero: int
    entry_increase: int
    entry_decrease: int
    unlikely_edge: int = 1 << 22
    """More than the longest path that the budget allows can gain."""


class Leeway(NamedTuple):
    """How one block's costs differ from the others'."""

    firmness: int = 0
    """What decreasing it costs on top."""
    headroom: int = 0
    """By how much it can increase as cheaply as it decreases."""
    has_rivals: bool = False
    """Other blocks may have run in its place. Its first half then costs a little less, so that they share."""


PROFI_COSTS = Costs(increase=10, decrease=20, increase_from_zero=11, entry_increase=40, entry_decrease=10)
# For weights that are upper bounds. A path that ends in `exit` may be hot, so samples outweigh that hint.
BOUND_COSTS = Costs(
    increase=100, decrease=1, increase_from_zero=100, entry_increase=100, entry_decrease=1, unlikely_edge=5
)
_FREE = Curve([0, ENDLESS], [0])


def infer_flow(
    cfg: Cfg,
    sampled: Sequence[int | None],
    costs: Costs = PROFI_COSTS,
    leeway: Sequence[Leeway] = (),
    budget: Budget | None = None,
) -> Weights:
    """`sampled` has one weight for each block, None where it is unknown. So has `leeway`, if given.

    Flow is conserved at every block but the entry and the exits. So an endless loop keeps its weight
    although nothing flows into it, and a block that the entry does not reach weighs 0.
    """
    flow = cheapest_flow(cfg, sampled, costs, leeway, budget)
    _join_islands(flow)
    spread_ties(flow, sampled)
    return flow.weights()


def cheapest_flow(
    cfg: Cfg,
    sampled: Sequence[int | None],
    costs: Costs,
    leeway: Sequence[Leeway] = (),
    budget: Budget | None = None,
) -> _Flow:
    """Among the cheapest, one that runs least through unknown blocks: what runs tends to have a record."""
    if not any(sampled[block] for block in cfg.postorder):
        return _Flow(cfg)
    curves = {
        block: _curve(weight, block == cfg.entry, costs, leeway[block] if leeway else Leeway())
        for block, weight in enumerate(sampled)
        if weight is not None
    }
    return _circulated(cfg, curves, costs.unlikely_edge, budget or Budget.for_each())


def fitted_flow(cfg: Cfg, curves: Mapping[int, Curve], unlikely_price: int, budget: Budget) -> Weights:
    """The same for blocks that each have a cost of their own."""
    flow = _circulated(cfg, curves, unlikely_price, budget)
    _join_islands(flow)
    return flow.weights()


def _circulated(cfg: Cfg, curves: Mapping[int, Curve], unlikely_price: int, budget: Budget) -> _Flow:
    flow = _Flow(cfg)
    reachable = sorted(cfg.postorder)
    # An unknown block costs 1, and all of them together less than any other cost.
    scale = len(cfg.blocks) + 1

    # A sampled block is an arc between two nodes. An unknown block is one node.
    def outlet(block: int) -> int:
        return len(cfg.blocks) + block if block in curves else block

    def branch(source: int, target: int) -> Arc:
        price = scale * unlikely_price if target in cfg.blocks[source].unlikely else 0
        return Arc(outlet(source), target, Curve([0, ENDLESS], [price + (target not in curves)]))

    blocks = [
        Arc(
            block,
            outlet(block),
            Curve(curves[block].bends, [scale * price for price in curves[block].prices]),
        )
        for block in reachable
        if block in curves
    ]
    branches = {(block, to): branch(block, to) for block in reachable for to in cfg.targets[block]}
    returns = [Arc(outlet(block), cfg.entry, _FREE) for block in reachable if cfg.blocks[block].is_exit]
    circulate([*blocks, *branches.values(), *returns], budget)
    flow.calls = sum(arc.flow for arc in returns)
    flow.edges.update((edge, arc.flow) for edge, arc in branches.items())
    return flow


def _curve(weight: int, is_entry: bool, costs: Costs, leeway: Leeway) -> Curve:
    if is_entry:
        # Something in the function ran, so it was entered.
        weight, increase, decrease = max(weight, 1), costs.entry_increase, costs.entry_decrease
    else:
        increase, decrease = costs.increase if weight else costs.increase_from_zero, costs.decrease
    # By the flow at which each price ends. Without headroom, the last replaces the second.
    prices = {ENDLESS: increase, weight + leeway.headroom: decrease, weight: -decrease - leeway.firmness}
    if leeway.has_rivals and weight > 1:
        prices[weight // 2] = prices[weight] - 1
    ends = sorted(filter(None, prices))
    return Curve([0, *ends], [prices[end] for end in ends])
