"""Reads a baseline: its figures for a check, and all its functions too for a prediction.

Keys of the stored report that the gate does not need may come and go.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import msgspec

from samplecheck.errors import SamplecheckError
from samplecheck.gate.baseline import Baseline
from samplecheck.gate.decision import FATAL
from samplecheck.gate.scope import select, without
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import SCHEMA_VERSION, Scope, Verdict
from samplecheck.results.findings import Findings, FunctionResult, Metric, Rules, Shift, Status, Tally

REMEDY = "write the baseline with `samplecheck --no-config --format json --output FILE PROFILE TARGET`"

Count = Annotated[int, msgspec.Meta(ge=0)]


class _Doubt(msgspec.Struct, frozen=True, gc=False):
    samples: Count = 0
    records: Count = 0
    caused: Count = 0


class _Tally(msgspec.Struct, frozen=True, gc=False):
    total: Count
    matched: Count
    shifted: Count
    wrong_callee: Count
    renamed: Count
    missing: Count
    unjudged: Count

    def tally(self, in_doubt: int) -> Tally:
        lost = self.shifted, self.wrong_callee, self.renamed, self.missing
        return Tally(self.matched, *lost, self.unjudged, min(in_doubt, self.unjudged))


class _Loss(msgspec.Struct, gc=False, kw_only=True):
    name: str
    lost_samples: Count
    in_doubt: _Doubt = _Doubt()


class _Function(_Loss, gc=False):
    display_name: str
    file: str | None
    line: Count | None
    samples: _Tally
    records: _Tally
    status: Status
    hot: bool
    explanation: str | None
    drift_line: Count | None
    shifts: tuple[Shift, ...]
    successor: str | None
    approximate: bool
    cause: str | None


class _Profile(msgspec.Struct):
    digest: str
    fingerprint: str = ""


class _LeftOut(msgspec.Struct):
    functions: Count = 0
    samples: Count = 0
    records: Count = 0


class _Scope(msgspec.Struct):
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    left_out: _LeftOut = msgspec.field(default_factory=_LeftOut)


class _Summary(msgspec.Struct):
    samples: _Tally
    records: _Tally
    in_doubt: _Doubt | None = None


class _Versioned(msgspec.Struct):
    schema_version: Count


F = TypeVar("F", bound=_Loss)


class _Report(_Versioned, Generic[F]):
    verdict: str
    profile: _Profile
    gate: dict[str, Any]
    scope: _Scope
    summary: _Summary
    functions: list[F]
    prediction: bool = False
    reasons: tuple[Diagnostic, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


def _decode(path: str, text: str | bytes, function: type[F]) -> _Report[F]:
    """`function` says how much of each function to decode."""
    try:
        try:
            report: _Report[F] = msgspec.json.decode(text, type=_Report[function])  # type: ignore[valid-type]
        except msgspec.ValidationError:
            # A later version may have another shape.
            _require_version(path, msgspec.json.decode(text, type=_Versioned))
            raise
    except msgspec.ValidationError as error:
        raise _no_report(path, str(error)) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = f"the baseline is not JSON, or is cut off: {str(error).removeprefix('JSON is malformed: ')}"
        raise SamplecheckError(cause, remedy=REMEDY, path=path) from None
    _require_version(path, report)
    if report.summary.in_doubt is None:
        # A report without a range tells doubt from loss only in the words of its diagnostics.
        report.diagnostics = tuple(
            replace(found, in_doubt=" cannot be judged: " in found.message) for found in report.diagnostics
        )
    return report


def _require_version(path: str, report: _Versioned) -> None:
    if report.schema_version != SCHEMA_VERSION:
        raise SamplecheckError(
            f"the baseline has schema version {report.schema_version}, "
            f"and this samplecheck reads version {SCHEMA_VERSION}",
            remedy=f"upgrade samplecheck, or {REMEDY}",
            path=path,
        )


def _no_report(path: str, cause: str) -> SamplecheckError:
    cause = f"the baseline is not a report of `samplecheck check`: {cause}"
    return SamplecheckError(cause, remedy=REMEDY, path=path)


@dataclass(frozen=True, kw_only=True)
class EarlierCheck(Findings):
    """Its diagnostics are those that no change of the source removes."""

    scope: Scope


@dataclass(slots=True)
class _Demangled(FunctionResult):
    """Demangling all names again would take a tenth of a prediction's time."""

    demangled: str = field(default="", repr=False)

    @property
    def display_name(self) -> str:
        return self.demangled


def read_baseline(path: str, text: str | bytes, rules: Rules = Rules.DEFAULT) -> Baseline:
    return _baseline(path, _decode(path, text, _Loss), rules)


def read_whole_baseline(path: str, text: str | bytes) -> tuple[Baseline, EarlierCheck]:
    report = _decode(path, text, _Function)
    baseline = _baseline(path, report, Rules.DEFAULT)
    tally = cache(_Tally.tally)  # most functions share theirs with others
    functions = tuple(
        _Demangled(
            f.name,
            f.file,
            None,
            f.line,
            tally(f.samples, f.in_doubt.samples),
            tally(f.records, f.in_doubt.records),
            f.status,
            f.lost_samples,
            f.hot,
            f.explanation,
            f.drift_line,
            f.shifts,
            f.successor,
            f.approximate,
            cause=f.cause,
            samples_in_doubt=f.in_doubt.caused,
            demangled=f.display_name,
        )
        for f in report.functions
    )
    if sum(f.samples.matched for f in report.functions) != report.summary.samples.matched:
        raise _no_report(path, "its `functions` do not add up to its `summary`")
    scope = Scope(report.scope.include, report.scope.exclude, *msgspec.structs.astuple(report.scope.left_out))
    lasting = {found: None for found in (*report.reasons, *report.diagnostics) if found.code in FATAL}
    lasting |= {found: None for found in report.diagnostics if found.in_doubt}
    return baseline, EarlierCheck(baseline.samples, baseline.records, functions, tuple(lasting), scope=scope)


def narrowed(
    baseline: Baseline,
    check: EarlierCheck,
    include: Sequence[str],
    exclude: Sequence[str],
    root: str,
    selectors: Callable[[str], list[str]],
) -> tuple[Baseline, EarlierCheck, frozenset[str]]:
    """As if the baseline had been made with these patterns too. Also gives the names that they leave out."""
    if not (include or exclude):
        return baseline, check, frozenset()
    choice = select(check.functions, include, exclude, root, selectors)
    scope = replace(
        choice.scope,
        functions_left_out=choice.scope.functions_left_out + check.scope.functions_left_out,
        samples_left_out=choice.scope.samples_left_out + check.scope.samples_left_out,
        records_left_out=choice.scope.records_left_out + check.scope.records_left_out,
    )
    check = replace(without(check, choice.left_out), scope=scope)
    if check.samples.judged:
        baseline = replace(baseline, samples=check.samples, records=check.records)
    if not (baseline.include or baseline.exclude):  # else a pattern may be of no use only because it was used
        baseline = replace(baseline, include=frozenset(include), exclude=frozenset(exclude))
        check = replace(check, diagnostics=(*check.diagnostics, *choice.warnings))
    return baseline, check, choice.left_out


def _baseline(path: str, report: _Report[Any], rules: Rules) -> Baseline:
    if report.prediction:
        cause = "the baseline is a prediction of `samplecheck diff`, and not the check of a build"
        raise SamplecheckError(cause, remedy=REMEDY, path=path)
    if report.gate.get("rules", Rules.DEFAULT) != rules:
        raise SamplecheckError(
            "the baseline was counted by other --rules, so the two figures cannot be compared",
            remedy=f"write the baseline again with `--rules {rules}`",
            path=path,
        )
    for metric in Metric:
        if (counts := getattr(report.summary, metric)).tally(0).total != counts.total:
            raise _no_report(path, f"`summary.{metric}` does not add up")
    doubt = report.summary.in_doubt or _Doubt(sum(one.samples for one in report.diagnostics if one.in_doubt))
    samples = report.summary.samples.tally(doubt.samples)
    records = report.summary.records.tally(doubt.records)
    is_only_doubt = any(reason.in_doubt for reason in report.reasons)
    if (report.verdict == Verdict.UNKNOWN and not is_only_doubt) or not (samples.judged and records.judged):
        raise SamplecheckError(
            "the baseline comes from a check that could not judge its build",
            remedy="use the report of a check that exited with 0 or 1",
            path=path,
        )
    lost: Counter[str] = Counter()
    caused: Counter[str] = Counter()
    for function in report.functions:
        if function.lost_samples:
            lost[function.name] += function.lost_samples
        if function.in_doubt.caused:
            caused[function.name] += function.in_doubt.caused
    return Baseline(
        path=path,
        profile_digest=report.profile.digest,
        profile_fingerprint=report.profile.fingerprint,
        include=frozenset(report.scope.include),
        exclude=frozenset(report.scope.exclude),
        samples=samples,
        records=records,
        lost_samples=lost,
        samples_in_doubt=None if report.summary.in_doubt is None else caused,
    )
