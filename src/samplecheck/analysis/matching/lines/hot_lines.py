"""Finds a shift in a function that has too few sampled lines for an alignment to be sure of."""

from typing import Final

from samplecheck.analysis.matching.functions import REWRITTEN
from samplecheck.analysis.matching.lines.alignment import NEARBY_LINES
from samplecheck.analysis.matching.lines.outlines import Line, OutlinePair

# The optimiser seldom removes a line with this share of its function's samples and adds one beside it.
HEAVY_SHARE: Final = 0.2
# A cold function is optimised for size, which changes more.
FEWEST_SAMPLES: Final = 10
# Lines further than this below the first were inherited from a neighbour, or else an alignment can tell.
LONGEST: Final = 100


def shift_of_hot_lines(pair: OutlinePair, own: set[int]) -> dict[int, int]:
    """A heavy line has no code, and one shift of the function's last lines puts every key in its place.

    `own` are the offsets that the function has by itself, without other instances of its template.
    """
    profiled = pair.profiled.lines
    code = {offset: line for offset, line in pair.code.lines.items() if offset in own}
    last = min(profiled, default=0) + LONGEST
    lines = [profiled[offset] for offset in sorted(profiled) if offset < last]
    absent = [line for line in lines if line.offset and line.offset not in code]
    if sum(line.samples for line in absent) < max(
        HEAVY_SHARE * sum(line.samples for line in lines), FEWEST_SAMPLES
    ):
        return {}
    for shift in sorted(range(-NEARBY_LINES, NEARBY_LINES + 1), key=abs):
        # From the first absent line upward, since the edit may lie above lines that fit by chance.
        for first in range(lines.index(absent[0]), -1, -1):
            above, tail = lines[:first], lines[first:]
            if not all(line.offset and _fits(line, code.get(line.offset + shift)) for line in tail):
                break
            keeps_order = tail[0].offset + shift > (above[-1].offset if above else 0)
            if keeps_order and any(line.offset + shift not in profiled for line in tail):
                return {line.offset: shift for line in tail}
    return {}


def shift_after_deleted_call(pair: OutlinePair) -> dict[int, int]:
    """In unoptimised code, a call that is gone and a later line without code show a deleted statement."""
    code, called = pair.code.lines, pair.code.offsets_by_callee()
    lines = [line for offset, line in sorted(pair.profiled.lines.items()) if offset]
    deleted = next((one for one in lines if one.callees and one.callees.keys().isdisjoint(called)), None)
    tail = [line for line in lines if deleted and line.offset > deleted.offset]
    above = lines[: len(lines) - len(tail) - 1]
    if (
        deleted
        and any(line.offset not in code for line in tail)
        and all(_fits(line, code.get(line.offset)) for line in above)
    ):
        for shift in range(-1, max(deleted.offset - tail[0].offset, -NEARBY_LINES) - 1, -1):
            if all(_fits(line, code.get(line.offset + shift)) for line in tail):
                return {deleted.offset: REWRITTEN} | {line.offset: shift for line in tail}
    return {}


def _fits(line: Line, now: Line | None) -> bool:
    if now is None or not line.discriminators <= now.discriminators:
        return False
    if not line.callees:
        return False not in now.callees.values()  # or the profile would have what is inlined there
    return line.callees.keys() <= now.callees.keys() or now.calls_indirectly
