"""The records of some instances of one function, added up under the keys that the program has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from samplecheck.analysis.matching.discriminators import profile_key, program_keys
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.weights.index import Index
from samplecheck.model.code import Frame
from samplecheck.model.location import (
    discriminator_of,
    duplication_factor,
    is_probe_discriminator,
    offset_of,
    pack,
)
from samplecheck.model.profile import unsigned
from samplecheck.model.program import FLOW_SENSITIVE, GCC_DISCRIMINATORS, NO_DISCRIMINATORS


class Reading:
    """The profile as the compiler reads it, but for the functions whose drift is undone."""

    def __init__(
        self, index: Index, is_undone: Callable[[ProfiledFunction], bool] = lambda function: False
    ) -> None:
        self.index = index
        self._is_undone = is_undone
        self._repairs: dict[ProfiledFunction, dict[int, int | None]] = {}

    def finds(self, function: ProfiledFunction) -> bool:
        return function.rename is None or self._is_undone(function)

    def keyed(
        self, function: ProfiledFunction, locations: Iterable[tuple[int, int]]
    ) -> Iterable[tuple[int, int]]:
        """Takes rows with their locations, and gives those that still apply with their keys."""
        keys, repairs = self.index.matching.profile.keys, self._repairs_of(function)
        for row, location in locations:
            key = profile_key(location, keys, function.traits)
            if offset_of(key) not in repairs:
                yield row, key
            elif (offset := repairs[offset_of(key)]) is not None:
                yield row, pack(offset, discriminator_of(key))

    def _repairs_of(self, function: ProfiledFunction) -> dict[int, int | None]:
        """New offsets. A line that was rewritten, or whose place another has taken, has none."""
        if function not in self._repairs:
            drifted = function.changed_offsets() if self._is_undone(function) else []
            moved = {offset: self.index.matching.new_offset(function, offset) for offset in drifted}
            self._repairs[function] = {new: None for new in moved.values() if new is not None} | moved
        return self._repairs[function]


class Copy:
    def __init__(self, reading: Reading, instances: list[int]) -> None:
        self._reading = reading
        self._instances = instances
        self._index = index = reading.index
        self._profile = index.matching.profile
        self._traits = index.function_of(instances[0]).traits if instances else 0

    def key(self, frame: Frame) -> int | None:
        keys = program_keys(frame.location, self._traits)
        return next((key for key in keys if key in self.counts or key in self.inlinees), None)

    def duplication(self, frame: Frame) -> int:
        """A profiler multiplies the count of an unrolled or vectorised instruction by this."""
        has_none = self._traits & (GCC_DISCRIMINATORS | FLOW_SENSITIVE | NO_DISCRIMINATORS)
        raw = frame.discriminator
        return 1 if has_none or is_probe_discriminator(raw) else duplication_factor(raw)

    def calls(self, key: int, callee: str) -> int | None:
        """How often the callee is called at `key`; failing that, how often the line runs."""
        return self.targets.get((key, callee), self.counts.get(key))

    @cached_property
    def entries(self) -> int:
        return sum(map(self._index.entries, self._instances))

    @cached_property
    def counts(self) -> dict[int, int]:
        total: dict[int, int] = {}
        for instance in self._instances:
            # Records share a key where the build has no discriminators to tell them apart.
            largest: dict[int, int] = {}
            for record, key in self._records(instance):
                largest[key] = max(largest.get(key, 0), unsigned(self._profile.record_count[record]))
            for key, count in largest.items():
                total[key] = total.get(key, 0) + count
        return total

    @cached_property
    def inlinees(self) -> dict[int, dict[str, "Copy"]]:
        index, reading = self._index, self._reading
        found: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for instance in self._instances:
            sites = ((row, self._profile.instance_site[row]) for row in index.inlinees.rows(instance))
            for inlinee, key in reading.keyed(index.function_of(instance), sites):
                function = index.function_of(inlinee)
                if reading.finds(function):
                    found[key][index.matching.program_name(function) or function.name].append(inlinee)
        return {
            key: {name: Copy(reading, rows) for name, rows in callees.items()}
            for key, callees in found.items()
        }

    @cached_property
    def targets(self) -> Counter[tuple[int, str | None]]:
        matching, profile = self._index.matching, self._profile
        calls: Counter[tuple[int, str | None]] = Counter()
        for instance in self._instances:
            for record, key in self._records(instance):
                for target in self._index.targets.rows(record):
                    callee = matching.program_name(matching.functions.of_name(profile.target_name[target]))
                    calls[key, callee] += unsigned(profile.target_count[target])
        return calls

    def _records(self, instance: int) -> Iterable[tuple[int, int]]:
        locations = ((row, self._profile.record_location[row]) for row in self._index.records.rows(instance))
        return self._reading.keyed(self._index.function_of(instance), locations)
