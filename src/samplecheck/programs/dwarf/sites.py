"""Adds the functions, sites and calls of a decoded unit to the program, and makes a `CodeMap` of one."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.code_map import CodeMap
from samplecheck.model.location import line_offset, pack
from samplecheck.model.names.mangling import may_be_local
from samplecheck.model.program import ANY_CALLEE, GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import NO_FILE
from samplecheck.programs.dwarf.declarations import Declaration
from samplecheck.programs.dwarf.layout import Segments, UnitLayout


class SiteWriter:
    """The layout's names must be rows of the program's name table."""

    def __init__(self, program: Program, layout: UnitLayout, traits: i64) -> None:
        self._program: Final = program
        self._layout: Final = layout
        self._traits = traits
        scopes = layout.scopes
        self._scopes = Groups(scopes.roots, len(scopes.roots))
        self._start_lines: vec[i64] = vec[i64]([declaration.line for declaration in layout.declarations])
        self._file_indexes: vec[i64] = vec[i64]([_own_file(one, layout) for one in layout.declarations])
        self._functions: vec[i64] = vec[i64]([ABSENT] * len(scopes.roots))
        self._calls = Groups(scopes.call_roots, len(scopes.roots))

    def function(self, scope: i64) -> i64:
        """The program's row for the scope's source function."""
        declaration = self._layout.declarations[scope]
        if declaration.function == ABSENT:
            program = self._program
            known = program.find_function(declaration.name, declaration.line) != ABSENT
            is_one = known and not may_be_local(program.names.texts[declaration.name])
            file = NO_FILE if is_one else declaration.source_file()
            declaration.function = program.add_function(
                declaration.name, declaration.line, file, self._traits
            )
        return declaration.function

    def add_root(self, root: i64, segments: Segments, body: i64) -> None:
        layout = self._layout
        scopes = layout.scopes
        program = self._program
        for scope in self._scopes.rows(root):
            function = self.function(scope)
            self._functions[scope] = function
            if scope != root:
                parent = scopes.parents[scope]
                caller = self._functions[parent]
                offset = line_offset(scopes.call_lines[scope], self._start_lines[parent])
                location = pack(offset, scopes.call_discriminators[scope])
                callee = layout.declarations[scope]
                # Most functions are inlined at one place, over and over.
                if caller != callee.last_caller or location != callee.last_location:
                    callee.last_caller, callee.last_location = caller, location
                    program.add_inlined_copy(function, body)
                    program.add_call(caller, location, callee.name, True)

        for segment in range(segments.size):
            scope = segments.scopes[segment]
            if segments.starts[segment] == segments.ends[segment]:
                scope = (
                    self._scope_of_empty(segments, segment) if self._traits & GCC_DISCRIMINATORS else ABSENT
                )
            if scope != ABSENT:
                program.add_site(self._functions[scope], self._location(scope, segments.rows[segment]))

        for call in self._calls.rows(root):
            segment = segments.find(scopes.call_addresses[call])
            if segment != ABSENT:
                scope = segments.scopes[segment]
                # Clang names the function pointer as the origin of an indirect call.
                name = layout.callees[call].name if layout.callees[call].is_function else ANY_CALLEE
                location = self._location(scope, segments.rows[segment])
                program.add_call(self._functions[scope], location, name, False)

    def _location(self, scope: i64, row: i64) -> i64:
        rows = self._layout.rows
        return pack(line_offset(rows.lines[row], self._start_lines[scope]), rows.discriminators[row])

    def _scope_of_empty(self, segments: Segments, segment: i64) -> i64:
        """GCC keeps a row of zero length for a statement whose code was merged with its neighbours'.

        The statement may be in any function that is open at its address: take the one that starts
        nearest above it in its file.
        """
        layout = self._layout
        row = segments.rows[segment]
        line = layout.rows.lines[row]
        best: i64 = ABSENT
        best_line: i64 = 0
        scope = segments.scopes[segment]
        while scope != ABSENT and best_line < line:
            start = self._start_lines[scope]
            if best_line < start <= line and self._is_in_file(scope, layout.rows.files[row]):
                best = scope
                best_line = start
            scope = layout.scopes.parents[scope]
        return best

    def _is_in_file(self, scope: i64, file_index: i64) -> bool:
        header = self._layout.header
        if header is None or self._file_indexes[scope] != ABSENT:
            return self._file_indexes[scope] == file_index
        return self._layout.declarations[scope].source_file().path == header.source_file(file_index).path


def _own_file(declaration: Declaration, layout: UnitLayout) -> i64:
    """Its file's index in this unit's line table; `ABSENT` if it was declared in another unit."""
    return declaration.file_index if declaration.files is layout.header else ABSENT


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
    file = declaration.source_file()
    function = program.find_function(declaration.name, declaration.line, file)
    row = code.add_scope(parent, location, function)
    if file != program.function_file[function]:
        code.other_files[row] = file
    mapped[scope] = row
    return row
