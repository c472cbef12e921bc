"""`samplecheck explain`: records, source, blocks and weights."""

from typing import Annotated

import typer

from samplecheck.cli import options
from samplecheck.cli.runtime import call_library
from samplecheck.errors import SamplecheckError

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
SourceRoot = Annotated[
    str | None, typer.Option("--source-root", metavar="DIR", help="Look for source files below DIR.")
]
Top = Annotated[int, options.top("Show N records and N blocks of a function; 0 shows all.")]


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
    source_root: SourceRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option("explain")] = None,
    output: options.Output = None,
    top: Top = 60,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Show a function's records beside its source, and the weights of its blocks."""
    from samplecheck.api import explain as api
    from samplecheck.cli.output import plan_reports, warn, write_reports

    if every == bool(functions):
        raise SamplecheckError(
            "--all is given with a function" if every else "no function is named",
            remedy="name functions after the target, or give --all",
        )
    plan = plan_reports(ctx, output)
    result = call_library(ctx, api.explain, profile, target, functions or None)
    warn(result.warnings)
    write_reports(ctx, plan, result)
