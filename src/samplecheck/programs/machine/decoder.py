"""Decodes the functions of one file: whom they call, and their basic blocks."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from samplecheck.model.code import Block, Cfg, Instruction, InstructionKind, Span
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.tables import ABSENT
from samplecheck.programs.elf.memory import ElfMemory
from samplecheck.programs.machine.aarch64 import AArch64
from samplecheck.programs.machine.jump_tables import resolve_jumps
from samplecheck.programs.machine.listing import (
    DISPATCH,
    Extents,
    InstructionSet,
    Kind,
    Listing,
    Op,
    is_filler,
)
from samplecheck.programs.machine.x86 import X86

INSTRUCTION_SETS: dict[str, type[InstructionSet]] = {"EM_X86_64": X86, "EM_AARCH64": AArch64}

# What -mretpoline, -mindirect-branch and -mharden-sls call in place of a register.
_INDIRECT_THUNK = re.compile(
    r"__(?:llvm_retpoline|llvm_lvi_thunk|x86_indirect|llvm_slsblr_thunk|call_indirect)"
)
# What -mfunction-return jumps to in place of returning.
_RETURN_THUNK = "__x86_return_thunk"
# How LLD and GNU ld name the stubs that extend the range of a branch.
_VENEER = re.compile(r"__AArch64\w*?Thunk_|__.+_veneer$")
_NEVER_RETURNS = re.compile(
    r"abort|_?exit|_Exit|quick_exit|(?:thrd|pthread)_exit|v?errx?|_{0,2}(?:sig)?longjmp(?:_chk)?"
    r"|__assert(?:_fail|_perror_fail|_func)?|__(?:stack_)?chk_fail(?:_local)?|__fortify_fail|_Unwind_Resume"
    r"|__cxa_(?:(?:re)?throw\w*|bad_cast|bad_typeid|call_unexpected|call_terminate)|__clang_call_terminate"
    r"|_ZSt9terminatev|_ZSt17rethrow_exception.*|_ZN?St(?:3__1)?\d+__(?:throw_|glibcxx_assert_fail|libcpp_verbose_abort).*"
)
# A longer function is taken to return, unread.
_LONGEST_ERROR_PATH = 4096
_STUB_BYTES = 24
_STUBS_IN_A_ROW = 3  # a veneer may lead to a PLT entry


class Decoder:
    def __init__(self, memory: ElfMemory, instructions: InstructionSet) -> None:
        self._memory = memory
        self._instructions = instructions
        self._names: dict[int, str | None] = {}
        self._has_return: dict[tuple[str, int | None], bool] = {}

    def calls(self, extents: Extents, boundaries: Sequence[int]) -> list[tuple[int, str | None, bool]]:
        """The address and the callee of each call and tail call, and whether it is conditional."""
        listing = Listing(self._memory.bytes_at, self._instructions, extents, boundaries)
        if self._computed_jumps(listing):
            # Only the whole flow of control tells an indirect tail call from a `switch`.
            self._connect(listing)
        calls = ((listing.ops[index], callee) for index, callee in self._calls(listing).items())
        return [(op.address, callee, op.kind is Kind.BRANCH) for op, callee in calls]

    def cfg(self, extents: Extents, spans: Sequence[Span]) -> Cfg | None:
        """None if the file does not hold the code."""
        listing = Listing(self._memory.bytes_at, self._instructions, extents, [span.start for span in spans])
        if not listing.ops:
            return None
        self._connect(listing)
        return _build_cfg(listing, spans, self._calls(listing))

    def _calls(self, listing: Listing) -> dict[int, str | None]:
        ops = listing.ops
        found = (
            index for index in listing.transfers if ops[index].kind is Kind.CALL or listing.leaves(index)
        )
        names = ((index, self._callee(ops, index)) for index in found)
        return {index: name and source_name(name) for index, name in names if name != _RETURN_THUNK}

    def _computed_jumps(self, listing: Listing) -> list[int]:
        ops = listing.ops
        return [
            index
            for index in listing.transfers
            if ops[index].target is None and ops[index].kind is Kind.JUMP and self._callee(ops, index) is None
        ]

    def _connect(self, listing: Listing) -> None:
        """Add the edges that no instruction spells out, and drop those after calls that never return."""
        ops = listing.ops
        regions = sorted(pad for start, _ in listing.extents for pad in self._memory.landing_pads(start))
        for index in listing.transfers:
            if (op := ops[index]).kind is Kind.CALL:
                if not self._returns(ops, index):
                    listing.final_calls.add(index)
                if regions and (after := bisect_right(regions, op.address, key=lambda region: region[0])):
                    _, end, pad = regions[after - 1]
                    if op.address < end and pad in listing.index_at:
                        listing.landing_pads[index] = listing.index_at[pad]
        if jumps := self._computed_jumps(listing):
            resolve_jumps(listing, self._memory, self._instructions, jumps)

    def _callee(self, ops: list[Op], index: int) -> str | None:
        """The symbol that a call or a tail call ends up at. None if that is not fixed or has no name."""
        target = ops[index].target
        if target is None:
            slot = self._instructions.slot(ops, index)
            return None if slot is None else self._memory.bound_at(slot)
        if target not in self._names:
            self._names[target] = self._through_stubs(target)
        return self._names[target]

    def _returns(self, ops: list[Op], index: int) -> bool:
        """Whether control can come back from a call. When in doubt, it can."""
        name = self._callee(ops, index)
        if name is None:
            return True
        call = name, ops[index].target
        if call not in self._has_return:
            start = call[1]
            if start is None or self._memory.function_at(start) != name:
                start = self._memory.symbols.addresses.get(name)
            may_return = not _NEVER_RETURNS.fullmatch(name)
            self._has_return[call] = may_return and (start is None or self._has_way_out(start))
        return self._has_return[call]

    def _has_way_out(self, start: int) -> bool:
        end = self._memory.function_end(start)
        if end is None or end - start > _LONGEST_ERROR_PATH:
            return True
        ops = self._instructions.decode(self._memory.bytes_at(start, end - start), start)
        if not ops or ops[-1].end < end:
            return True
        return any(
            op.kind in (Kind.RETURN, Kind.UNKNOWN)
            or (op.kind in (Kind.JUMP, Kind.BRANCH) and not start <= (op.target or end) < end)
            for op in ops
        ) or not any(op.kind in (Kind.CALL, Kind.TRAP) for op in ops)

    def _through_stubs(self, address: int | None) -> str | None:
        memory, instructions = self._memory, self._instructions
        for _ in range(_STUBS_IN_A_ROW):
            if address is None:
                break
            name = memory.function_at(address)
            if name is not None and not _VENEER.match(name):
                return None if _INDIRECT_THUNK.match(name) else name
            ops = instructions.decode(memory.bytes_at(address, _STUB_BYTES), address)
            last = next((i for i, op in enumerate(ops) if op.kind not in (Kind.PLAIN, Kind.PADDING)), None)
            if last is None or ops[last].kind is not Kind.JUMP:
                break
            if (slot := instructions.slot(ops, last)) is not None:
                if bound := memory.bound_at(slot):
                    return bound
                address = memory.pointer_at(slot)
            else:
                address = ops[last].target or instructions.stub_target(ops, last)
        return None


def _build_cfg(listing: Listing, spans: Sequence[Span], calls: dict[int, str | None]) -> Cfg:
    """`calls` has the callee of each instruction that is a call or a tail call."""
    ops = listing.ops
    runs = _runs(listing)
    block_of = {run.start: block for block, run in enumerate(runs)}
    starts, ends = [span.start for span in spans], [span.end for span in spans]

    def instructions(run: range) -> tuple[Instruction, ...]:
        found, last = [], ABSENT
        for index in run:
            address = ops[index].address
            span = (
                last
                if last != ABSENT and starts[last] <= address < ends[last]
                else bisect_right(starts, address) - 1
            )
            if span == ABSENT or address >= ends[span]:
                continue
            if index in calls:
                kind = InstructionKind.DIRECT_CALL if calls[index] else InstructionKind.INDIRECT_CALL
                found.append(Instruction(spans[span].stack, kind, calls[index]))
            elif span != last:
                found.append(Instruction(spans[span].stack))
                last = span
        return tuple(found)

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
                address=None if is_dispatch else ops[run.start].address,
                may_leave=bool(successors) and listing.leaves(run[-1]),
                is_dispatch=is_dispatch,
                addresses=() if is_dispatch else tuple([ops[index].address for index in run]),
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
