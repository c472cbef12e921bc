"""What a repair does to sketched profiles."""

import random

import pytest
from support.profile_files import contents
from support.sketches import sketch_profile, sketch_program

from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.repair.mending import mended, settle
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.program import FLOW_SENSITIVE, NO_DISCRIMINATORS, UNOPTIMISED

CALLEES = {"a": "1", "b": "1", "c": "1"}
EVERY = frozenset()


def repair(text, functions, traits=0):
    """The counts of the repaired profile, without totals, and the first plan."""
    program = sketch_program(functions, traits)
    matching = match(sketch_profile(text), program)
    plan = Plan(matching, EVERY)
    return counts(
        settle(mended(matching, plan), lambda one: match(one, program), lambda *_: None).profile
    ), plan


def counts(profile):
    return {key: count for key, count in contents(profile).items() if isinstance(count, int)}


def test_shifted_lines_take_what_is_inlined_under_them():
    text = "f:60:1\n 1: 10\n 2: 10 a:10\n 3: b:30\n  1: 30\n 4: 10 c:10\n"
    found, plan = repair(text, {"f": "1 4>a 5=b 6>c", **CALLEES})
    assert found == {"f 1": 10, "f 4": 10, "f 4 -> a": 10, "f 5 b 1": 30, "f 6": 10, "f 6 -> c": 10}
    assert (sum(plan.recovered), sum(plan.dropped)) == (50, 0)


def test_swapped_calls():
    found, _ = repair("f:9:1\n 1: a:8\n  1: 8\n 2: 1 b:1\n", {"f": "1>b 2=a", **CALLEES})
    assert found == {"f 2 a 1": 8, "f 1": 1, "f 1 -> b": 1}


def test_a_call_that_moves_alone_takes_the_discriminator_of_its_new_place():
    text = "f:9:1\n 1: 1\n 1.1: a:4\n  1: 4\n 1.2: b:4\n  1: 4\n"
    assert repair(text, {"f": "1 1.1=a 2=b", **CALLEES})[0] == {"f 1": 1, "f 1.1 a 1": 4, "f 2 b 1": 4}


def test_renumbered_discriminators():
    assert repair("f:7:1\n 1.1: 3\n 1.2: 4\n", {"f": "1.2 1.3"})[0] == {"f 1.2": 3, "f 1.3": 4}


@pytest.mark.parametrize("traits", [NO_DISCRIMINATORS, FLOW_SENSITIVE])
def test_discriminators_that_were_not_compared_stay(traits):
    found, _ = repair("f:9:1\n 1.4096: a:9\n  1: 9\n", {"f": "3=a", **CALLEES}, traits)
    assert found == {"f 3.4096 a 1": 9}


def test_the_record_of_a_deleted_line_is_dropped_and_new_code_gets_nothing():
    text = "f:37:1\n 1: 10 a:10\n 2: 7\n 3: 10 b:10\n 4: 10 c:10\n"
    found, plan = repair(text, {"f": "1>a 2>b 3>c 4 5", **CALLEES})
    assert {key: count for key, count in found.items() if "->" not in key} == {
        "f 1": 10,
        "f 2": 10,
        "f 3": 10,
    }
    assert sum(plan.dropped) == 7


def test_an_inlinee_whose_call_is_gone_joins_its_own_profile():
    found, plan = repair("f:9:1\n 1: 1\n 2: a:8\n  1: 8\n", {"f": "1 2", **CALLEES}, UNOPTIMISED)
    assert (found, sum(plan.dropped)) == ({"f 1": 1, "a 1": 8}, 0)


def test_a_rename_reaches_headers_inlinees_and_call_targets():
    body = "{0}1: 9 a:9\n{0}2: 9 b:9\n{0}3: 9 c:9\n"
    text = f"f:36:1\n 1: 9 old:9\n 2: old:27\n{body.format('  ')}old:27:9\n{body.format(' ')}"
    found, plan = repair(text, {"f": "1>new 2=new", "new": "1>a 2>b 3>c", **CALLEES})
    assert found == counts(sketch_profile(text.replace("old", "new")))
    assert sum(plan.recovered) == 54


def test_a_function_that_the_targets_lack_stays_with_all_that_is_inlined_into_it():
    inlined = "{0}1: 5 a:5\n{0}2: 5 b:5\n"
    text = f"elsewhere:10:1\n 7: f:10\n{inlined.format('  ')}f:10:1\n{inlined.format(' ')}"
    found, _ = repair(text, {"f": "3>a 4>b", **CALLEES})
    assert {key for key in found if "->" not in key} == {"elsewhere 7 f 1", "elsewhere 7 f 2", "f 3", "f 4"}


@pytest.mark.parametrize(
    ("text", "program", "reason"),
    [
        ("f:30:1\n 101: 10\n 140: 10\n 177: 10\n", {"f": "0 1 2 5 6", "g@30": "1"}, "rewritten"),
        (
            "f:4:1\n 1: 1\n 4: 1 a:1\n 5: 1 b:1\n 6: 1 c:1\n",
            {"f@10": "1", "f@50": "7>a 8>b 9>c"},
            "share its name",
        ),
    ],
)
def test_weak_evidence_leaves_a_function_alone(text, program, reason):
    assert repair(text, program | CALLEES)[0] == counts(sketch_profile(text))
    function, *_ = match(sketch_profile(text), sketch_program(program | CALLEES)).functions.every
    assert reason in function.placement.weakness


@pytest.mark.parametrize("seed", range(40))
def test_inserted_lines_are_undone_exactly_and_a_second_repair_has_nothing_to_do(seed):
    rng = random.Random(seed)
    offsets = sorted(rng.sample(range(1, 90), 40))
    callees = {offset: f"callee{offset}" for offset in offsets[::3]}
    edits = {at: rng.randint(1, 5) for at in rng.sample(sorted(callees), 2)}
    moved = {offset: offset + sum(lines for at, lines in edits.items() if at <= offset) for offset in offsets}

    def profile(places):
        rows = (
            f" {places[at]}: {callees[at]}:{at}\n  1: {at}\n" if at in callees else f" {places[at]}: {at}\n"
            for at in offsets
        )
        return "f:1:1\n" + "".join(rows)

    sites = " ".join(f"{moved[at]}={callees[at]}" if at in callees else str(moved[at]) for at in offsets)
    program = {"f": sites, **dict.fromkeys(callees.values(), "1")}
    found, _ = repair(profile({offset: offset for offset in offsets}), program)
    wanted = counts(sketch_profile(profile(moved)))
    # Between two calls, a line without one can fit on either side of the edit.
    assert {key for key in wanted if "callee" in key} <= found.keys()
    assert len(wanted.items() - found.items()) <= 4
    assert repair(profile(moved), program)[1].is_empty


@pytest.mark.parametrize(
    ("sites", "keys"),
    [
        pytest.param("1 2.1 3>b 4 5 6>a 7>c 8 10", "1 2.1 6 3 4 5 7 8 10", id="a call moves past an if"),
        pytest.param("1 2.1 3>a 4>b 5 6 7 9", "1 2.1 3 4 5 6 - 7 9", id="a call near the end is deleted"),
        pytest.param(
            "1 2 3.1 5>a 6>b 7 8 9>c 10 12", "1 3.1 5 6 7 8 9 10 12", id="braces get their own lines"
        ),
    ],
)
def test_lines_without_calls_follow_an_edit_beside_them(sites, keys):
    """The count of each record is its position."""
    text = "f:45:1\n 1: 1\n 2.1: 2\n 3: 3 a:3\n 4: 4 b:4\n 5: 5\n 6: 6\n 7: 7 c:7\n 8: 8\n 10: 9\n"
    found, _ = repair(text, {"f": sites, **CALLEES}, UNOPTIMISED)
    places = {count: key[2:] for key, count in found.items() if "->" not in key}
    assert [places.get(count, "-") for count in range(1, 10)] == keys.split()


def test_braces_that_have_lost_their_code_keep_their_records():
    text = "f:15:1\n 1: 1\n 2: 2 a:2\n 4: 3 b:3\n 5: 4 c:4\n 7: 5\n"
    found, _ = repair(text, {"f": "3>a 5>b 6>c", **CALLEES})
    assert (found["f 1"], found["f 8"]) == (1, 5)


def test_a_deleted_lambda_gives_nothing_to_the_one_that_takes_its_name():
    first, second = "_ZZ4worklENK3$_0clEl", "_ZZ4worklENK3$_1clEl"
    text = f"{first}:9:1\n 7: 9\n{second}:6:1\n 2.1: 1\n 3: 2\n 4: 3\n"
    found, plan = repair(text, {first: "2.1 3 4"})
    assert (found, sum(plan.dropped)) == ({f"{first} 2.1": 1, f"{first} 3": 2, f"{first} 4": 3}, 9)


def test_a_last_line_that_the_optimiser_has_removed_keeps_its_records():
    text = "f:99:1\n 3: 40\n 3: a:40\n  1: 40\n 8: 0\n 8: gone:19\n  1: 19\n"
    found, plan = repair(text, {"f": "3=a", **CALLEES})
    assert plan.is_empty and found["f 8 gone 1"] == 19
