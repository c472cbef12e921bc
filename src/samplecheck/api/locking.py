"""Makes the lock of a source, for `lock` and for `repair`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from posixpath import basename, join
from typing import NamedTuple

from samplecheck.analysis.changes.fingerprints import digest_of, pack
from samplecheck.analysis.changes.provenance import other_source
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.api.changes import WHERE, absolute_goals
from samplecheck.errors import SamplecheckError
from samplecheck.files.output import all_or_none, require_writable_path, write_file, writing
from samplecheck.history.folders import WorkFolder
from samplecheck.history.lock_file import lock_path, write_lock
from samplecheck.model.changes import MANIFESTS, SOURCE_SUFFIXES, Changes, Side
from samplecheck.model.names.languages import Language
from samplecheck.model.targets import SourceFile, whole_path
from samplecheck.results.findings import FunctionResult
from samplecheck.results.lock import Lock, LockedFile

_OF_ANY_MACHINE = ("/usr/", "/rustc/")
_OUTSIDE = "/outside/"


def require_writable_paths(path: str, inputs: Sequence[str], what: str) -> str | None:
    """For a profile and its lock. Gives the path of that; a device or a pipe has nothing beside it."""
    require_writable_path(path, inputs, what)
    if locked := lock_path(path) if Path(path).is_file() or not Path(path).exists() else None:
        require_writable_path(locked, inputs, "lock")
    return locked


def save_profile(path: str, content: list[bytes], what: str, lock: Lock | None) -> None:
    with all_or_none(), writing(path, what):
        write_file(path, content)
        if lock:
            save_lock(lock)


def save_lock(lock: Lock) -> None:
    with writing(lock.path, "lock"):
        write_file(lock.path, write_lock(lock))


class _Start(NamedTuple):
    name: str
    file: SourceFile
    line: int


class LockedSource:
    """The files below the source root that the profiled functions are in."""

    @classmethod
    def of_a_build(cls, matching: Matching, root: str, path_map: Mapping[str, str]) -> "LockedSource":
        program = matching.program
        rows = [row for one in matching.functions.every if one.is_profiled for row in one.definitions]
        starts = [
            _Start(program.name_of(r), program.function_file[r], program.function_line[r]) for r in rows
        ]
        # The path of a unit is in the names of the static functions of its headers.
        hosts = (program.function_host[row] for row in rows)
        units = {program.body_unit[host] for host in hosts if 0 <= host < len(program.body_unit)}
        files = {SourceFile(unit.name, unit.directory) for unit in units if unit}
        return cls(starts, files, matching.profile.kind.language, root, path_map)

    @classmethod
    def of_a_prediction(
        cls, functions: Iterable[FunctionResult], earlier: Lock, language: Language, root: str
    ) -> "LockedSource":
        starts = [_Start(one.name, SourceFile(one.file, ""), one.line or 0) for one in functions if one.file]
        kept = {SourceFile(path, "") for path, file in earlier.files.items() if file.lines}
        return cls(starts, kept, language, root, {})

    def __init__(
        self,
        starts: list[_Start],
        more: set[SourceFile],
        language: Language,
        root: str,
        moved: Mapping[str, str],
    ) -> None:
        self._starts, self._root, self._folder = starts, root, WorkFolder(root)
        folder, files = self._folder, more | {start.file for start in starts}
        self._lines = cache(folder.lines)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(folder.paths):
            self._by_name[basename(path).partition(".")[0]].append(path)

        def has_file(path: str) -> bool:
            return folder.real(path) in folder.paths and folder.has(path)

        changes = Changes([], folder.paths, has_file, self._lines, True, real=folder.real, raw=folder.raw)
        self._tracer = Tracer(changes, files, root, absolute_goals(moved), language.word)
        self._outside = {file for file in files if file.path and not self._tracer.is_inside(file)}
        self._original = cache(self._find_original)
        self.revision = folder.head.revision if folder.head else None

    def is_the_builds(self, matching: Matching) -> bool:
        return self._tracer.has_functions and not other_source(matching, self._tracer)

    def require_the_builds(self, matching: Matching) -> None:
        if not self._tracer.has_functions:
            example = min((whole_path(*start.file) for start in self._starts), default="")
            raise SamplecheckError(
                f"cannot lock: this folder has none of the build's source files, such as {example}",
                remedy=WHERE,
                path=self._root,
            )
        if found := other_source(matching, self._tracer):
            start, why = found
            raise SamplecheckError(
                f"cannot lock: this is not the source of the build: {why}",
                remedy="check out the revision that was profiled, or name its folder with --source-root",
                path=join(self._root, start.place.path),
                position=f"line {start.line}",
            )

    def located(self, functions: Iterable[FunctionResult]) -> tuple[FunctionResult, ...]:
        """With their files from the source root, or else without the folders of this machine."""
        return tuple(replace(one, file=self._path(one), directory=None) for one in functions)

    def _path(self, function: FunctionResult) -> str | None:
        file = SourceFile(function.file or "", function.directory or "")
        if start := self._tracer.start(Side.NEW, file, function.line or 0, function.name):
            return start.place.path
        whole = whole_path(*file)
        if not file.path or (whole.startswith(_OF_ANY_MACHINE) and not whole.startswith(f"{self._root}/")):
            return whole if file.path else None
        return self._original(whole) or _OUTSIDE + basename(whole)

    def _find_original(self, whole: str) -> str | None:
        """Of a header that the build has copied or installed."""
        namesakes = (path for path in self._namesakes(whole) if basename(path) == basename(whole))
        return next((path for path in namesakes if self._lines(path) == self._lines(whole) != []), None)

    def _namesakes(self, path: str) -> list[str]:
        return self._by_name.get(basename(path).partition(".")[0], [])

    def files(self) -> dict[str, LockedFile]:
        """With the headers that they include, and what else has a say in the names of their functions."""
        starts: defaultdict[str, set[int]] = defaultdict(set)
        for name, file, line in self._starts:
            start = self._tracer.start(Side.NEW, file, line, name)
            if path := start.place.path if start else self._original(whole_path(*file)):
                starts[path].add(line)
        paths = {*starts, *(file.paths[Side.NEW] or "" for file in self._tracer.unchanged_files())}
        folders = {
            up for path in paths if path.endswith((".rs", ".go")) for up in PurePosixPath(path).parents
        }
        paths.update(
            path for up in folders for one in MANIFESTS if (path := str(up / one)) in self._folder.paths
        )
        # A file that the build makes is not locked, but what it seems to be made from is watched.
        made = (path for file in self._outside if not (path := whole_path(*file)).startswith(_OF_ANY_MACHINE))
        watched = (one for path in made for one in self._namesakes(path) if not one.endswith(SOURCE_SUFFIXES))
        files = {path: LockedFile(digest_of(self._lines(path))) for path in watched}
        for path in paths:
            files[path] = LockedFile(
                digest_of(self._lines(path)), pack(path, self._lines(path), starts[path])
            )
        return files
