"""Evidence from the build's lines: which functions have runs of lines that moved, and where to."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.alignment import Alignment, Scorer, align
from samplecheck.analysis.matching.evidence.calls import add_unlisted_calls
from samplecheck.analysis.matching.evidence.merged import older_version
from samplecheck.analysis.matching.outlines import Line, Outline, OutlinePair
from samplecheck.analysis.matching.placement import REWRITTEN
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK, offset_of
from samplecheck.model.program import UNOPTIMISED
from samplecheck.model.targets import Gap

MAY_HAVE_MOVED = Gap(
    "ambiguous-lines",
    "they show signs of an edit, and a run of their lines fits about as well in another place",
    "let the source decide: `samplecheck lock` the profile with its build, or add --since",
)


def propose_shifts(comparison: Comparison, pairs: list[OutlinePair], among: int) -> None:
    """`pairs` were picked from `among` functions. The more have changed, the likelier each edit is."""
    parts = [_split(comparison, pair) for pair in pairs]
    scorers = [scorer_of(comparison, inside.code) for inside, _ in parts]
    alignments = [align(inside.profiled, one) for (inside, _), one in zip(parts, scorers, strict=True)]
    # The instances of a template are one edit, not many.
    certain = {
        (comparison.program.function_file[pair.function.definitions[0]].path, pair.function.start_lines[0])
        for pair, alignment in zip(pairs, alignments, strict=True)
        if alignment.gain > tuning.CERTAIN_GAIN and len(alignment.moves) > 1
    }
    for pair, (inside, outside), scorer, alignment in zip(pairs, parts, scorers, alignments, strict=True):
        function, proposal = pair.function, pair.proposal
        if _calls_traded_places(inside, alignment.moves):
            proposal.moves = {}
            continue
        if function.traits & UNOPTIMISED and (moves := _shift_after_deleted_call(inside)):
            proposal.moves = moves
        elif moves := _older_version(comparison, pair, inside, scorer):
            proposal.moves, proposal.is_merged = moves, True
        elif _is_convincing(alignment, len(certain), among) and not _is_one_cold_call(inside, alignment):
            proposal.moves = _settled(inside, scorer, alignment.moves)
            # One line that fits nowhere and displaces no other is just a line without code.
            lone, *others = proposal.moves.items() or [(0, 0)]
            if (
                not (others or lone[0] in pair.code.lines or function.traits & UNOPTIMISED)
                and lone[1] == REWRITTEN
            ):
                proposal.moves = {}
            proposal.is_unvouched = _is_unvouched(inside, proposal.moves)
            proposal.unsure = _unsure(inside.profiled, scorer, proposal.moves)
        else:
            own = set().union(*map(comparison.outlines.templates.own_offsets, function.definitions))
            proposal.moves = _shift_of_hot_lines(inside, own) or _rewritten_lines(pair, inside)
        proposal.doubt_lines(alignment.may_have_moved, MAY_HAVE_MOVED)
        if _is_included(outside.profiled):
            scorer = scorer_of(comparison, outside.code)
            included = align(outside.profiled, scorer)
            if included.gain > tuning.CERTAIN_GAIN:
                proposal.moves |= _settled(outside, scorer, included.moves)
            else:
                proposal.doubt_lines(_unanchored(outside, pair.code), MAY_HAVE_MOVED)
        if proposal.moves:
            proposal.compared = sorted({*inside.profiled.lines, *proposal.moves})
            _put_drifted_definition_first(comparison, pair)


def _older_version(
    comparison: Comparison, pair: OutlinePair, inside: OutlinePair, scorer: Scorer
) -> dict[int, int]:
    """A call that the debug information leaves out also seems to be in the profile once too often."""
    moves = older_version(inside, scorer.offsets_by_callee)
    if moves and not pair.has_all_calls:
        add_unlisted_calls(comparison, [pair])
        return older_version(inside, inside.code.offsets_by_callee())
    return moves


def _is_unvouched(pair: OutlinePair, moves: dict[int, int]) -> bool:
    """Whether only bare lines speak for the moves, and leave too much unexplained for an edit.

    A converter that loses an inline frame files the callee's lines under a caller that has not changed.
    """
    lines, code = pair.profiled.lines, pair.code.lines
    landed = {at: code[at + by] for at, by in moves.items() if at + by in code}
    if any(
        lines[at].callees.keys() & now.callees.keys() or any(lines[at].discriminators & now.discriminators)
        for at, now in landed.items()
    ):
        return False
    stray = [at for at, line in lines.items() if line.samples and at and at + moves.get(at, 0) not in code]
    comes_back = any(
        line.callees and at not in moves and at in code
        for at, line in lines.items()
        if at > min(moves, default=at)
    )
    return bool(landed) and len(stray) > (0 if comes_back else 2) * len(landed) and len(stray) > 1


def _unsure(profiled: Outline, scorer: Scorer, moves: dict[int, int]) -> set[int]:
    """The moved lines without code, and those at the top of a run that fit as well with the run above."""
    unsure = set()
    shift = above = 0
    for offset in sorted(profiled.lines):
        line, lines = profiled.lines[offset], moves.get(offset, 0)
        if lines == REWRITTEN:
            continue
        if lines != shift:
            above, shift = shift, lines
        if above != shift and scorer.score_at(line, offset + shift) > scorer.score_at(line, offset + above):
            above = shift
        if shift and (above != shift or not scorer.has_line(offset + shift)):
            unsure.add(offset)
    return unsure


def _unanchored(outside: OutlinePair, code: Outline) -> Iterator[int]:
    """The runs of included lines in which a sampled line has no code, and a small shift would give all some.

    Such a run moves by itself, and no first line shows where it belongs.
    """
    lines = outside.profiled.lines
    runs: list[list[int]] = []
    for offset in sorted(lines):
        if not runs or offset - runs[-1][-1] > tuning.GAP_IN_A_RUN:
            runs.append([])
        runs[-1].append(offset)
    shifts = range(-tuning.GAP_IN_A_RUN, tuning.GAP_IN_A_RUN + 1)
    for run in (run for run in runs if len(run) >= tuning.FEWEST_INCLUDED_LINES):
        heavy = tuning.HEAVY_SHARE * max(lines[offset].samples for offset in run)
        absent = [index for index, at in enumerate(run) if lines[at].samples > heavy and at not in code.lines]
        tail = run[absent[0] :] if absent else []
        fits = (all((at + by) & OFFSET_MASK in code.lines for at in tail) for by in shifts)
        if len(tail) >= tuning.FEWEST_INCLUDED_LINES and any(fits):
            yield from run


def scorer_of(comparison: Comparison, code: Outline) -> Scorer:
    return Scorer(code, comparison.outlines.callees.missing, comparison.lists_cold_lines)


def find_end(comparison: Comparison, pair: OutlinePair) -> int:
    """The offset at which the next function of the file starts. It is noted in the function too."""
    function = pair.function
    # A lambda starts inside its function, but a call on a later line shows that the function goes on.
    last_call = pair.code.last_call()
    end = 0
    for definition, start in zip(function.definitions, function.start_lines, strict=True):
        starts = comparison.outlines.templates.starts_beside(definition)
        after = bisect_right(starts, start + last_call)
        end = max(end, starts[after] - start if after < len(starts) else FIRST_WRAPPED_OFFSET)
    function.end = min(end, FIRST_WRAPPED_OFFSET)
    return end


def _split(comparison: Comparison, pair: OutlinePair) -> tuple[OutlinePair, OutlinePair]:
    """The function's own lines, and those that move apart from them.

    The others come from `#include` or `#line`, or an instruction has inherited them from a neighbour.
    """
    function, end = pair.function, find_end(comparison, pair)
    # The function may have been longer when it was profiled.
    profiled = pair.profiled.split(min(max(end, pair.profiled.last_call()) + end + 1, FIRST_WRAPPED_OFFSET))
    sides = zip(profiled, pair.code.split(function.end), strict=True)
    inside, outside = (OutlinePair(function, *both, pair.proposal) for both in sides)
    return inside, outside


def _settled(pair: OutlinePair, scorer: Scorer, moves: dict[int, int]) -> dict[int, int]:
    """No line moves past the function's last, and of two that land on one, the worse fit was deleted.

    If most of the moved lines then fit nowhere, the others fit by chance, and all were rewritten.
    """
    code = pair.code.lines
    last = max(code, default=0)
    # The optimiser often leaves no code on the two braces. The first belongs to the signature.
    closing = pair.profiled.lines[max(pair.profiled.lines)]
    goal = closing.offset + moves.get(closing.offset, 0)
    if not closing.callees and last < goal <= last + tuning.CLOSING_BRACES and goal < pair.function.end:
        last = goal
    if moves.get(1, 0) > 0 and code.keys().isdisjoint((1, 1 + moves[1])):
        del moves[1]
    moves |= _steps(pair.profiled, scorer, moves)
    landing: defaultdict[int, list[int]] = defaultdict(list)
    for offset in sorted(pair.profiled.lines):
        landing[offset + moves.get(offset, 0)].append(offset)
    for goal, offsets in landing.items():
        if len(offsets) > 1 or (goal > last and offsets[0] in moves):
            best = max(offsets, key=lambda offset: scorer.score_at(pair.profiled.lines[offset], goal))
            moves |= {offset: REWRITTEN for offset in offsets if offset != best or goal > last}
    fitting = [at for at, lines in moves.items() if scorer.score_at(pair.profiled.lines[at], at + lines) > 0]
    return moves if 2 * len(fitting) >= len(moves) - 1 else dict.fromkeys(moves, REWRITTEN)


def _put_drifted_definition_first(comparison: Comparison, pair: OutlinePair) -> None:
    """Reports name the first of several static functions that share a name."""
    function = pair.function
    if len(function.definitions) > 1:
        new_offsets = set(map(pair.proposal.now, pair.proposal.moves))

        def moved_lines_in(definition: int) -> int:
            keys = comparison.outlines.templates.keys(definition, function.traits)
            return len(new_offsets.intersection(map(offset_of, keys)))

        function.define(comparison.program, sorted(function.definitions, key=moved_lines_in, reverse=True))


def _is_convincing(alignment: Alignment, certain: int, among: int) -> bool:
    """Weak evidence counts for more in a build in which many functions have certainly changed."""
    if certain < tuning.EDITS_OF_A_BUSY_BUILD and alignment.rests_on_one_key:
        return False
    needed = max(0.0, math.log((among - certain + 1) / (certain + 0.5)) - tuning.PRIOR_ALLOWANCE)
    return bool(alignment.moves) and alignment.gain > needed


def _steps(profiled: Outline, scorer: Scorer, moves: dict[int, int]) -> dict[int, int]:
    """Two insertions close together read as one. A line between them shows by its discriminators."""
    steps = {}
    for upper, lower in pairwise(sorted(profiled.lines)):
        before, after = moves.get(upper, 0), moves.get(lower, 0)
        for offset in (upper, lower) if 1 < after - before <= tuning.SMALL_SHIFT else ():
            line = profiled.lines[offset]
            scores = {shift: scorer.score_at(line, offset + shift) for shift in range(before, after + 1)}
            best = max(scores, key=scores.__getitem__)
            if (
                any(line.discriminators)
                and offset
                and scores[best] > scores[moves.get(offset, 0)] + tuning.SAME_DISCRIMINATOR
            ):
                steps[offset] = best
    return {offset: shift for offset, shift in steps.items() if shift}


def _is_one_cold_call(pair: OutlinePair, alignment: Alignment) -> bool:
    """A call that never ran can take the line of the code that the optimiser merged it with."""
    line, *others = (pair.profiled.lines[offset] for offset in alignment.moves)
    return not others and not line.samples and all(line.callees.values())


def _rewritten_lines(pair: OutlinePair, inside: OutlinePair) -> dict[int, int]:
    """An optimiser only takes lines away. So a rewrite also shows in new code, or in a shorter function."""
    profiled, code = pair.profiled, inside.code
    lines = [line for line in profiled.lines.values() if 0 < line.offset < FIRST_WRAPPED_OFFSET]
    absent = [line for line in lines if line.offset not in pair.code.lines]
    most = tuning.REWRITTEN_SHARE * sum(line.samples for line in profiled.lines.values())
    if len(absent) < 2 or sum(line.samples for line in absent) <= most:
        return {}
    has_new_lines = len(code.lines.keys() - profiled.lines.keys() - {0}) >= 2
    has_new_callee = bool(pair.code.calls.keys() - profiled.calls.keys())
    has_shrunk = (
        sum(line.offset >= pair.function.end and line.offset in inside.profiled.lines for line in absent) >= 2
    )
    is_most = len(absent) >= tuning.REWRITTEN_SHARE * len(lines)
    is_rewritten = (is_most and has_new_lines) or has_new_callee or has_shrunk
    return {line.offset: REWRITTEN for line in absent if is_rewritten}


def _is_included(outside: Outline) -> bool:
    """Whether these lines come from `#include` or `#line`. Inherited ones are scattered, and call nothing."""
    in_runs = sum(offset + 1 in outside.lines or offset + 2 in outside.lines for offset in outside.lines)
    return in_runs >= tuning.FEWEST_INCLUDED_LINES or bool(outside.offsets_by_callee())


def _calls_traded_places(pair: OutlinePair, moves: dict[int, int]) -> bool:
    """Whether these moves are only calls that swapped lines, which is better told as a wrong callee."""
    profiled, code = pair.profiled.lines, pair.code.lines
    landed = {offset: lines for offset, lines in moves.items() if offset + lines in code}
    if not landed or not all(profiled[at].callees and at in code and code[at].callees for at in landed):
        return False
    last = max(profiled)
    goes_both_ways = min(landed.values()) < 0 < max(landed.values())
    ends_in_place = last not in landed and last in code
    misses_a_call = any(
        profiled[offset].callees.keys().isdisjoint(code[offset + lines].callees)
        for offset, lines in landed.items()
    )
    are_all_wrong = all(profiled[at].callees.keys().isdisjoint(code[at].callees) for at in landed)
    collides = any(
        offset + lines in profiled and offset + lines not in moves for offset, lines in landed.items()
    )
    return are_all_wrong and (goes_both_ways or ends_in_place or misses_a_call or collides)


def _shift_of_hot_lines(pair: OutlinePair, own: set[int]) -> dict[int, int]:
    """For a function that has too few sampled lines for an alignment to be sure of.

    A heavy line has no code, and one shift of the function's last lines puts every key in its place.
    `own` are the offsets that the function has by itself, without other instances of its template.
    """
    profiled = pair.profiled.lines
    code = {offset: line for offset, line in pair.code.lines.items() if offset in own}
    last = min(profiled, default=0) + tuning.LONGEST_SHORT_FUNCTION
    lines = [profiled[offset] for offset in sorted(profiled) if offset < last]
    absent = [line for line in lines if line.offset and line.offset not in code]
    if sum(line.samples for line in absent) < max(
        tuning.HEAVY_SHARE * sum(line.samples for line in lines), tuning.FEWEST_HEAVY_SAMPLES
    ):
        return {}
    for shift in sorted(range(-tuning.SMALL_SHIFT, tuning.SMALL_SHIFT + 1), key=abs):
        # From the first absent line upward, since the edit may lie above lines that fit by chance.
        for first in range(lines.index(absent[0]), -1, -1):
            above, tail = lines[:first], lines[first:]
            if not all(line.offset and _fits(line, code.get(line.offset + shift)) for line in tail):
                break
            keeps_order = tail[0].offset + shift > (above[-1].offset if above else 0)
            if keeps_order and any(line.offset + shift not in profiled for line in tail):
                return {line.offset: shift for line in tail}
    return {}


def _shift_after_deleted_call(pair: OutlinePair) -> dict[int, int]:
    """In unoptimised code, a call that is gone and a later line without code show a deleted statement."""
    code, called = pair.code.lines, pair.code.offsets_by_callee()
    lines = [line for offset, line in sorted(pair.profiled.lines.items()) if offset]
    deleted = next((one for one in lines if one.callees and one.callees.keys().isdisjoint(called)), None)
    tail = [line for line in lines if deleted and line.offset > deleted.offset]
    above = lines[: len(lines) - len(tail) - 1]
    if (
        deleted
        and any(line.offset not in code for line in tail)
        and all(_fits(line, code.get(line.offset)) for line in above)
    ):
        for shift in range(-1, max(deleted.offset - tail[0].offset, -tuning.SMALL_SHIFT) - 1, -1):
            if all(_fits(line, code.get(line.offset + shift)) for line in tail):
                return {deleted.offset: REWRITTEN} | {line.offset: shift for line in tail}
    return {}


def _fits(line: Line, now: Line | None) -> bool:
    if now is None or not line.discriminators <= now.discriminators:
        return False
    if not line.callees:
        return False not in now.callees.values()  # or the profile would have what is inlined there
    return line.callees.keys() <= now.callees.keys() or now.calls_indirectly
