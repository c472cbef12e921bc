"""Contraction changes nothing but the work."""

import random
import sys
from itertools import count

import networkx as nx
import pytest
from support.cfgs import (
    assert_conserved,
    ladder,
    make_cfg,
    random_samples,
    random_successors,
    structured_successors,
)

from samplecheck.analysis.weights.budget import Budget, TooLarge
from samplecheck.analysis.weights.inference import flow as flow_module
from samplecheck.analysis.weights.inference.flow import (
    BOUND_COSTS,
    PROFI_COSTS,
    Leeway,
    cheapest_flow,
    infer_flow,
)


def steps(block, sample, costs, leeway):
    """The price of each unit of a block's weight, and for how many units it holds."""
    up, down = costs.increase if sample else costs.increase_from_zero, costs.decrease
    if block == 0:
        sample, up, down = max(sample, 1), costs.entry_increase, costs.entry_decrease
    return [(-down - leeway.firmness, sample), (down, leeway.headroom), (up, 10**9)]


def plain_cost(cfg, sampled, costs, leeway):
    """The least, by a solver that is given every block and every edge."""
    network = nx.MultiDiGraph()
    for block in nx.descendants(cfg.graph, 0) | {0}:
        sample, code = sampled[block], cfg.blocks[block]
        for price, room in [(0, 10**9)] if sample is None else steps(block, sample, costs, leeway[block]):
            network.add_edge(("in", block), ("out", block), weight=price, capacity=room)
        for target in code.successors:
            network.add_edge(
                ("out", block), ("in", target), weight=costs.unlikely_edge * (target in code.unlikely)
            )
        if code.is_exit:
            network.add_edge(("out", block), ("in", 0))
    return nx.min_cost_flow_cost(network)


def cost_of(weights, cfg, sampled, costs, leeway):
    cost = sum(costs.unlikely_edge * n for (a, b), n in weights.edges.items() if b in cfg.blocks[a].unlikely)
    for block, (sample, weight) in enumerate(zip(sampled, weights.blocks, strict=True)):
        for price, room in [] if sample is None else steps(block, sample, costs, leeway[block]):
            cost += price * min(weight, room)
            weight -= min(weight, room)
    return cost


def any_graph(rng):
    return random_successors(rng, rng.randint(2, 30))


def structured_with_gotos(rng):
    successors = structured_successors(rng, 1)
    for _ in range(rng.randint(0, 3)):
        rng.choice(successors).append(rng.randrange(len(successors)))
    return successors


@pytest.mark.parametrize("costs", [PROFI_COSTS, BOUND_COSTS], ids=["profi", "bounds"])
@pytest.mark.parametrize("make", [any_graph, structured_with_gotos])
def test_the_contracted_flow_is_conserved_and_costs_what_the_plain_one_does(make, costs):
    rng = random.Random(0)
    for _ in range(120):
        successors = make(rng)
        edges = [(block, target) for block, targets in enumerate(successors) for target in targets]
        cfg = make_cfg(*successors, unlikely={edge for edge in edges if rng.random() < 0.1})
        sampled = [rng.randint(1, 5000), *random_samples(rng, len(successors) - 1)]
        leeway = [
            Leeway(rng.choice([0, 40]), rng.choice([0, 0, 7, 900]) * (costs is BOUND_COSTS)) for _ in sampled
        ]
        flow = cheapest_flow(cfg, sampled, costs, leeway)
        weights = flow.weights()
        assert_conserved(cfg, weights)
        assert cost_of(weights, cfg, sampled, costs, leeway) == plain_cost(cfg, sampled, costs, leeway)
        assert_conserved(cfg, infer_flow(cfg, sampled, costs, leeway))


def test_rivals_for_one_record_share_it_although_they_are_not_in_parallel():
    cfg = make_cfg((1, 2), (2, 3), (4,), (5,), (5,), ())
    leeway = [Leeway(40), Leeway(), Leeway(), *[Leeway(20, has_rivals=True)] * 2, Leeway(40)]
    weights = infer_flow(cfg, [1000, None, None, 1000, 1000, 1000], BOUND_COSTS, leeway)
    assert weights.blocks[3:5] == (500, 500)


def test_structured_code_leaves_nothing_for_the_solver():
    rng = random.Random(0)
    for _ in range(20):
        cfg = make_cfg(*structured_successors(rng, 3))
        sampled = [1, *random_samples(rng, len(cfg.blocks) - 1)]
        assert_conserved(cfg, infer_flow(cfg, sampled, budget=Budget(steps=0)))


def test_the_solver_is_not_started_on_more_than_the_budget():
    with pytest.raises(TooLarge):
        infer_flow(make_cfg(*ladder(100)), [5] * 101, budget=Budget(steps=10_000))


def chain(size, statement):
    return [*(targets for block in range(0, size, 2) for targets in statement(block)), ()]


SHAPES = {
    "ifs": lambda size: chain(size, lambda at: [(at + 1, at + 2), (at + 2,)]),
    "loops that are seldom entered": lambda size: chain(size, lambda at: [(at + 1, at + 2)] * 2),
    "switch": lambda size: [range(1, size), *[(size,)] * (size - 1), ()],
    "interpreter": lambda size: [(1,), range(2, size + 1), *[(1,)] * (size - 2), ()],
}


def work(successors):
    """How many lines of Python the inference runs."""
    cfg, lines = make_cfg(*successors), count()
    sampled = [1000 + block if block % 2 else None for block in range(len(successors))]

    def trace(*_):
        next(lines)
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        infer_flow(cfg, sampled)
    finally:
        sys.settrace(earlier)
    return next(lines)


@pytest.mark.skipif(not flow_module.__file__.endswith(".py"), reason="compiled code runs no lines")
@pytest.mark.parametrize("shape", SHAPES)
def test_work_grows_linearly(shape):
    small, large = (work(SHAPES[shape](size)) for size in (200, 800))
    assert 3 * small < large < 4.2 * small
