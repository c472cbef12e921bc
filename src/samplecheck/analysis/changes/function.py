"""What a change does to one function: where each line goes, and which edits put it there."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

from samplecheck.analysis.changes.heads import SPECIFIERS
from samplecheck.analysis.changes.line_map import map_lines
from samplecheck.analysis.changes.source import FunctionText, Source, has_word, squeezed
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.analysis.matching import tuning
from samplecheck.model.changes import Place, Side, Spot
from samplecheck.model.location import line_at, line_offset

_NOT_IN_A_NAME = re.compile(rf"\b(?:{'|'.join(SPECIFIERS)})\b|\{{.*")


class Step(NamedTuple):
    """An edit that displaces lines."""

    spot: Spot
    place: Place
    """In the newer source."""
    lines: int
    """How many it adds, less those that it removes."""
    changes_code: bool


class Judgement(NamedTuple):
    sentence: str
    is_certain: bool = False
    """Whether the name is lost. Otherwise it is in doubt."""
    successor: str | None = None
    """The new linkage name, where the source shows all of it."""


class Start(NamedTuple):
    """The first line of a function in one version."""

    file: FileVersions
    side: Side
    line: int

    @property
    def place(self) -> Place:
        return Place(self.file.path(self.side), self.line)

    @property
    def text(self) -> str | None:
        return self.file.text(self.side, self.line)

    @property
    def vacated(self) -> Place:
        """Where the newer source would have this line of the older, which was removed."""
        hunk = self.file.hunk_at(Side.OLD, self.line)
        path = self.file.paths[Side.NEW] or self.place.path
        return Place(path, hunk[Side.NEW].first if hunk else self.line)

    @property
    def source(self) -> Source:
        return self.file.source(self.side)

    def read(self, limit: int) -> FunctionText:
        return self.file.function_at(self.side, self.line, limit)

    def step(self, place: Place) -> Step:
        """For an edit of this line, or its removal."""
        return Step(Spot(self.side, self.place.path, self.line, self.line), place, 0, changes_code=True)


class FunctionChange:
    def __init__(self, old: Start, new: Start, limit: int, files: dict[str, list[FileVersions]]) -> None:
        """No offset beyond `limit` is of interest. `files` has the changed ones by their base name."""
        self.old, self.new = old, new
        self._limit = limit
        self._files = files

    @cached_property
    def before(self) -> FunctionText:
        return self.old.read(self._limit)

    @cached_property
    def after(self) -> FunctionText:
        return self.new.read(self._limit + self.new.file.added_lines)

    def is_touched(self, last_offset: int) -> bool:
        """Whether any line up to that offset may have changed or moved. Mostly this reads no text."""
        old = self.old
        if old.file is not self.new.file or old.file.is_touched(Side.OLD, old.line, old.line + last_offset):
            return True
        return old.file.last_include > old.line and bool(self.before.includes)

    @property
    def follows_includes(self) -> bool:
        """False if an included file changes, unless it is the only one and its lines are told apart."""
        names = self.before.includes
        if names != self.after.includes:
            return False
        if names and (file := self._included):
            own = range(self.old.line, self.old.line + len(self._offsets))
            return all(
                file.across(Side.OLD, line) == line for line in own if file.source(Side.OLD).is_code(line)
            )
        return not any(file.hunks for name in names for file in self._files.get(basename(name), ()))

    def has_offset(self, offset: int) -> bool:
        """Others lie outside the function, where no compiler applies them."""
        return offset < len(self._offsets) or (
            bool(self.before.includes) and line_at(offset, self.old.line) > 0
        )

    def new_offset(self, offset: int) -> int | None:
        """None for a line that is gone."""
        if offset < len(self._offsets):
            return self._offsets[offset]
        if not self.has_offset(offset):
            return offset
        # A line of an included file keeps its number, and is counted from the function's first line.
        line: int | None = line_at(offset, self.old.line)
        if self._included and line:
            line = self._included.across(Side.OLD, line) or _in_place(self._included, line)
        return None if line is None else line_offset(line, self.new.line)

    def is_edited(self, offset: int) -> bool:
        goal = self._offsets[offset] if offset < len(self._offsets) else None
        return goal is not None and self.before.keys[offset] != self.after.keys[goal]

    def drops_a_word(self, offset: int, words: Iterable[str]) -> bool:
        """Whether the line is gone, or has lost one of these words."""
        goal = self.new_offset(offset)
        if goal is None or not self.is_edited(offset):
            return goal is None
        before, after = self.before.codes[offset], self.after.codes[goal]
        return any(has_word(before, word) and not has_word(after, word) for word in words)

    @property
    def may_rename(self) -> bool:
        """Whether its first line has changed in more than the words that no name holds."""
        old, new = (
            _NOT_IN_A_NAME.sub("", text.codes[0] if text.codes else "") for text in (self.before, self.after)
        )
        return squeezed(old) != squeezed(new)

    def is_rewritten(self, samples: dict[int, int], weight: int) -> bool:
        """Whether new code has replaced the lines with most of its weight.

        It would turn cold without them.
        """
        gone = sum(
            count for at, count in samples.items() if at < len(self._offsets) and self._offsets[at] is None
        )
        kept = set(self._offsets)
        has_new_code = any(key and at not in kept for at, key in enumerate(self.after.keys))
        return gone > tuning.REWRITTEN_SHARE * weight and has_new_code

    def misfits(self, samples: dict[int, int]) -> bool:
        """Whether the samples, by offset, are on comments and blank lines too often to be of this source."""
        keys = [*self.before.keys, self.old.file.text(Side.OLD, self.old.line + len(self.before.keys))]
        inside = {offset: count for offset, count in samples.items() if count and offset < len(keys)}
        stray = [count for offset, count in inside.items() if keys[offset] == ""]
        is_much = len(stray) > tuning.MISFIT_SHARE * len(inside) or sum(stray) > tuning.MISFIT_SHARE * sum(
            inside.values()
        )
        return is_much and not self.before.includes and not self.before.is_renumbered

    def steps_to(self, offset: int) -> tuple[Step, ...]:
        """The edits that cost the line its samples: all above it since lines were last in place."""
        if offset >= len(self._offsets):
            return self._included_steps(offset) if self.has_offset(offset) else ()
        index = bisect_right(self._steps, offset, key=lambda entry: entry[0]) - 1
        if self._offsets[offset] == offset or index < 0:
            line = Start(self.new.file, Side.NEW, self.new.line + offset)
            return (line.step(line.place),) if self.is_edited(offset) else ()
        return self._steps[index][1]

    @cached_property
    def _offsets(self) -> list[int | None]:
        def unchanged(offset: int) -> int | None:
            line = self.old.file.across(Side.OLD, self.old.line + offset)
            return line - self.new.line if line and self.old.file is self.new.file else None

        return map_lines(self.before, self.after, unchanged)

    @cached_property
    def _included(self) -> FileVersions | None:
        """A profile does not say which file a line is from, so only a lone included file is followed."""
        name, *others = set(self.before.includes)
        name = "/".join(part for part in name.split("/") if part not in (".", ".."))
        found = self._files.get(name.rpartition("/")[2], [])
        found = [file for file in found if f"/{file.paths[Side.OLD]}".endswith(f"/{name}")]
        return found[0] if len(found) == 1 and not others else None

    def _included_steps(self, offset: int) -> tuple[Step, ...]:
        line = line_at(offset, self.old.line)
        above = [(self._included, line)] if self._included else []
        for file, below in (*above, (self.old.file, self.old.line)):
            for removed, added in reversed(file.hunks):
                if removed.first <= below and len(removed.lines) != len(added.lines):
                    side, lines = (Side.NEW, added) if added.lines else (Side.OLD, removed)
                    spot = Spot(side, file.path(side), lines.first, lines.end - 1)
                    place = Place(file.path(Side.NEW), added.first)
                    return (Step(spot, place, len(added.lines) - len(removed.lines), changes_code=True),)
        return ()

    @cached_property
    def _steps(self) -> list[tuple[int, tuple[Step, ...]]]:
        """From each of these offsets on, the edits that displace a line."""
        keys = self.before.keys
        pairs = [
            (at, goal) for at, goal in enumerate(self._offsets) if goal is not None and (keys[at] or not at)
        ]
        found: list[tuple[int, tuple[Step, ...]]] = []
        steps: tuple[Step, ...] = ()
        for (above, above_goal), (below, goal) in pairwise(pairs):
            if goal - above_goal != below - above or any(keys[above + 1 : below]):
                step = self._step(range(above + 1, below), range(above_goal + 1, goal), goal)
                steps = (*steps[: tuning.MOST_STEPS - 1], step) if above != above_goal else (step,)
                found.append((above + 1, steps))
        return found

    def _step(self, old: range, new: range, goal: int) -> Step:
        """For what lies between two lines that follow each other. The second is now at `goal`."""
        is_reordered = goal < new.start
        while old and new and self.before.texts[old[0]].strip() == self.after.texts[new[0]].strip():
            old, new = old[1:], new[1:]
        while old and new and self.before.texts[old[-1]].strip() == self.after.texts[new[-1]].strip():
            old, new = old[:-1], new[:-1]
        has_code = not (all(map(self.before.is_comment, old)) and all(map(self.after.is_comment, new)))
        lines = len(new) - len(old)
        if is_reordered:
            new = range(goal, new.start)
        start, offsets = (self.new, new) if new else (self.old, old)
        spot = Spot(start.side, start.place.path, start.line + offsets[0], start.line + offsets[-1])
        place = Place(self.new.place.path, self.new.line + new.start)
        return Step(spot, place, lines, has_code or is_reordered)


def _in_place(file: FileVersions, line: int) -> int | None:
    """The new number of a line that was edited where it stands."""
    hunk = file.hunk_at(Side.OLD, line)
    if hunk is None or len(hunk[Side.OLD].lines) != len(hunk[Side.NEW].lines):
        return None
    return line + hunk[Side.NEW].first - hunk[Side.OLD].first
