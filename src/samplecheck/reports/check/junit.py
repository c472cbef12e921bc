"""JUnit XML: one test case for each threshold that is set."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from samplecheck.reports import summary, wording
from samplecheck.reports.check import recent
from samplecheck.reports.terminal import View, inert
from samplecheck.results.check import CheckResult, Reason, Verdict
from samplecheck.results.text import printable


def render(result: CheckResult, view: View) -> str:
    cases = _cases(result)
    problem = "error" if result.verdict is Verdict.UNKNOWN else "failure"
    counts = {"tests": str(len(cases)), "failures": "0", "errors": "0", "skipped": "0"}
    counts[f"{problem}s"] = str(len(result.reasons))
    root = Element("testsuites", counts, name="samplecheck")
    suite = SubElement(root, "testsuite", counts, name="samplecheck")
    reasons = {reason.code: reason for reason in result.reasons}
    details = _details(result, view)
    for name, code in cases.items():
        case = SubElement(suite, "testcase", classname="samplecheck", name=name)
        if reason := reasons.get(code):
            element = SubElement(case, problem, message=printable(summary.failure(reason)), type=reason.code)
            element.text = f"{details}\n{printable(f'Remedy: {reason.remedy}')}"
        else:
            SubElement(case, "system-out").text = details
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _cases(result: CheckResult) -> dict[str, str]:
    """The name of each case, and the reason that fails it. CI servers follow a case by its name."""
    if result.verdict is Verdict.UNKNOWN:
        return {"coverage": result.reasons[0].code}
    cases: dict[str, str] = {"coverage": Reason.BELOW_MINIMUM}
    if result.thresholds.per_function:
        cases["per-function"] = Reason.FUNCTION_BELOW_MINIMUM
    if result.thresholds.max_drop is not None:
        cases["max-drop"] = Reason.DROPPED
    if result.thresholds.require_use:
        cases["require-use"] = Reason.PROFILE_NOT_USED
    if result.thresholds.min_foreseen is not None:
        cases["foreseen"] = Reason.FORESEEN_BELOW_MINIMUM
    return cases | {
        reason.code: reason.code for reason in result.reasons if reason.code not in cases.values()
    }


def _details(result: CheckResult, view: View) -> str:
    lines = [summary.headline(result), *summary.context(result)]
    lines += [f"{summary.cause(result, found)} [{found.code}]" for found in summary.diagnostics(result)]
    entries, hidden = wording.listing(result, view.limit)
    for function, _, others in entries:
        lines.append(
            _placed(result, *wording.position(result, function), wording.finding(result, function, others))
        )
    lines += filter(None, [wording.more(hidden)])
    lines += [f"{summary.commits_title(result)} {commit}" for commit in summary.commits(result, view.limit)]
    lines += [_placed(result, row.file, row.line, row.finding) for row in recent.rows(result, view.limit)]
    lines += summary.repair_offer(result) or ()
    lines += recent.advice(result)
    # XML has no way at all to hold most control characters.
    return inert("\n".join(map(printable, lines)))


def _placed(result: CheckResult, file: str | None, line: int | None, text: str) -> str:
    return f"{wording.place(result.inputs.locate(file), line)}: {text}" if file else text
