"""What PTX and a cubin have in common: functions whose code has lines, but seldom start lines."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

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
from samplecheck.model.targets import SourceFile

TOO_DEEP = f"inlined calls nest deeper than the limit of {MAX_INLINE_DEPTH}"


class Place(NamedTuple):
    file: SourceFile
    line: int
    function: str = ""
    """The inlined function that the line is in. Empty for the outermost one, and where it is not known."""


Origin = tuple[Place, ...]
"""An inline stack as the file gives it, outermost place first. Empty for code without a line."""


class Run(NamedTuple):
    """Code with one origin. PTX has no addresses, so there they count instructions."""

    start: int
    end: int
    origin: Origin
    kind: InstructionKind = InstructionKind.PLAIN
    callee: str | None = None


class Shape(NamedTuple):
    """A basic block, as a part of its function's runs."""

    label: str
    runs: slice
    successors: tuple[int, ...]
    may_return: bool


@dataclass(slots=True)
class Routine:
    symbol: str
    runs: list[Run] = field(default_factory=list)
    opening: Place | None = None
    """The first line that it gives, which is that of its name or of its brace."""
    shapes: list[Shape] | None = None
    """None for machine code, whose calls and branches are not decoded."""
    hides_inlining: bool = False


class Start(NamedTuple):
    file: SourceFile
    line: int
    is_exact: bool


def add_routines(program: Program, routines: list[Routine], declared: dict[str, Start]) -> bool:
    """`declared` has the exact starts, by name. Return whether any other had to be estimated."""
    described = [routine for routine in routines if routine.opening]
    starts = _estimate_starts(described) | declared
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
        traits = NO_DISCRIMINATORS | (CALLS_UNLISTED if routine.shapes is None else 0)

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
        shapes = self._routine.shapes
        return Cfg(tuple(map(self._block, shapes))) if shapes else None

    def _block(self, shape: Shape) -> Block:
        runs = self._routine.runs[shape.runs]
        found = (Instruction(self._stack(run.origin), run.kind, run.callee) for run in runs if run.origin)
        return Block(
            tuple(dict.fromkeys(found)), shape.successors, label=shape.label, may_leave=shape.may_return
        )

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
