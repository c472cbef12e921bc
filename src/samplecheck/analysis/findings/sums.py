"""Counts by function and by outcome, in columns."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.outcomes import (
    GONE,
    MATCHED,
    NO_CODE,
    NO_DEBUG_INFO,
    NO_LINE,
    OUTCOME_COUNT,
    RENAMED,
    SHIFTED,
    WRONG_CALLEE,
)
from samplecheck.model.profile import unsigned
from samplecheck.results.findings import Tally

# The cells of a function add up within 63 bits for as long as each stays below this.
_LARGEST_CELL: Final = 1 << 58


class Sums:
    """What would overflow a cell is kept aside as a Python integer, so no sum wraps."""

    def __init__(self, functions: i64) -> None:
        self._cells: vec[i64] = vec[i64]([0] * (functions * OUTCOME_COUNT))
        self._excess: dict[int, int] = {}
        # Many functions have the same counts, so they share their tallies. Most have only matches.
        self._all_matched: dict[int, Tally] = {}
        self._tallies: dict[tuple[int, ...], Tally] = {}

    def add(self, function: i64, outcome: i64, count: i64) -> None:
        """`count` is stored as in a profile."""
        cell = function * OUTCOME_COUNT + outcome
        if 0 <= count < _LARGEST_CELL - self._cells[cell]:
            self._cells[cell] += count
        else:
            self._excess[cell] = self._excess.get(cell, 0) + unsigned(count)

    def of(self, function: i64, outcome: i64) -> int:
        return self.between(function, outcome, outcome + 1)

    def between(self, function: i64, first: i64, end: i64) -> int:
        """Over a range of outcomes."""
        start = function * OUTCOME_COUNT
        total: i64 = 0
        for cell in range(start + first, start + end):
            total += self._cells[cell]
        if not self._excess:
            return total
        return int(total) + sum([self._excess.get(at, 0) for at in range(start + first, start + end)])

    def lost(self, function: i64) -> int:
        return self.between(function, NO_CODE, NO_DEBUG_INFO)

    def unjudged(self, function: i64) -> int:
        return self.between(function, NO_DEBUG_INFO, OUTCOME_COUNT)

    def total(self, function: i64) -> int:
        return self.between(function, MATCHED, OUTCOME_COUNT)

    def by_outcome(self) -> list[int]:
        """Over all functions."""
        sums = [0] * OUTCOME_COUNT
        for cell in range(i64(len(self._cells))):
            if self._cells[cell]:
                sums[cell % OUTCOME_COUNT] += int(self._cells[cell])
        for at, excess in self._excess.items():
            sums[at % OUTCOME_COUNT] += excess
        return sums

    def tally(self, function: i64) -> Tally:
        matched = self.of(function, MATCHED)
        if matched == self.total(function):
            if matched not in self._all_matched:
                self._all_matched[matched] = Tally(matched)
            return self._all_matched[matched]
        counts = [self.of(function, outcome) for outcome in range(OUTCOME_COUNT)]
        key = tuple(counts)
        if key not in self._tallies:
            self._tallies[key] = tally_of(counts)
        return self._tallies[key]


def tally_of(counts: list[int]) -> Tally:
    """Takes a count for each outcome."""
    missing, unjudged = counts[NO_CODE] + counts[GONE], counts[NO_DEBUG_INFO] + counts[NO_LINE]
    return Tally(counts[MATCHED], counts[SHIFTED], counts[WRONG_CALLEE], counts[RENAMED], missing, unjudged)
