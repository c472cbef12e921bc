"""What one command, or one call of the library, has read, means to write, and must close at its end."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from samplecheck.errors import SamplecheckError


@dataclass(frozen=True, slots=True)
class RunFiles:
    inputs: set[str] = field(default_factory=set)
    """Whatever opens a file for its content adds the path here, and then no output can replace it."""
    outputs: dict[str, str] = field(default_factory=dict)
    """The paths that are yet to be written, each with what it will hold."""
    ending: ExitStack = field(default_factory=ExitStack)
    kept: list[object] = field(default_factory=list)
    """What lives as long as the outermost run, so that a command need never take it apart."""


_current: ContextVar[RunFiles] = ContextVar("run")


def this_run() -> RunFiles:
    """Outside `one_run`, nothing is remembered."""
    return _current.get(None) or RunFiles()


@contextmanager
def one_run(*, is_apart: bool = False) -> Iterator[None]:
    """Also a decorator. A run inside another closes its own files, and shares the inputs and outputs.

    What a run that `is_apart` has read may be replaced afterwards.
    """
    outer = RunFiles() if is_apart else this_run()
    run = RunFiles(outer.inputs, outer.outputs, kept=outer.kept)
    token = _current.set(run)
    try:
        with run.ending:
            yield
    except FileNotFoundError:
        _require_working_directory()
        raise
    finally:
        _current.reset(token)


def _require_working_directory() -> None:
    try:
        os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        raise SamplecheckError(
            "the working directory has been deleted", remedy="change to a directory that exists"
        ) from None
