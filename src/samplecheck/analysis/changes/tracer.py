"""Follows a function from one version of the source to the other, also to another place or name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import islice
from posixpath import basename

from samplecheck.analysis.changes.bodies import CALLED_NAME, could_start, has_word
from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.go_names import edited_structs, go_renaming, has_shape_of
from samplecheck.analysis.changes.line_map import similar_lines
from samplecheck.analysis.changes.linkage import Linkage
from samplecheck.analysis.changes.paths import PathFinder
from samplecheck.analysis.changes.versions import FileVersions, squeezed
from samplecheck.model.changes import Changes, FileChange, Side
from samplecheck.model.targets import SourceFile

# So many functions are read even in unchanged files: for what they include, and to see that they fit.
HOTTEST_READ = 100
MAX_CANDIDATES = 16
MAX_HUNK_LINES = 2000
# What a function must share with one that has another name, or stands in another file, to be that one.
ALIKE = 0.5
ALIKE_WITH_ITS_NAME = 0.25
# Of candidates with like bodies, these decide.
SAME_FIRST_LINE = 0.3
SAME_FILE = 0.2
SAME_HUNK = 0.1
_SHORTEST_LIMIT = 64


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
        self._linkage = Linkage(word)
        self._finder = PathFinder(changes, files, root, path_map)
        self._changed = [FileVersions(file, changes) for file in changes.files]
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
        lines = (line for path in paths for line in self._changes.read(path) if "include" in line)
        return any(
            basename(line.partition('"')[2].partition('"')[0]) in self._by_name.keys() - {""}
            for line in lines
        )

    def could_start(self, start: Start, name: str) -> bool:
        """Whether a function of this linkage name can start on that line."""
        return could_start(start.text or "", name, self.word)

    def declared_words(self, start: Start) -> list[str]:
        """The words of the line that can be the name of a function that starts there."""
        return CALLED_NAME.findall(start.text or "")

    def renaming(self, name: str, change: FunctionChange) -> str | None:
        """How the change gives the function another linkage name, in a sentence. None if it does not."""
        is_go = change.old.place.path.endswith(".go")
        return go_renaming(name, change) if is_go else self._linkage.renaming(name, change)

    def doubt(self, name: str, change: FunctionChange | None) -> str | None:
        """Why the source alone cannot tell what becomes of the function. None if it can."""
        if "struct {" in name and has_shape_of(name, self._edited_structs):
            return "a struct is edited, and its fields are in their names"
        if change is None:
            return None
        if self._has_new_twin(change):
            return "a copy was added under `#if`, and only a compiler knows which one it takes"
        file = change.old.file
        if name.startswith("_Z") and not file.whole(Side.OLD) and self._linkage.changes_scopes(file):
            return "a namespace or class may have changed, and the work tree lacks the patched file"
        return None

    @cached_property
    def _edited_structs(self) -> set[str]:
        return edited_structs(self._changed)

    def is_inside(self, file: SourceFile) -> bool:
        return bool(self._finder.candidates(file))

    def may_have_changed(self, side: Side, file: SourceFile) -> bool:
        return any(one.hunks or len(set(one.paths)) > 1 for one in self._files_of(side, file))

    def start(self, side: Side, file: SourceFile, line: int, name: str) -> Start | None:
        """A function of a build of that side. None if it is outside the source."""
        starts = [Start(one, side, line) for one in self._files_of(side, file)]
        if len(starts) > 1:
            starts = [start for start in starts if start.text and self.could_start(start, name)]
            starts.sort(key=lambda start: not has_word(start.text or "", self.word(name)))
        return starts[0] if starts and line else None

    def true_start(self, start: Start, name: str) -> Start:
        """Another than `start` if the function is plainly elsewhere: the build is not of this version."""
        lines = start.file.whole(start.side)
        if not lines or self.could_start(start, name):
            return start
        word = self.word(name)
        found = (start._replace(line=line) for line, text in enumerate(lines, 1) if word in text)
        return min(
            (one for one in found if one.defines(word)),
            key=lambda one: abs(one.line - start.line),
            default=start,
        )

    def follow(self, start: Start, name: str, last_offset: int) -> FunctionChange | None:
        """`name` is the function's on the other side. None if that side does not have the function."""
        is_kept = start.file.across(start.side, start.line) is not None
        limit = max(
            1 << (2 * last_offset).bit_length(), _SHORTEST_LIMIT
        )  # so that templates share the answer
        return self._change(start, "" if is_kept else self.word(name), limit)

    def _has_new_twin(self, change: FunctionChange) -> bool:
        """Whether the function's file gains a copy of it, and a condition to choose between the two."""
        file = change.new.file
        added = self._index(file, Side.NEW)
        lines = added.get(squeezed(change.old.text or ""), []) if "#endif" in added else []
        copies = (Start(file, Side.NEW, line) for line in lines[:MAX_CANDIDATES] if line != change.new.line)
        return any(change.before.likeness(copy.body(_SHORTEST_LIMIT)) >= ALIKE for copy in copies)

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
        side, body, key = start.side.other, start.body(limit), squeezed(start.text or "")
        hunk = start.file.hunk_at(start.side, start.line)

        def best(candidates: Iterable[Start], least: float) -> Start | None:
            scores = {}
            for one in islice(dict.fromkeys(candidates), MAX_CANDIDATES):
                if (likeness := body.likeness(one.body(limit + one.file.added_lines))) >= least:
                    is_near = one.file is start.file and one.file.hunk_at(side, one.line) is hunk
                    scores[one] = likeness + SAME_FIRST_LINE * (squeezed(one.text or "") == key)
                    scores[one] += SAME_FILE * (one.file is start.file) + SAME_HUNK * is_near
            return max(scores, key=scores.__getitem__, default=None)

        def namesakes(files: Iterable[FileVersions]) -> Iterator[Start]:
            for file in files:
                lines = self._index(file, side).get(key, []) if _is_telling(key) else []
                found = [*(Start(file, side, line) for line in lines), *self._named(file, side, word)]
                yield from sorted(found, key=lambda one: abs(one.line - start.line))[:MAX_CANDIDATES]

        return (
            best(namesakes([start.file]), ALIKE)
            or best(namesakes(self._changed), ALIKE_WITH_ITS_NAME)
            or best(namesakes([start.file]), 0)
            or best(self._in_its_place(start), ALIKE if word else 0)
        )

    def _named(self, file: FileVersions, side: Side, word: str) -> Iterator[Start]:
        lines = self._index(file, side).get(f"{word}(", []) if word else []
        return (start for line in lines if (start := Start(file, side, line)).defines(word))

    def _in_its_place(self, start: Start) -> Iterator[Start]:
        """The lines of the same hunk that can be its first under another name."""
        hunk = start.file.hunk_at(start.side, start.line)
        assert hunk
        here, there = hunk[start.side], hunk[start.side.other]
        index = start.line - here.first
        lines = range(min(len(there.lines), MAX_HUNK_LINES))
        found = [goal for _, goal in similar_lines(here.lines, [index], there.lines, list(lines))]
        # From the top of the hunk, and from its bottom.
        found += [at for at in (index, index + len(there.lines) - len(here.lines)) if at in lines]
        return (
            Start(start.file, start.side.other, there.first + at) for at in found if there.lines[at].strip()
        )


def _is_telling(key: str) -> bool:
    return any(map(str.isalnum, key))


def _index(file: FileVersions, side: Side) -> dict[str, list[int]]:
    """The changed lines by their text, and by each `name(` that they have."""
    lines: defaultdict[str, list[int]] = defaultdict(list)
    for number, text in file.changed_lines(side):
        lines[squeezed(text)].append(number)
        for word in CALLED_NAME.findall(text) if "(" in text else ():
            lines[f"{word}("].append(number)
    return lines
