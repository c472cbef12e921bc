"""`--since`: how the work tree differs from the revision, as a compiler would read the two.

Git's own diff is of what Git stores. It stops at links and submodules, trusts the flags of the index, comes
before any filter, and ends lines elsewhere than compilers do. So Git compares copies with a compiler's lines.
"""

import os
from itertools import accumulate
from pathlib import Path
from posixpath import basename, dirname, join, splitext
from tempfile import TemporaryDirectory
from zlib import crc32

from samplecheck.errors import SamplecheckError
from samplecheck.files.sources import read_lines, read_source, real_path, source_lines
from samplecheck.history.git import git
from samplecheck.history.patch import parse_diff
from samplecheck.history.trees import LINK, Trees
from samplecheck.model.changes import MANIFESTS, SOURCE_SUFFIXES, Changes, FileChange, Side, statements

_DIFF = (
    *("diff-tree", "-r", "--text", "--unified=0", "--histogram", "--indent-heuristic"),
    *("--find-renames", "-l1000", "--ignore-all-space"),
)
_MOST_LINKS = 40  # in one path, as in Linux


def read_changes(trees: Trees) -> Changes:
    return _Comparison(trees).changes()


class _Comparison:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        old, index = trees.old, trees.index
        self._changed = trees.modified | (old.keys() ^ index.keys())
        self._changed.update(path for path, blob in old.items() if index.get(path, blob).id != blob.id)
        # Where the links that are gone used to lead, and the lines of what a sparse checkout lacks.
        self._former: dict[str, str] = {}
        self._lacking: dict[str, list[str]] = {}
        self._compared: list[str] = []
        # A commit of the copies of each side, for `git fast-import`.
        self._commits = [
            [f"commit refs/{side.name}\ncommitter <> 0 +0000\ndata 0\n".encode()] for side in Side
        ]

    def changes(self) -> Changes:
        trees, locate, root = self._trees, self._trees.outer.locate, self._trees.outer.root
        self._follow_links()
        files = self._files()
        tracked = {path for path, blob in trees.index.items() if blob.mode != LINK}
        paths = {locate(path) for path in tracked if basename(path) in trees.names}
        paths.update(map(locate, self._compared))

        def real(path: str) -> str:
            found = path if path in paths else real_path(root, path)
            return self._former.get(found, found)

        def has_file(path: str) -> bool:
            found = real(path)
            from_top = os.path.normpath(f"{root}/{found}").removeprefix(f"{trees.top}/")
            return found in paths or from_top in tracked

        return Changes(
            files,
            paths,
            has_file,
            lambda path: self._lacking.get(path) or read_lines(Path(root, path)),
            is_applied=True,
            others=set(map(locate, self._changed.difference(self._compared))),
            opaque=set(map(locate, trees.opaque)),
            real=real,
            raw=lambda path: read_source(Path(root, path)),
        )

    def _follow_links(self) -> None:
        """Where a link leads elsewhere now, what it led to becomes the older version of its own path."""
        trees, locate = self._trees, self._trees.outer.locate
        links = trees.contents(trees.old, (path for path, blob in trees.old.items() if blob.mode == LINK))
        for link in links:
            then = link
            for _ in range(_MOST_LINKS):
                if not (start := next(filter(links.__contains__, accumulate(then.split("/"), join)), None)):
                    break
                led = join(trees.top, dirname(start), os.fsdecode(links[start])) + then[len(start) :]
                then = os.path.relpath(led, trees.top)
            is_changed = link in self._changed
            self._changed.discard(link)
            del trees.old[link]
            if then == os.path.relpath(os.path.realpath(Path(trees.top, link)), trees.top):
                continue
            behind = [then] if then in trees.old else [p for p in trees.old if p.startswith(f"{then}/")]
            trees.opaque.update([link] if is_changed and not behind else [])
            for path in behind:
                if os.path.exists(Path(trees.top, alias := link + path.removeprefix(then))):  # noqa: PTH110
                    trees.old[alias] = trees.old[path]
                    self._changed.add(alias)
                else:
                    self._former[locate(alias)] = locate(path)

    def _files(self) -> list[FileChange]:
        trees, top = self._trees, Path(self._trees.top)
        others = {splitext(name)[1] or name for name in trees.names if name}
        endings = *SOURCE_SUFFIXES, *MANIFESTS, *others
        lacking = {path for path in trees.skipped if not os.path.lexists(top / path)}
        suspects = {
            p for p in self._changed | trees.assumed | (trees.skipped - lacking) if p.endswith(endings)
        }
        if git(trees.top, "config", "--default=", "remote.origin.promisor").strip():
            # For this, a partial clone fetches at once what it would otherwise fetch file by file.
            patterns = (f"*{ending}" for ending in endings)
            git(trees.top, "diff-tree", "-r", "--shortstat", trees.outer.revision, "HEAD", "--", *patterns)
        older = trees.contents(trees.old, suspects & trees.old.keys())
        stored = trees.contents(trees.index, suspects & lacking)
        untracked = sorted(path for path in trees.untracked - suspects if path.endswith(endings))
        living: set[str] = set()
        for path in sorted(suspects):
            old = source_lines(older.pop(path, b""))
            if path in lacking:
                new = self._lacking[trees.outer.locate(path)] = source_lines(stored[path])
            elif real_path(trees.top, path).startswith("../"):
                trees.opaque.add(path)
                continue
            else:
                new = read_lines(top / path) if old or not (top / path).is_symlink() else []
            if old or new:
                self._add(path, old, new)
            if new and untracked:
                living |= {*statements(new), "\n".join(old)}
        # Code may have moved to a file that has not been added yet. A copy that lies around is no new home.
        for path in untracked if self._compared else ():
            own = statements(lines := [] if (top / path).is_symlink() else read_lines(top / path))
            if lines and "\n".join(lines) not in living and 2 * len(own & living) <= len(own):
                self._add(path, [], lines)
        return parse_diff(
            self._diff(), lambda name: trees.outer.locate(self._compared[int(dirname(name))]), is_whole=True
        )

    def _add(self, path: str, old: list[str], new: list[str]) -> None:
        """The copies have plain names. Equal base names stay equal, since Git finds renames by them."""
        name = len(self._compared), crc32(os.fsencode(basename(path)))
        self._compared.append(path)
        for commit, lines in zip(self._commits, (old, new), strict=True):
            if lines and old != new:
                text = "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
                commit += b"M 644 inline %d/%d\ndata %d\n" % (*name, len(text)), text

    def _diff(self) -> str:
        """The copies go into one pack of a repository of their own, which is far cheaper than a file each."""
        try:
            with TemporaryDirectory() as scratch:
                git(scratch, "init", "--bare", "--template=")
                given = b"".join(part for commit in self._commits for part in commit)
                git(scratch, "fast-import", "--depth=0", given=given, GIT_DIR=scratch)
                return git(scratch, *_DIFF, *Side.__members__, GIT_DIR=scratch)
        except OSError as error:
            raise SamplecheckError(
                f"cannot copy the changed files to compare them: {error.strerror}",
                remedy="set TMPDIR to a writable directory with free space",
            ) from None
