"""`--since`: the changes from a revision to the work tree, and the commits that made them."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from glob import escape
from pathlib import Path
from posixpath import basename, splitext

from samplecheck.errors import SamplecheckError
from samplecheck.files.sources import read_lines
from samplecheck.history.patch import parse_diff
from samplecheck.model.changes import SOURCE_SUFFIXES, Changes, FileChange, Origin, Passage, Side, Spot

# A hook inherits these for its own repository and directory.
_OF_THE_CALLER = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_DIFF_OPTS")
_PATHSPEC_SETTINGS = tuple(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))
_SETTINGS = ("core.fsmonitor=false", "diff.autoRefreshIndex=false", "log.showSignature=false")
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

# These have a say in the names of functions.
_MANIFESTS = (
    *("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml"),
    *(".cargo/config.toml", ".cargo/config", "go.mod"),
)
_SUBMODULE_MODE = "160000 "
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--text"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--unified=0", "--inter-hunk-context=0"),
    *("--histogram", "--find-renames", "--ignore-all-space", "--ignore-submodules"),
)

# Each takes a run of `git blame`. The edits come costliest first, so the rest weigh little.
MAX_FILES = 24
MAX_RANGES = 200
UNCOMMITTED = Origin(1 << 62, None, "", "")

_NO_COMMIT = re.compile("0+")
_BLAMED_RUN = re.compile(r"^([0-9a-f]{40,}) \d+ (\d+) (\d+)$", re.MULTILINE)
_LOG_FORMAT = "--format=%H%n%P%n%an%n%s"


class _GitError(SamplecheckError):
    """git ran, and failed."""


def git(folder: str, *arguments: str) -> str:
    """Run git, so that neither an argument nor the user's settings change what it does or prints."""
    unwanted = (*_OF_THE_CALLER, *_PATHSPEC_SETTINGS)
    environment = {name: value for name, value in os.environ.items() if name not in unwanted} | _ENVIRONMENT
    settings = (word for setting in _SETTINGS for word in ("-c", setting))
    try:
        done = subprocess.run(
            ["git", "--no-pager", "-C", folder, *settings, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            check=False,
        )
    except (OSError, ValueError) as error:
        raise SamplecheckError(
            f"--since needs git, which cannot be run: {getattr(error, 'strerror', error)}",
            remedy="install git, or make the diff where git is and pass it with --patch FILE",
        ) from None
    if done.returncode:
        said = next(iter(os.fsdecode(done.stderr).splitlines()), f"exit status {done.returncode}")
        raise _GitError(
            f"`git {arguments[0]}` failed: {said.removeprefix('fatal: ')}",
            remedy="mend what git reports, or pass the changes with --patch FILE",
            path=folder,
        )
    return done.stdout.decode("utf-8", "surrogateescape")


def _fields(output: str) -> list[str]:
    """Of a command that was given `-z`."""
    return output.split("\0")[:-1]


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
            self.locate,
            _fields(git(self.top, "--literal-pathspecs", *names, "--", *absent)) if absent else (),
        )

    def changed(self, patterns: list[str]) -> list[FileChange]:
        """Git leaves out a file that has not been added to it, though code may have moved there."""
        _commit_id(self.top, self.revision)
        files = parse_diff(git(self.top, *_DIFF, self.revision, "--", *patterns), self.locate, is_whole=True)
        if any(file.hunks for file in files):
            untracked = git(self.top, "ls-files", "--others", "--exclude-standard", "-z", "--", *patterns)
            for path in _fields(untracked):
                added = Passage(1, read_lines(Path(self.top, path)))
                files.append(FileChange((None, self.locate(path)), [(Passage(1, []), added)]))
        return files

    @cached_property
    def _entries(self) -> list[tuple[str, bool]]:
        """Each path of the index, and whether it is a submodule."""
        entries = _fields(git(self.top, "ls-files", "--stage", "-z"))
        return [(entry.partition("\t")[2], entry.startswith(_SUBMODULE_MODE)) for entry in entries]


def open_repository(root: str, since: str) -> Repository:
    try:
        top = git(root, "rev-parse", "--show-toplevel").removesuffix("\n")
    except _GitError as error:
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
    except _GitError:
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
    endings = {*SOURCE_SUFFIXES, *_MANIFESTS, *(splitext(name)[1] or name for name in names)}
    patterns = sorted(f"*{escape(ending)}" for ending in endings if ending)
    files = [file for repository in repositories for file in repository.changed(patterns)]
    paths = {path for repository in repositories for path in repository.tracked(names)}
    paths.update(path for file in files for path in file.paths if path)
    root = repositories[0].root
    listing = ("diff", "--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules")
    others = {
        one.locate(p) for one in repositories for p in _fields(git(one.top, *listing, one.revision, "--"))
    }
    return Changes(
        files,
        paths,
        paths.__contains__,
        lambda path: read_lines(Path(root, path)),
        is_applied=True,
        others=others - paths,
    )


def origins(repositories: list[Repository], spots: Iterable[Spot]) -> dict[Spot, Origin]:
    """An edit whose commit cannot be told, as in a shallow clone, is left out."""
    by_file: defaultdict[tuple[Side, str], list[Spot]] = defaultdict(list)
    for spot in spots:
        by_file[spot.side, spot.path].append(spot)
    logs: dict[Repository, _Log] = {}
    with ThreadPoolExecutor() as pool:
        jobs = []
        for (_, path), group in list(by_file.items())[:MAX_FILES]:
            whole = Path(os.path.normpath(Path(repositories[0].root, path)))
            home = max(
                (one for one in repositories if whole.is_relative_to(one.top)), key=lambda one: one.top
            )
            if home not in logs:
                logs[home] = _Log(home)
            jobs.append(pool.submit(logs[home].origins, str(whole.relative_to(home.top)), group[:MAX_RANGES]))
        return {spot: origin for job in jobs for spot, origin in job.result().items()}


class _Log:
    """The commits since the revision."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._commits: dict[str, Origin] = {}
        self._children: dict[str, Origin] = {}
        options = ("-z", "--reverse", "--topo-order", "--encoding=UTF-8", _LOG_FORMAT)
        log = git(repository.top, "log", *options, f"{repository.revision}..HEAD", "--")
        for rank, entry in enumerate(_fields(log)):
            id, parents, author, subject = entry.split("\n", 3)
            origin = Origin(rank, id, author, subject)
            if parents:  # the first commit of a shallow clone seems to have written everything
                self._commits[id] = origin
            for parent in parents.split():
                self._children.setdefault(parent, origin)
        self._is_empty = not log

    def origins(self, path: str, spots: list[Spot]) -> dict[Spot, Origin]:
        """The spots are all on one side. Of several commits, the oldest answers for an edit."""
        if self._is_empty:
            return dict.fromkeys(spots, UNCOMMITTED)
        top, revision, side = self._repository.top, self._repository.revision, spots[0].side
        ranges = [f"-L{spot.first},{spot.last}" for spot in spots]
        way = ["-M", f"^{revision}"] if side is Side.NEW else ["--reverse", f"{revision}..HEAD"]
        options = ("--incremental", "--no-textconv", "--ignore-revs-file=", "-w")
        try:
            blamed = _BLAMED_RUN.findall(git(top, "blame", *options, *ranges, *way, "--", path))
        except _GitError:
            is_new = side is Side.NEW and not git(top, "--literal-pathspecs", "ls-tree", "HEAD", "--", path)
            return dict.fromkeys(spots, UNCOMMITTED) if is_new else {}
        found: dict[Spot, Origin] = {}
        for id, first, count in blamed:
            if origin := self._writer(id) if side is Side.NEW else self._children.get(id, UNCOMMITTED):
                for spot in spots:
                    if spot.first < int(first) + int(count) and int(first) <= spot.last:
                        found[spot] = min(origin, found.get(spot, origin), key=lambda one: one.rank)
        return found

    def _writer(self, id: str) -> Origin | None:
        return UNCOMMITTED if _NO_COMMIT.fullmatch(id) else self._commits.get(id)
