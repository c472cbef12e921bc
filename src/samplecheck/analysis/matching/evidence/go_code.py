"""The outlines of a Go function: what the profile's stacks show of it, and what the build has."""

from collections.abc import Iterable, Set
from functools import cache, cached_property

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import CalleeNames, Outline
from samplecheck.analysis.matching.renames.resemblance import Landmarks, OldPlace
from samplecheck.model.go_build import Copy, GoBuild
from samplecheck.model.location import pack
from samplecheck.model.names.go import closure_of, is_copied_closure, is_implicit, is_injected, last_word
from samplecheck.model.program import ANY_CALLEE
from samplecheck.model.stacks import Stacks
from samplecheck.model.targets import Gap

_OTHER_LANGUAGES = (".s", ".S", ".c", ".h", ".cc", ".cpp", ".cxx")
# It only keeps such a function from reading as missing. Its edges belong to no line, and get no diagnostic.
_NOT_LOOKED_UP = Gap("", "Go's compiler does not look them up", "none")


class GoCode:
    def __init__(
        self,
        binder: Binder,
        callees: CalleeNames,
        every: list[ProfiledFunction],
        build: GoBuild,
        stacks: Stacks,
    ) -> None:
        self._binder, self._program, self._build = binder, binder.program, build
        self.new_name = callees.of_function
        self.named = {function.name: function for function in every}
        self.sketches = stacks.sketches()
        # A closure's name may have passed to another, so it is no landmark.
        places = {
            self.named[name]: OldPlace(one.file, one.start_line, max(one.lines, default=0))
            for name, one in self.sketches.items()
        }
        self.landmarks = Landmarks(self._program, places, [f for f in every if not closure_of(f.name)])
        self._passes_on = build.wrappers | build.assembly
        self._reached = cache(self._reach)
        self._in_one_copy = cache(lambda rows: self._outline(map(self._first_copy, rows)))
        self.in_every_copy = cache(
            lambda rows: self._outline(build.copy(row, host) for row in rows for host in build.hosts[row])
        )

        # These are not Go, or the runtime put them on the stack. Their edges say nothing about a line.
        self.not_go = {function for function in every if self._is_not_go(function)}
        # Inlining made these copies of closures, so their names come and go with the decisions to inline.
        self.copies = {function for function in every if self._is_copy(function.name)}
        # So does the name of a closure that such a copy can stand in for.
        closures = (function for function in every if closure_of(function.name))
        self.unsteady = self.copies | {f for f in closures if last_word(f.name) in self._copied_words}
        for function in self.not_go | self.unsteady:
            function.gap = None if function.definitions else _NOT_LOOKED_UP

    def _is_not_go(self, function: ProfiledFunction) -> bool:
        name = function.name
        is_go = "." in name and not self.sketches[name].file.endswith(_OTHER_LANGUAGES)
        return is_injected(name) or not (function.definitions or is_go)

    def _is_copy(self, name: str) -> bool:
        return is_copied_closure(
            name, lambda outer: outer in self.named or bool(self._binder.definitions(outer))
        )

    @cached_property
    def _copied_words(self) -> set[str]:
        return {last_word(name) for name in self._program.names.texts if self._is_copy(name)}

    def has_judged_calls(self, function: ProfiledFunction) -> bool:
        return function not in self.not_go and self._build.assembly.isdisjoint(function.definitions)

    def can_drift(self, function: ProfiledFunction) -> bool:
        return bool(function.definitions) and function not in self.copies and self.has_judged_calls(function)

    def is_evidence(self, callee: ProfiledFunction) -> bool:
        """Whether a call of it shows where its line is."""
        return callee not in self.not_go and callee not in self.unsteady

    def profiled_calls(self, function: ProfiledFunction) -> dict[int, list[ProfiledFunction]]:
        """By offset, the callees that are evidence."""
        calls = self.sketches[function.name].calls
        found = {at: [self.named[name] for name in sorted(names)] for at, names in calls.items()}
        return {
            at: kept for at, callees in found.items() if (kept := list(filter(self.is_evidence, callees)))
        }

    def of_profile(self, function: ProfiledFunction) -> Outline:
        outline = Outline()
        for offset in self.sketches[function.name].lines:
            outline.line(offset)
        for offset, callees in self.profiled_calls(function).items():
            for callee in callees:
                outline.add_call(pack(offset, 0), self.new_name(callee), True)
        return outline

    def of_program(self, function: ProfiledFunction) -> Outline:
        """One copy mostly has every call of the profile, and spares decoding the rest."""
        rows = tuple(function.definitions)
        first: Outline = self._in_one_copy(rows)
        is_enough = all(
            self.fits(first, offset, self.named[name]) or self.named[name] in self.not_go
            for offset, names in self.sketches[function.name].calls.items()
            for name in names
        )
        return first if is_enough else self.in_every_copy(rows)

    def fits(self, code: Outline, offset: int, callee: ProfiledFunction) -> bool:
        return bool(callee.definitions) and code.may_call(offset, self.new_name(callee))

    def absent_calls(self, function: ProfiledFunction, code: Outline) -> list[tuple[int, ProfiledFunction]]:
        calls = self.profiled_calls(function).items()
        return [
            (at, callee) for at, callees in calls for callee in callees if not self.fits(code, at, callee)
        ]

    def has_same_length(self, function: ProfiledFunction) -> bool:
        """Whether the distance to the next function of its file shows that."""
        return self.landmarks.keeps_distance_below(function, function.definitions[0])

    def may_have_vanished(
        self, function: ProfiledFunction, offset: int, callee: ProfiledFunction, now: Iterable[str]
    ) -> bool:
        """Whether the optimiser alone can explain that a line calls only `now`."""
        if not (is_implicit(callee.name) or self._build.inlined.intersection(callee.definitions)):
            return False
        known = {
            self.new_name(self.named[name]) for name in self.sketches[function.name].calls.get(offset, ())
        }
        return all(name in known or is_implicit(name) for name in now)

    def _first_copy(self, row: int) -> Copy:
        return self._build.copy(row, self._build.hosts[row][0])

    def _outline(self, copies: Iterable[Copy]) -> Outline:
        outline, calls = Outline(), set()
        for copy in copies:
            calls |= copy.calls
            for offset in copy.lines:
                outline.line(offset)
        for offset, callee in sorted(calls):
            for row in self._reached(callee):
                if row == ANY_CALLEE:
                    outline.line(offset).calls_indirectly = True
                else:
                    outline.add_call(pack(offset, 0), self._program.name_of(row), True)
        return outline

    def _reach(self, callee: int) -> Set[int]:
        """The callee, and all that it passes a call on to without leaving a frame on the stack."""
        seen, waiting = {callee}, [callee]
        while waiting:
            if (function := waiting.pop()) in self._passes_on:
                further = {row for _, row in self._first_copy(function).calls} - seen
                seen |= further
                waiting += further
        return seen
