"""Why a gate can have no answer: there is nothing to judge, or the answer lies in what is in doubt."""

from collections.abc import Sequence
from dataclasses import replace

from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.results.check import Reason, Scope
from samplecheck.results.findings import Findings, Tally
from samplecheck.results.text import counted, is_wide, percent_text, share_text

MIN_PERCENT_JUDGED = 20
_REFUSED_CODES = ("wrong-program", "targets-disagree")
_OF_THE_BASELINE = "make the baseline again, from a build in which less is in doubt"


def find_obstacle(findings: Findings, scope: Scope, has_threshold: bool) -> Diagnostic | None:
    """Why there is no figure to give. A threshold can decide even where most samples are in doubt."""
    found = _obstacle(findings, scope, has_threshold)
    if found and findings.kind.too_little and found.code != Reason.NOTHING_IN_SCOPE:
        return replace(found, remedy=findings.kind.too_little)
    return found


def refusal(findings: Findings, scope: Scope) -> Diagnostic | None:
    """Why no repair can be trusted."""
    refused = (found for found in findings.diagnostics if found.code in _REFUSED_CODES)
    return find_obstacle(findings, scope, has_threshold=False) or findings.doubt or next(refused, None)


def _obstacle(findings: Findings, scope: Scope, has_threshold: bool) -> Diagnostic | None:
    samples = findings.samples
    if not samples.total and scope.samples_left_out:
        return Diagnostic(
            Reason.NOTHING_IN_SCOPE,
            f"--include and --exclude leave out all {counted(scope.samples_left_out, 'sample')}",
            "widen the patterns; `--format json` without them lists the names and files",
        )
    if not samples.total:
        return Diagnostic(
            Reason.NO_SAMPLES,
            "the profile has no samples",
            "record the program under load for longer, and convert the recording with the binary that ran",
        )
    if not samples.on_lines:
        return Diagnostic(
            Reason.NOTHING_JUDGED,
            "none of the samples is on a source line that could be judged",
            "check that the profile's offsets count from the first line of each function",
            samples.total,
        )
    if 100 * samples.on_lines < MIN_PERCENT_JUDGED * samples.total:
        return Diagnostic(
            Reason.TOO_LITTLE_JUDGED,
            f"only {share_text(samples.judged, samples.total)} of the samples are on source lines that "
            f"could be judged, and {MIN_PERCENT_JUDGED}% are needed",
            "the rest are at line 0 or outside their functions, as `explain` shows; record branches with "
            "`perf record -b`, and convert the recording with the binary that ran",
            samples.unjudged,
        )
    if not samples.judged or (samples.in_doubt > samples.judged and not has_threshold):
        share = share_text(samples.in_doubt, samples.on_lines)
        return in_doubt(findings.diagnostics, f"{share} of the samples are in doubt")
    return None


def in_doubt(diagnostics: Sequence[Diagnostic], claim: str, names: Sequence[str] = ()) -> Diagnostic:
    """The reason for no verdict, with the largest doubt. One about these functions comes before others."""
    chosen = set(names)
    doubts = [found for found in diagnostics if found.in_doubt]
    largest = max(doubts, key=lambda one: (not chosen.isdisjoint(one.functions), one.samples), default=None)
    if largest is None:
        return Diagnostic(Reason.TOO_LITTLE_DEBUG_INFO, claim, _OF_THE_BASELINE)
    return Diagnostic(
        largest.code if largest.code in list(Reason) else Reason.TOO_LITTLE_DEBUG_INFO,
        f"{claim}; the largest doubt is that {largest.message} [{largest.code}]",
        largest.remedy,
        sum(found.samples for found in doubts),
        tuple(names[:FUNCTIONS_NAMED]) or largest.functions,
        in_doubt=True,
    )


def at_best(tally: Tally, places: int) -> str:
    """The figure of a failure."""
    span = tally.coverage_range
    assert span
    return (
        f"at most {percent_text(span.highest, places)}"
        if is_wide(*span)
        else percent_text(tally.coverage, places)
    )
