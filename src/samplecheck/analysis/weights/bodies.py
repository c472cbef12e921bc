"""Chooses the compiled code that shows how a source function runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.weights.index import Index
from samplecheck.model.code import Block, Cfg, Stack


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
        if self.host == self.function:
            return [index for index, block in enumerate(self.cfg.blocks) if not block.is_dispatch]
        return [
            index
            for index, block in enumerate(self.cfg.blocks)
            if any(frame.function == self.function for one in block.instructions for frame in one.stack)
        ]

    def without_host(self) -> "Code":
        """Its blocks alone. A new entry leads to those that the host leads to, and ways back become exits."""
        if self.host == self.function:
            return self
        cfg = self.cfg
        kept = {old: new for new, old in enumerate(self.blocks(), 1)}
        outside = (block for index, block in enumerate(cfg.blocks) if index not in kept)
        entered = {cfg.entry}.union(*(block.successors for block in outside))
        entry = Block(successors=tuple(kept[old] for old in kept if old in entered))
        blocks = [replace(entry, address=cfg.blocks[cfg.entry].address)]
        for block in map(cfg.blocks.__getitem__, kept):
            successors = tuple(kept[old] for old in block.successors if old in kept)
            unlikely = frozenset(kept[old] for old in block.unlikely if old in kept)
            leaves = block.may_leave or len(successors) < len(block.successors)
            blocks.append(replace(block, successors=successors, unlikely=unlikely, may_leave=leaves))
        return replace(self, cfg=Cfg(tuple(blocks)))


def own_code(index: Index, function: ProfiledFunction) -> Iterator[Code]:
    """Those of the function's bodies that can be decoded."""
    return (code for body in index.bodies(function) if (code := _code(index, function, body)))


def hottest_inlined_copy(index: Index, function: ProfiledFunction) -> Code | None:
    copies = (_code(index, function, body) for body in index.hosts(function))
    return next((code for code in copies if code and code.blocks()), None)


def _code(index: Index, function: ProfiledFunction, body: int) -> Code | None:
    program = index.matching.program
    cfg = index.cfg(body)
    host = program.name_of(program.body_function[body])
    return None if cfg is None else Code(index.matching.program_name(function) or function.name, host, cfg)
