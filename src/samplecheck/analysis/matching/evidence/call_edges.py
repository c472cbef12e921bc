"""Evidence for a profile whose records are calls: where they went, by runs of lines and one by one."""

from bisect import bisect_left
from typing import NamedTuple

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.evidence.alignment import Scorer, align
from samplecheck.analysis.matching.evidence.go_code import GoCode
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import REWRITTEN, Fate, Place, moved
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.names.go import is_implicit
from samplecheck.results.findings import Evidence


class Edge(NamedTuple):
    location: int
    callee: ProfiledFunction
    weight: int


def align_calls(go: GoCode, pair: OutlinePair) -> dict[int, int]:
    """How far each line moved. Every frame of every stack counts, although Go reads only the innermost."""
    function, code, calls = pair.function, pair.code, go.profiled_calls(pair.function)
    absent = go.absent_calls(function, code)
    if go.has_same_length(function) and all(
        not callee.definitions or go.may_have_vanished(function, at, callee, code.callees_on(at))
        for at, callee in absent
    ):
        return {}
    missing = {callee.name for _, callee in absent if not callee.definitions}

    def fitting(offset: int, shift: int) -> int:
        return sum(go.fits(code, offset + shift, callee) for callee in calls.get(offset, ()))

    moves = align(pair.profiled, Scorer(code, missing, is_complete=False)).moves
    # Lines without calls have code in one build and none in another, so they prove nothing alone.
    if not any(fitting(at, by) or missing & pair.profiled.callees_on(at).keys() for at, by in moves.items()):
        return {}
    return moves


class EdgeFollower:
    """Proposes places for the edges of one function that are not where their line went."""

    def __init__(self, go: GoCode, pair: OutlinePair) -> None:
        self._go, self._function, self._code, self._proposal = go, pair.function, pair.code, pair.proposal
        self._has_same_length = go.has_same_length(pair.function)
        self._may_have_changed = bool(pair.proposal.moves) or not self._has_same_length
        # By callee, the lines that call it although no stack does so there. `None` is for indirect calls.
        self._free: dict[str | None, list[int]] = {}
        # By shift, the last line that a direct call shows to have moved by it.
        self._last_sure: dict[int, int] = {}

    def follow(self, edges: list[Edge]) -> None:
        proposal = self._proposal
        by_line: dict[int, list[Edge]] = {}
        for edge in edges:
            if edge.callee.definitions and self._go.is_evidence(edge.callee):
                by_line.setdefault(offset_of(edge.location), []).append(edge)
        self._find_free_calls()
        for offset, line in sorted(by_line.items()):
            is_inside = self._function.is_body_line(offset) and offset not in proposal.outside
            if is_inside and proposal.moves.get(offset) != REWRITTEN:
                self._follow_line(offset, line)
        if proposal.moves:
            proposal.compared = sorted({*proposal.compared, *proposal.moves, *by_line})

    def _find_free_calls(self) -> None:
        go, code = self._go, self._code
        taken: set[tuple[int, str | None]] = set()
        for offset, callees in go.profiled_calls(self._function).items():
            here = self._proposal.now(offset)
            for name in map(go.new_name, callees):
                taken.add((here, name if name in code.callees_on(here) else None))
                if name in code.callees_on(here):
                    self._last_sure[here - offset] = max(offset, self._last_sure.get(here - offset, 0))
        for name, offsets in code.offsets_by_callee().items():
            self._free[name] = sorted(offset for offset in offsets if (offset, name) not in taken)
        self._free[None] = sorted(
            at for at in code.lines if self._is_indirect(at) and (at, None) not in taken
        )

    def _follow_line(self, offset: int, edges: list[Edge]) -> None:
        proposal = self._proposal
        here = proposal.now(offset)
        goals = {edge: self._goal(offset, here, edge.callee) for edge in edges}
        places = set(goals.values()) - {None}
        if len(places) == 1 and here not in places and None not in goals.values():
            proposal.move(offset, places.pop())
            return
        for (key, callee, _), goal in goals.items():
            if goal is not None and goal != here:
                proposal.keys[key] = moved(key, pack(goal, discriminator_of(key)), callee.name)
        gone = [edge for edge, goal in goals.items() if goal is None]
        now = min(self._code.callees_on(here), key=lambda name: (is_implicit(name), name), default="")
        # A call that the compiler makes by itself does not show that the line is still there.
        if gone and here not in places and (not now or is_implicit(now)):
            proposal.move(offset, None)
        for key, callee, _ in reversed(gone):
            proposal.keys[key] = Place(Fate.STAYS, callee=callee.name, replacement=now)

    def _goal(self, offset: int, here: int, callee: ProfiledFunction) -> int | None:
        """Where the call is, or would be if it had not been optimised away. None if it is gone."""
        name, change, now = self._go.new_name(callee), self._proposal.change, self._code.callees_on(here)
        if name in now:
            return here
        direct = _nearest(self._free.get(name, []), here)
        is_by_source = self._proposal.evidence is Evidence.SOURCE
        if self._is_indirect(here):
            # A shifted call can land on an indirect one, but the calls below it shift too.
            may_have_shifted = self._may_have_changed and self._last_sure.get(here - offset, -1) < offset
            # A direct call beside an indirect one was devirtualised, and so says nothing.
            is_plain_call = direct is not None and not self._is_indirect(direct)
            return direct if may_have_shifted and is_plain_call and not is_by_source else here
        may_have_vanished = self._go.may_have_vanished(self._function, offset, callee, now)
        is_edited = change is not None and change.is_edited(offset)
        if not is_edited and (is_by_source or (may_have_vanished and self._has_same_length)):
            return here
        if direct is not None and (not may_have_vanished or abs(direct - here) <= tuning.SMALL_SHIFT):
            return direct
        indirect = _nearest(self._free[None], here)
        if indirect is not None and abs(indirect - here) <= tuning.SMALL_SHIFT and not is_implicit(name):
            return indirect
        return here if may_have_vanished and not is_edited else None

    def _is_indirect(self, offset: int) -> bool:
        return offset in self._code.lines and self._code.lines[offset].calls_indirectly


def _nearest(offsets: list[int], here: int) -> int | None:
    after = bisect_left(offsets, here)
    return min(offsets[max(after - 1, 0) : after + 1], key=lambda at: (abs(at - here), -at), default=None)
