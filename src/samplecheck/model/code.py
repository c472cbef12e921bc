"""The code of one compiled function, which a reader decodes only when someone asks for it."""

from typing import NamedTuple, Protocol

from samplecheck.model.cfg import Cfg
from samplecheck.model.location import line_offset, pack
from samplecheck.model.targets import SourceFile


class Frame(NamedTuple):
    """A place in one source function."""

    function: str
    start_line: int
    line: int
    discriminator: int
    """As the debug information has it, not decoded."""
    file: SourceFile

    @property
    def location(self) -> int:
        return pack(line_offset(self.line, self.start_line), self.discriminator)


Stack = tuple[Frame, ...]
"""An inline stack, outermost frame first. Every frame but the last is a call site."""


class Span(NamedTuple):
    """Addresses from `start` up to `end` that share one inline stack."""

    start: int
    end: int
    stack: Stack


class Call(NamedTuple):
    stack: Stack
    callee: str | None
    """None for an indirect call."""


class Body(Protocol):
    """An out-of-line function with all that was inlined into it.

    One that has addresses also has `code_map(program)`, which needs no disassembler.
    """

    def calls(self) -> list[Call]:
        """Every call instruction; empty where the code cannot be decoded."""

    def cfg(self) -> Cfg | None:
        """None where the code cannot be decoded."""
