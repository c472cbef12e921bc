"""Files that are written whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

_OPEN_FILES = ("/dev/stderr", "/dev/fd/", "/proc/")
_PIECES_PER_WRITE = 64


def encoded(text: Iterable[str], encoding: str) -> Iterator[bytes]:
    pieces = iter([text] if isinstance(text, str) else text)
    while batch := list(islice(pieces, _PIECES_PER_WRITE)):
        yield "".join(batch).encode(encoding, "backslashreplace")


def write_file(path: str, text: Iterable[str]) -> None:
    content = encoded(text, "utf-8")
    file = Path(path)
    if path.startswith(_OPEN_FILES) or (file.exists() and not file.is_file()):
        with file.open("ab") as stream:
            stream.writelines(content)
        return
    file = Path(os.path.realpath(file))
    temporary = file.with_name(f".samplecheck-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            stream.writelines(content)
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)
    finally:
        temporary.unlink(missing_ok=True)
