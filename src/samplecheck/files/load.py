"""Files that are read whole: profiles, baselines, patches and settings.

All but the last can be compressed, or come from standard input.
"""

import io
import os
import sys
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from samplecheck.errors import SamplecheckError, reading
from samplecheck.files.access import CHUNK_SIZE, TargetFile, open_file, spooled
from samplecheck.files.collect import kind_of
from samplecheck.files.compression import Readable, decompressing
from samplecheck.files.kinds import HEAD_SIZE, FileKind, FileRole, identify, read_head
from samplecheck.files.runs import this_run
from samplecheck.files.text import decode_text

STDIN = "-"

# For data whose size the file system does not vouch for: pipes, and whatever is decompressed.
MAX_EXPANDED_SIZE = 1 << 30
MAX_WRAPPERS = 4


class Source(NamedTuple):
    kind: FileKind
    data: bytes
    wrappers: tuple[str, ...]
    recording: TargetFile | None = None
    """In place of the data, since it may be too large to be read whole."""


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
    """Anything but a profile, a recording or unknown text is refused on its first bytes."""
    note_input(path)
    shown = display_path(path)
    try:
        kind, data = _read_file(path)
    except IsADirectoryError:
        remedy = "name the profile file first, then the programs or their directories"
        raise SamplecheckError(
            "this is a directory, not a sample profile", remedy=remedy, path=path
        ) from None
    except OSError as error:
        cause = f"cannot read the profile: {error.strerror or error}"
        remedy = "check the path and its permissions; the profile is the first argument"
        raise SamplecheckError(cause, remedy=remedy, path=shown) from None

    wrappers: list[str] = []
    while kind.role is FileRole.WRAPPER and isinstance(data, bytes):
        if len(wrappers) == MAX_WRAPPERS:
            raise kind.refusal(shown, FileRole.PROFILE)
        wrappers.append(kind.name.lower())
        with decompressing(kind, io.BytesIO(data), shown) as stream:
            kind, data = _read_stream(stream, shown)
    return Source(kind, data, tuple(wrappers)) if isinstance(data, bytes) else Source(kind, b"", (), data)


def _standard_input(what: str, remedy: str) -> BinaryIO:
    if sys.stdin is None or sys.stdin.isatty():
        raise SamplecheckError(
            f"`-` reads {what} from standard input, but nothing is piped in", remedy=remedy
        )
    return sys.stdin.buffer


def _read_file(path: str) -> tuple[FileKind, bytes | TargetFile]:
    if path == STDIN:
        stdin = _standard_input("the profile", "pipe a profile in, or name its file")
        return _read_stream(stdin, display_path(path))
    if Path(inner := recording_in(path)).is_file() and kind_of(inner) is FileKind.PERF_DATA:
        return FileKind.PERF_DATA, open_file(inner).unwrapped()
    if not Path(path).is_file():
        with Path(path).open("rb") as stream:
            return _read_stream(stream, path)
    with Path(path).open("rb", buffering=0) as file:
        kind = _accepted_kind(_head(file), path)
        file.seek(0)
        return kind, file.readall()


def _read_stream(stream: Readable, path: str) -> tuple[FileKind, bytes | TargetFile]:
    chunk = _head(stream)
    if identify(chunk) is FileKind.PERF_DATA:
        return FileKind.PERF_DATA, spooled(path, chain([chunk], iter(partial(stream.read, CHUNK_SIZE), b"")))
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
        chunk = stream.read(CHUNK_SIZE)
    return kind, whole.getvalue()


def _head(stream: Readable) -> bytes:
    return read_head(iter(partial(stream.read, HEAD_SIZE), b""))


def _accepted_kind(head: bytes, path: str) -> FileKind:
    kind = identify(head)
    if kind.role not in (FileRole.PROFILE, FileRole.WRAPPER) and kind is not FileKind.TEXT:
        raise kind.refusal(path, FileRole.PROFILE)
    return kind


def recording_in(path: str) -> str:
    """`perf record --threads` and `--kcore` write a directory, with the header in a file of this name."""
    inside = os.fspath(Path(path, "data"))
    return inside if os.path.isfile(inside) else path  # noqa: PTH113 (it never raises)


def load_baseline(file: str | os.PathLike[str]) -> tuple[str, str | bytes]:
    """Its path, for messages, and its content. Ours are ASCII, and decoding 80 MB would take 0.1 s."""
    path = os.fspath(file)
    remedy = "write the baseline with `samplecheck --no-config --format json --output FILE PROFILE TARGET`"
    data = _load_document(path, "the baseline", remedy)
    return display_path(path), data if data.isascii() else _decoded(data, path, remedy)


def load_text(path: str, what: str, remedy: str) -> str:
    return _decoded(_load_document(path, what, remedy), path, remedy)


def _load_document(path: str, what: str, remedy: str) -> bytes:
    """It may be compressed, and `-` is standard input."""
    shown = display_path(path)
    if path != STDIN:
        data = read_whole(path, what, remedy, MAX_EXPANDED_SIZE + 1)
    else:
        data = _standard_input(what, remedy).read(MAX_EXPANDED_SIZE + 1)
    if (kind := identify(data)).role is FileRole.WRAPPER:
        with decompressing(kind, io.BytesIO(data), shown) as stream:
            data = stream.read(MAX_EXPANDED_SIZE + 1)
    if len(data) > MAX_EXPANDED_SIZE:
        cause = f"{what} exceeds the limit of {MAX_EXPANDED_SIZE >> 20} MiB"
        raise SamplecheckError(cause, remedy=remedy, path=shown)
    return data


def _decoded(data: bytes, path: str, remedy: str) -> str:
    with reading(display_path(path), remedy):
        return decode_text(data)
