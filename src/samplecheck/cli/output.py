"""Where reports go: standard output, or files that are written whole or not at all."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TextIO

import typer

from samplecheck.cli.options import input_paths, is_default
from samplecheck.cli.process import status_of
from samplecheck.errors import SamplecheckError
from samplecheck.files.output import encoded, require_writable_path, write_file, writing
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.profiles import PROFILE_FORMATS
from samplecheck.reports import FORMATS, messages, render, summary
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult

STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
# Lines for a log can be mixed. Any other format must have its stream to itself.
_LOG_FORMATS = {"table", "github"}
_NARROWEST_TERMINAL = 40


@dataclass(frozen=True, slots=True)
class Destination:
    format: str
    path: str | None
    """None for standard output."""


def plan_reports(ctx: typer.Context, output: str | None) -> list[Destination]:
    """Read `--format`, and refuse what cannot work before any time is spent. `output` is the default file."""
    formats, known = ctx.params["format"], FORMATS[str(ctx.command.name)]
    requests = [request.partition(":") for request in dict.fromkeys(formats or ())]
    if all(separator and (output or file not in STANDARD_OUTPUT) for _, separator, file in requests):
        requests.append(("table", "", ""))
    plan = []
    for format, separator, file in requests:
        if format not in known:
            raise SamplecheckError(f"there is no format '{format}'", remedy=f"choose from {', '.join(known)}")
        path = file if separator else output
        plan.append(Destination(format, None if path in STANDARD_OUTPUT else path))
    _refuse_sharing(plan)
    for destination in plan:
        if destination.path is not None:
            require_writable_path(destination.path, input_paths(ctx), "report")
    return plan


def plan_beside_a_profile(ctx: typer.Context, what: str) -> list[Destination]:
    """For a command whose `--output` is a profile, which gets a lock."""
    if mistaken := set(ctx.params["format"] or ()) & set(PROFILE_FORMATS):
        raise SamplecheckError("--format chooses the report", remedy=f"use --profile-format {min(mistaken)}")
    plan, output = plan_reports(ctx, None), ctx.params["output"]
    require_writable_path(output, input_paths(ctx), what)
    if output in STANDARD_OUTPUT:
        raise SamplecheckError("a profile is not written to standard output", remedy="give `-o` a file")
    written = {os.path.realpath(output), os.path.realpath(f"{output}.lock")}
    if output != os.devnull and any(os.path.realpath(one.path) in written for one in plan if one.path):
        cause = f"a report would be mixed with the {what}"
        raise SamplecheckError(cause, remedy="give the profile a file of its own", path=output)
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


def write_reports(
    ctx: typer.Context,
    plan: Sequence[Destination],
    result: object,
    *more: object,
    warnings: Iterable[Diagnostic] = (),
) -> None:
    """`more` goes to the renderers. Files come first, so that a pager cannot hold them up."""
    warn(warnings)
    for destination in sorted(plan, key=lambda destination: destination.path is None):
        view = view_of(sys.stdout) if destination.path is None else View()
        view = replace(view, top=ctx.params.get("top", 0), is_short=is_default(ctx, "top"))
        report = partial(render, str(ctx.command.name), destination.format, result, view, *more)
        if destination.path is None:
            # Text for people follows the locale. Formats for programs are UTF-8 wherever they go.
            encoding = sys.stdout.encoding if destination.format == "table" else "utf-8"
            _write_stream(sys.stdout, report(), encoding)
        else:
            # If the reader of a named pipe has seen enough, the verdict still decides the exit status.
            with writing(destination.path, "report"), suppress(BrokenPipeError):
                write_file(destination.path, encoded(report(), "utf-8"))


def finish(ctx: typer.Context, verdict: str, reasons: Callable[[View], str]) -> None:
    """Say why the gate does not pass, and exit."""
    tell(reasons(view_of(sys.stderr, ctx.params["top"])))
    raise typer.Exit(status_of(verdict, ctx.params["exit_zero"]))


def finish_check(ctx: typer.Context, result: CheckResult, plan: Sequence[Destination]) -> None:
    """Write the reports, and exit."""
    has_table = Destination("table", None) in plan
    warn(summary.input_warnings(result))
    # The table has the functions' warnings too, and one reader needs them once.
    if not (has_table and _is_one_stream()) or result.thresholds.rules == "llvm":
        tell(messages.warnings(result, view_of(sys.stderr, ctx.params["top"]), with_causes=not has_table))
    write_reports(ctx, plan, result)
    finish(ctx, result.verdict, partial(messages.errors, result, with_cause=not has_table))


def _is_one_stream() -> bool:
    """Whether standard output and standard error lead to one terminal, pipe or file."""
    try:
        return sys.stdout is sys.stderr or os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, ValueError, AttributeError):
        return False


def _write_stream(stream: TextIO, text: Iterable[str], encoding: str) -> None:
    stream.buffer.writelines(encoded(text, encoding))
    stream.flush()


def tell(text: str) -> None:
    """Write to standard error."""
    _write_stream(sys.stderr, text, sys.stderr.encoding)


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    tell(messages.diagnostic_warnings(view_of(sys.stderr), diagnostics))


def view_of(stream: TextIO, top: int = 0) -> View:
    is_terminal = stream.isatty()
    width = shutil.get_terminal_size((View().width, 0)).columns
    colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return View(top, max(width, _NARROWEST_TERMINAL), colour)
