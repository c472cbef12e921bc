"""The source that a lock is made from or compared with: a folder as it is, or as a revision has it."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.files.sources import read_source, real_path, source_lines
from samplecheck.history.repository import Repository, open_repository
from samplecheck.history.trees import LINK, Trees
from samplecheck.model.changes import Folder

# A folder with more files than this, and no Git to say which are its source, is probably a whole disk.
MAX_WALKED_FILES = 1_000_000


def repository_at(root: str, revision: str | None) -> Repository | None:
    """None without Git, a repository or that revision."""
    with suppress(SamplecheckError):
        return open_repository(root, revision) if revision else None
    return None


class WorkFolder(Folder):
    def __init__(self, root: str) -> None:
        self._root = root

    def raw(self, path: str) -> bytes:
        return read_source(Path(self._root, path))

    def lines(self, path: str) -> list[str]:
        return source_lines(self.raw(path))

    def real(self, path: str) -> str:
        return real_path(self._root, path)

    def has(self, path: str) -> bool:
        return not path.startswith(("/", "../")) and os.path.isfile(Path(self._root, path))  # noqa: PTH113

    def is_left_out(self, path: str) -> bool:
        """Git leaves an empty folder for a submodule that is not checked out."""
        folder = next(one for one in Path(self._root, path).parents if one.is_dir())
        is_submodule = f"= {os.path.relpath(folder, self._root)}" in "\n".join(self.lines(".gitmodules"))
        trees = self._trees
        return (is_submodule and not any(folder.iterdir())) or bool(
            trees and path in map(trees.outer.locate, trees.skipped)
        )

    @cached_property
    def head(self) -> Repository | None:
        """None also for a folder that lies in a repository and is ignored there."""
        return self._trees.outer if self._trees and self._tracked else None

    @cached_property
    def paths(self) -> Collection[str]:
        """With Git, the files that a build makes are not among them."""
        return self._tracked or set(islice(self._walk(), MAX_WALKED_FILES))

    @cached_property
    def _trees(self) -> Trees | None:
        repository = repository_at(self._root, "HEAD")
        return Trees(repository, ()) if repository else None

    @cached_property
    def _tracked(self) -> set[str]:
        trees = self._trees
        paths = map(trees.outer.locate, (*trees.index, *trees.untracked)) if trees else ()
        return {path for path in paths if not path.startswith("../")}

    def _walk(self) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = (name for name in subfolders if name[0] != "." or name == ".cargo")
            start = os.path.relpath(folder, self._root)
            yield from (name if start == "." else f"{start}/{name}" for name in names)


class RevisionFolder(Folder):
    def __init__(self, repository: Repository, work: WorkFolder, wanted: Collection[str]) -> None:
        """`wanted` are the files that will be asked for, which are fetched together."""
        self._trees, self._work = Trees(repository, ()), work
        old, locate = self._trees.old, repository.locate
        self._stored = {locate(path): path for path, blob in old.items() if blob.mode != LINK}
        # A submodule whose commit is the same is not listed, and neither are files that Git does not track.
        tracked = set(map(locate, self._trees.index))
        self._as_now = {path for path in wanted if path not in self._stored and path not in tracked}
        self._contents: dict[str, bytes] = {}
        self.fetch(wanted)

    def fetch(self, paths: Collection[str]) -> None:
        stored = [self._stored[path] for path in paths if path in self._stored and path not in self._contents]
        found = self._trees.contents(self._trees.old, stored)
        self._contents |= {self._trees.outer.locate(path): data for path, data in found.items()}

    def raw(self, path: str) -> bytes:
        if path in self._as_now:
            return self._work.raw(path)
        self.fetch([path])
        return self._contents.get(path, b"")

    def lines(self, path: str) -> list[str]:
        return source_lines(self.raw(path))

    def has(self, path: str) -> bool:
        return path in self._stored or (path in self._as_now and self._work.has(path))

    @property
    def paths(self) -> Collection[str]:
        return self._stored.keys()
