"""Whom a call instruction calls."""

import re
from collections.abc import Sequence

from samplecheck.programs.machine.ops import InstructionSet, Kind, Memory, Op

# What -mretpoline, -mindirect-branch and -mharden-sls call in place of a register.
_INDIRECT_THUNK = re.compile(
    r"__(?:llvm_retpoline|llvm_lvi_thunk|x86_indirect|llvm_slsblr_thunk|call_indirect)"
)
# What -mfunction-return jumps to in place of returning.
RETURN_THUNK = "__x86_return_thunk"
# How LLD and GNU ld name the stubs that extend the range of a branch.
_VENEER = re.compile(r"__AArch64\w*?Thunk_|__.+_veneer$")
_STUB_BYTES = 24
_STUBS_IN_A_ROW = 3  # a veneer may lead to a PLT entry


class Callees:
    def __init__(self, memory: Memory, instructions: InstructionSet) -> None:
        self._memory = memory
        self._instructions = instructions
        self._names: dict[int, str | None] = {}

    def name(self, ops: Sequence[Op], index: int) -> str | None:
        """The symbol that a call or a tail call ends up at. None if that is not fixed or has no name."""
        target = ops[index].target
        if target is None:
            slot = self._instructions.slot(ops, index)
            return None if slot is None else self._memory.bound_at(slot)
        if target not in self._names:
            self._names[target] = self._through_stubs(target)
        return self._names[target]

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
