"""Finds the calls by which the build reaches a function that its caller no longer calls by itself."""

from bisect import bisect_left
from collections import defaultdict
from functools import cache

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.edit import Call
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of

Route = tuple[Call, ...]


class Routes:
    def __init__(self, matching: Matching) -> None:
        self._outlines = matching.outlines
        self._calls_of = cache(matching.outlines.calls_of)
        self._profiled = cache(self._lines_and_calls)
        self._from = cache(self._from_lines)

    def ways(self, caller: ProfiledFunction, offset: int, callee: str) -> list[Route]:
        """From the profile's line if any starts there, and else from those next to it."""
        own = self._from(caller, offset, 0).get(callee)
        return own or self._from(caller, offset, tuning.NEARBY_CALL).get(callee, [])

    def _from_lines(self, caller: ProfiledFunction, offset: int, margin: int) -> dict[str, list[Route]]:
        """By each function that they lead to now, the shortest ways there, in order."""
        routes: defaultdict[str, list[Route]] = defaultdict(list)
        level: list[Route] = [(call,) for call in self._new_calls(caller, offset, margin)]
        budget = tuning.MAX_ROUTES
        while level := level[:budget]:
            budget -= len(level)
            for route in level:
                routes[route[-1].callee].append(route)
            longer: list[Route] = []
            for route in level:
                if len(longer) < budget:
                    longer += [
                        (*route, call)
                        for call in self._calls_of(route[-1].callee)
                        if call.callee not in routes
                    ]
            level = longer
        return routes

    def _new_calls(self, caller: ProfiledFunction, offset: int, margin: int) -> list[Call]:
        """Those that the profile lacks, on the line or, if that is gone, between its neighbours."""
        placement, (lines, known) = caller.placement, self._profiled(caller)
        if (now := placement.new_offset(offset)) is not None:
            places = range(now - margin, now + margin + 1)
        else:
            index = bisect_left(lines, (offset, 0))
            first = lines[index - 1][1] + 1 if index else 0
            places = range(first, lines[index][1] if index < len(lines) else FIRST_WRAPPED_OFFSET)
        common = self._outlines.callees.of_program
        return [
            call
            for call in self._calls_of(caller.name_in_build or "")
            if offset_of(call.site) in places and (offset_of(call.site), common(call.callee)) not in known
        ]

    def _lines_and_calls(
        self, caller: ProfiledFunction
    ) -> tuple[list[tuple[int, int]], set[tuple[int, str]]]:
        """The old and the new offset of each line that is left, and what is called on the new ones."""
        lines, placement = self._outlines.of_profile(caller).lines, caller.placement
        left = [(at, now) for at in sorted(lines) if (now := placement.new_offset(at)) is not None]
        return left, {(now, name) for at, now in left for name in lines[at].callees}
