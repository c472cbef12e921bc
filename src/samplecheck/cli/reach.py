"""`samplecheck reach`: how much of the program the profiles reach."""

import sys
from functools import cache
from typing import Annotated

import typer

from samplecheck.cli import options
from samplecheck.cli.process import status_of
from samplecheck.cli.runtime import call_library

METRICS = ("addresses", "functions", "modules")

MoreProfiles = Annotated[
    list[str] | None, typer.Option("--profile", metavar="FILE", help="Add the counts of another run.")
]
MinReach = Annotated[
    str | None,
    typer.Option("--min-reach", metavar="N", help="Fail when less than N% of the program is covered."),
]
Metric = Annotated[str, options.choice("--reach-metric", METRICS, "What --min-reach counts.")]
Details = Annotated[
    bool, typer.Option("--details", help="List addresses with their counts, in the table and in JSON.")
]
Top = Annotated[int, options.top("List N rows in a table; 0 lists all.")]


def reach(
    ctx: typer.Context,
    profile: options.Profile,
    targets: options.Targets,
    more: MoreProfiles = None,
    min_reach: MinReach = None,
    reach_metric: Metric = "addresses",
    exit_zero: options.ExitZero = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    details: Details = False,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("reach")] = None,
    output: options.Output = None,
    top: Top = 10,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Say how much of a build its profiles reach, and list the code that they know nothing of."""
    from samplecheck.api import reach as api
    from samplecheck.cli.output import plan_reports, tell, view_of, warn, write_reports
    from samplecheck.files.sources import Sources
    from samplecheck.reports import messages

    plan = plan_reports(ctx, output)
    result = call_library(ctx, api.reach, [profile, *(more or ())], targets)
    moved = options.read_path_map(path_map)
    sources = Sources(result.source_root, moved, search_root=source_root is not None)
    lines = cache(lambda module: sources.lines(module, None)) if details else None
    warn(result.diagnostics)
    write_reports(ctx, plan, result, lines)
    tell(messages.reach_errors(result, view_of(sys.stderr)))
    raise typer.Exit(status_of(result.verdict, exit_zero))
