"""Weak definitions that give way to strong ones. Their code and debug information stay, but never run."""

from bisect import bisect_left
from functools import cached_property

from samplecheck.model.names.suffixes import is_part
from samplecheck.programs.elf.symbols import Symbols


class Overrides:
    def __init__(self, symbols: Symbols, strong_elsewhere: frozenset[str]) -> None:
        self._symbols = symbols
        # Those of an object that another target overrides.
        self.names = strong_elsewhere & symbols.weak
        # Where local symbols were discarded, or symbols are not at the code, live code lacks one too.
        self._marks_live_code = bool(symbols.source_files) and not symbols.has_descriptors

    def is_overridden(self, name: str, extents: list[tuple[int, int]]) -> bool:
        """Whether the function that is described at these addresses is not the one that its name leads to."""
        if extents[0][0] in self._symbols.functions or not self._marks_live_code:
            return name in self.names
        # Padding for patches may come before the symbol, and the entry need not be in the first range.
        starts = self._starts
        has_symbol = any(bisect_left(starts, start) < bisect_left(starts, end) for start, end in extents)
        return name in (self.names if has_symbol else self._addresses)

    def precedes_override(self, name: str, start: int) -> bool:
        """Of an overridden function. A linker keeps the order of its inputs."""
        return name in self.names or start < self._addresses[name]

    @cached_property
    def _starts(self) -> list[int]:
        """A cold part keeps its symbol, which is local."""
        return sorted(at for at, names in self._symbols.functions.items() if not is_part(names[0]))

    @cached_property
    def _addresses(self) -> dict[str, int]:
        return {name: address for address, names in self._symbols.functions.items() for name in names}
