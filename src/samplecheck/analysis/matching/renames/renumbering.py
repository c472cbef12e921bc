"""Evidence for the rename search. Lambdas and closures are numbered, so a new one renames the next."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.names.languages import Series

DELETED = ""
"""Stands for the successor of a function that is gone, and whose name another has taken."""

_Holders = dict[int, tuple[float, int]]
"""By each new number, how well the function that takes it fits there, and that function's old number."""


def renumberings(
    comparison: Comparison, doubted: list[ProfiledFunction]
) -> Iterator[tuple[ProfiledFunction, str, Cause]]:
    """Each function whose name changes in the series of these, with its successor and the cause.

    Outer series come first, and each answer must be acted on at once, since inner names build on it.
    """
    language, every = comparison.binder.language, comparison.functions.every
    wanted = {found[0] for function in doubted if (found := language.numbered(function.name))}
    members: defaultdict[Series, dict[int, ProfiledFunction]] = defaultdict(dict)
    for function in every if wanted else ():
        found = language.numbered(function.name)
        if found and comparison.has_steady_name(function) and not comparison.is_renamed(function):
            members[found[0]].setdefault(found[1], function)
    for series in sorted(members, key=lambda series: (len(series.outer), series)):
        around, functions = comparison.function_named(series.outer), members[series]
        outer = around.name_in_build if around and comparison.is_renamed(around) else None
        if (outer is None and series not in wanted) or len(functions) > tuning.MAX_SERIES:
            continue
        renumbered = partial(language.renumbered, series=series, outer=outer or series.outer)
        numbers = _new_numbers(sorted(functions), partial(_fit, comparison, functions, renumbered))
        cause = causes.NEW_NAME if outer else language.renumbering
        if outer or any(numbers.get(number) != number for number in functions):
            yield from ((functions[number], DELETED, cause) for number in functions.keys() - numbers.keys())
            mark = language.mark(series)
            for function in every:
                if mark in function.name and not comparison.is_renamed(function):
                    successor = renumbered(function.name, numbers=numbers)
                    if successor != function.name and comparison.binder.definitions(successor):
                        yield function, successor, cause


def _fit(
    comparison: Comparison,
    functions: dict[int, ProfiledFunction],
    renumbered: Callable[..., str],
    old: int,
    new: int,
) -> float:
    name = renumbered(functions[old].name, numbers={old: new}) if new >= 0 else ""
    return (
        comparison.resemblance.as_renumbered(functions[old], name)
        if comparison.binder.definitions(name)
        else 0
    )


def _new_numbers(numbers: list[int], fit: Callable[[int, int], float]) -> dict[int, int]:
    """The numbers that fit best. Neighbours move by the same step, so each change of the step has a cost.

    Of two functions that come to one number, the worse fit was deleted, and is left out.
    """
    # By the step of the last function so far: the best score, and who holds which number with it.
    paths: dict[int, tuple[float, _Holders]] = {0: (0, {})}
    for old in numbers:
        extended: dict[int, tuple[float, _Holders]] = {}
        for step in sorted(range(-tuning.LARGEST_RENUMBERING, tuning.LARGEST_RENUMBERING + 1), key=abs):
            new, worth = old + step, fit(old, old + step)
            if step and worth < tuning.SIMILAR_WHEN_RENUMBERED:
                continue
            options = []
            for last, (score, holders) in paths.items():
                gain = max(worth - holders[new][0], 0) if new in holders else worth
                options.append((score + gain - tuning.GAIN_OF_A_RENUMBERING * (step != last), holders))
            score, holders = max(options, key=lambda option: option[0])
            extended[step] = (
                score,
                holders if new in holders and holders[new][0] >= worth else holders | {new: (worth, old)},
            )
        paths = extended
    _, holders = max(paths.values(), key=lambda path: path[0])
    return {old: new for new, (_, old) in holders.items()}
