"""The findings of `diff`: the baseline's, less what the change loses, and with what it puts back.

The matcher judges the baseline's program and the predicted one, and the difference is applied to the
baseline's figures. Those also hold losses that only its build could show. A report does not say in
which records they are, so they are taken to be spread evenly over each function.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from samplecheck.analysis.changes.linkage import OTHER_INSTANCE
from samplecheck.analysis.changes.source import TOKEN, WORD
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.findings.causes import cause_of_doubt, diagnostics_of
from samplecheck.analysis.findings.history import DisplacedLines, Displacement, with_disputes
from samplecheck.analysis.findings.sentences import Change, describe_rename, worst_change
from samplecheck.analysis.findings.totals import Count, Loss, losses
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.kinds.predicted import PredictedComparison
from samplecheck.analysis.matching.matcher import PUBLIC_OUTCOMES, Matching, conclude
from samplecheck.analysis.matching.outcomes import MATCHED, NO_DEBUG_INFO, Outcomes
from samplecheck.analysis.matching.placement import Fate
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.changes import Place
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import offset_of
from samplecheck.model.names.demangling import plain_name
from samplecheck.model.profile import unsigned
from samplecheck.model.summary import duplicated_instances, summarise
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Gap, SourceFile
from samplecheck.results.findings import Evidence, Findings, FunctionResult, Metric, Outcome, Status, Tally
from samplecheck.results.text import share_text

_Moved = Counter[tuple[Metric, str]]
"""How the tallies change, by outcome. `matched` is only the proved part, and `unjudged` the doubt."""

# The likeliest outcome of what a change puts in doubt is that it still matches, so the figure counts it so.
_PRESUMED = "presumed"

_Site = tuple[str, int | None]
"""A function's name and one of its offsets, or None for the whole function."""

_BUILD_IT = "build the change, and run `samplecheck check`; a repair with that build settles it from then on"
_NEEDS_A_BUILD = "their code has a new linkage name, which a repair follows only if it is given a build"


class Prediction:
    def __init__(
        self, comparison: PredictedComparison, tracer: Tracer, left_out: frozenset[str], is_repaired: bool
    ) -> None:
        """`is_repaired` says that a repair will follow. What it mends only with a build is then in doubt."""
        self._comparison, self._tracer, self._left_out = comparison, tracer, left_out
        self._results, self.helpers = comparison.results, comparison.helpers
        self._losses: list[tuple[Loss, int]] = []
        self._moved: defaultdict[ProfiledFunction, _Moved] = defaultdict(Counter)
        # By the function that answers for them and by the culprit, the samples that are newly lost. The
        # two differ where the culprit is out of scope.
        self._costs: defaultdict[ProfiledFunction, Counter[ProfiledFunction]] = defaultdict(Counter)
        self._line_costs: defaultdict[ProfiledFunction, Counter[int]] = defaultdict(Counter)
        self._regained: Counter[ProfiledFunction] = Counter()
        # By the culprit, the samples that are newly in doubt, and those that were so for another reason.
        self._doubted: Counter[ProfiledFunction] = Counter()
        self._doubted_again: Counter[ProfiledFunction] = Counter()
        self._reasons: list[tuple[str, Cause, int]] = []

        profile, functions = comparison.profile, comparison.functions
        before = conclude(comparison, None).outcomes if comparison.stale or comparison.proposals else None
        self._known: Counter[tuple[ProfiledFunction, Metric]] = Counter()
        for loss, count in losses(profile, functions, before).items() if before else ():
            self._known.update({(loss.owner, metric): getattr(count, metric) for metric in Metric})
        self.matching = comparison.after_the_changes(tracer)
        self._lines = DisplacedLines(self.matching)
        self._undecided = comparison.need_a_build if is_repaired else set()
        comparison.doubts |= dict.fromkeys(self._undecided, _NEEDS_A_BUILD)
        for loss, count in losses(profile, functions, self.matching.outcomes, before).items():
            if self._is_counted(loss.owner) and loss.culprit in self._undecided:
                self._doubt(loss.owner, loss.culprit, _uncertain(_NEEDS_A_BUILD), count)
            elif self._is_counted(loss.owner):
                self._lose(loss, count)
        for (owner, culprit, cause), count in self._records_in_doubt(before).items():
            self._doubt(owner, culprit, cause, count)
        if before and self._known:
            for loss, count in losses(profile, functions, before, self.matching.outcomes).items():
                if self._is_counted(loss.owner):
                    self._regain(loss, count)

    def displacements(self, base: Matching | None, recovered: Mapping[str, int]) -> list[Displacement]:
        """Of the samples that still match in `base`, which is for the same profile, or else in the baseline.

        `recovered` is what a repair takes back of them, by function. Lines that only moved come back first.
        """
        matching, found, credit = self.matching, self._losses, dict(recovered)
        if base:
            since = losses(matching.profile, matching.functions, matching.outcomes, base.outcomes).items()
            found = [(loss, count.samples) for loss, count in since if self._is_counted(loss.owner)]
        displacements = []
        for (_, culprit, offset, _), samples in sorted(found, key=lambda pair: _is_gone(pair[0])):
            if culprit in self._comparison.starts and culprit not in self._undecided:
                back = min(samples, credit.get(culprit.name, 0))
                credit[culprit.name] = credit.get(culprit.name, 0) - back
                displacements.append(self._displacement(culprit, offset, samples - back))
        return displacements

    def doubted_again(self, findings: Findings) -> dict[str, int]:
        """By function, the samples whose doubt does not cancel against that of the baseline."""
        names = {function.name for function, count in self._doubted_again.items() if count}
        return {one.name: one.samples_in_doubt for one in findings.functions if one.name in names}

    def doubt_since(self, base: "Prediction") -> tuple[Counter[str], tuple[Diagnostic, ...]]:
        """The same against another prediction, and why they are in doubt.

        A sample fares alike in both if each place in doubt on its stack has the same text and meaning.
        """
        words, now, then = self._comparison.redefined_since(base._comparison), self._states(), base._states()
        touched = {site for site, _ in now.items() ^ then.items()}
        touched |= {site for site, (_, text, *_) in now.items() if not words.isdisjoint(WORD.findall(text))}
        profile, costs = self._comparison.profile, []
        for record, owner, culprit in self._doubted_records() if touched else ():
            if sites := [site for site in self._stack(record) if site in touched]:
                site = next((site for site in sites if site in now), None)
                cause = _uncertain(now[site][0]) if site else self._cause(record, culprit)
                answering = culprit if self._is_counted(culprit) else owner
                costs.append((answering.name, cause, unsigned(profile.record_count[record])))
        samples: Counter[str] = Counter()
        for name, _, count in costs:
            samples[name] += count
        # What a repair recovers in a function in doubt, or leaves to a build, is in doubt as well.
        samples.update({name: summarise(profile).samples for name, offset in touched if offset is None})
        return samples, diagnostics_of(costs) if not self._undecided else ()

    def _states(self) -> dict[_Site, tuple[str, ...]]:
        """For each place in doubt: the reason, the text whose words decide, and any other that matters."""
        comparison, states = self._comparison, dict[_Site, tuple[str, ...]]()
        for function in {*comparison.doubts, *comparison.line_doubts}:
            change = comparison.changes.get(function)
            codes, keys = (change.after.codes, "\n".join(change.after.keys)) if change else ([], "")
            reasons = {None: comparison.doubts.get(function)} | comparison.line_doubts.get(function, {})
            for offset, reason in ((offset, reason) for offset, reason in reasons.items() if reason):
                text = (
                    "".join(codes[offset : offset + 1])
                    if offset is not None
                    else " ".join(codes).partition("{")[0]
                )
                # The types of a call's arguments are declared on other lines.
                is_alone = offset is not None and text.strip() and reason is not OTHER_INSTANCE
                conditions = (
                    change.new.source.conditions_at(change.new.line + (offset or 0)) if change else ""
                )
                states[function.name, offset] = (
                    reason,
                    " ".join(TOKEN.findall(f"{text} {conditions}")),
                    "" if is_alone else keys,
                )
        return states

    def _stack(self, record: int) -> Iterator[_Site]:
        """The functions and lines that a record is in, the innermost first."""
        profile, functions = self._comparison.profile, self._comparison.functions
        instance, location = profile.record_instance[record], profile.record_location[record]
        while instance != ABSENT:
            name = functions.of_name(profile.instance_name[instance]).name
            yield from ((name, None), (name, offset_of(location)))
            instance, location = profile.instance_parent[instance], profile.instance_site[instance]

    def _is_counted(self, function: ProfiledFunction) -> bool:
        return function in self._results and self._results[function].name not in self._left_out

    def _doubted_records(self) -> Iterator[tuple[int, ProfiledFunction, ProfiledFunction]]:
        """Each with its function and the one that puts it in doubt."""
        comparison, outcomes = self._comparison, self.matching.outcomes
        if not (comparison.doubts or comparison.line_doubts):
            return
        profile, is_duplicate = comparison.profile, duplicated_instances(comparison.profile)
        for record, instance in enumerate(profile.record_instance):
            if outcomes.of_record[record] == NO_DEBUG_INFO and not is_duplicate[instance]:
                owner = comparison.functions.of_name(profile.instance_name[instance])
                if self._is_counted(owner):
                    yield record, owner, self.matching.culprit(record)

    def _cause(self, record: int, culprit: ProfiledFunction) -> Cause:
        if gap := culprit.placement.doubt:
            return cause_of_doubt(gap)
        if reason := self._comparison.doubts.get(culprit):
            return _uncertain(reason)
        lines = self._comparison.line_doubts.get(culprit, {})
        own = (lines[at] for name, at in self._stack(record) if name == culprit.name and at in lines)
        return _uncertain(next(own, "the source does not show what became of their lines"))

    def _records_in_doubt(
        self, before: Outcomes | None
    ) -> dict[tuple[ProfiledFunction, ProfiledFunction, Cause], Count]:
        """Those that had matched, by their function, the one that puts them in doubt, and its reason."""
        counts: defaultdict[tuple[ProfiledFunction, ProfiledFunction, Cause], Count] = defaultdict(Count)
        for record, owner, culprit in self._doubted_records():
            if before is None or before.of_record[record] == MATCHED:
                count = counts[owner, culprit, self._cause(record, culprit)]
                count.samples += unsigned(self._comparison.profile.record_count[record])
                count.records += 1
        return counts

    def _take(self, owner: ProfiledFunction, count: Count, source: str, goal: str) -> int:
        """Gives another outcome to the share of these that had matched, or had been in doubt."""
        result, moved, taken = self._results[owner], self._moved[owner], {}
        for metric in Metric:
            tally = result.tally(metric)
            pool = tally.matched + tally.in_doubt + max(tally.lost - self._known[owner, metric], 0)
            parts = {Outcome.MATCHED: tally.matched - tally.presumed, _PRESUMED: tally.presumed}
            part = parts.get(source, tally.in_doubt)
            share = -(-getattr(count, metric) * part // max(pool, 1))
            taken[metric] = min(share, part + moved[metric, source])
            moved[metric, source] -= taken[metric]
            moved[metric, goal] += taken[metric]
        return taken[Metric.SAMPLES]

    def _lose(self, loss: Loss, count: Count) -> None:
        owner, culprit, goal = loss.owner, loss.culprit, PUBLIC_OUTCOMES[loss.outcome]
        if lost := sum(
            self._take(owner, count, one, goal) for one in (Outcome.UNJUDGED, _PRESUMED, Outcome.MATCHED)
        ):
            self._costs[culprit if self._is_counted(culprit) else owner][culprit] += lost
            self._line_costs[culprit][loss.offset] += lost
            self._losses.append((loss, lost))

    def _doubt(self, owner: ProfiledFunction, culprit: ProfiledFunction, cause: Cause, count: Count) -> None:
        again = sum(self._take(owner, count, one, one) for one in (Outcome.UNJUDGED, _PRESUMED))
        new = self._take(owner, count, Outcome.MATCHED, _PRESUMED)
        answering = culprit if self._is_counted(culprit) else owner
        self._doubted[answering] += new
        self._doubted_again[answering] += again
        if new + again:
            self._reasons.append((answering.name, cause, new + again))

    def _regain(self, loss: Loss, count: Count) -> None:
        moved = self._moved[loss.owner]
        for metric in Metric:
            shifted = self._results[loss.owner].tally(metric).shifted + moved[metric, Outcome.SHIFTED]
            found = min(getattr(count, metric), shifted)
            moved.update({(metric, Outcome.MATCHED): found, (metric, Outcome.SHIFTED): -found})
            self._regained[loss.culprit] += found * (metric is Metric.SAMPLES)

    def _displacement(self, function: ProfiledFunction, offset: int, samples: int) -> Displacement:
        """For a line that was in place in the baseline."""
        change = self._comparison.changes.get(function)
        if change and not function.placement.rename:
            return self._lines.of(function, change, offset, samples)
        step = (change.new if change else self._comparison.starts[function]).step(self._start(function))
        return Displacement(function.name, (step,), samples)

    def _start(self, function: ProfiledFunction) -> Place:
        change = self._comparison.changes.get(function)
        return change.new.place if change else self._comparison.starts[function].vacated

    def findings(self, baseline: Sequence[FunctionResult], samples: Tally, records: Tally) -> Findings:
        """Takes the baseline's functions, and its totals within the scope. Only doubts get diagnostics."""
        files = {result.file for result in baseline}
        inside = {file for file in files if file and self._tracer.is_inside(SourceFile(file, ""))}
        for result in baseline:
            result.evidence = Evidence.SOURCE if result.file in inside else Evidence.BUILD
        predicted = {
            id(self._results[function]): self._result(function, samples.judged)
            for function in {*self._comparison.starts, *self._moved, *self._doubted}
        }
        results = [
            predicted.get(id(result), result) for result in baseline if result.name not in self._left_out
        ]
        moved: _Moved = Counter()
        for change in self._moved.values():
            moved.update(change)
        findings = Findings(
            _changed(samples, Metric.SAMPLES, moved),
            _changed(records, Metric.RECORDS, moved),
            functions=tuple(sorted(results, key=lambda result: -result.lost_samples)),
            diagnostics=diagnostics_of(self._reasons),
            is_prediction=True,
            kind=self._comparison.profile.kind,
        )
        return with_disputes(findings, self.matching)

    def _result(self, function: ProfiledFunction, judged: int) -> FunctionResult:
        result, placement = replace(self._results[function]), function.placement
        if moved := self._moved.get(function):
            result.samples, result.records = (_changed(result.tally(one), one, moved) for one in Metric)
        costs = self._costs.get(function, Counter())
        result.lost_samples = max(result.lost_samples + costs[function] - self._regained[function], 0)
        if function in self._comparison.starts:
            start = self._start(function)
            result.drift_line = result.drift_line and result.drift_line + start.line - (result.line or 0)
            result.file, result.line = start
        if costs[function]:
            worst = worst_change(placement, self._line_costs[function]) if placement.losses else Change(0, "")
            # Only below the last of the edits above it have the lines moved that far.
            steps = self._displacement(function, worst.offset, 0).steps
            edit = steps[-1].place if steps and steps[-1].place.path == result.file else self._start(function)
            result.status, cause = _status_and_cause(function)
            result.cause, result.shifts = (
                cause.code,
                placement.shifts if result.status is Status.DRIFTED else (),
            )
            result.drift_line = edit.line if result.status is Status.DRIFTED else None
            share = share_text(result.lost_samples, judged)
            sentence = _sentence(function, edit, *worst)
            result.explanation = f"{sentence}; {share} of all samples lost"
        elif self._regained[function]:
            result.shifts = placement.shifts
            if not placement.shifts:
                result.status, result.explanation, result.drift_line, result.cause = (
                    Status.FRESH,
                    None,
                    None,
                    None,
                )
        result.samples_in_doubt += self._doubted[function]
        if again := self._doubted_again[function]:
            result.samples_in_doubt = max(result.samples_in_doubt, again)
        result.successor = self._comparison.new_names.get(function) or result.successor
        if outside := costs.total() - costs[function]:
            result.lost_samples += outside
            result.cause = result.cause or causes.CALLER_OUT_OF_SCOPE.code
        return result

    def causes(self) -> dict[ProfiledFunction, Cause]:
        outside = self._comparison.profile.kind.worded(causes.CALLER_OUT_OF_SCOPE)
        return {
            function: _status_and_cause(function)[1] if 2 * costs[function] > costs.total() else outside
            for function, costs in self._costs.items()
        }


@cache
def _uncertain(reason: str) -> Cause:
    return cause_of_doubt(Gap("prediction-uncertain", reason, _BUILD_IT))


def _is_gone(loss: Loss) -> bool:
    return loss.culprit.placement.of_line(loss.offset).fate is Fate.GONE


def _status_and_cause(function: ProfiledFunction) -> tuple[Status, Cause]:
    """For a function that loses samples by the change."""
    if function.placement.rename:
        return Status.RENAMED, function.placement.rename
    return (
        (Status.DRIFTED, causes.PREDICTED_DRIFT)
        if function.definitions
        else (Status.MISSING, causes.PREDICTED_DELETION)
    )


def _sentence(function: ProfiledFunction, edit: Place, offset: int, remark: str) -> str:
    placement = function.placement
    if placement.rename:
        return describe_rename(function)
    if not function.definitions:
        return "the source no longer has it"
    where = f"{edit.path}:{edit.line}"
    place = placement.of_line(offset)
    if place.helper:
        return f"profiled lines move into {plain_name(place.helper.callee)}{remark}"
    if not place.lines:
        return f"profiled code is removed or replaced at {where}{remark}"
    return f"from {where} on, lines move {'down' if place.lines > 0 else 'up'} by {abs(place.lines)}{remark}"


def _changed(tally: Tally, metric: Metric, moved: _Moved) -> Tally:
    changes = {outcome: getattr(tally, outcome) + by for (one, outcome), by in moved.items() if one is metric}
    changes[Outcome.MATCHED] = tally.matched + moved[metric, Outcome.MATCHED] + moved[metric, _PRESUMED]
    in_doubt = tally.in_doubt + moved[metric, Outcome.UNJUDGED]
    return replace(tally, in_doubt=in_doubt, **{str(part): count for part, count in changes.items()})
