"""Writes down which source a profile describes."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.api.arguments import StrPath
from samplecheck.api.inputs import Reader
from samplecheck.api.locking import LockedSource, save_lock
from samplecheck.errors import SamplecheckError
from samplecheck.files.output import require_writable_path
from samplecheck.files.runs import one_run
from samplecheck.gate.lock import require_fit, require_lines, require_unmoved
from samplecheck.history.lock_file import lock_path, read_lock
from samplecheck.model.program import Program
from samplecheck.profiles.totals import fingerprint
from samplecheck.results.findings import Findings, Status
from samplecheck.results.lock import Lock, LockResult


@one_run()
def lock(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    *,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> LockResult:
    """Write `PROFILE.lock`, from the build that was profiled and its source.

    The options mean what the flags of `samplecheck lock` do; no settings file is read.
    Bad input, a build that the profile does not fit and a source that is not the build's raise
    `SamplecheckError`, and an earlier lock stays as it is.
    """
    reader = Reader(targets, debug_file, debug_dir, arch, progress, source_root, path_map, remap)
    path = lock_path(os.fspath(profile))
    if path is None:
        raise SamplecheckError("a lock lies beside its profile", remedy="save the profile as a file first")
    require_writable_path(path, (os.fspath(profile), *reader.targets), "lock")
    parsed, program = reader.read(profile, jobs, require_lines)
    matching = reader.match_in(parsed, program)
    findings = assess(matching)
    require_fit(findings, parsed.path)
    source = LockedSource.of_a_build(matching, reader.root, reader.path_map)
    source.require_the_builds(matching)
    if (earlier := _earlier_lock(os.fspath(profile), fingerprint(parsed))) and earlier.files:
        reader.use_lock(earlier)
        require_unmoved(assess(reader.match_in(parsed, program)), path)
    made = lock_of(reader, matching, program, findings, source, path)
    if earlier and earlier.is_repaired:  # which must not forget what it has lost
        made = replace(made, revision=earlier.revision, repaired_at=made.revision)
        made = replace(made, is_repaired=True, dropped=earlier.dropped)
    save_lock(made)

    locked = [function for function in made.functions if function.file in made.files]
    return LockResult(
        reader.inputs(parsed),
        path,
        made.revision,
        made.compilers,
        len({function.file for function in locked}),
        len(locked),
        sum(function.samples.on_lines for function in made.functions),
        sum(function.samples.on_lines for function in locked),
        (*matching.warnings, *program.warnings),
    )


def lock_of(
    reader: Reader,
    matching: Matching,
    program: Program,
    findings: Findings,
    source: LockedSource,
    path: str,
    has_source: bool = True,
) -> Lock:
    """For a profile and the build that it was collected from."""
    parsed = matching.profile
    # What the optimiser has removed from this build is no loss, so it is judged once more with the lock.
    forgiven = (
        one if one.status.blamed else replace(one, status=Status.FRESH, lost_samples=0, samples_in_doubt=0)
        for one in findings.functions
    )
    files = source.files() if has_source else {}
    made = Lock(
        path, "", fingerprint(parsed), program.compilers, source.located(forgiven), files, source.revision
    )
    reader.use_lock(made)
    functions = source.located(assess(reader.match_in(parsed, program)).functions)
    return replace(made, profile_digest=parsed.digest, functions=functions)


def _earlier_lock(profile: str, fingerprint: str) -> Lock | None:
    """If it is sound, and of the same profile."""
    try:
        with one_run(is_apart=True):
            earlier = read_lock(profile)
    except SamplecheckError:
        return None
    return earlier if earlier and earlier.profile_fingerprint == fingerprint else None
