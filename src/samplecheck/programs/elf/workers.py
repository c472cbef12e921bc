"""Spreads work over forked processes, which inherit the open files and all that has been read."""

import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from samplecheck.errors import SamplecheckError
from samplecheck.programs.options import ReadOptions

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# In a worker, the function that it runs. It is inherited, so it need not be picklable.
_work: Callable[[Any], Any]


def in_workers(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], options: ReadOptions
) -> Iterator[_Result]:
    """The results, in the order of the tasks.

    They come back in files: the pool waits for ever if a worker dies halfway through a long message.
    """
    workers = min(options.jobs, len(tasks))
    try:
        with TemporaryDirectory(prefix="samplecheck-") as directory:
            files = [Path(directory, str(number)) for number in range(len(tasks))]
            pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (work,))
            try:
                finished = pool.map(_run, tasks, files)
                if options.meanwhile:
                    options.meanwhile()
                for file in finished:
                    result = pickle.loads(file.read_bytes())
                    file.unlink()
                    yield result
            finally:
                pool.shutdown(cancel_futures=True)
    except (BrokenExecutor, OSError) as error:
        raise SamplecheckError(
            f"a worker process could not start, was killed or had no room for its result ({error})",
            remedy="run with `--jobs 1`",
        ) from None


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches every process; only the parent answers


def _run(task: Any, file: Path) -> Path:
    file.write_bytes(pickle.dumps(_work(task)))
    return file
