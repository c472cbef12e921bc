"""Decodes the functions of one file."""

from bisect import bisect_right
from collections.abc import Sequence

from samplecheck.model.code import Cfg, Span
from samplecheck.model.names.suffixes import source_name
from samplecheck.programs.machine.aarch64 import AArch64
from samplecheck.programs.machine.blocks import build_cfg
from samplecheck.programs.machine.callees import RETURN_THUNK, Callees
from samplecheck.programs.machine.jump_tables import resolve_jumps
from samplecheck.programs.machine.listing import Extents, Listing
from samplecheck.programs.machine.ops import InstructionSet, Kind, Memory
from samplecheck.programs.machine.x86 import X86

INSTRUCTION_SETS: dict[str, type[InstructionSet]] = {"EM_X86_64": X86, "EM_AARCH64": AArch64}


class Decoder:
    def __init__(self, memory: Memory, instructions: InstructionSet) -> None:
        self._memory = memory
        self._instructions = instructions
        self._callees = Callees(memory, instructions)

    def calls(self, extents: Extents, boundaries: Sequence[int]) -> list[tuple[int, str | None]]:
        """The address and the callee of each call and tail call."""
        listing = Listing(self._memory, self._instructions, extents, boundaries)
        if self._computed_jumps(listing):
            # Only the whole flow of control tells an indirect tail call from a `switch`.
            self._connect(listing)
        return [(listing.ops[index].address, callee) for index, callee in self._calls(listing).items()]

    def cfg(self, extents: Extents, spans: Sequence[Span]) -> Cfg | None:
        """None if the file does not hold the code."""
        listing = Listing(self._memory, self._instructions, extents, [span.start for span in spans])
        if not listing.ops:
            return None
        self._connect(listing)
        return build_cfg(listing, spans, self._calls(listing))

    def _calls(self, listing: Listing) -> dict[int, str | None]:
        ops = listing.ops
        found = (
            index for index in listing.transfers if ops[index].kind is Kind.CALL or listing.leaves(index)
        )
        names = ((index, self._callees.name(ops, index)) for index in found)
        return {index: name and source_name(name) for index, name in names if name != RETURN_THUNK}

    def _computed_jumps(self, listing: Listing) -> list[int]:
        ops = listing.ops
        return [
            index
            for index in listing.transfers
            if ops[index].target is None
            and ops[index].kind is Kind.JUMP
            and self._callees.name(ops, index) is None
        ]

    def _connect(self, listing: Listing) -> None:
        """Add the edges that no instruction spells out, and drop those after calls that never return."""
        ops = listing.ops
        regions = sorted(pad for start, _ in listing.extents for pad in self._memory.landing_pads(start))
        for index, op in enumerate(ops):
            if op.kind is Kind.CALL:
                if not self._callees.returns(ops, index):
                    listing.final_calls.add(index)
                if after := bisect_right(regions, op.address, key=lambda region: region[0]):
                    _, end, pad = regions[after - 1]
                    if op.address < end and pad in listing.index_at:
                        listing.landing_pads[index] = listing.index_at[pad]
        if jumps := self._computed_jumps(listing):
            resolve_jumps(listing, self._memory, self._instructions, jumps)
