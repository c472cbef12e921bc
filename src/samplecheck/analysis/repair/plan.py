"""Applies the placements to each record, inlined call and name of a profile, and adds up what that gains."""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import profile_key
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.outcomes import MATCHED, NO_DEBUG_INFO
from samplecheck.analysis.matching.placement import Fate
from samplecheck.model.edit import DROP
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.profile import Keys, unsigned
from samplecheck.model.program import CODE_UNKNOWN, GCC_DISCRIMINATORS
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT


class Mending:
    """What a plan does for the lost records of one function, whoever is to blame for them."""

    def __init__(self) -> None:
        self.recovered_samples = 0
        self.recovered_records = 0
        self.dropped_samples = 0
        self.dropped_records = 0


class Plan:
    """Its columns are those of the profile, with `DROP` for what is dropped."""

    def __init__(
        self, matching: Matching, left_out: frozenset[str] = frozenset(), is_bold: bool = False
    ) -> None:
        """The functions that `left_out` names are mended too, but their samples are not added up.

        A bold plan also follows the placements that are too weak for a repair to act on.
        """
        self._matching, self._left_out, self._is_bold = matching, left_out, is_bold
        profile, every = matching.profile, matching.functions.every
        self.record_location: vec[i64] = profile.record_location[:]
        self.instance_site: vec[i64] = profile.instance_site[:]
        # The frames of contexts that lose their caller. Their function keeps the samples.
        self.uncalled: set[int] = set()
        self.successors: dict[ProfiledFunction, str] = {}
        # By function: the lost samples that find their code again, and those that go, because of it.
        self.recovered: list[int] = [0] * len(every)
        self.dropped: list[int] = [0] * len(every)
        self.of_own_records: dict[int, Mending] = {}
        self.is_edited: vec[bool] = vec[bool]([False] * len(every))

        self._moves: vec[bool] = vec[bool]([False] * len(every))
        self._stays_lost: vec[bool] = vec[bool]([not function.definitions for function in every])
        for function in every:
            if function.placement.rename is not None or function.placement.has_drifted:
                self._choose(function)
        # These are deleted, and another function has their name now, so their records would go to that one.
        taken = set(self.successors.values())
        self.displaced = {function for function in every if function.is_missing and function.name in taken}
        # For each instance: whether it may be edited, whether the compiler finds it afterwards, and the
        # function that drops it.
        self._is_ours: vec[bool] = vec[bool]([True] * len(self.instance_site))
        self._lands: vec[bool] = vec[bool]([True] * len(self.instance_site))
        self._dropper: vec[i64] = vec[i64]([ABSENT] * len(self.instance_site))
        # The records that give way to another of a line that was joined with theirs.
        self._joined: set[int] = set()
        self._place_calls()
        self._place_joined_lines()
        self._place_records(vec[bool]([function.name not in left_out for function in every]))

    @property
    def is_empty(self) -> bool:
        return True not in self.is_edited

    def unplaced(self, function: ProfiledFunction, lost: int) -> int:
        """Of the `lost` samples that it is to blame for, those for which the build has no code anywhere."""
        return lost - self.recovered[function.row]

    def bold(self) -> "Plan":
        """For block weights, which take the best guess where a repair leaves a function alone."""
        placements = [function.placement for function in self._matching.functions.every]
        is_same = not any(
            placement.weakness is not None and placement.has_drifted for placement in placements
        )
        return self if is_same else Plan(self._matching, self._left_out, True)

    def _choose(self, function: ProfiledFunction) -> None:
        placement = function.placement
        if placement.weakness is not None and not self._is_bold:
            self._stays_lost[function.row] = True
            return
        self._moves[function.row] = placement.has_drifted and self._matching.profile.kind.has_lines
        if placement.successor is not None:
            self.successors[function] = placement.successor
            self.is_edited[function.row] = True

    def _new_location(self, row: i64, location: i64, callee: i64 = ABSENT) -> i64:
        """`callee` is the function that is inlined there. Bits of a discriminator that no key has stay."""
        function, keys = self._matching.functions.every[row], self._matching.profile.keys
        key = profile_key(location, keys, function.traits)
        place = function.placement.of_call(key, callee)
        if place.fate is Fate.GONE:
            return DROP
        discriminator = discriminator_of(location)
        if (
            place.discriminator != ABSENT
            and keys is not Keys.GCOV
            and not function.traits & GCC_DISCRIMINATORS
        ):
            discriminator ^= discriminator_of(key) ^ place.discriminator
        return pack(offset_of(location) + place.lines, discriminator)

    def _place_calls(self) -> None:
        profile, functions = self._matching.profile, self._matching.functions
        names, sites = profile.instance_name, self.instance_site
        inline_parents = profile.inline_parents()
        for instance in range(i64(len(names))):
            parent, function = profile.instance_parent[instance], functions.of_name(names[instance])
            if self.displaced and function in self.displaced:
                row = function.row
                sites[instance], self._dropper[instance], self.is_edited[row] = DROP, row, True
                continue
            if parent != ABSENT:
                row = functions.rows[names[parent]]
                if self._moves[row] and self._is_ours[parent]:
                    site = self._new_location(row, sites[instance], function.row)
                    self.is_edited[row] |= site != sites[instance]
                    sites[instance] = site
                if inline_parents[instance] != ABSENT:
                    self._is_ours[instance] = self._is_ours[parent]
                    self._lands[instance] = self._lands[parent] and not self._stays_lost[row]
                    is_first_dropped = sites[instance] == DROP and self._dropper[parent] == ABSENT
                    self._dropper[instance] = row if is_first_dropped else self._dropper[parent]
                    continue
                if sites[instance] == DROP or self._dropper[parent] != ABSENT:
                    self.uncalled.add(instance)
            # What the targets lack may be in another program, which the profile serves too.
            self._is_ours[instance] = self._lands[instance] = bool(function.definitions)

    def _place_joined_lines(self) -> None:
        """Lines that were joined ran together, so their counts must not add up. One with a call stays."""
        profile, functions = self._matching.profile, self._matching.functions
        if profile.kind.records_are_calls:
            return  # each call takes its own time
        joins = vec[bool](
            [self._moves[function.row] and function.placement.joins_lines for function in functions.every]
        )
        if True not in joins:
            return
        calls = set(profile.target_record)
        best: dict[tuple[int, int], tuple[bool, int, int]] = {}
        for record, instance in enumerate(profile.record_instance):
            row = functions.rows[profile.instance_name[instance]]
            if joins[row] and self._is_ours[instance]:
                goal = int(instance), int(self._new_location(row, profile.record_location[record]))
                rank = record in calls, unsigned(profile.record_count[record]), record
                if goal in best:
                    self._joined.add(min(rank, best[goal])[-1])
                best[goal] = max(rank, best.get(goal, rank))

    def _place_records(self, is_counted: vec[bool]) -> None:
        matching = self._matching
        profile, functions, outcomes = matching.profile, matching.functions, matching.outcomes
        instances, locations = profile.record_instance, self.record_location
        duplicated = duplicated_instances(profile)
        for record in range(i64(len(instances))):
            instance = instances[record]
            row = functions.rows[profile.instance_name[instance]]
            if self._moves[row] and self._is_ours[instance]:
                location = self._new_location(row, locations[record])
                location = DROP if record in self._joined else location
                self.is_edited[row] |= location != locations[record]
                locations[record] = location
            if (
                not MATCHED < outcomes.of_record[record] < NO_DEBUG_INFO
                or duplicated[instance]
                or not is_counted[row]
            ):
                continue
            samples = unsigned(profile.record_count[record])
            own = self.of_own_records.get(row) or self.of_own_records.setdefault(row, Mending())
            if self._dropper[instance] != ABSENT or locations[record] == DROP:
                own.dropped_samples += samples
                own.dropped_records += 1
                self.dropped[row if self._dropper[instance] == ABSENT else self._dropper[instance]] += samples
                continue
            culprit = outcomes.culprits[record]
            is_mended = self.is_edited[culprit] and self._lands[instance] and not self._stays_lost[row]
            if is_mended and self._has_place(functions.every[row], locations[record]):
                own.recovered_samples += samples
                own.recovered_records += 1
                self.recovered[culprit] += samples

    def _has_place(self, function: ProfiledFunction, location: i64) -> bool:
        if function.traits & CODE_UNKNOWN or not self._matching.profile.kind.has_lines:
            return True
        return self._matching.has_key(function, location)
