"""What the gate asks for and what it decides."""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from typing import TYPE_CHECKING

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.kinds import LINES, ProfileKind
from samplecheck.results.findings import (
    FunctionResult,
    Inputs,
    LlvmCounts,
    Metric,
    OriginShare,
    Rules,
    Status,
    Tally,
    TargetShare,
)
from samplecheck.results.history import History
from samplecheck.results.percent import places_for
from samplecheck.results.profile_use import ProfileUse

if TYPE_CHECKING:
    from samplecheck.results.explain import FunctionExplanation

SCHEMA_VERSION = 1
"""Of every JSON report. It changes only when a key goes away or changes its meaning."""


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


class Reason(StrEnum):
    """The codes of what makes a verdict `fail`, then of what makes it `unknown`."""

    BELOW_MINIMUM = "coverage-below-minimum"
    FUNCTION_BELOW_MINIMUM = "function-below-minimum"
    DROPPED = "coverage-dropped"
    REACH_BELOW_MINIMUM = "reach-below-minimum"
    PROFILE_NOT_USED = "profile-not-used"
    NO_SAMPLES = "no-samples"
    NOTHING_IN_SCOPE = "nothing-in-scope"
    TOO_LITTLE_DEBUG_INFO = "too-little-debug-info"
    NOTHING_JUDGED = "nothing-judged"
    TOO_LITTLE_JUDGED = "too-little-judged"
    CHANGES_CONTRADICTED = "changes-contradicted"
    PROFILE_USE_UNKNOWN = "profile-use-unknown"
    NOTHING_TO_REACH = "nothing-to-reach"


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Decimal, because 80.1 has no exact binary form and exactly 80.1% must pass."""

    min_coverage: Decimal | None = None
    metric: Metric = Metric.SAMPLES
    per_function: bool = False
    max_drop: Decimal | None = None
    rules: Rules = Rules.DEFAULT
    require_use: bool = False

    @property
    def places(self) -> int:
        return places_for(self.min_coverage, self.max_drop)


@dataclass(frozen=True, slots=True)
class Scope:
    """The patterns that chose the functions, and what they left out."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    functions_left_out: int = 0
    samples_left_out: int = 0
    records_left_out: int = 0


@dataclass(frozen=True, slots=True)
class Regression:
    """A function that loses a larger share of the samples than in the baseline."""

    function: FunctionResult
    points: Fraction
    """The percentage points of coverage, by samples, that it newly costs."""


@dataclass(frozen=True, slots=True)
class BaselineComparison:
    """This build beside an earlier report."""

    path: str
    coverage: Fraction
    """The baseline's, by this check's metric."""
    change: Fraction
    """In percentage points; negative for a fall."""
    same_profile: bool
    newly_drifted: tuple[Regression, ...]
    """Worst first."""


@dataclass(frozen=True, slots=True)
class CheckResult:
    """Everything that a check found and decided. Each report format prints this."""

    verdict: Verdict
    reasons: tuple[Diagnostic, ...]
    """Why the verdict is not `pass`."""
    inputs: Inputs
    thresholds: Thresholds
    scope: Scope
    samples: Tally
    records: Tally
    functions: tuple[FunctionResult, ...]
    """Worst first."""
    flagged: tuple[FunctionResult, ...]
    """The functions that get a warning, those behind a failure first."""
    diagnostics: tuple[Diagnostic, ...]
    baseline: BaselineComparison | None
    details: "tuple[FunctionExplanation, ...]" = ()
    """What `explain` says about the worst functions, if that was asked for."""
    target_shares: tuple[TargetShare, ...] = ()
    """Where there are several files with code, the samples that are in each, most first."""
    recoverable_samples: int = 0
    """The lost samples that `repair` is expected to put on their code again."""
    history: History | None = None
    """With `since` or `patch`, the edits and commits that cost samples."""
    is_prediction: bool = False
    """It comes from `diff`, so no build was read."""
    profile_use: ProfileUse | None = None
    """Whether the build used a sample profile. None for a prediction, and for an instrumentation profile."""
    origin_shares: tuple[OriginShare, ...] = ()
    """For a Go program, the samples of the main module, the dependencies and the standard library."""
    kind: ProfileKind = field(default=LINES, repr=False)
    """What kind of profile it was, for the words of the reports."""

    @property
    def tally(self) -> Tally:
        """The samples or the records, whichever the gate counts."""
        return self.samples if self.thresholds.metric is Metric.SAMPLES else self.records

    @property
    def explainable(self) -> list[FunctionResult]:
        """Those with code in this build that drifted or lose samples: the new first, then the changed."""
        new = [regression.function for regression in self.baseline.newly_drifted] if self.baseline else []
        changed = (f for f in self.functions if f.status.blamed)
        losing = (f for f in self.functions if f.lost_samples)
        ordered = {function.name: function for function in (*new, *changed, *losing)}
        return [f for f in ordered.values() if f.status not in (Status.MISSING, Status.UNJUDGED)]

    @property
    def llvm_flagged(self) -> list[tuple[FunctionResult, LlvmCounts]]:
        """Under `Rules.LLVM`, the definitions that LLVM would warn about."""
        minimum, metric = Fraction(self.thresholds.min_coverage or 0), self.thresholds.metric
        return [
            (function, counts)
            for function in self.functions
            for counts in function.llvm
            if 100 * counts.applied(metric).used < minimum * counts.applied(metric).total
        ]

    @property
    def coverage(self) -> Fraction | None:
        """The exact percentage; None when nothing could be judged."""
        return self.tally.coverage
