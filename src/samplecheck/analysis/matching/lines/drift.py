"""Decides which of the suspect functions have lines that moved, and where to."""

import math
from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise

from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction
from samplecheck.analysis.matching.lines.alignment import (
    NEARBY_LINES,
    SAME_DISCRIMINATOR,
    Alignment,
    Scorer,
    align,
)
from samplecheck.analysis.matching.lines.calls import add_unlisted_calls
from samplecheck.analysis.matching.lines.hot_lines import shift_after_deleted_call, shift_of_hot_lines
from samplecheck.analysis.matching.lines.outlines import Outline, OutlinePair
from samplecheck.analysis.matching.lines.wrong_callees import calls_traded_places
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of
from samplecheck.model.program import CALLS_UNLISTED, UNOPTIMISED

# A gain that two builds of one source do not reach on several lines.
CERTAIN_GAIN = 7.0
# The gain that an alignment needs is the log of the odds against an edit, less this allowance.
PRIOR_ALLOWANCE = 2.0
# With fewer certain edits than this, a build is quiet, and one key without code proves nothing.
EDITS_OF_A_BUSY_BUILD = 3
# A function that no shift explains was rewritten if this share of its lines and samples has no code.
REWRITTEN_SHARE = 2 / 3
FEWEST_INCLUDED_LINES = 3
# So many lines can lie between the last statement of a function and its end.
CLOSING_BRACES = 3


class DriftFinder:
    def __init__(self, scheme: Scheme, is_complete: bool) -> None:
        self._scheme = scheme
        self._program = scheme.program
        self._outlines = scheme.outlines
        self._is_complete = is_complete

    def compare(self, functions: list[ProfiledFunction]) -> list[OutlinePair]:
        pairs = list(map(self._outlines.pair, functions))
        add_unlisted_calls(
            self._scheme, [p for p in pairs if p.function.traits & CALLS_UNLISTED and p.profiled.calls]
        )
        return pairs

    def find_moves(self, pairs: list[OutlinePair], functions: int) -> None:
        """`functions` is the number of profiled functions that the program has."""
        parts = list(map(self.split, pairs))
        alignments = [self._align(inside) for inside, _ in parts]
        # The instances of a template are one edit, not many.
        certain = {
            (self._program.function_file[pair.function.definitions[0]].path, pair.function.start_lines[0])
            for pair, alignment in zip(pairs, alignments, strict=True)
            if alignment.gain > CERTAIN_GAIN and len(alignment.moves) > 1
        }
        for pair, (inside, outside), alignment in zip(pairs, parts, alignments, strict=True):
            function = pair.function
            if calls_traded_places(inside, alignment.moves):
                continue
            if function.traits & UNOPTIMISED and (moves := shift_after_deleted_call(inside)):
                function.moves = moves
            elif _is_convincing(alignment, len(certain), functions) and not _is_one_cold_call(
                inside, alignment
            ):
                function.moves = self._settled(inside, alignment.moves)
            else:
                own = set().union(*map(self._outlines.templates.own_offsets, function.definitions))
                function.moves = shift_of_hot_lines(inside, own) or dict.fromkeys(
                    _rewritten_lines(pair, inside), REWRITTEN
                )
            if _is_included(outside.profiled):
                included = self._align(outside)
                if included.gain > CERTAIN_GAIN:
                    function.moves |= self._settled(outside, included.moves)
            if function.moves:
                function.aligned_offsets = sorted({*inside.profiled.lines, *function.moves})
                self._put_drifted_definition_first(function)

    def split(self, pair: OutlinePair) -> tuple[OutlinePair, OutlinePair]:
        """The function's own lines, and those that move apart from them.

        The others come from `#include` or `#line`, or an instruction has inherited them from a neighbour.
        """
        function = pair.function
        # A lambda starts inside its function, but a call on a later line shows that the function goes on.
        last_call = pair.code.last_call()
        end = 0
        for definition, start in zip(function.definitions, function.start_lines, strict=True):
            starts = self._outlines.templates.starts_beside(definition)
            after = bisect_right(starts, start + last_call)
            end = max(end, starts[after] - start if after < len(starts) else FIRST_WRAPPED_OFFSET)
        function.end = min(end, FIRST_WRAPPED_OFFSET)
        # The function may have been longer when it was profiled.
        profiled = pair.profiled.split(
            min(max(end, pair.profiled.last_call()) + end + 1, FIRST_WRAPPED_OFFSET)
        )
        inside, outside = (
            OutlinePair(function, *both) for both in zip(profiled, pair.code.split(function.end), strict=True)
        )
        return inside, outside

    def scorer(self, code: Outline) -> Scorer:
        return Scorer(code, self._outlines.callees.strangers, self._is_complete)

    def _align(self, pair: OutlinePair) -> Alignment:
        return align(pair.profiled, self.scorer(pair.code))

    def _settled(self, pair: OutlinePair, moves: dict[int, int]) -> dict[int, int]:
        """No line moves past the function's last, and of two that land on one, the worse fit was deleted.

        If most then fit nowhere, the shift of the others was chance.
        """
        code, scorer = pair.code.lines, self.scorer(pair.code)
        last = max(code, default=0)
        # The optimiser often leaves no code on the two braces. The first belongs to the signature.
        closing = pair.profiled.lines[max(pair.profiled.lines)]
        goal = closing.offset + moves.get(closing.offset, 0)
        if not closing.callees and last < goal <= last + CLOSING_BRACES and goal < pair.function.end:
            last = goal
        if moves.get(1, 0) > 0 and code.keys().isdisjoint((1, 1 + moves[1])):
            del moves[1]
        moves |= _steps(pair.profiled, scorer, moves)
        rivals: defaultdict[int, list[int]] = defaultdict(list)
        for offset in sorted(pair.profiled.lines):
            rivals[offset + moves.get(offset, 0)].append(offset)
        for goal, offsets in rivals.items():
            if len(offsets) > 1 or (goal > last and offsets[0] in moves):
                best = max(offsets, key=lambda offset: scorer.score_at(pair.profiled.lines[offset], goal))
                moves |= {offset: REWRITTEN for offset in offsets if offset != best or goal > last}
        fitting = [
            at for at, lines in moves.items() if scorer.score_at(pair.profiled.lines[at], at + lines) > 0
        ]
        return moves if 2 * len(fitting) >= len(moves) - 1 else dict.fromkeys(moves, REWRITTEN)

    def _put_drifted_definition_first(self, function: ProfiledFunction) -> None:
        """Reports name the first of several static functions that share a name."""
        if len(function.definitions) > 1:
            new_offsets = {offset + lines for offset, lines in function.moves.items()}

            def moved_lines_in(definition: int) -> int:
                keys = self._outlines.templates.keys(definition, function.traits)
                return len(new_offsets.intersection(map(offset_of, keys)))

            function.define(self._program, sorted(function.definitions, key=moved_lines_in, reverse=True))


def _is_convincing(alignment: Alignment, certain: int, functions: int) -> bool:
    """Weak evidence counts for more in a build in which many functions have certainly changed."""
    if certain < EDITS_OF_A_BUSY_BUILD and alignment.rests_on_one_key:
        return False
    needed = max(0.0, math.log((functions - certain + 1) / (certain + 0.5)) - PRIOR_ALLOWANCE)
    return bool(alignment.moves) and alignment.gain > needed


def _steps(profiled: Outline, scorer: Scorer, moves: dict[int, int]) -> dict[int, int]:
    """Two insertions close together read as one. A line between them shows by its discriminators."""
    steps = {}
    for upper, lower in pairwise(sorted(profiled.lines)):
        before, after = moves.get(upper, 0), moves.get(lower, 0)
        for offset in (upper, lower) if 1 < after - before <= NEARBY_LINES else ():
            line = profiled.lines[offset]
            scores = {shift: scorer.score_at(line, offset + shift) for shift in range(before, after + 1)}
            best = max(scores, key=scores.__getitem__)
            if (
                any(line.discriminators)
                and offset
                and scores[best] > scores[moves.get(offset, 0)] + SAME_DISCRIMINATOR
            ):
                steps[offset] = best
    return {offset: shift for offset, shift in steps.items() if shift}


def _is_one_cold_call(pair: OutlinePair, alignment: Alignment) -> bool:
    line, *others = (pair.profiled.lines[offset] for offset in alignment.moves)
    return not others and not line.samples and all(line.callees.values())


def _rewritten_lines(pair: OutlinePair, inside: OutlinePair) -> list[int]:
    """An optimiser only takes lines away. So a rewrite also shows in new code, or in a shorter function."""
    profiled, code = pair.profiled, inside.code
    lines = [line for line in profiled.lines.values() if 0 < line.offset < FIRST_WRAPPED_OFFSET]
    absent = [line for line in lines if line.offset not in pair.code.lines]
    most = REWRITTEN_SHARE * sum(line.samples for line in profiled.lines.values())
    if len(absent) < 2 or sum(line.samples for line in absent) <= most:
        return []
    has_new_lines = len(code.lines.keys() - profiled.lines.keys() - {0}) >= 2
    has_new_callee = bool(pair.code.calls.keys() - profiled.calls.keys())
    has_shrunk = (
        sum(line.offset >= pair.function.end and line.offset in inside.profiled.lines for line in absent) >= 2
    )
    is_most = len(absent) >= REWRITTEN_SHARE * len(lines)
    return (
        [line.offset for line in absent]
        if (is_most and has_new_lines) or has_new_callee or has_shrunk
        else []
    )


def _is_included(outside: Outline) -> bool:
    """Inherited lines are scattered, and call nothing."""
    in_runs = sum(offset + 1 in outside.lines or offset + 2 in outside.lines for offset in outside.lines)
    return in_runs >= FEWEST_INCLUDED_LINES or bool(outside.offsets_by_callee())
