"""The fixed records of ELF, in each class and byte order.

pyelftools builds an object tree for each one, which is too slow for a C++ object with 50,000 sections.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from elftools.elf.constants import SH_FLAGS, SHN_INDICES
from elftools.elf.enums import ENUM_E_MACHINE, ENUM_E_TYPE, ENUM_SH_TYPE_BASE

from samplecheck.errors import MalformedError
from samplecheck.model.tables import decode_name
from samplecheck.programs.files import TargetFile

MAX_SECTIONS = 1 << 21
EXTENDED_INDEX = SHN_INDICES.SHN_XINDEX

_IDENT_SIZE = 16
_CLASS_32, _CLASS_64 = 1, 2
_LITTLE, _BIG = 1, 2
_LONGEST_SECTION_NAME = 256
_KINDS = {number: name for name, number in ENUM_E_TYPE.items()}
_MACHINES = {number: name for name, number in ENUM_E_MACHINE.items()}
_SECTION_TYPES = {number: name for name, number in ENUM_SH_TYPE_BASE.items()}


@dataclass(slots=True)
class SectionHeader:
    name: str
    type: str
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR)

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_ALLOC)

    @property
    def is_stored(self) -> bool:
        return self.type not in ("SHT_NOBITS", "SHT_NULL")


class Symbol(NamedTuple):
    name_at: int
    info: int
    section: int
    value: int
    size: int


class ElfHeader:
    def __init__(self, file: TargetFile) -> None:
        ident = file.read(0, _IDENT_SIZE).ljust(_IDENT_SIZE, b"\0")
        elf_class, byte_order = ident[4:6]
        if elf_class not in (_CLASS_32, _CLASS_64) or byte_order not in (_LITTLE, _BIG):
            raise MalformedError("the file's class or byte order is not one that ELF has", "ELF header")
        self.is_64_bit = elf_class == _CLASS_64
        self.big_endian = byte_order == _BIG
        layout = self.layout("HH4xWWW10xHHH")
        fields = _record(file, _IDENT_SIZE, layout, "ELF header")
        kind, machine, _, _, self._table, self._entry_size, self._count, self._names = fields
        self.kind = _KINDS.get(kind, str(kind))
        self.machine = _MACHINES.get(machine, f"EM_{machine}")
        self.architecture = self.machine.removeprefix("EM_").lower()

    def layout(self, fields: str) -> struct.Struct:
        """As for `struct`, with `W` for a word of the file's class and `w` for a signed one."""
        words = fields.translate(str.maketrans("Ww", "Qq" if self.is_64_bit else "Ii"))
        return struct.Struct((">" if self.big_endian else "<") + words)

    def sections(self, file: TargetFile) -> list[SectionHeader]:
        if not self._table:
            return []
        layout = self.layout("IIWWWWIIWW")
        where = f"section headers, offset {self._table:#x}"
        if self._entry_size != layout.size:
            raise MalformedError(f"a section header cannot have {self._entry_size} bytes", where)
        # Numbers that are too large for the ELF header are in the first section's.
        *_, long_count, long_names, _, _, _ = _record(file, self._table, layout, where)
        count = self._count or long_count
        names_index = long_names if self._names == EXTENDED_INDEX else self._names
        if count > MAX_SECTIONS:
            raise MalformedError(f"{count} sections are more than the limit of {MAX_SECTIONS}", where)
        if self._table + count * layout.size > file.size:
            raise _cut_off(file, where)
        if names_index >= count:
            raise MalformedError("the section that holds the names of sections does not exist", where)

        rows = list(layout.iter_unpack(file.read(self._table, count * layout.size)))
        headers = [SectionHeader("", _SECTION_TYPES.get(row[1], ""), *row[2:8]) for row in rows]
        names = file.read(headers[names_index].offset, headers[names_index].size)
        for header, (name_at, *_) in zip(headers, rows, strict=True):
            header.name = decode_name(names[name_at : name_at + _LONGEST_SECTION_NAME].partition(b"\0")[0])
            if header.is_stored and header.offset + header.size > file.size:
                raise _cut_off(file, header.name)
        return headers

    def symbols(self, data: bytes) -> Iterator[Symbol]:
        if self.is_64_bit:
            return map(Symbol._make, rows(self.layout("IBxHQQ"), data))
        table = rows(self.layout("IIIBxH"), data)
        return (Symbol(name_at, info, section, value, size) for name_at, value, size, info, section in table)


def rows(layout: struct.Struct, data: bytes) -> Iterator[tuple[Any, ...]]:
    """The whole records in `data`."""
    return layout.iter_unpack(memoryview(data)[: len(data) - len(data) % layout.size])


def _record(file: TargetFile, offset: int, layout: struct.Struct, where: str) -> tuple[Any, ...]:
    data = file.read(offset, layout.size)
    if len(data) < layout.size:
        raise _cut_off(file, where)
    return layout.unpack(data)


def _cut_off(file: TargetFile, where: str) -> MalformedError:
    return MalformedError(f"the file is cut off after {file.size} bytes", where)
