"""What the source's changes add to a check: the edits behind each loss, and where they do not fit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from samplecheck.analysis.changes.function import FunctionChange, Step
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.findings.totals import losses
from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.evidence.source import CONTRADICTED, OLDER_THAN_THE_PROFILE
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.placement import Dispute
from samplecheck.model.changes import Origin, Spot
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.results.check import Commit, Edit, Reason
from samplecheck.results.findings import Findings
from samplecheck.results.text import counted, share_text

_REMEDY = CONTRADICTED.remedy
_OR_COMPILER = f"none if the compiler has changed, which can move a line; else {_REMEDY}"
_OF_THE_BASELINE = "with --baseline, give --since the revision of its build; else check a build of the change"

FindOrigins = Callable[[Iterable[Spot]], dict[Spot, Origin]]
"""Takes the costliest first."""


class Displacement(NamedTuple):
    function: str
    steps: tuple[Step, ...]
    """Any one of them would be enough."""
    samples: int
    is_avoidable: bool = False
    """Whether they come back, and no others go, once its one edit of comments is taken back."""


class DisplacedLines:
    def __init__(self, matching: Matching) -> None:
        self._outlines = matching.outlines
        self._last_in_place: dict[ProfiledFunction, int] = {}

    def of(
        self, function: ProfiledFunction, change: FunctionChange, offset: int, samples: int
    ) -> Displacement:
        """Another line that is back in its place further down would pay for the cure."""
        steps = change.steps_to(offset)
        if len(steps) != 1 or steps[0].changes_code:
            return Displacement(function.name, steps, samples)
        return Displacement(function.name, steps, samples, self._last_kept(function, change) <= offset)

    def _last_kept(self, function: ProfiledFunction, change: FunctionChange) -> int:
        if function not in self._last_in_place:
            lines = filter(change.has_offset, self._outlines.of_profile(function).lines)
            self._last_in_place[function] = max(
                (at for at in lines if change.new_offset(at) == at), default=0
            )
        return self._last_in_place[function]


def with_disputes(findings: Findings, matching: Matching) -> Findings:
    """Warns where the changes do not fit the other inputs, and forbids a pass if that is widespread."""
    functions = matching.functions
    disputed = [function for function in functions.every if function.placement.dispute]
    if not disputed:
        return findings
    weights = functions.weights()
    disputed.sort(key=lambda function: -weights[function.row])
    proven = functions.samples_through([f for f in disputed if f.placement.dispute is not Dispute.DOUBT])
    total = functions.samples_through(functions.every)
    subject, effect, remedy = "the build", "there the build decides", _REMEDY if proven else _OR_COMPILER
    if disputed[0].placement.dispute is Dispute.PROFILE:
        subject = "the profile"
    elif disputed[0].placement.dispute is Dispute.AGE:
        subject, remedy = "the profile, which is newer than they are,", OLDER_THAN_THE_PROFILE.remedy
    elif disputed[0].placement.dispute is Dispute.BASELINE:
        subject, remedy = "the lock or baseline", _OF_THE_BASELINE
        effect = "the older source does not have them where that does"
    share = f", with {share_text(proven, total)} of the samples" if proven else ""
    found = Diagnostic(
        Reason.CHANGES_CONTRADICTED,
        f"the source's changes contradict {subject} in {counted(len(disputed), 'function')}{share}; {effect}",
        remedy,
        functions=tuple(function.name for function in disputed[:FUNCTIONS_NAMED]),
    )
    is_fatal = 100 * proven > tuning.MAX_PERCENT_CONTRADICTED * total
    if not is_fatal and any(one.code == found.code for one in findings.diagnostics):
        return findings
    return replace(findings, diagnostics=(*findings.diagnostics, found), doubt=found if is_fatal else None)


def displacements(matching: Matching, tracer: Tracer, left_out: frozenset[str]) -> Iterator[Displacement]:
    @cache
    def of_the_name(function: ProfiledFunction) -> tuple[Step, ...]:
        """The edit that renamed or removed it."""
        if function.is_missing:
            start = tracer.removed_start(function.name)
            return (start.step(start.vacated),) if start else ()
        change = function.placement.change if function.placement.rename else None
        return (change.new.step(change.new.place),) if change and change.may_rename else ()

    functions, lines = matching.functions, DisplacedLines(matching)
    edited = {f: False for f in functions.every if f.placement.change and f.placement.has_drifted}
    edited |= {f: True for f in functions.every if f.is_profiled and of_the_name(f)}
    for (owner, culprit, offset, _), count in losses(
        matching.profile, functions, matching.outcomes, None, edited
    ).items():
        if owner.name not in left_out:
            change = culprit.placement.change if offset in culprit.placement.losses else None
            if change and not of_the_name(culprit):
                yield lines.of(culprit, change, offset, count.samples)
            else:
                yield Displacement(culprit.name, of_the_name(culprit), count.samples)


def blame(
    displacements: Iterable[Displacement], find_origins: FindOrigins
) -> tuple[tuple[Edit, ...], tuple[Commit, ...]]:
    """Gives each displaced sample to the oldest of its edits, and so to one commit."""
    chains: defaultdict[tuple[Step, ...], Counter[str]] = defaultdict(Counter)
    avoidable: Counter[Step] = Counter()
    for function, steps, samples, is_avoidable in displacements:
        if steps and samples:
            chains[steps][function] += samples
            avoidable[steps[0]] += samples * is_avoidable
    ordered = sorted(chains, key=lambda steps: (-chains[steps].total(), steps))
    origins = find_origins(dict.fromkeys(step.spot for steps in ordered for step in steps))

    def age(step: Step) -> tuple[bool, int]:
        origin = origins.get(step.spot)
        return origin is None, origin.rank if origin else 0

    costs: defaultdict[Step, Counter[str]] = defaultdict(Counter)
    for steps in ordered:
        costs[min(steps, key=age)].update(chains[steps])
    edits = []
    commits: Counter[Origin] = Counter()
    for step, functions in costs.items():
        origin, samples = origins.get(step.spot), functions.total()
        worst = min(functions, key=lambda name: (-functions[name], name))
        edits.append(
            Edit(
                *step.place,
                worst,
                step.lines,
                step.changes_code,
                samples,
                origin and origin.id,
                avoidable[step],
            )
        )
        commits.update({origin: samples} if origin else {})
    edits.sort(key=lambda edit: (-edit.samples, edit.file, edit.line))
    return tuple(edits), tuple(
        Commit(o.id, o.author, o.subject, samples) for o, samples in commits.most_common()
    )
