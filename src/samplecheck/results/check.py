"""What the gate asks for and what it decides, and what the source's history says about a loss."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.findings import (
    Findings,
    FunctionResult,
    Inputs,
    LlvmCounts,
    Metric,
    Range,
    Rules,
    Status,
    Tally,
)
from samplecheck.results.recent import Recent
from samplecheck.results.text import places_for

if TYPE_CHECKING:
    from samplecheck.results.explain import FunctionExplanation

SCHEMA_VERSION = 1
"""Of every JSON report. It changes only when a key goes away or changes its meaning."""

QUIET_PERCENT = 5


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


class Reason(StrEnum):
    """The codes of what makes a verdict `fail`, then of what makes it `unknown`."""

    BELOW_MINIMUM = "coverage-below-minimum"
    FUNCTION_BELOW_MINIMUM = "function-below-minimum"
    DROPPED = "coverage-dropped"
    FORESEEN_BELOW_MINIMUM = "foreseen-below-minimum"
    REACH_BELOW_MINIMUM = "reach-below-minimum"
    PROFILE_NOT_USED = "profile-not-used"
    WRONG_PROGRAM = "wrong-program"
    UNREADABLE = "profile-unreadable"
    GCOV_VERSION = "gcov-version"
    GCOV_LAYOUT = "gcov-layout"
    NO_SAMPLES = "no-samples"
    NOTHING_IN_SCOPE = "nothing-in-scope"
    TOO_LITTLE_DEBUG_INFO = "too-little-debug-info"
    NOTHING_JUDGED = "nothing-judged"
    TOO_LITTLE_JUDGED = "too-little-judged"
    CHANGES_CONTRADICTED = "changes-contradicted"
    PREDICTION_UNCERTAIN = "prediction-uncertain"
    SCOPE_DIFFERS = "baseline-scope-differs"
    PROFILE_USE_UNKNOWN = "profile-use-unknown"
    FORESEEN_IN_DOUBT = "foreseen-in-doubt"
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
    after_repair: bool = False
    """The figures are those that a repair would leave."""
    only_if_worse: bool = False
    """The minimum does not hold for a change that costs nothing."""
    min_foreseen: Decimal | None = None

    @property
    def places(self) -> int:
        return places_for(self.min_coverage, self.max_drop, self.min_foreseen)

    @property
    def is_set(self) -> bool:
        """Whether there is a threshold on coverage."""
        return self.min_coverage is not None or self.max_drop is not None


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
    change_range: Range
    """The worst and the best that the doubt in both builds allows."""
    same_profile: bool
    newly_drifted: tuple[Regression, ...]
    """Worst first."""
    label: str = "the baseline"
    """What a sentence calls it."""


@dataclass(frozen=True, slots=True)
class Edit:
    """A change of the source that costs samples."""

    file: str
    """From the source root."""
    line: int
    """In the newer source."""
    function: str
    """The linkage name of the function that loses most by it."""
    lines: int
    """How many it adds, less those that it removes."""
    changes_code: bool
    """False for comments and blank lines."""
    samples: int
    """Those that it displaces. Where several edits displace a line, the oldest answers for it."""
    commit: str | None
    avoidable_samples: int = 0
    """For comments and blank lines, the part that comes back if this edit alone is taken back."""


@dataclass(frozen=True, slots=True)
class Commit:
    id: str | None
    """None for the changes that are not committed."""
    author: str
    subject: str
    samples: int
    """Those of its edits."""


@dataclass(frozen=True)
class History:
    since: str | None
    patch: str | None
    edits: tuple[Edit, ...]
    commits: tuple[Commit, ...]
    """Both have the costliest first. A patch has no commits."""
    samples_outside: int = 0
    """Those that match in functions for which the changes were not used."""
    lock: str | None = None
    """The file from which the changes were followed, if that is a lock."""

    @cached_property
    def edits_by_function(self) -> dict[str, list[Edit]]:
        found: dict[str, list[Edit]] = {}
        for edit in self.edits:
            found.setdefault(edit.function, []).append(edit)
        return found


@dataclass(frozen=True, kw_only=True)
class CheckResult(Findings):
    """Everything that a check found and decided. Each report format prints this."""

    verdict: Verdict
    reasons: tuple[Diagnostic, ...]
    """Why the verdict is not `pass`."""
    inputs: Inputs
    thresholds: Thresholds
    scope: Scope
    flagged: tuple[FunctionResult, ...]
    """The functions that get a warning, those behind a failure first."""
    baseline: BaselineComparison | None
    details: "tuple[FunctionExplanation, ...]" = ()
    """What `explain` says about the worst functions, if that was asked for."""
    history: History | None = None
    """With `since` or `patch`, the edits and commits that cost samples."""
    recent: Recent | None = None
    """With `recent`, how much of that the profile foresees."""

    @property
    def tally(self) -> Tally:
        """The samples or the records, whichever the gate counts."""
        return self.tally_of(self.thresholds.metric)

    @property
    def is_quiet(self) -> bool:
        """Whether a few lines say all. Someone who sets no threshold has come to look, if much is lost."""
        loses_little = 100 * self.samples.lost <= QUIET_PERCENT * self.samples.judged
        return self.verdict is Verdict.PASS and (self.thresholds.is_set or loses_little)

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

    @property
    def coverage_range(self) -> Range | None:
        """Its lowest and its highest value. The gate passes on the first, and fails on the second."""
        return self.tally.coverage_range
