"""Finds what Go's linker records: the function table, the module data and the build information."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.files.text import unescape
from samplecheck.model.go_build import BuildInfo
from samplecheck.model.tables import decode_name
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.elf.headers import SectionHeader, rows

TABLE = ".gopclntab"
# The smallest instruction of each architecture. The table counts addresses in these.
QUANTA = {"EM_X86_64": 1, "EM_AARCH64": 4}

_TABLE_MAGIC = b"\xf1\xff\xff\xff\0\0"
_WORD = struct.Struct("<Q")
_HEADER = struct.Struct("<8xQ16x5Q")
_RELOCATION = struct.Struct("<Q8xQ")  # slot, addend
_FUNCTION_ROW = struct.Struct("<I4x")  # entry, record
# The runtime's `moduledata` starts with the addresses of the table and of its names. The other words have
# changed their places between versions, so each is known by what it points to.
_MODULE_WORDS = 64
# Where a linker may have put the table or the module data. Others hold code or are for the loader.
_DATA = (".go.module", ".noptrdata", ".data.rel.ro", ".rodata", ".data")

BUILD_INFO = ".go.buildinfo"
_BUILD_INFO_MAGIC = b"\xff Go buildinf:"
_BUILD_INFO_HEADER_SIZE = 32
_HAS_STRINGS = 2
# The text about the modules stands between two markers.
_MARKER_SIZE = 16


class Header(NamedTuple):
    """The last five are where the parts of the table start, counted from the header."""

    function_count: int
    names: int
    units: int
    files: int
    runs: int
    functions: int


class Layout(NamedTuple):
    header: Header
    table: bytes
    quantum: int
    text: int
    """The address that the table counts from."""
    data: Iterator[bytes]
    """All that the module data points to. One of these holds the trees of inlined calls."""


def find_layout(image: ElfImage) -> Layout:
    quantum = QUANTA[image.machine]
    address, table = _find_table(image, _TABLE_MAGIC + bytes([quantum, _WORD.size]))
    header = Header._make(_HEADER.unpack_from(table))
    if not _is_in_order(header, len(table)):
        raise MalformedError("the parts of the function table are not where its header says", TABLE)
    (size,) = _FUNCTION_ROW.unpack_from(table, header.functions + header.function_count * _FUNCTION_ROW.size)
    for words in _module_data(image, address):
        for text in words if words[1] == address + header.names else ():
            ranges = image.code_ranges() if size and text + size in words else ()
            if any(first <= text and text + size <= last + _WORD.size for first, last in ranges):
                # The last words are tried first, since those before them lead to far larger sections.
                data = (image.bytes_at(word, image.file.size) for word in dict.fromkeys(reversed(words)))
                return Layout(header, table, quantum, text, data)
    raise MalformedError("the module data is absent, or its layout is not known", TABLE)


def _is_in_order(header: Header, size: int) -> bool:
    last_row = header.functions + header.function_count * _FUNCTION_ROW.size
    starts = (_HEADER.size, *header[1:], last_row + _FUNCTION_ROW.size, size)
    return header.function_count > 0 and list(starts) == sorted(starts)


def _find_table(image: ElfImage, start: bytes) -> tuple[int, bytes]:
    """Its address, and the bytes from there on. The system's linker can merge it into another section."""
    own = [section for section in image.headers if section.name.endswith(TABLE)]
    for section in own or _data_sections(image):
        data = image.contents(section)
        for at in _aligned(data, start, len(data) - _HEADER.size if not own else 0):
            if at + _HEADER.size <= len(data) and (
                own or _is_in_order(Header._make(_HEADER.unpack_from(data, at)), len(data) - at)
            ):
                return section.address + at, data[at:]
    raise MalformedError("the function table is absent, or its layout is not known", TABLE)


def _data_sections(image: ElfImage) -> list[SectionHeader]:
    return [section for name in _DATA for section in image.headers if section.name == name]


def _module_data(image: ElfImage, table: int) -> Iterator[list[int]]:
    """The words from each pointer to the table on. A linker may leave pointers to the loader."""
    words = struct.Struct(f"<{_MODULE_WORDS}Q")
    for section in _data_sections(image):
        data = image.contents(section)
        for at in _aligned(data, _WORD.pack(table), len(data)):
            yield list(words.unpack(data[at : at + words.size].ljust(words.size, b"\0")))
    relocations = (section for section in image.headers if section.type == "SHT_RELA" and section.is_loaded)
    pointers = dict(row for section in relocations for row in rows(_RELOCATION, image.contents(section)))
    for slot, target in pointers.items():
        if target == table:
            yield [pointers.get(slot + word * _WORD.size, 0) for word in range(_MODULE_WORDS)]


def _aligned(data: bytes, wanted: bytes, last: int) -> Iterator[int]:
    at = data.find(wanted)
    while 0 <= at <= last:
        if at % _WORD.size == 0:
            yield at
        at = data.find(wanted, at + 1)


def read_build_info(data: bytes) -> BuildInfo:
    cursor = Cursor(data, BUILD_INFO)
    if cursor.take(len(_BUILD_INFO_MAGIC)) != _BUILD_INFO_MAGIC:
        raise cursor.error("the section does not start as Go's build information does")
    _pointer_size, flags = cursor.u8(), cursor.u8()
    if not flags & _HAS_STRINGS:
        return BuildInfo("a Go before 1.18")
    cursor.seek(_BUILD_INFO_HEADER_SIZE)
    version = decode_name(cursor.take(cursor.uleb()))
    text = decode_name(cursor.take(cursor.uleb())[_MARKER_SIZE:-_MARKER_SIZE])
    facts: dict[str, list[str]] = {}
    # By dependency: the path, the version and the checksum of the module that was built in its place.
    modules: dict[str, list[str]] = {}
    for line in text.split("\n"):
        kind, first, *rest = f"{line}\t\t\t".split("\t")
        facts.setdefault(kind, []).append(first)
        if kind in ("dep", "=>") and "dep" in facts:
            modules[facts["dep"][-1]] = [first, *rest[:2]]
    settings = (setting.partition("=") for setting in facts.get("build", []))
    return BuildInfo(
        version,
        main_path=facts.get("path", [""])[0],
        module=facts.get("mod", [""])[0],
        dependencies=frozenset(modules),
        folders=_folders(modules),
        settings={key: unescape(value[1:-1]) if value[:1] == '"' else value for key, _, value in settings},
    )


def _folders(modules: dict[str, list[str]]) -> dict[str, str]:
    """Go records the checksum of each version that it downloads, but none of a vendored one."""
    if any(version.startswith("v") and not checksum for _, version, checksum in modules.values()):
        return {module: f"vendor/{module}" for module in modules}
    return {module: path for module, (path, _, _) in modules.items() if path.startswith((".", "/"))}
