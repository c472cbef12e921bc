"""Lines whose blocks have other numbers."""

import pytest
from support.sketches import judge, sketch_program

from samplecheck.model.program import UNOPTIMISED
from samplecheck.results.findings import Tally

TWO, ONE = "f:7:1\n 1: 1\n 1.1: 2\n 1.2: 4\n", "f:3:1\n 1: 1\n 1.1: 2\n"


@pytest.mark.parametrize(
    ("profile", "sites", "traits", "expected"),
    [
        pytest.param(TWO, "1 1.2 1.3", 0, Tally(matched=1, shifted=6), id="all by one step"),
        pytest.param(TWO, "1 1.1 1.3", 0, Tally(matched=3, missing=4), id="an optimiser kept another"),
        pytest.param(TWO, "1 1.2 1.3 1.4", 0, Tally(matched=5, missing=2), id="a new block, anywhere"),
        pytest.param(ONE, "1 1.2", 0, Tally(matched=1, missing=2), id="one, optimised"),
        pytest.param(ONE, "1 1.2", UNOPTIMISED, Tally(matched=1, shifted=2), id="one, in IR"),
    ],
)
def test_only_a_plain_renumbering_is_a_shift(profile, sites, traits, expected):
    assert judge(profile, sketch_program({"f": sites}, traits))[0].samples == expected
