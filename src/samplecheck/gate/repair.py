"""The gate of `repair`, and what keeps it from writing anything."""

from dataclasses import replace
from decimal import Decimal

from samplecheck.errors import SamplecheckError
from samplecheck.gate.decision import find_obstacle
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, PROFILE_AGAIN, Diagnostic
from samplecheck.model.names.demangling import plain_name
from samplecheck.results.check import Reason, Scope
from samplecheck.results.findings import Findings, Tally
from samplecheck.results.repair import FunctionRepair
from samplecheck.results.text import percent_text, places_for

_REFUSED_CODES = ("wrong-program", "targets-disagree")


def refusal(findings: Findings, scope: Scope) -> Diagnostic | None:
    """Why no repair can be trusted."""
    refused = (found for found in findings.diagnostics if found.code in _REFUSED_CODES)
    return find_obstacle(findings, scope) or findings.doubt or next(refused, None)


def require_repairable(
    findings: Findings, scope: Scope, functions: tuple[FunctionRepair, ...], path: str
) -> None:
    if found := refusal(findings, scope):
        raise SamplecheckError(
            f"cannot repair: {found.message} [{found.code}]", remedy=found.remedy, path=path
        )
    if not findings.samples.matched and not any(one.recovered_samples for one in functions):
        why = next(
            (
                f"; {plain_name(one.function.name)} is left alone, as {one.reason}"
                for one in functions
                if one.reason
            ),
            "",
        )
        raise SamplecheckError(
            f"cannot repair: no sample matches, and none can be recovered{why}",
            remedy=f"`samplecheck check` names the causes; if the source has changed, {PROFILE_AGAIN}",
            path=path,
        )


def of_the_original(repaired: Tally, original: Tally) -> Tally:
    """What was judged before and is not now, dropped or not, is lost."""
    gone = max(original.judged - repaired.judged, 0)
    return replace(
        repaired, missing=repaired.missing + gone, unjudged=original.total - repaired.judged - gone
    )


def failures(
    after: Tally, minimum: Decimal | None, functions: tuple[FunctionRepair, ...]
) -> tuple[Diagnostic, ...]:
    if minimum is None or (after.coverage or 0) >= minimum:
        return ()
    share = percent_text(after.coverage, places_for(minimum))
    worst = sorted(functions, key=lambda one: one.recovered_samples - one.function.lost_samples)
    names = tuple(
        one.function.name
        for one in worst[:FUNCTIONS_NAMED]
        if one.recovered_samples < one.function.lost_samples
    )
    message = f"after the repair, {share} of the original samples match, below the minimum of {minimum:f}%"
    return (Diagnostic(Reason.BELOW_MINIMUM, message, PROFILE_AGAIN, functions=names),)
