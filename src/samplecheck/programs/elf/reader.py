"""Reads an ELF file into the program."""

from collections.abc import Callable
from contextlib import suppress

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names import source_name
from samplecheck.model.program import (
    CALLS_UNLISTED,
    ESTIMATED_START,
    FLOW_SENSITIVE,
    GCC_DISCRIMINATORS,
    NO_DISCRIMINATORS,
    Program,
)
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Compiler, DebugLevel, Gap, Target, Unit
from samplecheck.programs.elf import gaps
from samplecheck.programs.elf.body import ElfBody
from samplecheck.programs.elf.container import DAMAGED_REMEDY, ElfImage, as_address, as_bits
from samplecheck.programs.elf.debug_files import DebugFiles, MissingDebugFileError
from samplecheck.programs.elf.debug_info import DebugInfo, Decoded, compiler_of
from samplecheck.programs.elf.memory import ElfMemory
from samplecheck.programs.elf.probes import probe_readers
from samplecheck.programs.elf.split import SplitUnits
from samplecheck.programs.elf.symbols import read_symbols
from samplecheck.programs.files import TargetFile
from samplecheck.scan.dwarf import constants as dw
from samplecheck.scan.dwarf.abbreviations import HAS_TYPES, LISTS_CALLS
from samplecheck.scan.dwarf.layout import UnitLayout
from samplecheck.scan.dwarf.sites import SiteWriter
from samplecheck.scan.dwarf.units import DwarfUnit

_DAMAGED = Gap("damaged-debug-info", "their debug information is damaged", DAMAGED_REMEDY)
_NOT_FOUND = "their debug information is in a file that was not found"


def read_elf(
    file: TargetFile, program: Program, debug_files: DebugFiles, advance: Callable[[float], None]
) -> Target:
    image = ElfImage(file)
    target = Target(file.path, "elf", image.architecture, image.build_id)
    if image.code_ranges():
        _ElfReader(image, target, program, debug_files).read(advance)
    elif any(name.startswith(".gnu.lto_") for name in image.section_names()):
        _warn(program, target, gaps.GCC_BYTECODE)
        program.blind_spot = gaps.GCC_BYTECODE
    return target


def _warn(program: Program, target: Target, gap: Gap) -> None:
    target.unreadable.append(gap)
    program.warnings.append(Diagnostic(gap.code, f"{target.path}: {gap.cause}", gap.remedy))


class _ElfReader:
    def __init__(self, image: ElfImage, target: Target, program: Program, debug_files: DebugFiles) -> None:
        self._image = image
        self._target = target
        self._program = program
        # The gap of the code that no unit accounts for, if it is not just built without `-g`.
        self._lost: Gap | None = None
        separate = supplement = None
        try:
            separate = debug_files.separate(image)
            supplement = debug_files.supplement(separate or image)
        except MissingDebugFileError as error:
            self._lost = self._report(error)
        self._symbols = read_symbols(image, separate)
        program.probe_readers += probe_readers(image) or probe_readers(separate or image)
        self._split = SplitUnits([image, separate] if separate else [image], debug_files)
        self._debug = DebugInfo(separate or image, supplement, self._split, self._symbols, program)
        self._memory = ElfMemory(image, self._symbols)
        target.debug_files += [other.file.path for other in (separate, supplement) if other]
        target.flow_sensitive = self._symbols.flow_sensitive
        self._compiler = _signing_compiler(image)
        self._no_debug_info = gaps.no_debug_info(self._compiler)

        self._line_tables: set[int] = set()
        # The functions that have an address range starting at each address.
        self._described: dict[int, list[int]] = {}
        # The code of each unit, with the gap for its functions that are not described.
        self._claims: list[tuple[int, int, Gap]] = []

    def read(self, advance: Callable[[float], None]) -> None:
        if self._lost is None:
            debug = self._debug
            with debug.reading():
                starts = debug.file.unit_starts()
            for start in starts:
                self._read_unit(start)
                advance(start / debug.file.info.size)
            for key in debug.line_tables(self._line_tables):
                if self._lost:  # it may belong to the unit that could not be read
                    self._claim_table(~key, self._lost)
                else:
                    self._read_unit(key)
            debug.release()
        self._target.debug_files += self._split.paths
        self._add_symbols()

    def _read_unit(self, key: int) -> None:
        line_table = ~key if key < 0 else None
        try:
            with self._debug.reading(key):
                if key >= 0:
                    header = DwarfUnit(self._debug.file, key)
                    line_table = header.line_table
                    self._line_tables.add(line_table)
                    if not header.has_code:
                        return
                decoded = self._debug.decode(key)
                if len(decoded.layout.rows.sequence_starts):
                    self._add_unit(key, decoded)
        except (SamplecheckError, MissingDebugFileError) as error:
            gap = self._report(error)
            if line_table is None or not self._claim_table(line_table, gap):
                self._lost = gap

    def _report(self, error: SamplecheckError | MissingDebugFileError) -> Gap:
        """Warn with the details. The gap has none, so that its functions add up to one diagnostic."""
        if isinstance(error, MissingDebugFileError):
            detail, gap = error.gap, Gap(error.gap.code, _NOT_FOUND, error.gap.remedy)
        else:
            cause = f"{error.position}: {error.cause}" if error.position else error.cause
            if error.path != self._target.path:
                cause = f"{error.path}: {cause}"
            detail, gap = Gap(_DAMAGED.code, cause, error.remedy), _DAMAGED
        _warn(self._program, self._target, detail)
        self._program.blind_spot = gap
        return gap

    def _claim_table(self, offset: int, gap: Gap) -> bool:
        """The line table of a unit that cannot be read still tells which code is affected."""
        with suppress(MalformedError, OverflowError):
            layout = self._debug.bare_table(offset)
            self._claim(layout, gap)
            if len(layout.rows.sequence_starts):
                self._target.units.append(
                    Unit(_main_file(layout), "", self._compiler, DebugLevel.NONE, False)
                )
            return True
        return False

    def _claim(self, layout: UnitLayout, gap: Gap) -> None:
        self._claims += [(start, end, gap) for start, end in layout.rows.extents()]

    def _add_unit(self, key: int, decoded: Decoded) -> None:
        layout = decoded.layout
        unit = self._describe(decoded)
        writer = SiteWriter(self._program, layout, self._traits(unit, layout))
        added: dict[int, list[int]] = {}
        for root in layout.roots():
            declaration = layout.declarations[root]
            starts = [as_address(first) for first, _ in layout.extents(root)]
            # GNU ld points every unit's copy of an inline function at the one that it kept.
            known = self._program.find_function(declaration.name, declaration.line)
            if known != ABSENT and known in self._described.get(starts[0], ()):
                continue
            segments = layout.segments(root)
            # gold leaves a discarded function its offset in its section, which can pass for an address.
            if len(segments.rows):
                function = writer.function(root)
                body = self._program.add_body(function, ElfBody(self._debug, self._memory, key, root))
                writer.add_root(root, segments, body)
                for address in starts:
                    added.setdefault(address, []).append(function)
        for address, functions in added.items():
            self._described.setdefault(address, []).extend(functions)

        gap = self._gap_of(decoded)
        if gap:
            texts = self._program.names.texts
            self._program.gaps.update((texts[declaration.name], gap) for declaration in layout.declarations)
            self._program.blind_spot = gap
        elif decoded.missing:
            gap = self._report(decoded.missing)
        self._claim(layout, gap or self._no_debug_info)
        self._target.units.append(unit)

    def _describe(self, decoded: Decoded) -> Unit:
        layout, dwarf, is_estimated, _ = decoded
        has_discriminators = layout.rows.has_discriminators
        if dwarf is None:
            level = DebugLevel.LINE_DIRECTIVES_ONLY
            return Unit(_main_file(layout), "", self._compiler, level, has_discriminators, is_estimated)
        level = DebugLevel.FULL if layout.scopes.marks & HAS_TYPES else DebugLevel.LINE_TABLES_ONLY
        name = dwarf.name() or _main_file(layout)
        return Unit(name, dwarf.producer(), compiler_of(dwarf), level, has_discriminators, is_estimated)

    def _traits(self, unit: Unit, layout: UnitLayout) -> int:
        traits = 0 if unit.has_discriminators else NO_DISCRIMINATORS
        if unit.compiler is Compiler.GCC:
            traits |= GCC_DISCRIMINATORS
        elif self._symbols.flow_sensitive:
            traits |= FLOW_SENSITIVE
        if unit.approximate:
            traits |= ESTIMATED_START | CALLS_UNLISTED
        elif not layout.scopes.marks & LISTS_CALLS:
            traits |= CALLS_UNLISTED
        return traits

    def _gap_of(self, decoded: Decoded) -> Gap | None:
        layout, dwarf, is_estimated, _ = decoded
        if dwarf is None:
            return gaps.DIRECTIVES_ONLY
        if not is_estimated:
            return None
        # Inlined functions have only their names in the source, which in C are their linkage names.
        texts = self._program.names.texts
        is_mangled = any(texts[declaration.name].startswith("_Z") for declaration in layout.declarations)
        knows_names = dwarf.language in dw.LANGS_OF_C and self._symbols.has_locals and not is_mangled
        return None if knows_names else gaps.LINE_TABLES_ONLY

    def _add_symbols(self) -> None:
        program, target = self._program, self._target
        texts = program.names.texts
        described_names = {texts[program.function_name[f]] for some in self._described.values() for f in some}
        claims = gaps.AddressMap(self._claims)
        has_undescribed_code = False
        program.imports |= self._symbols.imports
        for address, symbols in self._symbols.functions.items():
            names = [source_name(symbol) for symbol in symbols]
            if address in self._described:
                program.add_symbols(names, self._described[address])
                continue
            program.add_aliases(names)
            claim = claims.get(as_bits(address))
            # The cold part of a described function, or a second entry point.
            if claim is self._no_debug_info and not described_names.isdisjoint(names):
                continue
            program.gaps.update(dict.fromkeys(names, claim or self._lost or self._no_debug_info))
            has_undescribed_code |= claim is None and not any(map(gaps.is_runtime_function, names))

        sources = gaps.undescribed_sources(self._symbols.source_files, target.units)
        if not target.units:
            # An object that no compiler has signed is probably assembly.
            sources = sources or (
                [] if self._image.is_object and self._compiler is Compiler.UNKNOWN else [""]
            )
            if not self._symbols.has_locals:
                program.blind_spot = self._lost or self._no_debug_info
        elif not has_undescribed_code:
            return
        target.units += [Unit(name, "", self._compiler, DebugLevel.NONE, False) for name in sources]


def _main_file(layout: UnitLayout) -> str:
    return layout.header.main_file().path if layout.header else ""


def _signing_compiler(image: ElfImage) -> Compiler:
    """A program from another compiler still has GCC's name in it, from the start-up code."""
    signed = {Compiler.from_producer(comment) for comment in image.comments()}
    return next((c for c in (Compiler.RUSTC, Compiler.CLANG, Compiler.GCC) if c in signed), Compiler.UNKNOWN)
