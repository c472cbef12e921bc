"""Makes a profile and its lock from a recording."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.recordings.counting import fill_profile
from samplecheck.api.arguments import StrPath
from samplecheck.api.inputs import Reader
from samplecheck.api.lock import lock_of
from samplecheck.api.locking import LockedSource, require_writable_paths, save_profile
from samplecheck.errors import SamplecheckError
from samplecheck.files.collect import kind_of
from samplecheck.files.kinds import FileKind
from samplecheck.files.load import display_path, recording_in
from samplecheck.files.runs import one_run
from samplecheck.gate.convert import judge_conversion
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import Program
from samplecheck.model.recording import BuildSamples, Recording
from samplecheck.model.targets import LLVM_FORMATS, Compiler, Unit
from samplecheck.profiles.compilers import needs_of_the_output
from samplecheck.profiles.perf.read import RECORD_AGAIN
from samplecheck.profiles.reader import parse_profile, read_samples
from samplecheck.profiles.writer import output_format, resolve_format, write_profile
from samplecheck.programs.elf.samples import locate_samples
from samplecheck.results.convert import ConvertResult

_NOTABLE_PERCENT = 1


@one_run()
def convert(
    recording: StrPath,
    targets: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    profile_format: str | None = None,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> ConvertResult:
    """Write a profile to `output`, and its lock beside it, from a `perf.data` of the targets.

    The options mean what the flags of `samplecheck convert` do; no settings file is read.
    Bad input, a recording of another build and too few samples raise `SamplecheckError`, and nothing
    is written.
    """
    reader = Reader(targets, debug_file, debug_dir, None, progress, source_root, path_map)
    path = os.fspath(output)
    locked = require_writable_paths(path, (os.fspath(recording), *reader.targets), "profile")
    resolve_format(Profile(), profile_format)  # it refuses an unknown one
    recorded = _read(os.fspath(recording))
    program = reader.program([], max(jobs, 0))
    samples = locate_samples(recorded, program)
    unit = _main_unit(program, samples)
    profile = _empty_profile(path, unit, profile_format)
    used, too_large = fill_profile(profile, program, samples)
    warnings = [*program.warnings, *samples.warnings]
    warnings += judge_conversion(recorded, samples, used, too_large, unit.compiler)
    content, format = list(write_profile(profile)), output_format(profile, None)[0]
    warnings += filter(None, [needs_of_the_output(profile, format, unit, reader.inputs(profile))])

    # The lock describes the file as every command will read it.
    matching = reader.match_in(parse_profile(b"".join(content), path), program)
    findings = assess(matching)
    notable = _NOTABLE_PERCENT * findings.samples.total
    warnings += (found for found in findings.diagnostics if 100 * found.samples > notable)
    source = LockedSource.of_a_build(matching, reader.root, reader.path_map)
    has_source = source.is_the_builds(matching)
    warnings += [_no_source(reader.root)] * bool(locked and not has_source)
    lock = lock_of(reader, matching, program, findings, source, locked, has_source) if locked else None
    save_profile(path, content, "profile", lock)
    return ConvertResult(
        recording=recorded.path,
        targets=reader.targets,
        output=path,
        profile_format=format,
        lock=locked,
        compiler=unit.release or None,
        event=recorded.event,
        samples=recorded.samples,
        samples_used=round(used),
        samples_outside=max(recorded.samples - round(samples.total), 0),
        functions=len(findings.functions),
        warnings=tuple(warnings),
    )


def _read(path: str) -> Recording:
    kind = kind_of(recording_in(path))
    may_be_one = kind is FileKind.PERF_DATA or not (kind or Path(path).is_dir())
    if may_be_one and isinstance(found := read_samples(path), Recording):
        return found
    cause = f"this is {kind.description}, not a perf recording" if kind else "this is not a perf recording"
    remedy = f"name the `perf.data` first, then the program; to get one, {RECORD_AGAIN}"
    raise SamplecheckError(cause, remedy=remedy, path=display_path(path))


def _main_unit(program: Program, samples: BuildSamples) -> Unit:
    """The hottest one by the compiler that built most of the sampled code."""
    units: Counter[Unit] = Counter()
    compilers: Counter[str] = Counter()
    for body, counts in samples.bodies.items():
        if unit := program.body_unit[body]:
            units[unit] += (count := round(sum(counts.values())))
            compilers[unit.release] += count * unit.is_compiled
    return max(units, key=lambda unit: (compilers[unit.release], units[unit]))


def _empty_profile(path: str, unit: Unit, asked: str | None) -> Profile:
    if unit.compiler is Compiler.GO:
        remedy = "collect a CPU profile with `runtime/pprof`"
        raise SamplecheckError("Go built the sampled code, and it takes only pprof's profiles", remedy=remedy)
    wanted = "extbinary" if unit.reads == LLVM_FORMATS else unit.reads
    if asked == "gcov":
        asked = unit.reads if unit.gcc_major else "gcov704"  # the one version that LLVM reads
    if not (asked or wanted):
        cause = "the debug information does not say that Clang, rustc or GCC built the sampled code"
        raise SamplecheckError(cause, remedy="name the format with --profile-format")
    profile = Profile(path)
    profile.format, profile.gcov_version = resolve_format(profile, asked or wanted)
    profile.keys = Keys.GCOV if profile.format == "gcov" else Keys.BASE
    return profile


def _no_source(root: str) -> Diagnostic:
    return Diagnostic(
        "source-not-found",
        f"{root} is not the source of the build, so the lock has no lines, and `diff` cannot use it",
        "run it in the source that was built, or name that with --source-root",
    )
