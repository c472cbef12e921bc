"""LLVM's binary formats, and the numbers that identify their parts."""

from enum import IntEnum
from typing import Final

RAW_MAGIC: Final = 0x5350524F463432FF
COMPACT_MAGIC: Final = 0x5350524F46343202
EXTBINARY_MAGIC: Final = 0x5350524F46343204
VERSION: Final = 103


class SectionType(IntEnum):
    SUMMARY = 1
    NAME_TABLE = 2
    SYMBOL_LIST = 3
    FUNCTION_OFFSETS = 4
    FUNCTION_METADATA = 5
    CONTEXT_TABLE = 6
    FUNCTION_PROFILES = 32


# Flags of any section.
COMPRESSED: Final = 0x1
FLAT: Final = 0x2
# Flags of the summary.
PARTIAL: Final = 0x1 << 32
FULL_CONTEXT: Final = 0x2 << 32
FLOW_SENSITIVE: Final = 0x4 << 32
PRE_INLINED: Final = 0x10 << 32
VTABLES: Final = 0x20 << 32
# Flags of the name table.
MD5: Final = 0x1 << 32
FIXED_LENGTH_MD5: Final = 0x2 << 32
UNIQUE_SUFFIXES: Final = 0x4 << 32
# Flags of the function offsets.
ORDERED: Final = 0x1 << 32
# Flags of the function metadata.
PROBES: Final = 0x1 << 32
ATTRIBUTES: Final = 0x2 << 32

_OWN_FLAGS: Final = {
    SectionType.SUMMARY: PARTIAL | FULL_CONTEXT | FLOW_SENSITIVE | PRE_INLINED | VTABLES,
    SectionType.NAME_TABLE: MD5 | FIXED_LENGTH_MD5 | UNIQUE_SUFFIXES,
    SectionType.FUNCTION_OFFSETS: ORDERED,
    SectionType.FUNCTION_METADATA: PROBES | ATTRIBUTES,
}


def known_flags(section: SectionType) -> int:
    return COMPRESSED | FLAT | _OWN_FLAGS.get(section, 0)
