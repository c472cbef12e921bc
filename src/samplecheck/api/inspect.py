"""What a file is, and whether it is fit for use."""

import os
from collections.abc import Callable, Iterable

from samplecheck.api.arguments import StrPath
from samplecheck.files.collect import kind_of
from samplecheck.files.kinds import MAPPING_TARGETS, FileKind, FileRole
from samplecheck.files.load import recording_in
from samplecheck.files.runs import one_run
from samplecheck.model.address_profile import AddressProfile
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.recording import Recording
from samplecheck.profiles.inspection import inspect_profile, inspect_recording
from samplecheck.profiles.lint import installed_gcc_major
from samplecheck.profiles.reader import read_samples
from samplecheck.results.inspect import ForeignFile, Inspection


@one_run()
def inspect(
    file: StrPath,
    *,
    top: int = 10,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Inspection:
    """Say what a profile, a recording or a target is, and what it lacks.

    `top` is how many hot functions to list, 0 for all.
    A file that is missing, damaged or of an unknown kind raises `SamplecheckError`.
    """
    path = os.fspath(file)
    kind = kind_of(path)
    if kind_of(recording_in(path)) is FileKind.PERF_DATA:
        return _inspect_samples(path, top)
    # These take as long to import as a million samples take to read.
    from samplecheck.api.inputs import Reader
    from samplecheck.programs.inspection import inspect_target
    from samplecheck.programs.reader import read_program

    reader = Reader(path, debug_file, debug_dir, arch, progress)
    has_code = os.path.isdir(path) or (kind and kind.role is FileRole.TARGET)  # noqa: PTH112 (it never raises)
    if kind is FileKind.ELF:
        from samplecheck.programs.go.reader import read_if_go

        if program := read_if_go(path, reader.options):
            return inspect_target(path, kind, program, program)
    if has_code or kind in MAPPING_TARGETS:
        from samplecheck.programs.coverage_mapping.reader import read_mappings

        mapped = read_mappings([path], reader.options, reader.sources, for_inspection=True)
        if has_code:
            program = read_program([path], reader.options, for_inspection=True)
            return inspect_target(path, kind, program, mapped)
        if mapped.instrumentation.versions:
            return inspect_target(path, kind, mapped, mapped)
    if kind and kind.role is FileRole.OTHER and kind not in (FileKind.TEXT, FileKind.EMPTY, FileKind.UNKNOWN):
        advice = Diagnostic("unusable-file", "samplecheck cannot use the file as it is", kind.remedy)
        return ForeignFile(path, kind.name.lower().replace("_", "-"), kind.description, (advice,))
    return _inspect_samples(path, top)


def _inspect_samples(path: str, top: int) -> Inspection:
    if isinstance(profile := read_samples(path), Recording):
        return inspect_recording(profile)
    if isinstance(profile, AddressProfile):
        advice = Diagnostic("unusable-file", "no compiler reads the file", "pass it to `samplecheck reach`")
        return ForeignFile(path, "rocprof-sys", FileKind.ROCPROF_SYS.description, (advice,))
    return inspect_profile(
        profile, top=top, gcc_major=installed_gcc_major() if profile.gcov_version else None
    )
