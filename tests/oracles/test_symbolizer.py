import pytest
from support.fixtures import CALC, FIRST, SHAPES
from support.symbolizer import compare

BUILDS = [path for fixture in (FIRST, CALC, SHAPES) for path in fixture.builds() if path.name != "stripped"]


@pytest.mark.parametrize("path", BUILDS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_every_instruction_has_the_stack_that_llvm_symbolizer_gives(path):
    counts, differences = compare(path)
    assert differences == []
    assert counts["equal"] > 20
