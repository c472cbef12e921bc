"""Conditional tail calls. The back end fuses a branch with the jump that it leads to, on the branch's line.

The compiler has read the profile by then, with the call still on its own line.
"""

from collections.abc import Callable

from samplecheck.analysis.matching.evidence.moved_calls import Call
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.model.location import offset_of
from samplecheck.model.program import GCC_DISCRIMINATORS


def may_have_fused_calls(pair: OutlinePair) -> bool:
    """Whether a call's line has no code, and a line above it that ran makes the call. GCC fuses none."""
    lines, code = pair.profiled.lines, pair.code
    return not pair.function.traits & GCC_DISCRIMINATORS and any(
        at < line.offset and at in lines and code.callees_on(at)[callee]
        for line in lines.values()
        if line.offset not in code.lines
        for callee in line.callees
        for at in map(offset_of, code.calls.get(callee, ()))
    )


def hide_fused_calls(pair: OutlinePair) -> None:
    """Or the alignment would take such a call for a line that moved. Either build can have fused it."""
    profiled, code = pair.profiled, pair.code
    if profiled.skipped_calls and all(at in code.lines for at in profiled.lines if at):
        for key, callee in profiled.skipped_calls:
            lines = map(offset_of, code.calls.get(callee, ()))
            if not code.may_call(offset_of(key), callee) and any(
                offset_of(key) < at and at not in profiled.lines for at in lines
            ):
                profiled.remove_call(key, callee)
    for key, callee in pair.branches:
        lines = map(offset_of, profiled.calls.get(callee, ()))
        if callee not in profiled.callees_on(offset_of(key)) and any(
            offset_of(key) < at and at not in code.lines for at in lines
        ):
            code.remove_call(key, callee)


def restore_fused_calls(
    pair: OutlinePair, absent: list[Call], leads_to: Callable[[Call, str], bool]
) -> dict[Call, int]:
    """Gives each branch that the profile lacks to the next absent call. Returns the keys of those calls."""
    proposal, code = pair.proposal, pair.code
    waiting = {call: now for call in absent if (now := proposal.shifted(call.key)) is not None}
    restored = {}
    for key, callee in sorted(pair.branches, reverse=True):
        if key in code.calls.get(callee, ()) and key in map(
            proposal.shifted, pair.profiled.calls.get(callee, ())
        ):
            continue
        for call, now in waiting.items():
            expected = pair.profiled.callees_on(offset_of(call.key)).keys() | {callee}
            calls_others = any(
                is_called and name not in expected
                for name, is_called in code.callees_on(offset_of(now)).items()
            )
            is_below = offset_of(key) <= offset_of(now) < pair.function.end
            if is_below and not calls_others and leads_to(call, callee):
                code.remove_call(key, callee)
                restored[call] = waiting.pop(call)
                break
    for call, now in restored.items():
        code.add_key(now)
        code.add_call(now, call.callee, True)
    return restored
