"""The ELF container: its sections as a linker would leave them, and its symbols."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import pairwise

from elftools.elf.constants import SH_FLAGS, SHN_INDICES

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.access import TargetFile
from samplecheck.files.cursor import Section
from samplecheck.files.kinds import FileKind
from samplecheck.model.tables import decode_name
from samplecheck.programs.elf.headers import EXTENDED_INDEX, ElfHeader, SectionHeader, Symbol, rows
from samplecheck.programs.elf.relocations import RULES, TABLE_TYPES, relocate

DAMAGED_REMEDY = "copy or build the file again"
# For what is read whole: symbols and their names, relocations, and the sections that they apply to.
MAX_TABLE_SIZE = 1 << 30

# `ld -r` leaves the code that it drops at address 0, so the rest is placed above that, but within 16 bits.
_FIRST_ADDRESS = 0x1000
_ALIGNMENT = 16

_ZLIB, _ZSTD = 1, 2
_ZDEBUG_HEADER = struct.Struct(">4sQ")


class ElfImage(ElfHeader):
    """Addresses here are unsigned; the compiled scanner holds their bits (see `as_bits`).

    The sections of an object file all start at 0. Here they are placed one after another.
    """

    def __init__(self, file: TargetFile) -> None:
        self.file = file
        with self.reading():
            super().__init__(file)
            self.headers = self._section_headers()
        # Even a linked cubin has every section at 0, and its relocations still to apply.
        self.is_object = self.kind == "ET_REL" or self.machine == "EM_CUDA"
        self._contents: dict[int, TargetFile] = {}
        self.by_name: dict[str, list[int]] = {}
        self._relocations: dict[int, list[SectionHeader]] = {}
        for index, header in enumerate(self.headers):
            if header.is_stored and header.size:
                self.by_name.setdefault(header.name.replace(".zdebug", ".debug"), []).append(index)
            if self.is_object and header.type in TABLE_TYPES:
                self._relocations.setdefault(header.info, []).append(header)
        self._first_external = self._place_sections() if self.is_object else 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn what the readers of bytes raise into an error that names the file."""
        try:
            yield
        except MalformedError as error:
            raise error.in_file(self.file.path, DAMAGED_REMEDY) from None

    @cached_property
    def build_id(self) -> str | None:
        found = (self._build_id_in(header) for header in self.headers if header.type == "SHT_NOTE")
        return next(filter(None, found), None)

    def unknown_relocations(self) -> SectionHeader | None:
        """A section of an unknown type that names the symbols, and code or debug information to patch."""
        for header in self.headers if self.is_object else ():
            if header.type not in TABLE_TYPES and max(header.link, header.info) < len(self.headers):
                patched = self.headers[header.info]
                is_read = patched.is_code or patched.name.startswith((".debug", ".zdebug"))
                is_table = header.is_stored and header.type != "SHT_GROUP"  # a group's `info` is a symbol
                if is_read and is_table and self.headers[header.link].type == "SHT_SYMTAB":
                    return header
        return None

    def has(self, name: str) -> bool:
        return name in self.by_name

    def section(self, name: str) -> Section:
        """All sections of that name, joined, expanded and relocated. Empty if there is none."""
        with self.reading():
            parts = [self._content(index) for index in self.by_name.get(name, ())]
        if len(parts) > 1:
            whole = self.file.derive(lambda: (chunk for part in parts for chunk in part.chunks()))
        else:
            whole = parts[0] if parts else self.file.part(0, 0)
        return Section(name, whole.size, whole.read, self.big_endian)

    def data(self, name: str) -> bytes:
        """The whole of a small section."""
        return self.contents(self.headers[self.by_name[name][0]]) if self.has(name) else b""

    def contents(self, header: SectionHeader) -> bytes:
        """Expanded, but not relocated."""
        with self.reading():
            content = self._expanded(header)
            if content.size > MAX_TABLE_SIZE:
                raise SamplecheckError(
                    f"the section exceeds {MAX_TABLE_SIZE >> 20} MiB, the limit for one that is read whole",
                    remedy="pass the linked program; if this is one, it is probably damaged",
                    path=self.file.path,
                    position=header.name,
                )
            return content.read(0, content.size)

    def bytes_at(self, address: int, length: int) -> bytes:
        """What is loaded at `address`, up to the end of its section."""
        at = bisect_right(self._loaded, address, key=lambda index: self.headers[index].address) - 1
        if at < 0:
            return b""
        with self.reading():
            return self._content(self._loaded[at]).read(
                address - self.headers[self._loaded[at]].address, length
            )

    def code_ranges(self) -> list[tuple[int, int]]:
        return [(h.address, h.address + h.size) for h in self.headers if h.is_code and h.size]

    def comments(self, section: str = ".comment") -> list[str]:
        """By default, the compilers and linkers that signed the file. Stripping leaves them in."""
        return [decode_name(text) for text in self.data(section).split(b"\0") if text]

    def table(self, section_type: str) -> SectionHeader | None:
        return next((header for header in self.headers if header.type == section_type), None)

    def symbols(self, table: SectionHeader) -> Iterator[Symbol]:
        """In an object file, each gets the address of its place, or a spare one if it is undefined."""
        symbols = self._stored_symbols(self.contents(table))
        return self._placed(symbols) if self.is_object else symbols

    def _placed(self, symbols: Iterator[Symbol]) -> Iterator[Symbol]:
        extension = self.table("SHT_SYMTAB_SHNDX")
        long_indexes = list(rows(self.layout("I"), self.contents(extension))) if extension else []
        for number, (name_at, info, section, value, size) in enumerate(symbols):
            home = section if section < SHN_INDICES.SHN_LORESERVE else len(self.headers)
            if section == EXTENDED_INDEX and number < len(long_indexes):
                (home,) = long_indexes[number]
            if section == SHN_INDICES.SHN_UNDEF:
                value = self._first_external + number * _ALIGNMENT if name_at else 0
            elif home < len(self.headers):
                value += self.headers[home].address
            yield Symbol(name_at, info, section, value, size)

    def _place_sections(self) -> int:
        """Return the first address above them. A lone code section stays at 0, where other tools show it."""
        address = 0 if len(self.code_ranges()) == 1 else _FIRST_ADDRESS
        for header in sorted(self.headers, key=lambda header: not (header.is_code and header.size)):
            header.address = address if header.is_loaded else 0
            if header.is_loaded:
                address += header.size + _ALIGNMENT - header.size % _ALIGNMENT
        with self.reading():
            for name, indexes in self.by_name.items():
                if name.startswith(".debug"):
                    for before, after in pairwise(indexes):
                        previous = self.headers[before]
                        self.headers[after].address = previous.address + self._expanded(previous).size
        return address

    @cached_property
    def _loaded(self) -> list[int]:
        indexes = [index for indexes in self.by_name.values() for index in indexes]
        loaded = [index for index in indexes if self.headers[index].is_loaded]
        return sorted(loaded, key=lambda index: self.headers[index].address)

    @cached_property
    def _symbol_values(self) -> list[int]:
        table = self.table("SHT_SYMTAB")
        return [symbol.value for symbol in self.symbols(table)] if table else []

    def _expanded(self, header: SectionHeader) -> TargetFile:
        return _decompressed(self.file.part(header.offset, header.size * header.is_stored), header, self)

    def _content(self, index: int) -> TargetFile:
        if index not in self._contents:
            if index in self._relocations:
                self._contents[index] = self.file.derive(lambda: [self._relocated(index)])
            else:
                self._contents[index] = self._expanded(self.headers[index])
        return self._contents[index]

    def _relocated(self, index: int) -> bytes:
        if self.machine not in RULES:
            raise SamplecheckError(
                f"the relocations of {self.architecture} object files are not known",
                remedy="pass the linked program, which can be of any architecture",
                path=self.file.path,
            )
        header = self.headers[index]
        data = bytearray(self.contents(header))
        for table in self._relocations[index]:
            relocate(data, header.address, table, self.contents(table), self._symbol_values, self)
        return bytes(data)


def as_bits(address: int) -> int:
    """An unsigned 64-bit address as the signed number with the same bits."""
    return (address + (1 << 63)) % (1 << 64) - (1 << 63)


def as_address(bits: int) -> int:
    return bits % (1 << 64)


def _decompressed(stored: TargetFile, section: SectionHeader, elf: ElfHeader) -> TargetFile:
    """The section's contents, given the bytes that the file stores for it."""
    if section.flags & SH_FLAGS.SHF_COMPRESSED:
        layout = elf.layout("I4xQ8x" if elf.is_64_bit else "II4x")
    elif section.name.startswith(".zdebug") and stored.read(0, 4) == b"ZLIB":
        layout = _ZDEBUG_HEADER
    else:
        return stored
    if stored.size < layout.size:
        raise MalformedError("the compression header is cut off", section.name)
    method, size = layout.unpack(stored.read(0, layout.size))
    if method not in (_ZLIB, _ZSTD, b"ZLIB"):
        raise MalformedError(f"compression method {method} is neither zlib nor zstd", section.name)
    data = stored.part(layout.size, stored.size)
    damaged = partial(MalformedError, position=section.name)

    def produce() -> Iterator[bytes]:
        left = size
        try:
            data.check_expansion(size)
            for chunk in data.expand(FileKind.ZSTD) if method == _ZSTD else data.inflate(size, damaged):
                left -= len(chunk)
                if left < 0:
                    break
                yield chunk
        except SamplecheckError as error:
            error.position = section.name
            raise
        if left:
            raise damaged(f"the data does not expand to the stated {size} bytes")

    return stored.derive(produce)
