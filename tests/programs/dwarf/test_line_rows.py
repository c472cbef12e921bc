"""pyelftools is the second opinion on the line program."""

import pytest
from support.fixtures import CALC, FIRST, SHAPES
from support.line_rows import our_rows, pyelftools_rows

BUILDS = [path for fixture in (FIRST, CALC, SHAPES) for path in fixture.builds() if path.name != "stripped"]


@pytest.mark.parametrize("path", BUILDS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_rows_equal_those_of_pyelftools(path):
    expected = pyelftools_rows(path)
    assert any(expected.values())
    assert our_rows(path, expected) == expected
