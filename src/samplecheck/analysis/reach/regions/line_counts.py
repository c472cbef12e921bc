"""Turns counted regions into the count of each line, with the results of `llvm-cov`."""

from collections.abc import Mapping
from typing import NamedTuple

from samplecheck.model.coverage_mapping import GAP, SKIPPED

Position = tuple[int, int]
Extent = tuple[int, int, int, int, int]
"""A region's line, column, end line, end column and kind: code, expansion, skipped or gap."""


class _Span(NamedTuple):
    start: Position
    end: Position
    kind: int
    times: int


class _Segment(NamedTuple):
    """From here to the next one, the text ran this often. None if it is not code."""

    start: Position
    times: int | None
    opens_region: bool


def line_counts(regions: Mapping[Extent, int]) -> dict[int, int]:
    """`regions` are all those of one file. A line counts as often as the busiest code that is on it."""
    counts: dict[int, int] = {}
    segments = _Sweep(_spans(regions)).segments
    carried: int | None = None
    at = 0
    while at < len(segments):
        first = segments[at]
        line = first.start[0]
        is_skipped = first.opens_region and first.times is None
        is_code = carried is not None and not is_skipped
        busiest = carried or 0
        while at < len(segments) and segments[at].start[0] == line:
            _, carried, opens_region = segments[at]
            if opens_region and carried is not None:
                is_code, busiest = True, max(busiest, carried)
            at += 1
        if is_code:
            counts[line] = busiest
        if carried is not None and at < len(segments):
            counts.update(dict.fromkeys(range(line + 1, segments[at].start[0]), carried))
    return counts


def _spans(regions: Mapping[Extent, int]) -> list[_Span]:
    """Outer ones come first. Several kinds on the same text count the same runs, so one is kept."""
    spans: list[_Span] = []
    for extent in sorted(regions, key=_outer_first):
        line, column, end_line, end_column, kind = extent
        start, end = (line, column), (end_line, end_column)
        if not spans or spans[-1].start != start or spans[-1].end != end:
            spans.append(_Span(start, end, kind, regions[extent]))
    return spans


def _outer_first(extent: Extent) -> Extent:
    line, column, end_line, end_column, kind = extent
    return line, column, -end_line, -end_column, kind


class _Sweep:
    """Cuts the file wherever the innermost span changes."""

    def __init__(self, spans: list[_Span]) -> None:
        self.segments: list[_Segment] = []
        self._open: list[_Span] = []
        for index, span in enumerate(spans):
            following = spans[index + 1] if index + 1 < len(spans) else None
            self._close_until(span.start)
            if span.start == span.end:
                self._add_empty(span, is_last=following is None)
                continue
            if following is None or following.start != span.start:
                self._cut(span.start, span, span.kind != GAP)
            self._open.append(span)
        self._close_until(None)

    def _close_until(self, position: Position | None) -> None:
        spans = self._open
        while spans and (position is None or spans[-1].end <= position):
            end = spans[-1].end
            while spans and spans[-1].end <= end:
                spans.pop()
            if end != position:
                self._cut(end, spans[-1] if spans else None, False)

    def _add_empty(self, span: _Span, is_last: bool) -> None:
        around = self._open[-1] if self._open else None
        if is_last or span.kind == SKIPPED:
            self._cut(span.start, None, span.kind != GAP)
            if around:
                self._cut(span.start, around, False)
        else:
            self._cut(span.start, around or span, span.kind != GAP)

    def _cut(self, position: Position, span: _Span | None, opens_region: bool) -> None:
        times = None if span is None or span.kind == SKIPPED else span.times
        if self.segments and not opens_region:
            last = self.segments[-1]
            if not last.opens_region and last.times == times:
                return
        self.segments.append(_Segment(position, times, opens_region))
