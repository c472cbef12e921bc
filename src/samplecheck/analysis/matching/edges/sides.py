"""Each function of a Go profile as the stacks show it and as the build has it."""

from functools import cache, cached_property

from samplecheck.analysis.matching.edges.calls import CallFinder, Calls
from samplecheck.analysis.matching.edges.places import Places
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.go_build import GoBuild
from samplecheck.model.names.go import closure_of, is_copied_closure, is_implicit, is_injected, last_word
from samplecheck.model.stacks import Stacks
from samplecheck.model.targets import Gap

_OTHER_LANGUAGES = (".s", ".S", ".c", ".h", ".cc", ".cpp", ".cxx")
# It only keeps such a function from reading as missing. Its edges belong to no line, and get no diagnostic.
_NOT_LOOKED_UP = Gap("", "Go's compiler does not look them up", "none")


class Sides:
    def __init__(self, scheme: Scheme, build: GoBuild, stacks: Stacks) -> None:
        self.program, self.binder, self.build = scheme.program, scheme.binder, build
        self.named = {function.name: function for function in scheme.functions.every}
        self.sketches = stacks.sketches()
        self.finder = CallFinder(self.program, build)
        self.definitions = cache(lambda name: tuple(self.binder.definitions(name)))
        self.places = Places(self.program, ((f, self.sketches[name]) for name, f in self.named.items()))

        every = scheme.functions.every
        # No edge from or to these says anything about the source.
        self.foreign = {function for function in every if self._is_foreign(function)}
        # The names of these come and go with the decisions to inline.
        self.copies = {function for function in every if self._is_copy(function.name)}
        closures = (function for function in every if closure_of(function.name))
        self.unsteady = self.copies | {f for f in closures if last_word(f.name) in self._copied_words}
        for function in self.foreign | self.unsteady:
            function.gap = None if function.definitions else _NOT_LOOKED_UP

    def _is_foreign(self, function: ProfiledFunction) -> bool:
        name = function.name
        is_go = "." in name and not self.sketches[name].file.endswith(_OTHER_LANGUAGES)
        return is_injected(name) or not (function.definitions or is_go)

    def _is_copy(self, name: str) -> bool:
        return is_copied_closure(name, lambda outer: outer in self.named or bool(self.definitions(outer)))

    @cached_property
    def _copied_words(self) -> set[str]:
        return {last_word(name) for name in self.program.names.texts if self._is_copy(name)}

    def is_judged_caller(self, function: ProfiledFunction) -> bool:
        is_assembly = not self.build.assembly.isdisjoint(function.definitions)
        return function not in self.foreign and not is_assembly

    def can_drift(self, function: ProfiledFunction) -> bool:
        return bool(function.definitions) and function not in self.copies and self.is_judged_caller(function)

    def new_name(self, function: ProfiledFunction) -> str:
        return self.program.name_of(function.definitions[0]) if function.definitions else function.name

    def profiled(self, function: ProfiledFunction) -> dict[int, list[ProfiledFunction]]:
        """The callees on each line that are evidence of where that line is."""
        found = {}
        for offset, names in self.sketches[function.name].calls.items():
            callees = map(self.named.__getitem__, sorted(names))
            if telling := [one for one in callees if one not in self.foreign and one not in self.unsteady]:
                found[offset] = telling
        return found

    def code(self, function: ProfiledFunction) -> Calls:
        definitions = tuple(function.definitions)
        calls: Calls = self.finder.in_one_copy(definitions)
        is_enough = all(
            self.fits(calls, offset, self.named[name]) or self.named[name] in self.foreign
            for offset, names in self.sketches[function.name].calls.items()
            for name in names
        )
        return calls if is_enough else self.finder.in_every_copy(definitions)

    def fits(self, code: Calls, offset: int, callee: ProfiledFunction) -> bool:
        return bool(callee.definitions) and code.allows(offset, self.new_name(callee))

    def has_same_length(self, function: ProfiledFunction) -> bool:
        """Whether the distance to the next function of its file shows that."""
        sketch = self.sketches[function.name]
        return self.places.keeps_distance(sketch, function.definitions[0], self.places.below(sketch))

    def may_have_vanished(
        self, function: ProfiledFunction, offset: int, callee: ProfiledFunction, now: set[str]
    ) -> bool:
        """Whether the optimiser alone can explain that a line calls only `now`."""
        if not (is_implicit(callee.name) or self.build.inlined.intersection(callee.definitions)):
            return False
        known = {
            self.new_name(self.named[name]) for name in self.sketches[function.name].calls.get(offset, ())
        }
        return all(map(is_implicit, now - known))

    def likeness(self, function: ProfiledFunction, name: str) -> tuple[float, int]:
        """The share of it that the build's `name` has too, and its number of callees if all are in place."""
        code: Calls = self.finder.in_every_copy(self.definitions(name))
        calls = [
            (offset, self.new_name(callee))
            for offset, callees in self.profiled(function).items()
            for callee in callees
            if callee.definitions and callee is not function
        ]
        if not calls:
            lines = self.sketches[function.name].lines
            return len(lines & code.lines) / len(lines) if lines else 1.0, 0
        anywhere = set().union(*code.direct.values())
        share = sum(callee in anywhere or code.allows(offset, callee) for offset, callee in calls) / len(
            calls
        )
        is_exact = all(code.allows(*call) for call in calls)
        return share, len({callee for offset, callee in calls if is_exact and code.has(offset, callee)})
