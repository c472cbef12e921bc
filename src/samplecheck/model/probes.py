"""What a build with `-fpseudo-probe-for-profiling` says about its functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Descriptor(NamedTuple):
    """Numbers are the bits of unsigned 64-bit values, as in `Profile`, so they may be negative."""

    guid: int
    checksum: int
    name: str


@dataclass(slots=True)
class ProbedFunction:
    checksums: set[int] = field(default_factory=set)
    """Of its control flow. Static functions that share a name give several."""
    last_probe: int = 0
    """The highest id that the optimiser left; 0 if it left none."""
    inlined: set[tuple[int, str]] = field(default_factory=set)
    """The id of a call's probe, and the function that was inlined there."""


class Probes:
    def __init__(self) -> None:
        self.functions: dict[str, ProbedFunction] = {}
        # The checksums of weak definitions that are not the ones linked.
        self.of_defaults: dict[str, set[int]] = {}

    def add(
        self,
        descriptors: list[Descriptor],
        last_probes: Mapping[int, int],
        inlined: Iterable[tuple[int, int, int]] = (),
        overridden: frozenset[str] = frozenset(),
    ) -> None:
        """Functions are given by GUID. Each of `inlined` is a caller, a probe id and a callee."""
        names = {guid: name for guid, _, name in descriptors if name not in overridden}
        for guid, checksum, name in descriptors:
            if name in overridden:
                self.of_defaults.setdefault(name, set()).add(checksum)
                continue
            function = self.functions.setdefault(name, ProbedFunction())
            function.checksums.add(checksum)
            function.last_probe = max(function.last_probe, last_probes.get(guid, 0))
        for caller, probe, callee in inlined:
            if caller in names and callee in names:
                self.functions[names[caller]].inlined.add((probe, names[callee]))


ProbeReader = Callable[[Probes], None]
"""Adds the probes of one target. Only a profile that is keyed by probes has it called."""
