"""Carries a plan for a Go profile's edges over to its stacks, which are what is written."""

from dataclasses import replace

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.places import new_location
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.edges import edge_location, profile_of
from samplecheck.model.edit import DROP
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, line_offset, offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.stacks import StackFrame, Stacks
from samplecheck.model.tables import ABSENT


def mended_stacks(matching: Matching, plan: Plan, stacks: Stacks) -> Profile:
    """No sample is removed. A frame whose line is gone gets line 0, so its callee stays as hot as it was."""
    profile = matching.profile
    functions = {
        number: matching.functions.of_name(profile.names.find(function.name))
        for number, function in stacks.functions.items()
    }
    callees: dict[tuple[int, int], list[int]] = {}
    for number, index, callee in stacks.calls():
        callees.setdefault((number, index), []).append(profile.names.find(callee))

    def moved(frame: StackFrame, called: list[int]) -> StackFrame:
        function, offset = functions[frame.function], stacks.offset(frame)
        if not (frame.line and plan.is_edited[function.row] and function.has_drifted):
            return frame
        keys = (edge_location(offset, callee) for callee in called)
        key = next((key for key in keys if key in function.moved_keys), edge_location(offset, ABSENT))
        goal = new_location(function, key, profile.keys)
        shift = line_offset(offset_of(goal) + FIRST_WRAPPED_OFFSET, offset) - FIRST_WRAPPED_OFFSET
        return frame._replace(line=0 if goal == DROP else frame.line + shift)

    locations = {
        number: location._replace(
            frames=[moved(frame, callees.get((number, at), [])) for at, frame in enumerate(location.frames)]
        )
        for number, location in stacks.locations.items()
    }
    renamed = {
        number: function._replace(name=plan.successors.get(functions[number], function.name))
        for number, function in stacks.functions.items()
    }
    mended = profile_of(replace(stacks, functions=renamed, locations=locations), profile.path, profile.format)
    mended.storage = profile.storage
    return mended
