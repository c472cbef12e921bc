"""This build beside an earlier report: how far coverage moved, and because of which functions."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import BaselineComparison, Reason, Regression, Scope
from samplecheck.results.findings import Evidence, Findings, Metric, Range, Status, Tally
from samplecheck.results.text import valid_text


@dataclass(frozen=True, slots=True)
class Baseline:
    """The figures of an earlier report."""

    path: str
    profile_digest: str
    profile_fingerprint: str
    include: frozenset[str]
    exclude: frozenset[str]
    samples: Tally
    records: Tally
    lost_samples: Counter[str]
    samples_in_doubt: Counter[str] | None
    """Both are by function name, as JSON spells it. A report without a range has only the sum of this."""
    touched: Mapping[str, int] | None = None
    """For a prediction, which can tell: by function, the samples in doubt whose code has changed since."""
    new_doubts: tuple[Diagnostic, ...] = ()
    """Why those are in doubt, where that is known apart from the older doubt."""
    label: str = "the baseline"

    def differences(self, digest: str, scope: Scope) -> Iterator[Diagnostic]:
        """What, besides the build, can have moved the figure."""
        if digest != self.profile_digest:
            yield Diagnostic(
                "baseline-profile-differs",
                "the baseline was made with another profile, so the change is not due to the build alone",
                "make the baseline again whenever the profile is replaced",
            )
        patterns = [frozenset(map(valid_text, given)) for given in (scope.include, scope.exclude)]
        if patterns != [self.include, self.exclude]:
            yield Diagnostic(
                Reason.SCOPE_DIFFERS,
                "the baseline was made with other --include or --exclude patterns, so it counts other code",
                "make the baseline again with the same patterns",
            )


def baseline_of(findings: Findings, path: str, digest: str, scope: Scope) -> Baseline:
    """For findings of this run, such as those of a pull request's base."""
    lost = Counter({valid_text(f.name): f.lost_samples for f in findings.functions if f.lost_samples})
    doubted = Counter(
        {valid_text(f.name): f.samples_in_doubt for f in findings.functions if f.samples_in_doubt}
    )
    include, exclude = (frozenset(map(valid_text, given)) for given in (scope.include, scope.exclude))
    return Baseline(path, digest, "", include, exclude, findings.samples, findings.records, lost, doubted)


def compare(baseline: Baseline, findings: Findings, metric: Metric, digest: str) -> BaselineComparison:
    then, now = baseline.samples if metric is Metric.SAMPLES else baseline.records, findings.tally_of(metric)
    was, span = then.coverage_range, now.coverage_range
    assert then.coverage is not None and now.coverage is not None and was and span
    # Samples that were in doubt then and are so now for the same reason match in both builds or in neither.
    new = newly_in_doubt(baseline, findings).total()
    steady = now.doubted - new if metric is Metric.SAMPLES else 0 if new else now.doubted
    points = min(Fraction(100 * steady, now.on_lines), Fraction(100 * then.doubted, then.on_lines))
    return BaselineComparison(
        path=baseline.path,
        label=baseline.label,
        coverage=then.coverage,
        change=now.coverage - then.coverage,
        change_range=Range(span.lowest - was.highest + points, span.highest - was.lowest - points),
        same_profile=digest == baseline.profile_digest,
        newly_drifted=tuple(r for r in regressions(baseline, findings) if r.function.status.blamed),
    )


def newly_in_doubt(baseline: Baseline, findings: Findings) -> Counter[str]:
    """By function, the samples whose doubt does not cancel.

    Those are all of a function in which no change could be seen, or whose doubt has grown by more than
    the change is known to touch.
    """
    new: Counter[str] = Counter()
    for function in (function for function in findings.functions if function.samples_in_doubt):
        doubt, earlier = function.samples_in_doubt, baseline.samples_in_doubt
        if baseline.touched is None:
            touched = doubt * (function.status is Status.UNJUDGED and function.evidence is Evidence.BUILD)
        else:
            touched = min(baseline.touched.get(function.name, 0), doubt)
        has_grown = earlier is not None and (
            (doubt - touched) * baseline.samples.total
            > earlier[valid_text(function.name)] * findings.samples.total
        )
        new[function.name] += doubt if has_grown else touched
    return +new


def regressions(baseline: Baseline, findings: Findings) -> list[Regression]:
    """Shares are compared, not counts, since the profile may have been replaced by a larger one."""
    # Static functions can share a name, and the baseline's loss is theirs to use up together.
    allowance = {name: lost * findings.samples.judged for name, lost in baseline.lost_samples.items() if lost}
    whole = baseline.samples.judged * findings.samples.judged
    found = []
    for function in findings.functions:
        if not function.lost_samples:
            continue
        name = valid_text(function.name)
        growth = function.lost_samples * baseline.samples.judged - allowance.get(name, 0)
        allowance[name] = max(0, -growth)
        # A share also grows when other samples become unjudged, which is no fault of this function.
        if growth > 0 and function.lost_samples != baseline.lost_samples[name]:
            found.append((growth, function))
    found.sort(key=lambda pair: -pair[0])
    return [Regression(function, Fraction(100 * growth, whole)) for growth, function in found]
