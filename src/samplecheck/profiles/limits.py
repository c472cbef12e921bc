"""Limits on the counts and the nesting that a binary profile states."""

from typing import Final

from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.model.profile import MAX_INLINE_DEPTH, unsigned

MAX_TABLE_ENTRIES: Final = 1 << 24


def table_size(cursor: Cursor, count: i64, smallest_entry: i64) -> i64:
    """Refuse a count that the rest of the data cannot hold, before anything is allocated for it."""
    if count < 0 or count > MAX_TABLE_ENTRIES:
        raise cursor.error(f"a table has {unsigned(count)} entries, above the limit of {MAX_TABLE_ENTRIES}")
    if count * smallest_entry > cursor.remaining():
        raise cursor.error(f"a table has {count} entries, more than the remaining data can hold")
    return count


def check_depth(cursor: Cursor, depth: i64) -> None:
    if depth > MAX_INLINE_DEPTH:
        raise cursor.error(f"inlined calls nest more than {MAX_INLINE_DEPTH} deep")
