"""Decides which of the suspect functions have drifted, and how."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction, WrongCallee
from samplecheck.analysis.matching.lines.alignment import Alignment, Scorer, align
from samplecheck.analysis.matching.lines.outlines import Line, Outline, Outlines
from samplecheck.analysis.matching.lines.wrong_callees import calls_traded_places, find_wrong_callees
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of
from samplecheck.model.names.demangling import base_name
from samplecheck.model.program import CALLS_UNLISTED, Program
from samplecheck.model.tables import ABSENT

# A gain that two builds of one source do not reach on several lines.
CERTAIN_GAIN = 7.0
# The gain that an alignment needs is the log of the odds against an edit, less this allowance.
PRIOR_ALLOWANCE = 2.0
# With fewer certain edits than this, a build is quiet: a single moved line needs more, one key never does.
EDITS_OF_A_BUSY_BUILD = 3
ONE_LINE_SURCHARGE = 3.0
# A function that no shift explains was rewritten if this share of its lines and samples has no code.
REWRITTEN_SHARE = 2 / 3


@dataclass(slots=True)
class OutlinePair:
    """A function's two outlines."""

    function: ProfiledFunction
    profiled: Outline
    code: Outline
    has_all_calls: bool = False
    foreign: list[Line] = field(default_factory=list)
    """The profile's lines that lie far past the function's end."""


class DriftFinder:
    def __init__(self, program: Program, outlines: Outlines, is_complete: bool) -> None:
        self._program = program
        self._outlines = outlines
        self._is_complete = is_complete

    def compare(self, functions: list[ProfiledFunction]) -> list[OutlinePair]:
        outlines = self._outlines
        pairs = [OutlinePair(s, outlines.of_profile(s), outlines.of_program(s)) for s in functions]
        self._disassemble([c for c in pairs if c.function.traits & CALLS_UNLISTED and _has_calls(c.profiled)])
        for pair in pairs:
            self._drop_foreign_lines(pair)
        return pairs

    def find_moves(self, pairs: list[OutlinePair], functions: int) -> None:
        """`functions` is the number of profiled functions that the program has."""
        strangers = self._outlines.callees.strangers
        alignments = [align(c.profiled, Scorer(c.code, strangers, self._is_complete)) for c in pairs]
        # The instances of a template are one edit, not many.
        certain = {
            (self._program.function_file[c.function.definitions[0]].path, c.function.start_lines[0])
            for c, alignment in zip(pairs, alignments, strict=True)
            if alignment.gain > CERTAIN_GAIN and len(alignment.moves) > 1
        }
        for pair, alignment in zip(pairs, alignments, strict=True):
            itself = self._outlines.callees.of_function(pair.function)
            if calls_traded_places(pair.profiled, pair.code, alignment.moves, itself):
                continue
            if _is_convincing(alignment, len(certain), functions):
                pair.function.moves = alignment.moves
                pair.function.aligned_offsets = sorted(pair.profiled.lines)
                self._put_drifted_definition_first(pair.function)
            else:
                pair.function.moves = dict.fromkeys(_rewritten_lines(pair), REWRITTEN)

    def find_wrong_callees(self, pairs: list[OutlinePair]) -> None:
        doubted = [c for c in pairs if self._wrong_callees(c)]
        # Even where DWARF lists call sites, it leaves out some indirect calls.
        self._disassemble([c for c in doubted if not c.has_all_calls])
        linkage_name = self._outlines.callees.linkage_name
        for pair in doubted:
            wrong_callees = {
                at: one for at, one in self._wrong_callees(pair).items() if not self._is_respelled(one)
            }
            for wrong in wrong_callees.values():
                wrong.expected = [linkage_name(callee) for callee in wrong.expected]
                wrong.found = [linkage_name(callee) for callee in wrong.found]
            pair.function.wrong_callees = wrong_callees

    def _is_respelled(self, wrong: WrongCallee) -> bool:
        """A callee that is gone has a namesake on the line, as when a lambda in its type was renumbered."""
        callees = self._outlines.callees
        gone = {base_name(callees.linkage_name(name)) for name in wrong.expected if name in callees.strangers}
        return bool(gone) and any(base_name(callees.linkage_name(name)) in gone for name in wrong.found)

    def _wrong_callees(self, pair: OutlinePair) -> dict[int, WrongCallee]:
        itself = self._outlines.callees.of_function(pair.function)
        return find_wrong_callees(pair.profiled, pair.code, pair.function.moves, itself)

    def _put_drifted_definition_first(self, function: ProfiledFunction) -> None:
        """Reports name the first of several static functions that share a name."""
        if len(function.definitions) > 1:
            new_offsets = {offset + lines for offset, lines in function.moves.items()}

            def moved_lines_in(definition: int) -> int:
                keys = self._outlines.templates.keys(definition, function.traits)
                return len(new_offsets.intersection(map(offset_of, keys)))

            function.define(self._program, sorted(function.definitions, key=moved_lines_in, reverse=True))

    def _drop_foreign_lines(self, pair: OutlinePair) -> None:
        """Lines past the function's end are inherited from its neighbours, and would move with those."""
        program, function = self._program, pair.function
        # A lambda starts inside its function, but a call on a later line shows that the function goes on.
        last_call = pair.code.last_call()
        end = 0
        for definition, start in zip(function.definitions, function.start_lines, strict=True):
            starts = self._starts_by_file[program.function_file[definition].path]
            after = bisect_right(starts, start + last_call)
            end = max(end, starts[after] - start if after < len(starts) else FIRST_WRAPPED_OFFSET)
        function.end = end
        pair.code.drop_from(end)
        # The function may have been longer when it was profiled.
        profiled = pair.profiled
        pair.foreign = profiled.drop_from(max(end, profiled.last_call()) + end + 1)

    @cached_property
    def _starts_by_file(self) -> dict[str, list[int]]:
        starts: defaultdict[str, set[int]] = defaultdict(set)
        for file, line in zip(self._program.function_file, self._program.function_line, strict=True):
            starts[file.path].add(line)
        return {path: sorted(lines) for path, lines in starts.items()}

    def _disassemble(self, pairs: list[OutlinePair]) -> None:
        """Add the call instructions of one copy of each function to its outline."""
        program = self._program
        guests: dict[int, dict[tuple[str, int], OutlinePair]] = {}
        for pair in pairs:
            pair.has_all_calls = True
            for function in pair.function.definitions:
                identity = (
                    program.name_of(function),
                    program.function_line[function],
                )
                guests.setdefault(program.function_host[function], {})[identity] = pair
        guests.pop(ABSENT, None)
        for host in sorted(guests):  # neighbours share a unit, which is then decoded once
            for call in program.bodies[host].calls():
                if not call.stack:
                    continue
                frame = call.stack[-1]
                guest = guests[host].get((frame.function, frame.start_line))
                offset = offset_of(frame.location)
                if guest is None or not guest.function.is_body_line(offset):
                    continue
                if call.callee is None:
                    guest.code.line(offset).calls_indirectly = True
                else:
                    guest.code.add_callee(offset, self._outlines.callees.of_program(call.callee), True)


def _has_calls(outline: Outline) -> bool:
    return any(line.callees for line in outline.lines.values())


def _is_convincing(alignment: Alignment, certain: int, functions: int) -> bool:
    """Weak evidence counts for more in a build in which many functions have certainly changed."""
    needed = max(0.0, math.log((functions - certain + 1) / (certain + 0.5)) - PRIOR_ALLOWANCE)
    if certain < EDITS_OF_A_BUSY_BUILD:
        if alignment.rests_on_one_key:
            return False
        needed += ONE_LINE_SURCHARGE * (len(alignment.moves) == 1)
    return bool(alignment.moves) and alignment.gain > needed


def _rewritten_lines(pair: OutlinePair) -> list[int]:
    """An optimiser only takes lines away, so a rewrite also shows in lines that the profile never had."""
    code = pair.code.lines
    lines = [line for line in (*pair.profiled.lines.values(), *pair.foreign) if line.offset]
    absent = [line for line in lines if line.offset not in code]
    if len(absent) < max(2, REWRITTEN_SHARE * len(lines)):
        return []
    has_new_lines = len(code.keys() - pair.profiled.lines.keys() - {0}) >= 2
    is_most = sum(line.samples for line in absent) > REWRITTEN_SHARE * sum(line.samples for line in lines)
    return [line.offset for line in absent] if has_new_lines and is_most else []
