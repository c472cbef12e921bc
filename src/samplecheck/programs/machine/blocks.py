"""Cuts a listing into basic blocks."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from samplecheck.model.code import Block, Cfg, Instruction, InstructionKind, Span
from samplecheck.programs.machine.listing import DISPATCH, Listing, is_filler
from samplecheck.programs.machine.ops import Kind


def build_cfg(listing: Listing, spans: Sequence[Span], calls: dict[int, str | None]) -> Cfg:
    """`calls` has the callee of each instruction that is a call or a tail call."""
    ops = listing.ops
    runs = _runs(listing)
    block_of = {run.start: block for block, run in enumerate(runs)}
    starts = [span.start for span in spans]

    def instructions(run: range) -> tuple[Instruction, ...]:
        found: dict[tuple[int, InstructionKind, str | None], None] = {}
        for index in run:
            span = bisect_right(starts, ops[index].address) - 1
            if span >= 0 and ops[index].address < spans[span].end:
                callee = calls.get(index)
                call = InstructionKind.DIRECT_CALL if callee else InstructionKind.INDIRECT_CALL
                found[span, call if index in calls else InstructionKind.PLAIN, callee] = None
        return tuple(Instruction(spans[span].stack, kind, callee) for span, kind, callee in found)

    unlikely = {block_of[pad] for pad in listing.landing_pads.values()}
    unlikely.update(
        block
        for block, run in enumerate(runs)
        if run[-1] in listing.final_calls or ops[run[-1]].kind is Kind.TRAP
    )
    blocks = []
    for run in runs:
        is_dispatch = ops[run.start] is DISPATCH
        successors = tuple(block_of[index] for index in listing.successors(run[-1]))
        blocks.append(
            Block(
                instructions(run),
                successors,
                frozenset(unlikely.intersection(successors) if len(successors) > 1 else ()),
                label=None,
                address=None if is_dispatch else ops[run.start].address,
                may_leave=bool(successors) and listing.leaves(run[-1]),
                is_dispatch=is_dispatch,
            )
        )
    return Cfg(tuple(blocks), undecoded=tuple(op.address for op in ops if op.kind is Kind.UNKNOWN))


def _runs(listing: Listing) -> list[range]:
    """The instructions of each block. Padding that never runs is in none."""
    ops = listing.ops
    targets = {0, *listing.landing_pads.values(), *listing.orphans()}.union(*listing.jumps.values())
    cuts = targets | {len(ops)}
    for index, op in enumerate(ops):
        if op.kind is Kind.BRANCH or index in listing.landing_pads or not listing.runs_on(index):
            cuts.add(index + 1)
    runs: list[range] = []
    for first, end in pairwise(sorted(cuts)):
        follows = bool(runs) and runs[-1].stop == first and listing.runs_on(first - 1)
        if follows or first in targets or not all(map(is_filler, ops[first:end])):
            runs.append(range(first, end))
    return runs
