"""Groups the losses by cause, so that each cause gives one diagnostic."""

from collections import Counter, defaultdict
from typing import Final

from samplecheck.analysis.findings import codes
from samplecheck.analysis.findings.codes import Cause
from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.findings import Tally

# Two optimised builds of one source differ by up to this much.
NORMAL_NO_CODE_PERCENT: Final = 2.5
# With this share of the judged samples lost, and most functions not there, it is another program.
WRONG_PROGRAM_SHARE: Final = 0.8
# Absolute lines are a habit of the whole profile, so they must explain most of its loss.
ABSOLUTE_LINES_SHARE: Final = 0.8


class Causes:
    def __init__(self, matching: Matching, totals: Totals, samples: Tally) -> None:
        self._matching = matching
        self._totals = totals
        self._samples = samples
        # For each function, the samples that each of its causes costs.
        self._costs: dict[ProfiledFunction, dict[Cause, int]] = {}
        troubled = totals.troubled()
        self._is_wrong_program = self._is_mostly_absent(troubled)
        is_slight = (
            100 * sum(totals.blamed.of(f.row, outcomes.NO_CODE) for f in troubled)
            <= NORMAL_NO_CODE_PERCENT * samples.judged
        )
        self._no_code = codes.NO_CODE if is_slight else codes.MUCH_NO_CODE
        for function in troubled:
            if costs := self._costs_of(function):
                self._costs[function] = costs
        if matching.profile.keys.are_lines:
            self._recognise_absolute_lines(samples)
        for function, callers in totals.lost_to_outside.items():
            self._costs.setdefault(function, {})[codes.CALLER_OUT_OF_SCOPE] = callers.total()

    def main_cause(self, function: ProfiledFunction) -> str | None:
        """A cause of loss comes before any reason not to judge."""
        gap = function.gap or function.doubt
        ranks = [
            (gap is None or cause.code != gap.code, samples, -order, cause.code)
            for order, (cause, samples) in enumerate(self._costs.get(function, {}).items())
        ]
        return max(ranks)[-1] if ranks else None

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        by_cause: defaultdict[Cause, Counter[str]] = defaultdict(Counter)
        for function, costs in self._costs.items():
            for cause, samples in costs.items():
                by_cause[cause][function.name] = samples
        diagnostics = [cause.diagnostic(functions) for cause, functions in by_cause.items()]
        diagnostics.sort(key=lambda diagnostic: (-diagnostic.samples, diagnostic.code))
        return tuple(diagnostics)

    def _is_mostly_absent(self, troubled: list[ProfiledFunction]) -> bool:
        """Two programs share a few names, such as `main`, but a library's user imports what ran."""
        absent = [function for function in troubled if function.is_missing]
        imported = sum(self._totals.lost(f) for f in absent if f.name in self._matching.program.imports)
        rest = (1 - WRONG_PROGRAM_SHARE) * self._samples.judged
        return 2 * len(absent) > len(self._totals.in_scope) and self._samples.matched + imported < rest

    def _costs_of(self, function: ProfiledFunction) -> dict[Cause, int]:
        blamed, row = self._totals.blamed, function.row
        costs: dict[Cause, int] = {}
        if function.rename:
            rename = function.rename
            costs[Cause(rename.code, rename.message, rename.remedy)] = blamed.of(row, outcomes.RENAMED)
            # A compiler that skips one copy of a function still reads the others.
            if elsewhere := blamed.between(row, outcomes.GONE, outcomes.RENAMED):
                costs[codes.SOURCE_DRIFT] = elsewhere
        elif function.is_missing:
            costs[self._cause_of_absence(function)] = blamed.of(row, outcomes.GONE)
        elif self._totals.drift_has_samples[function.row]:
            checksum = (
                codes.HASH_CHANGED if self._matching.profile.keys.are_counters else codes.PROBE_CHECKSUM
            )
            cause = checksum if function.checksum_changed else codes.SOURCE_DRIFT
            costs[cause] = blamed.between(row, outcomes.GONE, outcomes.RENAMED)
        if (gap := function.gap or function.doubt) and blamed.of(row, outcomes.NO_DEBUG_INFO):
            message = "{functions} cannot be judged: " + gap.cause
            costs[Cause(gap.code, message, gap.remedy)] = blamed.of(row, outcomes.NO_DEBUG_INFO)
        if blamed.of(row, outcomes.NO_CODE):
            costs[self._no_code] = blamed.of(row, outcomes.NO_CODE)
        return costs

    def _cause_of_absence(self, function: ProfiledFunction) -> Cause:
        if function.name in self._matching.program.imports:
            return codes.MISSING_LIBRARY
        return codes.WRONG_PROGRAM if self._is_wrong_program else codes.MISSING

    def _recognise_absolute_lines(self, samples: Tally) -> None:
        affected = [function for function in self._costs if function.definitions and not function.rename]
        own_samples = {function: self._totals.samples.total(function.row) for function in self._costs}
        elsewhere = sum(own_samples.values()) - sum(own_samples[function] for function in affected)
        needed = ABSOLUTE_LINES_SHARE * (samples.total - elsewhere)
        if sum(own_samples[function] for function in affected) < needed:
            return
        absolute = [function for function in affected if self._reads_better_as_absolute(function)]
        if sum(own_samples[function] for function in absolute) >= needed:
            for function in absolute:
                self._costs[function] = {codes.ABSOLUTE_LINES: sum(self._costs[function].values())}

    def _reads_better_as_absolute(self, function: ProfiledFunction) -> bool:
        outlines = self._matching.outlines
        profiled, code = outlines.of_profile(function).lines, outlines.of_program(function).lines
        start = function.start_lines[0]
        if not profiled or not code or min(profiled) < start or max(profiled) > start + max(code) + 1:
            return False
        return sum(line - start in code for line in profiled) > sum(offset in code for offset in profiled)
