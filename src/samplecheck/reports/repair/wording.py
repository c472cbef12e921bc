"""What the table and the Markdown of `repair` both say."""

from collections import Counter
from typing import NamedTuple

from samplecheck.reports import wording
from samplecheck.results.percent import percent_text, places_for, share_text
from samplecheck.results.repair import Action, FunctionRepair, RepairResult
from samplecheck.results.text import counted

_SHIFTS_NAMED = 2


class Listing(NamedTuple):
    headers: tuple[str, ...]
    align: str
    rows: wording.Rows
    hidden: int


def headline(result: RepairResult) -> list[str]:
    places = places_for(result.min_coverage)
    before, after = (percent_text(share, places) for share in (result.coverage_before, result.coverage))
    limit = "" if result.min_coverage is None else f" (minimum {result.min_coverage:f}%)"
    actions = Counter(one.action for one in result.functions)
    done = [
        f"{verb} {counted(actions[action], 'function')}"
        for action, verb in ((Action.MOVED, "mended records in"), (Action.RENAMED, "renamed"))
        if actions[action]
    ]
    if result.dropped_samples:
        done.append(f"dropped {share_text(result.dropped_samples, result.before.judged)} of the samples")
    format = ", ".join((result.profile_format, *result.compression))
    lines = [
        f"{after} of the original samples match, {before} before the repair{limit}",
        f"wrote {result.output} ({format}): {', '.join(done) or 'nothing to mend'}",
    ]
    return lines + wording.unjudged(result.before) + wording.left_out(result.scope, result.before)


def listings(result: RepairResult, limit: int | None) -> list[Listing]:
    """The functions that were mended, then those that were left alone."""

    def share(samples: int) -> str:
        return share_text(samples, result.before.judged) if samples else "-"

    def start(one: FunctionRepair) -> list[str]:
        function = one.function
        return [
            wording.name(function),
            wording.place(wording.path(result, function), wording.drift_line(function)),
        ]

    mended = [one for one in result.functions if one.action is not Action.LEFT_ALONE]
    alone = [one for one in result.functions if one.action is Action.LEFT_ALONE]
    both = [
        Listing(
            ("Mended", "Source", "Change", "Recovered", "Dropped"),
            "lllrr",
            [
                [*start(one), _change(one), share(one.recovered_samples), share(one.dropped_samples)]
                for one in mended[:limit]
            ],
            len(mended[limit:]) if limit else 0,
        ),
        Listing(
            ("Left alone", "Source", "Why", "Lost"),
            "lllr",
            [[*start(one), one.reason or "", share(one.function.lost_samples)] for one in alone[:limit]],
            len(alone[limit:]) if limit else 0,
        ),
    ]
    return [listing for listing in both if listing.rows]


def _change(one: FunctionRepair) -> str:
    moves = [f"{shift.lines:+} from offset {shift.offset}" for shift in one.shifts if shift.lines]
    parts = moves[:_SHIFTS_NAMED] + ["..."] * (len(moves) > _SHIFTS_NAMED)
    if one.function.successor == one.function.name:
        parts.insert(0, "now where the compiler looks it up")
    elif one.function.successor:
        old, new = map(wording.short_name, (one.function.name, one.function.successor))
        parts.insert(0, "new hash, suffix or types" if old == new else f"now {new}")
    return ", ".join(parts) or "single calls or blocks"
