"""`repair` for a pull-request comment or a job summary."""

from samplecheck.reports.markup import code, escaped, table, with_code
from samplecheck.reports.repair.wording import headline, listings
from samplecheck.reports.terminal import View
from samplecheck.results.repair import RepairResult

# With cells of bounded length, two tables of so many rows stay within the limit of a comment.
_MAX_ROWS = 20


def render(result: RepairResult, view: View) -> str:
    sections = [f"### samplecheck repair: {result.verdict.upper()}", *map(escaped, headline(result))]
    sections += [f"Remedy: {with_code(reason.remedy)}" for reason in result.reasons]
    for headers, align, rows, hidden in listings(result, min(view.limit or _MAX_ROWS, _MAX_ROWS)):
        cells = [[code(name), code(source), *map(escaped, rest)] for name, source, *rest in rows]
        sections += [table(headers, cells, align), *[f"And {hidden:,} more."] * bool(hidden)]
    return "\n\n".join(sections) + "\n"
