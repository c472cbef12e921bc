"""How targets are to be read."""

from collections.abc import Callable
from dataclasses import dataclass

SYSTEM_DEBUG_DIR = "/usr/lib/debug"


@dataclass(frozen=True, slots=True)
class ReadOptions:
    progress: Callable[[int, int], None] | None = None
    """Called now and then with the bytes done and the bytes in all."""
    debug_files: tuple[str, ...] = ()
    """Separate debug files, dwz files and DWARF packages. Each must belong to one of the targets."""
    debug_dirs: tuple[str, ...] = ()
    """Where to look for those, in place of `SYSTEM_DEBUG_DIR`."""
    arch: str | None = None
    """Which code to read from files that hold it for several architectures."""
    overridden: frozenset[str] = frozenset()
    """Names whose weak definitions in objects and IR are left out, since another target has a strong one."""
    jobs: int = 1
    """How many processes may read at once."""
    meanwhile: Callable[[], object] | None = None
    """Other work for this process, which is called each time that it would only wait for its workers."""
    meanwhile_size: int = 0
    """The bytes of that work, which takes about as long as so much debug information."""
