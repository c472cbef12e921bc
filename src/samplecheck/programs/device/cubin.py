"""Reads a cubin into the program: its line tables, with the inline stacks that ptxas adds to them."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from samplecheck.errors import MalformedError
from samplecheck.files.access import TargetFile
from samplecheck.model.profile import MAX_INLINE_DEPTH
from samplecheck.model.program import Program
from samplecheck.model.tables import decode_name
from samplecheck.model.targets import Compiler, DebugLevel, Target, Unit
from samplecheck.programs.device.routines import (
    TOO_DEEP,
    CodeRun,
    DeviceDwarf,
    Origin,
    Place,
    Routine,
    add_routines,
)
from samplecheck.programs.dwarf.declarations import Declaration
from samplecheck.programs.dwarf.lines import LineHeader, LineRows
from samplecheck.programs.dwarf.units import CodeRanges, DebugFile, DwarfUnit
from samplecheck.programs.elf.container import ElfImage, as_bits
from samplecheck.programs.elf.symbols import read_symbols

_ABI_VERSION_AT = 8
_FLAGS_AT = 48
# From this ABI version on, the second byte of the flags has the architecture, and not the first.
_BLACKWELL_ABI = 8
_ASSEMBLER = re.compile(rb"Cuda compilation tools[ -~]*")
# ptxas copies a callee into its kernel's section, and names the copy after both.
_COPY = re.compile(r"\$[^$]+\$(.+)")
# What it adds for divisions and the like.
_BUILT_IN = ("__cuda_", "__internal_")


def architecture_of_cubin(file: TargetFile) -> str:
    header = file.read(0, _FLAGS_AT + 2).ljust(_FLAGS_AT + 2, b"\0")
    return f"sm_{header[_FLAGS_AT + (header[_ABI_VERSION_AT] >= _BLACKWELL_ABI)]}"


def read_cubin(file: TargetFile, program: Program) -> Target:
    image = ElfImage(file)
    target = Target(file.path, "cubin", architecture_of_cubin(file))
    with image.reading():
        try:
            target.units = _Cubin(image).add_to(program)
        except OverflowError:
            raise MalformedError("an address or a line does not fit in 64 bits", "debug sections") from None
    return target


class _Cubin:
    def __init__(self, image: ElfImage) -> None:
        self._image = image
        self._symbols = read_symbols(image)
        self._debug = DebugFile(image.section)
        self._code = CodeRanges([(as_bits(start), as_bits(end)) for start, end in image.code_ranges()])

    def add_to(self, program: Program) -> list[Unit]:
        """The device linker joins the tables and the entries of several source files."""
        debug = self._debug
        dwarfs: dict[int, DeviceDwarf] = {}
        for start in debug.unit_starts():
            unit = DwarfUnit(debug, start)
            dwarfs[unit.line_table] = DeviceDwarf(unit, self._code, Declaration.source_file)
        signature = _ASSEMBLER.search(self._image.data(".note.nv.tkinfo"))
        assembler = decode_name(signature[0]) if signature else ""
        waiting = self._functions()
        starts = sorted(waiting)
        units = []
        offset = 0
        while offset < debug.line.size:
            header = LineHeader(debug, offset, "")
            dwarf, offset = dwarfs.get(offset), header.end
            rows = LineRows(header, self._code)
            routines = self._routines(header, rows, starts, waiting)
            if not routines:
                continue
            if dwarf:
                for routine in routines:
                    dwarf.name_inlined_code(routine)
            is_estimated = add_routines(program, routines, dwarf.starts if dwarf else {})
            name, producer, level = header.main_file().path, assembler, DebugLevel.LINE_DIRECTIVES_ONLY
            if dwarf:
                name, producer, level = dwarf.name, dwarf.producer, dwarf.level
            # ptxas signs Clang's code too, but only nvcc tells it what was inlined.
            compiler = Compiler.from_producer(producer) if dwarf or rows.inlined_calls else Compiler.UNKNOWN
            units.append(Unit(name, producer, compiler, level, False, is_estimated))

        program.imports |= self._symbols.imports
        bare = [Routine(name) for name, _ in waiting.values() if not name.startswith(_BUILT_IN)]
        add_routines(program, bare, {})
        # At any level, the functions of NVIDIA's math library have no lines.
        if bare and not units:
            units.append(Unit("", assembler, Compiler.UNKNOWN, DebugLevel.NONE, False))
        return units

    def _functions(self) -> dict[int, tuple[str, int]]:
        """The name and the end of the function at each address. A kernel's size includes the copies."""
        starts = sorted(self._symbols.functions)
        functions = {}
        for start, following in zip(starts, [*starts[1:], None], strict=False):
            symbol = self._symbols.functions[start][0]
            end = start + self._symbols.sizes[start]
            name = copy[1] if (copy := _COPY.fullmatch(symbol)) else symbol
            functions[start] = (name, end if following is None else min(end, following))
        return functions

    def _routines(
        self, header: LineHeader, rows: LineRows, starts: list[int], waiting: dict[int, tuple[str, int]]
    ) -> list[Routine]:
        """Take the functions that the table has rows for out of `waiting`."""
        routines = []
        for first, last in zip(rows.first_rows, rows.last_rows, strict=True):
            runs = sorted(self._runs(header, rows, first, last), key=lambda run: run.start)
            low, high = rows.addresses[first], rows.addresses[last]
            for start in starts[bisect_left(starts, low) : bisect_left(starts, high)]:
                name, end = waiting.get(start, ("", start))
                own = runs[_first_from(runs, start) : _first_from(runs, end)]
                opening = next((run.origin[0] for run in own if run.origin[0].line), None)
                if opening and not name.startswith(_BUILT_IN):
                    del waiting[start]
                    code = [run._replace(end=min(run.end, end)) for run in own if run.start < run.end]
                    routines.append(Routine(name, code, opening, hides_inlining=not rows.inlined_calls))
        return routines

    def _runs(self, header: LineHeader, rows: LineRows, first: int, last: int) -> Iterator[CodeRun]:
        """One for each row of a sequence. Of the rows at one address, only the last has any code."""
        origins: list[Origin] = []
        calls: Origin = ()
        function = ""
        for row in range(first, last):
            if row in rows.inlined_calls:
                call, name_at = rows.inlined_calls[row]
                if not 0 <= call <= len(origins):
                    raise MalformedError("a row is inlined at one that comes after it", ".debug_line")
                calls, function = (origins[call - 1], self._string(name_at)) if call else ((), "")
                if len(calls) >= MAX_INLINE_DEPTH:
                    raise MalformedError(TOO_DEEP, ".debug_line")
            origins.append((*calls, Place(header.source_file(rows.files[row]), rows.lines[row], function)))
            yield CodeRun(rows.addresses[row], rows.addresses[row + 1], origins[-1])

    def _string(self, offset: int) -> str:
        self._debug.strings.seek(offset)
        return decode_name(self._debug.strings.cstring())


def _first_from(runs: list[CodeRun], address: int) -> int:
    return bisect_left(runs, address, key=lambda run: run.start)
