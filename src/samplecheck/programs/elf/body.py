"""An out-of-line function of an ELF file."""

from itertools import islice

from samplecheck.model.code import Body, Call, Cfg, Frame, Span, Stack
from samplecheck.model.code_map import CodeMap
from samplecheck.model.tables import ABSENT, NameTable
from samplecheck.programs.dwarf.layout import UnitLayout
from samplecheck.programs.dwarf.sites import map_code
from samplecheck.programs.elf.container import as_address, as_bits
from samplecheck.programs.elf.debug_info import DebugInfo
from samplecheck.programs.elf.memory import ElfMemory


class ElfBody(Body):
    """Holds only where the function is. Its unit is decoded again when someone asks."""

    __slots__ = ("_calls", "_debug", "_memory", "_root", "_unit")

    def __init__(self, debug: DebugInfo, memory: ElfMemory, unit: int, root: int) -> None:
        self._debug = debug
        self._memory = memory
        self._unit = unit
        self._root = root
        self._calls: list[Call] | None = None

    def extents(self) -> list[tuple[int, int]]:
        """Its address ranges, the one with the entry first."""
        extents = self._debug.layout(self._unit).extents(self._root)
        return [(as_address(start), as_address(end)) for start, end in extents]

    def spans(self) -> list[Span]:
        layout = self._debug.layout(self._unit)
        segments = layout.segments(self._root)
        stacks = _Stacks(layout, self._debug.names)
        columns = segments.starts, segments.ends, segments.scopes, segments.rows
        return [
            Span(as_address(start), as_address(end), stacks.at(scope, row))
            for start, end, scope, row in islice(zip(*columns, strict=True), segments.size)
            if start != end
        ]

    def calls(self) -> list[Call]:
        if self._calls is None:
            with self._debug.reading():
                self._calls = self._find_calls()
        return self._calls

    def cfg(self) -> Cfg | None:
        decoder = self._memory.decoder
        with self._debug.reading():
            return decoder.cfg(self.extents(), self.spans()) if decoder else None

    def code_map(self) -> CodeMap:
        with self._debug.reading():
            return map_code(self._debug.program, self._debug.layout(self._unit), self._root)

    def _find_calls(self) -> list[Call]:
        decoder = self._memory.decoder
        if decoder is None:
            return []
        layout = self._debug.layout(self._unit)
        segments = layout.segments(self._root)
        stacks = _Stacks(layout, self._debug.names)
        boundaries = list(map(as_address, segments.starts[: segments.size]))
        return [
            Call(stacks.frame(segments.scopes[segment], segments.rows[segment]), callee)
            for address, callee in decoder.calls(self.extents(), boundaries)
            if (segment := segments.find(as_bits(address))) != ABSENT
        ]


class _Stacks:
    """The code of one scope shares the frames of its callers."""

    def __init__(self, layout: UnitLayout, names: NameTable) -> None:
        self._layout = layout
        self._texts = names.texts
        self._callers: dict[int, Stack] = {}

    def at(self, scope: int, row: int) -> Stack:
        return (*self._callers_of(scope), self.frame(scope, row))

    def frame(self, scope: int, row: int) -> Frame:
        rows = self._layout.rows
        return self._frame_on(scope, rows.lines[row], rows.discriminators[row])

    def _callers_of(self, scope: int) -> Stack:
        scopes = self._layout.scopes
        unknown = []
        while scope not in self._callers and scopes.parents[scope] != ABSENT:
            unknown.append(scope)
            scope = scopes.parents[scope]
        stack = self._callers.get(scope, ())
        for inner in reversed(unknown):
            call = self._frame_on(
                scopes.parents[inner], scopes.call_lines[inner], scopes.call_discriminators[inner]
            )
            stack = self._callers[inner] = (*stack, call)
        return stack

    def _frame_on(self, scope: int, line: int, discriminator: int) -> Frame:
        declaration = self._layout.declarations[scope]
        name = self._texts[declaration.name]
        return Frame(name, declaration.line, line, discriminator, declaration.source_file())
