"""A report that fits a pull-request comment or a job summary."""

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.reports import summary, wording
from samplecheck.reports.check import recent
from samplecheck.reports.markup import code, escaped, more, table, with_code
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult, Verdict
from samplecheck.results.text import percent_share, percent_text

MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""

_MAX_ROWS = 100
_MAX_CAUSES = 8


def render(result: CheckResult, view: View) -> str:
    sections = [f"### samplecheck: {summary.verdict(result)}", with_code(summary.headline(result))]
    sections += map(with_code, summary.context(result))
    for reason in result.reasons if result.verdict is Verdict.UNKNOWN else summary.unmeasured(result):
        sections.append(f"Remedy: {with_code(reason.remedy)}")
    if result.samples.total:
        rows = [list(map(escaped, row)) for row in summary.outcome_rows(result)]
        sections.append(table(summary.OUTCOME_HEADERS, rows, "lrrrr"))
    if causes := summary.diagnostics(result)[:_MAX_CAUSES]:
        sections.append("\n".join(_cause(result, cause) for cause in causes))
    if commits := summary.commits(result, summary.MOST_COMMITS):
        sections.append(
            "\n".join([summary.commits_title(result), "", *(f"- {code(commit)}" for commit in commits)])
        )
    if offer := summary.repair_offer(result):
        sections.append(f"{escaped(offer[0])} {code(offer[1])}")
    start = "\n\n".join(sections) + "\n"
    limit = min(view.limit or _MAX_ROWS, _MAX_ROWS)
    while (
        len(report := start + _functions(result, limit) + _recent(result, limit)) > MAX_CHARACTERS and limit
    ):
        limit //= 2
    return report


def _cause(result: CheckResult, cause: Diagnostic) -> str:
    text = with_code(summary.cause(result, cause))
    return f"- {text} ({code(cause.code)})<br>Remedy: {with_code(cause.remedy)}"


def _functions(result: CheckResult, limit: int) -> str:
    entries, hidden = wording.listing(result, limit)
    rows = [
        [
            code(wording.name(function)),
            code(wording.start(result, function)),
            function.status,
            percent_text(function.tally(result.thresholds.metric).coverage, 0),
            escaped(percent_share(points)),
            "<br>".join(map(with_code, wording.remarks(result, function, others))),
        ]
        for function, points, others in entries
    ]
    first, last = ("Newly drifted", "Newly lost") if wording.newly_drifted(result) else ("Function", "Lost")
    rest = f"\n{more(hidden, _MAX_ROWS)}\n" if hidden else ""
    return f"\n{table([first, 'Source', 'Status', 'Match', last, 'Why'], rows, 'lllrrl')}\n{rest}" * bool(
        rows
    )


def _recent(result: CheckResult, limit: int) -> str:
    rows = [
        [code(row.name), code(row.place), *map(escaped, [*row.shares, row.function.explanation or ""])]
        for row in recent.rows(result, limit)
    ]
    listing = [f"{recent.TITLE}:", table(recent.HEADERS, rows, "llrrrl")] if rows else []
    return "".join(f"\n{part}\n" for part in (*listing, *map(with_code, recent.advice(result))))
