"""Follows a function from one version of the source to the other, also to another place or name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from posixpath import basename

from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.linkage import Linkage
from samplecheck.analysis.changes.source import (
    CALLED_NAME,
    MACRO_CALL,
    FunctionText,
    has_word,
    included_file,
    squeezed,
)
from samplecheck.analysis.changes.versions import FileVersions, PathFinder
from samplecheck.analysis.matching import tuning
from samplecheck.model.changes import Changes, FileChange, Side
from samplecheck.model.targets import SourceFile


class Tracer:
    def __init__(
        self,
        changes: Changes,
        files: Iterable[SourceFile],
        root: str,
        path_map: Mapping[str, str],
        word: Callable[[str], str],
    ) -> None:
        """`files` are those of the build's functions. `word` is what the source calls a linkage name."""
        self._changes = changes
        self.word = word
        self._finder = PathFinder(changes, files, root, path_map)
        self._changed = [FileVersions(file, changes) for file in changes.files]
        self._linkage = Linkage(self._changed, word)
        self._by_path = {(side, file.paths[side]): file for file in self._changed for side in Side}
        self._by_name: dict[str, list[FileVersions]] = {}
        for file in self._changed:
            self._by_name.setdefault(basename(file.paths[Side.OLD] or ""), []).append(file)
        self._index = cache(_index)
        self._change = cache(self._follow)
        self._files_of = cache(self._candidate_files)

    @property
    def has_functions(self) -> bool:
        """Whether any function is in the source."""
        return bool(self._finder.every_candidate())

    @property
    def changes_functions(self) -> bool:
        """Whether any changed file has a function, or is included in the file of one."""
        paths = self._finder.every_candidate()
        if any(path in paths for file in self._changed for path in file.paths):
            return True
        included = (included_file(line) for path in paths for line in self._changes.read(path))
        return any(basename(name) in self._by_name for name in included if name)

    def could_start(self, start: Start, name: str) -> bool:
        """Whether a function of this linkage name can start on that line. A macro can make any function."""
        text = start.text or ""
        # Demangling is slow, and a mangled name has each word after its length.
        if (first := CALLED_NAME.search(text)) and (first[0] == name or f"{len(first[0])}{first[0]}" in name):
            return True
        word = self.word(name)
        return not word or has_word(text, word) or bool(MACRO_CALL.search(text))

    def declared_words(self, start: Start) -> list[str]:
        """The words of the line that can be the name of a function that starts there."""
        return CALLED_NAME.findall(start.text or "")

    def renaming(self, name: str, change: FunctionChange) -> str | None:
        """How the change gives the function another linkage name, in a sentence. None if it does not."""
        return self._linkage.renaming(name, change)

    def doubt(self, name: str, change: FunctionChange | None) -> str | None:
        """Why the source alone cannot tell what becomes of the function. None if it can."""
        if change and self._has_new_twin(change):
            return "a copy was added under `#if`, and only a compiler knows which one it takes"
        return self._linkage.doubt(name, change.old.file if change else None)

    def is_inside(self, file: SourceFile) -> bool:
        return bool(self._finder.candidates(file))

    def may_have_changed(self, side: Side, file: SourceFile) -> bool:
        return any(one.hunks or len(set(one.paths)) > 1 for one in self._files_of(side, file))

    def start(self, side: Side, file: SourceFile, line: int, name: str) -> Start | None:
        """A function of a build of that side. None if it is outside the source."""
        starts = [Start(one, side, line) for one in self._files_of(side, file)]
        if len(starts) > 1:
            starts = [start for start in starts if start.text and self.could_start(start, name)]
        return starts[0] if starts and line else None

    def true_start(self, start: Start, name: str) -> Start:
        """Another than `start` if the function is plainly elsewhere: the build is not of this version."""
        lines = start.file.whole(start.side)
        if not lines or self.could_start(start, name):
            return start
        word = self.word(name)
        found = (at for at, text in enumerate(lines, 1) if word in text and start.source.defines(at, word))
        return start._replace(line=min(found, key=lambda at: abs(at - start.line), default=start.line))

    def follow(self, start: Start, name: str, last_offset: int) -> FunctionChange | None:
        """`name` is the function's on the other side. None if that side does not have the function."""
        is_kept = start.file.across(start.side, start.line) is not None
        # The limit is rounded up to a power of two, so that the instances of a template share one answer.
        limit = max(1 << (2 * last_offset).bit_length(), tuning.FEWEST_LINES_READ)
        return self._change(start, "" if is_kept else self.word(name), limit)

    def _has_new_twin(self, change: FunctionChange) -> bool:
        """Whether the function's file gains a copy of it, and a condition to choose between the two."""
        file = change.new.file
        added = self._index(file, Side.NEW)
        lines = added.get(squeezed(change.old.text or ""), []) if "#endif" in added else []
        copies = (
            Start(file, Side.NEW, line)
            for line in lines[: tuning.MAX_TEXT_CANDIDATES]
            if line != change.new.line
        )
        return any(
            _likeness(change.before, copy.read(tuning.FEWEST_LINES_READ)) >= tuning.SAME_TEXT
            for copy in copies
        )

    def removed_start(self, name: str) -> Start | None:
        """Where the one function of this name was that the change removes."""
        word = self.word(name)
        starts = (start for file in self._changed for start in self._named(file, Side.OLD, word))
        found = list(islice(starts, 2))
        return found[0] if len(found) == 1 else None

    def _candidate_files(self, side: Side, file: SourceFile) -> list[FileVersions]:
        found = []
        for path in self._finder.candidates(file):
            if (side, path) not in self._by_path and (side.other, path) not in self._by_path:
                unchanged = FileVersions(FileChange((path, path)), self._changes)
                self._by_path |= {(either, path): unchanged for either in Side}
            found += [self._by_path[side, path]] if (side, path) in self._by_path else []
        return found

    def _follow(self, start: Start, word: str, limit: int) -> FunctionChange | None:
        line = start.file.across(start.side, start.line)
        other = Start(start.file, start.side.other, line) if line else self._search(start, word, limit)
        if other is None:
            return None
        old, new = sorted((start, other), key=lambda one: one.side)
        return FunctionChange(old, new, limit, self._by_name)

    def _search(self, start: Start, word: str, limit: int) -> Start | None:
        """For a function whose first line was edited or moved."""
        side, function, key = start.side.other, start.read(limit), squeezed(start.text or "")
        hunk = start.file.hunk_at(start.side, start.line)
        assert hunk
        here, there = hunk[start.side], hunk[side]
        # The lines that took its place, counted from the top of the hunk and from its bottom.
        places = start.line + there.first - here.first, start.line + there.end - here.end
        replacements = [Start(start.file, side, line) for line in places if there.first <= line < there.end]

        def best(candidates: Iterable[Start], least: float) -> Start | None:
            scores = {}
            for one in islice(dict.fromkeys(candidates), tuning.MAX_TEXT_CANDIDATES):
                if (likeness := _likeness(function, one.read(limit + one.file.added_lines))) >= least:
                    scores[one] = likeness + tuning.SAME_FIRST_LINE * (squeezed(one.text or "") == key)
            return max(scores, key=scores.__getitem__, default=None)

        def namesakes(files: Iterable[FileVersions]) -> Iterator[Start]:
            for file in files:
                found = [Start(file, side, line) for line in self._index(file, side).get(key, [])]
                found += self._named(file, side, word)
                yield from sorted(found, key=lambda one: abs(one.line - places[0]))[
                    : tuning.MAX_TEXT_CANDIDATES
                ]

        return (
            best(namesakes([start.file]), tuning.SAME_TEXT)
            or best(namesakes([start.file, *self._changed]), tuning.SAME_TEXT_WITH_ITS_NAME)
            or best(namesakes([start.file]), 0)
            or best(
                (one for one in replacements if (one.text or "").strip()), tuning.SAME_TEXT if word else 0
            )
        )

    def _named(self, file: FileVersions, side: Side, word: str) -> Iterator[Start]:
        lines = self._index(file, side).get(f"{word}(", []) if word else []
        return (Start(file, side, line) for line in lines if file.source(side).defines(line, word))


def _likeness(function: FunctionText, other: FunctionText) -> float:
    """The share of its lines that the other has too, leaving out the first and those of mere brackets."""
    lines = {key for key in function.keys[1:] if len(key) > len("});")}
    return len(lines.intersection(other.keys)) / len(lines) if lines else 1.0


def _index(file: FileVersions, side: Side) -> dict[str, list[int]]:
    """The changed lines by their text, and by each `name(` that they have."""
    lines: defaultdict[str, list[int]] = defaultdict(list)
    for number, text in file.changed_lines(side):
        lines[squeezed(text)].append(number)
        for word in CALLED_NAME.findall(text) if "(" in text else ():
            lines[f"{word}("].append(number)
    return lines
