"""`--since` and `--patch`, for every command that takes them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from posixpath import basename, isabs

from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.findings.history import Displacement, blame
from samplecheck.api.arguments import StrPath
from samplecheck.errors import SamplecheckError
from samplecheck.files.load import STDIN, display_path
from samplecheck.history.comparison import read_changes
from samplecheck.history.patch import read_patch
from samplecheck.history.repository import Repository, open_repository, origins
from samplecheck.history.trees import Trees
from samplecheck.model.changes import Changes
from samplecheck.model.names.languages import NATIVE, Language
from samplecheck.model.targets import SourceFile, whole_path
from samplecheck.results.check import History
from samplecheck.results.findings import Evidence, Findings

_WHERE = "say where the source is with --source-root, or where it was during the build with --path-map"


class ChangeReader:
    """A bad revision or patch is refused when it is made, before the other inputs are read."""

    def __init__(
        self,
        since: str | None,
        file: StrPath | None,
        profile: StrPath,
        root: str,
        path_map: Mapping[str, str],
    ) -> None:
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
        self._path_map = {old: os.path.normpath(Path(new).absolute()) for old, new in path_map.items()}
        self._origin: Changes | Repository = (
            open_repository(root, since or "") if patch is None else read_patch(patch, root)
        )
        self._trees: Trees | None = None

    def tracer(self, files: set[SourceFile], language: Language = NATIVE) -> Tracer:
        """`files` are those of the functions."""
        changes = self._origin
        if isinstance(changes, Repository):
            self._trees = Trees(changes, {basename(file.path) for file in files})
            changes = read_changes(self._trees)
        tracer = Tracer(changes, files, self._root, self._path_map, language.word)
        example = min((whole_path(*file) for file in files if file.path), default=None)
        if example and self._patch and not tracer.changes_functions:
            raise SamplecheckError(
                f"no path of the patch fits a function: it has {min(changes.paths, default='none')}, "
                f"and the build has {example}",
                remedy=f"paths lose their first part, as with `patch -p1`; {_WHERE}; for a change that may "
                "touch no code, use --since REV",
                path=self._patch,
            )
        if example and not tracer.has_functions:
            raise SamplecheckError(
                f"the repository has none of the build's source files, such as {example}",
                remedy=f"{_WHERE}; check out any submodules",
                path=self._root,
            )
        return tracer

    def require_submodules(self, outside: Iterable[str]) -> None:
        """Without a build, nothing else would see their changes. Takes the files that were not found."""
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

    def history(self, displacements: Iterable[Displacement], findings: Findings) -> History:
        repositories = self._trees.repositories if self._trees else []
        edits, commits = blame(
            displacements, lambda spots: origins(repositories, spots) if repositories else {}
        )
        outside = sum(f.samples.matched for f in findings.functions if f.evidence is Evidence.BUILD)
        return History(self._since, self._patch, edits, commits, outside)
