"""Writes one function of a decoded unit as a `CodeMap`."""

from mypy_extensions import i64

from samplecheck.model.code_map import CodeMap
from samplecheck.model.location import line_offset, pack
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT
from samplecheck.programs.dwarf.layout import UnitLayout


def map_code(program: Program, layout: UnitLayout, root: i64) -> CodeMap:
    code = CodeMap()
    mapped: dict[int, int] = {}
    _map_scope(program, layout, root, code, mapped)
    segments = layout.segments(root)
    rows = layout.rows
    for segment in range(segments.size):
        start = segments.starts[segment]
        size = segments.ends[segment] - start
        if size:
            scope = segments.scopes[segment]
            row = segments.rows[segment]
            offset = line_offset(rows.lines[row], layout.declarations[scope].line)
            location = pack(offset, rows.discriminators[row])
            own = _map_scope(program, layout, scope, code, mapped)
            code.add_run(own, location, start, size)
            function = code.scope_function[own]
            if not program.function_file[function].path and rows.lines[row] and layout.header is not None:
                code.files.setdefault(function, layout.header.source_file(rows.files[row]))
    return code


def _map_scope(
    program: Program, layout: UnitLayout, scope: i64, code: CodeMap, mapped: dict[int, int]
) -> i64:
    known = mapped.get(scope)
    if known is not None:
        return known
    scopes = layout.scopes
    parent = scopes.parents[scope]
    location: i64 = 0
    if parent != ABSENT:
        offset = line_offset(scopes.call_lines[scope], layout.declarations[parent].line)
        location = pack(offset, scopes.call_discriminators[scope])
        parent = _map_scope(program, layout, parent, code, mapped)
    declaration = layout.declarations[scope]
    function = program.find_function(declaration.name, declaration.line)
    row = code.add_scope(parent, location, function)
    file = declaration.source_file()
    if file != program.function_file[function]:
        code.other_files[row] = file
    mapped[scope] = row
    return row
