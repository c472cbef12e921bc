"""The gate of `repair`, and what keeps it from writing anything."""

from dataclasses import replace
from decimal import Decimal

from samplecheck.errors import SamplecheckError
from samplecheck.gate.decision import find_obstacle
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, PROFILE_AGAIN, Diagnostic
from samplecheck.results.check import Reason, Scope
from samplecheck.results.findings import Findings, Tally
from samplecheck.results.percent import percent_text, places_for
from samplecheck.results.repair import FunctionRepair

_REFUSED_CODES = ("wrong-program", "targets-disagree")


def refusal(findings: Findings, scope: Scope) -> Diagnostic | None:
    """Why no repair can be trusted."""
    refused = (found for found in findings.diagnostics if found.code in _REFUSED_CODES)
    return find_obstacle(findings, scope) or next(refused, None)


def require_repairable(findings: Findings, scope: Scope, recovered: int, path: str) -> None:
    found = refusal(findings, scope)
    if found is None and not (findings.samples.matched or recovered):
        found = findings.diagnostics[0]  # the result would fit nothing in the build either
    if found:
        raise SamplecheckError(
            f"cannot repair: {found.message} [{found.code}]", remedy=found.remedy, path=path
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
