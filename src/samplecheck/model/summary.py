"""A profile's totals and hot threshold, counted as LLVM's profile summary counts them."""

from typing import Final, NamedTuple

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.profile import DUPLICATED_INTO_BASE, Profile, Summary, unsigned
from samplecheck.model.tables import ABSENT, PairTable

# The hot records are the largest ones that together hold this share of the samples.
HOT_CUTOFF: Final = 990_000
COLD_CUTOFF: Final = 999_999
_CUTOFFS: Final = (
    10_000, *range(100_000, 1_000_000, 100_000), 950_000, HOT_CUTOFF, 999_000, 999_900, 999_990, COLD_CUTOFF
)  # fmt: skip
_CUTOFF_SCALE: Final = 1_000_000
_COUNT_RANGE: Final = 1 << 64


class Cutoff(NamedTuple):
    """The largest records that together hold a share of the samples."""

    millionths: int
    smallest_count: int
    records: int


class DetailedSummary(NamedTuple):
    """What LLVM's binary formats and gcov 3 store, in the order in which they do."""

    samples: int
    largest_count: int
    largest_head: int
    records: int
    functions: int
    cutoffs: list[Cutoff]


def summarise(profile: Profile) -> Summary:
    if profile.stored_summary is not None:
        return profile.stored_summary
    summary = summarise_in_detail(profile)
    hot = summary.cutoffs[_CUTOFFS.index(HOT_CUTOFF)]
    return Summary(summary.functions, summary.records, summary.samples, hot.smallest_count)


def summarise_in_detail(profile: Profile) -> DetailedSummary:
    """From the records, whatever summary the file had."""
    if len(profile.contexts):
        profile = _merge_contexts(profile)
    histogram = _histogram(profile)
    samples = sum(count * records for count, records in histogram) % _COUNT_RANGE
    parents = profile.instance_parent
    heads = [unsigned(profile.instance_head[row]) for row in range(len(parents)) if parents[row] == ABSENT]
    return DetailedSummary(
        samples=samples,
        largest_count=histogram[0][0] if histogram else 0,
        largest_head=max(heads, default=0),
        records=sum(records for _, records in histogram),
        functions=len(heads),
        cutoffs=[_cutoff(histogram, samples, millionths) for millionths in _CUTOFFS],
    )


def _cutoff(histogram: list[tuple[int, int]], samples: int, millionths: int) -> Cutoff:
    goal = samples * millionths // _CUTOFF_SCALE
    reached = 0
    threshold = 0
    taken = 0
    for count, records in histogram:
        if reached >= goal:
            break
        threshold = count
        taken += records
        reached = (reached + count * records) % _COUNT_RANGE
    return Cutoff(millionths, threshold, taken)


def cold_threshold(profile: Profile) -> int:
    """The largest count that LLVM calls cold."""
    return _cutoff(_histogram(profile), summarise(profile).samples, COLD_CUTOFF).smallest_count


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
    """The records and heads, with all contexts of one function merged into its top-level instance."""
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
            new_row = merged.add_instance(ABSENT, 0, name, 0, profile.instance_head[row])
        elif parent != ABSENT and new_rows[parent] != ABSENT:
            new_row = merged.add_instance(new_rows[parent], profile.instance_site[row], name, 0, 0)
        new_rows = append(new_rows, new_row)

    locations = profile.record_location
    for record in range(len(instances)):
        if new_rows[instances[record]] != ABSENT:
            merged.add_record(new_rows[instances[record]], locations[record], profile.record_count[record])
    return merged
