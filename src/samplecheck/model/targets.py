"""What a target is made of, and what its debug information can tell."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import PurePosixPath
from posixpath import join, normpath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from samplecheck.model.go_build import GoBuild


class SourceFile(NamedTuple):
    path: str
    """As the compiler was given it; relative paths start at `directory`."""
    directory: str


class SummedFile(SourceFile):
    """One of which the debug information has the MD5 too. It equals the same file without."""

    checksum = ""


def source_file(path: str, directory: str, checksum: str) -> SourceFile:
    if not checksum.strip("0"):
        return SourceFile(path, directory)
    file = SummedFile(path, directory)
    file.checksum = checksum
    return file


def checksum_of(file: SourceFile) -> str:
    return file.checksum if isinstance(file, SummedFile) else ""


NO_FILE = SourceFile("", "")
LLVM_FORMATS = "llvm"
_FIRST_GCC_WITH_GCOV_2 = 12
_FIRST_GCC_WITH_GCOV_3 = 16


class Compiler(StrEnum):
    CLANG = "clang"
    GCC = "gcc"
    RUSTC = "rustc"
    NVCC = "nvcc"
    GO = "go"
    ASSEMBLER = "assembler"
    UNKNOWN = "unknown"

    @classmethod
    def from_producer(cls, producer: str) -> "Compiler":
        if "rustc" in producer:
            return cls.RUSTC
        if "clang" in producer.lower():
            return cls.CLANG
        if producer.startswith(("lgenfe:", "Cuda compilation tools")):
            return cls.NVCC
        if producer.startswith("Go cmd/compile"):
            return cls.GO
        if producer.startswith("GNU AS"):
            return cls.ASSEMBLER
        return cls.GCC if producer.startswith(("GNU ", "GCC: ")) else cls.UNKNOWN

    @property
    def debug_flags(self) -> str:
        """How to get the debug information that a sample profile needs."""
        match self:
            case Compiler.CLANG:
                return "`-g -fdebug-info-for-profiling`"
            case Compiler.GCC | Compiler.ASSEMBLER:
                return "`-g`"
            case Compiler.RUSTC:
                return "`-C debuginfo=1 -Z debug-info-for-profiling`"
        return "`-g` (GCC) or `-g -fdebug-info-for-profiling` (Clang)"


class DebugLevel(StrEnum):
    """From least to most."""

    NONE = "none"
    LINE_DIRECTIVES_ONLY = "line-directives-only"
    LINE_TABLES_ONLY = "line-tables-only"
    FULL = "full"


@dataclass(frozen=True, slots=True)
class Gap:
    """Why a function that is in a target cannot be judged. Functions with one cause share one gap."""

    code: str
    cause: str
    remedy: str


FOLDED = Gap(
    "folded-functions",
    "they share their code with another function, and the debug information describes only that one",
    "check a build without identical code folding (`--icf=none`, no `-fmerge-functions`, and `-fno-ipa-icf` "
    "for GCC), or unoptimised LLVM IR",
)


def gcov_version_of(gcc_major: int) -> int:
    """Each GCC reads exactly one."""
    return 1 + (gcc_major >= _FIRST_GCC_WITH_GCOV_2) + (gcc_major >= _FIRST_GCC_WITH_GCOV_3)


@dataclass(frozen=True, slots=True)
class Unit:
    """A compile unit, or a module of IR."""

    name: str
    producer: str
    compiler: Compiler
    debug_level: DebugLevel
    has_discriminators: bool
    approximate: bool = False
    """It does not say where its functions start."""
    directory: str = ""
    """Where the compiler ran."""

    @property
    def is_compiled(self) -> bool:
        return self.compiler is not Compiler.ASSEMBLER

    @property
    def gcc_major(self) -> int | None:
        found = re.search(r" (\d+)\.\d+\.\d+", self.producer) if self.compiler is Compiler.GCC else None
        return int(found[1]) if found else None

    @property
    def clang_major(self) -> int | None:
        found = re.search(r"clang version (\d+)", self.producer) if self.compiler is Compiler.CLANG else None
        return int(found[1]) if found else None

    @property
    def release(self) -> str:
        """Its compiler and as much of the version as decides which line code gets, as in `clang 19`."""
        found = re.search(r"(?:rustc version |go)(\d+\.\d+)", self.producer)
        version = found[1] if found else self.gcc_major or self.clang_major
        return f"{self.compiler} {version}" if version else ""

    @classmethod
    def of_release(cls, release: str) -> "Unit | None":
        """A stand-in, which tells what that compiler reads."""
        name, _, version = release.partition(" ")
        if name not in (Compiler.CLANG, Compiler.GCC, Compiler.RUSTC):
            return None
        return cls(
            "", f"{name} version {version}.0.0", Compiler(name), DebugLevel.FULL, has_discriminators=True
        )

    @property
    def reads(self) -> str | None:
        """The sample profiles that its compiler takes: one version of gcov, as in `gcov2`, or LLVM's."""
        if major := self.gcc_major:
            return f"gcov{gcov_version_of(major)}"
        return LLVM_FORMATS if self.compiler in (Compiler.CLANG, Compiler.RUSTC) else None

    @property
    def is_described(self) -> bool:
        return self.debug_level is not DebugLevel.NONE


class LoaderMarks(NamedTuple):
    """What a module of IR shows of the profile loader."""

    summary: str | None
    """The totals of the sample profile that it loaded, in words."""
    is_awaited: bool
    """The front end was given a sample profile, and has marked the functions for it."""
    is_past: bool
    """Later passes have run."""


@dataclass(slots=True)
class Target:
    """One file with code, or one member of an archive."""

    path: str
    kind: str
    architecture: str
    build_id: str | None = None
    units: list[Unit] = field(default_factory=list)
    debug_files: list[str] = field(default_factory=list)
    """The other files that its debug information came from."""
    unreadable: list[Gap] = field(default_factory=list)
    """Debug information that it should have, but that is damaged or was not found."""
    flow_sensitive: bool = False
    has_device_code: bool = False
    """It is a host's, and there is GPU code in it or beside it."""
    recorded_commands: list[str] = field(default_factory=list)
    loader_marks: LoaderMarks | None = None
    go: "GoBuild | None" = None
    """Set if it was read for a Go profile, and then it is the only target."""

    def commands(self) -> list[str]:
        """The command lines that the build recorded, among other text. DWARF has them in its producers."""
        return [*self.recorded_commands, *(unit.producer for unit in self.units)]


def whole_path(file: str, directory: str | None) -> str:
    return normpath(join(directory or "", file))


def source_path(file: str, directory: str | None, root: str) -> str:
    """Where a source file is: relative to `root` if it lies below it, else as the compiler saw it."""
    path = PurePosixPath(whole_path(file, directory))
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
