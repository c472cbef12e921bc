"""Minimum-cost flow: the weights that conserve flow and are cheapest to reach from the sampled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import mypyc_attr

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.circulation import Arc, Curve, circulate
from samplecheck.analysis.weights.inference.simplex import ENDLESS
from samplecheck.model.code import Cfg, Weights

# Where the flow of a block must go, if not to another block.
_ANY_EXIT: Final = -1
_NOWHERE: Final = -2


@mypyc_attr(acyclic=True)
class _Branch:
    def __init__(self, source: int, target: int, is_unlikely: bool) -> None:
        self.source = source
        self.target = target
        self.is_unlikely = is_unlikely
        self.flow = 0


class _Flow:
    def __init__(self, cfg: Cfg) -> None:
        self.cfg, self.entry = cfg, cfg.entry
        self.calls = 0
        self.leaving: list[list[_Branch]] = [
            [_Branch(source, target, target in block.unlikely) for target in targets]
            for source, (block, targets) in enumerate(zip(cfg.blocks, cfg.targets, strict=True))
        ]
        self.entering: list[list[_Branch]] = [[] for _ in self.leaving]
        for branches in self.leaving:
            for branch in branches:
                self.entering[branch.target].append(branch)

    def through(self, block: int) -> int:
        inflow = sum(branch.flow for branch in self.entering[block])
        return inflow + self.calls if block == self.entry else inflow

    def weights(self) -> Weights:
        edges = {(one.source, one.target): one.flow for branches in self.leaving for one in branches}
        return Weights(tuple([self.through(block) for block in range(len(self.leaving))]), edges)


def _join_islands(flow: _Flow) -> None:
    """Send one call through each loop that runs although nothing enters it."""
    postorder = flow.cfg.postorder
    is_reached = vec[bool]([False] * len(flow.leaving))
    _reach(flow, [flow.entry], is_reached)
    islands = [block for block in postorder[::-1] if not is_reached[block] and flow.through(block)]
    if not islands:
        return
    exits = [block for block in postorder if flow.cfg.blocks[block].is_exit]
    inward, outward = _Paths(flow.leaving, [flow.entry]), _Paths(flow.entering, exits)
    for island in islands:
        if not is_reached[island] and island in outward.last_steps:
            flow.calls += 1
            _reach(flow, inward.add(island) + outward.add(island), is_reached)
    inward.send()
    outward.send()


def _reach(flow: _Flow, waiting: list[int], is_reached: vec[bool]) -> None:
    while waiting:
        if not is_reached[block := waiting.pop()]:
            is_reached[block] = True
            waiting += [branch.target for branch in flow.leaving[block] if branch.flow]


class _Paths:
    """Shortest paths from some roots. They share their starts, so no branch is walked once for each path.

    A path avoids unlikely branches first of all, and then those that carry nothing.
    """

    def __init__(self, roads: list[list[_Branch]], roots: list[int]) -> None:
        # For each block, nearest first, the branch by which its path comes to it.
        self.last_steps: dict[int, _Branch | None] = {}
        waiting: list[tuple[int, int, int, _Branch | None]] = sorted([(0, root, 0, None) for root in roots])
        size = len(roads)
        while waiting:
            distance, block, _, step = heappop(waiting)
            if block not in self.last_steps:
                self.last_steps[block] = step
                for road in roads[block]:
                    if (end := _other_end(road, block)) not in self.last_steps:
                        length = size * size if road.is_unlikely else 1 if road.flow else size
                        heappush(waiting, (distance + length, end, block, road))
        self._ends: dict[int, int] = {}

    def add(self, end: int) -> list[int]:
        """Returns the blocks that no earlier path has."""
        new, block = [], end
        while block not in self._ends:
            self._ends[block] = 0
            new.append(block)
            if step := self.last_steps[block]:
                block = _other_end(step, block)
        self._ends[end] += 1
        return new

    def send(self) -> None:
        """One call along each path that was added."""
        for block in reversed(self.last_steps):
            if block in self._ends and (step := self.last_steps[block]):
                step.flow += self._ends[block]
                self._ends[_other_end(step, block)] += self._ends[block]


def _other_end(branch: _Branch, block: int) -> int:
    return branch.target if branch.source == block else branch.source


def spread_ties(flow: _Flow, sampled: Sequence[int | None]) -> None:
    """Split flow evenly between branches that lead, through unknown blocks alone, to the same place.

    The solver puts all of it on one of them, which would report a bias that no sample shows.
    """
    blocks = flow.cfg.blocks
    # A funnel is an unknown block whose flow has only one place to go: its destination. Any other
    # block is its own destination, and keeps its weight.
    destinations: dict[int, int] = {}
    ties: list[list[_Branch]] = []
    for block in flow.cfg.postorder:
        groups: dict[int, list[_Branch]] = {}
        pinned = sampled[block] is not None or block == flow.entry or blocks[block].may_leave
        for branch in flow.leaving[block]:
            # A target that has no destination yet heads a cycle.
            destination = destinations.setdefault(branch.target, branch.target)
            if branch.is_unlikely:
                pinned |= branch.flow > 0
            elif destination != _NOWHERE:
                groups.setdefault(destination, []).append(branch)
        ties += groups.values()
        if pinned or len(groups) > 1:
            destination = block if flow.through(block) else _NOWHERE
        else:
            destination = next(iter(groups), _NOWHERE) if flow.leaving[block] else _ANY_EXIT
        destinations.setdefault(block, destination)

    for branches in reversed(ties):
        block = branches[0].source
        is_funnel = destinations[block] != block
        total = flow.through(block) if is_funnel else sum(branch.flow for branch in branches)
        for index, branch in enumerate(branches):
            branch.flow = total // len(branches) + (index < total % len(branches))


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


def fitted_flow(cfg: Cfg, curves: dict[int, Curve], unlikely_price: int, budget: Budget) -> Weights:
    """The same for blocks that each have a cost of their own."""
    flow = _circulated(cfg, curves, unlikely_price, budget)
    _join_islands(flow)
    return flow.weights()


def _circulated(cfg: Cfg, curves: dict[int, Curve], unlikely_price: int, budget: Budget) -> _Flow:
    flow = _Flow(cfg)
    # An unknown block costs 1, and all of them together less than any other cost.
    scale = len(cfg.blocks) + 1

    plain = [Curve([0, ENDLESS], [into_unknown]) for into_unknown in (0, 1)]
    unlikely = [Curve([0, ENDLESS], [scale * unlikely_price + into_unknown]) for into_unknown in (0, 1)]
    blocks, returns = [], []
    branches: list[tuple[_Branch, Arc]] = []
    for block in sorted(cfg.postorder):
        # A sampled block is an arc between two nodes. An unknown block is one node.
        outlet = block
        if curve := curves.get(block):
            outlet += len(flow.leaving)
            blocks.append(Arc(block, outlet, Curve(curve.bends, [scale * price for price in curve.prices])))
        for branch in flow.leaving[block]:
            cost = (unlikely if branch.is_unlikely else plain)[0 if branch.target in curves else 1]
            branches.append((branch, Arc(outlet, branch.target, cost)))
        if cfg.blocks[block].is_exit:
            returns.append(Arc(outlet, flow.entry, plain[0]))
    circulate([*blocks, *[arc for _, arc in branches], *returns], budget)
    flow.calls = sum(arc.flow for arc in returns)
    for branch, arc in branches:
        branch.flow = arc.flow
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
