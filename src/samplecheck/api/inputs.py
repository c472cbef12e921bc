"""What every command does with its arguments, and how it reads its inputs."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.files.collect import kind_of
from samplecheck.files.kinds import FileKind, FileRole
from samplecheck.files.sources import Sources
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.profiles.profdata.read import require_front_end
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import read_program

StrPath = str | os.PathLike[str]


def read_inputs(
    profile: StrPath, targets: tuple[str, ...], options: ReadOptions, jobs: int, sources: Sources
) -> tuple[Profile, Program]:
    if jobs < 0:
        raise SamplecheckError(
            f"there cannot be {jobs} jobs", remedy="give 1 or more, or 0 for one on each CPU"
        )
    samples = cache(lambda: read_profile(os.fspath(profile)))
    # A bad profile is quicker to refuse than the targets are to read, and its kind says how to read them.
    if (jobs == 1 or not _is_sample_profile(os.fspath(profile))) and samples().keys.are_counters:
        return samples(), read_coverage_mappings([samples()], targets, options, sources)
    program = read_program(targets, replace(options, jobs=jobs or _usable_cpus(), meanwhile=samples))
    if samples().gcov_version:
        _warn_if_gcc_refuses(samples(), program)
    return samples(), program


def _warn_if_gcc_refuses(profile: Profile, program: Program) -> None:
    from samplecheck.profiles.lint import refused_gcov_version

    # Libraries and start-up code can come from other compilers, so go by the one that built most units.
    units = (unit for target in program.targets for unit in target.units if unit.producer)
    for major, _ in Counter(unit.gcc_major for unit in units).most_common(1):
        if major and (refusal := refused_gcov_version(profile, major)):
            profile.warnings.append(refusal)


def read_coverage_mappings(
    profiles: list[Profile], targets: tuple[str, ...], options: ReadOptions, sources: Sources
) -> Program:
    from samplecheck.programs.coverage_mapping.reader import read_mappings

    for profile in profiles:
        require_front_end(profile)
    return read_mappings(targets, options, sources)


def _is_sample_profile(path: str) -> bool:
    """Whether that is plain from its first bytes."""
    kind = kind_of(path) if os.path.isfile(path) else None  # noqa: PTH113 (it never raises)
    return bool(kind and kind.role is FileRole.PROFILE and kind not in (FileKind.PROFDATA, FileKind.PROFTEXT))


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_options(
    debug_file: StrPath | Iterable[StrPath],
    debug_dir: StrPath | Iterable[StrPath],
    arch: str | None,
    progress: Callable[[int, int], None] | None,
) -> ReadOptions:
    return ReadOptions(progress, as_paths(debug_file), as_paths(debug_dir), arch)


def as_paths(given: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in paths)


def as_patterns(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def as_targets(targets: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    paths = as_paths(targets)
    if not paths:
        raise SamplecheckError("there is no target to check", remedy="name the program or its libraries")
    return paths


def as_source_root(given: StrPath | None) -> str:
    if given is not None:
        return os.path.normpath(Path(given).absolute())
    here = Path.cwd()
    return str(next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here))
