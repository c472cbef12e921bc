"""Arguments and options that several commands take. `config.py` says which a file can set."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

import typer

from samplecheck.cli.config import apply_configuration, skip_configuration
from samplecheck.errors import SamplecheckError
from samplecheck.reports import FORMATS

# The parameters that name files to read, which no output may overwrite.
_INPUTS = (
    "profile",
    "more",
    "file",
    "target",
    "targets",
    "debug_file",
    "baseline",
    "recent",
    "recording",
    "patch",
    "remap",
    "config",
)


def _completing(words: Sequence[str]) -> Callable[[str], list[str]]:
    return lambda incomplete: [word for word in words if word.startswith(incomplete)]


def choice(flag: str, words: Sequence[str], help: str) -> Any:
    """The library refuses any other word, and gives a remedy."""
    return typer.Option(flag, metavar="|".join(words), autocompletion=_completing(words), help=help)


def switch(flag: str, help: str) -> Any:
    """Its opposite, as in `--no-exit-zero`, overrides a settings file."""
    return typer.Option(f"{flag}/--no-{flag.removeprefix('--')}", show_default=False, help=help)


def top(help: str) -> Any:
    return typer.Option("--top", metavar="N", min=0, help=help)


def is_default(ctx: typer.Context, name: str) -> bool:
    """Whether the command has this option, and neither a flag nor a setting gives it a value."""
    source = ctx.get_parameter_source(name)
    return source is not None and source.name == "DEFAULT"


def is_setting(ctx: typer.Context, name: str) -> bool:
    source = ctx.get_parameter_source(name)
    return source is not None and source.name == "DEFAULT_MAP"


def input_paths(ctx: typer.Context) -> list[str]:
    values = filter(None, map(ctx.params.get, _INPUTS))
    return [path for value in values for path in ([value] if isinstance(value, str) else value)]


def keywords(ctx: typer.Context, names: Iterable[str]) -> dict[str, Any]:
    """The command's options of these names, as arguments of its function in `api`."""
    given = {name: ctx.params[name] for name in names if ctx.params.get(name) is not None}
    has_lock = given.get("lock") and os.path.lexists(f"{ctx.params['profile']}.lock")
    if ("patch" in given or has_lock) and is_setting(ctx, "since"):
        given.pop("since", None)  # a flag or a lock wins over a setting
    if "path_map" in given:
        given["path_map"] = read_path_map(given["path_map"])
    return given


def read_path_map(entries: Sequence[str] | None) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in entries or ()]
    for old, separator, _ in pairs:
        if not (old and separator):
            raise SamplecheckError(
                "--path-map takes OLD=NEW",
                remedy="name both directories, as in --path-map /build=/home/me/app",
            )
    return {old: new for old, _, new in pairs}


def format_option(command: str) -> Any:
    """For a parameter `format: Annotated[list[str] | None, ...]`, which `plan_reports` then reads."""
    formats = FORMATS[command]
    return typer.Option(
        "--format",
        metavar="FORMAT[:FILE]",
        autocompletion=_completing(formats),
        help=f"{', '.join(formats)}. The default is table. Repeat it for several reports.",
    )


Profile = Annotated[str, typer.Argument(metavar="PROFILE", help="The profile, or - for standard input.")]
Targets = Annotated[
    list[str], typer.Argument(metavar="TARGET", help="The build to check: a program and its libraries.")
]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the report here, not to standard output."),
]
Remap = Annotated[
    str | None,
    typer.Option("--remap", metavar="FILE", help="Name equivalences, as for -fprofile-remapping-file."),
]
DebugFile = Annotated[
    list[str] | None,
    typer.Option("--debug-file", metavar="FILE", help="A target's separate debug file, dwz file or .dwp."),
]
DebugDir = Annotated[
    list[str] | None,
    typer.Option("--debug-dir", metavar="DIR", help="Look for debug files here, not in /usr/lib/debug."),
]
Arch = Annotated[
    str | None,
    typer.Option("--arch", metavar="NAME", help="Read only the code for this architecture, such as sm_90."),
]
PathMap = Annotated[
    list[str] | None,
    typer.Option("--path-map", metavar="OLD=NEW", help="Source files that were below OLD are now below NEW."),
]
Config = Annotated[
    str | None,
    typer.Option(
        "--config",
        metavar="FILE",
        is_eager=True,
        callback=apply_configuration,
        help="Read settings from this file, not from samplecheck.toml or pyproject.toml.",
    ),
]
NoConfig = Annotated[
    bool,
    typer.Option(
        "--no-config", is_eager=True, callback=skip_configuration, help="Look for no settings file."
    ),
]

Since = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="REV", help="Follow the source from this profiled revision to the work tree."
    ),
]
Patch = Annotated[
    str | None,
    typer.Option("--patch", metavar="FILE", help="The same from a unified diff, or - for standard input."),
]

UseLock = Annotated[bool, switch("--lock", "Follow the source from PROFILE.lock, if there is one.")]

ExitZero = Annotated[bool, switch("--exit-zero", "Exit with 0 when the gate fails.")]
Include = Annotated[
    list[str] | None,
    typer.Option("--include", metavar="GLOB", help="Count only functions with such a name or source path."),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="GLOB", help="Leave out functions with such a name or source path."),
]
SourceRoot = Annotated[
    str | None,
    typer.Option(
        "--source-root",
        metavar="DIR",
        help="Where the repository was during the build. The default is the current Git work tree.",
    ),
]
