"""Several targets that have the same function."""

import shutil

import pytest
from support.fixtures import CALC, SHAPES

import samplecheck


def codes(result):
    return [diagnostic.code for diagnostic in result.diagnostics]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("edit", ["edited", "swapped"])
def test_an_old_binary_does_not_hide_the_drift_of_the_new_one(order, edit):
    old, new = CALC.build("profiled"), CALC.build(edit)
    alone, both = samplecheck.check(CALC.profile, new), samplecheck.check(CALC.profile, [old, new][::order])
    drifted = [{f.name for f in result.functions if f.status == "drifted"} for result in (alone, both)]
    assert drifted[0] and drifted[0] <= drifted[1]
    assert both.samples.matched <= alone.samples.matched * 1.05
    [warning] = (
        found for found in both.diagnostics if found.code == "targets-disagree" and not found.samples
    )
    assert warning.message.startswith(f"{old} and {new} have different versions")


def test_old_ir_beside_new():
    result = samplecheck.check(CALC.profile, CALC.folder / "ir")
    assert "targets-disagree" in codes(result)
    assert result.functions[0].name == "parse_product"


@pytest.mark.parametrize("other", [CALC.build("clang-22"), CALC.build("moved"), SHAPES.build("release")])
def test_other_builds_of_the_source_and_other_programs_are_no_rivals(other):
    result = samplecheck.check(CALC.profile, [CALC.build("release"), other], min_coverage=95)
    assert result.verdict == "pass"
    assert "targets-disagree" not in codes(result)


def test_the_result_says_which_target_has_the_samples(tmp_path):
    shutil.copy(SHAPES.build("release"), tmp_path / "a")
    shutil.copy(CALC.build("release"), tmp_path / "b")
    result = samplecheck.check(CALC.profile, tmp_path, exclude="main")
    assert result.target_shares[0].path == str(tmp_path / "b")
    assert sum(share.samples for share in result.target_shares) == result.samples.total
