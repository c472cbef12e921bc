import random

import pytest

from samplecheck.analysis.findings.totals import Sums, tally_of
from samplecheck.analysis.matching.outcomes import OUTCOME_COUNT

FUNCTIONS = 4


@pytest.mark.parametrize("bits", [8, 57, 58, 63, 64])
def test_sums_are_exact_however_large_the_counts(bits):
    rng = random.Random(bits)
    sums, expected = Sums(FUNCTIONS), [[0] * OUTCOME_COUNT for _ in range(FUNCTIONS)]
    for _ in range(1000):
        function, outcome = rng.randrange(FUNCTIONS), rng.randrange(OUTCOME_COUNT)
        count = rng.getrandbits(bits)
        expected[function][outcome] += count
        sums.add(function, outcome, count - (count >> 63 << 64))  # a profile stores it in 64 signed bits
    assert sums.by_outcome() == [sum(column) for column in zip(*expected, strict=True)]
    for function, counts in enumerate(expected):
        assert sums.total(function) == sum(counts)
        assert sums.tally(function) == tally_of(counts)
