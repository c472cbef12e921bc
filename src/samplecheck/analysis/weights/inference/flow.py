"""Minimum-cost flow: the weights that conserve flow and are cheapest to reach from the sampled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import networkx as nx

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.circulation import Arc, circulate
from samplecheck.analysis.weights.inference.curves import Curve
from samplecheck.analysis.weights.inference.shaping import Flow, join_islands, spread_ties
from samplecheck.model.code import Cfg, Weights


@dataclass(frozen=True, slots=True)
class Costs:
    """What it costs to move a sampled weight by one. Unknown blocks and ordinary edges are free."""

    increase: int
    decrease: int
    increase_from_zero: int
    entry_increase: int
    entry_decrease: int
    unlikely_edge: int = 1 << 30


class Leeway(NamedTuple):
    """How one block's costs differ from the others'."""

    firmness: int = 0
    """What decreasing it costs on top."""
    headroom: int = 0
    """By how much it can increase as cheaply as it decreases."""


PROFI_COSTS = Costs(increase=10, decrease=20, increase_from_zero=11, entry_increase=40, entry_decrease=10)
# For weights that are upper bounds. A path that ends in `exit` may be hot, so samples outweigh that hint.
BOUND_COSTS = Costs(
    increase=100, decrease=1, increase_from_zero=100, entry_increase=100, entry_decrease=1, unlikely_edge=5
)
_FREE = Curve([0, inf], [0])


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
    join_islands(flow)
    spread_ties(flow, sampled)
    return Weights(tuple(map(flow.through, cfg.graph)), flow.edges)


def cheapest_flow(
    cfg: Cfg,
    sampled: Sequence[int | None],
    costs: Costs,
    leeway: Sequence[Leeway] = (),
    budget: Budget | None = None,
) -> Flow:
    """Among the cheapest, one that runs least through unknown blocks: what runs tends to have a record."""
    flow = Flow(cfg)
    reachable = sorted(nx.descendants(cfg.graph, cfg.entry) | {cfg.entry})
    if not any(sampled[block] for block in reachable):
        return flow
    # An unknown block costs 1, and all of them together less than any other cost.
    scale = len(cfg.blocks) + 1

    # A sampled block is an arc between two nodes. An unknown block is one node.
    def outlet(block: int) -> int:
        return block if sampled[block] is None else len(cfg.blocks) + block

    def branch(source: int, target: int) -> Arc:
        price = scale * costs.unlikely_edge if target in cfg.blocks[source].unlikely else 0
        return Arc(outlet(source), target, Curve([0, inf], [price + (sampled[target] is None)]))

    blocks = []
    for block in reachable:
        if (weight := sampled[block]) is not None:
            bends, prices = _curve(weight, block == cfg.entry, costs, leeway[block] if leeway else Leeway())
            blocks.append(Arc(block, outlet(block), Curve(bends, [scale * price for price in prices])))
    branches = {edge: branch(*edge) for edge in cfg.graph.edges(reachable)}
    returns = [Arc(outlet(block), cfg.entry, _FREE) for block in reachable if cfg.blocks[block].is_exit]
    circulate([*blocks, *branches.values(), *returns], budget or Budget.for_each())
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
    prices = {inf: increase, weight + leeway.headroom: decrease, weight: -decrease - leeway.firmness}
    ends = sorted(filter(None, prices))
    return Curve([0, *ends], [prices[end] for end in ends])
