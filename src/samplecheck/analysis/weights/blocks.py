"""Gives each block a sampled weight, and has inference fill in the rest."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isqrt

from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.counts import Counts, Sample
from samplecheck.analysis.weights.inference.flow import BOUND_COSTS, Leeway, infer_flow
from samplecheck.errors import SamplecheckError
from samplecheck.model.code import Cfg, Edge
from samplecheck.results.explain import MAX_PROPAGATE_ITERATIONS, Inference

_FIRMNESS = 40
# Two counts are taken for the same if they differ by no more than sampling noise and a fiftieth.
_NOISE_DEVIATIONS = 2
_BIAS_DIVISOR = 50


@dataclass(frozen=True, slots=True)
class Weighing:
    sampled: list[int | None]
    blocks: tuple[int, ...]
    edges: dict[Edge, int]


@dataclass(frozen=True, slots=True)
class Method:
    """How one report weighs its functions. By default they share one budget."""

    inference: Inference = Inference.FLOW
    max_iterations: int = MAX_PROPAGATE_ITERATIONS
    budget: Budget = field(default_factory=Budget)
    paid_for: dict[tuple[str, Counts], tuple[Cfg, Weighing]] = field(default_factory=dict)
    """Many functions may be inlined into one large body, which must not use up a shared budget."""


def make_method(inference: Inference | str, max_iterations: int) -> Method:
    """For `explain`, which weighs every function that it is asked for, however many."""
    if inference not in list(Inference):
        raise SamplecheckError(
            f"there is no inference '{inference}'", remedy=f"choose {' or '.join(Inference)}"
        )
    if max_iterations < 0:
        raise SamplecheckError("the number of iterations is negative", remedy="give 0 or more")
    return Method(Inference(inference), max_iterations, Budget.for_each())


def weigh(cfg: Cfg, function: str, counts: Counts, method: Method) -> Weighing:
    """Raises `TooLarge` if the method's budget does not allow it."""
    known_cfg, weighing = method.paid_for.get((function, counts), (None, None))
    if weighing is None or known_cfg != cfg:
        method.budget.take_graph(cfg)
        samples = [counts.of_block(block) for block in cfg.blocks]
        weighing = weigh_samples(cfg, samples, counts.entries(function), method)
        if method.budget.is_shared:
            method.paid_for[function, counts] = cfg, weighing
    return weighing


def weigh_samples(cfg: Cfg, samples: list[list[Sample]], entries: int, method: Method) -> Weighing:
    """A record holds the largest count among the instructions that have its key.

    In IR, a block gets the largest of its records, as in LLVM. In machine code, each is an upper bound.
    """
    is_machine_code = cfg.blocks[cfg.entry].address is not None
    choose = min if is_machine_code else max
    sampled = [choose([sample.weight for sample in found]) if found else None for found in samples]
    if method.inference is Inference.PROPAGATE:
        from samplecheck.analysis.weights.inference.propagation import propagate

        # Finding dominators is quadratic at worst, too.
        method.budget.take_network(len(cfg.blocks), cfg.graph.number_of_edges())
        weights = propagate(cfg, sampled, entries, method.max_iterations)
    elif is_machine_code:
        # A block that no record vouches for may weigh anything up to its bound, so it aims for half.
        leeway = [
            Leeway(
                firmness, headroom=0 if firmness else (bound or 0) // 2, has_rivals=0 < firmness < _FIRMNESS
            )
            for firmness, bound in zip(_firmness(samples, sampled), sampled, strict=True)
        ]
        aims = [bound and bound - one.headroom for bound, one in zip(sampled, leeway, strict=True)]
        weights = infer_flow(cfg, aims, BOUND_COSTS, leeway, method.budget)
    else:
        weights = infer_flow(cfg, sampled, budget=method.budget)
    return Weighing(sampled, weights.blocks, weights.edges)


def _firmness(samples: list[list[Sample]], bounds: list[int | None]) -> list[int]:
    """Some block did run as often as each record says. The fewer that can have, the surer each is.

    A record that a sure block accounts for says nothing about the others that have its key.
    """
    witnesses: dict[int, set[int]] = defaultdict(set)
    for block, found in enumerate(samples):
        for sample in found:
            excess = sample.weight - (bounds[block] or 0) - sample.weight // _BIAS_DIVISOR
            if excess <= 0 or excess <= _NOISE_DEVIATIONS * isqrt(sample.weight):
                witnesses[sample.origin].add(block)
    sure = {block for blocks in witnesses.values() if len(blocks) == 1 for block in blocks}
    firmness = [_FIRMNESS * (block in sure) for block in range(len(samples))]
    for blocks in filter(sure.isdisjoint, witnesses.values()):
        for block in blocks:
            firmness[block] = max(firmness[block], _FIRMNESS // len(blocks))
    return firmness


def direct_edges(cfg: Cfg, edges: Mapping[Edge, int]) -> Counter[Edge]:
    """The edges without the dispatch blocks, which have no code to show.

    A profile does not say which jump leads to which target, so the heaviest of each are paired.
    """
    hubs = {index for index, block in enumerate(cfg.blocks) if block.is_dispatch}
    direct = Counter({edge: weight for edge, weight in edges.items() if hubs.isdisjoint(edge)})
    for hub in sorted(hubs):
        jumps = sorted((edges.get((at, hub), 0), at) for at, to in enumerate(cfg.targets) if hub in to)
        targets = sorted((edges.get((hub, target), 0), target) for target in cfg.targets[hub])
        while jumps and targets:
            (leaving, source), (arriving, target) = jumps.pop(), targets.pop()
            direct[source, target] += min(leaving, arriving)
            if leaving > arriving:
                jumps.append((leaving - arriving, source))
            elif arriving > leaving:
                targets.append((arriving - leaving, target))
    return direct
