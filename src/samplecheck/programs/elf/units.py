"""Reads the units of an ELF file's debug information into a program, here or in another process."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.model.program import (
    ANY_CALLEE,
    CALLS_UNLISTED,
    ESTIMATED_START,
    FLOW_SENSITIVE,
    GCC_DISCRIMINATORS,
    GCC_PACKS_DISCRIMINATORS,
    GCC_READS_LINES,
    INDIRECT_CALLS_UNLISTED,
    NO_DISCRIMINATORS,
    Program,
)
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Compiler, DebugLevel, Gap, SourceFile, Unit
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import HAS_TYPES, LISTS_CALLS
from samplecheck.programs.dwarf.layout import UnitLayout
from samplecheck.programs.dwarf.sites import SiteWriter
from samplecheck.programs.dwarf.units import DwarfUnit
from samplecheck.programs.elf import gaps
from samplecheck.programs.elf.container import DAMAGED_REMEDY, as_address
from samplecheck.programs.elf.debug_files import MissingDebugFileError
from samplecheck.programs.elf.debug_info import DebugInfo, Decoded, ElfBody, compiler_of
from samplecheck.programs.machine.indirect_calls import PATTERNS

_DAMAGED = Gap("damaged-debug-info", "their debug information is damaged", DAMAGED_REMEDY)
_NOT_FOUND = "their debug information is in a file that was not found"
_GCC_LINK_TIME_PRODUCER = "GNU GIMPLE"
_FIRST_GCC_TO_READ_DISCRIMINATORS = 13
_FIRST_GCC_TO_PACK_DISCRIMINATORS = 16


@dataclass(slots=True)
class Notes:
    """What the units say beyond the program's tables."""

    units: list[Unit] = field(default_factory=list)
    problems: list[Gap] = field(default_factory=list)
    gaps: dict[str, Gap] = field(default_factory=dict)
    line_tables: set[int] = field(default_factory=set)
    claims: list[tuple[int, int, Gap]] = field(default_factory=list)
    """The code of each unit, with the gap for its functions that are not described."""
    leading_defaults: set[str] = field(default_factory=set)
    """Overridden functions that were linked first, so that their probe descriptors were kept."""
    blind_spot: Gap | None = None
    lost: Gap | None = None
    """The gap of the code that no unit accounts for, if it is not just built without `-g`."""

    def extend(self, later: "Notes") -> None:
        self.units += later.units
        self.problems += later.problems
        self.gaps |= later.gaps
        self.line_tables |= later.line_tables
        self.claims += later.claims
        self.leading_defaults |= later.leading_defaults
        self.blind_spot = later.blind_spot or self.blind_spot
        self.lost = later.lost or self.lost


class _Place(NamedTuple):
    """Where an out-of-line function is described, and where each of its address ranges starts."""

    function: int
    unit: int
    root: int
    starts: list[int]
    compiled_in: Unit


class Part(NamedTuple):
    """The columns of `Program`, table by table. As bytes, numbers cross ten times as quickly."""

    names: list[str]
    files: list[SourceFile]
    functions: list[bytes]
    hosts: list[int]
    sites: list[bytes]
    calls: list[bytes]
    call_is_inlined: list[bool]
    call_is_ever_inlined: list[bool]


class Batch(NamedTuple):
    """All that a reader has read, for the reader of another process."""

    part: Part
    places: list[_Place]
    notes: Notes
    split_files: list[str]


class UnitReader:
    def __init__(self, debug: DebugInfo) -> None:
        self.debug = debug
        self.notes = Notes()
        # For each address, the functions that have a range starting there, with their bodies.
        self.described: dict[int, dict[int, int]] = {}
        self._program = debug.program
        self._places: list[_Place] = []
        self._source_units: dict[int, Unit] = {}

    def export(self) -> Batch:
        return Batch(export(self._program), self._places, self.notes, list(self.debug.split.paths))

    def absorb(self, batch: Batch) -> None:
        """The result is the same as if the batch's units had been read here."""
        functions = _absorb_tables(self._program, batch.part)
        bodies = [self._body(place._replace(function=functions[place.function])) for place in batch.places]
        for function, host in enumerate(batch.part.hosts):
            if host != ABSENT:
                self._program.add_inlined_copy(functions[function], bodies[host])
        self.notes.extend(batch.notes)
        self.debug.split.note_used(batch.split_files)

    def read(self, key: int) -> None:
        line_table = ~key if key < 0 else None
        try:
            with self.debug.reading(key):
                if key >= 0:
                    header = DwarfUnit(self.debug.file, key)
                    line_table = header.line_table
                    self.notes.line_tables.add(line_table)
                    if not header.has_code:
                        return
                decoded = self.debug.decode(key)
                if len(decoded.layout.rows.sequence_starts):
                    self._add_unit(key, decoded)
        except (SamplecheckError, MissingDebugFileError) as error:
            gap = self.report(error)
            if line_table is None or not self.claim_table(line_table, gap):
                self.notes.lost = gap

    def report(self, error: SamplecheckError | MissingDebugFileError) -> Gap:
        """Warn with the details. The gap has none, so that its functions add up to one diagnostic."""
        if isinstance(error, MissingDebugFileError):
            detail, gap = error.gap, Gap(error.gap.code, _NOT_FOUND, error.gap.remedy)
        else:
            cause = f"{error.position}: {error.cause}" if error.position else error.cause
            if error.path != self.debug.image.file.path:
                cause = f"{error.path}: {cause}"
            detail, gap = Gap(_DAMAGED.code, cause, error.remedy), _DAMAGED
        self.notes.problems.append(detail)
        self.notes.blind_spot = gap
        return gap

    def claim_table(self, offset: int, gap: Gap) -> bool:
        """The line table of a unit that cannot be read still tells which code is affected."""
        with suppress(MalformedError, OverflowError):
            layout = self.debug.bare_table(offset)
            self._claim(layout, gap)
            if len(layout.rows.sequence_starts):
                self.notes.units.append(
                    Unit(_main_file(layout), "", self.debug.compiler, DebugLevel.NONE, False)
                )
            return True
        return False

    def _claim(self, layout: UnitLayout, gap: Gap) -> None:
        self.notes.claims += [(start, end, gap) for start, end in layout.rows.extents()]

    def _add_unit(self, key: int, decoded: Decoded) -> None:
        layout = decoded.layout
        unit = self._describe(decoded)
        writer = SiteWriter(self._program, layout, self._traits(unit, layout))
        texts = self._program.names.texts
        for root in layout.roots():
            segments = layout.segments(root)
            # gold leaves a discarded function its offset in its section, which can pass for an address.
            if segments.size:
                extents = [(as_address(start), as_address(end)) for start, end in layout.extents(root)]
                starts = [start for start, _ in extents]
                name = texts[layout.declarations[root].name]
                if not self.debug.overrides.is_overridden(name, extents):
                    compiled_in = self._source_unit(unit, layout.declarations[root].origin)
                    body = self._body(_Place(writer.function(root), key, root, starts, compiled_in))
                    writer.add_root(root, segments, body)
                elif self.debug.overrides.precedes_override(name, starts[0]):
                    self.notes.leading_defaults.add(name)

        gap = self._gap_of(decoded)
        if gap:
            self.notes.gaps.update((texts[declaration.name], gap) for declaration in layout.declarations)
            self.notes.blind_spot = gap
        elif decoded.missing:
            gap = self.report(decoded.missing)
        self._claim(layout, gap or gaps.no_debug_info(self.debug.compiler))
        self.notes.units.append(unit)

    def _source_unit(self, unit: Unit, origin: DwarfUnit | None) -> Unit:
        """GCC's LTO puts code into units with the flags of the link. They refer to those of the sources."""
        if not unit.producer.startswith(_GCC_LINK_TIME_PRODUCER):
            return unit
        if origin is None:
            return replace(unit, producer="")
        start = origin.encoding.start
        if start not in self._source_units:
            self._source_units[start] = replace(
                unit, name=origin.name(), producer=origin.producer(), directory=origin.directory()
            )
        return self._source_units[start]

    def _body(self, place: _Place) -> int:
        # GNU ld points every unit's copy of an inline function at the one that it kept.
        body = self.described.get(place.starts[0], {}).get(place.function)
        if body is None:
            code = ElfBody(self.debug, place.unit, place.root, place.starts)
            body = self._program.add_body(place.function, code, place.compiled_in)
            self._places.append(place)
            for address in place.starts:
                self.described.setdefault(address, {})[place.function] = body
        return body

    def _describe(self, decoded: Decoded) -> Unit:
        layout, dwarf, is_estimated, _ = decoded
        has_discriminators = layout.rows.has_discriminators
        if dwarf is None:
            level = DebugLevel.LINE_DIRECTIVES_ONLY
            return Unit(_main_file(layout), "", self.debug.compiler, level, has_discriminators, is_estimated)
        level = DebugLevel.FULL if layout.scopes.marks & HAS_TYPES else DebugLevel.LINE_TABLES_ONLY
        name = dwarf.name() or _main_file(layout)
        return Unit(
            name,
            dwarf.producer(),
            compiler_of(dwarf),
            level,
            has_discriminators,
            is_estimated,
            dwarf.directory(),
        )

    def _traits(self, unit: Unit, layout: UnitLayout) -> int:
        traits = 0 if unit.has_discriminators else NO_DISCRIMINATORS
        if unit.compiler is Compiler.GCC:
            traits |= GCC_DISCRIMINATORS | _traits_of_gcc(unit.gcc_major)
        elif self.debug.symbols.flow_sensitive:
            traits |= FLOW_SENSITIVE
        if unit.approximate:
            traits |= ESTIMATED_START | CALLS_UNLISTED
        elif not layout.scopes.marks & LISTS_CALLS:
            traits |= CALLS_UNLISTED
        elif self.debug.image.machine in PATTERNS:
            traits |= INDIRECT_CALLS_UNLISTED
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
        knows_names = dwarf.language in dw.LANGS_OF_C and self.debug.symbols.has_locals and not is_mangled
        return None if knows_names else gaps.LINE_TABLES_ONLY


def _traits_of_gcc(major: int | None) -> int:
    if major and major < _FIRST_GCC_TO_READ_DISCRIMINATORS:
        return GCC_READS_LINES
    return GCC_PACKS_DISCRIMINATORS if major and major >= _FIRST_GCC_TO_PACK_DISCRIMINATORS else 0


def _main_file(layout: UnitLayout) -> str:
    return layout.header.main_file().path if layout.header else ""


def export(program: Program) -> Part:
    return Part(
        program.names.texts,
        program.function_file,
        _packed([program.function_name, program.function_line, program.function_traits]),
        list(program.function_host),
        _packed([program.site_function, program.site_location]),
        _packed([program.call_function, program.call_location, program.call_callee]),
        list(program.call_is_inlined),
        list(program.call_is_ever_inlined),
    )


def _packed(columns: list[vec[i64]]) -> list[bytes]:
    return [memoryview(column).tobytes() for column in columns]


def _columns(table: list[bytes]) -> list[vec[i64]]:
    return [vec[i64](memoryview(packed).cast("q")) for packed in table]


def _absorb_tables(program: Program, part: Part) -> vec[i64]:
    """Add all but the bodies, as if they had been read here. Return the new row of each function."""
    names = vec[i64]([program.names.add(name) for name in part.names])
    functions, lines, traits = _columns(part.functions)
    for row in range(len(functions)):
        functions[row] = program.add_function(names[functions[row]], lines[row], part.files[row], traits[row])
    owners, locations = _columns(part.sites)
    for site in range(len(owners)):
        program.add_site(functions[owners[site]], locations[site])
    owners, locations, callees = _columns(part.calls)
    for call in range(len(owners)):
        caller = functions[owners[call]]
        callee = ANY_CALLEE if callees[call] == ANY_CALLEE else names[callees[call]]
        program.add_call(caller, locations[call], callee, part.call_is_inlined[call])
        if part.call_is_ever_inlined[call] != part.call_is_inlined[call]:
            program.add_call(caller, locations[call], callee, True)
    return functions
