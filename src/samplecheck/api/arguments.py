"""The forms in which the library takes paths and patterns."""

import os
from collections.abc import Iterable
from pathlib import Path

StrPath = str | os.PathLike[str]

# What marks a build folder, and what marks the source above it.
_BUILD_FOLDERS = {
    "CMakeCache.txt": "CMakeLists.txt",
    "meson-info": "meson.build",
    "config.status": "configure",
}


def as_paths(given: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in paths)


def as_patterns(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def find_root(given: StrPath | None) -> str:
    if given is not None:
        return os.path.normpath(Path(given).absolute())
    here = Path.cwd()
    is_build = any(
        (here / made).exists() and (here.parent / by).exists() for made, by in _BUILD_FOLDERS.items()
    )
    tops = (folder for folder in (here, *here.parents) if (folder / ".git").exists())
    return str(next(tops, here.parent if is_build else here))
