"""The sentences that several formats print. They are plain text, which each format escapes."""

import shlex
from collections.abc import Sequence
from fractions import Fraction
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.demangling import plain_name, without_types
from samplecheck.model.names.suffixes import without_unique_suffix
from samplecheck.model.targets import source_path
from samplecheck.reports.terminal import shorten, verdict_word
from samplecheck.results.check import QUIET_PERCENT, CheckResult, Edit, Reason, Regression, Scope, Verdict
from samplecheck.results.findings import Flip, FunctionResult, Metric, Outcome, Rules, Tally, Use
from samplecheck.results.recent import Advice, RecentFunction
from samplecheck.results.text import (
    counted,
    decimal_text,
    is_wide,
    percent_share,
    percent_text,
    points_text,
    range_text,
    share_text,
)

if TYPE_CHECKING:
    from samplecheck.results.explain import Explanation
    from samplecheck.results.repair import RepairResult

    Result = CheckResult | RepairResult | Explanation

# Demangled templates run to many kilobytes. JSON has them in full.
_LONGEST_WITH_TYPES = 60
_LONGEST_NAME = 160
_NAMED = 3
_SLIGHT_PERCENT = 1
_SMALLEST_REPAIR_DIVISOR = 200
_NOTABLE_PERCENT_UNJUDGED = 20
COMMITS = "Most samples were displaced by:"
MOST_COMMITS = 3
ID_DIGITS = 10
_NOTABLE_PERCENT_OUTSIDE = 10

Rows = list[list[str]]

_ORIGINS = {"main": "main module", "dependencies": "dependencies", "standard_library": "standard library"}


def name(function: FunctionResult) -> str:
    return short_name(function.name)


def short_name(linkage_name: str) -> str:
    text = plain_name(linkage_name)
    if len(text) > _LONGEST_WITH_TYPES and text != without_unique_suffix(linkage_name):
        text = without_types(text)
    return shorten(text, _LONGEST_NAME)


def path(result: "Result", function: FunctionResult | RecentFunction) -> str | None:
    return function.file and source_path(function.file, function.directory, result.inputs.source_root)


def drift_place(result: "Result", function: FunctionResult) -> str:
    return place(path(result, function), function.drift_line or function.line)


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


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


def unjudged(samples: Tally) -> list[str]:
    """About the samples of no line, if they are enough to change how a figure is read."""
    count = samples.total - samples.on_lines
    is_notable = 100 * count > _NOTABLE_PERCENT_UNJUDGED * samples.total
    return [f"{share_text(count, samples.total)} could not be judged"] * is_notable


def doubt(tally: Tally, places: int) -> list[str]:
    """Nothing, unless the range is wide enough to show."""
    span = tally.coverage_range
    if not span or not is_wide(*span):
        return []
    return [f"range: {range_text(*span, places)}, with {share_text(tally.doubted, tally.on_lines)} in doubt"]


def left_out(scope: Scope, samples: Tally) -> list[str]:
    count, functions = scope.samples_left_out, counted(scope.functions_left_out, "function")
    share = share_text(count, count + samples.total)
    text = f"left out: {counted(count, 'sample')} ({share} of the profile) in {functions}"
    return [text] if scope.include or scope.exclude else []


def context(result: CheckResult, in_full: bool = False) -> list[str]:
    """What a reader must know to take the headline rightly."""
    lines = ["counted by LLVM's rules"] if result.thresholds.rules is Rules.LLVM else []
    if result.verdict is not Verdict.UNKNOWN:
        lines += doubt(result.tally, result.thresholds.places)
    lines += _baseline(result) + foreseen(result)
    if result.target_shares:
        lines.append(f"samples: {_target_shares(result, in_full)}")
    lines += _origins(result) + _outside_changes(result) + _use(result)
    lines += left_out(result.scope, result.samples)
    lines += [reason.message for reason in result.reasons if reason.code == Reason.FUNCTION_BELOW_MINIMUM]
    return lines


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
    if not new or _lists_what_is_new(result):
        return [text]
    names = ", ".join(name(regression.function) for regression in new[:_NAMED])
    return [text, f"newly drifted: {names}" + f" and {len(new) - _NAMED:,} more" * (len(new) > _NAMED)]


def foreseen(result: CheckResult) -> list[str]:
    if not (recent := result.recent):
        return []
    minimum, places = result.thresholds.min_foreseen, result.thresholds.places
    now, after = (percent_text(one, places) for one in (recent.foreseen, recent.foreseen_after_repair))
    notes = [range_text(*recent.foreseen_range, places)] * is_wide(*recent.foreseen_range)
    notes += [] if minimum is None else [f"minimum {minimum:f}%"]
    text = f"foreseen: {now} of {counted(recent.samples, 'recent sample')}"
    return [text + f" ({'; '.join(notes)})" * bool(notes) + f", {after} after a repair" * (after != now)]


def _use(result: CheckResult) -> list[str]:
    """That it is unknown is said only to someone who has asked."""
    use = result.profile_use if result.verdict is not Verdict.UNKNOWN else None
    if not use or (use.answer is Use.UNKNOWN and not result.thresholds.require_use):
        return []
    if use.answer is not Use.YES:
        return [f"profile used: {use.answer} ({'to tell: ' * (use.answer is Use.UNKNOWN)}{use.remedy})"]
    paths = [profile.path for profile in use.profiles if profile.path]
    text = "profile used: yes" + (f" ({paths[0]})" if len(paths) == 1 else "")
    if (samples := use.samples) and samples.used < samples.total:
        text += f", but the checked one only for {share_text(samples.used, samples.total)} of the samples"
    return [text]


def _target_shares(result: CheckResult, in_full: bool) -> str:
    parts = [(share.samples, share.path) for share in result.target_shares]
    if not in_full and len(rest := parts[_NAMED:]) > 1:
        parts[_NAMED:] = [(sum(samples for samples, _ in rest), f"{len(rest):,} more")]
    return ", ".join(f"{share_text(samples, result.samples.total)} in {where}" for samples, where in parts)


def figures(function: FunctionResult) -> str:
    return f"{name(function)}: {own_figures(function)}"


def own_figures(function: FunctionResult) -> str:
    samples, records = function.samples, function.records
    own = percent_text(samples.coverage, 0)
    text = f"{own} of samples match" if samples.judged else "no samples of its own"
    if records.judged:
        share, verb = percent_text(records.coverage, 0), "were applied" if function.llvm else "match"
        text += f"; {records.matched} of {records.judged} available profile records ({share}) {verb}"
    return text


def explanation(function: FunctionResult) -> str:
    if not function.explanation and function.samples.lost > function.lost_samples:
        return "its own source is unchanged, but it was inlined into code that changed"
    return function.explanation or ""


def remarks(result: CheckResult, function: FunctionResult, others: str = "") -> list[str]:
    return list(filter(None, (explanation(function), others, advice(result, function), harm(function))))


def finding(result: CheckResult, function: FunctionResult, others: str = "") -> str:
    return "; ".join([figures(function), *remarks(result, function, others)])


def position(result: CheckResult, function: FunctionResult) -> tuple[str | None, int | None]:
    """Where to point: at the edit that costs most, if the source's changes are known."""
    for edit in edits(result, function):
        return edit.file, edit.line
    return path(result, function), function.drift_line or function.line


def harm(function: FunctionResult, in_full: bool = True) -> str:
    found = function.harm
    if found is None:
        return ""
    if not found.misplaced and not found.flips:
        return "its block weights come out the same"
    share = percent_share(found.misplaced, 0)
    parts = [f"{share} of its weight lands on the wrong blocks"]
    if cold := found.cold_blocks:
        lines = list(dict.fromkeys(block.line for block in cold if block.line))
        listed = ", ".join(map(str, sorted(lines[:_NAMED]))) + (", ..." if len(lines) > _NAMED else "")
        where = f" ({'line' if len(lines) == 1 else 'lines'} {listed})" if lines and in_full else ""
        parts.append(f"{counted(len(cold), 'hot block')} {'turns' if len(cold) == 1 else 'turn'} cold{where}")
    if found.flips and not in_full:
        parts.append("1 branch flips" if len(found.flips) == 1 else f"{len(found.flips):,} branches flip")
    elif found.flips:
        others = len(found.flips) - 1
        also = f", and so {'does' if others == 1 else 'do'} {others:,} more" if others else ""
        parts.append(_flip(found.flips[0]) + also)
    return "; ".join(parts)


def _flip(flip: Flip) -> str:
    branch = f"the branch on line {flip.line}" if flip.line else "a branch"
    way = f"to line {flip.usual_line}" if flip.usual_line else "one way"
    share, seen = percent_text(flip.share, 0), percent_text(flip.seen_share, 0)
    return f"{branch} flips ({share} goes {way}, but the compiler sees {seen})"


def failure(reason: Diagnostic) -> str:
    """A reason for the verdict, with the first functions behind it."""
    worst = list(dict.fromkeys(map(short_name, reason.functions)))[:_NAMED]
    return reason.message + (f"; most to blame: {', '.join(worst)}" if worst else "")


def repair_offer(result: CheckResult) -> tuple[str, str] | None:
    """A sentence and the command that it ends in, if a repair is worth running."""
    samples, inputs = result.samples, result.inputs
    if result.recoverable_samples * _SMALLEST_REPAIR_DIVISOR < max(samples.judged, 1):
        return None
    if result.recent and result.recent.advice is not Advice.REPAIR:
        return None
    # Without a build, only a lock can lead a repair.
    if result.is_prediction and not (result.history and result.history.lock):
        return None
    gain = share_text(result.recoverable_samples, samples.judged)
    total = share_text(samples.matched + result.recoverable_samples, samples.judged)
    is_piped = inputs.profile == "<stdin>"
    files = [f"./{file}" if file.startswith("-") else file for file in (inputs.profile, *inputs.targets)]
    output = "repaired.prof" if is_piped else f"repaired-{basename(inputs.profile)}"
    words = ["samplecheck", "repair", *inputs.flags, "-" if is_piped else files[0], *files[1:], "-o", output]
    return f"A repair would recover about {gain} of the samples, for {total} in all:", shlex.join(words)


def more(hidden: int, *others: str) -> str:
    """About the functions that are not listed."""
    parts = [f"{counted(hidden, 'more function')} not shown"] * bool(hidden) + list(others)
    return "; ".join([*parts, "--top 0 shows all"]) if parts else ""


def points(change: Fraction) -> str:
    return f"{percent_share(change).removesuffix('%')} points"


def fits(result: CheckResult) -> bool:
    """Whether the profile passes on the code, whatever the traffic. Its small losses are then not listed."""
    return all(reason.code == Reason.FORESEEN_BELOW_MINIMUM for reason in result.reasons)


def slight(result: CheckResult) -> list[FunctionResult]:
    """On a pass, the functions below the minimum that are fresh and cost little. They share one line."""
    below = result.flagged if fits(result) else ()
    most = _SLIGHT_PERCENT * result.samples.judged
    return [f for f in below if not f.status.blamed and 100 * f.lost_samples < most]


def rest(result: CheckResult, hidden: int, shared: list[FunctionResult]) -> str:
    share = share_text(sum(function.lost_samples for function in shared), result.samples.judged)
    text = f"{counted(len(shared), 'fresh function')} below the minimum, costing {share} in all"
    return more(hidden, text) if shared else more(hidden)


def noteworthy(result: CheckResult) -> list[FunctionResult]:
    """The functions behind a failure, then the others whose source changed."""
    behind = result.flagged if result.verdict is Verdict.FAIL and not fits(result) else ()
    changed = (function for function in result.functions if function.lost_samples and function.status.blamed)
    return list({id(function): function for function in (*behind, *changed)}.values())


def causes(result: CheckResult) -> list[Diagnostic]:
    """Every optimised build loses a few samples, which is not worth a paragraph when all is well."""
    smallest = result.samples.total * QUIET_PERCENT // 100 if fits(result) else 0
    named = {function.cause for function in noteworthy(result)}
    if doubt(result.tally, result.thresholds.places):
        named |= {next((found.code for found in result.diagnostics if found.in_doubt), None)}
    return [found for found in result.diagnostics if found.samples > smallest or found.code in named]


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


OUTCOME_HEADERS = ("Outcome", "Samples", "Share", "Records", "Share")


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


class Entry(NamedTuple):
    function: FunctionResult
    points: Fraction
    """What it costs, or newly costs."""
    others: str
    """About the further functions that it stands for."""


def listing(
    result: CheckResult, limit: int | None, worst: Sequence[FunctionResult] | None = None
) -> tuple[list[Entry], int]:
    """The first of the functions that are new, or else of the `worst`, and how many are left."""
    judged = max(result.samples.judged, 1)
    costs: Sequence[Regression] | None = newly_drifted(result)
    if costs is None:
        worst = noteworthy(result) if worst is None else worst
        costs = [Regression(one, Fraction(100 * one.lost_samples, judged)) for one in worst]
    groups: dict[object, list[Regression]] = {}
    for cost in costs:
        groups.setdefault(source_of(cost.function) if limit else id(cost), []).append(cost)
    entries, hidden = [], len(costs)
    for first, *others in list(groups.values())[:limit]:
        text = f"{counted(len(others), 'more function')} from the same lines" * bool(others)
        if lost := sum(cost.function.lost_samples for cost in others):
            text += f", {share_text(first.function.lost_samples + lost, judged)} together"
        entries.append(Entry(first.function, first.points, text))
        hidden -= 1 + len(others)
    return entries, hidden


def source_of(function: FunctionResult) -> object:
    """The instances of a template are one function to their author, and stand with the worst of them."""
    source = function.file, function.directory, function.line, function.status
    return source if function.line else id(function)


def newly_drifted(result: CheckResult) -> tuple[Regression, ...] | None:
    """None if all losses are to be listed. A prediction is about the change, even if that costs nothing."""
    new = result.baseline.newly_drifted if result.baseline else ()
    return new if (new or result.is_prediction) and _lists_what_is_new(result) else None


def _lists_what_is_new(result: CheckResult) -> bool:
    """Against a baseline, what is new matters most, unless old losses fail the gate too."""
    return all(reason.code == Reason.DROPPED or reason.in_doubt for reason in result.reasons)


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
    return [f"{share} of the samples are in code that the changes do not cover, and {how}"]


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


def edits(result: CheckResult, function: FunctionResult) -> list[Edit]:
    """The costliest first."""
    return result.history.edits_by_function.get(function.name, []) if result.history else []


def advice(result: CheckResult, function: FunctionResult) -> str:
    """For the costliest of a function's edits that changes no code."""
    free = (edit for edit in edits(result, function) if not edit.changes_code)
    return next((edit_cost(result, edit) for edit in free), "")


def edit_cost(result: CheckResult, edit: Edit) -> str:
    cost, where = share_text(edit.samples, result.samples.judged), f"{edit.file}:{edit.line}"
    if edit.changes_code:
        return f"the edit at {where} displaces {cost} of the samples"
    if edit.lines < 0:
        lines = counted(-edit.lines, "comment or blank line")
        return f"removing {lines} at {where} costs {cost}; a blank line in place of each costs nothing"
    lines = counted(edit.lines, "comment or blank line")
    return f"adding {lines} at {where} costs {cost}; moving that above the function costs nothing"
