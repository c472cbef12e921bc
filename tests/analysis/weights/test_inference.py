import random
from dataclasses import replace

import networkx as nx
import pytest
from support.cfgs import assert_conserved, make_cfg, profi_cost, random_samples, random_successors

from samplecheck.analysis.weights.inference.flow import PROFI_COSTS, cheapest_flow, infer_flow, spread_ties
from samplecheck.analysis.weights.inference.propagation import propagate
from samplecheck.model.code import Cfg

DIAMOND = make_cfg((1, 2), (3,), (3,), ())
LOOP = make_cfg((1,), (2, 3), (1,), ())


def test_propagation_fills_in_the_other_arm():
    weights = propagate(DIAMOND, [5, 30, None, None], head_samples=99)
    assert weights.blocks == (100, 30, 70, 100)
    assert weights.edges == {(0, 1): 30, (0, 2): 70, (1, 3): 30, (2, 3): 70}


def test_propagation_raises_a_loop_header_to_its_body():
    assert propagate(LOOP, [1, 10, 500, None], head_samples=0).blocks == (1, 500, 500, 1)


def test_propagation_stops_after_the_given_sweeps():
    weights = propagate(DIAMOND, [5, 30, None, None], head_samples=99, max_iterations=0)
    assert weights.blocks == (100, 30, 0, 100)
    assert not any(weights.edges.values())


def test_nothing_is_inferred_from_nothing():
    assert propagate(DIAMOND, [None] * 4, head_samples=7).blocks == (0, 0, 0, 0)
    assert infer_flow(DIAMOND, [0, None, 0, None]).blocks == (0, 0, 0, 0)


def test_flow_keeps_samples_that_agree():
    assert infer_flow(LOOP, [10, 110, None, 10]).blocks == (10, 110, 100, 10)
    assert infer_flow(make_cfg(()), [7]).blocks == (7,)


def test_costs_decide_which_sample_gives_way():
    chain, sampled = make_cfg((1,), (2,), ()), [None, 100, 40]
    assert infer_flow(chain, sampled).blocks == (100, 100, 100)
    assert infer_flow(chain, sampled, replace(PROFI_COSTS, decrease=1)).blocks == (40, 40, 40)


def test_unknown_branches_share_flow_evenly():
    nested = make_cfg((1, 4), (2, 3), (5,), (5,), (5,), ())
    assert infer_flow(nested, [100, None, None, None, None, 100]).blocks == (100, 50, 25, 25, 50, 100)
    two_exits = make_cfg((1, 2), (), ())
    assert infer_flow(two_exits, [101, None, None]).blocks == (101, 51, 50)


def test_a_tie_goes_the_way_with_fewer_unknown_blocks():
    for first, second in [(1, 2), (2, 1)]:
        cfg = make_cfg((first, second), (3,), (4,), (4,), ())
        assert infer_flow(cfg, [100, 100, 100, None, 100]).blocks[1:4] == (0, 100, 0)


def test_branches_that_tie_give_way_together():
    assert infer_flow(make_cfg((1,), (2, 3), (4,), (4,), ()), [100, 100, 90, 90, 100]).blocks[2:4] == (50, 50)


def test_an_unlikely_edge_gets_no_flow():
    cfg = make_cfg((1, 2), (3,), (3,), (), unlikely=[(0, 1)])
    assert infer_flow(cfg, [100, None, None, 100]).blocks == (100, 0, 100, 100)


def test_a_loop_that_runs_is_entered():
    cfg = make_cfg((1, 2), (1, 2), ())
    assert infer_flow(cfg, [10, 900, 10]).edges[0, 1] > 0


def test_an_endless_loop_keeps_its_weight():
    cfg = make_cfg((1,), (2, 3), (1,), (1,))
    weights = infer_flow(cfg, [1, 100, 70, None])
    assert weights.blocks == (0, 100, 70, 30)
    assert_conserved(cfg, weights)


def test_the_entry_may_head_a_loop_and_come_late_in_the_layout():
    cfg = Cfg(make_cfg((), (1, 0)).blocks, entry=1)
    assert infer_flow(cfg, [10, 50]).edges == {(1, 1): 40, (1, 0): 10}
    assert propagate(cfg, [10, 50], head_samples=49).edges[1, 0] == 10


def test_the_largest_counts_stay_exact():
    most = 2**64 - 1
    sampled = [most, most - 1, None, most]
    assert infer_flow(DIAMOND, sampled).blocks == (most, most - 1, 1, most)
    assert propagate(DIAMOND, sampled, head_samples=most).blocks == (most + 1, most - 1, 2, most + 1)


@pytest.mark.parametrize("seed", range(4))
def test_flow_is_conserved_and_connected_on_any_graph(seed):
    rng = random.Random(seed)
    for _ in range(100):
        successors = random_successors(rng, rng.randint(2, 16))
        edges = [(block, target) for block, targets in enumerate(successors) for target in targets]
        cfg = make_cfg(*successors, unlikely=[edge for edge in edges if rng.random() < 0.1])
        sampled = random_samples(rng, len(successors))
        weights = infer_flow(cfg, sampled)
        assert_conserved(cfg, weights)

        used = nx.DiGraph([(0, 0), *(edge for edge, weight in weights.edges.items() if weight)])
        for block in set(used) - nx.descendants(used, 0) - {0}:
            assert all(successors[later] for later in nx.descendants(cfg.graph, block)), "not endless"

        flow = cheapest_flow(cfg, sampled, PROFI_COSTS)
        cheapest = profi_cost(sampled, map(flow.through, cfg.graph))
        spread_ties(flow, sampled)
        assert profi_cost(sampled, map(flow.through, cfg.graph)) == cheapest


def test_a_deep_graph_needs_no_recursion():
    size = 1500
    cfg = make_cfg(*((block + 1,) for block in range(size - 1)), ())
    sampled = [9] + [None] * (size - 1)
    assert set(infer_flow(cfg, sampled).blocks) == set(propagate(cfg, sampled, 8).blocks) == {9}
