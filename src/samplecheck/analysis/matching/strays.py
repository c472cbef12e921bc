"""Finds records that never lay inside their function.

An instruction without a location of its own inherits the line of its neighbour, which may belong to
another function. The profiler then writes an offset that leads out of the function. Like line 0,
such a record is never applied by a compiler and says nothing about the age of the profile.
"""

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.subjects import Subjects
from samplecheck.analysis.matching.tracker import MATCHED, NO_CODE, NO_LINE, Fates
from samplecheck.model.location import offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.tables import ABSENT, PairTable


def unjudge_strays(profile: Profile, subjects: Subjects, fates: Fates) -> None:
    """A stray is inlined, lies past the end of its function, and is on a line of a function beside it."""
    names = profile.instance_name
    instances = profile.record_instance
    locations = profile.record_location
    outside = vec[i64]()
    for record in range(i64(len(instances))):
        if fates.of_record[record] == NO_CODE and profile.instance_parent[instances[record]] != ABSENT:
            subject = subjects.of_name(names[instances[record]])
            if subject.end <= offset_of(locations[record]) and not subject.has_drifted:
                outside = append(outside, record)
    if not len(outside):
        return

    roots = vec[i64]()
    for parent in profile.instance_parent:
        roots = append(roots, len(roots) if parent == ABSENT else roots[parent])
    is_wanted = vec[bool]([False] * len(roots))
    for record in outside:
        is_wanted[roots[instances[record]]] = True

    # The source lines that each out-of-line function has code from.
    lines = PairTable()
    for record in range(i64(len(instances))):
        if is_wanted[roots[instances[record]]] and fates.of_record[record] == MATCHED:
            lines.add(
                roots[instances[record]], _line(profile, subjects, instances[record], locations[record])
            )
    for instance in range(i64(len(roots))):
        parent = profile.instance_parent[instance]
        if parent != ABSENT and is_wanted[roots[instance]]:
            lines.add(roots[instance], _line(profile, subjects, parent, profile.instance_site[instance]))

    for record in outside:
        instance = instances[record]
        if lines.find(roots[instance], _line(profile, subjects, instance, locations[record])) != ABSENT:
            fates.of_record[record] = NO_LINE


def _line(profile: Profile, subjects: Subjects, instance: i64, location: i64) -> i64:
    start_lines = subjects.of_name(profile.instance_name[instance]).start_lines
    return start_lines[0] + offset_of(location) if start_lines else ABSENT
