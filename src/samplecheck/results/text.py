"""Makes names, paths and figures fit to print.

Names and paths come from untrusted files. Percentages round down, so that none contradicts a verdict.
"""

import re
from decimal import Decimal
from fractions import Fraction

# `decode_name` keeps a byte that is not UTF-8 as a lone surrogate.
_SURROGATE = re.compile("[\ud800-\udfff]")
_SPELLED = re.compile(r"\\x([89a-f][0-9a-f])")
_ESCAPED_BYTES = range(0xDC80, 0xDD00)
_NOTABLE_RANGE = Fraction(1, 2)


def _escape(character: str) -> str:
    if ord(character) in _ESCAPED_BYTES:
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def valid_text(text: str) -> str:
    """Spell each byte that is not UTF-8 as `\\xNN`."""
    return text if text.isascii() else _SURROGATE.sub(lambda found: _escape(found[0]), text)


def raw_text(text: str) -> str:
    """Undoes `valid_text`."""
    return _SPELLED.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), text) if "\\" in text else text


def printable(text: str) -> str:
    """One line of visible characters: line breaks, escape codes and the like are spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def percent_number(part: int, whole: int, places: int) -> float | None:
    """None when there is nothing to measure."""
    scale: int = 10**places
    return 100 * scale * part // whole / scale if whole else None


def places_for(*limits: Decimal | None) -> int:
    """The decimals that a figure needs to show on which side of these limits it lies."""
    return max([1, *(len(f"{limit:f}".partition(".")[2]) for limit in limits if limit is not None)])


def decimal_text(value: Fraction, places: int) -> str:
    return _scaled_text(value.numerator * 10**places // value.denominator, places)


def points_text(change: Fraction, places: int, limit: Decimal | None = None) -> str:
    """Its size rounds down, as that of each loss does, so that both agree where they are the same.

    It gets more decimals where it would read as nothing, or as within a limit that it exceeds.
    """
    floor = Fraction(limit) if limit is not None and -change > limit else 0
    while change and int(abs(change) * 10**places) <= floor * 10**places:
        places += 1
    return "-+"[change >= 0] + decimal_text(abs(change), places)


def _scaled_text(scaled: int, places: int) -> str:
    units, decimals = divmod(abs(scaled), 10**places)
    return ("-" if scaled < 0 else "") + (f"{units}.{decimals:0{places}}" if places else str(units))


def percent_text(value: Fraction | None, places: int = 1) -> str:
    return "-" if value is None else decimal_text(value, places) + "%"


def is_wide(lowest: Fraction, highest: Fraction) -> bool:
    """Whether a range is worth showing beside its figure."""
    return highest - lowest >= _NOTABLE_RANGE


def range_text(lowest: Fraction, highest: Fraction, places: int = 1) -> str:
    return f"{percent_text(lowest, places)} to {percent_text(highest, places)}"


def percent_share(percent: Fraction, places: int = 1) -> str:
    return share_text(percent.numerator, 100 * percent.denominator, places)


def share_text(part: int, whole: int, places: int = 1) -> str:
    """A part that is there never reads as zero."""
    if not whole:
        return "-"
    steps = 100 * 10**places * part // whole
    return f"<{_scaled_text(1, places)}%" if part > 0 and not steps else f"{_scaled_text(steps, places)}%"
