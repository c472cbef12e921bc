"""The scan over a unit's entries, which keeps functions, inlined calls and call sites."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.tables import ABSENT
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
from samplecheck.programs.dwarf.forms import VARIABLE_WIDTH
from samplecheck.programs.dwarf.ranges import CodeRanges, RangeReader, RangeTable
from samplecheck.programs.dwarf.units import DwarfUnit

MAX_NESTING: Final = 4096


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
