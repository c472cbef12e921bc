"""The first half of the rename search: the steps that go by names, before any line is aligned."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property
from itertools import chain

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.functions import ProfiledFunction, absent_callees
from samplecheck.analysis.matching.renames.callers import likeness, respelled_callees
from samplecheck.analysis.matching.renames.library import Reshaping
from samplecheck.analysis.matching.renames.renumbering import DELETED, renumberings
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.names.languages import Needs, Volatile
from samplecheck.model.names.mangling import without_file
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.tables import ABSENT


class NameSearch:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._program, self._binder = comparison.program, comparison.binder
        self._language = comparison.binder.language
        self._missing = [f for f in comparison.functions.missing() if f.name not in self._program.imports]
        self._missing = [function for function in self._missing if not function.absence]
        self.renamed: list[ProfiledFunction] = []
        self._suspects: list[ProfiledFunction] = []
        # Those that were missing before any rename was known, and the same by their callers.
        self._absent: list[ProfiledFunction] = []
        self._callees: dict[ProfiledFunction, list[ProfiledFunction]] = {}
        # Missing functions, each with a new one that is called from its very line.
        self._replaced: set[tuple[ProfiledFunction, str]] = set()

    def adopt(self, function: ProfiledFunction, successor: str | None, cause: Cause) -> None:
        """Without a `successor`, the function keeps its code, under a new name that nobody knows yet."""
        self._comparison.proposal(function).rename = cause
        self.renamed.append(function)
        if successor is not None:
            function.define(self._program, self._binder.definitions(successor))
            self._new.pop(successor, None)

    def by_names(
        self, told: Iterable[tuple[ProfiledFunction, str]], suspects: list[ProfiledFunction]
    ) -> None:
        """The steps that come before any line is aligned. `told` are the successors that the source shows."""
        comparison = self._comparison
        self._absent = comparison.functions.missing()
        if self._absent:
            self._callees = absent_callees(comparison.profile, self._program, comparison.functions)
        for function, successor in told:
            self.adopt(function, successor, causes.NEW_NAME)
        if self._comparison.renames_by_checksum:
            return self._by_checksum()
        for function in self._still_missing() if not self._language.has_exact_names else ():
            if self._binder.definitions(source := source_name(function.name)):
                self.adopt(function, source, causes.CLONE_SUFFIX)
        self._suspects = suspects
        for part in self._language.volatile_parts(self._program.names) if self._still_missing() else ():
            self._by_volatile_part(part)
        self._by_number([*suspects, *self._comparison.functions.missing()])
        if suspects and (numbers := self._language.numbers()):
            self._by_callers_numbers(numbers)
        tagged = sum(self._comparison.proposal(one).rename is causes.ABI_TAG for one in self.renamed)
        if tagged > max(tuning.BULK_SHARE * len(self._absent), 1):
            self._by_new_library()
        return None

    def _by_volatile_part(self, part: Volatile) -> None:
        """The two names differ only in a part that the compiler derives, such as a hash."""
        # The profile can have one function under several suffixes. The first speaks for them all.
        twins: defaultdict[str, list[ProfiledFunction]] = defaultdict(list)
        for function in self._still_missing():
            if part.is_in(name := source_name(function.name)):
                twins[name].append(function)
        functions = [first for first, *_ in twins.values()]
        stable = cache(lambda name: part.stable(source_name(name)))
        if part.needs is Needs.OWN_BODY:
            functions = [function for function in functions if function in self._out_of_line]
        if not functions:
            return
        names: Iterable[str] = self._new
        if part.is_slow:
            functions, namesakes = self._namesakes(functions)
            names = chain(*namesakes.values())
        found = sharing(stable, functions, names, tuning.MAX_NAMESAKES)
        if part.needs is Needs.BULK and self._out_of_line.isdisjoint(function for function, _ in found):
            profiled = sum(function.is_profiled for function in self._comparison.functions.every)
            found = found if len(found) >= tuning.BULK_SHARE * profiled else []

        if part.needs is Needs.MOST_BODIES:
            changed = self._out_of_line.intersection(f for f, names in found if part.narrow(f.name, names))
            found = found if 2 * len(changed) > len(self._out_of_line.intersection(functions)) else []

        def take(function: ProfiledFunction, candidates: list[str]) -> None:
            if fitting := part.narrow(
                source_name(function.name), [name for name in candidates if name in self._new]
            ):
                fitting = self._comparison.resemblance.by_own_lines(function, fitting)
                successor = self._closest(function, fitting)
                for twin in twins[source_name(function.name)]:
                    self.adopt(twin, successor, part.cause)

        rivals = Counter(candidates[0] for _, candidates in found)
        unsure = {f: names for f, names in found if len(names) > 1 or rivals[names[0]] > 1}
        for function, candidates in found:
            take(function, [] if function in unsure else candidates)
        for function, name in self._respelled(stable, set(unsure)).items():
            take(function, [name])
        for function, candidates in unsure.items():
            take(function, candidates if function.is_missing else [])

    def _respelled(
        self, stable: Callable[[str], str], wanted: set[ProfiledFunction]
    ) -> dict[ProfiledFunction, str]:
        callers = [*self._suspects, *self.renamed] if wanted else []
        return respelled_callees(self._comparison, callers, cache(stable), wanted)

    def _by_callers_numbers(self, numbers: Volatile) -> None:
        """An old number can be another's now. One that its holder keeps is a different callee."""
        comparison = self._comparison
        every = comparison.functions.every
        wanted = {f for f in every if numbers.is_in(f.name) and not comparison.is_renamed(f)}
        found = self._respelled(numbers.stable, wanted)
        takers = {name: function for function, name in found.items()}
        kept = [f.name_in_build or "" for f in every if f.name_in_build in takers and f not in found]
        for name in kept:
            if taker := takers.pop(name, None):
                kept.append(taker.name_in_build or "")
        for name, function in takers.items():
            self.adopt(function, name, numbers.cause)

    def _by_new_library(self) -> None:
        """With its tags, a library changes the types and the inner scopes of its functions too."""
        base_name = self._comparison.resemblance.base_name
        for function, name in self._respelled(base_name, set(self._still_missing())).items():
            self.adopt(function, name, causes.ABI_TAG)
        reshaping = Reshaping(self._comparison, self._callees, self._new)
        callers = [caller for caller in self._callees if caller.definitions]
        for caller in callers:
            for function, name in reshaping.heirs(caller):
                if function.is_missing and name in self._new:
                    self.adopt(function, name, causes.ABI_TAG)
                    callers.append(function)
        # What is inlined may just have left no trace, but one with a body of its own is still called.
        functions, namesakes = self._namesakes([f for f in self._still_missing() if f in self._out_of_line])
        found = sharing(
            self._language.short_name, functions, chain(*namesakes.values()), tuning.MAX_NAMESAKES
        )
        ranks = {(f, name): likeness(f.name, name) for f, names in found for name in names}
        for function, name in sorted(ranks, key=ranks.__getitem__, reverse=True):
            if function.is_missing and name in self._new and ranks[function, name] >= tuning.SIMILAR:
                self.adopt(function, name, causes.ABI_TAG)

    def _by_number(self, doubted: list[ProfiledFunction]) -> None:
        """Gives lambdas and closures their new numbers, where others came or went above them."""
        for function, successor, cause in renumberings(self._comparison, doubted):
            if successor == DELETED:
                function.define(self._program, [])
            else:
                function.gap = None
                self.adopt(function, successor, cause)

    def _by_checksum(self) -> None:
        """The successor is the only new function with the same checksum and, if need be, the same name."""
        comparison, language = self._comparison, self._language

        def step(functions: list[ProfiledFunction], key: Callable[[str], str], cause: Cause) -> None:
            sides: dict[Hashable, tuple[list[ProfiledFunction], list[str]]] = defaultdict(lambda: ([], []))
            for function in functions:
                for checksum in comparison.checksums(function):
                    sides[checksum, key(function.name)][0].append(function)
            wanted = {checksum for function in functions for checksum in comparison.checksums(function)}
            for name in self._new if wanted else ():
                for checksum in wanted & comparison.checksums_in_build(name):
                    sides[checksum, key(name)][1].append(name)
            for old, new in sides.values():
                is_free = len(old) == len(new) == 1 and old[0].is_missing and new[0] in self._new
                if is_free and not language.are_instances(without_file(old[0].name), without_file(new[0])):
                    self.adopt(old[0], new[0], cause)

        step(self._still_missing(), without_file, causes.NEW_FILE)
        step(self._still_missing(), lambda name: language.base_name(without_file(name)), causes.NEW_NAME)
        step(list(filter(comparison.has_branches, self._still_missing())), lambda name: "", causes.NEW_NAME)

    def _closest(self, function: ProfiledFunction, names: list[str]) -> str:
        if len(names) == 1:
            return names[0]
        few = names[: tuning.MAX_CANDIDATES]
        return max(few, key=lambda name: self._similarity(function, name))

    def _similarity(self, function: ProfiledFunction, name: str) -> float:
        return self._comparison.resemblance.similarity(function, name, (function, name) in self._replaced)

    def _still_missing(self) -> list[ProfiledFunction]:
        self._missing = [function for function in self._missing if function.is_missing]
        return self._missing

    def _namesakes(
        self, functions: list[ProfiledFunction]
    ) -> tuple[list[ProfiledFunction], dict[str, list[str]]]:
        """Those of the functions whose base name some new function has, and those new ones by base name."""
        base_name = self._comparison.resemblance.base_name
        bases = {base_name(function.name) for function in functions}
        names: Iterable[str] = self._new if bases else ()
        if len(bases) <= tuning.MAX_NAMESAKES:
            # This is far quicker than demangling, but an operator is not spelled out in its mangled name.
            words = ["" if base.startswith("operator") else base.lstrip("~") for base in bases]
            names = (name for name in names if any(map(name.__contains__, words)))
        index: dict[str, list[str]] = {}
        for name in names:
            if (base := base_name(name)) in bases:
                index.setdefault(base, []).append(name)
        return [function for function in functions if base_name(function.name) in index], index

    @cached_property
    def _new(self) -> dict[str, int]:
        """The functions of the build that the profile has never heard of, each with its row."""
        every, texts = self._comparison.functions.every, self._program.names.texts
        claimed = {
            definition for function in every for definition in function.definitions
        } | self._binder.wrappers
        return {
            texts[name]: row for row, name in enumerate(self._program.function_name) if row not in claimed
        }

    @cached_property
    def _out_of_line(self) -> set[ProfiledFunction]:
        """Unlike inlined code, these do not vanish because the optimiser decides differently."""
        profile, functions = self._comparison.profile, self._comparison.functions
        rows = map(profile.find_top_level, range(len(profile.names)))
        return {functions.of_name(profile.instance_name[row]) for row in rows if row != ABSENT}


def sharing(
    key: Callable[[str], str],
    functions: list[ProfiledFunction],
    names: Iterable[str],
    most: int = tuning.MAX_CANDIDATES,
) -> list[tuple[ProfiledFunction, list[str]]]:
    """Each function with the first few names that have the same key, if there are any."""
    keys = {function: key(function.name) for function in functions}
    index: dict[str, list[str]] = {wanted: [] for wanted in keys.values()}
    for name in names if index else ():
        found = index.get(key(name))
        if found is not None and len(found) < most:
            found.append(name)
    return [(function, index[wanted]) for function, wanted in keys.items() if index[wanted]]
