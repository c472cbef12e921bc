"""Pairs the Go functions that are gone with new ones. Each hint gives points, and the best pairs are made."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from posixpath import basename

from samplecheck.analysis.matching.edges.moves import align_lines
from samplecheck.analysis.matching.edges.sides import Sides
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.model.diagnostics import PROFILE_AGAIN
from samplecheck.model.names.go import closure_of, last_word, package_of, without_package, without_shapes
from samplecheck.model.targets import SourceFile

SHAPE = Rename(
    "generic-shape-changed",
    "the type arguments in the names of {functions} have another shape, as after a new field in a struct",
    PROFILE_AGAIN,
    "the shape of its type arguments changed, so it is probably {successor} now",
)

STRONG_HINT = 2
WEAK_HINT = 1
ENOUGH = 2
LEAST_LIKENESS = 0.5
# How many new functions each hint may put forward for one that is gone.
MAX_CANDIDATES = 8


class RenameFinder:
    def __init__(self, sides: Sides) -> None:
        self._sides, self._program = sides, sides.program

    def find(self, missing: list[ProfiledFunction]) -> bool:
        """Says whether it found any."""
        sides = self._sides
        taken = {sides.new_name(function) for function in sides.named.values()}
        called = self._called_in_their_place(set(missing))
        ranks = [
            (-points, -likeness, -_shared(function.name, name), function.row, name, function)
            for function in missing
            for name in sorted({*self._candidates(function), *called[function]} - taken)
            if name in self._newcomers and bool(closure_of(name)) == bool(closure_of(function.name))
            for points, likeness in [self._rate(function, name, name in called[function])]
            if points >= ENOUGH and likeness >= LEAST_LIKENESS
        ]
        for *_, name, function in sorted(ranks):
            if function.is_missing and name not in taken:
                is_shape = without_shapes(name) == without_shapes(function.name)
                sides.binder.adopt(function, name, SHAPE if is_shape else kinds.NAME)
                taken.add(name)
        return bool(ranks)

    def _rate(self, function: ProfiledFunction, name: str, is_called_there: bool) -> tuple[int, float]:
        sides, old = self._sides, function.name
        sketch, places, row = sides.sketches[old], sides.places, self._newcomers[name]
        above, below, own = places.above(sketch), places.below(sketch), places.landmark(sketch, row)
        is_at_home = package_of(name) == package_of(old)
        has_its_word = last_word(name) == last_word(old)
        strong = (
            without_shapes(name) == without_shapes(old),
            is_called_there and (is_at_home or has_its_word),
        )
        weak = (
            has_its_word and (is_at_home or without_package(name) == without_package(old)),
            places.keeps_distance(sketch, row, above) if above else self._is_on_its_line(old, row),
            places.keeps_distance(sketch, row, below) if below else own.shift == 0 and above is not None,
        )
        # Where a function was deleted, the next one slides into its place, and so does the next call.
        has_shrunk = above and below and below.shift - above.shift < -max(sketch.lines, default=0)
        likeness, callees = sides.likeness(function, name)
        points = STRONG_HINT * sum(strong) + WEAK_HINT * (sum(weak) - bool(has_shrunk))
        return points + min(callees, STRONG_HINT if is_at_home else WEAK_HINT), likeness

    def _is_on_its_line(self, old: str, row: int) -> bool:
        sketch, program = self._sides.sketches[old], self._program
        is_same_file = basename(program.function_file[row].path) == basename(sketch.file)
        return is_same_file and program.function_line[row] == sketch.start_line

    def _candidates(self, function: ProfiledFunction) -> Iterator[str]:
        """By their name, and by their place in the file."""
        sides, name = self._sides, function.name
        namesakes = self._by_ending.get(_ending(name), [])
        yield from self._instances.get(without_shapes(name), [])[:MAX_CANDIDATES]
        yield from namesakes if len(namesakes) <= MAX_CANDIDATES else ()
        sketch = sides.sketches[name]
        for landmark in filter(None, (sides.places.above(sketch), sides.places.below(sketch))):
            others = self._by_file.get(landmark.file, [])
            index = bisect_left(others, (sketch.start_line + landmark.shift, ""))
            yield from (one for _, one in others[max(index - MAX_CANDIDATES // 2, 0) :][:MAX_CANDIDATES])

    def _called_in_their_place(
        self, missing: set[ProfiledFunction]
    ) -> defaultdict[ProfiledFunction, set[str]]:
        sides = self._sides
        votes: defaultdict[ProfiledFunction, Counter[str]] = defaultdict(Counter)
        names = {function.name for function in missing}
        for caller in sides.named.values():
            calls = sides.sketches[caller.name].calls
            if sides.can_drift(caller) and not all(map(names.isdisjoint, calls.values())):
                align_lines(sides, caller)
                code = sides.code(caller)
                for offset, callees in calls.items():
                    now = code.direct.get(offset + caller.moves.get(offset, 0), set())
                    for name in callees & names:
                        votes[sides.named[name]].update(sorted(one for one in now if one in self._newcomers))
        found = {
            one: {name for name, _ in counts.most_common(MAX_CANDIDATES)} for one, counts in votes.items()
        }
        return defaultdict(set, found)

    @cached_property
    def _newcomers(self) -> dict[str, int]:
        """The functions that the profile does not name, with their rows."""
        program, sides = self._program, self._sides
        rows = (row for row in range(len(program.function_name)) if row not in sides.build.wrappers)
        return {name: row for row in rows if (name := program.name_of(row)) not in sides.named}

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        return _index(self._newcomers, _ending)

    @cached_property
    def _instances(self) -> dict[str, list[str]]:
        return _index((name for name in self._newcomers if "[" in name), without_shapes)

    @cached_property
    def _by_file(self) -> dict[SourceFile, list[tuple[int, str]]]:
        index: dict[SourceFile, list[tuple[int, str]]] = {}
        for name, row in self._newcomers.items():
            index.setdefault(self._program.function_file[row], []).append(
                (self._program.function_line[row], name)
            )
        return {file: sorted(starts) for file, starts in index.items()}


def _index(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for name in names:
        index.setdefault(key(name), []).append(name)
    return index


def _shared(name: str, other: str) -> int:
    """How many words both have, such as the fields of a shape."""
    return len(set(re.findall(r"\w+", name)).intersection(re.findall(r"\w+", other)))


def _ending(name: str) -> str:
    return (without_shapes(name) if "[" in name else name).rpartition(".")[2]
