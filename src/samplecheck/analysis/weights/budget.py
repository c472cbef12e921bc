"""Bounds the work of inference. It counts sizes and not time, so every run leaves out the same weights."""

from dataclasses import dataclass

from samplecheck.errors import SamplecheckError
from samplecheck.model.code import Cfg

MAX_SIZE = 150_000
MAX_STEPS_TOGETHER = 100_000_000
MAX_STEPS_ALONE = 250_000_000


class TooLarge(SamplecheckError):
    def __init__(self, cause: str, is_shared: bool) -> None:
        remedy = "`samplecheck explain` has more room for one function" if is_shared else "split the function"
        super().__init__(cause, remedy=remedy)


@dataclass(slots=True)
class Budget:
    """What is refused costs nothing, so a smaller graph may still fit afterwards."""

    size: int = MAX_SIZE
    """Blocks and edges."""
    steps: int = MAX_STEPS_TOGETHER
    """Nodes times edges of what goes to an algorithm whose time can grow with that product."""
    is_shared: bool = True
    """All inferences draw on it. Otherwise each may use the whole."""

    @classmethod
    def for_each(cls) -> "Budget":
        return cls(steps=MAX_STEPS_ALONE, is_shared=False)

    def take_graph(self, cfg: Cfg) -> None:
        blocks, edges = len(cfg.blocks), sum(len(block.successors) for block in cfg.blocks)
        if blocks + edges > self.size:
            raise self._refusal(f"its {blocks:,} blocks and {edges:,} edges")
        if self.is_shared:
            self.size -= blocks + edges

    def take_network(self, nodes: int, edges: int) -> None:
        if nodes * edges > self.steps:
            raise self._refusal("its branches")
        if self.is_shared:
            self.steps -= nodes * edges

    def _refusal(self, subject: str) -> TooLarge:
        limit = "what is left of the limit on work" if self.is_shared else "the limit on work"
        return TooLarge(f"{subject} exceed {limit}", self.is_shared)
