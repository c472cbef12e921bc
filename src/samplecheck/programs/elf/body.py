"""An out-of-line function of an ELF file."""

from samplecheck.model.code import Body, Call, Cfg, Frame, Span, Stack
from samplecheck.model.code_map import CodeMap
from samplecheck.model.tables import ABSENT
from samplecheck.programs.dwarf.code_map import map_code
from samplecheck.programs.dwarf.layout import UnitLayout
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
        callers: dict[int, Stack] = {}
        spans = []
        for start, end, scope, row in zip(
            segments.starts, segments.ends, segments.scopes, segments.rows, strict=True
        ):
            if start != end:
                if scope not in callers:
                    callers[scope] = self._callers(layout, scope)
                frame = self._frame(layout, scope, layout.rows.lines[row], layout.rows.discriminators[row])
                spans.append(Span(as_address(start), as_address(end), (*callers[scope], frame)))
        return spans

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
        calls = []
        for address, callee in decoder.calls(self.extents(), [as_address(at) for at in segments.starts]):
            segment = segments.find(as_bits(address))
            if segment != ABSENT:
                scope, row = segments.scopes[segment], segments.rows[segment]
                frame = self._frame(layout, scope, layout.rows.lines[row], layout.rows.discriminators[row])
                calls.append(Call((*self._callers(layout, scope), frame), callee))
        return calls

    def _callers(self, layout: UnitLayout, scope: int) -> Stack:
        scopes = layout.scopes
        frames = []
        while (parent := scopes.parents[scope]) != ABSENT:
            frames.append(
                self._frame(layout, parent, scopes.call_lines[scope], scopes.call_discriminators[scope])
            )
            scope = parent
        return tuple(reversed(frames))

    def _frame(self, layout: UnitLayout, scope: int, line: int, discriminator: int) -> Frame:
        declaration = layout.declarations[scope]
        name = self._debug.names.texts[declaration.name]
        return Frame(name, declaration.line, line, discriminator, declaration.source_file())
