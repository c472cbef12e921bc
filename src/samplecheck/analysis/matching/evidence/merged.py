"""Evidence that profiles from before and after an edit were merged into one."""

from collections import Counter

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import moved
from samplecheck.model.location import offset_of, pack


def older_version(pair: OutlinePair, built: dict[str, list[int]]) -> dict[int, int]:
    """The moves of the older part. The profile has its calls twice, and the build only once.

    `built` has the build's lines of each callee. A line with samples of both parts goes with the heavier.
    """
    lines, code = pair.profiled.lines, pair.code.lines
    votes: list[int] = []
    for callee, offsets in pair.profiled.offsets_by_callee().items():
        if len(offsets) == 2 * len(here := built.get(callee, [])) <= tuning.MAX_LINES_OF_ONE_CALLEE:
            there = sorted({*offsets} - {*here})
            if len(there) == len(here):
                votes += {new - old for old, new in zip(there, sorted(here), strict=True)}
    if not votes:
        return {}
    shift = Counter(votes).most_common(1)[0][0]
    absent = [
        at
        for at, line in lines.items()
        if at
        and (
            at not in code
            or line.callees.keys() - code[at].callees.keys()
            or not line.discriminators & code[at].discriminators
        )
    ]
    doubles = [at for at in absent if at + shift in lines and at + shift in code]
    if len(doubles) < max(tuning.ENOUGH_HINTS, tuning.ALIKE * len(absent)):
        return {}
    shared = [at for at in lines if at > min(doubles) and at + shift in lines and at + shift in code]
    return dict.fromkeys(
        [*doubles, *(shared if _is_heavier(pair, dict.fromkeys(doubles, shift)) else ())], shift
    )


def _is_heavier(pair: OutlinePair, moves: dict[int, int]) -> bool:
    """Whether the older part is. A chain of moves starts in that alone, and ends in the newer alone."""
    lines = pair.profiled.lines
    ends = [at for at, by in moves.items() if at - by not in moves]
    return sum(lines[at].samples for at in ends) > sum(
        lines[at + moves[at]].samples for at in moves if at + moves[at] not in moves
    )


def keep_newer_version(comparison: Comparison, pair: OutlinePair) -> None:
    """On a line that moves, what is in its place is of the newer part, or has samples of both."""
    proposal, code, profile = pair.proposal, pair.code, comparison.profile
    moves = {at: by for at, by in proposal.moves.items() if at + by in pair.profiled.lines}
    is_heavier = _is_heavier(pair, moves)
    for offset in moves.keys() & code.lines.keys():
        line, goal = pair.profiled.lines[offset], code.lines.get(proposal.now(offset))
        called = {name for name, is_called in line.callees.items() if is_called}
        goes = called.isdisjoint(code.callees_on(offset)) if called else is_heavier
        for number in line.discriminators & code.lines[offset].discriminators:
            if not (goal and number in goal.discriminators and goes):
                proposal.keys[pack(offset, number)] = moved(pack(offset, number), pack(offset, number))
    for instance, key, name in comparison.outlines.inlinees(pair.function):
        if offset_of(key) in moves:
            callee = comparison.functions.of_name(profile.instance_name[instance])
            has_moved = name in code.callees_on(proposal.now(offset_of(key)))
            proposal.calls[key, callee.row] = moved(key, (has_moved and proposal.shifted(key)) or key)
