"""Takes the sections of a coverage mapping out of ELF, Mach-O and the container of LLVM's tests."""

from dataclasses import dataclass
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.files.access import TargetFile
from samplecheck.files.cursor import Cursor, Section, SectionCursor
from samplecheck.files.kinds import FileKind
from samplecheck.model.tables import decode_name
from samplecheck.model.targets import Target
from samplecheck.programs.elf.container import ElfImage

UNITS = "__llvm_covmap"
FUNCTIONS = "__llvm_covfun"
NAMES = "__llvm_prf_names"
# The sections for `units`, `functions`, `names` and `data`.
# Under `-mllvm -profile-correlate=binary`, the second of each pair takes the place of the first.
_KINDS = ((UNITS,), (FUNCTIONS,), (NAMES, "__llvm_covnames"), ("__llvm_prf_data", "__llvm_covdata"))
ALIGNMENT = 8
FIRST_VERSION_WITH_COVFUN = 4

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


@dataclass(slots=True)
class Sections:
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


def read_sections(file: TargetFile) -> Sections:
    kind = file.kind()
    if kind is FileKind.ELF:
        return _of_elf(file)
    return _of_mach_o(file) if kind is FileKind.MACH_O else _of_testing_container(file)


def align(cursor: Cursor) -> None:
    """The padding after the last entry may be missing."""
    cursor.skip(min(-cursor.tell() % ALIGNMENT, cursor.remaining()))


def _of_elf(file: TargetFile) -> Sections:
    image = ElfImage(file)
    target = Target(file.path, "elf", image.architecture, image.build_id)
    units, functions, names, data = (
        [image.contents(header) for header in image.headers if header.name in kind] for kind in _KINDS
    )
    address = None if image.is_object else next((h.address for h in image.headers if h.name == NAMES), 0)
    pointer_size = 8 if image.is_64_bit else 4
    return Sections(target, image.big_endian, pointer_size, units, functions, names, address, data)


def _of_mach_o(file: TargetFile) -> Sections:
    image = _MachO(file)
    target = Target(file.path, "mach-o", image.architecture)
    units, functions, names, data = (
        [image.contents(section) for section in image.sections if section.name in kind] for kind in _KINDS
    )
    address = next((section.address for section in image.sections if section.name == NAMES), 0)
    return Sections(target, image.big_endian, image.pointer_size, units, functions, names, address, data)


def _of_testing_container(file: TargetFile) -> Sections:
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
    if not is_old or not any(cursor.data[cursor.tell() :][: -cursor.tell() % ALIGNMENT]):
        align(cursor)
    units = cursor.take(_size_of_old_units(cursor) if is_old else units_size)
    align(cursor)
    functions = cursor.take(cursor.remaining())
    target = Target(file.path, "covmapping", "")
    return Sections(target, False, 8, [units], [functions], [names], names_address, [])


def _size_of_old_units(cursor: Cursor) -> int:
    start = cursor.tell()
    _, filenames_size, _, version = cursor.u32(), cursor.u32(), cursor.u32(), cursor.u32() + 1
    size = cursor.tell() - start + filenames_size
    cursor.seek(start)
    return size if version >= FIRST_VERSION_WITH_COVFUN else cursor.remaining()


class MachOSection(NamedTuple):
    name: str
    address: int
    size: int
    offset: int


class _MachO:
    """macholib 1.16 loads every section, whatever its size, and refuses universal static libraries."""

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
