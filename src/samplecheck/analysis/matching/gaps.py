"""Keeps what the debug information leaves out from reading as staleness."""

from collections import defaultdict

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.model import devices
from samplecheck.model.profile import Profile
from samplecheck.model.program import ESTIMATED_START, UNNAMED_INLINING, Program
from samplecheck.model.tables import ABSENT


def spread_gaps(profile: Profile, program: Program, functions: ProfiledFunctions) -> None:
    """A function that seems to be gone may have been inlined into code that is not described."""
    if not (program.blind_spot or any(s.gap or s.traits & UNNAMED_INLINING for s in functions.every)):
        return
    callees = _absent_callees(profile, program, functions)
    if program.blind_spot:
        called = set().union(*callees.values())
        for function in functions.every:
            if _is_absent(function, program) and function not in called:
                function.gap = program.blind_spot
    for caller, absent in callees.items():
        if caller.traits & UNNAMED_INLINING:
            for callee in absent:
                callee.gap = callee.gap or devices.DIRECTIVES_ONLY
    waiting = [function for function in functions.every if function.gap and _hides_inlining(function)]
    while waiting:
        caller = waiting.pop()
        for callee in callees.get(caller, ()):
            if callee.gap is None:
                callee.gap = caller.gap
                waiting.append(callee)


def _is_absent(function: ProfiledFunction, program: Program) -> bool:
    return function.is_missing and function.name not in program.imports


def _hides_inlining(function: ProfiledFunction) -> bool:
    return not function.definitions or bool(function.traits & ESTIMATED_START)


def _absent_callees(
    profile: Profile, program: Program, functions: ProfiledFunctions
) -> dict[ProfiledFunction, list[ProfiledFunction]]:
    callees: defaultdict[ProfiledFunction, list[ProfiledFunction]] = defaultdict(list)
    absent = {row for row in range(len(functions.rows)) if _is_absent(functions.of_name(row), program)}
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
                callees[functions.of_name(names[instance])].append(functions.of_name(name))
    return callees
