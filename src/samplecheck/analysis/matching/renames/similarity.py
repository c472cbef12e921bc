"""How much two sets of features are alike."""

from typing import Final

from mypy_extensions import i64

Feature = int | tuple[int, int] | str
"""A line that has code, a discriminator on a line or a share of a checksum, or a callee."""
Features = frozenset[Feature]

# A profile may leave out cold lines, so what only the code has counts little.
_WEIGHT_OF_EXTRA_CODE: Final = 0.25
_LARGEST_SHIFT: Final = 5
_WEIGHT_OF_A_SHIFT: Final = 0.9
# An edit is looked for at so many of the first lines that have no code.
_EDIT_PLACES: Final = 3
# Some shift makes one or two bare lines fit any function.
_DISTINCT_AFTER_SHIFT: Final = 3


def similarity(profiled: Features, code: Features) -> float:
    """From 0 to 1. With nothing to go by, it is a half."""
    return _share(len(profiled & code), len(profiled), len(code)) if profiled else 0.5


def _share(shared: i64, profiled: i64, code: i64) -> float:
    return float(shared) / (float(profiled) + float(code - shared) * _WEIGHT_OF_EXTRA_CODE)


def similarity_after_shift(profiled: Features, code: Features) -> float:
    """A new signature often takes more or fewer lines, and a rename may come with an edit."""
    best = similarity(profiled, code)
    if best < _WEIGHT_OF_A_SHIFT and distinctiveness(profiled) >= _DISTINCT_AFTER_SHIFT:
        # An edit below the top needs callees to vouch for it, since it lets more shapes fit.
        absent = profiled - code if share_a_callee(profiled, code) else frozenset()
        misfits = sorted([feature for feature in absent if isinstance(feature, int) and feature])
        for start in {1, *misfits[:_EDIT_PLACES]}:
            moving = [feature for feature in profiled if _is_at_or_below(feature, start)]
            staying = profiled.difference(moving)
            for shift in range(-_LARGEST_SHIFT, _LARGEST_SHIFT + 1):
                best = max(best, _WEIGHT_OF_A_SHIFT * _with_shift(staying, moving, shift, code))
    return best


def _is_at_or_below(feature: Feature, start: int) -> bool:
    if isinstance(feature, str):
        return False
    return (feature if isinstance(feature, int) else feature[0]) >= start


def _with_shift(staying: Features, moving: list[Feature], lines: int, code: Features) -> float:
    size: i64 = len(staying)
    shared: i64 = len(staying & code)
    for feature in moving:
        assert not isinstance(feature, str)
        moved: Feature = feature + lines if isinstance(feature, int) else (feature[0] + lines, feature[1])
        if moved not in staying:
            size += 1
            shared += moved in code
    return _share(shared, size, len(code))


def share_a_callee(profiled: Features, code: Features) -> bool:
    return any(isinstance(feature, str) for feature in profiled & code)


def distinctiveness(features: Features) -> int:
    """Most lines of any function have code, so a bare line tells little."""
    return sum(1 if isinstance(feature, int) else 3 for feature in features)
