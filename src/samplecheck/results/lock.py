"""What a lock says of a profile, and what `lock` did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.findings import FunctionResult, Inputs


class LockedFile(NamedTuple):
    digest: str
    lines: str = ""
    """Their fingerprints, packed. Empty for a file that is only watched, such as a generator's input."""


class Dropped(NamedTuple):
    samples: int
    records: int


@dataclass(frozen=True)
class Lock:
    """The source that a profile describes."""

    path: str
    profile_digest: str
    profile_fingerprint: str
    compilers: tuple[str, ...]
    functions: tuple[FunctionResult, ...]
    """What a check of the locked build says. Their files are given from the source root."""
    files: Mapping[str, LockedFile]
    revision: str | None = None
    """The commit that was profiled."""
    is_repaired: bool = False
    repaired_at: str | None = None
    """The commit to which a repair has moved the records."""
    dropped: Mapping[str, Dropped] = field(default_factory=dict)
    """By function, what the repairs have left out."""


@dataclass(frozen=True, slots=True)
class LockResult:
    """Everything that `lock` did. Each report format prints this."""

    inputs: Inputs
    output: str
    revision: str | None
    compilers: tuple[str, ...]
    files: int
    functions: int
    samples: int
    """Those that are on lines."""
    samples_in_source: int
    """The part of them whose function is in a locked file. The build alone judges the others."""
    warnings: tuple[Diagnostic, ...]
