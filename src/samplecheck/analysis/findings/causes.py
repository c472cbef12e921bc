"""Gives each loss its cause, and each cause one diagnostic. It also says what makes the figure less exact."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching import outcomes, tuning
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model import causes, devices
from samplecheck.model.causes import Cause
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.go_build import CodeOrigin
from samplecheck.model.names.go import package_of
from samplecheck.model.targets import Compiler, Gap
from samplecheck.results.findings import Tally
from samplecheck.results.text import counted

_SALVAGE_FLAG = re.compile(r"-salvage-stale-profile(?:=(\w+))?")
_FLAGS = Compiler.CLANG.debug_flags
_SALVAGE = Diagnostic(
    "salvaged-by-compiler",
    "Clang's stale-profile salvage is on in this build, so it may recover some of what counts as lost here",
    "`-mllvm -report-profile-staleness` says how much it recovers",
)
_UNFIT = Diagnostic(
    "unfit-for-profiling",
    "the targets do not say where their functions start, so a converter finds no function in a recording",
    f"profile a build with {_FLAGS}",
)


def diagnostics_of(costs: Iterable[tuple[str, Cause, int]]) -> tuple[Diagnostic, ...]:
    """Takes the samples that each cause costs each function, and gives the costliest cause first."""
    by_cause: defaultdict[tuple[str, str, str, bool], Counter[str]] = defaultdict(Counter)
    for name, cause, samples in costs:
        by_cause[cause.code, cause.message, cause.remedy, cause.in_doubt][name] += samples
    found = []
    for (code, message, remedy, in_doubt), functions in by_cause.items():
        message = message.replace("{functions}", counted(len(functions), "function"))
        worst = tuple([name for name, _ in functions.most_common(FUNCTIONS_NAMED)])
        found.append(Diagnostic(code, message, remedy, functions.total(), worst, in_doubt))
    return tuple(sorted(found, key=lambda diagnostic: (-diagnostic.samples, diagnostic.code)))


def cause_of_doubt(gap: Gap) -> Cause:
    message = "samples of {functions} cannot be judged: " + gap.cause
    return Cause(gap.code, message, gap.remedy, causes.literal(gap.cause), in_doubt=True)


class Causes:
    def __init__(self, matching: Matching, totals: Totals, samples: Tally) -> None:
        self._matching = matching
        self._totals = totals
        self._samples = samples
        # For each function, the samples that each of its causes costs.
        self._costs: dict[ProfiledFunction, dict[Cause, int]] = {}
        troubled = totals.troubled()
        self._is_wrong_program = self._is_mostly_absent(troubled)
        without_code = sum(totals.blamed.of(function.row, outcomes.NO_CODE) for function in troubled)
        is_slight = 100 * without_code <= tuning.NORMAL_NO_CODE_PERCENT * samples.judged
        self._no_code = causes.NO_CODE if is_slight else causes.MUCH_NO_CODE
        for function in troubled:
            if costs := self._costs_of(function):
                self._costs[function] = costs
        if matching.profile.kind.has_lines:
            self._recognise_absolute_lines(samples)
        for function, callers in totals.lost_to_outside.items():
            self._costs.setdefault(function, {})[causes.CALLER_OUT_OF_SCOPE] = callers.total()

    def main_cause(self, function: ProfiledFunction) -> Cause | None:
        """The costliest, but a cause of loss comes before any reason not to judge."""
        gap, costs = function.gap or function.placement.doubt, self._costs.get(function)
        if not costs:
            return None
        return max(costs, key=lambda cause: (gap is None or cause.code != gap.code, costs[cause]))

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        worded = cache(self._matching.profile.kind.worded)
        costs = self._costs.items()
        return diagnostics_of([(f.name, worded(one), cost) for f, own in costs for one, cost in own.items()])

    def _is_mostly_absent(self, troubled: list[ProfiledFunction]) -> bool:
        """Two programs share a few names, such as `main`, but a library's user imports what ran."""
        totals, modules = self._totals, self._matching.modules
        own, matched, judged = totals.in_scope, self._samples.matched, self._samples.judged
        if modules:
            # Any two Go programs share the runtime, and that alone can be most of a profile.
            own = [
                f for f in own if modules.origin(package_of(f.name)) is not CodeOrigin.STANDARD_LIBRARY
            ] or own
            tallies = [totals.samples.tally(function.row) for function in own]
            matched, judged = sum([one.matched for one in tallies]), sum([one.judged for one in tallies])
        absent = [function for function in (own if modules else troubled) if function.is_missing]
        absent = [function for function in absent if not function.absence]
        imported = sum(totals.lost(f) for f in absent if f.name in self._matching.program.imports)
        return 2 * len(absent) > len(own) and matched + imported < (1 - tuning.WRONG_PROGRAM_SHARE) * judged

    def _costs_of(self, function: ProfiledFunction) -> dict[Cause, int]:
        blamed, row = self._totals.blamed, function.row
        costs: dict[Cause, int] = {}
        placement = function.placement
        if placement.rename:
            costs[placement.rename] = blamed.of(row, outcomes.RENAMED)
            # A compiler that skips one copy of a function still reads the others.
            if elsewhere := blamed.between(row, outcomes.GONE, outcomes.RENAMED):
                costs[causes.SOURCE_DRIFT] = elsewhere
        elif function.is_missing:
            # One that the source vouches for is fresh, unless it costs something.
            if self._totals.lost(function) or not placement.proven:
                costs[self._cause_of_absence(function)] = blamed.of(row, outcomes.GONE)
        elif self._totals.drift_has_samples[function.row]:
            kind = self._matching.profile.kind
            cause = kind.checksum_cause if placement.checksum_changed else causes.SOURCE_DRIFT
            costs[cause] = blamed.between(row, outcomes.GONE, outcomes.RENAMED)
        if (gap := function.gap or placement.doubt) and blamed.of(row, outcomes.NO_DEBUG_INFO):
            costs[cause_of_doubt(gap)] = blamed.of(row, outcomes.NO_DEBUG_INFO)
        if blamed.of(row, outcomes.NO_CODE):
            costs[self._no_code] = blamed.of(row, outcomes.NO_CODE)
        return costs

    def _cause_of_absence(self, function: ProfiledFunction) -> Cause:
        if function.name in self._matching.program.imports:
            return causes.MISSING_LIBRARY
        return function.absence or (causes.WRONG_PROGRAM if self._is_wrong_program else causes.MISSING)

    def _recognise_absolute_lines(self, samples: Tally) -> None:
        affected = [f for f in self._costs if f.definitions and not f.placement.rename]
        own_samples = {function: self._totals.samples.total(function.row) for function in self._costs}
        elsewhere = sum(own_samples.values()) - sum(own_samples[function] for function in affected)
        needed = tuning.ABSOLUTE_LINES_SHARE * (samples.total - elsewhere)
        if sum(own_samples[function] for function in affected) < needed:
            return
        absolute = [function for function in affected if self._reads_better_as_absolute(function)]
        if sum(own_samples[function] for function in absolute) >= needed:
            for function in absolute:
                self._costs[function] = {causes.ABSOLUTE_LINES: sum(self._costs[function].values())}

    def _reads_better_as_absolute(self, function: ProfiledFunction) -> bool:
        outlines = self._matching.outlines
        profiled, code = outlines.of_profile(function).lines, outlines.of_program(function).lines
        start = function.start_lines[0]
        if not profiled or not code or min(profiled) < start or max(profiled) > start + max(code) + 1:
            return False
        return sum(line - start in code for line in profiled) > sum(offset in code for offset in profiled)


def is_salvaged(matching: Matching) -> bool:
    """Whether Clang moves stale samples by itself. A recorded flag overrules its default."""
    commands = {command for target in matching.program.targets for command in target.commands()}
    settings = {
        value not in ("0", "false") for command in commands for value in _SALVAGE_FLAG.findall(command)[-1:]
    }
    return any(settings) if settings else matching.profile.kind.is_salvaged


def caveats(matching: Matching, totals: Totals, samples: Tally) -> Iterator[Diagnostic]:
    targets = matching.program.targets
    is_nvidia = bool(targets) and all(devices.is_nvidia(target.architecture) for target in targets)
    has_device_code = any(target.has_device_code for target in targets)
    if has_device_code and samples.matched < tuning.HOST_PROFILE_SHARE * samples.total:
        message = "the targets also hold GPU code, and only the host's was checked"
        yield Diagnostic("device-code-not-read", message, devices.CHOOSE_DEVICE)
    if estimated := totals.estimated():
        yield Diagnostic(
            "approximate",
            f"the result is approximate for {counted(len(estimated), 'function')}: "
            "the debug information has their lines, but not where they start",
            devices.DIRECTIVES_ONLY.remedy if is_nvidia else f"build with {_FLAGS} for an exact check",
            functions=tuple(estimated[:FUNCTIONS_NAMED]),
        )
    if not samples.total and any(unit.approximate for target in targets for unit in target.units):
        yield _UNFIT
    renamed = [function for function in totals.troubled() if function.placement.has_new_name]
    if both := [function.name for function in renamed if totals.drift_has_samples[function.row]]:
        yield Diagnostic(
            "drift-under-rename",
            f"lines have moved too in {counted(len(both), 'renamed function')}, so the old names alone would "
            "not bring all samples back",
            "run `samplecheck repair`, which mends both",
            functions=tuple(both[:FUNCTIONS_NAMED]),
        )
    has_renames = any(totals.lost(function) for function in renamed)
    if (True in totals.drift_has_samples or has_renames) and is_salvaged(matching):
        yield _SALVAGE
