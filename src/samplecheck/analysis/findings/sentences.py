"""Says, for one function, what changed and where, in words that a developer can act on."""

from collections import Counter

from samplecheck.analysis.findings import codes
from samplecheck.analysis.matching.functions import AbsentCall, ProfiledFunction, Trace
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, line_at, offset_of
from samplecheck.model.names.demangling import plain_name
from samplecheck.results.findings import Status
from samplecheck.results.text import counted


def explain_loss(
    function: ProfiledFunction, matching: Matching, cause: str, status: Status, outside: Counter[str] | None
) -> str:
    """`outside` has the samples that it loses to each caller that is out of scope."""
    if outside and cause == codes.CALLER_OUT_OF_SCOPE.code:
        other = plain_name(outside.most_common(1)[0][0])
        return f"it {'calls' if matching.profile.stacks else 'was inlined into'} {other}, which changed"
    return _what_happened(function, matching, cause, status)


def drift_line(function: ProfiledFunction, matching: Matching) -> int:
    start = function.start_lines[0]
    if not matching.profile.keys.are_lines:
        return start
    offset = _first_change(function, matching)
    now = offset if offset in function.wrong_callees else matching.new_offset(function, offset)
    # A line that has no place any more may lie far outside the function.
    return start if now is None or min(offset, now) >= function.end else start + min(offset, now)


def _first_change(function: ProfiledFunction, matching: Matching) -> int:
    """A few deleted lines are better told by the shift that they cause."""
    changed = function.changed_offsets()
    placed = [offset for offset in changed if matching.new_offset(function, offset) is not None]
    return (placed if 2 * len(placed) >= len(changed) else changed)[0]


def _what_happened(function: ProfiledFunction, matching: Matching, cause: str, status: Status) -> str:
    if function.rename:
        symbol = matching.successor(function) or ""
        return function.rename.sentence.format(successor=plain_name(symbol), symbol=symbol)
    if cause == codes.MISSING_LIBRARY.code:
        return "the targets import it from a library"
    if function.is_missing:
        return "this build has no such function"
    if (gap := function.gap or function.doubt) and cause == gap.code and status is not Status.DRIFTED:
        return gap.cause
    if cause == codes.ABSOLUTE_LINES.code:
        return f"its records look like absolute lines; subtract {function.start_lines[0]} from each"
    if cause == codes.HASH_CHANGED.code:
        return "its branches, loops or comparisons changed, so its hash differs"
    if function.checksum_changed:
        return "its blocks or calls changed, so its pseudo-probe checksum differs"
    if status is Status.DRIFTED:
        return _describe_drift(function, matching)
    if matching.profile.stacks:
        return "some of its calls are not in this build: optimised away or edited"
    return _describe_absence(function, matching)


def _describe_absence(function: ProfiledFunction, matching: Matching) -> str:
    """Name the heaviest line that lacks code, or else the heaviest that lacks a discriminator."""
    start = function.start_lines[0] if function.start_lines and matching.profile.keys.are_lines else 0
    lines = matching.outlines.of_profile(function).lines.values() if start else ()
    code = matching.outlines.of_program(function).lines if start else {}
    heaviest_first = sorted((line for line in lines if line.samples), key=lambda line: -line.samples)
    absent = [line.offset for line in heaviest_first if line.offset not in code]
    if inside := [offset for offset in absent if offset < function.end]:
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        is_same = function.change is not None and not function.change.is_edited(inside[0])
        why = "unchanged, so optimised away or compiled otherwise" if is_same else "optimised away or edited"
        return f"no code on line {start + inside[0]}{others}: {why}"
    if absent:
        place = "above the start" if absent[0] >= FIRST_WRAPPED_OFFSET else "past the end"
        return f"offset {absent[0]} lies {place} of the function"
    for line in heaviest_first:
        if lacking := line.discriminators - code[line.offset].discriminators:
            return f"line {line_at(line.offset, start)} has code, but none with discriminator {min(lacking)}"
    return "no code on some of its lines: optimised away or edited"


def _describe_drift(function: ProfiledFunction, matching: Matching) -> str:
    file = matching.program.function_file[function.definitions[0]].path
    changed, shifts = function.changed_offsets(), matching.shifts(function)
    first, line = _first_change(function, matching), drift_line(function, matching)
    place = f"{file}:{line}" if file else f"line {line}"
    now = matching.new_offset(function, first)
    calls = {call.offset: call for call in function.absent_calls.values() if call.trace is not Trace.FAINT}
    further = (
        len(shifts)
        + sum(matching.new_offset(function, at) == at or at in function.wrong_callees for at in changed)
        - 1
    )
    if wrong := function.wrong_callees.get(first):
        place = place if matching.profile.keys.are_lines else f"probe {first}"
        sentence = f"{place} now calls {plain_name(wrong.found[0])}, not {plain_name(wrong.expected[0])}"
    elif now is None and matching.profile.stacks and first in calls:
        return f"it no longer calls {calls[first].callee}"
    elif now is None:
        return f"from {place} on, the code was rewritten"
    elif now == first:
        sentence = _describe_call(calls.get(first), place, function.start_lines[0])
    else:
        moved = f"moved {'down' if now > first else 'up'} by {abs(now - first)}"
        sentence = f"from {place} on, lines {moved}"
        if min(first, now) >= function.end:
            sentence = f"its lines from `#include` or `#line` {moved}, counted from its own first line"
    return f"{sentence}, with {counted(further, 'more change')} below" if further > 0 else sentence


def _describe_call(call: AbsentCall | None, place: str, start: int) -> str:
    if call is None:
        return f"the blocks or calls of {place} have other keys now"
    callee = plain_name(call.callee)
    if call.trace is Trace.GONE:
        return f"{place} no longer calls {callee}"
    if offset_of(call.new_key) == call.offset:
        return f"the call to {callee} on {place} has another discriminator"
    return f"the call to {callee} moved from {place} to line {line_at(offset_of(call.new_key), start)}"
