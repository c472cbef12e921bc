"""How much a function of the profile looks like one of the program, whatever they are called."""

from collections.abc import Iterable
from itertools import filterfalse

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.lines.outlines import Outline, OutlinePair, Outlines
from samplecheck.analysis.matching.renames.similarity import Feature, Features
from samplecheck.model.program import CALLS_UNLISTED

_SHARE_IN_PLACE = 0.9


class Resemblance:
    def __init__(self, binder: Binder, outlines: Outlines) -> None:
        self._binder = binder
        self._outlines = outlines
        self._of_program: dict[str, Features] = {}
        # The instances of a template, and most short functions, have the same.
        self._shared: dict[Features, Features] = {}

    def of_profile(self, function: ProfiledFunction) -> Features:
        return self._features(function, self._outlines.of_profile(function))

    def of_program(self, name: str) -> Features:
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

    def _features(self, function: ProfiledFunction, outline: Outline) -> Features:
        # A callee that is gone may have been renamed too, so it speaks neither for nor against.
        callees = filterfalse(self._outlines.callees.strangers.__contains__, outline.calls)
        features = frozenset((*callees, *self._shape(function, outline)))
        return self._shared.setdefault(features, features)

    def _shape(self, function: ProfiledFunction, outline: Outline) -> Iterable[Feature]:
        return outline.shape()

    def _has_same_shape(self, pair: OutlinePair) -> bool:
        """One distance must bring nearly every key to its place."""
        moves = pair.function.moves
        keys = [(at, number) for at, line in pair.profiled.lines.items() for number in line.discriminators]
        in_place = 0
        for offset, number in keys:
            now = pair.code.lines.get(offset + moves.get(offset, 0))
            in_place += now is not None and number in now.discriminators
        return len(set(moves.values())) <= 1 and in_place >= _SHARE_IN_PLACE * len(keys)
