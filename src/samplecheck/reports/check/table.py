"""The report for a terminal: the verdict, the worst functions, the causes and the way out."""

from dataclasses import replace

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.reports import messages, summary, wording
from samplecheck.reports.check import recent
from samplecheck.reports.terminal import View, inert, verdict_lines
from samplecheck.results.check import CheckResult
from samplecheck.results.text import printable

# With what goes to standard error. Unless --top is given, fewer functions are shown rather than more lines.
LINES_OF_A_PASS = 8
LINES_OF_A_FAILURE = 35
MOST_CAUSES = 3
FEWEST_UNFORESEEN = 3


def render(result: CheckResult, view: View) -> str:
    logged = messages.diagnostic_warnings(view, summary.input_warnings(result))
    logged += messages.errors(result, view, with_cause=False)
    room = LINES_OF_A_PASS if result.is_quiet else LINES_OF_A_FAILURE
    while view.is_short and view.top > 1 and view.height(logged + _report(result, view)) > room:
        view = replace(view, top=view.top - 1)
    if view.is_short and result.origin_shares and view.height(logged + _report(result, view)) > room:
        result = replace(result, profile_use=None)  # Go's line of modules takes its place
    return _report(result, view)


def _report(result: CheckResult, view: View) -> str:
    is_brief = view.is_short and result.is_quiet
    verdict = [summary.headline(result), *summary.context(result, view.limit is None)]
    if result.samples.lost and view.limit and not is_brief:
        verdict.append(summary.outcomes(result.samples))
    sections = [verdict_lines(summary.verdict(result), verdict, view)]
    if result.samples.total and not view.limit:
        sections.append(view.table(summary.OUTCOME_HEADERS, summary.outcome_rows(result), "lrrrr"))
    sections.append(_functions(result, view, is_brief))
    if commits := summary.commits(result, view.limit):
        title = summary.commits_title(result)
        lines = [title, *(f"  {commit}" for commit in commits)]
        sections.append("\n".join(map(view.clip, [f"{title} {commits[0]}"] if is_brief else lines)))
    sections.append("" if is_brief else _causes(result, view))
    unforeseen = recent.rows(result, max(view.top, FEWEST_UNFORESEEN) if view.is_short else view.limit)
    sections.append(
        "".join(messages.message(view, "note", row.finding, row.place) for row in unforeseen)[:-1]
    )
    if offer := summary.repair_offer(result):
        sentence, command = offer[0], printable(offer[1])
        sections.append(f"{sentence} {command}" if is_brief else f"{view.wrap(sentence)}\n  {command}")
    sections += map(view.wrap, recent.advice(result))
    return inert(("\n" if is_brief else "\n\n").join(filter(None, sections))) + "\n"


def _functions(result: CheckResult, view: View, is_brief: bool) -> str:
    worst, slight = wording.noteworthy(result), []
    warned = set(map(id, result.flagged))
    if wording.fits(result) and warned and wording.newly_drifted(result) is None:
        slight = wording.slight(result) if view.limit else []
        wanted = {*map(id, worst), *warned} - set(map(id, slight))
        worst = [function for function in result.functions if id(function) in wanted]
    entries, hidden = wording.listing(result, view.limit, worst)
    lines = []
    for rank, entry in enumerate(entries):
        function = entry.function
        place = wording.start(result, function)
        level = "warning" if id(function) in warned else "note"
        lines.append(messages.message(view, level, wording.figures(function), place).rstrip("\n"))
        harm = "" if is_brief else wording.harm(function, in_full=not (view.is_short and rank))
        for text in filter(None, (_why(result, entry), wording.advice(result, function), harm)):
            lines.append(f"  {printable(text)}" if is_brief else view.wrap(text, "  ", "    "))
    if rest := wording.rest(result, hidden, slight):
        lines.append(rest if is_brief else view.wrap(rest))
    return "\n".join(lines)


def _why(result: CheckResult, entry: wording.Entry) -> str:
    function, points, others = entry
    status: str = function.status
    if result.baseline and wording.newly_drifted(result):
        is_all_new = points * result.samples.judged >= 100 * function.lost_samples
        worse = f"{status}, {wording.points(points)} worse than in {result.baseline.label}"
        status = f"newly {status}" if is_all_new else worse
    text = ": ".join(filter(None, (status, wording.explanation(function))))
    if function.lost_samples > 2 * function.samples.lost and not result.kind.records_are_calls:
        text += ", mostly in callees"
    return f"{text}; {others}" if others else text


def _causes(result: CheckResult, view: View) -> str:
    """The slightest are only named."""
    causes = summary.causes(result, in_full=view.limit is None)
    notable = [found for found in causes if 100 * found.samples >= result.samples.judged]
    shown = (notable or causes[:1])[:MOST_CAUSES] if view.is_short else causes
    lines = []
    for cause in shown:
        lines.append(view.wrap(f"{summary.cause(result, cause)} [{cause.code}]", rest="  "))
        lines.append(view.wrap(cause.remedy, "  remedy: ", "    "))
    by_code: dict[str, Diagnostic] = {}
    for found in (found for found in causes if found not in shown):
        known = by_code.get(found.code)
        by_code[found.code] = replace(known, samples=known.samples + found.samples) if known else found
    if others := [f"{summary.share(result, found)} [{code}]" for code, found in by_code.items()]:
        lines.append(view.wrap(f"also: {', '.join(others)}", rest="  "))
    return "\n".join(lines)
