"""What a report says about a function once the change is made."""

from dataclasses import replace

from samplecheck.analysis.findings import codes
from samplecheck.analysis.prediction.forecast import Forecast
from samplecheck.model.changes import Place
from samplecheck.results.findings import FunctionResult, Outcome, Shift, Status
from samplecheck.results.percent import share_text

OUTCOMES = {Status.DRIFTED: Outcome.SHIFTED, Status.RENAMED: Outcome.RENAMED, Status.MISSING: Outcome.MISSING}
_REPAIR = "have the build run `samplecheck repair`"
CAUSES = {
    Status.DRIFTED: codes.SOURCE_DRIFT._replace(
        message="source drift: the change moves or removes profiled lines of {functions}",
        remedy=f"make the edit below the hot lines or outside the function, or {_REPAIR}",
    ),
    Status.RENAMED: codes.Cause(
        "renamed-functions",
        "the change gives {functions} another name, signature or namespace",
        f"keep the old linkage name, or {_REPAIR}",
    ),
    Status.MISSING: codes.MISSING._replace(
        message="the change deletes {functions} of the profile",
        remedy="collect a new profile after the merge",
    ),
}


def status_after(forecast: Forecast) -> Status:
    """For a function that loses samples by the change."""
    return (
        Status.MISSING if forecast.change is None else Status.RENAMED if forecast.renaming else Status.DRIFTED
    )


def predicted(
    function: FunctionResult, forecast: Forecast, cost: int, regained: int, edit: Place | None, judged: int
) -> FunctionResult:
    """`cost` and `regained` are the samples that the change takes and gives. `edit` takes the most."""
    file, line = forecast.place
    drift_line = function.drift_line and function.drift_line + line - (function.line or 0)
    lost = max(function.lost_samples + cost - regained, 0)
    moved = replace(function, file=file, line=line, drift_line=drift_line, lost_samples=lost)
    shifts = _shifts(forecast.goals)
    if not cost:
        if regained and all(goal == offset for offset, goal in forecast.goals.items()):
            return replace(
                moved, status=Status.FRESH, explanation=None, drift_line=None, shifts=(), cause=None
            )
        return replace(moved, shifts=shifts) if regained else moved
    status = status_after(forecast)
    edit = edit if edit and edit.path == file else forecast.place
    explanation = forecast.renaming or _sentence(forecast, shifts, edit)
    return replace(
        moved,
        status=status,
        explanation=f"{explanation}; {share_text(lost, judged)} of all samples lost",
        drift_line=edit.line if status is Status.DRIFTED else None,
        shifts=shifts,
        cause=CAUSES[status].code,
    )


def _shifts(goals: dict[int, int | None]) -> tuple[Shift, ...]:
    found: list[Shift] = []
    for offset, goal in sorted(goals.items()):
        if goal is not None and goal - offset != (found[-1].lines if found else 0):
            found.append(Shift(offset, goal - offset))
    return tuple(found)


def _sentence(forecast: Forecast, shifts: tuple[Shift, ...], edit: Place) -> str:
    if forecast.change is None:
        return "the change deletes it"
    if not shifts:
        return f"the change removes or replaces profiled code at {edit.path}:{edit.line}"
    lines = shifts[0].lines
    moved = f"move {'down' if lines > 0 else 'up'} by {abs(lines)}" if len(shifts) == 1 else "move"
    return f"from {edit.path}:{edit.line} on, lines {moved}"
