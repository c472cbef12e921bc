"""Says, for one function, what changed and where, in words that a developer can act on."""

from collections import Counter
from typing import NamedTuple

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.placement import Fate, Place, Placement
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, line_at, offset_of
from samplecheck.model.names.demangling import plain_name
from samplecheck.results.text import counted, share_text


class Change(NamedTuple):
    """Lines of a function that are lost in one way."""

    offset: int
    """The first that has samples. One whose place is sure comes before any other."""
    remark: str
    """How it compares with the function's other changes, if there are any."""


def worst_change(placement: Placement, costs: dict[int, int]) -> Change:
    """`costs` has the samples that are lost on each line."""
    changes: dict[tuple[str, object], list[int]] = {}
    for offset in [at for at in placement.losses if costs.get(at)] or list(placement.losses):
        place, now = placement.losses[offset], placement.new_offset(offset)
        if place.replacement or now == offset:
            way: tuple[str, object] = "call", offset
        elif now is None:
            way = "gone", place.helper and place.helper.callee
        else:
            way = "moved", now - offset
        changes.setdefault(way, []).append(offset)
    weighed = [(sum([costs.get(at, 0) for at in lines]), lines) for lines in changes.values()]
    cost, lines = max(weighed, key=lambda pair: pair[0])
    first = next((at for at in lines if placement.is_sure(at, placement.losses[at])), lines[0])
    share = share_text(cost, sum([pair[0] for pair in weighed]), 0)
    remark = f" (the worst of {len(changes):,} changes, with {share} of their cost)"
    return Change(first, remark if cost and len(changes) > 1 else "")


def explain_loss(
    function: ProfiledFunction,
    matching: Matching,
    cause: Cause,
    outside: Counter[str] | None,
    change: Change | None,
) -> str:
    """`outside` has the samples that it loses to each function that is out of scope."""
    placement, kind = function.placement, matching.profile.kind
    if outside and cause is causes.CALLER_OUT_OF_SCOPE:
        return kind.worded(cause).sentence.format(other=plain_name(outside.most_common(1)[0][0]))
    if placement.rename:
        drift = f", and {_describe_change(function, matching, change)}" if change else ""
        return describe_rename(function) + drift
    if function.is_missing:
        return cause.sentence or "this build has no such function"
    if (
        (gap := function.gap or placement.doubt)
        and cause.code == gap.code
        and not (change or placement.checksum_changed)
    ):
        return gap.cause
    if cause is causes.ABSOLUTE_LINES:
        return cause.sentence.format(start=function.start_lines[0])
    if placement.checksum_changed:
        return kind.checksum_cause.sentence
    if change:
        return _describe_change(function, matching, change)
    return _describe_absence(function, matching) or kind.worded(causes.NO_CODE).sentence


def describe_rename(function: ProfiledFunction) -> str:
    cause, symbol = function.placement.rename, function.placement.successor or ""
    assert cause
    suffix = function.name.removeprefix(symbol)
    return cause.sentence.format(successor=plain_name(symbol), symbol=symbol, suffix=suffix)


def drift_line(function: ProfiledFunction, matching: Matching, change: Change | None) -> int:
    start, placement = function.start_lines[0], function.placement
    if change is None or not matching.profile.kind.has_lines:
        return start
    offset, place = change.offset, placement.losses[change.offset]
    now = offset if place.replacement else placement.new_offset(offset)
    if place.helper:
        offset = offset_of(place.helper.site)
    elif now is None:
        offset += next((shift.lines for shift in reversed(placement.shifts) if shift.offset < offset), 0)
    else:
        offset = min(offset, now)
    # A line that has no place any more may lie far outside the function.
    return start + offset if 0 <= offset < function.end else start


def _describe_absence(function: ProfiledFunction, matching: Matching) -> str:
    """Name the heaviest line that lacks code, or else the heaviest that lacks a discriminator."""
    kind, change = matching.profile.kind, function.placement.change
    if not (kind.has_lines and function.start_lines and function.start_lines[0]) or kind.records_are_calls:
        return ""
    start, lines = function.start_lines[0], matching.outlines.of_profile(function).lines.values()
    code = matching.outlines.of_program(function).lines
    heaviest_first = sorted((line for line in lines if line.samples), key=lambda line: -line.samples)
    absent = [line.offset for line in heaviest_first if line.offset not in code]
    if inside := [offset for offset in absent if offset < function.end]:
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        is_same = change is not None and not change.is_edited(inside[0])
        why = "unchanged, so optimised away or compiled otherwise" if is_same else "optimised away or edited"
        return f"no code on line {start + inside[0]}{others}: {why}"
    if absent:
        place = "above the start" if absent[0] >= FIRST_WRAPPED_OFFSET else "past the end"
        return f"offset {absent[0]} lies {place} of the function"
    for line in heaviest_first:
        if lacking := line.discriminators - code[line.offset].discriminators:
            return f"line {line_at(line.offset, start)} has code, but none with discriminator {min(lacking)}"
    return ""


def _describe_change(function: ProfiledFunction, matching: Matching, change: Change) -> str:
    placement, kind, first = function.placement, matching.profile.kind, change.offset
    file = matching.program.function_file[function.definitions[0]].path
    line = drift_line(function, matching, change)
    where = f"{file}:{line}" if file else f"line {line}"
    place, now = placement.losses[first], placement.new_offset(first)
    if place.replacement:
        where = where if kind.has_lines else f"probe {first}"
        text = f"{where} now calls {plain_name(place.replacement)}, not {plain_name(place.callee)}"
    elif place.helper:
        text = f"sampled lines moved into {plain_name(place.helper.callee)}, which {where} calls"
    elif now is None:
        call = placement.lost_call(first) if kind.records_are_calls else None
        rewritten = f"sampled lines were rewritten or removed, the first near {where}"
        text = f"it no longer calls {plain_name(call.callee)}" if call else rewritten
    elif now == first:
        text = _describe_call(place, where, function.start_lines[0], first)
    elif placement.is_merged:
        apart = counted(abs(now - first), "line")
        text = f"the profile was merged from two versions of it, {apart} apart from {where} on"
    else:
        verb = "moved" if placement.is_sure(first, place) else "seem to have moved"
        moved = f"{verb} {'down' if now > first else 'up'} by {abs(now - first)}"
        text = f"sampled lines {moved}, the first at {where}"
        if min(first, now) >= function.end:
            text = f"its lines from `#include` or `#line` {moved}, counted from its own first line"
    return text + change.remark


def _describe_call(place: Place, where: str, start: int, offset: int) -> str:
    if not place.callee:
        return f"the blocks or calls of {where} have other keys now"
    callee = plain_name(place.callee)
    if place.fate is not Fate.MOVES:
        return f"{where} no longer calls {callee}"
    if not place.lines:
        return f"the call to {callee} on {where} has another discriminator"
    return f"the call to {callee} moved from {where} to line {line_at(offset + place.lines, start)}"
