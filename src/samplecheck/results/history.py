"""What the source's history says about a loss."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True, slots=True)
class Edit:
    """A change of the source that costs samples."""

    file: str
    """From the source root."""
    line: int
    """In the newer source."""
    function: str
    """The linkage name of the function that loses most by it."""
    lines: int
    """How many it adds, less those that it removes."""
    changes_code: bool
    """False for comments and blank lines."""
    samples: int
    """Those that it displaces. Where several edits displace a line, the oldest answers for it."""
    commit: str | None


@dataclass(frozen=True, slots=True)
class Commit:
    id: str | None
    """None for the changes that are not committed."""
    author: str
    subject: str
    samples: int
    """Those of its edits."""


@dataclass(frozen=True)
class History:
    since: str | None
    patch: str | None
    edits: tuple[Edit, ...]
    commits: tuple[Commit, ...]
    """Both have the costliest first. A patch has no commits."""
    samples_outside: int = 0
    """Those that match in functions for which the changes were not used."""

    @cached_property
    def edits_by_function(self) -> dict[str, list[Edit]]:
        found: dict[str, list[Edit]] = {}
        for edit in self.edits:
            found.setdefault(edit.function, []).append(edit)
        return found
