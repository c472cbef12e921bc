"""The files of the revision and of the work tree. With their submodules, each is one tree."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from io import BytesIO
from posixpath import basename
from typing import NamedTuple

from samplecheck.history.git import GitError, fields, git, git_bytes
from samplecheck.history.repository import Repository, commit_id

LINK, _SUBMODULE = "120000", "160000"
_LISTING = ("ls-files", "-z", "-v", "--stage", "--cached", "--modified", "--others", "--exclude-standard")


class Blob(NamedTuple):
    store: str
    """The Git directory that has it."""
    mode: str
    id: str


class Trees:
    """Paths start at the top of the repository."""

    def __init__(self, outer: Repository, names: Collection[str]) -> None:
        """`names` are the base names of the source files that matter."""
        self.outer, self.top, self.names = outer, outer.top, names
        self.old: dict[str, Blob] = {}
        self.index: dict[str, Blob] = {}
        self.modified: set[str] = set()
        self.untracked: set[str] = set()
        # Git takes these for unchanged without a look. A sparse checkout may lack the second kind.
        self.assumed: set[str] = set()
        self.skipped: set[str] = set()
        # The submodules that are checked out, with their older commits, and the others, with their newer.
        self.present: dict[str, str] = {}
        self.absent: dict[str, str] = {}
        self.opaque: set[str] = set()
        self._former: set[str] = set()
        self._read_index("")
        self._read_revision("", f"{self.top}/.git", outer.revision)
        for folder in self.absent.keys() - self._former:
            if any(path.startswith(f"{folder}/") for path in self.old):
                self.opaque.add(folder)

    @property
    def repositories(self) -> list[Repository]:
        inner = self.present.items()
        return [self.outer, *(Repository(f"{self.top}/{at}", self.outer.root, id) for at, id in inner)]

    def contents(self, tree: dict[str, Blob], paths: Iterable[str]) -> dict[str, bytes]:
        """The files as a work tree would have them: after their filters, such as that of an encryption."""
        by_store: dict[str, list[str]] = {}
        for path in paths:
            by_store.setdefault(tree[path].store, []).append(path)
        found = {}
        for store, group in by_store.items():
            ask = partial(git_bytes, self.top, GIT_DIR=store, GIT_WORK_TREE=self.top)
            filters = ask("check-attr", "-z", "--stdin", "filter", given=os.fsencode("\0".join(group)))
            batch = BytesIO(ask("cat-file", "--batch", given="\n".join(tree[p].id for p in group).encode()))
            for path, name in zip(group, filters.split(b"\0")[2::3], strict=True):
                size = batch.readline().split()[2:]  # none if the object is missing, which Git then explains
                found[path] = batch.read(int(size[0]) + 1)[:-1] if size else b""
                if not size or (name != b"unspecified" and tree[path].mode != LINK):
                    found[path] = ask("cat-file", "--filters", f"--path={path}", tree[path].id)
        return found

    def _read_index(self, prefix: str) -> None:
        store = f"{self.top}/{prefix}.git"
        for entry in fields(git(f"{self.top}/{prefix}", *_LISTING)):
            if entry[0] == "?":
                self.untracked.add(prefix + entry[2:])
                continue
            facts, _, name = entry.partition("\t")
            (tag, mode, id, _), path = facts.split(), prefix + name
            if mode != _SUBMODULE:
                self.index[path] = Blob(store, mode, id)
                if tag != "H":
                    flagged = {"h": self.assumed, "S": self.skipped, "s": self.skipped}
                    flagged.get(tag, self.modified).add(path)
            elif not os.path.lexists(f"{self.top}/{path}/.git"):
                self.absent[path] = id
            elif path not in self.present:
                self.present[path] = ""
                self._read_index(f"{path}/")

    def _read_revision(self, prefix: str, store: str, commit: str) -> None:
        listing = git(self.top, "ls-tree", "-r", "-z", commit, GIT_DIR=store, GIT_WORK_TREE=self.top)
        for entry in fields(listing):
            facts, _, name = entry.partition("\t")
            (mode, _, id), path = facts.split(), prefix + name
            if mode != _SUBMODULE:
                self.old[path] = Blob(store, mode, id)
                continue
            self._former.add(path)
            if id not in self.absent.values():
                self._read_submodule(path, id, f"{store}/modules/{name}")

    def _read_submodule(self, path: str, commit: str, kept: str) -> None:
        """It may have moved to another folder. `kept` is where Git keeps one that was removed."""
        folders = sorted(self.present, key=lambda folder: folder != path)
        stores = {**{f"{self.top}/{folder}/.git": folder for folder in folders}, kept: ""}
        for store, folder in stores.items() if path not in self.absent else ():
            with suppress(GitError):
                self._read_revision(f"{path}/", store, commit)
                self.present |= {folder: commit} if folder else {}
                return
        inside = (one for one in self.index if one.startswith(f"{path}/"))
        if path in self.present and any(basename(one) in self.names for one in inside):
            commit_id(f"{self.top}/{path}", commit)  # its error says how to fetch the commit
        self.opaque.add(path)
