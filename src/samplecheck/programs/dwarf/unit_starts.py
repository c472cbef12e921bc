"""Where the units of a section start. One damaged length must not hide the units that follow it."""

import re
from typing import Final

from mypy_extensions import i64

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import ABSENT
from samplecheck.programs.dwarf.forms import Encoding

MAX_UNITS: Final = 1 << 22

_SEARCH_WINDOW: Final = 1 << 16
_LONGEST_HEADER: Final = 24


def _header_pattern(version_5: bytes, older_version: bytes) -> re.Pattern[bytes]:
    """A length, then the version and the fields with few legal values, for each width of offsets."""
    forms = [
        b"%b(?:%b[\x01-\x06][\x04\x08]|%b%b[\x04\x08])" % (length, version_5, older_version, offset)
        for length, offset in ((b"....", b"...."), (b"\xff{4}.{8}", b".{8}"))
    ]
    return re.compile(b"(?=%b)" % b"|".join(forms), re.DOTALL)


def find_unit_starts(cursor: Cursor) -> list[int]:
    """A place where a unit should start and none does is listed too, so reading it reports the damage."""
    starts: list[int] = []
    position: i64 = 0
    searched: i64 = 0
    while position < cursor.size:
        end = end_of_unit(cursor, position)
        if end == ABSENT:
            # The fault may be in the length of the unit before this one.
            end = _next_unit(cursor, searched)
            if end > position and not _is_padding(cursor, position, end):
                starts.append(position)
            searched = end + 1
        else:
            starts.append(position)
            searched = position + 1
        if len(starts) > MAX_UNITS:
            raise cursor.error(f"there are more units than the limit of {MAX_UNITS}")
        position = end
    return starts


def end_of_unit(cursor: Cursor, start: i64) -> i64:
    """`ABSENT` if no unit or line table starts there."""
    try:
        cursor.seek(start)
        encoding = Encoding(cursor)
    except MalformedError:
        return ABSENT
    return encoding.end if 2 <= encoding.version <= 5 else ABSENT


def _next_unit(cursor: Cursor, position: i64) -> i64:
    """The first thing that looks like a unit and is followed by another, or else the end of the section."""
    if cursor.big_endian:
        pattern = _header_pattern(b"\x00\x05", b"\x00[\x02-\x04]")
    else:
        pattern = _header_pattern(b"\x05\x00", b"[\x02-\x04]\x00")
    while position < cursor.size:
        cursor.seek(position)
        for found in pattern.finditer(cursor.take(min(_SEARCH_WINDOW + _LONGEST_HEADER, cursor.remaining()))):
            start: i64 = position + found.start()
            end = end_of_unit(cursor, start)
            if end == cursor.size or (end != ABSENT and end_of_unit(cursor, end) != ABSENT):
                return start
        position += _SEARCH_WINDOW
    return cursor.size


def _is_padding(cursor: Cursor, start: i64, end: i64) -> bool:
    """Linkers may align units with zeros."""
    cursor.seek(start)
    return end - start < _LONGEST_HEADER and not any(cursor.take(end - start))
