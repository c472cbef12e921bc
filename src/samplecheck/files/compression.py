"""Compressed streams, read in pieces so that the caller can stop at its own limit."""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Protocol

from mypy_extensions import i64

from samplecheck.errors import SamplecheckError
from samplecheck.files.cursor import Cursor
from samplecheck.files.kinds import FileKind

_GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS
_CHUNK_SIZE = 1 << 20
_XZ_PRESET = 2  # the default of 6 needs 94 MiB


class _Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@contextmanager
def decompressing(kind: FileKind, stream: Readable, path: str) -> Iterator[Readable]:
    """`kind` is a wrapper. Damage that shows while the result is read becomes a `SamplecheckError`."""
    import bz2
    import gzip
    import lzma

    zstd = _zstd()
    openers: dict[FileKind, Callable[..., Readable]] = {
        FileKind.GZIP: gzip.open,
        FileKind.XZ: lzma.open,
        FileKind.BZIP2: bz2.open,
        FileKind.ZSTD: zstd.open,
    }
    try:
        yield openers[kind](stream)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        problem = "cut off" if isinstance(error, EOFError) else f"damaged ({error})"
        raise SamplecheckError(
            f"the {kind.name.lower()} data is {problem}", remedy="copy or download it again", path=path
        ) from None


def compressing(kind: FileKind, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """`kind` is a wrapper. The result holds no time and no file name."""
    import bz2
    import lzma

    zstd = _zstd()
    compressors: dict[FileKind, Callable[[], _Compressor]] = {
        FileKind.GZIP: lambda: zlib.compressobj(wbits=_GZIP_WINDOW_BITS),
        FileKind.XZ: lambda: lzma.LZMACompressor(preset=_XZ_PRESET),
        FileKind.BZIP2: bz2.BZ2Compressor,
        FileKind.ZSTD: zstd.ZstdCompressor,
    }
    compressor = compressors[kind]()
    yield from map(compressor.compress, pieces)
    yield compressor.flush()


class ZstdStream:
    """For data that arrives in pieces, and whose last frame need not be closed."""

    def __init__(self) -> None:
        self._frame = _zstd().ZstdDecompressor()

    def expand(self, piece: bytes, error: Callable[[str], Exception]) -> Iterator[bytes]:
        while piece or not self._frame.needs_input:
            try:
                chunk, piece = self._frame.decompress(piece, _CHUNK_SIZE), b""
            except _zstd().ZstdError as damage:
                raise error(f"the zstd data is damaged ({damage})") from None
            if self._frame.eof:
                piece, self._frame = self._frame.unused_data, _zstd().ZstdDecompressor()
            yield chunk


def _zstd() -> ModuleType:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def inflate_pieces(pieces: Iterable[bytes], size: int, error: Callable[[str], Exception]) -> Iterator[bytes]:
    """Exactly `size` bytes out of zlib data, or `error`. The caller has held `size` against its limit."""
    stream, left = zlib.decompressobj(), size
    for piece in pieces:
        try:
            chunk = stream.decompress(piece, left + 1)
        except zlib.error as damage:
            raise error(f"the zlib data is damaged ({damage})") from None
        left -= len(chunk)
        if left < 0:
            break
        yield chunk
        if stream.eof:
            break
    if left or not stream.eof:
        raise error(f"the zlib data does not expand to the stated {size} bytes")


def inflate(cursor: Cursor, stored_size: i64, size: int) -> bytes:
    return b"".join(inflate_pieces([cursor.take(stored_size)], size, cursor.error))
