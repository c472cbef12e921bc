"""Workflow commands that GitHub Actions shows as annotations."""

from collections.abc import Iterator

from samplecheck.reports import summary, wording
from samplecheck.reports.check import recent
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult, Verdict
from samplecheck.results.text import printable

# Of one function. GitHub shows ten warnings of a step.
MOST_EDITS = 3


def render(result: CheckResult, view: View) -> str:
    return "".join(_commands(result, view))


def _commands(result: CheckResult, view: View) -> Iterator[str]:
    for reason in result.reasons:
        text = [summary.failure(reason), f"Remedy: {reason.remedy}"]
        text[1:1] = summary.doubt(result.tally, result.thresholds.places) if not reason.in_doubt else ()
        yield _command("error", f"samplecheck: {reason.code}", text)
    if result.verdict is Verdict.PASS:
        yield _command("notice", "samplecheck", [summary.headline(result), *summary.context(result)])
    for found in summary.diagnostics(result):
        text = [summary.cause(result, found), f"Remedy: {found.remedy}"]
        yield _command("notice" if found.samples else "warning", f"samplecheck: {found.code}", text)
    for function, _, others in wording.listing(result, view.limit)[0]:
        title = f"samplecheck: {wording.name(function)} ({function.status})"
        finding = wording.finding(result, function, others)
        yield _command("warning", title, [finding], **_position(result, *wording.position(result, function)))
        for edit in wording.edits(result, function)[1:MOST_EDITS]:
            yield _command(
                "warning", title, [wording.edit_cost(result, edit)], **_position(result, edit.file, edit.line)
            )
    if commits := summary.commits(result, view.limit):
        yield _command("notice", "samplecheck: commits", [summary.commits_title(result), *commits])
    for row in recent.rows(result, view.limit):
        title = f"samplecheck: {row.name} (not foreseen)"
        yield _command("warning", title, [row.finding], **_position(result, row.file, row.line))
    if offer := summary.repair_offer(result):
        yield _command("notice", "samplecheck: repair", list(offer))
    if advice := recent.advice(result):
        yield _command("notice", "samplecheck: advice", [*summary.foreseen(result), *advice])


def _position(result: CheckResult, file: str | None, line: int | None) -> dict[str, str]:
    if not file:
        return {}
    file = result.inputs.locate(file)
    return {"file": file, "line": str(line)} if line else {"file": file}


def _command(level: str, title: str, lines: list[str], **position: str) -> str:
    properties = ",".join(f"{key}={_property(value)}" for key, value in (position | {"title": title}).items())
    return f"::{level} {properties}::{'%0A'.join(map(_data, lines))}\n"


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
