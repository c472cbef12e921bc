"""What keeps `lock` from writing anything."""

from samplecheck.errors import SamplecheckError
from samplecheck.gate.doubt import find_obstacle, in_doubt
from samplecheck.model import causes
from samplecheck.model.names.demangling import plain_name
from samplecheck.model.profile import Profile
from samplecheck.results.check import Scope
from samplecheck.results.findings import Evidence, Findings, Status
from samplecheck.results.text import share_text

# A build of the profiled source by someone else, as of a profile from phones, differs by about this much.
MAX_PERCENT_MISFIT = 2
_REMEDY = (
    "give the build that was profiled; for a later one, `samplecheck repair` writes a profile and its lock"
)
OF_ANOTHER_BUILD = (
    *(causes.SOURCE_DRIFT, causes.MISSING, causes.WRONG_PROGRAM, causes.ABSOLUTE_LINES, causes.NEW_NAME),
    *(causes.RUST_HASH, causes.UNIQUE_SUFFIX, causes.LINKAGE, causes.LAMBDA, causes.CLOSURE, causes.SHAPE),
    causes.CLOSURE_COPY,
)


def require_lines(profile: Profile) -> None:
    if not profile.kind.has_lines:
        raise SamplecheckError(
            "the profile is not keyed by lines, so only a compiler can tell which changes it survives",
            remedy="build the change, and run `samplecheck check`, which is exact for it without a lock",
            path=profile.path,
        )


def require_fit(findings: Findings, path: str) -> None:
    """What the compiler never looks up is no sign of another build, and neither is what a library holds."""
    if obstacle := find_obstacle(findings, Scope(), has_threshold=True):
        raise SamplecheckError(f"cannot lock: {obstacle.message}", remedy=obstacle.remedy, path=path)
    codes, whole = {cause.code for cause in OF_ANOTHER_BUILD}, findings.samples.on_lines
    misfits = [one for one in findings.functions if one.cause in codes and one.status.blamed]
    if 100 * (lost := sum(function.lost_samples for function in misfits)) > MAX_PERCENT_MISFIT * whole:
        worst = misfits[0]
        raise SamplecheckError(
            f"cannot lock: {share_text(lost, whole)} of the samples do not fit this build; "
            f"{plain_name(worst.name)} is {worst.status} [{worst.cause}]",
            remedy=_REMEDY,
            path=path,
        )
    unseen = [one for one in findings.functions if one.status is Status.UNJUDGED and not one.line]
    if 2 * (hidden := sum(function.samples.in_doubt for function in unseen)) > whole:
        found = in_doubt(
            findings.diagnostics, f"{share_text(hidden, whole)} of the samples have no source line"
        )
        raise SamplecheckError(f"cannot lock: {found.message}", remedy=found.remedy, path=path)


def require_unmoved(findings: Findings, path: str) -> None:
    """Takes a check with the lock that the profile has already. A new one would hide what that one shows."""
    moved = [
        one for one in findings.functions if one.evidence is Evidence.SOURCE and one.status is Status.DRIFTED
    ]
    if moved:
        raise SamplecheckError(
            f"cannot lock: the profile has a lock, and by that {plain_name(moved[0].name)} has drifted since",
            remedy="run `samplecheck repair`; if the old lock is wrong, delete it first",
            path=path,
        )
