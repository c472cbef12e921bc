"""What makes the figure less exact than it looks."""

import re
from collections.abc import Iterator

from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model import devices
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.profile import Keys
from samplecheck.model.targets import Compiler
from samplecheck.results.findings import Tally
from samplecheck.results.text import counted

# With less than this share matched by the host's code, the profile may be a device's.
HOST_PROFILE_SHARE = 0.5

_SALVAGE_FLAG = re.compile(r"-salvage-stale-profile(?:=(\w+))?")
_FLAGS = Compiler.CLANG.debug_flags
_NO_DISCRIMINATORS = Diagnostic(
    "no-discriminators",
    "the profile has discriminators, but some code has none and was matched by line alone",
    "build with `-fdebug-info-for-profiling` (Clang) for an exact check",
)
_SALVAGE = Diagnostic(
    "salvaged-by-compiler",
    "Clang's stale-profile salvage is on in this build, so it may recover some of what counts as lost here",
    "`-mllvm -report-profile-staleness` says how much it recovers",
)
_UNFIT = Diagnostic(
    "unfit-for-profiling",
    "the targets do not say where their functions start, so a converter finds no function in a recording",
    f"profile a build with {_FLAGS}",
)


def is_salvaged(matching: Matching) -> bool:
    """Whether Clang moves stale samples by itself. With pseudo-probes it does unless told not to."""
    commands = {command for target in matching.program.targets for command in target.commands()}
    settings = {
        value not in ("0", "false") for command in commands for value in _SALVAGE_FLAG.findall(command)[-1:]
    }
    return any(settings) if settings else matching.profile.keys is Keys.PROBES


def caveats(matching: Matching, totals: Totals, samples: Tally) -> Iterator[Diagnostic]:
    targets = matching.program.targets
    is_nvidia = bool(targets) and all(devices.is_nvidia(target.architecture) for target in targets)
    if samples.matched < HOST_PROFILE_SHARE * samples.total and any(t.has_device_code for t in targets):
        message = "the targets also hold GPU code, and only the host's was checked"
        yield Diagnostic("device-code-not-read", message, devices.CHOOSE_DEVICE)
    if totals.samples_matched_by_line_alone:
        gap = devices.NO_DISCRIMINATORS
        yield Diagnostic(gap.code, gap.cause, gap.remedy) if is_nvidia else _NO_DISCRIMINATORS
    if estimated := totals.estimated():
        yield Diagnostic(
            "approximate",
            f"the result is approximate for {counted(len(estimated), 'function')}: "
            "the debug information has their lines, but not where they start",
            devices.DIRECTIVES_ONLY.remedy if is_nvidia else f"build with {_FLAGS} for an exact check",
            functions=tuple(estimated[:FUNCTIONS_NAMED]),
        )
    if not samples.total and any(unit.approximate for target in targets for unit in target.units):
        yield _UNFIT
    if True in totals.drift_has_samples and is_salvaged(matching):
        yield _SALVAGE
