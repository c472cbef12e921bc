"""The gate of `repair`, and what keeps it from writing anything."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from samplecheck.errors import SamplecheckError
from samplecheck.gate.doubt import at_best, in_doubt, refusal
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, PROFILE_AGAIN, Diagnostic
from samplecheck.model.names.demangling import plain_name
from samplecheck.results.check import Reason, Scope
from samplecheck.results.findings import Findings, Tally
from samplecheck.results.repair import FunctionRepair
from samplecheck.results.text import places_for, range_text


def cannot_repair(reason: Diagnostic, path: str) -> SamplecheckError:
    code = f" [{reason.code}]"
    message = f"cannot repair: {reason.message.removesuffix(code)}{code}"
    return SamplecheckError(message, remedy=reason.remedy, path=path)


def require_repairable(
    findings: Findings, scope: Scope, functions: tuple[FunctionRepair, ...], path: str
) -> None:
    if found := refusal(findings, scope):
        raise cannot_repair(found, path)
    if not findings.samples.matched and not any(one.recovered_samples for one in functions):
        alone = next((one for one in functions if one.reason), None)
        why = f"; {plain_name(alone.function.name)} is left alone, as {alone.reason}" if alone else ""
        raise SamplecheckError(
            f"cannot repair: no sample matches, and none can be recovered{why}",
            remedy=f"`samplecheck check` names the causes; if the source has changed, {PROFILE_AGAIN}",
            path=path,
        )


def of_the_original(repaired: Tally, original: Tally) -> Tally:
    """What was judged before and is not now, dropped or not, is lost."""
    gone = max(original.judged - repaired.judged, 0)
    judged = repaired.judged + gone
    return replace(
        repaired,
        missing=repaired.missing + gone,
        unjudged=max(original.total - judged, 0),
        in_doubt=max(original.on_lines - judged, 0),
    )


def failures(
    after: Tally,
    minimum: Decimal | None,
    functions: tuple[FunctionRepair, ...],
    doubts: Sequence[Diagnostic],
    path: str,
) -> tuple[Diagnostic, ...]:
    """Raises where the minimum lies within the range, so that nothing is written."""
    span, places = after.coverage_range, places_for(minimum)
    assert span
    if minimum is None or span.lowest >= minimum:
        return ()
    if span.highest >= minimum:
        claim = f"{range_text(*span, places)} of the samples would match, and the minimum is {minimum:f}%"
        raise cannot_repair(in_doubt(doubts, claim), path)
    share = at_best(after, places)
    worst = sorted(functions, key=lambda one: one.recovered_samples - one.function.lost_samples)
    short = [one.function.name for one in worst if one.recovered_samples < one.function.lost_samples]
    message = f"after the repair, {share} of the original samples match, below the minimum of {minimum:f}%"
    return (
        Diagnostic(Reason.BELOW_MINIMUM, message, PROFILE_AGAIN, functions=tuple(short[:FUNCTIONS_NAMED])),
    )
