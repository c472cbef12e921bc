"""What a function is called and where it starts, gathered along its chain of origins."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from samplecheck.model.tables import ABSENT, NameTable, RowMap
from samplecheck.model.targets import NO_FILE, SourceFile
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import IN_SUPPLEMENT, Entry, Value
from samplecheck.programs.dwarf.lines import LineHeader
from samplecheck.programs.dwarf.units import DebugFile, DwarfUnit

# Real chains have up to four links. A longer one is a cycle.
MAX_ORIGIN_CHAIN: Final = 32
# Names can overlap, so the size of their sections does not bound the time and memory that they take.
MAX_NAME_OVERLAP: Final = 64

_KEPT_UNITS: Final = 256


class UnitFiles:
    """A unit with its line table's header, which names the files of its declarations."""

    def __init__(self, unit: DwarfUnit) -> None:
        self.unit = unit
        self.header: LineHeader | None = None
        if unit.line_table != ABSENT:
            self.header = LineHeader(unit.host, unit.line_table, unit.directory())

    def holds(self, offset: i64) -> bool:
        return self.unit.first_entry <= offset < self.unit.encoding.end


@mypyc_attr(acyclic=True)
class Declaration:
    def __init__(self) -> None:
        self.name: i64 = ABSENT  # the linkage name if there is one
        self.line: i64 = 0
        self.is_function = False
        self.file_index: i64 = ABSENT
        self.files: LineHeader | None = None
        # The first other unit that its chain leads to.
        self.origin: DwarfUnit | None = None
        # Its row in the program, for whoever fills one.
        self.function: i64 = ABSENT
        self.last_caller: i64 = ABSENT
        self.last_location: i64 = 0

    def source_file(self) -> SourceFile:
        return NO_FILE if self.files is None else self.files.source_file(self.file_index)


class Declarations:
    """Decodes the entries that scopes and call sites refer to, each once for a unit."""

    def __init__(self, file: DebugFile, names: NameTable) -> None:
        self.names = names
        self._file = file
        self._entry = Entry()
        self._plain_name = Value()
        self._name_budget: i64 = MAX_NAME_OVERLAP * (file.strings.size + file.info.size)
        if file.supplement is not None:
            self._name_budget += MAX_NAME_OVERLAP * (file.supplement.strings.size + file.supplement.info.size)
        self._names_by_offset = RowMap()
        # Link-time optimisation and dwz refer to the entries of other units.
        self._other_units: dict[int, UnitFiles] = {}
        self._offsets = RowMap()
        self._known: list[Declaration] = []

    def start_unit(self) -> None:
        self._offsets = RowMap()
        self._known = []

    def find(self, offset: i64, home: UnitFiles) -> Declaration:
        """`home` is the unit that is being scanned."""
        row = self._offsets.get(offset)
        if row == ABSENT:
            row = len(self._known)
            self._known.append(self._read(offset, home))
            self._offsets.add(offset, row)
        return self._known[row]

    def _read(self, offset: i64, home: UnitFiles) -> Declaration:
        """Each attribute comes from the first entry of the chain that has it."""
        declaration = Declaration()
        entry = self._entry
        plain_name = self._plain_name
        plain_name.form = 0
        plain_name_unit = home.unit
        file = self._file
        for link in range(MAX_ORIGIN_CHAIN + 1):
            if offset == ABSENT:
                break
            if offset >= IN_SUPPLEMENT:
                file = file.required_supplement()
                offset -= IN_SUPPLEMENT
            owner = home if file is self._file and home.holds(offset) else self._other_unit(file, offset)
            if owner is not home and declaration.origin is None:
                declaration.origin = owner.unit
            cursor = file.info if owner is home else file.far_info
            cursor.seek(offset)
            if link == MAX_ORIGIN_CHAIN:
                raise cursor.error("entries refer to each other in a cycle")
            abbreviation = owner.unit.abbreviations.find(cursor.uleb(), cursor)
            entry.read(cursor, abbreviation, owner.unit.encoding)
            declaration.is_function = abbreviation.tag == dw.TAG_SUBPROGRAM
            if declaration.name == ABSENT and entry.linkage_name.form:
                declaration.name = self._name(owner.unit, entry.linkage_name)
            if not plain_name.form and entry.name.form:
                plain_name.set(entry.name.form, entry.name.number)
                plain_name_unit = owner.unit
            if declaration.line == 0 and entry.decl_line > 0:
                declaration.line = entry.decl_line
            if declaration.file_index == ABSENT:
                declaration.file_index = entry.decl_file
                declaration.files = owner.header
            offset = entry.origin_offset()
        if declaration.name == ABSENT:
            declaration.name = self._name(plain_name_unit, plain_name)
        return declaration

    def _name(self, unit: DwarfUnit, value: Value) -> i64:
        offset = unit.string_offset(value)
        if unit.file is not self._file:
            offset |= IN_SUPPLEMENT
        if offset == ABSENT:
            return self._read_name(unit, value)
        row = self._names_by_offset.get(offset)
        if row == ABSENT:
            row = self._read_name(unit, value)
            self._names_by_offset.add(offset, row)
        return row

    def _read_name(self, unit: DwarfUnit, value: Value) -> i64:
        if self._name_budget < 0:
            raise self._file.strings.error(f"names overlap more than the limit of {MAX_NAME_OVERLAP} times")
        text = unit.string(value)
        self._name_budget -= len(text)
        return self.names.add(text)

    def _other_unit(self, file: DebugFile, offset: i64) -> UnitFiles:
        start = file.start_of_unit_at(offset)
        key = start if file is self._file else start | IN_SUPPLEMENT
        if key not in self._other_units:
            if len(self._other_units) == _KEPT_UNITS:
                del self._other_units[next(iter(self._other_units))]
            self._other_units[key] = UnitFiles(DwarfUnit(file, start))
        return self._other_units[key]
