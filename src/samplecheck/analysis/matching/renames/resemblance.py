"""How much a function of the profile looks like one of the program, whatever they are called."""

from collections.abc import Iterator

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.lines.outlines import Outline, OutlinePair, Outlines
from samplecheck.model.program import CALLS_UNLISTED

Feature = int | tuple[int, int] | str
"""A line that has code, a discriminator on a line or a share of a checksum, or a callee."""

# A profile may leave out cold lines, so what only the code has counts little.
_WEIGHT_OF_EXTRA_CODE = 0.25
_SHARE_IN_PLACE = 0.9
_LARGEST_SHIFT = 5
_WEIGHT_OF_A_SHIFT = 0.9
# An edit is looked for at so many of the first lines that have no code.
_EDIT_PLACES = 3
# Some shift makes one or two bare lines fit any function.
_DISTINCT_AFTER_SHIFT = 3


class Resemblance:
    def __init__(self, binder: Binder, outlines: Outlines) -> None:
        self._binder = binder
        self._outlines = outlines
        self._of_program: dict[str, set[Feature]] = {}

    def of_profile(self, function: ProfiledFunction) -> set[Feature]:
        return self._features(function, self._outlines.of_profile(function))

    def of_program(self, name: str) -> set[Feature]:
        if name not in self._of_program:
            candidate = self._candidate(name)
            self._of_program[name] = self._features(candidate, self._outlines.of_program(candidate))
        return self._of_program[name]

    def unseen(self, function: ProfiledFunction, name: str) -> set[str]:
        """The profile's callees that the candidate cannot show, where debug information lists no calls."""
        if not self._candidate(name).traits & CALLS_UNLISTED:
            return set()
        lines = self._outlines.of_profile(function).lines.values()
        called = {callee for line in lines for callee, is_called in line.callees.items() if is_called}
        return called - self.of_program(name)

    def is_recognisable(self, pair: OutlinePair) -> bool:
        """Whether it has more than its name in common with the profile's function. Any program has `main`."""
        shared = pair.profiled.offsets_by_callee().keys() & pair.code.offsets_by_callee().keys()
        return bool(shared) or self._has_same_shape(pair)

    def _candidate(self, name: str) -> ProfiledFunction:
        candidate = ProfiledFunction(0, name)
        candidate.define(self._binder.program, self._binder.definitions(name))
        return candidate

    def _features(self, function: ProfiledFunction, outline: Outline) -> set[Feature]:
        # A callee that is gone may have been renamed too, so it speaks neither for nor against.
        strangers = self._outlines.callees.strangers
        callees = (callee for callee in outline.offsets_by_callee() if callee not in strangers)
        return {*callees, *self._shape(function, outline)}

    def _shape(self, function: ProfiledFunction, outline: Outline) -> Iterator[Feature]:
        for offset, line in outline.lines.items():
            yield offset
            yield from ((offset, number) for number in line.discriminators if number)

    def _has_same_shape(self, pair: OutlinePair) -> bool:
        """One distance must bring nearly every key to its place."""
        moves = pair.function.moves
        keys = [(at, number) for at, line in pair.profiled.lines.items() for number in line.discriminators]
        in_place = 0
        for offset, number in keys:
            now = pair.code.lines.get(offset + moves.get(offset, 0))
            in_place += now is not None and number in now.discriminators
        return len(set(moves.values())) <= 1 and in_place >= _SHARE_IN_PLACE * len(keys)


def similarity(profiled: set[Feature], code: set[Feature]) -> float:
    """From 0 to 1. With nothing to go by, it is a half."""
    if not profiled:
        return 0.5
    shared = len(profiled & code)
    return shared / (len(profiled) + (len(code) - shared) * _WEIGHT_OF_EXTRA_CODE)


def similarity_after_shift(profiled: set[Feature], code: set[Feature]) -> float:
    """A new signature often takes more or fewer lines, and a rename may come with an edit."""
    best = similarity(profiled, code)
    if best < _WEIGHT_OF_A_SHIFT and distinctiveness(profiled) >= _DISTINCT_AFTER_SHIFT:
        # An edit below the top needs callees to vouch for it, since it lets more shapes fit.
        absent = profiled - code if share_a_callee(profiled, code) else ()
        misfits = [feature for feature in absent if isinstance(feature, int)]
        for start in {1, *sorted(filter(None, misfits))[:_EDIT_PLACES]}:
            for shift in range(-_LARGEST_SHIFT, _LARGEST_SHIFT + 1):
                moved = {_shifted(feature, start, shift) for feature in profiled}
                best = max(best, _WEIGHT_OF_A_SHIFT * similarity(moved, code))
    return best


def share_a_callee(profiled: set[Feature], code: set[Feature]) -> bool:
    return any(isinstance(feature, str) for feature in profiled & code)


def _shifted(feature: Feature, start: int, lines: int) -> Feature:
    if isinstance(feature, str):
        return feature
    if isinstance(feature, int):
        return feature + lines if feature >= start else feature
    return (feature[0] + lines, feature[1]) if feature[0] >= start else feature


def distinctiveness(features: set[Feature]) -> int:
    """Most lines of any function have code, so a bare line tells little."""
    return sum(1 if isinstance(feature, int) else 3 for feature in features)
