"""Finds the files that debug information names among those of the source, wherever the build ran."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from posixpath import basename, isabs, join, normpath, relpath

from samplecheck.model.changes import Changes
from samplecheck.model.go_build import is_foreign_file
from samplecheck.model.targets import SourceFile, whole_path


class PathFinder:
    def __init__(
        self, changes: Changes, files: Iterable[SourceFile], root: str, path_map: Mapping[str, str]
    ) -> None:
        """`path_map` leads to absolute paths."""
        self._changes = changes
        self._path_map = sorted(((normpath(old), new) for old, new in path_map.items()), reverse=True)
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(changes.paths):
            self._by_name.setdefault(basename(path), []).append(path)
        wholes = {file: self._mapped(whole_path(*file)) for file in files if file.path}
        wholes = {file: whole for file, whole in wholes.items() if not is_foreign_file(whole)}
        self._roots = [root, *self._build_root(set(wholes.values()), root)]
        self._found = {file: self._candidates(whole) for file, whole in wholes.items()}

    def candidates(self, file: SourceFile) -> list[str]:
        """There are none for a file outside the source, and can be several for a relative path."""
        return self._found.get(file, [])

    def every_candidate(self) -> set[str]:
        return {path for paths in self._found.values() for path in paths}

    def _mapped(self, path: str) -> str:
        for old, new in self._path_map:
            if f"{path}/".startswith(f"{old.removesuffix('/')}/") or (old == "." and not isabs(path)):
                return normpath(join(new, relpath(path, old)))
        return path

    def _build_root(self, paths: set[str], root: str) -> list[str]:
        """Where the source root was during the build, if elsewhere: the directory that explains most paths.

        So a system's header is not taken for a file of the same name.
        """
        if any(path.startswith(f"{root}/") and self._below(root, path) for path in paths):
            return []
        votes = Counter(
            start for path in paths for start, end in _splits(path) if self._changes.has_file(end)
        )
        return sorted(votes, key=lambda start: (-votes[start], len(start), start))[:1]

    def _below(self, start: str, path: str) -> list[str]:
        if isabs(start) != isabs(path):
            return []
        is_below = path.startswith(f"{start}/")
        found = path[len(start) + 1 :] if is_below else relpath(join("/", path), join("/", start))
        return [found] if self._changes.has_file(found) else []

    def _candidates(self, path: str) -> list[str]:
        found = []
        if not isabs(path):
            end = "/".join(part for part in path.split("/") if part != "..")
            found += [one for one in dict.fromkeys((path, end)) if self._changes.has_file(one)]
            found += [one for one in self._by_name.get(basename(path), ()) if one.endswith(f"/{end}")]
        return found or next(filter(None, (self._below(start, path) for start in self._roots)), [])


def _splits(path: str) -> Iterator[tuple[str, str]]:
    for index, character in enumerate(path):
        if character == "/":
            yield path[:index] or "/", path[index + 1 :]
