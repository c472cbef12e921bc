"""Finds the lines that have as many blocks as in the profile, under other numbers."""

from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.model.location import pack
from samplecheck.model.program import GCC_DISCRIMINATORS, UNOPTIMISED


def renumbered_keys(pair: OutlinePair) -> dict[int, int]:
    """By the profile's key. Blocks are numbered in order, and the calls among them must agree."""
    function = pair.function
    if function.traits & GCC_DISCRIMINATORS:
        return {}  # each of its keys stands for several
    # An optimiser drops a number here and there, and another in each build.
    fewest = 1 if function.traits & UNOPTIMISED else 2
    calls = set().union(*pair.profiled.calls.values())
    moved: dict[int, int] = {}
    for offset, line in pair.profiled.lines.items():
        now = pair.code.lines.get(offset + function.moves.get(offset, 0))
        if now is None or offset in function.wrong_callees or line.discriminators <= now.discriminators:
            continue
        old, new = sorted(line.discriminators - {0}), sorted(now.discriminators - {0})
        steps = [after - before for before, after in zip(old, new, strict=False) if after != before]
        if len(old) == len(new) and len(steps) >= fewest and len(set(steps)) == 1:
            keys = {pack(offset, a): pack(now.offset, b) for a, b in zip(old, new, strict=True) if a != b}
            if all(function.moved_keys.get(call) == keys[call] for call in calls.intersection(keys)):
                moved |= keys
    return moved
