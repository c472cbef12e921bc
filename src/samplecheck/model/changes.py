"""What changed between two versions of the source. Paths start at the source root, and lines at 1."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

# Besides the kinds of file that a build names, code can move to these or be included from them.
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".def", ".h", ".hh", ".hpp", ".inc", ".inl", ".ipp")
# These have a say in the names of functions.
MANIFESTS = (
    *("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml"),
    *(".cargo/config.toml", ".cargo/config", "go.mod", "go.work"),
)

_STATEMENT = re.compile(r"\s*\w.*[(=]")


def statements(lines: Iterable[str]) -> set[str]:
    """The lines by which a copy is known. Comments, directives and braces are alike in unrelated files."""
    return {"".join(line.split()) for line in lines if _STATEMENT.match(line)}


class Side(IntEnum):
    OLD = 0
    NEW = 1

    @property
    def other(self) -> "Side":
        return Side(1 - self)


class Passage(NamedTuple):
    """Lines that follow each other. An empty passage lies just above `first`."""

    first: int
    lines: list[str]

    @property
    def end(self) -> int:
        return self.first + len(self.lines)


Hunk = tuple[Passage, Passage]
"""By `Side`: what was removed, and what was added in its place."""


@dataclass(frozen=True, slots=True)
class FileChange:
    paths: tuple[str | None, str | None]
    """By `Side`. None where the file does not exist."""
    hunks: list[Hunk] = field(default_factory=list)
    context: dict[int, str] = field(default_factory=dict)
    """The unchanged lines that a patch shows, by their new number."""
    is_pointer: bool = False
    """It is a link or a submodule, and a patch does not show what changes behind it."""


@dataclass(frozen=True, slots=True)
class Changes:
    files: list[FileChange]
    paths: Collection[str]
    """Files that are known to be part of the source, the changed ones among them."""
    has_file: Callable[[str], bool]
    """Whether a file is part of the source, in `paths` or not."""
    read: Callable[[str], list[str]]
    """The lines of a file in the work tree, or none."""
    is_applied: bool
    """Whether the work tree is known to be the newer version. A patch may not have been applied yet."""
    others: Collection[str] = ()
    """Changed files that are not in `files`, since they are no source. A generator may read them."""
    opaque: Collection[str] = ()
    """Submodules and links that have changed, but what lies behind them cannot be compared."""
    real: Callable[[str], str] = str
    """The file of the source that a path leads to, through any links."""
    raw: Callable[[str], bytes] | None = None
    """The bytes of a file of the newer version, if that is at hand."""


class Folder(ABC):
    """One version of the source."""

    @abstractmethod
    def has(self, path: str) -> bool: ...

    @abstractmethod
    def raw(self, path: str) -> bytes: ...

    @abstractmethod
    def lines(self, path: str) -> list[str]: ...

    @property
    @abstractmethod
    def paths(self) -> Collection[str]: ...

    def real(self, path: str) -> str:
        """The file that a path leads to, through any links."""
        return path

    def fetch(self, paths: Collection[str]) -> None:  # noqa: B027 (a disk has its files at hand)
        """Says that these will be read."""


class Place(NamedTuple):
    path: str
    line: int


class Spot(NamedTuple):
    """One edit, by the lines that it wrote or, if it only removed some, by those."""

    side: Side
    path: str
    first: int
    last: int


class Origin(NamedTuple):
    """The commit that made an edit."""

    rank: int
    """Older commits have lower ones."""
    id: str | None
    """None for what has not been committed."""
    author: str
    subject: str
