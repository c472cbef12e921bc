"""Text that is read whole, as people save it: a baseline or a patch."""

import io
import os
import sys

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.compression import decompressing
from samplecheck.files.kinds import FileRole, identify
from samplecheck.files.load import MAX_EXPANDED_SIZE, STDIN, display_path, read_whole
from samplecheck.files.text import decode_text


def load_baseline(file: str | os.PathLike[str]) -> tuple[str, str | bytes]:
    """Its path, for messages, and its content. Ours are ASCII, and decoding 80 MB would take 0.1 s."""
    path = os.fspath(file)
    remedy = "write the baseline with `samplecheck --no-config --format json --output FILE PROFILE TARGET`"
    data = _load(path, "the baseline", remedy)
    return display_path(path), data if data.isascii() else _decoded(data, path, remedy)


def load_text(path: str, what: str, remedy: str) -> str:
    return _decoded(_load(path, what, remedy), path, remedy)


def _load(path: str, what: str, remedy: str) -> bytes:
    """It may be compressed, and `-` is standard input."""
    shown = display_path(path)
    if path != STDIN:
        data = read_whole(path, what, remedy, MAX_EXPANDED_SIZE + 1)
    elif sys.stdin is None or sys.stdin.isatty():
        raise SamplecheckError(
            f"`-` reads {what} from standard input, but nothing is piped in", remedy=remedy
        )
    else:
        data = sys.stdin.buffer.read(MAX_EXPANDED_SIZE + 1)
    if (kind := identify(data)).role is FileRole.WRAPPER:
        with decompressing(kind, io.BytesIO(data), shown) as stream:
            data = stream.read(MAX_EXPANDED_SIZE + 1)
    if len(data) > MAX_EXPANDED_SIZE:
        cause = f"{what} exceeds the limit of {MAX_EXPANDED_SIZE >> 20} MiB"
        raise SamplecheckError(cause, remedy=remedy, path=shown)
    return data


def _decoded(data: bytes, path: str, remedy: str) -> str:
    try:
        return decode_text(data)
    except MalformedError as error:
        raise error.in_file(display_path(path), remedy) from None
