"""The scan over a unit's entries, which keeps functions, inlined calls, their ranges and call sites."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.tables import ABSENT
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import (
    CALL,
    CLASS,
    FUNCTION,
    HAS_TYPES,
    INLINED,
    IS_FUNCTION,
    SKIP_SUBTREE,
    Entry,
    skip_entry,
)
from samplecheck.programs.dwarf.forms import VARIABLE_WIDTH, is_address
from samplecheck.programs.dwarf.units import CodeRanges, DwarfUnit

# Entries can share a list, so a small unit could describe any number.
MAX_RANGES: Final = 1 << 24

MAX_NESTING: Final = 4096


class RangeTable:
    """The address ranges of a unit's scopes."""

    def __init__(self) -> None:
        self.starts: vec[i64] = vec[i64]()
        self.ends: vec[i64] = vec[i64]()
        self.owners: vec[i64] = vec[i64]()

    def add(self, start: i64, end: i64, owner: i64) -> None:
        self.starts = append(self.starts, start)
        self.ends = append(self.ends, end)
        self.owners = append(self.owners, owner)


class RangeReader:
    """Fills a table from a unit's entries. Empty and discarded ranges are left out."""

    def __init__(self, table: RangeTable, unit: DwarfUnit, code: CodeRanges) -> None:
        self._table = table
        self._unit = unit
        self._code = code
        self._base_address: i64 = unit.base_address()
        self._seen: i64 = 0

    def add_entry(self, entry: Entry, owner: i64) -> bool:
        """Return whether the entry has any code."""
        before = len(self._table.starts)
        unit = self._unit
        if entry.ranges.form == dw.FORM_RNGLISTX:
            cursor = unit.file.range_lists
            cursor.seek(unit.range_lists_base + entry.ranges.number * unit.encoding.offset_size)
            self._read_list(unit.range_lists_base + cursor.unsigned(unit.encoding.offset_size), owner)
        elif entry.ranges.form and unit.encoding.version >= 5:
            self._read_list(entry.ranges.number, owner)
        elif entry.ranges.form:
            self._read_pairs(unit.ranges_base + entry.ranges.number, owner)
        elif entry.low_pc.form and entry.high_pc.form:
            start = unit.address(entry.low_pc)
            if is_address(entry.high_pc.form):
                self._add(start, unit.address(entry.high_pc), owner)
            else:
                self._add(start, start + entry.high_pc.number, owner)
        return len(self._table.starts) > before

    def _add(self, start: i64, end: i64, owner: i64) -> None:
        self._seen += 1
        if self._seen > MAX_RANGES:
            raise self._unit.file.info.error(f"a unit has more address ranges than the limit of {MAX_RANGES}")
        if self._code.holds(start, end):
            self._table.add(start, end, owner)

    def _read_pairs(self, offset: i64, owner: i64) -> None:
        """A list in `.debug_ranges`, up to DWARF 4."""
        cursor = self._unit.host.ranges
        cursor.seek(offset)
        width = self._unit.encoding.address_size
        selects_base: i64 = -1 if width == 8 else (i64(1) << (8 * width)) - 1
        base = self._base_address
        while True:
            start = cursor.unsigned(width)
            end = cursor.unsigned(width)
            if start == 0 and end == 0:
                return
            if start == selects_base:
                base = end
            else:
                self._add(base + start, base + end, owner)

    def _read_list(self, offset: i64, owner: i64) -> None:
        """A list in `.debug_rnglists`, from DWARF 5."""
        unit = self._unit
        cursor = unit.file.range_lists
        cursor.seek(offset)
        width = unit.encoding.address_size
        base = self._base_address
        while True:
            kind = cursor.u8()
            if kind == dw.RLE_OFFSET_PAIR:
                start = base + cursor.uleb()
                self._add(start, base + cursor.uleb(), owner)
            elif kind == dw.RLE_END_OF_LIST:
                return
            elif kind == dw.RLE_BASE_ADDRESS:
                base = cursor.unsigned(width)
            elif kind == dw.RLE_BASE_ADDRESSX:
                base = unit.indexed_address(cursor.uleb())
            elif kind == dw.RLE_START_LENGTH:
                start = cursor.unsigned(width)
                self._add(start, start + cursor.uleb(), owner)
            elif kind == dw.RLE_STARTX_LENGTH:
                start = unit.indexed_address(cursor.uleb())
                self._add(start, start + cursor.uleb(), owner)
            elif kind == dw.RLE_START_END:
                start = cursor.unsigned(width)
                self._add(start, cursor.unsigned(width), owner)
            elif kind == dw.RLE_STARTX_ENDX:
                start = unit.indexed_address(cursor.uleb())
                self._add(start, unit.indexed_address(cursor.uleb()), owner)
            else:
                raise cursor.error(f"unknown range list entry {hex(kind)}")


class Scopes:
    """A scope is an out-of-line function with code (a root), or a call that was inlined below one.

    A parent comes before its children. Functions are named by the offset of an entry.
    """

    def __init__(self) -> None:
        self.functions: vec[i64] = vec[i64]()
        self.parents: vec[i64] = vec[i64]()
        self.roots: vec[i64] = vec[i64]()
        self.call_lines: vec[i64] = vec[i64]()
        self.call_discriminators: vec[i64] = vec[i64]()
        self.ranges = RangeTable()
        # Calls that were not inlined: an address within the instruction, and the callee or ABSENT.
        self.call_addresses: vec[i64] = vec[i64]()
        self.call_callees: vec[i64] = vec[i64]()
        self.call_roots: vec[i64] = vec[i64]()
        # The marks of all the unit's entries.
        self.marks: i64 = 0

    def add(self, function: i64, parent: i64, call_line: i64, call_discriminator: i64) -> i64:
        scope: i64 = len(self.functions)
        self.functions = append(self.functions, function)
        self.parents = append(self.parents, parent)
        self.roots = append(self.roots, scope if parent == ABSENT else self.roots[parent])
        self.call_lines = append(self.call_lines, call_line)
        self.call_discriminators = append(self.call_discriminators, call_discriminator)
        return scope


class ScopeScanner:
    def __init__(self, unit: DwarfUnit, code: CodeRanges) -> None:
        self._unit = unit
        self._scopes = Scopes()
        self._ranges = RangeReader(self._scopes.ranges, unit, code)

    def scan(self) -> Scopes:
        encoding = self._unit.encoding
        abbreviations = self._unit.abbreviations
        jumps = abbreviations.jumps
        # Classes are most of the entries. GCC puts code only into those that are local to a function.
        skips_classes = self._unit.producer().startswith("GNU C")
        cursor = self._unit.file.info
        cursor.seek(self._unit.first_entry)
        cursor.require(encoding.end - self._unit.first_entry)
        entry = Entry()
        # The scope around each open entry.
        enclosing = vec[i64]([ABSENT] * (MAX_NESTING + 1))
        depth: i64 = 0
        marks: i64 = 0
        function_depth: i64 = MAX_NESTING  # of the outermost function that is open
        while cursor.tell() < encoding.end:
            offset = cursor.tell()
            code = cursor.uleb()
            if code == 0:
                depth -= 1
                if depth <= 0:
                    break
                if depth == function_depth:
                    function_depth = MAX_NESTING
                continue
            scope = enclosing[depth]
            if 0 < code < len(jumps) and jumps[code] != VARIABLE_WIDTH:
                cursor.index += jumps[code]
            else:
                abbreviation = abbreviations.find(code, cursor)
                action = abbreviation.action
                if action == FUNCTION:
                    entry.read(cursor, abbreviation, encoding)
                    scope = self._add_function(entry, offset)
                elif action == INLINED and scope != ABSENT:
                    entry.read(cursor, abbreviation, encoding)
                    scope = self._add_inlined(entry, scope)
                elif action == CALL and scope != ABSENT:
                    entry.read(cursor, abbreviation, encoding)
                    self._add_call(entry, scope)
                else:
                    sibling = skip_entry(cursor, abbreviation, encoding)
                    has_no_code = action == CLASS and skips_classes and depth < function_depth
                    if (action == SKIP_SUBTREE or has_no_code) and cursor.tell() < sibling <= encoding.end:
                        marks |= HAS_TYPES
                        cursor.seek(sibling)
                        continue
            marks |= abbreviations.marks[code]
            if abbreviations.has_children[code]:
                if abbreviations.marks[code] & IS_FUNCTION and depth < function_depth:
                    function_depth = depth
                depth += 1
                if depth > MAX_NESTING:
                    raise cursor.error(f"entries nest deeper than the limit of {MAX_NESTING}")
                enclosing[depth] = scope
        if cursor.tell() > encoding.end:
            raise cursor.error("an entry runs past the end of its unit")
        while cursor.tell() < encoding.end:
            if cursor.u8():
                raise cursor.error("entries follow the end of their unit's tree")
        self._scopes.marks = marks
        return self._scopes

    def _add_function(self, entry: Entry, offset: i64) -> i64:
        if not self._ranges.add_entry(entry, len(self._scopes.functions)):
            return ABSENT
        return self._scopes.add(offset, ABSENT, 0, 0)

    def _add_inlined(self, entry: Entry, parent: i64) -> i64:
        scope = self._scopes.add(entry.origin_offset(), parent, entry.call_line, entry.discriminator)
        self._ranges.add_entry(entry, scope)
        return scope

    def _add_call(self, entry: Entry, scope: i64) -> None:
        if entry.call_pc.form:
            address = self._unit.address(entry.call_pc)
        elif entry.low_pc.form:
            address = self._unit.address(entry.low_pc) - 1  # it is the return address
        else:
            return
        scopes = self._scopes
        scopes.call_addresses = append(scopes.call_addresses, address)
        scopes.call_callees = append(scopes.call_callees, entry.origin_offset())
        scopes.call_roots = append(scopes.call_roots, scopes.roots[scope])
