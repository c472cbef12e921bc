"""What keeps `convert` from writing a profile, and what its user should know about one."""

from collections.abc import Iterator

from samplecheck.errors import SamplecheckError
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.recording import BuildSamples, Recording
from samplecheck.model.targets import Compiler
from samplecheck.results.recent import FEWEST_SAMPLES
from samplecheck.results.text import counted, share_text

ENOUGH_SAMPLES = 3000
_NOTABLE_PERCENT = 5
_RECORD_LONGER = "record for longer, or at a higher rate with -F, while the targets are under load"


def judge_conversion(
    recording: Recording, samples: BuildSamples, used: float, too_large: list[str], compiler: Compiler
) -> Iterator[Diagnostic]:
    """`used` are the samples that the profile stands for."""
    whole = samples.total
    remedy = f"build it for x86-64 or AArch64 with {compiler.debug_flags}, and record that build"
    without = "in code that lacks debug information or a start line, or cannot be decoded"
    if not used:
        raise SamplecheckError(
            f"all samples of the targets are {without}", remedy=remedy, path=recording.path
        )
    few = f"only {counted(round(used), 'sample')} can be used"
    if used < FEWEST_SAMPLES:
        cause = f"{few}, and a profile needs {FEWEST_SAMPLES} at the very least"
        raise SamplecheckError(cause, remedy=_RECORD_LONGER, path=recording.path)
    if used < ENOUGH_SAMPLES:
        yield Diagnostic("few-samples", f"{few}; {ENOUGH_SAMPLES:,} give a better profile", _RECORD_LONGER)
    if 100 * (whole - used) > _NOTABLE_PERCENT * whole:
        message = f"{share_text(round(whole - used), round(whole))} of the targets' samples are {without}"
        yield Diagnostic("samples-left-out", message, f"{remedy}; with GCC, move the work out of lambdas")
    if too_large:
        message = f"for {counted(len(too_large), 'function')}, inference exceeds the limit on work"
        yield Diagnostic(
            "runs-not-inferred", message, "split the function", functions=tuple(too_large[:FUNCTIONS_NAMED])
        )
    if "branch-stacks" in recording.flags:
        tool = "`create_gcov`" if compiler is Compiler.GCC else "llvm-profgen"
        message = "the recording has branch stacks, which `convert` does not use"
        yield Diagnostic("branch-stacks-unused", message, f"{tool} gives a better profile from them")
