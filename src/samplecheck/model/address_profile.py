"""A profile that counts addresses, as rocprof-sys writes it."""

from dataclasses import dataclass
from typing import NamedTuple


class Hit(NamedTuple):
    address: int
    count: int  # type: ignore[assignment]
    function: str | None
    """Demangled. None for an address that only the file's summary lists."""
    is_block: bool
    """It stands for the code up to the next address of the file, and not only for its own."""


@dataclass(frozen=True, slots=True)
class AddressProfile:
    path: str
    digest: str
    hits: tuple[Hit, ...]
    """By address. Those that never ran have the count 0."""
    functions: frozenset[str]
    """All that the profiled binary had."""
