"""The profile's missing functions, and the program's new ones that may be their successors."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.similarity import (
    distinctiveness,
    share_a_callee,
    similarity,
    similarity_after_shift,
)
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.names.demangling import (
    base_name,
)
from samplecheck.model.tables import ABSENT

# How many candidates one missing function is compared with.
MAX_CANDIDATES = 8
FEW_NAMES = 64
# How similar a successor must be, by how much else speaks for the pair.
SIMILAR = 0.5
SIMILAR_AFTER_SHIFT = 0.65
ALIKE = 0.8


class Candidates:
    def __init__(self, scheme: Scheme, resemblance: Resemblance) -> None:
        self.profile = scheme.profile
        self.program = program = scheme.program
        self.functions = functions = scheme.functions
        self.binder = scheme.binder
        self.resemblance = resemblance
        self.missing = [s for s in functions.missing() if s.name not in program.imports]
        self.base_name = cache(base_name)
        self.features = cache(self.resemblance.of_profile)
        self.distinctiveness = cache(distinctiveness)
        self._after_shift = cache(similarity_after_shift)
        # Renamed functions whose calls have yet to be followed.
        self.pending: list[ProfiledFunction] = []
        # Missing functions, each with a new one that is called from its very line.
        self.replaced: set[tuple[ProfiledFunction, str]] = set()

    def namesakes(self, bases: set[str]) -> dict[str, list[str]]:
        """The new functions that have these base names."""
        names: Iterable[str] = self.newcomers
        if len(bases) <= FEW_NAMES:
            # Far quicker than demangling, but an operator is not spelled out in its mangled name.
            words = ["" if base.startswith("operator") else base.lstrip("~") for base in bases]
            names = (name for name in names if any(map(name.__contains__, words)))
        index: dict[str, list[str]] = {}
        for name in names:
            if (base := self.base_name(name)) in bases:
                index.setdefault(base, []).append(name)
        return index

    @cached_property
    def newcomers(self) -> dict[str, None]:
        """The functions that the profile has never heard of, in the program's order."""
        claimed = {definition for function in self.functions.every for definition in function.definitions}
        texts = self.program.names.texts
        return {texts[row]: None for f, row in enumerate(self.program.function_name) if f not in claimed}

    @cached_property
    def out_of_line(self) -> set[ProfiledFunction]:
        """Unlike inlined code, these do not vanish because the optimiser decides differently."""
        profile = self.profile
        rows = map(profile.find_top_level, range(len(profile.names)))
        return {self.functions.of_name(profile.instance_name[row]) for row in rows if row != ABSENT}

    def still_missing(self) -> list[ProfiledFunction]:
        self.missing = [function for function in self.missing if function.is_missing]
        return self.missing

    def similarity(self, function: ProfiledFunction, name: str) -> float:
        """Some shift makes any two functions somewhat similar, so that counts only with more to go by."""
        profiled, code = self.features(function), self.resemblance.of_program(name)
        needed = ALIKE
        if (function, name) in self.replaced:
            profiled = profiled - self.resemblance.unseen(function, name)
            needed = SIMILAR_AFTER_SHIFT if share_a_callee(profiled, code) else ALIKE
        shifted = self._after_shift(profiled, code)
        is_sure = shifted >= needed or self.base_name(function.name) == self.base_name(name)
        return shifted if is_sure else similarity(profiled, code)

    def closest(self, function: ProfiledFunction, candidates: list[str]) -> str:
        if len(candidates) == 1:
            return candidates[0]
        return max(candidates[:MAX_CANDIDATES], key=lambda name: self.similarity(function, name))

    def adopt(self, function: ProfiledFunction, successor: str, rename: Rename) -> None:
        self.newcomers.pop(successor, None)
        self.binder.adopt(function, successor, rename)
        self.pending.append(function)


def sharing(
    key: Callable[[str], str], functions: list[ProfiledFunction], names: Iterable[str]
) -> list[tuple[ProfiledFunction, list[str]]]:
    """Each function with the first few names that have the same key, if there are any."""
    keys = {function: key(function.name) for function in functions}
    index: dict[str, list[str]] = {wanted: [] for wanted in keys.values()}
    for name in names if index else ():
        found = index.get(key(name))
        if found is not None and len(found) < MAX_CANDIDATES:
            found.append(name)
    return [(function, index[wanted]) for function, wanted in keys.items() if index[wanted]]
