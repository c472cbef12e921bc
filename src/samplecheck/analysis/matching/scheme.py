"""What the matcher needs from each way to key a profile: by lines, pseudo-probes, counters or call edges."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.estimated_starts import SourceLines
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import ProgramKeys
from samplecheck.analysis.matching.lines.outlines import Outlines
from samplecheck.analysis.matching.outcomes import Outcomes
from samplecheck.model.names.remapping import Remapping
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program

if TYPE_CHECKING:
    from samplecheck.analysis.changes.tracer import Tracer


@dataclass(frozen=True, slots=True)
class MatchOptions:
    remapping: Remapping | None = None
    source: SourceLines = lambda file, directory: []
    trusts_estimates: bool = False
    """Whether a record may match by a start line that was guessed."""
    as_compiler: bool = True
    """Without it, a sample counts wherever its code is, even if the compiler would not read it."""
    tracer: "Tracer | None" = None
    """The changes from the profiled source to that of the build."""


class Scheme(ABC):
    """A scheme that must see the program under other keys makes a view of it, and never changes it."""

    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        self.profile = profile
        self.program = program
        self.options = options
        self.binder = Binder(profile, program, options.remapping)
        self.functions = self.binder.bind()
        self.warnings = self.binder.warnings
        # Nothing that matches in these functions, or in what is inlined into them, counts.
        self.guessed: list[ProfiledFunction] = []

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines(self.profile, self.program, self.functions)

    @cached_property
    def keys(self) -> ProgramKeys:
        """Of the functions as they are bound when it is first asked for, before any rename is known."""
        return ProgramKeys(self.profile, self.program, self.functions, self.outlines.templates)

    @abstractmethod
    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        """Whether the build has a place for a location of the profile."""

    @abstractmethod
    def find_drift(self) -> None:
        """Tell each function what has changed in it, or what it is called now."""

    def revise(self, found: Outcomes) -> None:  # noqa: B027 (most schemes have nothing to add)
        """For outcomes that depend on more than the function that a record is in."""
