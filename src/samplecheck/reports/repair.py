"""The reports of `repair`: what was mended and what was not. `repair.schema.json` describes the JSON."""

from collections.abc import Iterator
from typing import Any

from samplecheck.model import causes
from samplecheck.reports import wording
from samplecheck.reports.json_document import PLACES, document, named, scope, span, tally, threshold
from samplecheck.reports.markup import code, escaped, table, with_code
from samplecheck.reports.terminal import View, inert, shorten, verdict_lines, verdict_word
from samplecheck.reports.wording import more
from samplecheck.results.findings import Status
from samplecheck.results.repair import Action, FunctionRepair, RepairResult
from samplecheck.results.text import counted, percent_number, percent_text, places_for, share_text

# With cells of bounded length, two tables of so many rows stay within the limit of a comment.
_MAX_ROWS = 20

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
}


def render_table(result: RepairResult, view: View) -> str:
    sections = [verdict_lines(_verdict(result), _headline(result), view)]
    for headers, align, rows, hidden in _listings(result, view.limit):
        sections.append(
            view.table(headers, rows, align, shrink=(0, 1, 2)) + f"\n{more(hidden)}" * bool(hidden)
        )
    return inert("\n\n".join(sections)) + "\n"


def render_markdown(result: RepairResult, view: View) -> str:
    sections = [f"### samplecheck repair: {_verdict(result)}", *map(escaped, _headline(result))]
    sections += [f"Remedy: {with_code(reason.remedy)}" for reason in result.reasons]
    for headers, align, rows, hidden in _listings(result, min(view.limit or _MAX_ROWS, _MAX_ROWS)):
        cells = [[code(name), code(source), *map(escaped, rest)] for name, source, *rest in rows]
        sections += [table(headers, cells, align), *[f"And {hidden:,} more."] * bool(hidden)]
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
    lines += wording.doubt(result.after, places)
    return lines + wording.unjudged(result.before) + wording.left_out(result.scope, result.before)


def _listings(
    result: RepairResult, limit: int | None
) -> Iterator[tuple[tuple[str, ...], str, wording.Rows, int]]:
    """The functions that were mended, then those left alone: headers, alignment, rows and how many more."""

    def share(samples: int) -> str:
        return share_text(samples, result.before.judged) if samples else "-"

    def start(one: FunctionRepair) -> list[str]:
        place = wording.place(wording.path(result, one.function), wording.drift_line(one.function))
        # An MD5 profile has only a hash for the old name.
        name = one.function.successor if one.function.name.isdecimal() else None
        return [wording.short_name(name or one.function.name), place]

    if mended := [one for one in result.functions if one.action is not Action.LEFT_ALONE]:
        groups = _folded(mended)
        rows = [
            [
                *(start(group[0]) if len(group) == 1 else (counted(len(group), "function"), "")),
                _change(group[0]) if len(group) == 1 else _IN_BULK[group[0].function.cause or ""],
                share(sum(one.recovered_samples for one in group)),
                share(sum(one.dropped_samples for one in group)),
            ]
            for group in groups[:limit]
        ]
        hidden = sum(map(len, groups[len(rows) :]))
        yield ("Mended", "Source", "Change", "Recovered", "Dropped"), "lllrr", rows, hidden
    if alone := [one for one in result.functions if one.action is Action.LEFT_ALONE]:
        rows = [[*start(one), one.reason or "", share(one.function.lost_samples)] for one in alone[:limit]]
        yield ("Left alone", "Source", "Why", "Lost"), "lllr", rows, len(alone) - len(rows)


def _folded(repairs: list[FunctionRepair]) -> list[list[FunctionRepair]]:
    """Each has a row, but many that only got a new name for one reason share theirs. The costliest first."""
    by_cause: dict[str, list[FunctionRepair]] = {}
    for one in repairs:
        if one.action is Action.RENAMED and not one.has_new_keys and one.function.cause in _IN_BULK:
            by_cause.setdefault(one.function.cause, []).append(one)
    groups = [group for group in by_cause.values() if len(group) >= _FEWEST_IN_BULK]
    folded = {id(one) for group in groups for one in group}
    groups += [[one] for one in repairs if id(one) not in folded]
    return sorted(groups, key=lambda group: -sum(one.function.lost_samples for one in group))


def _change(one: FunctionRepair) -> str:
    function = one.function
    if one.is_displaced:
        return "deleted, and another has its name"
    if one.action is Action.MOVED and function.status in (Status.MISSING, Status.RENAMED):
        return "gone; its callees keep their samples"
    moves = [
        f"lines now in {shorten(wording.short_name(helper), _LONGEST_SUCCESSOR)}" for helper in one.helpers
    ]
    moves += [f"{shift.lines:+} from offset {shift.offset}" for shift in one.shifts if shift.lines]
    parts = moves[:_SHIFTS_NAMED] + ["..."] * (len(moves) > _SHIFTS_NAMED)
    if function.successor == function.name:
        parts.insert(0, "now where the compiler looks it up")
    elif function.successor and function.name.isdecimal():
        parts.insert(0, "its new name")
    elif function.successor:
        old, new = map(wording.short_name, (function.name, function.successor))
        old, new = (shorten(name.partition("(")[0] or name, _LONGEST_SUCCESSOR) for name in (old, new))
        if function.cause in _IN_BULK and (old == new or function.cause != causes.LAMBDA.code):
            parts.append(_IN_BULK[function.cause])
        else:
            parts.insert(0, "new types" if old == new else f"now {new}")
    return ", ".join(parts) or "single calls or blocks"


def render_json(result: RepairResult, view: View) -> Iterator[str]:
    inputs, before, after = result.inputs, result.before, result.after
    places = max(PLACES, places_for(result.min_coverage))
    return document(
        {
            "verdict": result.verdict,
            "reasons": list(result.reasons),
            "profile": {"path": inputs.profile, "digest": inputs.profile_digest},
            "targets": [{"path": path} for path in inputs.targets],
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
            "functions": map(_function, result.functions),
        }
    )


def _function(one: FunctionRepair) -> dict[str, Any]:
    function = one.function
    return {
        **named(function, "name", "display_name", "file", "line"),
        "action": one.action,
        **named(function, "evidence", "successor"),
        "shifts": one.shifts,
        "helpers": one.helpers,
        "lost_samples": function.lost_samples,
        **named(one, "recovered_samples", "dropped_samples", "reason"),
    }
