"""Each threshold passes on the lowest value, fails on the highest, and has no answer in between."""

import json
import random

import pytest
from support.findings import findings, function, judge

from samplecheck import Diagnostic, Evidence, Status, reports
from samplecheck.files.load import load_baseline
from samplecheck.gate.earlier import read_baseline
from samplecheck.reports.terminal import View
from samplecheck.results.check import Scope


def build(matched, lost=0, doubt=0, no_line=0, status=Status.FRESH, **more):
    """`f` is judged, and `g` is in doubt."""
    doubts = [Diagnostic("no-debug-info", "g cannot be judged: no DWARF", "add -g", doubt, ("g",), True)]
    return findings(
        function("f", status=Status.DRIFTED, matched=matched, shifted=lost, unjudged=no_line),
        function("g", status=status, in_doubt=doubt, **more),
        diagnostics=doubts * bool(doubt),
    )


def rendered(result, format):
    return "".join(reports.render("check", format, result, View()))


@pytest.fixture
def saved(tmp_path):
    def save(found, edit=lambda report: None):
        report = json.loads(rendered(judge(found), "json"))
        edit(report)
        (tmp_path / "baseline.json").write_text(json.dumps(report))
        return read_baseline(*load_baseline(tmp_path / "baseline.json"))

    return save


@pytest.mark.parametrize(
    ("matched", "lost", "doubt", "verdict"),
    [
        (800, 0, 200, "pass"),
        (799, 0, 201, "unknown"),
        (799, 200, 1, "unknown"),
        (1, 200, 799, "unknown"),
        (1, 201, 798, "fail"),
    ],
)
def test_the_minimum(matched, lost, doubt, verdict):
    assert judge(build(matched, lost, doubt, no_line=1000), 80).verdict == verdict


def test_a_low_minimum_is_met_in_spite_of_much_doubt():
    assert judge(build(100, doubt=900), 10).verdict == "pass"


@pytest.mark.parametrize(("doubt", "verdict"), [(500, "pass"), (501, "unknown")])
def test_without_a_threshold_there_is_no_figure_where_most_is_in_doubt(doubt, verdict):
    assert judge(build(500, doubt=doubt)).verdict == verdict


def test_doubt_alone_passes_no_minimum():
    assert judge(build(0, doubt=9), 0).verdict == "unknown"


def test_no_verdict_names_the_largest_doubt_and_its_remedy():
    found = findings(
        function("f", matched=50, missing=10, in_doubt=40),
        diagnostics=[
            Diagnostic("loss", "", "profile again", 10),
            Diagnostic("small", "", "other", 5, in_doubt=True),
            Diagnostic("large", "it is hidden", "add -g", 35, in_doubt=True),
        ],
    )
    [reason] = judge(found, 80).reasons
    assert (reason.remedy, reason.samples) == ("add -g", 40)
    assert "50.0% to 90.0%" in reason.message and "it is hidden [large]" in reason.message


@pytest.mark.parametrize(("hot", "verdict"), [(True, "unknown"), (False, "pass")])
def test_a_hot_function_in_doubt_passes_no_gate_of_its_own(hot, verdict):
    found = build(990, doubt=10, status=Status.UNJUDGED, hot=hot)
    assert judge(found, 80, per_function=True).verdict == verdict


@pytest.mark.parametrize(("doubt", "verdict"), [(0, "fail"), (9, "fail"), (10, "unknown")])
def test_a_changed_function_fails_only_if_its_doubt_cannot_save_it(doubt, verdict):
    small = function("g", status=Status.DRIFTED, matched=30, shifted=10, in_doubt=doubt)
    assert judge(findings(function("f", matched=9000), small), 80, per_function=True).verdict == verdict


@pytest.mark.parametrize(
    ("now", "verdict"),
    [(build(980, 0, 20), "pass"), (build(979, 0, 21), "unknown"), (build(900, 21, 79), "fail")],
)
def test_new_doubt_against_a_baseline(saved, now, verdict):
    assert judge(now, baseline=saved(build(1000)), max_drop=2).verdict == verdict


def test_doubt_in_the_baseline_cannot_hide_a_fall(saved):
    assert judge(build(850, 150), baseline=saved(build(680, 120, 200)), max_drop=2).verdict == "unknown"


@pytest.mark.parametrize(
    ("status", "evidence", "verdict"),
    [
        (Status.FRESH, Evidence.BUILD, "pass"),
        (Status.UNJUDGED, Evidence.SOURCE, "pass"),
        (Status.UNJUDGED, Evidence.BUILD, "unknown"),
    ],
)
@pytest.mark.parametrize("metric", ["samples", "records"])
def test_the_same_doubt_in_both_cancels_where_a_change_would_show(saved, status, evidence, verdict, metric):
    found = build(900, doubt=100, status=status, evidence=evidence)
    assert judge(found, baseline=saved(found), max_drop=0, metric=metric).verdict == verdict


def test_a_baseline_without_a_range_has_its_doubt_in_its_diagnostics(saved):
    def as_released(report):
        for part in (report["summary"], *report["functions"], *report["diagnostics"]):
            part.pop("in_doubt", None)

    baseline = saved(build(900, doubt=100), as_released)
    assert baseline.samples.in_doubt == 100
    assert judge(build(900, doubt=100), baseline=baseline, max_drop=0).verdict == "pass"
    assert judge(build(850, doubt=150), baseline=baseline, max_drop=2).verdict == "unknown"


def test_a_baseline_of_another_scope_decides_no_drop(saved):
    result = judge(build(1000), baseline=saved(build(1000)), max_drop=2, scope=Scope(exclude=("h",)))
    assert (result.verdict, result.reasons[0].code) == ("unknown", "baseline-scope-differs")


@pytest.mark.parametrize("minimum", [None, 0])
@pytest.mark.parametrize("format", ["table", "markdown", "github", "junit", "sarif", "html"])
def test_another_programs_profile_fails_in_every_report(minimum, format):
    cause = Diagnostic("wrong-program", "wrong program: it lacks all", "check it", 994)
    result = judge(findings(function("f", matched=6, missing=994), diagnostics=[cause]), minimum)
    assert result.verdict == "fail"
    assert "wrong program" in rendered(result, format) and "PASS" not in rendered(result, format)


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_without_a_threshold_nothing_is_called_a_pass(format):
    text = rendered(judge(build(6, 994)), format)
    assert "NO GATE" in text and "0.6%" in text and "PASS" not in text


@pytest.mark.parametrize("format", ["table", "markdown", "github", "junit", "sarif", "html"])
@pytest.mark.parametrize("minimum", [50, 100])
def test_the_range_is_shown_from_half_a_point(format, minimum):
    assert "98.5% to 99.0%" in rendered(judge(build(985, 10, 5), minimum), format).replace("%25", "%")
    assert " to 99.0%" not in rendered(judge(build(986, 10, 4), minimum), format)


def test_json_has_the_range_beside_the_figure():
    summary = json.loads(rendered(judge(build(60, 20, 20, no_line=7), 50), "json"))["summary"]
    assert (summary["coverage"], summary["coverage_range"]) == (75, [60, 80])
    assert (summary["samples"]["unjudged"], summary["in_doubt"]["samples"]) == (27, 20)


@pytest.mark.parametrize("seed", range(100))
def test_a_verdict_holds_however_the_doubt_comes_out(saved, seed):
    rng = random.Random(seed)
    counts = [[rng.randrange(1, 400), rng.randrange(100), rng.randrange(100)] for _ in "ab"]
    (then, now), gate = (
        counts,
        rng.choice([{"minimum": rng.randrange(50, 100)}, {"max_drop": rng.randrange(30)}]),
    )

    def verdict(then, now):
        baseline = saved(build(*then, status=Status.UNJUDGED))
        return judge(build(*now, status=Status.UNJUDGED), baseline=baseline, **gate).verdict

    def ends(matched, lost, doubt):
        return (matched + doubt, lost, 0), (matched, lost + doubt, 0)

    possible = {verdict(one, other) for one in ends(*then) for other in ends(*now)}
    assert verdict(then, now) == (possible.pop() if len(possible) == 1 else "unknown")
