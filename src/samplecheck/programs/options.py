"""How targets are to be read."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    progress: Callable[[int, int], None] | None = None
    """Called now and then with the bytes done and the bytes in all."""
