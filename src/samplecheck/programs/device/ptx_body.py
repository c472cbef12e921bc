"""The instructions, calls and blocks of one PTX function."""

import re
from typing import NamedTuple

from samplecheck.model.code import InstructionKind
from samplecheck.programs.device.ptx_syntax import NAME, malformed, without_comments
from samplecheck.programs.device.routines import Routine, Run, Shape

MAX_BRACE_DEPTH = 256
# Jumps can share a table of targets, so a short function could have any number.
MAX_TABLE_EDGES = 1 << 20

_INSTRUCTION = re.compile(rf"(?P<guard>@!?\s*+{NAME}\s++)?(?P<opcode>[a-z]\w*+)[\w.:]*+\s*+", re.ASCII)
_CALLEE = re.compile(rf"(?:\([^)]*+\)\s*+,\s*+)?({NAME})\s*+(?:,\s*+\([^)]*+\)\s*+)?;", re.ASCII)
_NAME = re.compile(NAME, re.ASCII)
_BRANCHES = ("bra", "brx")
_EXITS = ("ret", "exit", "trap")

_Label = tuple[int, str]
"""Inline assembly repeats its labels, each time between braces. The number tells which."""


class _Jump(NamedTuple):
    statement: re.Match[str]
    label: str | None
    """None where it leaves the function."""
    braces: tuple[int, ...]
    is_guarded: bool


class BodyBuilder:
    """Takes the statements between a function's braces. Each instruction becomes one run."""

    def __init__(self, symbol: str, address: int) -> None:
        self.routine = Routine(symbol)
        self.address = address
        self._braces: tuple[int, ...] = (0,)
        self._labels: dict[_Label, int] = {}
        self._latest_label: _Label = (0, "")
        self._tables: dict[_Label, list[str]] = {}
        self._table_edges = 0
        self._jumps: dict[int, _Jump] = {}

    @property
    def is_closed(self) -> bool:
        return not self._braces

    def open(self, statement: re.Match[str]) -> None:
        if len(self._braces) == MAX_BRACE_DEPTH:
            raise malformed(statement, f"braces nest deeper than the limit of {MAX_BRACE_DEPTH}")
        self._braces = (*self._braces, statement.end())

    def close(self) -> None:
        self._braces = self._braces[:-1]
        if self.is_closed:
            self.routine.shapes = self._shapes()

    def label(self, name: str) -> None:
        self._latest_label = (self._braces[-1], name)
        self._labels[self._latest_label] = len(self.routine.runs)

    def statement(self, statement: re.Match[str]) -> None:
        text = without_comments(statement["other"])
        if text.startswith(".branchtargets"):
            self._tables[self._latest_label] = _NAME.findall(text, len(".branchtargets"))
        if text[0] in ".;":
            return
        found = _INSTRUCTION.match(text)
        if not found:
            raise malformed(statement, "the instruction has no opcode")
        kind, callee = InstructionKind.PLAIN, None
        if found["opcode"] == "call":
            # A call through a register has a further operand: its prototype or its possible targets.
            direct = _CALLEE.match(text, found.end())
            kind = InstructionKind.DIRECT_CALL if direct else InstructionKind.INDIRECT_CALL
            callee = direct[1] if direct else None
        elif found["opcode"] in _BRANCHES or found["opcode"] in _EXITS:
            label = (
                text[found.end() : -1].rpartition(",")[2].strip() if found["opcode"] in _BRANCHES else None
            )
            self._jumps[len(self.routine.runs)] = _Jump(statement, label, self._braces, bool(found["guard"]))
        self.routine.runs.append(Run(self.address, self.address + 1, (), kind, callee))
        self.address += 1

    def _shapes(self) -> list[Shape]:
        """Labels that only the debug information uses start no block."""
        count = len(self.routine.runs)
        targets = {index: self._targets(jump) for index, jump in self._jumps.items()}
        names = {self._labels[label]: label[1] for labels in targets.values() for label in labels}
        firsts = sorted({0, *names, *(index + 1 for index in targets if index + 1 < count)})
        blocks = {first: block for block, first in enumerate(firsts)}
        shapes = []
        taken: set[str] = set()
        for block, (first, end) in enumerate(zip(firsts, [*firsts[1:], count], strict=True)):
            jump = self._jumps.get(end - 1) if first < end else None
            successors = [blocks[self._labels[label]] for label in targets[end - 1]] if jump else []
            if (not jump or jump.is_guarded) and block + 1 < len(firsts):
                successors.append(block + 1)
            name = names.get(first, "")
            if not name or name in taken:
                name += f"<{block}>"
            taken.add(name)
            may_return = jump is not None and jump.label is None and bool(successors)
            shapes.append(Shape(name, slice(first, end), tuple(successors), may_return))
        return shapes

    def _targets(self, jump: _Jump) -> list[_Label]:
        if jump.label is None:
            return []
        label = self._find(jump.label, jump)
        if label not in self._tables:
            return [label]
        self._table_edges += len(self._tables[label])
        if self._table_edges > MAX_TABLE_EDGES:
            raise malformed(
                jump.statement, f"jump tables have more than the limit of {MAX_TABLE_EDGES} edges"
            )
        return [self._find(name, jump) for name in self._tables[label]]

    def _find(self, name: str, jump: _Jump) -> _Label:
        for brace in reversed(jump.braces):
            if (brace, name) in self._labels:
                return brace, name
        raise malformed(jump.statement, f"there is no label {name[:80]!r}")
