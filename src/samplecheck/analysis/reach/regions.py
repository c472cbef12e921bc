"""The survey of instrumentation profiles. A point is a code region, and all counts are exact."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from samplecheck.analysis.matching.kinds.counters import Counters
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.reach.evidence import run_of
from samplecheck.analysis.reach.points import PointTable
from samplecheck.analysis.reach.survey import Selector, sorted_modules, summarise
from samplecheck.model.code_map import NO_ADDRESS
from samplecheck.model.coverage_mapping import (
    BRANCH,
    CODE,
    GAP,
    SKIPPED,
    Evaluation,
    MappedFunction,
    MappedKernel,
    Mapping,
    lines_of_macro_uses,
)
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import stored
from samplecheck.model.targets import source_path
from samplecheck.results.findings import Findings, Status
from samplecheck.results.reach import Absence, KernelLaunches, LeftOut, ModuleReach, Omission, Reached, Survey

Position = tuple[int, int]
_Extent = tuple[Position, Position, int]
"""A region's start, end and kind: code, expansion, skipped or gap."""

_DEVICE_CODE = Diagnostic(
    "device-code-not-counted",
    "SYCL compilers give no counts for the lines of device code, so a kernel's body counts as one point "
    "that is covered by its launches",
    "leave functions that only kernels call out with --exclude",
)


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


def _line_counts(regions: dict[_Extent, int]) -> dict[int, int]:
    """For all regions of one file. As in `llvm-cov`, a line counts as often as its busiest code."""
    counts: dict[int, int] = {}
    carried: int | None = None
    above = 0
    for line, group in groupby(_Sweep(_spans(regions)).segments, lambda segment: segment.start[0]):
        if carried is not None:
            counts.update(dict.fromkeys(range(above + 1, line), carried))
        segments = list(group)
        is_skipped = segments[0].opens_region and segments[0].times is None
        opened = [one.times for one in segments if one.opens_region and one.times is not None]
        if opened or (carried is not None and not is_skipped):
            counts[line] = max([carried or 0, *opened])
        above, carried = line, segments[-1].times
    return counts


def _spans(regions: dict[_Extent, int]) -> list[_Span]:
    """Outer ones come first. Several kinds on the same text count the same runs, so the lowest is kept."""
    spans = {extent[:2]: _Span(*extent, regions[extent]) for extent in sorted(regions, reverse=True)}
    # The sort is stable, so among those of one start the longest stays first.
    return sorted(spans.values(), key=lambda span: span.start)


class _Sweep:
    """Cuts the file wherever the innermost span changes."""

    def __init__(self, spans: list[_Span]) -> None:
        self.segments: list[_Segment] = []
        self._open: list[_Span] = []
        for span, following in zip_longest(spans, spans[1:]):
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


class ExactCounts:
    """A function whose hash has changed counts as never run, which is how the compiler will see it."""

    def __init__(self, matchings: Sequence[Matching]) -> None:
        """They are of one program, and their counts add up."""
        self._profiles: list[tuple[Counters, dict[str | None, int]]] = []
        for matching in matchings:
            functions = map(matching.functions.of_name, range(len(matching.profile.names)))
            rows = {s.name_in_build: row for row, s in enumerate(functions) if not s.placement.rename}
            self._profiles.append((Counters(matching.profile), rows))

    def evaluate(self, function: MappedFunction, mapping: Mapping) -> Evaluation:
        runs = [
            counts
            for counters, rows in self._profiles
            if function.name in rows
            for counts in counters.fitting(rows[function.name], function.hash, mapping.counts_needed)
        ]
        return Evaluation(mapping, [sum(counts) for counts in zip(*runs, strict=False)])

    def entries(self, function: MappedFunction) -> int:
        mapping = function.decode()
        return self.evaluate(function, mapping).count(mapping.regions[0].counter) if mapping.regions else 0

    def launches(self, kernel: MappedKernel) -> int:
        return sum(map(self.entries, kernel.tellers))

    def lines(self, functions: Iterable[MappedFunction], root: str) -> dict[str, dict[int, int]]:
        """The count of each line with code, by the `source_path` of its file."""
        name_of = cache(lambda file: source_path(file.path, file.directory, root))
        # The instances of a template and the uses of a macro add up.
        files: defaultdict[str, defaultdict[_Extent, int]] = defaultdict(lambda: defaultdict(int))
        for function in functions:
            mapping = function.decode()
            values = self.evaluate(function, mapping)
            counts = [files[name_of(file)] for file in mapping.files]
            for region in mapping.regions:
                if region.kind < BRANCH:
                    extent = (region.line, region.column), (region.end_line, region.end_column), region.kind
                    counts[region.file][extent] += values.count(region.counter)
        return {name: _line_counts(files[name]) for name in sorted(files) if files[name]}


class RegionSurveyor:
    def __init__(self, runs: Sequence[tuple[Matching, Findings]], root: str) -> None:
        self._runs = runs
        self._root = root
        self._program = runs[0][0].program
        self._exact = ExactCounts([matching for matching, _ in runs])
        self._table = PointTable()
        instrumentation = self._program.instrumentation
        self._launches = {kernel: self._exact.launches(kernel) for kernel in instrumentation.kernels}
        # The host's copies of launched kernels, unless the host runs them too.
        self._on_device: defaultdict[MappedFunction, int] = defaultdict(int)
        for kernel, launches in self._launches.items():
            for body in kernel.bodies:
                if launches and not self._exact.entries(body):
                    self._on_device[body] += launches
        self._device_lines: defaultdict[str, set[int]] = defaultdict(set)
        for body in self._on_device:
            self._device_lines[self._module(body)].update(range(body.line, body.end_line + 1))

        own = [function for function in instrumentation.functions if not function.is_generated]
        self._functions = [function for function in own if not self._is_inside_kernel(function)]
        self._left_out = {
            Omission.GENERATED: len(instrumentation.functions) - len(own),
            Omission.DEVICE_CODE: len(own) - len(self._functions),
        }

    def survey(self, select: Selector) -> Survey:
        table, program = self._table, self._program
        for function in self._functions:
            self._add_points(function)
        left_out = [
            LeftOut(reason, functions, 0) for reason, functions in self._left_out.items() if functions
        ]
        runs = [run_of(*run) for run in self._runs]
        absence = self._absences().__getitem__
        warnings = chain(*(matching.warnings for matching, _ in self._runs), program.warnings)
        survey = summarise(table, program, runs, self._root, select, absence, left_out, warnings)
        kernels = tuple(sorted(map(self._kernel, self._launches), key=lambda k: (-k.launches, k.name)))
        notes = (*survey.diagnostics, _DEVICE_CODE) if kernels else survey.diagnostics
        return replace(survey, modules=self._with_lines(survey.modules), kernels=kernels, diagnostics=notes)

    def _module(self, function: MappedFunction) -> str:
        return source_path(*function.file, self._root)

    def _is_inside_kernel(self, function: MappedFunction) -> bool:
        return (
            bool(self._on_device)
            and function not in self._on_device
            and {function.line - 1, function.end_line} <= self._device_lines[self._module(function)]
            and not self._exact.entries(function)
        )

    def _add_points(self, function: MappedFunction) -> None:
        table = self._table
        if function in self._on_device:
            points = [(function.line, self._on_device[function])]
        else:
            mapping = function.decode()
            values = self._exact.evaluate(function, mapping)
            uses = lines_of_macro_uses(mapping)
            points = [
                (uses.get(region.file, region.line), values.count(region.counter))
                for region in mapping.regions
                if region.kind == CODE
            ]
        row = table.add_function(function.name, function.file, function.line)
        table.function_size[row] = len(points)
        table.function_count[row] = stored(next((count for _, count in points if count), 0))
        for line, count in points:
            table.add_point(row, row, function.target, NO_ADDRESS, line, 1, stored(count))

    def _absences(self) -> list[Absence]:
        """`llvm-profdata merge -sparse` drops the functions that never ran, so they look like new ones."""
        results = [function for _, findings in self._runs for function in findings.functions]
        stale = {f.successor or f.name for f in results if f.status in (Status.DRIFTED, Status.RENAMED)}
        known = {s.name_in_build for matching, _ in self._runs for s in matching.functions.every}
        is_complete = all(0 in matching.profile.instance_total for matching, _ in self._runs)

        def absence(name: str) -> Absence:
            if name in known:
                return Absence.STALE if name in stale else Absence.COLD
            has_counters = name in self._program.instrumentation.hashes
            return Absence.NEW if is_complete and has_counters else Absence.UNSAMPLED

        return [absence(function.name) for function in self._functions]

    def _with_lines(self, modules: Sequence[ModuleReach]) -> tuple[ModuleReach, ...]:
        """A file with nothing but macros has lines too."""
        wanted = [f for f, size in zip(self._functions, self._table.function_size, strict=True) if size]
        lines = self._exact.lines(wanted, self._root)
        for name, device_lines in self._device_lines.items():
            if name in lines:
                lines[name] = {n: count for n, count in lines[name].items() if count or n not in device_lines}
        for body in self._on_device.keys() & wanted:
            counts = lines.setdefault(self._module(body), {})
            counts[body.line] = max(counts.get(body.line, 0), self._on_device[body])
        known = {module.name: module for module in modules}
        return sorted_modules(
            replace(
                known.get(name) or ModuleReach(name, 0, Reached(), Reached(), {}),
                lines=dict(sorted(counts.items())),
            )
            for name, counts in lines.items()
        )

    def _kernel(self, kernel: MappedKernel) -> KernelLaunches:
        body = next(iter(kernel.bodies), None)
        module, line = (self._module(body), body.line) if body else (None, None)
        return KernelLaunches(kernel.name, self._launches[kernel], kernel.type, module, line)
