"""What the formats say of a result as a whole: the verdict, the causes and the way out. It is plain text."""

import shlex
from fractions import Fraction
from posixpath import basename

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.reports.terminal import verdict_word
from samplecheck.reports.wording import (
    NAMED,
    Rows,
    fits,
    lists_what_is_new,
    name,
    newly_drifted,
    noteworthy,
    short_name,
)
from samplecheck.results.check import QUIET_PERCENT, CheckResult, Reason, Scope, Verdict
from samplecheck.results.findings import Metric, Outcome, Rules, Tally, Use
from samplecheck.results.recent import Advice
from samplecheck.results.text import (
    counted,
    decimal_text,
    is_wide,
    percent_text,
    points_text,
    range_text,
    share_text,
)

_SMALLEST_REPAIR_DIVISOR = 200
_NOTABLE_PERCENT_UNJUDGED = 20
_NOTABLE_PERCENT_UNTRACED = 1
MOST_COMMITS = 3
ID_DIGITS = 10
_NOTABLE_PERCENT_OUTSIDE = 10
_ORIGINS = {"main": "main module", "dependencies": "dependencies", "standard_library": "standard library"}
OUTCOME_HEADERS = ("Outcome", "Samples", "Share", "Records", "Share")


def verdict(result: CheckResult) -> str:
    gate = result.thresholds
    return verdict_word(result.verdict, gate.is_set or gate.require_use or gate.min_foreseen is not None)


def headline(result: CheckResult) -> str:
    if result.verdict is Verdict.UNKNOWN:
        return f"cannot judge: {result.reasons[0].message}"
    thresholds = result.thresholds
    text = f"{percent_text(result.coverage, thresholds.places)} of {thresholds.metric}"
    text = f"prediction: {text} will match" if result.is_prediction else f"{text} match"
    text += " after a repair" * thresholds.after_repair
    limits = []
    if thresholds.min_coverage is not None:
        each = ", also for each hot function" if thresholds.per_function else ""
        spared = " for a change that costs any" * thresholds.only_if_worse
        limits.append(f"minimum {thresholds.min_coverage:f}%{each}{spared}")
    if thresholds.max_drop is not None:
        limits.append(f"maximum drop {thresholds.max_drop:f} point{'s' * (thresholds.max_drop != 1)}")
    if thresholds.min_foreseen not in (None, thresholds.min_coverage):
        limits.append(f"minimum {thresholds.min_foreseen:f}% foreseen")
    if thresholds.require_use:
        limits.append("use required")
    if beside := unmeasured(result):
        return beside[0].message + (f"; {text}" if result.coverage is not None else "")
    return ", but ".join([f"{text} ({'; '.join(limits) or 'no threshold set'})", *unjudged(result.samples)])


def unmeasured(result: CheckResult) -> list[Diagnostic]:
    """The reasons for a failure that are about no figure, and so have no cause in the list of losses."""
    of_figures: tuple[Reason, ...] = (Reason.BELOW_MINIMUM, Reason.FUNCTION_BELOW_MINIMUM, Reason.DROPPED)
    if any(one.code in of_figures for one in result.reasons):
        of_figures += (Reason.FORESEEN_BELOW_MINIMUM,)  # coverage keeps the headline
    return [one for one in result.reasons if result.verdict is Verdict.FAIL and one.code not in of_figures]


def failure(reason: Diagnostic) -> str:
    """A reason for the verdict, with the first functions behind it."""
    return reason.message + f"; most to blame: {_first_names(reason)}" * bool(reason.functions)


def _first_names(reason: Diagnostic) -> str:
    return ", ".join(list(dict.fromkeys(map(short_name, reason.functions)))[:NAMED])


def context(result: CheckResult, in_full: bool = False) -> list[str]:
    """What a reader must know to take the headline rightly."""
    lines = ["counted by LLVM's rules"] if result.thresholds.rules is Rules.LLVM else []
    if result.verdict is not Verdict.UNKNOWN:
        lines += doubt(result.tally, result.thresholds.places)
    elif result.reasons[0].in_doubt and result.reasons[0].functions:
        lines.append(f"most in doubt: {_first_names(result.reasons[0])}")
    lines += _baseline(result) + foreseen(result)
    if result.target_shares:
        lines.append(f"samples: {_target_shares(result, in_full)}")
    lines += _origins(result) + _outside_changes(result) + _use(result)
    lines += left_out(result.scope, result.samples)
    lines += [reason.message for reason in result.reasons if reason.code == Reason.FUNCTION_BELOW_MINIMUM]
    return lines


def doubt(tally: Tally, places: int) -> list[str]:
    """Nothing, unless the range is wide enough to show."""
    span = tally.coverage_range
    if not span or not is_wide(*span):
        return []
    return [f"range: {range_text(*span, places)}, with {share_text(tally.doubted, tally.on_lines)} in doubt"]


def unjudged(samples: Tally) -> list[str]:
    """About the samples of no line, if they are enough to change how a figure is read."""
    count = samples.total - samples.on_lines
    is_notable = 100 * count > _NOTABLE_PERCENT_UNJUDGED * samples.total
    return [f"{share_text(count, samples.total)} could not be judged"] * is_notable


def left_out(scope: Scope, samples: Tally) -> list[str]:
    count, functions = scope.samples_left_out, counted(scope.functions_left_out, "function")
    share = share_text(count, count + samples.total)
    text = f"left out: {counted(count, 'sample')} ({share} of the profile) in {functions}"
    return [text] if scope.include or scope.exclude else []


def _baseline(result: CheckResult) -> list[str]:
    """If the functions that are listed as new do not account for all of it, it says so."""
    if not (baseline := result.baseline):
        return []
    gate, new = result.thresholds, baseline.newly_drifted
    change = points_text(baseline.change, gate.places, gate.max_drop)
    text = f"{change} points from {baseline.label}'s {percent_text(baseline.coverage, gate.places)}"
    if not baseline.same_profile:
        text += ", which was made with another profile"
    places = len(change.partition(".")[2])
    part = decimal_text(sum((one.points for one in new), Fraction()), places)
    if Fraction(part) and gate.metric is Metric.SAMPLES and (rest := Fraction(change) + Fraction(part)):
        changed = counted(len(new), "changed function")
        text += f": -{part} by {changed}, {points_text(rest, places)} by the rest"
    if not new or lists_what_is_new(result):
        return [text]
    names = ", ".join(name(regression.function) for regression in new[:NAMED])
    return [text, f"new losses in: {names}" + f" and {len(new) - NAMED:,} more" * (len(new) > NAMED)]


def foreseen(result: CheckResult) -> list[str]:
    if not (recent := result.recent):
        return []
    minimum, places = result.thresholds.min_foreseen, result.thresholds.places
    now, after = (percent_text(one, places) for one in (recent.foreseen, recent.foreseen_after_repair))
    notes = [range_text(*recent.foreseen_range, places)] * is_wide(*recent.foreseen_range)
    notes += [] if minimum is None else [f"minimum {minimum:f}%"]
    text = f"foreseen: {now} of {counted(recent.samples, 'recent sample')}"
    return [text + f" ({'; '.join(notes)})" * bool(notes) + f", {after} after a repair" * (after != now)]


def _target_shares(result: CheckResult, in_full: bool) -> str:
    parts = [(share.samples, share.path) for share in result.target_shares]
    if not in_full and len(rest := parts[NAMED:]) > 1:
        parts[NAMED:] = [(sum(samples for samples, _ in rest), f"{len(rest):,} more")]
    return ", ".join(f"{share_text(samples, result.samples.total)} in {where}" for samples, where in parts)


def _origins(result: CheckResult) -> list[str]:
    parts = [
        f"{_ORIGINS[share.origin]} {percent_text(share.samples.coverage)}"
        for share in result.origin_shares
        if share.samples.judged
    ]
    return [", ".join(parts)] if parts else []


def _outside_changes(result: CheckResult) -> list[str]:
    history, judged = result.history, result.samples.judged
    if history is None or 100 * history.samples_outside <= _NOTABLE_PERCENT_OUTSIDE * judged:
        return []
    how = "are taken to stay as they are" if result.is_prediction else "match by the build alone"
    share = share_text(history.samples_outside, judged)
    return [f"{share} of the samples are in source that is not followed, such as system headers, and {how}"]


def _use(result: CheckResult) -> list[str]:
    """That it is unknown is said only to someone who has asked."""
    use = result.profile_use if result.verdict is not Verdict.UNKNOWN else None
    if not use or (use.answer is Use.UNKNOWN and not result.thresholds.require_use):
        return []
    if use.answer is not Use.YES:
        return [f"profile used: {use.answer} ({'to tell: ' * (use.answer is Use.UNKNOWN)}{use.remedy})"]
    paths = [profile.path for profile in use.profiles if profile.path]
    if paths and not use.samples and not any(_is_named(result.inputs.profile, path) for path in paths):
        return [f"profile used: {paths[0]}, which may be another; --require-use compares the two"]
    text = "profile used: yes" + (f" ({paths[0]})" if len(paths) == 1 else "")
    if (samples := use.samples) and samples.used < samples.total:
        text += f", but the checked one only for {share_text(samples.used, samples.total)} of the samples"
    return [text]


def _is_named(profile: str, used: str) -> bool:
    """The checked file may be the other one, compressed."""
    return basename(used) in (basename(profile), basename(profile).rpartition(".")[0])


def outcomes(samples: Tally) -> str:
    """The same in one line."""
    lost = {outcome: getattr(samples, outcome) for outcome in Outcome if outcome.is_lost}
    shares = [f"{share_text(n, samples.judged)} {outcome.words}" for outcome, n in lost.items() if n]
    unjudged = f"; {samples.unjudged:,} more are unjudged" if samples.unjudged else ""
    return f"of {counted(samples.judged, 'sample')}: {', '.join(shares)}{unjudged}"


def outcome_rows(result: CheckResult) -> Rows:
    """The shares are of what was judged, so that those of the first row are the coverage."""
    return [
        [outcome.words, *_count(result.samples, outcome), *_count(result.records, outcome)]
        for outcome in Outcome
        if getattr(result.records, outcome) or outcome is Outcome.MATCHED
    ]


def _count(tally: Tally, outcome: Outcome) -> tuple[str, str]:
    count = getattr(tally, outcome)
    return f"{count:,}", "-" if outcome is Outcome.UNJUDGED else share_text(count, tally.judged)


def causes(result: CheckResult, in_full: bool = False) -> list[Diagnostic]:
    """Those of new losses first. Every optimised build loses a few samples, which a pass need not explain."""
    smallest = result.samples.total * QUIET_PERCENT // 100 if fits(result) and not in_full else 0
    named = {function.cause for function in noteworthy(result)}
    if doubt(result.tally, result.thresholds.places):
        named |= {next((found.code for found in result.diagnostics if found.in_doubt), None)}
    notable = [found for found in result.diagnostics if found.samples > smallest or found.code in named]
    new = {one.function.name for one in newly_drifted(result) or ()}
    return sorted(notable, key=lambda found: new.isdisjoint(found.functions))


def cause(result: CheckResult, diagnostic: Diagnostic) -> str:
    if not diagnostic.samples:
        return diagnostic.message
    return f"{share(result, diagnostic)} of samples: {diagnostic.message}"


def share(result: CheckResult, diagnostic: Diagnostic) -> str:
    """A loss is a share of what was judged, as in the list of functions. A doubt is one of the range."""
    samples = result.samples
    return share_text(diagnostic.samples, samples.on_lines if diagnostic.in_doubt else samples.judged)


def input_warnings(result: CheckResult) -> list[Diagnostic]:
    """A cause that happens to cost no sample is not one of these."""
    codes = {function.cause for function in result.functions}
    return [found for found in result.diagnostics if not found.samples and found.code not in codes]


def diagnostics(result: CheckResult) -> list[Diagnostic]:
    return causes(result) + input_warnings(result)


def commits_title(result: CheckResult) -> str:
    """It says how much of the loss no commit accounts for. A prediction is about the new loss."""
    judged, lost = result.samples.judged, result.samples.lost
    if result.is_prediction and result.baseline:
        lost = sum(one.points for one in result.baseline.newly_drifted) * judged // 100
    untraced = lost - sum(commit.samples for commit in (result.history.commits if result.history else ()))
    if 100 * untraced < _NOTABLE_PERCENT_UNTRACED * judged:
        return "Most samples were displaced by:"
    return f"Apart from {share_text(untraced, judged)} that no edit accounts for, most were displaced by:"


def commits(result: CheckResult, limit: int | None) -> list[str]:
    """Nothing if all is still uncommitted."""
    found, lines = result.history.commits if result.history else (), []
    for commit in found[: limit and MOST_COMMITS] if any(one.id for one in found) else ():
        text = (
            f"{commit.id[:ID_DIGITS]} {commit.subject} ({commit.author})"
            if commit.id
            else "not committed yet"
        )
        lines.append(f"{share_text(commit.samples, result.samples.judged)} {text}")
    return lines


def repair_offer(result: CheckResult) -> tuple[str, str] | None:
    """A sentence and the command that it ends in, if a repair is worth running."""
    samples, inputs = result.samples, result.inputs
    sure, by_a_build = (
        count * (count * _SMALLEST_REPAIR_DIVISOR >= samples.judged)
        for count in (result.recoverable_samples, result.recoverable_by_a_build)
    )
    if not (sure or by_a_build):
        return None
    if result.recent and result.recent.advice is not Advice.REPAIR:
        return None
    # Without a build, only a lock can lead a repair.
    if result.is_prediction and not (result.history and result.history.lock):
        return None
    gain, total, more = (share_text(n, samples.judged) for n in (sure, samples.matched + sure, by_a_build))
    sentence = f"A repair would recover about {gain} of the samples, for {total} in all"
    sentence += f", and up to {more} more if it is given a build" * bool(by_a_build)
    if not sure:
        sentence = f"A repair with a build would recover up to {more} of the samples"
    is_piped = inputs.profile == "<stdin>"
    files = [f"./{file}" if file.startswith("-") else file for file in (inputs.profile, *inputs.targets)]
    output = "repaired.prof" if is_piped else f"repaired-{basename(inputs.profile)}"
    files += [] if sure else ["TARGET"]
    words = ["samplecheck", "repair", *inputs.flags, "-" if is_piped else files[0], *files[1:], "-o", output]
    return f"{sentence}:", shlex.join(words)
