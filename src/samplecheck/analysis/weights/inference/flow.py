"""Minimum-cost flow: the weights that conserve flow and are cheapest to reach from the sampled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx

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


def infer_flow(
    cfg: Cfg, sampled: Sequence[int | None], costs: Costs = PROFI_COSTS, leeway: Sequence[Leeway] = ()
) -> Weights:
    """`sampled` has one weight for each block, None where it is unknown. So has `leeway`, if given.

    Flow is conserved at every block but the entry and the exits. So an endless loop keeps its weight
    although nothing flows into it, and a block that the entry does not reach weighs 0.
    """
    flow = cheapest_flow(cfg, sampled, costs, leeway)
    join_islands(flow)
    spread_ties(flow, sampled)
    return Weights(tuple(map(flow.through, cfg.graph)), flow.edges)


def cheapest_flow(
    cfg: Cfg, sampled: Sequence[int | None], costs: Costs, leeway: Sequence[Leeway] = ()
) -> Flow:
    flow = Flow(cfg)
    reachable = sorted(nx.descendants(cfg.graph, cfg.entry) | {cfg.entry})
    if not any(sampled[block] for block in reachable):
        return flow

    # A sampled block is two nodes. Its sample leaves one and must come back to the other, through the
    # rest of the graph or, at a price, directly. An unknown block is one node.
    def outlet(block: int) -> int:
        return block if sampled[block] is None else len(cfg.blocks) + block

    network: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    network.add_nodes_from(reachable)
    for block in reachable:
        weight = sampled[block]
        if weight is None:
            continue
        if block == cfg.entry:
            # Something in the function ran, so it was entered.
            weight, increase, decrease = max(weight, 1), costs.entry_increase, costs.entry_decrease
        else:
            increase, decrease = costs.increase if weight else costs.increase_from_zero, costs.decrease
        firmness, headroom = leeway[block] if leeway else Leeway()
        network.add_node(block, demand=weight)
        network.add_node(outlet(block), demand=-weight)
        network.add_edge(block, outlet(block), "increase", weight=increase)
        network.add_edge(outlet(block), block, "decrease", weight=decrease + firmness, capacity=weight)
        if headroom:
            network.add_edge(block, outlet(block), "headroom", weight=decrease, capacity=headroom)

    branches = list(cfg.graph.edges(reachable))
    for source, target in branches:
        cost = costs.unlikely_edge if target in cfg.blocks[source].unlikely else 0
        network.add_edge(outlet(source), target, "branch", weight=cost)
    exits = [block for block in reachable if cfg.blocks[block].is_exit]
    for block in exits:
        network.add_edge(outlet(block), cfg.entry, "return", weight=0)

    _, solution = nx.network_simplex(network)
    flow.calls = sum(solution[outlet(block)][cfg.entry]["return"] for block in exits)
    for source, target in branches:
        flow.edges[source, target] = solution[outlet(source)][target]["branch"]
    return flow
