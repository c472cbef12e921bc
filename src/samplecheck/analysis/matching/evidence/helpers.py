"""Evidence that lines have left their function for a new one that it calls: a helper, or its whole body."""

from functools import cache

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.alignment import best_run
from samplecheck.analysis.matching.evidence.shifts import propose_shifts, scorer_of
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import REWRITTEN, WAS_REWRITTEN
from samplecheck.model.changes import Side
from samplecheck.model.edit import Call
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of


def follow_into_helpers(comparison: Comparison, pairs: list[OutlinePair]) -> None:
    """Takes the lines that it follows out of the profile's outline, since they are other code's now."""
    weights = cache(comparison.functions.weights)
    callers = comparison.outlines.callers_of_new_functions() if pairs else set()
    for pair in pairs:
        proposal, has_found = pair.proposal, False
        if len(pair.function.definitions) > 1 or proposal.is_guess or not _has_lost_lines(pair):
            continue
        scores: dict[int, float] = {}
        for call, row in (
            () if callers.isdisjoint(pair.function.definitions) else _new_callees(comparison, pair)
        ):
            if proposal.change:
                goals = _by_source(comparison, pair, call, row)
            else:
                goals = _by_build(comparison, pair, call, row, scores := scores or _scores(comparison, pair))
            for offset, goal in goals.items():
                proposal.moved_out[offset] = call, goal
                pair.profiled.remove_line(offset)
            has_found |= bool(goals)
        if has_found and not proposal.change:
            proposal.doubtful.clear()
            proposal.is_unvouched = False
            propose_shifts(comparison, [pair], 1)
            _close_the_gap(comparison, pair)
        if proposal.moved_out:
            proposal.moves |= dict.fromkeys(proposal.moved_out, REWRITTEN)
            proposal.compared = sorted({*proposal.compared, *proposal.moved_out})
        if proposal.change and not proposal.rename:
            samples = {at: line.samples for at, line in pair.profiled.lines.items()}
            if proposal.change.is_rewritten(samples, weights()[pair.function.row]):
                proposal.weakness = WAS_REWRITTEN


def _close_the_gap(comparison: Comparison, pair: OutlinePair) -> None:
    """The lines after those that left follow the call, even if they are too few for an alignment."""
    proposal, scorer = pair.proposal, scorer_of(comparison, pair.code)
    last = max(proposal.moved_out)
    tail = [line for at, line in sorted(pair.profiled.lines.items()) if last < at < FIRST_WRAPPED_OFFSET]
    if not tail or any(line.offset in proposal.moves for line in tail):
        return
    shifts = (
        offset_of(proposal.moved_out[last][0].site) - last - gap for gap in range(tuning.CLOSING_BRACES + 1)
    )
    best = max((0, *shifts), key=lambda by: sum(scorer.score_at(line, line.offset + by) for line in tail))
    proposal.moves |= {line.offset: best for line in tail if best}


def _has_lost_lines(pair: OutlinePair) -> bool:
    return bool(pair.proposal.moves) or not pair.profiled.lines.keys() <= pair.code.lines.keys()


def _new_callees(comparison: Comparison, pair: OutlinePair) -> list[tuple[Call, int]]:
    """Those that it calls in one place and that the profile does not know, each with its definition."""
    common = comparison.outlines.callees.of_program
    new = [
        (call, rows[0])
        for call in comparison.outlines.calls_of(pair.function.name_in_build or "")
        if common(call.callee) not in pair.profiled.calls
        if len(rows := comparison.binder.definitions(call.callee)) == 1 and rows[0] not in comparison.claimed
    ]
    names = [call.callee for call, _ in new]
    return [(call, row) for call, row in new[: tuning.MAX_NAMESAKES] if names.count(call.callee) == 1]


def _by_source(comparison: Comparison, pair: OutlinePair, call: Call, row: int) -> dict[int, int]:
    from samplecheck.analysis.changes.line_map import lines_taken

    tracer, program, change = comparison.options.tracer, comparison.program, pair.proposal.change
    assert tracer and change
    start = tracer.start_in(program, row)
    if start is None or not start.file.hunks:
        return {}
    goals = lines_taken(change.before, change.after, change.new_offset, start.read(FIRST_WRAPPED_OFFSET))
    is_new = start.file.is_touched(Side.NEW, start.line, start.line + max(goals.values(), default=0))
    return {at: goal for at, goal in goals.items() if at in pair.profiled.lines and is_new}


def _scores(comparison: Comparison, pair: OutlinePair) -> dict[int, float]:
    """How well each line fits where it is, in their order."""
    own, proposal = scorer_of(comparison, pair.code), pair.proposal
    return {
        at: tuning.NO_CODE if proposal.moves.get(at) == REWRITTEN else own.score_at(line, proposal.now(at))
        for at, line in sorted(pair.profiled.lines.items())
        if 0 < at < FIRST_WRAPPED_OFFSET
    }


def _by_build(
    comparison: Comparison, pair: OutlinePair, call: Call, row: int, scores: dict[int, float]
) -> dict[int, int]:
    """Runs of lines that fit the callee far better, and stood where the call is now."""
    code = comparison.outlines.of_program(pair.function.with_definitions(comparison.program, [row]))
    other = scorer_of(comparison, code)
    lines = [pair.profiled.lines[at] for at in scores if at in pair.profiled.lines]
    goals: dict[int, int] = {}
    while lines:
        gain, shift, run = best_run(lines, [scores[line.offset] for line in lines], other)
        if gain <= tuning.CERTAIN_GAIN or not {line.offset + shift for line in run}.isdisjoint(
            goals.values()
        ):
            break
        goals |= {line.offset: line.offset + shift for line in run}
        lines = [line for line in lines if line.offset not in goals]
    if not goals:
        return {}
    above = max((at for at in pair.profiled.lines if at < min(goals)), default=0)
    # A helper ends as any function does. Where code follows its call, the last bare lines are that code.
    unexplained = sum(offset_of(call.site) < at < pair.function.end for at in pair.code.lines) - sum(
        line.offset > max(goals) for line in lines
    )
    for at in (
        sorted(goals, reverse=True)[: min(unexplained, len(goals) - 1)] if above and unexplained > 0 else ()
    ):
        if pair.profiled.lines[at].callees or any(pair.profiled.lines[at].discriminators):
            break
        del goals[at]
    is_in_their_place = min(above, pair.proposal.now(above)) <= offset_of(call.site) <= max(goals) + 1
    # Bare lines fit any function, so they must explain nearly all of it.
    shapes = {(at, goal): pair.profiled.lines[at] for at, goal in goals.items() if goal in code.lines}
    is_marked = any(
        line.callees.keys() & code.lines[goal].callees
        or any(line.discriminators & code.lines[goal].discriminators)
        for (_, goal), line in shapes.items()
    )
    is_all = len(shapes) >= max(tuning.ALIKE * len(code.lines.keys() - {0}), tuning.FEWEST_LINES_OF_A_HELPER)
    return goals if is_in_their_place and (is_marked or is_all) else {}
