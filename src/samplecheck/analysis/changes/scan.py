"""The passes over a profile's records that following a change needs."""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK, offset_of
from samplecheck.model.names.go import is_injected
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT


class FunctionLines:
    """What a profile has on each offset of one function, over all its copies."""

    def __init__(self) -> None:
        # With all that is inlined there.
        self.samples: dict[int, int] = {}
        # Rows of the profile's names.
        self.callees: dict[int, set[int]] = {}

    def add(self, location: i64, samples: int) -> None:
        offset = offset_of(location)
        self.samples[offset] = self.samples.get(offset, 0) + samples

    def add_call(self, location: i64, name: i64) -> None:
        self.callees.setdefault(offset_of(location), set()).add(name)


class Frames:
    """A profile's records as frames of numbered functions."""

    def __init__(self, profile: Profile, functions: vec[i64], count: int) -> None:
        """`functions` has the function of each of the profile's names, or `ABSENT`."""
        self.profile = profile
        self.count = count
        self.of_name = functions
        self.of_instance: vec[i64] = vec[i64]([functions[name] for name in profile.instance_name])
        self.is_duplicate: vec[bool] = duplicated_instances(profile)
        # By instance, with all that is inlined into it.
        self.totals: list[int] = [0] * len(self.of_instance)
        instances = profile.record_instance
        for record in range(i64(len(instances))):
            if not self.is_duplicate[instances[record]]:
                self.totals[instances[record]] += unsigned(profile.record_count[record])
        self.samples = sum(self.totals)
        for instance in range(i64(len(self.totals)) - 1, -1, -1):
            if profile.instance_parent[instance] != ABSENT:
                self.totals[profile.instance_parent[instance]] += self.totals[instance]

    def callee(self, record: i64) -> i64:
        """In a Go profile, where each record has one call target, that function. Else `ABSENT`."""
        return ABSENT if self.profile.stacks is None else self.of_name[self.profile.target_name[record]]

    def weights(self) -> list[int]:
        """The samples of each function, with all that is inlined into it."""
        weights = [0] * self.count
        for instance in range(i64(len(self.totals))):
            if self.of_instance[instance] != ABSENT:
                weights[self.of_instance[instance]] += self.totals[instance]
        return weights

    def samples_through(self, functions: set[int]) -> int:
        """Those with one of the functions on their stack."""
        parents = self.profile.instance_parent
        is_below = vec[bool]([False] * len(parents))
        samples = 0
        for instance in range(i64(len(parents))):
            if parents[instance] != ABSENT and is_below[parents[instance]]:
                is_below[instance] = True
            elif self.of_instance[instance] in functions:
                is_below[instance] = True
                samples += self.totals[instance]
        return samples

    def lines(self, functions: set[int]) -> dict[int, FunctionLines]:
        profile, instances = self.profile, self.profile.record_instance
        found = {function: FunctionLines() for function in functions}
        is_wanted = self.marks(functions)
        for record in range(i64(len(instances))):
            if is_wanted[instances[record]]:
                lines = found[self.of_instance[instances[record]]]
                lines.add(profile.record_location[record], unsigned(profile.record_count[record]))
        for instance in range(i64(len(self.totals))):
            parent = profile.instance_parent[instance]
            if parent != ABSENT and is_wanted[parent]:
                lines, site = found[self.of_instance[parent]], profile.instance_site[instance]
                lines.add(site, self.totals[instance])
                lines.add_call(site, profile.instance_name[instance])
        for target in range(i64(len(profile.target_name))):
            record = profile.target_record[target]
            if is_wanted[instances[record]]:
                lines = found[self.of_instance[instances[record]]]
                lines.add_call(profile.record_location[record], profile.target_name[target])
        return found

    def marks(self, functions: set[int]) -> vec[bool]:
        """By instance."""
        is_one = vec[bool]([function in functions for function in range(self.count)])
        return vec[bool]([function != ABSENT and is_one[function] for function in self.of_instance])


class Losses:
    """For each record, the innermost frame of its stack whose line is lost."""

    def __init__(self, frames: Frames, lost: dict[int, set[int] | None]) -> None:
        """`lost` has the offsets that each function loses, or None for all."""
        profile, instances = frames.profile, frames.profile.record_instance
        loses = frames.marks(set(lost))
        culprits = vec[i64]([ABSENT] * len(loses))
        offsets = vec[i64]([0] * len(loses))
        for instance in range(i64(len(loses))):
            parent = profile.instance_parent[instance]
            if parent != ABSENT:
                offset = offset_of(profile.instance_site[instance])
                is_lost = loses[parent] and _has(lost[frames.of_instance[parent]], offset)
                culprits[instance] = frames.of_instance[parent] if is_lost else culprits[parent]
                offsets[instance] = offset if is_lost else offsets[parent]
        self.culprits: vec[i64] = vec[i64]([ABSENT] * len(instances))
        self.offsets: vec[i64] = vec[i64]([0] * len(instances))
        for record in range(i64(len(instances))):
            instance, offset = instances[record], offset_of(profile.record_location[record])
            if not frames.is_duplicate[instance]:
                is_lost = loses[instance] and _has(lost[frames.of_instance[instance]], offset)
                self.culprits[record] = frames.of_instance[instance] if is_lost else culprits[instance]
                self.offsets[record] = offset if is_lost else offsets[instance]
                callee = frames.callee(record)
                # An edge is lost with the name of either end.
                if _is_all_lost(lost, callee) and not _is_all_lost(lost, frames.of_instance[instance]):
                    self.culprits[record], self.offsets[record] = callee, 0


def _is_all_lost(lost: dict[int, set[int] | None], function: i64) -> bool:
    return function != ABSENT and function in lost and lost[function] is None


def _has(offsets: set[int] | None, offset: i64) -> bool:
    return offsets is None or offset in offsets


class Count:
    def __init__(self) -> None:
        self.samples = 0
        self.records = 0


def count_losses(frames: Frames, losses: Losses, skip: vec[bool]) -> dict[tuple[int, int, int], Count]:
    """By the record's own function, the function that loses it, and the offset there."""
    profile, instances = frames.profile, frames.profile.record_instance
    counts: dict[tuple[int, int, int], Count] = {}
    for record in range(i64(len(instances))):
        owner = frames.of_instance[instances[record]]
        if losses.culprits[record] != ABSENT and owner != ABSENT and not skip[record]:
            key = int(owner), int(losses.culprits[record]), int(losses.offsets[record])
            count = counts.get(key)
            if count is None:
                count = counts[key] = Count()
            count.samples += unsigned(profile.record_count[record])
            count.records += 1
    return counts


def unjudged_records(frames: Frames) -> vec[bool]:
    """By record. Line 0 is never judged, and is the lowest of a function's wrapped offsets."""
    profile, functions, instances = frames.profile, frames.of_instance, frames.profile.record_instance
    line_zero = vec[i64]([OFFSET_MASK + 1] * frames.count)
    for record in range(i64(len(instances))):
        _note_wrapped(line_zero, functions[instances[record]], profile.record_location[record])
    for instance in range(i64(len(functions))):
        if profile.instance_parent[instance] != ABSENT:
            _note_wrapped(
                line_zero, functions[profile.instance_parent[instance]], profile.instance_site[instance]
            )
    is_below = vec[bool]([False] * len(functions))
    for instance in range(i64(len(functions))):
        parent = profile.instance_parent[instance]
        if parent != ABSENT:
            site = profile.instance_site[instance]
            is_below[instance] = is_below[parent] or _is_at(line_zero, functions[parent], site)
    marks = vec[bool]([False] * len(instances))
    for record in range(i64(len(instances))):
        instance = instances[record]
        marks[record] = (
            is_below[instance]
            or _is_at(line_zero, functions[instance], profile.record_location[record])
            or (profile.stacks is not None and is_injected(profile.names.texts[profile.target_name[record]]))
        )
    return marks


def or_lost(marks: vec[bool], losses: Losses) -> vec[bool]:
    return vec[bool](
        [marks[record] or losses.culprits[record] != ABSENT for record in range(i64(len(marks)))]
    )


def _note_wrapped(lowest: vec[i64], function: i64, location: i64) -> None:
    if function != ABSENT and FIRST_WRAPPED_OFFSET <= offset_of(location) < lowest[function]:
        lowest[function] = offset_of(location)


def _is_at(offsets: vec[i64], function: i64, location: i64) -> bool:
    return function != ABSENT and offsets[function] == offset_of(location)


def records_outside(outcomes: vec[i64], first: i64, last: i64) -> vec[bool]:
    return vec[bool]([not first <= outcome <= last for outcome in outcomes])
