"""Propagation against LLVM's, weight for weight, and flow against profi, cost for cost."""

import random

import networkx as nx
import pytest
from support import opt
from support.cfgs import assert_conserved, make_cfg, profi_cost, random_samples, random_successors
from support.fixtures import CALC, SHAPES
from support.ir import function_with, module

import samplecheck
from samplecheck.analysis.weights.inference.flow import PROFI_COSTS, cheapest_flow, infer_flow
from samplecheck.analysis.weights.inference.propagation import propagate
from samplecheck.model.code import Weights
from samplecheck.programs.reader import read_program

FUNCTIONS = 300


def random_functions(seed, tmp_path):
    rng = random.Random(seed)
    functions, code, profile = {}, [], []
    for index in range(FUNCTIONS):
        name, size, head = f"f{index}", rng.randint(2, 24), rng.choice([0, 3, 900])
        successors, sampled = random_successors(rng, size), random_samples(rng, size)
        functions[name] = make_cfg(*successors), sampled, head
        code.append(function_with(name, successors))
        profile.append(f"{name}:1000:{head}\n")
        profile += [f" {block + 1}: {count}\n" for block, count in enumerate(sampled) if count is not None]
    (tmp_path / "profile.txt").write_text("".join(profile))
    return functions, tmp_path / "profile.txt", module("".join(code))


def as_metadata(cfg, weights):
    """LLVM adds 1 to each weight, and writes none for a branch whose weights are all 0."""
    branches = [[weights.edges[i, target] for target in b.successors] for i, b in enumerate(cfg.blocks)]
    return [[w + 1 for w in branch] if len(branch) > 1 and any(branch) else None for branch in branches]


@pytest.mark.parametrize("version", opt.VERSIONS)
@pytest.mark.parametrize("iterations", [100, 5, 2])
def test_propagation_on_random_graphs(version, iterations, tmp_path):
    functions, profile, ir = random_functions(iterations, tmp_path)
    theirs = opt.annotations(version, profile, ir, f"-sample-profile-max-propagate-iterations={iterations}")
    for name, (cfg, sampled, head) in functions.items():
        assert as_metadata(cfg, propagate(cfg, sampled, head, iterations)) == theirs[name][1], name


def compare_propagation(version, profile, module_path, scratch):
    """Return the number of branches that were compared."""
    flat = opt.flatten(version, profile, scratch / "flat.txt")
    theirs = opt.annotations(version, flat, module_path.read_text())
    explained = {
        f.result.name: f for f in samplecheck.explain(flat, module_path, inference="propagate").functions
    }
    compared = 0
    for function in read_program([str(module_path)]).ir_modules[0].functions:
        if function.symbol in explained:
            cfg = function.body.cfg()
            edges = {(edge.source, edge.target): edge.weight for edge in explained[function.symbol].edges}
            ours = as_metadata(cfg, Weights((), edges))
            # An invoke has two successors too, but carries a call count.
            pairs = [
                (a, b)
                for a, b, c in zip(ours, theirs[function.symbol][1], cfg.blocks, strict=True)
                if b or not c.unlikely
            ]
            assert [a for a, _ in pairs] == [b for _, b in pairs], function.symbol
            compared += sum(1 for _, b in pairs if b)
    return compared


@pytest.mark.parametrize("version", opt.VERSIONS)
@pytest.mark.parametrize(("fixture", "source"), [(CALC, "calc.c"), (SHAPES, "shapes.cpp")])
def test_propagation_on_real_code(version, fixture, source, tmp_path):
    ir = opt.loader_input(version, fixture.source() / source, fixture.profile, tmp_path / "in.ll")
    assert compare_propagation(version, fixture.profile, ir, tmp_path) > 0


def profi_blocks(cfg, entry_count, branches):
    """Every block's weight, from those that `opt` prints."""

    def through(block):
        return (entry_count if block == 0 else 0) + sum(edge(p, block) for p in cfg.graph.pred[block])

    def edge(source, target):
        successors = cfg.blocks[source].successors
        if len(successors) == 1:
            return through(source)
        return sum(w for s, w in zip(successors, branches[source] or (), strict=False) if s == target)

    return [through(block) for block in cfg.graph]


@pytest.mark.parametrize("version", opt.VERSIONS)
def test_flow_costs_what_profi_does(version, tmp_path):
    functions, profile, ir = random_functions(version, tmp_path)
    theirs = opt.annotations(
        version, profile, ir, "-sample-profile-use-profi", "-sample-profile-join-islands=false"
    )
    compared = 0
    for name, (cfg, sampled, head) in functions.items():
        assert_conserved(cfg, infer_flow(cfg, sampled))
        entry_count, branches = theirs[name]
        # Profi drops endless loops, which we keep. `opt` prints head + 1 for an entry flow of 0.
        endless = any(len(c) > 1 or cfg.graph[min(c)] for c in nx.attracting_components(cfg.graph))
        if endless or not cfg.graph[0] or entry_count in (-1, head + 1):
            continue
        flow = cheapest_flow(cfg, sampled, PROFI_COSTS)
        ours = profi_cost(sampled, map(flow.through, cfg.graph))
        assert ours == profi_cost(sampled, profi_blocks(cfg, entry_count, branches)), name
        compared += 1
    assert compared > FUNCTIONS // 4
