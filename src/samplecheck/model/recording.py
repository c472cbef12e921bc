"""What `perf record` sampled, before a build has turned its addresses into the keys of a `Profile`."""

from dataclasses import dataclass
from typing import NamedTuple

from samplecheck.model.diagnostics import Diagnostic


class MappedFile(NamedTuple):
    path: str
    """On the recorded machine. It may be another program's, so no report shows it."""
    build_id: str
    """Empty if the recording does not have it."""


@dataclass(frozen=True, slots=True)
class Recording:
    path: str
    flags: tuple[str, ...]
    architecture: str
    """Empty if it does not say."""
    events: dict[str, int]
    """The samples of each."""
    event: str
    """The one that tells best where the program runs. All that follows is about it. Empty if none does."""
    processes: int
    lost: int
    files: dict[MappedFile, dict[int, float]]
    """The samples at each offset of a file. One of a longer period than the average counts for more."""
    warnings: tuple[Diagnostic, ...]
    """Without an `event`, the first says so."""

    @property
    def samples(self) -> int:
        """With those of the kernel, and of code that is in no file."""
        return self.events.get(self.event, 0)


@dataclass(frozen=True, slots=True)
class BuildSamples:
    """The part of a recording that fell into the targets."""

    bodies: dict[int, dict[int, float]]
    """By a row of the program's bodies, the samples at each address."""
    symbols: dict[int, list[str]]
    """The names that each of those bodies has in the symbol table."""
    undescribed: dict[str, float]
    """By symbol, those in functions without debug information."""
    warnings: list[Diagnostic]

    @property
    def total(self) -> float:
        return sum(self.undescribed.values()) + sum(sum(one.values()) for one in self.bodies.values())
