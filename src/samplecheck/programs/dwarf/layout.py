"""Joins a unit's scopes with its line rows: which scope and which row each address belongs to.

For a unit that has lines but no declarations, the functions and their start lines are estimated.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

from samplecheck.errors import MalformedError
from samplecheck.model.tables import ABSENT, Groups, NameTable, doubled, last_at_or_below
from samplecheck.programs.dwarf.declarations import Declaration, Declarations, UnitFiles
from samplecheck.programs.dwarf.lines import LineHeader, LineRows
from samplecheck.programs.dwarf.scopes import MAX_NESTING, Scopes, ScopeScanner
from samplecheck.programs.dwarf.units import CodeRanges, DwarfUnit

MAX_FUNCTION_BYTES: Final = 1 << 26


class Segments:
    """The code of one out-of-line function, cut wherever the scope or the row changes.

    They are in the order of their addresses. A row of zero length gives an empty segment.
    """

    def __init__(self, expected: i64) -> None:
        # The columns have room for more.
        self.size: i64 = 0
        self.starts: vec[i64] = vec[i64]([0] * (expected + 1))
        self.ends: vec[i64] = self.starts[:]
        self.scopes: vec[i64] = self.starts[:]
        self.rows: vec[i64] = self.starts[:]

    def add(self, start: i64, end: i64, scope: i64, row: i64) -> None:
        segment = self.size
        if segment == len(self.starts):
            self._grow()
        self.starts[segment] = start
        self.ends[segment] = end
        self.scopes[segment] = scope
        self.rows[segment] = row
        self.size = segment + 1

    def _grow(self) -> None:
        self.starts, self.ends = doubled(self.starts), doubled(self.ends)
        self.scopes, self.rows = doubled(self.scopes), doubled(self.rows)

    def find(self, address: i64) -> i64:
        segment = last_at_or_below(self.starts, 0, self.size, address)
        return segment if segment != ABSENT and address < self.ends[segment] else ABSENT


class UnitLayout:
    """One decoded unit."""

    def __init__(
        self,
        header: LineHeader | None,
        rows: LineRows,
        scopes: Scopes,
        declarations: list[Declaration],
        callees: list[Declaration],
    ) -> None:
        """There is a declaration for each scope, and a callee for each call."""
        self.header = header
        self.rows = rows
        self.scopes = scopes
        self.declarations = declarations
        self.callees = callees
        range_roots = vec[i64]([scopes.roots[owner] for owner in scopes.ranges.owners])
        self._ranges = Groups(range_roots, len(scopes.roots))

    def roots(self) -> list[int]:
        parents: vec[i64] = self.scopes.parents
        return [scope for scope in range(len(parents)) if parents[scope] == ABSENT]

    def extents(self, root: i64) -> list[tuple[int, int]]:
        """The address ranges of an out-of-line function as it lists them, which is with its entry first."""
        table = self.scopes.ranges
        extents: list[tuple[int, int]] = []
        for row in self._ranges.rows(root):
            if table.owners[row] != root:
                break
            extents.append((table.starts[row], table.ends[row]))
        return extents

    def segments(self, root: i64) -> Segments:
        extents = sorted(self.extents(root))
        size = sum([end - start for start, end in extents])
        if size > MAX_FUNCTION_BYTES:
            raise self._error(root, f"a function is larger than the limit of {MAX_FUNCTION_BYTES} bytes")
        segments = Segments(min(size // 2, self.rows.size))
        for start, end in extents:
            self._cut(start, self._innermost_scopes(root, start, end), self.declarations[root].line, segments)
        return segments

    def _innermost_scopes(self, root: i64, start: i64, end: i64) -> vec[i32]:
        """The scope of each byte. Children come after their parents, so they paint over them."""
        table = self.scopes.ranges
        owners = vec[i32]([i32(root)] * (end - start))
        budget = (end - start) * MAX_NESTING
        for row in self._ranges.rows(root):
            scope = table.owners[row]
            low = max(table.starts[row], start) - start
            high = min(table.ends[row], end) - start
            if scope != root and low < high:
                budget -= high - low
                if budget < 0:
                    raise self._error(root, "inlined calls overlap each other")
                for byte in range(low, high):
                    owners[byte] = i32(scope)
        return owners

    def _error(self, root: i64, cause: str) -> MalformedError:
        return MalformedError(cause, f".debug_info, offset {hex(self.scopes.functions[root])}")

    def _cut(self, start: i64, owners: vec[i32], start_line: i64, segments: Segments) -> None:
        rows = self.rows
        end = start + len(owners)
        address = start
        while address < end:
            sequence = rows.find_sequence(address, start_line)
            if sequence == ABSENT:
                address = rows.start_after(address, end)
                continue
            row = rows.first_row_at(sequence, address)
            while address < end and row < rows.last_rows[sequence]:
                stop = min(rows.addresses[row + 1], end)
                if stop == address:
                    segments.add(address, address, i64(owners[address - start]), row)
                while address < stop:
                    first = address
                    scope = owners[first - start]
                    while address < stop and owners[address - start] == scope:
                        address += 1
                    segments.add(first, address, i64(scope), row)
                row += 1


def decode_unit(unit: DwarfUnit, code: CodeRanges, declarations: Declarations) -> UnitLayout:
    files = UnitFiles(unit)
    rows = LineRows(files.header, code)
    scopes = ScopeScanner(unit, code).scan()
    declarations.start_unit()
    functions = [declarations.find(at, files) for at in scopes.functions]
    callees = [declarations.find(at, files) for at in scopes.call_callees]
    return UnitLayout(files.header, rows, scopes, functions, callees)


class FunctionSymbols:
    def __init__(self, symbols: list[tuple[int, int, str]]) -> None:
        """Each has an address, a size (0 if it is not known) and a name."""
        ordered = sorted(symbols)
        self.starts: vec[i64] = vec[i64]([start for start, _, _ in ordered])
        self.sizes: list[int] = [size for _, size, _ in ordered]
        self.names: list[str] = [name for _, _, name in ordered]

    def within(self, start: i64, end: i64) -> list[tuple[int, int, str]]:
        """The start, end and name of each function that starts in the range."""
        count: i64 = len(self.starts)
        found: list[tuple[int, int, str]] = []
        symbol = last_at_or_below(self.starts, 0, count, start - 1) + 1
        while symbol < count and self.starts[symbol] < end:
            first = int(self.starts[symbol])
            limit = int(min(self.starts[symbol + 1], end) if symbol + 1 < count else end)
            size = self.sizes[symbol]
            found.append((first, min(first + size, limit) if size else limit, self.names[symbol]))
            symbol += 1
        return found


def with_estimates(
    layout: UnitLayout, symbols: FunctionSymbols, names: NameTable, has_entries: bool
) -> UnitLayout:
    """Without entries, nothing tells the lines of inlined code from those of the function around it."""
    scopes = layout.scopes
    declarations = layout.declarations
    roots = {layout.extents(root)[0][0]: root for root in layout.roots()}
    for first, last in layout.rows.extents():
        for start, end, name in symbols.within(first, last):
            if start not in roots:
                roots[start] = scopes.add(0, ABSENT, 0, 0)
                scopes.ranges.add(start, end, roots[start])
                declarations.append(Declaration())
            declarations[roots[start]].name = names.add(name)

    # A function's inlined copies and its own body have separate entries here.
    by_name: dict[int, Declaration] = {}
    shared = [by_name.setdefault(declaration.name, declaration) for declaration in declarations]
    layout = UnitLayout(layout.header, layout.rows, scopes, shared, layout.callees)
    for segments in [layout.segments(root) for root in layout.roots()]:
        _take_lines(layout, segments, has_entries)
    for scope in range(len(shared)):
        if scopes.parents[scope] != ABSENT:
            _lower(shared[scopes.parents[scope]], scopes.call_lines[scope])
    return layout


def _take_lines(layout: UnitLayout, segments: Segments, takes_lowest: bool) -> None:
    rows = layout.rows
    for segment in range(segments.size):
        row = segments.rows[segment]
        # Code without a location of its own continues the row before it, which may be another function's.
        if segments.starts[segment] != rows.addresses[row] or rows.lines[row] <= 0:
            continue
        is_empty = segments.starts[segment] == segments.ends[segment]
        if is_empty and segment:
            continue
        owner = layout.declarations[segments.scopes[segment]]
        if is_empty:  # the opening brace of a function that needs no prologue
            owner = layout.declarations[layout.scopes.roots[segments.scopes[segment]]]
        if owner.files is None or owner.file_index == ABSENT:
            owner.files = layout.header
            owner.file_index = rows.files[row]
        if owner.file_index == rows.files[row] and (takes_lowest or owner.line == 0):
            _lower(owner, rows.lines[row])


def _lower(declaration: Declaration, line: i64) -> None:
    if line > 0 and (declaration.line == 0 or line < declaration.line):
        declaration.line = line
