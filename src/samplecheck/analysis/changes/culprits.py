"""Gives each displaced sample to one edit, and so to one commit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from samplecheck.analysis.changes.function import Step
from samplecheck.model.changes import Origin, Spot
from samplecheck.results.history import Commit, Edit

FindOrigins = Callable[[Iterable[Spot]], dict[Spot, Origin]]
"""Takes the costliest first."""


class Displacement(NamedTuple):
    function: str
    steps: tuple[Step, ...]
    """Any one of them would be enough."""
    samples: int


def blame(
    displacements: Iterable[Displacement], find_origins: FindOrigins
) -> tuple[tuple[Edit, ...], tuple[Commit, ...]]:
    chains: defaultdict[tuple[Step, ...], Counter[str]] = defaultdict(Counter)
    for function, steps, samples in displacements:
        if steps and samples:
            chains[steps][function] += samples
    ordered = sorted(chains, key=lambda steps: (-chains[steps].total(), steps))
    origins = find_origins(dict.fromkeys(step.spot for steps in ordered for step in steps))

    def age(step: Step) -> tuple[bool, int]:
        origin = origins.get(step.spot)
        return origin is None, origin.rank if origin else 0

    costs: defaultdict[Step, Counter[str]] = defaultdict(Counter)
    for steps in ordered:
        costs[min(steps, key=age)].update(chains[steps])
    edits = []
    commits: Counter[Origin] = Counter()
    for step, functions in costs.items():
        origin, samples = origins.get(step.spot), functions.total()
        worst = min(functions, key=lambda name: (-functions[name], name))
        edits.append(Edit(*step.place, worst, step.lines, step.changes_code, samples, origin and origin.id))
        commits.update({origin: samples} if origin else {})
    edits.sort(key=lambda edit: (-edit.samples, edit.file, edit.line))
    return tuple(edits), tuple(
        Commit(o.id, o.author, o.subject, samples) for o, samples in commits.most_common()
    )
