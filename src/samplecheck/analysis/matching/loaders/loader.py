"""The instances of a profile that a compiler does not read, and what that means for their records."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from posixpath import basename

from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outcomes import MATCHED, NO_DEBUG_INFO, NO_LINE, RENAMED, Outcomes
from samplecheck.model.causes import Cause
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.demangling import display_name
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Gap
from samplecheck.results.text import counted

Obstacle = Cause | Gap
"""A `Cause` where the compiler does not read an instance, and a `Gap` where that cannot be told."""

MULTIVERSIONED = Cause(
    "multiversioned-functions",
    "the compiler does not give the versions of {functions} their profile",
    "make each version a function with a name of its own, choose with `__builtin_cpu_supports`, "
    "and collect a new profile",
    "it is multiversioned, and the compiler does not give its versions their profile",
    is_repairable=False,
)
OTHER_COMPILER = Cause(
    "other-compiler",
    "a compiler that does not read this profile's format built {functions}",
    "build them with the compiler of the rest, or leave them out with --exclude",
    "the compiler that built it does not read this profile's format",
    is_repairable=False,
)


class Loader(ABC):
    """It is made before any evidence is gathered, and applied once every record has an outcome."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.profile = comparison.profile
        self.program = comparison.program
        self.functions = comparison.functions
        # These are by instance. Each also stands for all that is inlined into it.
        self.obstacles: dict[int, Obstacle] = {}
        self._everywhere: dict[int, Obstacle] = {}
        # For each instance at or below an obstacle: its outcome, and the row of the function to blame.
        self._verdicts: dict[int, tuple[int, int]] = {}
        self.find_obstacles()
        self._block_other_compilers()
        for instance, name in enumerate(self.profile.instance_name) if self._everywhere else ():
            if name in self._everywhere:
                self.obstacles.setdefault(instance, self._everywhere[name])

    @abstractmethod
    def find_obstacles(self) -> None: ...

    def _block_other_compilers(self) -> None:
        """In a build by several compilers, only some read the profile. Text stands for any format."""
        program, own = self.program, self.profile.readable_as
        readers = {unit.reads for target in program.targets for unit in target.units} - {None}
        if self.profile.format == "text" or own not in readers or len(readers) < 2:
            return
        for row, function in self.named_functions():
            hosts = [program.function_host[one] for one in function.definitions]
            units = [program.body_unit[host] for host in hosts if host != ABSENT]
            if units and all(unit and unit.reads not in (None, own) for unit in units):
                self.block_top_level(row, OTHER_COMPILER)

    def block_top_level(self, name: int, obstacle: Obstacle) -> None:
        """`name` is a row of the profile's names."""
        if (instance := self.profile.find_top_level(name)) != ABSENT:
            self.obstacles.setdefault(instance, obstacle)

    def block_everywhere(self, name: int, obstacle: Obstacle) -> None:
        self._everywhere.setdefault(name, obstacle)

    def named_functions(self) -> Iterator[tuple[int, ProfiledFunction]]:
        """Each row of the profile's names, with its function."""
        return enumerate(map(self.functions.every.__getitem__, self.functions.rows))

    def keep_only(self, functions: set[ProfiledFunction]) -> None:
        """Forget the obstacles of all others."""
        names = self.profile.instance_name
        self.obstacles = {
            at: one for at, one in self.obstacles.items() if self.functions.of_name(names[at]) in functions
        }

    def propose(self) -> None:
        """Tell each function of its obstacle, unless a loss above it comes first. A loss beats a doubt."""
        profile, verdicts = self.profile, self._verdicts
        for instance, parent in enumerate(profile.inline_parents()) if self.obstacles else ():
            above, obstacle = verdicts.get(parent), self.obstacles.get(instance)
            if above and (above[0] == RENAMED or not obstacle):
                verdicts[instance] = above
            elif obstacle:
                function = self.functions.of_name(profile.instance_name[instance])
                if isinstance(obstacle, Gap):
                    self.comparison.proposal(function).doubt = obstacle
                else:
                    self.comparison.proposal(function).obstacle = obstacle
                verdicts[instance] = NO_DEBUG_INFO if isinstance(obstacle, Gap) else RENAMED, function.row

    def apply(self, outcomes: Outcomes) -> None:
        for record, instance in enumerate(self.profile.record_instance) if self._verdicts else ():
            if verdict := self._verdicts.get(instance):
                known = outcomes.of_record[record]
                # What is lost anyway stays lost, whether the compiler reads it or not.
                if known == MATCHED or (verdict[0] == RENAMED and known != NO_LINE):
                    outcomes.of_record[record], outcomes.culprits[record] = verdict
        self.comparison.warnings += _warn_of_namesakes(self.comparison)


def _warn_of_namesakes(comparison: Comparison) -> list[Diagnostic]:
    """Static functions of several files that go by one name share one profile.

    Inlined copies stay apart under their callers, and gcov version 3 has the files.
    """
    profile, program = comparison.profile, comparison.program
    files: dict[str, list[str]] = {}
    for function in comparison.functions.with_namesakes():
        if not (function.placement.rename or function.gap or function.placement.doubt):
            name = function.name
            row = profile.names.find(name)
            if row == ABSENT or profile.find_top_level(row) == ABSENT or row in profile.name_files:
                continue
            own = (one for one in function.definitions if program.name_of(one) == name)
            paths = {basename(program.function_file[one].path) for one in own} - {""}
            if len(paths) > 1 and name != "main" and not is_startup_function(name):
                files[name] = sorted(paths)
    if not files:
        return []
    first = next(iter(files))
    others = f", and so it is with {counted(len(files) - 1, 'more name')}" if len(files) > 1 else ""
    return [
        Diagnostic(
            "shared-profile",
            f"{display_name(first)} is defined in {' and '.join(files[first][:2])}, "
            f"and the compiler gives each the samples of both{others}",
            "rename one, or build with `-funique-internal-linkage-names` (Clang), and collect a new profile",
            functions=tuple(files)[:FUNCTIONS_NAMED],
        )
    ]
