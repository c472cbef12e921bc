"""Diagnostics: one cause, one message, one remedy. `docs/diagnostics.md` describes each code."""

from dataclasses import dataclass

# How many functions one diagnostic names.
FUNCTIONS_NAMED = 10
PROFILE_AGAIN = "collect a new profile from a build of this source"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A cause of lost or unjudged samples, or a warning about an input."""

    code: str
    """Stable, such as `source-drift`."""
    message: str
    remedy: str
    samples: int = 0
    """The samples that this cause accounts for; 0 for a plain warning."""
    functions: tuple[str, ...] = ()
    """Linkage names of the functions most affected, worst first."""
    in_doubt: bool = False
    """Whether its samples are in doubt, and not lost."""
