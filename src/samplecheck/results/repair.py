"""What `repair` did. The reports print these objects, and `samplecheck.repair` returns them."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import Scope, Verdict
from samplecheck.results.findings import FunctionResult, Inputs, Shift, Tally


class Action(StrEnum):
    MOVED = "moved"
    """Some of its records or inlined calls have new keys, or were dropped."""
    RENAMED = "renamed"
    """It has its successor's name, and its records may have moved too."""
    LEFT_ALONE = "left_alone"


@dataclass(frozen=True, slots=True)
class FunctionRepair:
    function: FunctionResult
    """What `check` says about it in the original profile."""
    action: Action
    shifts: tuple[Shift, ...]
    recovered_samples: int
    dropped_samples: int
    """Both include the samples of inlined callees that were lost because of this function."""
    reason: str | None
    """Why it was left alone."""
    helpers: tuple[str, ...] = ()
    """The new functions that have taken some of its lines, and with them their records."""
    has_new_keys: bool = False
    """Whether its own records or inlined calls were moved or dropped, whatever became of its name."""
    is_displaced: bool = False
    """It was deleted, and another function has its name."""


@dataclass(frozen=True, slots=True)
class RepairResult:
    """Everything that a repair did and decided. Each report format prints this."""

    verdict: Verdict
    """`pass` or `fail`. A profile that cannot be judged is not repaired."""
    reasons: tuple[Diagnostic, ...]
    inputs: Inputs
    output: str
    profile_format: str
    compression: tuple[str, ...]
    """Such as `gzip`, if the input had it. No compiler reads a profile through it."""
    min_coverage: Decimal | None
    scope: Scope
    before: Tally
    """The samples of the original profile."""
    after: Tally
    """The same samples in the repaired one. Those that were dropped are `missing`."""
    dropped_samples: int
    functions: tuple[FunctionRepair, ...]
    """Those that were edited or left alone, by the samples that they lost."""
    warnings: tuple[Diagnostic, ...]
    """About the inputs."""
    lock: str | None = None
    """The lock that was written beside the output."""
    in_doubt: tuple[FunctionResult, ...] = ()
    """The functions because of which samples are in doubt afterwards, by those samples."""
    doubts: tuple[Diagnostic, ...] = ()
    """Why, the largest first."""

    @property
    def coverage_before(self) -> Fraction | None:
        return self.before.coverage

    @property
    def coverage(self) -> Fraction | None:
        """The exact percentage after the repair. Dropping a record does not raise it."""
        return self.after.coverage
