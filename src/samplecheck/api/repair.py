"""Writes a profile that fits the new build."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from samplecheck.api.arguments import StrPath, as_paths, as_patterns, find_root
from samplecheck.api.inputs import Reader
from samplecheck.api.locking import require_writable_paths, save_profile
from samplecheck.api.predictions import Predictor
from samplecheck.api.repairing import repair_for_a_build, repair_for_the_source
from samplecheck.errors import SamplecheckError
from samplecheck.files.runs import one_run
from samplecheck.gate.decision import FATAL, Percentage, parse_percentage
from samplecheck.gate.repair import cannot_repair, failures
from samplecheck.profiles.compilers import needs_of_the_output
from samplecheck.profiles.totals import fingerprint
from samplecheck.profiles.writer import digest_of_written, output_format, storage_for, write_profile
from samplecheck.results.check import Verdict
from samplecheck.results.repair import RepairResult

_WHAT = "repaired profile"


@one_run()
def repair(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    profile_format: str | None = None,
    min_coverage: Percentage | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    since: str | None = None,
    patch: StrPath | None = None,
    lock: bool = True,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> RepairResult:
    """Move the records of `profile` to where their code is in `targets`, and write the result to `output`.

    With no targets, the profile's lock and the source say where the code is. `output` gets a lock too.
    The options mean what the flags of `samplecheck repair` do; no settings file is read.
    Bad input, another program's profile, and one that cannot be judged or written raise
    `SamplecheckError`, and nothing is written. A failed gate does not: see `RepairResult.verdict`.
    """
    minimum = parse_percentage(min_coverage, "--min-coverage")
    path, source, patterns = (
        os.fspath(output),
        os.fspath(profile),
        (as_patterns(include), as_patterns(exclude)),
    )
    locked = require_writable_paths(path, as_paths(filter(None, (profile, remap, *as_paths(targets)))), _WHAT)
    if as_paths(targets):
        reader = Reader(targets, debug_file, debug_dir, arch, progress, source_root, path_map, remap)
        reader.follow_changes(since, patch, profile, lock)
        done = repair_for_a_build(reader, source, profile_format, jobs, *patterns)
    elif since is not None or patch is not None or not lock:
        raise SamplecheckError(
            "without a target, a repair follows the lock alone",
            remedy="name the new build, or leave out --since, --patch and --no-lock",
        )
    else:
        predictor = Predictor(source, find_root(source_root), path_map or {})
        done = repair_for_the_source(predictor, profile_format, *patterns)

    before, warnings = done.before.samples, done.warnings
    done.profile.storage = storage_for(done.profile, path)
    format, compression = output_format(done.profile, profile_format)
    unread = needs_of_the_output(done.profile, format, done.unit, done.inputs)
    if unread and unread.code in FATAL and not profile_format:
        raise cannot_repair(unread, done.inputs.profile)
    reasons = failures(done.after, minimum, done.functions, done.before.diagnostics, done.inputs.profile)
    if unread and unread.code in FATAL and minimum is not None:
        reasons += (unread,)
    elif unread:
        warnings += (unread,)
    content = list(write_profile(done.profile, profile_format))
    digest, own = digest_of_written(done.profile, profile_format, content), fingerprint(done.profile)
    new = replace(done.lock, path=locked, profile_digest=digest, profile_fingerprint=own) if locked else None
    save_profile(path, content, _WHAT, new)
    in_doubt = (one for one in done.now.functions if one.samples_in_doubt)
    return RepairResult(
        verdict=Verdict.FAIL if reasons else Verdict.PASS,
        reasons=reasons,
        inputs=done.inputs,
        output=path,
        profile_format=format,
        compression=compression,
        min_coverage=minimum,
        scope=done.scope,
        before=before,
        after=done.after,
        dropped_samples=done.dropped_samples,
        functions=done.functions,
        warnings=warnings,
        lock=locked,
        in_doubt=tuple(sorted(in_doubt, key=lambda one: -one.samples_in_doubt)),
        doubts=tuple(found for found in done.now.diagnostics if found.in_doubt),
    )
