"""The symbol table, which pyelftools would read 75 times more slowly."""

import struct
from dataclasses import dataclass, field

from samplecheck.model.tables import decode_name
from samplecheck.programs.elf.container import ElfImage

_STT_FUNC = 2
_STT_GNU_IFUNC = 10
_TYPE_MASK = 0xF
_SHN_UNDEF = 0
_THUMB_BIT = 1

# Defined by a build with `-enable-fs-discriminator`.
_FLOW_SENSITIVE_MARK = b"__llvm_fs_discriminator__\0"


@dataclass(slots=True)
class Symbols:
    functions: dict[int, list[str]] = field(default_factory=dict)
    """The names at each address."""
    imports: set[str] = field(default_factory=set)
    flow_sensitive: bool = False


def read_symbols(image: ElfImage) -> Symbols:
    symbols = Symbols()
    tables = {header.type: header for header in image.headers}
    table = tables.get("SHT_SYMTAB") or tables.get("SHT_DYNSYM")
    if table is None or table.link >= len(image.headers):
        return symbols
    strings = image.contents(image.headers[table.link])
    symbols.flow_sensitive = _FLOW_SENSITIVE_MARK in strings
    address_mask = ~_THUMB_BIT if image.machine == "EM_ARM" else -1
    for name_at, info, section, value in _entries(image, image.contents(table)):
        if section == _SHN_UNDEF or info & _TYPE_MASK in (_STT_FUNC, _STT_GNU_IFUNC):
            # Some linkers append the symbol's version.
            name = decode_name(strings[name_at : strings.find(b"\0", name_at)]).partition("@")[0]
            if section == _SHN_UNDEF:
                symbols.imports.add(name)
            elif name:
                symbols.functions.setdefault(value & address_mask, []).append(name)
    return symbols


def _entries(image: ElfImage, data: bytes) -> list[tuple[int, int, int, int]]:
    """Each symbol's name offset, info, section index and value."""
    order = ">" if image.big_endian else "<"
    layout = struct.Struct(order + ("IBxHQ8x" if image.is_64_bit else "II4xBxH"))
    rows = layout.iter_unpack(data[: len(data) - len(data) % layout.size])
    if image.is_64_bit:
        return list(rows)
    return [(name_at, info, section, value) for name_at, value, info, section in rows]
