"""How every command calls the library: with its options, a progress bar and as many processes as pay off."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from inspect import signature
from itertools import accumulate, chain
from pathlib import Path
from typing import TypeVar

import typer

from samplecheck.cli import options
from samplecheck.errors import WorkerError

# Interpreted loops add about a second for each megabyte of profile and binary (measured on 1.7 to 4.3 MB).
LARGE_INPUT_BYTES = 1_000_000
PROGRESS_DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
# Below this, starting workers and merging their results costs what they save. Each takes memory of its own.
PARALLEL_BYTES = 64 << 20
MOST_JOBS = 4

_Result = TypeVar("_Result")


def is_compiled() -> bool:
    spec = find_spec("samplecheck.model.tables")
    return not (spec and spec.origin and spec.origin.endswith(".py"))


def _sizes(paths: Iterable[str]) -> Iterator[int]:
    """Of the files, and of all files below the directories. What cannot be read is the readers' to report."""
    for path in paths:
        below = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        for file in chain([Path(path)], below):
            with suppress(OSError, ValueError):
                yield file.stat().st_size


def _are_large(paths: Iterable[str], size: int) -> bool:
    return any(total >= size for total in accumulate(_sizes(paths)))


def call_library(ctx: typer.Context, function: Callable[..., _Result], **more: object) -> _Result:
    """Call a function of `api`. Each parameter that is not in `more` gets the command's of that name.

    Without `--jobs`, the work gets several CPUs if the targets are large.
    """
    names = signature(function).parameters
    with _working(options.input_paths(ctx)) as progress:
        work = partial(function, **options.keywords(ctx, names) | more)
        work = partial(work, progress=progress) if "progress" in names else work
        # A pipe cannot be read a second time, after a worker has died.
        files = [
            ctx.params.get("profile") or ctx.params.get("recording", ""),
            *(ctx.params.get("recent") or ()),
        ]
        is_free = options.is_default(ctx, "jobs") and all(map(os.path.isfile, files))
        if is_free and _are_large(ctx.params["targets"] or (), PARALLEL_BYTES):
            from samplecheck.api.inputs import usable_cpus

            with suppress(WorkerError):
                return work(jobs=min(usable_cpus(), MOST_JOBS))
        return work()


@contextmanager
def _working(inputs: Iterable[str]) -> Iterator[Callable[[int, int], None] | None]:
    """Gives the `progress` callback, if anyone can see a bar."""
    from samplecheck.cli.output import tell, view_of
    from samplecheck.reports.messages import message

    if not is_compiled() and _are_large(inputs, LARGE_INPUT_BYTES):
        text = "running interpreted, which is slow on large files; install again with a C compiler at hand"
        tell(message(view_of(sys.stderr), "note", text))
    if not sys.stderr.isatty():
        yield None
        return
    bar = _Bar()
    bar.start()
    try:
        yield bar.update
    finally:
        bar.finished.set()
        bar.join()


class _Bar(threading.Thread):
    """Shows itself only once the work has taken a second, and leaves nothing behind."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self._progress = (0, 0)

    def update(self, done: int, total: int) -> None:
        self._progress = (done, total)

    def run(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are the main thread's
        if self.finished.wait(PROGRESS_DELAY_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            reading = bar.add_task("Reading targets", visible=False)
            other = bar.add_task("Working", total=None)
            while not self.finished.is_set():
                done, total = self._progress
                bar.update(reading, completed=done, total=total, visible=done < total)
                bar.update(other, visible=done >= total, refresh=True)
                self.finished.wait(_REDRAW_SECONDS)
