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
from samplecheck.results.findings import Evidence, Findings, FunctionResult, Status
from samplecheck.results.percent import share_text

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
    # In the order in which they lie in memory, which is several times as quick as in that of their rank.
    results = [_function_result(function, matching, totals, causes, judged) for function in totals.in_scope]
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


def _function_result(
    function: ProfiledFunction, matching: Matching, totals: Totals, causes: Causes, judged: int
) -> FunctionResult:
    lost = totals.lost(function)
    status = _status(function, totals, lost)
    result = _plain_result(function, matching.program, totals, status, lost)
    if function.traits & ESTIMATED_START:
        result.approximate = True
    if function.is_by_source:
        result.evidence = Evidence.SOURCE
    if not lost and status is _FRESH:
        return result
    if cause := causes.main_cause(function):
        outside = totals.lost_to_outside.get(function) if lost else None
        explanation = explain_loss(function, matching, cause, status, outside)
        if explanation and lost:
            explanation += f"; {share_text(lost, judged)} of all samples lost"
        result.cause, result.explanation = cause, explanation
    if status is _DRIFTED:
        result.drift_line = drift_line(function, matching) if function.start_lines[0] else None
        result.shifts = matching.shifts(function)
    elif status is _RENAMED:
        result.successor = matching.successor(function)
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
    if function.rename:
        return _RENAMED
    # An edit below the last line that ran costs nothing, so it is not worth a developer's attention.
    has_drifted = totals.drift_has_samples[function.row]
    unjudged = totals.records.unjudged(function.row)
    if unjudged and unjudged == totals.records.total(function.row) and not lost and not has_drifted:
        return Status.UNJUDGED
    if not function.definitions:
        return Status.MISSING if function.gap is None else Status.UNJUDGED
    return _DRIFTED if has_drifted else _FRESH
