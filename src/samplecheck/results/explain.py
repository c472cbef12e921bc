"""What `explain` finds: a function's records beside its source, and its blocks and edges with weights."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import format_location, pack
from samplecheck.results.findings import FunctionResult, Inputs, Outcome


class Inference(StrEnum):
    """How the weights of all blocks and edges follow from the sampled ones."""

    FLOW = "flow"
    PROPAGATE = "propagate"


MAX_PROPAGATE_ITERATIONS = 100


class CallSite(NamedTuple):
    function: str
    offset: int
    discriminator: int


@dataclass(frozen=True, slots=True)
class Record:
    offset: int
    discriminator: int
    samples: int
    outcome: Outcome
    line: int | None
    """The line of this build that the compiler applies it to."""
    moved_to: int | None
    """The line that its code is on now, if that is another."""
    blamed: str | None
    """The caller whose change loses it, if the function itself is not to blame.

    For inlined samples it is only `a callee` or `a caller`.
    """
    calls: tuple[tuple[str, int], ...]
    """Each call target with its count."""
    inlined_at: tuple[CallSite, ...]
    """In the profiled build, outermost first."""
    callee: str | None = None
    """In a Go profile a record is one call, and the function to blame can be this one."""
    is_inlined: bool = False
    """It stands for the samples of the callees that were inlined on its line."""

    @property
    def key(self) -> str:
        return format_location(pack(self.offset, self.discriminator))


@dataclass(frozen=True, slots=True)
class WeightedBlock:
    address: int | None
    """In machine code."""
    label: str | None
    """In IR."""
    body: int
    """Counts from 0 among the function's bodies: clones, and static functions that share the name."""
    lines: tuple[int, ...]
    """The function's own lines with code here, or with a call that was inlined here."""
    sampled: int | None
    weight: int
    weight_without_drift: int
    inlined: tuple[str, ...] = ()
    """The linkage names of the callees whose code is here, each before those that it calls."""


@dataclass(frozen=True, slots=True)
class WeightedEdge:
    source: int
    target: int
    """Both are positions in the function's blocks."""
    weight: int
    weight_without_drift: int


@dataclass(frozen=True, slots=True)
class FunctionExplanation:
    result: FunctionResult
    """What `check` says about it."""
    records: tuple[Record, ...]
    """By location."""
    source: dict[int, str]
    """By line, from the function's first to the last that is mentioned. Empty if the file is not there."""
    blocks: tuple[WeightedBlock, ...]
    edges: tuple[WeightedEdge, ...]
    host: str | None
    """If the blocks are those of a copy that is inlined into another function, that function."""
    notes: tuple[str, ...]
    """Why weights are unavailable or in doubt."""
    inlined: tuple[Record, ...] = ()
    """The samples of inlined callees, as one record for each line and outcome."""

    @property
    def name(self) -> str:
        return self.result.name

    @property
    def is_distorted(self) -> bool:
        """Whether drift, in this function or in one inlined with it, changes a weight."""
        return any(block.weight != block.weight_without_drift for block in self.blocks)

    def successors(self) -> list[list[WeightedEdge]]:
        """For each block, the edges that leave it."""
        leaving: list[list[WeightedEdge]] = [[] for _ in self.blocks]
        for edge in self.edges:
            leaving[edge.source].append(edge)
        return leaving


@dataclass(frozen=True, slots=True)
class Explanation:
    """Everything that `explain` found. Each of its formats prints this."""

    inputs: Inputs
    inference: Inference
    functions: tuple[FunctionExplanation, ...]
    warnings: tuple[Diagnostic, ...]
    """About the inputs."""
