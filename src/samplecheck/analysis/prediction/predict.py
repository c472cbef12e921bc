"""Takes what a change displaces off the baseline's figures, and adds what it puts back.

A baseline does not say which of a function's records were lost, beyond its shifts. So the others
are taken to be spread evenly over the function.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.changes.culprits import Displacement
from samplecheck.analysis.changes.disputes import contradiction
from samplecheck.analysis.changes.scan import Count, Frames, Losses, count_losses, or_lost, unjudged_records
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.findings import codes
from samplecheck.analysis.prediction.forecast import Forecasts
from samplecheck.analysis.prediction.functions import CAUSES, OUTCOMES, predicted, status_after
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.names.suffixes import gcc_lookup_name, source_name
from samplecheck.model.profile import Profile
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Evidence, Findings, FunctionResult, Metric, Outcome, Tally
from samplecheck.results.text import counted, valid_text

_REMEDY = "give --since the revision that the baseline's build was made from, or make the baseline again"


def frames_of(profile: Profile, functions: Sequence[FunctionResult]) -> Frames:
    """A report has a function under the name that the compiler looks up."""
    rows = {function.name: row for row, function in enumerate(functions)}
    if profile.hashed_names:
        rows |= {str(name_hash(name)): row for name, row in rows.items()}

    def row_of(written: str) -> int:
        cut = () if profile.stacks else (gcc_lookup_name(written, profile.gcov_version), source_name(written))
        names = (*cut, valid_text(written))
        return next((rows[name] for name in names if name in rows), ABSENT)

    found = [rows[name] if name in rows else row_of(name) for name in profile.names.texts]
    return Frames(profile, vec[i64](found), len(functions))


class Prediction:
    def __init__(
        self, functions: Sequence[FunctionResult], frames: Frames, tracer: Tracer, left_out: frozenset[str]
    ) -> None:
        self._functions, self._frames, self._left_out = functions, frames, left_out
        self._forecasts = forecasts = Forecasts(functions, frames, tracer)
        self.displacements: list[Displacement] = []
        # By function: how its own tallies change, and what it newly costs.
        self._moved: defaultdict[int, Counter[tuple[Metric, Outcome]]] = defaultdict(Counter)
        self._costs: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._regained: Counter[int] = Counter()
        if forecasts.lost_after == forecasts.lost_before:
            return
        before, after = Losses(frames, forecasts.lost_before), Losses(frames, forecasts.lost_after)
        self._known: Counter[tuple[int, Metric]] = Counter()
        unjudged = unjudged_records(frames)
        for (owner, _, _), count in count_losses(frames, before, unjudged).items():
            self._known.update({(owner, metric): getattr(count, metric) for metric in Metric})
        for key, count in count_losses(frames, after, or_lost(unjudged, before)).items():
            self._lose(*key, count)
        for (owner, culprit, _), count in count_losses(frames, before, or_lost(unjudged, after)).items():
            self._regain(owner, culprit, count)

    def _lose(self, owner: int, culprit: int, offset: int, count: Count) -> None:
        function, forecast = self._functions[owner], self._forecasts.of[culprit]
        if function.name in self._left_out:
            return
        moved, outcome = self._moved[owner], OUTCOMES[status_after(forecast)]
        if not forecast.is_all_lost and forecast.goals[offset] is None:
            outcome = Outcome.MISSING
        for metric in Metric:
            tally = function.tally(metric)
            pool = tally.matched + max(tally.lost - self._known[owner, metric], 0)
            lost = -(-getattr(count, metric) * tally.matched // max(pool, 1))
            lost = min(lost, tally.matched + moved[metric, Outcome.MATCHED])
            moved[metric, Outcome.MATCHED] -= lost
            moved[metric, outcome] += lost
            if metric is Metric.SAMPLES and lost:
                name = self._functions[culprit].name
                self._costs[owner if name in self._left_out else culprit][culprit] += lost
                self.displacements.append(Displacement(name, forecast.steps_to(offset), lost))

    def _regain(self, owner: int, culprit: int, count: Count) -> None:
        function, moved = self._functions[owner], self._moved[owner]
        for metric in Metric if function.name not in self._left_out else ():
            found = min(
                getattr(count, metric), function.tally(metric).shifted + moved[metric, Outcome.SHIFTED]
            )
            moved.update({(metric, Outcome.MATCHED): found, (metric, Outcome.SHIFTED): -found})
            self._regained[culprit] += found * (metric is Metric.SAMPLES)

    def findings(self, samples: Tally, records: Tally) -> Findings:
        """Takes the baseline's totals within the scope."""
        forecasts, functions = self._forecasts, list(self._functions)
        for function in functions:
            function.evidence = Evidence.SOURCE if function.file in forecasts.inside else Evidence.BUILD
        moved: Counter[tuple[Metric, Outcome]] = Counter()
        worst = sorted(self.displacements, key=lambda one: one.samples)
        places = {one.function: one.steps[0].place for one in worst if one.steps}
        for row, forecast in forecasts.of.items():
            function = functions[row]
            cost = self._costs[row][row] if row in self._costs else 0
            functions[row] = predicted(
                function, forecast, cost, self._regained[row], places.get(function.name), samples.judged
            )
        for row, costs in self._costs.items():
            if outside := costs.total() - costs[row]:
                lost, cause = functions[row].lost_samples + outside, codes.CALLER_OUT_OF_SCOPE.code
                functions[row] = replace(
                    functions[row], lost_samples=lost, cause=functions[row].cause or cause
                )
        for row, change in self._moved.items():
            moved.update(change)
            function = functions[row]
            tallies = {metric.value: _changed(function.tally(metric), metric, change) for metric in Metric}
            functions[row] = replace(function, samples=tallies["samples"], records=tallies["records"])
        functions = [function for function in functions if function.name not in self._left_out]
        functions.sort(key=lambda function: -function.lost_samples)
        samples, records = _changed(samples, Metric.SAMPLES, moved), _changed(records, Metric.RECORDS, moved)
        findings = Findings(
            samples, records, 0, tuple(functions), (*self._causes(), *self._doubts()), is_prediction=True
        )
        if not forecasts.misfits:
            return findings
        found, is_fatal = contradiction(
            "the baseline",
            [self._functions[row].name for row in forecasts.misfits],
            self._frames.samples_through(set(forecasts.misfits)),
            self._frames.samples,
            "the older source does not have them where the baseline does",
            _REMEDY,
        )
        return replace(
            findings, diagnostics=(*findings.diagnostics, found), doubt=found if is_fatal else None
        )

    def _doubts(self) -> Iterator[Diagnostic]:
        by_reason: defaultdict[str, list[str]] = defaultdict(list)
        for row, reason in sorted(self._forecasts.uncertain.items()):
            by_reason[reason].append(self._functions[row].name)
        for reason, names in by_reason.items():
            message = f"the prediction may be too high for {counted(len(names), 'function')}: {reason}"
            remedy = "build the change, and run `samplecheck check`"
            yield Diagnostic(
                "prediction-uncertain", message, remedy, functions=tuple(names[:FUNCTIONS_NAMED])
            )

    def _causes(self) -> tuple[Diagnostic, ...]:
        """Of the new losses."""
        by_cause: defaultdict[codes.Cause, Counter[str]] = defaultdict(Counter)
        for row, costs in self._costs.items():
            for culprit, samples in costs.items():
                cause = (
                    CAUSES[status_after(self._forecasts.of[culprit])]
                    if culprit == row
                    else codes.CALLER_OUT_OF_SCOPE
                )
                by_cause[cause][self._functions[row].name] += samples
        found = [cause.diagnostic(functions) for cause, functions in by_cause.items()]
        return tuple(sorted(found, key=lambda diagnostic: (-diagnostic.samples, diagnostic.code)))


def _changed(tally: Tally, metric: Metric, moved: Counter[tuple[Metric, Outcome]]) -> Tally:
    return Tally(**{outcome.value: getattr(tally, outcome) + moved[metric, outcome] for outcome in Outcome})
