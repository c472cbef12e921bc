"""The forms in which the library takes paths and patterns."""

import os
from collections.abc import Iterable
from pathlib import Path

StrPath = str | os.PathLike[str]


def as_paths(given: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in paths)


def as_patterns(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def find_root(given: StrPath | None) -> str:
    if given is not None:
        return os.path.normpath(Path(given).absolute())
    here = Path.cwd()
    return str(next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here))
