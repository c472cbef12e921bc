"""The commands, each below its parameters.

`call_library` and `plan_reports` find the values by the names of the parameters.
What only a run needs is imported inside the functions, so that `--help` stays quick.
"""

from collections.abc import Callable
from functools import cache, partial
from inspect import Parameter, Signature

import typer

import samplecheck
from samplecheck.cli import options as shared
from samplecheck.cli.options import argument, choice, count, option, plain_switch, repeated, switch
from samplecheck.cli.runtime import call_library
from samplecheck.errors import SamplecheckError
from samplecheck.profiles import PROFILE_FORMATS
from samplecheck.reports import HTML_DETAILS

_Body = Callable[[typer.Context], None]

GATE_STATUS_HELP = "Exit status: 0 the gate passes, 1 it fails, 2 bad usage, bad input or no way to judge."
COMMANDS: dict[str, tuple[Callable[..., None], str | None]] = {}
"""By name: the function for typer, and the help on the exit status."""


def _command(*own: Parameter, status: str | None = GATE_STATUS_HELP) -> Callable[[_Body], _Body]:
    """Every command also takes `--format`, and the options for settings files."""

    def register(body: _Body) -> _Body:
        def run(ctx: typer.Context, **values: object) -> None:
            body(ctx)

        context = Parameter("ctx", Parameter.KEYWORD_ONLY, annotation=typer.Context)
        parameters = [context, shared.format_option(body.__name__), *own, *shared.SETTINGS]
        run.__doc__, run.__signature__ = body.__doc__, Signature(parameters)  # type: ignore[attr-defined]
        COMMANDS[body.__name__] = run, status
        return body

    return register


@_command(
    *(shared.PROFILE, shared.TARGETS, shared.MIN_COVERAGE, shared.METRIC),
    choice(
        "--rules", ("default", "llvm"), "With llvm, count IR as LLVM's own coverage check does.", "default"
    ),
    shared.PER_FUNCTION,
    switch(
        "--require-use", "Fail unless the sampled code was built with this profile; exit with 2 in doubt."
    ),
    option("--baseline", "FILE", "Compare with this earlier JSON report."),
    shared.MAX_DROP,
    repeated("--recent", "FILE", "A perf.data or a profile of what the targets run now."),
    option(
        "--min-foreseen",
        "N",
        "Fail when the profile has less than N% of that hot. The default is --min-coverage.",
    ),
    *(shared.EXIT_ZERO, *shared.SCOPE, *shared.CHANGES, *shared.SOURCE, *shared.READING, shared.JOBS),
    *(shared.OUTPUT, shared.TOP),
)
def check(ctx: typer.Context) -> None:
    """Say how much of a profile matches a build, and gate on it."""
    from samplecheck.cli.output import finish_check, plan_reports

    plan = plan_reports(ctx, ctx.params["output"])
    details = HTML_DETAILS if any(report.format == "html" for report in plan) else 0
    brief = shared.is_default(ctx, "top") and all(report.format == "table" for report in plan)
    finish_check(ctx, call_library(ctx, samplecheck.check, details=details, brief=brief), plan)


@_command(
    argument("recording", "RECORDING", "A perf.data, or - for standard input."),
    argument("targets", "TARGET", "The build that was recorded: a program and its libraries.", list[str]),
    option("--output -o", "FILE", "Write the profile here.", default=...),
    choice("--profile-format", PROFILE_FORMATS, "The default is what the compiler reads."),
    *(*shared.SOURCE, *shared.DEBUG_FILES, shared.JOBS),
    status="Exit status: 0 converted, 2 nothing written: bad usage, bad input, another build or too few "
    "samples.",
)
def convert(ctx: typer.Context) -> None:
    """Make a profile and its lock from what `perf record` has sampled."""
    from samplecheck.cli.output import plan_beside_a_profile, write_reports
    from samplecheck.files.output import all_or_none

    plan = plan_beside_a_profile(ctx, "profile")
    with all_or_none():
        result = call_library(ctx, samplecheck.convert)
        write_reports(ctx, plan, result, warnings=result.warnings)


@_command(
    argument("profile", "PROFILE", "The profile. Its lock is written beside it."),
    argument("targets", "TARGET", "The build that was profiled: a program and its libraries.", list[str]),
    *(*shared.SOURCE, *shared.READING, shared.JOBS),
    status="Exit status: 0 locked, 2 nothing written: bad usage, bad input, another build or another source.",
)
def lock(ctx: typer.Context) -> None:
    """Write PROFILE.lock, which says what source the profile describes."""
    from samplecheck.cli.output import plan_reports, write_reports

    plan = plan_reports(ctx, None)
    result = call_library(ctx, samplecheck.lock)
    write_reports(ctx, plan, result, warnings=result.warnings)


@_command(
    shared.PROFILE,
    option("--baseline", "REPORT", "Start from this JSON report of a check, and not from the lock."),
    option("--since", "REV", "The base that --max-drop compares with, or the baseline's revision."),
    *(shared.PATCH, shared.MAX_DROP, shared.MIN_COVERAGE, shared.METRIC, shared.PER_FUNCTION),
    switch("--after-repair", "Judge what is left once the profile is repaired."),
    *(shared.EXIT_ZERO, *shared.SCOPE, *shared.SOURCE, shared.OUTPUT, shared.TOP),
)
def diff(ctx: typer.Context) -> None:
    """Predict what a change of the source costs, with no build."""
    from samplecheck.cli.output import finish_check, plan_reports

    plan = plan_reports(ctx, ctx.params["output"])
    only_if_worse = shared.is_setting(ctx, "min_coverage")
    finish_check(ctx, call_library(ctx, samplecheck.diff, only_if_worse=only_if_worse), plan)


@_command(
    shared.PROFILE,
    argument(
        "targets", "TARGET", "The new build. Without one, the lock and the source decide.", list[str], None
    ),
    option("--output -o", "FILE", "Write the repaired profile here.", default=...),
    choice("--profile-format", PROFILE_FORMATS, "The default is that of PROFILE."),
    option(
        "--min-coverage --fail-under", "N", "Fail when less than N% of the original samples match afterwards."
    ),
    *(shared.EXIT_ZERO, *shared.SCOPE, *shared.CHANGES, *shared.SOURCE, *shared.READING, shared.JOBS),
    count("--top", 10, "List N functions; 0 shows everything."),
    status="Exit status: 0 repaired, 1 repaired but below --min-coverage, 2 nothing written: bad usage, "
    "bad input, another program's profile or no way to judge.",
)
def repair(ctx: typer.Context) -> None:
    """Write a profile that fits the new source or build, and its lock."""
    from samplecheck.cli.output import finish, plan_beside_a_profile, write_reports
    from samplecheck.files.output import all_or_none
    from samplecheck.reports import messages

    plan = plan_beside_a_profile(ctx, "repaired profile")
    with all_or_none():
        result = call_library(ctx, samplecheck.repair, targets=ctx.params["targets"] or ())
        write_reports(ctx, plan, result, warnings=result.warnings)
    finish(ctx, result.verdict, partial(messages.failures, result.verdict, result.reasons))


@_command(
    shared.PROFILE,
    argument("targets", "TARGET", "The build: a program, a library, IR or a directory."),
    argument(
        "functions", "FUNCTION", "A linkage name, a demangled name, or the end of one.", list[str], None
    ),
    plain_switch("--all", "Explain every profiled function.", name="every"),
    choice(
        "--inference",
        ("flow", "propagate"),
        "Infer weights by minimum-cost flow, or by LLVM's propagation.",
        "flow",
    ),
    count("--max-propagate-iterations", 100, "Stop propagation after N sweeps."),
    *shared.CHANGES,
    option("--source-root", "DIR", "Look for source files below DIR."),
    *(shared.PATH_MAP, *shared.READING, shared.OUTPUT),
    count("--top", 60, "Show N records and N blocks of a function; 0 shows all."),
    status=None,
)
def explain(ctx: typer.Context) -> None:
    """Show a function's records beside its source, and the weights of its blocks."""
    from samplecheck.cli.output import plan_reports, write_reports

    functions = ctx.params["functions"] or None
    if ctx.params["every"] == bool(functions):
        cause = "--all is given with a function" if functions else "no function is named"
        raise SamplecheckError(cause, remedy="name functions after the target, or give --all")
    plan = plan_reports(ctx, ctx.params["output"])
    result = call_library(ctx, samplecheck.explain, functions=functions)
    write_reports(ctx, plan, result, warnings=result.warnings)


@_command(
    *(shared.PROFILE, shared.TARGETS),
    repeated("--profile", "FILE", "Add the counts of another run.", name="more"),
    option("--min-reach", "N", "Fail when less than N% of the program is covered."),
    choice("--reach-metric", ("addresses", "functions", "modules"), "What --min-reach counts.", "addresses"),
    plain_switch("--details", "List addresses with their counts, in the table and in JSON."),
    *(shared.EXIT_ZERO, *shared.SCOPE, *shared.SOURCE, *shared.READING, shared.OUTPUT),
    count("--top", 10, "List N rows in a table; 0 lists all."),
)
def reach(ctx: typer.Context) -> None:
    """Say how much of a build its profiles reach, and list the code that they know nothing of."""
    from samplecheck.cli.output import finish, plan_reports, write_reports
    from samplecheck.files.sources import Sources
    from samplecheck.reports import messages

    given, plan = ctx.params, plan_reports(ctx, ctx.params["output"])
    result = call_library(ctx, samplecheck.reach, profiles=[given["profile"], *(given["more"] or ())])
    moved = shared.read_path_map(given["path_map"])
    sources = Sources(result.source_root, moved, search_root=given["source_root"] is not None)
    lines = cache(lambda module: sources.shown(module, None)) if given["details"] else None
    write_reports(ctx, plan, result, lines, warnings=result.diagnostics)
    finish(ctx, result.verdict, partial(messages.failures, result.verdict, result.reasons))


@_command(
    argument("file", "FILE", "A profile, a recording, a target, or - for a profile on standard input."),
    *(*shared.DEBUG_FILES, shared.ARCH, shared.OUTPUT),
    count("--top", 10, "List N functions or units; 0 lists all."),
    status="Exit status: 0 for any file that it can read or name, 2 for bad usage or input.",
)
def inspect(ctx: typer.Context) -> None:
    """Say what a profile, a recording or a target is, and what it lacks."""
    from samplecheck.cli.output import plan_reports, write_reports

    plan = plan_reports(ctx, ctx.params["output"])
    write_reports(ctx, plan, call_library(ctx, samplecheck.inspect))
