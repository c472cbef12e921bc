"""Which functions the formats list, and what they say of each. It is plain text, which a format escapes."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from samplecheck.model.names.demangling import plain_name, without_types
from samplecheck.model.names.suffixes import without_unique_suffix
from samplecheck.model.targets import source_path
from samplecheck.reports.terminal import shorten
from samplecheck.results.check import CheckResult, Edit, Reason, Regression, Verdict
from samplecheck.results.findings import Flip, FunctionResult
from samplecheck.results.recent import RecentFunction
from samplecheck.results.text import (
    counted,
    percent_share,
    percent_text,
    share_text,
)

if TYPE_CHECKING:
    from samplecheck.results.explain import Explanation
    from samplecheck.results.repair import RepairResult

    Result = CheckResult | RepairResult | Explanation

# Demangled templates run to many kilobytes. JSON has them in full.
_LONGEST_WITH_TYPES = 60
_LONGEST_NAME = 160
NAMED = 3
_SLIGHT_PERCENT = 1

Rows = list[list[str]]


def name(function: FunctionResult) -> str:
    return short_name(function.name)


def short_name(linkage_name: str) -> str:
    text = plain_name(linkage_name)
    if len(text) > _LONGEST_WITH_TYPES and text != without_unique_suffix(linkage_name):
        text = without_types(text)
    return shorten(text, _LONGEST_NAME)


def path(result: "Result", function: FunctionResult | RecentFunction) -> str | None:
    return function.file and source_path(function.file, function.directory, result.inputs.source_root)


def start(result: "Result", function: FunctionResult) -> str:
    """Where every list has the function. Its sentence says where it changed."""
    return place(path(result, function), function.line)


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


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
    """Where an annotation points: at the edit that costs most, if the source's changes are known."""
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
        listed = ", ".join(map(str, sorted(lines[:NAMED]))) + (", ..." if len(lines) > NAMED else "")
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
    return new if (new or result.is_prediction) and lists_what_is_new(result) else None


def lists_what_is_new(result: CheckResult) -> bool:
    """Against a baseline, what is new matters most, unless old losses fail the gate too."""
    return all(reason.code == Reason.DROPPED or reason.in_doubt for reason in result.reasons)


def edits(result: CheckResult, function: FunctionResult) -> list[Edit]:
    """The costliest first."""
    return result.history.edits_by_function.get(function.name, []) if result.history else []


def advice(result: CheckResult, function: FunctionResult) -> str:
    """For the edit of comments that is most worth taking back."""
    best = max(edits(result, function), key=lambda edit: edit.avoidable_samples, default=None)
    return edit_cost(result, best) if best and best.avoidable_samples else ""


def edit_cost(result: CheckResult, edit: Edit) -> str:
    cost = share_text(edit.avoidable_samples or edit.samples, result.samples.judged)
    where = f"{edit.file}:{edit.line}"
    if not edit.avoidable_samples:
        return f"the edit at {where} displaces {cost} of the samples"
    if edit.lines < 0:
        lines = counted(-edit.lines, "comment or blank line")
        return f"removing {lines} at {where} costs {cost}; a blank line in place of each costs nothing"
    lines = counted(edit.lines, "comment or blank line")
    return f"adding {lines} at {where} costs {cost}; moving that above the function costs nothing"
