"""The call stacks of a Go profile. The compiler takes only call edges from them; the rest is evidence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from samplecheck.model.location import line_offset


class StackFunction(NamedTuple):
    name: str
    start_line: int
    file: str = ""
    """Empty where the profile has only offsets, and the start line is made up."""


class StackFrame(NamedTuple):
    function: int
    line: int


class StackLocation(NamedTuple):
    address: int
    frames: list[StackFrame]
    """The innermost comes first, and was inlined into the next."""


class CallEdge(NamedTuple):
    caller: str
    offset: int
    callee: str


@dataclass(slots=True)
class Sketch:
    """All that the stacks show of one function, at any depth, by line offset."""

    start_line: int
    file: str
    lines: set[int] = field(default_factory=set)
    calls: dict[int, set[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Stacks:
    """Functions and locations go by their ids."""

    functions: dict[int, StackFunction]
    locations: dict[int, StackLocation]
    samples: list[tuple[Sequence[int], int]]
    """The locations of each, from the innermost on, and its weight."""
    encoded: bytes = b""
    """The pprof message that they are from, for all else that it holds."""

    @cached_property
    def tops(self) -> Counter[tuple[int, ...]]:
        """The weight of the stacks that begin with these one or two locations."""
        tops: Counter[tuple[int, ...]] = Counter()
        for stack, weight in self.samples:
            if stack and weight:
                tops[tuple(stack[:2])] += weight
        return tops

    def edges(self) -> Counter[CallEdge]:
        """As `go tool preprofile` counts: a pair of frames once for each stack, and no frame with itself."""
        edges: Counter[CallEdge] = Counter()
        for top, weight in self.tops.items():
            frames = [
                (address, *self.functions[function][:2], line)
                for address, inlined in map(self.locations.__getitem__, top)
                for function, line in inlined
            ]
            for callee, caller in dict.fromkeys(pairwise(frames)):
                if callee != caller:
                    _, name, start_line, line = caller
                    edges[CallEdge(name, line - start_line, callee[1])] += weight
        return edges

    def calls(self) -> Iterator[tuple[int, int, str]]:
        """Each frame that calls, as its location and its index there, with the callee's name."""
        for number, (_, frames) in self.locations.items():
            for index, callee in enumerate(frames[:-1], 1):
                yield number, index, self.functions[callee.function].name
        links = {link for stack, weight in self.samples if weight for link in pairwise(stack)}
        for inner, outer in sorted(links):
            yield outer, 0, self.functions[self.locations[inner].frames[-1].function].name

    def calling_frames(self) -> set[tuple[StackFrame, str]]:
        return {(self.locations[at].frames[index], callee) for at, index, callee in self.calls()}

    def offset(self, frame: StackFrame) -> int:
        return line_offset(frame.line, self.functions[frame.function].start_line)

    def sketches(self) -> dict[str, Sketch]:
        found = {name: Sketch(start_line, file) for name, start_line, file in self.functions.values()}
        for frame in {frame for _, frames in self.locations.values() for frame in frames if frame.line}:
            found[self.functions[frame.function].name].lines.add(self.offset(frame))
        for frame, callee in self.calling_frames():
            if frame.line:
                calls = found[self.functions[frame.function].name].calls
                calls.setdefault(self.offset(frame), set()).add(callee)
        return found
