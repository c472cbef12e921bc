"""Puts counts of addresses under the keys of a build, in a `Profile`."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename
from typing import TypeVar

from samplecheck.analysis.matching.keys import program_key
from samplecheck.model.code import Frame, Span, Stack
from samplecheck.model.location import (
    GCC_BASE_MASK,
    duplication_factor,
    is_probe_discriminator,
    offset_of,
    pack,
)
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import Profile, add_counts, stored
from samplecheck.model.program import (
    FLOW_SENSITIVE,
    GCC_DISCRIMINATORS,
    GCC_PACKS_DISCRIMINATORS,
    GCC_READS_LINES,
    Program,
)
from samplecheck.model.recording import BuildSamples
from samplecheck.model.tables import ABSENT

_Count = TypeVar("_Count", int, float)
_GCOV_DISCRIMINATOR_MASK = 0xFFFF
RESOLUTION = 1000
"""What one sample counts for. Periods and inference make fractions of it."""


def has_start_lines(stack: Stack) -> bool:
    """GCC does not say where a lambda starts, so no profile can name its lines, however fresh."""
    return all(frame.start_line for frame in stack)


def stacks_at(spans: Sequence[Span], counts: Mapping[int, _Count]) -> Iterator[tuple[Stack, _Count]]:
    """Each count with the inline stack of its address, if that has one."""
    starts = [span.start for span in spans]
    for address, count in counts.items():
        if (after := bisect_right(starts, address)) and address < spans[after - 1].end:
            yield spans[after - 1].stack, count


def _is_own_part(caller: Frame, callee: Frame) -> bool:
    """GCC splits a function after it has read the profile, and describes the part as inlined at its head."""
    return caller.function == callee.function and caller.line == caller.start_line == callee.start_line


class Keyer:
    """Fills a profile, one body after another. Discriminators get the form that their compiler looks up."""

    def __init__(self, profile: Profile, program: Program) -> None:
        self.profile = profile
        self._program = program
        self._traits, self._name = 0, ""
        self._instances: dict[tuple[Stack, str], int] = {}

    def begin(self, body: int, symbols: Sequence[str]) -> None:
        """GCC gives a local C++ function no linkage name, so only a symbol tells it from its overloads."""
        function = self._program.body_function[body]
        self._traits, self._name = self._program.function_traits[function], self._program.name_of(function)
        if self._traits & GCC_DISCRIMINATORS and not self._name.startswith("_Z"):
            # Of a constructor's symbols, the last in order is the one that has the body.
            self._name = max((symbol for symbol in symbols if symbol.startswith("_Z")), default=self._name)
        self._instances.clear()

    def record(self, stack: Stack, count: int = 0) -> int:
        """Adds the count to the record of this place, and gives its row."""
        return self.profile.add_record(self.instance(stack), self._key(stack[-1]), stored(count))

    def instance(self, stack: Stack) -> int:
        """That of the innermost function."""
        callers, frame = stack[:-1], stack[-1]
        if callers and self._traits & GCC_DISCRIMINATORS and _is_own_part(callers[-1], frame):
            return self.instance(callers)
        if (row := self._instances.get((callers, frame.function))) is None:
            parent, site = (self.instance(callers), self._key(callers[-1])) if callers else (ABSENT, 0)
            name = self.profile.names.add(source_name(frame.function if callers else self._name))
            if self.profile.gcov_version == "3" and frame.file.path:
                self.profile.name_files.setdefault(name, basename(frame.file.path))
            row = self.profile.add_instance(parent, site, name, 0, 0)
            self._instances[callers, frame.function] = row
        return row

    def duplication(self, frame: Frame) -> int:
        """How many runs of its line one run of an unrolled or vectorised instruction stands for."""
        bits = frame.discriminator
        has_none = self._traits & (GCC_DISCRIMINATORS | FLOW_SENSITIVE) or is_probe_discriminator(bits)
        return 1 if has_none else duplication_factor(bits)

    def add_totals(self, own: Counter[int]) -> None:
        """`own` has what each instance has without the ones that are inlined into it."""
        totals, parents = self.profile.instance_total, self.profile.instance_parent
        for row in reversed(range(len(totals))):
            totals[row] = add_counts(totals[row], stored(own[row]))
            if parents[row] != ABSENT:
                totals[parents[row]] = add_counts(totals[parents[row]], totals[row])

    def _key(self, frame: Frame) -> int:
        if not self._traits & GCC_DISCRIMINATORS:
            return program_key(frame.location, self._traits)
        mask = GCC_BASE_MASK if self._traits & GCC_PACKS_DISCRIMINATORS else _GCOV_DISCRIMINATOR_MASK
        discriminator = 0 if self._traits & GCC_READS_LINES else frame.discriminator & mask
        return pack(offset_of(frame.location), discriminator)


def sampled_profile(path: str, program: Program, samples: BuildSamples) -> Profile:
    """The samples as they fell, which measure time. A function without lines has all its own at offset 0."""
    keyer = Keyer(profile := Profile(path, "text"), program)
    for body, counts in sorted(samples.bodies.items()):
        keyer.begin(body, samples.symbols[body])
        scaled = {address: round(RESOLUTION * count) for address, count in counts.items()}
        for stack, count in stacks_at(program.bodies[body].spans(), scaled):
            if stack[-1].line and has_start_lines(stack):
                keyer.record(stack, count)
    for symbol, share in samples.undescribed.items():
        instance = profile.add_instance(ABSENT, 0, profile.names.add(symbol), 0, 0)
        profile.add_record(instance, 0, stored(round(RESOLUTION * share)))
    return profile
