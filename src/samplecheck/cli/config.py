"""Settings files. Their values become the defaults of the options, so flags win."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import typer

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.text import decode_text

OWN_FILE = "samplecheck.toml"
SHARED_FILE = "pyproject.toml"
_SKIP = "samplecheck.skip_configuration"

Reader = Callable[[Any, Path], Any]
"""Takes a TOML value and the file's directory. Raises `ValueError` with what it expected."""


def _typed(kind: type, expected: str) -> Reader:
    def read(value: Any, directory: Path) -> Any:
        if type(value) is not kind or (kind is int and value < 0):  # type: ignore[operator]
            raise ValueError(expected)
        return value

    return read


switch = _typed(bool, "true or false")
count = _typed(int, "a whole number, 0 or more")
text = _typed(str, "a string in quotes")


def percentage(value: Any, directory: Path) -> str:
    if type(value) not in (int, float) or not 0 <= value <= 100:
        raise ValueError("a number from 0 to 100" + (", without quotes" if isinstance(value, str) else ""))
    return str(value)


def path(value: Any, directory: Path) -> str:
    return str(directory / text(value, directory))


def report(value: Any, directory: Path) -> str:
    format, separator, file = text(value, directory).partition(":")
    return f"{format}{separator}{file if file in ('', '-') else directory / file}"


def one_of(*words: str) -> Reader:
    def read(value: Any, directory: Path) -> Any:
        if value not in words:
            raise ValueError(" or ".join(f'"{word}"' for word in words))
        return value

    return read


def many(reader: Reader) -> Reader:
    """For an option that can be repeated: a list, or one value."""
    return lambda value, directory: [
        reader(item, directory) for item in (value if isinstance(value, list) else [value])
    ]


# Each key is the name of a flag, and holds for every command with that flag unless `_ONLY_FOR` names it.
KEYS: dict[str, Reader] = {
    "remap": path,
    "source-root": path,
    "path-map": many(text),
    "debug-file": many(path),
    "debug-dir": many(path),
    "arch": text,
    "exit-zero": switch,
    "include": many(text),
    "exclude": many(text),
    "min-reach": percentage,
    "reach-metric": one_of("addresses", "functions", "modules"),
    "min-coverage": percentage,
    "metric": one_of("samples", "records"),
    "rules": one_of("default", "llvm"),
    "per-function": switch,
    "require-use": switch,
    "baseline": path,
    "max-drop": percentage,
    "recent": many(path),
    "min-foreseen": percentage,
    "format": many(report),
    "top": count,
    "jobs": count,
    "since": text,
    "lock": switch,
    "after-repair": switch,
}
# The revision of `diff` is that of the baseline and not that of the profile.
_ONLY_FOR = {"format": ["check"], "top": ["check", "diff"], "since": ["check", "explain", "repair"]}
_ALIASES = {"fail-under": "min-coverage", "output": "format"}


def skip_configuration(ctx: typer.Context, wanted: bool) -> bool:
    """A flag that is given is processed before one that is not, so this comes before the search."""
    ctx.meta[_SKIP] = wanted
    return wanted


def apply_configuration(ctx: typer.Context, given: str | None) -> str | None:
    """Returns the file that was used, which is then the value of `--config`."""
    if ctx.resilient_parsing or (given is None and ctx.meta.get(_SKIP)):
        return None
    found = _search() if given is None else (Path(given), _read_given(Path(given)))
    if found is None:
        return None
    file, table = found
    settings = {key: _setting(file, key, value) for key, value in table.items()}
    wanted = (key for key in settings if key not in _ONLY_FOR or ctx.command.name in _ONLY_FOR[key])
    ctx.default_map = {key.replace("-", "_"): settings[key] for key in wanted}
    return str(file)


def _search() -> tuple[Path, dict[str, Any]] | None:
    here = Path.cwd()
    for directory in (here, *here.parents):
        own, shared = directory / OWN_FILE, directory / SHARED_FILE
        if own.is_file():
            return own, _read_given(own)
        # Another tool's file that does not mention us is not ours to find fault with.
        mentions_us = shared.is_file() and b"samplecheck" in _content(shared)
        if mentions_us and (table := _tool_table(shared, _load(shared))) is not None:
            return shared, table
    return None


def _read_given(file: Path) -> dict[str, Any]:
    document = _load(file)
    table = _tool_table(file, document)
    if table is None and file.name == SHARED_FILE:
        raise SamplecheckError("there is no [tool.samplecheck]", remedy="add that table", path=str(file))
    if table is None or file.name == SHARED_FILE:
        return document if table is None else table
    # Keys beside the table must not be dropped in silence.
    return {key: value for key, value in document.items() if key != "tool"} | table


def _tool_table(file: Path, document: dict[str, Any]) -> dict[str, Any] | None:
    tools = document.get("tool")
    table = tools.get("samplecheck") if isinstance(tools, dict) else None
    if table is None or isinstance(table, dict):
        return table
    raise SamplecheckError("tool.samplecheck is no table", remedy="write [tool.samplecheck]", path=str(file))


def _content(file: Path) -> bytes:
    from samplecheck.files.load import read_whole

    remedy = "name a readable TOML file with --config, or pass --no-config"
    return read_whole(str(file), "the settings", remedy)


def _load(file: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(decode_text(_content(file), "strict"))
    except MalformedError as error:
        raise error.in_file(str(file), "save the file as UTF-8") from None
    except (ValueError, RecursionError) as error:
        cause, remedy = f"the settings are not valid TOML: {error}", "write them as in `min-coverage = 80`"
    raise SamplecheckError(cause, remedy=remedy, path=str(file))


def _setting(file: Path, key: str, value: Any) -> Any:
    if key not in KEYS:
        close = get_close_matches(key.lower().replace("_", "-"), [*KEYS, *_ALIASES], n=1)
        if close:
            remedy = f"did you mean '{_ALIASES.get(close[0], close[0])}'?"
        elif isinstance(value, dict):
            remedy = f"remove the line [{key}]: the keys need no table"
        else:
            remedy = f"the keys are {', '.join(sorted(KEYS))}"
        raise SamplecheckError(f"unknown key '{key}'", remedy=remedy, path=str(file))
    try:
        return KEYS[key](value, file.parent)
    except ValueError as expected:
        raise SamplecheckError(
            f"{key} cannot be {value!r}", remedy=f"give {expected}", path=str(file)
        ) from None
