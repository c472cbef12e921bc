"""Finds the source files that debug information names, on a machine that may not be the build's."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from posixpath import basename, isabs, normpath

from samplecheck.errors import MalformedError
from samplecheck.files.runs import this_run
from samplecheck.files.text import decode_text
from samplecheck.model.targets import whole_path

MAX_SOURCE_BYTES = 64 << 20


class Sources:
    def __init__(self, root: str, path_map: Mapping[str, str], *, search_root: bool = False) -> None:
        """`path_map` replaces leading directories. With `search_root`, a file is also looked for
        below `root` by ever shorter ends of its path.
        """
        self._root = Path(root)
        self._search_root = search_root
        prefixes = ((PurePosixPath(normpath(old)), Path(new)) for old, new in path_map.items())
        self._prefixes = sorted(prefixes, key=lambda pair: -len(pair[0].parts))
        self._kept, self._shown = cache(self.read), cache(read_lines)

    def lines(self, file: str | None, directory: str | None) -> list[str]:
        """Line 1 comes first. There are none if the file cannot be read. No report may show them."""
        return self._kept(file, directory) if file else []

    def read(self, file: str, directory: str | None) -> list[str]:
        """The same, without keeping them."""
        return next(filter(None, map(read_lines, self._candidates(whole_path(file, directory)))), [])

    def shown(self, file: str | None, directory: str | None) -> list[str]:
        """The lines for a report. Debug information can name any file, and a report travels."""
        folders = [self._root, *(new for _, new in self._prefixes)]
        found = self._within(self._candidates(whole_path(file, directory)), folders) if file else None
        return self._shown(found) if found else []

    def locate(self, path: str) -> str:
        """The path from the root, as an annotation needs it. One that leads to no file there stays."""
        found = self._within(self._candidates(path, may_search=False), [self._root])
        if not found and not isabs(path):
            # The compiler may have run in any folder.
            end = path.rpartition("../")[2]
            fitting = [one for one in self._by_name.get(basename(end), ()) if one.endswith(f"/{end}")]
            found = self._within(map(Path, fitting), [self._root]) if len(fitting) == 1 else None
        return os.path.relpath(found, os.path.realpath(self._root)) if found else path

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = (name for name in subfolders if name[0] != ".")
            for name in names:
                files.setdefault(name, []).append(f"{folder}/{name}")
        return files

    @staticmethod
    def _within(paths: Iterable[Path], folders: list[Path]) -> Path | None:
        """The first file that lies in one of the folders once links are followed, and is not Git's own."""
        for path in (Path(os.path.realpath(path)) for path in filter(os.path.isfile, paths)):
            for folder in map(os.path.realpath, folders):
                if path.is_relative_to(folder) and ".git" not in path.relative_to(folder).parts:
                    return path
        return None

    def _candidates(self, whole: str, may_search: bool = True) -> Iterator[Path]:
        path = PurePosixPath(whole)
        for old, new in self._prefixes:
            if path.is_relative_to(old):
                yield new / path.relative_to(old)
        parts = path.parts[path.is_absolute() :]
        if may_search and self._search_root and not path.is_relative_to(self._root):
            yield from (self._root.joinpath(*parts[first:]) for first in range(len(parts)))
        yield self._root / path
        yield Path(path)
        # A build in a folder below the root names the source as `../../src/app.c`.
        yield self._root / whole.rpartition("../")[2]


def read_source(path: Path) -> bytes:
    """Empty if the file is gone or cannot be read."""
    try:
        this_run().inputs.add(str(path))
        # A pipe or a device in its place would never end.
        return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES else b""
    except (OSError, ValueError):
        return b""


def read_lines(path: Path) -> list[str]:
    return source_lines(read_source(path))


def source_lines(data: bytes, lone_cr: str = "\n") -> list[str]:
    """Unlike `splitlines` and Git, this ends lines where compilers do."""
    try:
        text = decode_text(data).replace("\r\n", "\n").replace("\r", lone_cr)
    except MalformedError:
        return []
    return text.removesuffix("\n").split("\n") if text else []


def real_path(root: str, path: str) -> str:
    """Where a path from the root leads through any links, again from the root."""
    whole = Path(root, path)
    is_there = os.path.exists(whole)  # noqa: PTH110 (it never raises)
    return os.path.relpath(os.path.realpath(whole), os.path.realpath(root)) if is_there else path
