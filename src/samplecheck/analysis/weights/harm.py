"""What drift does to the compiler's picture of the functions that lose most."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice

from samplecheck.analysis.findings.causes import is_salvaged
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.plan import Plan
from samplecheck.analysis.weights.blocks import Method, Weighing, weigh
from samplecheck.analysis.weights.budget import TooLarge
from samplecheck.analysis.weights.counts import Counts, Reading
from samplecheck.analysis.weights.index import Code, Index
from samplecheck.model.diagnostics import PROFILE_AGAIN, Diagnostic
from samplecheck.model.names.demangling import plain_name
from samplecheck.model.summary import hot_threshold
from samplecheck.results.findings import ColdBlock, Findings, Flip, FunctionResult, Harm, Status

FUNCTIONS = 10

_COLD_DIVISOR = 10
# A branch flips if the way that it takes at least this often now seems to be taken at most 1 minus that.
_CLEAR_BIAS = Fraction(3, 5)

# Each is a reason not to measure, and its remedy.
_TOO_LARGE = (
    "there is too much code to weigh",
    "`samplecheck explain` has more room, and shows one function's weights with and without its drift",
)
_REWRITTEN = ("some samples have no place in this build, so the right weights are not known", PROFILE_AGAIN)


def add_harm(findings: Findings, matching: Matching, plan: Plan) -> list[Diagnostic]:
    """Fills in the functions' `harm`, and gives a warning for those that cannot be weighed."""
    changed = (
        f for f in findings.functions if f.lost_samples and f.status in (Status.DRIFTED, Status.RENAMED)
    )
    results = {result.name: result for result in islice(changed, FUNCTIONS)}
    if not results or matching.profile.kind.no_weights or is_salvaged(matching):
        return []
    index = Index(matching, plan, results.keys())
    finder = _HarmFinder(index)
    profiled = {function.name: function for function in matching.functions.every if function.name in results}
    skipped: dict[tuple[str, str], list[str]] = {}
    # The budget goes to the worst function first.
    for name, result in results.items():
        try:
            harm = finder.harm(profiled[name])
        except TooLarge:
            skipped.setdefault(_TOO_LARGE, []).append(name)
            continue
        if harm and _says_too_little(harm, result, index.plan.unplaced(profiled[name], result.lost_samples)):
            skipped.setdefault(_REWRITTEN, []).append(name)
        else:
            result.harm = harm
    return [_not_measured(names, *why) for why, names in skipped.items()]


def _says_too_little(harm: Harm, result: FunctionResult, unplaced: int) -> bool:
    """Samples that have no place in the build are missing from the right weights, so their harm is unknown.

    A figure that is smaller than their share of the function would understate the harm.
    """
    share = Fraction(100 * unplaced, result.samples.matched + result.lost_samples)
    return harm.misplaced < share and not harm.flips and not harm.cold_blocks


def _not_measured(names: list[str], reason: str, remedy: str) -> Diagnostic:
    which = plain_name(names[0]) + (f" and {len(names) - 1} more" if names[1:] else "")
    message = f"harm is not measured for {which}: {reason}; coverage is unaffected"
    return Diagnostic("harm-not-measured", message, remedy, functions=tuple(names))


def harmed_code(index: Index, function: ProfiledFunction) -> tuple[Code | None, Counts]:
    """With its counts as read. Other functions' drift is undone, so that each answers for its own."""
    code = next(index.own_code(function), None) or index.hottest_inlined_copy(function)
    return code and code.without_host(), Counts(
        Reading(index, lambda other: other is not function), pooled=True
    )


class _HarmFinder:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._method = Method()
        self._undone = Counts(Reading(self._index, lambda function: True), pooled=True)
        self._hot = max(hot_threshold(index.matching.profile), 1)

    def harm(self, function: ProfiledFunction) -> Harm | None:
        """None where the function has no code that can be weighed. Raises `TooLarge`."""
        code, as_read = harmed_code(self._index, function)
        if code is None:
            return None
        right, read = (weigh(code.cfg, code.host, counts, self._method) for counts in (self._undone, as_read))
        blocks = code.blocks()
        if not any(right.blocks[block] for block in blocks):
            return None
        return Harm(
            misplaced=_misplaced([right.blocks[b] for b in blocks], [read.blocks[b] for b in blocks]),
            cold_blocks=tuple(sorted(self._cold(code, blocks, right, read), key=lambda cold: -cold.weight)),
            flips=tuple(sorted(self._flips(code, blocks, right, read), key=lambda flip: -flip.weight)),
        )

    def _cold(self, code: Code, blocks: list[int], right: Weighing, read: Weighing) -> Iterator[ColdBlock]:
        for block in blocks:
            weight, seen = right.blocks[block], read.blocks[block]
            if right.sampled[block] and seen < self._hot <= weight and seen * _COLD_DIVISOR < weight:
                yield ColdBlock(next(iter(code.lines(code.cfg.blocks[block])), None), weight, seen)

    def _flips(self, code: Code, blocks: list[int], right: Weighing, read: Weighing) -> Iterator[Flip]:
        cfg = code.cfg
        heaviest = max(right.blocks[block] for block in blocks)
        for block in blocks:
            ways = cfg.targets[block]
            weight, seen = (sum(side.edges[block, way] for way in ways) for side in (right, read))
            if not seen or weight < max(min(self._hot, heaviest // _COLD_DIVISOR), 1):
                continue
            usual, favoured = (max(ways, key=lambda way: side.edges[block, way]) for side in (right, read))
            share = Fraction(right.edges[block, usual], weight)
            seen_share = Fraction(read.edges[block, usual], seen)
            # Between two ways without samples, the solver's choice means nothing.
            has_samples = all(
                side.sampled[usual] is not None or side.sampled[favoured] is not None
                for side in (right, read)
            )
            if has_samples and usual != favoured and share >= _CLEAR_BIAS and seen_share <= 1 - _CLEAR_BIAS:
                line = next(reversed(code.lines(cfg.blocks[block])), None)
                yield Flip(line, _destination(code, usual, line), weight, 100 * share, 100 * seen_share)


def _misplaced(right: Sequence[int], read: Sequence[int]) -> Fraction:
    """The percentage of the weight that would have to move to turn one distribution into the other."""
    total, seen = sum(right), sum(read)
    overlap = sum(min(a * seen, b * total) for a, b in zip(right, read, strict=True))
    return 100 - Fraction(100 * overlap, total * seen or 1)


def _destination(code: Code, block: int, branch_line: int | None) -> int | None:
    """The first line after a branch that is not the branch's own."""
    return next((line for line in code.lines(code.cfg.blocks[block]) if line != branch_line), None)
