"""Gives a new place in the inline tree to what has lost its own, so that living code keeps its samples."""

from collections import defaultdict
from functools import cached_property

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.routes import Routes
from samplecheck.model.edit import Call, Home
from samplecheck.model.location import offset_of
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import ABSENT, Groups


class Homes:
    def __init__(self, matching: Matching) -> None:
        self._profile, self._functions = matching.profile, matching.functions
        self._routes = Routes(matching)
        self._helpers: dict[tuple[int, Call], Home] = {}

    def on_its_own(self, instance: int) -> Home:
        """It joins its function's profile at the top level."""
        return Home(ABSENT, (Call(0, self._name(instance), False, self._entries(instance)),))

    def by_routes(self, cut: int, orphans: list[int]) -> dict[int, Home]:
        """The orphans are `cut`, whose call is gone, or the first living instances below it.

        Several of one function take the ways to it in order, if there are as many.
        """
        profile, caller = self._profile, self._profile.instance_parent[cut]
        if caller == ABSENT:
            return {}
        line = self._function(caller), offset_of(profile.instance_site[cut])
        by_name: defaultdict[str, list[int]] = defaultdict(list)
        for orphan in sorted(orphans, key=lambda one: self._stack(one, cut)):
            by_name[self._name(orphan)].append(orphan)
        homes = {}
        for name, group in by_name.items():
            ways = self._routes.ways(*line, name)
            # If all are inlined, no copy of the function goes without because the first has the samples.
            is_free = len(ways) == 1 or all(call.is_inlined for way in ways for call in way)
            ways = ways[:1] * len(group) if is_free and len(ways) != len(group) else ways
            for orphan, (*calls, last) in zip(group, ways, strict=False) if len(ways) == len(group) else ():
                outer = (call._replace(times=self._entries(cut)) for call in calls)
                homes[orphan] = Home(caller, (*outer, last._replace(times=self._entries(orphan))))
        return homes

    def of_a_call(self, record: int, callee: ProfiledFunction, cut: int) -> tuple[Home, int] | None:
        """Where a record's call is made now, if wrappers lead there. `cut` is a dead instance above it."""
        profile = self._profile
        caller, site = profile.record_instance[record], profile.record_location[record]
        if cut != ABSENT:
            caller, site = profile.instance_parent[cut], profile.instance_site[cut]
        if caller == ABSENT:
            return None
        ways = self._routes.ways(self._function(caller), offset_of(site), callee.name_in_build or callee.name)
        if len(ways) != 1 or (cut == ABSENT and len(ways[0]) == 1):
            return None
        *calls, last = ways[0]
        times = unsigned(profile.record_count[record]) if cut == ABSENT else self._entries(cut)
        return Home(caller, tuple(call._replace(times=times) for call in calls)), last.site

    def in_helper(self, instance: int, helper: Call) -> Home:
        """The helper ran as often as the first of the lines that it has taken from this instance."""
        if (instance, helper) not in self._helpers:
            placement = self._function(instance).placement
            parts = [
                one for one in self._parts(instance) if placement.of_line(offset_of(one[0])).helper == helper
            ]
            # The callees of a context have counts of their own, which say nothing of its lines.
            parts = [one for one in parts if one[1] == ABSENT or not len(self._profile.contexts)]
            self._helpers[instance, helper] = Home(instance, (helper._replace(times=self._first(parts)),))
        return self._helpers[instance, helper]

    def first_record(self, instance: int) -> int:
        """The first that has samples, also in what is inlined on an earlier line."""
        profile = self._profile
        for location, inlinee, count in sorted(self._parts(instance), key=_in_order):
            is_dead = inlinee != ABSENT and self._function(inlinee).is_missing
            if count or (is_dead and self._entries(inlinee)):
                return profile.find_record(instance, location) if count else self.first_record(inlinee)
        return ABSENT

    def _entries(self, instance: int) -> int:
        """How often it was entered. Like LLVM, it takes the count of the first key where none is stored."""
        return unsigned(self._profile.instance_head[instance]) or self._first(self._parts(instance))

    def _parts(self, instance: int) -> list[tuple[int, int, int]]:
        """Of each record and inlinee: its location, the row of the inlinee, and the count of the record."""
        profile = self._profile
        records = [
            (int(profile.record_location[row]), int(ABSENT), unsigned(profile.record_count[row]))
            for row in self._records.rows(instance)
        ]
        return records + [(profile.instance_site[row], row, 0) for row in self._children.rows(instance)]

    def _first(self, parts: list[tuple[int, int, int]]) -> int:
        ordered = sorted(parts, key=_in_order)
        counts = (count if inlinee == ABSENT else self._entries(inlinee) for _, inlinee, count in ordered)
        return next(filter(None, counts), 0)

    def _stack(self, instance: int, top: int) -> list[int]:
        sites = []
        while instance != top:
            sites.append(int(self._profile.instance_site[instance]))
            instance = self._profile.instance_parent[instance]
        return [part for site in reversed(sites) for part in (offset_of(site), site)]

    def _function(self, instance: i64) -> ProfiledFunction:
        return self._functions.of_name(self._profile.instance_name[instance])

    def _name(self, instance: int) -> str:
        function = self._function(instance)
        return function.name_in_build or function.name

    @cached_property
    def _records(self) -> Groups:
        return Groups(self._profile.record_instance, len(self._profile.instance_name))

    @cached_property
    def _children(self) -> Groups:
        parents: vec[i64] = self._profile.instance_parent
        return Groups(parents, len(parents))


def _in_order(part: tuple[int, int, int]) -> tuple[int, ...]:
    return offset_of(part[0]), *part
