"""A lambda is named by its number in its function, so a new one takes the name of the next."""

import re
from collections import defaultdict
from functools import cache
from itertools import product

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.similarity import similarity
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.names.demangling import base_name

# A lambda's type is `3$_0`, `3$_1`, ... or, with its parameters, `UliE_`, `UliE0_`, ...
_CALL_OPERATOR = re.compile(
    r"_ZZ(?P<scope>.+)ENK?(?P<type>\d\$_(?P<local>\d+)|(?P<stem>Ul.*E)(?P<number>\d*)_)cl"
)
MAX_STEP = 3
MAX_LAMBDAS = 64
# Each renumbered lambda must be this similar to its new self, and all together this much more than before.
LEAST_SIMILARITY = 0.6
LEAST_GAIN = 0.25

_Family = tuple[str, str | None]
"""The function around some lambdas that are numbered together, and their parameters if those matter."""


def follow_renumbered_lambdas(
    scheme: Scheme, resemblance: Resemblance, suspects: list[ProfiledFunction]
) -> None:
    missing = scheme.functions.missing()
    doubted = {found[0] for function in suspects + missing if (found := _parse(function.name))}
    if not doubted:
        return
    profiled: defaultdict[_Family, dict[int, ProfiledFunction]] = defaultdict(dict)
    for function in scheme.functions.every:
        if (
            function.is_profiled
            and not function.rename
            and (found := _parse(function.name))
            and found[0] in doubted
        ):
            profiled[found[0]].setdefault(found[1], function)
    for family, lambdas in profiled.items():
        if len(lambdas) <= MAX_LAMBDAS and (numbers := _renumbering(scheme, resemblance, family, lambdas)):
            _rename(scheme, family, numbers)


def _parse(name: str) -> tuple[_Family, int] | None:
    found = _CALL_OPERATOR.match(name) if name.startswith("_ZZ") else None
    if not found:
        return None
    number = int(found["local"]) if found["local"] else int(found["number"] or -1) + 1
    return (found["scope"], found["stem"]), number


def _type(family: _Family, number: int) -> str:
    stem = family[1]
    return f"{stem}{number - 1 if number else ''}_" if stem else f"{len(str(number)) + 2}$_{number}"


def _respelled(name: str, family: _Family, numbers: dict[int, int]) -> str:
    types = {_type(family, old): _type(family, new) for old, new in numbers.items()}
    return re.sub("|".join(map(re.escape, types)), lambda found: types[found[0]], name)


def _renumbering(
    scheme: Scheme, resemblance: Resemblance, family: _Family, lambdas: dict[int, ProfiledFunction]
) -> dict[int, int]:
    """From some lambda on, all numbers go up or down by one step. Empty if that explains nothing."""

    @cache
    def fit(number: int, step: int) -> float:
        name = _respelled(lambdas[number].name, family, {number: number + step})
        if number + step < 0 or not scheme.binder.definitions(name):
            return 0
        return similarity(resemblance.of_profile(lambdas[number]), resemblance.of_program(name))

    best, most = {}, LEAST_GAIN
    for first, step in product(sorted(lambdas), range(-MAX_STEP, MAX_STEP + 1)):
        moved = [number for number in lambdas if number >= first]
        gain = sum(fit(number, step) - fit(number, 0) for number in moved)
        if gain > most and all(fit(number, step) >= LEAST_SIMILARITY for number in moved):
            best, most = {number: number + step for number in moved}, gain
    return best


def _rename(scheme: Scheme, family: _Family, numbers: dict[int, int]) -> None:
    """The lambdas themselves, and every template that is instantiated with one."""
    # Elsewhere the scope is spelled with other back references, but its last identifier is the same.
    base = base_name(f"_Z{family[0]}")
    word = f"{len(base)}{base}" if base.isidentifier() and base in family[0] else family[0]
    for function in scheme.functions.every:
        if word in function.name and not function.rename:
            successor = _respelled(function.name, family, numbers)
            if successor != function.name and scheme.binder.definitions(successor):
                scheme.binder.adopt(function, successor, kinds.LAMBDA)
