"""Which lines of each function are lost in the baseline, and which will be after the change."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nlargest

from samplecheck.analysis.changes.function import FunctionChange, Start, Step
from samplecheck.analysis.changes.scan import Frames, FunctionLines
from samplecheck.analysis.changes.source import has_word
from samplecheck.analysis.changes.tracer import HOTTEST_READ, Tracer
from samplecheck.model.changes import Place, Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.targets import SourceFile
from samplecheck.results.findings import FunctionResult, Status


@dataclass(slots=True)
class Forecast:
    """For a function that the change touches or moves."""

    start: Start
    place: Place
    change: FunctionChange | None = None
    """None if it is deleted."""
    renaming: str | None = None
    goals: dict[int, int | None] = field(default_factory=dict)
    """By the profile's offset, where the change puts each line. Empty if it puts none elsewhere."""

    @property
    def is_all_lost(self) -> bool:
        return self.change is None or self.renaming is not None

    def steps_to(self, offset: int) -> tuple[Step, ...]:
        """For a line that was in place in the baseline."""
        if self.change is None:
            return (self.start.step(self.place),)
        return (self.change.new.step(self.place),) if self.renaming else self.change.steps_to(offset)


class Forecasts:
    """A function is its index in the baseline's list. In `lost`, None stands for all its offsets."""

    def __init__(self, functions: Sequence[FunctionResult], frames: Frames, tracer: Tracer) -> None:
        self._functions, self._frames, self._tracer = functions, frames, tracer
        self.of: dict[int, Forecast] = {}
        self.lost_before: dict[int, set[int] | None] = {}
        self.lost_after: dict[int, set[int] | None] = {}
        # Those that show the baseline not to be of the older source.
        self.misfits: list[int] = []
        # Those of which the source alone cannot tell, each with the reason.
        self.uncertain: dict[int, str] = {}
        files = {path: SourceFile(path, "") for path in {f.file for f in functions} if path}
        self.inside = {path for path, file in files.items() if tracer.is_inside(file)}
        changed = {path for path, file in files.items() if tracer.may_have_changed(Side.OLD, file)}
        weights = frames.weights()
        chosen = {row for row, function in enumerate(functions) if function.file in changed}
        hottest = set(nlargest(HOTTEST_READ, range(len(weights)), key=weights.__getitem__))
        for row, function in enumerate(functions):
            if function.status is Status.DRIFTED:
                chosen.add(row)
            elif function.status.blamed:
                self.lost_before[row] = self.lost_after[row] = None
        followed = frames.lines((chosen | hottest) - self.lost_before.keys())
        for row, lines in followed.items():
            self._foresee(row, lines, row in hottest)
        for row, forecast in self.of.items():
            if forecast.goals:
                self._lose_replaced_calls(row, followed[row])
        for row, function in enumerate(functions):
            if doubt := tracer.doubt(function.name, self.of[row].change if row in self.of else None):
                self.uncertain[row] = doubt
        self.misfits.sort(key=lambda row: -weights[row])

    def _foresee(self, row: int, lines: FunctionLines, is_hot: bool) -> None:
        function, tracer = self._functions[row], self._tracer
        offsets = _offsets_in_baseline(function, lines)
        if shifted := {offset for offset, then in offsets.items() if then != offset}:
            self.lost_before[row] = self.lost_after[row] = shifted
        stated = tracer.start(
            Side.OLD, SourceFile(function.file or "", ""), function.line or 0, function.name
        )
        if stated is None:
            return
        start = tracer.true_start(stated, function.name)
        end = FIRST_WRAPPED_OFFSET if start.file.whole(Side.OLD) else self._likely_end(function, lines)
        last = max((then for then in offsets.values() if then < end), default=0)
        change = tracer.follow(start, function.name, last)
        is_touched = change is None or change.is_touched(last)
        is_worth_reading = (
            is_touched or (is_hot and start.file.whole(Side.OLD))
        ) and not function.status.blamed
        if start != stated or (change and is_worth_reading and change.misfits(lines.samples)):
            self.misfits.append(row)
        if change is None:
            self.of[row], self.lost_after[row] = Forecast(start, start.vacated), None
            return
        renaming = tracer.renaming(function.name, change)
        forecast = self.of[row] = Forecast(start, change.new.place, change, renaming)
        if forecast.renaming:
            self.lost_after[row] = None
        elif is_touched:
            forecast.goals = {
                at: change.new_offset(then) for at, then in offsets.items() if change.has_offset(then)
            }
            lost = {offset for offset, goal in forecast.goals.items() if goal != offset}
            self.lost_after[row] = lost | (shifted - forecast.goals.keys())

    def _likely_end(self, function: FunctionResult, lines: FunctionLines) -> int:
        """Without the source: the offset of the first function that starts below its last call."""
        last_call = max((offset for offset in lines.callees if offset < FIRST_WRAPPED_OFFSET), default=0)
        starts, line = self._starts[function.file], function.line or 0
        after = bisect_right(starts, line + last_call)
        return min(
            starts[after] - line if after < len(starts) else FIRST_WRAPPED_OFFSET, FIRST_WRAPPED_OFFSET
        )

    @cached_property
    def _starts(self) -> dict[str | None, list[int]]:
        """By file. A lambda or a local class does not end its function."""
        starts: defaultdict[str | None, set[int]] = defaultdict(set)
        for function in self._functions:
            if function.line and not function.name.startswith("_ZZ") and ".func" not in function.name:
                starts[function.file].add(function.line)
        return defaultdict(list, {file: sorted(lines) for file, lines in starts.items()})

    def _lose_replaced_calls(self, row: int, lines: FunctionLines) -> None:
        """An edit can take a line's calls away. A renamed or deleted callee answers for itself."""
        forecast, lost, frames = self.of[row], self.lost_after[row], self._frames
        change, offsets = forecast.change, _offsets_in_baseline(self._functions[row], lines)
        assert change and lost is not None
        for offset, callees in lines.callees.items():
            if forecast.goals.get(offset) == offset and change.is_edited(offsets[offset]):
                kept = (name for name in callees if self.lost_after.get(frames.of_name[name], ()) is not None)
                words = {self._tracer.word(frames.profile.names.texts[name]) for name in kept}
                written = [word for word in words if has_word(change.before.codes[offsets[offset]], word)]
                if written and not any(has_word(change.after.codes[offset], word) for word in written):
                    forecast.goals[offset] = None
                    lost.add(offset)


def _offsets_in_baseline(function: FunctionResult, lines: FunctionLines) -> dict[int, int]:
    """By the profile's offset, where the baseline's build had the line."""
    firsts = [shift.offset for shift in function.shifts]
    offsets = {offset: offset for offset in lines.samples}
    for offset in offsets if firsts else ():
        index = bisect_right(firsts, offset) - 1
        # A shift of the function's own lines says nothing about the wrapped ones, which lie above it.
        if index >= 0 and (offset < FIRST_WRAPPED_OFFSET or firsts[index] >= FIRST_WRAPPED_OFFSET):
            offsets[offset] = max(offset + function.shifts[index].lines, 0)
    return offsets
