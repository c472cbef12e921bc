"""Files that are read whole. A profile can also come from standard input, and out of any compression."""

import io
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from samplecheck.errors import SamplecheckError
from samplecheck.files.compression import Readable, decompressing
from samplecheck.files.kinds import HEAD_SIZE, FileKind, FileRole, identify, read_head
from samplecheck.files.runs import this_run

STDIN = "-"

# For data whose size the file system does not vouch for: pipes, and whatever is decompressed.
MAX_EXPANDED_SIZE = 1 << 30
MAX_WRAPPERS = 4

_CHUNK_SIZE = 1 << 20


class Source(NamedTuple):
    kind: FileKind
    data: bytes
    wrappers: tuple[str, ...]


def display_path(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def note_input(path: str) -> None:
    """Keep the file from being overwritten. `-` is whichever file is on standard input."""
    this_run().inputs.add("/dev/stdin" if path == STDIN else path)


def read_whole(path: str, what: str, remedy: str, limit: int = -1) -> bytes:
    note_input(path)
    try:
        with Path(path).open("rb") as stream:
            return stream.read(limit)
    except OSError as error:
        raise SamplecheckError(f"cannot read {what}: {error.strerror}", remedy=remedy, path=path) from None


def load(path: str) -> Source:
    """Anything but a profile or unknown text is refused on its first bytes, before the rest is read."""
    note_input(path)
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
    while kind.role is FileRole.WRAPPER:
        if len(wrappers) == MAX_WRAPPERS:
            raise kind.refusal(display_path(path), FileRole.PROFILE)
        wrappers.append(kind.name.lower())
        with decompressing(kind, io.BytesIO(data), display_path(path)) as stream:
            kind, data = _read_stream(stream, display_path(path))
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
        kind = _accepted_kind(_head(file), path)
        file.seek(0)
        return kind, file.readall()


def _read_stream(stream: Readable, path: str) -> tuple[FileKind, bytes]:
    chunk = _head(stream)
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


def _head(stream: Readable) -> bytes:
    return read_head(iter(partial(stream.read, HEAD_SIZE), b""))


def _accepted_kind(head: bytes, path: str) -> FileKind:
    kind = identify(head)
    if kind.role not in (FileRole.PROFILE, FileRole.WRAPPER) and kind is not FileKind.TEXT:
        raise kind.refusal(path, FileRole.PROFILE)
    return kind
