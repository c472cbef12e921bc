"""How much two sets of features are alike."""

from mypy_extensions import i64

from samplecheck.analysis.matching import tuning
from samplecheck.model.location import FIRST_WRAPPED_OFFSET

Feature = int | tuple[int, int] | str
"""A line that has code, a discriminator on a line or a share of a checksum, or a callee."""
Features = frozenset[Feature]


def similarity(profiled: Features, code: Features) -> float:
    """From 0 to 1. With nothing to go by, it is a half."""
    return _share(len(profiled & code), len(profiled), len(code)) if profiled else 0.5


def _share(shared: i64, profiled: i64, code: i64) -> float:
    return float(shared) / (float(profiled) + float(code - shared) * tuning.WEIGHT_OF_EXTRA_CODE)


def similarity_after_shift(profiled: Features, code: Features) -> float:
    """A new signature often takes more or fewer lines, and a rename may come with an edit."""
    best = similarity(profiled, code)
    if best < tuning.WEIGHT_OF_A_SHIFT and distinctiveness(profiled) >= tuning.DISTINCT_AFTER_SHIFT:
        # An edit below the top needs callees to vouch for it, since it lets more shapes fit.
        shares_a_callee = any(isinstance(feature, str) for feature in profiled & code)
        absent = profiled - code if shares_a_callee else frozenset()
        misfits = sorted([feature for feature in absent if isinstance(feature, int) and feature])
        shifts = set(range(-tuning.LARGEST_SHIFT_OF_A_RENAME, tuning.LARGEST_SHIFT_OF_A_RENAME + 1))
        if shares_a_callee:
            shifts.add(_last_line(code) - _last_line(profiled))
        for start in {1, *misfits[: tuning.EDIT_PLACES]}:
            moving = [feature for feature in profiled if _is_at_or_below(feature, start)]
            staying = profiled.difference(moving)
            for shift in shifts:
                best = max(best, tuning.WEIGHT_OF_A_SHIFT * _with_shift(staying, moving, shift, code))
    return best


def _last_line(features: Features) -> int:
    return max([one for one in features if isinstance(one, int) and one < FIRST_WRAPPED_OFFSET], default=0)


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


def distinctiveness(features: Features) -> int:
    """Most lines of any function have code, so a bare line tells little."""
    return sum(1 if isinstance(feature, int) else tuning.RARE_FEATURE for feature in features)
