"""What LLVM's profile loader sees of a module of IR, beyond what the `Program` pools."""

from dataclasses import dataclass
from typing import NamedTuple

from samplecheck.model.code import Body
from samplecheck.model.targets import SourceFile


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
    path: str
    functions: tuple[IrFunction, ...]
    has_inlined_code: bool
    has_probes: bool
    count_thresholds: dict[int, int]
    """From its `ProfileSummary` flag, if it has one: the smallest count within each cutoff."""
