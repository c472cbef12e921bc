"""`samplecheck diff`: the gate for a change of the source, with no build."""

from typing import Annotated

import typer

from samplecheck.cli import check, options
from samplecheck.cli.runtime import working
from samplecheck.reports import DIFF_FORMATS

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
    format: Annotated[list[str] | None, options.format_option(DIFF_FORMATS)] = None,
    output: options.Output = None,
    top: check.Top = 5,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Predict what a change of the source costs, with no build."""
    from samplecheck.api import diff as api
    from samplecheck.cli.output import plan_reports

    inputs = [profile, baseline, patch, config]
    plan = plan_reports(format, output, DIFF_FORMATS, inputs)
    with working(inputs):
        result = api.diff(
            profile,
            baseline=baseline,
            max_drop=max_drop,
            min_coverage=min_coverage,
            metric=metric,
            per_function=per_function,
            include=include or (),
            exclude=exclude or (),
            **options.reading(ctx),
        )
    check.finish(ctx, result, plan)
