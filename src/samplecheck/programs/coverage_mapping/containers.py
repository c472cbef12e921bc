"""Takes the sections of a coverage mapping out of ELF, Mach-O and the container of LLVM's tests."""

from dataclasses import dataclass

from samplecheck.files.access import TargetFile
from samplecheck.files.cursor import Cursor
from samplecheck.files.kinds import FileKind
from samplecheck.model.targets import Target
from samplecheck.programs.coverage_mapping.macho import MachO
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
    image = MachO(file)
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
