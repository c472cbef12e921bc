"""What a lock adds to findings, and what findings become once a plan is carried out."""

from collections.abc import Mapping
from dataclasses import replace

from samplecheck.analysis.findings.causes import diagnostics_of
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.causes import Cause
from samplecheck.model.diagnostics import PROFILE_AGAIN, Diagnostic
from samplecheck.results.findings import Findings, FunctionResult, Outcome, Status, Tally
from samplecheck.results.lock import Dropped, Lock

DROPPED = Cause(
    "dropped-by-repair",
    "a repair has dropped samples of {functions}, whose code was gone",
    PROFILE_AGAIN,
    "a repair has dropped some of its samples, whose code was gone",
)
_LOST = (Outcome.SHIFTED, Outcome.RENAMED, Outcome.WRONG_CALLEE, Outcome.MISSING)


def with_dropped(findings: Findings, dropped: Mapping[str, Dropped], left_out: frozenset[str]) -> Findings:
    """They stay lost, so that a repair cannot raise the figure by leaving them out."""
    counted = {name: one for name, one in dropped.items() if name not in left_out}
    if not counted:
        return findings
    functions = {function.name: function for function in findings.functions}
    for name, (samples, records) in counted.items():
        known = functions.get(name) or FunctionResult(
            name, None, None, None, Tally(), Tally(), Status.MISSING, 0, False
        )
        is_main = samples > known.lost_samples
        functions[name] = replace(
            known,
            samples=_more_missing(known.samples, samples),
            records=_more_missing(known.records, records),
            lost_samples=known.lost_samples + samples,
            cause=DROPPED.code if is_main else known.cause,
            explanation=DROPPED.sentence if is_main else known.explanation,
        )
    costs = diagnostics_of((name, DROPPED, one.samples) for name, one in counted.items() if one.samples)
    return replace(
        findings,
        samples=_more_missing(findings.samples, sum(one.samples for one in counted.values())),
        records=_more_missing(findings.records, sum(one.records for one in counted.values())),
        functions=tuple(sorted(functions.values(), key=lambda function: -function.lost_samples)),
        diagnostics=tuple(sorted((*findings.diagnostics, *costs), key=lambda found: -found.samples)),
    )


def _more_missing(tally: Tally, count: int) -> Tally:
    return replace(tally, missing=tally.missing + count)


def lasting_causes(lock: Lock) -> tuple[Diagnostic, ...]:
    """What was lost or in doubt in the locked build already. Only its code is kept."""

    def cause(function: FunctionResult, in_doubt: bool) -> Cause:
        state = "were in doubt" if in_doubt else "lost samples"
        message = f"{{functions}} {state} already when the profile was locked or repaired"
        remedy = (
            "`samplecheck check` on a build says why" + ", and a repair with that build settles it" * in_doubt
        )
        return Cause(
            function.cause or ("prediction-uncertain" if in_doubt else "missing-functions"),
            message,
            remedy,
            in_doubt=in_doubt,
        )

    return diagnostics_of(
        (function.name, cause(function, in_doubt), samples)
        for function in lock.functions
        for in_doubt, samples in ((False, function.lost_samples), (True, function.samples_in_doubt))
        if samples
    )


def after_repair(findings: Findings, matching: Matching, plan: Plan) -> tuple[Findings, dict[str, Dropped]]:
    """The findings for the repaired profile, which has the same names, and what that leaves out."""
    functions = {function.name: function for function in matching.functions.every}
    results: list[FunctionResult] = []
    dropped: dict[str, Dropped] = {}
    for known in findings.functions:
        result, function = replace(known), functions.get(known.name)
        results.append(result)
        if function is None:
            continue
        if own := plan.of_own_records.get(function.row):
            gone = Dropped(
                min(own.dropped_samples, known.samples.lost), min(own.dropped_records, known.records.lost)
            )
            result.samples = _mended(known.samples, own.recovered_samples, gone.samples)
            result.records = _mended(known.records, own.recovered_records, gone.records)
            if function.placement.is_guess:
                result.samples, result.records = (
                    replace(one, presumed=one.matched) for one in (result.samples, result.records)
                )
            dropped |= {known.name: gone} if any(gone) else {}
        if plan.is_edited[function.row]:
            mended = plan.recovered[function.row] + plan.dropped[function.row]
            result.lost_samples, result.shifts = max(known.lost_samples - mended, 0), ()
            is_mended = function.definitions and not function.placement.weakness
            result.status, result.drift_line = Status.FRESH if is_mended else known.status, None
            result.cause, result.explanation = (
                (known.cause, known.explanation) if result.lost_samples else (None, None)
            )
    left = {result.name for result in results if result.lost_samples}
    return replace(
        findings,
        samples=Tally.sum([result.samples for result in results]),
        records=Tally.sum([result.records for result in results]),
        functions=tuple(sorted(results, key=lambda result: -result.lost_samples)),
        diagnostics=tuple(
            _still(found, results, left) for found in findings.diagnostics if _lasts(found, left)
        ),
        recoverable_samples=0,
    ), dropped


def _lasts(found: Diagnostic, left: set[str]) -> bool:
    return found.in_doubt or not found.samples or not left.isdisjoint(found.functions)


def _still(found: Diagnostic, results: list[FunctionResult], left: set[str]) -> Diagnostic:
    if found.in_doubt or not found.samples:
        return found
    lost = sum(result.lost_samples for result in results if result.cause == found.code)
    return replace(
        found, samples=min(found.samples, lost), functions=tuple(filter(left.__contains__, found.functions))
    )


def _mended(tally: Tally, recovered: int, dropped: int) -> Tally:
    recovered = min(recovered, tally.lost - dropped)
    counts, rest = {}, recovered + dropped
    for outcome in _LOST:
        taken = min(getattr(tally, outcome), rest)
        counts[str(outcome)], rest = getattr(tally, outcome) - taken, rest - taken
    return replace(tally, matched=tally.matched + recovered, **counts)
