"""Compressed streams, read in pieces so that the caller can stop at its own limit."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from mypy_extensions import i64

from samplecheck.errors import SamplecheckError
from samplecheck.files.cursor import Cursor
from samplecheck.files.kinds import FileKind

# zstandard cannot bound its output, so its input comes in pieces that expand to 128 MiB at most.
_ZSTD_PIECE_SIZE = 4096


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@contextmanager
def decompressing(kind: FileKind, stream: Readable, path: str) -> Iterator[Readable]:
    """`kind` is a wrapper. Damage that shows while the result is read becomes a `SamplecheckError`."""
    import bz2
    import gzip
    import lzma
    import zlib

    openers: dict[FileKind, Callable[..., Readable]] = {
        FileKind.GZIP: gzip.open,
        FileKind.XZ: lzma.open,
        FileKind.BZIP2: bz2.open,
        FileKind.ZSTD: _ZstdReader,
    }
    try:
        yield openers[kind](stream)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        problem = "cut off" if isinstance(error, EOFError) else f"damaged ({error})"
        raise SamplecheckError(
            f"the {kind.name.lower()} data is {problem}", remedy="copy or download it again", path=path
        ) from None


class _ZstdReader:
    """zstandard's own stream reader takes a cut-off frame for the end of the file."""

    def __init__(self, stream: Readable) -> None:
        import zstandard

        self._stream = stream
        self._damaged = zstandard.ZstdError
        self._decompressor = zstandard.ZstdDecompressor()
        self._frame = self._decompressor.decompressobj()

    def read(self, size: int) -> bytes:
        """At least `size` bytes, or all that is left."""
        output = bytearray()
        while len(output) < size:
            next_frame = self._frame.unused_data if self._frame.eof else b""
            piece = next_frame or self._stream.read(_ZSTD_PIECE_SIZE)
            if self._frame.eof:
                if not piece:
                    break
                self._frame = self._decompressor.decompressobj()
            elif not piece:
                raise EOFError
            try:
                output += self._frame.decompress(piece)
            except self._damaged as error:
                raise OSError(error) from None
        return bytes(output)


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
