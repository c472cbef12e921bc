"""A function's sentence tells the change that costs most, and claims no more than the evidence shows."""

import pytest
from support.sketches import judge, sketch_profile, sketch_program

from samplecheck.analysis.explain import explain_functions
from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.weights.blocks import Method
from samplecheck.model.targets import Gap

CALLEES = dict.fromkeys("abcdef", "0")


def profile(**counts):
    """`a=(2, 10)`: offset 2 has 10 samples, and calls a."""
    return "work:1:1\n" + "".join(f" {at}: {count} {name}:{count}\n" for name, (at, count) in counts.items())


def work(text, sites, **others):
    return judge(text, {"work": sites, **CALLEES, **others})[1]["work"]


def arrows(text, program):
    matching = match(sketch_profile(text), sketch_program({**program, **CALLEES}))
    chosen = [function for function in assess(matching).functions if function.name == "work"]
    [found] = explain_functions(matching, chosen, Method(), lambda *_: [], with_hosts=False)
    assert found.result.status == "drifted"
    return {record.offset: record.moved_to and record.moved_to - record.line for record in found.records}


@pytest.mark.parametrize(
    ("upper", "lower", "sentence", "line"),
    [
        (4, 46, "moved up by 2, the first at a.c:28 (the worst of 2 changes, with 92% of their cost)", 28),
        (46, 4, "moved down by 2, the first at a.c:12 (the worst of 2 changes, with 92% of their cost)", 12),
    ],
)
def test_the_heaviest_shift_is_told(upper, lower, sentence, line):
    text = profile(a=(2, upper), b=(3, upper), c=(20, lower), d=(21, lower))
    found = work(text, "4>a 5>b 18>c 19>d")
    assert sentence in found.explanation
    assert found.drift_line == line


def test_a_shift_weighs_as_much_as_what_is_inlined_on_its_lines():
    text = profile(a=(2, 10), b=(3, 10), c=(20, 1)) + " 21: d:900\n  0: 900\n"
    assert "moved up by 2" in work(text, "4>a 5>b 18>c 19=d").explanation


def test_lines_without_samples_start_no_change_and_count_as_none():
    text = profile(a=(2, 0), b=(3, 0), c=(20, 0), d=(21, 9), e=(22, 9))
    found = work(text, "4>a 5>b 25>c 26>d 27>e")
    assert found.explanation.startswith("sampled lines moved down by 5, the first at a.c:31;")


def test_a_body_that_is_gone_is_not_told_as_the_shift_of_what_is_left():
    text = profile(a=(1, 1), b=(2, 1), c=(6, 1), d=(7, 1), e=(8, 1)) + " 3: 500\n 4: 500\n 5: 500\n"
    found = work(text, "1>a 2>b 3>c 4>d 5>e")
    assert found.explanation.startswith("sampled lines were rewritten or removed, the first near a.c:13")


def test_a_line_that_fits_as_well_where_it_was_gets_no_arrow_and_is_not_the_start():
    text = profile(a=(1, 9), b=(8, 9), c=(9, 9)) + " 4: 9\n"
    sites = "1>a 4 6 10>b 11>c"
    assert arrows(text, {"work": sites}) == {1: None, 4: None, 8: 2, 9: 2}
    assert "the first at a.c:18" in work(text, sites).explanation


def test_what_a_repair_would_not_follow_gets_no_arrow():
    text, twins = profile(a=(2, 9), b=(3, 9)), {"work": "4>a 5>b", "work@500": "1"}
    assert arrows(text, twins) == {2: None, 3: None}
    assert "seem to have moved down by 2" in judge(text, twins | CALLEES)[1]["work"].explanation


def test_a_doubt_is_about_samples_and_not_about_whole_functions():
    program = sketch_program({"main": "1"})
    program.gaps["work"] = Gap("no-debug-info", "no DWARF", "add -g")
    [doubt] = judge("main:9:1\n 1: 9\nwork:1:1\n 1: 1\n", program)[0].diagnostics
    assert doubt.message == "samples of 1 function cannot be judged: no DWARF"
