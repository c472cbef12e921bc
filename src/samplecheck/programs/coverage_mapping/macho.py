"""The sections of a Mach-O file, and the slices of a universal one.

macholib 1.16 loads every section (200 MB for an object of that size) and refuses universal static libraries.
"""

from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.files.access import TargetFile
from samplecheck.files.cursor import Cursor, Section, SectionCursor
from samplecheck.model.tables import decode_name

_UNIVERSAL_32, _UNIVERSAL_64 = b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf"
_MAGIC_64 = 0xFEEDFACF
_SEGMENT_COMMANDS = (0x1, 0x19)
_COMMAND_HEADER_SIZE = 8
_NAME_SIZE = 16
_WINDOW = 1 << 16

_IS_64_BIT = 1 << 24
_SUBTYPE_MASK = 0xFFFFFF
_X86, _ARM, _POWERPC = 7, 12, 18
_ARCHITECTURES = {
    _X86: "i386",
    _X86 | _IS_64_BIT: "x86_64",
    _ARM: "arm",
    _ARM | _IS_64_BIT: "arm64",
    _ARM | 2 * _IS_64_BIT: "arm64_32",
    _POWERPC: "ppc",
    _POWERPC | _IS_64_BIT: "ppc64",
}
_VARIANTS = {
    ("x86_64", 8): "x86_64h",
    ("arm64", 2): "arm64e",
    ("arm", 6): "armv6",
    ("arm", 9): "armv7",
    ("arm", 11): "armv7s",
    ("arm", 12): "armv7k",
}


class MachOSection(NamedTuple):
    name: str
    address: int
    size: int
    offset: int


class MachO:
    def __init__(self, file: TargetFile) -> None:
        self._file = file
        self.big_endian = file.read(0, 1) == b"\xfe"
        cursor = _cursor(file, "Mach-O header", self.big_endian)
        self.pointer_size = 8 if cursor.u32() == _MAGIC_64 else 4
        self.architecture = _architecture(cursor)
        cursor.skip(4)  # the type of file
        commands = cursor.u32()
        cursor.skip(4 + self.pointer_size)  # the size of the commands, and flags
        self.sections: list[MachOSection] = []
        for _ in range(commands):
            kind, size = cursor.u32(), cursor.u32()
            if size < _COMMAND_HEADER_SIZE:
                raise cursor.error(f"a load command cannot have {size} bytes")
            command = cursor.take(size - _COMMAND_HEADER_SIZE)
            if kind in _SEGMENT_COMMANDS:
                self._read_segment(Cursor(command, "Mach-O segment", self.big_endian))

    def contents(self, section: MachOSection) -> bytes:
        return _part(self._file, section.offset, section.size, section.name).read(0, section.size)

    def _read_segment(self, cursor: Cursor) -> None:
        word = self.pointer_size
        cursor.skip(_NAME_SIZE + 4 * word + 8)  # its place in memory and in the file, and its protection
        sections = cursor.u32()
        cursor.skip(4)  # flags
        for _ in range(sections):
            name = decode_name(cursor.take(_NAME_SIZE).rstrip(b"\0"))
            cursor.skip(_NAME_SIZE)  # the segment's
            self.sections.append(
                MachOSection(name, cursor.unsigned(word), cursor.unsigned(word), cursor.u32())
            )
            cursor.skip(20 + word)  # alignment, relocations, flags and reserved fields


def slices(file: TargetFile) -> dict[str, TargetFile] | None:
    """The files inside a universal one, by architecture. None for any other file."""
    magic = file.read(0, len(_UNIVERSAL_32))
    if magic not in (_UNIVERSAL_32, _UNIVERSAL_64):
        return None
    word = 8 if magic == _UNIVERSAL_64 else 4
    cursor = _cursor(file, "universal header", True)
    cursor.skip(len(magic))
    found = {}
    for _ in range(cursor.u32()):
        architecture = _architecture(cursor)
        found[architecture] = _part(file, cursor.unsigned(word), cursor.unsigned(word), architecture)
        cursor.skip(word)  # alignment
    return found


def _cursor(file: TargetFile, name: str, big_endian: bool) -> Cursor:
    return SectionCursor(Section(name, file.size, file.read, big_endian), _WINDOW)


def _architecture(cursor: Cursor) -> str:
    cpu, subtype = cursor.u32(), cursor.u32() & _SUBTYPE_MASK
    name = _ARCHITECTURES.get(cpu, f"cpu-{cpu:#x}")
    return _VARIANTS.get((name, subtype), name)


def _part(file: TargetFile, offset: int, size: int, name: str) -> TargetFile:
    if min(offset, size) < 0 or offset + size > file.size:
        raise MalformedError(f"the file is cut off after {file.size} bytes", name)
    return file.part(offset, size)
