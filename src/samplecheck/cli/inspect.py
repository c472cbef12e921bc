"""`samplecheck inspect`: what a file is, and whether it is fit for use."""

from typing import Annotated

import typer

from samplecheck.cli import options
from samplecheck.cli.runtime import call_library

EXIT_STATUS_HELP = "Exit status: 0 for any file that it can read or name, 2 for bad usage or input."

File = Annotated[
    str, typer.Argument(metavar="FILE", help="A profile, a target, or - for a profile on standard input.")
]
Top = Annotated[int, options.top("List N functions or units; 0 lists all.")]


def inspect(
    ctx: typer.Context,
    file: File,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("inspect")] = None,
    output: options.Output = None,
    top: Top = 10,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Say what a profile or a target is, and what it lacks."""
    from samplecheck.api import inspect as api
    from samplecheck.cli.output import plan_reports, write_reports

    plan = plan_reports(ctx, output)
    write_reports(ctx, plan, call_library(ctx, api.inspect, file))
