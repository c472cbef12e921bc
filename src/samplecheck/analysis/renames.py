"""Pairs the profile's missing functions with their likely successors in the program."""

from collections import Counter
from collections.abc import Callable

from samplecheck.analysis.binding import Binder
from samplecheck.analysis.drift import Comparison
from samplecheck.analysis.outlines import Outline, Outlines
from samplecheck.analysis.subjects import Rename, Subject, Subjects
from samplecheck.model.names import base_name, source_name, without_rust_hash, without_unique_suffix
from samplecheck.model.probes import Probes
from samplecheck.model.program import Program

# How many candidates one missing function is compared with, so that the search stays linear.
MAX_CANDIDATES = 8
# The share of a function's features that its successor must have, by how much else speaks for the pair.
SIMILARITY_WITH_A_HINT = 0.5
SIMILARITY_ALONE = 0.8
# Short functions resemble each other by chance.
FEATURES_ALONE = 6

_Feature = tuple[int, int] | str  # a key or a callee


class RenameFinder:
    def __init__(
        self, program: Program, subjects: Subjects, binder: Binder, outlines: Outlines, probes: Probes | None
    ) -> None:
        self._probes = probes
        self._binder = binder
        self._outlines = outlines
        self._missing = [
            subject
            for subject in subjects.every
            if subject.is_missing and subject.name not in program.imports
        ]
        # The functions that the profile has never heard of, in the program's order.
        self._unclaimed: dict[str, None] = {}
        if self._missing:
            claimed = {function for subject in subjects.every for function in subject.definitions}
            names = program.function_name
            self._unclaimed = {
                program.names.texts[names[f]]: None for f in range(len(names)) if f not in claimed
            }

    def by_suffix(self) -> None:
        """Names that differ only in a part that the compiler derives. No other evidence is needed."""
        for subject in self._still_missing():
            source = source_name(subject.name)
            if self._binder.definitions(source):
                self._binder.adopt(subject, source, Rename.CLONE_SUFFIX)
        for rename, strip in (
            (Rename.UNIQUE_SUFFIX, without_unique_suffix),
            (Rename.RUST_HASH, without_rust_hash),
        ):
            # The instances of a generic function differ only in their hash, so they may share a successor.
            index = self._index(strip)
            for subject in self._still_missing():
                candidates = index.get(strip(subject.name))
                if candidates:
                    successor = (
                        candidates[0] if len(candidates) == 1 else self._closest(subject, candidates, 0.0)
                    )
                    self._adopt(subject, successor, rename)

    def by_callers(self, comparisons: list[Comparison]) -> None:
        """A line that called a missing function and now calls a new one."""
        callees = self._outlines.callees
        votes: dict[Subject, Counter[str]] = {}
        for comparison in comparisons:
            for offset, line in comparison.profiled.lines.items():
                now = comparison.code.lines.get(offset + comparison.subject.moves.get(offset, 0))
                for callee in line.callees:
                    if now is not None and callee in callees.strangers:
                        newcomers = (
                            callees.linkage_name(name) for name in now.callees if name not in line.callees
                        )
                        votes.setdefault(callees.strangers[callee], Counter()).update(newcomers)
        for subject, counter in votes.items():
            if subject.is_missing:
                candidates = [name for name, _ in counter.most_common()]
                self._adopt(subject, self._closest(subject, candidates, SIMILARITY_WITH_A_HINT))

    def by_base_name(self) -> None:
        """The same name with another signature or in another namespace."""
        index = self._index(base_name)
        for subject in self._still_missing():
            candidates = index.get(base_name(subject.name), [])
            self._adopt(subject, self._closest(subject, candidates, SIMILARITY_WITH_A_HINT))

    def by_shape(self) -> None:
        """The same lines and calls under any name. Only rare features are followed."""
        missing = {subject: self._profile_features(subject) for subject in self._still_missing()}
        missing = {
            subject: features for subject, features in missing.items() if len(features) >= FEATURES_ALONE
        }
        if not missing:
            return
        holders: dict[_Feature, list[str]] = {
            feature: [] for features in missing.values() for feature in features
        }
        for name in self._unclaimed:
            for feature in self._program_features(name) & holders.keys():
                holders[feature].append(name)
        for subject, features in missing.items():
            votes: Counter[str] = Counter()
            for feature in sorted(features, key=repr):
                if len(holders[feature]) <= MAX_CANDIDATES:
                    votes.update(holders[feature])
            candidates = [name for name, _ in votes.most_common()]
            self._adopt(subject, self._closest(subject, candidates, SIMILARITY_ALONE))

    def _still_missing(self) -> list[Subject]:
        self._missing = [subject for subject in self._missing if subject.is_missing]
        return self._missing

    def _index(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        if self._still_missing():
            for name in self._unclaimed:
                index.setdefault(key(name), []).append(name)
        return index

    def _closest(self, subject: Subject, candidates: list[str], least: float) -> str | None:
        candidates = candidates[:MAX_CANDIDATES]
        if least:
            candidates = [name for name in candidates if name in self._unclaimed]
        if not candidates:
            return None
        features = self._profile_features(subject)
        similarity = {name: _similarity(features, self._program_features(name)) for name in candidates}
        best = max(candidates, key=similarity.__getitem__)
        return best if similarity[best] >= least else None

    def _adopt(self, subject: Subject, successor: str | None, rename: Rename | None = None) -> None:
        if successor is not None:
            same_base = base_name(subject.name) == base_name(successor)
            self._unclaimed.pop(successor, None)
            self._binder.adopt(subject, successor, rename or (Rename.SIGNATURE if same_base else Rename.NAME))

    def _profile_features(self, subject: Subject) -> set[_Feature]:
        return _features(self._outlines.of_profile(subject))

    def _program_features(self, name: str) -> set[_Feature]:
        candidate = Subject(0, name)
        self._binder.define(candidate, self._binder.definitions(name))
        return _features(self._outlines.of_program(candidate))


def _features(outline: Outline) -> set[_Feature]:
    features: set[_Feature] = set()
    for offset, line in outline.lines.items():
        features.update((offset, discriminator) for discriminator in line.discriminators)
        features.update(line.callees)
    return features


def _similarity(profiled: set[_Feature], code: set[_Feature]) -> float:
    """A profile may leave out cold lines, so what only the code has counts little."""
    if not profiled:
        return SIMILARITY_WITH_A_HINT
    return len(profiled & code) / (len(profiled) + len(code - profiled) / 4)
