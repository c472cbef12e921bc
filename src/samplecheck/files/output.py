"""Files that are written whole or not at all, and never over an input."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.files.load import note_input
from samplecheck.files.runs import this_run

_OPEN_FILES = ("/dev/stderr", "/dev/fd/", "/proc/")
_PIECES_PER_WRITE = 64
# The temporary files that wait to take their places.
_held: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("held", default=None)


def encoded(text: Iterable[str], encoding: str) -> Iterator[bytes]:
    pieces = iter([text] if isinstance(text, str) else text)
    while batch := list(islice(pieces, _PIECES_PER_WRITE)):
        yield "".join(batch).encode(encoding, "backslashreplace")


def require_writable_path(path: str, inputs: Iterable[str | None], what: str) -> None:
    """`what` is to be written there, as in "report". The `inputs` that are known early save the wait."""
    remedy = f"name another file for the {what}"
    if not path:
        raise SamplecheckError(f"the name of the {what}'s file is empty", remedy=remedy)
    file = Path(path)
    with suppress(OSError):
        if file.is_dir() or path.endswith(os.sep):
            raise SamplecheckError("this is a directory", remedy=remedy, path=path)
        if not file.parent.is_dir():
            raise SamplecheckError("its directory does not exist", remedy=f"create {file.parent}", path=path)
    for known in filter(None, inputs):
        note_input(known)
    this_run().outputs[path] = what
    _refuse_overwriting()


def _refuse_overwriting() -> None:
    run = this_run()
    existing = {identity: path for path in run.outputs if (identity := _identity(path))}
    for known in run.inputs if existing else ():
        if (identity := _identity(known)) in existing:
            path = existing[identity]
            raise SamplecheckError(
                f"the {run.outputs[path]} would overwrite an input" + f", {known}" * (known != path),
                remedy=f"name another file for the {run.outputs[path]}",
                path=path,
            )


def _identity(path: str) -> tuple[int, int] | None:
    """What all names of a regular file have in common."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


@contextmanager
def writing(path: str, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "check the permissions and the free space there"
        raise SamplecheckError(
            f"cannot write the {what}: {error.strerror}", remedy=remedy, path=path
        ) from None


@contextmanager
def all_or_none() -> Iterator[list[tuple[Path, Path]]]:
    """The files that are written within take their places only at the end, and none does after an error."""
    if (outer := _held.get()) is not None:
        yield outer
        return
    held: list[tuple[Path, Path]] = []
    token = _held.set(held)
    try:
        yield held
        for temporary, file in held:
            with writing(str(file), "output"):
                temporary.replace(file)
    finally:
        _held.reset(token)
        for temporary, _ in held:
            temporary.unlink(missing_ok=True)


def write_file(path: str, content: Iterable[bytes]) -> None:
    """Writes nothing if this or a later output of the run is one of its inputs."""
    outputs = this_run().outputs
    outputs.setdefault(path, "output")
    file = Path(path)
    if path.startswith(_OPEN_FILES) or (file.exists() and not file.is_file()):
        _refuse_overwriting()
        with file.open("ab") as stream:
            stream.writelines(content)
    else:
        file = Path(os.path.realpath(file))
        temporary = file.with_name(f".samplecheck-{os.urandom(6).hex()}.tmp")
        with all_or_none() as held:
            held.append((temporary, file))
            with temporary.open("xb") as stream:
                stream.writelines(content)
            _refuse_overwriting()  # only now, since making the content can read more
            if file.exists():
                shutil.copymode(file, temporary)
    del outputs[path]
