"""A profile without inlinees, as `llvm-profdata merge --convert-sample-profile-layout=flat` writes it."""

from collections import defaultdict

from samplecheck.model.location import FLOW_SENSITIVE_BASE_MASK, OFFSET_MASK, pack
from samplecheck.model.profile import Profile, stored, unsigned
from samplecheck.model.tables import ABSENT


def flatten(profile: Profile) -> Profile:
    """Each inlinee's records go to its own function, and its call site becomes a call.

    The contexts of a context-sensitive profile are only merged: its callers have their calls already.
    """
    flat = profile_like(profile)
    parents, names, sites = profile.instance_parent, profile.instance_name, profile.instance_site
    totals = [unsigned(total) for total in profile.instance_total]
    calls: list[tuple[int, int]] = []
    if len(profile.contexts):
        instances = list(dict.fromkeys(profile.contexts))
        # A frame's total includes those of the longer contexts below it.
        for row, parent in enumerate(parents):
            if parent != ABSENT:
                totals[parent] = max(totals[parent] - totals[row], 0)
    else:
        instances = list(range(len(names)))
        estimates = entry_estimates(profile)
        # LLVM takes call sites in order, which matters where a total would fall below zero.
        for inlinee in sorted((i for i in instances if parents[i] != ABSENT), key=lambda i: sites[i]):
            caller = parents[inlinee]
            rest = max(totals[caller] - unsigned(profile.instance_total[inlinee]), 0)
            totals[caller] = rest + estimates[inlinee]
            calls.append((inlinee, stored(estimates[inlinee])))

    rows = {
        i: flat.add_instance(ABSENT, 0, names[i], stored(totals[i]), profile.instance_head[i])
        for i in instances
    }
    copy_records(profile, flat, rows)
    for inlinee, count in calls:
        flat.add_target(flat.add_record(rows[parents[inlinee]], sites[inlinee], count), names[inlinee], count)
    if not len(profile.contexts):
        for row, estimate in enumerate(entry_estimates(flat)):
            flat.instance_head[row] = stored(estimate)
    return flat


def profile_like(profile: Profile) -> Profile:
    """An empty profile with the same names and the same kind of keys."""
    empty = Profile(profile.path, profile.format)
    empty.keys, empty.hashed_names, empty.names = profile.keys, profile.hashed_names, profile.names
    empty.name_files = profile.name_files
    return empty


def copy_records(source: Profile, into: Profile, rows: dict[int, int], location_mask: int = -1) -> None:
    """Add the records and call targets of each instance in `rows` to the instance that it maps to."""
    records = zip(source.record_instance, source.record_location, source.record_count, strict=True)
    copies = {
        record: into.add_record(rows[instance], location & location_mask, count)
        for record, (instance, location, count) in enumerate(records)
        if instance in rows
    }
    for record, name, count in zip(
        source.target_record, source.target_name, source.target_count, strict=True
    ):
        if record in copies:
            into.add_target(copies[record], name, count)


def entry_estimates(profile: Profile) -> list[int]:
    """How often LLVM takes each instance to be entered: the count at its lowest location."""
    first: dict[int, tuple[int, int]] = {}
    records = zip(profile.record_instance, profile.record_location, profile.record_count, strict=True)
    for instance, location, count in records:
        if instance not in first or location < first[instance][0]:
            first[instance] = location, unsigned(count)

    estimates = [0] * len(profile.instance_name)
    inlined: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for instance in reversed(range(len(estimates))):
        # At one location, the inlinees win over the record.
        counts = dict([first[instance]] if instance in first else []) | inlined.pop(instance, {})
        count = counts[min(counts)] if counts else 0
        estimates[instance] = count or int(profile.instance_total[instance] != 0)
        inlined[profile.instance_parent[instance]][profile.instance_site[instance]] += estimates[instance]
    return estimates


def with_base_keys(profile: Profile) -> Profile:
    """Before the machine passes, LLVM drops their bits from a flow-sensitive profile's keys."""
    mask = pack(OFFSET_MASK, FLOW_SENSITIVE_BASE_MASK)
    masked = profile_like(profile)
    rows = {ABSENT: ABSENT}
    for row, parent in enumerate(profile.instance_parent):
        rows[row] = masked.add_instance(
            rows[parent],
            profile.instance_site[row] & mask,
            profile.instance_name[row],
            profile.instance_total[row],
            profile.instance_head[row],
        )
    copy_records(profile, masked, rows, mask)
    return masked
