"""`repair` for a terminal: the figures, what was mended and what was not."""

from samplecheck.reports.repair.wording import headline, listings
from samplecheck.reports.terminal import View, inert, verdict_lines
from samplecheck.reports.wording import more
from samplecheck.results.repair import RepairResult


def render(result: RepairResult, view: View) -> str:
    sections = [verdict_lines(result.verdict, headline(result), view)]
    for headers, align, rows, hidden in listings(result, view.limit):
        sections.append(view.table(headers, rows, align, shrink=(0, 1)) + f"\n{more(hidden)}" * bool(hidden))
    return inert("\n\n".join(sections)) + "\n"
