"""`samplecheck check`: the gate."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from samplecheck.cli import options
from samplecheck.cli.process import status_of
from samplecheck.cli.runtime import call_library
from samplecheck.reports import HTML_DETAILS

if TYPE_CHECKING:
    from samplecheck.cli.output import Destination
    from samplecheck.results.check import CheckResult

EXIT_STATUS_HELP = "Exit status: 0 the gate passes, 1 it fails, 2 bad usage, bad input or no way to judge."

MinCoverage = Annotated[
    str | None,
    typer.Option(
        "--min-coverage",
        "--fail-under",
        metavar="N",
        help="Fail when less than N% of the profile matches, and warn about each function below N.",
    ),
]
Metric = Annotated[str, options.choice("--metric", ("samples", "records"), "What coverage counts.")]
Rules = Annotated[
    str,
    options.choice("--rules", ("default", "llvm"), "With llvm, count IR as LLVM's own coverage check does."),
]
PerFunction = Annotated[bool, options.switch("--per-function", "Also fail when a hot function is below N.")]
RequireUse = Annotated[
    bool,
    options.switch(
        "--require-use", "Fail if the build used no sample profile; exit with 2 if it does not tell."
    ),
]
Baseline = Annotated[
    str | None, typer.Option("--baseline", metavar="FILE", help="Compare with this earlier JSON report.")
]
MaxDrop = Annotated[
    str | None,
    typer.Option("--max-drop", metavar="POINTS", help="Fail when coverage is further below the baseline's."),
]
Jobs = Annotated[
    int,
    typer.Option(
        "--jobs",
        "-j",
        metavar="N",
        min=0,
        show_default=False,
        help="Read large targets in N processes; 0 uses every CPU. By default, their size decides.",
    ),
]
Top = Annotated[int, options.top("List N functions; 0 shows everything.")]


def check(
    ctx: typer.Context,
    profile: options.Profile,
    targets: options.Targets,
    min_coverage: MinCoverage = None,
    metric: Metric = "samples",
    rules: Rules = "default",
    per_function: PerFunction = False,
    require_use: RequireUse = False,
    baseline: Baseline = None,
    max_drop: MaxDrop = None,
    exit_zero: options.ExitZero = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    since: options.Since = None,
    patch: options.Patch = None,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("check")] = None,
    output: options.Output = None,
    top: Top = 5,
    jobs: Jobs = 1,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Say how much of a profile matches a build, and gate on it."""
    from samplecheck.api import check as api
    from samplecheck.cli.output import plan_reports

    plan = plan_reports(ctx, output)
    details = HTML_DETAILS if any(report.format == "html" for report in plan) else 0
    finish(ctx, call_library(ctx, api.check, profile, targets, details=details), plan)


def finish(ctx: typer.Context, result: "CheckResult", plan: "list[Destination]") -> None:
    """Write the reports, and exit."""
    from samplecheck.cli.output import Destination, tell, view_of, warn, write_reports
    from samplecheck.reports import messages, wording

    has_table = Destination("table", None) in plan
    log = view_of(sys.stderr, ctx.params["top"])
    warn(wording.input_warnings(result))
    # The table has the functions' warnings too, and one reader needs them once.
    if not (has_table and _is_one_stream()) or result.thresholds.rules == "llvm":
        tell(messages.warnings(result, log, with_causes=not has_table))
    write_reports(ctx, plan, result)
    tell(messages.errors(result, log, with_cause=not has_table))
    raise typer.Exit(status_of(result.verdict, ctx.params["exit_zero"]))


def _is_one_stream() -> bool:
    """Whether standard output and standard error lead to one terminal, pipe or file."""
    try:
        return sys.stdout is sys.stderr or os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, ValueError, AttributeError):
        return False
