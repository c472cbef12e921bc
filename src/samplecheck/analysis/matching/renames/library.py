"""Evidence for the rename search. A new library keeps its outer functions and reshapes those below them."""

from collections.abc import Callable, Container, Iterable, Mapping
from functools import cache
from typing import TypeVar

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.renames.callers import likeness

T = TypeVar("T")


class Reshaping:
    def __init__(
        self,
        comparison: Comparison,
        callees: Mapping[ProfiledFunction, list[ProfiledFunction]],
        new: Container[str],
    ) -> None:
        """`callees` has those that were missing, by their callers. `new` are the build's unclaimed names."""
        self._comparison, self._callees, self._new = comparison, callees, new
        self._base_name = comparison.resemblance.base_name
        self._calls = cache(lambda name: [call.callee for call in comparison.outlines.calls_of(name)])

    def heirs(self, caller: ProfiledFunction) -> list[tuple[ProfiledFunction, str]]:
        """Pairs what it reached through missing functions with what it reaches through new ones."""
        gone = _reached(caller, lambda one: [f for f in self._callees.get(one, ()) if f.is_missing])
        come = (
            _reached(caller.name_in_build or "", lambda one: filter(self._new.__contains__, self._calls(one)))
            if gone
            else []
        )
        ranks, short_name = {}, self._comparison.binder.language.short_name
        for function in gone[: tuning.MAX_NAMESAKES]:
            called = self._words(
                map(self._linkage_name, self._comparison.outlines.of_profile(function).calls)
            )
            for name in come:
                shared, is_namesake = (
                    called & self._words(self._calls(name)),
                    self._base_name(name) == self._base_name(function.name),
                )
                share = len(shared) / len(called) if len(shared) >= tuning.ENOUGH_HINTS else 0
                # Every class has its operators, and each lambda is one.
                is_named = is_namesake and (
                    bool(shared)
                    or not self._base_name(name).startswith("operator")
                    or short_name(name) == short_name(function.name)
                )
                if is_named or share >= tuning.SIMILAR:
                    ranks[function, name] = share + is_named, likeness(function.name, name)
        return sorted(ranks, key=ranks.__getitem__, reverse=True)

    def _linkage_name(self, callee: str) -> str:
        return self._comparison.outlines.callees.linkage_name(callee)

    def _words(self, names: Iterable[str]) -> set[str]:
        return set(map(self._base_name, names))


def _reached(start: T, step: Callable[[T], Iterable[T]]) -> list[T]:
    """The nearest first."""
    found, seen = [start], {start}
    for one in found:
        for following in step(one) if len(found) < tuning.MAX_ROUTES else ():
            if following not in seen:
                seen.add(following)
                found.append(following)
    return found[1:]
