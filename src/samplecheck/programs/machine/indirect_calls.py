"""Finds the indirect calls of the architectures that have no decoder, mostly by their bit patterns.

The debug information lists direct calls. Clang lists no indirect one for PowerPC, and GCC leaves out
those of which it cannot describe the target or an argument.
"""

from collections.abc import Iterator
from typing import NamedTuple

from samplecheck.programs.elf.headers import ElfHeader


class _Pattern(NamedTuple):
    size: int
    mask: int
    bits: int


_POWER = (_Pattern(4, 0xFC0007FE, 0x4C000420),)  # bctr and bctrl, with any condition
# A jump through a register is among them, as it can be a tail call. A return is not.
PATTERNS: dict[str, tuple[_Pattern, ...]] = {
    "EM_PPC": _POWER,
    "EM_PPC64": _POWER,
    # basr %r14 and br %r1
    "EM_S390": (_Pattern(2, 0xFFF0, 0x0DE0), _Pattern(2, 0xFFFF, 0x07F1)),
    # c.jalr, and c.jr with x8 to x15
    "EM_RISCV": (_Pattern(2, 0xF07F, 0x9002), _Pattern(2, 0xFC7F, 0x8402)),
    # blx, and bx with r0 to r7: in A32, and then in Thumb
    "EM_ARM": (
        _Pattern(4, 0x0FFFFFF0, 0x012FFF30),
        _Pattern(4, 0x0FFFFFF8, 0x012FFF10),
        _Pattern(2, 0xFF87, 0x4780),
        _Pattern(2, 0xFFC7, 0x4700),
    ),
    # jirl with r4 to r15, or r24 to r31
    "EM_LOONGARCH": (_Pattern(4, 0xFFFFFF9E, 0x4C000080), _Pattern(4, 0xFFFFFD1E, 0x4C000100)),
    "EM_386": (),  # no pattern can tell where its instructions start
}


def indirect_calls(elf: ElfHeader, code: bytes) -> Iterator[int]:
    """Offsets into `code`. Where instructions differ in length, a part of a longer one can match too."""
    if elf.machine == "EM_386":
        from samplecheck.programs.machine.listing import TRANSFERS
        from samplecheck.programs.machine.x86 import X86

        ops = X86(is_64_bit=False).decode(code, 0)
        yield from (op.address for op in ops if op.kind in TRANSFERS and op.target is None)
    for size, mask, bits in PATTERNS[elf.machine]:
        for at in range(0, len(code) - size + 1, size):
            if int.from_bytes(code[at : at + size], "big" if elf.big_endian else "little") & mask == bits:
                yield at
