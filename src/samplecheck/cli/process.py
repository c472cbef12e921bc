"""How the process ends: its exit status, signals, and standard streams that cannot be written."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, TextIO

from samplecheck.errors import SamplecheckError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ExitStatus(IntEnum):
    PASS = 0
    FAIL = 1
    ERROR = 2
    """Bad usage, bad input, or no way to judge."""


def status_of(verdict: str, exit_zero: bool) -> ExitStatus:
    if verdict == "unknown":
        return ExitStatus.ERROR
    return ExitStatus.FAIL if verdict == "fail" and not exit_zero else ExitStatus.PASS


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A request to end removes temporary files and the progress bar, as Ctrl-C does."""
    with ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:  # `nohup` has it ignored
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


def guard_streams() -> None:
    """Whoever writes, output that is lost becomes an error, and a message that is lost changes nothing."""
    if sys.stdout is sys.__stdout__:
        sys.stdout = _guarded(sys.stdout, is_needed=True)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _guarded(sys.stderr, is_needed=False)


def _guarded(stream: TextIO | None, is_needed: bool) -> TextIO:
    # A closed stream gets a descriptor that refuses writes, so that no other file takes its number.
    number = stream.fileno() if stream else os.open(os.devnull, os.O_RDONLY)
    buffer = io.BufferedWriter(_Outlet(number, is_needed))
    return io.TextIOWrapper(
        buffer, stream.encoding if stream else None, "backslashreplace", line_buffering=True
    )


class _Outlet(io.FileIO):
    def __init__(self, number: int, is_needed: bool) -> None:
        super().__init__(number, "w", closefd=False)
        self._is_needed = is_needed

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            # Python flushes once more at exit, and would change the exit status if that failed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            # If the reader has seen enough, the verdict still decides the exit status.
            if self._is_needed and not isinstance(error, BrokenPipeError):
                raise SamplecheckError(
                    f"cannot write to it: {error.strerror}",
                    remedy="leave it open, and send it to a pipe or to a file system with free space",
                    path="standard output",
                ) from None
            return self.write(data)
