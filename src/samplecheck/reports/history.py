"""The sentences about the source's history, which several formats print."""

from samplecheck.results.check import CheckResult
from samplecheck.results.findings import FunctionResult
from samplecheck.results.history import Edit
from samplecheck.results.percent import share_text
from samplecheck.results.text import counted

COMMITS = "Most samples were displaced by:"
MOST_COMMITS = 3
_ID_DIGITS = 10
_NOTABLE_PERCENT_OUTSIDE = 10


def context(result: CheckResult) -> list[str]:
    history, judged = result.history, result.samples.judged
    if history is None or 100 * history.samples_outside <= _NOTABLE_PERCENT_OUTSIDE * judged:
        return []
    how = "are taken to stay as they are" if result.is_prediction else "match by the build alone"
    share = share_text(history.samples_outside, judged)
    return [f"{share} of the samples are in code that the changes do not cover, and {how}"]


def commits(result: CheckResult, limit: int | None) -> list[str]:
    """Nothing if all is still uncommitted."""
    found = result.history.commits if result.history else ()
    return [
        f"{share_text(commit.samples, result.samples.judged)} "
        + (
            f"{commit.id[:_ID_DIGITS]} {commit.subject} ({commit.author})"
            if commit.id
            else "not committed yet"
        )
        for commit in found[: limit and MOST_COMMITS]
        if any(one.id for one in found)
    ]


def edits(result: CheckResult, function: FunctionResult) -> list[Edit]:
    """The costliest first."""
    return result.history.edits_by_function.get(function.name, []) if result.history else []


def advice(result: CheckResult, function: FunctionResult) -> str:
    """For the costliest of a function's edits that changes no code."""
    free = (edit for edit in edits(result, function) if not edit.changes_code)
    return next((describe(result, edit) for edit in free), "")


def describe(result: CheckResult, edit: Edit) -> str:
    cost, where = share_text(edit.samples, result.samples.judged), f"{edit.file}:{edit.line}"
    if edit.changes_code:
        return f"the edit at {where} displaces {cost} of the samples"
    if edit.lines < 0:
        lines = counted(-edit.lines, "comment or blank line")
        return f"removing {lines} at {where} costs {cost}; a blank line in place of each costs nothing"
    lines = counted(edit.lines, "comment or blank line")
    return f"adding {lines} at {where} costs {cost}; moving that above the function costs nothing"
