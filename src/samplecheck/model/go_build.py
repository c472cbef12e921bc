"""A Go program: what it records of its build, and the calls of each function, decoded when asked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from posixpath import dirname

from samplecheck.model.names.go import enclosing_paths

# Stands before the files of the standard library where the build does not say where they were.
GOROOT = "$GOROOT/"


def is_foreign_file(path: str) -> bool:
    """Whether the path is plainly that of the standard library, or of some version of a dependency."""
    return path.startswith(GOROOT) or (path.endswith(".go") and "@v" in dirname(path))


class CodeOrigin(StrEnum):
    MAIN = "main"
    DEPENDENCIES = "dependencies"
    STANDARD_LIBRARY = "standard_library"


@dataclass(frozen=True, slots=True)
class BuildInfo:
    """What `go version -m` prints. Other build systems than `go build` record only the version."""

    version: str
    main_path: str = ""
    """The import path of package `main`."""
    module: str = ""
    dependencies: frozenset[str] = frozenset()
    folders: dict[str, str] = field(default_factory=dict)
    """Where the dependencies are that were vendored or replaced by a folder, seen from the main module."""
    settings: dict[str, str] = field(default_factory=dict)

    def origin(self, package: str) -> CodeOrigin:
        """A package belongs to the module with the longest path that leads to it."""
        for path in enclosing_paths(package):
            if package == "main" or path == (self.module or self.main_path):
                return CodeOrigin.MAIN
            if path in self.dependencies:
                return CodeOrigin.DEPENDENCIES
        has_host = "." in package.partition("/")[0]
        return CodeOrigin.DEPENDENCIES if has_host else CodeOrigin.STANDARD_LIBRARY


class Copy:
    """The code of a function in one compiled body, by line offset."""

    __slots__ = ("calls", "lines")

    def __init__(self) -> None:
        self.lines: set[int] = set()
        # An offset, and a row of the program's functions or `ANY_CALLEE`. Inlined calls are among them.
        self.calls: set[tuple[int, int]] = set()


@dataclass(frozen=True, slots=True)
class GoBuild:
    """Functions are rows of the program's."""

    info: BuildInfo
    hosts: list[list[int]]
    """For each function, the bodies that hold a copy of it. Its own comes first."""
    copy: Callable[[int, int], Copy]
    """Takes a function and one of its hosts."""
    inlined: set[int]
    wrappers: set[int]
    """The runtime leaves these out of its stacks."""
    assembly: set[int]
    """Their only calls are their jumps, which leave no frame either."""
