"""Finds debug information that is kept outside a program, on the local disk only.

That is a separate debug file, a dwz file, or the rest of a skeleton unit in a `.dwo` or a `.dwp`.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.access import OpenFiles, open_file
from samplecheck.files.cursor import Cursor, Section, SectionCursor
from samplecheck.files.kinds import FileKind
from samplecheck.model.tables import decode_name
from samplecheck.model.targets import Gap
from samplecheck.programs.dwarf.units import DebugFile, DwarfUnit
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.options import SYSTEM_DEBUG_DIR, ReadOptions

_PASS_IT = "pass the debug file of this very build with --debug-file, or its directory with --debug-dir"

Objection = Callable[[ElfImage], str | None]
"""Says why a file is not the one that is wanted."""

_INDEX = ".debug_cu_index"
_WINDOW = 1 << 16
_MAX_COLUMNS = 16
# The columns of a package's index. Version 2 has no range lists, and uses their number for macros.
_COLUMNS = {1: ".debug_info", 3: ".debug_abbrev", 6: ".debug_str_offsets"}
_COLUMNS_OF_VERSION_5 = _COLUMNS | {8: ".debug_rnglists"}
_KEEP_SPLIT_FILES = (
    "keep the .dwo files where the compiler wrote them, or pack them with "
    "`llvm-dwp -e PROGRAM -o PROGRAM.dwp`; --debug-dir and --debug-file name other places"
)


class MissingDebugFileError(Exception):
    def __init__(self, cause: str, remedy: str = _PASS_IT) -> None:
        super().__init__(cause)
        self.gap = Gap("missing-debug-file", cause, remedy)


class DebugFiles:
    def __init__(self, options: ReadOptions, open_files: OpenFiles) -> None:
        self._open_files = open_files
        for folder in options.debug_dirs:
            if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir can raise)
                raise SamplecheckError(
                    "there is no such directory", remedy="check the value of --debug-dir", path=folder
                )
        self.folders = [Path(folder) for folder in options.debug_dirs or [SYSTEM_DEBUG_DIR]]
        self.given = [self._open(path) for path in dict.fromkeys(options.debug_files)]
        self._unused = dict.fromkeys(self.given, "")

    def separate(self, image: ElfImage) -> ElfImage | None:
        """What `objcopy --only-keep-debug` took out of the image. None if there is no sign of such a file."""
        if has_dwarf(image) and not self.given:
            return None
        name, checksum = _debug_link(image)

        def objection(candidate: ElfImage) -> str | None:
            if not has_dwarf(candidate):
                return "it has no debug information"
            if image.build_id or candidate.build_id:
                return _compare_ids(candidate.build_id, image.build_id)
            if name:
                return _compare_checksums(candidate, checksum)
            return (
                None if candidate.code_ranges() == image.code_ranges() else "its code is laid out otherwise"
            )

        def objection_to_link(candidate: ElfImage) -> str | None:
            return objection(candidate) or (
                _compare_checksums(candidate, checksum) if image.build_id else None
            )

        search = _Search()
        given = [candidate for candidate in self.given if not _is_auxiliary(candidate)]
        found = search.first(given, objection)
        if not (found or has_dwarf(image)):
            found = search.first(self.existing(self._by_build_id(image.build_id)), objection)
            found = found or search.first(self._linked(image, name) if name else (), objection_to_link)
        self._unused |= {other: why for other, why in search.objections.items() if other in self._unused}
        if found:
            self.mark_used(found)
        elif not has_dwarf(image) and (name or search.objections):
            raise search.failure(f"the debug file {name}".rstrip())
        return found

    def supplement(self, image: ElfImage) -> ElfImage | None:
        """The file to which dwz moved what several programs share."""
        name, identity = _supplement_link(image)
        if not name:
            return None

        def objection(candidate: ElfImage) -> str | None:
            own = candidate.build_id or _supplement_link(candidate)[1]
            return _compare_ids(own, identity) if _is_auxiliary(candidate) else "it is not a dwz file"

        below = name.removeprefix(SYSTEM_DEBUG_DIR).lstrip("/")
        paths = [folder / name for folder in _homes(image)] + [top / below for top in self.folders]
        paths += self._by_build_id(identity) + [top / Path(name).name for top in _homes(image) + self.folders]
        search = _Search()
        given = [candidate for candidate in self.given if _is_auxiliary(candidate)]
        found = search.first(given, objection) or search.first(self.existing(paths), objection)
        if not found:
            raise search.failure(f"the shared dwz file {name}")
        self.mark_used(found)
        return found

    def existing(self, paths: Iterable[Path]) -> Iterator[ElfImage]:
        for path in dict.fromkeys(paths):
            if os.path.isfile(path):  # noqa: PTH113
                file = open_file(str(path), self._open_files)
                if file.kind() is FileKind.ELF:
                    yield ElfImage(file)

    def mark_used(self, image: ElfImage) -> None:
        self._unused.pop(image, None)

    def refuse_unused(self) -> None:
        for image, objection in self._unused.items():
            raise SamplecheckError(
                f"the debug file belongs to none of the targets{objection and ': '}{objection}",
                remedy="pass the debug file of this very build",
                path=image.file.path,
            )

    def _open(self, path: str) -> ElfImage:
        file = open_file(path, self._open_files).unwrapped()
        if file.kind() is not FileKind.ELF:
            raise SamplecheckError(
                f"the file is {file.kind().description}, not a debug file",
                remedy="--debug-file takes an ELF file with DWARF, a .dwp or a .dwo",
                path=path,
            )
        return ElfImage(file)

    def _linked(self, image: ElfImage, name: str) -> Iterator[ElfImage]:
        """The other files that a debug link of this name can mean."""
        folders = _homes(image)
        folders += [folder / ".debug" for folder in folders]
        folders += [top / folders[0].resolve().relative_to("/") for top in self.folders] + self.folders
        for other in self.existing(folder / name for folder in folders):
            if not other.file.location.samefile(image.file.location):
                yield other

    def _by_build_id(self, build_id: str | None) -> list[Path]:
        return [
            top / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug" for top in self.folders if build_id
        ]


class _Search:
    def __init__(self) -> None:
        self.objections: dict[ElfImage, str] = {}

    def first(self, candidates: Iterable[ElfImage], objection: Objection) -> ElfImage | None:
        for candidate in candidates:
            why = objection(candidate)
            if why is None:
                return candidate
            self.objections[candidate] = why
        return None

    def failure(self, wanted: str) -> MissingDebugFileError:
        for image, why in self.objections.items():
            return MissingDebugFileError(f"{image.file.path} is refused as its debug file: {why}")
        return MissingDebugFileError(f"its debug information is in {wanted}, which was not found")


def has_dwarf(image: ElfImage) -> bool:
    return image.has(".debug_info") or image.has(".debug_line")


def _homes(image: ElfImage) -> list[Path]:
    """The directory in which the file was named, and the one that a symbolic link leads to."""
    return list(dict.fromkeys([image.file.location.parent, image.file.location.resolve().parent]))


def _is_auxiliary(image: ElfImage) -> bool:
    """A dwz file, a .dwo or a .dwp describes no code by itself."""
    return not image.code_ranges() or image.has(".debug_info.dwo")


def _debug_link(image: ElfImage) -> tuple[str, int]:
    data = image.data(".gnu_debuglink")
    name = decode_name(data.partition(b"\0")[0])
    return Path(name).name, int.from_bytes(data[-4:], "big" if image.big_endian else "little")


def _supplement_link(image: ElfImage) -> tuple[str, str]:
    """The other file's name and identity. That file has the same identity, without a name."""
    if image.has(".debug_sup"):
        with image.reading():
            cursor = Cursor(image.data(".debug_sup"), ".debug_sup")
            cursor.skip(3)  # version, is_supplementary
            return decode_name(cursor.cstring()), cursor.take(cursor.uleb()).hex()
    name, _, identity = image.data(".gnu_debugaltlink").partition(b"\0")
    return decode_name(name), identity.hex()


def _compare_ids(found: str | None, wanted: str | None) -> str | None:
    return None if found == wanted else f"its build id is {found or 'absent'}, not {wanted or 'absent'}"


def _compare_checksums(candidate: ElfImage, wanted: int) -> str | None:
    found = 0
    for chunk in candidate.file.chunks():
        found = zlib.crc32(chunk, found)
    return None if found == wanted else f"its CRC is {found:08x}, not {wanted:08x} as the debug link says"


class _SplitFile:
    """A `.dwo` is a package of one unit, without an index."""

    def __init__(self, image: ElfImage) -> None:
        self.image = image
        self._sections: dict[str, Section] = {}

    def unit(self, identity: int) -> DwarfUnit | None:
        parts = self._index.get(identity) if self.image.has(_INDEX) else {}
        if parts is None:
            return None
        file = DebugFile(lambda name: self._section(name, parts.get(name)))
        units = (DwarfUnit(file, start) for start in file.unit_starts())
        return next((unit for unit in units if unit.split_id == identity and unit.has_code), None)

    def _section(self, name: str, part: tuple[int, int] | None) -> Section:
        if name not in self._sections:
            self._sections[name] = self.image.section(f"{name}.dwo")
        whole = self._sections[name]
        start, size = part or (0, whole.size)
        label = f"{self.image.file.path}, {whole.name}" + (f" from {start:#x}" if start else "")
        return Section(label, size, lambda at, length: whole.read(start + at, length), whole.big_endian)

    @cached_property
    def _index(self) -> dict[int, dict[str, tuple[int, int]]]:
        """By unit: the offset and the size of its part of each section."""
        cursor = SectionCursor(self.image.section(_INDEX), _WINDOW)
        names = _COLUMNS_OF_VERSION_5 if cursor.u16() == 5 else _COLUMNS
        cursor.skip(2)
        width, units, slots = cursor.u32(), cursor.u32(), cursor.u32()
        if not 0 < width <= _MAX_COLUMNS or 12 * slots + 8 * units * width > cursor.remaining():
            raise cursor.error(f"the index of {self.image.file.path} is larger than its section")
        identities = [cursor.u64() for _ in range(slots)]
        rows = [cursor.u32() for _ in range(slots)]
        columns = [names.get(cursor.u32(), "") for _ in range(width)]
        offsets, sizes = ([[cursor.u32() for _ in columns] for _ in range(units)] for _ in range(2))
        return {
            identity: dict(zip(columns, zip(offsets[row - 1], sizes[row - 1], strict=True), strict=True))
            for identity, row in zip(identities, rows, strict=True)
            if 0 < row <= units
        }


class SplitUnits:
    def __init__(self, images: list[ElfImage], debug_files: DebugFiles) -> None:
        """`images` are the program and its separate debug file, if it has one."""
        self._images = images
        self._debug_files = debug_files
        self.paths: dict[str, None] = {}
        """The files that units were found in."""

    def complete(self, skeleton: DwarfUnit) -> DwarfUnit:
        name = skeleton.split_name()
        stranger = None
        try:
            for file in self._candidates(name, skeleton.directory()):
                if unit := file.unit(skeleton.split_id):
                    self.note_used([file.image.file.path])
                    unit.join(skeleton)
                    return unit
                stranger = file.image.file.path
        except SamplecheckError as error:
            raise MalformedError(error.cause, ", ".join(filter(None, (error.path, error.position)))) from None
        where = f"and {stranger} is from another build" if stranger else "which was not found"
        raise MissingDebugFileError(f"debug information is in {name}, {where}", _KEEP_SPLIT_FILES)

    def note_used(self, paths: list[str]) -> None:
        self.paths.update(dict.fromkeys(paths))
        for image in self._debug_files.given:
            if image.file.path in paths:
                self._debug_files.mark_used(image)

    def _candidates(self, name: str, directory: str) -> Iterator[_SplitFile]:
        yield from self._packages
        paths = [Path(directory, name)]
        for folder in self._folders:
            paths += [folder / directory / name, folder / name, folder / Path(name).name]
        yield from map(_SplitFile, self._debug_files.existing(paths))

    @cached_property
    def _folders(self) -> list[Path]:
        return [folder for image in self._images for folder in _homes(image)] + self._debug_files.folders

    @cached_property
    def _packages(self) -> list[_SplitFile]:
        locations = [image.file.location for image in self._images]
        names = dict.fromkeys(path.name for location in locations for path in (location, location.resolve()))
        paths = [folder / f"{name}.dwp" for folder in self._folders for name in names]
        images = [*self._debug_files.given, *self._debug_files.existing(paths)]
        return [_SplitFile(image) for image in images if image.has(".debug_info.dwo")]
