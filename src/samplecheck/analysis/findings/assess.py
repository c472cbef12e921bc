"""Turns a matching into the findings that the gate and the reports work from."""

from collections import Counter
from typing import Final

from samplecheck.analysis.findings.causes import Causes, caveats
from samplecheck.analysis.findings.sentences import drift_line, explain_loss, worst_change
from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.outcomes import NO_DEBUG_INFO
from samplecheck.model.go_build import BuildInfo, CodeOrigin
from samplecheck.model.names.go import package_of
from samplecheck.model.profile import unsigned
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import NO_FILE
from samplecheck.results.findings import Findings, FunctionResult, OriginShare, Status, Tally, TargetShare
from samplecheck.results.text import share_text

_FRESH: Final = Status.FRESH
_DRIFTED: Final = Status.DRIFTED
_RENAMED: Final = Status.RENAMED


def assess(matching: Matching, left_out: frozenset[str] = frozenset()) -> Findings:
    """The records of the functions that `left_out` names count nowhere, nor do generated ones."""
    left_out |= {f.name for f in matching.program.instrumentation.functions if f.is_generated}
    totals = Totals(matching.profile, matching.functions, matching.outcomes, left_out)
    samples = totals.all_samples()
    causes = Causes(matching, totals, samples)
    judged = samples.judged
    # They are made in the order in which the functions lie in memory, which is several times as quick.
    results = [_function_result(function, matching, totals, causes, judged) for function in totals.in_scope]
    found = causes.diagnostics()
    return Findings(
        samples=samples,
        records=totals.all_records(),
        functions=tuple([results[index] for index in totals.ranking()]),
        diagnostics=(
            *found,
            *caveats(matching, totals, samples),
            # What a reader has warned of may have its cost by now.
            *[
                one
                for one in matching.warnings
                if one.code not in {cause.code for cause in found if not cause.in_doubt}
            ],
            *matching.program.warnings,
        ),
        target_shares=_target_shares(matching, left_out),
        origin_shares=_origin_shares(results, matching.modules) if matching.modules else (),
        kind=matching.profile.kind,
    )


def _function_result(
    function: ProfiledFunction, matching: Matching, totals: Totals, causes: Causes, judged: int
) -> FunctionResult:
    lost = totals.lost(function)
    status = _status(function, totals, lost)
    result = _plain_result(function, matching.program, totals, status, lost)
    if function.traits & ESTIMATED_START:
        result.approximate = True
    result.samples_in_doubt = totals.blamed.of(function.row, NO_DEBUG_INFO)
    placement = function.placement
    result.evidence = placement.evidence
    if not lost and status is _FRESH:
        if totals.samples.lost(function.row):
            result.explanation = matching.profile.kind.lost_through_others or None
        return result
    has_moved = totals.drift_has_samples[function.row] and placement.losses and function.definitions
    change = worst_change(placement, totals.line_costs[function]) if has_moved else None
    if cause := causes.main_cause(function):
        explanation = explain_loss(function, matching, cause, totals.lost_to_outside.get(function), change)
        if explanation and lost:
            explanation += f"; {share_text(lost, judged)} of all samples lost"
        result.cause, result.explanation = cause.code, explanation
    if status is _DRIFTED:
        result.drift_line = drift_line(function, matching, change) if function.start_lines[0] else None
        result.shifts = placement.shifts
    elif status is _RENAMED:
        result.successor = placement.successor
    return result


def _plain_result(
    function: ProfiledFunction, program: Program, totals: Totals, status: Status, lost: int
) -> FunctionResult:
    file, directory = program.function_file[function.definitions[0]] if function.definitions else NO_FILE
    line = function.start_lines[0] if function.definitions else 0
    samples, records = totals.samples.tally(function.row), totals.records.tally(function.row)
    is_hot = totals.is_hot[function.row]
    return FunctionResult(
        function.name, file or None, directory or None, line or None, samples, records, status, lost, is_hot
    )


def _status(function: ProfiledFunction, totals: Totals, lost: int) -> Status:
    if function.placement.rename:
        return _RENAMED
    # An edit below the last line that ran costs nothing, so it is not worth a developer's attention.
    has_drifted = totals.drift_has_samples[function.row]
    unjudged = totals.records.unjudged(function.row)
    if unjudged and unjudged == totals.records.total(function.row) and not lost and not has_drifted:
        return Status.UNJUDGED
    if not function.definitions and (lost or not function.placement.proven):
        return Status.MISSING if function.gap is None else Status.UNJUDGED
    return _DRIFTED if has_drifted else _FRESH


def _target_shares(matching: Matching, left_out: frozenset[str]) -> tuple[TargetShare, ...]:
    """Inlined samples go with the outermost function around them that the targets have."""
    profile, program = matching.profile, matching.program
    if len(program.targets) < 2 or not program.bodies:
        return ()
    of_name = []
    for function in map(matching.functions.of_name, range(len(profile.names))):
        body = program.function_host[function.definitions[0]] if function.definitions else ABSENT
        of_name.append(
            (ABSENT if body == ABSENT else program.body_target[body], function.name not in left_out)
        )
    owners: list[int] = []
    for name, parent in zip(profile.instance_name, profile.instance_parent, strict=True):
        owners.append(of_name[name][0] if parent == ABSENT or owners[parent] == ABSENT else owners[parent])
    samples: Counter[int] = Counter(dict.fromkeys(range(len(program.targets)), 0))
    duplicated, names = duplicated_instances(profile), profile.instance_name
    for instance, count in zip(profile.record_instance, profile.record_count, strict=True):
        if owners[instance] != ABSENT and of_name[names[instance]][1] and not duplicated[instance]:
            samples[owners[instance]] += unsigned(count)
    return tuple(TargetShare(program.targets[target].path, count) for target, count in samples.most_common())


def _origin_shares(results: list[FunctionResult], modules: BuildInfo) -> tuple[OriginShare, ...]:
    groups: dict[CodeOrigin, list[Tally]] = {origin: [] for origin in CodeOrigin}
    for result in results:
        groups[modules.origin(package_of(result.name))].append(result.samples)
    return tuple([OriginShare(origin, Tally.sum(tallies)) for origin, tallies in groups.items()])
