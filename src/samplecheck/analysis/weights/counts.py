"""Looks up the count of an instruction, in a build whose inlining may differ from the profile's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from samplecheck.analysis.keys import profile_key, program_keys
from samplecheck.analysis.subjects import REWRITTEN, Subject
from samplecheck.analysis.weights.index import Index
from samplecheck.model.cfg import Instruction, Role
from samplecheck.model.code import Frame, Stack
from samplecheck.model.location import (
    discriminator_of,
    duplication_factor,
    is_probe_discriminator,
    offset_of,
    pack,
)
from samplecheck.model.profile import unsigned
from samplecheck.model.program import FLOW_SENSITIVE, GCC_DISCRIMINATORS, NO_DISCRIMINATORS


class Sample(NamedTuple):
    weight: int
    origin: Hashable
    """Equal for all instructions that take their weight from the same record."""


class Counts:
    """One reading of the profile: the compiler's, but for the functions whose drift is undone."""

    def __init__(self, index: Index, is_undone: Callable[[Subject], bool] = lambda subject: False) -> None:
        self.index = index
        self.is_undone = is_undone
        self._pools: dict[str, _Copy] = {}
        self._own: dict[str, _Copy] = {}
        self._places: dict[tuple[Stack, str], _Place] = {}

    def of(self, instruction: Instruction) -> Sample | None:
        stack, role, callee = instruction
        frame = stack[-1]
        if role is Role.SKIPPED or not frame.line:
            return None
        place = self._place(stack[:-1], frame.function)
        key = place.copy.key(frame)
        if key is None:
            return None
        count = place.copy.counts.get(key)
        if role is not Role.PLAIN and (inlinees := place.copy.inlinees.get(key)):
            # The profiled build had inlined what this one calls.
            entered = [copy.entries for name, copy in inlinees.items() if callee in (name, None)]
            count = max(count or 0, sum(entered)) if entered else count
        if count is None or place.calls is None:
            return None
        return Sample(count * place.calls // (place.out_of * place.copy.duplication(frame)), (place, key))

    def entries(self, function: str) -> int:
        """How often the function's own body is entered."""
        return self._own_copy(function).entries

    def _own_copy(self, function: str) -> "_Copy":
        if function not in self._own:
            instances = filter(self.index.runs_out_of_line, self._pool(function).instances)
            self._own[function] = _Copy(self, list(instances))
        return self._own[function]

    def _pool(self, function: str) -> "_Copy":
        """All copies of a function in one."""
        if function not in self._pools:
            index = self.index
            subjects = filter(self.applies, index.subjects(function))
            instances = [row for s in subjects for row in index.instances(s) if not index.is_duplicate(row)]
            self._pools[function] = _Copy(self, instances)
        return self._pools[function]

    def applies(self, subject: Subject) -> bool:
        return subject.rename is None or self.is_undone(subject)

    def _place(self, callers: Stack, function: str) -> "_Place":
        place = self._places.get((callers, function))
        if place is None:
            place = self._inlined(callers, function) if callers else _Place(self._own_copy(function))
            self._places[callers, function] = place
        return place

    def _inlined(self, callers: Stack, function: str) -> "_Place":
        site = callers[-1]
        caller = self._place(callers[:-1], site.function)
        key = caller.copy.key(site)
        if key is None or caller.calls is None:
            return _Place(caller.copy, None)
        if copy := caller.copy.inlinees.get(key, {}).get(function):
            return _Place(copy, caller.calls, caller.out_of)
        # This build inlines a call that the profiled one made. The callee gets this call's share.
        pool = self._pool(function)
        calls = caller.copy.calls(key, function)
        if calls is None or not pool.entries:
            return _Place(pool, None)
        return _Place(pool, min(calls * caller.calls // caller.out_of, pool.entries), pool.entries)


class _Place:
    """A function at one inline stack. It gets `calls / out_of` of the copy's counts, if that is known."""

    __slots__ = ("calls", "copy", "out_of")

    def __init__(self, copy: "_Copy", calls: int | None = 1, out_of: int = 1) -> None:
        self.copy = copy
        self.calls = calls
        self.out_of = out_of


class _Copy:
    """Instances of one function, added up, with their locations in the form that `program_keys` gives."""

    def __init__(self, reading: Counts, instances: list[int]) -> None:
        self.instances = instances
        self._reading = reading
        self._index = index = reading.index
        self._profile = index.matching.profile
        self._traits = index.subject_of(instances[0]).traits if instances else 0

    def key(self, frame: Frame) -> int | None:
        keys = program_keys(frame.location, self._traits)
        return next((key for key in keys if key in self.counts or key in self.inlinees), None)

    def duplication(self, frame: Frame) -> int:
        """A profiler multiplies the count of an unrolled or vectorised instruction by this."""
        is_plain = self._traits & (GCC_DISCRIMINATORS | FLOW_SENSITIVE | NO_DISCRIMINATORS)
        return (
            1
            if is_plain or is_probe_discriminator(frame.discriminator)
            else duplication_factor(frame.discriminator)
        )

    @cached_property
    def counts(self) -> Counter[int]:
        total: Counter[int] = Counter()
        for instance in self.instances:
            total.update(self._counts_of(instance))
        return total

    @cached_property
    def inlinees(self) -> dict[int, dict[str, "_Copy"]]:
        index = self._index
        found: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for instance in self.instances:
            inlinees = index.inlinees.rows(instance)
            for inlinee, key in self._keyed(instance, inlinees, self._profile.instance_site.__getitem__):
                subject = index.subject_of(inlinee)
                if self._reading.applies(subject):
                    found[key][index.matching.program_name(subject) or subject.name].append(inlinee)
        return {
            key: {name: _Copy(self._reading, rows) for name, rows in callees.items()}
            for key, callees in found.items()
        }

    @cached_property
    def entries(self) -> int:
        """An instance without head samples is taken to be entered as often as its first line runs."""
        return sum(
            unsigned(self._profile.instance_head[row]) or self._first_count(row) for row in self.instances
        )

    def calls(self, key: int, callee: str) -> int | None:
        """How often the callee is called at `key`; failing that, how often the line runs."""
        return self._calls.get((key, callee), self.counts.get(key))

    @cached_property
    def _calls(self) -> Counter[tuple[int, str]]:
        index, profile = self._index, self._profile
        calls: Counter[tuple[int, str]] = Counter()
        for instance in self.instances:
            for record, key in self._records(instance):
                for target in index.targets.rows(record):
                    name = index.matching.program_name(
                        index.matching.subjects.of_name(profile.target_name[target])
                    )
                    calls[key, name or ""] += unsigned(profile.target_count[target])
        return calls

    def _first_count(self, instance: int) -> int:
        index, profile = self._index, self._profile
        while True:
            records = [(profile.record_location[row], row) for row in index.records.rows(instance)]
            inlinees = [(profile.instance_site[row], row) for row in index.inlinees.rows(instance)]
            if not inlinees or (records and min(records)[0] <= min(inlinees)[0]):
                return unsigned(profile.record_count[min(records)[1]]) if records else 0
            instance = min(inlinees)[1]

    def _counts_of(self, instance: int) -> dict[int, int]:
        """Records share a key where the build has no discriminators to tell them apart."""
        counts: dict[int, int] = {}
        for record, key in self._records(instance):
            counts[key] = max(counts.get(key, 0), unsigned(self._profile.record_count[record]))
        return counts

    def _records(self, instance: int) -> list[tuple[int, int]]:
        return self._keyed(
            instance, self._index.records.rows(instance), self._profile.record_location.__getitem__
        )

    def _keyed(
        self, instance: int, rows: Iterable[int], location_of: Callable[[int], int]
    ) -> list[tuple[int, int]]:
        """Each row with the key under which this reading finds it."""
        subject = self._index.subject_of(instance)
        keyed = [(row, profile_key(location_of(row), self._profile.keys, subject.traits)) for row in rows]
        if not (subject.has_drifted and self._reading.is_undone(subject)):
            return keyed
        places = new_offsets(subject)
        taken = set(places.values())
        repaired = []
        for row, key in keyed:
            offset = offset_of(key)
            new = places.get(offset, None if offset in taken else offset)
            if new is not None:
                repaired.append((row, pack(new, discriminator_of(key))))
        return repaired


def new_offsets(subject: Subject) -> dict[int, int | None]:
    """Where each line that drifted is now. None for one that was rewritten."""
    places: dict[int, int | None] = {
        offset: None if distance == REWRITTEN else offset + distance
        for offset, distance in subject.moves.items()
    }
    return places | {
        offset: call.moved_to for offset, call in subject.miscalls.items() if call.moved_to is not None
    }
