"""The survey of instrumentation profiles. A point is a code region, and all counts are exact."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.reach.evidence import run_of
from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.analysis.reach.regions.exact_counts import ExactCounts
from samplecheck.analysis.reach.survey import Selector, sorted_modules, summarise
from samplecheck.model.code_map import NO_ADDRESS
from samplecheck.model.coverage_mapping import CODE, MappedFunction, MappedKernel, lines_of_macro_uses
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import stored
from samplecheck.model.targets import source_path
from samplecheck.results.findings import Findings, Status
from samplecheck.results.reach import Absence, KernelLaunches, LeftOut, ModuleReach, Omission, Reached, Survey

_DEVICE_CODE = Diagnostic(
    "device-code-not-counted",
    "SYCL compilers give no counts for the lines of device code, so a kernel's body counts as one point "
    "that is covered by its launches",
    "leave functions that only kernels call out with --exclude",
)


def counted_survey(runs: Sequence[tuple[Matching, Findings]], root: str, select: Selector) -> Survey:
    return _Surveyor(runs, root).survey(select)


class _Surveyor:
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
        known = {matching.program_name(s) for matching, _ in self._runs for s in matching.functions.every}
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
