"""Decodes the functions of one file."""

from bisect import bisect_right
from collections.abc import Sequence

from samplecheck.programs.machine.aarch64 import AArch64
from samplecheck.programs.machine.callees import RETURN_THUNK, Callees
from samplecheck.programs.machine.ops import InstructionSet, Kind, Memory, Op
from samplecheck.programs.machine.x86 import X86

INSTRUCTION_SETS: dict[str, type[InstructionSet]] = {"EM_X86_64": X86, "EM_AARCH64": AArch64}


class Decoder:
    def __init__(self, memory: Memory, instructions: InstructionSet) -> None:
        self._memory = memory
        self._instructions = instructions
        self._callees = Callees(memory, instructions)

    def calls(
        self, extents: list[tuple[int, int]], boundaries: Sequence[int]
    ) -> list[tuple[int, str | None]]:
        """The address and the callee of each call and tail call."""
        ops = self._decode(extents, boundaries)
        calls = []
        for index, op in enumerate(ops):
            if op.kind in (Kind.CALL, Kind.JUMP, Kind.BRANCH):
                target = op.target
                inside = target is not None and any(start <= target < end for start, end in extents)
                if op.kind is Kind.CALL or not inside:
                    name = self._callees.name(ops, index)
                    if name != RETURN_THUNK and (op.kind is Kind.CALL or name or target):
                        calls.append((op.address, name))
        return calls

    def _decode(self, extents: list[tuple[int, int]], boundaries: Sequence[int]) -> list[Op]:
        ops: list[Op] = []
        for start, end in extents:
            code = self._memory.bytes_at(start, end - start)
            address, end = start, start + len(code)
            while address < end:
                decoded = self._instructions.decode(code[address - start :], address)
                if not decoded:
                    after = bisect_right(boundaries, address)
                    resume = min(boundaries[after], end) if after < len(boundaries) else end
                    decoded = [Op(address, resume - address, Kind.UNKNOWN)]
                ops += decoded
                address = ops[-1].end
        return ops
