"""Evidence that profiles from before and after an edit were merged into one."""

from collections import Counter

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import moved
from samplecheck.model.location import offset_of, pack


def older_version(pair: OutlinePair) -> dict[int, int]:
    """The moves of the older part. The profile has its calls twice, and the build only once.

    A line that has samples of both parts goes with the heavier.
    """
    lines, code = pair.profiled.lines, pair.code.lines
    built, votes = pair.code.offsets_by_callee(), Counter[int]()
    for callee, offsets in pair.profiled.offsets_by_callee().items():
        here = [at for at in offsets if callee in pair.code.callees_on(at)]
        if len(offsets) == 2 * len(here) == 2 * len(built.get(callee, ())) <= tuning.MAX_LINES_OF_ONE_CALLEE:
            votes.update(
                {new - old for old, new in zip(sorted({*offsets} - {*here}), sorted(here), strict=True)}
            )
    if not votes:
        return {}
    shift = votes.most_common(1)[0][0]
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
    older, newer = (sum(lines[at + by].samples for at in doubles) for by in (0, shift))
    if len(doubles) < max(tuning.FEWEST_LINES_OF_A_PROOF, tuning.ALIKE * len(absent)):
        return {}
    shared = [at for at in lines if at > min(doubles) and at + shift in lines and at + shift in code]
    return dict.fromkeys([*doubles, *(shared if older > newer else ())], shift)


def keep_newer_version(comparison: Comparison, pair: OutlinePair) -> None:
    """What is in its place on a line that moves, and would not be afterwards, is of the newer part."""
    proposal, code, profile = pair.proposal, pair.code, comparison.profile
    for offset in proposal.moves.keys() & code.lines.keys() & pair.profiled.lines.keys():
        goal = code.lines.get(proposal.now(offset))
        numbers = pair.profiled.lines[offset].discriminators & code.lines[offset].discriminators
        for key in (pack(offset, one) for one in numbers if not goal or one not in goal.discriminators):
            proposal.keys[key] = moved(key, key)
    for instance, key, name in comparison.outlines.inlinees(pair.function):
        if key in code.calls.get(name, ()) and name not in code.callees_on(proposal.now(offset_of(key))):
            callee = comparison.functions.of_name(profile.instance_name[instance])
            proposal.calls[key, callee.row] = moved(key, key)
