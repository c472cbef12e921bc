"""Says, for one function, what changed and where, in words that a developer can act on."""

from collections import Counter

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.placement import Fate, Place, Placement
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, line_at
from samplecheck.model.names.demangling import plain_name
from samplecheck.results.findings import Status
from samplecheck.results.text import counted


def explain_loss(
    function: ProfiledFunction,
    matching: Matching,
    cause: Cause,
    status: Status,
    outside: Counter[str] | None,
    has_drifted: bool,
) -> str:
    """`outside` has the samples that it loses to each function that is out of scope."""
    placement, kind = function.placement, matching.profile.kind
    if outside and cause is causes.CALLER_OUT_OF_SCOPE:
        return kind.worded(cause).sentence.format(other=plain_name(outside.most_common(1)[0][0]))
    if placement.rename:
        has_drifted = has_drifted and bool(placement.losses) and bool(function.definitions)
        return describe_rename(function) + (
            f", and {_describe_drift(function, matching)}" if has_drifted else ""
        )
    if function.is_missing:
        return cause.sentence or "this build has no such function"
    if (gap := function.gap or placement.doubt) and cause.code == gap.code and status is not Status.DRIFTED:
        return gap.cause
    if cause is causes.ABSOLUTE_LINES:
        return cause.sentence.format(start=function.start_lines[0])
    if placement.checksum_changed:
        return kind.checksum_cause.sentence
    if status is Status.DRIFTED:
        return _describe_drift(function, matching)
    return _describe_absence(function, matching) or kind.worded(causes.NO_CODE).sentence


def describe_rename(function: ProfiledFunction) -> str:
    cause, symbol = function.placement.rename, function.placement.successor or ""
    assert cause
    suffix = function.name.removeprefix(symbol)
    return cause.sentence.format(successor=plain_name(symbol), symbol=symbol, suffix=suffix)


def drift_line(function: ProfiledFunction, matching: Matching) -> int:
    start, placement = function.start_lines[0], function.placement
    if not matching.profile.kind.has_lines:
        return start
    offset = _first_change(placement)
    now = offset if placement.losses[offset].replacement else placement.new_offset(offset)
    # A line that has no place any more may lie far outside the function.
    return start if now is None or min(offset, now) >= function.end else start + min(offset, now)


def _first_change(placement: Placement) -> int:
    """A few deleted lines are better told by the shift that they cause."""
    changed = list(placement.losses)
    if taken := [offset for offset in changed if placement.losses[offset].helper]:
        return taken[0]
    placed = [offset for offset in changed if placement.new_offset(offset) is not None]
    return (placed if 2 * len(placed) >= len(changed) else changed)[0]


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


def _describe_drift(function: ProfiledFunction, matching: Matching) -> str:
    placement, kind = function.placement, matching.profile.kind
    file, line = matching.program.function_file[function.definitions[0]].path, drift_line(function, matching)
    where = f"{file}:{line}" if file else f"line {line}"
    first = _first_change(placement)
    place, now = placement.losses[first], placement.new_offset(first)
    if place.replacement:
        where = where if kind.has_lines else f"probe {first}"
        sentence = f"{where} now calls {plain_name(place.replacement)}, not {plain_name(place.callee)}"
    elif place.helper:
        return f"from {where} on, lines moved into {plain_name(place.helper.callee)}"
    elif placement.is_merged and now != first:
        apart = counted(abs((now or 0) - first), "line")
        return f"the profile was merged from two versions of it, {apart} apart from {where} on"
    elif now is None:
        call = placement.lost_call(first) if kind.records_are_calls else None
        return (
            f"it no longer calls {plain_name(call.callee)}"
            if call
            else f"from {where} on, the code was rewritten"
        )
    elif now == first:
        sentence = _describe_call(place, where, function.start_lines[0], first)
    else:
        moved = f"moved {'down' if now > first else 'up'} by {abs(now - first)}"
        sentence = f"from {where} on, lines {moved}"
        if min(first, now) >= function.end:
            sentence = f"its lines from `#include` or `#line` {moved}, counted from its own first line"
    # A run of lines that moved together is one change, and so is each line whose calls changed.
    calls = [at for at, one in placement.losses.items() if one.replacement or placement.new_offset(at) == at]
    further = len(placement.shifts) + len(calls) - 1
    return f"{sentence}, with {counted(further, 'more change')} below" if further > 0 else sentence


def _describe_call(place: Place, where: str, start: int, offset: int) -> str:
    if not place.callee:
        return f"the blocks or calls of {where} have other keys now"
    callee = plain_name(place.callee)
    if place.fate is not Fate.MOVES:
        return f"{where} no longer calls {callee}"
    if not place.lines:
        return f"the call to {callee} on {where} has another discriminator"
    return f"the call to {callee} moved from {where} to line {line_at(offset + place.lines, start)}"
