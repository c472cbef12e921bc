"""The library: read, analyse, gate."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from samplecheck.analysis import llvm_rules
from samplecheck.analysis.explain import explain_functions
from samplecheck.analysis.findings import assess
from samplecheck.analysis.harm import with_harm
from samplecheck.analysis.lookup import find_functions
from samplecheck.analysis.matcher import Matching, match
from samplecheck.analysis.reach.counted import counted_survey
from samplecheck.analysis.reach.evidence import Evidence, SampleEvidence
from samplecheck.analysis.reach.hits import AddressEvidence
from samplecheck.analysis.reach.survey import survey
from samplecheck.analysis.weights.blocks import Method, make_method
from samplecheck.errors import SamplecheckError
from samplecheck.gate.baseline import read_baseline
from samplecheck.gate.decision import decide, find_obstacle
from samplecheck.gate.reach import decide_reach, in_profile, make_goal
from samplecheck.gate.scope import select, select_code
from samplecheck.gate.thresholds import Percentage, make_thresholds
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.explanation import MAX_PROPAGATE_ITERATIONS, Explanation, Inference
from samplecheck.model.filekinds import MAPPING_TARGETS, FileKind, Role
from samplecheck.model.hits import AddressProfile
from samplecheck.model.inspection import ForeignFile, Inspection
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.model.reach import ReachMetric, ReachResult
from samplecheck.model.results import Findings, Metric, Rules
from samplecheck.model.verdict import CheckResult, Inputs, Scope
from samplecheck.profiles import read_profile
from samplecheck.profiles.inspection import inspect_profile, installed_gcc
from samplecheck.profiles.instrumentation import require_front_end
from samplecheck.profiles.reader import read_run
from samplecheck.profiles.remapping import read_remapping
from samplecheck.programs import ReadOptions, read_program
from samplecheck.programs.collect import kind_of
from samplecheck.programs.inspection import inspect_target
from samplecheck.programs.sources import Sources

StrPath = str | os.PathLike[str]


def check(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    *,
    min_coverage: Percentage | None = None,
    metric: Metric | str = Metric.SAMPLES,
    rules: Rules | str = Rules.DEFAULT,
    per_function: bool = False,
    baseline: StrPath | None = None,
    max_drop: Percentage | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    details: int = 0,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> CheckResult:
    """Say how much of `profile` matches the build in `targets`, and apply the gate.

    The options mean what the flags of `samplecheck check` do; no settings file is read.
    `details` is how many of the worst functions to explain, as the HTML report does.
    `progress` is called with the bytes of the targets that have been read, and their total.
    Bad input raises `SamplecheckError`. A failed gate does not: see `CheckResult.verdict`.
    """
    # What is quick to refuse comes before what is slow to read.
    thresholds = make_thresholds(
        min_coverage=min_coverage,
        metric=metric,
        rules=rules,
        per_function=per_function,
        max_drop=max_drop,
        has_baseline=baseline is not None,
    )
    if thresholds.rules is Rules.LLVM and remap is not None:
        raise SamplecheckError("--rules llvm does not apply --remap", remedy="leave out one of the two")
    target_paths = _target_paths(targets)
    earlier = None if baseline is None else read_baseline(os.fspath(baseline), thresholds.rules)
    remapping = None if remap is None else read_remapping(os.fspath(remap))
    options = _read_options(debug_file, debug_dir, arch, progress)
    root = _source_root(source_root)
    sources = Sources(root, path_map or {}, search_root=source_root is not None)
    samples, program = _read(profile, target_paths, options, jobs, sources)
    inputs = Inputs(samples.path, samples.digest, target_paths, root)
    if thresholds.rules is Rules.LLVM:
        llvm_rules.require_countable(samples, program)
    matching = match(samples, program, remapping)
    findings, scope = _assess_scope(
        matching, thresholds.rules, _patterns(include), _patterns(exclude), inputs.source_root
    )
    result = decide(with_harm(findings, matching), thresholds, inputs, scope, earlier)
    if details <= 0 or not (chosen := result.explainable[:details]):
        return result
    explained = explain_functions(matching, chosen, Method(), sources.lines, with_hosts=True)
    return replace(result, details=explained)


def explain(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    functions: str | Iterable[str] | None = None,
    *,
    inference: Inference | str = Inference.FLOW,
    max_propagate_iterations: int = MAX_PROPAGATE_ITERATIONS,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Explanation:
    """Give the records, source lines and block weights of `functions`, or of every profiled function.

    The options mean what the flags of `samplecheck explain` do. A name that the profile does not
    have raises `SamplecheckError`.
    """
    method = make_method(inference, max_propagate_iterations)
    target_paths = _target_paths(targets)
    remapping = None if remap is None else read_remapping(os.fspath(remap))
    options = _read_options(debug_file, debug_dir, arch, progress)
    root = _source_root(source_root)
    sources = Sources(root, path_map or {}, search_root=source_root is not None)
    samples, program = _read(profile, target_paths, options, 1, sources)
    inputs = Inputs(samples.path, samples.digest, target_paths, root)
    matching = match(samples, program, remapping)
    chosen = find_functions(None if functions is None else _patterns(functions), assess(matching), program)
    explained = explain_functions(matching, chosen, method, sources.lines, with_hosts=functions is not None)
    return Explanation(inputs, method.inference, explained, (*samples.warnings, *program.warnings))


def reach(
    profiles: StrPath | Iterable[StrPath],
    targets: StrPath | Iterable[StrPath],
    *,
    min_reach: Percentage | None = None,
    reach_metric: ReachMetric | str = ReachMetric.ADDRESSES,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> ReachResult:
    """Say how much of the build in `targets` one or more profiles cover, and apply the gate.

    The options mean what the flags of `samplecheck reach` do.
    Bad input raises `SamplecheckError`. A failed gate does not: see `ReachResult.verdict`.
    """
    goal = make_goal(min_reach, reach_metric)
    target_paths, root = _target_paths(targets), _source_root(source_root)
    remapping = None if remap is None else read_remapping(os.fspath(remap))
    runs = [read_run(path) for path in _paths(profiles)]
    if not runs:
        raise SamplecheckError("there is no profile", remedy="name at least one")
    options = _read_options(debug_file, debug_dir, arch, progress)
    if instrumented := _instrumented(runs):
        sources = Sources(root, path_map or {}, search_root=source_root is not None)
        program = _read_mappings(instrumented, target_paths, options, sources)
    else:
        program = read_program(target_paths, options)
    evidence: list[Evidence] = []
    counted: list[tuple[Matching, Findings]] = []
    obstacles = []
    while runs:
        run = runs.pop(0)
        if isinstance(run, AddressProfile):
            evidence.append(AddressEvidence(run, program))
            continue
        matching = match(run, program, remapping)
        findings = assess(matching)
        if instrumented:
            counted.append((matching, findings))
        else:
            evidence.append(SampleEvidence(matching, findings))
        if obstacle := find_obstacle(findings, Scope()):
            obstacles.append(in_profile(obstacle, run.path))
    choose = partial(select_code, include=_patterns(include), exclude=_patterns(exclude), root=root)
    found = counted_survey(counted, root, choose) if counted else survey(program, evidence, root, choose)
    return decide_reach(found, goal, obstacles, target_paths, root)


def inspect(
    file: StrPath,
    *,
    top: int = 10,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Inspection:
    """Say what a profile or a target is, and what it lacks.

    `top` is how many hot functions to list, 0 for all.
    A file that is missing, damaged or of an unknown kind raises `SamplecheckError`.
    """
    path = os.fspath(file)
    kind = kind_of(path)
    options = _read_options(debug_file, debug_dir, arch, progress)
    has_code = os.path.isdir(path) or (kind and kind.role is Role.TARGET)  # noqa: PTH112 (it never raises)
    if has_code or kind in MAPPING_TARGETS:
        from samplecheck.programs.coverage.reader import read_mappings

        mapped = read_mappings([path], options, Sources(_source_root(None), {}), for_inspection=True)
        if has_code:
            program = read_program([path], options, needs_debug_info=False, every_device=True)
            return inspect_target(path, kind, program, mapped)
        if mapped.instrumentation.versions:
            return inspect_target(path, kind, mapped, mapped)
    if kind and kind.role is Role.OTHER and kind not in (FileKind.TEXT, FileKind.EMPTY, FileKind.UNKNOWN):
        advice = Diagnostic("unusable-file", "samplecheck cannot use the file as it is", kind.value.remedy)
        return ForeignFile(path, kind.name.lower().replace("_", "-"), kind.description, (advice,))
    profile = read_profile(path)
    return inspect_profile(profile, top=top, gcc_major=installed_gcc() if profile.gcov_version else None)


def _read(
    profile: StrPath, targets: tuple[str, ...], options: ReadOptions, jobs: int, sources: Sources
) -> tuple[Profile, Program]:
    if jobs < 0:
        raise SamplecheckError(
            f"there cannot be {jobs} jobs", remedy="give 1 or more, or 0 for one on each CPU"
        )
    samples = cache(lambda: read_profile(os.fspath(profile)))
    # A bad profile is quicker to refuse than the targets are to read, and its kind says how to read them.
    if (jobs == 1 or not _is_sample_profile(os.fspath(profile))) and samples().keys.are_counters:
        return samples(), _read_mappings([samples()], targets, options, sources)
    program = read_program(targets, replace(options, jobs=jobs or _usable_cpus(), meanwhile=samples))
    return samples(), program


def _read_mappings(
    profiles: list[Profile], targets: tuple[str, ...], options: ReadOptions, sources: Sources
) -> Program:
    from samplecheck.programs.coverage.reader import read_mappings

    for profile in profiles:
        require_front_end(profile)
    return read_mappings(targets, options, sources)


def _instrumented(runs: list[Profile | AddressProfile]) -> list[Profile]:
    """All of them or none."""
    profiles = [run for run in runs if isinstance(run, Profile) and run.keys.are_counters]
    if 0 < len(profiles) < len(runs):
        raise SamplecheckError(
            "an instrumentation profile counts regions of source, so it does not add up with other kinds",
            remedy="run `samplecheck reach` once for each kind",
            path=profiles[0].path,
        )
    return profiles


def _is_sample_profile(path: str) -> bool:
    """Whether that is plain from its first bytes."""
    kind = kind_of(path) if os.path.isfile(path) else None  # noqa: PTH113 (it never raises)
    return bool(kind and kind.role is Role.PROFILE and kind not in (FileKind.PROFDATA, FileKind.PROFTEXT))


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read_options(
    debug_file: StrPath | Iterable[StrPath],
    debug_dir: StrPath | Iterable[StrPath],
    arch: str | None,
    progress: Callable[[int, int], None] | None,
) -> ReadOptions:
    return ReadOptions(progress, _paths(debug_file), _paths(debug_dir), arch)


def _paths(given: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in paths)


def _assess_scope(
    matching: Matching, rules: Rules, include: list[str], exclude: list[str], root: str
) -> tuple[Findings, Scope]:
    count = llvm_rules.assess if rules is Rules.LLVM else assess
    findings = count(matching)
    if not (include or exclude):
        return findings, Scope()
    # Matching has seen the whole profile, so the scope changes what is counted and never an outcome.
    selection = select(findings.functions, include, exclude, root)
    if selection.left_out:
        findings = count(matching, selection.left_out)
    return replace(findings, diagnostics=(*findings.diagnostics, *selection.warnings)), selection.scope


def _patterns(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _target_paths(targets: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    paths = _paths(targets)
    if not paths:
        raise SamplecheckError("there is no target to check", remedy="name the program or its libraries")
    return paths


def _source_root(given: StrPath | None) -> str:
    if given is not None:
        return os.path.normpath(Path(given).absolute())
    here = Path.cwd()
    return str(next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here))
