"""`--since`: the repository, the revision, and the commits that made the changes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.history.git import GitError, fields, git, git_bytes
from samplecheck.model.changes import Origin, Side, Spot

# Each takes a run of `git blame`. The edits come costliest first, so the rest weigh little.
MAX_FILES = 24
MAX_RANGES = 200
# To find moved lines, Git compares each range with the whole file. Past this, it does not look for them.
MAX_BYTES_FOR_MOVES = 32 << 20
# How often in a row blame looks past commits that only edit lines in place.
MAX_REWORDINGS = 3
UNCOMMITTED = Origin(1 << 62, None, "", "")

_NO_COMMIT = re.compile("0+")
_BLAMED_RUN = re.compile(r"^([0-9a-f]{40,}) \d+ (\d+) (\d+)$", re.MULTILINE)
_HUNK_SIZES = re.compile(r"^@@ -\d+(,\d+)? \+\d+(,\d+)? @@", re.MULTILINE)
_LOG_FORMAT = "--format=%H%n%P%n%an%n%s"


@dataclass(frozen=True)
class Repository:
    top: str
    root: str
    """The source root, with links resolved as they are in `top`."""
    revision: str
    """The id of the older commit. A submodule that has been added has none."""

    def locate(self, path: str) -> str:
        """From the source root, for a path that starts at the top of the repository."""
        return path if self.top == self.root else os.path.relpath(Path(self.top, path), self.root)


def open_repository(root: str, since: str) -> Repository:
    try:
        top = git(root, "rev-parse", "--show-toplevel").removesuffix("\n")
    except GitError as error:
        raise SamplecheckError(
            f"--since needs the source's Git work tree, and {error.cause}",
            remedy="run it in the repository or name that with --source-root; a lock needs no --since",
            path=root,
        ) from None
    return Repository(top, os.path.realpath(root), commit_id(top, since))


def commit_id(top: str, revision: str) -> str:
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
                remedy="fetch that revision, or all with `git fetch --unshallow --tags`; in GitHub Actions "
                "check out with `fetch-depth: 0`, and in GitLab CI set `GIT_DEPTH: 0`",
                path=top,
            ) from None
    raise SamplecheckError(
        f"unknown revision '{revision}'",
        remedy="name one commit, tag or branch that `git show` knows; it may need a `git fetch` first",
        path=top,
    )


def commits_since(repository: Repository) -> set[str]:
    return set(git(repository.top, "rev-list", f"{repository.revision}..HEAD", "--").split())


def stored_file(path: str, revision: str) -> bytes | None:
    """As a checkout of the revision would have it. None if that lacks the file."""
    real = Path(path).resolve()
    with suppress(GitError):
        return git_bytes(str(real.parent), "cat-file", "--filters", f"{revision}:./{real.name}")
    return None


def last_change(repository: Repository, file: str) -> str | None:
    """The last commit since the revision that changed the file, or `HEAD` for an uncommitted change."""
    top, path = repository.top, os.path.realpath(file)
    with suppress(GitError):
        if git(top, "--literal-pathspecs", "diff", "--name-only", "--diff-filter=M", "HEAD", "--", path):
            return "HEAD"
        commits = f"{repository.revision}..HEAD"
        return git(top, "--literal-pathspecs", "rev-list", "-1", commits, "--", path).strip() or None
    return None


def origins(
    repositories: list[Repository], spots: Iterable[Spot], *, may_be_older: bool = False
) -> dict[Spot, Origin]:
    """An edit whose commit cannot be told, as in a shallow clone or before the revision, is left out."""
    by_file: defaultdict[tuple[Side, str], list[Spot]] = defaultdict(list)
    for spot in spots:
        by_file[spot.side, spot.path].append(spot)
    log_of = cache(_Log)
    with ThreadPoolExecutor() as pool:
        jobs = []
        for (_, path), group in list(by_file.items())[:MAX_FILES]:
            whole = Path(os.path.normpath(Path(repositories[0].root, path)))
            around = (one for one in repositories if whole.is_relative_to(one.top))
            home = max(around, key=lambda one: one.top)
            if home.revision:
                log = log_of(home, may_be_older)
                jobs.append(pool.submit(log.origins, str(whole.relative_to(home.top)), group[:MAX_RANGES]))
        return {spot: origin for job in jobs for spot, origin in job.result().items()}


class _Log:
    """The commits since the revision."""

    def __init__(self, repository: Repository, may_be_older: bool) -> None:
        self._repository = repository
        self._commits: dict[str, Origin] = {}
        self._children: dict[str, Origin] = {}
        options = ("-z", "--reverse", "--topo-order", "--encoding=UTF-8", _LOG_FORMAT)
        log = git(repository.top, "log", *options, f"{repository.revision}..HEAD", "--")
        for rank, entry in enumerate(fields(log)):
            id, parents, author, subject = entry.split("\n", 3)
            origin = Origin(rank, id, author, subject)
            if parents:  # the first commit of a shallow clone seems to have written everything
                self._commits[id] = origin
            for parent in parents.split():
                self._children.setdefault(parent, origin)
        self._is_empty = not log
        # If one commit has made all the changes, `git blame` has nothing to tell.
        is_one = len(fields(log)) == 1 and list(self._children) == [repository.revision] and not may_be_older
        is_one = is_one and not git(repository.top, "status", "--porcelain", "--untracked-files=no")
        self._author_of_all = self._children[repository.revision] if is_one else None

    def origins(self, path: str, spots: list[Spot]) -> dict[Spot, Origin]:
        """The spots are all on one side. Of several commits, the oldest answers for an edit."""
        if self._is_empty:
            return dict.fromkeys(spots, UNCOMMITTED)
        top, revision, side = self._repository.top, self._repository.revision, spots[0].side
        if side is Side.NEW and not git(top, "--literal-pathspecs", "ls-files", "--", path):
            return dict.fromkeys(spots, UNCOMMITTED)
        if self._author_of_all:
            return dict.fromkeys(spots, self._author_of_all)
        way = [f"^{revision}"] if side is Side.NEW else ["--reverse", f"{revision}..HEAD"]
        with suppress(OSError):
            if side is Side.NEW and len(spots) * Path(top, path).stat().st_size <= MAX_BYTES_FOR_MOVES:
                way.append("-M")
        found: dict[Spot, Origin] = {}
        with suppress(GitError):
            found = self._blame(path, spots, way)
            # Such a commit has moved nothing, so an older one that wrote the same lines answers for them.
            passed: set[str] = set()
            for _ in range(MAX_REWORDINGS if side is Side.NEW else 0):
                latest = {one.id for one in found.values() if one.id} - passed
                if not (rewording := self._editing_in_place(path, latest)):
                    break
                passed |= rewording
                again = [spot for spot, origin in found.items() if origin.id in rewording]
                found |= self._blame(path, again, [*way, *(f"--ignore-rev={id}" for id in sorted(passed))])
        return found

    def _editing_in_place(self, path: str, ids: set[str]) -> set[str]:
        """The commits in which each hunk of the file adds as many lines as it removes."""
        options = (
            "--no-walk",
            "--format=%x00%H",
            "-p",
            "-U0",
            "--no-textconv",
            "--no-ext-diff",
            "--no-color",
        )
        command = ("--literal-pathspecs", "log", *options, *sorted(ids), "--", path)
        entries = git(self._repository.top, *command).split("\0") if ids else []
        sizes = {entry.partition("\n")[0]: _HUNK_SIZES.findall(entry) for entry in entries}
        return {id for id in ids if sizes.get(id) and all(old == new for old, new in sizes[id])}

    def _blame(self, path: str, spots: list[Spot], way: list[str]) -> dict[Spot, Origin]:
        ranges = [f"-L{spot.first},{spot.last}" for spot in spots]
        options = ("--incremental", "--no-textconv", "--no-ignore-revs-file", "-w")
        blamed = git(self._repository.top, "blame", *options, *ranges, *way, "--", path)
        is_new = spots[0].side is Side.NEW
        found: dict[Spot, Origin] = {}
        for id, first, count in _BLAMED_RUN.findall(blamed):
            if origin := self._writer(id) if is_new else self._children.get(id, UNCOMMITTED):
                for spot in spots:
                    if spot.first < int(first) + int(count) and int(first) <= spot.last:
                        found[spot] = min(origin, found.get(spot, origin), key=lambda one: one.rank)
        return found

    def _writer(self, id: str) -> Origin | None:
        return UNCOMMITTED if _NO_COMMIT.fullmatch(id) else self._commits.get(id)
