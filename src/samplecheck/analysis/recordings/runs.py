"""From the time that was spent in each block of a function to how often the block ran.

A block's samples are about its runs times its instructions. But a short block may get none, and one
that waits for memory gets far too many. Flow is conserved, so its neighbours can correct both.
"""

from collections.abc import Mapping
from itertools import pairwise
from math import sqrt

from samplecheck.analysis.recordings.keys import RESOLUTION
from samplecheck.analysis.weights.budget import Budget
from samplecheck.analysis.weights.inference.circulation import Curve
from samplecheck.analysis.weights.inference.flow import fitted_flow
from samplecheck.analysis.weights.inference.simplex import ENDLESS
from samplecheck.model.code import Block, Cfg

# A block without samples is not taken to be dead. A larger allowance makes cold code look warm.
_UNSEEN_SAMPLES = 0.03
# The multiples of a block's own estimate at which the price of a further run changes.
_BENDS = (0.25, 0.5, 0.75, 1, 1.4, 2, 4)
_MIDDLES = (_BENDS[0] * 0.625, *(sqrt(low * high) for low, high in pairwise(_BENDS)), _BENDS[-1] * 2)
# The solver takes whole numbers. This is the price of running an instruction that has no sample.
_INSTRUCTION_PRICE = 100
_UNLIKELY_PRICE = 3 * _INSTRUCTION_PRICE


def estimated_runs(block: Block, samples: Mapping[int, float]) -> int:
    """By its own samples alone."""
    return round(RESOLUTION * _samples_in(block, samples) / max(len(block.addresses), 1))


def inferred_runs(cfg: Cfg, samples: Mapping[int, float]) -> list[int]:
    """For each block. Raises `TooLarge`."""
    curves = {at: _curve(block, samples) for at, block in enumerate(cfg.blocks) if block.addresses}
    weights = fitted_flow(cfg, curves, _UNLIKELY_PRICE, Budget.for_each()).blocks
    # The graph can lack the edges of a computed jump.
    reached = set(cfg.postorder)
    return [
        weights[at] if at in reached else estimated_runs(block, samples)
        for at, block in enumerate(cfg.blocks)
    ]


def _samples_in(block: Block, samples: Mapping[int, float]) -> float:
    return sum(samples.get(address, 0) for address in block.addresses)


def _curve(block: Block, samples: Mapping[int, float]) -> Curve:
    """The slope of Poisson's negative log-likelihood, in steps.

    Many samples are less sure than Poisson has it, since instructions differ in their time. The slope is
    therefore flattened by their root, so that one stalled block cannot pull a whole path up with it.
    """
    seen, size = _samples_in(block, samples), len(block.addresses)
    estimate = RESOLUTION * (seen + _UNSEEN_SAMPLES) / size
    steepness = _INSTRUCTION_PRICE * size / sqrt(1 + seen)
    ends = [*(round(estimate * bend) for bend in _BENDS), ENDLESS]
    prices: dict[int, int] = {}
    for end, middle in zip(ends, _MIDDLES, strict=True):
        if end:
            prices.setdefault(end, round(steepness * (1 - 1 / middle)))
    return Curve([0, *prices], list(prices.values()))
