"""Groups the losses by cause, so that each cause gives one diagnostic."""

from collections import Counter, defaultdict

from samplecheck.analysis.findings import codes
from samplecheck.analysis.findings.codes import Cause
from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model import devices
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.program import ESTIMATED_START
from samplecheck.model.targets import Compiler
from samplecheck.results.findings import Tally
from samplecheck.results.text import counted

# With this share of the judged samples in functions that are not there, it is another program.
WRONG_PROGRAM_SHARE = 0.8
# Absolute lines are a habit of the whole profile, so they must explain most of its loss.
ABSOLUTE_LINES_SHARE = 0.8
# With less than this share matched by the host's code, the profile may be a device's.
HOST_PROFILE_SHARE = 0.5


class Causes:
    def __init__(self, matching: Matching, totals: Totals, samples: Tally) -> None:
        self._matching = matching
        self._totals = totals
        self._samples = samples
        # For each function, the samples that each of its causes costs.
        self._costs: dict[ProfiledFunction, Counter[Cause]] = {}
        troubled = totals.troubled()
        absent = [totals.blamed(function)[outcomes.GONE] for function in troubled if function.is_missing]
        is_most = 2 * len(absent) > len(totals.in_scope)
        self._is_wrong_program = is_most and sum(absent) > WRONG_PROGRAM_SHARE * samples.judged
        for function in troubled:
            if costs := self._costs_of(function):
                self._costs[function] = costs
        if matching.profile.keys.are_lines:
            self._recognise_absolute_lines(samples)
        for function, callers in totals.lost_to_outside.items():
            self._costs.setdefault(function, Counter())[codes.CALLER_OUT_OF_SCOPE] = callers.total()

    def main_cause(self, function: ProfiledFunction) -> str | None:
        costs = self._costs.get(function)
        return costs.most_common(1)[0][0].code if costs else None

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        by_cause: defaultdict[Cause, Counter[str]] = defaultdict(Counter)
        for function, costs in self._costs.items():
            for cause, samples in costs.items():
                by_cause[cause][function.name] = samples
        diagnostics = [
            Diagnostic(
                cause.code,
                cause.message.replace("{functions}", counted(len(functions), "function")),
                cause.remedy,
                functions.total(),
                tuple(name for name, _ in functions.most_common(FUNCTIONS_NAMED)),
            )
            for cause, functions in by_cause.items()
        ]
        diagnostics.sort(key=lambda diagnostic: (-diagnostic.samples, diagnostic.code))
        matching = self._matching
        return (*diagnostics, *self._caveats(), *matching.warnings, *matching.program.warnings)

    def _costs_of(self, function: ProfiledFunction) -> Counter[Cause]:
        blamed = self._totals.blamed(function)
        costs: Counter[Cause] = Counter()
        if function.rename:
            rename = function.rename
            costs[Cause(rename.code, rename.message, rename.remedy)] = blamed[outcomes.RENAMED]
        elif function.is_missing:
            costs[self._cause_of_absence(function)] = blamed[outcomes.GONE]
        elif self._totals.drift_has_samples[function.row]:
            checksum = (
                codes.HASH_CHANGED if self._matching.profile.keys.are_counters else codes.PROBE_CHECKSUM
            )
            cause = checksum if function.checksum_changed else codes.SOURCE_DRIFT
            costs[cause] = sum(blamed[outcomes.GONE : outcomes.RENAMED])
        if function.gap and blamed[outcomes.NO_DEBUG_INFO]:
            message = "{functions} cannot be judged: " + function.gap.cause
            costs[Cause(function.gap.code, message, function.gap.remedy)] = blamed[outcomes.NO_DEBUG_INFO]
        if blamed[outcomes.NO_CODE]:
            costs[codes.NO_CODE] = blamed[outcomes.NO_CODE]
        return costs

    def _cause_of_absence(self, function: ProfiledFunction) -> Cause:
        if function.name in self._matching.program.imports:
            return codes.MISSING_LIBRARY
        return codes.WRONG_PROGRAM if self._is_wrong_program else codes.MISSING

    def _recognise_absolute_lines(self, samples: Tally) -> None:
        affected = [function for function in self._costs if function.definitions and not function.rename]
        own_samples = {function: self._totals.samples(function).total for function in self._costs}
        elsewhere = sum(own_samples.values()) - sum(own_samples[function] for function in affected)
        needed = ABSOLUTE_LINES_SHARE * (samples.total - elsewhere)
        if sum(own_samples[function] for function in affected) < needed:
            return
        absolute = [function for function in affected if self._reads_better_as_absolute(function)]
        if sum(own_samples[function] for function in absolute) >= needed:
            for function in absolute:
                self._costs[function] = Counter({codes.ABSOLUTE_LINES: self._costs[function].total()})

    def _reads_better_as_absolute(self, function: ProfiledFunction) -> bool:
        outlines = self._matching.outlines
        profiled, code = outlines.of_profile(function).lines, outlines.of_program(function).lines
        start = function.start_lines[0]
        if not profiled or not code or min(profiled) < start or max(profiled) > start + max(code) + 1:
            return False
        return sum(line - start in code for line in profiled) > sum(offset in code for offset in profiled)

    def _caveats(self) -> list[Diagnostic]:
        """What makes the figure less exact than it looks."""
        caveats = []
        targets = self._matching.program.targets
        is_nvidia = bool(targets) and all(devices.is_nvidia(target.architecture) for target in targets)
        is_mostly_lost = self._samples.matched < HOST_PROFILE_SHARE * self._samples.total
        if is_mostly_lost and any(target.has_device_code for target in targets):
            message = "the targets also hold GPU code, and only the host's was checked"
            caveats.append(Diagnostic("device-code-not-read", message, devices.CHOOSE_DEVICE))
        if self._totals.samples_matched_by_line_alone and is_nvidia:
            gap = devices.NO_DISCRIMINATORS
            caveats.append(Diagnostic(gap.code, gap.cause, gap.remedy))
        elif self._totals.samples_matched_by_line_alone:
            caveats.append(
                Diagnostic(
                    "no-discriminators",
                    "the profile has discriminators, but some code has none and was matched by line alone",
                    "build with `-fdebug-info-for-profiling` (Clang) for an exact check",
                )
            )
        if estimated := [s.name for s in self._totals.in_scope if s.traits & ESTIMATED_START]:
            caveats.append(
                Diagnostic(
                    "approximate",
                    f"the result is approximate for {counted(len(estimated), 'function')}: "
                    "the debug information has their lines, but not where they start",
                    devices.DIRECTIVES_ONLY.remedy
                    if is_nvidia
                    else f"build with {Compiler.CLANG.debug_flags} for an exact check",
                    functions=tuple(estimated[:FUNCTIONS_NAMED]),
                )
            )
        return caveats
