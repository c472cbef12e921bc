"""Pairs the profile's missing functions with their likely successors in the program.

The searches run from the surest evidence to the weakest. Each looks candidates up in an index and
compares only a few, so the cost is linear in the number of names.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import chain

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.analysis.matching.renames.resemblance import (
    Feature,
    Resemblance,
    distinctiveness,
    share_a_callee,
    similarity,
    similarity_after_shift,
)
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.names.demangling import (
    are_instances_of_one_template,
    base_name,
    display_name,
    qualified_name,
    scopes,
    without_rust_hash,
)
from samplecheck.model.names.mangling import (
    STRUCTOR_VARIANT,
    is_mangled,
    without_nvcc_hashes,
    without_offload_file,
    without_offload_place,
)
from samplecheck.model.names.suffixes import source_name, unique_suffix, without_unique_suffix
from samplecheck.model.program import UNOPTIMISED
from samplecheck.model.tables import ABSENT, Groups

# How many candidates one missing function is compared with.
MAX_CANDIDATES = 8
# With more new functions than this, lines alone single out none, so only shared callees are followed.
MAX_SHAPES = 1000
MAX_SCOPE_CHANGES = 8
FEW_NAMES = 64
# How similar a successor must be, by how much else speaks for the pair.
SIMILAR = 0.5
SIMILAR_AFTER_SHIFT = 0.65
ALIKE = 0.8
# Short functions resemble each other by chance. See `distinctiveness`.
DISTINCT_TWIN = 2
DISTINCT_WITH_A_HINT = 6
DISTINCT_ALONE = 14
# A new hash on this share of the profiled functions is no accident of inlining.
REHASHED_SHARE = 0.1

# Unrelated programs use different overloads from it.
_STANDARD_LIBRARY = re.compile(r"_Z(NK?)?S[a-z]")
_LINKAGE_MARK = re.compile(r"L(?=\d)|_GLOBAL__N")

_ScopeChange = tuple[frozenset[str], frozenset[str]]
"""The namespaces and classes that a name lost, and those that it gained."""
_NO_CHANGE: _ScopeChange = (frozenset(), frozenset())


class RenameFinder:
    def __init__(self, scheme: Scheme, resemblance: Resemblance) -> None:
        self._profile = scheme.profile
        self._program = program = scheme.program
        self._functions = functions = scheme.functions
        self._binder = scheme.binder
        self._outlines = scheme.outlines
        self._resemblance = resemblance
        self._missing = [s for s in functions.every if s.is_missing and s.name not in program.imports]
        self._base_name = cache(base_name)
        self._features = cache(self._resemblance.of_profile)
        self._scope_changes: Counter[_ScopeChange] = Counter()
        # Renamed functions whose calls have yet to be followed.
        self._pending: list[ProfiledFunction] = []
        # Missing functions, each with a new one that is called from its very line.
        self._replaced: set[tuple[ProfiledFunction, str]] = set()

    def by_suffix(self) -> None:
        """Names that differ only in a part that the compiler derives. No other evidence is needed."""
        for function in self._still_missing():
            if self._binder.definitions(source := source_name(function.name)):
                self._adopt(function, source, kinds.CLONE_SUFFIX)
        if self._still_missing():
            self._by_unique_suffix()
            self._by_rust_hash()
            self._by_device_id()
            self._by_spelling()
            self._by_linkage()

    def by_evidence(self, pairs: list[OutlinePair]) -> None:
        """`pairs` are of the functions that kept their names, after alignment."""
        if not self._still_missing() or not self._newcomers:
            return
        self._by_callers(pairs)
        for search in (self._by_base_name, self._by_scope, self._by_shape):
            if self._still_missing():
                search()
        # A renamed function's calls lead to further ones, and so on down.
        unexplained = len(self._still_missing())
        while self._pending and unexplained:
            callers, self._pending = self._pending, []
            self._by_callers(map(self._outlines.pair, callers))
            unexplained -= len(self._pending)

    def _by_unique_suffix(self) -> None:
        in_use = {unique_suffix(name) for name in self._program.names.texts} - {""}
        # A suffix that is still in use belongs to a file that has not moved.
        moved = [s for s in self._missing if unique_suffix(s.name) not in in_use]
        if in_use or any(unique_suffix(function.name) for function in moved):
            for function, candidates in _sharing(without_unique_suffix, moved, self._newcomers):
                self._adopt(function, self._closest(function, candidates), kinds.UNIQUE_SUFFIX)

    def _by_rust_hash(self) -> None:
        hashed = [s for s in self._still_missing() if without_rust_hash(s.name) != s.name]
        pairs = _sharing(without_rust_hash, hashed, self._newcomers)
        # The instances of a generic function differ only in their hash too, and inlining can leave
        # no trace of one.
        profiled = sum(function.is_profiled for function in self._functions.every)
        if len(pairs) >= REHASHED_SHARE * profiled or any(s in self._out_of_line for s, _ in pairs):
            for function, candidates in pairs:
                self._adopt(function, self._closest(function, candidates), kinds.RUST_HASH)

    def _by_device_id(self) -> None:
        for stable, rename in (
            (without_nvcc_hashes, kinds.MODULE_ID),
            (without_offload_file, kinds.OFFLOAD_ID),
            (without_offload_place, kinds.OFFLOAD_ID),
        ):
            unstable = [s for s in self._still_missing() if stable(s.name) != s.name]
            for function, candidates in _sharing(stable, unstable, self._newcomers):
                if free := [name for name in candidates if name in self._newcomers]:
                    self._adopt(function, self._closest(function, free), rename)

    def _by_spelling(self) -> None:
        """A name in the profile that is a demangled one, or the end of only one."""
        plain = [s for s in self._still_missing() if not is_mangled(s.name) and s in self._out_of_line]
        namesakes = self._namesakes({self._base_name(s.name) for s in plain}) if plain else {}
        for function in plain:
            names = [
                name
                for name in namesakes.get(self._base_name(function.name), [])[: MAX_CANDIDATES**2]
                if is_mangled(name) and name in self._newcomers and not unique_suffix(name)
            ]
            exact = [name for name in names if display_name(name) == function.name]
            fitting = exact or [n for n in names if f"::{qualified_name(n)}".endswith(f"::{function.name}")]
            if len(fitting) == 1:
                self._adopt(function, fitting[0], kinds.SPELLING)

    def _by_linkage(self) -> None:
        """`static` or an anonymous namespace came or went."""
        mangled = [function for function in self._still_missing() if function.name.startswith("_Z")]
        namesakes = (
            self._namesakes({self._base_name(function.name) for function in mangled}) if mangled else {}
        )
        mangled = [function for function in mangled if self._base_name(function.name) in namesakes]
        for function, candidates in _sharing(_without_linkage, mangled, chain(*namesakes.values())):
            for name in candidates:
                if (
                    function.is_missing
                    and name in self._newcomers
                    and _linkage(name) != _linkage(function.name)
                ):
                    self._adopt(function, name, kinds.LINKAGE)

    def _by_callers(self, pairs: Iterable[OutlinePair]) -> None:
        """A function that called a missing one now calls a new one. The closest pairs are made first."""
        ranks: dict[tuple[ProfiledFunction, str], tuple[float, bool]] = {}
        for pair in pairs:
            for function, name, is_same_line in self._exchanged_callees(pair):
                if is_same_line:
                    self._replaced.add((function, name))
                likeness = self._similarity(function, name)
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
        if not lost or not self._resemblance.is_recognisable(pair):
            return
        gained: dict[int, list[str]] = {}
        for offset, now in pair.code.lines.items():
            if names := [n for n in map(callees.linkage_name, sorted(now.callees)) if n in self._newcomers]:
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
        if self._base_name(function.name) == self._base_name(name):
            return are_instances_of_one_template(function.name, name)
        if (
            is_same_line
            and self._is_distinct(function, DISTINCT_TWIN)
            and self._similarity(function, name) >= ALIKE
        ):
            return False
        # One accessor looks like any other, and C++ has many on a line.
        return is_mangled(name) and not self._is_distinct(function, DISTINCT_WITH_A_HINT)

    def _by_base_name(self) -> None:
        """The same name with other parameters or, if few new functions have it, in another scope."""
        functions = [
            function
            for function in self._missing
            if not _STANDARD_LIBRARY.match(function.name)
            and (function in self._out_of_line or self._is_distinct(function, DISTINCT_WITH_A_HINT))
        ]
        namesakes = self._namesakes({self._base_name(function.name) for function in functions})
        functions = [function for function in functions if self._base_name(function.name) in namesakes]
        every = [name for names in namesakes.values() for name in names]
        for function, overloads in _sharing(qualified_name, functions, every):
            # A constructor's or destructor's other variant is no successor, and looks the same.
            text = display_name(function.name)
            self._pair(function, [name for name in overloads if display_name(name) != text], SIMILAR)
        for function in functions:
            names = namesakes[self._base_name(function.name)]
            may_have_moved = (
                function.is_missing and is_mangled(function.name) and len(names) <= MAX_CANDIDATES
            )
            if may_have_moved and self._is_distinct(function, DISTINCT_WITH_A_HINT):
                moved = [name for name in names if _scope_change(function.name, name) != _NO_CHANGE]
                self._pair(function, moved, ALIKE)

    def _namesakes(self, bases: set[str]) -> dict[str, list[str]]:
        """The new functions that have these base names."""
        names: Iterable[str] = self._newcomers
        if len(bases) <= FEW_NAMES:
            # Far quicker than demangling, but an operator is not spelled out in its mangled name.
            words = ["" if base.startswith("operator") else base.lstrip("~") for base in bases]
            names = (name for name in names if any(map(name.__contains__, words)))
        index: dict[str, list[str]] = {}
        for name in names:
            if (base := self._base_name(name)) in bases:
                index.setdefault(base, []).append(name)
        return index

    def _by_scope(self) -> None:
        """A namespace or class that other functions show to have been renamed."""
        changes = [change for change, _ in self._scope_changes.most_common(MAX_SCOPE_CHANGES)]
        words = sorted({word for change in changes for side in change for word in side}, key=_longest_first)

        def without_scopes(name: str) -> str:
            text = display_name(name)
            for word in words:
                text = text.replace(f"{word}::", "").replace(word, "")
            return text + "".join(found[0] for found in STRUCTOR_VARIANT.finditer(name))

        allowed = {*changes, _NO_CHANGE}  # it may be only in the types
        for function, candidates in _sharing(
            without_scopes, self._missing if changes else [], self._newcomers
        ):
            self._pair(function, [n for n in candidates if _scope_change(function.name, n) in allowed], 0)

    def _by_shape(self) -> None:
        """The same lines and calls under any name. Only rare features are followed."""
        missing = {s: self._features(s) for s in self._missing if self._is_distinct(s, DISTINCT_ALONE)}
        holders: dict[Feature, list[str]] = {
            feature: [] for features in missing.values() for feature in features
        }
        if not missing:
            return
        for name in self._newcomers if len(self._newcomers) <= MAX_SHAPES else self._callers_of(holders):
            for feature in self._resemblance.of_program(name) & holders.keys():
                holders[feature].append(name)
        for function, features in missing.items():
            votes = Counter(n for f in features if len(holders[f]) <= MAX_CANDIDATES for n in holders[f])
            candidates = sorted(votes, key=lambda name: (-votes[name], name))[:MAX_CANDIDATES]
            alike = [n for n in candidates if self._similarity(function, n) >= ALIKE]
            self._pair(function, _without_siblings(function, alike), ALIKE)

    def _callers_of(self, features: Iterable[Feature]) -> list[str]:
        """The new functions that call one of the rare callees among `features`."""
        program = self._program
        calls = Groups(program.call_callee, len(program.names))
        callers: set[int] = set()
        for callee in features:
            if isinstance(callee, str):
                row = program.names.find(self._outlines.callees.linkage_name(callee))
                if row != ABSENT and len(rows := calls.rows(row)) <= MAX_CANDIDATES**2:
                    callers.update(program.site_function[program.call_site[call]] for call in rows)
        names = {program.name_of(function) for function in callers}
        return sorted(names & self._newcomers.keys())

    @cached_property
    def _newcomers(self) -> dict[str, None]:
        """The functions that the profile has never heard of, in the program's order."""
        claimed = {definition for function in self._functions.every for definition in function.definitions}
        texts = self._program.names.texts
        return {texts[row]: None for f, row in enumerate(self._program.function_name) if f not in claimed}

    @cached_property
    def _out_of_line(self) -> set[ProfiledFunction]:
        """Unlike inlined code, these do not vanish because the optimiser decides differently."""
        profile = self._profile
        rows = map(profile.find_top_level, range(len(profile.names)))
        return {self._functions.of_name(profile.instance_name[row]) for row in rows if row != ABSENT}

    def _still_missing(self) -> list[ProfiledFunction]:
        self._missing = [function for function in self._missing if function.is_missing]
        return self._missing

    def _is_distinct(self, function: ProfiledFunction, needed: int) -> bool:
        return distinctiveness(self._features(function)) >= needed

    def _similarity(self, function: ProfiledFunction, name: str) -> float:
        """Some shift makes any two functions somewhat similar, so that counts only with more to go by."""
        profiled, code = self._features(function), self._resemblance.of_program(name)
        needed = ALIKE
        if (function, name) in self._replaced:
            profiled = profiled - self._resemblance.unseen(function, name)
            needed = SIMILAR_AFTER_SHIFT if share_a_callee(profiled, code) else ALIKE
        shifted = similarity_after_shift(profiled, code)
        is_sure = shifted >= needed or self._base_name(function.name) == self._base_name(name)
        return shifted if is_sure else similarity(profiled, code)

    def _closest(self, function: ProfiledFunction, candidates: list[str]) -> str:
        if len(candidates) == 1:
            return candidates[0]
        return max(candidates[:MAX_CANDIDATES], key=lambda name: self._similarity(function, name))

    def _pair(self, function: ProfiledFunction, candidates: list[str], least: float) -> None:
        """Adopt the closest of the candidates that are still free, if it is close enough."""
        candidates = [name for name in candidates if name in self._newcomers]
        if not candidates or self._similarity(function, best := self._closest(function, candidates)) < least:
            return
        if without_rust_hash(function.name) == without_rust_hash(best):
            self._adopt(function, best, kinds.RUST_HASH)
        elif self._base_name(function.name) != self._base_name(best):
            # A new name and another language at once would be too much of a change.
            if not is_mangled(function.name) or any(map(is_mangled, self._program.aliases.get(best, [best]))):
                self._adopt(function, best, kinds.NAME)
        elif is_mangled(function.name) != is_mangled(best) and unique_suffix(function.name + best):
            # Clang mangles a static C function to give it one.
            has_flag = all(
                any(map(unique_suffix, side.names.texts)) for side in (self._profile, self._program)
            )
            self._adopt(function, best, kinds.LINKAGE if has_flag else kinds.UNIQUE_SUFFIX)
        else:
            self._adopt(function, best, kinds.NAME)
            if (change := _scope_change(function.name, best)) != _NO_CHANGE:
                self._scope_changes[change] += 1

    def _adopt(self, function: ProfiledFunction, successor: str, rename: Rename) -> None:
        self._newcomers.pop(successor, None)
        self._binder.adopt(function, successor, rename)
        self._pending.append(function)


def _sharing(
    key: Callable[[str], str], functions: list[ProfiledFunction], names: Iterable[str]
) -> list[tuple[ProfiledFunction, list[str]]]:
    """Each function with the first few names that have the same key, if there are any."""
    keys = {function: key(function.name) for function in functions}
    index: dict[str, list[str]] = {wanted: [] for wanted in keys.values()}
    for name in names if index else ():
        found = index.get(key(name))
        if found is not None and len(found) < MAX_CANDIDATES:
            found.append(name)
    return [(function, index[wanted]) for function, wanted in keys.items() if index[wanted]]


def _without_linkage(name: str) -> str:
    return display_name(without_unique_suffix(name)).replace("(anonymous namespace)::", "")


def _linkage(name: str) -> list[str]:
    return _LINKAGE_MARK.findall(name)


def _without_siblings(function: ProfiledFunction, names: list[str]) -> list[str]:
    """A template's instances all look alike, and the optimiser can leave no trace of one."""
    return [name for name in names if not are_instances_of_one_template(function.name, name)]


def _scope_change(old: str, new: str) -> _ScopeChange:
    before, after = scopes(old), scopes(new)
    return before - after, after - before


def _longest_first(word: str) -> tuple[int, str]:
    return -len(word), word
