"""Pairs the profile's missing functions with their likely successors, by calls, scopes and lines.

The searches run from the surest evidence to the weakest. Each looks candidates up in an index and
compares only a few, so the cost is linear in the number of names.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.candidates import (
    ALIKE,
    MAX_CANDIDATES,
    SIMILAR,
    Candidates,
    sharing,
)
from samplecheck.analysis.matching.renames.similarity import Feature
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.names.demangling import (
    are_instances_of_one_template,
    display_name,
    qualified_name,
    scopes,
    without_rust_hash,
)
from samplecheck.model.names.mangling import (
    is_mangled,
    structor_variants,
)
from samplecheck.model.names.suffixes import unique_suffix
from samplecheck.model.program import UNOPTIMISED
from samplecheck.model.tables import ABSENT, Groups

# With more new functions than this, lines alone single out none, so only shared callees are followed.
MAX_SHAPES = 1000
MAX_SCOPE_CHANGES = 8
# Short functions resemble each other by chance. See `distinctiveness`.
DISTINCT_TWIN = 2
DISTINCT_WITH_A_HINT = 6
DISTINCT_ALONE = 14

# Unrelated programs use different overloads from it.
_STANDARD_LIBRARY = re.compile(r"_Z(NK?)?S[a-z]")

_ScopeChange = tuple[frozenset[str], frozenset[str]]
"""The namespaces and classes that a name lost, and those that it gained."""
_NO_CHANGE: _ScopeChange = (frozenset(), frozenset())


class RenameFinder:
    def __init__(self, scheme: Scheme, pool: Candidates) -> None:
        self._pool = pool
        self._outlines = scheme.outlines
        self._scope_changes: Counter[_ScopeChange] = Counter()

    def by_evidence(self, pairs: list[OutlinePair]) -> None:
        """`pairs` are of the functions that kept their names, after alignment."""
        pool = self._pool
        if not pool.still_missing() or not pool.newcomers:
            return
        self._by_callers(pairs)
        for search in (self._by_base_name, self._by_scope, self._by_shape):
            if pool.still_missing():
                search()
        # A renamed function's calls lead to further ones, and so on down.
        unexplained = len(pool.still_missing())
        while pool.pending and unexplained:
            callers, pool.pending = pool.pending, []
            self._by_callers(map(self._outlines.pair, callers))
            unexplained -= len(pool.pending)

    def _by_callers(self, pairs: Iterable[OutlinePair]) -> None:
        """A function that called a missing one now calls a new one. The closest pairs are made first."""
        ranks: dict[tuple[ProfiledFunction, str], tuple[float, bool]] = {}
        for pair in pairs:
            for function, name, is_same_line in self._exchanged_callees(pair):
                if is_same_line:
                    self._pool.replaced.add((function, name))
                likeness = self._pool.similarity(function, name)
                if is_same_line or (likeness >= ALIKE and self._is_distinct(function, DISTINCT_WITH_A_HINT)):
                    ranks[function, name] = max(
                        (likeness, is_same_line), ranks.get((function, name), (0, False))
                    )
        for function, name in sorted(ranks, key=ranks.__getitem__, reverse=True):
            if function.is_missing:
                self._pair(function, [name], SIMILAR)

    def _exchanged_callees(self, pair: OutlinePair) -> Iterator[tuple[ProfiledFunction, str, bool]]:
        """A missing callee, a new one, and whether the line of the one now calls the other."""
        callees, caller = self._outlines.callees, pair.function
        lost = [
            (line, callees.strangers[callee], is_called)
            for line in pair.profiled.lines.values()
            for callee, is_called in line.callees.items()
            if callee in callees.strangers and callees.strangers[callee].is_missing
        ]
        if not lost or not self._pool.resemblance.is_recognisable(pair):
            return
        gained: dict[int, list[str]] = {}
        for offset, now in pair.code.lines.items():
            if names := [
                n for n in map(callees.linkage_name, sorted(now.callees)) if n in self._pool.newcomers
            ]:
                gained[offset] = names[:MAX_CANDIDATES]
        anywhere = list(dict.fromkeys(name for names in gained.values() for name in names))
        for line, function, is_called in lost:
            here = gained.get(line.offset + caller.moves.get(line.offset, 0), [])
            for name in anywhere if len(anywhere) <= MAX_CANDIDATES else here:
                # No call has vanished from code that was never optimised.
                is_sure = is_called or caller.traits & UNOPTIMISED
                if (is_sure and name in here) or not self._is_look_alike(function, name, name in here):
                    yield function, name, name in here

    def _is_look_alike(self, function: ProfiledFunction, name: str, is_same_line: bool) -> bool:
        """Of several calls that are inlined on one line, each build may keep the code of only some."""
        pool = self._pool
        if pool.base_name(function.name) == pool.base_name(name):
            return are_instances_of_one_template(function.name, name)
        if (
            is_same_line
            and self._is_distinct(function, DISTINCT_TWIN)
            and pool.similarity(function, name) >= ALIKE
        ):
            return False
        # One accessor looks like any other, and C++ has many on a line.
        return is_mangled(name) and not self._is_distinct(function, DISTINCT_WITH_A_HINT)

    def _by_base_name(self) -> None:
        """The same name with other parameters or, if few new functions have it, in another scope."""
        pool = self._pool
        functions = [
            function
            for function in pool.missing
            if not _STANDARD_LIBRARY.match(function.name)
            and (function in pool.out_of_line or self._is_distinct(function, DISTINCT_WITH_A_HINT))
        ]
        namesakes = pool.namesakes({pool.base_name(function.name) for function in functions})
        functions = [function for function in functions if pool.base_name(function.name) in namesakes]
        every = [name for names in namesakes.values() for name in names]
        for function, overloads in sharing(qualified_name, functions, every):
            # A constructor's or destructor's other variant is no successor, and looks the same.
            text = display_name(function.name)
            self._pair(function, [name for name in overloads if display_name(name) != text], SIMILAR)
        for function in functions:
            names = namesakes[pool.base_name(function.name)]
            may_have_moved = (
                function.is_missing and is_mangled(function.name) and len(names) <= MAX_CANDIDATES
            )
            if may_have_moved and self._is_distinct(function, DISTINCT_WITH_A_HINT):
                moved = [name for name in names if _scope_change(function.name, name) != _NO_CHANGE]
                self._pair(function, moved, ALIKE)

    def _by_scope(self) -> None:
        """A namespace or class that other functions show to have been renamed."""
        changes = [change for change, _ in self._scope_changes.most_common(MAX_SCOPE_CHANGES)]
        words = sorted({word for change in changes for side in change for word in side}, key=_longest_first)

        def without_scopes(name: str) -> str:
            text = display_name(name)
            for word in words:
                if word in text:
                    text = text.replace(f"{word}::", "").replace(word, "")
            return text + "".join([name[at - 1 : at + 1] for at in structor_variants(name)])

        allowed = {*changes, _NO_CHANGE}  # it may be only in the types
        for function, candidates in sharing(
            without_scopes, self._pool.missing if changes else [], self._pool.newcomers
        ):
            self._pair(function, [n for n in candidates if _scope_change(function.name, n) in allowed], 0)

    def _by_shape(self) -> None:
        """The same lines and calls under any name. Only rare features are followed."""
        pool = self._pool
        missing = {s: pool.features(s) for s in pool.missing if self._is_distinct(s, DISTINCT_ALONE)}
        holders: dict[Feature, list[str]] = {
            feature: [] for features in missing.values() for feature in features
        }
        if not missing:
            return
        for name in pool.newcomers if len(pool.newcomers) <= MAX_SHAPES else self._callers_of(holders):
            for feature in pool.resemblance.of_program(name) & holders.keys():
                holders[feature].append(name)
        for function, features in missing.items():
            votes = Counter(n for f in features if len(holders[f]) <= MAX_CANDIDATES for n in holders[f])
            candidates = sorted(votes, key=lambda name: (-votes[name], name))[:MAX_CANDIDATES]
            alike = [n for n in candidates if pool.similarity(function, n) >= ALIKE]
            self._pair(function, _without_siblings(function, alike), ALIKE)

    def _callers_of(self, features: Iterable[Feature]) -> list[str]:
        """The new functions that call one of the rare callees among `features`."""
        program = self._pool.program
        calls = Groups(program.call_callee, len(program.names))
        callers: set[int] = set()
        for callee in features:
            if isinstance(callee, str):
                row = program.names.find(self._outlines.callees.linkage_name(callee))
                if row != ABSENT and len(rows := calls.rows(row)) <= MAX_CANDIDATES**2:
                    callers.update(program.call_function[call] for call in rows)
        names = {program.name_of(function) for function in callers}
        return sorted(names & self._pool.newcomers.keys())

    def _is_distinct(self, function: ProfiledFunction, needed: int) -> bool:
        return self._pool.distinctiveness(self._pool.features(function)) >= needed

    def _pair(self, function: ProfiledFunction, candidates: list[str], least: float) -> None:
        """Adopt the closest of the candidates that are still free, if it is close enough."""
        pool = self._pool
        candidates = [name for name in candidates if name in pool.newcomers]
        if not candidates or pool.similarity(function, best := pool.closest(function, candidates)) < least:
            return
        if without_rust_hash(function.name) == without_rust_hash(best):
            pool.adopt(function, best, kinds.RUST_HASH)
        elif pool.base_name(function.name) != pool.base_name(best):
            # A new name and another language at once would be too much of a change.
            if not is_mangled(function.name) or any(map(is_mangled, pool.program.aliases.get(best, [best]))):
                pool.adopt(function, best, kinds.NAME)
        elif is_mangled(function.name) != is_mangled(best) and unique_suffix(function.name + best):
            # Clang mangles a static C function to give it one.
            has_flag = all(
                any(map(unique_suffix, side.names.dotted)) for side in (pool.profile, pool.program)
            )
            pool.adopt(function, best, kinds.LINKAGE if has_flag else kinds.UNIQUE_SUFFIX)
        else:
            pool.adopt(function, best, kinds.NAME)
            if (change := _scope_change(function.name, best)) != _NO_CHANGE:
                self._scope_changes[change] += 1


def _without_siblings(function: ProfiledFunction, names: list[str]) -> list[str]:
    """A template's instances all look alike, and the optimiser can leave no trace of one."""
    return [name for name in names if not are_instances_of_one_template(function.name, name)]


def _scope_change(old: str, new: str) -> _ScopeChange:
    before, after = scopes(old), scopes(new)
    return before - after, after - before


def _longest_first(word: str) -> tuple[int, str]:
    return -len(word), word
