"""A Go program: what it records of its build, and the calls of each function, decoded when asked."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from enum import StrEnum
from posixpath import basename, dirname

from samplecheck.model.names.go import enclosing_paths

# Stands before the files of the standard library where the build does not say where they were.
GOROOT = "$GOROOT/"
_SYSTEMS = (
    "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows"
)
_ARCHITECTURES = "386 amd64 arm arm64 loong64 mips mipsle mips64 mips64le ppc64 ppc64le riscv64 s390x wasm"
SYSTEMS, ARCHITECTURES = frozenset(_SYSTEMS.split()), frozenset(_ARCHITECTURES.split())


def platform_of(path: str) -> list[str]:
    """The system and the architecture to which the end of its name limits a file."""
    words = basename(path).partition(".")[0].removesuffix("_test").split("_")[1:]
    architecture = [words.pop()] if words and words[-1] in ARCHITECTURES else []
    return [word for word in words[-1:] if word in SYSTEMS] + architecture


def import_path(file: str, read: Callable[[str], list[str]]) -> str | None:
    """Of the package that a file of the source is in. None if no `go.mod` stands above it."""
    parts = file.split("/")[:-1]
    for depth in range(len(parts), -1, -1):
        for words in map(str.split, read("/".join([*parts[:depth], "go.mod"]))):
            if words[1:] and words[0] == "module" and "vendor" not in parts[:depth]:
                below = "/".join(parts[depth:])
                whole = "/".join([words[1].strip('"'), *parts[depth:]])
                return below.removeprefix("vendor/") if below.startswith("vendor/") else whole
    return None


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

    def reached(self, callee: int) -> Set[int]:
        """The callee, and all that it passes a call on to without leaving a frame on the stack."""
        seen, waiting = {callee}, [callee]
        while waiting:
            if (function := waiting.pop()) in self.wrappers or function in self.assembly:
                further = {row for _, row in self.copy(function, self.hosts[function][0]).calls} - seen
                seen |= further
                waiting += further
        return seen
