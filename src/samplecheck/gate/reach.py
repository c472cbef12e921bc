"""The gate of `reach`. It compares exact counts."""

from collections.abc import Sequence
from decimal import Decimal

from samplecheck.errors import SamplecheckError
from samplecheck.gate.doubt import find_obstacle, in_doubt
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.targets import Compiler
from samplecheck.results.check import Reason, Scope, Verdict
from samplecheck.results.findings import Findings
from samplecheck.results.reach import Omission, ReachMetric, Survey
from samplecheck.results.text import percent_text, places_for, share_text

MAX_PERCENT_IN_DOUBT = 20


def parse_metric(metric: ReachMetric | str) -> ReachMetric:
    if metric not in list(ReachMetric):
        raise SamplecheckError(
            f"there is no metric '{metric}'", remedy=f"choose from {', '.join(ReachMetric)}"
        )
    return ReachMetric(metric)


def obstacle_of(findings: Findings) -> Diagnostic | None:
    """Why a profile cannot be counted. Reach has no range, since code in a gap has no known size."""
    samples = findings.samples
    if 100 * samples.in_doubt > MAX_PERCENT_IN_DOUBT * samples.total:
        share = share_text(samples.in_doubt, samples.total)
        claim = f"{share} of the samples are in doubt, and the limit is {MAX_PERCENT_IN_DOUBT}%"
        return in_doubt(findings.diagnostics, claim)
    return find_obstacle(findings, Scope(), has_threshold=False)


def decide_reach(
    survey: Survey, minimum: Decimal | None, metric: ReachMetric, obstacles: Sequence[Diagnostic]
) -> tuple[Verdict, Sequence[Diagnostic]]:
    """The verdict and its reasons. `obstacles` say why some profile cannot be judged."""
    if reasons := obstacles or _obstacles(survey, minimum, metric):
        return Verdict.UNKNOWN, reasons
    percent = survey.reached(metric).percent
    if minimum is None or percent is None or percent >= minimum:
        return Verdict.PASS, []
    failure = Diagnostic(
        Reason.REACH_BELOW_MINIMUM,
        f"{percent_text(percent, places_for(minimum))} of {metric} are covered, "
        f"below the minimum of {minimum:f}%",
        "profile a workload that runs the uncovered code, and add it with --profile",
        functions=tuple(function.name for function in survey.uncovered_functions[:FUNCTIONS_NAMED]),
    )
    return Verdict.FAIL, [failure]


def _obstacles(survey: Survey, minimum: Decimal | None, metric: ReachMetric) -> list[Diagnostic]:
    for run in survey.runs:
        if not run.samples:
            remedy = "record a run in which the instrumented code is called"
            return [Diagnostic(Reason.NO_SAMPLES, f"{run.path}: the profile has no counts", remedy)]
        if survey.functions and not (run.matched or run.lost):
            message = f"{run.path}: all its counts are in code that is left out"
            return [Diagnostic(Reason.NOTHING_JUDGED, message, "build that code with debug information")]
    if not survey.functions:
        if any(part.reason is Omission.OUT_OF_SCOPE for part in survey.left_out):
            message = "--include and --exclude leave out every function"
            remedy = "widen the patterns; `--format json` without them lists the names and files"
            return [Diagnostic(Reason.NOTHING_IN_SCOPE, message, remedy)]
        message = "the targets have no function with usable debug information"
        remedy = f"rebuild with {Compiler.UNKNOWN.debug_flags}, and check the file before it is stripped"
        return [Diagnostic(Reason.NOTHING_TO_REACH, message, remedy)]
    if minimum is not None and not survey.reached(metric).possible:
        message = "--min-reach counts addresses, and none could be measured"
        return [Diagnostic(Reason.NOTHING_TO_REACH, message, "add `--reach-metric functions`")]
    return []
