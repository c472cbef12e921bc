"""Which inlined copies are so small that an optimiser can leave nothing of them."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.tables import ABSENT

# An inlined copy with no more lines than this can be optimised to nothing, or merged with its like.
SLIGHT_LINES: Final = 3
# Its offsets beyond this one were inherited from its neighbours.
SLIGHT_LENGTH: Final = 24


def slight_instances(profile: Profile) -> vec[bool]:
    """By instance: whether it and all that is inlined into it are a few lines without loop or call."""
    lines = vec[i64]([0] * len(profile.instance_name))
    instances, locations = profile.record_instance, profile.record_location
    for record in range(i64(len(instances))):
        if offset_of(locations[record]) <= SLIGHT_LENGTH:
            lines[instances[record]] += SLIGHT_LINES if discriminator_of(locations[record]) else 1
    for record in profile.target_record:
        lines[instances[record]] += SLIGHT_LINES
    for instance in range(i64(len(lines)) - 1, -1, -1):
        parent = profile.instance_parent[instance]
        if parent != ABSENT:
            lines[parent] = max(lines[parent], lines[instance])
    return vec[bool]([count <= SLIGHT_LINES for count in lines])
