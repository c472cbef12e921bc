"""Whom each line of a Go function can call, as a profile would name the callee."""

from collections.abc import Iterable
from functools import cache

from samplecheck.model.go_build import Copy, GoBuild
from samplecheck.model.program import ANY_CALLEE, Program


class Calls:
    """Of one function, by line offset."""

    def __init__(self) -> None:
        self.lines: set[int] = set()
        self.direct: dict[int, set[str]] = {}
        self.indirect: set[int] = set()

    def has(self, offset: int, callee: str) -> bool:
        return callee in self.direct.get(offset, ())

    def allows(self, offset: int, callee: str) -> bool:
        return offset in self.indirect or self.has(offset, callee)

    def offsets_by_callee(self) -> dict[str, list[int]]:
        offsets: dict[str, list[int]] = {}
        for offset in sorted(self.direct):
            for callee in self.direct[offset]:
                offsets.setdefault(callee, []).append(offset)
        return offsets


class CallFinder:
    """Takes rows of the program's functions. One copy mostly has every call, and spares decoding the rest."""

    def __init__(self, program: Program, build: GoBuild) -> None:
        self._build = build
        self._names = [program.names.texts[name] for name in program.function_name]
        self._passes_on = build.wrappers | build.assembly
        self._reached = cache(self._reach)
        self.in_one_copy = cache(lambda functions: self._pool(map(self._first_copy, functions)))
        self.in_every_copy = cache(
            lambda functions: self._pool(
                build.copy(one, host) for one in functions for host in build.hosts[one]
            )
        )

    def _first_copy(self, function: int) -> Copy:
        return self._build.copy(function, self._build.hosts[function][0])

    def _pool(self, copies: Iterable[Copy]) -> Calls:
        found, calls = Calls(), set()
        for copy in copies:
            found.lines |= copy.lines
            calls |= copy.calls
        for offset, callee in calls:
            names, is_indirect = self._reached(callee)
            found.direct.setdefault(offset, set()).update(names)
            if is_indirect:
                found.indirect.add(offset)
        return found

    def _reach(self, callee: int) -> tuple[list[str], bool]:
        """The callee and all that it passes a call on to without a frame, and whether that is anything."""
        seen, waiting = {callee}, [callee]
        while waiting:
            if (function := waiting.pop()) in self._passes_on:
                further = {row for _, row in self._first_copy(function).calls} - seen
                seen |= further
                waiting += further
        return [self._names[row] for row in seen if row != ANY_CALLEE], ANY_CALLEE in seen
