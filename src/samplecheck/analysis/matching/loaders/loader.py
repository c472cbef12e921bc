"""The instances of a profile that a compiler does not read, and what that means for their records."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.loaders.namesakes import warn_of_namesakes
from samplecheck.analysis.matching.outcomes import MATCHED, NO_DEBUG_INFO, NO_LINE, RENAMED, Outcomes
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Gap

Obstacle = Rename | Gap
"""A `Rename` where the compiler does not read an instance, and a `Gap` where that cannot be told."""


class Loader(ABC):
    """Made before drift is looked for, and applied once every record has an outcome."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.profile = scheme.profile
        self.program = scheme.program
        self.functions = scheme.functions
        # By instance. Each also stands for all that is inlined into it.
        self.obstacles: dict[int, Obstacle] = {}
        self._everywhere: dict[int, Obstacle] = {}
        self.find_obstacles()
        for instance, name in enumerate(self.profile.instance_name) if self._everywhere else ():
            if name in self._everywhere:
                self.obstacles.setdefault(instance, self._everywhere[name])

    @abstractmethod
    def find_obstacles(self) -> None: ...

    def block_top_level(self, name: int, obstacle: Obstacle) -> None:
        """`name` is a row of the profile's names."""
        if (instance := self.profile.find_top_level(name)) != ABSENT:
            self.obstacles.setdefault(instance, obstacle)

    def block_everywhere(self, name: int, obstacle: Obstacle) -> None:
        self._everywhere.setdefault(name, obstacle)

    def named_functions(self) -> Iterator[tuple[int, ProfiledFunction]]:
        """Each row of the profile's names, with its function."""
        return enumerate(map(self.functions.every.__getitem__, self.functions.rows))

    def apply(self, outcomes: Outcomes) -> None:
        if self.obstacles:
            self._override(outcomes)
        self.scheme.warnings += warn_of_namesakes(self.scheme)

    def _override(self, outcomes: Outcomes) -> None:
        profile = self.profile
        # For each instance below an obstacle: the outcome, and the function to blame. A loss beats a doubt.
        verdicts: dict[int, tuple[int, int]] = {}
        for instance, parent in enumerate(profile.instance_parent):
            above, obstacle = verdicts.get(parent), self.obstacles.get(instance)
            if above and (above[0] == RENAMED or not obstacle):
                verdicts[instance] = above
            elif obstacle:
                function = self.functions.of_name(profile.instance_name[instance])
                if isinstance(obstacle, Gap):
                    function.doubt = obstacle
                else:
                    function.rename = obstacle
                verdicts[instance] = NO_DEBUG_INFO if isinstance(obstacle, Gap) else RENAMED, function.row
        for record, instance in enumerate(profile.record_instance):
            if verdict := verdicts.get(instance):
                known = outcomes.of_record[record]
                # What is lost anyway stays lost, whether the compiler reads it or not.
                if known == MATCHED or (verdict[0] == RENAMED and known != NO_LINE):
                    outcomes.of_record[record], outcomes.culprits[record] = verdict
