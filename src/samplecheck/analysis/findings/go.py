"""What a check of a Go program adds to the findings: Go's causes and remedies, and whose code loses."""

from dataclasses import replace

from samplecheck.analysis.findings import codes
from samplecheck.analysis.findings.causes import WRONG_PROGRAM_SHARE
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.go_build import BuildInfo, CodeOrigin
from samplecheck.model.names.go import package_of
from samplecheck.results.findings import Findings, FunctionResult, OriginShare, Outcome, Status, Tally

_COLLECT = "collect a new CPU profile from this version, and commit it as `default.pgo`"
_REPAIR = f"run `samplecheck repair`, or {_COLLECT}"
# By code. An empty message keeps the one that it has.
_CAUSES = {
    cause.code: cause
    for cause in (
        codes.SOURCE_DRIFT._replace(message="", remedy=_REPAIR),
        codes.NO_CODE._replace(
            message="some profiled calls are not in this build: optimised away, or edited",
            remedy=f"none for a point or two; after an edit or with another Go or architecture, {_COLLECT}",
        ),
        codes.MISSING._replace(message="", remedy=_COLLECT),
        codes.WRONG_PROGRAM._replace(
            message="wrong program: outside the standard library, it lacks nearly all that was sampled",
            remedy="check that the profile was collected from this program",
        ),
        codes.CALLER_OUT_OF_SCOPE._replace(
            message="some calls go to functions that are out of scope, and were renamed or are gone",
            remedy=_REPAIR,
        ),
        codes.Cause("renamed-functions", "", _REPAIR),
        codes.Cause("generic-shape-changed", "", _REPAIR),
        codes.Cause("closures-renumbered", "", f"{_REPAIR}; a closure below the others renumbers none"),
    )
}


def in_go_terms(findings: Findings, info: BuildInfo) -> Findings:
    groups: dict[CodeOrigin, list[FunctionResult]] = {origin: [] for origin in CodeOrigin}
    for function in findings.functions:
        groups[info.origin(package_of(function.name))].append(function)
    diagnostics, functions = findings.diagnostics, findings.functions
    if _is_mostly_absent(groups[CodeOrigin.MAIN] + groups[CodeOrigin.DEPENDENCIES]):
        missing, wrong = codes.MISSING.code, codes.WRONG_PROGRAM.code
        diagnostics = tuple(replace(one, code=wrong) if one.code == missing else one for one in diagnostics)
        functions = tuple(replace(one, cause=wrong) if one.cause == missing else one for one in functions)
    shares = (OriginShare(origin, _sum([one.samples for one in group])) for origin, group in groups.items())
    return replace(
        findings,
        functions=tuple(map(_explained, functions)),
        diagnostics=tuple(map(_reworded, diagnostics)),
        origin_shares=tuple(shares),
    )


def _is_mostly_absent(functions: list[FunctionResult]) -> bool:
    """Any two Go programs share the runtime, and that alone can be most of a profile."""
    absent = sum(function.status is Status.MISSING for function in functions)
    samples = _sum([function.samples for function in functions])
    return 2 * absent > len(functions) and samples.matched < (1 - WRONG_PROGRAM_SHARE) * samples.judged


def _sum(tallies: list[Tally]) -> Tally:
    return Tally(**{outcome.value: sum(getattr(one, outcome) for one in tallies) for outcome in Outcome})


def _explained(function: FunctionResult) -> FunctionResult:
    if function.explanation or function.samples.lost <= function.lost_samples:
        return function
    return replace(
        function, explanation="its calls are in place, but go to functions that were renamed or are gone"
    )


def _reworded(found: Diagnostic) -> Diagnostic:
    cause = _CAUSES.get(found.code)
    return replace(found, message=cause.message or found.message, remedy=cause.remedy) if cause else found
