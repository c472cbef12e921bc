"""The gate of `reach`. It compares exact counts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from decimal import Decimal

from samplecheck.errors import SamplecheckError
from samplecheck.gate.thresholds import Percentage, parse_percentage
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.targets import Compiler
from samplecheck.results.check import Reason, Verdict
from samplecheck.results.percent import percent_text, places_for
from samplecheck.results.reach import Omission, ReachMetric, ReachResult, Survey


@dataclass(frozen=True, slots=True)
class Goal:
    minimum: Decimal | None
    metric: ReachMetric


def make_goal(min_reach: Percentage | None, metric: ReachMetric | str) -> Goal:
    if metric not in list(ReachMetric):
        raise SamplecheckError(
            f"there is no metric '{metric}'", remedy=f"choose from {', '.join(ReachMetric)}"
        )
    return Goal(
        None if min_reach is None else parse_percentage(min_reach, "--min-reach"), ReachMetric(metric)
    )


def decide_reach(
    survey: Survey, goal: Goal, obstacles: Sequence[Diagnostic], targets: tuple[str, ...], source_root: str
) -> ReachResult:
    """`obstacles` say why some profile cannot be judged."""
    verdict, reasons = Verdict.UNKNOWN, [*obstacles] or _obstacles(survey, goal)
    if not reasons:
        reasons = _failures(survey, goal)
        verdict = Verdict.FAIL if reasons else Verdict.PASS
    return ReachResult(
        **{field.name: getattr(survey, field.name) for field in fields(Survey)},
        verdict=verdict,
        reasons=tuple(reasons),
        min_reach=goal.minimum,
        metric=goal.metric,
        targets=targets,
        source_root=source_root,
    )


def _obstacles(survey: Survey, goal: Goal) -> list[Diagnostic]:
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
    if goal.minimum is not None and not survey.reached(goal.metric).possible:
        message = "--min-reach counts addresses, and none could be measured"
        return [Diagnostic(Reason.NOTHING_TO_REACH, message, "add `--reach-metric functions`")]
    return []


def _failures(survey: Survey, goal: Goal) -> list[Diagnostic]:
    percent = survey.reached(goal.metric).percent
    if goal.minimum is None or percent is None or percent >= goal.minimum:
        return []
    return [
        Diagnostic(
            Reason.REACH_BELOW_MINIMUM,
            f"{percent_text(percent, places_for(goal.minimum))} of {goal.metric} are covered, "
            f"below the minimum of {goal.minimum:f}%",
            "profile a workload that runs the uncovered code, and add it with --profile",
            functions=tuple(function.name for function in survey.uncovered_functions[:FUNCTIONS_NAMED]),
        )
    ]
