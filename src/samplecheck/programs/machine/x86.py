"""x86-64, in capstone's Intel syntax."""

import re
from collections.abc import Sequence
from functools import cache

from samplecheck.programs.machine.listing import TRANSFERS, Formula, Kind, Op

_KINDS = {
    "call": Kind.CALL,
    "jmp": Kind.JUMP,
    "nop": Kind.PADDING,
    **dict.fromkeys(("loop", "loope", "loopne", "xbegin"), Kind.BRANCH),
    **dict.fromkeys(("ret", "retf", "retfq", "iretq", "sysretq", "ljmp"), Kind.RETURN),
    **dict.fromkeys(("ud0", "ud1", "ud2", "ud2b"), Kind.TRAP),
}
_RIP_RELATIVE = re.compile(r"\[rip(?: ([+-]) (\w+))?\]")

_REGISTERS = {
    name: f"r{core}"
    for core in ("ax", "bx", "cx", "dx", "si", "di", "bp", "sp")
    for name in (f"r{core}", f"e{core}", core, f"{core.removesuffix('x')}l")
} | {f"r{number}{width}": f"r{number}" for number in range(8, 16) for width in ("", "d", "w", "b")}
# A stack slot counts as a register, so that a spilled value can be followed.
_STACK_SLOT = re.compile(r"qword ptr \[r[sb]p(?: [+-] \w+)?\]")
_WIDTHS = {"byte": 1, "word": 2, "dword": 4, "qword": 8}
_ONLY_READ = frozenset(("cmp", "test", "push", "bt"))
_MOVES = frozenset(("mov", "movabs", "movzx", "movsx", "movsxd", "lea"))
_LOWEST_FIXED_ADDRESS = 0x10000  # Linux maps nothing below it

# The length of each VEX and EVEX prefix, and the bits of its second byte that select the opcode map.
_VECTOR_PREFIXES = {0xC5: (2, 0), 0xC4: (3, 0x1F), 0x62: (4, 0x07)}
_MAP_WITH_IMMEDIATES = 3
_MAP_1_IMMEDIATES = frozenset((0x70, 0x71, 0x72, 0x73, 0xC2, 0xC4, 0xC5, 0xC6))
_APX_MAP = 4
_LONGEST_INSTRUCTION = 15


class X86:
    def __init__(self, is_64_bit: bool = True) -> None:
        """Of 32-bit code, only `decode` is right."""
        import capstone

        self._capstone = capstone.Cs(
            capstone.CS_ARCH_X86, capstone.CS_MODE_64 if is_64_bit else capstone.CS_MODE_32
        )

    def decode(self, code: bytes, address: int) -> list[Op]:
        ops: list[Op] = []
        done = 0
        while done < len(code):
            for at, size, text, operands in self._capstone.disasm_lite(code[done:], address + done):
                mnemonic, kind = _classified(text)
                target = int(operands, 0) if kind in TRANSFERS and operands[:1].isdigit() else None
                ops.append(Op(at, size, kind, mnemonic, operands, target))
                done += size
            size = _vector_length(code[done : done + _LONGEST_INSTRUCTION])
            if size is None:
                break
            ops.append(Op(address + done, size, Kind.PLAIN))
            done += size
        return ops

    def spelled(self, op: Op) -> Op:
        return op

    def slot(self, ops: Sequence[Op], index: int) -> int | None:
        return _rip_relative(ops[index])

    def stub_target(self, ops: Sequence[Op], index: int) -> int | None:
        return None

    def written(self, op: Op) -> str | None:
        if op.kind is Kind.CALL:
            return "rax"
        if op.kind is not Kind.PLAIN or op.mnemonic in _ONLY_READ:
            return None
        return _register(op.operands.partition(",")[0])

    def formula(self, op: Op) -> Formula | None:
        first, _, second = op.operands.partition(", ")
        if op.kind is Kind.JUMP:
            return _operand(op, first)
        if op.mnemonic in _MOVES:
            return _operand(op, second)
        register = _register(first)
        if op.mnemonic == "add" and register and (added := _operand(op, second)) and not added.loaded_bytes:
            return added._replace(terms=((register, 1), *added.terms))
        return None


@cache
def _classified(text: str) -> tuple[str, Kind]:
    mnemonic = text.rpartition(" ")[2]  # without `notrack`, `bnd` or `repz`
    is_branch = mnemonic[0] == "j" and mnemonic != "jmp"
    return mnemonic, Kind.BRANCH if is_branch else _KINDS.get(mnemonic, Kind.PLAIN)


def _register(operand: str) -> str | None:
    return operand if _STACK_SLOT.fullmatch(operand) else _REGISTERS.get(operand)


def _operand(op: Op, operand: str) -> Formula | None:
    if register := _register(operand):
        return Formula(((register, 1),))
    width, _, inside = operand.removesuffix("]").rpartition("[")
    loaded_bytes = _WIDTHS.get(width.partition(" ")[0], 0)
    signed = op.mnemonic.startswith("movsx")
    if (address := _rip_relative(op)) is not None:
        return Formula((), address, True, loaded_bytes, signed)
    terms, constant = [], 0
    for part in inside.replace(" - ", " + -").split(" + "):
        name, _, scale = part.partition("*")
        if name in _REGISTERS:
            terms.append((_REGISTERS[name], int(scale or 1)))
        elif name.removeprefix("-")[:1].isdigit():
            constant = int(name, 0)
        else:
            return None
    # Without PIC an address is a plain number. A negative one is in a kernel.
    return Formula(tuple(terms), constant, abs(constant) >= _LOWEST_FIXED_ADDRESS, loaded_bytes, signed)


def _rip_relative(op: Op) -> int | None:
    found = _RIP_RELATIVE.search(op.operands)
    if found is None:
        return None
    return op.end + (int(found[1] + found[2], 0) if found[1] else 0)


def _vector_length(code: bytes) -> int | None:
    """The length of a VEX or EVEX instruction. Capstone lacks the newer ones, and none of them branches."""
    if not code or code[0] not in _VECTOR_PREFIXES:
        return None
    prefix, map_mask = _VECTOR_PREFIXES[code[0]]
    second, *_ = padded = code[1:].ljust(_LONGEST_INSTRUCTION, b"\0")
    opcode_map = second & map_mask if map_mask else 1
    if opcode_map == _APX_MAP:
        return None
    opcode, modrm, sib = padded[prefix - 1 : prefix + 2]
    mode, base = modrm >> 6, modrm & 7
    length = prefix + 2
    if mode != 3 and base == 4:
        length += 1
        base = sib & 7
    length += 1 if mode == 1 else 4 if mode == 2 or (mode == 0 and base == 5) else 0
    length += opcode_map == _MAP_WITH_IMMEDIATES or (opcode_map == 1 and opcode in _MAP_1_IMMEDIATES)
    return length if length <= len(code) else None
