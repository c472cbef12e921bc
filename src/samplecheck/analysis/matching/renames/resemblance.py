"""How much a function of the profile looks like one of the program, and stands where that one does."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import Outline, OutlinePair, Outlines
from samplecheck.analysis.matching.renames.similarity import (
    Feature,
    Features,
    distinctiveness,
    similarity,
    similarity_after_shift,
)
from samplecheck.model.program import CALLS_UNLISTED, Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import SourceFile


class Resemblance:
    """Compares lines, discriminators and callees. A kind that shows other things has a subclass."""

    def __init__(self, binder: Binder, outlines: Outlines) -> None:
        self._binder = binder
        self._outlines = outlines
        self._of_program: dict[str, Features] = {}
        # The instances of a template, and most short functions, share their features and so the answers.
        self._shared: dict[Features, Features] = {}
        self._after_shift = cache(similarity_after_shift)
        self._distinctiveness = cache(distinctiveness)
        self._disassembled = cache(self._callees_in_machine_code)
        self.features = cache(self.of_profile)
        self.base_name = cache(binder.language.base_name)

    def of_profile(self, function: ProfiledFunction) -> Features:
        return self._features(self._outlines.of_profile(function), function, None)

    def of_program(self, name: str) -> Features:
        if name not in self._of_program:
            candidate = self._candidate(name)
            self._of_program[name] = self._features(self._outlines.of_program(candidate), candidate, name)
        return self._of_program[name]

    def similarity(self, function: ProfiledFunction, name: str, is_in_its_place: bool = False) -> float:
        """From 0 to 1. `is_in_its_place` says that a line which called the one now calls the other.

        Some shift makes any two functions somewhat similar, so a shift counts only with more to go by.
        """
        profiled, code = self.features(function), self.of_program(name)
        if is_in_its_place:
            code |= self._disassembled(name)
        shifted = self._after_shift(profiled, code)
        is_sure = shifted >= tuning.ALIKE or self.base_name(function.name) == self.base_name(name)
        return shifted if is_sure else similarity(profiled, code)

    def as_renumbered(self, function: ProfiledFunction, name: str) -> float:
        """How well a lambda or closure fits one of its series, which it may have become without any edit."""
        return similarity(self.of_profile(function), self.of_program(name) | self._disassembled(name))

    def _callees_in_machine_code(self, name: str) -> set[str]:
        """Short functions differ mostly in their callees, which some debug information does not list."""
        program, row = self._binder.program, self._binder.definitions(name)[0]
        if not program.function_traits[row] & CALLS_UNLISTED or program.function_host[row] == ABSENT:
            return set()
        calls = program.bodies[program.function_host[row]].calls()
        own = (callee for frame, callee in calls if callee and frame and frame.function == name)
        return set(map(self._outlines.callees.of_program, own)) - {""}

    def by_own_lines(self, function: ProfiledFunction, names: list[str]) -> list[str]:
        """The best first. The instances of a template share their features, but not all their own lines."""
        if len(names) == 1:
            return names
        lines, own_offsets = (
            self._outlines.of_profile(function).lines.keys(),
            self._outlines.templates.own_offsets,
        )
        return sorted(names, key=lambda name: len(lines ^ own_offsets(self._binder.definitions(name)[0])))

    def callees_in_place(self, function: ProfiledFunction, name: str) -> int:
        """How many callees the two have on the same lines, where the similarity does not say that already."""
        return 0

    def is_distinct(self, function: ProfiledFunction, needed: int) -> bool:
        return self._distinctiveness(self.features(function)) >= needed

    def is_recognisable(self, pair: OutlinePair) -> bool:
        """Whether it has more than its name in common with the profile's function. Any program has `main`."""
        shared = pair.profiled.offsets_by_callee().keys() & pair.code.offsets_by_callee().keys()
        return bool(shared) or self._has_same_shape(pair)

    def _candidate(self, name: str) -> ProfiledFunction:
        return ProfiledFunction(0, name).with_definitions(
            self._binder.program, self._binder.definitions(name)
        )

    def _features(self, outline: Outline, function: ProfiledFunction, name_in_build: str | None) -> Features:
        # A callee that is missing may have been renamed too, so it speaks neither for nor against.
        callees = filterfalse(self._outlines.callees.missing.__contains__, outline.calls)
        features = frozenset((*callees, *self._shape(outline, function, name_in_build)))
        return self._shared.setdefault(features, features)

    def _shape(
        self, outline: Outline, function: ProfiledFunction, name_in_build: str | None
    ) -> Iterable[Feature]:
        """`name_in_build` is None for the profile's side."""
        return outline.shape()

    def _has_same_shape(self, pair: OutlinePair) -> bool:
        """One distance must bring nearly every key to its place."""
        keys = [(at, number) for at, line in pair.profiled.lines.items() for number in line.discriminators]
        in_place = 0
        for offset, number in keys:
            now = pair.code.lines.get(pair.proposal.now(offset))
            in_place += now is not None and number in now.discriminators
        return len(set(pair.proposal.moves.values())) <= 1 and in_place >= tuning.SHARE_IN_PLACE * len(keys)


class OldPlace(NamedTuple):
    """Where a function stood when it was profiled."""

    file: str
    """Empty if that is not known."""
    line: int
    last_offset: int
    """It was at least this long."""


class Landmark(NamedTuple):
    """A function that is known in both versions, and shows how far its part of a file has moved."""

    old_line: int
    shift: int
    file: SourceFile
    """In the build."""


class Landmarks:
    def __init__(
        self,
        program: Program,
        places: Mapping[ProfiledFunction, OldPlace],
        steady: Iterable[ProfiledFunction],
    ) -> None:
        """Those of the `steady` functions that the build has are the landmarks."""
        self._program, self._places = program, places
        self._by_file: dict[str, list[Landmark]] = {}
        for function in steady:
            if places[function].file and function.definitions:
                landmark = self._landmark(function, function.definitions[0])
                if landmark.file.path:
                    self._by_file.setdefault(places[function].file, []).append(landmark)
        for landmarks in self._by_file.values():
            landmarks.sort()

    def expected(self, function: ProfiledFunction) -> list[tuple[SourceFile, int]]:
        """Where the function starts now, if it has moved as its neighbours have."""
        return [(one.file, self._places[function].line + one.shift) for one in self._around(function) if one]

    def keeps_distance_below(self, function: ProfiledFunction, definition: int) -> bool:
        """Whether no line came or went above the next landmark, if `definition` is what became of it."""
        return _moved_together(self._landmark(function, definition), self._around(function)[1])

    def hints(self, function: ProfiledFunction, definition: int) -> int:
        """Counts the neighbours that are as far from the definition as they were from the function.

        One is taken off if they are too close together now for the function to stand between them.
        """
        place, own = self._places[function], self._landmark(function, definition)
        above, below = self._around(function)
        fits_above = above is not None and _moved_together(own, above)
        fits_below = _moved_together(own, below) if below else not own.shift and above is not None
        # Where a function was deleted, the next one slides into its place, and so does the next call.
        has_no_room = above and below and below.shift - above.shift < -place.last_offset
        return fits_above + fits_below - bool(has_no_room)

    def _landmark(self, function: ProfiledFunction, definition: int) -> Landmark:
        line = self._places[function].line
        return Landmark(
            line, self._program.function_line[definition] - line, self._program.function_file[definition]
        )

    def _around(self, function: ProfiledFunction) -> tuple[Landmark | None, Landmark | None]:
        file, line, _ = self._places[function]
        landmarks = self._by_file.get(file, [])
        first, end = (
            find(landmarks, line, key=lambda one: one.old_line) for find in (bisect_left, bisect_right)
        )
        return landmarks[first - 1] if first else None, landmarks[end] if end < len(landmarks) else None


def _moved_together(one: Landmark, other: Landmark | None) -> bool:
    return other is not None and (other.shift, other.file) == (one.shift, one.file)
