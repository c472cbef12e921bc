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
    edits = Edits(matching.profile)
    edits.record_location, edits.instance_site = plan.record_location, plan.instance_site
    for row in range(len(edits.names)):
        function = matching.functions.of_name(row)
        if function in plan.successors:
            edits.names[row] = plan.successors[function]
            # GCC 16 also asks for the name of the function's file.
            paths = [matching.program.function_file[one].path for one in function.definitions]
            if (
                row in edits.name_files
                and all(paths)
                and basename(edits.name_files[row]) not in map(basename, paths)
            ):
                edits.name_files[row] = basename(paths[0])
    return edit_profile(matching.profile, edits)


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
            has_moved = function.moves or function.moved_keys or function.absent_calls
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
