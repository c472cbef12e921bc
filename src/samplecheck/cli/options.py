"""Arguments and options that several commands take. `config.py` says which a file can set."""

import os
from collections.abc import Callable, Iterable, Sequence
from inspect import Parameter
from typing import Any

import typer

from samplecheck.cli.config import apply_configuration, skip_configuration
from samplecheck.errors import SamplecheckError
from samplecheck.reports import FORMATS

# Parameters with these placeholders name files to read, which no output may overwrite.
_INPUTS = ("FILE", "PROFILE", "RECORDING", "REPORT", "TARGET")


def argument(name: str, metavar: str, help: str, kind: Any = str, default: Any = ...) -> Parameter:
    info = typer.Argument(default, metavar=metavar, help=help)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=info, annotation=kind)


def option(
    flags: str,
    metavar: str | None,
    help: str,
    kind: Any = str,
    default: Any = None,
    name: str = "",
    **more: Any,
) -> Parameter:
    """`flags` are its spellings, with spaces between them. Unless it has a `name`, the first gives that."""
    name = name or flags.split()[0].partition("/")[0].removeprefix("--").replace("-", "_")
    info = typer.Option(default, *flags.split(), metavar=metavar, help=help, **more)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=info, annotation=kind)


def repeated(flag: str, metavar: str, help: str, **more: Any) -> Parameter:
    return option(flag, metavar, help, list[str], **more)


def count(flags: str, default: int, help: str, **more: Any) -> Parameter:
    return option(flags, "N", help, int, default, min=0, **more)


def choice(flag: str, words: Sequence[str], help: str, default: str | None = None) -> Parameter:
    """The library refuses any other word, and gives a remedy."""
    return option(flag, "|".join(words), help, default=default, autocompletion=_completing(words))


def plain_switch(flag: str, help: str, **more: Any) -> Parameter:
    return option(flag, None, help, bool, False, **more)


def switch(flag: str, help: str, default: bool = False) -> Parameter:
    """Its opposite, as in `--no-exit-zero`, overrides a settings file."""
    return option(f"{flag}/--no-{flag.removeprefix('--')}", None, help, bool, default, show_default=False)


def format_option(command: str) -> Parameter:
    help = f"{', '.join(FORMATS[command])}. The default is table. Repeat it for several reports."
    return repeated("--format", "FORMAT[:FILE]", help, autocompletion=_completing(FORMATS[command]))


def _completing(words: Sequence[str]) -> Callable[[str], list[str]]:
    return lambda incomplete: [word for word in words if word.startswith(incomplete)]


def is_default(ctx: typer.Context, name: str) -> bool:
    """Whether the command has this option, and neither a flag nor a setting gives it a value."""
    source = ctx.get_parameter_source(name)
    return source is not None and source.name == "DEFAULT"


def is_setting(ctx: typer.Context, name: str) -> bool:
    source = ctx.get_parameter_source(name)
    return source is not None and source.name == "DEFAULT_MAP"


def input_paths(ctx: typer.Context) -> list[str]:
    names = (one.name or "" for one in ctx.command.params if one.metavar in _INPUTS and one.name != "output")
    values = filter(None, map(ctx.params.get, names))
    return [path for value in values for path in ([value] if isinstance(value, str) else value)]


def keywords(ctx: typer.Context, names: Iterable[str]) -> dict[str, Any]:
    """The command's parameters of these names, as arguments of its function in `api`."""
    given = {name: ctx.params[name] for name in names if ctx.params.get(name) is not None}
    has_lock = given.get("lock") and os.path.lexists(f"{ctx.params['profile']}.lock")
    if ("patch" in given or has_lock) and is_setting(ctx, "since"):
        given.pop("since", None)  # a flag or a lock wins over a setting
    if "path_map" in given:
        given["path_map"] = read_path_map(given["path_map"])
    return given


def read_path_map(entries: Sequence[str] | None) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in entries or ()]
    if not all(old and separator for old, separator, _ in pairs):
        remedy = "name both directories, as in --path-map /build=/home/me/app"
        raise SamplecheckError("--path-map takes OLD=NEW", remedy=remedy)
    return {old: new for old, _, new in pairs}


PROFILE = argument("profile", "PROFILE", "The profile, or - for standard input.")
TARGETS = argument("targets", "TARGET", "The build to check: a program and its libraries.", list[str])

MIN_COVERAGE = option(
    "--min-coverage --fail-under",
    "N",
    "Fail when less than N% of the profile matches, and warn about each function below N.",
)
METRIC = choice("--metric", ("samples", "records"), "What coverage counts.", "samples")
PER_FUNCTION = switch("--per-function", "Also fail when a hot function is below N.")
MAX_DROP = option("--max-drop", "POINTS", "Fail when coverage is further below the baseline's.")
EXIT_ZERO = switch("--exit-zero", "Exit with 0 when the gate fails.")
SCOPE = (
    repeated("--include", "GLOB", "Count only functions with such a name or source path."),
    repeated("--exclude", "GLOB", "Leave out functions with such a name or source path."),
)

PATCH = option("--patch", "FILE", "The same from a unified diff, or - for standard input.")
CHANGES = (
    option("--since", "REV", "Follow the source from this profiled revision to the work tree."),
    PATCH,
    switch("--lock", "Follow the source from PROFILE.lock, if there is one.", default=True),
)
SOURCE_ROOT = option(
    "--source-root",
    "DIR",
    "Where the repository was during the build. The default is the current Git work tree.",
)
PATH_MAP = repeated("--path-map", "OLD=NEW", "Source files that were below OLD are now below NEW.")
SOURCE = SOURCE_ROOT, PATH_MAP

DEBUG_FILES = (
    repeated("--debug-file", "FILE", "A target's separate debug file, dwz file or .dwp."),
    repeated("--debug-dir", "DIR", "Look for debug files here, not in /usr/lib/debug."),
)
ARCH = option("--arch", "NAME", "Read only the code for this architecture, such as sm_90.")
READING = option("--remap", "FILE", "Name equivalences, as for -fprofile-remapping-file."), *DEBUG_FILES, ARCH
JOBS = count(
    "--jobs -j",
    1,
    "Read large targets in N processes; 0 uses every CPU. By default, their size decides.",
    show_default=False,
)

OUTPUT = option("--output -o", "FILE", "Write the report here, not to standard output.")
TOP = count("--top", 5, "List N functions; 0 shows everything.")

_CONFIG_HELP = "Read settings from this file, not from samplecheck.toml or pyproject.toml."
SETTINGS = (
    option("--config", "FILE", _CONFIG_HELP, is_eager=True, callback=apply_configuration),
    plain_switch("--no-config", "Look for no settings file.", is_eager=True, callback=skip_configuration),
)
