"""The bytes of a profile: from a file or standard input, and out of any compression."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from samplecheck.errors import SamplecheckError
from samplecheck.model.filekinds import HEAD_SIZE, FileKind, Role, identify

STDIN = "-"

# For data whose size the file system does not vouch for: pipes, and whatever is decompressed.
MAX_EXPANDED_SIZE = 1 << 30
MAX_WRAPPERS = 4

_CHUNK_SIZE = 1 << 20
# zstandard cannot bound its output, so its input comes in pieces that expand to 128 MiB at most.
_ZSTD_PIECE_SIZE = 4096


class Source(NamedTuple):
    kind: FileKind
    data: bytes
    wrappers: tuple[str, ...]


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def display_path(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def load(path: str) -> Source:
    """Anything but a profile or unknown text is refused on its first bytes, before the rest is read."""
    try:
        kind, data = _read_stdin() if path == STDIN else _read_file(path)
    except IsADirectoryError:
        raise SamplecheckError(
            "this is a directory, not a sample profile",
            remedy="name the profile file first, then the programs or their directories",
            path=path,
        ) from None
    except OSError as error:
        raise SamplecheckError(
            f"cannot read the profile: {error.strerror or error}",
            remedy="check the path and its permissions; the profile is the first argument",
            path=display_path(path),
        ) from None

    wrappers: list[str] = []
    while kind.role is Role.WRAPPER:
        if len(wrappers) == MAX_WRAPPERS:
            raise kind.refusal(display_path(path), Role.PROFILE)
        wrappers.append(kind.name.lower())
        kind, data = _decompress(kind, data, display_path(path))
    return Source(kind, data, tuple(wrappers))


def _read_stdin() -> tuple[FileKind, bytes]:
    if sys.stdin is None or sys.stdin.isatty():
        raise SamplecheckError(
            "`-` reads the profile from standard input, but nothing is piped in",
            remedy="pipe a profile in, or name its file",
        )
    return _read_stream(sys.stdin.buffer, display_path(STDIN))


def _read_file(path: str) -> tuple[FileKind, bytes]:
    if not Path(path).is_file():
        with Path(path).open("rb") as stream:
            return _read_stream(stream, path)
    with Path(path).open("rb", buffering=0) as file:
        kind = _accepted_kind(file.read(HEAD_SIZE), path)
        file.seek(0)
        return kind, file.readall()


def _read_stream(stream: _Readable, path: str) -> tuple[FileKind, bytes]:
    chunk = stream.read(HEAD_SIZE)
    kind = _accepted_kind(chunk, path)
    whole = io.BytesIO()
    while chunk:
        if whole.tell() + len(chunk) > MAX_EXPANDED_SIZE:
            raise SamplecheckError(
                f"the profile exceeds {MAX_EXPANDED_SIZE >> 20} MiB, the limit for piped or compressed input",
                remedy="save it as an uncompressed file and pass that",
                path=path,
            )
        whole.write(chunk)
        chunk = stream.read(_CHUNK_SIZE)
    return kind, whole.getvalue()


def _accepted_kind(head: bytes, path: str) -> FileKind:
    kind = identify(head)
    if kind is FileKind.EMPTY and len(head) >= HEAD_SIZE:
        return FileKind.TEXT  # only its start is blank
    if kind.role not in (Role.PROFILE, Role.WRAPPER) and kind is not FileKind.TEXT:
        raise kind.refusal(path, Role.PROFILE)
    return kind


def _decompress(kind: FileKind, data: bytes, path: str) -> tuple[FileKind, bytes]:
    import bz2
    import gzip
    import lzma
    import zlib

    openers: dict[FileKind, Callable[[IO[bytes]], _Readable]] = {
        FileKind.GZIP: gzip.open,
        FileKind.XZ: lzma.open,
        FileKind.BZIP2: bz2.open,
        FileKind.ZSTD: _ZstdReader,
    }
    try:
        return _read_stream(openers[kind](io.BytesIO(data)), path)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        problem = "cut off" if isinstance(error, EOFError) else f"damaged ({error})"
        raise SamplecheckError(
            f"the {kind.name.lower()} data is {problem}", remedy="copy or download it again", path=path
        ) from None


class _ZstdReader:
    """zstandard's own stream reader takes a cut-off frame for the end of the file."""

    def __init__(self, stream: IO[bytes]) -> None:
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
