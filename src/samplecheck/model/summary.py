"""A profile's totals and hot threshold, counted as LLVM's profile summary counts them."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.profile import DUPLICATED_INTO_BASE, Profile, Summary, unsigned
from samplecheck.model.tables import ABSENT, PairTable

# The hot records are the largest ones that together hold this share of the samples.
HOT_CUTOFF: Final = 990_000
COLD_CUTOFF: Final = 999_999
_CUTOFF_SCALE: Final = 1_000_000
_COUNT_RANGE: Final = 1 << 64


def summarise(profile: Profile) -> Summary:
    if profile.stored_summary is not None:
        return profile.stored_summary
    if len(profile.contexts):
        profile = _merge_contexts(profile)
    histogram = _histogram(profile)
    samples = sum(count * records for count, records in histogram) % _COUNT_RANGE
    functions = sum(1 for parent in profile.instance_parent if parent == ABSENT)
    threshold = _threshold(histogram, samples, HOT_CUTOFF)
    return Summary(functions, sum(records for _, records in histogram), samples, threshold)


def _threshold(histogram: list[tuple[int, int]], samples: int, cutoff: int) -> int:
    goal = samples * cutoff // _CUTOFF_SCALE
    reached = 0
    threshold = 0
    for count, records in histogram:
        if reached >= goal:
            break
        threshold = count
        reached = (reached + count * records) % _COUNT_RANGE
    return threshold


def cold_threshold(profile: Profile) -> int:
    """The largest count that LLVM calls cold."""
    return _threshold(_histogram(profile), summarise(profile).samples, COLD_CUTOFF)


def hot_threshold(profile: Profile) -> int:
    """The smallest count that LLVM calls hot; 0 in a profile with fewer than two samples."""
    return summarise(profile).hot_threshold


def duplicated_instances(profile: Profile) -> vec[bool]:
    """For each instance, whether a top-level instance holds its samples a second time."""
    duplicated = vec[bool]()
    is_context = _context_marks(profile)
    for row in range(len(profile.instance_name)):
        parent = profile.instance_parent[row]
        inlined = parent != ABSENT and not is_context[row]
        marked = profile.instance_attributes[row] & DUPLICATED_INTO_BASE != 0
        duplicated = append(duplicated, inlined and (marked or duplicated[parent]))
    return duplicated


def _context_marks(profile: Profile) -> vec[bool]:
    marks = vec[bool]([False] * len(profile.instance_name))
    for row in profile.contexts:
        marks[row] = True
    return marks


def _histogram(profile: Profile) -> list[tuple[int, int]]:
    """Each distinct count with the number of records that have it, largest first."""
    duplicated = duplicated_instances(profile)
    instances = profile.record_instance
    counts = PairTable()
    records = vec[i64]()
    for record in range(len(instances)):
        if not duplicated[instances[record]]:
            row = counts.add(profile.record_count[record], 0)
            if row == len(records):
                records = append(records, 0)
            records[row] += 1
    return sorted([(unsigned(counts.first[row]), int(records[row])) for row in range(counts.size)])[::-1]


def _merge_contexts(profile: Profile) -> Profile:
    """The records alone, with all contexts of one function merged into its top-level instance."""
    merged = Profile(profile.path, profile.format)
    is_context = _context_marks(profile)
    has_records = vec[bool]([False] * len(is_context))
    instances = profile.record_instance
    for row in instances:
        has_records[row] = True

    new_rows = vec[i64]()
    for row in range(len(is_context)):
        name = profile.instance_name[row]
        parent = profile.instance_parent[row]
        new_row: i64 = ABSENT
        if is_context[row] or (parent == ABSENT and has_records[row]):
            new_row = merged.add_instance(ABSENT, 0, name, 0, 0)
        elif parent != ABSENT and new_rows[parent] != ABSENT:
            new_row = merged.add_instance(new_rows[parent], profile.instance_site[row], name, 0, 0)
        new_rows = append(new_rows, new_row)

    locations = profile.record_location
    for record in range(len(instances)):
        if new_rows[instances[record]] != ABSENT:
            merged.add_record(new_rows[instances[record]], locations[record], profile.record_count[record])
    return merged
