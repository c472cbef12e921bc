"""Locations: a line offset and a discriminator packed into one integer, and the rules for both."""

from typing import Final

from mypy_extensions import i64

OFFSET_MASK: Final = 0xFFFF
# Offsets from here on stand for lines above the function's first, which nearly always means line 0.
FIRST_WRAPPED_OFFSET: Final = 0x8000

_DISCRIMINATOR_BITS: Final = 32
_DISCRIMINATOR_MASK: Final = 0xFFFFFFFF
_BITS_IN_A_WORD: Final = 63
_LARGEST_OFFSET: Final = 0x7FFFFFFF

# LLVM packs three components into a discriminator: base, duplication factor and copy id.
_COMPONENT_IS_ZERO: Final = 0x01
_COMPONENT_IS_LONG: Final = 0x40
_COMPONENT_LOW_BITS: Final = 0x1F
_COMPONENT_HIGH_BITS: Final = 0xFE0
_SHORT_COMPONENT_WIDTH: Final = 7
_LONG_COMPONENT_WIDTH: Final = 14

# A flow-sensitive discriminator holds the base unencoded, below the bits of the machine passes.
FLOW_SENSITIVE_BASE_MASK: Final = 0xFF

# From version 16 on, GCC keeps a multiplicity and a copy id above the base.
GCC_BASE_MASK: Final = 0xFF

# In a pseudo-probe build, a call's discriminator holds its probe.
_PROBE_MARK: Final = 0x7
_PROBE_ID_SHIFT: Final = 3
_PROBE_HAS_BASE: Final = 1 << 28
_PROBE_BASE_SHIFT: Final = 16
_PROBE_BASE_MASK: Final = 0x7
_SHORT_PROBE_ID_MASK: Final = 0x1FFF
_PROBE_ID_MASK: Final = 0xFFFF


def pack(offset: i64, discriminator: i64) -> i64:
    """Locations sort by offset, then discriminator."""
    if offset > _LARGEST_OFFSET:
        offset = _LARGEST_OFFSET
    return (offset << _DISCRIMINATOR_BITS) | (discriminator & _DISCRIMINATOR_MASK)


def offset_of(location: i64) -> i64:
    return location >> _DISCRIMINATOR_BITS


def discriminator_of(location: i64) -> i64:
    return location & _DISCRIMINATOR_MASK


def plain_bit(location: i64) -> i64:
    """A bit of its own for a small offset without a discriminator, as most locations are; else 0.

    A word of these bits is far cheaper to test than a hash table.
    """
    offset = offset_of(location)
    return i64(1) << offset if offset < _BITS_IN_A_WORD and discriminator_of(location) == 0 else i64(0)


def format_location(location: i64) -> str:
    """As a text profile writes it: `3` or `3.1`."""
    discriminator = discriminator_of(location)
    return f"{offset_of(location)}.{discriminator}" if discriminator else f"{offset_of(location)}"


def line_offset(line: i64, start_line: i64) -> i64:
    # Line 0 and #line directives put a statement above its function's first line. LLVM wraps
    # that negative distance to 16 bits, so its profiles hold the wrapped value.
    return (line - start_line) & OFFSET_MASK


def line_at(offset: i64, start_line: i64) -> i64:
    """The inverse of `line_offset`; 0 where the offset leads above the top of the file."""
    line = start_line + offset
    if offset >= FIRST_WRAPPED_OFFSET:
        line -= OFFSET_MASK + 1
    return max(line, 0)


def is_probe_discriminator(raw: i64) -> bool:
    return raw & _PROBE_MARK == _PROBE_MARK and raw > _PROBE_MARK


def probe_id(raw: i64) -> i64:
    return (raw >> _PROBE_ID_SHIFT) & (_SHORT_PROBE_ID_MASK if raw & _PROBE_HAS_BASE else _PROBE_ID_MASK)


def probe_base(raw: i64) -> i64:
    """What a line-based profile calls the discriminator of a probed call."""
    return (raw >> _PROBE_BASE_SHIFT) & _PROBE_BASE_MASK if raw & _PROBE_HAS_BASE else probe_id(raw)


def base_discriminator(raw: i64) -> i64:
    """The first component of LLVM's encoding, which is what an ordinary LLVM profile holds."""
    if raw & _COMPONENT_IS_ZERO:
        return 0
    low = (raw >> 1) & _COMPONENT_LOW_BITS
    return low | ((raw >> 2) & _COMPONENT_HIGH_BITS) if raw & _COMPONENT_IS_LONG else low


def duplication_factor(raw: i64) -> i64:
    """How many source-level executions one execution of the instruction stands for."""
    if raw & _COMPONENT_IS_ZERO:
        rest = raw >> 1
    else:
        rest = raw >> (_LONG_COMPONENT_WIDTH if raw & _COMPONENT_IS_LONG else _SHORT_COMPONENT_WIDTH)
    factor = base_discriminator(rest)
    return factor if factor else 1
