"""Reads a baseline: its figures for a check, and all its functions too for a prediction."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from samplecheck.errors import SamplecheckError
from samplecheck.gate.baseline import Baseline
from samplecheck.gate.stored import (
    REMEDY,
    Loss,
    StoredFunction,
    StoredReport,
    StoredTally,
    decode_report,
    no_report,
)
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import Scope, Verdict
from samplecheck.results.findings import FunctionResult, Metric, Rules, Tally


@dataclass(frozen=True, slots=True)
class EarlierCheck:
    samples: Tally
    records: Tally
    functions: list[FunctionResult]
    scope: Scope
    warnings: Sequence[Diagnostic] = ()


@dataclass(slots=True)
class _Demangled(FunctionResult):
    """Demangling all names again would take a tenth of a prediction's time."""

    demangled: str = field(default="", repr=False)

    @property
    def display_name(self) -> str:
        return self.demangled


def read_baseline(path: str, text: str | bytes, rules: Rules = Rules.DEFAULT) -> Baseline:
    return _baseline(path, decode_report(path, text, Loss), rules)


def read_whole_baseline(path: str, text: str | bytes) -> tuple[Baseline, EarlierCheck]:
    report = decode_report(path, text, StoredFunction)
    baseline = _baseline(path, report, Rules.DEFAULT)
    tally = cache(_tally)  # most functions share theirs with others
    functions: list[FunctionResult] = [
        _Demangled(
            f.name,
            f.file,
            None,
            f.line,
            tally(f.samples),
            tally(f.records),
            f.status,
            f.lost_samples,
            f.hot,
            f.explanation,
            f.drift_line,
            f.shifts,
            f.successor,
            f.approximate,
            cause=f.cause,
            demangled=f.display_name,
        )
        for f in report.functions
    ]
    summary, left_out = report.summary, report.scope.left_out
    if sum(f.samples.matched for f in report.functions) != summary.samples.matched:
        raise no_report(path, "its `functions` do not add up to its `summary`")
    scope = Scope(
        report.scope.include, report.scope.exclude, left_out.functions, left_out.samples, left_out.records
    )
    return baseline, EarlierCheck(tally(summary.samples), tally(summary.records), functions, scope)


def narrowed(
    baseline: Baseline,
    check: EarlierCheck,
    include: list[str],
    exclude: list[str],
    root: str,
    selectors: Callable[[str], list[str]],
) -> tuple[Baseline, EarlierCheck, frozenset[str]]:
    """As if the baseline had been made with these patterns too. Also gives the names that they leave out."""
    if not (include or exclude):
        return baseline, check, frozenset()
    from samplecheck.gate.scope import select

    choice = select(check.functions, include, exclude, root, selectors)
    kept = [function for function in check.functions if function.name not in choice.left_out]
    samples, records = Tally.sum([f.samples for f in kept]), Tally.sum([f.records for f in kept])
    scope = replace(
        choice.scope,
        functions_left_out=choice.scope.functions_left_out + check.scope.functions_left_out,
        samples_left_out=choice.scope.samples_left_out + check.scope.samples_left_out,
        records_left_out=choice.scope.records_left_out + check.scope.records_left_out,
    )
    if samples.coverage is not None and records.coverage is not None:
        coverage = {Metric.SAMPLES: samples.coverage, Metric.RECORDS: records.coverage}
        baseline = replace(baseline, coverage=coverage, judged_samples=samples.judged)
    if baseline.include or baseline.exclude:  # then a pattern may be of no use only because it has been used
        return baseline, EarlierCheck(samples, records, kept, scope), choice.left_out
    baseline = replace(baseline, include=frozenset(include), exclude=frozenset(exclude))
    return baseline, EarlierCheck(samples, records, kept, scope, choice.warnings), choice.left_out


def _baseline(path: str, report: StoredReport[Any], rules: Rules) -> Baseline:
    if report.prediction:
        raise SamplecheckError(
            "the baseline is a prediction of `samplecheck diff`, and not the check of a build",
            remedy=REMEDY,
            path=path,
        )
    if report.gate.get("rules", Rules.DEFAULT) != rules:
        raise SamplecheckError(
            "the baseline was counted by other --rules, so the two figures cannot be compared",
            remedy=f"write the baseline again with `--rules {rules}`",
            path=path,
        )
    for metric in Metric:
        if _tally(counts := getattr(report.summary, metric)).total != counts.total:
            raise no_report(path, f"`summary.{metric}` does not add up")
    samples, records = _tally(report.summary.samples), _tally(report.summary.records)
    if report.verdict == Verdict.UNKNOWN or samples.coverage is None or records.coverage is None:
        raise SamplecheckError(
            "the baseline comes from a check that could not judge its build",
            remedy="use the report of a check that exited with 0 or 1",
            path=path,
        )
    lost: Counter[str] = Counter()
    for function in report.functions:
        if function.lost_samples:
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


def _tally(counts: StoredTally) -> Tally:
    return Tally(
        counts.matched, counts.shifted, counts.wrong_callee, counts.renamed, counts.missing, counts.unjudged
    )
