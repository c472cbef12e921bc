"""Adds the functions, sites and calls of a decoded unit to the program."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.location import line_offset, pack
from samplecheck.model.program import ANY_CALLEE, GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import NO_FILE
from samplecheck.scan.dwarf.declarations import Declaration
from samplecheck.scan.dwarf.layout import Segments, UnitLayout

_OFFSETS_IN_A_WORD: Final = 63


class SiteWriter:
    """The layout's names must be rows of the program's name table."""

    def __init__(self, program: Program, layout: UnitLayout, traits: i64) -> None:
        self._program = program
        self._layout = layout
        self._traits = traits
        scopes = layout.scopes
        self._scopes = Groups(scopes.roots, len(scopes.roots))
        self._start_lines: vec[i64] = vec[i64]([declaration.line for declaration in layout.declarations])
        self._calls = Groups(scopes.call_roots, len(scopes.roots))

    def function(self, scope: i64) -> i64:
        """The program's row for the scope's source function."""
        declaration = self._layout.declarations[scope]
        if declaration.function == ABSENT:
            program = self._program
            known = program.find_function(declaration.name, declaration.line) != ABSENT
            file = NO_FILE if known else declaration.source_file()
            declaration.function = program.add_function(
                declaration.name, declaration.line, file, self._traits
            )
        return declaration.function

    def add_root(self, root: i64, segments: Segments, body: i64) -> None:
        layout = self._layout
        scopes = layout.scopes
        program = self._program
        for scope in self._scopes.rows(root):
            if scope != root:
                program.add_inlined_copy(self.function(scope), body)
                callee = layout.declarations[scope]
                caller = layout.declarations[scopes.parents[scope]]
                offset = line_offset(scopes.call_lines[scope], caller.line)
                location = pack(offset, scopes.call_discriminators[scope])
                if callee.last_caller != caller.function or callee.last_call_site != location:
                    callee.last_caller = caller.function
                    callee.last_call_site = location
                    program.add_call(caller.function, location, callee.name, True)

        for segment in range(i64(len(segments.rows))):
            scope = segments.scopes[segment]
            if segments.starts[segment] == segments.ends[segment]:
                scope = (
                    self._scope_of_empty(segments, segment) if self._traits & GCC_DISCRIMINATORS else ABSENT
                )
            if scope != ABSENT:
                self._add_site(layout.declarations[scope], segments.rows[segment])

        for call in self._calls.rows(root):
            segment = segments.find(scopes.call_addresses[call])
            if segment != ABSENT:
                caller = layout.declarations[segments.scopes[segment]]
                # Clang names the function pointer as the origin of an indirect call.
                name = layout.callees[call].name if layout.callees[call].is_function else ANY_CALLEE
                program.add_call(caller.function, self._location(caller, segments.rows[segment]), name, False)

    def _add_site(self, owner: Declaration, row: i64) -> None:
        """Nearly every row repeats a site, and a bit is much cheaper to test than the program's table."""
        rows = self._layout.rows
        offset = rows.lines[row] - owner.line
        if 0 <= offset < _OFFSETS_IN_A_WORD and rows.discriminators[row] == 0:
            if owner.added_offsets >> offset & 1:
                return
            owner.added_offsets |= i64(1) << offset
        self._program.add_site(owner.function, self._location(owner, row))

    def _location(self, owner: Declaration, row: i64) -> i64:
        rows = self._layout.rows
        return pack(line_offset(rows.lines[row], owner.line), rows.discriminators[row])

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
        while scope != ABSENT:
            start = self._start_lines[scope]
            if best_line < start <= line and self._is_in_file(
                layout.declarations[scope], layout.rows.files[row]
            ):
                best = scope
                best_line = start
            scope = layout.scopes.parents[scope]
        return best

    def _is_in_file(self, declaration: Declaration, file_index: i64) -> bool:
        header = self._layout.header
        if header is None or declaration.files is header:
            return declaration.file_index == file_index
        return declaration.source_file().path == header.source_file(file_index).path
