"""Follows a function from one version of the source to the other, also to another place or name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain, islice
from posixpath import basename, dirname, join, normpath

from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.go_modules import Modules
from samplecheck.analysis.changes.go_tags import is_taken
from samplecheck.analysis.changes.line_map import lone_calls
from samplecheck.analysis.changes.source import (
    CALLED_NAME,
    MACRO_CALL,
    WORD,
    FunctionText,
    has_word,
    identifiers,
    included_file,
    squeezed,
)
from samplecheck.analysis.changes.versions import FileVersions, PathFinder
from samplecheck.analysis.matching import tuning
from samplecheck.model.changes import Changes, FileChange, Passage, Side
from samplecheck.model.program import Program
from samplecheck.model.targets import SourceFile

_LINE_DIRECTIVE = re.compile(r'^#\s*line\s+\d+\s+"([^"]+)"', re.MULTILINE)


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
        self.changed = [FileVersions(file, changes) for file in changes.files]
        self.modules = Modules(self.changed, changes.read)
        self._by_path = {(side, file.paths[side]): file for file in self.changed for side in Side}
        self._by_name: dict[str, list[FileVersions]] = {}
        for file in self.changed:
            self._by_name.setdefault(basename(file.path(Side.OLD)), []).append(file)
        self._index = cache(lambda side: _index(self.changed, side))
        self.unchanged_files = cache(self._unchanged_files)
        self._change = cache(self._follow)
        self.is_foreign = cache(self._finder.is_foreign)
        self.files_of = cache(self._candidate_files)

    @property
    def has_functions(self) -> bool:
        """Whether any function is in the source."""
        return bool(self._finder.built)

    @property
    def changes_functions(self) -> bool:
        """Whether any changed file has a function, is included in the file of one, or names Go's modules."""
        paths = self._finder.built
        if any(path in paths for file in self.changed for path in file.paths) or self.modules.edited:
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

    def spells(self, start: Start, name: str) -> bool:
        """Whether the line has the function's own word, so that no macro makes that."""
        return has_word(start.text or "", self.word(name))

    def doubt(self, file: SourceFile) -> str | None:
        """Why a file of the older build may have changed, though its lines cannot be followed."""
        reason = self._finder.doubt(file)
        if not reason and basename(file.path) in self._renumbered:
            return "`#line` gives the lines of a changed file to another"
        return reason

    @cached_property
    def changed_macros(self) -> set[str]:
        """Those that are defined in another way, and those that are defined by means of them."""
        old, new = (
            {
                (word, squeezed(text), text)
                for file in self.changed
                if file.hunks
                for _, word, text in file.source(side).macros()
            }
            for side in Side
        )
        changed = {word for word, _ in {one[:2] for one in old} ^ {one[:2] for one in new}}
        return changed | {word for word, _, text in new if not changed.isdisjoint(WORD.findall(text))}

    def includes_a_change(self, name: str) -> bool:
        """Whether the file that an `#include` names includes one that changes, at any remove."""
        files = [*self.changed, *self.unchanged_files()]
        waiting, found = {basename(name)}, set[str]()
        while waiting:
            includers = (file for file in files if basename(file.path(Side.NEW)) in waiting)
            waiting = {basename(one) for file in includers for one in file.includes} - found
            found |= waiting
        return any(file.hunks for one in found for file in self._by_name.get(one, ()))

    def _unchanged_files(self) -> list[FileVersions]:
        """Those with a function of the build, and the headers that they include from the usual places."""
        waiting, found = sorted(self._finder.built), {}
        while waiting:
            if (path := waiting.pop()) not in found and (file := self._file(Side.NEW, path)):
                found[path] = file
                for name in file.includes:
                    paths = (normpath(join(folder, name)) for folder in (dirname(path), ".", "include"))
                    waiting += (one for one in paths if not one.startswith(("/", "..")))
        return [file for file in found.values() if not file.hunks and file.whole(Side.NEW)]

    def definitions(self, name: str) -> Iterator[Start]:
        """Where the older versions of the changed files may define it. A lambda is in its function."""
        own = self.word(name)
        for word in [own] if own else ["operator", *identifiers(name)]:
            for start in self._heads.get(word, ())[: tuning.MAX_TEXT_CANDIDATES]:
                if word == "operator" or start.source.defines(start.line, word):
                    yield start

    @cached_property
    def _heads(self) -> dict[str, list[Start]]:
        heads = defaultdict(list)
        for file in self.changed:
            for line, text in enumerate(file.source(Side.OLD).bare_lines, 1):
                if "(" in text and not text.rstrip().endswith(";"):
                    for word in {*CALLED_NAME.findall(text), *["operator"] * ("operator" in text)}:
                        heads[word].append(Start(file, Side.OLD, line))
        return heads

    @cached_property
    def _renumbered(self) -> set[str]:
        """The other files to which `#line` in a changed file gives its lines."""
        texts = ((file, "\n".join(file.whole(Side.OLD))) for file in self.changed if file.hunks)
        return {
            basename(name)
            for file, text in texts
            for name in _LINE_DIRECTIVE.findall(text)
            if basename(name) != basename(file.path(Side.OLD))
        }

    def is_inside(self, file: SourceFile) -> bool:
        return bool(self._finder.candidates(file))

    def may_have_changed(self, side: Side, file: SourceFile) -> bool:
        return any(one.hunks or len(set(one.paths)) > 1 for one in self.files_of(side, file))

    def start(self, side: Side, file: SourceFile, line: int, name: str) -> Start | None:
        """A function of a build of that side. None if it is outside the source."""
        starts = [Start(one, side, line) for one in self.files_of(side, file)]
        if len(starts) > 1:
            starts = [start for start in starts if start.text and self.could_start(start, name)]
        return starts[0] if starts and line else None

    def start_in(self, program: Program, function: int) -> Start | None:
        """The same for a row of the newer build."""
        file, line = program.function_file[function], program.function_line[function]
        return self.start(Side.NEW, file, line, program.name_of(function))

    def follow_locked(self, path: str | None, line: int | None, name: str) -> FunctionChange | None:
        """For a function that the build lacks. The lock gives its file from the source root."""
        file = self._file(Side.OLD, path) if path in self._changes.paths and path else None
        return self.follow(Start(file, Side.OLD, line), name, 0) if file and line else None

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
        is_kept = self._across(start) is not None
        # The limit is rounded up to a power of two, so that the instances of a template share one answer.
        limit = max(1 << (2 * last_offset).bit_length(), tuning.FEWEST_LINES_READ)
        return self._change(start, "" if is_kept else self.word(name), limit)

    def new_callees(self, change: FunctionChange) -> Iterator[tuple[int, str, Start]]:
        """The new functions that this one calls once: the offset of the call, the word, and the start."""
        old = set(CALLED_NAME.findall("\n".join(change.before.codes)))
        for word, offset in lone_calls(change.after.codes, range(len(change.after.codes))).items():
            if offset and word not in old and (start := self._only_named(Side.NEW, word)):
                yield offset, word, start

    def removed_start(self, name: str) -> Start | None:
        """Where the one function of this name was that the change removes."""
        return self._only_named(Side.OLD, self.word(name))

    def _only_named(self, side: Side, word: str) -> Start | None:
        found = list(islice(self._named(None, side, word), 2))
        return found[0] if len(found) == 1 else None

    def _candidate_files(self, side: Side, file: SourceFile) -> list[FileVersions]:
        return list(filter(None, (self._file(side, path) for path in self._finder.candidates(file))))

    def _file(self, side: Side, path: str) -> FileVersions | None:
        if (side, path) not in self._by_path and (side.other, path) not in self._by_path:
            unchanged = FileVersions(FileChange((path, path)), self._changes)
            self._by_path |= {(either, path): unchanged for either in Side}
        return self._by_path.get((side, path))

    def _across(self, start: Start) -> Start | None:
        """None if the function's first line was edited, moved, or put into a comment or out of the build."""
        line = start.file.across(start.side, start.line)
        other = Start(start.file, start.side.other, line) if line else None
        is_off = (
            other
            and start.file.hunks
            and not other.source.is_code(other.line)
            and start.source.is_code(start.line)
        )
        return None if is_off or (other and _excludes(start, other)) else other

    def _follow(self, start: Start, word: str, limit: int) -> FunctionChange | None:
        other = self._across(start) or self._search(start, word, limit)
        if other is None:
            return None
        old, new = sorted((start, other), key=lambda one: one.side)
        return FunctionChange(old, new, limit, self._by_name)

    def _search(self, start: Start, word: str, limit: int) -> Start | None:
        """For a function whose first line was edited or moved."""
        side, function, key = start.side.other, start.read(limit), squeezed(start.text or "")
        hunk = start.file.hunk_at(start.side, start.line) or (Passage(start.line, []),) * 2
        here, there = hunk[start.side], hunk[side]
        # The lines that took its place, counted from the top of the hunk and from its bottom.
        places = start.line + there.first - here.first, start.line + there.end - here.end
        replacements = [Start(start.file, side, line) for line in places if there.first <= line < there.end]

        def best(candidates: Iterable[Start], least: float) -> Start | None:
            scores = {}
            for one in islice(candidates, tuning.MAX_TEXT_CANDIDATES):
                if (
                    one.source.is_code(one.line)
                    and not _excludes(start, one)
                    and (likeness := _likeness(function, one.read(limit + one.file.added_lines))) >= least
                ):
                    scores[one] = likeness + tuning.SAME_FIRST_LINE * (squeezed(one.text or "") == key)
            return max(scores, key=scores.__getitem__, default=None)

        def namesakes(file: FileVersions | None) -> Iterable[Start]:
            """In one file the nearest come first. None stands for all files."""
            found = chain(self._index(side).get((file, key), ()), self._named(file, side, word))
            return sorted(set(found), key=lambda one: abs(one.line - places[0])) if file else found

        near = list(namesakes(start.file))
        # A Go package has each head once, so another file of it takes over whatever the body is.
        heads = self._index(side).get((None, key), ()) if start.source.language == "go" and word else ()
        return (
            best(near, tuning.SAME_TEXT)
            or best(chain(near, namesakes(None)), tuning.SAME_TEXT_WITH_ITS_NAME)
            or best(near, 0)
            or best((one for one in heads if dirname(one.place.path) == dirname(start.place.path)), 0)
            or best(replacements, tuning.SAME_TEXT if word else 0)
        )

    def _named(self, file: FileVersions | None, side: Side, word: str) -> Iterator[Start]:
        starts = self._index(side).get((file, f"{word}("), ()) if word else ()
        return (start for start in starts if start.source.defines(start.line, word))


def _excludes(start: Start, other: Start) -> bool:
    """Whether no Go build that has the file of the one has that of the other."""
    return is_taken(other.file.constraint(other.side), start.file.constraint(start.side)) is False


def _likeness(function: FunctionText, other: FunctionText) -> float:
    """The share of its lines that the other has too, leaving out the first and those of mere brackets."""
    lines = {key for key in function.keys[1:] if len(key) > len("});")}
    return len(lines.intersection(other.keys)) / len(lines) if lines else 1.0


def _index(files: list[FileVersions], side: Side) -> dict[tuple[FileVersions | None, str], list[Start]]:
    """The changed lines by their text and by each `name(` that they have, under their file and under None."""
    lines = defaultdict(list)
    for file in files:
        is_switched = file.constraint(Side.OLD) != file.constraint(Side.NEW) and file.whole(side)
        for number, text in enumerate(file.whole(side), 1) if is_switched else file.changed_lines(side):
            words = CALLED_NAME.findall(text) if "(" in text else ()
            start = Start(file, side, number)
            for key in (squeezed(text), *(f"{word}(" for word in words)):
                for scope in file, None:
                    lines[scope, key].append(start)
    return lines
