"""What the installed compilers make of the names in a profile. GCC16 is the path of a gcc 16."""

import pytest
from support.lookups import CASES, GCC16, build, compare


@pytest.mark.parametrize("name", CASES)
def test_the_outcomes_agree_with_the_compiler(tmp_path, name):
    case = CASES[name]
    if case.compiler == "gcc16" and not GCC16:
        pytest.skip("GCC16 names no compiler")
    compare(case, tmp_path / name, build(case, tmp_path / name, tmp_path))
