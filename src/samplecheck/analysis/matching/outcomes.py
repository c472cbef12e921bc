"""Gives every record its outcome, and the function to blame for it."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction, ProfiledFunctions, Trace
from samplecheck.analysis.matching.keys import HasKey, ProgramKeys
from samplecheck.model.location import line_at, offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.tables import ABSENT, PairTable

# Where several outcomes fit a record, the highest number wins.
MATCHED: Final = 0
NO_CODE: Final = 1  # missing: the function is there, but not the key
GONE: Final = 2  # missing: the function, or this whole part of it, is not there
WRONG_CALLEE: Final = 3
SHIFTED: Final = 4
RENAMED: Final = 5
NO_DEBUG_INFO: Final = 6  # unjudged
NO_LINE: Final = 7  # unjudged
OUTCOME_COUNT: Final = 8


class Outcomes:
    """For each record, what became of it and because of which function."""

    def __init__(
        self, profile: Profile, functions: ProfiledFunctions, keys: ProgramKeys, has_key: HasKey
    ) -> None:
        self.of_record: vec[i64] = vec[i64]([MATCHED] * len(profile.record_count))
        self.culprits: vec[i64] = vec[i64]([ABSENT] * len(profile.record_count))

        is_in_place = vec[bool]([_is_in_place(function) for function in functions.every])

        # What the call sites above each instance pass down to it. Between equals, the inner one is to blame.
        names = profile.instance_name
        inherited = vec[i64]([MATCHED] * len(names))
        inherited_from = vec[i64]([ABSENT] * len(names))
        for instance in range(len(names)):
            parent = profile.instance_parent[instance]
            if parent != ABSENT:
                row = functions.rows[names[parent]]
                site = profile.instance_site[instance]
                outcome: i64 = MATCHED
                if not (is_in_place[row] and keys.has_own(row, site)):
                    outcome = _outcome_of_call(functions.every[row], instance, site, has_key)
                own = outcome >= inherited[parent]
                inherited[instance] = outcome if own else inherited[parent]
                inherited_from[instance] = row if own else inherited_from[parent]

        instances = profile.record_instance
        locations = profile.record_location
        for record in range(len(instances)):
            instance = instances[record]
            row = functions.rows[names[instance]]
            outcome = MATCHED
            if not (is_in_place[row] and keys.has_own(row, locations[record])):
                outcome = _outcome(functions.every[row], locations[record], has_key)
                if (
                    outcome <= NO_CODE
                    and keys.of_profile(row, locations[record]) in functions.every[row].moved_keys
                ):
                    outcome = SHIFTED
            if outcome == NO_CODE and functions.every[row].checksum_changed:
                outcome = GONE
            own = outcome >= inherited[instance]
            self.of_record[record] = outcome if own else inherited[instance]
            self.culprits[record] = row if own else inherited_from[instance]


def _is_in_place(function: ProfiledFunction) -> bool:
    """Whether each of the function's keys that the program has is simply matched."""
    is_there = bool(function.definitions) and function.rename is None
    return is_there and not function.has_drifted and not function.absent_calls


def _outcome_of_call(caller: ProfiledFunction, instance: i64, site: i64, has_key: HasKey) -> i64:
    outcome = _outcome(caller, site, has_key)
    if outcome > NO_CODE:
        return outcome
    call = caller.absent_calls.get(instance)
    if call is None:
        return MATCHED  # the call is there, if only in the machine code, or its callee is gone too
    if call.trace is Trace.FAINT:
        return NO_DEBUG_INFO if has_key(caller, site) else NO_CODE
    return SHIFTED if call.trace is Trace.MOVED else GONE


def _outcome(function: ProfiledFunction, location: i64, has_key: HasKey) -> i64:
    """What one frame of a record's stack says, whatever the other frames do."""
    offset = offset_of(location)
    if not function.is_body_line(offset) and not has_key(function, location):
        return NO_LINE
    if function.rename is not None:
        return RENAMED
    if not function.definitions:
        return GONE if function.gap is None else NO_DEBUG_INFO
    if function.moves and offset in function.moves:
        return GONE if function.moves[offset] == REWRITTEN and not has_key(function, location) else SHIFTED
    if function.wrong_callees and offset in function.wrong_callees:
        return WRONG_CALLEE
    if has_key(function, location):
        return MATCHED
    return NO_CODE if function.gap is None else NO_DEBUG_INFO


def unjudge_guesses(
    profile: Profile, functions: ProfiledFunctions, outcomes: Outcomes, guessed: list[ProfiledFunction]
) -> None:
    if not guessed:
        return
    rows = {int(function.row) for function in guessed}
    # For each instance, the innermost guessed function on its stack.
    culprits = vec[i64]()
    for name, parent in zip(profile.instance_name, profile.instance_parent, strict=True):
        row = functions.rows[name]
        culprits = append(culprits, row if row in rows else ABSENT if parent == ABSENT else culprits[parent])
    for record, instance in enumerate(profile.record_instance):
        if outcomes.of_record[record] == MATCHED and culprits[instance] != ABSENT:
            outcomes.of_record[record], outcomes.culprits[record] = NO_DEBUG_INFO, culprits[instance]


def unjudge_inherited_lines(profile: Profile, functions: ProfiledFunctions, outcomes: Outcomes) -> None:
    """An instruction without a location inherits its neighbour's line, which may be another function's.

    Such a record is inlined, lies past the end of its function, and is on a line of a function beside
    it. Like line 0, it is never applied by a compiler and says nothing about the age of the profile.
    """
    names = profile.instance_name
    instances = profile.record_instance
    locations = profile.record_location
    outside = vec[i64]()
    for record in range(i64(len(instances))):
        if outcomes.of_record[record] == NO_CODE and profile.instance_parent[instances[record]] != ABSENT:
            function = functions.of_name(names[instances[record]])
            if function.end <= offset_of(locations[record]) and not function.has_drifted:
                outside = append(outside, record)
    if not len(outside):
        return

    roots = vec[i64]()
    for parent in profile.instance_parent:
        roots = append(roots, len(roots) if parent == ABSENT else roots[parent])
    is_wanted = vec[bool]([False] * len(roots))
    for record in outside:
        is_wanted[roots[instances[record]]] = True

    # The source lines that each out-of-line function has code from.
    lines = PairTable()
    for record in range(i64(len(instances))):
        if is_wanted[roots[instances[record]]] and outcomes.of_record[record] == MATCHED:
            lines.add(
                roots[instances[record]], _line(profile, functions, instances[record], locations[record])
            )
    for instance in range(i64(len(roots))):
        parent = profile.instance_parent[instance]
        if parent != ABSENT and is_wanted[roots[instance]]:
            lines.add(roots[instance], _line(profile, functions, parent, profile.instance_site[instance]))

    for record in outside:
        instance = instances[record]
        if lines.find(roots[instance], _line(profile, functions, instance, locations[record])) != ABSENT:
            outcomes.of_record[record] = NO_LINE


def _line(profile: Profile, functions: ProfiledFunctions, instance: i64, location: i64) -> i64:
    start_lines = functions.of_name(profile.instance_name[instance]).start_lines
    return line_at(offset_of(location), start_lines[0]) if start_lines else ABSENT
