"""`--since`: how the work tree differs from the revision, as a compiler would read the two.

Git's own diff is of what Git stores. It stops at links and submodules, trusts the flags of the index, comes
before any filter, and ends lines elsewhere than compilers do. So Git compares copies with a compiler's lines.
"""

import os
from pathlib import Path
from posixpath import basename, splitext
from tempfile import TemporaryDirectory
from zlib import crc32

from samplecheck.errors import SamplecheckError
from samplecheck.files.sources import read_lines, real_path
from samplecheck.history.git import git
from samplecheck.history.patch import parse_diff
from samplecheck.history.trees import LINK, Trees
from samplecheck.model.changes import SOURCE_SUFFIXES, Changes, FileChange, Side, statements

# These have a say in the names of functions.
_MANIFESTS = (
    *("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml"),
    *(".cargo/config.toml", ".cargo/config", "go.mod"),
)
_DIFF = (
    *("diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--text"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--unified=0", "--inter-hunk-context=0", "--histogram"),
    *("--indent-heuristic", "--find-renames", "-l1000", f"-O{os.devnull}", "--ignore-all-space"),
)


def read_changes(trees: Trees) -> Changes:
    try:
        with TemporaryDirectory() as scratch:
            return _Comparison(trees, Path(scratch).resolve()).changes()
    except OSError as error:
        raise SamplecheckError(
            f"cannot copy the changed files to compare them: {error.strerror}",
            remedy="set TMPDIR to a writable directory with free space",
        ) from None


class _Comparison:
    def __init__(self, trees: Trees, scratch: Path) -> None:
        self._trees, self._scratch = trees, scratch
        old, index = trees.old, trees.index
        self._changed = trees.modified | (old.keys() ^ index.keys())
        self._changed.update(path for path, blob in old.items() if index.get(path, blob).id != blob.id)
        # Where the links that are gone used to lead, and the lines of what a sparse checkout lacks.
        self._former: dict[str, str] = {}
        self._lacking: dict[str, list[str]] = {}
        self._compared: list[str] = []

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
            return (
                found in paths or os.path.normpath(f"{root}/{found}").removeprefix(f"{trees.top}/") in tracked
            )

        return Changes(
            files,
            paths,
            has_file,
            lambda path: self._lacking.get(path) or read_lines(Path(root, path)),
            is_applied=True,
            others=set(map(locate, self._changed.difference(self._compared))),
            opaque=set(map(locate, trees.opaque)),
            real=real,
        )

    def _follow_links(self) -> None:
        """Where a link leads elsewhere now, what it led to becomes the older version of its own path."""
        trees, folder, locate = self._trees, self._scratch / "links", self._trees.outer.locate
        links = [path for path, blob in trees.old.items() if blob.mode == LINK]
        if not links:
            return
        trees.check_out(trees.old, links, folder)
        for link in links:
            then = os.path.relpath(os.path.realpath(folder / link).replace(str(folder), trees.top), trees.top)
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
        trees, scratch, top = self._trees, self._scratch, Path(self._trees.top)
        endings = (
            *SOURCE_SUFFIXES,
            *_MANIFESTS,
            *{splitext(name)[1] or name for name in trees.names if name},
        )
        lacking = {path for path in trees.skipped if not os.path.lexists(top / path)}
        suspects = {
            p for p in self._changed | trees.assumed | (trees.skipped - lacking) if p.endswith(endings)
        }
        trees.check_out(trees.old, suspects & trees.old.keys(), scratch / "revision")
        trees.check_out(trees.index, suspects & lacking, scratch / "index")
        untracked = sorted(path for path in trees.untracked - suspects if path.endswith(endings))
        living: set[str] = set()
        for path in sorted(suspects):
            old = read_lines(scratch / "revision" / path) if path in trees.old else []
            if path in lacking:
                new = self._lacking[trees.outer.locate(path)] = read_lines(scratch / "index" / path)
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
        for side in Side:
            (scratch / side.name).mkdir(exist_ok=True)
        diff = git(str(scratch), *_DIFF, *Side.__members__)
        return parse_diff(
            diff, lambda name: trees.outer.locate(self._compared[int(name.split("/")[1])]), is_whole=True
        )

    def _add(self, path: str, *versions: list[str]) -> None:
        """The copies have plain names. Equal base names stay equal, since Git finds renames by them."""
        for side, lines in zip(Side, versions, strict=True):
            if lines and versions[0] != versions[1]:
                folder = self._scratch / side.name / str(len(self._compared))
                folder.mkdir(parents=True)
                text = "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
                (folder / str(crc32(os.fsencode(basename(path))))).write_bytes(text)
        self._compared.append(path)
