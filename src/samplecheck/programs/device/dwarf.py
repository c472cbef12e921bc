"""The DWARF 2 entries of NVIDIA's device code: start lines, and the calls that Clang inlined."""

from bisect import bisect_left
from collections.abc import Callable
from posixpath import basename
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import MAX_INLINE_DEPTH
from samplecheck.model.tables import ABSENT, NameTable
from samplecheck.model.targets import DebugLevel, SourceFile
from samplecheck.programs.device.routines import TOO_DEEP, Origin, Place, Routine, Start
from samplecheck.programs.dwarf.abbreviations import HAS_TYPES
from samplecheck.programs.dwarf.declarations import Declaration, Declarations
from samplecheck.programs.dwarf.layout import UnitLayout, decode_unit
from samplecheck.programs.dwarf.ranges import CodeRanges
from samplecheck.programs.dwarf.units import DwarfUnit


class _Scope(NamedTuple):
    """A function's own code, or a call that was inlined into it."""

    start: int
    end: int
    function: str
    declared: Start
    calls: Origin
    """The calls that lead to it."""


class DeviceDwarf:
    """One unit's entries."""

    def __init__(
        self, unit: DwarfUnit, code: CodeRanges, file_of: Callable[[Declaration], SourceFile]
    ) -> None:
        names = NameTable()
        layout = decode_unit(unit, code, Declarations(unit.file, names))
        self.name = unit.name()
        self.producer = unit.producer()
        self.level = DebugLevel.FULL if layout.scopes.marks & HAS_TYPES else DebugLevel.LINE_TABLES_ONLY
        self.starts: dict[str, Start] = {}
        self._scopes: list[_Scope] = []
        # `-gline-tables-only` gives neither start lines nor linkage names.
        if all(declaration.line for declaration in layout.declarations):
            self._scopes = sorted(_scopes(layout, names, file_of), key=lambda scope: scope.start)
            self.starts = {scope.function: scope.declared for scope in self._scopes}

    def name_inlined_code(self, routine: Routine) -> None:
        """Give its runs the inline stacks that the entries describe, unless they have named ones.

        DWARF 2 has one range for a call, from its first instruction to its last, with other code in
        between. So a line goes to the open scope whose function starts nearest above it.
        """
        if source_name(routine.symbol) not in self.starts or not routine.runs:
            return
        routine.hides_inlining = False
        waiting = bisect_left(self._scopes, routine.runs[0].start, key=lambda scope: scope.start)
        open_scopes: list[_Scope] = []
        for index, run in enumerate(routine.runs):
            while waiting < len(self._scopes) and self._scopes[waiting].start <= run.start:
                open_scopes.append(self._scopes[waiting])
                waiting += 1
            open_scopes = [scope for scope in open_scopes[-MAX_INLINE_DEPTH:] if run.start < scope.end]
            if run.origin and not run.origin[-1].function:
                origin = _origin(run.origin, open_scopes)
                routine.runs[index] = run._replace(origin=origin)
                routine.hides_inlining |= len(origin) > 1 and not origin[-1].function


def _origin(given: Origin, open_scopes: list[_Scope]) -> Origin:
    file, line, _ = given[-1]
    name = basename(file.path)
    call_lines = [place.line for place in given[:-1]]
    fitting = [
        scope
        for scope in open_scopes
        if (not line or (scope.declared.line <= line and basename(scope.declared.file.path) == name))
        and (not call_lines or call_lines == [call.line for call in scope.calls])
    ]
    if not fitting:
        return given
    best = max(fitting, key=lambda scope: (scope.declared.line if line else 0, len(scope.calls)))
    return (*best.calls, Place(file, line, best.function if best.calls else ""))


def _scopes(
    layout: UnitLayout, names: NameTable, file_of: Callable[[Declaration], SourceFile]
) -> list[_Scope]:
    scopes = layout.scopes
    described: list[_Scope] = []
    for scope, declaration in enumerate(layout.declarations):
        calls: Origin = ()
        if scopes.parents[scope] != ABSENT:
            caller = described[scopes.parents[scope]]
            inlined = caller.function if caller.calls else ""
            calls = (*caller.calls, Place(caller.declared.file, scopes.call_lines[scope], inlined))
            if len(calls) > MAX_INLINE_DEPTH:
                raise MalformedError(TOO_DEEP, ".debug_info")
        declared = Start(file_of(declaration), declaration.line, True)
        described.append(_Scope(0, 0, names.texts[declaration.name], declared, calls))
    ranges = scopes.ranges
    return [
        described[owner]._replace(start=start, end=end)
        for start, end, owner in zip(ranges.starts, ranges.ends, ranges.owners, strict=True)
    ]
