"""The files of the source: the two versions of each, and which one the debug information means."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from posixpath import basename, isabs, join, normpath, relpath

from samplecheck.analysis.changes.source import UNKNOWN, FunctionText, Source, included_file, squeezed
from samplecheck.model.changes import SOURCE_SUFFIXES, Changes, FileChange, Hunk, Side, statements
from samplecheck.model.go_build import is_foreign_file
from samplecheck.model.targets import SourceFile, whole_path

# A patch can name any line number, and each line above it takes memory. Lines below this one stay unknown.
LAST_PATCHED_LINE = 1 << 21

_OF_THE_SYSTEM = re.compile(
    r"^/usr/(include|lib)|^/rustc/|/(include/c\+\+|lib/gcc|lib/clang|sysroot|registry/src|rustlib)/"
)
# No code is generated from a file of these kinds, unless it is a template that has the whole name.
_NO_ORIGIN = (*SOURCE_SUFFIXES, ".rs", ".go", ".md", ".rst", ".html")


class FileVersions:
    """A file before and after the change, from its hunks and from what the work tree has."""

    def __init__(self, change: FileChange, changes: Changes) -> None:
        self.paths = change.paths
        self.hunks = change.hunks
        self._context = change.context
        self._changes = changes
        self._firsts = [[hunk[side].first for hunk in self.hunks] for side in Side]
        self.added_lines = sum(len(added.lines) for _, added in self.hunks)
        self._source = cache(lambda side: Source(self.paths[side] or "", self._texts[side]))

    def hunk_at(self, side: Side, line: int) -> Hunk | None:
        index = bisect_right(self._firsts[side], line) - 1
        return self.hunks[index] if index >= 0 and line < self.hunks[index][side].end else None

    def across(self, side: Side, line: int) -> int | None:
        """Where an unchanged line is on the other side."""
        index = bisect_right(self._firsts[side], line) - 1
        if index < 0:
            return line
        here, there = self.hunks[index][side], self.hunks[index][side.other]
        return None if line < here.end else line + there.end - here.end

    def is_touched(self, side: Side, first: int, last: int) -> bool:
        """Whether a hunk changes one of these lines, or lies between two of them."""
        index = bisect_right(self._firsts[side], last) - 1
        return index >= 0 and self.hunks[index][side].end > first

    def changed_lines(self, side: Side) -> Iterator[tuple[int, str]]:
        for hunk in self.hunks:
            yield from enumerate(hunk[side].lines, hunk[side].first)

    def text(self, side: Side, line: int) -> str | None:
        """None if it is not known: past the end, or in a file that only a patch shows parts of."""
        texts = self._texts[side]
        return texts[line - 1] if 0 < line <= len(texts) and not texts[line - 1].startswith(UNKNOWN) else None

    def source(self, side: Side) -> Source:
        return self._source(side if self.hunks or self.paths[Side.OLD] != self.paths[Side.NEW] else Side.NEW)

    def function_at(self, side: Side, line: int, limit: int) -> FunctionText:
        """A function whose end a patch does not show is taken to have `limit` lines."""
        found = self.source(side).function_at(line, limit)
        if found.is_closed or self.whole(side):
            return found
        growth = len(self._texts[Side.NEW]) - len(self._texts[side])
        rest = [f"{UNKNOWN}{at + growth}" for at in range(line + len(found.texts), line + limit)]
        return FunctionText(found.texts + rest, found.codes + rest, found.disabled, is_closed=False)

    def whole(self, side: Side) -> list[str]:
        """No lines if they are not all known."""
        return self._wholes[side]

    @cached_property
    def last_include(self) -> int:
        """The last line of the older version that may be an `#include`, or 0."""
        lines = self.whole(Side.OLD)
        return next((line for line in range(len(lines), 0, -1) if included_file(lines[line - 1])), 0)

    @cached_property
    def _texts(self) -> dict[Side, list[str]]:
        """Where only a patch shows the file, a stand-in takes the place of each other line."""
        if any(self._wholes.values()):
            return self._wholes
        shown = dict(self._shown(Side.NEW))
        last = max([*shown, *(added.end for _, added in self.hunks)], default=0)
        lines = [shown.get(line, f"{UNKNOWN}{line}") for line in range(1, min(last, LAST_PATCHED_LINE) + 1)]
        return {Side.NEW: lines, Side.OLD: self._patched(Side.NEW, lines)}

    @cached_property
    def _wholes(self) -> dict[Side, list[str]]:
        if None in self.paths:
            return {side: [text for _, text in self.changed_lines(side)] for side in Side}
        fits = {}
        for side in (Side.NEW,) if self._changes.is_applied else (Side.NEW, Side.OLD):
            lines, shown = self._changes.read(self.paths[side] or ""), list(self._shown(side))
            is_long_enough = lines and all(line <= len(lines) for line, _ in shown)
            if is_long_enough and all(squeezed(lines[line - 1]) == squeezed(text) for line, text in shown):
                fits[side] = len(shown), lines
        if not fits:
            return {side: [] for side in Side}
        side = max(fits, key=lambda one: fits[one][0])
        return {side: fits[side][1], side.other: self._patched(side, fits[side][1])}

    def _shown(self, side: Side) -> Iterator[tuple[int, str]]:
        yield from self.changed_lines(side)
        for line, text in self._context.items():
            yield line if side is Side.NEW else self.across(Side.NEW, line) or 0, text

    def _patched(self, side: Side, lines: list[str]) -> list[str]:
        patched, done = [], 0
        for hunk in self.hunks:
            patched += lines[done : hunk[side].first - 1] + hunk[side.other].lines
            done = hunk[side].end - 1
        return patched + lines[done:]


class PathFinder:
    """Finds the files that debug information names among those of the source, wherever the build ran."""

    def __init__(
        self, changes: Changes, files: Iterable[SourceFile], root: str, path_map: Mapping[str, str]
    ) -> None:
        """`path_map` leads to absolute paths."""
        self._changes = changes
        self._path_map = sorted(((normpath(old), new) for old, new in path_map.items()), reverse=True)
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(changes.paths):
            self._by_name.setdefault(basename(path), []).append(path)
        wholes = {file: self._mapped(whole_path(*file)) for file in files if file.path}
        wholes = {file: whole for file, whole in wholes.items() if not is_foreign_file(whole)}
        self._roots = [root, *self._build_root(set(wholes.values()), root)]
        self._wholes = wholes
        self._by_stem: dict[str, list[str]] = {}
        self._edited = {file.paths[Side.OLD]: file for file in changes.files if file.paths[Side.OLD]}
        self._added = {file.paths[Side.NEW] for file in changes.files if not file.paths[Side.OLD]}
        for path in sorted({*filter(None, self._edited), *changes.others}):
            self._by_stem.setdefault(_stem(path), []).append(path)
        self._found = {
            file: [*dict.fromkeys(map(changes.real, self._candidates(whole)))] or self._originals(whole)
            for file, whole in wholes.items()
        }
        self._doubt = cache(self._find_doubt)

    def candidates(self, file: SourceFile) -> list[str]:
        """There are none for a file outside the source, and can be several for a relative path."""
        return self._found.get(file, [])

    def every_candidate(self) -> set[str]:
        return {path for paths in self._found.values() for path in paths}

    def doubt(self, file: SourceFile) -> str | None:
        """Why a file of the older build may have changed, though its lines cannot be followed."""
        return self._doubt(file) if file in self._wholes else None

    def _find_doubt(self, file: SourceFile) -> str | None:
        whole, found = self._wholes[file], self._found[file]
        for path in self._changes.opaque:
            if any(f"/{path.rpartition('../')[2]}/" in f"/{one}/" for one in (whole, *found)):
                return f"the submodule or link {path} has changed, and what lies behind it cannot be compared"
        origin = next((path for path in found if path in self._changes.others), None)
        if self._added.issuperset(found) and not _OF_THE_SYSTEM.search(whole):
            origin = self._origin(whole)
        return origin and f"{file.path} seems to be made from {origin}, which has changed"

    def _originals(self, path: str) -> list[str]:
        """The changed file of which this is a copy, as when a build installs its headers."""
        # What a system's header has in common with an older version says nothing about the next build.
        sides = (Side.NEW,) if _OF_THE_SYSTEM.search(path) else Side
        for one in self._by_stem.get(_stem(path), ()):
            if (
                one in self._edited
                and basename(one) == basename(path)
                and (lines := self._changes.read(path))
            ):
                versions = FileVersions(self._edited[one], self._changes)
                if any([*map(squeezed, lines)] == [*map(squeezed, versions.whole(side))] for side in sides):
                    return [one]
        return []

    def _origin(self, path: str) -> str | None:
        """A changed file with the name of this one, as `parse.y` for `parse.c`, or with much of its code."""
        name, lines = basename(path), self._changes.read(path)
        if lines and any(
            self._changes.read(one) == lines and one not in self._edited and one not in self._added
            for one in self._by_name.get(name, ())
        ):
            return None
        for one in self._by_stem.get(_stem(path), ()):
            if basename(one) == name or not one.endswith(_NO_ORIGIN):
                return one
        own = statements(lines)
        shared = Counter(one for line in own for one in self._holders.get(line, ()))
        return min(
            (one for (one, size), count in shared.items() if 2 * count > min(size, len(own))), default=None
        )

    @cached_property
    def _holders(self) -> dict[str, list[tuple[str, int]]]:
        """For each statement, the changed files that have or had it, and how many statements those have."""
        holders: dict[str, list[tuple[str, int]]] = {}
        for path in (path for paths in self._by_stem.values() for path in paths):
            hunks = self._edited[path].hunks if path in self._edited else ()
            own = statements([*self._changes.read(path), *(line for old, _ in hunks for line in old.lines)])
            for line in own if len(own) > 2 else ():
                holders.setdefault(line, []).append((path, len(own)))
        return holders

    def _mapped(self, path: str) -> str:
        for old, new in self._path_map:
            if f"{path}/".startswith(f"{old.removesuffix('/')}/") or (old == "." and not isabs(path)):
                return normpath(join(new, relpath(path, old)))
        return path

    def _build_root(self, paths: set[str], root: str) -> list[str]:
        """Where the source root was during the build, if elsewhere: the directory that explains most paths.

        So a system's header is not taken for a file of the same name.
        """
        if any(path.startswith(f"{root}/") and self._below(root, path) for path in paths):
            return []
        votes = Counter(
            start for path in paths for start, end in _splits(path) if self._changes.has_file(end)
        )
        return sorted(votes, key=lambda start: (-votes[start], len(start), start))[:1]

    def _below(self, start: str, path: str) -> list[str]:
        if isabs(start) != isabs(path):
            return []
        is_below = path.startswith(f"{start}/")
        found = path[len(start) + 1 :] if is_below else relpath(join("/", path), join("/", start))
        return [found] if self._changes.has_file(found) else []

    def _candidates(self, path: str) -> list[str]:
        found = []
        if not isabs(path):
            end = "/".join(part for part in path.split("/") if part != "..")
            found += [one for one in dict.fromkeys((path, end)) if self._changes.has_file(one)]
            found += [one for one in self._by_name.get(basename(path), ()) if one.endswith(f"/{end}")]
        return found or next(filter(None, (self._below(start, path) for start in self._roots)), [])


def _stem(path: str) -> str:
    return basename(path).partition(".")[0]


def _splits(path: str) -> Iterator[tuple[str, str]]:
    for index, character in enumerate(path):
        if character == "/":
            yield path[:index] or "/", path[index + 1 :]
