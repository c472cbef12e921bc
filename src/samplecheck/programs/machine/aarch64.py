"""AArch64. The bits of an instruction say where it leads, so few need the disassembler."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Final

from librt.strings import read_i32_le
from mypy_extensions import i64

from samplecheck.programs.machine.listing import Formula, Kind, Op

_WIDTH: Final = 4
_WORD_MASK: Final = 0xFFFFFFFF
# Branches, exceptions and system instructions have these bits. `udf` has none in its upper half.
_GROUP_MASK: Final = 0x1C000000
_CONTROL_GROUP: Final = 0x14000000
_LAST_UDF: Final = 0xFFFF
# Only `adrp` and the `ldr` of a literal bring a fixed address into play.
_ADRP_MASK: Final = 0x9F000000
_ADRP: Final = 0x90000000
_LDR_LITERAL_MASK: Final = 0xFF000000
_LDR_LITERAL: Final = 0x58000000


class _Encoding:
    def __init__(self, kind: Kind, mask: i64, bits: i64, offset_at: i64 = 0, offset_width: i64 = 0) -> None:
        self.kind = kind
        self.mask = mask
        self.bits = bits
        # The field that says how many instructions away its target is.
        self.offset_at = offset_at
        self.offset_width = offset_width

    def target(self, word: i64, address: int) -> int | None:
        if not self.offset_width:
            return None
        sign = i64(1) << (self.offset_width - 1)
        return address + _WIDTH * int((word >> self.offset_at & (2 * sign - 1) ^ sign) - sign)


_ENCODINGS: Final = [
    _Encoding(Kind.CALL, 0xFC000000, 0x94000000, 0, 26),  # bl
    _Encoding(Kind.JUMP, 0xFC000000, 0x14000000, 0, 26),  # b
    _Encoding(Kind.BRANCH, 0xFF000000, 0x54000000, 5, 19),  # b.cond and bc.cond
    _Encoding(Kind.BRANCH, 0x7E000000, 0x34000000, 5, 19),  # cbz and cbnz
    _Encoding(Kind.BRANCH, 0x7E000000, 0x36000000, 5, 14),  # tbz and tbnz
    _Encoding(Kind.BRANCH, 0x7E000000, 0x74000000, 5, 9),  # cbeq and the like
    _Encoding(Kind.JUMP, 0xFEFF0000, 0xD61F0000),  # br, also with pointer authentication
    _Encoding(Kind.CALL, 0xFEFF0000, 0xD63F0000),  # blr, likewise
    _Encoding(Kind.RETURN, 0xFFFF0000, 0xD65F0000),  # ret, likewise
    _Encoding(Kind.RETURN, 0xFFC0001F, 0x5500001F),  # retaasppc and retabsppc
    _Encoding(Kind.RETURN, 0xFFFF0000, 0xD69F0000),  # eret
    _Encoding(Kind.TRAP, 0xFFE0001F, 0xD4200000),  # brk
    _Encoding(Kind.PADDING, _WORD_MASK, 0xD503201F),  # nop
]
_TOKENS = re.compile(r"[^\s,#!\[\]]+")
_STUB_LENGTH = 5

_NUMBER = re.compile(r"-?(?:0x[0-9a-f]+|\d+)")
_REGISTER = re.compile(r"[xw]\d+")
# A stack slot counts as a register, so that a spilled value can be followed.
_SPILL = re.compile(r"(x\d+), (\[(?:sp|x29)(?:, #[-\w]+)?\])")
_ONLY_READ = ("st", "cmp", "cmn", "tst", "ccm")
_LOAD_WIDTHS = {"ldrb": 1, "ldrsb": 1, "ldrh": 2, "ldrsh": 2, "ldrsw": 4}
_EXTENSIONS = ("lsl", "uxt", "sxt")


@cache
def _disassembler() -> Any:
    import capstone

    return capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)


class AArch64:
    def decode(self, code: bytes, address: int) -> list[Op]:
        ops: list[Op] = []
        for at in range(i64(0), len(code) - _WIDTH + 1, _WIDTH):
            word = i64(read_i32_le(code, at)) & _WORD_MASK
            op = Op(address + int(at), _WIDTH, Kind.TRAP if word <= _LAST_UDF else Kind.PLAIN)
            op.word = word
            if word & _GROUP_MASK == _CONTROL_GROUP:
                for encoding in _ENCODINGS:
                    if word & encoding.mask == encoding.bits:
                        op.kind, op.target = encoding.kind, encoding.target(word, op.address)
                        break
            ops.append(op)
        return ops

    def spelled(self, op: Op) -> Op:
        return _spelled(op)

    def slot(self, ops: Sequence[Op], index: int) -> int | None:
        return _destination(ops, index, "ldr")

    def stub_target(self, ops: Sequence[Op], index: int) -> int | None:
        return _destination(ops, index, "add")

    def written(self, op: Op) -> str | None:
        if op.kind is Kind.CALL:
            return "x0"
        if op.kind is not Kind.PLAIN:
            return None
        if _spelled(op).mnemonic in ("str", "stur") and (spill := _SPILL.fullmatch(op.operands)):
            return spill[2]
        first = op.operands.partition(",")[0]
        if op.mnemonic.startswith(_ONLY_READ) or not _REGISTER.fullmatch(first):
            return None
        return _whole(first)

    def formula(self, op: Op) -> Formula | None:
        first, *sources = _TOKENS.findall(_spelled(op).operands) or [""]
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


def _spelled(op: Op) -> Op:
    if not op.mnemonic and op.word:
        code = int(op.word).to_bytes(_WIDTH, "little")
        for _, _, mnemonic, operands in _disassembler().disasm_lite(code, op.address):
            op.mnemonic, op.operands = mnemonic, operands
    return op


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
    above = ops[max(0, index - _STUB_LENGTH) : index]
    if not any(op.word & _ADRP_MASK == _ADRP or op.word & _LDR_LITERAL_MASK == _LDR_LITERAL for op in above):
        return None
    register = _spelled(ops[index]).operands.partition(",")[0]
    offset = None
    for op in reversed(above):
        written, *sources = _TOKENS.findall(_spelled(op).operands) or [""]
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
