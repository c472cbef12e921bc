"""A decoded instruction, and what the analysis needs from a file and from an instruction set."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Final, NamedTuple, Protocol

from mypy_extensions import mypyc_attr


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


class Formula(NamedTuple):
    """What an instruction computes: a constant plus scaled registers, or what is stored there."""

    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0
    is_address: bool = False
    """The constant is a place in the file."""
    loaded_bytes: int = 0
    signed: bool = False
    """A narrow value, loaded or in a register, is sign-extended."""


class Memory(Protocol):
    """A file as it is loaded."""

    def bytes_at(self, address: int, length: int) -> bytes:
        """Fewer bytes, or none, where the file has no more."""

    def pointer_at(self, address: int) -> int | None:
        """The address that the loader leaves in an 8-byte slot, if it is one in this file."""

    def function_at(self, address: int) -> str | None:
        """The symbol of the function that starts here."""

    def address_of(self, function: str) -> int | None:
        """Where this file defines a function."""

    def function_end(self, address: int) -> int | None:
        """Where the next function starts."""

    def bound_at(self, address: int) -> str | None:
        """The function that the loader binds a slot of the global offset table to."""

    def landing_pads(self, start: int) -> list[tuple[int, int, int]]:
        """For the code that starts here: from where up to where an exception leads to which address."""


class InstructionSet(Protocol):
    def decode(self, code: bytes, address: int) -> list[Op]:
        """Up to the end of `code`, or to the first instruction whose length is unknown."""

    def slot(self, ops: Sequence[Op], index: int) -> int | None:
        """The fixed address that an indirect call or jump takes its destination from."""

    def stub_target(self, ops: Sequence[Op], index: int) -> int | None:
        """The fixed address that a linker's stub has computed for its indirect jump."""

    def written(self, op: Op) -> str | None:
        """The register that `op` changes, under one name for all its widths."""

    def formula(self, op: Op) -> Formula | None:
        """What goes into that register, or where an indirect jump goes. None if no jump table needs it."""
