"""Aligns a function's outline in the profile with its outline in the program.

Edits move whole runs of lines, so the shift is piecewise constant along the function. A Viterbi
search finds the run of shifts that explains the profile best. `tuning.py` has the scores.
"""

import math
from collections.abc import Container
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.outlines import Line, Outline
from samplecheck.model.location import FIRST_WRAPPED_OFFSET

_IMPOSSIBLE: Final = -1e18
# Where the evidence leaves open at which line a shift starts, the earlier line is the safer answer.
_TIE_BREAK: Final = 1e-6
# A table of lines has no more entries than this for each line with code.
_MOST_LINES_EACH: Final = 16


class Alignment:
    def __init__(self, moves: dict[int, int], gain: float, rests_on_one_key: bool, rivals: list[int]) -> None:
        # By the profile's offset: how far the line moved down. Unmoved lines are absent.
        self.moves = moves
        # How much better these moves explain the profile than no move at all.
        self.gain = gain
        # Whether all that speaks for them is a single line without code.
        self.rests_on_one_key = rests_on_one_key
        # The lines below the highest place at which a single edit explains the profile about as well.
        self.may_have_moved = rivals


class Scorer:
    """Scores a line of the profile against the lines of one function of the program."""

    def __init__(self, code: Outline, missing_callees: Container[str], is_complete: bool) -> None:
        """A complete profile lists the lines without samples too, so what it lacks is evidence."""
        self.code = code
        self.offsets_by_callee = code.offsets_by_callee()
        self._missing_callees = missing_callees
        # By offset. A search asks millions of times.
        last = max([offset for offset in code.lines if offset < FIRST_WRAPPED_OFFSET], default=0)
        self._lines: list[Line | None] = [None] * (min(last, _MOST_LINES_EACH * len(code.lines)) + 1)
        for line in code.lines.values():
            if line.offset < len(self._lines):
                self._lines[line.offset] = line
        self._has_lines: vec[bool] = vec[bool]([line is not None for line in self._lines])
        self._last: i64 = max(code.lines, default=0)
        self.is_complete = is_complete
        self.has_code = tuning.HAS_CODE_IN_COMPLETE_PROFILE if is_complete else tuning.HAS_CODE
        # One line is scored in many places in a row, and nearly all of them lack its callees.
        self._latest: Line | None = None
        self._are_all_missing = False
        self._is_called_once = False

    def _line(self, offset: i64) -> Line | None:
        if offset < len(self._lines):
            return self._lines[offset] if offset >= 0 else None
        return self.code.lines.get(offset) if offset <= self._last else None

    def has_line(self, offset: i64) -> bool:
        return (
            self._has_lines[offset] if 0 <= offset < len(self._has_lines) else self._line(offset) is not None
        )

    def bounds(self, lines: list[Line]) -> tuple[float, float]:
        """The score if no line moved, and one that no alignment can beat."""
        unmoved = best = 0.0
        above: Line | None = None
        for line in lines:
            unmoved += self.score(line, 0, above)
            evidence = tuning.SAME_DISCRIMINATOR * _few_bits(line.discriminator_bits >> 1)
            best += self.has_code + (tuning.MOST_EVIDENCE_OF_ONE_LINE if line.callees else evidence)
            above = line
        return unmoved, best

    def score(self, line: Line, shift: i64, above: Line | None) -> float:
        """`above` is the profile's previous line."""
        if shift and (line.offset == 0 or line.offset + shift <= 0):
            return _IMPOSSIBLE  # offsets count from the function's first line, so that one cannot move
        return self.score_at(line, line.offset + shift, above)

    def score_at(self, line: Line, offset: i64, above: Line | None = None) -> float:
        other = self._line(offset)
        if other is None:
            again = above is not None and not self.has_line(above.offset + offset - line.offset)
            return (tuning.NO_CODE_AGAIN if again else tuning.NO_CODE) + self._absence(line)
        evidence = self._discriminators(line, other) + self._callees(line, other)
        return self.has_code + min(evidence, tuning.MOST_EVIDENCE_OF_ONE_LINE)

    def _discriminators(self, line: Line, other: Line) -> float:
        profiled, found = line.discriminator_bits, other.discriminator_bits
        score = tuning.SAME_DISCRIMINATOR * _few_bits((profiled & found) >> 1)
        score += tuning.ABSENT_DISCRIMINATOR * _few_bits(profiled & ~found)
        if self.is_complete and found & ~profiled:
            score += tuning.EXTRA_DISCRIMINATOR
        return score

    def _callees(self, line: Line, other: Line) -> float:
        if not line.callees:
            has_inlinee = self.is_complete and other.real_calls < len(other.callees)
            return tuning.EXTRA_INLINEE if has_inlinee else 0.0
        if other.callees:
            fewest_lines = 0
            for callee in line.callees:
                if callee in other.callees:
                    lines = len(self.offsets_by_callee[callee])
                    fewest_lines = min(lines, fewest_lines) if fewest_lines else lines
            if fewest_lines:
                return tuning.SAME_CALLEE + math.log(len(self.code.lines) / fewest_lines)
        if line is not self._latest:
            self._latest = line
            self._are_all_missing = all(callee in self._missing_callees for callee in line.callees)
            self._is_called_once = any(len(self.offsets_by_callee.get(one, ())) == 1 for one in line.callees)
        # A missing callee may be the line's own under a new name.
        if other.calls_indirectly or (self._are_all_missing and other.callees):
            return tuning.POSSIBLE_CALLEE
        return self._absence(line) + (tuning.CALLED_ELSEWHERE if self._is_called_once else 0.0)

    def _absence(self, line: Line) -> float:
        if not line.callees:
            return 0.0
        return tuning.ABSENT_CALL if line.real_calls else tuning.ABSENT_INLINEE


def _few_bits(bits: i64) -> float:
    """The number of set bits, up to `tuning.MOST_DISCRIMINATORS`."""
    count: i64 = 0
    while bits and count < tuning.MOST_DISCRIMINATORS:
        bits &= bits - 1
        count += 1
    return float(count)


class _Table:
    """The score of each line under each of some shifts, of which the first is none."""

    def __init__(self, lines: list[Line], shifts: list[int], scorer: Scorer) -> None:
        self.lines = lines
        self.shifts: vec[i64] = vec[i64](shifts)
        self._scores: vec[float] = vec[float]([0.0] * (len(lines) * len(shifts)))
        self._offsets: vec[i64] = vec[i64]([line.offset for line in lines])
        self._scorer = scorer
        cell: i64 = 0
        above: Line | None = None
        for line in lines:
            for shift in self.shifts:
                self._scores[cell] = scorer.score(line, shift, above)
                cell += 1
            above = line

    def score(self, index: i64, state: i64) -> float:
        return self._scores[index * len(self.shifts) + state]

    def gap_above(self, index: i64) -> i64:
        return self._offsets[index] - (self._offsets[index - 1] if index else 0)

    def covered_lines(self, index: i64, before: i64, after: i64, lead: float) -> float:
        """Line `index` moves by `after`, so earlier ones that `before` put there or below lose their score.

        It stops counting once that has used up the `lead`.
        """
        count: i64 = -tuning.COVERED_FOR_FREE
        goal, each = self._offsets[index] + after, self._scorer.has_code
        for earlier in range(index - 1, max(index - tuning.MAX_COVERED_LINES, 0) - 1, -1):
            place = self._offsets[earlier] + before
            if place < goal or each * float(count) > lead:
                break
            count += self._scorer.has_line(place)
        return -each * float(max(count, 0))


def align(profiled: Outline, scorer: Scorer) -> Alignment:
    lines = [profiled.lines[offset] for offset in sorted(profiled.lines)]
    place_of_edit = tuning.EDIT_PER_LOG_LINES * math.log(float(max(len(lines), 1)))
    unmoved, best_possible = scorer.bounds(lines)
    if best_possible + place_of_edit + tuning.EDIT <= unmoved:
        return Alignment({}, 0.0, False, [])

    whole = table = _Table(lines, likely_shifts(lines, scorer), scorer)
    while True:
        moves, total = _search(table, place_of_edit)
        mistaken = _shifts_onto_taken_lines(profiled, scorer.code, moves)
        if not mistaken:
            break
        table = _Table(lines, [shift for shift in table.shifts if shift not in mistaken], scorer)

    absent = [offset for offset in moves if offset not in scorer.code.lines]
    has_callees = any(profiled.lines[offset].callees for offset in moves)
    # In a complete profile, a line with code that the profile lacks is a second observation.
    landed = [offset + shift for offset, shift in moves.items() if offset + shift in scorer.code.lines]
    has_more = (
        scorer.is_complete and len(moves) > 1 and any(offset not in profiled.lines for offset in landed)
    )
    gain, rests_on_one_key = total - unmoved, len(absent) <= 1 and not has_callees and not has_more
    is_edited = bool(moves) and not rests_on_one_key
    least = max(gain - tuning.RIVAL_MARGIN, 0.0) - place_of_edit
    return Alignment(moves, gain, rests_on_one_key, _below_one_edit(whole, least) if is_edited else [])


def _below_one_edit(table: _Table, least_gain: float) -> list[int]:
    """The lines below the highest place at which a single edit explains the profile with this gain."""
    first: i64 = len(table.lines)
    for state in range(1, i64(len(table.shifts))):
        gain = 0.0
        for index in range(i64(len(table.lines)) - 1, -1, -1):
            gain += table.score(index, state) - table.score(index, 0)
            may_do = index < first and gain + tuning.EDIT > least_gain
            if may_do and gain + _edit_score(0, table.shifts[state], table.gap_above(index)) > least_gain:
                first = index
    return [line.offset for line in table.lines[first:]]


def best_run(lines: list[Line], scores: list[float], other: Scorer) -> tuple[float, int, list[Line]]:
    """The run of lines that gains most over their `scores` in another function: its gain, shift and lines."""
    here = vec[float](scores)
    best, best_shift, run = 0.0, 0, slice(0)
    for shift in vec[i64](likely_shifts(lines, other)):
        gain, first = 0.0, i64(0)
        for index in range(i64(len(lines))):
            line = lines[index]
            gain += other.score_at(line, line.offset + shift) - here[index]
            if gain < 0 or line.offset + shift <= 0:
                gain, first = 0.0, index + 1
            elif gain > best or (gain == best and shift == best_shift):
                best, best_shift, run = gain, shift, slice(first, index + 1)
    return best, best_shift, lines[run]


def _search(table: _Table, place_of_edit: float) -> tuple[dict[int, int], float]:
    """The best moves, and their score."""
    lines, shifts = table.lines, table.shifts
    states: i64 = len(shifts)
    totals = vec[float]([_IMPOSSIBLE] * states)
    totals[0] = 0.0
    came_from = vec[i64]([0] * (len(lines) * states))
    for index in range(i64(len(lines))):
        gap, leader = table.gap_above(index), _best(totals)
        # Only two paths are worth switching from: the best so far, and the one that has not moved.
        leading, unmoved = totals[leader] + place_of_edit, totals[0] + place_of_edit
        for state in range(states):
            origin, total = state, totals[state]
            for is_second in range(i64(2 if leader else 1)):
                other, switched = (i64(0), unmoved) if is_second else (leader, leading)
                if switched + tuning.EDIT > total:
                    switched += _edit_score(shifts[other], shifts[state], gap)
                    if switched > total:
                        switched += table.covered_lines(index, shifts[other], shifts[state], switched - total)
                    if switched > total:
                        origin, total = other, switched
            came_from[index * states + state] = origin
            totals[state] = total + table.score(index, state) + (_TIE_BREAK if state else 0.0)

    state = _best(totals)
    best = totals[state]
    moves: dict[int, int] = {}
    for index in range(i64(len(lines)) - 1, -1, -1):
        if state:
            moves[lines[index].offset] = shifts[state]
        state = came_from[index * states + state]
    return moves, best


def _shifts_onto_taken_lines(profiled: Outline, code: Outline, moves: dict[int, int]) -> set[int]:
    """The shifts that mostly lead to lines which are in place themselves.

    An optimiser merges repeated code into one copy. The others' lines then fit that copy perfectly.
    """
    balance: dict[int, int] = {}
    for offset, shift in moves.items():
        if offset + shift in code.lines:
            is_taken = offset + shift in profiled.lines and offset + shift not in moves
            balance[shift] = balance.get(shift, 0) + (1 if is_taken else -1)
    # Lines that were deleted near the end look the same.
    last_shift = moves.get(max(profiled.lines), 0)
    if abs(last_shift) <= tuning.SMALL_SHIFT:
        balance.pop(last_shift, None)
    return {shift for shift, votes in balance.items() if votes > 0}


def _best(totals: vec[float]) -> i64:
    best: i64 = 0
    for state in range(i64(len(totals))):
        if totals[state] > totals[best]:
            best = state
    return best


def _edit_score(before: i64, after: i64, gap: i64) -> float:
    """The score of a new shift, `gap` lines below the last line that had the old one."""
    step = after - before
    score = tuning.EDIT + tuning.EDIT_PER_LOG_DISTANCE * math.log(float(step if step > 0 else -step))
    # Moving up further than the gap allows means that profiled lines were deleted or reordered.
    overlap = 1 - gap - step
    return (
        score + tuning.EDIT_PER_OVERLAP * float(min(overlap, tuning.LONGEST_OVERLAP))
        if overlap > 0
        else score
    )


def likely_shifts(lines: list[Line], scorer: Scorer) -> list[int]:
    """No shift first, then the shifts that most lines vote for, by their callees or by code nearby."""
    votes: dict[int, float] = {}
    code = scorer.code.lines
    for line in lines:
        if line.callees:
            for callee in line.callees:
                offsets = scorer.offsets_by_callee.get(callee)
                if offsets is not None and len(offsets) <= tuning.MAX_LINES_OF_ONE_CALLEE:
                    for offset in offsets:
                        shift = offset - line.offset
                        votes[shift] = votes.get(shift, 0.0) + float(len(lines)) / len(offsets)
    profiled = vec[i64]([line.offset for line in lines])
    for step in range(i64(-tuning.SMALL_SHIFT), tuning.SMALL_SHIFT + 1):
        landed: i64 = 0
        for offset in profiled:
            landed += scorer.has_line(offset + step)
        if landed:
            votes[step] = votes.get(step, 0.0) + float(landed)
    if lines and code:
        # Whatever was inserted, the function's last line usually has code.
        votes[max(code) - lines[-1].offset] = math.inf
    votes.pop(0, None)
    ranked = sorted([(-weight, abs(shift), shift) for shift, weight in votes.items()])
    return [0, *[shift for _, _, shift in ranked[: tuning.MAX_SHIFTS]]]
