"""The two versions of a file, from its hunks and from what the work tree has."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count

from samplecheck.model.changes import Changes, FileChange, Hunk, Side

UNKNOWN = "\0"
"""Starts the stand-in for a line whose text is not known. Its number in the older file follows."""


def squeezed(text: str) -> str:
    return "".join(text.split())


def _are_alike(text: str, other: str) -> bool:
    return text == other or squeezed(text) == squeezed(other)


class FileVersions:
    def __init__(self, change: FileChange, changes: Changes) -> None:
        self.paths = change.paths
        self.hunks = change.hunks
        self._context = change.context
        self._changes = changes
        self._firsts = [[hunk[side].first for hunk in self.hunks] for side in Side]
        self.added_lines = sum(len(added.lines) for _, added in self.hunks)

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
        if whole := self.whole(side):
            return whole[line - 1] if 0 < line <= len(whole) else None
        if hunk := self.hunk_at(side, line):
            return hunk[side].lines[line - hunk[side].first]
        return self._context.get(line if side is Side.NEW else self.across(side, line) or 0)

    def lines_from(self, side: Side, first: int) -> Iterator[str]:
        """Without the whole file, they never end."""
        if whole := self.whole(side):
            yield from map(whole.__getitem__, range(first - 1, len(whole)))
            return
        line = first
        for hunk in self.hunks[max(bisect_right(self._firsts[side], first) - 1, 0) :]:
            run = hunk[side]
            yield from self._unchanged(side, line, range(max(run.first - line, 0)))
            yield from run.lines[max(line - run.first, 0) :]
            line = max(line, run.end)
        yield from self._unchanged(side, line, count())

    def _unchanged(self, side: Side, first: int, steps: Iterable[int]) -> Iterator[str]:
        other = self.across(side, first) or 0
        old, new = (first, other) if side is Side.OLD else (other, first)
        return (self._context.get(new + step, f"{UNKNOWN}{old + step}") for step in steps)

    def whole(self, side: Side) -> list[str]:
        """No lines if they are not all known."""
        return self._wholes[side]

    @cached_property
    def last_include(self) -> int:
        """The last line of the older version that may be an `#include`, or 0."""
        lines = self.whole(Side.OLD)
        return next(
            (n for n in range(len(lines), 0, -1) if "include" in lines[n - 1] and "#" in lines[n - 1]), 0
        )

    @cached_property
    def _wholes(self) -> dict[Side, list[str]]:
        if None in self.paths:
            return {side: [text for _, text in self.changed_lines(side)] for side in Side}
        fits = {}
        for side in (Side.NEW,) if self._changes.is_applied else (Side.NEW, Side.OLD):
            lines, shown = self._changes.read(self.paths[side] or ""), list(self._shown(side))
            if lines and all(n <= len(lines) and _are_alike(lines[n - 1], text) for n, text in shown):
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
