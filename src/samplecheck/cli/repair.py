"""`samplecheck repair`: write a profile that fits the new build."""

import os
import sys
from typing import Annotated

import typer

from samplecheck.cli import check, options
from samplecheck.cli.process import status_of
from samplecheck.cli.runtime import call_library
from samplecheck.errors import SamplecheckError
from samplecheck.profiles import PROFILE_FORMATS

EXIT_STATUS_HELP = (
    "Exit status: 0 repaired, 1 repaired but below --min-coverage, 2 nothing written: bad usage, bad input, "
    "another program's profile or no way to judge."
)

Output = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="Write the repaired profile here.")
]
ProfileFormat = Annotated[
    str | None, options.choice("--profile-format", PROFILE_FORMATS, "The default is that of PROFILE.")
]
MinCoverage = Annotated[
    str | None,
    typer.Option(
        "--min-coverage",
        "--fail-under",
        metavar="N",
        help="Fail when less than N% of the original samples match afterwards.",
    ),
]


def repair(
    ctx: typer.Context,
    profile: options.Profile,
    targets: options.Targets,
    output: Output,
    profile_format: ProfileFormat = None,
    min_coverage: MinCoverage = None,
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
    format: Annotated[list[str] | None, options.format_option("repair")] = None,
    top: check.Top = 10,
    jobs: check.Jobs = 1,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Write a profile that fits a new build."""
    from samplecheck.api import repair as api
    from samplecheck.cli.output import STANDARD_OUTPUT, plan_reports, tell, view_of, warn, write_reports
    from samplecheck.files.output import require_writable_path
    from samplecheck.reports import messages

    if mistaken := set(format or ()) & set(PROFILE_FORMATS):
        raise SamplecheckError("--format chooses the report", remedy=f"use --profile-format {min(mistaken)}")
    plan = plan_reports(ctx, None)
    require_writable_path(output, options.input_paths(ctx), "repaired profile")
    if output in STANDARD_OUTPUT:
        raise SamplecheckError("a profile is not written to standard output", remedy="give `-o` a file")
    if output != os.devnull and os.path.realpath(output) in (
        os.path.realpath(r.path) for r in plan if r.path
    ):
        raise SamplecheckError(
            "a report would be mixed with the repaired profile",
            remedy="give the profile a file of its own",
            path=output,
        )
    result = call_library(ctx, api.repair, profile, targets, output)
    warn(result.warnings)
    write_reports(ctx, plan, result)
    tell(messages.failures(result.reasons, view_of(sys.stderr)))
    raise typer.Exit(status_of(result.verdict, exit_zero))
