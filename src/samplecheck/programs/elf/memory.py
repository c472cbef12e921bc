"""An ELF file as the loader leaves it: its bytes, its relocated names and pointers, and its landing pads."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from elftools.elf.enums import ENUM_RELOC_TYPE_AARCH64, ENUM_RELOC_TYPE_x64

from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import decode_name
from samplecheck.programs.elf.container import ElfImage, as_address
from samplecheck.programs.elf.headers import SectionHeader, rows
from samplecheck.programs.elf.symbols import Symbols

# The DW_EH_PE encodings of a pointer. The low bits give its form.
_OMITTED = 0xFF
_FORM_MASK = 0x0F
_PC_RELATIVE = 0x10
_ULEB, _SLEB = 0x01, 0x09
_SIGNED = 0x08
_WIDTHS = {0x00: 8, 0x02: 2, 0x03: 4, 0x04: 8, 0x0A: 2, 0x0B: 4, 0x0C: 8}

_LONGEST_HEADER = 32

_POINTER_SIZE = 8
_RELOCATION = struct.Struct("<QIIQ")  # slot, type, symbol, addend
_SYMBOL = struct.Struct("<I20x")  # the offset of its name
_RELATIVE = (
    ENUM_RELOC_TYPE_x64["R_X86_64_RELATIVE"],
    ENUM_RELOC_TYPE_x64["R_X86_64_IRELATIVE"],
    ENUM_RELOC_TYPE_AARCH64["R_AARCH64_RELATIVE"],
    1032,  # R_AARCH64_IRELATIVE
)


def _read_frames(address: int, data: bytes) -> Iterator[tuple[int, int]]:
    """`.eh_frame` leads from the start of a function to its table of call sites.

    pyelftools would also decode every unwinding instruction, which takes seconds on a large file.
    """
    cursor = Cursor(data, ".eh_frame")
    encodings: dict[int, tuple[int, int] | None] = {}
    while cursor.remaining() and (length := cursor.u32()):
        body = cursor.tell()
        to_common_entry = cursor.u32()
        if to_common_entry == 0:
            encodings[body - 4] = _pointer_encodings(cursor)
        elif found := encodings.get(body - to_common_entry):
            of_code, of_table = found
            start = _pointer(cursor, of_code, address)
            _number(cursor, of_code)  # the size of the code
            cursor.uleb()  # the size of what follows
            if table := _pointer(cursor, of_table, address):
                yield start, table
        cursor.seek(body + length)


def _pointer_encodings(cursor: Cursor) -> tuple[int, int] | None:
    """How the functions of a common entry point to their code and their table, if they have one."""
    cursor.u8()  # the version
    augmentation = cursor.cstring().decode("latin-1")
    if "L" not in augmentation:
        return None
    for _ in ("code alignment", "data alignment", "return register", "size of what follows"):
        cursor.uleb()
    encodings = {"R": 0}
    for letter in augmentation:
        if letter in "LPR":
            encodings[letter] = cursor.u8()
        if letter == "P":
            _number(cursor, encodings[letter])  # the personality routine
    return None if encodings["L"] == _OMITTED else (encodings["R"], encodings["L"])


def _pointer(cursor: Cursor, encoding: int, loaded_at: int) -> int:
    place = loaded_at + cursor.tell()
    value = _number(cursor, encoding)
    return as_address(place + value if value and encoding & _PC_RELATIVE else value)


def _number(cursor: Cursor, encoding: int) -> int:
    form = encoding & _FORM_MASK
    if form in (_ULEB, _SLEB):
        return cursor.uleb() if form == _ULEB else cursor.sleb()
    if form not in _WIDTHS:
        raise cursor.error(f"unknown pointer encoding {encoding:#x}")
    return int.from_bytes(cursor.take(_WIDTHS[form]), "little", signed=bool(form & _SIGNED))


class ElfMemory:
    """Everything is read on first use, since most checks need no machine code."""

    def __init__(self, image: ElfImage, symbols: Symbols) -> None:
        self._image = image
        self.symbols = symbols
        self.bytes_at = image.bytes_at

    def pointer_at(self, address: int) -> int | None:
        """The address that the loader leaves in an 8-byte slot, if it is one in this file."""
        stored = int.from_bytes(self.bytes_at(address, _POINTER_SIZE), "little")
        content = self._relocated.get(address, stored)
        return None if isinstance(content, str) else content or None

    def function_at(self, address: int) -> str | None:
        """The symbol of the function that starts here."""
        names = self.symbols.functions.get(address)
        return names[0] if names else self.symbols.externals.get(address)

    def function_end(self, address: int) -> int | None:
        """Where the next function starts."""
        after = bisect_right(self._starts, address)
        return self._starts[after] if after < len(self._starts) else None

    def bound_at(self, address: int) -> str | None:
        """The function that the loader binds a slot of the global offset table to."""
        # Any other slot is a variable, which the program may point elsewhere.
        if not any(0 <= address - table.address < table.size for table in self._offset_tables):
            return None
        if pointer := self.pointer_at(address):
            return self.function_at(pointer)
        name = self._relocated.get(address)
        return name if isinstance(name, str) else None

    def landing_pads(self, start: int) -> list[tuple[int, int, int]]:
        """For the code that starts here: from where up to where an exception leads to which address."""
        table = self._exception_tables.get(start)
        if table is None:
            return []
        cursor = Cursor(self.bytes_at(table, _LONGEST_HEADER), ".gcc_except_table")
        encoding = cursor.u8()
        pads_start = start if encoding == _OMITTED else _pointer(cursor, encoding, table)
        if cursor.u8() != _OMITTED:
            cursor.uleb()  # where the caught types are
        encoding = cursor.u8()
        length = as_address(cursor.uleb())
        cursor = Cursor(self.bytes_at(table + cursor.tell(), length), cursor.name)
        pads = []
        while cursor.remaining():
            first, size, pad = (_number(cursor, encoding) for _ in range(3))
            cursor.uleb()  # the action
            if pad:
                pads.append((start + first, start + first + size, pads_start + pad))
        return pads

    @cached_property
    def _exception_tables(self) -> dict[int, int]:
        frames = (header for header in self._image.headers if header.name == ".eh_frame")
        return dict(pair for one in frames for pair in _read_frames(one.address, self._loaded(one)))

    @cached_property
    def _starts(self) -> list[int]:
        return sorted(self.symbols.functions)

    @cached_property
    def _offset_tables(self) -> list[SectionHeader]:
        return [header for header in self._image.headers if header.name.startswith(".got")]

    @cached_property
    def _relocated(self) -> dict[int, int | str]:
        """What the loader puts into each slot: an address of this file, or that of a symbol."""
        found: dict[int, int | str] = {}
        for header in self._image.headers:
            if header.type != "SHT_RELA" or not header.is_loaded:
                continue
            names = self._symbol_names(header.link)
            for slot, kind, symbol, addend in rows(_RELOCATION, self._loaded(header)):
                if kind in _RELATIVE:
                    found[slot] = addend
                elif 0 < symbol < len(names):
                    found[slot] = names[symbol]
        return found

    def _symbol_names(self, section: int) -> list[str]:
        headers = self._image.headers
        if section >= len(headers) or headers[section].link >= len(headers):
            return []
        text = self._loaded(headers[headers[section].link])
        starts = rows(_SYMBOL, self._loaded(headers[section]))
        return [decode_name(text[start : text.find(b"\0", start)]) for (start,) in starts]

    def _loaded(self, section: SectionHeader) -> bytes:
        return self.bytes_at(section.address, section.size)
