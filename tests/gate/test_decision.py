from fractions import Fraction

import pytest
from support.findings import findings, function, judge, stale

from samplecheck import SamplecheckError, Status, Tally
from samplecheck.results.check import Scope


def covering(matched, total):
    return findings(function("f", matched=matched, missing=total - matched))


def names(functions):
    return [f.name for f in functions]


@pytest.mark.parametrize("minimum", [80.1, "80.1", "80.10", "80.1%", "8.01e1"])
def test_exactly_the_minimum_passes(minimum):
    assert judge(covering(801, 1000), minimum).verdict == "pass"
    assert judge(covering(801 * 10**16 - 1, 10**19), minimum).verdict == "fail"


def test_the_ends_of_the_range():
    assert judge(covering(0, 5), 0).verdict == "pass"
    assert judge(covering(5, 5), 100).verdict == "pass"
    assert judge(covering(0, 5)).verdict == "pass"


@pytest.mark.parametrize(
    "minimum", ["nan", "sNaN", float("nan"), "inf", -1, 100.01, "", "x", True, "1e-999999999"]
)
def test_a_threshold_must_be_a_percentage(minimum):
    with pytest.raises(SamplecheckError, match="--min-coverage cannot be"):
        judge(covering(1, 1), minimum)


@pytest.mark.parametrize("options", [{"per_function": True}, {"max_drop": 2}, {"metric": "lines"}])
def test_a_gate_that_cannot_work_is_refused(options):
    with pytest.raises(SamplecheckError):
        judge(covering(1, 1), **options)


def test_the_metric_chooses_what_is_counted():
    found = findings(function("f", matched=99, missing=1, records=Tally(matched=1, missing=2)))
    assert judge(found, 80).verdict == "pass"
    result = judge(found, 80, metric="records")
    assert (result.verdict, result.coverage, names(result.flagged)) == ("fail", Fraction(100, 3), ["f"])


def test_a_failure_names_the_caller_that_moved_although_it_matches_well():
    result = judge(stale(), 80)
    assert names(result.flagged) == ["parse_value", "checksum", "_ZN4json4skipEv"]
    assert result.reasons[0].functions[0] == "parse_value"


def test_a_pass_flags_only_functions_below_the_minimum():
    result = judge(stale(), 50)
    assert (result.verdict, names(result.flagged)) == ("pass", ["checksum", "_ZN4json4skipEv"])


@pytest.mark.parametrize(("hot", "verdict"), [(True, "fail"), (False, "pass")])
def test_per_function_looks_at_hot_functions_only(hot, verdict):
    small = function("small", status=Status.DRIFTED, matched=1, missing=1, hot=hot)
    found = findings(function("big", matched=1000), small)
    assert judge(found, 80, per_function=True).verdict == verdict
    assert judge(found, 50, per_function=True).verdict == "pass"


def test_per_function_never_fails_on_a_fresh_function():
    found = findings(function("big", matched=1000), function("optimised", matched=1, missing=9))
    assert judge(found, 80, per_function=True).verdict == "pass"


def test_per_function_fails_on_the_caller_that_loses_a_fresh_callee():
    caller = function("caller", status=Status.DRIFTED, matched=10, lost=90)
    found = findings(function("big", matched=1000), caller, function("callee", shifted=90, lost=0))
    [reason] = judge(found, 80, per_function=True).reasons
    assert (reason.code, reason.functions) == ("function-below-minimum", ("caller",))


@pytest.mark.parametrize(("judged", "verdict"), [(200, "pass"), (199, "unknown")])
def test_under_a_fifth_judged_is_no_verdict(judged, verdict):
    result = judge(findings(function("f", matched=judged, unjudged=1000 - judged)), 80)
    assert result.verdict == verdict
    assert [reason.code for reason in result.reasons] == ["too-little-judged"] * (verdict == "unknown")


@pytest.mark.parametrize(
    ("found", "scope", "code"),
    [
        (findings(), Scope(), "no-samples"),
        (findings(function("f", matched=0)), Scope(), "no-samples"),
        (findings(function("f", unjudged=9)), Scope(), "nothing-judged"),
        (findings(), Scope(exclude=("*",), samples_left_out=9), "nothing-in-scope"),
    ],
)
@pytest.mark.parametrize("metric", ["samples", "records"])
def test_nothing_never_passes(found, scope, code, metric):
    result = judge(found, 0, scope=scope, metric=metric)
    assert (result.verdict, result.reasons[0].code) == ("unknown", code)
