"""The units, names and function records of a coverage mapping, in versions 1 to 7.

They come in sections of ELF or Mach-O, or in the container of LLVM's tests.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.access import TargetFile
from samplecheck.files.compression import inflate
from samplecheck.files.cursor import Cursor, Section, SectionCursor
from samplecheck.files.kinds import FileKind
from samplecheck.model.coverage_mapping import Mapping
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import decode_name
from samplecheck.model.targets import SourceFile, Target
from samplecheck.programs.coverage_mapping.scan import MappingDecoder
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.elf.headers import rows

LATEST_VERSION = 7
MAX_EXPANDED_SIZE = 1 << 30

_FIRST_VERSION_WITH_DIRECTORY = 6
_NAME_SEPARATOR = "\x01"

_UNITS = "__llvm_covmap"
_FUNCTIONS = "__llvm_covfun"
_NAMES = "__llvm_prf_names"
# The sections for `units`, `functions`, `names` and `data`.
# Under `-mllvm -profile-correlate=binary`, the second of each pair takes the place of the first.
_KINDS = ((_UNITS,), (_FUNCTIONS,), (_NAMES, "__llvm_covnames"), ("__llvm_prf_data", "__llvm_covdata"))
_ALIGNMENT = 8
_FIRST_VERSION_WITH_COVFUN = 4

_TESTING_MAGIC_SIZE = 8
_OLD_TESTING_FORM = b"testdata"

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


class Record(NamedTuple):
    name: str
    hash: int
    data: bytes
    filenames: list[SourceFile]
    """One list for all the records of a unit."""

    def decode(self) -> Mapping:
        return MappingDecoder(Cursor(self.data, f"coverage mapping of {self.name}")).decode(self.filenames)


class Records:
    """One program can mix versions, so each unit has its own."""

    def __init__(self, file: TargetFile) -> None:
        read = {FileKind.ELF: _of_elf, FileKind.MACH_O: _of_mach_o}.get(file.kind(), _of_testing_container)
        self._sections = sections = read(file)
        self.target = sections.target
        self._allowance = MAX_EXPANDED_SIZE
        self._filenames: dict[int, list[SourceFile]] = {}
        self.versions: set[int] = set()
        self.every: list[Record] = []
        for cursor in self._entries(sections.units, _UNITS):
            self._read_unit(cursor)
        for cursor in self._entries(sections.functions, _FUNCTIONS):
            self._read_function(cursor)

    @cached_property
    def names(self) -> dict[int, str]:
        """By their hash. They include the functions that have counters but no regions."""
        names: dict[int, str] = {}
        for data in self._sections.names if self.versions != {1} else ():
            cursor = Cursor(data, _NAMES)
            while cursor.remaining():
                # Linkers pad between the chunks, and a chunk is never empty.
                if size := cursor.uleb():
                    chunk = decode_name(self._expand(cursor, size))
                    names.update((name_hash(name), name) for name in chunk.split(_NAME_SEPARATOR))
        return names

    def counted(self) -> Iterator[tuple[str, int]]:
        """The name and hash of each function that has counters.

        The size of these records changes with every few releases, and nothing in the file states it.
        But each is aligned, and starts with the hash of its name and the hash of its code.
        """
        word = Struct(">Q" if self._sections.big_endian else "<Q")
        for data in self._sections.data:
            for (reference,), (hash,) in pairwise(rows(word, data)):
                if reference in self.names:
                    yield self.names[reference], hash

    def _entries(self, sections: list[bytes], name: str) -> Iterator[Cursor]:
        for data in sections:
            cursor = Cursor(data, name, self._sections.big_endian)
            while cursor.remaining():
                yield cursor
                _align(cursor)

    def _read_unit(self, cursor: Cursor) -> None:
        count, filenames_size, mappings_size = cursor.u32(), cursor.u32(), cursor.u32()
        version = cursor.u32() + 1
        if version > LATEST_VERSION:
            raise SamplecheckError(
                f"the coverage mapping has version {version}, and samplecheck reads 1 to {LATEST_VERSION}",
                remedy="if a compiler newer than Clang 22 wrote it, update samplecheck; else build it again",
                path=self.target.path,
                position=_UNITS,
            )
        self.versions.add(version)
        heads = [self._read_head(cursor, version) for _ in range(count)]
        stored = cursor.take(filenames_size)
        filenames = self._read_filenames(Cursor(stored, f"file names in {_UNITS}"), version)
        self._filenames[name_hash(decode_name(stored))] = filenames
        mappings = Cursor(cursor.take(mappings_size), f"mappings in {_UNITS}")
        self.every += (Record(name, hash, mappings.take(size), filenames) for name, size, hash in heads)

    def _read_function(self, cursor: Cursor) -> None:
        name, size, hash = self._read_head(cursor, _FIRST_VERSION_WITH_COVFUN)
        filenames = self._filenames.get(unsigned(cursor.u64()))
        if filenames is None:
            raise cursor.error(f"the file names of {name} are in no unit")
        self.every.append(Record(name, hash, cursor.take(size), filenames))

    def _read_head(self, cursor: Cursor, version: int) -> tuple[str, int, int]:
        name = self._pointed_name(cursor) if version == 1 else self.names.get(unsigned(cursor.u64()))
        if not name:
            raise cursor.error(f"a function's name is not in {_NAMES}")
        return name, cursor.u32(), unsigned(cursor.u64())

    def _pointed_name(self, cursor: Cursor) -> str | None:
        sections = self._sections
        if sections.names_address is None:
            raise SamplecheckError(
                "version 1 of the coverage mapping has no function names until it is linked",
                remedy="pass the linked program",
                path=self.target.path,
            )
        start, size = cursor.unsigned(sections.pointer_size) - sections.names_address, cursor.u32()
        names = sections.names[0] if sections.names else b""
        return decode_name(names[start : start + size]) if 0 <= start <= len(names) - size else None

    def _read_filenames(self, cursor: Cursor, version: int) -> list[SourceFile]:
        count = unsigned(cursor.uleb())
        if not count:
            raise cursor.error("a unit names no file")
        if version >= _FIRST_VERSION_WITH_COVFUN:
            cursor = Cursor(self._expand(cursor, cursor.uleb()), cursor.name)
        paths = [decode_name(cursor.take(cursor.uleb())) for _ in range(count)]
        if version < _FIRST_VERSION_WITH_DIRECTORY:
            return [SourceFile(path, "") for path in paths]
        return [SourceFile(paths[0], ""), *(SourceFile(path, paths[0]) for path in paths[1:])]

    def _expand(self, cursor: Cursor, size: int) -> bytes:
        stored_size = cursor.uleb()
        if not stored_size:
            return cursor.take(size)
        self._allowance -= unsigned(size)
        if self._allowance < 0:
            raise cursor.error(f"the names expand to more than the limit of {MAX_EXPANDED_SIZE >> 20} MiB")
        return inflate(cursor, stored_size, size)


@dataclass(slots=True)
class _Sections:
    """An object file can have one section of a name for each function, so they come in lists."""

    target: Target
    big_endian: bool
    pointer_size: int
    units: list[bytes]
    functions: list[bytes]
    names: list[bytes]
    names_address: int | None
    """None in an object file, where pointers are not yet filled in."""
    data: list[bytes]
    """The records that the profile runtime writes out, one for each function with counters."""


def _align(cursor: Cursor) -> None:
    """The padding after the last entry may be missing."""
    cursor.skip(min(-cursor.tell() % _ALIGNMENT, cursor.remaining()))


def _of_elf(file: TargetFile) -> _Sections:
    image = ElfImage(file)
    target = Target(file.path, "elf", image.architecture, image.build_id)
    units, functions, names, data = (
        [image.contents(header) for header in image.headers if header.name in kind] for kind in _KINDS
    )
    address = None if image.is_object else next((h.address for h in image.headers if h.name == _NAMES), 0)
    pointer_size = 8 if image.is_64_bit else 4
    return _Sections(target, image.big_endian, pointer_size, units, functions, names, address, data)


def _of_testing_container(file: TargetFile) -> _Sections:
    """What `llvm-cov convert-for-testing` writes. The old form does not say where its units end."""
    cursor = Cursor(file.read(0, file.size), "")
    cursor.skip(_TESTING_MAGIC_SIZE)
    form = cursor.take(len(_OLD_TESTING_FORM))
    is_old = form == _OLD_TESTING_FORM
    if not is_old and (number := int.from_bytes(form, "little")) != 1:
        raise cursor.error(f"the testing container has the unknown version {number}")
    names_size, names_address = cursor.uleb(), cursor.uleb()
    names = cursor.take(names_size)
    units_size = 0 if is_old else cursor.uleb()
    # Before version 2 there was no padding. A unit of those days starts with its number of records.
    if not is_old or not any(cursor.data[cursor.tell() :][: -cursor.tell() % _ALIGNMENT]):
        _align(cursor)
    units = cursor.take(_size_of_old_units(cursor) if is_old else units_size)
    _align(cursor)
    functions = cursor.take(cursor.remaining())
    target = Target(file.path, "covmapping", "")
    return _Sections(target, False, 8, [units], [functions], [names], names_address, [])


def _size_of_old_units(cursor: Cursor) -> int:
    start = cursor.tell()
    _, filenames_size, _, version = cursor.u32(), cursor.u32(), cursor.u32(), cursor.u32() + 1
    size = cursor.tell() - start + filenames_size
    cursor.seek(start)
    return size if version >= _FIRST_VERSION_WITH_COVFUN else cursor.remaining()


def _of_mach_o(file: TargetFile) -> _Sections:
    """macholib 1.16 loads every section, whatever its size, and refuses universal static libraries."""
    big_endian = file.read(0, 1) == b"\xfe"
    cursor = _cursor(file, "Mach-O header", big_endian)
    pointer_size = 8 if cursor.u32() == _MAGIC_64 else 4
    target = Target(file.path, "mach-o", _architecture(cursor))
    cursor.skip(4)  # the type of file
    commands = cursor.u32()
    cursor.skip(4 + pointer_size)  # the size of the commands, and flags
    sections: list[_MachOSection] = []
    for _ in range(commands):
        command, size = cursor.u32(), cursor.u32()
        if size < _COMMAND_HEADER_SIZE:
            raise cursor.error(f"a load command cannot have {size} bytes")
        content = cursor.take(size - _COMMAND_HEADER_SIZE)
        if command in _SEGMENT_COMMANDS:
            sections += _segment(Cursor(content, "Mach-O segment", big_endian), pointer_size)

    def contents(section: _MachOSection) -> bytes:
        return _part(file, section.offset, section.size, section.name).read(0, section.size)

    units, functions, names, data = ([contents(s) for s in sections if s.name in kind] for kind in _KINDS)
    address = next((section.address for section in sections if section.name == _NAMES), 0)
    return _Sections(target, big_endian, pointer_size, units, functions, names, address, data)


class _MachOSection(NamedTuple):
    name: str
    address: int
    size: int
    offset: int


def _segment(cursor: Cursor, word: int) -> Iterator[_MachOSection]:
    cursor.skip(_NAME_SIZE + 4 * word + 8)  # its place in memory and in the file, and its protection
    sections = cursor.u32()
    cursor.skip(4)  # flags
    for _ in range(sections):
        name = decode_name(cursor.take(_NAME_SIZE).rstrip(b"\0"))
        cursor.skip(_NAME_SIZE)  # the segment's
        yield _MachOSection(name, cursor.unsigned(word), cursor.unsigned(word), cursor.u32())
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
