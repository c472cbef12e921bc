"""What `samplecheck inspect` finds out about a file."""

from dataclasses import dataclass
from typing import ClassVar

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names import display_name


@dataclass(frozen=True, slots=True)
class HotFunction:
    name: str
    samples: int
    """Of its own records, over all its copies, inlined or not."""

    @property
    def display_name(self) -> str:
        return display_name(self.name)


@dataclass(frozen=True, slots=True)
class ProfileInspection:
    kind: ClassVar[str] = "profile"

    path: str
    format: str
    """`text`, `raw`, `compact`, `extbinary` or `gcov`."""
    flags: tuple[str, ...]
    """Such as `context-sensitive`, `md5` or `gzip`; `docs/profiles.md` lists them."""
    digest: str
    functions: int
    """This and the next three are as `llvm-profdata show --detailed-summary` gives them."""
    records: int
    samples: int
    hot_threshold: int
    hottest: tuple[HotFunction, ...]
    diagnostics: tuple[Diagnostic, ...]
    """The reader's warnings, then the lint."""
