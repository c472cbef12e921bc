"""A call that leaves its line by itself, in a profile without zero records or call targets."""

import random

import pytest
from support.sketches import codes, judge, sketch_profile, sketch_program

from samplecheck.analysis.matching.matcher import match
from samplecheck.model.program import UNOPTIMISED
from samplecheck.results.findings import Status, Tally

LOOP = "  1: 10\n  2.1: 30\n  3: 30\n"
PROFILE = f"top:100:1\n 1: 10\n 2: crunch:70\n{LOOP} 3: 10\n 4: 10\n"
CALLEES = {"crunch": "1 2.1 3", "get": "1"}
# So many fresh functions make an edit to any one of them unlikely.
CROWD = {f"other{number}": "1" for number in range(300)}
CROWD_PROFILE = "".join(f"{name}:0:0\n 1: 0\n" for name in CROWD)


@pytest.mark.parametrize("call", ["=", ">"])
def test_a_call_that_swapped_places_with_the_next_statement(call):
    findings, functions = judge(PROFILE + CROWD_PROFILE, {"top": f"1 2 3{call}crunch 4", **CALLEES, **CROWD})
    assert findings.samples == Tally(matched=20, shifted=80)
    assert (functions["top"].status, functions["crunch"].status) == (Status.DRIFTED, Status.FRESH)


@pytest.mark.parametrize("lines", [1, 30])
def test_a_comment_above_the_only_call_of_a_wrapper(lines):
    profile = "wrap:50:1\n 1: get:50\n  1: 50\n" + CROWD_PROFILE
    findings, functions = judge(profile, {"wrap": f"{1 + lines}=get", **CALLEES, **CROWD})
    assert findings.samples == Tally(shifted=50)
    assert functions["wrap"].explanation.startswith(
        f"sampled lines moved down by {lines}, the first at a.c:11"
    )


def test_one_of_two_calls_on_a_line_moves_as_a_macro_argument_does():
    profile = f"top:90:1\n 1: 10\n 1.1: get:10\n  1: 10\n 1.2: crunch:70\n{LOOP}"
    findings, functions = judge(profile, {"top": "1 1.1=get 2=crunch", **CALLEES})
    assert findings.samples == Tally(matched=20, shifted=70)
    assert functions["top"].explanation.startswith("the call to crunch moved from a.c:11 to line 12")


def test_a_call_with_another_discriminator_is_lost():
    findings, functions = judge(PROFILE, {"top": "1 2 2.1=crunch 3 4", **CALLEES})
    assert findings.samples == Tally(matched=30, shifted=70)
    assert "another discriminator" in functions["top"].explanation


@pytest.mark.parametrize("sites", ["1 2 3 4", "1 3 4"])
def test_an_inlinee_whose_call_is_gone_is_lost(sites):
    findings, functions = judge(PROFILE, {"top": sites, **CALLEES})
    assert findings.samples == Tally(matched=30, missing=70)
    assert functions["top"].explanation.startswith("a.c:12 no longer calls crunch")


@pytest.mark.parametrize(
    ("traits", "expected", "code"),
    [
        (0, Tally(matched=95, unjudged=5, in_doubt=5), "vanished-calls"),
        (UNOPTIMISED, Tally(matched=95, missing=5), "source-drift"),
    ],
)
def test_only_optimised_code_can_lose_all_trace_of_an_accessor(traits, expected, code):
    profile = "top:100:1\n 1: 95\n 1: get:5\n  1: 5\n"
    findings, _ = judge(profile, sketch_program({"top": "1", **CALLEES}, traits))
    assert (findings.samples, codes(findings)) == (expected, [code])


def test_an_accessor_that_vanished_is_not_a_distant_call_that_never_ran():
    profile = "top:100:1\n 1: 95\n 1: get:5\n  1: 5\n"
    _, functions = judge(profile, {"top": "1 20=get 30=get", **CALLEES})
    assert functions["top"].status is Status.FRESH


def test_a_call_that_was_merged_to_line_zero_is_not_gone():
    findings, functions = judge(PROFILE, {"top@10": "1 2 3 4 65526=crunch", **CALLEES})
    assert (findings.samples, functions["top"].status) == (
        Tally(matched=30, unjudged=70, in_doubt=70),
        Status.FRESH,
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_swap_of_a_call_with_its_neighbour_is_recovered(seed):
    rng = random.Random(seed)
    offsets = sorted(rng.sample(range(1, 60), 20))
    callees = {offset: f"callee{offset}" for offset in rng.sample(offsets[:-1], 6)}
    first = rng.choice(sorted(callees))
    second = offsets[offsets.index(first) + 1]
    places = {offset: offset for offset in offsets} | {first: second, second: first}
    profile = "f:1:1\n" + "".join(
        f" {at}: {callees[at]}:9\n  1: 9\n" if at in callees else f" {at}: 9\n" for at in offsets
    )
    sites = " ".join(f"{places[at]}={callees[at]}" if at in callees else str(places[at]) for at in offsets)
    matching = match(
        sketch_profile(profile), sketch_program({"f": sites, **dict.fromkeys(callees.values(), "1")})
    )
    assert {at: matching.functions.every[0].placement.new_offset(at) for at in offsets} == places


def test_a_kernels_own_underscored_function_is_a_callee_like_any_other():
    program = {"top": "1 2 3=__crunch 4", "__crunch": CALLEES["crunch"]}
    assert judge(PROFILE.replace("crunch", "__crunch"), program)[0].samples.shifted == 80


def test_two_inlined_calls_that_the_profiled_build_merged_have_not_moved():
    program = sketch_program({"top": "1 2 2.1>crunch 2.2>crunch 3 4", **CALLEES}, UNOPTIMISED)
    findings, functions = judge(PROFILE, program)
    assert (findings.samples.lost, functions["top"].status) == (0, Status.FRESH)


def test_a_tail_call_that_had_the_line_of_its_condition_has_not_moved():
    program = sketch_program({"top": "1 3 5 6>get 8 10", **CALLEES}, UNOPTIMISED)
    profile = "top:50:1\n 1: 10\n 3: 10\n 5: 10 get:10\n 8: 10\n 10: 10\n"
    assert judge(profile, program)[0].samples == Tally(matched=50)


@pytest.mark.parametrize(
    ("sites", "expected"),
    [
        # Lines 3 and 4 traded places, so the inlinee's 80 samples and the 10 of line 4 have moved.
        ("1 2 3>* 4=crunch 6 8", Tally(matched=40, shifted=90)),
        ("1 2 3>* 4 6 8", Tally(matched=130)),
    ],
)
def test_an_indirect_call_explains_an_inlinee_unless_that_is_on_the_next_line(sites, expected):
    profile = "top:130:1\n 1: 10\n 2: 10\n 3: crunch:80\n  1: 40\n  2.1: 40\n 4: 10\n 6: 10\n 8: 10\n"
    assert judge(profile, {"top": sites, **CALLEES})[0].samples == expected


def test_an_accessor_that_each_build_kept_on_another_line_has_not_moved():
    profile = "top:50:1\n 2: 10\n 2.1: get:10\n  1: 10\n 3: 10\n 5: 10\n 6: 10\n" + CROWD_PROFILE
    functions = judge(profile, {"top": "2 2.1 3 5 5.2=get 6", **CALLEES, **CROWD})[1]
    assert functions["top"].status is Status.FRESH
