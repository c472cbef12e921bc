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


class Callees:
    def __init__(self, memory: Memory, instructions: InstructionSet) -> None:
        self._memory = memory
        self._instructions = instructions
        self._names: dict[int, str | None] = {}
        self._returns: dict[int, bool] = {}

    def name(self, ops: Sequence[Op], index: int) -> str | None:
        """The symbol that a call or a tail call ends up at. None if that is not fixed or has no name."""
        target = ops[index].target
        if target is None:
            slot = self._instructions.slot(ops, index)
            return None if slot is None else self._memory.bound_at(slot)
        if target not in self._names:
            self._names[target] = self._through_stubs(target)
        return self._names[target]

    def returns(self, ops: Sequence[Op], index: int) -> bool:
        """Whether control can come back from a call. When in doubt, it can."""
        name = self.name(ops, index)
        if name is None:
            return True
        if _NEVER_RETURNS.fullmatch(name):
            return False
        target = ops[index].target
        if target is None or self._memory.function_at(target) != name:
            target = self._memory.address_of(name)
        if target is None:
            return True
        if target not in self._returns:
            self._returns[target] = self._has_way_out(target)
        return self._returns[target]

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
