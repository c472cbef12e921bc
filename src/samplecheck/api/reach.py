"""How much of a build the profiles reach."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.reach.evidence import AddressEvidence, Evidence, SampleEvidence
from samplecheck.analysis.reach.regions import RegionSurveyor
from samplecheck.analysis.reach.survey import survey
from samplecheck.api.arguments import StrPath, as_patterns
from samplecheck.api.inputs import Reader
from samplecheck.errors import SamplecheckError
from samplecheck.files.runs import one_run
from samplecheck.gate.decision import Percentage, parse_percentage
from samplecheck.gate.reach import decide_reach, obstacle_of, parse_metric
from samplecheck.gate.scope import select_code
from samplecheck.model.address_profile import AddressProfile
from samplecheck.model.kinds import Tables
from samplecheck.results.findings import Findings
from samplecheck.results.reach import ReachMetric, ReachResult


@one_run()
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
    metric, minimum = parse_metric(reach_metric), parse_percentage(min_reach, "--min-reach")
    reader = Reader(targets, debug_file, debug_dir, arch, progress, source_root, path_map, remap)
    runs, root = reader.runs(profiles), reader.root
    for run in runs:
        if not isinstance(run, AddressProfile) and run.kind.no_reach:
            cause, remedy = run.kind.no_reach
            raise SamplecheckError(cause, remedy=remedy, path=run.path)
    program = reader.program(runs)
    evidence: list[Evidence] = []
    counted: list[tuple[Matching, Findings]] = []
    obstacles = []
    while runs:
        run = runs.pop(0)
        if isinstance(run, AddressProfile):
            evidence.append(AddressEvidence(run, program))
            continue
        matching = reader.match_in(run, program, for_reach=True)
        findings = assess(matching)
        if run.kind.tables is Tables.COVERAGE_MAPPING:
            counted.append((matching, findings))
        else:
            evidence.append(SampleEvidence(matching, findings, program))
        if obstacle := obstacle_of(findings):
            obstacles.append(replace(obstacle, message=f"{run.path}: {obstacle.message}"))
    choose = partial(select_code, include=as_patterns(include), exclude=as_patterns(exclude), root=root)
    found = (
        RegionSurveyor(counted, root).survey(choose) if counted else survey(program, evidence, root, choose)
    )
    verdict, reasons = decide_reach(found, minimum, metric, obstacles)
    return ReachResult(
        **vars(found),
        verdict=verdict,
        reasons=tuple(reasons),
        min_reach=minimum,
        metric=metric,
        targets=reader.targets,
        source_root=root,
    )
