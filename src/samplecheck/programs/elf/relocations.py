"""Applies the relocations of an object file that debug information and direct calls need."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Literal

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import LEB_BITS, LEB_MORE, Cursor
from samplecheck.programs.elf.headers import ElfHeader, SectionHeader, rows


class _Effect(Enum):
    SET = auto()
    # Where the linker may still shorten code, a distance is the sum of an ADD and a SUB.
    ADD = auto()
    SUB = auto()
    RELATIVE = auto()
    RELATIVE_WORDS = auto()


# In place of a number of bits: a ULEB128 number, which keeps its length.
_ULEB = 0
_LONGEST_LEB = 10

# pyelftools has no name for SHT_CREL. LLVM gives it this number until the generic ABI assigns one.
_COMPACT = str(0x40000014)
TABLE_TYPES = ("SHT_REL", "SHT_RELA", _COMPACT)
# The header of a compact table: a count, a flag for addends, and by how many bits offsets are shifted.
_COUNT_SHIFT = 3
_SHIFT_MASK = 3
# The flags of a compact entry say which fields differ from those of the entry before.
_NEW_SYMBOL, _NEW_TYPE, _ADDEND = 1, 2, 4
_FIELD_RANGE = 1 << 32

_Rules = dict[int, tuple[_Effect, int]]


def _rules(bits_by_type: dict[int, int], effect: _Effect = _Effect.SET) -> _Rules:
    return {kind: (effect, bits) for kind, bits in bits_by_type.items()}


_SPARC = _rules({3: 32, 23: 32, 32: 64, 54: 64})
# The numbers are those of each processor's ABI supplement. Debug sections have other types
# only in the locations of thread-local variables.
RULES: dict[str, _Rules] = {
    "EM_386": _rules({1: 32}),
    "EM_68K": _rules({1: 32}),
    "EM_AARCH64": _rules({257: 64, 258: 32})
    | _rules({261: 32}, _Effect.RELATIVE)
    | _rules({282: 26, 283: 26}, _Effect.RELATIVE_WORDS),
    "EM_AMDGPU": _rules({3: 64, 6: 32}),
    "EM_ARM": _rules({2: 32}),
    "EM_AVR": _rules({1: 32, 4: 16}),
    "EM_BPF": _rules({2: 64, 3: 32}),
    "EM_CUDA": _rules({1: 32, 2: 64}),
    "EM_LOONGARCH": _rules({1: 32, 2: 64})
    | _rules({47: 8, 48: 16, 49: 24, 50: 32, 51: 64, 105: 6, 107: _ULEB}, _Effect.ADD)
    | _rules({52: 8, 53: 16, 54: 24, 55: 32, 56: 64, 106: 6, 108: _ULEB}, _Effect.SUB),
    "EM_MIPS": _rules({2: 32, 18: 64}),
    "EM_MSP430": _rules({1: 32, 5: 16}),
    "EM_PPC": _rules({1: 32, 24: 32}),
    "EM_PPC64": _rules({1: 32, 24: 32, 38: 64, 43: 64}),
    "EM_QDSP6": _rules({6: 32}),
    "EM_RISCV": _rules({1: 32, 2: 64, 53: 6, 54: 8, 55: 16, 56: 32, 60: _ULEB})
    | _rules({33: 8, 34: 16, 35: 32, 36: 64}, _Effect.ADD)
    | _rules({37: 8, 38: 16, 39: 32, 40: 64, 52: 6, 61: _ULEB}, _Effect.SUB),
    "EM_S390": _rules({4: 32, 22: 64}),
    "EM_SPARC": _SPARC,
    "EM_SPARC32PLUS": _SPARC,
    "EM_SPARCV9": _SPARC,
    "EM_X86_64": _rules({1: 64, 10: 32, 11: 32}) | _rules({2: 32, 4: 32}, _Effect.RELATIVE),
}


def relocate(
    data: bytearray, address: int, table: SectionHeader, entries: bytes, values: Sequence[int], elf: ElfHeader
) -> None:
    """`data` is a section that is placed at `address`, and `values` has the address of each symbol."""
    rules = RULES[elf.machine]
    order: Literal["big", "little"] = "big" if elf.big_endian else "little"
    for offset, symbol, kind, addend in _entries(table, entries, elf):
        if kind not in rules:
            continue
        effect, bits = rules[kind]
        end = offset + (bits + 7) // 8 if bits != _ULEB else _end_of_leb(data, offset)
        if end > len(data) or symbol >= len(values):
            raise MalformedError("a relocation lies outside its section or has no symbol", table.name)
        old = int.from_bytes(data[offset:end], order) if bits != _ULEB else _from_leb(data[offset:end])
        value = values[symbol] + (old if addend is None else addend)
        if effect is _Effect.ADD:
            value = old + value
        elif effect is _Effect.SUB:
            value = old - value
        elif effect is not _Effect.SET:
            value = (value - address - offset) >> (2 if effect is _Effect.RELATIVE_WORDS else 0)
        if bits == _ULEB:
            data[offset:end] = _to_leb(value, end - offset)
        else:
            mask = (1 << bits) - 1
            data[offset:end] = (old & ~mask | value & mask).to_bytes(end - offset, order)


def _entries(table: SectionHeader, data: bytes, elf: ElfHeader) -> Iterator[tuple[int, int, int, int | None]]:
    """Offset, symbol, type and addend. Without an addend, the place itself holds it."""
    addend = "w" if table.type == "SHT_RELA" else ""
    if table.type == _COMPACT:
        yield from compact_entries(Cursor(data, table.name), 64 if elf.is_64_bit else 32)
    elif elf.is_64_bit and elf.machine == "EM_MIPS":
        # A symbol and then four single bytes, in either byte order. The last is the first type.
        for offset, symbol, kind, *rest in rows(elf.layout("QI3xB" + addend), data):
            yield offset, symbol, kind, rest[0] if rest else None
    else:
        shift = 32 if elf.is_64_bit else 8
        for offset, info, *rest in rows(elf.layout("WW" + addend), data):
            yield offset, info >> shift, info & ((1 << shift) - 1), rest[0] if rest else None


def compact_entries(cursor: Cursor, word_bits: int) -> Iterator[tuple[int, int, int, int | None]]:
    """Each field is the distance from that of the entry before, and wraps."""
    header = int(cursor.uleb()) % (1 << 64)
    has_addends = header & _ADDEND
    flag_bits = 3 if has_addends else 2
    offset = symbol = kind = addend = 0
    for _ in range(header >> _COUNT_SHIFT):
        # The flags and the offset are one number of up to 67 bits, so its first byte is read apart.
        first = cursor.u8()
        rest = cursor.uleb() if first >= LEB_MORE else 0
        offset += (rest << LEB_BITS | first % LEB_MORE) >> flag_bits << (header & _SHIFT_MASK)
        symbol += cursor.sleb() if first & _NEW_SYMBOL else 0
        kind += cursor.sleb() if first & _NEW_TYPE else 0
        addend += cursor.sleb() if first & has_addends else 0
        offset %= 1 << word_bits
        yield offset, symbol % _FIELD_RANGE, kind % _FIELD_RANGE, addend if has_addends else None


def _end_of_leb(data: bytearray, offset: int) -> int:
    window = data[offset : offset + _LONGEST_LEB]
    return offset + 1 + next((at for at, byte in enumerate(window) if byte < LEB_MORE), len(data))


def _from_leb(data: bytearray) -> int:
    return sum((byte % LEB_MORE) << (LEB_BITS * at) for at, byte in enumerate(data))


def _to_leb(value: int, length: int) -> bytes:
    return bytes(
        (value >> (LEB_BITS * at)) % LEB_MORE | (LEB_MORE if at < length - 1 else 0) for at in range(length)
    )
