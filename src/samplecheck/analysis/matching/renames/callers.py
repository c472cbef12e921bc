"""Evidence for the rename search. Where many names share their stable part, the callers tell them apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.calls import add_unlisted_calls
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import Outline, OutlinePair
from samplecheck.analysis.matching.placement import Proposal
from samplecheck.model.location import offset_of
from samplecheck.model.names.demangling import plain_name
from samplecheck.model.program import CALLS_UNLISTED


def respelled_callees(
    comparison: Comparison,
    callers: Iterable[ProfiledFunction],
    stable: Callable[[str], str],
    wanted: set[ProfiledFunction],
) -> dict[ProfiledFunction, str]:
    """For those of `wanted` whose caller now calls another name with the same stable part, that name.

    Each that is found is a caller in turn.
    """
    outlines, binder = comparison.outlines, comparison.binder
    by_name = {outlines.callees.of_function(function): function for function in wanted}
    found: dict[ProfiledFunction, str] = {}
    calling = outlines.callers_of(wanted) if wanted else set()
    waiting = [(one, one) for one in callers if one.row in calling and one.definitions and one not in wanted]
    for caller, built in waiting:
        profiled = outlines.of_profile(caller)
        if by_name.keys().isdisjoint(profiled.calls):
            continue
        code = outlines.of_program(built)
        if built.traits & CALLS_UNLISTED:
            add_unlisted_calls(comparison, [OutlinePair(built, profiled, code, Proposal())])
        for old, new in _exchanges(profiled, code, lambda name: stable(outlines.callees.linkage_name(name))):
            function, name = by_name.get(old), outlines.callees.linkage_name(new)
            if function and function not in found and (definitions := binder.definitions(name)):
                found[function] = name
                waiting.append((function, function.with_definitions(comparison.program, definitions)))
    return {function: name for function, name in found.items() if name != function.name_in_build}


def _exchanges(profiled: Outline, code: Outline, stable: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Each callee of the profile with the one that has its place among its namesakes, which may be itself."""
    groups: defaultdict[str, tuple[dict[str, int], dict[str, int]]] = defaultdict(lambda: ({}, {}))
    for side, outline in enumerate((profiled, code)):
        for key, callee in sorted((min(keys), callee) for callee, keys in outline.calls.items() if keys):
            groups[stable(callee)][side][callee] = key
    for old, new in groups.values():
        if len(old) == len(new) == len(set(old.values())):
            yield from zip(old, new, strict=True)
            continue
        by_line = defaultdict(list)
        for callee in new:
            for key in code.calls[callee]:
                by_line[offset_of(key)].append(callee)
        for callee, key in old.items():
            near = by_line[offset_of(key)] or ([*new] if len(new) <= tuning.MAX_CANDIDATES else [])
            if callee in new and (callee in near or not by_line[offset_of(key)]):
                yield callee, callee
            elif near:
                yield (
                    callee,
                    max((key in code.calls[name], likeness(callee, name), name) for name in near)[-1],
                )


def likeness(name: str, other: str) -> float:
    """The share of their words that two names have in common. A template's instances differ in those."""
    words, others = _words(name), _words(other)
    return (words & others).total() / max((words | others).total(), 1)


@lru_cache(tuning.MAX_ROUTES)
def _words(name: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", plain_name(name)))
