"""Chooses the compiled code that shows how a source function runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from samplecheck.analysis.subjects import Subject
from samplecheck.analysis.weights.index import Index
from samplecheck.model.cfg import Block, Cfg
from samplecheck.model.code import Stack


@dataclass(frozen=True, slots=True)
class Code:
    """A body, which is the function's own or one that it was inlined into."""

    function: str
    host: str
    cfg: Cfg

    def line(self, stack: Stack) -> int:
        """The function's line in an inline stack; 0 if it has none there."""
        return next((frame.line for frame in stack if frame.function == self.function), 0)

    def lines(self, block: Block) -> list[int]:
        """In the order of the instructions."""
        return [line for instruction in block.instructions if (line := self.line(instruction.stack))]

    def blocks(self) -> list[int]:
        """Those that hold the function's code."""
        blocks = enumerate(self.cfg.blocks)
        return [index for index, block in blocks if self.host == self.function or self.lines(block)]


def own_code(index: Index, subject: Subject) -> Iterator[Code]:
    """Those of the function's bodies that can be decoded."""
    return (code for body in index.bodies(subject) if (code := _code(index, subject, body)))


def hottest_inlined_copy(index: Index, subject: Subject) -> Code | None:
    for body in index.hosts(subject):
        if (code := _code(index, subject, body)) and code.blocks():
            return code
    return None


def _code(index: Index, subject: Subject, body: int) -> Code | None:
    program = index.matching.program
    cfg = program.bodies[body].cfg()
    host = program.names.texts[program.function_name[program.body_function[body]]]
    return None if cfg is None else Code(index.matching.program_name(subject) or subject.name, host, cfg)
