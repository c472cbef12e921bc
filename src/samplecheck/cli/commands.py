"""The commands, each below the options that are its own.

`call_library` and `plan_reports` find the parameters that a command does not pass on by their names.
What only a run needs is imported inside the functions, so that `--help` stays quick.
"""

import sys
from functools import cache
from typing import Annotated

import typer

import samplecheck
from samplecheck.cli import options
from samplecheck.cli.process import status_of
from samplecheck.cli.runtime import call_library
from samplecheck.errors import SamplecheckError
from samplecheck.profiles import PROFILE_FORMATS
from samplecheck.reports import HTML_DETAILS

GATE_STATUS_HELP = "Exit status: 0 the gate passes, 1 it fails, 2 bad usage, bad input or no way to judge."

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
        "--require-use", "Fail unless the sampled code was built with this profile; exit with 2 in doubt."
    ),
]
Baseline = Annotated[
    str | None, typer.Option("--baseline", metavar="FILE", help="Compare with this earlier JSON report.")
]
MaxDrop = Annotated[
    str | None,
    typer.Option("--max-drop", metavar="POINTS", help="Fail when coverage is further below the baseline's."),
]
Recent = Annotated[
    list[str] | None,
    typer.Option("--recent", metavar="FILE", help="A perf.data or a profile of what the targets run now."),
]
MinForeseen = Annotated[
    str | None,
    typer.Option(
        "--min-foreseen",
        metavar="N",
        help="Fail when the profile has less than N% of that hot. The default is --min-coverage.",
    ),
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
    recent: Recent = None,
    min_foreseen: MinForeseen = None,
    exit_zero: options.ExitZero = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    since: options.Since = None,
    patch: options.Patch = None,
    lock: options.UseLock = True,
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
    from samplecheck.cli.output import finish_check, plan_reports

    plan = plan_reports(ctx, output)
    details = HTML_DETAILS if any(report.format == "html" for report in plan) else 0
    finish_check(ctx, call_library(ctx, samplecheck.check, profile, targets, details=details), plan)


CONVERT_STATUS_HELP = (
    "Exit status: 0 converted, 2 nothing written: bad usage, bad input, another build or too few samples."
)


def convert(
    ctx: typer.Context,
    recording: Annotated[
        str, typer.Argument(metavar="RECORDING", help="A perf.data, or - for standard input.")
    ],
    targets: Annotated[
        list[str],
        typer.Argument(metavar="TARGET", help="The build that was recorded: a program and its libraries."),
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Write the profile here.")],
    profile_format: Annotated[
        str | None,
        options.choice("--profile-format", PROFILE_FORMATS, "The default is what the compiler reads."),
    ] = None,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    format: Annotated[list[str] | None, options.format_option("convert")] = None,
    jobs: Jobs = 1,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Make a profile and its lock from what `perf record` has sampled."""
    from samplecheck.cli.output import plan_beside_a_profile, warn, write_reports
    from samplecheck.files.output import all_or_none

    plan = plan_beside_a_profile(ctx, output, "profile")
    with all_or_none():
        result = call_library(ctx, samplecheck.convert, recording, targets, output)
        warn(result.warnings)
        write_reports(ctx, plan, result)


LOCK_STATUS_HELP = (
    "Exit status: 0 locked, 2 nothing written: bad usage, bad input, another build or another source."
)

ProfiledBuild = Annotated[
    list[str],
    typer.Argument(metavar="TARGET", help="The build that was profiled: a program and its libraries."),
]


def lock(
    ctx: typer.Context,
    profile: Annotated[
        str, typer.Argument(metavar="PROFILE", help="The profile. Its lock is written beside it.")
    ],
    targets: ProfiledBuild,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("lock")] = None,
    jobs: Jobs = 1,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Write PROFILE.lock, which says what source the profile describes."""
    from samplecheck.cli.output import plan_reports, warn, write_reports

    plan = plan_reports(ctx, None)
    result = call_library(ctx, samplecheck.lock, profile, targets)
    warn(result.warnings)
    write_reports(ctx, plan, result)


OlderReport = Annotated[
    str | None,
    typer.Option(
        "--baseline", metavar="REPORT", help="Start from this JSON report of a check, and not from the lock."
    ),
]
SinceBaseline = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="REV", help="The base that --max-drop compares with, or the baseline's revision."
    ),
]
AfterRepair = Annotated[
    bool, options.switch("--after-repair", "Judge what is left once the profile is repaired.")
]


def diff(
    ctx: typer.Context,
    profile: options.Profile,
    baseline: OlderReport = None,
    since: SinceBaseline = None,
    patch: options.Patch = None,
    max_drop: MaxDrop = None,
    min_coverage: MinCoverage = None,
    metric: Metric = "samples",
    per_function: PerFunction = False,
    after_repair: AfterRepair = False,
    exit_zero: options.ExitZero = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    format: Annotated[list[str] | None, options.format_option("diff")] = None,
    output: options.Output = None,
    top: Top = 5,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Predict what a change of the source costs, with no build."""
    from samplecheck.cli.output import finish_check, plan_reports

    plan = plan_reports(ctx, output)
    only_if_worse = options.is_setting(ctx, "min_coverage")
    finish_check(ctx, call_library(ctx, samplecheck.diff, profile, only_if_worse=only_if_worse), plan)


REPAIR_STATUS_HELP = (
    "Exit status: 0 repaired, 1 repaired but below --min-coverage, 2 nothing written: bad usage, bad input, "
    "another program's profile or no way to judge."
)

Repaired = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="Write the repaired profile here.")
]
NewBuild = Annotated[
    list[str] | None,
    typer.Argument(metavar="TARGET", help="The new build. Without one, the lock and the source decide."),
]
ProfileFormat = Annotated[
    str | None, options.choice("--profile-format", PROFILE_FORMATS, "The default is that of PROFILE.")
]
MinCoverageAfter = Annotated[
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
    output: Repaired,
    targets: NewBuild = None,
    profile_format: ProfileFormat = None,
    min_coverage: MinCoverageAfter = None,
    exit_zero: options.ExitZero = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    since: options.Since = None,
    patch: options.Patch = None,
    lock: options.UseLock = True,
    source_root: options.SourceRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("repair")] = None,
    top: Top = 10,
    jobs: Jobs = 1,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Write a profile that fits the new source or build, and its lock."""
    from samplecheck.cli.output import plan_beside_a_profile, tell, view_of, warn, write_reports
    from samplecheck.files.output import all_or_none
    from samplecheck.reports import messages

    plan = plan_beside_a_profile(ctx, output, "repaired profile")
    with all_or_none():
        result = call_library(ctx, samplecheck.repair, profile, targets or (), output)
        warn(result.warnings)
        write_reports(ctx, plan, result)
    tell(messages.failures(result.reasons, view_of(sys.stderr)))
    raise typer.Exit(status_of(result.verdict, exit_zero))


Target = Annotated[
    str, typer.Argument(metavar="TARGET", help="The build: a program, a library, IR or a directory.")
]
Functions = Annotated[
    list[str] | None,
    typer.Argument(metavar="FUNCTION", help="A linkage name, a demangled name, or the end of one."),
]
All = Annotated[bool, typer.Option("--all", help="Explain every profiled function.")]
Inference = Annotated[
    str,
    options.choice(
        "--inference", ("flow", "propagate"), "Infer weights by minimum-cost flow, or by LLVM's propagation."
    ),
]
MaxIterations = Annotated[
    int,
    typer.Option("--max-propagate-iterations", metavar="N", min=0, help="Stop propagation after N sweeps."),
]
SearchRoot = Annotated[
    str | None, typer.Option("--source-root", metavar="DIR", help="Look for source files below DIR.")
]


def explain(
    ctx: typer.Context,
    profile: options.Profile,
    target: Target,
    functions: Functions = None,
    every: All = False,
    inference: Inference = "flow",
    max_propagate_iterations: MaxIterations = 100,
    since: options.Since = None,
    patch: options.Patch = None,
    lock: options.UseLock = True,
    source_root: SearchRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("explain")] = None,
    output: options.Output = None,
    top: Annotated[int, options.top("Show N records and N blocks of a function; 0 shows all.")] = 60,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Show a function's records beside its source, and the weights of its blocks."""
    from samplecheck.cli.output import plan_reports, warn, write_reports

    if every == bool(functions):
        raise SamplecheckError(
            "--all is given with a function" if every else "no function is named",
            remedy="name functions after the target, or give --all",
        )
    plan = plan_reports(ctx, output)
    result = call_library(ctx, samplecheck.explain, profile, target, functions or None)
    warn(result.warnings)
    write_reports(ctx, plan, result)


REACH_METRICS = ("addresses", "functions", "modules")

MoreProfiles = Annotated[
    list[str] | None, typer.Option("--profile", metavar="FILE", help="Add the counts of another run.")
]
MinReach = Annotated[
    str | None,
    typer.Option("--min-reach", metavar="N", help="Fail when less than N% of the program is covered."),
]
ReachMetric = Annotated[str, options.choice("--reach-metric", REACH_METRICS, "What --min-reach counts.")]
Details = Annotated[
    bool, typer.Option("--details", help="List addresses with their counts, in the table and in JSON.")
]


def reach(
    ctx: typer.Context,
    profile: options.Profile,
    targets: options.Targets,
    more: MoreProfiles = None,
    min_reach: MinReach = None,
    reach_metric: ReachMetric = "addresses",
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
    top: Annotated[int, options.top("List N rows in a table; 0 lists all.")] = 10,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Say how much of a build its profiles reach, and list the code that they know nothing of."""
    from samplecheck.cli.output import plan_reports, tell, view_of, warn, write_reports
    from samplecheck.files.sources import Sources
    from samplecheck.reports import messages

    plan = plan_reports(ctx, output)
    result = call_library(ctx, samplecheck.reach, [profile, *(more or ())], targets)
    moved = options.read_path_map(path_map)
    sources = Sources(result.source_root, moved, search_root=source_root is not None)
    lines = cache(lambda module: sources.shown(module, None)) if details else None
    warn(result.diagnostics)
    write_reports(ctx, plan, result, lines)
    tell(messages.reach_errors(result.verdict, result.reasons, view_of(sys.stderr)))
    raise typer.Exit(status_of(result.verdict, exit_zero))


INSPECT_STATUS_HELP = "Exit status: 0 for any file that it can read or name, 2 for bad usage or input."

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A profile, a recording, a target, or - for a profile on standard input."
    ),
]


def inspect(
    ctx: typer.Context,
    file: File,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("inspect")] = None,
    output: options.Output = None,
    top: Annotated[int, options.top("List N functions or units; 0 lists all.")] = 10,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Say what a profile, a recording or a target is, and what it lacks."""
    from samplecheck.cli.output import plan_reports, write_reports

    plan = plan_reports(ctx, output)
    write_reports(ctx, plan, call_library(ctx, samplecheck.inspect, file))
