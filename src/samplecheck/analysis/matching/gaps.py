"""Keeps what the debug information leaves out from reading as staleness."""

from collections import defaultdict

from samplecheck.analysis.matching.alignment import Scorer, align
from samplecheck.analysis.matching.drift import Comparison, DriftFinder
from samplecheck.analysis.matching.outlines import Outlines
from samplecheck.analysis.matching.subjects import REWRITTEN, Subject, Subjects
from samplecheck.model import devices
from samplecheck.model.profile import Profile
from samplecheck.model.program import ESTIMATED_START, UNNAMED_INLINING, Program
from samplecheck.model.tables import ABSENT

# How far a function's name may stand above its first line of code.
MAX_START_ERROR = 64
# Each line further up must fit this much better, in the units of the alignment.
_COST_PER_LINE = 0.05


def spread_gaps(profile: Profile, program: Program, subjects: Subjects) -> None:
    """A function that seems to be gone may have been inlined into code that is not described."""
    if not (program.blind_spot or any(s.gap or s.traits & UNNAMED_INLINING for s in subjects.every)):
        return
    callees = _absent_callees(profile, program, subjects)
    if program.blind_spot:
        called = set().union(*callees.values())
        for subject in subjects.every:
            if _is_absent(subject, program) and subject not in called:
                subject.gap = program.blind_spot
    for caller, absent in callees.items():
        if caller.traits & UNNAMED_INLINING:
            for callee in absent:
                callee.gap = callee.gap or devices.DIRECTIVES_ONLY
    waiting = [subject for subject in subjects.every if subject.gap and _hides_inlining(subject)]
    while waiting:
        caller = waiting.pop()
        for callee in callees.get(caller, ()):
            if callee.gap is None:
                callee.gap = caller.gap
                waiting.append(callee)


def _is_absent(subject: Subject, program: Program) -> bool:
    return subject.is_missing and subject.name not in program.imports


def _hides_inlining(subject: Subject) -> bool:
    return not subject.definitions or bool(subject.traits & ESTIMATED_START)


def _absent_callees(profile: Profile, program: Program, subjects: Subjects) -> dict[Subject, list[Subject]]:
    callees: defaultdict[Subject, list[Subject]] = defaultdict(list)
    absent = {row for row in range(len(subjects.rows)) if _is_absent(subjects.of_name(row), program)}
    if absent:
        names, instances, records = profile.instance_name, profile.record_instance, profile.target_record
        calls = [
            (parent, name)
            for parent, name in zip(profile.instance_parent, names, strict=True)
            if name in absent
        ]
        calls += [
            (instances[records[at]], name) for at, name in enumerate(profile.target_name) if name in absent
        ]
        for instance, name in calls:
            if instance != ABSENT and names[instance] != name:
                callees[subjects.of_name(names[instance])].append(subjects.of_name(name))
    return callees


def correct_starts(profile: Profile, program: Program, subjects: Subjects) -> None:
    """Move each estimated start line up to where the profile fits the function's code best.

    The estimate is the first line with code, so the true start is never below it. A function that
    has grown therefore still shows its drift, but one that lost lines at its top does not.
    """
    traits = program.function_traits
    estimated = [s for s in subjects.every if s.is_profiled and s.traits & ESTIMATED_START]
    # Each unit has its own estimate, so each definition is compared by itself.
    parts = [_part(s, f, program) for s in estimated for f in s.definitions if traits[f] & ESTIMATED_START]
    if not parts:
        return
    comparisons = _compare(parts, profile, program, subjects)
    program.move_starts({c.subject.definitions[0]: _start_error(c) for c in comparisons})
    for subject in subjects.every:
        subject.start_lines = [program.function_line[function] for function in subject.definitions]

    # With a gap, lines that seem to have moved prove no drift, but the keys that match may do so by chance.
    for comparison in _compare([s for s in estimated if s.gap], profile, program, subjects):
        moves = align(comparison.profiled, Scorer(comparison.code, {}, is_complete=False)).moves
        if any(distance != REWRITTEN for distance in moves.values()):
            comparison.subject.definitions = []
            comparison.subject.start_lines = []


def _compare(
    chosen: list[Subject], profile: Profile, program: Program, subjects: Subjects
) -> list[Comparison]:
    return DriftFinder(program, Outlines(profile, program, subjects), is_complete=False).compare(chosen)


def _part(subject: Subject, function: int, program: Program) -> Subject:
    part = Subject(subject.row, subject.name)
    part.definitions = [function]
    part.start_lines = [program.function_line[function]]
    part.traits = subject.traits
    return part


def _start_error(comparison: Comparison) -> int:
    scorer = Scorer(comparison.code, {}, is_complete=False)
    lines = comparison.profiled.lines.values()
    furthest = min(MAX_START_ERROR, comparison.subject.start_lines[0] - 1)

    def fit(error: int) -> float:
        return sum(scorer.score_at(line, line.offset - error) for line in lines) - _COST_PER_LINE * error

    return max(range(furthest + 1), key=fit, default=0)
