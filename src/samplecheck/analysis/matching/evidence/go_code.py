"""The outlines of a Go function: what the profile's stacks show of it, and what the build has."""

from collections.abc import Iterable
from functools import cache, cached_property
from posixpath import basename

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.evidence.go_stacks import Completion
from samplecheck.analysis.matching.evidence.go_strangers import strangers
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import CalleeNames, Outline
from samplecheck.analysis.matching.renames.resemblance import Landmarks, OldPlace
from samplecheck.model.go_build import CodeOrigin, Copy, GoBuild
from samplecheck.model.location import pack
from samplecheck.model.names.go import (
    closure_of,
    inlining_site,
    is_copied_closure,
    is_copy_of,
    is_hidden,
    is_implicit,
    is_injected,
    last_word,
    package_of,
)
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
        completion: Completion,
    ) -> None:
        self._binder, self._program, self._build = binder, binder.program, build
        self.new_name = callees.of_function
        self.named = {function.name: function for function in every}
        self.sketches = stacks.sketches()
        self._spelled = {row: name for name, rows in completion.misspelled.items() for row in rows}
        self.strangers = strangers({f: self.sketches[f.name].file for f in every}, self._program)
        # A call that the profiler has put on another frame says nothing about where its line went.
        for name, sketch in self.sketches.items():
            for offset, called in sketch.calls.items():
                called -= {one for one in called if completion.detour(name, sketch.start_line, offset, one)}
        # A closure's name may have passed to another, so it is no landmark.
        places = {
            self.named[name]: OldPlace(one.file, one.start_line, max(one.lines, default=0))
            for name, one in self.sketches.items()
        }
        self.landmarks = Landmarks(
            self._program, places, [f for f in every if not (closure_of(f.name) or f in self.strangers)]
        )
        self._reached = cache(build.reached)
        self._in_one_copy = cache(lambda rows: self._outline(map(self._first_copy, rows)))
        self.in_every_copy = cache(
            lambda rows: self._outline(build.copy(row, host) for row in rows for host in build.hosts[row])
        )

        # These are not Go, or the runtime put them on the stack. Their edges say nothing about a line.
        self.not_go = {function for function in every if self._is_not_go(function)}
        # Inlining made these copies of closures, so their names come and go with the decisions to inline.
        self.copies = {function for function in every if self._is_copy(function.name)}
        # These are copies that the build does not make, with the closures that it has in their place.
        self.originals = {f: own for f in every if f in self.copies and (own := self._original(f))}
        self.copies -= self.originals.keys()
        # The name of a closure that a copy can stand in for comes and goes too.
        closures = [f for f in every if closure_of(f.name) and f not in self.originals]
        copied = {last_word(name) for name in self._closures if self._closures[name]} if closures else set()
        self.unsteady = self.copies | {
            function for function in closures if last_word(function.name) in copied
        }
        for function in self.not_go | self.unsteady:
            function.gap = None if function.definitions else _NOT_LOOKED_UP

    def _is_not_go(self, function: ProfiledFunction) -> bool:
        name = function.name
        is_go = "." in name and not self.sketches[name].file.endswith(_OTHER_LANGUAGES)
        is_go = is_go and not is_hidden(name, lambda plain: bool(self._binder.definitions(plain)))
        return is_injected(name) or not (function.definitions or is_go)

    def _is_copy(self, name: str) -> bool:
        return is_copied_closure(
            name, lambda outer: outer in self.named or bool(self._binder.definitions(outer))
        )

    @cached_property
    def _closures(self) -> dict[str, bool]:
        """Those of the build, and whether each is a copy."""
        return {name: self._is_copy(name) for name in self._program.names.texts if closure_of(name)}

    @cached_property
    def _inlining_sites(self) -> set[tuple[str, ...]]:
        return {tuple(inlining_site(name)) for name, is_copy in self._closures.items() if is_copy}

    def _original(self, copy: ProfiledFunction) -> str | None:
        """The closure that runs now, if the call that made the copy is not inlined under any name."""
        if copy.definitions or tuple(inlining_site(copy.name)) in self._inlining_sites:
            return None
        program, sketch, ranks = self._program, self.sketches[copy.name], {}
        expected = [line for _, line in self.landmarks.expected(copy)] or [sketch.start_line]
        known = {name for names in sketch.calls.values() for name in names if self.named[name].definitions}
        calls = [(at, name) for at, names in sketch.calls.items() for name in names & known]
        calls = [call for call in calls if not is_injected(call[1])]
        for name in (name for name, is_copy in self._closures.items() if not is_copy):
            rows, is_namesake = self._binder.definitions(name), is_copy_of(copy.name, name)
            is_near = basename(sketch.file) in ("", basename(program.function_file[rows[0]].path))
            distance = min(abs(program.function_line[rows[0]] - line) for line in expected)
            if is_namesake or (is_near and not distance):
                code = self.in_every_copy(tuple(rows))
                in_place = sum(code.may_call(*call) for call in calls)
                is_alike = not (calls and distance) or in_place or any(one in code.calls for _, one in calls)
                # Without both its name and its file, only all of its calls can vouch for it.
                if is_alike if is_namesake and is_near else 0 < in_place == len(calls):
                    ranks[name] = is_namesake, is_near, in_place, -distance
        return max(ranks, key=ranks.__getitem__, default=None)

    def spread_absence(self) -> None:
        """The linker leaves out the library's functions that only a test or another system calls."""
        waiting = list(self.strangers.items())
        for function, cause in waiting:
            for name in sorted(set().union(*self.sketches[function.name].calls.values())):
                is_library = self._build.info.origin(package_of(name)) is CodeOrigin.STANDARD_LIBRARY
                if is_library and self.named[name].is_missing and not self.named[name].absence:
                    self.named[name].absence = cause
                    waiting.append((self.named[name], cause))

    def has_judged_calls(self, function: ProfiledFunction) -> bool:
        return function not in self.not_go and self._build.assembly.isdisjoint(function.definitions)

    def can_drift(self, function: ProfiledFunction) -> bool:
        is_own = function not in self.copies and function not in self.strangers
        return bool(function.definitions) and is_own and self.has_judged_calls(function)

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
                    outline.add_call(pack(offset, 0), self._spelled.get(row, ""), True)
        return outline
