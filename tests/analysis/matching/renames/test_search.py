"""Renames that come with another change, or that leave the old name in use."""

import random

import pytest
from support.fixtures import RUST
from support.sketches import codes, judge

import samplecheck
from samplecheck.results.findings import Status

LOOP = " 2.1: 90\n 3: 90\n 4: 90\n"


def successors(functions):
    return {name: function.successor for name, function in functions.items() if function.successor}


def test_a_new_signature_that_takes_a_line_less():
    findings, functions = judge(f"_Z5sweepmiPi:27:1\n{LOOP}", {"_Z5sweepmi": "1.1 2 3"})
    assert (successors(functions), codes(findings)) == (
        {"_Z5sweepmiPi": "_Z5sweepmi"},
        ["renamed-functions", "drift-under-rename"],
    )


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


def test_a_deleted_lambda_is_missing_and_the_next_takes_its_name():
    first, second = "_ZZ4worklENK3$_0clEl", "_ZZ4worklENK3$_1clEl"
    _, functions = judge(f"{first}:9:1\n 7: 9\n{second}:27:1\n{LOOP}", {first: "2.1 3 4"})
    assert (successors(functions), functions[first].status) == ({second: first}, Status.MISSING)


@pytest.mark.parametrize("seed", range(20))
def test_lambdas_are_followed_through_several_new_ones(seed):
    rng, name = random.Random(seed), "_ZZ4worklENK3$_{}clEl".format
    numbers = sorted(rng.sample(range(8), 5))
    profile = "".join(f"{name(old)}:2:1\n {old + 1}.1: 1\n {old + 1}.2: 1\n" for old in range(5))
    program = {name(new): "20" for new in range(8)}
    program |= {name(new): f"{old + 1}.1 {old + 1}.2" for old, new in enumerate(numbers)}
    expected = {name(old): name(new) for old, new in enumerate(numbers) if old != new}
    assert successors(judge(profile, program)[1]) == expected


def test_the_instances_of_a_generic_function_each_get_their_own_successor():
    result = samplecheck.check(RUST.folder / "legacy.txt", RUST.build("legacy"))
    larger = [function for function in result.functions if "larger" in function.name]
    explained = samplecheck.explain(
        RUST.folder / "legacy.txt", RUST.build("legacy"), [f.name for f in larger]
    )
    # The instance for integers has code on two lines, and that for floats on one.
    assert [(f.result.records.total, len(f.blocks[0].lines)) for f in explained.functions] == [(2, 2), (1, 1)]


def test_static_functions_of_two_moved_files_do_not_share_a_successor():
    old, new = (["_ZL4stepi.__uniq.1", "_ZL4stepi.__uniq.2"], ["_ZL4stepi.__uniq.3", "_ZL4stepi.__uniq.4"])
    _, functions = judge("".join(f"{name}:9:1\n 1: 9\n" for name in old), dict.fromkeys(new, "1"))
    assert sorted(successors(functions).values()) == new
