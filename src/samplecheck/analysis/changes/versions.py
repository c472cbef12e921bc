"""The files of the source: the two versions of each, and which one the debug information means."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from hashlib import md5
from itertools import chain
from posixpath import basename, dirname, isabs, join, normpath, relpath

from samplecheck.analysis.changes.go_tags import constraint_of
from samplecheck.analysis.changes.origins import Origins
from samplecheck.analysis.changes.source import UNKNOWN, FunctionText, Source, included_file, squeezed
from samplecheck.model.changes import Changes, FileChange, Hunk, Side, statements
from samplecheck.model.go_build import import_path, is_foreign_file
from samplecheck.model.targets import SourceFile, checksum_of, whole_path
from samplecheck.results.text import raw_text

# A patch can name any line number, and each line above it takes memory. Lines below this one stay unknown.
LAST_PATCHED_LINE = 1 << 21

_OF_THE_SYSTEM = re.compile(
    r"^/(usr/include|usr/lib|rustc/|rust/deps/)"
    r"|/(include/c\+\+|lib/gcc|lib/clang|sysroot|registry/src|git/checkouts|rustlib)/"
)


class FileVersions:
    """A file before and after the change, from its hunks and from what the work tree has."""

    def __init__(self, change: FileChange, changes: Changes) -> None:
        self.paths = change.paths
        self.hunks = change.hunks
        self._context = change.context
        self._changes = changes
        self._firsts = [[hunk[side].first for hunk in self.hunks] for side in Side]
        self.added_lines = sum(len(added.lines) for _, added in self.hunks)
        self.constraint = cache(lambda side: constraint_of(self.path(side), self._texts[side]))
        self._source = cache(lambda side: Source(self.path(side), self._texts[side]))

    def path(self, side: Side) -> str:
        """Empty where the file does not exist."""
        return self.paths[side] or ""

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
    def includes(self) -> list[str]:
        """What the newer version may include. This is far quicker than reading it as a `Source`."""
        return list(filter(None, map(included_file, self.whole(Side.NEW))))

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
            lines, shown = self._changes.read(self.path(side)), list(self._shown(side))
            is_long_enough = lines and all(line <= len(lines) for line, _ in shown)
            others = ((lines[line - 1], text) for line, text in shown if lines[line - 1] != text)
            if is_long_enough and all(squeezed(own) == squeezed(text) for own, text in others):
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
        self._wholes, self._origins = wholes, Origins(changes)
        self._added = {file.paths[Side.NEW] for file in changes.files if not file.paths[Side.OLD]}
        self._found = {file: self._find(whole) for file, whole in wholes.items()}
        self._behind = {file: way for file in wholes if changes.opaque and (way := self._opaque(file))}
        self._behind |= {
            file: one for file, found in self._found.items() for one in found if one in changes.others
        }
        self._found |= {file: [] for file in self._behind}
        # The files of the source that may hold a function of the build.
        self.built = {path for paths in self._found.values() for path in paths}

    def candidates(self, file: SourceFile) -> list[str]:
        """There are none for a file outside the source, and can be several for a relative path."""
        return self._found.get(file, [])

    def is_foreign(self, file: SourceFile) -> bool:
        """Whether the build's checksum shows that it was made from another version than the newer."""
        checksum, raw = checksum_of(file), self._changes.raw
        if not (checksum and raw and (contents := list(filter(None, map(raw, self.candidates(file)))))):
            return False
        # A checkout on another system may have other line ends.
        plain = [data.replace(b"\r\n", b"\n") for data in contents]
        forms = chain(contents, plain, (data.replace(b"\n", b"\r\n") for data in plain))
        return all(md5(data, usedforsecurity=False).hexdigest() != checksum for data in forms)

    def doubt(self, file: SourceFile) -> str | None:
        """Why a file of the older build may have changed, though its lines cannot be followed."""
        if file not in self._wholes:
            return None
        whole, found, origins = self._wholes[file], self._found[file], self._origins
        if path := self._behind.get(file):
            return f"{path} has changed, and its older version cannot be compared with the newer"
        likely = []
        if self._added.issuperset(found) and not _OF_THE_SYSTEM.search(whole):
            # A faithful copy of an unchanged file owes nothing to that file's namesakes.
            lines, paths = self._changes.read(whole), self._by_name.get(basename(whole), ())
            kept = (path for path in paths if path not in origins.edited and path not in self._added)
            if not (lines and lines in map(self._changes.read, kept)):
                likely = origins.by_code(whole) or origins.by_mention(whole)
                # Libraries share names such as `util.h`, so a namesake counts only where no code tells.
                named = origins.by_name(whole)
                likely += (one for one in named if basename(one) != basename(whole) or not statements(lines))
        elif self._may_be_made(found) and (unbuilt := set(origins.by_name(whole)) - self.built):
            likely = sorted(unbuilt.intersection(origins.by_code(found[0])))
        return f"{file.path} seems to be made from {likely[0]}, which has changed" if likely else None

    def _may_be_made(self, found: list[str]) -> bool:
        """A patch does not tell the files that it leaves alone from those that the build makes."""
        return bool(found) and not self._changes.is_applied and found[0] not in self._changes.paths

    def _find(self, whole: str) -> list[str]:
        """A copy, such as an installed header, stands for the changed file that it is a version of."""
        changes, edited = self._changes, self._origins.edited
        found = [*dict.fromkeys(map(changes.real, self._candidates(whole)))]
        # A file that is there in its own right can be like an older version without following the newer.
        sides = (Side.NEW,) if found or _OF_THE_SYSTEM.search(whole) else Side
        for path in self._origins.by_name(whole) if not found or self._may_be_made(found) else ():
            if path in edited and (lines := [*map(squeezed, changes.read(found[0] if found else whole))]):
                versions = FileVersions(edited[path], changes)
                if any(lines == [*map(squeezed, versions.whole(side))] for side in sides):
                    return [path]
        return found

    def _opaque(self, file: SourceFile) -> str | None:
        """The submodule or link that leads to it. If the file is not there, its path has to tell."""
        whole, paths = self._wholes[file], self._candidates(self._wholes[file]) + self._found[file]
        if not paths and not _OF_THE_SYSTEM.search(whole):
            paths = [whole, *(end for _, end in _splits(whole))]
        starts = (start for path in paths for start, _ in _splits(f"{path}/"))
        return next((start for start in starts if start in self._changes.opaque), None)

    def _mapped(self, path: str) -> str:
        path = raw_text(path)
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
            # With `-trimpath`, the files of a Go workspace go by their import paths.
            namesakes = self._by_name.get(basename(path), ()) if path.endswith(".go") and not found else ()
            found += [one for one in namesakes if import_path(one, self._changes.read) == dirname(path)]
        return found or next(filter(None, (self._below(start, path) for start in self._roots)), [])


def _splits(path: str) -> Iterator[tuple[str, str]]:
    for index, character in enumerate(path):
        if character == "/":
            yield path[:index] or "/", path[index + 1 :]
