"""The errors that reach the user. Each has an input, a position, a cause and a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class SamplecheckError(Exception):
    """samplecheck cannot give an answer. The command line prints it and exits with 2."""

    def __init__(
        self, cause: str, *, remedy: str, path: str | None = None, position: str | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.path = path
        self.position = position

    def __str__(self) -> str:
        return ": ".join(part for part in (self.path, self.position, self.cause) if part)


class WorkerError(SamplecheckError):
    """The machine would not run a further process. The same work may succeed in one."""


class MalformedError(Exception):
    """Raised by loops over bytes, which know the position but not the file or the remedy.

    The reader that called the loop turns it into a `SamplecheckError`.
    """

    def __init__(self, cause: str, position: str) -> None:
        super().__init__(cause, position)
        self.cause = cause
        self.position = position

    def __str__(self) -> str:
        return f"{self.position}: {self.cause}"

    def in_file(self, path: str, remedy: str) -> SamplecheckError:
        return SamplecheckError(self.cause, remedy=remedy, path=path, position=self.position)


@contextmanager
def reading(path: str, remedy: str) -> Iterator[None]:
    """Gives a `MalformedError` its file and its remedy."""
    try:
        yield
    except MalformedError as error:
        raise error.in_file(path, remedy) from None
