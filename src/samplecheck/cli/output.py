"""Where reports go: standard output, or files that are written whole or not at all."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from samplecheck.errors import SamplecheckError
from samplecheck.files.output import encoded, write_file
from samplecheck.reports.terminal import View

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
# Lines for a log can be mixed. Any other format must have its stream to itself.
_LOG_FORMATS = {"table", "github"}
_NARROWEST_TERMINAL = 40


@dataclass(frozen=True, slots=True)
class Destination:
    format: str
    path: str | None
    """None for standard output."""


def plan_reports(
    formats: Sequence[str] | None, output: str | None, known: Sequence[str], inputs: Iterable[str | None]
) -> list[Destination]:
    """Read `--format` and `--output`, and refuse what cannot work before any time is spent."""
    requests = [request.partition(":") for request in dict.fromkeys(formats or ())]
    if all(separator and (output or file not in _STANDARD_OUTPUT) for _, separator, file in requests):
        requests.append(("table", "", ""))
    plan = []
    for format, separator, file in requests:
        if format not in known:
            raise SamplecheckError(f"there is no format '{format}'", remedy=f"choose from {', '.join(known)}")
        path = file if separator else output
        plan.append(Destination(format, None if path in _STANDARD_OUTPUT else path))
    _refuse_sharing(plan)
    readable = [path for path in inputs if path]
    for destination in plan:
        if destination.path is not None:
            _refuse_unwritable(destination.path, readable)
    return plan


def _refuse_sharing(plan: list[Destination]) -> None:
    sharers: dict[str | None, list[str]] = {}
    for destination in plan:
        place = destination.path and os.path.realpath(destination.path)
        sharers.setdefault(place, []).append(destination.format)
    for path, formats in sharers.items():
        can_mix = path == os.devnull or (path is None and _LOG_FORMATS.issuperset(formats))
        if len(formats) > 1 and not can_mix:
            raise SamplecheckError(
                f"{' and '.join(formats)} would be mixed in {path or 'standard output'}",
                remedy=f"give each its own file, as in --format {formats[-1]}:FILE",
            )


def _refuse_unwritable(path: str, inputs: list[str]) -> None:
    remedy = "name another file for the report"
    if not path:
        raise SamplecheckError("the name of the report's file is empty", remedy=remedy)
    file = Path(path)
    with suppress(OSError):
        if file.is_dir():
            raise SamplecheckError("this is a directory", remedy=remedy, path=path)
        if not file.parent.is_dir():
            raise SamplecheckError("its directory does not exist", remedy=f"create {file.parent}", path=path)
    for other in inputs:
        with suppress(OSError):
            if file.is_file() and file.samefile("/dev/stdin" if other == "-" else other):
                raise SamplecheckError("the report would overwrite an input", remedy=remedy, path=path)


def write_reports(
    plan: Sequence[Destination], render: Callable[[str, View], Iterable[str]], top: int = 0
) -> None:
    """`render` takes the format, and gives the text or its pieces.

    Files come first, so that a pager cannot hold them up.
    """
    for destination in sorted(plan, key=lambda destination: destination.path is None):
        try:
            if destination.path is None:
                _write_stream(sys.stdout, render(destination.format, view_of(sys.stdout, top)), destination)
            else:
                write_file(destination.path, render(destination.format, View(top)))
        except BrokenPipeError:
            pass  # The reader has seen enough, and the verdict still decides the exit status.
        except OSError as error:
            raise SamplecheckError(
                f"cannot write the report: {error.strerror}",
                remedy="check the permissions and the free space there",
                path=destination.path or "standard output",
            ) from None


def _write_stream(stream: TextIO | None, text: Iterable[str], destination: Destination | None = None) -> None:
    if stream is None:
        return
    # Text for people follows the locale. Formats for programs are UTF-8 wherever they go.
    encoding = stream.encoding if destination is None or destination.format == "table" else "utf-8"
    try:
        stream.buffer.writelines(encoded(text, encoding))
        stream.flush()
    except OSError:
        # Python flushes once more at exit, and would change the exit status if that failed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def tell(text: str) -> None:
    """Write to standard error, if it is still there."""
    with suppress(OSError):
        _write_stream(sys.stderr, text)


def view_of(stream: TextIO | None, top: int = 0) -> View:
    is_terminal = stream is not None and stream.isatty()
    width = shutil.get_terminal_size((View().width, 0)).columns
    colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return View(top, max(width, _NARROWEST_TERMINAL), colour)
