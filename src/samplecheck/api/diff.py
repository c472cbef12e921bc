"""The loss that a change of the source will cause, with no compiler and no build."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from samplecheck.analysis.findings.locked import after_repair as repaired_findings
from samplecheck.analysis.findings.locked import more_dropped, with_causes, with_dropped
from samplecheck.api.arguments import StrPath, as_patterns, find_root
from samplecheck.api.changes import ChangeReader
from samplecheck.api.predictions import Forecast, Predictor
from samplecheck.errors import SamplecheckError
from samplecheck.files.runs import one_run, this_run
from samplecheck.gate.baseline import baseline_of
from samplecheck.gate.decision import Percentage, decide, make_thresholds
from samplecheck.model.causes import BEYOND_REPAIR
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import Findings, Metric
from samplecheck.results.lock import Dropped


@one_run()
def diff(
    profile: StrPath,
    *,
    baseline: StrPath | None = None,
    since: str | None = None,
    patch: StrPath | None = None,
    max_drop: Percentage | None = None,
    min_coverage: Percentage | None = None,
    metric: Metric | str = Metric.SAMPLES,
    per_function: bool = False,
    after_repair: bool = False,
    only_if_worse: bool = False,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
) -> CheckResult:
    """Predict what `check` will say of a build of the work tree, and apply the gate.

    It starts from the profile's lock, or else from `baseline`. With `only_if_worse`, a change that costs
    nothing is not held to `min_coverage`, as when a settings file gives that.
    The other options mean what the flags of `samplecheck diff` do; no settings file is read.
    Bad input raises `SamplecheckError`. A failed gate does not: see `CheckResult.verdict`.
    """
    thresholds = make_thresholds(
        min_coverage=min_coverage,
        metric=metric,
        per_function=per_function,
        max_drop=max_drop,
        has_baseline=True,
    )
    root, moved = find_root(source_root), path_map or {}
    if baseline is None and patch is not None:
        raise SamplecheckError(
            "--patch needs --baseline", remedy="with a lock, apply the patch and leave it out"
        )
    if baseline is not None and since is None and patch is None:
        raise SamplecheckError(
            "there is no change to judge",
            remedy="add --since with the revision that the baseline's build was made from, or --patch FILE",
        )

    given = None if baseline is None else ChangeReader(since, patch, profile, root, moved)
    patterns = as_patterns(include), as_patterns(exclude)
    predictor = Predictor(os.fspath(profile), root, moved, baseline, *patterns)
    changes = given or predictor.changes()
    # A change that repairs the profile still pays for what the repair could not recover.
    older = predictor if since is None else predictor.before_the_repair(since) or predictor
    base = older.predict(older.changes(since), after_repair) if since is not None and not given else None
    forecast = predictor.predict(changes, after_repair)
    own, dropped, recovered = _gated(forecast, after_repair)
    earlier, had, causes = forecast.start, forecast.start_functions, forecast.causes()
    when = "when the profile was locked or repaired" if predictor.lock else "in the baseline"
    if base:
        unrepaired = forecast if older is predictor else older.predict(older.changes(), after_repair)
        then = _gated(base, after_repair)
        had, when, causes = then.own.functions, "in the base", unrepaired.causes() | causes
        recovered -= then.recovered if older is predictor else Counter()
        found = with_dropped(then.own, then.dropped, base.left_out)
        earlier = baseline_of(found, since or "", predictor.profile.digest, forecast.scope)
        touched, new_doubts = unrepaired.prediction.doubt_since(base.prediction)
        earlier = replace(earlier, touched=touched, new_doubts=new_doubts, label="the base")
    if after_repair:
        causes = {name: cause._replace(remedy=BEYOND_REPAIR) for name, cause in causes.items()}
    findings = with_dropped(with_causes(own, causes, had, when), dropped, forecast.left_out)
    thresholds = replace(thresholds, after_repair=after_repair, only_if_worse=only_if_worse and bool(base))
    result = decide(findings, thresholds, predictor.inputs, forecast.scope, earlier)
    this_run().kept.extend((forecast, result))
    matched = base.matching if base and older is predictor else None
    displacements = forecast.prediction.displacements(matched, recovered)
    return replace(result, history=changes.history(displacements, findings, since))


class _Gated(NamedTuple):
    own: Findings
    dropped: Mapping[str, Dropped]
    recovered: Counter[str]
    """By function, what the repair of `after_repair` takes back."""


def _gated(forecast: Forecast, after_repair: bool) -> _Gated:
    own, plan = forecast.own_findings, forecast.plan
    if not after_repair:
        own = replace(own, recoverable_samples=min(sum(plan.recovered), own.samples.lost))
        own = replace(own, recoverable_by_a_build=forecast.left_for_a_build.total())
        return _Gated(own, forecast.dropped, Counter())
    own, gone = repaired_findings(own, forecast.matching, plan)
    recovered = {
        one.name: count for one in forecast.matching.functions.every if (count := plan.recovered[one.row])
    }
    return _Gated(own, more_dropped(forecast.dropped, gone, {}), Counter(recovered))
