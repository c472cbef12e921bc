"""Whether a build used a sample profile, as far as it records that."""

from dataclasses import dataclass
from enum import StrEnum

from samplecheck.model.diagnostics import Diagnostic


class Use(StrEnum):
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
