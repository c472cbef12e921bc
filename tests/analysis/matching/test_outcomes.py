"""Which outcome a record gets, and which function is blamed for it."""

import pytest
from support.sketches import codes, judge, sketch_profile, sketch_program

from samplecheck.analysis.matching.matcher import match
from samplecheck.model.program import GCC_DISCRIMINATORS, NO_DISCRIMINATORS
from samplecheck.model.targets import Gap
from samplecheck.results.findings import Shift, Status, Tally

NESTED = """
outer:100:1
 1: 10
 2: 10 first:10
 3: inner:60
  1: 30
  2: 30
 5: 20 last:20
"""
CALLEES = {"inner": "1 2", "first": "0", "last": "0"}


@pytest.mark.parametrize("call", ["3=inner", "3>inner"])
def test_other_inlining_is_no_loss(call):
    findings, _ = judge(NESTED, {"outer": f"1 2>first {call} 5>last", **CALLEES})
    assert findings.samples == Tally(matched=100)
    assert findings.diagnostics == ()


def test_copies_of_a_function_are_pooled():
    _, functions = judge(
        NESTED + "inner:7:1\n 1: 3\n 2: 4\n", {"outer": "1 2>first 3=inner 5>last", **CALLEES}
    )
    assert functions["inner"].samples == Tally(matched=67)
    assert functions["inner"].records == Tally(matched=4)


def test_a_moved_call_site_is_the_callers_loss():
    findings, functions = judge(NESTED, {"outer": "1 2>first 6=inner 8>last", **CALLEES})
    assert findings.samples == Tally(matched=20, shifted=80)
    assert (functions["outer"].status, functions["outer"].lost_samples) == (Status.DRIFTED, 80)
    assert (functions["inner"].status, functions["inner"].lost_samples) == (Status.FRESH, 0)
    assert functions["outer"].explanation == (
        "sampled lines moved down by 3, the first at a.c:13; 80.0% of all samples lost"
    )


def test_a_function_that_is_gone_stays_in_the_denominator_with_what_was_inlined_into_it():
    findings, functions = judge(NESTED + "other:300:1\n 1: 300\n", {"other": "1 7 9", **CALLEES})
    assert findings.samples == Tally(matched=300, missing=100)
    assert (functions["outer"].status, functions["outer"].lost_samples) == (Status.MISSING, 100)
    assert functions["inner"].status is Status.FRESH
    assert codes(findings) == ["missing-functions"]


def test_one_light_absent_key_is_no_drift():
    findings, functions = judge("f:300:1\n 1: 140\n 2: 140\n 4: 20\n", {"f": "0 1 2 5 6"})
    assert findings.samples == Tally(matched=280, missing=20)
    assert functions["f"].status is Status.FRESH
    assert codes(findings) == ["no-code"]


@pytest.mark.parametrize(
    ("records", "sites", "shift"),
    [
        (" 2: 50\n", "1", (2, -1)),
        (" 1: 50\n 2: 50\n 3: 50\n", "2 3 4", (1, 1)),
        (" 4.3: 50\n", "5 6.3", (4, 2)),
    ],
)
def test_a_heavy_line_that_has_a_new_neighbour_moved_there(records, sites, shift):
    _, functions = judge(f"f:50:1\n{records}", {"f": sites})
    assert (functions["f"].status, functions["f"].shifts) == (Status.DRIFTED, (Shift(*shift),))


def test_another_instance_of_a_template_does_not_hide_a_shift():
    program = {"_Z1fIiEvv@10": "6 7", "_Z1fIlEvv@10": "5 6 7 8"}
    assert judge("_Z1fIiEvv:100:1\n 7: 50\n 8: 50\n", program)[0].samples == Tally(shifted=100)


def test_a_deleted_line_has_no_place_and_no_shift_leads_past_the_end():
    profile = "f:5:1\n 1: 1 a:1\n 2: 1\n 3: 1 b:1\n 4: 1 c:1\n 9: 1\n"
    matching = match(
        sketch_profile(profile), sketch_program({"f": "1>a 2>b 3>c", **dict.fromkeys("abc", "0")})
    )
    function = matching.functions.every[0]
    assert [function.placement.new_offset(offset) for offset in (1, 2, 3, 4, 9)] == [1, None, 2, 3, None]


def test_a_body_that_moved_into_a_helper_has_drifted():
    profile = "f:100:1\n 1: 2\n 13: 80\n 15: 8\n 19: 10\n"
    findings, functions = judge(profile, {"helper@1": "1 3 5 9", "f@20": "1=helper", "g@23": "1"})
    assert (functions["f"].status, codes(findings)) == (Status.DRIFTED, ["source-drift"])
    assert "rewritten" in functions["f"].explanation


@pytest.mark.parametrize(("lost", "is_normal"), [(2, True), (15, False)])
def test_only_a_point_or_two_without_code_is_called_normal(lost, is_normal):
    findings, _ = judge(f"f:100:1\n 1: {100 - lost}\n 2: {lost}\n", {"f": "1"})
    assert ("is normal" in findings.diagnostics[0].remedy) == is_normal


def test_drift_among_lines_that_never_ran_is_no_drift_of_the_function():
    _, functions = judge(
        "f:0:0\n 1: 0 a:0\n 2: 0 b:0\ng:9:1\n 0: 9\n", {"f": "4>a 5>b", **dict.fromkeys("abg", "0")}
    )
    assert (functions["f"].status, functions["f"].shifts) == (Status.FRESH, ())


def test_a_function_that_no_shift_explains_was_rewritten():
    findings, functions = judge("f:30:1\n 101: 10\n 140: 10\n 177: 10\n", {"f": "0 1 2 5 6", "g@30": "1"})
    assert findings.samples == Tally(missing=30)
    assert (functions["f"].status, functions["f"].drift_line) == (Status.DRIFTED, 10)
    assert codes(findings) == ["source-drift"]


@pytest.mark.parametrize(("cold", "status"), [("", Status.FRESH), ("g:0:0\n 1: 0\n", Status.DRIFTED)])
def test_in_a_complete_profile_a_new_line_confirms_an_absent_key(cold, status):
    _, functions = judge(f"f:30:1\n 1: 2\n 2: 14\n 3: 14\n{cold}", {"f": "2 3 4", "g": "1"})
    assert functions["f"].status is status


def test_an_edit_below_the_last_line_that_ran_blames_nobody():
    profile = "f:10:1\n 1: 10\n 3: g:0\n  1: 0\n 4: h:0\n  1: 0\n"
    findings, functions = judge(profile, {"f": "1 6=g 7=h", "g": "1", "h": "1"})
    assert findings.records == Tally(matched=1, shifted=2)
    assert functions["f"].status is Status.FRESH


@pytest.mark.parametrize(
    ("start", "sites", "offset", "expected"),
    [
        (10, "1", 65526, Tally(matched=5, unjudged=7)),  # line 0
        (10, "1 65526", 65526, Tally(matched=5, unjudged=7)),  # code at line 0 is no real line
        (47, "1", 65526, Tally(matched=5, unjudged=7)),  # line 0, before the function moved
        (40000, "1 25536", 25536, Tally(matched=5, unjudged=7)),  # line 0, far down a long file
        (10, "1 65534", 65534, Tally(matched=12)),  # a real line above the function's name
    ],
)
def test_offsets_that_wrap(start, sites, offset, expected):
    findings, _ = judge(f"f:12:1\n 1: 5\n {offset}: 7\n", {f"f@{start}": sites})
    assert findings.samples == expected
    assert findings.samples.in_doubt == 0


INCLUDED = "f:45:1\n 1: 5\n 65300: 7\n 65310: 10 a:10\n 65311: 10\n 65315: 10 b:10\n"


def test_only_the_topmost_wrapped_offset_is_line_zero():
    findings, _ = judge(INCLUDED, {"f@300": "1 2", "a": "0", "b": "0"})
    assert (findings.samples.unjudged, findings.samples.lost) == (7, 30)


@pytest.mark.parametrize("down", [1, 100])
def test_included_lines_move_when_their_function_does(down):
    sites = f"1 {65310 - down}>a {65311 - down} {65312 - down} {65315 - down}>b"
    findings, functions = judge(INCLUDED, {f"f@{236 + down}": sites, "a": "0", "b": "0"})
    assert findings.samples == Tally(matched=5, shifted=30, unjudged=7)
    assert f"`#include` or `#line` moved up by {down}" in functions["f"].explanation


@pytest.mark.parametrize(
    ("offset", "expected"),
    [(21, Tally(matched=15, unjudged=4)), (22, Tally(matched=15, missing=4))],
)
def test_an_inlined_record_on_a_line_of_its_caller_is_unjudged(offset, expected):
    profile = f"caller:19:1\n 1: 5\n 3: tiny:14\n  0: 10\n  {offset}: 4\n"
    findings, _ = judge(profile, {"tiny@10": "0", "caller@30": "1 3=tiny"})
    assert findings.samples == expected


def test_a_line_that_another_instance_of_the_template_kept_is_matched():
    profile = "_Z1fIiEvv:3:1\n 1: 1\n 2: 2\n"
    assert judge(profile, {"_Z1fIiEvv@10": "1", "_Z1fIlEvv@10": "1 2"})[0].samples == Tally(matched=3)
    assert judge(profile, {"_Z1fIiEvv@10": "1", "_Z1gv@20": "1 2"})[0].samples == Tally(matched=1, missing=2)


def test_static_functions_that_share_a_name_share_its_records():
    findings, _ = judge("f:7:1\n 1: 1\n 2: 2\n 9: 4\n", {"f@10": "1 2", "f@50": "9"})
    assert findings.samples == Tally(matched=7)


def test_of_functions_that_share_a_name_the_one_that_drifted_is_named():
    program = {"f@10": "1", "f@50": "7>a 8>b 9>c", "a": "0", "b": "0", "c": "0"}
    _, functions = judge("f:4:1\n 1: 1\n 4: 1 a:1\n 5: 1 b:1\n 6: 1 c:1\n", program)
    assert (functions["f"].line, functions["f"].drift_line) == (50, 54)


@pytest.mark.parametrize(
    ("traits", "key", "matches"),
    [
        (0, "1.3", True),
        (0, "1.6", False),  # the DWARF value, not decoded
        (0, "1", False),
        (NO_DISCRIMINATORS, "1.5", False),  # in doubt
        (GCC_DISCRIMINATORS, "1.3", True),
        (GCC_DISCRIMINATORS, "1.6", True),
        (GCC_DISCRIMINATORS, "1", True),
        (GCC_DISCRIMINATORS, "1.5", False),
    ],
)
def test_discriminators(traits, key, matches):
    findings, _ = judge(f"f:1:1\n {key}: 1\n", sketch_program({"f": "1.3"}, traits))
    assert findings.samples.matched == matches
    assert ("no-discriminators" in codes(findings)) == (traits == NO_DISCRIMINATORS)


def test_a_gap_in_the_debug_information_is_not_staleness():
    program = sketch_program(CALLEES)
    program.gaps["outer"] = Gap("no-debug-info", "no lines", "use -g")
    findings, functions = judge(NESTED, program)
    assert findings.samples == Tally(unjudged=100, in_doubt=100)
    assert findings.samples.in_doubt == 100
    assert {function.status for function in functions.values()} == {Status.UNJUDGED}
    assert [(d.code, d.remedy) for d in findings.diagnostics] == [("no-debug-info", "use -g")]


def test_counts_add_up_beyond_64_bits():
    most = 2**64 - 1
    findings, _ = judge(f"f:1:1\n 1: {most}\n 2: {most}\ng:1:1\n 1: {most}\n", {"f": "1 2"})
    assert findings.samples == Tally(matched=2 * most, missing=most)
