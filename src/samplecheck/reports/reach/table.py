"""`reach` for a terminal: the verdict, the totals, and the largest code that is not covered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest

from samplecheck.reports import wording
from samplecheck.reports.reach.details import SourceLines, source_text
from samplecheck.reports.terminal import View, inert, verdict_lines
from samplecheck.results.check import Verdict
from samplecheck.results.percent import percent_text, places_for, share_text
from samplecheck.results.reach import Absence, Omission, ReachMetric, ReachResult
from samplecheck.results.text import counted

_ABSENCES = {
    Absence.STALE: "with stale samples only",
    Absence.COLD: "present but cold",
    Absence.NEW: "new since the profile",
    Absence.UNSAMPLED: "unsampled (cold or new)",
}
_LEFT_OUT = {
    Omission.STARTUP: "of start-up code",
    Omission.NO_DEBUG_INFO: "without usable debug information",
    Omission.LINE_ZERO: "at line 0",
    Omission.GENERATED: "that the compiler generated",
    Omission.DEVICE_CODE: "inside kernels",
    Omission.OUT_OF_SCOPE: "by --include and --exclude",
}


def render(result: ReachResult, view: View, source: SourceLines | None) -> str:
    places = places_for(result.min_reach)
    totals = [
        (metric, f"{part.covered:,}", f"{part.possible:,}", percent_text(part.percent, places))
        for metric in ReachMetric
        for part in [result.reached(metric)]
    ]
    sections = [
        verdict_lines(result.verdict, [_headline(result), *_context(result)], view),
        view.table(("Reach", "Covered", "Possible", "Share"), totals, "lrrr"),
        *_listings(result, view),
    ]
    if source:
        sections.append(_details(result, view, source))
    return inert("\n\n".join(filter(None, sections))) + "\n"


def _listings(result: ReachResult, view: View) -> Iterator[str]:
    functions, modules = result.uncovered_functions, result.uncovered_modules
    rows: list[Sequence[str]] = [
        (wording.short_name(f.name), wording.place(f.module, f.line), f"{f.absence}", f"{f.size:,}")
        for f in functions[: view.limit]
    ]
    yield _listing(view, ("Uncovered function", "Location", "Why", "Size"), rows, "lllr", len(functions))
    rows = [(m.name, f"{m.functions.possible:,}", f"{m.size:,}") for m in modules[: view.limit]]
    yield _listing(view, ("Uncovered module", "Functions", "Size"), rows, "lrr", len(modules))
    strays = [stray for run in result.runs for stray in run.strays]
    rows = [
        (f"{s.address:#x}", s.function or "-", wording.short_name(s.now_in or "-"), f"{s.count:,}")
        for s in strays[: view.limit]
    ]
    yield _listing(view, ("Stray address", "Profiled in", "Now in", "Count"), rows, "lllr", len(strays))
    rows = [
        (
            k.display_name,
            wording.place(k.module, k.line),
            f"device code, launched {counted(k.launches, 'time')}",
        )
        for k in result.kernels
    ]
    yield _listing(view, ("Kernel", "Location", "Body"), rows, "lll", len(rows))


def _headline(result: ReachResult) -> str:
    if result.verdict is Verdict.UNKNOWN:
        return f"cannot judge: {result.reasons[0].message}"
    if result.verdict is Verdict.FAIL:
        return result.reasons[0].message
    metric = result.metric if result.reached(result.metric).possible else ReachMetric.FUNCTIONS
    share = percent_text(result.reached(metric).percent, places_for(result.min_reach))
    limit = "no threshold set" if result.min_reach is None else f"minimum {result.min_reach:f}%"
    return f"{share} of {metric} are covered ({limit})"


def _context(result: ReachResult) -> list[str]:
    lines = [
        f"{share_text(run.lost, run.samples)} of the counts in {run.path} do not match, and cover nothing."
        for run in result.runs
        if run.lost
    ]
    if absences := Counter(function.absence for function in result.uncovered_functions):
        parts = [
            f"{absences[absence]:,} {words}" for absence, words in _ABSENCES.items() if absences[absence]
        ]
        lines.append(f"Uncovered functions: {', '.join(parts)}.")
    if result.left_out:
        parts = [
            f"{counted(part.functions, 'function') if part.functions else 'code'} {_LEFT_OUT[part.reason]}"
            + (f" (size {part.size:,})" if part.size else "")
            for part in result.left_out
        ]
        lines.append(f"Left out: {', '.join(parts)}.")
    return lines


def _listing(
    view: View, headers: Sequence[str], shown: Sequence[Sequence[str]], align: str, total: int
) -> str:
    if not shown:
        return ""
    table = view.table(headers, shown, align, shrink=[at for at, side in enumerate(align) if side == "l"])
    hidden = total - len(shown)
    return f"{table}\n{hidden:,} more; --top 0 lists all" if hidden else table


def _details(result: ReachResult, view: View, source: SourceLines) -> str:
    total = result.addresses.possible
    rows = [
        (
            f"{detail.count:,}",
            "-" if detail.address is None else f"{detail.address:#x}",
            f"{detail.line}",
            detail.function.module,
            wording.short_name(detail.function.name),
            (source_text(detail, source) or "").expandtabs(1),
        )
        for detail in nlargest(view.limit or total, result.details, key=lambda detail: detail.count)
    ]
    return _listing(view, ("Count", "Address", "Line", "Module", "Function", "Source"), rows, "rrrlll", total)
