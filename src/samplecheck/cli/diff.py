"""`samplecheck diff`: the gate for a change of the source, with no build."""

from typing import Annotated

import typer

from samplecheck.cli import check, options
from samplecheck.cli.runtime import call_library

Baseline = Annotated[
    str, typer.Option("--baseline", metavar="REPORT", help="The JSON report of a check of the older source.")
]
Since = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="REV", help="Judge the changes from the baseline's revision to the work tree."
    ),
]


def diff(
    ctx: typer.Context,
    profile: options.Profile,
    baseline: Baseline,
    since: Since = None,
    patch: options.Patch = None,
    max_drop: check.MaxDrop = None,
    min_coverage: check.MinCoverage = None,
    metric: check.Metric = "samples",
    per_function: check.PerFunction = False,
    exit_zero: options.ExitZero = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    format: Annotated[list[str] | None, options.format_option("diff")] = None,
    output: options.Output = None,
    top: check.Top = 5,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Predict what a change of the source costs, with no build."""
    from samplecheck.api import diff as api
    from samplecheck.cli.output import plan_reports

    plan = plan_reports(ctx, output)
    check.finish(ctx, call_library(ctx, api.diff, profile), plan)
