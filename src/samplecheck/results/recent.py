"""How much of what a build runs today its profile foresees."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from samplecheck.results.findings import Named, Range

FEWEST_SAMPLES = 100
"""With fewer, nothing is known: they may all be from one moment of the run."""


class Unforeseen(StrEnum):
    """Why the compiler does not take code for hot that is."""

    NEW = "new"
    COLD = "cold"
    DRIFTED = "drifted"


class Advice(StrEnum):
    KEEP = "keep"
    REPAIR = "repair"
    COLLECT = "collect"


@dataclass(frozen=True, slots=True)
class RecentFunction(Named):
    """A source function with all its copies. The figures are percentages of all samples."""

    name: str
    file: str | None
    directory: str | None
    line: int | None
    """The one with most unforeseen samples, else its first."""
    in_profile: Fraction
    in_recent: Fraction
    unforeseen: Fraction
    cause: Unforeseen | None
    explanation: str | None


@dataclass(frozen=True, slots=True)
class Recent:
    paths: tuple[str, ...]
    samples: int
    """Those in the targets and in scope, on a line or in doubt."""
    samples_in_doubt: int
    samples_left_out: int
    """Outside the targets or the scope, or of no line."""
    foreseen: Fraction | None
    """The percentage of those that are not in doubt. None if there are none."""
    foreseen_range: Range
    """What the doubt and the error of sampling allow."""
    foreseen_after_repair: Fraction | None
    range_after_repair: Range
    functions: tuple[RecentFunction, ...]
    """Those that ran or that the profile calls hot, with most unforeseen samples first."""
    advice: Advice | None = None
    """None if that depends on the doubt."""
    remedy: str = ""
    """The advice as a sentence, or what would remove the doubt."""
