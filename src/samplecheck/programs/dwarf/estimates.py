"""Functions and start lines for a unit that has lines but no declarations.

The symbol table says where the functions are, and the lines of their code suggest where each one starts.
"""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.tables import ABSENT, NameTable
from samplecheck.programs.dwarf.declarations import Declaration
from samplecheck.programs.dwarf.layout import Segments, UnitLayout
from samplecheck.programs.dwarf.ranges import last_at_or_below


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
