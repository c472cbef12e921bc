"""What the source's changes add to a check: the edits behind each loss, and where they do not fit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from samplecheck.analysis.changes.culprits import Displacement
from samplecheck.analysis.changes.disputes import contradiction
from samplecheck.analysis.changes.function import Step
from samplecheck.analysis.changes.scan import Frames, Losses, count_losses, records_outside
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.functions import Dispute, ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.results.findings import Findings

_REMEDY = (
    "give --since the revision that was profiled (or --patch the changes from it), "
    "and build the targets from the work tree"
)
_OR_COMPILER = f"none if the compiler has changed, which can move a line; else {_REMEDY}"


def with_disputes(findings: Findings, matching: Matching) -> Findings:
    disputed = [function for function in matching.functions.every if function.dispute]
    if not disputed:
        return findings
    frames = _frames(matching)
    weights = frames.weights()
    disputed.sort(key=lambda function: -weights[function.row])
    proven = frames.samples_through({f.row for f in disputed if f.dispute is not Dispute.DOUBT})
    subject = "the profile" if disputed[0].dispute is Dispute.PROFILE else "the build"
    names = [function.name for function in disputed]
    found, is_fatal = contradiction(
        subject, names, proven, frames.samples, "there the build decides", _REMEDY if proven else _OR_COMPILER
    )
    return replace(findings, diagnostics=(*findings.diagnostics, found), doubt=found if is_fatal else None)


def displacements(matching: Matching, tracer: Tracer, left_out: frozenset[str]) -> Iterator[Displacement]:
    every = matching.functions.every

    @cache
    def of_the_name(function: ProfiledFunction) -> tuple[Step, ...]:
        """The edit that renamed or removed it."""
        if change := function.change:
            return (change.new.step(change.new.place),) if change.is_edited(0) else ()
        start = tracer.removed_start(function.name) if function.is_missing else None
        return (start.step(start.vacated),) if start else ()

    lost: dict[int, set[int] | None] = {}
    for function in every:
        if function.is_profiled and (function.is_missing or function.rename) and of_the_name(function):
            lost[function.row] = None
        elif function.change and function.has_drifted:
            lost[function.row] = set(function.changed_offsets())
    frames = _frames(matching)
    not_lost = records_outside(matching.outcomes.of_record, outcomes.NO_CODE, outcomes.RENAMED)
    for (owner, row, offset), count in count_losses(frames, Losses(frames, lost), not_lost).items():
        function = every[row]
        if every[owner].name not in left_out:
            is_whole = lost[row] is None or function.change is None
            steps = (
                of_the_name(function) if is_whole or not function.change else function.change.steps_to(offset)
            )
            yield Displacement(function.name, steps, count.samples)


def _frames(matching: Matching) -> Frames:
    return Frames(matching.profile, matching.functions.rows, len(matching.functions.every))
