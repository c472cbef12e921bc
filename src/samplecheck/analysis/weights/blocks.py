"""Gives each block a sampled weight, and has inference fill in the rest."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from math import isqrt

from samplecheck.analysis.weights.counts import Counts, Sample
from samplecheck.errors import SamplecheckError
from samplecheck.model.cfg import Cfg, Edge
from samplecheck.model.explanation import MAX_PROPAGATE_ITERATIONS, Inference

_FIRMNESS = 40
_NOISE_DEVIATIONS = 2


@dataclass(frozen=True, slots=True)
class Method:
    inference: Inference = Inference.FLOW
    max_iterations: int = MAX_PROPAGATE_ITERATIONS


@dataclass(frozen=True, slots=True)
class Weighing:
    sampled: list[int | None]
    blocks: tuple[int, ...]
    edges: dict[Edge, int]


def make_method(inference: Inference | str, max_iterations: int) -> Method:
    if inference not in list(Inference):
        raise SamplecheckError(
            f"there is no inference '{inference}'", remedy=f"choose {' or '.join(Inference)}"
        )
    if max_iterations < 0:
        raise SamplecheckError("the number of iterations is negative", remedy="give 0 or more")
    return Method(Inference(inference), max_iterations)


def weigh(cfg: Cfg, function: str, counts: Counts, method: Method) -> Weighing:
    """A record holds the largest count among the instructions that have its key.

    In IR, a block gets the largest of its records, as in LLVM. In machine code, each is an upper bound.
    """
    # A check of a fresh build must not pay for importing networkx.
    from samplecheck.analysis.inference import BOUND_COSTS, infer_flow, propagate

    samples = [list(filter(None, map(counts.of, block.instructions))) for block in cfg.blocks]
    is_machine_code = cfg.blocks[cfg.entry].address is not None
    choose = min if is_machine_code else max
    sampled = [choose(sample.weight for sample in found) if found else None for found in samples]
    if method.inference is Inference.PROPAGATE:
        weights = propagate(cfg, sampled, counts.entries(function), method.max_iterations)
    elif is_machine_code:
        weights = infer_flow(cfg, sampled, BOUND_COSTS, _firmness(samples, sampled))
    else:
        weights = infer_flow(cfg, sampled)
    return Weighing(sampled, weights.blocks, weights.edges)


def _firmness(samples: list[list[Sample]], bounds: list[int | None]) -> list[int]:
    """Some block did run as often as each record says. The fewer that can have, the surer each is."""
    witnesses: dict[Hashable, set[int]] = defaultdict(set)
    for block, found in enumerate(samples):
        for count, origin in found:
            if (bounds[block] or 0) >= count - _NOISE_DEVIATIONS * isqrt(count):
                witnesses[origin].add(block)
    firmness = [0] * len(samples)
    for blocks in witnesses.values():
        for block in blocks:
            firmness[block] = max(firmness[block], _FIRMNESS // len(blocks))
    return firmness
