"""Lines that are in place but call something else, and what merely looks like that."""

import pytest
from support.sketches import judge, sketch_program

from samplecheck.results.findings import Status, Tally

CALLEES = {"a": "1", "b": "1", "c": "1"}
CALLED = "f:30:1\n 1: 10\n 2: 9 a:9\n 4: 1 b:1\n 5: 10\n"
INLINED = "f:30:1\n 1: 10\n 2: a:9\n  1: 9\n 4: b:1\n  1: 1\n 5: 10\n"


@pytest.mark.parametrize("profile", [CALLED, INLINED])
@pytest.mark.parametrize("now", [">", "="])
def test_swapped_arms(profile, now):
    findings, functions = judge(profile, {"f": f"1 2{now}b 4{now}a 5", **CALLEES})
    assert findings.samples == Tally(matched=20, wrong_callee=10)
    assert (functions["f"].status, functions["f"].lost_samples) == (Status.DRIFTED, 10)
    assert functions["f"].explanation.startswith("a.c:12 now calls b, not a")


def test_swapped_arms_of_which_one_never_ran():
    findings, _ = judge("f:29:1\n 1: 10\n 2: 9 a:9\n 5: 10\n", {"f": "1 2>b 4>a 5", **CALLEES})
    assert findings.samples == Tally(matched=20, wrong_callee=9)


def test_a_replaced_callee():
    findings, _ = judge(CALLED + "c:0:0\n 1: 0\n", {"f": "1 2>c 4>b 5", **CALLEES})
    assert findings.samples == Tally(matched=21, wrong_callee=9)


@pytest.mark.parametrize(
    "line",
    [
        pytest.param("2=a", id="inlined"),
        pytest.param("2", id="inlined to nothing, or tail-merged"),
        pytest.param("2>* 2=c", id="promoted to another target"),
        pytest.param("2>memcpy", id="a library call that the optimiser made"),
        pytest.param("2>a.constprop.0", id="a clone"),
        pytest.param("2>alias_of_a", id="an alias"),
    ],
)
def test_what_an_optimiser_does_to_a_call_is_no_drift(line):
    program = sketch_program({"f": f"1 {line} 4>b 5", **CALLEES})
    program.add_aliases(["a", "alias_of_a"])
    findings, functions = judge(CALLED, program)
    assert findings.samples == Tally(matched=30)
    assert functions["f"].status is Status.FRESH


def test_constructor_variants_are_one_callee():
    findings, _ = judge("f:5:1\n 1: 5 _ZN1AC2Ev:5\n", {"f": "1>_ZN1AC4Ev", "_ZN1AC2Ev": "0"})
    assert findings.samples == Tally(matched=5)


def test_a_jump_into_the_cold_part_is_no_call():
    findings, _ = judge("f:5:1\n 1: 5 f.cold:5\n", {"f": "1>a", **CALLEES})
    assert findings.samples == Tally(matched=5)


def test_builds_may_keep_different_inlined_calls_of_one_line():
    findings, _ = judge(INLINED, {"f": "1 2=c 4=b 5", **CALLEES})
    assert findings.samples == Tally(matched=21, unjudged=9, in_doubt=9)
