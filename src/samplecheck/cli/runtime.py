"""What surrounds the work of every command: the progress bar and the note on speed."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

PROGRESS_DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.1


def is_compiled() -> bool:
    spec = find_spec("samplecheck.model.tables")
    return not (spec and spec.origin and spec.origin.endswith(".py"))


@contextmanager
def working() -> Iterator[Callable[[int, int], None] | None]:
    """Wrap a command's reading and analysis. Gives the `progress` callback, if anyone can see a bar."""
    from samplecheck.cli.output import tell, view_of
    from samplecheck.reports.messages import message

    if not is_compiled():
        text = "running interpreted, which is slow on large files; install again with a C compiler at hand"
        tell(message(view_of(sys.stderr), "note", text))
    if not (sys.stderr and sys.stderr.isatty()):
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
