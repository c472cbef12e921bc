"""Renames that come with another change, or that leave the old name in use."""

import pytest
from support.sketches import codes, judge

from samplecheck.results.findings import Status

LOOP = " 2.1: 90\n 3: 90\n 4: 90\n"


def successors(functions):
    return {name: function.successor for name, function in functions.items() if function.successor}


def test_a_new_signature_that_takes_a_line_less():
    findings, functions = judge(f"_Z5sweepmiPi:27:1\n{LOOP}", {"_Z5sweepmi": "1.1 2 3"})
    assert (successors(functions), codes(findings)) == ({"_Z5sweepmiPi": "_Z5sweepmi"}, ["renamed-functions"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_Z4stepi", "_ZL4stepi"),
        ("_ZN2nsL4stepEi", "_ZN2ns4stepEi"),
        ("_ZL4stepi", "_ZN12_GLOBAL__N_14stepEi"),
    ],
)
def test_a_changed_linkage_has_its_own_cause(old, new):
    findings, functions = judge(f"{old}:9:1\n 1: 9\n", {new: "1"})
    assert (successors(functions), codes(findings)) == ({old: new}, ["linkage-changed"])


@pytest.mark.parametrize("types", [("3$_0", "3$_1", "3$_2"), ("UllE_", "UllE0_", "UllE1_")])
def test_a_new_lambda_renumbers_the_later_ones_and_the_templates_that_take_them(types):
    first, second, third = (f"_ZZ4worklENK{type}clEl" for type in types)
    each = [f"_Z4eachIZ4worklE{type}EvlT_" for type in types]
    profile = (
        f"{first}:9:1\n 1: 3\n 2: 3\n 3: 3\n{second}:9:1\n 1.1: 4\n 1.2: 4\n 2: 1\n{each[0]}:1:1\n 1: 1\n"
    )
    program = {first: "0", second: "1 2 3", third: "1.1 1.2 2", **dict.fromkeys(each, "1")}
    findings, functions = judge(profile, program)
    assert successors(functions) == {first: second, second: third, each[0]: each[1]}
    assert codes(findings) == ["lambdas-renumbered"]


def test_an_edited_lambda_is_not_its_unsampled_neighbour():
    first, second = "_ZZ4worklENK3$_0clEl", "_ZZ4worklENK3$_1clEl"
    _, functions = judge(f"{first}:27:1\n{LOOP}", {first: "3.1 4 5", second: "0 1"})
    assert functions[first].status is Status.DRIFTED
