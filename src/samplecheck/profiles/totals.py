"""Passes over a whole profile."""

from typing import Final
from zlib import crc32

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, add_counts, unsigned
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT, Groups, encode_name

# These keep a sum over all records within 63 bits.
_DIGEST_MASK: Final = 0xFFFFFF
_OFFSET_MASK: Final = 0xFF
# The product of two numbers below this prime fits in 63 bits.
_PRIME: Final = (1 << 31) - 1
_STIR: Final = 1_103_515_245


def fingerprint(profile: Profile) -> str:
    """A short text that depends on each count and its place, but not on the file's format or order."""
    names = vec[i64]([crc32(encode_name(name)) for name in profile.names.texts])
    stacks = vec[i64]()
    for instance in range(i64(len(profile.instance_name))):
        parent = profile.instance_parent[instance]
        site = _mixed(0 if parent == ABSENT else stacks[parent], profile.instance_site[instance])
        stacks = append(stacks, _mixed(site, names[profile.instance_name[instance]]))
    total: i64 = 0
    for record in range(i64(len(profile.record_count))):
        if count := profile.record_count[record]:
            key = _mixed(stacks[profile.record_instance[record]], profile.record_location[record])
            total += _mixed(key, count)
    return f"{int(total):x}"


def _mixed(known: i64, more: i64) -> i64:
    value = (known * _STIR + more % _PRIME + 1) % _PRIME
    return (value * value % _PRIME * value + known) % _PRIME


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


def largest_offset(locations: vec[i64]) -> int:
    largest: i64 = 0
    for location in locations:
        largest = max(largest, offset_of(location))
    return largest


def largest_discriminator(locations: vec[i64]) -> int:
    largest: i64 = 0
    for location in locations:
        largest = max(largest, discriminator_of(location))
    return largest


def totals_are_sums(profile: Profile) -> bool:
    """Whether each total is just the sum of the records in and below its instance."""
    parents, instances = profile.instance_parent, profile.record_instance
    sums = vec[i64]([0] * len(parents))
    for record in range(len(instances)):
        sums[instances[record]] = add_counts(sums[instances[record]], profile.record_count[record])
    for row in range(len(parents) - 1, -1, -1):
        if sums[row] != profile.instance_total[row]:
            return False
        if parents[row] != ABSENT:
            sums[parents[row]] = add_counts(sums[parents[row]], sums[row])
    return True


def top_level_samples(profile: Profile) -> int:
    parents = profile.instance_parent
    return sum(
        [unsigned(profile.instance_total[row]) for row in range(len(parents)) if parents[row] == ABSENT]
    )


def identical_bodies(profile: Profile, fewest_records: i64) -> list[list[int]]:
    """Groups of top-level instances with the same locations and counts, not all of them one value."""
    parents, instances, counts = profile.instance_parent, profile.record_instance, profile.record_count
    # Few instances share even this digest, so few are compared.
    sizes = vec[i64]([0] * len(parents))
    digests = vec[i64]([0] * len(parents))
    for record in range(len(instances)):
        sizes[instances[record]] += 1
        digests[instances[record]] += (counts[record] & _DIGEST_MASK) * (
            1 + (offset_of(profile.record_location[record]) & _OFFSET_MASK)
        )
    alike: dict[int, list[int]] = {}
    for row in range(len(parents)):
        if parents[row] == ABSENT and sizes[row] >= fewest_records and digests[row]:
            alike.setdefault(digests[row], []).append(row)

    groups = Groups(instances, len(parents))
    by_body: dict[frozenset[tuple[int, int]], list[int]] = {}
    for candidate in [one for rows in alike.values() if len(rows) > 1 for one in rows]:
        body = frozenset(
            [(int(profile.record_location[at]), int(counts[at])) for at in groups.rows(candidate)]
        )
        if len({count for _, count in body}) > 1:
            by_body.setdefault(body, []).append(candidate)
    return [rows for rows in by_body.values() if len(rows) > 1]
