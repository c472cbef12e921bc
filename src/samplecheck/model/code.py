"""The code of one compiled function, from IR or machine code. A reader decodes it only when asked."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from samplecheck.model.code_map import CodeMap
from samplecheck.model.location import line_offset, pack
from samplecheck.model.targets import SourceFile

if TYPE_CHECKING:
    import networkx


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
    frame: Frame | None
    """Its place in the innermost source function, if it has one."""
    callee: str | None
    """None for an indirect call."""


class ConditionalCall(Call):
    """A conditional tail call. Its frame is that of the condition."""

    __slots__ = ()


Edge = tuple[int, int]
"""From one block to another. Parallel branches between two blocks are one edge."""


class InstructionKind(Enum):
    """What an instruction is to a profile loader."""

    PLAIN = "plain"
    SKIPPED = "skipped"  # `br`, `phi` and intrinsics, which LLVM's loader never looks up
    DIRECT_CALL = "direct call"
    INDIRECT_CALL = "indirect call"
    OPAQUE_CALL = "opaque call"  # to inline assembly or a constant that is no function, such as an alias


class Instruction(NamedTuple):
    stack: Stack
    kind: InstructionKind = InstructionKind.PLAIN
    callee: str | None = None
    """The symbol of a direct call, or the alias of an opaque one."""


@dataclass(frozen=True, slots=True)
class Block:
    """A basic block. It has a `label` in IR and an `address` in machine code."""

    instructions: tuple[Instruction, ...] = ()
    """Those that have a source location, in order. Repeats may be left out."""
    successors: tuple[int, ...] = ()
    """In the terminator's order, repeats included."""
    unlikely: frozenset[int] = frozenset()
    """The successors that an exception or a path that never returns leads to."""
    label: str | None = None
    address: int | None = None
    may_leave: bool = False
    """It may leave the function although it has successors, as a conditional tail call does."""
    is_dispatch: bool = False
    """It stands between many indirect jumps and the targets that they share, and has only a label."""
    addresses: tuple[int, ...] = ()
    """Of all its machine instructions."""

    @property
    def is_exit(self) -> bool:
        return self.may_leave or not self.successors


@dataclass(frozen=True)
class Cfg:
    """Blocks in layout order. Everything else refers to a block by its index."""

    blocks: tuple[Block, ...]
    entry: int = 0
    undecoded: tuple[int, ...] = ()
    """Addresses of instructions that the disassembler rejects. A branch among them is missing here."""

    @cached_property
    def targets(self) -> list[list[int]]:
        """The successors of each block, without repeats."""
        return [list(dict.fromkeys(block.successors)) for block in self.blocks]

    @cached_property
    def postorder(self) -> list[int]:
        """The blocks that the entry reaches, each after those that a depth-first search finds from it."""
        order, seen, path = [], {self.entry}, [(self.entry, iter(self.targets[self.entry]))]
        while path:
            for target in path[-1][1]:
                if target not in seen:
                    seen.add(target)
                    path.append((target, iter(self.targets[target])))
                    break
            else:
                order.append(path.pop()[0])
        return order

    @cached_property
    def graph(self) -> networkx.DiGraph[int]:
        """Nodes are in layout order and each node's edges in successor order. Do not change it.

        Importing networkx takes as long as reading a small program, so a check does without this.
        """
        import networkx

        return networkx.DiGraph(dict(enumerate(self.targets)))


@dataclass(frozen=True, slots=True)
class Weights:
    """How often inference says that each block and each edge of a `Cfg` runs."""

    blocks: tuple[int, ...]
    edges: dict[Edge, int]


class Body:
    """An out-of-line function with all that was inlined into it. Each kind of target gives what it can."""

    __slots__ = ()

    def calls(self) -> list[Call]:
        """Every call instruction. Where the code cannot be decoded, at most the indirect ones."""
        return []

    def cfg(self) -> Cfg | None:
        """None where the code cannot be decoded."""
        return None

    def spans(self) -> list[Span]:
        """In the order of their addresses; empty for IR."""
        return []

    def code_map(self) -> CodeMap | None:
        """The same without a disassembler or an object for each run. None without real addresses."""
        return None


class RestartedBody(Body):
    """Its frames have other start lines for some functions, which are known by name and old start."""

    def __init__(self, body: Body, starts: dict[tuple[str, int], int]) -> None:
        self._body = body
        self._starts = starts

    def calls(self) -> list[Call]:
        return [call._replace(frame=call.frame and self._restart(call.frame)) for call in self._body.calls()]

    def cfg(self) -> Cfg | None:
        cfg = self._body.cfg()
        return cfg and replace(cfg, blocks=tuple(map(self._block, cfg.blocks)))

    def _block(self, block: Block) -> Block:
        moved = (one._replace(stack=tuple(map(self._restart, one.stack))) for one in block.instructions)
        return replace(block, instructions=tuple(moved))

    def _restart(self, frame: Frame) -> Frame:
        start = self._starts.get((frame.function, frame.start_line), frame.start_line)
        return frame._replace(start_line=start)


class IrFunction(NamedTuple):
    """A definition that has debug information."""

    symbol: str
    suffix_policy: str
    """Its `sample-profile-suffix-elision-policy`."""
    file: SourceFile
    line: int
    body: Body


@dataclass(frozen=True, slots=True)
class IrModule:
    """What LLVM's profile loader sees of a module of IR, beyond what the `Program` pools."""

    path: str
    functions: tuple[IrFunction, ...]
    has_inlined_code: bool
    count_thresholds: dict[int, int]
    """From its `ProfileSummary` flag, if it has one: the smallest count within each cutoff."""
