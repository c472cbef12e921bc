"""Decides which of the suspect functions have drifted, and how."""

import math
from dataclasses import dataclass

from samplecheck.analysis.alignment import Alignment, Scorer, align
from samplecheck.analysis.miscalls import find_miscalls
from samplecheck.analysis.outlines import Outline, Outlines
from samplecheck.analysis.subjects import Subject
from samplecheck.model.location import offset_of
from samplecheck.model.program import CALLS_UNLISTED, Program
from samplecheck.model.tables import ABSENT

# A gain that no difference between two builds of one source comes near.
CERTAIN_GAIN = 8.0
PRIOR_BIAS = -3.0


@dataclass(slots=True)
class Comparison:
    """A function's two outlines."""

    subject: Subject
    profiled: Outline
    code: Outline
    has_all_calls: bool = False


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
        return comparisons

    def find_moves(self, comparisons: list[Comparison], functions: int) -> None:
        """`functions` is the number of profiled functions that the program has."""
        strangers = self._outlines.callees.strangers
        alignments = [align(c.profiled, Scorer(c.code, strangers, self._is_complete)) for c in comparisons]
        needed = _needed_gain(alignments, functions)
        for comparison, alignment in zip(comparisons, alignments, strict=True):
            if alignment.gain > needed:
                comparison.subject.moves = alignment.moves
                comparison.subject.aligned_offsets = sorted(comparison.profiled.lines)

    def find_miscalls(self, comparisons: list[Comparison]) -> None:
        doubted = [c for c in comparisons if find_miscalls(c.profiled, c.code, c.subject.moves)]
        # Even where DWARF lists call sites, it leaves out some indirect calls.
        self._disassemble([c for c in doubted if not c.has_all_calls])
        linkage_name = self._outlines.callees.linkage_name
        for comparison in doubted:
            miscalls = find_miscalls(comparison.profiled, comparison.code, comparison.subject.moves)
            for miscall in miscalls.values():
                miscall.expected = [linkage_name(callee) for callee in miscall.expected]
                miscall.found = [linkage_name(callee) for callee in miscall.found]
            comparison.subject.miscalls = miscalls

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


def _needed_gain(alignments: list[Alignment], functions: int) -> float:
    """Weak evidence counts for more in a build in which many functions have certainly changed."""
    certain = sum(alignment.gain > CERTAIN_GAIN for alignment in alignments)
    share = (certain + 0.5) / (functions + 1)
    return max(0.0, math.log((1 - share) / share) + PRIOR_BIAS)
