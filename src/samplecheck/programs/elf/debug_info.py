"""The DWARF of one ELF file, decoded a unit at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Compiler
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import HAS_DECLARATIONS, HAS_TYPES
from samplecheck.programs.dwarf.declarations import Declarations
from samplecheck.programs.dwarf.layout import (
    FunctionSymbols,
    UnitLayout,
    decode_line_table,
    decode_unit,
    with_estimates,
)
from samplecheck.programs.dwarf.lines import LineHeader
from samplecheck.programs.dwarf.ranges import CodeRanges
from samplecheck.programs.dwarf.units import DebugFile, DwarfUnit, end_of_unit
from samplecheck.programs.elf.container import ElfImage, as_bits
from samplecheck.programs.elf.debug_files import MissingDebugFileError, SplitUnits
from samplecheck.programs.elf.symbols import Symbols


class Decoded(NamedTuple):
    layout: UnitLayout
    unit: DwarfUnit | None
    """None for a line table that no unit owns."""
    is_estimated: bool
    missing: MissingDebugFileError | None = None
    """Set if the unit is only a skeleton, which describes the functions that have inlined calls."""


class DebugInfo:
    """A unit's key is its offset in `.debug_info`; a bare line table's is `~offset` in `.debug_line`."""

    def __init__(
        self,
        image: ElfImage,
        supplement: ElfImage | None,
        split: SplitUnits,
        symbols: Symbols,
        program: Program,
    ) -> None:
        self.image = image
        self.names = program.names
        self.program = program
        self._supplement = supplement
        self._split = split
        self._symbols = symbols
        self._code = CodeRanges([(as_bits(start), as_bits(end)) for start, end in image.code_ranges()])
        self._latest: dict[int, UnitLayout] = {}

    @cached_property
    def file(self) -> DebugFile:
        file = DebugFile(self.image.section)
        if self._supplement:
            file.supplement = DebugFile(self._supplement.section)
        return file

    def release(self) -> None:
        """Drop the windows and caches, which would add up over thousands of objects."""
        for name in ("file", "_declarations", "_function_symbols"):
            vars(self).pop(name, None)

    def line_tables(self, known: set[int]) -> Iterator[int]:
        """The keys of the tables at other offsets than the `known` ones."""
        cursor = self.file.line
        start = 0
        while start < cursor.size:
            end = end_of_unit(cursor, start)
            if end == ABSENT:
                end = min((offset for offset in known if offset > start), default=cursor.size)
            elif start not in known:
                yield ~start
            start = end

    def layout(self, key: int) -> UnitLayout:
        """Only the latest unit is kept, so visit functions in the order of their units."""
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = self.decode(key).layout
        return self._latest[key]

    def decode(self, key: int) -> Decoded:
        if key < 0:
            return Decoded(self._estimated(self.bare_table(~key), has_entries=False), None, True)
        unit = DwarfUnit(self.file, key)
        declarations = self._declarations
        missing = None
        if unit.is_skeleton:
            try:
                unit = self._split.complete(unit)
                declarations = Declarations(unit.file, self.names)
            except MissingDebugFileError as error:
                if not unit.has_children:  # only `-fsplit-dwarf-inlining` leaves something
                    raise
                missing = error
        layout = decode_unit(unit, self._code, declarations)
        if _lacks_start_lines(unit, layout):
            return Decoded(self._estimated(layout, has_entries=True), unit, True, missing)
        return Decoded(layout, unit, False, missing)

    def bare_table(self, offset: int) -> UnitLayout:
        return decode_line_table(LineHeader(self.file, offset, ""), self._code)

    @contextmanager
    def reading(self, key: int | None = None) -> Iterator[None]:
        """Turn what the scanner raises into an error that names the file."""
        with self.image.reading():
            try:
                yield
            except OverflowError:
                # Compiled, the arithmetic wraps instead, and the range is then outside the code.
                section = ".debug_line" if key is not None and key < 0 else ".debug_info"
                where = section if key is None else f"{section}, offset {max(key, ~key):#x}"
                raise MalformedError("an address or a line does not fit in 64 bits", where) from None

    def _estimated(self, layout: UnitLayout, has_entries: bool) -> UnitLayout:
        return with_estimates(layout, self._function_symbols, self.names, has_entries)

    @cached_property
    def _declarations(self) -> Declarations:
        return Declarations(self.file, self.names)

    @cached_property
    def _function_symbols(self) -> FunctionSymbols:
        sizes = self._symbols.sizes
        # Of a constructor's names, the last in order is the variant that full debug information describes.
        return FunctionSymbols(
            [
                (as_bits(at), sizes[at], source_name(max(names)))
                for at, names in self._symbols.functions.items()
            ]
        )


def compiler_of(unit: DwarfUnit) -> Compiler:
    """Clang signs what its assembler writes with its own name."""
    return (
        Compiler.ASSEMBLER
        if unit.language == dw.LANG_MIPS_ASSEMBLER
        else Compiler.from_producer(unit.producer())
    )


def _lacks_start_lines(unit: DwarfUnit, layout: UnitLayout) -> bool:
    return (
        not layout.scopes.marks & (HAS_TYPES | HAS_DECLARATIONS)
        and not any(declaration.line for declaration in layout.declarations)
        and compiler_of(unit) not in (Compiler.GCC, Compiler.ASSEMBLER)
    )
