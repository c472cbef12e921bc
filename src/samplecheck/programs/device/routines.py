"""What PTX and a cubin have in common: functions whose code has lines, but seldom start lines.

Their DWARF 2 entries, where there are any, give the start lines and the calls that Clang inlined.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.model import devices
from samplecheck.model.code import Block, Body, Call, Cfg, Frame, Instruction, InstructionKind, Span, Stack
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import MAX_INLINE_DEPTH
from samplecheck.model.program import (
    ANY_CALLEE,
    CALLS_UNLISTED,
    ESTIMATED_START,
    NO_DISCRIMINATORS,
    UNNAMED_INLINING,
    Program,
)
from samplecheck.model.tables import ABSENT, NameTable
from samplecheck.model.targets import DebugLevel, SourceFile
from samplecheck.programs.dwarf.abbreviations import HAS_TYPES
from samplecheck.programs.dwarf.declarations import Declaration, Declarations
from samplecheck.programs.dwarf.layout import UnitLayout, decode_unit
from samplecheck.programs.dwarf.units import CodeRanges, DwarfUnit

TOO_DEEP = f"inlined calls nest deeper than the limit of {MAX_INLINE_DEPTH}"


class Place(NamedTuple):
    file: SourceFile
    line: int
    function: str = ""
    """The inlined function that the line is in. Empty for the outermost one, and where it is not known."""


Origin = tuple[Place, ...]
"""An inline stack as the file gives it, outermost place first. Empty for code without a line."""


class CodeRun(NamedTuple):
    """Code with one origin. PTX has no addresses, so there they count instructions."""

    start: int
    end: int
    origin: Origin
    kind: InstructionKind = InstructionKind.PLAIN
    callee: str | None = None


@dataclass(slots=True)
class Routine:
    symbol: str
    runs: list[CodeRun] = field(default_factory=list)
    opening: Place | None = None
    """The first line that it gives, which is that of its name or of its brace."""
    blocks: list[tuple[Block, slice]] | None = None
    """Each is empty, beside its part of `runs`. None for machine code, which is not decoded."""
    hides_inlining: bool = False


class Start(NamedTuple):
    file: SourceFile
    line: int
    is_exact: bool


def add_routines(program: Program, routines: list[Routine], declared: dict[str, Start]) -> bool:
    """`declared` has the exact starts, by name. Return whether any other had to be estimated."""
    starts = _estimate_starts(routine for routine in routines if routine.opening) | declared
    for routine in routines:
        if routine.opening:
            DeviceBody(routine, starts, program).add()
        else:
            program.gaps[source_name(routine.symbol)] = devices.NO_LINES
            program.undescribed.append((routine.symbol, 0))
    return not all(start.is_exact for start in starts.values())


def _estimate_starts(routines: Iterable[Routine]) -> dict[str, Start]:
    """An out-of-line function starts at its opening, and an inlined one at the lowest line that it has."""
    starts: dict[str, Start] = {}
    openings: dict[str, Start] = {}
    for routine in routines:
        assert routine.opening
        openings[source_name(routine.symbol)] = Start(routine.opening.file, routine.opening.line, False)
        for origin in dict.fromkeys(run.origin for run in routine.runs):
            for file, line, function in origin[1:]:
                known = starts.get(function)
                if not known or not known.line or (0 < line < known.line and file == known.file):
                    starts[function] = Start(file, line, False)
    starts.pop("", None)
    return starts | openings


class DeviceBody(Body):
    def __init__(self, routine: Routine, starts: dict[str, Start], program: Program) -> None:
        self._routine = routine
        self._name = source_name(routine.symbol)
        self._starts = starts
        self._program = program

    def add(self) -> None:
        """Give the program this body, with its sites and calls."""
        program, routine = self._program, self._routine
        traits = NO_DISCRIMINATORS | (CALLS_UNLISTED if routine.blocks is None else 0)

        def function(name: str, traits: int = traits) -> int:
            file, line, is_exact = self._starts[name]
            traits |= 0 if is_exact else ESTIMATED_START
            return program.add_function(program.names.add(name), line, file, traits)

        own = function(self._name, traits | (UNNAMED_INLINING if routine.hides_inlining else 0))
        body = program.add_body(own, self)
        for origin, kind, callee in dict.fromkeys(run[2:] for run in routine.runs if run.origin):
            stack = self._stack(origin)
            for site, inlined in pairwise(stack):
                program.add_inlined_copy(function(inlined.function), body)
                name = program.names.add(inlined.function)
                program.add_call(function(site.function), site.location, name, True)
            owner, location = function(stack[-1].function), stack[-1].location
            if len(stack) < len(origin):
                program.add_call(owner, location, ANY_CALLEE, True)
            elif kind is InstructionKind.PLAIN:
                program.add_site(owner, location)
            else:
                name = program.names.add(source_name(callee)) if callee else ANY_CALLEE
                program.add_call(owner, location, name, False)

    def spans(self) -> list[Span]:
        return [Span(run.start, run.end, self._stack(run.origin)) for run in self._routine.runs if run.origin]

    def calls(self) -> list[Call]:
        runs = self._routine.runs
        return [
            Call(next(reversed(self._stack(r.origin)), None), r.callee)
            for r in runs
            if r.origin and r.kind is not InstructionKind.PLAIN
        ]

    def cfg(self) -> Cfg | None:
        blocks = self._routine.blocks
        return Cfg(tuple(self._filled(*block) for block in blocks)) if blocks else None

    def _filled(self, block: Block, part: slice) -> Block:
        runs = self._routine.runs[part]
        found = (Instruction(self._stack(run.origin), run.kind, run.callee) for run in runs if run.origin)
        return replace(block, instructions=tuple(dict.fromkeys(found)))

    def _stack(self, origin: Origin) -> Stack:
        """It ends at the call of the first inlined function that has no name."""
        frames: list[Frame] = []
        for place in origin:
            name = place.function if frames else self._name
            if not name:
                break
            file, start, _ = self._starts[name]
            frames.append(Frame(name, start, place.line, 0, file))
        return tuple(frames)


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
