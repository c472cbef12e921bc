"""The DWARF of one ELF file, decoded a unit at a time, and the bodies that it describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.model.code import Body, Call, Cfg, ConditionalCall, Frame, Span, Stack
from samplecheck.model.code_map import CodeMap
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT, NameTable
from samplecheck.model.targets import Compiler
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import HAS_DECLARATIONS, HAS_TYPES
from samplecheck.programs.dwarf.declarations import Declarations
from samplecheck.programs.dwarf.layout import FunctionSymbols, UnitLayout, decode_unit, with_estimates
from samplecheck.programs.dwarf.lines import LineHeader, LineRows
from samplecheck.programs.dwarf.scopes import Scopes
from samplecheck.programs.dwarf.sites import map_code
from samplecheck.programs.dwarf.units import CodeRanges, DebugFile, DwarfUnit, end_of_unit
from samplecheck.programs.elf.container import ElfImage, as_address, as_bits
from samplecheck.programs.elf.debug_files import DebugFiles, MissingDebugFileError, SplitUnits
from samplecheck.programs.elf.memory import ElfMemory
from samplecheck.programs.elf.symbols import Overrides, read_symbols
from samplecheck.programs.machine.indirect_calls import PATTERNS, indirect_calls

if TYPE_CHECKING:
    from samplecheck.programs.machine.decoder import Decoder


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
        self, image: ElfImage, debug_files: DebugFiles, program: Program, overridden: frozenset[str]
    ) -> None:
        self.image = image
        self.program = program
        self.separate: ElfImage | None = None
        self.supplement: ElfImage | None = None
        self.missing: MissingDebugFileError | None = None
        try:
            self.separate = debug_files.separate(image)
            self.supplement = debug_files.supplement(self.separate or image)
        except MissingDebugFileError as error:
            self.missing = error
        # The file that has the DWARF.
        self.home = self.separate or image
        self.symbols = read_symbols(image, self.separate)
        self.split = SplitUnits([image, self.separate] if self.separate else [image], debug_files)
        self.memory = ElfMemory(image, self.symbols)
        self.overrides = Overrides(self.symbols, overridden)
        self.compiler = _signing_compiler(image)
        self._code = CodeRanges([(as_bits(start), as_bits(end)) for start, end in self.home.code_ranges()])
        self._latest: dict[int, UnitLayout] = {}

    @cached_property
    def file(self) -> DebugFile:
        file = DebugFile(self.home.section)
        if self.supplement:
            file.supplement = DebugFile(self.supplement.section)
        return file

    @cached_property
    def decoder(self) -> "Decoder | None":
        """None for an architecture that cannot be decoded."""
        from samplecheck.programs.machine.decoder import INSTRUCTION_SETS, Decoder

        image = self.image
        if image.machine not in INSTRUCTION_SETS or not image.is_64_bit or image.big_endian:
            return None
        return Decoder(self.memory, INSTRUCTION_SETS[image.machine]())

    def apart(self) -> "DebugInfo":
        """A copy that reads into a program of its own."""
        other = copy(self)
        other.program, other._latest = Program(), {}
        other.release()
        return other

    def release(self) -> None:
        """Drop the windows and caches, which would add up over thousands of objects."""
        if len(self.program.targets) > 1:
            self._latest.clear()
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
            self.decode(key)
        return self._latest[key]

    def decode(self, key: int) -> Decoded:
        self._latest.clear()
        decoded = self._decode(key)
        self._latest[key] = decoded.layout
        return decoded

    def _decode(self, key: int) -> Decoded:
        names = self.program.names
        if key < 0:
            layout = with_estimates(self.bare_table(~key), self._function_symbols, names, has_entries=False)
            return Decoded(layout, None, True)
        unit = DwarfUnit(self.file, key)
        declarations = self._declarations
        missing = None
        if unit.is_skeleton:
            try:
                unit = self.split.complete(unit)
                declarations = Declarations(unit.file, names)
            except MissingDebugFileError as error:
                if not unit.has_children:  # only `-fsplit-dwarf-inlining` leaves something
                    raise
                missing = error
        layout = decode_unit(unit, self._code, declarations)
        if is_estimated := _lacks_start_lines(unit, layout):
            layout = with_estimates(layout, self._function_symbols, names, has_entries=True)
        return Decoded(layout, unit, is_estimated, missing)

    def bare_table(self, offset: int) -> UnitLayout:
        """A table by itself, which knows no functions."""
        header = LineHeader(self.file, offset, "")
        return UnitLayout(header, LineRows(header, self._code), Scopes(), [], [])

    @contextmanager
    def reading(self, key: int | None = None) -> Iterator[None]:
        """Turn what the scanner raises into an error that names the file."""
        with self.home.reading():
            try:
                yield
            except OverflowError:
                # Compiled, the arithmetic wraps instead, and the range is then outside the code.
                section = ".debug_line" if key is not None and key < 0 else ".debug_info"
                where = section if key is None else f"{section}, offset {max(key, ~key):#x}"
                raise MalformedError("an address or a line does not fit in 64 bits", where) from None

    @cached_property
    def _declarations(self) -> Declarations:
        return Declarations(self.file, self.program.names)

    @cached_property
    def _function_symbols(self) -> FunctionSymbols:
        sizes = self.symbols.sizes
        # Of a constructor's names, the last in order is the variant that full debug information describes.
        return FunctionSymbols(
            [
                (as_bits(at), sizes[at], source_name(max(names)))
                for at, names in self.symbols.functions.items()
            ]
        )


def _signing_compiler(image: ElfImage) -> Compiler:
    """A program from another compiler still has GCC's name in it, from the start-up code."""
    if image.has(".go.buildinfo"):
        return Compiler.GO
    signed = {Compiler.from_producer(comment) for comment in image.comments()}
    return next((c for c in (Compiler.RUSTC, Compiler.CLANG, Compiler.GCC) if c in signed), Compiler.UNKNOWN)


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


class ElfBody(Body):
    """Holds only where an out-of-line function is. Its unit is decoded again when someone asks."""

    __slots__ = ("_calls", "_root", "_unit", "debug", "starts")

    def __init__(self, debug: DebugInfo, unit: int, root: int, starts: list[int]) -> None:
        self.debug = debug
        self.starts = starts  # of its address ranges
        self._unit = unit
        self._root = root
        self._calls: list[Call] | None = None

    def extents(self) -> list[tuple[int, int]]:
        """Its address ranges, the one with the entry first."""
        extents = self.debug.layout(self._unit).extents(self._root)
        return [(as_address(start), as_address(end)) for start, end in extents]

    def spans(self) -> list[Span]:
        layout = self.debug.layout(self._unit)
        segments = layout.segments(self._root)
        stacks = _Stacks(layout, self.debug.program.names)
        columns = segments.starts, segments.ends, segments.scopes, segments.rows
        return [
            Span(as_address(start), as_address(end), stacks.at(scope, row))
            for start, end, scope, row in islice(zip(*columns, strict=True), segments.size)
            if start != end
        ]

    def calls(self) -> list[Call]:
        if self._calls is None:
            with self.debug.reading():
                self._calls = self._find_calls()
        return self._calls

    def cfg(self) -> Cfg | None:
        decoder = self.debug.decoder
        with self.debug.reading():
            return decoder.cfg(self.extents(), self.spans()) if decoder else None

    def code_map(self) -> CodeMap:
        with self.debug.reading():
            return map_code(self.debug.program, self.debug.layout(self._unit), self._root)

    def _find_calls(self) -> list[Call]:
        decoder, image = self.debug.decoder, self.debug.image
        if decoder is None and image.machine not in PATTERNS:
            return []
        layout = self.debug.layout(self._unit)
        segments = layout.segments(self._root)
        stacks = _Stacks(layout, self.debug.program.names)
        if decoder:
            calls = decoder.calls(self.extents(), list(map(as_address, segments.starts[: segments.size])))
        else:
            calls = [
                (start + at, None, False)
                for start, end in self.extents()
                for at in indirect_calls(image, image.bytes_at(start, end - start))
            ]
        return [
            (ConditionalCall if is_conditional else Call)(
                stacks.frame(segments.scopes[segment], segments.rows[segment]), callee
            )
            for address, callee, is_conditional in calls
            if (segment := segments.find(as_bits(address))) != ABSENT
        ]


class _Stacks:
    """The code of one scope shares the frames of its callers."""

    def __init__(self, layout: UnitLayout, names: NameTable) -> None:
        self._layout = layout
        self._texts = names.texts
        self._callers: dict[int, Stack] = {}

    def at(self, scope: int, row: int) -> Stack:
        return (*self._callers_of(scope), self.frame(scope, row))

    def frame(self, scope: int, row: int) -> Frame:
        rows = self._layout.rows
        return self._frame_on(scope, rows.lines[row], rows.discriminators[row])

    def _callers_of(self, scope: int) -> Stack:
        scopes = self._layout.scopes
        unknown = []
        while scope not in self._callers and scopes.parents[scope] != ABSENT:
            unknown.append(scope)
            scope = scopes.parents[scope]
        stack = self._callers.get(scope, ())
        for inner in reversed(unknown):
            call = self._frame_on(
                scopes.parents[inner], scopes.call_lines[inner], scopes.call_discriminators[inner]
            )
            stack = self._callers[inner] = (*stack, call)
        return stack

    def _frame_on(self, scope: int, line: int, discriminator: int) -> Frame:
        declaration = self._layout.declarations[scope]
        name = self._texts[declaration.name]
        return Frame(name, declaration.line, line, discriminator, declaration.source_file())
