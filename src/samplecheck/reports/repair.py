"""The reports of `repair`: what was mended and what was not. `repair.schema.json` describes the JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from samplecheck.model import causes
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.demangling import plain_name
from samplecheck.reports import summary, wording
from samplecheck.reports.json_document import PLACES, document, inputs, named, scope, span, tally, threshold
from samplecheck.reports.markup import code, escaped, more, table, with_code
from samplecheck.reports.terminal import View, inert, shorten, verdict_lines, verdict_word
from samplecheck.results.findings import Status
from samplecheck.results.repair import Action, FunctionRepair, RepairResult
from samplecheck.results.text import counted, percent_number, percent_text, places_for, share_text

# With cells of bounded length, three tables of so many rows stay within the limit of a comment.
_MAX_ROWS = 20

_MENDED = ("Mended", "Source", "Change", "Recovered", "Dropped")
_LEFT_ALONE = ("Left alone", "Source", "Why", "Lost")
_IN_DOUBT = ("In doubt", "Source", "Samples")
_SHIFTS_NAMED = 2
_LONGEST_SUCCESSOR = 32
_FEWEST_IN_BULK = 3
_IN_BULK = {
    causes.ABI_TAG.code: "new ABI tag",
    causes.RUST_HASH.code: "new Rust hash",
    causes.RUST_MANGLING.code: "new mangling",
    causes.UNIQUE_SUFFIX.code: "new .__uniq suffix",
    causes.CLONE_SUFFIX.code: "without the suffix",
    causes.OFFLOAD_ID.code: "new kernel id",
    causes.MODULE_ID.code: "new nvcc hash",
    causes.LAMBDA.code: "renumbered",
    causes.NO_FRAMES.code: "stacks completed",
    causes.NO_START_LINE.code: "start line added",
    causes.SHORT_NAME.code: "name spelled out",
}


def render_table(result: RepairResult, view: View) -> str:
    sections = [verdict_lines(_verdict(result), _headline(result), view)]
    for headers, align, rows, hidden in _listings(result, view.limit):
        sections.append(
            view.table(headers, rows, align, shrink=(0, 1, 2)) + f"\n{wording.more(hidden)}" * bool(hidden)
        )
    for found in _largest_doubt(result):
        lines = view.wrap(_why(found), rest="  "), view.wrap(found.remedy, "  remedy: ", "    ")
        sections.append("\n".join(lines))
    return inert("\n\n".join(sections)) + "\n"


def render_markdown(result: RepairResult, view: View) -> str:
    sections = [f"### samplecheck repair: {_verdict(result)}", *map(escaped, _headline(result))]
    sections += [f"Remedy: {with_code(reason.remedy)}" for reason in result.reasons]
    for headers, align, rows, hidden in _listings(result, min(view.limit or _MAX_ROWS, _MAX_ROWS)):
        cells = [[code(name), code(source), *map(with_code, rest)] for name, source, *rest in rows]
        sections += [table(headers, cells, align), *[more(hidden, _MAX_ROWS)] * bool(hidden)]
    sections += [
        f"{with_code(_why(one))}<br>Remedy: {with_code(one.remedy)}" for one in _largest_doubt(result)
    ]
    return "\n\n".join(sections) + "\n"


def _verdict(result: RepairResult) -> str:
    return verdict_word(result.verdict, result.min_coverage is not None)


def _headline(result: RepairResult) -> list[str]:
    places = places_for(result.min_coverage)
    before, after = (percent_text(share, places) for share in (result.coverage_before, result.coverage))
    limit = "" if result.min_coverage is None else f" (minimum {result.min_coverage:f}%)"
    moved = sum(one.has_new_keys or one.action is Action.MOVED for one in result.functions)
    renamed = sum(one.action is Action.RENAMED for one in result.functions)
    done = [
        f"{verb} {counted(count, 'function')}"
        for count, verb in ((moved, "mended records in"), (renamed, "renamed"))
        if count
    ]
    if result.dropped_samples:
        done.append(f"dropped {share_text(result.dropped_samples, result.before.judged)} of the samples")
    format = ", ".join((result.profile_format, *result.compression))
    lines = [
        f"{after} of the original samples match, {before} before the repair{limit}",
        f"wrote {result.output} ({format}){' and its lock' * bool(result.lock)}: "
        + (", ".join(done) or "nothing to mend"),
    ]
    lines += summary.doubt(result.after, places)
    return lines + summary.unjudged(result.before) + summary.left_out(result.scope, result.before)


def _shows_doubt(result: RepairResult) -> bool:
    return bool(summary.doubt(result.after, 0))


def _largest_doubt(result: RepairResult) -> tuple[Diagnostic, ...]:
    return result.doubts[:1] if _shows_doubt(result) else ()


def _why(doubt: Diagnostic) -> str:
    return f"The largest doubt is that {doubt.message} [{doubt.code}]"


def _listings(
    result: RepairResult, limit: int | None
) -> Iterator[tuple[tuple[str, ...], str, wording.Rows, int]]:
    """The functions that were mended, left alone and in doubt: headers, alignment, rows and how many more."""

    def share(samples: int) -> str:
        return share_text(samples, result.before.judged) if samples else "-"

    def start(group: list[FunctionRepair]) -> list[str]:
        function = group[0].function
        if len({wording.source_of(one.function) for one in group}) > 1:
            return [counted(len(group), "function"), ""]
        # An MD5 profile has only a hash for the old name.
        name = wording.short_name((function.name.isdecimal() and function.successor) or function.name)
        return [name, wording.start(result, function)]

    for is_alone in (False, True):
        groups = _grouped([one for one in result.functions if (one.action is Action.LEFT_ALONE) == is_alone])
        rows = []
        for text, group in groups[:limit]:
            sums = [sum(one.recovered_samples for one in group), sum(one.dropped_samples for one in group)]
            name, place = start(group)
            text += f", in {len(group):,} instances" if place and len(group) > 1 else ""
            rows.append([name, place, text, *map(share, [_lost(group)] if is_alone else sums)])
        if rows:
            headers = _LEFT_ALONE if is_alone else _MENDED
            yield headers, "llwrr"[: len(headers)], rows, sum(len(group) for _, group in groups[len(rows) :])
    if doubted := result.in_doubt if _shows_doubt(result) else ():
        rows = [
            [
                wording.name(one),
                wording.start(result, one),
                share_text(one.samples_in_doubt, result.after.on_lines),
            ]
            for one in doubted[:limit]
        ]
        yield _IN_DOUBT, "llr", rows, len(doubted) - len(rows)


def _grouped(repairs: list[FunctionRepair]) -> list[tuple[str, list[FunctionRepair]]]:
    """What each row says and its functions, the costliest first.

    The instances of a template share a row, and so do many that needed only one thing for one reason.
    """

    def bulk(one: FunctionRepair) -> str:
        return "" if one.reason or one.has_new_keys else _IN_BULK.get(one.function.cause or "", "")

    counts = Counter(map(bulk, repairs))
    groups: dict[tuple[str, object], list[FunctionRepair]] = {}
    for one in repairs:
        if (text := bulk(one)) and counts[text] >= _FEWEST_IN_BULK:
            groups.setdefault((text, None), []).append(one)
        else:
            groups.setdefault((one.reason or _change(one), wording.source_of(one.function)), []).append(one)
    return sorted(((text, group) for (text, _), group in groups.items()), key=lambda row: -_lost(row[1]))


def _lost(group: list[FunctionRepair]) -> int:
    return sum(one.function.lost_samples for one in group)


def _change(one: FunctionRepair) -> str:
    function = one.function
    if one.is_displaced:
        return "deleted, and another has its name"
    keeps_name = function.successor == function.name
    if one.action is Action.MOVED and function.status in (Status.MISSING, Status.RENAMED) and not keeps_name:
        return "gone; its callees keep their samples"
    moves = [
        f"lines now in {shorten(wording.short_name(helper), _LONGEST_SUCCESSOR)}" for helper in one.helpers
    ]
    moves += [f"{shift.lines:+} from offset {shift.offset}" for shift in one.shifts if shift.lines]
    parts = moves[:_SHIFTS_NAMED] + ["..."] * (len(moves) > _SHIFTS_NAMED)
    if keeps_name:
        parts.insert(0, _IN_BULK.get(function.cause or "", "now where the compiler looks it up"))
    elif function.successor and function.name.isdecimal():
        parts.insert(0, "its new name")
    elif function.successor:
        old, new = map(wording.short_name, (function.name, function.successor))
        # A name that is not mangled has no types to compare.
        shorter, longer = sorted(map(plain_name, (function.name, function.successor)), key=len)
        unseen = "new linkage name" if longer.startswith(shorter) else "new types"
        old, new = (shorten(name.partition("(")[0] or name, _LONGEST_SUCCESSOR) for name in (old, new))
        if function.cause in _IN_BULK and (old == new or function.cause != causes.LAMBDA.code):
            parts.append(_IN_BULK[function.cause])
        else:
            parts.insert(0, unseen if old == new else f"now {new}")
    return ", ".join(parts) or "single calls or blocks"


def render_json(result: RepairResult, view: View) -> Iterator[str]:
    before, after = result.before, result.after
    places = max(PLACES, places_for(result.min_coverage))
    return document(
        {
            "verdict": result.verdict,
            "reasons": list(result.reasons),
            **inputs(result.inputs),
            "output": {
                "path": result.output,
                "lock": result.lock,
                "format": result.profile_format,
                "compression": result.compression,
            },
            "gate": {"min_coverage": threshold(result.min_coverage)},
            "scope": scope(result.scope),
            "summary": {
                "coverage_before": percent_number(before.matched, before.judged, places),
                "coverage": percent_number(after.matched, after.judged, places),
                "coverage_range": span(after.coverage_range, places),
                "samples_before": tally(before),
                "samples": tally(after),
                "dropped_samples": result.dropped_samples,
            },
            "diagnostics": list(result.warnings),
            "doubts": list(result.doubts),
            "in_doubt": [
                named(one, "name", "display_name", "file", "line", "samples_in_doubt")
                for one in result.in_doubt
            ],
            "functions": map(_function, result.functions),
        }
    )


def _function(one: FunctionRepair) -> dict[str, Any]:
    function = one.function
    return {
        **named(function, "name", "display_name", "file", "line"),
        "action": one.action,
        **named(function, "evidence", "successor"),
        **named(one, "shifts", "helpers"),
        "lost_samples": function.lost_samples,
        **named(one, "recovered_samples", "dropped_samples", "reason"),
    }
