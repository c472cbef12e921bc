"""`samplecheck explain`: records, source, blocks and weights."""

import sys
from typing import Annotated

import typer

from samplecheck.cli import options
from samplecheck.cli.runtime import working
from samplecheck.errors import SamplecheckError
from samplecheck.reports import EXPLAIN_FORMATS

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
Top = Annotated[
    int,
    typer.Option("--top", metavar="N", min=0, help="Show N records and N blocks of a function; 0 shows all."),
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
    source_root: SourceRoot = None,
    path_map: options.PathMap = None,
    remap: options.Remap = None,
    debug_file: options.DebugFile = None,
    debug_dir: options.DebugDir = None,
    arch: options.Arch = None,
    format: Annotated[list[str] | None, options.format_option(EXPLAIN_FORMATS)] = None,
    output: options.Output = None,
    top: Top = 60,
    config: options.Config = None,
    no_config: options.NoConfig = False,
) -> None:
    """Show a function's records beside its source, and the weights of its blocks."""
    from samplecheck.api import explain as api
    from samplecheck.cli.output import plan_reports, tell, view_of, write_reports
    from samplecheck.reports import messages, render

    if every == bool(functions):
        raise SamplecheckError(
            "--all is given with a function" if every else "no function is named",
            remedy="name functions after the target, or give --all",
        )
    inputs = [profile, target, *(debug_file or ()), patch, remap, config]
    plan = plan_reports(format, output, EXPLAIN_FORMATS, inputs)
    with working(inputs) as progress:
        result = api.explain(
            profile,
            target,
            functions or None,
            inference=inference,
            max_propagate_iterations=max_propagate_iterations,
            progress=progress,
            **options.reading(ctx),
        )
    tell(messages.diagnostic_warnings(view_of(sys.stderr), result.warnings))
    write_reports(plan, lambda format, view: render("explain", format, result, view), top)
