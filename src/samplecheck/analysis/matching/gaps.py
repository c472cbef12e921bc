"""Keeps what the debug information leaves out from reading as staleness."""

from librt.vecs import vec

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.model import devices
from samplecheck.model.profile import Profile
from samplecheck.model.program import ESTIMATED_START, UNNAMED_INLINING, Program
from samplecheck.model.tables import ABSENT, ChildTable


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
    rows, names = functions.rows, profile.instance_name
    is_absent = vec[bool]([_is_absent(function, program) for function in functions.every])
    if True not in is_absent:
        return {}
    calls = ChildTable()
    for instance in range(len(names)):
        parent = profile.instance_parent[instance]
        if parent != ABSENT and is_absent[rows[names[instance]]]:
            calls.add(names[parent], names[instance], 0)
    for target in range(len(profile.target_name)):
        if is_absent[rows[profile.target_name[target]]]:
            instance = profile.record_instance[profile.target_record[target]]
            calls.add(names[instance], profile.target_name[target], 0)
    callees: dict[ProfiledFunction, list[ProfiledFunction]] = {}
    for caller, callee in zip(calls.parent, calls.name, strict=True):
        if caller != callee:
            callees.setdefault(functions.of_name(caller), []).append(functions.of_name(callee))
    return callees
