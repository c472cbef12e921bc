"""`samplecheck reach`: how much of the program the profiles reach."""

import sys
from functools import cache
from typing import Annotated

import typer

from samplecheck.cli import options
from samplecheck.cli.process import status_of
from samplecheck.cli.runtime import working
from samplecheck.reports import REACH_FORMATS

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
Top = Annotated[int, typer.Option("--top", metavar="N", min=0, help="List N rows in a table; 0 lists all.")]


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
    format: Annotated[list[str] | None, options.format_option(REACH_FORMATS)] = None,
    output: options.Output = None,
    top: Top = 10,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Say how much of a build its profiles reach, and list the code that they know nothing of."""
    from samplecheck.api import reach as api
    from samplecheck.cli.output import plan_reports, tell, view_of, write_reports
    from samplecheck.files.sources import Sources
    from samplecheck.reports import messages, render

    profiles = [profile, *(more or ())]
    inputs = [*profiles, *targets, *(debug_file or ()), remap, config]
    plan = plan_reports(format, output, REACH_FORMATS, inputs)
    with working(inputs) as progress:
        result = api.reach(
            profiles,
            targets,
            min_reach=min_reach,
            reach_metric=reach_metric,
            include=include or (),
            exclude=exclude or (),
            progress=progress,
            **options.reading(ctx),
        )
    moved = options.read_path_map(path_map)
    sources = Sources(result.source_root, moved, search_root=source_root is not None)
    lines = cache(lambda module: sources.lines(module, None)) if details else None
    log = view_of(sys.stderr)
    tell(messages.diagnostic_warnings(log, result.diagnostics))
    write_reports(plan, lambda format, view: render("reach", format, result, view, lines), top)
    tell(messages.reach_errors(result, log))
    raise typer.Exit(status_of(result.verdict, exit_zero))
