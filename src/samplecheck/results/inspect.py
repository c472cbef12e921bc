"""What `samplecheck inspect` finds out about a file."""

from dataclasses import dataclass
from typing import ClassVar

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.targets import Compiler, DebugLevel
from samplecheck.results.findings import Named


@dataclass(frozen=True, slots=True)
class HotFunction(Named):
    name: str
    samples: int
    """Of its own records, over all its copies, inlined or not."""


@dataclass(frozen=True, slots=True)
class ProfileInspection:
    kind: ClassVar[str] = "profile"

    path: str
    format: str
    """`text`, `raw`, `compact`, `extbinary`, `gcov`, `profdata` or `proftext`."""
    flags: tuple[str, ...]
    """Such as `context-sensitive`, `md5` or `gzip`; `docs/inspect.md` lists them."""
    digest: str
    functions: int
    """This and the next three are as `llvm-profdata show --detailed-summary` gives them."""
    records: int
    samples: int
    hot_threshold: int
    hottest: tuple[HotFunction, ...]
    diagnostics: tuple[Diagnostic, ...]
    """The reader's warnings, then the lint."""

    @property
    def is_instrumented(self) -> bool:
        return self.format in ("profdata", "proftext")


@dataclass(frozen=True, slots=True)
class InspectedUnit:
    name: str
    target: str
    """The file, or the member of an archive, that it is in."""
    compiler: Compiler
    debug_level: DebugLevel
    discriminators: bool
    approximate: bool


@dataclass(frozen=True, slots=True)
class InspectedMapping:
    """LLVM's coverage mapping. Generated code is left out."""

    versions: tuple[int, ...]
    functions: int
    files: int
    """The source files that the functions start in."""
    kernels: int


@dataclass(frozen=True, slots=True)
class InspectedDevice:
    """The GPU code for one architecture, in one format."""

    architecture: str
    format: str
    """`ptx`, `cubin`, `amdgpu`, `ir` or `bitcode`."""
    debug_level: DebugLevel
    """The lowest among its units."""
    approximate: bool


@dataclass(frozen=True, slots=True)
class TargetInspection:
    """Where there is both host and device code, all but `devices` and `diagnostics` is about the host's."""

    kind: ClassVar[str] = "target"

    path: str
    format: str
    """`elf`, `mach-o`, `covmapping`, `ir`, `bitcode`, `archive`, `thin-archive`, `directory`,
    or that of device code or of its container."""
    files: int
    architectures: tuple[str, ...]
    build_id: str | None
    debug_files: tuple[str, ...]
    producers: tuple[str, ...]
    debug_level: DebugLevel
    """The lowest among the compiled units, leaving out start-up code and assembly."""
    discriminators: tuple[str, ...]
    """The schemes in use: `llvm`, `flow-sensitive`, `gcc`."""
    pseudo_probes: bool
    functions: int
    """Source functions with code, inlined or not."""
    coverage_mapping: InspectedMapping | None
    units: tuple[InspectedUnit, ...]
    devices: tuple[InspectedDevice, ...]
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, slots=True)
class RecordingInspection:
    """It names no process and no file, since a recording can hold those of a whole machine."""

    kind: ClassVar[str] = "recording"

    path: str
    format: str
    flags: tuple[str, ...]
    """Of `branch-stacks`, `call-graphs`, `compressed` and `piped`."""
    architecture: str | None
    events: dict[str, int]
    """The samples of each."""
    event: str | None
    """The one that is used. The figures below are about it."""
    samples: int
    lost: int
    processes: int
    files: int
    """Programs and libraries with samples."""
    build_ids: int
    """How many of them have one."""
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, slots=True)
class ForeignFile:
    """A file that samplecheck knows but cannot use. Its diagnostic says what to run."""

    kind: ClassVar[str] = "other"

    path: str
    format: str
    """Such as `perf-script`, `profraw` or `mach-o`."""
    description: str
    diagnostics: tuple[Diagnostic, ...]


Inspection = ProfileInspection | TargetInspection | RecordingInspection | ForeignFile
