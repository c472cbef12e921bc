"""The source's changes, from a lock, `--since` or `--patch`, for every command that follows them."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from posixpath import basename, isabs

from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.findings.history import Displacement, blame
from samplecheck.api.arguments import StrPath
from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.load import STDIN, display_path
from samplecheck.history.comparison import read_changes
from samplecheck.history.folders import RevisionFolder, WorkFolder, repository_at
from samplecheck.history.lock_file import renewal
from samplecheck.history.patch import read_patch
from samplecheck.history.repository import Repository, commits_since, last_change, open_repository, origins
from samplecheck.history.trees import Trees
from samplecheck.model.changes import Changes, Origin, Side, Spot
from samplecheck.model.names.languages import NATIVE, Language
from samplecheck.model.profile import Profile
from samplecheck.model.targets import SourceFile, whole_path
from samplecheck.profiles.totals import fingerprint
from samplecheck.results.check import History
from samplecheck.results.findings import Evidence, Findings
from samplecheck.results.lock import Lock

WHERE = "say where the source is with --source-root, or where it was during the build with --path-map"


class ChangeReader:
    """A bad revision or patch is refused when it is made, before the other inputs are read."""

    def __init__(
        self,
        since: str | None,
        file: StrPath | None,
        profile: StrPath,
        root: str,
        path_map: Mapping[str, str],
        lock: Lock | None = None,
        until: str | None = None,
    ) -> None:
        """A lock takes the place of `since`. Its changes lead to the revision `until` or the work tree."""
        patch = None if file is None else os.fspath(file)
        if since is not None and patch is not None:
            raise SamplecheckError(
                "--since and --patch both give the changes", remedy="leave out one of the two"
            )
        if patch == os.fspath(profile) == STDIN:
            raise SamplecheckError(
                "the patch and the profile cannot both come from standard input", remedy="put one in a file"
            )
        self._since, self._patch, self._root = since, patch and display_path(patch), root
        self._profile, self._path_map, self.lock = os.fspath(profile), absolute_goals(path_map), lock
        self._origin: Lock | Changes | Repository = lock or (
            open_repository(root, since or "") if patch is None else read_patch(patch, root)
        )
        self._until = None if until is None else open_repository(root, until)
        self._work = WorkFolder(root)
        self._trees: Trees | None = None
        # The locked files that the source lacks, and that have no successor.
        self.missing: set[str] = set()

    @property
    def revision(self) -> str | None:
        """The commit that `--since` names."""
        return self._origin.revision if isinstance(self._origin, Repository) else None

    @property
    def has_no_source(self) -> bool:
        return self.lock is not None and all(
            path in self.missing for path, file in self.lock.files.items() if file.lines
        )

    def tracer(
        self, files: set[SourceFile], language: Language = NATIVE, *, is_built: bool = False
    ) -> Tracer:
        """`files` are those of the functions. If they are a build's, code can have moved only to them."""
        changes = self._origin
        if isinstance(changes, Lock):
            changes = self._since_the_lock(changes, files if is_built else None, language)
            return Tracer(changes, files, self._root, self._path_map, language.word)
        if isinstance(changes, Repository):
            self._trees = Trees(changes, {basename(file.path) for file in files})
            changes = read_changes(self._trees)
        tracer = Tracer(changes, files, self._root, self._path_map, language.word)
        example = min((whole_path(*file) for file in files if file.path), default=None)
        if example and self._patch and not tracer.changes_functions:
            raise SamplecheckError(
                f"no path of the patch fits a function: it has {min(changes.paths, default='none')}, "
                f"and the build has {example}",
                remedy=f"paths lose their first part, as with `patch -p1`; {WHERE}; for a change that may "
                "touch no code, use --since REV",
                path=self._patch,
            )
        if example and not tracer.has_functions:
            raise SamplecheckError(
                f"the repository has none of the build's source files, such as {example}",
                remedy=f"{WHERE}; check out any submodules",
                path=self._root,
            )
        return tracer

    def _since_the_lock(self, lock: Lock, built: set[SourceFile] | None, language: Language) -> Changes:
        from samplecheck.analysis.changes.locked import changes_since

        work = self._work
        folder = RevisionFolder(self._until, work, lock.files) if self._until else work

        def others() -> Iterable[str]:
            if built is None:
                return folder.paths
            parts = [whole_path(*file).split("/") for file in built]
            return filter(work.has, {"/".join(path[first:]) for path in parts for first in range(len(path))})

        try:
            changes = changes_since(lock, folder, language.word, others)
        except MalformedError as error:
            remedy = renewal(self._profile)
            raise SamplecheckError(
                f"the lock is damaged: {error.cause}", remedy=remedy, path=lock.path
            ) from None
        self.missing = {old for old, new in (file.paths for file in changes.files) if old and not new}
        return changes

    def newer_changes(self, files: set[SourceFile], language: Language) -> Callable[[], Tracer] | None:
        """Those since the profile's last change, if Git shows one after the revision of `--since`."""
        origin = self._origin
        if not isinstance(origin, Repository) or (revision := last_change(origin, self._profile)) is None:
            return None
        newer = replace(origin, revision=revision)

        @cache
        def tracer() -> Tracer:
            changes = read_changes(Trees(newer, {basename(file.path) for file in files}))
            changes = changes if revision != "HEAD" else replace(changes, files=[])
            return Tracer(changes, files, self._root, self._path_map, language.word)

        return tracer

    def require_source(self, outside: Iterable[str]) -> None:
        """Without a build, nothing else would see what changed there. Takes the files that were not found."""
        if self.lock and self.has_no_source:
            cause = f"this folder has none of the locked files, such as {min(self.missing)}"
            raise SamplecheckError(
                cause, remedy="run it in the source, or name that with --source-root", path=self._root
            )
        for path in filter(self._work.is_left_out, sorted(self.missing)):
            remedy = "run `git submodule update --init --recursive`, or widen the sparse checkout"
            raise SamplecheckError(
                f"the locked file {path} is not checked out", remedy=remedy, path=self._root
            )
        trees = self._trees
        unseen = sorted(map(trees.outer.locate, trees.opaque.intersection(trees.absent))) if trees else []
        for file in outside if unseen else ():
            for path in unseen:
                if not isabs(file) or f"/{basename(path)}/" in file:
                    raise SamplecheckError(
                        f"the submodule {path} has changed and may hold {file}, but is not checked out",
                        remedy="run `git submodule update --init --recursive`",
                        path=self._root,
                    )

    def history(
        self, displacements: Iterable[Displacement], findings: Findings, base: str | None = None
    ) -> History:
        """With a lock, `base` is a revision from which commits can be told, if Git lacks the lock's own."""
        edits, commits = blame(displacements, partial(self._origins, base))
        outside = sum(f.samples.matched for f in findings.functions if f.evidence is Evidence.BUILD)
        return History(
            self._since or base, self._patch, edits, commits, outside, self.lock.path if self.lock else None
        )

    def _origins(self, base: str | None, spots: Iterable[Spot]) -> dict[Spot, Origin]:
        if not (spots := list(spots)):
            return {}
        if self.lock is None:
            return origins(self._trees.repositories, spots) if self._trees else {}
        locked = repository_at(self._root, self.lock.repaired_at or self.lock.revision)
        repository = locked or repository_at(self._root, base)
        # The older lines are numbered as in the locked revision.
        spots = [spot for spot in spots if locked or spot.side is Side.NEW]
        found = origins([repository], spots, may_be_older=not locked) if repository else {}
        # What displaced the same lines before the base is no concern of this change.
        later = commits_since(since) if locked and (since := repository_at(self._root, base)) else None
        return {
            spot: one for spot, one in found.items() if later is None or one.id is None or one.id in later
        }


def absolute_goals(path_map: Mapping[str, str]) -> dict[str, str]:
    return {old: os.path.normpath(Path(new).absolute()) for old, new in path_map.items()}


def require_same_profile(lock: Lock, profile: Profile, *, can_do_without: bool = True) -> None:
    if lock.profile_digest != profile.digest and lock.profile_fingerprint != fingerprint(profile):
        raise SamplecheckError(
            "the lock is that of another profile, so it says nothing about this one",
            remedy=renewal(profile.path) + "; or pass --no-lock" * can_do_without,
            path=lock.path,
        )
