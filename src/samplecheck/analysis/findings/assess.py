"""Turns a matching into the findings that the gate and the reports work from."""

from typing import Final

from samplecheck.analysis.findings.causes import Causes
from samplecheck.analysis.findings.caveats import caveats
from samplecheck.analysis.findings.sentences import drift_line, explain_loss
from samplecheck.analysis.findings.shares import target_shares
from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.targets import NO_FILE
from samplecheck.results.findings import Evidence, Findings, FunctionResult, Status, Tally
from samplecheck.results.percent import share_text

_FRESH: Final = Status.FRESH


def assess(matching: Matching, left_out: frozenset[str] = frozenset()) -> Findings:
    """The records of the functions that `left_out` names count nowhere, nor do generated ones."""
    left_out |= {f.name for f in matching.program.instrumentation.functions if f.is_generated}
    totals = Totals(matching.profile, matching.functions, matching.outcomes, left_out)
    samples = totals.all_samples()
    causes = Causes(matching, totals, samples)
    judged = samples.judged
    program = matching.program
    # In the order in which they lie in memory, which is several times as quick as in that of their rank.
    results = [
        _plain_result(function, program, totals)
        or _function_result(function, matching, totals, causes, judged)
        for function in totals.in_scope
    ]
    return Findings(
        samples=samples,
        records=totals.all_records(),
        samples_without_debug_info=totals.samples_without_debug_info(),
        functions=tuple([results[index] for index in totals.ranking()]),
        diagnostics=(
            *causes.diagnostics(),
            *caveats(matching, totals, samples),
            *matching.warnings,
            *matching.program.warnings,
        ),
        target_shares=target_shares(matching, left_out),
    )


def _plain_result(function: ProfiledFunction, program: Program, totals: Totals) -> FunctionResult | None:
    """For a function that is fresh and costs nothing, as most are."""
    if not totals.is_plainly_fresh(function) or function.is_by_source or function.traits & ESTIMATED_START:
        return None
    file, directory = program.function_file[function.definitions[0]]
    samples, records = totals.samples(function), totals.records(function)
    line, is_hot = function.start_lines[0] or None, totals.is_hot[function.row]
    return FunctionResult(
        function.name, file or None, directory or None, line, samples, records, _FRESH, 0, is_hot
    )


def _function_result(
    function: ProfiledFunction, matching: Matching, totals: Totals, causes: Causes, judged: int
) -> FunctionResult:
    program = matching.program
    source, line = NO_FILE, 0
    if function.definitions:
        source = program.function_file[function.definitions[0]]
        line = function.start_lines[0]
    samples = totals.samples(function)
    records = totals.records(function)
    lost = totals.lost(function)
    outside = totals.lost_to_outside.get(function) if lost else None
    status = _status(function, samples, records, lost, totals.drift_has_samples[function.row])
    cause = causes.main_cause(function) if lost or status is not Status.FRESH else None
    drifted = status is Status.DRIFTED
    explanation = explain_loss(function, matching, cause, status, outside) if cause else None
    if explanation and lost:
        explanation += f"; {share_text(lost, judged)} of all samples lost"
    return FunctionResult(
        name=function.name,
        file=source.path or None,
        directory=source.directory or None,
        line=line or None,
        samples=samples,
        records=records,
        status=status,
        lost_samples=lost,
        hot=totals.is_hot[function.row],
        explanation=explanation,
        drift_line=drift_line(function, matching) if drifted and line else None,
        shifts=matching.shifts(function) if drifted else (),
        successor=matching.successor(function),
        approximate=bool(function.traits & ESTIMATED_START),
        cause=cause,
        evidence=Evidence.SOURCE if function.is_by_source else Evidence.BUILD,
    )


def _status(
    function: ProfiledFunction, samples: Tally, records: Tally, lost: int, drift_has_samples: bool
) -> Status:
    if function.rename:
        return Status.RENAMED
    if not records.matched and records.unjudged and not records.lost and not lost and not drift_has_samples:
        return Status.UNJUDGED
    if not function.definitions:
        return Status.MISSING if function.gap is None else Status.UNJUDGED
    # An edit below the last line that ran costs nothing, so it is not worth a developer's attention.
    return Status.DRIFTED if drift_has_samples else Status.FRESH
