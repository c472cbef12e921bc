"""What a check finds. The reports print these objects, and `samplecheck.check` returns them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from fractions import Fraction
from operator import attrgetter
from typing import NamedTuple

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.kinds import LINES, ProfileKind
from samplecheck.model.names.demangling import display_name


class Outcome(StrEnum):
    """What became of a record. Each record has exactly one."""

    MATCHED = "matched"
    SHIFTED = "shifted"
    WRONG_CALLEE = "wrong_callee"
    RENAMED = "renamed"
    MISSING = "missing"
    UNJUDGED = "unjudged"

    @property
    def is_lost(self) -> bool:
        return self not in (Outcome.MATCHED, Outcome.UNJUDGED)

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Status(StrEnum):
    """What happened to a function's own source."""

    FRESH = "fresh"
    DRIFTED = "drifted"
    RENAMED = "renamed"
    MISSING = "missing"
    UNJUDGED = "unjudged"

    @property
    def blamed(self) -> bool:
        return self not in (Status.FRESH, Status.UNJUDGED)


class Evidence(StrEnum):
    """What says where a function's lines are now."""

    BUILD = "build"
    SOURCE = "source"


class Metric(StrEnum):
    SAMPLES = "samples"
    RECORDS = "records"


class Rules(StrEnum):
    """Whose idea of a match the counts follow."""

    DEFAULT = "default"
    LLVM = "llvm"


class Named:
    """Of a function, whose `name` is the linkage name."""

    __slots__ = ()
    name: str

    @property
    def display_name(self) -> str:
        return display_name(self.name)


class Range(NamedTuple):
    lowest: Fraction
    highest: Fraction


@dataclass(frozen=True, slots=True)
class Tally:
    """Samples or records, by outcome."""

    matched: int = 0
    shifted: int = 0
    wrong_callee: int = 0
    renamed: int = 0
    missing: int = 0
    unjudged: int = 0
    in_doubt: int = 0
    """The part of `unjudged` that may match or be lost. The rest belongs to no line."""
    presumed: int = 0
    """The part of `matched` that a prediction cannot prove. It is in doubt too."""

    @classmethod
    def sum(cls, tallies: Sequence["Tally"]) -> "Tally":
        return cls(*[sum(map(attrgetter(part.name), tallies)) for part in fields(cls)])

    @property
    def lost(self) -> int:
        return self.shifted + self.wrong_callee + self.renamed + self.missing

    @property
    def judged(self) -> int:
        return self.matched + self.lost

    @property
    def total(self) -> int:
        return self.judged + self.unjudged

    @property
    def coverage(self) -> Fraction | None:
        """The exact percentage of what was judged that matched; None when nothing was."""
        judged = self.judged
        return Fraction(100 * self.matched, judged) if judged else None

    @property
    def doubted(self) -> int:
        return self.in_doubt + self.presumed

    @property
    def on_lines(self) -> int:
        """What the gate counts: all but what belongs to no line."""
        return self.judged + self.in_doubt

    @property
    def coverage_range(self) -> Range | None:
        """The percentage if all that is in doubt is lost, and if it all matches."""
        if not (whole := self.on_lines):
            return None
        return Range(
            Fraction(100 * (self.matched - self.presumed), whole), Fraction(100 * (whole - self.lost), whole)
        )


@dataclass(frozen=True, slots=True)
class Shift:
    """From the profile's `offset` on, and up to the next shift, lines are now `lines` further down."""

    offset: int
    lines: int


@dataclass(frozen=True, slots=True)
class Applied:
    """Two numbers of LLVM's coverage warning. In samples, `used` can exceed `total`."""

    used: int
    total: int


@dataclass(frozen=True, slots=True)
class LlvmCounts:
    """What LLVM's profile loader counts for one definition in one module."""

    target: str
    symbol: str
    file: str
    line: int
    records: Applied
    samples: Applied

    def applied(self, metric: Metric) -> Applied:
        return self.samples if metric is Metric.SAMPLES else self.records


@dataclass(frozen=True, slots=True)
class ColdBlock:
    """A hot block that the compiler will take for cold."""

    line: int | None
    weight: int
    seen_weight: int


@dataclass(frozen=True, slots=True)
class Flip:
    """A branch whose usual way the compiler will take for the rare one."""

    line: int | None
    usual_line: int | None
    """Where it usually goes."""
    weight: int
    share: Fraction
    """The percentage of its runs that go the usual way."""
    seen_share: Fraction


@dataclass(frozen=True, slots=True)
class Harm:
    """How the weights that the compiler will see differ from those with the function's drift undone."""

    misplaced: Fraction
    """The percentage of the function's weight that is on the wrong blocks."""
    cold_blocks: tuple[ColdBlock, ...]
    flips: tuple[Flip, ...]
    """Both are sorted by weight, largest first."""


# Not frozen: a large check makes 100,000 of them, and a frozen one takes four times as long to make.
@dataclass(slots=True)
class FunctionResult(Named):
    """One source function of the profile, pooled over all its copies."""

    name: str
    file: str | None
    directory: str | None
    """Where the compiler ran: a relative `file` starts there."""
    line: int | None
    samples: Tally
    """Its own records; what was inlined into it counts for the inlined function."""
    records: Tally
    status: Status
    lost_samples: int
    """The samples that are lost because of this function, those of inlined callees included."""
    hot: bool
    """One of its records, or one that is lost or in doubt because of it, reaches LLVM's 99% cutoff."""
    explanation: str | None = None
    """Why it loses samples, in a sentence."""
    drift_line: int | None = None
    """The line of this build at which its costliest change starts, as far as samples show."""
    shifts: tuple[Shift, ...] = ()
    successor: str | None = None
    """The linkage name that a renamed function now has."""
    approximate: bool = False
    """The debug information allows only an estimate."""
    llvm: tuple[LlvmCounts, ...] = ()
    """Under `Rules.LLVM`, one for each definition that LLVM counts."""
    cause: str | None = None
    """The code of the diagnostic that accounts for most of `lost_samples`."""
    harm: Harm | None = None
    """Only for the ten drifted or renamed functions that lose most, where their code can be weighed."""
    evidence: Evidence = Evidence.BUILD
    samples_in_doubt: int = 0
    """Those that are in doubt because of this function, those of inlined callees included."""

    def tally(self, metric: Metric) -> Tally:
        return self.samples if metric is Metric.SAMPLES else self.records


@dataclass(frozen=True, slots=True)
class TargetShare:
    path: str
    """A file, or a member of an archive."""
    samples: int


@dataclass(frozen=True, slots=True)
class OriginShare:
    origin: str
    """Of the callers in a Go program: `main`, `dependencies` or `standard_library`."""
    samples: Tally


class Use(StrEnum):
    """Whether a build used a sample profile, as far as it records that."""

    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class UsedProfile:
    """One profile that the compiler was given. It need not be the one that was checked."""

    path: str | None
    """As a recorded command line has it."""
    summary: str | None
    """Its totals in words, if a module of IR has them."""
    units: tuple[str, ...]
    """The source files of the compile units that used it, or the paths of the modules."""


@dataclass(frozen=True, slots=True)
class UseTally:
    """The samples of the functions that the build has, by whether it used the checked profile there."""

    used: int
    not_used: int
    in_doubt: int

    @property
    def total(self) -> int:
        return self.used + self.not_used + self.in_doubt


@dataclass(frozen=True, slots=True)
class ProfileUse:
    """Only units and modules that hold profiled functions count."""

    answer: Use
    """`yes` if one of them used a sample profile, and `no` if all are known to have used none."""
    profiles: tuple[UsedProfile, ...] = ()
    """The one with the most units comes first."""
    without: tuple[str, ...] = ()
    """The units and modules that are known to have used none."""
    remedy: str | None = None
    """For `no`, how to use a profile. For `unknown`, what would tell."""
    warning: Diagnostic | None = None
    """Set if they used different profiles, or only some used one."""
    samples: UseTally | None = None
    """Only with `require_use`, since it can take reading the profiles that the build names."""
    shortfall: Diagnostic | None = None
    doubt: Diagnostic | None = None
    """The largest causes of the samples that are not used, and of those in doubt."""


@dataclass(frozen=True)
class Findings:
    """What the analysis hands to the gate."""

    samples: Tally
    records: Tally
    functions: tuple[FunctionResult, ...]
    """By lost samples, then by own samples that did not match, then by samples, then by name."""
    diagnostics: tuple[Diagnostic, ...]
    """By samples."""
    target_shares: tuple[TargetShare, ...] = ()
    """Where there are several files with code, the samples that are in each, most first."""
    recoverable_samples: int = 0
    """The lost samples that `repair` is expected to put on their code again."""
    recoverable_by_a_build: int = 0
    """For a prediction, the most that `repair` can add to those if it is given a build."""
    profile_use: ProfileUse | None = None
    """Whether the build used a sample profile. None for a prediction, and for an instrumentation profile."""
    doubt: Diagnostic | None = None
    """Why these findings can fail the gate, but cannot pass it. A prediction can then do neither."""
    is_prediction: bool = False
    """It comes from `diff`, so no build was read."""
    origin_shares: tuple[OriginShare, ...] = ()
    """For a Go program, the samples of the main module, the dependencies and the standard library."""
    kind: ProfileKind = field(default=LINES, repr=False)
    """What kind of profile it was, for the words of the reports."""

    def tally_of(self, metric: Metric) -> Tally:
        return self.samples if metric is Metric.SAMPLES else self.records


@dataclass(frozen=True, slots=True)
class Inputs:
    profile: str
    profile_digest: str
    targets: tuple[str, ...]
    source_root: str
    """Source paths below this directory are reported relative to it."""
    flags: tuple[str, ...] = ()
    """The options that say how to read the inputs, as a command line gives them."""
    locate: Callable[[str], str] = field(default=str, compare=False, repr=False)
    """Where the source root has a file that the build knows by another path."""
    profile_fingerprint: str = ""
    """The same for the same samples in any encoding. Only a check has it."""
