"""Turns a matching into the findings that the gate and the reports work from."""

from samplecheck.analysis.findings.causes import Causes
from samplecheck.analysis.findings.sentences import drift_line, explain_loss, shifts
from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.subjects import Subject
from samplecheck.model.program import ESTIMATED_START
from samplecheck.model.results import Findings, FunctionResult, Status, Tally
from samplecheck.model.targets import NO_FILE


def assess(matching: Matching, left_out: frozenset[str] = frozenset()) -> Findings:
    """The records of the functions that `left_out` names count nowhere, nor do generated ones."""
    left_out |= {f.name for f in matching.program.instrumentation.functions if f.is_generated}
    totals = Totals(matching.profile, matching.subjects, matching.fates, left_out)
    samples = totals.all_samples()
    causes = Causes(matching, totals, samples)
    judged = samples.judged
    subjects = sorted(totals.in_scope, key=totals.rank)
    functions = [_function_result(subject, matching, totals, causes, judged) for subject in subjects]
    return Findings(
        samples=samples,
        records=totals.all_records(),
        samples_without_debug_info=totals.samples_without_debug_info(),
        functions=tuple(functions),
        diagnostics=causes.diagnostics(),
    )


def _function_result(
    subject: Subject, matching: Matching, totals: Totals, causes: Causes, judged: int
) -> FunctionResult:
    program = matching.program
    source, line = NO_FILE, 0
    if subject.definitions:
        source = program.function_file[subject.definitions[0]]
        line = subject.start_lines[0]
    samples = totals.samples(subject)
    records = totals.records(subject)
    lost = totals.lost(subject)
    outside = totals.lost_to_outside.get(subject) if lost else None
    status = _status(subject, samples, records, lost, totals.drift_has_samples[subject.row])
    cause = causes.main_cause(subject) if lost or status is not Status.FRESH else None
    drifted = status is Status.DRIFTED
    return FunctionResult(
        name=subject.name,
        file=source.path or None,
        directory=source.directory or None,
        line=line or None,
        samples=samples,
        records=records,
        status=status,
        lost_samples=lost,
        hot=totals.is_hot[subject.row],
        explanation=explain_loss(subject, matching, cause, lost, judged, outside) if cause else None,
        drift_line=drift_line(subject) if drifted and line else None,
        shifts=shifts(subject) if drifted else (),
        successor=matching.program_name(subject) if subject.rename else None,
        approximate=bool(subject.traits & ESTIMATED_START),
        cause=cause,
    )


def _status(subject: Subject, samples: Tally, records: Tally, lost: int, drift_has_samples: bool) -> Status:
    if subject.rename:
        return Status.RENAMED
    if not records.matched and records.unjudged and not records.lost and not lost and not drift_has_samples:
        return Status.UNJUDGED
    if not subject.definitions:
        return Status.MISSING if subject.gap is None else Status.UNJUDGED
    # An edit below the last line that ran costs nothing, so it is not worth a developer's attention.
    if drift_has_samples or (subject.has_drifted and not samples.total):
        return Status.DRIFTED
    return Status.FRESH
