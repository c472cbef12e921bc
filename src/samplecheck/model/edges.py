"""Go's call edges as the records of a profile.

Each edge is a record of its caller, with the callee as its one call target. Go has no discriminators,
so the number of the callee's name stands in that place and keeps the edges of one line apart.
"""

from samplecheck.model.location import discriminator_of, line_offset, pack
from samplecheck.model.profile import Keys, Profile, stored
from samplecheck.model.stacks import Stacks
from samplecheck.model.tables import ABSENT


def edge_location(offset: int, callee: int) -> int:
    """`callee` is a row of the profile's names."""
    return pack(offset, callee + 1)


def callee_at(location: int) -> int:
    return discriminator_of(location) - 1


def profile_of(stacks: Stacks, path: str, format: str) -> Profile:
    """A callee is an instance too, so that it can answer for the edges that its new name loses."""
    profile = Profile(path, format)
    profile.keys, profile.stacks = Keys.CALL_EDGES, stacks
    for name in sorted({function.name for function in stacks.functions.values()}):
        profile.names.add(name)
    for edge, weight in sorted(stacks.edges().items()):
        caller, callee, count = (
            profile.names.find(edge.caller),
            profile.names.find(edge.callee),
            stored(weight),
        )
        instance = profile.add_instance(ABSENT, 0, caller, count, 0)
        record = profile.add_record(instance, edge_location(line_offset(edge.offset, 0), callee), count)
        profile.add_target(record, callee, count)
        profile.add_instance(ABSENT, 0, callee, 0, count)
    return profile
