"""Split DWARF: the rest of a skeleton unit, in a `.dwo` file or a `.dwp` package."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.cursor import Section, SectionCursor
from samplecheck.programs.dwarf.units import DebugFile, DwarfUnit
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.elf.debug_files import DebugFiles, MissingDebugFileError, homes

_INDEX = ".debug_cu_index"
_WINDOW = 1 << 16
_MAX_COLUMNS = 16
# The columns of a package's index. Version 2 has no range lists, and uses their number for macros.
_COLUMNS = {1: ".debug_info", 3: ".debug_abbrev", 6: ".debug_str_offsets"}
_COLUMNS_OF_VERSION_5 = _COLUMNS | {8: ".debug_rnglists"}
_REMEDY = (
    "keep the .dwo files where the compiler wrote them, or pack them with "
    "`llvm-dwp -e PROGRAM -o PROGRAM.dwp`; --debug-dir and --debug-file name other places"
)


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
        raise MissingDebugFileError(f"debug information is in {name}, {where}", _REMEDY)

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
        return [folder for image in self._images for folder in homes(image)] + self._debug_files.folders

    @cached_property
    def _packages(self) -> list[_SplitFile]:
        locations = [image.file.location for image in self._images]
        names = dict.fromkeys(path.name for location in locations for path in (location, location.resolve()))
        paths = [folder / f"{name}.dwp" for folder in self._folders for name in names]
        images = [*self._debug_files.given, *self._debug_files.existing(paths)]
        return [_SplitFile(image) for image in images if image.has(".debug_info.dwo")]
