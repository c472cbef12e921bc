"""Percentages for display. They round down, so a printed figure never contradicts a verdict."""

from decimal import Decimal
from fractions import Fraction


def percent_number(part: int, whole: int, places: int) -> float | None:
    """None when there is nothing to measure."""
    scale: int = 10**places
    return 100 * scale * part // whole / scale if whole else None


def places_for(*limits: Decimal | None) -> int:
    """The decimals that a figure needs to show on which side of these limits it lies."""
    return max([1, *(len(f"{limit:f}".partition(".")[2]) for limit in limits if limit is not None)])


def decimal_text(value: Fraction, places: int) -> str:
    return _scaled_text(value.numerator * 10**places // value.denominator, places)


def _scaled_text(scaled: int, places: int) -> str:
    units, decimals = divmod(abs(scaled), 10**places)
    return ("-" if scaled < 0 else "") + (f"{units}.{decimals:0{places}}" if places else str(units))


def percent_text(value: Fraction | None, places: int = 1) -> str:
    return "-" if value is None else decimal_text(value, places) + "%"


def share_text(part: int, whole: int, places: int = 1) -> str:
    """A part that is there never reads as zero."""
    if not whole:
        return "-"
    steps = 100 * 10**places * part // whole
    return f"<{_scaled_text(1, places)}%" if part > 0 and not steps else f"{_scaled_text(steps, places)}%"
