"""Gives every record its outcome, and the function to blame for it, by the placements on its stack."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.keys import HasKey, ProgramKeys
from samplecheck.analysis.matching.placement import STRAY, Fate, Place
from samplecheck.model.location import line_at, offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.tables import ABSENT, PairTable

# Where several outcomes fit a record, the highest number wins, except as `_prevails` says.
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
        self._profile = profile
        self._functions = functions
        self._parents: vec[i64] = profile.inline_parents()
        self._judge(keys, has_key)
        if profile.kind.records_are_calls:
            self._blame_callees()
        self._unjudge_inherited_lines()
        self._unjudge_guesses()

    def _judge(self, keys: ProgramKeys, has_key: HasKey) -> None:
        profile, functions = self._profile, self._functions
        is_plain = vec[bool]([bool(f.definitions) and f.placement.is_plain for f in functions.every])

        # What the call sites above each instance pass down to it. Between equals, the inner one is to blame.
        names = profile.instance_name
        inherited = vec[i64]([MATCHED] * len(names))
        inherited_from = vec[i64]([ABSENT] * len(names))
        for instance in range(len(names)):
            parent = self._parents[instance]
            if parent != ABSENT:
                row, site = functions.rows[names[parent]], profile.instance_site[instance]
                outcome: i64 = MATCHED
                if not (is_plain[row] and keys.has_own(row, site)):
                    caller = functions.every[row]
                    place = caller.placement.of_call(
                        keys.of_profile(row, site), functions.rows[names[instance]]
                    )
                    outcome = _outcome(caller, site, place, has_key)
                    if outcome == NO_CODE and place.fate is not Fate.IN_DOUBT:
                        outcome = (
                            MATCHED  # the call is there, if only in the machine code, or its callee is gone
                        )
                if not is_plain[callee := functions.rows[names[instance]]] and outcome == MATCHED:
                    # Nothing but the caller's unchanged line shows that one without a trace is still called.
                    function, vouched = functions.every[callee], functions.every[row].placement.proven
                    if (
                        function.placement.proven
                        and not function.definitions
                        and offset_of(site) not in vouched
                    ):
                        outcome, row = GONE, callee
                own = _prevails(outcome, inherited[parent])
                inherited[instance] = outcome if own else inherited[parent]
                inherited_from[instance] = row if own else inherited_from[parent]
            elif not is_plain[functions.rows[names[instance]]]:
                # Only an inlined function can be optimised to nothing. One with a body may be elsewhere.
                function = functions.of_name(names[instance])
                if function.placement.proven and not function.definitions:
                    inherited[instance], inherited_from[instance] = GONE, function.row

        instances, locations = profile.record_instance, profile.record_location
        for record in range(len(instances)):
            instance, location = instances[record], locations[record]
            row = functions.rows[names[instance]]
            outcome = MATCHED
            if not (is_plain[row] and keys.has_own(row, location)):
                function = functions.every[row]
                place = function.placement.of_key(keys.of_profile(row, location))
                outcome = _outcome(function, location, place, has_key)
                if outcome == NO_CODE and function.placement.checksum_changed:
                    outcome = GONE
            own = _prevails(outcome, inherited[instance])
            self.of_record[record] = outcome if own else inherited[instance]
            self.culprits[record] = row if own else inherited_from[instance]

    def _blame_callees(self) -> None:
        """A record that is a call is lost with its callee's name, unless it is with its caller's already."""
        profile, functions = self._profile, self._functions
        for target in range(i64(len(profile.target_record))):
            record, callee = profile.target_record[target], functions.of_name(profile.target_name[target])
            caller = functions.every[self.culprits[record]]
            if self.of_record[record] < RENAMED and not caller.is_missing:
                if callee.placement.has_new_name:
                    self.of_record[record], self.culprits[record] = RENAMED, callee.row
                elif callee.is_missing:
                    self.of_record[record], self.culprits[record] = GONE, callee.row

    def _unjudge_guesses(self) -> None:
        """Nothing that matches in a function whose placement is a guess counts, nor what is inlined there."""
        profile, functions = self._profile, self._functions
        is_guess = vec[bool]([function.placement.is_guess for function in functions.every])
        if True not in is_guess:
            return
        # For each instance, the innermost such function on its stack.
        culprits = vec[i64]()
        for name, parent in zip(profile.instance_name, self._parents, strict=True):
            row = functions.rows[name]
            culprits = append(
                culprits, row if is_guess[row] else ABSENT if parent == ABSENT else culprits[parent]
            )
        for record, instance in enumerate(profile.record_instance):
            if self.of_record[record] == MATCHED and culprits[instance] != ABSENT:
                self.of_record[record], self.culprits[record] = NO_DEBUG_INFO, culprits[instance]

    def _unjudge_inherited_lines(self) -> None:
        """An instruction without a location inherits its neighbour's line, which may be another function's.

        Such a record is inlined, lies past the end of its function, and is on a line of a function beside
        it. Like line 0, it is never applied by a compiler and says nothing about the age of the profile.
        """
        profile, functions = self._profile, self._functions
        names, instances, locations = profile.instance_name, profile.record_instance, profile.record_location
        outside = vec[i64]()
        for record in range(i64(len(instances))):
            if self.of_record[record] == NO_CODE and profile.instance_parent[instances[record]] != ABSENT:
                function = functions.of_name(names[instances[record]])
                if function.end <= offset_of(locations[record]) and not function.placement.has_drifted:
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
            if is_wanted[roots[instances[record]]] and self.of_record[record] == MATCHED:
                lines.add(roots[instances[record]], self._line(instances[record], locations[record]))
        for instance in range(i64(len(roots))):
            parent = profile.instance_parent[instance]
            if parent != ABSENT and is_wanted[roots[instance]]:
                lines.add(roots[instance], self._line(parent, profile.instance_site[instance]))

        for record in outside:
            instance = instances[record]
            if lines.find(roots[instance], self._line(instance, locations[record])) != ABSENT:
                self.of_record[record] = NO_LINE

    def _line(self, instance: i64, location: i64) -> i64:
        start_lines = self._functions.of_name(self._profile.instance_name[instance]).start_lines
        return line_at(offset_of(location), start_lines[0]) if start_lines else ABSENT


def _prevails(outcome: i64, other: i64) -> bool:
    """What one frame of a stack certainly loses stays lost, whatever is in doubt in another."""
    if (outcome == NO_DEBUG_INFO and NO_CODE < other < outcome) or (
        other == NO_DEBUG_INFO and NO_CODE < outcome < other
    ):
        return other == NO_DEBUG_INFO
    return outcome >= other


def _outcome(function: ProfiledFunction, location: i64, place: Place, has_key: HasKey) -> i64:
    """What one frame of a record's stack says, whatever the other frames do."""
    offset, placement = offset_of(location), function.placement
    if not function.is_body_line(offset):
        if not has_key(function, location):
            return NO_LINE
    elif place.fate is Fate.NO_LINE:
        return NO_LINE
    if placement.has_new_name:
        return RENAMED
    if offset in placement.proven and not place.is_lost and place.fate is not Fate.IN_DOUBT:
        return MATCHED
    if not function.definitions:
        return GONE if function.gap is None else NO_DEBUG_INFO
    if place.is_lost:
        line = placement.of_line(offset)
        if line.fate is Fate.GONE:
            # The compiler gives the samples to whatever stands there now.
            return SHIFTED if has_key(function, location) else GONE
        cause = line if line.is_lost else place
        return WRONG_CALLEE if cause.replacement is not None else GONE if cause.fate is Fate.GONE else SHIFTED
    if has_key(function, location):
        return NO_DEBUG_INFO if place.fate is Fate.IN_DOUBT else MATCHED
    return NO_CODE if function.gap is None and place is not STRAY else NO_DEBUG_INFO
