"""The gate of `check`: from findings, thresholds and a baseline to a verdict. It compares exact counts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from samplecheck.errors import SamplecheckError
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.targets import Compiler
from samplecheck.results.check import (
    BaselineComparison,
    CheckResult,
    Reason,
    Regression,
    Scope,
    Thresholds,
    Verdict,
)
from samplecheck.results.findings import Findings, FunctionResult, Inputs, Metric, Rules, Status, Use
from samplecheck.results.text import counted, decimal_text, percent_text, share_text, valid_text

Percentage = int | float | str | Decimal

MAX_DECIMALS = 20
MAX_PERCENT_WITHOUT_DEBUG_INFO = 20
MIN_PERCENT_JUDGED = 20
_REFRESH = "collect a new profile from this version of the program"
_AVOID = "move the edits out of the hot functions, or have the build run `samplecheck repair`"

Failure = tuple[Diagnostic, Sequence[FunctionResult]]
"""A reason to fail, and the functions behind it."""


@dataclass(frozen=True, slots=True)
class Baseline:
    """The figures of an earlier report."""

    path: str
    profile_digest: str
    include: frozenset[str]
    exclude: frozenset[str]
    coverage: dict[Metric, Fraction]
    judged_samples: int
    lost_samples: Counter[str]
    """By function name, as JSON spells it."""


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
    return Thresholds(
        min_coverage=parse_percentage(min_coverage, "--min-coverage"),
        metric=Metric(metric),
        rules=Rules(rules),
        per_function=per_function,
        require_use=require_use,
        max_drop=parse_percentage(max_drop, "--max-drop"),
    )


def decide(
    findings: Findings, thresholds: Thresholds, inputs: Inputs, scope: Scope, baseline: Baseline | None
) -> CheckResult:
    coverage = (findings.samples if thresholds.metric is Metric.SAMPLES else findings.records).coverage
    diagnostics = findings.diagnostics
    comparison = None
    flagged: Iterable[FunctionResult] = ()
    obstacle = find_obstacle(findings, scope) or (findings.doubt if findings.is_prediction else None)
    failures: list[Failure] = []
    if not obstacle or _fails_at_best(findings, thresholds):
        assert coverage is not None
        below = _functions_below(findings, thresholds)
        failures = _minimum_failures(findings, coverage, thresholds, below)
        if baseline:
            comparison = _compare(baseline, findings, coverage, thresholds.metric, inputs.profile_digest)
            diagnostics += tuple(_differences(baseline, inputs.profile_digest, scope))
            failures = _drop_failures(findings, baseline, comparison, thresholds) + failures
        named = [function for _, functions in failures for function in functions] + below
        flagged = {id(function): function for function in named}.values()
    use = findings.profile_use if thresholds.require_use else None
    reasons = [reason for reason, _ in failures]
    if use and use.answer is Use.NO:
        reasons.insert(
            0, Diagnostic(Reason.PROFILE_NOT_USED, "the build used no sample profile", use.remedy or "")
        )
    doubt = obstacle or findings.doubt
    if use and use.answer is Use.UNKNOWN and not doubt:
        message = "the build does not record whether it used a sample profile"
        doubt = Diagnostic(Reason.PROFILE_USE_UNKNOWN, message, use.remedy or "")
    verdict = Verdict.FAIL if reasons else Verdict.UNKNOWN if doubt else Verdict.PASS
    if doubt and not reasons:
        reasons, flagged = [doubt], ()
        diagnostics = tuple(found for found in diagnostics if found is not doubt)
    return CheckResult(
        **vars(replace(findings, diagnostics=diagnostics)),
        verdict=verdict,
        reasons=tuple(reasons),
        inputs=inputs,
        thresholds=thresholds,
        scope=scope,
        flagged=tuple(flagged),
        baseline=comparison,
    )


def find_obstacle(findings: Findings, scope: Scope) -> Diagnostic | None:
    """Why there can be no answer."""
    found = _obstacle(findings, scope)
    if found and findings.kind.too_little and found.code != Reason.NOTHING_IN_SCOPE:
        return replace(found, remedy=findings.kind.too_little)
    return found


def _obstacle(findings: Findings, scope: Scope) -> Diagnostic | None:
    total, blind = findings.samples.total, findings.samples_without_debug_info
    if not total and scope.samples_left_out:
        return Diagnostic(
            Reason.NOTHING_IN_SCOPE,
            f"--include and --exclude leave out all {counted(scope.samples_left_out, 'sample')}",
            "widen the patterns; `--format json` without them lists the names and files",
        )
    if not total:
        return Diagnostic(
            Reason.NO_SAMPLES,
            "the profile has no samples",
            "record the program under load for longer, and convert the recording with the binary that ran",
        )
    if 100 * blind > MAX_PERCENT_WITHOUT_DEBUG_INFO * total:
        return Diagnostic(
            Reason.TOO_LITTLE_DEBUG_INFO,
            f"{share_text(blind, total)} of the samples are in code without usable debug information, "
            f"and the limit is {MAX_PERCENT_WITHOUT_DEBUG_INFO}%",
            _debug_remedy(findings),
            blind,
        )
    if not findings.samples.judged:
        return Diagnostic(
            Reason.NOTHING_JUDGED,
            "none of the samples is on a source line that could be judged",
            "check that the profile's offsets count from the first line of each function",
            total,
        )
    if 100 * findings.samples.judged < MIN_PERCENT_JUDGED * total:
        return Diagnostic(
            Reason.TOO_LITTLE_JUDGED,
            f"only {share_text(findings.samples.judged, total)} of the samples are on source lines that "
            f"could be judged, and {MIN_PERCENT_JUDGED}% are needed",
            "the rest are at line 0 or outside their functions, as `explain` shows; record branches with "
            "`perf record -b`, and convert the recording with the binary that ran",
            findings.samples.unjudged,
        )
    return None


def _fails_at_best(findings: Findings, thresholds: Thresholds) -> bool:
    """Whether the build is stale even if all that lacks debug information, or rests on a guess, matches."""
    samples, blind = findings.samples, findings.samples_without_debug_info
    if not blind or thresholds.min_coverage is None or thresholds.metric is not Metric.SAMPLES:
        return False
    best = Fraction(100 * (samples.matched + blind), samples.judged + blind)
    return (
        best < thresholds.min_coverage
        and 100 * (samples.judged + blind) >= MIN_PERCENT_JUDGED * samples.total
    )


def _debug_remedy(findings: Findings) -> str:
    """The analysis knows more than we do: which compiler it was, or that a debug file is absent."""
    unjudged = {
        f.name
        for f in findings.functions
        if f.status is Status.UNJUDGED or f.samples.unjudged > f.samples.judged
    }
    for diagnostic in findings.diagnostics:
        if diagnostic.samples and not unjudged.isdisjoint(diagnostic.functions):
            return diagnostic.remedy
    return f"rebuild with {Compiler.UNKNOWN.debug_flags}, and check the file before it is stripped"


def _functions_below(findings: Findings, thresholds: Thresholds) -> list[FunctionResult]:
    if thresholds.min_coverage is None:
        return []
    numerator, denominator = thresholds.min_coverage.as_integer_ratio()
    # A caller that must pass by itself answers for the samples that it loses in inlined callees.
    with_inlinees = thresholds.per_function and thresholds.metric is Metric.SAMPLES

    def is_below(function: FunctionResult) -> bool:
        tally = function.tally(thresholds.metric)
        lost = max(tally.lost, function.lost_samples) if with_inlinees else tally.lost
        return 100 * tally.matched * denominator < numerator * (tally.matched + lost)

    return list(filter(is_below, findings.functions))


def _minimum_failures(
    findings: Findings, coverage: Fraction, thresholds: Thresholds, below: list[FunctionResult]
) -> list[Failure]:
    if thresholds.min_coverage is None:
        return []
    minimum = f"the minimum of {thresholds.min_coverage:f}%"
    failures = []
    if coverage < thresholds.min_coverage:
        named = {id(f) for f in below + _most_to_blame(findings, Fraction(thresholds.min_coverage))}
        failures.append(
            _failure(
                Reason.BELOW_MINIMUM,
                f"{percent_text(coverage, thresholds.places)} of {thresholds.metric} match, below {minimum}",
                [function for function in findings.functions if id(function) in named],
                _remedy(findings),
            )
        )
    if thresholds.per_function and (
        hot := [function for function in below if function.hot and function.status.blamed]
    ):
        verb = "is" if len(hot) == 1 else "are"
        message = f"{counted(len(hot), 'hot function')} {verb} below {minimum}"
        failures.append(_failure(Reason.FUNCTION_BELOW_MINIMUM, message, hot, _remedy(findings)))
    return failures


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


def _drop_failures(
    findings: Findings, baseline: Baseline, comparison: BaselineComparison, thresholds: Thresholds
) -> list[Failure]:
    if thresholds.max_drop is None or -comparison.change <= thresholds.max_drop:
        return []
    places = thresholds.places
    message = (
        f"coverage fell by {decimal_text(comparison.change, places).removeprefix('-')} points from the "
        f"baseline's {percent_text(comparison.coverage, places)}, and the limit is {thresholds.max_drop:f}"
    )
    # A fall need not come from an edit: another optimiser can leave lines without code.
    culprits = [r.function for r in comparison.newly_drifted or _regressions(baseline, findings)]
    culprits = culprits or [function for function in findings.functions if function.records.lost]
    return [
        _failure(
            Reason.DROPPED, message, culprits, f"{_remedy(findings)}, or accept the fall in a new baseline"
        )
    ]


def _remedy(findings: Findings) -> str:
    return _AVOID if findings.is_prediction else _REFRESH


def _failure(code: str, message: str, functions: list[FunctionResult], remedy: str) -> Failure:
    # A function that matches badly only because its caller changed is not to blame.
    blamed = [function for function in functions if function.lost_samples] or functions
    names = tuple(function.name for function in blamed[:FUNCTIONS_NAMED])
    return Diagnostic(code, message, remedy, functions=names), functions


def _regressions(baseline: Baseline, findings: Findings) -> list[Regression]:
    """Shares are compared, not counts, since the profile may have been replaced by a larger one."""
    # Static functions can share a name, and the baseline's loss is theirs to use up together.
    allowance = {name: lost * findings.samples.judged for name, lost in baseline.lost_samples.items() if lost}
    whole = baseline.judged_samples * findings.samples.judged
    found = []
    for function in findings.functions:
        if not function.lost_samples:
            continue
        name = valid_text(function.name)
        growth = function.lost_samples * baseline.judged_samples - allowance.get(name, 0)
        allowance[name] = max(0, -growth)
        # A share also grows when other samples become unjudged, which is no fault of this function.
        if growth > 0 and function.lost_samples != baseline.lost_samples[name]:
            found.append((growth, function))
    found.sort(key=lambda pair: -pair[0])
    return [Regression(function, Fraction(100 * growth, whole)) for growth, function in found]


def _compare(
    baseline: Baseline, findings: Findings, coverage: Fraction, metric: Metric, digest: str
) -> BaselineComparison:
    return BaselineComparison(
        path=baseline.path,
        coverage=baseline.coverage[metric],
        change=coverage - baseline.coverage[metric],
        same_profile=digest == baseline.profile_digest,
        newly_drifted=tuple(r for r in _regressions(baseline, findings) if r.function.status.blamed),
    )


def _differences(baseline: Baseline, digest: str, scope: Scope) -> Iterator[Diagnostic]:
    """What, besides the build, can have moved the figure."""
    if digest != baseline.profile_digest:
        yield Diagnostic(
            "baseline-profile-differs",
            "the baseline was made with another profile, so the change is not due to the build alone",
            "make the baseline again whenever the profile is replaced",
        )
    patterns = [frozenset(map(valid_text, given)) for given in (scope.include, scope.exclude)]
    if patterns != [baseline.include, baseline.exclude]:
        yield Diagnostic(
            "baseline-scope-differs",
            "the baseline was made with other --include or --exclude patterns, so it counts other code",
            "make the baseline again with the same patterns",
        )
