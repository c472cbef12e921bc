"""The one rename search: pairs the profile's missing functions with their successors in the build.

`RenameSearch.adopt` is the only place where a function gets a successor. The steps that call it run
from the surest evidence to the weakest. A `Language` says how names are built, and a `Resemblance`
how code is compared. Each step looks candidates up in an index and compares only a few, so the cost
is linear in the number of names.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.renames.names import NameSearch, sharing
from samplecheck.analysis.matching.renames.similarity import Feature
from samplecheck.model import causes
from samplecheck.model.changes import Side
from samplecheck.model.names.demangling import display_name
from samplecheck.model.names.mangling import is_mangled
from samplecheck.model.program import UNOPTIMISED
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import SourceFile

_ScopeChange = tuple[frozenset[str], frozenset[str]]
"""The namespaces and classes that a name lost, and those that it gained."""
_NO_CHANGE: _ScopeChange = (frozenset(), frozenset())


class RenameSearch(NameSearch):
    """Adds the steps that compare code."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__(comparison)
        # Those whose successor has nothing of their name.
        self._look_alikes: set[ProfiledFunction] = set()
        self._scope_changes: Counter[_ScopeChange] = Counter()

    def by_code(self, pairs: list[OutlinePair]) -> None:
        """The steps that compare code. `pairs` are of the functions that kept their names, once aligned."""
        if self._comparison.renames_by_checksum or not self._still_missing() or not self._new:
            return
        # A closure first gets the chance to follow the function around it.
        waiting = [function for function in self._missing if self._has_missing_outer(function)]
        self._missing = [function for function in self._missing if not self._has_missing_outer(function)]
        known = len(self.renamed)
        self._by_callers(pair for pair in pairs if self._calls_a_missing_one(pair.function))
        for step in (self._by_base_name, self._by_place, self._by_scope, self._by_shape):
            if self._still_missing():
                step()
        if len(self.renamed) > known:
            # With the new names of their callees and of the functions around them, more closures fit.
            self._by_number([*waiting, *(pair.function for pair in pairs)])
        if waiting:
            self._missing += waiting
            self._by_place()
        # A renamed function's calls lead to further ones, and so on down.
        followed = 0
        while followed < len(self.renamed) and self._still_missing():
            callers, followed = self.renamed[followed:], len(self.renamed)
            self._by_callers(map(self._comparison.pair, filter(self._calls_a_missing_one, callers)))

    def find_survivors(self) -> None:
        """A function is gone if the targets had a call of it, or the source shows that it was removed.

        Any other may be in a program that was not given, however much a new one looks like it.
        """
        tracer = self._comparison.options.tracer
        unproved = {f for f in self._absent if f.is_missing or f in self._look_alikes}
        unproved -= {f for f in unproved if tracer and tracer.removed_start(f.name)}
        # A caller can just have switched to a new function, which the source tells from a rename.
        alive = {f for f in unproved & self._look_alikes if self._is_unchanged(f)}
        gone = [caller for caller in self._callees if caller not in unproved]
        for caller in gone:
            gone += (found := unproved.intersection(self._callees.get(caller, ())) - alive)
            unproved -= found
        for function in unproved:
            function.may_live_on = True

    def _is_unchanged(self, function: ProfiledFunction) -> bool:
        """Whether its successor is in the source, and no changed file has had the function itself."""
        tracer = self._comparison.options.tracer
        if not (tracer and function.definitions and tracer.word(function.name)) or tracer.changed_macros:
            return False
        is_inside = tracer.is_inside(self._program.function_file[function.definitions[0]])
        return is_inside and not any(tracer.definitions(function.name))

    def _calls_a_missing_one(self, caller: ProfiledFunction) -> bool:
        return any(callee.is_missing for callee in self._callees.get(caller, ()))

    def _by_callers(self, pairs: Iterable[OutlinePair]) -> None:
        """A line that called a missing function now calls a new one. The closest pairs are made first."""
        missing = set(self._still_missing())
        found = dict.fromkeys(two for pair in pairs for two in self._exchanged_callees(pair, missing))
        self._replaced.update(found)
        ranks = {
            two: (self._has_same_base(*two), self._similarity(*two))
            for two in found
            if self._hints(*two) >= 0
        }
        for function, name in sorted(ranks, key=ranks.__getitem__, reverse=True):
            self._pair(function, [name], tuning.SIMILAR)

    def _exchanged_callees(
        self, pair: OutlinePair, missing: set[ProfiledFunction]
    ) -> Iterator[tuple[ProfiledFunction, str]]:
        """Each missing callee with the new ones that its line calls now."""
        callees = self._comparison.outlines.callees
        lost = [
            (line, callees.missing[callee], is_called)
            for line in pair.profiled.lines.values()
            for callee, is_called in line.callees.items()
            if callees.missing.get(callee) in missing
        ]
        if not lost or not self._comparison.resemblance.is_recognisable(pair):
            return
        for line, function, is_called in lost:
            called = map(callees.linkage_name, sorted(pair.code.callees_on(pair.proposal.now(line.offset))))
            # No call has vanished from code that was never optimised.
            is_sure = is_called or pair.function.traits & UNOPTIMISED
            for name in [name for name in called if name in self._new][: tuning.MAX_CANDIDATES]:
                if is_sure or not self._may_be_another_call(function, name):
                    yield function, name

    def _may_be_another_call(self, function: ProfiledFunction, name: str) -> bool:
        """Whether the new callee may have been in the profiled source too, beside the missing one.

        An optimiser can leave no code of a small inlined call, and of another one in the next build.
        """
        if self._has_same_base(function, name):
            return self._language.are_instances(function.name, name)
        is_distinct = self._is_distinct(function, tuning.DISTINCT_ON_ITS_LINE)
        if is_distinct and self._similarity(function, name) >= tuning.ALIKE:
            return False
        # One accessor looks like any other, and C++ has many on a line.
        return is_mangled(name) and not self._is_distinct(function, tuning.DISTINCT_WITH_A_HINT)

    def _by_base_name(self) -> None:
        """The same name with other types or, if few new functions have it, in another scope."""
        language = self._language
        functions, namesakes = self._namesakes(
            [
                function
                for function in self._missing
                if not language.is_overloaded_library(function.name)
                and (
                    function in self._out_of_line or self._is_distinct(function, tuning.DISTINCT_WITH_A_HINT)
                )
            ]
        )
        for function, overloads in sharing(language.qualified_name, functions, chain(*namesakes.values())):
            # A constructor's or destructor's other variant is no successor, and looks the same.
            text = display_name(function.name)
            self._pair(function, [name for name in overloads if display_name(name) != text], tuning.SIMILAR)
        for function in functions:
            names = namesakes[self._comparison.resemblance.base_name(function.name)]
            may_have_moved = function.is_missing and language.can_change_scope(function.name)
            is_rare = len(names) <= tuning.MAX_CANDIDATES
            if may_have_moved and is_rare and self._is_distinct(function, tuning.DISTINCT_WITH_A_HINT):
                moved = [name for name in names if self._scope_change(function.name, name) != _NO_CHANGE]
                self._pair(function, moved, tuning.ALIKE)

    def _by_place(self) -> None:
        """A new function stands where the missing one stood in its file, or has its name and its calls."""
        landmarks, program = self._comparison.landmarks, self._program
        if landmarks is None:
            return
        by_file: defaultdict[SourceFile, list[tuple[int, str]]] = defaultdict(list)
        for line, name, row in sorted(
            (program.function_line[row], name, row) for name, row in self._new.items()
        ):
            by_file[program.function_file[row]].append((line, name))
        _, namesakes = self._namesakes(self._still_missing())
        ranks: dict[tuple[ProfiledFunction, str], tuple[int, float]] = {}
        for function in self._missing:
            names = namesakes.get(self._comparison.resemblance.base_name(function.name), [])
            names = names[:] if len(names) <= tuning.MAX_CANDIDATES else []
            for file, line in landmarks.expected(function):
                first = max(bisect_left(by_file[file], (line, "")) - tuning.MAX_CANDIDATES // 2, 0)
                names += (name for _, name in by_file[file][first : first + tuning.MAX_CANDIDATES])
            for name in names:
                if (hints := self._hints(function, name)) >= tuning.ENOUGH_HINTS:
                    ranks[function, name] = hints, self._similarity(function, name)
        for function, name in sorted(ranks, key=ranks.__getitem__, reverse=True):
            self._pair(function, [name], tuning.SIMILAR)

    def _by_scope(self) -> None:
        """A namespace or class that other functions show to have been renamed."""
        changes = [change for change, _ in self._scope_changes.most_common(tuning.MAX_SCOPE_CHANGES)]
        scopes = sorted({scope for change in changes for side in change for scope in side})
        scopes.sort(key=len, reverse=True)
        allowed = {*changes, _NO_CHANGE}  # the scope may be only in the types of its parameters
        functions = self._missing if changes else []
        for function, names in sharing(
            lambda name: self._language.without_scopes(name, scopes), functions, self._new
        ):
            self._pair(
                function, [name for name in names if self._scope_change(function.name, name) in allowed], 0
            )

    def _by_shape(self) -> None:
        """The same lines and calls under any name. Only rare features are followed."""
        resemblance = self._comparison.resemblance
        missing = {
            f: resemblance.features(f) for f in self._missing if self._is_distinct(f, tuning.DISTINCT_ALONE)
        }
        if not missing:
            return
        holders: dict[Feature, list[str]] = {feature: [] for feature in chain(*missing.values())}
        for name in self._new if len(self._new) <= tuning.MAX_SHAPES else self._callers_of(holders):
            for feature in resemblance.of_program(name) & holders.keys():
                holders[feature].append(name)
        for function, features in missing.items():
            votes = Counter(
                n for f in features if len(holders[f]) <= tuning.MAX_CANDIDATES for n in holders[f]
            )
            names = sorted(votes, key=lambda name: (-votes[name], name))[: tuning.MAX_CANDIDATES]
            # A template's instances all look alike, and the optimiser can leave no trace of one.
            others = [name for name in names if not self._language.are_instances(function.name, name)]
            self._pair(function, others, tuning.ALIKE)

    def _callers_of(self, features: Iterable[Feature]) -> list[str]:
        """The new functions that call one of the rare callees among `features`."""
        program = self._program
        calls = Groups(program.call_callee, len(program.names))
        callers: set[int] = set()
        for callee in features:
            if isinstance(callee, str):
                row = program.names.find(self._comparison.outlines.callees.linkage_name(callee))
                if row != ABSENT and len(rows := calls.rows(row)) <= tuning.MAX_NAMESAKES:
                    callers.update(program.call_function[call] for call in rows)
        return sorted(set(map(program.name_of, callers)) & self._new.keys())

    def _pair(self, function: ProfiledFunction, candidates: list[str], least: float) -> None:
        """Adopt the closest of the candidates that are still free, if it is close enough."""
        candidates = [name for name in candidates if name in self._new and self._may_be_new(function, name)]
        if not candidates or not function.is_missing:
            return
        old, new = function.name, self._closest(function, candidates)
        aliases = [new, *self._program.aliases.get(new, ())]
        if self._similarity(function, new) >= least and self._language.can_become(old, aliases):
            cause = self._language.cause(old, new, (self._comparison.profile.names, self._program.names))
            self.adopt(function, new, cause)
            self._look_alikes.update([] if self._has_same_base(function, new) else [function])
            if cause is causes.NEW_NAME and self._has_same_base(function, new):
                self._scope_changes.update({self._scope_change(old, new)} - {_NO_CHANGE})

    def _may_be_new(self, function: ProfiledFunction, name: str) -> bool:
        """One whose word stands on an unchanged line was there before. Only its scope or types can be new."""
        tracer, row = self._comparison.options.tracer, self._new[name]
        start = tracer and tracer.start_in(self._program, row)
        if not (tracer and start) or start.file.hunk_at(Side.NEW, start.line):
            return True
        if self._has_same_base(function, name):
            qualified = self._language.qualified_name
            return bool(tracer.changed) or qualified(function.name) == qualified(name)
        return not tracer.spells(start, name)

    def _hints(self, function: ProfiledFunction, name: str) -> int:
        """Counts the hints at a successor: its place in the file, its base name, and its callees in place.

        There are none unless the profile says where its functions stood.
        """
        landmarks = self._comparison.landmarks
        if landmarks is None:
            return 0
        callees = min(self._comparison.resemblance.callees_in_place(function, name), tuning.ENOUGH_HINTS)
        return landmarks.hints(function, self._new[name]) + self._has_same_base(function, name) + callees

    def _is_distinct(self, function: ProfiledFunction, needed: int) -> bool:
        return self._comparison.resemblance.is_distinct(function, needed)

    def _has_same_base(self, function: ProfiledFunction, name: str) -> bool:
        base_name = self._comparison.resemblance.base_name
        return base_name(function.name) == base_name(name)

    def _has_missing_outer(self, function: ProfiledFunction) -> bool:
        numbered = self._language.numbered(function.name)
        outer = self._comparison.function_named(numbered[0].outer) if numbered else None
        return outer is not None and outer.is_missing

    def _scope_change(self, old: str, new: str) -> _ScopeChange:
        before, after = self._language.scopes(old), self._language.scopes(new)
        return before - after, after - before
