"""What `convert` did."""

from dataclasses import dataclass

from samplecheck.model.diagnostics import Diagnostic


@dataclass(frozen=True, slots=True)
class ConvertResult:
    """Each report format prints this."""

    recording: str
    targets: tuple[str, ...]
    output: str
    profile_format: str
    lock: str | None
    """None if the output is a device or a pipe."""
    compiler: str | None
    """The one that built most of the sampled code, as in `gcc 12`."""
    event: str
    samples: int
    samples_used: int
    """Those in the targets' code, if that has source lines."""
    samples_outside: int
    """Those in no function of the targets, as in other libraries or the kernel."""
    functions: int
    warnings: tuple[Diagnostic, ...]
