"""Finds the source files that debug information names, on a machine that may not be the build's."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from posixpath import join, normpath

from samplecheck.files.runs import this_run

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
        self._lines: dict[PurePosixPath, list[str]] = {}

    def lines(self, file: str | None, directory: str | None) -> list[str]:
        """Line 1 comes first. There are none if the file is gone or cannot be read."""
        if not file:
            return []
        path = PurePosixPath(normpath(join(directory or "", file)))
        if path not in self._lines:
            self._lines[path] = self.read(file, directory)
        return self._lines[path]

    def read(self, file: str, directory: str | None) -> list[str]:
        """The same, without keeping them."""
        path = PurePosixPath(normpath(join(directory or "", file)))
        return next(filter(None, map(read_lines, self._candidates(path))), [])

    def _candidates(self, path: PurePosixPath) -> Iterator[Path]:
        for old, new in self._prefixes:
            if path.is_relative_to(old):
                yield new / path.relative_to(old)
        parts = path.parts[path.is_absolute() :]
        if self._search_root and not path.is_relative_to(self._root):
            yield from (self._root.joinpath(*parts[first:]) for first in range(len(parts)))
        yield self._root / path
        yield Path(path)


def read_lines(path: Path) -> list[str]:
    try:
        this_run().inputs.add(str(path))
        # A pipe or a device in its place would never end.
        if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
            return []
        # Unlike `splitlines`, a text file ends lines only where compilers do.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            return [line.removesuffix("\n") for line in stream]
    except (OSError, ValueError):
        return []
