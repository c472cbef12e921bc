"""The report for a terminal: the verdict, the outcomes, the causes and the worst functions."""

from samplecheck.reports import wording
from samplecheck.reports.terminal import View, inert, verdict_lines
from samplecheck.results.check import CheckResult
from samplecheck.results.text import printable


def render(result: CheckResult, view: View) -> str:
    sections = [verdict_lines(result.verdict, [wording.headline(result), *wording.context(result)], view)]
    if result.samples.total:
        sections.append(view.table(wording.OUTCOME_HEADERS, wording.outcome_rows(result), "lrrrr"))
    for cause in wording.causes(result):
        message = view.wrap(f"{wording.cause(result, cause)} [{cause.code}]", rest="  ")
        sections.append(f"{message}\n{view.wrap(cause.remedy, '  remedy: ', '  ')}")
    listing = wording.listing(result, view.limit)
    if listing.rows:
        table = view.table(listing.headers, listing.rows, "lllrr", shrink=(0, 1))
        sections.append(f"{table}\n{view.wrap(wording.more(listing.hidden))}" if listing.hidden else table)
    if harmed := [function for function in listing.functions if function.harm]:
        sections.append(
            "\n".join(view.wrap(f"{wording.name(f)}: {wording.harm(f)}", rest="  ") for f in harmed)
        )
    if offer := wording.repair_offer(result):
        sections.append(f"{view.wrap(offer[0])}\n  {printable(offer[1])}")
    return inert("\n\n".join(sections)) + "\n"
