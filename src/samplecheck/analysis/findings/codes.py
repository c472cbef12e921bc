"""The causes of loss, but for renames. `docs/diagnostics.md` describes each one."""

from collections import Counter
from typing import NamedTuple

from samplecheck.model.diagnostics import FUNCTIONS_NAMED, PROFILE_AGAIN, Diagnostic
from samplecheck.results.text import counted


class Cause(NamedTuple):
    code: str
    message: str
    """`{functions}` stands for a count such as "3 functions"."""
    remedy: str

    def diagnostic(self, samples: Counter[str]) -> Diagnostic:
        """Takes what it costs in each function."""
        message = self.message.replace("{functions}", counted(len(samples), "function"))
        worst = tuple(name for name, _ in samples.most_common(FUNCTIONS_NAMED))
        return Diagnostic(self.code, message, self.remedy, samples.total(), worst)


SOURCE_DRIFT = Cause(
    "source-drift",
    "source drift: lines or calls have moved in {functions}",
    f"run `samplecheck repair`, or {PROFILE_AGAIN}",
)
PROBE_CHECKSUM = Cause(
    "probe-checksum-changed",
    "the control flow of {functions} has changed, so the profile's probe ids mean other blocks",
    PROFILE_AGAIN,
)
HASH_CHANGED = Cause(
    "function-hash-changed",
    "the control flow of {functions} has changed, so the compiler will ignore the counts",
    PROFILE_AGAIN,
)
NO_CODE = Cause(
    "no-code",
    "some profiled lines of {functions} have no code in this build: optimised away or edited",
    "none: a point or two is normal between optimised builds",
)
MUCH_NO_CODE = NO_CODE._replace(
    remedy=f"if they were edited, {PROFILE_AGAIN}; to tell, check the LLVM IR before it is optimised"
)
MISSING = Cause(
    "missing-functions",
    "this build lacks {functions} of the profile: deleted, or optimised away without a trace",
    f"pass every program and library that the profile covers; if they are gone, {PROFILE_AGAIN}",
)
MISSING_LIBRARY = Cause(
    "missing-library",
    "the targets call {functions} of the profile but do not contain their code",
    "pass the library that defines them as a further target",
)
WRONG_PROGRAM = Cause(
    "wrong-program",
    "wrong program: the targets lack {functions}, which is nearly all that the profile sampled",
    "check that the profile was collected from this program, and pass every library that it covers",
)
ABSOLUTE_LINES = Cause(
    "absolute-lines",
    "the profile seems to give absolute line numbers for {functions}, where offsets belong",
    "subtract the number of the line that has the function's name, which is offset 0; if a tool wrote "
    "the profile, the profiled build needs `-fdebug-info-for-profiling`",
)
CALLER_OUT_OF_SCOPE = Cause(
    "caller-out-of-scope",
    "samples of {functions} were inlined into callers that changed and are out of scope",
    "collect a new profile; a check without --include and --exclude says what changed in the callers",
)
