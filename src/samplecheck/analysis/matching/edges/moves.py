"""Finds where the calls of a Go function went: first by runs of lines, then one by one."""

from bisect import bisect_left
from typing import NamedTuple

from samplecheck.analysis.matching.edges.calls import Calls
from samplecheck.analysis.matching.edges.sides import Sides
from samplecheck.analysis.matching.functions import (
    REWRITTEN,
    AbsentCall,
    ProfiledFunction,
    Trace,
    WrongCallee,
)
from samplecheck.analysis.matching.lines.alignment import NEARBY_LINES, Scorer, align
from samplecheck.analysis.matching.lines.outlines import Outline, OutlinePair
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.names.go import is_implicit
from samplecheck.model.tables import ABSENT


class Edge(NamedTuple):
    record: int
    location: int
    callee: ProfiledFunction
    weight: int


def outline_pair(sides: Sides, function: ProfiledFunction, edges: list[Edge]) -> OutlinePair:
    profiled, code, calls = Outline(), Outline(), sides.code(function)
    for offset in sides.sketches[function.name].lines:
        profiled.line(offset)
    for offset, callees in sides.profiled(function).items():
        for callee in callees:
            profiled.add_call(pack(offset, 0), sides.new_name(callee), True)
    for edge in edges:
        if line := profiled.lines.get(offset_of(edge.location)):
            line.samples += edge.weight
    for offset in calls.lines:
        code.line(offset).calls_indirectly = offset in calls.indirect
    for offset, names in calls.direct.items():
        for name in sorted(names):
            code.add_call(pack(offset, 0), name, True)
    return OutlinePair(function, profiled, code)


def align_lines(sides: Sides, function: ProfiledFunction) -> None:
    """Every frame of every stack is evidence, although the compiler reads only the innermost."""
    function.moves, function.aligned_offsets = {}, []
    code, profiled = sides.code(function), sides.profiled(function)
    absent = [
        (at, one) for at, callees in profiled.items() for one in callees if not sides.fits(code, at, one)
    ]
    if sides.has_same_length(function) and all(
        not callee.definitions or sides.may_have_vanished(function, at, callee, code.direct.get(at, set()))
        for at, callee in absent
    ):
        return
    pair = outline_pair(sides, function, [])
    strangers = {callee.name: callee for _, callee in absent if not callee.definitions}

    def fitting(offset: int, shift: int) -> int:
        return sum(sides.fits(code, offset + shift, callee) for callee in profiled.get(offset, ()))

    moves = align(pair.profiled, Scorer(pair.code, strangers, is_complete=False)).moves
    # Lines without calls have code in one build and none in another, so they prove nothing alone.
    if any(
        fitting(at, shift) or any(c.name in strangers for c in profiled.get(at, ()))
        for at, shift in moves.items()
    ):
        function.moves = {at: shift for at, shift in moves.items() if fitting(at, shift) >= fitting(at, 0)}
        function.aligned_offsets = sorted(pair.profiled.lines)


class CallFollower:
    """For the edges of one function that the alignment has left without their call."""

    def __init__(self, sides: Sides, function: ProfiledFunction) -> None:
        self._sides, self._function = sides, function
        self._code: Calls = sides.code(function)
        self._has_same_length = sides.has_same_length(function)
        self._may_have_changed = bool(function.moves) or not self._has_same_length
        # By callee, the lines that call it although no stack does so there. `None` is for indirect calls.
        self._free: dict[str | None, list[int]] = {}
        # By shift, the last line that a direct call shows to have moved so far.
        self._last_sure: dict[int, int] = {}

    def follow(self, edges: list[Edge]) -> None:
        function, sides = self._function, self._sides
        by_line: dict[int, list[Edge]] = {}
        for edge in edges:
            is_telling = edge.callee.definitions and edge.callee not in sides.foreign
            if is_telling and edge.callee not in sides.unsteady:
                by_line.setdefault(offset_of(edge.location), []).append(edge)
        if not self._may_have_changed and all(
            sides.fits(self._code, offset, edge.callee) for offset in by_line for edge in by_line[offset]
        ):
            return
        self._find_free_calls()
        for offset, line in sorted(by_line.items()):
            if function.is_body_line(offset) and function.moves.get(offset) != REWRITTEN:
                self._follow_line(offset, line)
        if function.moves:
            function.aligned_offsets = sorted({*function.aligned_offsets, *function.moves, *by_line})

    def _find_free_calls(self) -> None:
        sides, code, moves = self._sides, self._code, self._function.moves
        taken: set[tuple[int, str | None]] = set()
        for offset, callees in sides.profiled(self._function).items():
            here = offset + moves.get(offset, 0)
            for name in map(sides.new_name, callees):
                taken.add((here, name if code.has(here, name) else None))
                if code.has(here, name):
                    self._last_sure[here - offset] = max(offset, self._last_sure.get(here - offset, 0))
        for name, offsets in code.offsets_by_callee().items():
            self._free[name] = [offset for offset in offsets if (offset, name) not in taken]
        self._free[None] = sorted(offset for offset in code.indirect if (offset, None) not in taken)

    def _follow_line(self, offset: int, edges: list[Edge]) -> None:
        function = self._function
        here = offset + function.moves.get(offset, 0)
        goals = {edge: self._goal(offset, here, edge.callee) for edge in edges}
        places = set(goals.values()) - {None}
        if len(places) == 1 and here not in places and None not in goals.values():
            function.move(offset, places.pop())
            return
        now = sorted(self._code.direct.get(here, ()), key=lambda name: (is_implicit(name), name))
        for edge, goal in goals.items():
            if goal is None:
                function.absent_calls[edge.record] = AbsentCall(offset, edge.callee.name, Trace.GONE, ABSENT)
            elif goal != here:
                key = function.moved_keys[edge.location] = pack(goal, discriminator_of(edge.location))
                function.absent_calls[edge.record] = AbsentCall(offset, edge.callee.name, Trace.MOVED, key)
        gone = [edge.callee.name for edge, goal in goals.items() if goal is None]
        if gone and now and (here in places or not is_implicit(now[0])):
            if here == offset:
                function.wrong_callees[offset] = WrongCallee(gone, now, None)
        elif gone and here not in places:
            function.move(offset, None)

    def _goal(self, offset: int, here: int, callee: ProfiledFunction) -> int | None:
        """Where the call is, or would be if it had not been optimised away. None if it is gone."""
        code, name, change = self._code, self._sides.new_name(callee), self._function.change
        if code.has(here, name):
            return here
        direct = _nearest(self._free.get(name, []), here)
        if here in code.indirect:
            # A shifted call can land on an indirect one, but the calls below it shift too.
            may_have_shifted = self._may_have_changed and self._last_sure.get(here - offset, -1) < offset
            is_plain_call = direct is not None and direct not in code.indirect  # and not a devirtualised one
            return direct if may_have_shifted and is_plain_call and not self._function.is_by_source else here
        is_faint = self._sides.may_have_vanished(self._function, offset, callee, code.direct.get(here, set()))
        is_edited = change is not None and change.is_edited(offset)
        if (self._function.is_by_source and not is_edited) or (
            is_faint and self._has_same_length and not is_edited
        ):
            return here
        if direct is not None and (not is_faint or abs(direct - here) <= NEARBY_LINES):
            return direct
        indirect = _nearest(self._free[None], here)
        if indirect is not None and abs(indirect - here) <= NEARBY_LINES and not is_implicit(name):
            return indirect
        return here if is_faint and not is_edited else None


def _nearest(offsets: list[int], here: int) -> int | None:
    after = bisect_left(offsets, here)
    return min(offsets[max(after - 1, 0) : after + 1], key=lambda at: (abs(at - here), -at), default=None)
