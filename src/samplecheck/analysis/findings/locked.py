"""What a lock adds to findings, and what findings become once a plan is carried out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from samplecheck.analysis.findings.causes import diagnostics_of
from samplecheck.analysis.findings.totals import Count, losses
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.causes import MISSING, Cause
from samplecheck.model.diagnostics import PROFILE_AGAIN, Diagnostic
from samplecheck.results.findings import Findings, FunctionResult, Outcome, Status, Tally
from samplecheck.results.lock import Dropped, Lock

DROPPED = Cause(
    "dropped-by-repair",
    "a repair has dropped samples of {functions}, whose code was gone",
    PROFILE_AGAIN,
    "a repair has dropped some of its samples, whose code was gone",
)
_ASK_A_BUILD = "`samplecheck check` on a build says why, and what a repair would recover"
_NAME_A_BUILD = "run `samplecheck repair` with a build, which shows the new names"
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


def more_dropped(
    earlier: Mapping[str, Dropped], gone: Mapping[str, Dropped], names: Mapping[str, str]
) -> dict[str, Dropped]:
    """With what earlier repairs have dropped, under the new names."""
    total: dict[str, Dropped] = {}
    for name, one in (*earlier.items(), *gone.items()):
        known = total.get(name := names.get(name, name), Dropped(0, 0))
        total[name] = Dropped(known.samples + one.samples, known.records + one.records)
    return total


def lasting_doubts(lock: Lock) -> tuple[Diagnostic, ...]:
    """What was in doubt in the locked build already. Only its code is kept."""
    message = "{functions} were in doubt already when the profile was locked or repaired"
    remedy = "`samplecheck check` on a build says why, and a repair with that build settles it"
    return diagnostics_of(
        (one.name, Cause(one.cause or "prediction-uncertain", message, remedy, in_doubt=True), samples)
        for one in lock.functions
        if (samples := one.samples_in_doubt)
    )


def with_causes(
    findings: Findings, new: Mapping[str, Cause], earlier: Iterable[FunctionResult], when: str
) -> Findings:
    """Gives the losses of a prediction their diagnostics. What `earlier` had lost is not the change's."""
    had = {function.name: function for function in earlier if function.lost_samples}
    costs = []
    for function in findings.functions:
        name, lost = function.name, function.lost_samples
        then = had.get(name) if name in new else function
        if then and (old := min(lost, then.lost_samples)):
            remedy = _NAME_A_BUILD if then.status is Status.RENAMED else _ASK_A_BUILD
            message = f"{{functions}} lost samples already {when}"
            costs.append((name, Cause(then.cause or MISSING.code, message, remedy), old))
            lost -= old
        costs += [(name, new[name], lost)] if lost else []
    diagnostics = sorted((*diagnostics_of(costs), *findings.diagnostics), key=lambda found: -found.samples)
    return replace(findings, diagnostics=tuple(diagnostics))


def after_repair(findings: Findings, matching: Matching, plan: Plan) -> tuple[Findings, dict[str, Dropped]]:
    """The findings for the repaired profile, which has the same names, and what that leaves out."""
    functions = {function.name: function for function in matching.functions.every}
    # What is recovered in or below a function in doubt is in doubt too.
    guesses = {function: True for function in matching.functions.every if function.placement.is_guess}
    found = losses(matching.profile, matching.functions, matching.outcomes, None, guesses) if guesses else {}
    unsure: defaultdict[str, Count] = defaultdict(Count)
    for loss, count in found.items():
        if loss.culprit in guesses:
            unsure[loss.owner.name].samples += count.samples
            unsure[loss.owner.name].records += count.records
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
            doubt = unsure[known.name]
            result.samples = _mended(known.samples, own.recovered_samples, gone.samples, doubt.samples)
            result.records = _mended(known.records, own.recovered_records, gone.records, doubt.records)
            dropped |= {known.name: gone} if any(gone) else {}
        result.lost_samples = max(known.lost_samples - plan.settled[function.row], 0)
        if plan.is_edited[function.row]:
            result.shifts = ()
            result.samples_in_doubt += plan.recovered[function.row] * (function in guesses)
            is_mended = function.definitions and not function.placement.weakness
            result.status, result.drift_line = Status.FRESH if is_mended else known.status, None
            result.cause, result.explanation = (
                (known.cause, known.explanation) if result.lost_samples else (None, None)
            )
    return replace(
        findings,
        samples=Tally.sum([result.samples for result in results]),
        records=Tally.sum([result.records for result in results]),
        functions=tuple(sorted(results, key=lambda result: -result.lost_samples)),
        recoverable_samples=0,
    ), dropped


def _mended(tally: Tally, recovered: int, dropped: int, unsure: int) -> Tally:
    recovered = min(recovered, tally.lost - dropped)
    counts, rest = {}, recovered + dropped
    for outcome in _LOST:
        taken = min(getattr(tally, outcome), rest)
        counts[str(outcome)], rest = getattr(tally, outcome) - taken, rest - taken
    presumed = tally.presumed + min(recovered, unsure)
    return replace(tally, matched=tally.matched + recovered, presumed=presumed, **counts)
