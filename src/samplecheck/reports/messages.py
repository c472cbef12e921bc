"""Compiler-style lines for standard error."""

from collections.abc import Iterable

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.reports import summary, wording
from samplecheck.reports.terminal import Colour, View, inert
from samplecheck.results.check import CheckResult, Verdict
from samplecheck.results.findings import Rules
from samplecheck.results.text import printable

_COLOURS = {"error": Colour.RED, "warning": Colour.MAGENTA, "note": Colour.CYAN, "remedy": Colour.CYAN}


def message(view: View, level: str, text: str, place: str = "") -> str:
    origin = view.paint(printable(place or "samplecheck") + ":", Colour.BOLD)
    return inert(f"{origin} {view.paint(level + ':', _COLOURS[level])} {printable(text)}\n")


def with_remedy(view: View, level: str, text: str, remedy: str) -> str:
    return message(view, level, text) + message(view, "remedy", remedy)


def diagnostic_warnings(view: View, diagnostics: Iterable[Diagnostic]) -> str:
    return "".join(with_remedy(view, "warning", f"{d.message} [{d.code}]", d.remedy) for d in diagnostics)


def warnings(result: CheckResult, view: View, *, with_causes: bool) -> str:
    """About each flagged function. `with_causes` is for when no table says why it loses samples."""
    if result.thresholds.rules is Rules.LLVM:
        return "".join(_llvm_warnings(result, view))
    shared = wording.slight(result) if view.limit else []
    left_out = set(map(id, shared))
    flagged = [function for function in result.flagged if id(function) not in left_out]
    lines = []
    for function in flagged[: view.limit]:
        lines.append(message(view, "warning", wording.figures(function), wording.start(result, function)))
        notes = (wording.explanation(function), wording.advice(result, function)) if with_causes else ()
        place = wording.place(*wording.position(result, function))
        lines += [message(view, "note", note, place) for note in notes if note]
    hidden = len(flagged) - len(flagged[: view.limit])
    if with_causes and (rest := wording.rest(result, hidden, shared)):
        lines.append(message(view, "note", rest))
    return "".join(lines)


def _llvm_warnings(result: CheckResult, view: View) -> list[str]:
    """Each line is the one that `opt` prints. That names no function, so a note does."""
    metric = result.thresholds.metric
    lines = []
    for function, counts in result.llvm_flagged:
        applied = counts.applied(metric)
        text = (
            f"{counts.file}:{counts.line}: {applied.used} of {applied.total} available profile {metric} "
            f"({100 * applied.used // applied.total}%) were applied"
        )
        note = f"in {wording.name(function)}, from {counts.target}"
        for level, words in (("warning", text), ("note", note)):
            lines.append(inert(f"{view.paint(level + ':', _COLOURS[level])} {printable(words)}\n"))
    return lines


def errors(result: CheckResult, view: View, *, with_cause: bool) -> str:
    """Why the verdict is not `pass`. `with_cause` is for when no table says where the samples went."""
    if result.verdict is Verdict.PASS:
        return ""
    causes = summary.causes(result)[:1] if with_cause else []
    lines = [message(view, "note", f"{summary.cause(result, found)} [{found.code}]") for found in causes]
    if result.verdict is Verdict.UNKNOWN:
        return "".join(lines) + failures(result.verdict, result.reasons, view)
    lines += [message(view, "error", summary.failure(r) if with_cause else r.message) for r in result.reasons]
    if unmeasured := summary.unmeasured(result):
        lines += [message(view, "remedy", reason.remedy) for reason in unmeasured]
    elif with_cause and (offer := summary.repair_offer(result)):
        lines.append(message(view, "remedy", " ".join(offer)))
    return "".join(lines)


def failures(verdict: Verdict, reasons: Iterable[Diagnostic], view: View) -> str:
    lines = []
    for reason in reasons:
        text = f"cannot judge: {reason.message}" if verdict is Verdict.UNKNOWN else summary.failure(reason)
        lines.append(with_remedy(view, "error", text, reason.remedy))
    return "".join(lines)
