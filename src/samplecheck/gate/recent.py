"""The gate on the foreseen share, and the one piece of advice that follows from it and from coverage."""

from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction

from samplecheck.errors import SamplecheckError
from samplecheck.gate.lock import OF_ANOTHER_BUILD
from samplecheck.model import causes
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.demangling import plain_name
from samplecheck.results.check import Reason, Thresholds
from samplecheck.results.findings import Findings
from samplecheck.results.recent import FEWEST_SAMPLES, Advice, Recent
from samplecheck.results.text import counted, percent_text, range_text, share_text

USUAL_MINIMUM = 80
"""What the advice goes by where no threshold is set."""
# A profile that is some days older than the build still serves. Below this, its misfits are only in doubt.
MAX_PERCENT_MISFIT = 10
_POINTS_WORTH_A_REPAIR = 2
_NOTABLE_PERCENT = 10
_OF_THE_FORMAT = {Reason.UNREADABLE, Reason.GCOV_VERSION, Reason.GCOV_LAYOUT}
# The losses that a new profile does not have.
_OF_AGE = {cause.code for cause in (*OF_ANOTHER_BUILD, causes.NO_CODE)} | {"dropped-by-repair"}
_SENTENCES = {
    Advice.KEEP: "keep the profile, since it foresees what runs now",
    Advice.REPAIR: "repair the profile, since it still has what runs now",
    Advice.COLLECT: "collect a new profile, since a repair is not enough",
}
_RECORD_LONGER = "record for longer or at a higher rate, while the targets are under load"
_REMOVE_DOUBT = (
    "build the code that runs with debug information or --exclude it, and follow any remedy for a doubt"
)


def require_same_build(recent: Findings, path: str) -> None:
    """For a profile that stands in for a recording."""
    samples = recent.samples
    remedy = "give --recent a recording or a profile that was collected from the targets themselves"
    misfits = samples.shifted + samples.wrong_callee + samples.renamed
    if 100 * misfits > MAX_PERCENT_MISFIT * samples.on_lines:
        cause = f"it is of another build: {share_text(misfits, samples.on_lines)} of its samples have drifted"
        worst = plain_name(recent.functions[0].name)
        raise SamplecheckError(f"{cause}, most in {worst}", remedy=remedy, path=path)
    if not samples.matched or any(found.code == Reason.WRONG_PROGRAM for found in recent.diagnostics):
        raise SamplecheckError("it has no samples of the targets, or next to none", remedy=remedy, path=path)


def advised(recent: Recent, findings: Findings, thresholds: Thresholds, failures: Collection[str]) -> Recent:
    """`failures` are the codes of what else fails the gate."""
    advice = _advice(recent, findings, thresholds, set(failures) - {Reason.PROFILE_NOT_USED})
    (lowest, highest), doubt = recent.foreseen_range, 100 * recent.samples_in_doubt
    is_chance = recent.samples < FEWEST_SAMPLES or 2 * doubt < (highest - lowest) * recent.samples
    remedy = _SENTENCES[advice] if advice else _RECORD_LONGER if is_chance else _REMOVE_DOUBT
    for found in findings.diagnostics if advice is Advice.COLLECT else ():
        if found.code not in _OF_AGE and 100 * found.samples > _NOTABLE_PERCENT * findings.samples.on_lines:
            remedy = f"collect a new profile, but first follow the remedy of [{found.code}]"
            break
    return replace(recent, advice=advice, remedy=remedy)


def _advice(recent: Recent, findings: Findings, thresholds: Thresholds, failures: set[str]) -> Advice | None:
    """A profile that fails the gate otherwise is not kept, however well it foresees."""
    minimum = USUAL_MINIMUM if thresholds.min_foreseen is None else Fraction(thresholds.min_foreseen)
    now, after, samples = recent.foreseen_range, recent.range_after_repair, findings.samples
    stays_lost = Fraction(100 * (samples.lost - findings.recoverable_samples), samples.on_lines or 1)
    is_beyond_repair = (
        100 - stays_lost < (thresholds.min_coverage or 0)
        if findings.recoverable_samples
        else not failures <= _OF_THE_FORMAT
    )
    if max(now.highest, after.highest) < minimum or (failures and is_beyond_repair):
        return Advice.COLLECT
    if now.lowest >= minimum:
        is_worth_it = failures or after.lowest - now.lowest >= _POINTS_WORTH_A_REPAIR
        return Advice.REPAIR if is_worth_it else Advice.KEEP
    return Advice.REPAIR if after.lowest >= minimum else None


def judge_recent(recent: Recent, thresholds: Thresholds) -> tuple[Diagnostic | None, Diagnostic | None]:
    """Why the gate fails, and why it cannot be judged."""
    minimum, span, places = thresholds.min_foreseen, recent.foreseen_range, thresholds.places
    if minimum is not None and span.highest < minimum:
        figure = percent_text(recent.foreseen, places)
        message = f"{figure} of the recent samples are foreseen, below the minimum of {minimum:f}%"
        names = tuple(one.name for one in recent.functions[:FUNCTIONS_NAMED] if one.unforeseen)
        return Diagnostic(Reason.FORESEEN_BELOW_MINIMUM, message, recent.remedy, functions=names), None
    if recent.samples < FEWEST_SAMPLES:
        message = (
            f"only {counted(recent.samples, 'recent sample')} can be used, and {FEWEST_SAMPLES} are needed"
        )
        return None, Diagnostic(Reason.FORESEEN_IN_DOUBT, message, _RECORD_LONGER)
    if (2 * recent.samples_in_doubt > recent.samples) if minimum is None else span.lowest < minimum:
        message = f"{range_text(*span, places)} of {counted(recent.samples, 'recent sample')} are foreseen"
        message += "" if minimum is None else f", and the minimum is {minimum:f}%"
        return None, Diagnostic(Reason.FORESEEN_IN_DOUBT, message, recent.remedy)
    return None, None
