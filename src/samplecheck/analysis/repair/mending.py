"""Applies plans to a profile until none is left, and says what was done to each function."""

from collections.abc import Callable, Iterator
from posixpath import basename

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.edit import Edits, edit_profile
from samplecheck.model.profile import Profile
from samplecheck.results.findings import Findings, Status
from samplecheck.results.repair import Action, FunctionRepair

# One change can hide another, as a callee's old name hides that its call moved. Two rounds nearly always do.
MAX_ROUNDS = 5


def mended(matching: Matching, plan: Plan) -> Profile:
    if matching.profile.stacks:
        from samplecheck.analysis.repair.stacks import mended_stacks

        return mended_stacks(matching, plan, matching.profile.stacks)
    edits = Edits(matching.profile)
    edits.record_location, edits.instance_site = plan.record_location, plan.instance_site
    for row in range(len(edits.names)):
        edits.names[row] = plan.successors.get(matching.functions.of_name(row), edits.names[row])
    edits.name_files |= _new_files(matching, plan)
    return edit_profile(matching.profile, edits)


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


def settle(profile: Profile, match: Callable[[Profile], Matching]) -> Matching:
    """Mend what a second look finds, so that repairing the result changes nothing."""
    matching = match(profile)
    for _ in range(MAX_ROUNDS):
        if (plan := Plan(matching, frozenset())).is_empty:
            break
        matching = match(mended(matching, plan))
    return matching


def function_repairs(matching: Matching, plan: Plan, findings: Findings) -> Iterator[FunctionRepair]:
    """The functions in scope that were edited, or that have changed and were not."""
    functions = {function.name: function for function in matching.functions.every}
    for result in findings.functions:
        function = functions[result.name]
        reason = plan.left_alone.get(function)
        if function in plan.successors:
            action = Action.RENAMED
        elif plan.is_edited[function.row]:
            action = Action.MOVED
        elif result.status.blamed and result.lost_samples:
            action = Action.LEFT_ALONE
            has_moved = not matching.profile.stacks and (
                function.moves or function.moved_keys or function.absent_calls
            )
            reason = reason or (
                _ABSENT if result.status is Status.MISSING else _IN_ABSENT if has_moved else _NO_PLACE
            )
        else:
            continue
        shifts = () if reason else matching.shifts(function)
        yield FunctionRepair(
            result, action, shifts, plan.recovered[function.row], plan.dropped[function.row], reason
        )


_ABSENT = "the targets do not have it"
_IN_ABSENT = "it is inlined only into functions that the targets do not have"
_NO_PLACE = "its lines are in place, but call other functions"
