"""Reads an ELF file into the program."""

from collections.abc import Callable

from samplecheck.model.names import source_name
from samplecheck.model.program import (
    CALLS_UNLISTED,
    FLOW_SENSITIVE,
    GCC_DISCRIMINATORS,
    NO_DISCRIMINATORS,
    Program,
)
from samplecheck.model.targets import Compiler, DebugLevel, Gap, Target, Unit
from samplecheck.programs.elf.body import ElfBody
from samplecheck.programs.elf.container import ElfImage, as_address
from samplecheck.programs.elf.debug_info import DebugInfo
from samplecheck.programs.elf.memory import ElfMemory
from samplecheck.programs.elf.probes import probe_readers
from samplecheck.programs.elf.symbols import read_symbols
from samplecheck.programs.files import TargetFile
from samplecheck.scan.dwarf.layout import UnitLayout
from samplecheck.scan.dwarf.sites import SiteWriter


def read_elf(file: TargetFile, program: Program, advance: Callable[[float], None]) -> Target:
    return _ElfReader(ElfImage(file), program).read(advance)


class _ElfReader:
    def __init__(self, image: ElfImage, program: Program) -> None:
        self._image = image
        self._program = program
        self._symbols = read_symbols(image)
        self._debug = DebugInfo(image, program.names)
        self._memory = ElfMemory(image, self._symbols)
        # The functions that have an address range starting at each address.
        self._described: dict[int, list[int]] = {}

    def read(self, advance: Callable[[float], None]) -> Target:
        image = self._image
        target = Target(image.file.path, "elf", image.architecture, image.build_id)
        with self._debug.reading():
            for start in self._debug.unit_starts():
                layout = self._debug.layout(start)
                if len(layout.scopes.roots):
                    target.units.append(self._add_unit(start, layout))
                advance(start / self._debug.size)
        compiler = _compiler_of(image)
        if not target.units:
            target.units.append(Unit("", "", compiler, DebugLevel.NONE, has_discriminators=False))
        self._add_symbols(compiler)
        self._program.probe_readers += probe_readers(image)
        return target

    def _add_unit(self, start: int, layout: UnitLayout) -> Unit:
        dwarf = layout.files.unit
        producer = dwarf.producer()
        level = DebugLevel.FULL if dwarf.abbreviations.describes_types else DebugLevel.LINE_TABLES_ONLY
        unit = Unit(
            dwarf.name(), producer, Compiler.from_producer(producer), level, layout.rows.has_discriminators
        )

        traits = 0 if unit.has_discriminators else NO_DISCRIMINATORS
        if unit.compiler is Compiler.GCC:
            traits |= GCC_DISCRIMINATORS
        elif self._symbols.flow_sensitive:
            traits |= FLOW_SENSITIVE
        if not layout.scopes.lists_calls:
            traits |= CALLS_UNLISTED

        writer = SiteWriter(self._program, layout, traits)
        for root in writer.roots():
            function = writer.function(root)
            starts = [as_address(first) for first, _ in layout.extents(root)]
            # GNU ld points every unit's copy of an inline function at the one that it kept.
            if function not in self._described.get(starts[0], ()):
                for address in starts:
                    self._described.setdefault(address, []).append(function)
                body = ElfBody(self._debug, self._memory, start, root)
                writer.add_root(root, self._program.add_body(function, body))
        return unit

    def _add_symbols(self, compiler: Compiler) -> None:
        program = self._program
        gap = Gap(
            "no-debug-info",
            f"{self._image.file.path} has their code, but no debug information for it",
            f"build every source file with {compiler.debug_flags}",
        )
        program.imports |= self._symbols.imports
        for address, symbols in self._symbols.functions.items():
            names = [source_name(symbol) for symbol in symbols]
            functions = self._described.get(address)
            if functions:
                described = [program.names.texts[program.function_name[function]] for function in functions]
                program.add_aliases(described + names)
            else:
                program.add_aliases(names)
                program.gaps.update(dict.fromkeys(names, gap))


def _compiler_of(image: ElfImage) -> Compiler:
    """A program from another compiler still has GCC's name in it, from the start-up code."""
    signed = {Compiler.from_producer(comment) for comment in image.comments()}
    return next((c for c in (Compiler.RUSTC, Compiler.CLANG, Compiler.GCC) if c in signed), Compiler.UNKNOWN)
