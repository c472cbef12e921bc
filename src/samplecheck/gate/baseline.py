"""An earlier JSON report, and what has changed since."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from types import GenericAlias
from typing import Annotated, Any

from samplecheck.errors import SamplecheckError
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import SCHEMA_VERSION, BaselineComparison, Regression, Scope, Verdict
from samplecheck.results.findings import Findings, Metric, Outcome, Rules, Tally
from samplecheck.results.text import valid_text

_REMEDY = "write the baseline with `samplecheck --no-config --format json --output FILE PROFILE TARGET`"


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


def read_baseline(path: str, data: bytes, rules: Rules = Rules.DEFAULT) -> Baseline:
    report = _report(path, data)
    if report.gate.get("rules", Rules.DEFAULT) != rules:
        raise SamplecheckError(
            "the baseline was counted by other --rules, so the two figures cannot be compared",
            remedy=f"write the baseline again with `--rules {rules}`",
            path=path,
        )
    samples, records = _tally(path, report, Metric.SAMPLES), _tally(path, report, Metric.RECORDS)
    if report.verdict == Verdict.UNKNOWN or samples.coverage is None or records.coverage is None:
        raise SamplecheckError(
            "the baseline comes from a check that could not judge its build",
            remedy="use the report of a check that exited with 0 or 1",
            path=path,
        )
    lost: Counter[str] = Counter()
    for function in report.functions:
        lost[function.name] += function.lost_samples
    return Baseline(
        path=path,
        profile_digest=report.profile.digest,
        include=frozenset(report.scope.include),
        exclude=frozenset(report.scope.exclude),
        coverage={Metric.SAMPLES: samples.coverage, Metric.RECORDS: records.coverage},
        judged_samples=samples.judged,
        lost_samples=lost,
    )


def _report(path: str, data: bytes) -> Any:
    """The keys that the gate needs, as attributes. Other keys may come and go."""
    import msgspec

    def having(**keys: Any) -> type[Any]:
        return msgspec.defstruct("Object", list(keys.items()))

    count = Annotated[int, msgspec.Meta(ge=0)]
    tally = having(total=count, **{outcome.value: count for outcome in Outcome})
    shape = having(
        verdict=str,
        profile=having(digest=str),
        gate=dict,
        scope=having(include=list[str], exclude=list[str]),
        summary=having(samples=tally, records=tally),
        functions=GenericAlias(list, having(name=str, lost_samples=count)),
    )
    try:
        document = json.loads(data)
        version = msgspec.convert(document, having(schema_version=count)).schema_version
        if version == SCHEMA_VERSION:
            return msgspec.convert(document, shape)
    except json.JSONDecodeError as error:
        cause = f"the baseline is not JSON, or is cut off: {error.msg}"
        raise SamplecheckError(cause, remedy=_REMEDY, path=path, position=f"line {error.lineno}") from None
    except msgspec.ValidationError as error:
        raise _no_report(path, str(error)) from None
    except (ValueError, RecursionError):
        raise _no_report(path, "it cannot be read as JSON") from None
    raise SamplecheckError(
        f"the baseline has schema version {version}, and this samplecheck reads version {SCHEMA_VERSION}",
        remedy=f"upgrade samplecheck, or {_REMEDY}",
        path=path,
    )


def _tally(path: str, report: Any, metric: Metric) -> Tally:
    counts = getattr(report.summary, metric)
    tally = Tally(**{outcome.value: getattr(counts, outcome) for outcome in Outcome})
    if tally.total != counts.total:
        raise _no_report(path, f"`summary.{metric}` does not add up")
    return tally


def _no_report(path: str, cause: str) -> SamplecheckError:
    cause = f"the baseline is not a report of `samplecheck check`: {cause}"
    return SamplecheckError(cause, remedy=_REMEDY, path=path)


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


def differences(baseline: Baseline, digest: str, scope: Scope) -> Iterator[Diagnostic]:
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
