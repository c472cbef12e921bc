"""Files that are written whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from samplecheck.errors import SamplecheckError

_OPEN_FILES = ("/dev/stderr", "/dev/fd/", "/proc/")
_PIECES_PER_WRITE = 64


def encoded(text: Iterable[str], encoding: str) -> Iterator[bytes]:
    pieces = iter([text] if isinstance(text, str) else text)
    while batch := list(islice(pieces, _PIECES_PER_WRITE)):
        yield "".join(batch).encode(encoding, "backslashreplace")


def require_writable_path(path: str, inputs: Iterable[str | None], what: str) -> None:
    """`what` is to be written there, as in "report"."""
    remedy = f"name another file for the {what}"
    if not path:
        raise SamplecheckError(f"the name of the {what}'s file is empty", remedy=remedy)
    file = Path(path)
    with suppress(OSError):
        if file.is_dir() or path.endswith(os.sep):
            raise SamplecheckError("this is a directory", remedy=remedy, path=path)
        if not file.parent.is_dir():
            raise SamplecheckError("its directory does not exist", remedy=f"create {file.parent}", path=path)
    for other in filter(None, inputs):
        # A member of an archive goes by `lib.a(member.o)`.
        for name in {other, other.partition("(")[0]}:
            with suppress(OSError):
                if file.is_file() and file.samefile("/dev/stdin" if name == "-" else name):
                    raise SamplecheckError(f"the {what} would overwrite an input", remedy=remedy, path=path)


@contextmanager
def writing(path: str, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "check the permissions and the free space there"
        raise SamplecheckError(
            f"cannot write the {what}: {error.strerror}", remedy=remedy, path=path
        ) from None


def write_file(path: str, content: Iterable[bytes]) -> None:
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
