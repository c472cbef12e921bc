"""Chooses what a terminal shows of a large function: the hot parts and the drifted ones."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import chain, zip_longest

from samplecheck.results.explain import Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import Outcome


def chosen_records(records: Sequence[Record], limit: int | None) -> list[int]:
    """The positions of some records."""
    samples = [record.samples for record in records]
    lost = [r.samples * (r.outcome not in (Outcome.MATCHED, Outcome.UNJUDGED)) for r in records]
    return _choose(samples, lost, limit)


def chosen_weights(parts: Sequence[WeightedBlock | WeightedEdge], limit: int | None) -> list[int]:
    """The positions of some blocks or edges."""
    weights = [max(part.weight, part.weight_without_drift) for part in parts]
    return _choose(weights, [abs(part.weight - part.weight_without_drift) for part in parts], limit)


def _choose(heat: list[int], drift: list[int], limit: int | None) -> list[int]:
    """All if they fit. Otherwise the most drifted and the hottest in turn, and none that is idle."""
    positions = range(len(heat))
    if limit is None or len(positions) <= limit:
        return list(positions)
    rankings = (nlargest(limit, filter(by.__getitem__, positions), by.__getitem__) for by in (drift, heat))
    in_turn = dict.fromkeys(chain.from_iterable(zip_longest(*rankings)))
    return sorted([position for position in in_turn if position is not None][:limit])
