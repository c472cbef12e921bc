"""Spreads work over forked processes, which inherit the open files and all that has been read."""

import os
import pickle
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from tempfile import TemporaryFile
from threading import Thread
from typing import TypeVar

from samplecheck.errors import WorkerError
from samplecheck.files.runs import this_run
from samplecheck.programs.options import ReadOptions

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_Extent = tuple[int, int]
"""The size and the offset of a result."""

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WAKING_SECONDS = 0.2

# In a worker, what it does with the number of a task. It is inherited, so it need not be picklable.
_work: Callable[[int], _Extent]


def in_workers(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], options: ReadOptions
) -> Iterator[_Result]:
    """The results, in the order of the tasks. The workers end with the run, or with this process."""
    return this_run().ending.enter_context(closing(_results(work, tasks, options)))


def _results(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], options: ReadOptions
) -> Generator[_Result, None, None]:
    """They come back in a file: the pool waits for ever if a worker dies halfway through a long message.

    The file has no name, so no kill can leave it behind.
    """
    context = get_context("fork")
    inputs = this_run().inputs

    def deliver(number: int) -> _Extent:
        inputs.clear()  # the parent has those from before
        data = pickle.dumps((work(tasks[number]), inputs))
        with turn:
            offset = results.seek(0, os.SEEK_END)
            results.write(data)
            results.flush()
        return len(data), offset

    try:
        turn = context.Lock()
        stopped, stop = context.Pipe(duplex=False)
        workers = min(options.jobs, len(tasks))
        with (
            stopped,
            stop,
            TemporaryFile() as results,
            ProcessPoolExecutor(workers, context, _start, (deliver, stopped)) as pool,
        ):
            try:
                with _signals_held():
                    futures = [pool.submit(_run, number) for number in range(len(tasks))]
                if options.meanwhile:
                    options.meanwhile()
                for future in futures:
                    result, read = pickle.loads(os.pread(results.fileno(), *_awaited(future)))
                    inputs.update(read)
                    yield result
            except BaseException:
                stop.send_bytes(b"")  # or the pool would finish its tasks first
                raise
    except (BrokenExecutor, OSError) as error:
        raise WorkerError(
            f"a worker process could not start, was killed or had no room for its result ({error})",
            remedy="run with `--jobs 1`",
        ) from None


def _awaited(future: Future[_Extent]) -> _Extent:
    """Python answers a signal that comes just before a wait only once that wait is over."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_WAKING_SECONDS)
    return future.result()


@contextmanager
def _signals_held() -> Iterator[None]:
    """Python drops an exception that a signal raises in one of its hooks around `fork`."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(work: Callable[[int], _Extent], stopped: Connection) -> None:
    global _work
    _work = work
    # Ctrl-C and the like can reach every process, and only the parent answers.
    for number in _ENDING_SIGNALS:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING_SIGNALS)
    Thread(target=_end_with_parent, args=(stopped,), daemon=True).start()


def _end_with_parent(stopped: Connection) -> None:
    parent = parent_process()
    assert parent
    wait([stopped, parent.sentinel])
    os._exit(0)


def _run(number: int) -> _Extent:
    return _work(number)
