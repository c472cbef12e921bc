"""The share of recent samples that are on lines which the compiler, given the profile, takes for hot."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import sqrt
from statistics import median_low
from typing import NamedTuple

from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import profile_key
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.changes import Side
from samplecheck.model.code import Stack
from samplecheck.model.edges import callee_at
from samplecheck.model.location import line_at, offset_of
from samplecheck.model.profile import unsigned
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.summary import duplicated_instances, hot_threshold
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import SourceFile
from samplecheck.results.findings import Findings, Range
from samplecheck.results.recent import FEWEST_SAMPLES, Recent, RecentFunction, Unforeseen

# The true share lies outside the range in one recording of a hundred, if its samples are independent.
_DEVIATIONS = 2.58
_HOT_PERCENT = 1
_MISPLACED = (outcomes.SHIFTED, outcomes.WRONG_CALLEE)

_MOVED = Unforeseen.DRIFTED, "drifted: a repair makes it hot again"
_CHANGED = Unforeseen.DRIFTED, "drifted, and still cold after a repair"
_COLD = Unforeseen.COLD, "cold in the profile"
_ADDED = Unforeseen.NEW, "new code: the profiled source lacks it"
_UNKNOWN = Unforeseen.NEW, "new code, or never sampled for the profile"


class Line(NamedTuple):
    function: str
    offset: int
    callee: str
    """Only for Go, whose compiler takes calls for hot and not lines."""


class Evidence(NamedTuple):
    """One recent file, matched with the build that it is from."""

    matching: Matching
    left_out: frozenset[str]
    unit: Fraction
    """The samples that a count of 1 stands for."""
    is_recording: bool
    """Its keys are the build's own, so all that can be in doubt is code without lines."""
    samples: int
    """With those outside the targets."""


def _name(function: ProfiledFunction) -> str:
    return function.name_in_build or function.name


def _records(matching: Matching, program: Program) -> Iterator[tuple[int, ProfiledFunction, Line, int]]:
    """Each that has samples, with its function, the line that its key leads to, and its count."""
    profile, functions = matching.profile, matching.functions
    is_duplicate, names = duplicated_instances(profile), profile.instance_name
    columns = zip(profile.record_instance, profile.record_location, profile.record_count, strict=True)
    for record, (instance, location, count) in enumerate(columns):
        if count and not is_duplicate[instance]:
            function = functions.of_name(names[instance])
            offset = offset_of(location)
            if function.traits & ESTIMATED_START:  # each matching corrects the guess for itself
                offset += function.start_lines[0] - program.function_line[function.definitions[0]]
            callee = _name(functions.of_name(callee_at(location))) if profile.kind.records_are_calls else ""
            yield record, function, Line(_name(function), offset, callee), unsigned(count)


def _is_below_a_lost_call(matching: Matching) -> list[bool]:
    profile, functions = matching.profile, matching.functions
    lost: list[bool] = []
    for instance, parent in enumerate(profile.inline_parents()):
        is_lost = parent != ABSENT and lost[parent]
        if parent != ABSENT and not is_lost:
            caller, callee = (functions.of_name(profile.instance_name[one]) for one in (parent, instance))
            site = profile_key(profile.instance_site[instance], profile.keys, caller.traits)
            is_lost = caller.is_missing or caller.placement.of_call(site, callee.row).is_lost
        lost.append(is_lost)
    return lost


def _hot_lines(matching: Matching, program: Program) -> tuple[set[Line], set[Line]]:
    """Those that surely are, and those that may be. A record on the wrong line heats that line."""
    profile, is_cut_off = matching.profile, _is_below_a_lost_call(matching)
    sure: Counter[Line] = Counter()
    possible: Counter[Line] = Counter()
    for record, function, line, count in _records(matching, program):
        outcome = matching.outcomes.of_record[record]
        is_applied = outcome in (outcomes.MATCHED, outcomes.NO_CODE) or (
            outcome in _MISPLACED
            and not is_cut_off[profile.record_instance[record]]
            and matching.has_key(function, profile.record_location[record])
        )
        sure[line] += count * is_applied
        possible[line] += count * (is_applied or outcome == outcomes.NO_DEBUG_INFO)
    least = max(hot_threshold(profile), 1)
    return {one for one in sure if sure[one] >= least}, {one for one in possible if possible[one] >= least}


def _sizes(matching: Matching, program: Program) -> dict[tuple[str, int], int]:
    """By function and offset, the bytes of code that a record stands for, on average over the copies."""
    profile, functions = matching.profile, matching.functions
    instances = zip(profile.instance_name, profile.inline_parents(), strict=True)
    rows = {row for name, up in instances if up == ABSENT for row in functions.of_name(name).definitions}
    copies: dict[tuple[str, int], Counter[Stack]] = defaultdict(Counter)
    for body in sorted({program.function_host[row] for row in rows} - {ABSENT}):
        for start, end, stack in program.bodies[body].spans():
            copies[stack[-1].function, offset_of(stack[-1].location)][stack] += end - start
    return {line: sizes.total() // len(sizes) for line, sizes in copies.items()}


class _Traffic:
    """The recent samples of each line, in all files together.

    A recording measures time, but a profile counts the runs of a line however long that is. So the samples
    of a profile are shared out by the size of each line's code.
    """

    def __init__(self, files: Sequence[Evidence], program: Program) -> None:
        self.lines: dict[Line, Fraction] = defaultdict(Fraction)
        self.functions: dict[str, ProfiledFunction] = {}
        self.in_doubt = Fraction()
        for matching, left_out, unit, is_recording, _ in files:
            is_time = is_recording or matching.profile.kind.records_are_calls
            sizes = {} if is_time else _sizes(matching, program)
            usual, samples = median_low(sizes.values() or [1]), 0
            times: Counter[Line] = Counter()
            for record, function, line, count in _records(matching, program):
                outcome = matching.outcomes.of_record[record]
                if function.name in left_out or function.is_missing or outcome == outcomes.NO_LINE:
                    continue
                if function.gap or (outcome > outcomes.GONE and not is_recording):
                    self.in_doubt += count * unit
                else:
                    samples += count
                    times[line] += count * sizes.get((line.function, line.offset), usual)
                    self.functions[line.function] = function
            scale = unit * samples / (times.total() or 1)
            for line, time in times.items():
                self.lines[line] += time * scale
        self.total = sum(self.lines.values(), self.in_doubt)

    def share(self, sure: set[Line], possible: set[Line]) -> tuple[Fraction | None, Range]:
        hot = sum(count for line, count in self.lines.items() if line in sure)
        cold = sum(count for line, count in self.lines.items() if line not in possible)
        figure = Fraction(100 * hot, hot + cold) if hot + cold else None
        if self.total < FEWEST_SAMPLES:
            return figure, Range(Fraction(0), Fraction(100))
        return figure, Range(_at_least(hot, self.total), 100 - _at_least(cold, self.total))


def _at_least(part: Fraction | int, whole: Fraction) -> Fraction:
    """The lower end of Wilson's interval, as a percentage."""
    square = _DEVIATIONS**2
    margin = _DEVIATIONS * sqrt(part * (whole - part) / whole + square / 4)
    return min(
        max(Fraction(100 * (part + square / 2 - margin) / (whole + square)), Fraction()), 100 * part / whole
    )


def foresee(
    program: Program,
    matching: Matching,
    findings: Findings,
    repaired: Matching,
    files: Sequence[Evidence],
    was_repaired: bool,
) -> Recent:
    """`repaired` is `matching` itself if no repair would change it. `was_repaired` is about the past."""
    traffic, now = _Traffic(files, program), _hot_lines(matching, program)
    after = now if repaired is matching else _hot_lines(repaired, program)
    functions = _Functions(matching, findings, traffic, was_repaired).results(now[1], after[0])
    return Recent(
        tuple(file.matching.profile.path for file in files),
        round(traffic.total),
        round(traffic.in_doubt),
        max(sum(file.samples for file in files) - round(traffic.total), 0),
        *traffic.share(*now),
        *traffic.share(*after),
        tuple(
            sorted(functions, key=lambda one: (-one.unforeseen, -one.in_recent, -one.in_profile, one.name))
        ),
    )


class _Functions:
    def __init__(self, matching: Matching, findings: Findings, traffic: _Traffic, was_repaired: bool) -> None:
        self._matching, self._traffic, self._was_repaired = matching, traffic, was_repaired
        self._known = {_name(function): function for function in matching.functions.every}
        self._symbols = set(matching.profile.symbols)
        names = {function.name: _name(function) for function in matching.functions.every}
        self._changed = {names.get(one.name) for one in findings.functions if one.status.blamed}
        self._profiled: dict[str, Fraction] = defaultdict(Fraction)
        for one in findings.functions:
            share = Fraction(100 * one.samples.on_lines, findings.samples.on_lines or 1)
            self._profiled[names.get(one.name, one.name)] += share

    def results(self, hot: set[Line], hot_after_repair: set[Line]) -> Iterator[RecentFunction]:
        shares: dict[str, dict[Line, Fraction]] = {
            name: {} for name, share in self._profiled.items() if share >= _HOT_PERCENT
        }
        for line, count in self._traffic.lines.items():
            shares.setdefault(line.function, {})[line] = 100 * count / self._traffic.total
        for name, lines in shares.items():
            file, start = self._source(name)
            unforeseen = {line: share for line, share in lines.items() if line not in hot}
            causes: dict[tuple[Unforeseen, str], Fraction] = defaultdict(Fraction)
            for line, share in unforeseen.items():
                causes[_MOVED if line in hot_after_repair else self._cause(line, file, start)] += share
            cause, explanation = max(causes, key=causes.__getitem__) if causes else (None, None)
            worst = line_at(max(unforeseen, key=unforeseen.__getitem__).offset if unforeseen else 0, start)
            figures = self._profiled[name], sum(lines.values(), Fraction()), sum(causes.values(), Fraction())
            place = file.path or None, file.directory or None, worst or None
            yield RecentFunction(name, *place, *figures, cause, explanation)

    def _source(self, name: str) -> tuple[SourceFile, int]:
        function = self._traffic.functions.get(name) or self._known.get(name)
        if not (function and function.definitions):
            return SourceFile("", ""), 0
        return self._matching.program.function_file[function.definitions[0]], function.start_lines[0]

    def _cause(self, line: Line, file: SourceFile, first_line: int) -> tuple[Unforeseen, str]:
        """Only the source's changes, or the profile's list of symbols, can prove that code is new."""
        tracer = self._matching.options.tracer
        start = tracer.start(Side.NEW, file, first_line, line.function) if tracer else None
        if start and start.file.across(Side.NEW, line_at(line.offset, first_line)) is None:
            return _ADDED
        if line.function in self._changed:
            return _CHANGED
        known = self._known.get(line.function)
        if self._was_repaired:
            # The lock of a repair has the source of that day, so only a record shows that a line is older.
            is_old = bool(known and line.offset in self._matching.outlines.of_profile(known).lines)
        else:
            is_old = bool(start or known or line.function in self._symbols)
        return _COLD if is_old else _UNKNOWN
