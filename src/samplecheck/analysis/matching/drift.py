"""Decides which of the suspect functions have drifted, and how."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from samplecheck.analysis.matching.alignment import Alignment, Scorer, align
from samplecheck.analysis.matching.miscalls import calls_traded_places, find_miscalls
from samplecheck.analysis.matching.outlines import Line, Outline, Outlines
from samplecheck.analysis.matching.subjects import REWRITTEN, Miscall, Subject
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of
from samplecheck.model.names import base_name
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
class Comparison:
    """A function's two outlines."""

    subject: Subject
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

    def compare(self, subjects: list[Subject]) -> list[Comparison]:
        outlines = self._outlines
        comparisons = [Comparison(s, outlines.of_profile(s), outlines.of_program(s)) for s in subjects]
        self._disassemble(
            [c for c in comparisons if c.subject.traits & CALLS_UNLISTED and _has_calls(c.profiled)]
        )
        for comparison in comparisons:
            self._drop_foreign_lines(comparison)
        return comparisons

    def find_moves(self, comparisons: list[Comparison], functions: int) -> None:
        """`functions` is the number of profiled functions that the program has."""
        strangers = self._outlines.callees.strangers
        alignments = [align(c.profiled, Scorer(c.code, strangers, self._is_complete)) for c in comparisons]
        # The instances of a template are one edit, not many.
        certain = {
            (self._program.function_file[c.subject.definitions[0]].path, c.subject.start_lines[0])
            for c, alignment in zip(comparisons, alignments, strict=True)
            if alignment.gain > CERTAIN_GAIN and len(alignment.moves) > 1
        }
        for comparison, alignment in zip(comparisons, alignments, strict=True):
            itself = self._outlines.callees.of_subject(comparison.subject)
            if calls_traded_places(comparison.profiled, comparison.code, alignment.moves, itself):
                continue
            if _is_convincing(alignment, len(certain), functions):
                comparison.subject.moves = alignment.moves
                comparison.subject.aligned_offsets = sorted(comparison.profiled.lines)
                self._put_drifted_definition_first(comparison.subject)
            else:
                comparison.subject.moves = dict.fromkeys(_rewritten_lines(comparison), REWRITTEN)

    def find_miscalls(self, comparisons: list[Comparison]) -> None:
        doubted = [c for c in comparisons if self._miscalls(c)]
        # Even where DWARF lists call sites, it leaves out some indirect calls.
        self._disassemble([c for c in doubted if not c.has_all_calls])
        linkage_name = self._outlines.callees.linkage_name
        for comparison in doubted:
            miscalls = {
                at: one for at, one in self._miscalls(comparison).items() if not self._is_respelled(one)
            }
            for miscall in miscalls.values():
                miscall.expected = [linkage_name(callee) for callee in miscall.expected]
                miscall.found = [linkage_name(callee) for callee in miscall.found]
            comparison.subject.miscalls = miscalls

    def _is_respelled(self, miscall: Miscall) -> bool:
        """A callee that is gone has a namesake on the line, as when a lambda in its type was renumbered."""
        callees = self._outlines.callees
        gone = {
            base_name(callees.linkage_name(name)) for name in miscall.expected if name in callees.strangers
        }
        return bool(gone) and any(base_name(callees.linkage_name(name)) in gone for name in miscall.found)

    def _miscalls(self, comparison: Comparison) -> dict[int, Miscall]:
        itself = self._outlines.callees.of_subject(comparison.subject)
        return find_miscalls(comparison.profiled, comparison.code, comparison.subject.moves, itself)

    def _put_drifted_definition_first(self, subject: Subject) -> None:
        """Reports name the first of several static functions that share a name."""
        if len(subject.definitions) > 1:
            new_offsets = {offset + lines for offset, lines in subject.moves.items()}

            def moved_lines_in(function: int) -> int:
                keys = self._outlines.templates.keys(function, subject.traits)
                return len(new_offsets.intersection(map(offset_of, keys)))

            subject.define(self._program, sorted(subject.definitions, key=moved_lines_in, reverse=True))

    def _drop_foreign_lines(self, comparison: Comparison) -> None:
        """Lines past the function's end are its neighbours' (see `strays`), and would move with those."""
        program, subject = self._program, comparison.subject
        # A lambda starts inside its function, but a call on a later line shows that the function goes on.
        last_call = comparison.code.last_call()
        end = 0
        for function, start in zip(subject.definitions, subject.start_lines, strict=True):
            starts = self._starts_by_file[program.function_file[function].path]
            after = bisect_right(starts, start + last_call)
            end = max(end, starts[after] - start if after < len(starts) else FIRST_WRAPPED_OFFSET)
        subject.end = end
        comparison.code.drop_from(end)
        # The function may have been longer when it was profiled.
        profiled = comparison.profiled
        comparison.foreign = profiled.drop_from(max(end, profiled.last_call()) + end + 1)

    @cached_property
    def _starts_by_file(self) -> dict[str, list[int]]:
        starts: defaultdict[str, set[int]] = defaultdict(set)
        for file, line in zip(self._program.function_file, self._program.function_line, strict=True):
            starts[file.path].add(line)
        return {path: sorted(lines) for path, lines in starts.items()}

    def _disassemble(self, comparisons: list[Comparison]) -> None:
        """Add the call instructions of one copy of each function to its outline."""
        program = self._program
        guests: dict[int, dict[tuple[str, int], Comparison]] = {}
        for comparison in comparisons:
            comparison.has_all_calls = True
            for function in comparison.subject.definitions:
                identity = (
                    program.names.texts[program.function_name[function]],
                    program.function_line[function],
                )
                guests.setdefault(program.function_host[function], {})[identity] = comparison
        guests.pop(ABSENT, None)
        for host in sorted(guests):  # neighbours share a unit, which is then decoded once
            for call in program.bodies[host].calls():
                if not call.stack:
                    continue
                frame = call.stack[-1]
                guest = guests[host].get((frame.function, frame.start_line))
                offset = offset_of(frame.location)
                if guest is None or not guest.subject.is_body_line(offset):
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


def _rewritten_lines(comparison: Comparison) -> list[int]:
    """An optimiser only takes lines away, so a rewrite also shows in lines that the profile never had."""
    code = comparison.code.lines
    lines = [line for line in (*comparison.profiled.lines.values(), *comparison.foreign) if line.offset]
    absent = [line for line in lines if line.offset not in code]
    if len(absent) < max(2, REWRITTEN_SHARE * len(lines)):
        return []
    has_new_lines = len(code.keys() - comparison.profiled.lines.keys() - {0}) >= 2
    is_most = sum(line.samples for line in absent) > REWRITTEN_SHARE * sum(line.samples for line in lines)
    return [line.offset for line in absent] if has_new_lines and is_most else []
