"""Reads what `--recent` names, and holds it against the profile as it is and as a repair would leave it."""

from collections.abc import Iterable
from fractions import Fraction

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.comparison import MatchOptions
from samplecheck.analysis.matching.matcher import Matching, match
from samplecheck.analysis.recordings.foreseen import Evidence, foresee
from samplecheck.analysis.recordings.keys import RESOLUTION, sampled_profile
from samplecheck.analysis.repair.mending import mended
from samplecheck.analysis.repair.plan import Plan
from samplecheck.api.inputs import Reader
from samplecheck.errors import SamplecheckError
from samplecheck.gate.recent import require_same_build
from samplecheck.model.address_profile import AddressProfile
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.model.recording import Recording
from samplecheck.profiles.reader import for_a_compiler
from samplecheck.programs.elf.samples import locate_samples
from samplecheck.results.check import Scope
from samplecheck.results.findings import Findings
from samplecheck.results.recent import Recent


def compare_with_recent(
    files: Iterable[Profile | AddressProfile | Recording],
    reader: Reader,
    program: Program,
    matching: Matching,
    findings: Findings,
    scope: Scope,
) -> tuple[Recent, list[Diagnostic]]:
    """Also gives the warnings about the files."""
    evidence = []
    warnings: list[Diagnostic] = []
    for file in (one if isinstance(one, Recording) else for_a_compiler(one) for one in files):
        _require_comparable(matching.profile, file)
        if isinstance(file, Recording):
            samples = locate_samples(file, program)
            warnings += samples.warnings
            profile = sampled_profile(file.path, program, samples)
        else:
            profile = file
        # A sample shows what runs even where the compiler would not look it up.
        own = match(profile, program, MatchOptions(as_compiler=False, trusts_estimates=True))
        found = assess(own)
        left_out = reader.select(own, found, scope.include, scope.exclude).left_out
        if isinstance(file, Recording):
            evidence.append(Evidence(own, left_out, Fraction(1, RESOLUTION), True, file.samples))
        else:
            require_same_build(found, file.path)
            evidence.append(Evidence(own, left_out, Fraction(1), False, found.samples.total))
    repaired = matching
    if findings.recoverable_samples:
        repaired = match(mended(matching, Plan(matching)), program, MatchOptions(reader.remapping))
    was_repaired = bool(reader.lock and reader.lock.is_repaired)
    return foresee(program, matching, findings, repaired, evidence, was_repaired), warnings


def _require_comparable(profile: Profile, recent: Profile | Recording) -> None:
    for one in (profile, recent):
        if isinstance(one, Profile) and not one.kind.has_lines:
            cause = "--recent compares source lines, and this profile is not keyed by lines"
            raise SamplecheckError(cause, remedy="leave out --recent", path=one.path)
    is_go = profile.kind.records_are_calls
    if is_go != (isinstance(recent, Profile) and recent.kind.records_are_calls):
        wanted = "a CPU profile from `runtime/pprof`" if is_go else "a `perf.data` or a sample profile"
        cause = "Go's profiles count calls, and compare only with each other"
        raise SamplecheckError(cause, remedy=f"give --recent {wanted}", path=recent.path)
