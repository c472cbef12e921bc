"""An ELF file as the loader leaves it: its bytes, and the names and pointers that relocations put there."""

import struct
from bisect import bisect_right
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.enums import ENUM_RELOC_TYPE_AARCH64, ENUM_RELOC_TYPE_x64

from samplecheck.model.tables import decode_name
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.elf.exceptions import ExceptionTables
from samplecheck.programs.elf.headers import SectionHeader
from samplecheck.programs.elf.symbols import Symbols

if TYPE_CHECKING:
    from samplecheck.programs.machine.decoder import Decoder

_POINTER_SIZE = 8
_RELOCATION = struct.Struct("<QIIQ")  # slot, type, symbol, addend
_SYMBOL = struct.Struct("<I20x")  # the offset of its name
_RELATIVE = (
    ENUM_RELOC_TYPE_x64["R_X86_64_RELATIVE"],
    ENUM_RELOC_TYPE_x64["R_X86_64_IRELATIVE"],
    ENUM_RELOC_TYPE_AARCH64["R_AARCH64_RELATIVE"],
    1032,  # R_AARCH64_IRELATIVE
)


class _Relocations(NamedTuple):
    pointers: dict[int, int]
    names: dict[int, str]


class ElfMemory:
    """Everything is read on first use, since most checks need no machine code."""

    def __init__(self, image: ElfImage, symbols: Symbols) -> None:
        self._image = image
        self._functions = symbols.functions
        self._externals = symbols.externals

    @cached_property
    def decoder(self) -> "Decoder | None":
        """None for an architecture that cannot be decoded."""
        from samplecheck.programs.machine.decoder import INSTRUCTION_SETS, Decoder

        image = self._image
        if image.machine not in INSTRUCTION_SETS or not image.is_64_bit or image.big_endian:
            return None
        return Decoder(self, INSTRUCTION_SETS[image.machine]())

    def bytes_at(self, address: int, length: int) -> bytes:
        return self._image.bytes_at(address, length)

    def pointer_at(self, address: int) -> int | None:
        stored = int.from_bytes(self.bytes_at(address, _POINTER_SIZE), "little")
        if address in self._relocations.names:
            return None
        return self._relocations.pointers.get(address, stored) or None

    def function_at(self, address: int) -> str | None:
        names = self._functions.get(address)
        return names[0] if names else self._externals.get(address)

    def address_of(self, function: str) -> int | None:
        return self._addresses.get(function)

    def function_end(self, address: int) -> int | None:
        after = bisect_right(self._starts, address)
        return self._starts[after] if after < len(self._starts) else None

    def bound_at(self, address: int) -> str | None:
        # Any other slot is a variable, which the program may point elsewhere.
        if not any(0 <= address - table.address < table.size for table in self._offset_tables):
            return None
        pointer = self.pointer_at(address)
        return self._relocations.names.get(address) if pointer is None else self.function_at(pointer)

    def landing_pads(self, start: int) -> list[tuple[int, int, int]]:
        return self._exceptions.landing_pads(start)

    @cached_property
    def _exceptions(self) -> ExceptionTables:
        return ExceptionTables(self._image)

    @cached_property
    def _addresses(self) -> dict[str, int]:
        return {name: address for address, names in self._functions.items() for name in names}

    @cached_property
    def _starts(self) -> list[int]:
        return sorted(self._functions)

    @cached_property
    def _offset_tables(self) -> list[SectionHeader]:
        return [header for header in self._image.headers if header.name.startswith(".got")]

    @cached_property
    def _relocations(self) -> _Relocations:
        found = _Relocations({}, {})
        headers = self._image.headers
        for header in headers:
            if header.type != "SHT_RELA" or not header.flags & SH_FLAGS.SHF_ALLOC:
                continue
            names = self._symbol_names(header.link)
            for slot, kind, symbol, addend in _RELOCATION.iter_unpack(self._rows(header, _RELOCATION)):
                if kind in _RELATIVE:
                    found.pointers[slot] = addend
                elif 0 < symbol < len(names):
                    found.names[slot] = names[symbol]
        return found

    def _symbol_names(self, section: int) -> list[str]:
        headers = self._image.headers
        if section >= len(headers) or headers[section].link >= len(headers):
            return []
        table, strings = headers[section], headers[headers[section].link]
        text = self.bytes_at(strings.address, strings.size)
        starts = _SYMBOL.iter_unpack(self._rows(table, _SYMBOL))
        return [decode_name(text[start : text.find(b"\0", start)]) for (start,) in starts]

    def _rows(self, header: SectionHeader, layout: struct.Struct) -> bytes:
        data = self.bytes_at(header.address, header.size)
        return data[: len(data) - len(data) % layout.size]
