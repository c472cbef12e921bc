"""An earlier JSON report, and what has changed since."""

import json
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

from samplecheck.errors import SamplecheckError
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import SCHEMA_VERSION, BaselineComparison, Regression, Scope, Verdict
from samplecheck.results.findings import Findings, Metric, Outcome, Rules, Tally
from samplecheck.results.text import valid_text

T = TypeVar("T")

_REMEDY = "write the baseline with `samplecheck --no-config --format json --output FILE PROFILE TARGET`"
_KIND_NAMES = {int: "a count", str: "a string", list: "a list", dict: "an object"}


@dataclass(frozen=True, slots=True)
class Baseline:
    path: str
    profile_digest: str
    include: frozenset[str]
    exclude: frozenset[str]
    coverage: dict[Metric, Fraction]
    judged_samples: int
    lost_samples: Counter[str]
    """By function name, as JSON spells it."""


def read_baseline(path: str, rules: Rules = Rules.DEFAULT) -> Baseline:
    try:
        return _parse(path, _load(path), rules)
    except _DamagedError as error:
        raise SamplecheckError(
            f"the baseline is not a report of `samplecheck check`: {error}", remedy=_REMEDY, path=path
        ) from None


class _DamagedError(Exception):
    pass


def _load(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise SamplecheckError(
            f"cannot read the baseline: {error.strerror}", remedy=_REMEDY, path=path
        ) from None
    except json.JSONDecodeError as error:
        raise SamplecheckError(
            f"the baseline is not JSON, or is cut off: {error.msg}",
            remedy=_REMEDY,
            path=path,
            position=f"line {error.lineno}",
        ) from None
    except (ValueError, RecursionError):
        raise _DamagedError("it cannot be read as JSON") from None


def _field(value: Any, kind: type[T], *keys: str | int) -> T:
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        value = None
    if type(value) is not kind or (isinstance(value, int) and value < 0):
        raise _DamagedError(f"`{'.'.join(map(str, keys))}` is missing or is not {_KIND_NAMES[kind]}")
    return value


def _tally(report: Any, metric: Metric) -> Tally:
    tally = Tally(**{outcome.value: _field(report, int, "summary", metric, outcome) for outcome in Outcome})
    if tally.total != _field(report, int, "summary", metric, "total"):
        raise _DamagedError(f"`summary.{metric}` does not add up")
    return tally


def _patterns(report: Any, key: str) -> frozenset[str]:
    return frozenset(map(str, _field(report, list, "scope", key)))


def _parse(path: str, report: Any, rules: Rules) -> Baseline:
    version = _field(report, int, "schema_version")
    if version != SCHEMA_VERSION:
        raise SamplecheckError(
            f"the baseline has schema version {version}, and this samplecheck reads version {SCHEMA_VERSION}",
            remedy=f"upgrade samplecheck, or {_REMEDY}",
            path=path,
        )
    if _field(report, dict, "gate").get("rules", Rules.DEFAULT) != rules:
        raise SamplecheckError(
            "the baseline was counted by other --rules, so the two figures cannot be compared",
            remedy=f"write the baseline again with `--rules {rules}`",
            path=path,
        )
    verdict = _field(report, str, "verdict")
    samples, records = _tally(report, Metric.SAMPLES), _tally(report, Metric.RECORDS)
    if verdict == Verdict.UNKNOWN or samples.coverage is None or records.coverage is None:
        raise SamplecheckError(
            "the baseline comes from a check that could not judge its build",
            remedy="use the report of a check that exited with 0 or 1",
            path=path,
        )
    lost: Counter[str] = Counter()
    for row in range(len(_field(report, list, "functions"))):
        name = _field(report, str, "functions", row, "name")
        lost[name] += _field(report, int, "functions", row, "lost_samples")
    return Baseline(
        path=path,
        profile_digest=_field(report, str, "profile", "digest"),
        include=_patterns(report, "include"),
        exclude=_patterns(report, "exclude"),
        coverage={Metric.SAMPLES: samples.coverage, Metric.RECORDS: records.coverage},
        judged_samples=samples.judged,
        lost_samples=lost,
    )


def regressions(baseline: Baseline, findings: Findings) -> list[Regression]:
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


def compare(
    baseline: Baseline, findings: Findings, coverage: Fraction, metric: Metric, digest: str
) -> BaselineComparison:
    return BaselineComparison(
        path=baseline.path,
        coverage=baseline.coverage[metric],
        change=coverage - baseline.coverage[metric],
        same_profile=digest == baseline.profile_digest,
        newly_drifted=tuple(r for r in regressions(baseline, findings) if r.function.status.blamed),
    )


def differences(baseline: Baseline, digest: str, scope: Scope) -> list[Diagnostic]:
    """What, besides the build, can have moved the figure."""
    found = []
    if digest != baseline.profile_digest:
        found.append(
            Diagnostic(
                "baseline-profile-differs",
                "the baseline was made with another profile, so the change is not due to the build alone",
                "make the baseline again whenever the profile is replaced",
            )
        )
    patterns = [frozenset(map(valid_text, given)) for given in (scope.include, scope.exclude)]
    if patterns != [baseline.include, baseline.exclude]:
        found.append(
            Diagnostic(
                "baseline-scope-differs",
                "the baseline was made with other --include or --exclude patterns, so it counts other code",
                "make the baseline again with the same patterns",
            )
        )
    return found
