"""Applies the placements to each record, inlined call and name of a profile, and adds up what that gains."""

from collections.abc import Set

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import profile_key
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.outcomes import MATCHED, NO_DEBUG_INFO
from samplecheck.analysis.matching.placement import Fate
from samplecheck.analysis.repair.homes import Homes
from samplecheck.analysis.repair.orphans import Orphans
from samplecheck.errors import SamplecheckError
from samplecheck.model.edit import DROP, Call, Edits, Home
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.names.demangling import plain_name
from samplecheck.model.names.suffixes import unique_suffix
from samplecheck.model.profile import Keys, unsigned
from samplecheck.model.program import CODE_UNKNOWN, GCC_DISCRIMINATORS
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT, PairTable


class Mending:
    """What a plan does for the lost records of one function, whoever is to blame for them."""

    def __init__(self) -> None:
        self.recovered_samples = 0
        self.recovered_records = 0
        self.dropped_samples = 0
        self.dropped_records = 0
        # By the name of a helper, the recovered samples and records that are its own now.
        self.given: dict[str, tuple[int, int]] = {}


class Plan:
    """Its columns are those of the profile, with `DROP` for what is dropped."""

    def __init__(
        self,
        matching: Matching,
        left_out: frozenset[str] = frozenset(),
        cautious: "Plan | None" = None,
        culprits: Set[str] = frozenset(),
    ) -> None:
        """The functions that `left_out` names are mended too, but their samples are not added up.

        Given the `cautious` one, the plan is bold: it also follows placements that are too weak for a repair.
        With `culprits`, it adds up only what is lost because of those.
        """
        self._matching, self._left_out, self._is_bold = matching, left_out, cautious is not None
        profile, every = matching.profile, matching.functions.every
        self.edits = Edits(profile)
        self.record_location: vec[i64] = self.edits.record_location
        self.instance_site: vec[i64] = self.edits.instance_site
        self._homes: Homes = cautious._homes if cautious else Homes(matching)
        # All copies of a function ask for the same few keys.
        self._keys: PairTable = cautious._keys if cautious else PairTable()
        self._has_key: list[bool] = cautious._has_key if cautious else []
        self.successors: dict[ProfiledFunction, str] = {}
        self.has_whole_names = False
        # By function: the lost samples that find their code again, and those that go, because of it.
        self.recovered: list[int] = [0] * len(every)
        self.dropped: list[int] = [0] * len(every)
        # Both together, by the function that the check blames. A deleted callee goes with its deleted call.
        self.settled: list[int] = [0] * len(every)
        # The part of what is recovered that has left the function for another.
        self._rehomed: list[int] = [0] * len(every)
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
        self._is_rehomed: vec[bool] = vec[bool]([False] * len(self.instance_site))
        self._place_calls()
        if matching.profile.kind.has_lines and not matching.profile.stacks:
            orphans = Orphans(matching, self.edits, self._homes, self.successors, self._is_ours)
            orphans.house()
            for row in orphans.edited:
                self.is_edited[row] = True
        self._follow_the_tree()
        self._place_joined_lines()
        self._split_merged_calls()
        self._place_records(
            vec[bool]([not left_out or function.name not in left_out for function in every]),
            vec[bool]([not culprits or function.name in culprits for function in every]),
        )

    @property
    def is_empty(self) -> bool:
        return True not in self.is_edited

    def spell_out_suffixes(self) -> None:
        """Gives each function its name with `.__uniq`, for a format from which Clang does not drop that."""
        program, self.has_whole_names = self._matching.program, True
        for function in self._matching.functions.every:
            names = {program.name_of(row) for row in function.definitions}
            if function in self.successors or function.may_live_on or not any(map(unique_suffix, names)):
                continue
            if len(names) > 1:
                raise SamplecheckError(
                    f"several static functions share the profile of {plain_name(function.name)}, which "
                    "Clang finds only in extbinary",
                    remedy="keep the format of the input",
                    path=self._matching.profile.path,
                )
            self.successors[function], self.is_edited[function.row] = min(names), True

    def unplaced(self, function: ProfiledFunction, lost: int) -> int:
        """Of the `lost` samples that it is to blame for, those for which it has no code anywhere."""
        return lost - self.recovered[function.row] + self._rehomed[function.row]

    def bold(self, culprits: Set[str] = frozenset()) -> "Plan":
        """For block weights, which take the best guess where a repair leaves a function alone."""
        placements = [function.placement for function in self._matching.functions.every]
        has_weak = any(placement.weakness is not None and placement.has_drifted for placement in placements)
        return Plan(self._matching, self._left_out, self, culprits) if has_weak else self

    def _choose(self, function: ProfiledFunction) -> None:
        placement = function.placement
        if (placement.weakness is not None or function.may_live_on) and not self._is_bold:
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
        is_gcc = keys is Keys.GCOV or function.traits & GCC_DISCRIMINATORS != 0
        if place.discriminator != ABSENT and not is_gcc:
            discriminator ^= discriminator_of(key) ^ place.discriminator
        return pack(offset_of(location) + place.lines, discriminator)

    def _helper(self, instance: i64, location: i64) -> tuple[Home, int] | None:
        """Where a line that is gone from this instance is now, if a helper has it."""
        profile = self._matching.profile
        placement = self._matching.functions.of_name(profile.instance_name[instance]).placement
        place = placement.of_line(offset_of(location))
        if place.helper is None:
            return None
        goal = pack(offset_of(location) + place.lines, discriminator_of(location))
        return self._homes.in_helper(instance, place.helper), goal

    def _place_calls(self) -> None:
        profile, functions = self._matching.profile, self._matching.functions
        names, sites = profile.instance_name, self.instance_site
        inline_parents = profile.inline_parents()
        for instance in range(i64(len(names))):
            parent, function = profile.instance_parent[instance], functions.of_name(names[instance])
            # What the targets lack may be in another program, which the profile serves too.
            self._is_ours[instance] = (
                self._is_ours[parent]
                if inline_parents[instance] != ABSENT
                else bool(function.definitions or function.is_missing) and not function.may_live_on
            )
            if self.displaced and function in self.displaced:
                sites[instance], self.is_edited[function.row] = DROP, True
            elif parent != ABSENT and self._moves[functions.rows[names[parent]]] and self._is_ours[parent]:
                row = functions.rows[names[parent]]
                site = self._new_location(row, sites[instance], function.row)
                if site == DROP and (found := self._helper(parent, sites[instance])):
                    call = Call(found[1], function.name_in_build or function.name, True)
                    self.edits.instance_home[instance] = Home(parent, (*found[0].calls, call))
                self.is_edited[row] |= site != sites[instance]
                sites[instance] = site

    def _follow_the_tree(self) -> None:
        """Works out what the compiler finds afterwards, and which function drops the rest."""
        profile, functions = self._matching.profile, self._matching.functions
        names, sites, inline_parents = profile.instance_name, self.instance_site, profile.inline_parents()
        for instance in range(i64(len(names))):
            parent, function = profile.instance_parent[instance], functions.of_name(names[instance])
            is_cut = parent != ABSENT and (sites[instance] == DROP or self._dropper[parent] != ABSENT)
            if self.displaced and function in self.displaced:
                self._dropper[instance] = function.row
            elif sites[instance] == DROP and instance in self.edits.instance_home:
                caller = self.edits.instance_home[instance].caller
                self._lands[instance] = caller == ABSENT or self._lands[caller]
                self._is_rehomed[instance] = True
            elif inline_parents[instance] != ABSENT:
                row, above = functions.rows[names[parent]], self._dropper[parent]
                self._lands[instance] = self._lands[parent] and not self._stays_lost[row]
                self._dropper[instance] = row if is_cut and above == ABSENT else above
                self._is_rehomed[instance] = self._is_rehomed[parent]
            else:
                self._lands[instance] = bool(function.definitions) and not function.may_live_on
                if is_cut:  # A context outlives its caller.
                    head = unsigned(profile.instance_head[instance])
                    call = Call(0, function.name_in_build or function.name, False, head)
                    self.edits.instance_home[instance], sites[instance] = Home(ABSENT, (call,)), DROP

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

    def _split_merged_calls(self) -> None:
        """Where two versions share a line, its call tells their counts apart. The rest is the other's."""
        profile, functions = self._matching.profile, self._matching.functions
        if not any(function.placement.is_merged for function in functions.every):
            return
        called: dict[int, int] = {}
        for record, count in zip(profile.target_record, profile.target_count, strict=True):
            called[record] = called.get(record, 0) + unsigned(count)
        for row, times in called.items():
            instance, location = profile.record_instance[row], profile.record_location[row]
            function = functions.of_name(profile.instance_name[instance])
            rest = unsigned(profile.record_count[row]) - times
            lines = function.placement.of_line(offset_of(location)).lines
            is_moved = self._moves[function.row] and self._is_ours[instance]
            if function.placement.is_merged and lines and rest > 0 and is_moved:
                stays = self._new_location(function.row, location) == location
                other = pack(offset_of(location) + lines, discriminator_of(location)) if stays else location
                if self._matching.has_key(function, other):
                    self.edits.record_part[row] = other, rest

    def _place_records(self, is_counted: vec[bool], is_blamed: vec[bool]) -> None:
        matching = self._matching
        profile, functions, outcomes = matching.profile, matching.functions, matching.outcomes
        instances, locations = profile.record_instance, self.record_location
        duplicated = duplicated_instances(profile)
        for record in range(i64(len(instances))):
            instance = instances[record]
            row = functions.rows[profile.instance_name[instance]]
            if self._moves[row] and self._is_ours[instance] and locations[record] != DROP:
                location = self._new_location(row, locations[record])
                if location == DROP and (found := self._helper(instance, locations[record])):
                    self.edits.record_home[record] = found
                location = DROP if record in self._joined else location
                self.is_edited[row] |= location != locations[record]
                locations[record] = location
            is_lost = MATCHED < outcomes.of_record[record] < NO_DEBUG_INFO
            if (
                not is_lost
                or duplicated[instance]
                or not (is_counted[row] and is_blamed[outcomes.culprits[record]])
            ):
                continue
            samples = unsigned(profile.record_count[record])
            own = self.of_own_records.get(row) or self.of_own_records.setdefault(row, Mending())
            helper = self.edits.record_home.get(record) if locations[record] == DROP else None
            culprit = outcomes.culprits[record]
            if not helper and (self._dropper[instance] != ABSENT or locations[record] == DROP):
                own.dropped_samples += samples
                own.dropped_records += 1
                self.dropped[row if self._dropper[instance] == ABSENT else self._dropper[instance]] += samples
                self.settled[culprit] += samples
                continue
            is_rehomed = self._is_rehomed[instance] or helper is not None
            if helper:
                is_mended = self._lands[helper[0].caller]
            else:
                is_mended = (self.is_edited[culprit] or is_rehomed) and self._lands[instance]
                is_mended &= not self._stays_lost[row] and self._has_place(row, locations[record])
            if is_mended:
                if helper and helper[0].calls:
                    name = helper[0].calls[0].callee
                    known = own.given.get(name, (0, 0))
                    own.given[name] = known[0] + samples, known[1] + 1
                self._rehomed[culprit] += samples * is_rehomed
                own.recovered_samples += samples
                own.recovered_records += 1
                self.recovered[culprit] += samples
                self.settled[culprit] += samples

    def _has_place(self, row: i64, location: i64) -> bool:
        function = self._matching.functions.every[row]
        if function.traits & CODE_UNKNOWN or not self._matching.profile.kind.has_lines:
            return True
        if (key := self._keys.add(row, location)) == len(self._has_key):
            self._has_key.append(self._matching.has_key(function, location))
        return self._has_key[key]
