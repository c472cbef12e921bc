"""Looks up the count of an instruction, in a build whose inlining may differ from the profile's."""

from collections.abc import Callable, Iterator
from heapq import nlargest

from mypy_extensions import mypyc_attr

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import profile_key, program_keys
from samplecheck.analysis.repair.plan import Plan
from samplecheck.analysis.weights.index import Index
from samplecheck.model.code import Block, Frame, InstructionKind, Stack
from samplecheck.model.edit import DROP
from samplecheck.model.location import duplication_factor, is_probe_discriminator
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import FLOW_SENSITIVE, GCC_DISCRIMINATORS, NO_DISCRIMINATORS

# A small function can have many thousand copies. The heaviest few show how it behaves.
_POOLED_COPIES = 16


class Reading:
    """The profile as the compiler reads it, but with the repair's plan applied to some functions."""

    def __init__(
        self, index: Index, is_undone: Callable[[ProfiledFunction], bool] = lambda function: False
    ) -> None:
        self.index = index
        self._is_undone = is_undone

    def finds(self, function: ProfiledFunction) -> bool:
        return function.placement.rename is None or self._is_undone(function)

    def records(self, instance: int) -> Iterator[tuple[int, int]]:
        """Each record of the instance that has a location, with that location."""
        columns = self._columns(instance).record_location
        return ((row, columns[row]) for row in self.index.records.rows(instance) if columns[row] != DROP)

    def inlinees(self, instance: int) -> Iterator[tuple[int, int]]:
        """Each instance that is inlined into it and has a call site, with that site."""
        columns = self._columns(instance).instance_site
        return ((row, columns[row]) for row in self.index.inlinees.rows(instance) if columns[row] != DROP)

    def _columns(self, instance: int) -> Plan | Profile:
        function = self.index.function_of(instance)
        is_moved = function.placement.has_drifted and self._is_undone(function)
        return self.index.plan if is_moved else self.index.matching.profile


class Copy:
    """The records of some instances of one function, added up under the keys that the program has."""

    def __init__(self, reading: Reading, instances: list[int]) -> None:
        index, profile = reading.index, reading.index.matching.profile
        self._traits = traits = index.function_of(instances[0]).traits if instances else 0
        self.entries = sum([index.entries(instance) for instance in instances])
        self.counts: dict[int, int] = {}
        self.targets: dict[tuple[int, str | None], int] = {}
        # By key and name, the instances that are inlined there.
        self.inlinees: dict[int, dict[str, list[int]]] = {}
        for instance in instances:
            by_location: dict[int, int] = {}
            for record, location in reading.records(instance):
                by_location[location] = by_location.get(location, 0) + unsigned(profile.record_count[record])
                for target in index.targets.rows(record):
                    callee = index.matching.functions.of_name(profile.target_name[target]).name_in_build
                    call = profile_key(location, profile.keys, traits), callee
                    self.targets[call] = self.targets.get(call, 0) + unsigned(profile.target_count[target])
            # Records share a key where the build has no discriminators to tell them apart.
            largest: dict[int, int] = {}
            for location, count in by_location.items():
                key = profile_key(location, profile.keys, traits)
                largest[key] = max(largest.get(key, 0), count)
            for key, count in largest.items():
                self.counts[key] = self.counts.get(key, 0) + count
            for inlinee, site in reading.inlinees(instance):
                function = index.function_of(inlinee)
                if reading.finds(function):
                    callees = self.inlinees.setdefault(profile_key(site, profile.keys, traits), {})
                    callees.setdefault(function.name_in_build or function.name, []).append(inlinee)

    def key(self, frame: Frame) -> int | None:
        for key in program_keys(frame.location, self._traits):
            if key in self.counts or key in self.inlinees:
                return key
        return None

    def duplication(self, frame: Frame) -> int:
        """A profiler multiplies the count of an unrolled or vectorised instruction by this."""
        has_none = self._traits & (GCC_DISCRIMINATORS | FLOW_SENSITIVE | NO_DISCRIMINATORS)
        raw = frame.discriminator
        return 1 if has_none or is_probe_discriminator(raw) else duplication_factor(raw)

    def calls(self, key: int, callee: str) -> int | None:
        """How often the callee is called at `key`; failing that, how often the line runs."""
        return self.targets.get((key, callee), self.counts.get(key))


@mypyc_attr(acyclic=True)
class Sample:
    """All instructions that take their weight from the same record have the same `origin`."""

    def __init__(self, weight: int, origin: int) -> None:
        self.weight = weight
        self.origin = origin


class _Share:
    """A function at one inline stack. It gets `calls / out_of` of the copy's counts, if that is known."""

    def __init__(self, copy: Copy, calls: int | None = 1, out_of: int = 1) -> None:
        self.copy = copy
        self.calls = calls
        self.out_of = out_of
        # The origin of the samples of each key, or of the calls of one callee there.
        self.origins: dict[int | tuple[int, str | None], int] = {}


class Counts:
    def __init__(self, reading: Reading, *, pooled: bool = False) -> None:
        """With `pooled`, a function's own body gets the samples of its inlined copies too."""
        self._reading = reading
        self._index = reading.index
        self._pooled = pooled
        self._pools: dict[str, Copy] = {}
        self._copies: dict[tuple[int, ...], Copy] = {}
        self._shares: dict[tuple[Stack, str], _Share] = {}
        self._origins = 0
        # Most instructions have the callers of the one before, and comparing is quicker than hashing.
        self._latest: tuple[tuple[Stack, str], _Share] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counts) and (self._reading, self._pooled) == (other._reading, other._pooled)

    def __hash__(self) -> int:
        return hash(self._reading)

    def of_block(self, block: Block) -> list[Sample]:
        """In machine code, a call has a count of its own. Other code of its line may have run far more."""
        samples = []
        for instruction in block.instructions:
            stack, kind, callee = instruction
            if kind is InstructionKind.SKIPPED or not stack or not stack[-1].line:
                continue
            frame = stack[-1]
            share = self._share(stack[:-1], frame.function)
            copy, key = share.copy, share.copy.key(frame)
            if key is None or share.calls is None:
                continue
            count = copy.counts.get(key)
            if kind is not InstructionKind.PLAIN and (inlinees := copy.inlinees.get(key)):
                # The profiled build had inlined what this one calls.
                rows = [row for name in inlinees if callee in (name, None) for row in inlinees[name]]
                count = max(count or 0, sum(map(self._index.entries, rows))) if rows else count
            if count is not None:
                weight = count * share.calls // (share.out_of * copy.duplication(frame))
                samples.append(self._sample(weight, share, key))
            is_call = kind is InstructionKind.DIRECT_CALL and block.address is not None
            if is_call and (calls := copy.targets.get((key, callee))) is not None:
                samples.append(self._sample(calls * share.calls // share.out_of, share, (key, callee)))
        return samples

    def _sample(self, weight: int, share: _Share, record: int | tuple[int, str | None]) -> Sample:
        self._origins += 1
        return Sample(weight, share.origins.setdefault(record, self._origins))

    def entries(self, function: str) -> int:
        """How often the function's own body is entered."""
        share = self._share((), function)
        return share.copy.entries * (share.calls or 0) // share.out_of

    def mostly_runs_inlined(self, function: str) -> bool:
        return 2 * self.entries(function) < sum(map(self._index.entries, self._instances(function)))

    def _share(self, callers: Stack, function: str) -> _Share:
        place = callers, function
        if self._latest is not None and self._latest[0] == place:
            return self._latest[1]
        share = self._shares.get(place)
        if share is None:
            share = self._inlined(callers, function) if callers else self._own_body(function)
            self._shares[place] = share
        self._latest = place, share
        return share

    def _own_body(self, name: str) -> _Share:
        if self._pooled:
            return _Share(self._pool(name))
        index = self._index
        copy = Copy(self._reading, list(filter(index.runs_out_of_line, self._instances(name))))
        gone = sum(index.newly_inlined(function).total() for function in index.functions_named(name))
        return _Share(copy, max(copy.entries - gone, 0), copy.entries) if copy.entries else _Share(copy)

    def _inlined(self, callers: Stack, function: str) -> _Share:
        site = callers[-1]
        caller = self._share(callers[:-1], site.function)
        key = caller.copy.key(site)
        if key is None or caller.calls is None:
            return _Share(caller.copy, None)
        if rows := caller.copy.inlinees.get(key, {}).get(function):
            return _Share(self._copy(rows), caller.calls, caller.out_of)
        # This build inlines a call that the profiled one made. The callee gets this call's share.
        pool = self._pool(function)
        calls = caller.copy.calls(key, function)
        if calls is None or not pool.entries:
            return _Share(pool, None)
        return _Share(pool, calls * caller.calls // caller.out_of, pool.entries)

    def _copy(self, rows: list[int]) -> Copy:
        """Unrolling gives many inline stacks the same instances."""
        if (copy := self._copies.get(known := tuple(rows))) is None:
            copy = self._copies[known] = Copy(self._reading, rows)
        return copy

    def _pool(self, function: str) -> Copy:
        if function not in self._pools:
            totals = self._index.matching.profile.instance_total
            heaviest = nlargest(_POOLED_COPIES, self._instances(function), lambda row: unsigned(totals[row]))
            self._pools[function] = Copy(self._reading, heaviest)
        return self._pools[function]

    def _instances(self, name: str) -> list[int]:
        index = self._index
        functions = filter(self._reading.finds, index.functions_named(name))
        return [
            row for function in functions for row in index.instances(function) if not index.is_duplicate(row)
        ]
