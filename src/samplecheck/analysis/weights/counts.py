"""Looks up the count of an instruction, in a build whose inlining may differ from the profile's."""

from collections.abc import Hashable
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from samplecheck.analysis.weights.copies import Copy, Reading
from samplecheck.model.code import Instruction, InstructionKind, Stack
from samplecheck.model.profile import unsigned

# A small function can have many thousand copies. The heaviest few show how it behaves.
_POOLED_COPIES = 16


class Sample(NamedTuple):
    weight: int
    origin: Hashable
    """Equal for all instructions that take their weight from the same record."""


@dataclass(frozen=True, slots=True, eq=False)
class _Place:
    """A function at one inline stack. It gets `calls / out_of` of the copy's counts, if that is known."""

    copy: Copy
    calls: int | None = 1
    out_of: int = 1


class Counts:
    def __init__(self, reading: Reading, *, pooled: bool = False) -> None:
        """With `pooled`, a function's own body gets the samples of its inlined copies too."""
        self._reading = reading
        self._index = reading.index
        self._pooled = pooled
        self._pools: dict[str, Copy] = {}
        self._places: dict[tuple[Stack, str], _Place] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counts) and (self._reading, self._pooled) == (other._reading, other._pooled)

    def __hash__(self) -> int:
        return hash(self._reading)

    def of(self, instruction: Instruction) -> Sample | None:
        stack, kind, callee = instruction
        if kind is InstructionKind.SKIPPED or not stack or not stack[-1].line:
            return None
        frame = stack[-1]
        place = self._place(stack[:-1], frame.function)
        key = place.copy.key(frame)
        if key is None or place.calls is None:
            return None
        count = place.copy.counts.get(key)
        if kind is not InstructionKind.PLAIN and (inlinees := place.copy.inlinees.get(key)):
            # The profiled build had inlined what this one calls.
            entered = [copy.entries for name, copy in inlinees.items() if callee in (name, None)]
            count = max(count or 0, sum(entered)) if entered else count
        if count is None:
            return None
        return Sample(count * place.calls // (place.out_of * place.copy.duplication(frame)), (place, key))

    def of_call(self, instruction: Instruction) -> Sample | None:
        """How often this very callee was called. Other code of its line may have run far more often."""
        stack, kind, callee = instruction
        if kind is not InstructionKind.DIRECT_CALL or not stack or not stack[-1].line:
            return None
        place = self._place(stack[:-1], stack[-1].function)
        key = place.copy.key(stack[-1])
        if key is None or place.calls is None or (calls := place.copy.targets.get((key, callee))) is None:
            return None
        return Sample(calls * place.calls // place.out_of, (place, key, callee))

    def entries(self, function: str) -> int:
        """How often the function's own body is entered."""
        place = self._place((), function)
        return place.copy.entries * (place.calls or 0) // place.out_of

    def mostly_runs_inlined(self, function: str) -> bool:
        return 2 * self.entries(function) < sum(map(self._index.entries, self._instances(function)))

    def _place(self, callers: Stack, function: str) -> _Place:
        place = self._places.get((callers, function))
        if place is None:
            place = self._inlined(callers, function) if callers else self._own_body(function)
            self._places[callers, function] = place
        return place

    def _own_body(self, name: str) -> _Place:
        if self._pooled:
            return _Place(self._pool(name))
        index = self._index
        copy = Copy(self._reading, list(filter(index.runs_out_of_line, self._instances(name))))
        gone = sum(index.newly_inlined(function).total() for function in index.functions_named(name))
        return _Place(copy, max(copy.entries - gone, 0), copy.entries) if copy.entries else _Place(copy)

    def _inlined(self, callers: Stack, function: str) -> _Place:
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
        return _Place(pool, calls * caller.calls // caller.out_of, pool.entries)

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
