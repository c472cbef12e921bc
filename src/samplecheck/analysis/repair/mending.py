"""Applies a plan to a profile, and says what was done to each function."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from posixpath import basename

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.placement import Fate
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.edges import edge_location, profile_of
from samplecheck.model.edit import Edits, edit_profile
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, line_offset
from samplecheck.model.names.suffixes import is_part, unique_suffix, without_unique_suffix
from samplecheck.model.profile import Profile
from samplecheck.model.stacks import StackFrame, Stacks
from samplecheck.results.findings import Findings, Status
from samplecheck.results.repair import Action, FunctionRepair

# One change can hide another, as a callee's old name hides that its call moved. Two rounds nearly always do.
MAX_ROUNDS = 5


def mended(matching: Matching, plan: Plan) -> Profile:
    profile = matching.profile
    if profile.stacks:
        return _mended_stacks(matching, plan, profile.stacks)
    edits = plan.edits
    spelled = without_unique_suffix if drops_unique(profile) and not plan.has_whole_names else str
    for row in range(len(edits.names)):
        if successor := plan.successors.get(matching.functions.of_name(row)):
            edits.names[row] = spelled(successor)
    edits.name_files |= _new_files(matching, plan)
    edits.callees = _callees(matching, edits, spelled)
    return edit_profile(profile, edits)


def drops_unique(profile: Profile) -> bool:
    """Whether Clang looks its names up without `.__uniq`. One name with that suffix would end this."""
    return not (profile.keeps_unique or any(map(unique_suffix, profile.names.dotted)))


def _callees(
    matching: Matching, edits: Edits, spelled: Callable[[str], str]
) -> dict[str, tuple[str, str | None]]:
    homes = {*edits.instance_home.values(), *(home for home, _ in edits.record_home.values())}
    wanted = {call.callee for home in homes for call in home.calls}
    program, found = matching.program, {}
    for row in range(len(program.function_name)) if wanted else ():
        if (name := program.name_of(row)) in wanted:
            file = basename(program.function_file[row].path) if edits.name_files else None
            found[name] = spelled(name), file
    for row in reversed(range(len(edits.names))) if wanted else ():
        function = matching.functions.of_name(row)
        name = function.name_in_build or function.name
        if name in wanted and (name not in found or not is_part(edits.names[row])):
            found[name] = edits.names[row], edits.name_files.get(row)
    return {name: found.get(name, (spelled(name), None)) for name in wanted}


def _new_files(matching: Matching, plan: Plan) -> dict[int, str]:
    """GCC 16 asks for a function's file too. Those that are only inlined follow the others of their file."""
    recorded, files = matching.profile.name_files, matching.program.function_file
    moved = {}
    for row, old in recorded.items():
        names = [basename(files[one].path) for one in matching.functions.of_name(row).definitions]
        if names and all(names) and basename(old) not in names:
            moved[row] = names[0]
    vacated = {recorded[row] for row in moved if matching.functions.of_name(row) in plan.successors}
    return {row: new for row, new in moved.items() if recorded[row] in vacated}


def _mended_stacks(matching: Matching, plan: Plan, stacks: Stacks) -> Profile:
    """A Go profile is written as its stacks, so the plan for its edges is carried over to their frames.

    No sample is removed. A frame whose line is gone gets line 0, so its callee stays as hot as it was.
    A deleted closure whose name another has taken gets one that no function has.
    """
    from samplecheck.analysis.matching.evidence.go_stacks import Completion

    profile, program = matching.profile, matching.program
    stacks = Completion(stacks, program).with_start_lines(stacks) if program.targets else stacks
    functions = {
        number: matching.functions.of_name(profile.names.find(function.name))
        for number, function in stacks.functions.items()
    }
    callees: dict[tuple[int, int], list[int]] = {}
    for number, index, callee in stacks.calls():
        callees.setdefault((number, index), []).append(profile.names.find(callee))

    def moved(frame: StackFrame, called: list[int]) -> StackFrame:
        function, offset = functions[frame.function], stacks.offset(frame)
        # Without a start line, there is no offset to mend. A renamed function gets one below.
        is_placed = frame.line and stacks.functions[frame.function].start_line
        if not (is_placed and plan.is_edited[function.row] and function.placement.has_drifted):
            return frame
        places = (function.placement.of_key(edge_location(offset, callee)) for callee in called)
        place = next((one for one in places if one.fate is Fate.MOVES), function.placement.of_line(offset))
        # An offset wraps at 16 bits, and a line does not.
        shift = line_offset(place.lines + FIRST_WRAPPED_OFFSET, 0) - FIRST_WRAPPED_OFFSET
        return frame._replace(line=0 if place.fate is Fate.GONE else frame.line + shift)

    locations = {
        number: location._replace(
            frames=[moved(frame, callees.get((number, at), [])) for at, frame in enumerate(location.frames)]
        )
        for number, location in stacks.locations.items()
    }
    names = plan.successors | {function: f"{function.name}.deleted" for function in plan.displaced}
    renamed = {
        number: function._replace(name=names.get(functions[number], function.name))
        for number, function in stacks.functions.items()
    }
    stacks = replace(stacks, functions=renamed, locations=locations)
    if program.targets:
        completion = Completion(stacks, program)
        stacks = completion.completed(completion.with_start_lines(stacks))
    mended = profile_of(stacks, profile.path, profile.format)
    mended.storage = profile.storage
    return mended


def settle(
    profile: Profile, match: Callable[[Profile], Matching], note: Callable[[Matching, Plan], None]
) -> Matching:
    """Mend what a second look finds, so that repairing the result changes nothing. Notes each round."""
    matching = match(profile)
    for _ in range(MAX_ROUNDS):
        if (plan := Plan(matching)).is_empty:
            break
        profile = mended(matching, plan)
        note(matching, plan)
        matching = match(profile)
    return matching


def function_repairs(matching: Matching, plan: Plan, findings: Findings) -> Iterator[FunctionRepair]:
    """The functions in scope that were edited, or that have changed and were not."""
    functions = {function.name: function for function in matching.functions.every}
    absent = "the source does not have it" if findings.is_prediction else "the targets do not have it"
    for result in findings.functions:
        if (function := functions.get(result.name)) is None:
            continue  # an earlier repair has dropped it
        placement = function.placement
        reason = placement.weakness or (_LOOK_ALIKE if function.may_live_on and placement.rename else None)
        if plan.successors.get(function, function.name) != function.name:
            action = Action.RENAMED
        elif plan.is_edited[function.row]:
            action, reason = Action.MOVED, None
        elif result.status.blamed and result.lost_samples:
            action = Action.LEFT_ALONE
            has_moved = any(place.fate is not Fate.STAYS for place in placement.losses.values())
            reason = reason or (
                absent if result.status is Status.MISSING else _IN_ABSENT if has_moved else _NO_PLACE
            )
        else:
            continue
        is_followed = action is not Action.LEFT_ALONE and placement.weakness is None
        helpers = {place.helper.callee: None for place in placement.losses.values() if place.helper}
        yield FunctionRepair(
            result,
            action,
            placement.shifts if is_followed else (),
            plan.recovered[function.row],
            plan.dropped[function.row],
            reason,
            tuple(helpers) if is_followed else (),
            has_new_keys=is_followed and placement.has_drifted,
            is_displaced=function in plan.displaced,
        )


def with_later_round(
    repairs: tuple[FunctionRepair, ...], later: Iterable[FunctionRepair], original: Findings
) -> tuple[FunctionRepair, ...]:
    """Adds what a second look has dropped. That knows a renamed function by its new name."""
    results = {one.successor: one for one in original.functions if one.successor}
    results |= {one.name: one for one in original.functions if not one.successor}
    merged = {one.function.name: one for one in repairs}
    for one in later:
        result = results.get(one.function.name, one.function)
        known = merged.get(result.name)
        if one.action is Action.LEFT_ALONE:
            continue
        if known is None or known.action is Action.LEFT_ALONE:
            merged[result.name] = replace(one, function=result)
        else:
            merged[result.name] = replace(
                known,
                recovered_samples=max(known.recovered_samples - one.dropped_samples, 0),
                dropped_samples=known.dropped_samples + one.dropped_samples,
                has_new_keys=known.has_new_keys or one.has_new_keys,
            )
    return tuple(merged.values())


_LOOK_ALIKE = "a new function looks like it, but it may live on in another program"
_IN_ABSENT = "it is inlined only into functions that the targets do not have"
_NO_PLACE = "its lines are in place, but call other functions"
