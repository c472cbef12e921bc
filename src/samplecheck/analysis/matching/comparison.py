"""One profile beside one program, while the evidence about their functions is gathered."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.keys import ProgramKeys
from samplecheck.analysis.matching.outlines import OutlinePair, Outlines
from samplecheck.analysis.matching.placement import UNTOUCHED, Proposal, decide
from samplecheck.analysis.matching.renames.resemblance import Landmarks, Resemblance
from samplecheck.model.causes import Cause
from samplecheck.model.go_build import BuildInfo
from samplecheck.model.names.remapping import Remapping
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Evidence, FunctionResult

if TYPE_CHECKING:
    from samplecheck.analysis.changes.tracer import Tracer
    from samplecheck.analysis.matching.outcomes import Outcomes

SourceLines = Callable[[str | None, str | None], list[str]]
"""Gives the lines of a source file. Takes the file and the directory of its compilation."""


@dataclass(frozen=True, slots=True)
class MatchOptions:
    remapping: Remapping | None = None
    source: SourceLines = lambda file, directory: []
    trusts_estimates: bool = False
    """Whether a record may match without proof, as by a start line that was guessed."""
    as_compiler: bool = True
    """Without it, a sample counts wherever its code is, even if the compiler would not read it."""
    tracer: "Tracer | None" = None
    """The changes from the profiled source to that of the build."""
    newer_changes: "Callable[[], Tracer] | None" = None
    """Those since the profile itself was last changed, if that was after the revision of `tracer`."""
    locked: Mapping[str, FunctionResult] | None = None
    """By name, what the profile's lock says of each function, if `tracer` starts from that."""
    hottest_read: int = tuning.HOTTEST_READ
    """The source of so many functions is read even if their file has not changed."""
    is_same_compiler: bool = False
    """Whether the lock's compilers made the build, so that an unchanged line has the code that it had."""


class Comparison(ABC):
    """Each kind of profile has a subclass, which supplies what its records and the build can show.

    One that must see the program under other keys makes a view of it, and never changes it.
    """

    lists_cold_lines = False
    """Whether the profile has records without samples too, so that what it lacks is evidence."""
    renames_by_checksum = False
    """Whether the rename search can compare only checksums, since the profile has no lines or calls."""
    modules: BuildInfo | None = None
    """Whose code each package is, if the build says so."""
    landmarks: Landmarks | None = None
    """Where the functions stood in their files, if the profile says so."""

    def __init__(
        self, profile: Profile, program: Program, options: MatchOptions, wrappers: Set[int] = frozenset()
    ) -> None:
        self.profile = profile
        self.options = options
        self._wrappers = wrappers
        self.take(program)
        # A function about which no evidence says anything has none.
        self.proposals: dict[ProfiledFunction, Proposal] = {}

    def take(self, program: Program, functions: ProfiledFunctions | None = None) -> None:
        """Compare with this program from now on. Without `functions`, the profile's names are bound to it."""
        self.program = program
        self.binder = Binder(self.profile, program, self.options.remapping, self._wrappers)
        self.functions = functions or self.binder.bind()
        self.warnings = self.binder.warnings

    def proposal(self, function: ProfiledFunction) -> Proposal:
        if function not in self.proposals:
            self.proposals[function] = Proposal(function.placement.evidence)
        return self.proposals[function]

    def is_renamed(self, function: ProfiledFunction) -> bool:
        return function in self.proposals and self.proposals[function].rename is not None

    def confirm_by_source(self, function: ProfiledFunction) -> None:
        """For one whose file has not changed. Most have no proposal, and need none for this."""
        if function in self.proposals:
            self.proposals[function].evidence = Evidence.SOURCE
        else:
            function.placement = UNTOUCHED

    def function_named(self, name: str) -> ProfiledFunction | None:
        row = self.profile.names.find(name)
        return None if row == ABSENT else self.functions.of_name(row)

    def decide(self, function: ProfiledFunction) -> None:
        function.placement = decide(self.proposal(function), function.name_in_build, function.start_lines)

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines(self.profile, self.program, self.functions)

    @cached_property
    def keys(self) -> ProgramKeys:
        """Of the functions as they are bound when it is first asked for, before any rename is known."""
        return ProgramKeys(self.profile, self.program, self.functions, self.outlines.templates)

    @cached_property
    def resemblance(self) -> Resemblance:
        """How the rename search compares the code of two functions."""
        return Resemblance(self.binder, self.outlines)

    @cached_property
    def claimed(self) -> set[int]:
        """The functions of the build that the profile knows. It is asked for once all renames are found."""
        return {row for function in self.functions.every for row in function.definitions}

    @abstractmethod
    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        """Whether the build has a place for a location of the profile."""

    def successors(self) -> Iterable[tuple[ProfiledFunction, str | None, Cause]]:
        """The renames that follow from how this kind's names are made, for `RenameSearch.adopt`."""
        return ()

    def correct(self, outcomes: "Outcomes") -> None:  # noqa: B027 (few kinds have a word to say)
        """Give an outcome to the records that are lost by a fault of the profile itself."""

    def suspects(self) -> list[ProfiledFunction]:
        """The functions whose lines may have moved. The others cost nothing more."""
        return []

    def pair(self, function: ProfiledFunction) -> OutlinePair:
        profiled, code = self.outlines.of_profile(function), self.outlines.of_program(function)
        return OutlinePair(function, profiled, code, self.proposal(function))

    def align(self, functions: list[ProfiledFunction], among: int) -> list[OutlinePair]:
        """Propose where the lines of these functions are. They were picked from `among` functions."""
        return []

    def with_new_callees(self, pairs: list[OutlinePair]) -> list[OutlinePair]:
        """The same functions, once renames are known: a line that calls a successor has not drifted."""
        callers = self.outlines.callers_of(set(filter(self.is_renamed, self.proposals)))
        for pair in pairs:
            if pair.function.row in callers:
                pair.profiled = self.outlines.of_profile(pair.function)
        return pairs

    def follow_calls(self, pairs: list[OutlinePair]) -> None:  # noqa: B027 (not every kind has calls)
        """Propose places for the calls and keys that did not go with their lines."""

    def has_steady_name(self, function: ProfiledFunction) -> bool:
        """False for a function that the profile only calls, or whose name changes with inlining."""
        return function.is_profiled

    def checksums(self, function: ProfiledFunction) -> Set[int]:
        """Those of its control flow that the profile has."""
        return frozenset()

    def checksums_in_build(self, name: str) -> Set[int]:
        return frozenset()

    def has_branches(self, function: ProfiledFunction) -> bool:
        """Whether its checksum is its own. All functions without a branch have one of a few."""
        return False
