"""How much a function of the profile looks like one of the program, whatever they are called."""

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.lines.drift import OutlinePair
from samplecheck.analysis.matching.lines.outlines import Outline, Outlines
from samplecheck.model.probes import Probes
from samplecheck.model.tables import ABSENT

Feature = int | tuple[int, int] | str
"""A line that has code, a discriminator on a line or a share of a checksum, or a callee."""

# A profile may leave out cold lines, so what only the code has counts little.
_WEIGHT_OF_EXTRA_CODE = 0.25
# A checksum stands for one feature for every two edges of the control flow that it covers, up to this many.
_LARGEST_CHECKSUM_WEIGHT = 12
_SHARE_IN_PLACE = 0.9


class Resemblance:
    def __init__(self, binder: Binder, outlines: Outlines, probes: Probes | None) -> None:
        self._binder = binder
        self._outlines = outlines
        self._probes = probes
        self._of_program: dict[str, set[Feature]] = {}

    def of_profile(self, function: ProfiledFunction) -> set[Feature]:
        return self._features(self._outlines.of_profile(function), function.checksums)

    def of_program(self, name: str) -> set[Feature]:
        features = self._of_program.get(name)
        if features is None:
            candidate = ProfiledFunction(0, name)
            candidate.define(self._binder.program, self._binder.definitions(name))
            probed = self._probes.functions.get(name) if self._probes else None
            outline = self._outlines.of_program(candidate)
            features = self._features(outline, probed.checksums if probed else set())
            self._of_program[name] = features
        return features

    def _features(self, outline: Outline, checksums: set[int]) -> set[Feature]:
        features: set[Feature] = set()
        strangers = self._outlines.callees.strangers
        for offset, line in outline.lines.items():
            # A callee that is gone may have been renamed too, so it speaks neither for nor against.
            features.update(callee for callee in line.callees if callee not in strangers)
            if not self._probes:
                features.add(offset)
                features.update((offset, number) for number in line.discriminators if number)
        for checksum in checksums:
            edges = (checksum >> 32 & 0xFFFF) // 4
            features.update(
                (checksum, share) for share in range(min(edges // 2 + 1, _LARGEST_CHECKSUM_WEIGHT))
            )
        return features


def is_recognisable(pair: OutlinePair) -> bool:
    """Whether a function has more than its name in common with the profile's. Any program has a `main`."""
    function, profiled, code = pair.function, pair.profiled, pair.code
    if not profiled.offsets_by_callee().keys().isdisjoint(code.offsets_by_callee()):
        return True
    if function.last_probe != ABSENT:
        return not function.checksum_changed
    # Without a common callee, one distance must bring nearly every key to its place.
    keys = [(offset, number) for offset, line in profiled.lines.items() for number in line.discriminators]
    in_place = 0
    for offset, number in keys:
        now = code.lines.get(offset + function.moves.get(offset, 0))
        in_place += now is not None and number in now.discriminators
    return len(set(function.moves.values())) <= 1 and in_place >= _SHARE_IN_PLACE * len(keys)


def similarity(profiled: set[Feature], code: set[Feature]) -> float:
    """From 0 to 1. With nothing to go by, it is a half."""
    if not profiled:
        return 0.5
    shared = len(profiled & code)
    return shared / (len(profiled) + (len(code) - shared) * _WEIGHT_OF_EXTRA_CODE)


def distinctiveness(features: set[Feature]) -> int:
    """Most lines of any function have code, so a bare line tells little."""
    return sum(1 if isinstance(feature, int) else 3 for feature in features)
