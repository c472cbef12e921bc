"""Finds the calls and keys that left their line by themselves, as in a swap, and the lines that call others.

Two builds of one source by one compiler all but never disagree about the line of a call. So one call
is evidence enough, where one line without code is not.
"""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.outlines import Line, OutlinePair
from samplecheck.analysis.matching.placement import WrongCallee, moved
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.profile import Profile
from samplecheck.model.program import GCC_DISCRIMINATORS, UNOPTIMISED
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Evidence


class Call(NamedTuple):
    key: int
    callee: str


def absent_calls(pair: OutlinePair, itself: str) -> list[Call]:
    """The profile's calls that are not on their line, wherever that line is now."""
    calls = pair.profiled.calls
    return sorted(
        [
            Call(key, name)
            for name in calls
            for key in calls[name]
            if not _is_in_place(pair, key, name, itself)
        ]
    )


def _is_in_place(pair: OutlinePair, key: int, callee: str, itself: str) -> bool:
    now = pair.proposal.shifted(key)
    line = None if now is None else pair.code.lines.get(offset_of(now))
    if line is None or (line.calls_indirectly and _is_next_door(pair, Call(key, callee), line)):
        return False
    if callee in line.callees:
        # GCC does not describe the discriminators of its calls.
        return now in pair.code.calls[callee] or bool(pair.function.traits & GCC_DISCRIMINATORS)
    # An indirect call can go anywhere. A part that was split off has the function's name.
    return line.calls_indirectly or itself in line.callees


def _is_next_door(pair: OutlinePair, call: Call, line: Line) -> bool:
    """Whether a line nearby has the call, although the profile shows that it ran without."""
    for step in range(-tuning.NEARBY_CALL, tuning.NEARBY_CALL + 1) if call.callee in pair.code.calls else ():
        now, ran = (
            pair.code.lines.get(line.offset + step),
            pair.profiled.lines.get(offset_of(call.key) + step),
        )
        if now and ran and call.callee in now.callees and call.callee not in ran.callees:
            # GCC can describe a piece of an inlined call on the line above, so that alone proves no move.
            if ran.callees.keys() - now.callees.keys() and not now.calls_indirectly:
                return True
            if ran.samples and not now.callees[call.callee] and call.callee not in line.callees:
                return True
    return False


def find_new_keys(pair: OutlinePair, absent: list[Call], small: set[Call]) -> dict[Call, int]:
    """Gives each absent call the nearest call of its callee that the profile does not account for.

    A `small` one may just have been optimised away, so it takes more to say that it moved.
    """
    free: dict[str, list[int]] = {}
    goals: dict[Call, int] = {}
    candidates = []
    proposal = pair.proposal
    # Where the source says which old line a line is, it is not one that was deleted, whatever it calls.
    told = {proposal.shifted(pack(at, 0)) for at in proposal.compared if proposal.evidence is Evidence.SOURCE}
    for call in absent:
        if call.callee not in free:
            free[call.callee] = _unclaimed(pair, call.callee)
        here = proposal.shifted(call.key) or call.key
        after = bisect_left(free[call.callee], here)
        nearest = free[call.callee][max(after - 2, 0) : after + 2]
        if proposal.shifted(call.key) is None:
            nearest = [key for key in nearest if pack(offset_of(key), 0) not in told]
        for key in [key for key in nearest if offset_of(key) == offset_of(here)] or nearest:
            distance = abs(offset_of(key) - offset_of(here))
            lines = offset_of(here), offset_of(key)
            if not _is_artefact(pair, call, *lines) and (
                call not in small or _is_likely_move(pair, call, *lines)
            ):
                candidates.append((distance, call, key))
    taken = set()
    for _, call, key in sorted(candidates):
        if call not in goals and (key, call.callee) not in taken:
            goals[call] = key
            taken.add((key, call.callee))
    return goals


def _is_artefact(pair: OutlinePair, call: Call, here: int, there: int) -> bool:
    """Whether optimising one of the two builds is enough to explain the other place."""
    line = pair.profiled.lines[offset_of(call.key)]
    if not line.callees[call.callee]:
        # What is left of two inlined calls that were merged has their line, but no discriminator.
        return here == there and not discriminator_of(call.key) and is_called_twice(pair, call)
    # A call instruction can take the place of the condition or the scope that it was merged with.
    now, ran = pair.code.lines.get(here), pair.profiled.lines.get(there)
    if pair.proposal.moves:
        # Only the source can vouch that the line is the condition of a call further on.
        is_vouched = pair.proposal.evidence is Evidence.SOURCE and pair.proposal.now(line.offset) == here
        return is_vouched and now is not None and here <= there and not discriminator_of(call.key)
    if not line.samples or (now and not now.callees.keys().isdisjoint(line.callees)):
        return True
    return not (now is None or now.callees or (ran and ran.samples))


def is_called_twice(pair: OutlinePair, call: Call) -> bool:
    """Whether the call's own line calls its callee under several keys."""
    return sum(offset_of(key) == offset_of(call.key) for key in pair.code.calls.get(call.callee, ())) > 1


def _is_likely_move(pair: OutlinePair, call: Call, here: int, there: int) -> bool:
    """The other call may also be one that the profiled build had lost, or that was not sampled."""
    lines, code = pair.profiled.lines, pair.code.lines
    numbers = lines[offset_of(call.key)].discriminators - {0}
    if (
        here != there
        and here in code
        and numbers <= code[here].discriminators
        and not numbers <= code[there].discriminators
    ):
        return False  # the blocks of its line have stayed behind
    if not tuning.NEARBY_CALL < abs(there - here) <= tuning.FARTHEST_SMALL_CALL:
        return abs(there - here) <= tuning.NEARBY_CALL
    if there in lines:  # then the two were neighbours, and that line ran without the call
        between = range(min(here, there) + 1, max(here, there))
        return bool(lines[there].samples or lines[there].callees) and not any(
            at in lines and lines[at].samples for at in between
        )
    is_only = len(pair.code.calls[call.callee]) == len(pair.profiled.calls[call.callee]) == 1
    return is_only and here not in code


def move_lines(pair: OutlinePair, new_keys: dict[Call, int]) -> None:
    """A line goes where all its calls went, and the line that stood there makes room."""
    proposal, profiled = pair.proposal, pair.profiled
    goals: defaultdict[int, set[int | None]] = defaultdict(set)
    key_goals: defaultdict[int, set[int | None]] = defaultdict(set)
    for callee, keys in profiled.calls.items():
        for key in keys:
            goal = new_keys.get(Call(key, callee))
            key_goals[key].add(goal)
            if goal is not None or pair.proposal.shifted(key) in pair.code.calls.get(callee, ()):
                goals[offset_of(key)].add(goal and offset_of(goal))
    proposal.keys = {
        key: moved(key, goal) for key, (goal, *others) in key_goals.items() if goal is not None and not others
    }

    standing = {proposal.now(offset): offset for offset in profiled.lines}
    vacated: dict[int, int] = {}
    for offset, (goal, *others) in goals.items():
        here = proposal.now(offset)
        if goal and offset and not others and goal != here:
            vacated[goal] = here
            now = pair.code.lines.get(here)
            if now and now.callees and offset not in proposal.moves:
                proposal.wrong_callees[offset] = WrongCallee(
                    sorted(profiled.lines[offset].callees), sorted(now.callees), goal
                )
            else:
                proposal.move(offset, goal)
    for goal, here in vacated.items():
        other = standing.get(goal)
        if other and other not in goals and not _close_up(pair, here, goal, vacated, standing):
            is_swap = here in pair.code.lines and here not in vacated
            proposal.move(other, here if is_swap else None)


def _close_up(
    pair: OutlinePair, here: int, goal: int, vacated: dict[int, int], standing: dict[int, int]
) -> bool:
    """A statement that moves past others pushes each of them one place along, if they all fit there."""
    first, last = sorted((here, goal))
    if last - first > tuning.LONGEST_PASSED_RUN:
        return False
    code, profiled = pair.code.lines, pair.profiled.lines
    places = [at for at in range(first, last + 1) if at in code or at in standing]
    left = {vacated[at] for at in places if at in vacated}
    before, after = [at for at in places if at not in left], [at for at in places if at not in vacated]
    if len(before) != len(after):
        return False
    moves = {standing[old]: new for old, new in zip(before, after, strict=True) if old in standing}
    fit = [
        new in code and not profiled[old].callees and profiled[old].discriminators <= code[new].discriminators
        for old, new in moves.items()
    ]
    if any(standing.get(at, at) != at for at in before) or not all(fit):
        return False
    for old, new in moves.items():
        pair.proposal.move(old, new)
    return True


def _unclaimed(pair: OutlinePair, callee: str) -> list[int]:
    """The keys at which the build calls it and the profile does not."""
    wanted = {now for key in pair.profiled.calls[callee] if (now := pair.proposal.shifted(key)) is not None}
    found = pair.code.calls.get(callee, set())
    return sorted(found - wanted)


def find_wrong_callees(pair: OutlinePair, itself: str) -> dict[int, WrongCallee]:
    """A call that is merely absent proves nothing: optimisers merge calls and inline them to nothing."""
    wrong: dict[int, WrongCallee] = {}
    for offset, line in pair.profiled.lines.items():
        now = pair.code.lines.get(offset)
        if (
            offset in pair.proposal.moves
            or not (now and line.callees and now.callees)
            or now.calls_indirectly
        ):
            continue
        # A part that was split off the function has its name, and took the line's calls along.
        if any(callee in now.callees for callee in (itself, *line.callees)):
            continue
        # Of two inlined calls on one line, each build may keep the code of only one.
        if any(line.callees.values()) or any(now.callees.values()):
            wrong[offset] = WrongCallee(sorted(line.callees), sorted(now.callees))
    return wrong


def renumber_keys(pair: OutlinePair) -> None:
    """Finds the lines that have as many blocks as in the profile, under other numbers.

    Blocks are numbered in order, so all numbers change by one step, and the calls among them must agree.
    """
    traits, proposal = pair.function.traits, pair.proposal
    if traits & GCC_DISCRIMINATORS:
        return  # each of its keys stands for several
    # An optimiser drops a number here and there, and another in each build.
    fewest = 1 if traits & UNOPTIMISED else 2
    calls = set().union(*pair.profiled.calls.values())
    for offset, line in pair.profiled.lines.items():
        now = pair.code.lines.get(proposal.now(offset))
        if now is None or offset in proposal.wrong_callees or line.discriminators <= now.discriminators:
            continue
        old, new = sorted(line.discriminators - {0}), sorted(now.discriminators - {0})
        steps = [after - before for before, after in zip(old, new, strict=False) if after != before]
        if len(old) == len(new) and len(steps) >= fewest and len(set(steps)) == 1:
            goals = {pack(offset, a): pack(now.offset, b) for a, b in zip(old, new, strict=True) if a != b}
            places = {key: moved(key, goal) for key, goal in goals.items()}
            if all(places[call].is_at(proposal.keys.get(call)) for call in calls.intersection(places)):
                proposal.keys |= places


def small_instances(profile: Profile) -> vec[bool]:
    """For each instance, whether it and all that is inlined into it are a few lines without loop or call."""
    lines = vec[i64]([0] * len(profile.instance_name))
    instances, locations = profile.record_instance, profile.record_location
    for record in range(i64(len(instances))):
        if offset_of(locations[record]) <= tuning.SMALL_COPY_LENGTH:
            lines[instances[record]] += tuning.SMALL_COPY_LINES if discriminator_of(locations[record]) else 1
    for record in profile.target_record:
        lines[instances[record]] += tuning.SMALL_COPY_LINES
    for instance in range(i64(len(lines)) - 1, -1, -1):
        parent = profile.instance_parent[instance]
        if parent != ABSENT:
            lines[parent] = max(lines[parent], lines[instance])
    return vec[bool]([count <= tuning.SMALL_COPY_LINES for count in lines])
