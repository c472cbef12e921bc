"""AArch64."""

import re
from collections.abc import Sequence

import capstone

from samplecheck.programs.machine.ops import Kind, Op

_WIDTH = 4
_KINDS = {
    "nop": Kind.PADDING,
    **dict.fromkeys(("bl", "blr", "blraa", "blraaz", "blrab", "blrabz"), Kind.CALL),
    **dict.fromkeys(("b", "br", "braa", "braaz", "brab", "brabz"), Kind.JUMP),
    **dict.fromkeys(("cbz", "cbnz", "tbz", "tbnz"), Kind.BRANCH),
    **dict.fromkeys(("ret", "retaa", "retab", "eret"), Kind.RETURN),
    **dict.fromkeys(("brk", "udf"), Kind.TRAP),
}
_TRANSFERS = (Kind.CALL, Kind.JUMP, Kind.BRANCH)
_TOKENS = re.compile(r"[^\s,#\[\]]+")
_STUB_LENGTH = 5


class AArch64:
    def __init__(self) -> None:
        self._capstone = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)

    def decode(self, code: bytes, address: int) -> list[Op]:
        ops: list[Op] = []
        while len(code) - len(ops) * _WIDTH >= _WIDTH:
            done = len(ops) * _WIDTH
            for at, _, mnemonic, operands in self._capstone.disasm_lite(code[done:], address + done):
                kind = Kind.BRANCH if mnemonic.startswith(("b.", "bc.")) else _KINDS.get(mnemonic, Kind.PLAIN)
                target = (
                    int(operands.rpartition("#")[2], 0) if kind in _TRANSFERS and "#" in operands else None
                )
                ops.append(Op(at, _WIDTH, kind, mnemonic, operands, target))
            if len(ops) * _WIDTH == done:
                ops.append(Op(address + done, _WIDTH, Kind.UNKNOWN))
        return ops

    def slot(self, ops: Sequence[Op], index: int) -> int | None:
        return _destination(ops, index, "ldr")

    def stub_target(self, ops: Sequence[Op], index: int) -> int | None:
        return _destination(ops, index, "add")


def _destination(ops: Sequence[Op], index: int, last_step: str) -> int | None:
    """Follow `adrp` and then `ldr` or `add` to the register that `ops[index]` goes through."""
    register = _TOKENS.findall(ops[index].operands)[0]
    offset = None
    for op in reversed(ops[max(0, index - _STUB_LENGTH) : index]):
        written, *sources = _TOKENS.findall(op.operands) or [""]
        if written != register:
            continue
        numbers = [int(source, 0) for source in sources if source[0].isdigit()]
        if offset is not None:
            return numbers[0] + offset if op.mnemonic == "adrp" else None
        if op.mnemonic != last_step or len(sources) > len(numbers) + 1:
            return None
        if len(sources) == len(numbers):
            return numbers[0]
        register, offset = sources[0], sum(numbers)
    return None
