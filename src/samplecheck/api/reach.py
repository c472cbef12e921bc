"""How much of a build the profiles reach."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import Matching, match
from samplecheck.analysis.reach.addresses import AddressEvidence
from samplecheck.analysis.reach.evidence import Evidence, SampleEvidence
from samplecheck.analysis.reach.regions.survey import counted_survey
from samplecheck.analysis.reach.survey import survey
from samplecheck.api.inputs import (
    StrPath,
    as_paths,
    as_patterns,
    as_source_root,
    as_targets,
    read_coverage_mappings,
    read_options,
)
from samplecheck.errors import SamplecheckError
from samplecheck.files.sources import Sources
from samplecheck.gate.decision import find_obstacle
from samplecheck.gate.reach import decide_reach, in_profile, make_goal
from samplecheck.gate.scope import select_code
from samplecheck.gate.thresholds import Percentage
from samplecheck.model.address_profile import AddressProfile
from samplecheck.model.profile import Profile
from samplecheck.profiles.reader import read_run
from samplecheck.profiles.remapping import read_remapping
from samplecheck.programs.reader import read_program
from samplecheck.results.check import Scope
from samplecheck.results.findings import Findings
from samplecheck.results.reach import ReachMetric, ReachResult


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
    target_paths, root = as_targets(targets), as_source_root(source_root)
    remapping = None if remap is None else read_remapping(os.fspath(remap))
    runs = [read_run(path) for path in as_paths(profiles)]
    if not runs:
        raise SamplecheckError("there is no profile", remedy="name at least one")
    options = read_options(debug_file, debug_dir, arch, progress)
    if instrumented := _instrumented(runs):
        sources = Sources(root, path_map or {}, search_root=source_root is not None)
        program = read_coverage_mappings(instrumented, target_paths, options, sources)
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
    choose = partial(select_code, include=as_patterns(include), exclude=as_patterns(exclude), root=root)
    found = counted_survey(counted, root, choose) if counted else survey(program, evidence, root, choose)
    return decide_reach(found, goal, obstacles, target_paths, root)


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
