"""Finds the lines that are still in place but now call something else."""

from samplecheck.analysis.matching.functions import WrongCallee
from samplecheck.analysis.matching.lines.outlines import Outline


def find_wrong_callees(
    profiled: Outline, code: Outline, moves: dict[int, int], itself: str
) -> dict[int, WrongCallee]:
    """A call that is merely absent proves nothing: optimisers merge calls and inline them to nothing."""
    called_at = code.offsets_by_callee()
    wrong_callees: dict[int, WrongCallee] = {}
    for offset, line in profiled.lines.items():
        now = code.lines.get(offset)
        if offset in moves or now is None or not line.callees or not now.callees or now.calls_indirectly:
            continue
        # A part that was split off the function has its name, and took the line's calls along.
        if any(callee in now.callees for callee in (itself, *line.callees)):
            continue
        newcomers = [
            other
            for callee in line.callees
            for other in called_at.get(callee, [])
            if other not in profiled.lines or callee not in profiled.lines[other].callees
        ]
        moved_to = min(newcomers, key=lambda other: abs(other - offset)) if newcomers else None
        # Of two inlined calls on one line, each build may keep the code of only one.
        if moved_to is not None or any(line.callees.values()) or any(now.callees.values()):
            wrong_callees[offset] = WrongCallee(sorted(line.callees), sorted(now.callees), moved_to)
    return wrong_callees


def calls_traded_places(profiled: Outline, code: Outline, moves: dict[int, int], itself: str) -> bool:
    """Whether these moves are only calls that swapped lines, which is better told as a wrong callee."""
    landed = {offset: lines for offset, lines in moves.items() if offset + lines in code.lines}
    if not landed:
        return False
    last = max(profiled.lines)
    goes_both_ways = min(landed.values()) < 0 < max(landed.values())
    ends_in_place = last not in landed and last in code.lines
    misses_a_call = any(
        profiled.lines[offset].callees.keys().isdisjoint(code.lines[offset + lines].callees)
        for offset, lines in landed.items()
    )
    if not (goes_both_ways or ends_in_place or misses_a_call):
        return False
    return landed.keys() <= find_wrong_callees(profiled, code, {}, itself).keys()
