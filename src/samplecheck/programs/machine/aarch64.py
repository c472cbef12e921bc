"""AArch64."""

import re
from collections.abc import Sequence

import capstone

from samplecheck.programs.machine.listing import TRANSFERS, Formula, Kind, Op

_WIDTH = 4
_KINDS = {
    "nop": Kind.PADDING,
    **dict.fromkeys(("bl", "blr", "blraa", "blraaz", "blrab", "blrabz"), Kind.CALL),
    **dict.fromkeys(("b", "br", "braa", "braaz", "brab", "brabz"), Kind.JUMP),
    **dict.fromkeys(("cbz", "cbnz", "tbz", "tbnz"), Kind.BRANCH),
    **dict.fromkeys(("ret", "retaa", "retab", "eret"), Kind.RETURN),
    **dict.fromkeys(("brk", "udf"), Kind.TRAP),
}
_TOKENS = re.compile(r"[^\s,#!\[\]]+")
_STUB_LENGTH = 5

_NUMBER = re.compile(r"-?(?:0x[0-9a-f]+|\d+)")
_REGISTER = re.compile(r"[xw]\d+")
# A stack slot counts as a register, so that a spilled value can be followed.
_SPILL = re.compile(r"(x\d+), (\[(?:sp|x29)(?:, #[-\w]+)?\])")
_ONLY_READ = ("st", "cmp", "cmn", "tst", "ccm")
_LOAD_WIDTHS = {"ldrb": 1, "ldrsb": 1, "ldrh": 2, "ldrsh": 2, "ldrsw": 4}
_EXTENSIONS = ("lsl", "uxt", "sxt")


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
                    int(operands.rpartition("#")[2], 0) if kind in TRANSFERS and "#" in operands else None
                )
                ops.append(Op(at, _WIDTH, kind, mnemonic, operands, target))
            if len(ops) * _WIDTH == done:
                ops.append(Op(address + done, _WIDTH, Kind.UNKNOWN))
        return ops

    def slot(self, ops: Sequence[Op], index: int) -> int | None:
        return _destination(ops, index, "ldr")

    def stub_target(self, ops: Sequence[Op], index: int) -> int | None:
        return _destination(ops, index, "add")

    def written(self, op: Op) -> str | None:
        if op.kind is Kind.CALL:
            return "x0"
        if op.mnemonic in ("str", "stur") and (spill := _SPILL.fullmatch(op.operands)):
            return spill[2]
        first = op.operands.partition(",")[0]
        if op.kind is not Kind.PLAIN or op.mnemonic.startswith(_ONLY_READ) or not _REGISTER.fullmatch(first):
            return None
        return _whole(first)

    def formula(self, op: Op) -> Formula | None:
        first, *sources = _TOKENS.findall(op.operands) or [""]
        if op.kind is Kind.JUMP:
            return Formula(((first, 1),))
        if spill := _SPILL.fullmatch(op.operands):
            return Formula(((first if op.mnemonic.startswith("st") else spill[2], 1),))
        if op.mnemonic in ("adr", "adrp"):
            return Formula(constant=int(sources[0], 0), is_address=True)
        if op.mnemonic in ("add", "mov"):
            return _sum(sources)
        width = (8 if first.startswith("x") else 4) if op.mnemonic == "ldr" else _LOAD_WIDTHS.get(op.mnemonic)
        if width and (address := _sum(sources)):
            return address._replace(loaded_bytes=width, signed=op.mnemonic.startswith("ldrs"))
        return None


def _whole(register: str) -> str:
    return f"x{register[1:]}"


def _sum(operands: list[str]) -> Formula | None:
    """Registers and a number; the last of them may be extended and shifted."""
    shift, signed = 0, False
    for index, operand in enumerate(operands):
        if operand.startswith(_EXTENSIONS):
            shift, signed = sum(int(n, 0) for n in operands[index + 1 :]), operand.startswith("sxt")
            operands = operands[:index]
            break
    terms, constant = [], 0
    for index, operand in enumerate(operands):
        scale = 1 << shift if index == len(operands) - 1 else 1
        if _REGISTER.fullmatch(operand):
            terms.append((_whole(operand), scale))
        elif _NUMBER.fullmatch(operand):
            constant = int(operand, 0) * scale
        else:
            return None
    return Formula(tuple(terms), constant, signed=signed)


def _destination(ops: Sequence[Op], index: int, last_step: str) -> int | None:
    """Follow `adrp` and then `ldr` or `add` to the register that `ops[index]` goes through."""
    register = _TOKENS.findall(ops[index].operands)[0]
    offset = None
    for op in reversed(ops[max(0, index - _STUB_LENGTH) : index]):
        written, *sources = _TOKENS.findall(op.operands) or [""]
        if written != register:
            continue
        numbers = [int(source, 0) for source in sources if _NUMBER.fullmatch(source)]
        if offset is not None:
            return numbers[0] + offset if op.mnemonic == "adrp" else None
        if op.mnemonic != last_step or len(sources) > len(numbers) + 1:
            return None
        if len(sources) == len(numbers):
            return numbers[0]
        register, offset = sources[0], sum(numbers)
    return None
