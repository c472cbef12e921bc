"""What has changed since an earlier report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import BaselineComparison, Regression, Scope
from samplecheck.results.findings import Findings, Metric
from samplecheck.results.text import valid_text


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
