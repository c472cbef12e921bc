"""The gate of `check`: from findings, thresholds and a baseline to a verdict. It compares exact counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import NamedTuple

from samplecheck.errors import SamplecheckError
from samplecheck.gate.baseline import Baseline, compare, newly_in_doubt, regressions
from samplecheck.gate.doubt import at_best, find_obstacle, in_doubt
from samplecheck.gate.profile_use import judge_use
from samplecheck.model.causes import BEYOND_REPAIR, predicted_drift
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.results.check import BaselineComparison, CheckResult, Reason, Scope, Thresholds, Verdict
from samplecheck.results.findings import Findings, FunctionResult, Inputs, Metric, Rules
from samplecheck.results.recent import Recent
from samplecheck.results.text import counted, percent_text, points_text, range_text

Percentage = int | float | str | Decimal

MAX_DECIMALS = 20
_REFRESH = "collect a new profile from this version of the program"

# No threshold is low enough to pass with one of these.
FATAL = (Reason.WRONG_PROGRAM, Reason.UNREADABLE, Reason.GCOV_VERSION, Reason.GCOV_LAYOUT)


class _Objection(NamedTuple):
    """A reason against a pass."""

    reason: Diagnostic
    verdict: Verdict = Verdict.UNKNOWN
    functions: Sequence[FunctionResult] = ()
    """Those behind a failure."""


def parse_percentage(value: Percentage | None, name: str) -> Decimal | None:
    """A float means the decimal that it prints as."""
    if value is None:
        return None
    try:
        number = Decimal(str(value).removesuffix("%"))
        if 0 <= number <= 100 and number == round(number, MAX_DECIMALS):
            return abs(number).normalize()
    except InvalidOperation:
        pass
    raise SamplecheckError(
        f"{name} cannot be '{value}'",
        remedy=f"give a number from 0 to 100 with at most {MAX_DECIMALS} decimals, such as 80 or 2.5",
    )


def make_thresholds(
    *,
    min_coverage: Percentage | None,
    metric: Metric | str,
    per_function: bool,
    max_drop: Percentage | None,
    has_baseline: bool,
    rules: Rules | str = Rules.DEFAULT,
    require_use: bool = False,
    min_foreseen: Percentage | None = None,
    has_recent: bool = False,
) -> Thresholds:
    """A gate that could never fail is refused."""
    if metric not in list(Metric):
        raise SamplecheckError(f"there is no metric '{metric}'", remedy=f"choose {' or '.join(Metric)}")
    if rules not in list(Rules):
        raise SamplecheckError(f"there are no rules '{rules}'", remedy=f"choose {' or '.join(Rules)}")
    if per_function and min_coverage is None:
        raise SamplecheckError("--per-function has no threshold to apply", remedy="add --min-coverage N")
    if max_drop is not None and not has_baseline:
        raise SamplecheckError(
            "--max-drop has nothing to compare with",
            remedy="add --baseline with the JSON report of an earlier check",
        )
    if min_foreseen is not None and not has_recent:
        raise SamplecheckError(
            "--min-foreseen has nothing to measure", remedy="add --recent with a recording"
        )
    minimum = parse_percentage(min_coverage, "--min-coverage")
    foreseen = parse_percentage(min_foreseen, "--min-foreseen")
    return Thresholds(
        min_foreseen=minimum if has_recent and foreseen is None else foreseen,
        min_coverage=minimum,
        metric=Metric(metric),
        rules=Rules(rules),
        per_function=per_function,
        require_use=require_use,
        max_drop=parse_percentage(max_drop, "--max-drop"),
    )


def decide(
    findings: Findings,
    thresholds: Thresholds,
    inputs: Inputs,
    scope: Scope,
    baseline: Baseline | None,
    recent: Recent | None = None,
) -> CheckResult:
    """Each threshold passes on the lowest value, fails on the highest, and cannot be judged in between."""
    diagnostics, comparison, below = findings.diagnostics, None, []
    obstacle = find_obstacle(findings, scope, thresholds.is_set)
    objections = [_Objection(found) for found in (obstacle, findings.doubt) if found]
    if not obstacle and not (findings.doubt and findings.is_prediction):
        if baseline and baseline.samples.judged:
            comparison = compare(baseline, findings, thresholds.metric, inputs.profile_digest)
            differences = tuple(baseline.differences(inputs.profile_digest, scope))
            objections += _of_the_drop(findings, baseline, comparison, thresholds, differences)
            diagnostics += differences
        elif baseline and thresholds.max_drop is not None:
            objections.append(_Objection(in_doubt(diagnostics, "nothing could be judged in the base")))
        is_spared = thresholds.only_if_worse and comparison and comparison.change_range.lowest >= 0
        if thresholds.min_coverage is not None and not is_spared:
            below = [f for f in findings.functions if _is_below(f, thresholds, doubt_is_lost=False)]
            objections += _of_the_minimum(findings, thresholds, below)
            objections += _of_each_function(findings, thresholds, below) if thresholds.per_function else ()
    if findings.profile_use and thresholds.require_use:
        unused, unknown = judge_use(findings.profile_use, thresholds.min_coverage)
        if unused:
            objections.insert(0, _Objection(unused, Verdict.FAIL))
        elif unknown:
            objections.append(_Objection(unknown))
    if recent:
        from samplecheck.gate.recent import advised, judge_recent

        failed = [one.reason.code for one in objections if one.verdict is Verdict.FAIL]
        failed += [found.code for found in diagnostics if found.code in FATAL]
        recent = advised(recent, findings, thresholds, failed)
        found_for = zip(judge_recent(recent, thresholds), (Verdict.FAIL, Verdict.UNKNOWN), strict=True)
        objections += [_Objection(found, verdict) for found, verdict in found_for if found and not obstacle]

    failures = [one for one in objections if one.verdict is Verdict.FAIL]
    failures += [
        _Objection(found, Verdict.FAIL)
        for found in diagnostics
        # A cause that costs samples has failed the threshold already, if there is one to fail.
        if found.code in FATAL and not (found.samples and failures)
    ]
    deciding = failures or objections[:1]
    verdict = deciding[0].verdict if deciding else Verdict.PASS
    reasons = tuple(one.reason for one in deciding)
    named = [function for one in failures for function in one.functions] + below
    diagnostics = tuple(found for found in diagnostics if found.samples or found not in reasons)
    return CheckResult(
        **vars(replace(findings, diagnostics=diagnostics)),
        verdict=verdict,
        reasons=reasons,
        inputs=inputs,
        thresholds=thresholds,
        scope=scope,
        flagged=() if verdict is Verdict.UNKNOWN else tuple({id(one): one for one in named}.values()),
        baseline=comparison,
        recent=recent,
    )


def _is_below(function: FunctionResult, thresholds: Thresholds, *, doubt_is_lost: bool) -> bool:
    tally = function.tally(thresholds.metric)
    proved, lost, doubt = tally.matched - tally.presumed, tally.lost, tally.doubted
    # A caller that must pass by itself answers for the samples of its inlined callees.
    if thresholds.per_function and thresholds.metric is Metric.SAMPLES:
        lost, doubt = max(lost, function.lost_samples), max(doubt, function.samples_in_doubt)
    if not (lost or doubt) or thresholds.min_coverage is None:
        return False
    matched = proved if doubt_is_lost else proved + doubt
    return Fraction(100 * matched, proved + lost + doubt) < thresholds.min_coverage


def _of_the_minimum(
    findings: Findings, thresholds: Thresholds, below: list[FunctionResult]
) -> Iterator[_Objection]:
    minimum, tally = thresholds.min_coverage, findings.tally_of(thresholds.metric)
    span, places = tally.coverage_range, thresholds.places
    assert span and minimum is not None
    if span.highest < minimum:
        named = {id(f) for f in below + _most_to_blame(findings, Fraction(minimum))}
        message = f"{at_best(tally, places)} of {thresholds.metric} match, below the minimum of {minimum:f}%"
        culprits = [function for function in findings.functions if id(function) in named]
        yield _failure(Reason.BELOW_MINIMUM, message, culprits, _remedy(findings, thresholds))
    elif span.lowest < minimum:
        claim = f"{range_text(*span, places)} of {thresholds.metric} match, and the minimum is {minimum:f}%"
        yield _Objection(in_doubt(findings.diagnostics, claim))


def _of_each_function(
    findings: Findings, thresholds: Thresholds, below: list[FunctionResult]
) -> Iterator[_Objection]:
    """Only a function that has changed can fail, and one that is in doubt may have."""
    minimum = f"the minimum of {thresholds.min_coverage:f}%"
    if hot := [function for function in below if function.hot and function.status.blamed]:
        message = f"{counted(len(hot), 'hot function')} {'is' if len(hot) == 1 else 'are'} below {minimum}"
        yield _failure(Reason.FUNCTION_BELOW_MINIMUM, message, hot, _remedy(findings, thresholds))
    elif hot := [
        function
        for function in findings.functions
        if function.hot and (function.samples_in_doubt or function.status.blamed)
        if _is_below(function, thresholds, doubt_is_lost=True)
    ]:
        claim = f"{counted(len(hot), 'hot function')} may be below {minimum}"
        yield _Objection(in_doubt(findings.diagnostics, claim, [function.name for function in hot]))


def _most_to_blame(findings: Findings, minimum: Fraction) -> list[FunctionResult]:
    """The worst function, and as many more as it takes to account for the shortfall.

    A caller can match well itself and still lose everything that was inlined into it.
    """
    shortfall = minimum * findings.samples.judged // 100 - findings.samples.matched
    culprits: list[FunctionResult] = []
    for function in findings.functions:
        if not function.lost_samples or (culprits and shortfall <= 0):
            break
        culprits.append(function)
        shortfall -= function.lost_samples
    return culprits


def _of_the_drop(
    findings: Findings,
    baseline: Baseline,
    comparison: BaselineComparison,
    thresholds: Thresholds,
    differences: Sequence[Diagnostic],
) -> Iterator[_Objection]:
    limit, places, (worst, best) = thresholds.max_drop, thresholds.places, comparison.change_range
    if limit is None:
        return
    if other_scope := [found for found in differences if found.code == Reason.SCOPE_DIFFERS]:
        yield _Objection(other_scope[0])
        return
    rest = f"from {baseline.label}'s {percent_text(comparison.coverage, places)}, and the limit is {limit:f}"
    if -best > limit:
        fall, shown = (points_text(change, places, limit)[1:] for change in (best, comparison.change))
        # A fall need not come from an edit: another optimiser can leave lines without code.
        culprits = [r.function for r in comparison.newly_drifted or regressions(baseline, findings)]
        yield _failure(
            Reason.DROPPED,
            f"coverage fell by {'at least ' * (fall != shown)}{fall} points {rest}",
            culprits or [function for function in findings.functions if function.records.lost],
            _remedy(findings, thresholds)
            + ", or accept the fall in a new baseline" * (baseline.label == "the baseline"),
        )
    elif -worst > limit:
        fall = points_text(worst, places, limit)[1:]
        names = [name for name, _ in newly_in_doubt(baseline, findings).most_common()]
        claim = f"coverage may have fallen by up to {fall} points {rest}"
        yield _Objection(in_doubt(baseline.new_doubts or findings.diagnostics, claim, names))


def _remedy(findings: Findings, thresholds: Thresholds) -> str:
    if not findings.is_prediction:
        return _REFRESH
    drift = predicted_drift(findings.recoverable_samples, findings.recoverable_by_a_build)
    return BEYOND_REPAIR if thresholds.after_repair else drift.remedy


def _failure(code: str, message: str, functions: list[FunctionResult], remedy: str) -> _Objection:
    # A function that matches badly only because its caller changed is not to blame.
    blamed = [function for function in functions if function.lost_samples] or functions
    names = tuple(function.name for function in blamed[:FUNCTIONS_NAMED])
    return _Objection(Diagnostic(code, message, remedy, functions=names), Verdict.FAIL, functions)
