"""zlib data whose sizes a file states."""

import zlib

from mypy_extensions import i64

from samplecheck.scan.cursor import Cursor


def inflate(cursor: Cursor, stored_size: i64, size: int) -> bytes:
    """The caller has held `size` against its limit."""
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(cursor.take(stored_size), size + 1)
    except zlib.error as error:
        raise cursor.error(f"the zlib data is damaged ({error})") from None
    if len(data) != size or not stream.eof:
        raise cursor.error(f"the zlib data does not expand to the stated {size} bytes")
    return data
