"""Keeps the counts that living code needs, where its call or the function around it is gone."""

from collections.abc import Container

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.evidence.moved_calls import small_instances
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import profile_key
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.outlines import Outline
from samplecheck.analysis.matching.placement import STAYS, WAS_REWRITTEN, Fate, Place
from samplecheck.analysis.repair.homes import Homes
from samplecheck.model.edit import DROP, Edits, Home
from samplecheck.model.location import offset_of, pack
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import ABSENT


class Orphans:
    """It adds to edits that have the new site of each inlined call already."""

    def __init__(
        self,
        matching: Matching,
        edits: Edits,
        homes: Homes,
        successors: Container[ProfiledFunction],
        is_ours: vec[bool],
    ) -> None:
        """`is_ours` says for each instance whether it may be edited."""
        self._matching, self._profile, self._functions = matching, matching.profile, matching.functions
        self._edits, self._homes, self._successors, self._is_ours = edits, homes, successors, is_ours
        self._is_dead = vec[bool]([self._has_no_future(function) for function in self._functions.every])
        # For an instance that is dead or dropped, the outermost such one with no living one between.
        self._cuts = vec[i64]([ABSENT] * len(is_ours))
        # The small inlinees of whose call the build has nothing.
        self._traceless: list[int] = []
        self._code: dict[ProfiledFunction, Outline] = {}
        # The keys of living callers that have been given a count.
        self._taken: set[tuple[Home, int]] = set()
        # The rows of the functions that something was taken out of.
        self.edited: set[int] = set()

    def house(self) -> None:
        profile, sites = self._profile, self._edits.instance_site
        orphans = self._find()
        has_routes = not len(profile.contexts)
        if has_routes:
            self._follow_calls()
            self._keep_entries()
        is_small = small_instances(profile) if orphans else vec[bool]()
        for cut, group in orphans.items():
            homes = self._homes.by_routes(cut, group) if has_routes and group else {}
            caller, is_dropped = profile.instance_parent[cut], sites[cut] == DROP
            is_renamed = caller != ABSENT and self._function(caller) in self._successors
            # An optimiser can leave nothing of a small call, and then the compiler finds all of it still.
            if is_dropped or not is_small[cut] or is_renamed:
                homes = {one: homes.get(one) or self._homes.on_its_own(one) for one in group}
                if caller != ABSENT and not is_dropped and has_routes:
                    self._keep_the_count_of_its_line(cut)
            self._give(homes)
        for instance in self._traceless if has_routes else ():
            self._give(self._homes.by_routes(instance, [instance]))

    def _give(self, homes: dict[int, Home]) -> None:
        for orphan, home in homes.items():
            self._edits.instance_home[orphan], self._edits.instance_site[orphan] = home, DROP
            self.edited.add(self._row(self._profile.instance_parent[orphan]))

    def _place_of(self, instance: i64) -> Place:
        caller = self._function(self._profile.instance_parent[instance])
        key = profile_key(self._profile.instance_site[instance], self._profile.keys, caller.traits)
        return STAYS if caller.placement.weakness else caller.placement.of_call(key, self._row(instance))

    def _find(self) -> dict[int, list[int]]:
        """By each cut, the first living instances at or below it."""
        sites, cuts, parents = self._edits.instance_site, self._cuts, self._profile.inline_parents()
        orphans: dict[int, list[int]] = {}
        has_doubt = vec[bool]([function.placement.doubt is not None for function in self._functions.every])
        for instance in range(i64(len(sites))):
            parent, row = parents[instance], self._row(instance)
            cut = ABSENT if parent == ABSENT else cuts[parent]
            is_dropped = sites[instance] == DROP and instance not in self._edits.instance_home
            if not self._is_ours[instance]:
                continue
            if cut == ABSENT and not is_dropped and not self._is_dead[row]:
                may_doubt = parent != ABSENT and has_doubt[self._row(parent)]
                place = self._place_of(instance) if may_doubt else STAYS
                if place.fate is Fate.IN_DOUBT and place.callee:
                    self._traceless.append(instance)
                elif place.fate is Fate.STAYS and place.callee and place.replacement is not None:
                    sites[instance], orphans[instance] = DROP, [instance]  # its line calls others now
                continue
            if cut == ABSENT:
                cut = instance
                orphans[cut] = []
            if self._is_dead[row] or self._is_absent(self._functions.every[row]):
                cuts[instance] = cut
            elif parent != ABSENT:
                orphans[cut].append(instance)
        return orphans

    def _follow_calls(self) -> None:
        """A call that is behind a wrapper now takes its record there, or the wrapper would seem cold."""
        profile, functions = self._profile, self._functions
        has_drifted = vec[bool]([function.placement.has_drifted for function in functions.every])
        for target in range(i64(len(profile.target_record))):
            record = profile.target_record[target]
            instance = profile.record_instance[record]
            row, cut = self._row(instance), self._cuts[instance]
            callee = functions.of_name(profile.target_name[target])
            has_changed = cut != ABSENT or has_drifted[row] or callee.placement.has_new_name
            if not has_changed or not self._is_ours[instance]:
                continue
            placement = functions.every[row].placement
            if cut == ABSENT and placement.weakness:
                continue
            place = placement.of_line(offset_of(profile.record_location[record]))
            is_usual = 2 * unsigned(profile.target_count[target]) > unsigned(profile.record_count[record])
            is_free = is_usual and place.helper is None and not self._is_dead[callee.row]
            has_left = is_free and not self._is_in_place(record, callee, cut)
            if has_left and (found := self._homes.of_a_call(record, callee, cut)):
                self._move(record, found)

    def _is_in_place(self, record: i64, callee: ProfiledFunction, cut: i64) -> bool:
        """Whether its line still makes the call, or may do so through a pointer."""
        caller, outlines = self._function(self._profile.record_instance[record]), self._matching.outlines
        now = caller.placement.new_offset(offset_of(self._profile.record_location[record]))
        if cut != ABSENT or now is None:
            return False
        if caller not in self._code:
            self._code[caller] = outlines.of_program(caller)
        return self._code[caller].may_call(now, outlines.callees.of_function(callee))

    def _keep_the_count_of_its_line(self, cut: i64) -> None:
        """A dead inlinee may be all that says how often its line ran, and another callee is there now."""
        profile, edits = self._profile, self._edits
        caller, site = profile.instance_parent[cut], edits.instance_site[cut]
        found = Home(caller, ()), int(site)
        has_count = profile.find_record(caller, profile.instance_site[cut]) != ABSENT
        record = ABSENT if has_count or found in self._taken else self._homes.first_record(cut)
        is_free = record != ABSENT and edits.record_location[record] != DROP
        if is_free and self._matching.has_key(self._function(caller), site):
            self._taken.add(found)
            self._move(record, found)

    def _keep_entries(self) -> None:
        """A function that has lost all its lines is still entered as often, and must not seem cold."""
        firsts = {}
        for function in self._functions.every:
            placement = function.placement
            has_lost = any(place.fate is Fate.GONE for place in placement.losses.values())
            if has_lost and not placement.weakness and function.definitions:
                lines = self._matching.outlines.of_profile(function).lines
                places = [placement.of_line(offset) for offset, line in lines.items() if line.samples]
                code = self._matching.outlines.of_program(function).lines
                if code and places and all(place.fate is Fate.GONE and not place.helper for place in places):
                    firsts[function.row] = pack(min(code), min(code[min(code)].discriminators, default=0))
        for instance in range(i64(len(self._is_ours))) if firsts else range(0):
            if self._is_ours[instance] and self._row(instance) in firsts:
                record = self._homes.first_record(instance)
                if record != ABSENT and self._edits.record_location[record] != DROP:
                    self._move(record, (Home(instance, ()), firsts[self._row(instance)]))

    def _move(self, record: i64, goal: tuple[Home, int]) -> None:
        self._edits.record_home[record], self._edits.record_location[record] = goal, DROP
        self.edited.add(self._row(self._profile.record_instance[record]))

    def _row(self, instance: i64) -> i64:
        return self._functions.rows[self._profile.instance_name[instance]]

    def _function(self, instance: i64) -> ProfiledFunction:
        return self._functions.every[self._row(instance)]

    def _is_absent(self, function: ProfiledFunction) -> bool:
        return function.is_missing and function.name not in self._matching.program.imports

    def _has_no_future(self, function: ProfiledFunction) -> bool:
        """Whether the compiler will find nothing through its name, even after the repair."""
        placement = function.placement
        if placement.has_new_name:
            lives_on = function in self._successors or function.may_live_on
            return placement.weakness == WAS_REWRITTEN and not lives_on
        return self._is_absent(function) and not placement.proven
