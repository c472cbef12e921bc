"""Passes over a whole profile, for `inspect`."""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.location import offset_of
from samplecheck.model.profile import Profile, add_counts, unsigned
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT, Groups


def samples_by_name(profile: Profile) -> list[int]:
    """For each name, the samples of its own records in all its instances."""
    totals = vec[i64]([0] * len(profile.names))
    duplicated = duplicated_instances(profile)
    instances = profile.record_instance
    for record in range(len(instances)):
        if not duplicated[instances[record]]:
            name = profile.instance_name[instances[record]]
            totals[name] = add_counts(totals[name], profile.record_count[record])
    return [unsigned(total) for total in totals]


def all_offsets_are_zero(profile: Profile) -> bool:
    return all(offset_of(location) == 0 for location in profile.record_location)


def identical_bodies(profile: Profile, fewest_records: i64) -> list[list[int]]:
    """Groups of top-level instances with the same locations and counts, not all of them one value."""
    groups = Groups(profile.record_instance, len(profile.instance_name))
    locations = profile.record_location
    by_body: dict[frozenset[tuple[int, int]], list[int]] = {}
    for row in range(len(profile.instance_name)):
        if profile.instance_parent[row] != ABSENT:
            continue
        body = frozenset(
            (int(locations[record]), int(profile.record_count[record])) for record in groups.rows(row)
        )
        if len(body) >= fewest_records and len({count for _, count in body}) > 1:
            by_body.setdefault(body, []).append(row)
    return [rows for rows in by_body.values() if len(rows) > 1]
