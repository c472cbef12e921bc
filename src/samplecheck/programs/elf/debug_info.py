"""The DWARF of one ELF file, decoded a unit at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

from samplecheck.errors import MalformedError
from samplecheck.model.tables import NameTable
from samplecheck.programs.elf.container import DAMAGED_REMEDY, ElfImage, as_bits
from samplecheck.scan.dwarf.declarations import Declarations
from samplecheck.scan.dwarf.layout import UnitLayout
from samplecheck.scan.dwarf.ranges import CodeRanges
from samplecheck.scan.dwarf.units import DebugFile, DwarfUnit


class DebugInfo:
    def __init__(self, image: ElfImage, names: NameTable) -> None:
        self.image = image
        self.names = names
        self._file = DebugFile(image.section)
        self._code = CodeRanges([(as_bits(start), as_bits(end)) for start, end in image.code_ranges()])
        self._declarations = Declarations(self._file, names)
        self._latest: UnitLayout | None = None

    @property
    def size(self) -> int:
        return self._file.info.size

    def unit_starts(self) -> list[int]:
        return self._file.unit_starts()

    def layout(self, start: int) -> UnitLayout:
        """Only the latest unit is kept, so visit functions in the order of their units."""
        if self._latest is None or self._latest.files.unit.encoding.start != start:
            self._latest = None
            self._latest = UnitLayout(DwarfUnit(self._file, start), self._code, self._declarations)
        return self._latest

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn what the scanner raises into an error that names the file."""
        try:
            yield
        except MalformedError as error:
            raise error.in_file(self.image.file.path, DAMAGED_REMEDY) from None
