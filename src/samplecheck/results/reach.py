"""What `reach` finds. The reports print these objects, and `samplecheck.reach` returns them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import Verdict
from samplecheck.results.findings import Named


class ReachMetric(StrEnum):
    ADDRESSES = "addresses"
    FUNCTIONS = "functions"
    MODULES = "modules"


class Absence(StrEnum):
    """Why a function is not covered. Where profiles disagree, the first of these wins."""

    STALE = "stale"
    """The profile has samples for it, but none of them matches."""
    COLD = "cold"
    """The profiled build had it."""
    NEW = "new"
    """The profiled build did not have it."""
    UNSAMPLED = "unsampled"
    """Cold or new: the profile does not tell."""


class Omission(StrEnum):
    """Why code is neither covered nor possible."""

    STARTUP = "start-up"
    NO_DEBUG_INFO = "no-debug-info"
    LINE_ZERO = "line-zero"
    GENERATED = "generated"
    DEVICE_CODE = "device-code"
    OUT_OF_SCOPE = "out-of-scope"


@dataclass(frozen=True, slots=True)
class Reached:
    covered: int = 0
    possible: int = 0

    @property
    def percent(self) -> Fraction | None:
        """Exact; None when there is nothing to measure."""
        return Fraction(100 * self.covered, self.possible) if self.possible else None


@dataclass(frozen=True, slots=True)
class FunctionReach(Named):
    """One source function, over all its copies."""

    name: str
    module: str
    line: int
    size: int
    """With all that is inlined into it: bytes of machine code, or points where there is none."""
    count: int
    """That of its first covered line; 0 if it is not covered."""
    addresses: Reached
    """Its own. What is inlined into it counts for the inlined function."""
    absence: Absence | None
    """None if it is covered."""


@dataclass(frozen=True, slots=True)
class ModuleReach:
    """One source file."""

    name: str
    """Its path, relative to the source root if it lies below that."""
    size: int
    functions: Reached
    addresses: Reached
    lines: Mapping[int, int]
    """The count of each line that has code, in order."""

    @property
    def is_covered(self) -> bool:
        """A header of macros has lines, but no function."""
        return bool(self.functions.covered) or any(self.lines.values())


class Detail(NamedTuple):
    """One point of the program."""

    count: int  # type: ignore[assignment]
    address: int | None
    """None where the target has no machine code."""
    line: int
    function: FunctionReach
    """The one whose source has the line."""
    host: str
    """The linkage name of the compiled function that holds the point."""
    target: str


@dataclass(frozen=True, slots=True, eq=False)
class Details:
    """Every point, in the order of the targets' code. There can be millions, so each is made on demand."""

    _rows: Callable[[], Iterator[Detail]] = field(repr=False)

    def __iter__(self) -> Iterator[Detail]:
        return self._rows()


@dataclass(frozen=True, slots=True)
class KernelLaunches:
    """A SYCL kernel."""

    name: str
    launches: int
    display_name: str
    """The class or lambda that it is named after."""
    module: str | None
    line: int | None
    """Where its body starts, if the target tells."""


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Code that is neither covered nor possible, for one reason."""

    reason: Omission
    functions: int
    """Those that are left out whole."""
    size: int
    """0 where the target does not tell."""


@dataclass(frozen=True, slots=True)
class StrayAddress:
    """An address of a profile that does not lie in its function any more."""

    address: int
    count: int
    function: str | None
    """As the profile names it, if it does."""
    now_in: str | None
    """The linkage name of the function that has the address now."""


@dataclass(frozen=True, slots=True)
class Run:
    """One of the profiles."""

    path: str
    digest: str
    samples: int
    matched: int
    """The samples that cover something."""
    lost: int
    """The samples that are stale."""
    strays: tuple[StrayAddress, ...] = ()


@dataclass(frozen=True)
class Survey:
    """What the analysis hands to the gate."""

    runs: tuple[Run, ...]
    functions: tuple[FunctionReach, ...]
    """Those that are not covered come first, and within each part the largest. So it is with `modules`."""
    modules: tuple[ModuleReach, ...]
    details: Details
    addresses: Reached
    left_out: tuple[LeftOut, ...] = ()
    kernels: tuple[KernelLaunches, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def uncovered_functions(self) -> list[FunctionReach]:
        return [function for function in self.functions if not function.count]

    @property
    def uncovered_modules(self) -> list[ModuleReach]:
        return [module for module in self.modules if not module.is_covered]

    def reached(self, metric: ReachMetric | str) -> Reached:
        match ReachMetric(metric):
            case ReachMetric.ADDRESSES:
                return self.addresses
            case ReachMetric.FUNCTIONS:
                return Reached(len(self.functions) - len(self.uncovered_functions), len(self.functions))
            case ReachMetric.MODULES:
                return Reached(len(self.modules) - len(self.uncovered_modules), len(self.modules))


@dataclass(frozen=True, kw_only=True)
class ReachResult(Survey):
    """Everything that `reach` found and decided."""

    verdict: Verdict
    reasons: tuple[Diagnostic, ...]
    """Why the verdict is not `pass`."""
    min_reach: Decimal | None
    metric: ReachMetric
    targets: tuple[str, ...]
    source_root: str
