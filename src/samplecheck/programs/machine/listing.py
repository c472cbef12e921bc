"""Decoded instructions, and where control goes after each one of a function."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Final, NamedTuple, Protocol

from mypy_extensions import i64, mypyc_attr

Extents = list[tuple[int, int]]
"""Address ranges, the one with the entry first. A function with a split-off cold part has two."""

# Each handler of a threaded interpreter leads to every other, so the edges grow with the square of the code.
_MOST_SHARED_EDGES = 4096


class Kind(Enum):
    """What an instruction does to the flow of control."""

    PLAIN = auto()
    PADDING = auto()
    UNKNOWN = auto()  # bytes that the disassembler rejects, taken to run on into what follows
    CALL = auto()
    BRANCH = auto()  # conditional
    JUMP = auto()
    RETURN = auto()
    TRAP = auto()


TRANSFERS: Final = (Kind.CALL, Kind.JUMP, Kind.BRANCH)


@mypyc_attr(acyclic=True)
class Op:
    def __init__(
        self,
        address: int,
        size: int,
        kind: Kind,
        mnemonic: str = "",
        operands: str = "",
        target: int | None = None,
    ) -> None:
        self.address = address
        self.size = size
        self.end = address + size
        self.kind = kind
        self.mnemonic = mnemonic
        self.operands = operands
        # Where a direct call, branch or jump leads.
        self.target = target
        # Its bits, where the mnemonic and the operands are worked out only if someone asks for them.
        self.word: i64 = 0


DISPATCH = Op(-1, 0, Kind.JUMP)
"""No real instruction: it stands between many indirect jumps and the targets that they share."""


class Formula(NamedTuple):
    """What an instruction computes: a constant plus scaled registers, or what is stored there."""

    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0
    is_address: bool = False
    """The constant is a place in the file."""
    loaded_bytes: int = 0
    signed: bool = False
    """A narrow value, loaded or in a register, is sign-extended."""


class InstructionSet(Protocol):
    def decode(self, code: bytes, address: int) -> list[Op]:
        """Up to the end of `code`, or to the first instruction whose length is unknown."""

    def spelled(self, op: Op) -> Op:
        """With its mnemonic and operands."""

    def slot(self, ops: Sequence[Op], index: int) -> int | None:
        """The fixed address that an indirect call or jump takes its destination from."""

    def stub_target(self, ops: Sequence[Op], index: int) -> int | None:
        """The fixed address that a linker's stub has computed for its indirect jump."""

    def written(self, op: Op) -> str | None:
        """The register that `op` changes, under one name for all its widths."""

    def formula(self, op: Op) -> Formula | None:
        """What goes into that register, or where an indirect jump goes. None if no jump table needs it."""


class Listing:
    """An instruction is known by its index in `ops`. The entry is 0."""

    def __init__(
        self,
        bytes_at: Callable[[int, int], bytes],
        instructions: InstructionSet,
        extents: Extents,
        boundaries: Sequence[int],
    ) -> None:
        """`boundaries` are sorted addresses at which the line table says that an instruction starts."""
        self.extents = extents
        self.boundaries = boundaries
        self.ops: list[Op] = []
        for start, end in extents:
            self._decode(instructions, bytes_at(start, end - start), start)
        self.index_at = {op.address: index for index, op in enumerate(self.ops)}
        # Where an instruction leads, other than to the next one.
        self.jumps: dict[int, list[int]] = {}
        # The calls, branches and jumps.
        self.transfers = [
            index for index, op in enumerate(self.ops) if op.kind is not Kind.PLAIN and op.kind in TRANSFERS
        ]
        for index in self.transfers:
            op = self.ops[index]
            if op.kind is not Kind.CALL and op.target is not None:
                # Some assembly code jumps over a `lock` prefix.
                target = self.index_at.get(op.target, self.index_at.get(op.target - 1))
                if target is not None and op.target < self.ops[target].end:
                    self.jumps[index] = [target]
        self._direct_jumps = self.jumps
        self.landing_pads: dict[int, int] = {}
        self.final_calls: set[int] = set()

    def _decode(self, instructions: InstructionSet, code: bytes, start: int) -> None:
        address, end = start, start + len(code)
        while address < end:
            ops = instructions.decode(code[address - start :], address)
            if not ops:
                after = bisect_right(self.boundaries, address)
                resume = min(self.boundaries[after], end) if after < len(self.boundaries) else end
                ops = [Op(address, resume - address, Kind.UNKNOWN)]
            self.ops += ops
            address = ops[-1].end

    def connect(self, tables: Iterable[tuple[list[int], list[int]]]) -> None:
        """Takes indirect jumps with the targets that they share, in place of those of an earlier call."""
        while self.ops[-1] is DISPATCH:
            self.ops.pop()
        self.jumps = dict(self._direct_jumps)
        for jumps, targets in tables:
            if len(jumps) > 1 and len(jumps) * len(targets) > _MOST_SHARED_EDGES:
                self.jumps[len(self.ops)], targets = targets, [len(self.ops)]
                self.ops.append(DISPATCH)
            if targets:
                self.jumps.update(dict.fromkeys(jumps, targets))

    def runs_on(self, index: int) -> bool:
        op = self.ops[index]
        return (
            op.kind not in (Kind.JUMP, Kind.RETURN, Kind.TRAP)
            and index not in self.final_calls
            and index + 1 < len(self.ops)
            and self.ops[index + 1].address == op.end
        )

    def successors(self, index: int) -> list[int]:
        found = [*self.jumps.get(index, ())]
        if self.runs_on(index):
            found.append(index + 1)
        if index in self.landing_pads:
            found.append(self.landing_pads[index])
        return found

    def sources(self) -> dict[int, list[int]]:
        """The instructions that lead to each, other than by running on into it."""
        found: dict[int, list[int]] = {}
        for index, targets in self.jumps.items():
            for target in targets:
                found.setdefault(target, []).append(index)
        for index, pad in self.landing_pads.items():
            found.setdefault(pad, []).append(index)
        return found

    def leaves(self, index: int) -> bool:
        """Whether the instruction is a jump to somewhere outside the function."""
        return self.ops[index].kind in (Kind.JUMP, Kind.BRANCH) and index not in self.jumps

    def orphans(self) -> list[int]:
        """Instructions that nothing leads to but padding, which nothing leads to either."""
        targets = {0, *self.landing_pads.values()}.union(*self.jumps.values())
        found = []
        reached = False
        for index, op in enumerate(self.ops):
            reached = reached or index in targets
            if not reached and not is_filler(op):
                found.append(index)
                reached = True
            reached = reached and self.runs_on(index)
        return found


def is_filler(op: Op) -> bool:
    """What compilers put where control never goes."""
    return op.kind in (Kind.PADDING, Kind.TRAP) or op.mnemonic == "int3"
