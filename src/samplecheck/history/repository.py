"""`--since`: the changes from a revision to the work tree, in a repository and its submodules."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from glob import escape
from pathlib import Path
from posixpath import basename, splitext

from samplecheck.errors import SamplecheckError
from samplecheck.files.sources import read_lines
from samplecheck.history.git import GitError, fields, git
from samplecheck.history.unified import SOURCE_SUFFIXES, parse_diff
from samplecheck.model.changes import Changes, FileChange, Passage

_SUBMODULE_MODE = "160000 "
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--text"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--unified=0", "--inter-hunk-context=0"),
    *("--histogram", "--find-renames", "--ignore-all-space", "--ignore-submodules"),
)


@dataclass(frozen=True)
class Repository:
    top: str
    root: str
    """The source root, with links resolved as they are in `top`."""
    revision: str
    """The id of the older commit."""

    def locate(self, path: str) -> str:
        """From the source root, for a path that starts at the top of the repository."""
        return path if self.top == self.root else os.path.relpath(Path(self.top, path), self.root)

    def tracked(self, names: Collection[str]) -> list[str]:
        """The files with these base names."""
        return [self.locate(path) for path, _ in self._entries if basename(path) in names]

    def family(self, names: Collection[str]) -> Iterator["Repository"]:
        """Itself, and those of its submodules that have a file with one of these base names."""
        yield self
        for path in (path for path, is_submodule in self._entries if is_submodule):
            if os.path.lexists(folder := Path(self.top, path, ".git")):
                older = git(self.top, "--literal-pathspecs", "ls-tree", self.revision, "--", path)
                if older.startswith(_SUBMODULE_MODE):
                    inner = Repository(str(folder.parent), self.root, older.split()[2])
                    yield from (one for one in inner.family(names) if one.tracked(names))

    def unseen(self) -> Iterator[str]:
        """The submodules that have changed, but are not checked out."""
        absent = [
            p
            for p, is_submodule in self._entries
            if is_submodule and not os.path.lexists(Path(self.top, p, ".git"))
        ]
        names = ("diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=none", self.revision)
        return map(
            self.locate, fields(git(self.top, "--literal-pathspecs", *names, "--", *absent)) if absent else ()
        )

    def changed(self, patterns: list[str]) -> list[FileChange]:
        """Git leaves out a file that has not been added to it, though code may have moved there."""
        _commit_id(self.top, self.revision)
        files = parse_diff(git(self.top, *_DIFF, self.revision, "--", *patterns), self.locate, is_whole=True)
        if any(file.hunks for file in files):
            untracked = git(self.top, "ls-files", "--others", "--exclude-standard", "-z", "--", *patterns)
            for path in fields(untracked):
                added = Passage(1, read_lines(Path(self.top, path)))
                files.append(FileChange((None, self.locate(path)), [(Passage(1, []), added)]))
        return files

    @cached_property
    def _entries(self) -> list[tuple[str, bool]]:
        """Each path of the index, and whether it is a submodule."""
        entries = fields(git(self.top, "ls-files", "--stage", "-z"))
        return [(entry.partition("\t")[2], entry.startswith(_SUBMODULE_MODE)) for entry in entries]


def open_repository(root: str, since: str) -> Repository:
    try:
        top = git(root, "rev-parse", "--show-toplevel").removesuffix("\n")
    except GitError as error:
        raise SamplecheckError(
            f"--since needs the source's Git work tree, and {error.cause}",
            remedy="run it in the repository or name that with --source-root, or use --patch FILE",
            path=root,
        ) from None
    return Repository(top, os.path.realpath(root), _commit_id(top, since))


def _commit_id(top: str, revision: str) -> str:
    """Only an id goes on to other commands, so nothing that the user typed is read as an option."""

    def resolved(name: str) -> str:
        return git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", name).strip()

    try:
        if not revision.startswith(("-", "^")):
            return resolved(resolved(revision) + "^{commit}")
    except GitError:
        if git(top, "rev-parse", "--is-shallow-repository").strip() == "true":
            raise SamplecheckError(
                f"this shallow clone does not have the revision '{revision}'",
                remedy="run `git fetch --unshallow --tags`; in GitHub Actions check out with "
                "`fetch-depth: 0`, and in GitLab CI set `GIT_DEPTH: 0`",
                path=top,
            ) from None
    raise SamplecheckError(
        f"unknown revision '{revision}'",
        remedy="name one commit, tag or branch that `git show` knows; it may need a `git fetch` first",
        path=top,
    )


def read_changes(repositories: list[Repository], names: Collection[str]) -> Changes:
    """`names` are the base names of the source files that matter."""
    endings = {*SOURCE_SUFFIXES, *(splitext(name)[1] or name for name in names)}
    patterns = sorted(f"*{escape(ending)}" for ending in endings if ending)
    files = [file for repository in repositories for file in repository.changed(patterns)]
    paths = {path for repository in repositories for path in repository.tracked(names)}
    paths.update(path for file in files for path in file.paths if path)
    root = repositories[0].root
    return Changes(
        files, paths, paths.__contains__, lambda path: read_lines(Path(root, path)), is_applied=True
    )
