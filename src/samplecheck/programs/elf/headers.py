"""The headers and notes of an ELF file, through pyelftools, and its tables of fixed records.

Symbols and relocations number hundreds of thousands, and `struct` reads them 75 times as fast.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError, ELFParseError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS, SHN_INDICES
from elftools.elf.elffile import ELFFile
from elftools.elf.notes import iter_notes

from samplecheck.errors import MalformedError
from samplecheck.files.access import TargetFile
from samplecheck.model.tables import decode_name

MAX_SECTIONS = 1 << 21
EXTENDED_INDEX = SHN_INDICES.SHN_XINDEX

_LONGEST_SECTION_NAME = 256
_LONGEST_NOTES = 4096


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
        self.file = file
        with _parsing(file, "ELF header"):
            self._elf = ELFFile(file.stream())
        self.is_64_bit = self._elf.elfclass == 64
        self.big_endian = not self._elf.little_endian
        self.kind = str(self._elf["e_type"])
        machine = self._elf["e_machine"]
        self.machine = machine if isinstance(machine, str) else f"EM_{machine}"
        self.architecture = self.machine.removeprefix("EM_").lower()

    def layout(self, fields: str) -> struct.Struct:
        """As for `struct`, with `W` for a word of the file's class and `w` for a signed one."""
        words = fields.translate(str.maketrans("Ww", "Qq" if self.is_64_bit else "Ii"))
        return struct.Struct((">" if self.big_endian else "<") + words)

    def _section_headers(self) -> list[SectionHeader]:
        """`ELFFile.iter_sections` would also decode each section's contents, whatever their size."""
        elf, file = self._elf, self.file
        table, entry_size = elf["e_shoff"], elf["e_shentsize"]
        if not table:
            return []
        where = f"section headers, offset {table:#x}"
        if entry_size != elf.structs.Elf_Shdr.sizeof():
            raise MalformedError(f"a section header cannot have {entry_size} bytes", where)
        with _parsing(file, where):
            count, names_index = elf.num_sections(), elf.get_shstrndx()
        if count > MAX_SECTIONS:
            raise MalformedError(f"{count} sections are more than the limit of {MAX_SECTIONS}", where)
        if table + count * entry_size > file.size:
            raise _cut_off(file, where)
        if names_index >= count:
            raise MalformedError("the section that holds the names of sections does not exist", where)

        stream = BytesIO(file.read(table, count * entry_size))
        parsed = [elf.structs.Elf_Shdr.parse_stream(stream) for _ in range(count)]
        names = file.read(parsed[names_index].sh_offset, parsed[names_index].sh_size)
        headers = []
        for row in parsed:
            name = decode_name(names[row.sh_name : row.sh_name + _LONGEST_SECTION_NAME].partition(b"\0")[0])
            place = (row.sh_addr, row.sh_offset, row.sh_size)
            # NVIDIA's own types include shared and global memory, which have a size but no bytes.
            is_nvidias = self.machine == "EM_CUDA" and isinstance(row.sh_type, int)
            kind = "SHT_NOBITS" if is_nvidias else str(row.sh_type)
            header = SectionHeader(name, kind, row.sh_flags, *place, row.sh_link, row.sh_info)
            if header.is_stored and header.offset + header.size > file.size:
                raise _cut_off(file, name)
            headers.append(header)
        return headers

    def _build_id_in(self, notes: SectionHeader) -> str | None:
        # Some notes have layouts of their own, and nothing depends on those.
        with suppress(MalformedError), _parsing(self.file, notes.name):
            for note in iter_notes(self._elf, notes.offset, min(notes.size, _LONGEST_NOTES)):
                if (note["n_type"], note["n_name"]) == ("NT_GNU_BUILD_ID", "GNU"):
                    return str(note["n_desc"])
        return None

    def _stored_symbols(self, data: bytes) -> Iterator[Symbol]:
        if self.is_64_bit:
            return map(Symbol._make, rows(self.layout("IBxHQQ"), data))
        table = rows(self.layout("IIIBxH"), data)
        return (Symbol(name_at, info, section, value, size) for name_at, value, size, info, section in table)


def rows(layout: struct.Struct, data: bytes) -> Iterator[tuple[Any, ...]]:
    """The whole records in `data`."""
    return layout.iter_unpack(memoryview(data)[: len(data) - len(data) % layout.size])


@contextmanager
def _parsing(file: TargetFile, where: str) -> Iterator[None]:
    try:
        yield
    except ELFParseError:
        raise _cut_off(file, where) from None
    except (ELFError, ConstructError, AssertionError, LookupError, TypeError, ValueError) as error:
        # pyelftools trusts some fields, so damage can surface as any of these.
        raise MalformedError(f"the headers are damaged ({error})", where) from None


def _cut_off(file: TargetFile, where: str) -> MalformedError:
    return MalformedError(f"the file is cut off after {file.size} bytes", where)
