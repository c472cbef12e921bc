"""Finds the lines that are still in place but now call something else."""

from samplecheck.analysis.matching.functions import WrongCallee
from samplecheck.analysis.matching.lines.outlines import OutlinePair


def find_wrong_callees(pair: OutlinePair, itself: str) -> dict[int, WrongCallee]:
    """A call that is merely absent proves nothing: optimisers merge calls and inline them to nothing."""
    wrong: dict[int, WrongCallee] = {}
    for offset, line in pair.profiled.lines.items():
        now = pair.code.lines.get(offset)
        if (
            offset in pair.function.moves
            or not (now and line.callees and now.callees)
            or now.calls_indirectly
        ):
            continue
        # A part that was split off the function has its name, and took the line's calls along.
        if any(callee in now.callees for callee in (itself, *line.callees)):
            continue
        # Of two inlined calls on one line, each build may keep the code of only one.
        if any(line.callees.values()) or any(now.callees.values()):
            wrong[offset] = WrongCallee(sorted(line.callees), sorted(now.callees), None)
    return wrong


def calls_traded_places(pair: OutlinePair, moves: dict[int, int]) -> bool:
    """Whether these moves are only calls that swapped lines, which is better told as a wrong callee."""
    profiled, code = pair.profiled.lines, pair.code.lines
    landed = {offset: lines for offset, lines in moves.items() if offset + lines in code}
    if not landed or not all(profiled[at].callees and at in code and code[at].callees for at in landed):
        return False
    last = max(profiled)
    goes_both_ways = min(landed.values()) < 0 < max(landed.values())
    ends_in_place = last not in landed and last in code
    misses_a_call = any(
        profiled[offset].callees.keys().isdisjoint(code[offset + lines].callees)
        for offset, lines in landed.items()
    )
    are_all_wrong = all(profiled[at].callees.keys().isdisjoint(code[at].callees) for at in landed)
    collides = any(
        offset + lines in profiled and offset + lines not in moves for offset, lines in landed.items()
    )
    return are_all_wrong and (goes_both_ways or ends_in_place or misses_a_call or collides)
