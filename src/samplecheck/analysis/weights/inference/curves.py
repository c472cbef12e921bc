"""What an arc costs for each amount of flow, and what several cost in series or in parallel."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import inf
from typing import NamedTuple


class Curve(NamedTuple):
    """A convex cost: each unit of flow from `bends[i]` up to `bends[i + 1]` costs `prices[i]`.

    Both ascend. All are integers, except that the first and the last bend may be infinite.
    Negative flow runs against the arc. No flow at all is always possible.
    """

    bends: list[float]
    prices: list[float]

    def reversed(self) -> "Curve":
        return Curve([-bend for bend in self.bends[::-1]], [-price for price in self.prices[::-1]])

    def inverse(self) -> "Curve":
        """Flow and price change roles."""
        is_open_below, is_open_above = self.bends[0] == -inf, self.bends[-1] == inf
        return Curve(
            [-inf] * (not is_open_below) + self.prices + [inf] * (not is_open_above),
            self.bends[is_open_below : len(self.bends) - is_open_above],
        )

    def price_at(self, flow: float) -> float:
        """That of the next unit, or of the last where there is no next."""
        return self.prices[min(bisect_right(self.bends, flow), len(self.prices)) - 1] if self.prices else 0

    def flows_at(self, price: float) -> tuple[float, float]:
        """The least and the most that it pays to carry, if each unit earns `price`."""
        return self.bends[bisect_left(self.prices, price)], self.bends[bisect_right(self.prices, price)]

    def flow_at(self, price: float) -> int:
        """Of those, the one that is nearest to none."""
        least, most = self.flows_at(price)
        return int(min(max(0, least), most))

    def steps_from(self, flow: int) -> Iterator[tuple[float, float]]:
        """Each price of carrying more than `flow`, and for how many units it holds."""
        for index in range(bisect_right(self.bends, flow), len(self.bends)):
            start, end = max(self.bends[index - 1], flow), self.bends[index]
            yield self.prices[index - 1], end - start


def in_series(curves: Sequence[Curve]) -> Curve:
    """All carry the same flow, and their prices add up."""
    low, high = max(curve.bends[0] for curve in curves), min(curve.bends[-1] for curve in curves)
    if low == high:
        return Curve([low], [])
    first: float = 0
    rises: dict[float, float] = defaultdict(int)
    for bends, prices in curves:
        start = bisect_right(bends, low)
        first += prices[start - 1]
        for index in range(start, bisect_left(bends, high)):
            rises[bends[index]] += prices[index] - prices[index - 1]
    inner = sorted(bend for bend, rise in rises.items() if rise)
    return Curve([low, *inner, high], list(accumulate(map(rises.__getitem__, inner), initial=first)))


def in_parallel(curves: Sequence[Curve]) -> Curve:
    """All have the same price, and their flows add up."""
    return in_series([curve.inverse() for curve in curves]).inverse()


def shares(flow: int, price: float, curves: Sequence[Curve]) -> Iterator[int]:
    """The cheapest way for parallel arcs to carry `flow`, whose price is `price`.

    Arcs that tie share what is left in proportion to their room.
    """
    starts = [curve.flow_at(price) for curve in curves]
    rest = flow - sum(starts)
    rooms = [
        int(min(abs(rest), abs(curve.flows_at(price)[rest > 0] - start)))
        for curve, start in zip(curves, starts, strict=True)
    ]
    all_room, given = sum(rooms) or 1, 0
    for start, room in zip(starts, accumulate(rooms), strict=True):
        due = rest * room // all_room
        yield start + due - given
        given = due
