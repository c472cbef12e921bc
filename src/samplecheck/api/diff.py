"""The loss that a change of the source will cause, with no compiler and no build."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from samplecheck.analysis.findings.prediction import Prediction
from samplecheck.analysis.matching.kinds.predicted import PredictedComparison
from samplecheck.api.arguments import StrPath, as_patterns, find_root
from samplecheck.api.changes import ChangeReader
from samplecheck.errors import SamplecheckError
from samplecheck.files.load import load_baseline
from samplecheck.files.runs import one_run, this_run
from samplecheck.files.sources import Sources
from samplecheck.gate.decision import Percentage, decide, make_thresholds
from samplecheck.gate.earlier import narrowed, read_whole_baseline
from samplecheck.model.profile import Profile
from samplecheck.model.targets import SourceFile
from samplecheck.profiles.reader import read_profile
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import Inputs, Metric


@one_run()
def diff(
    profile: StrPath,
    *,
    baseline: StrPath,
    since: str | None = None,
    patch: StrPath | None = None,
    max_drop: Percentage | None = None,
    min_coverage: Percentage | None = None,
    metric: Metric | str = Metric.SAMPLES,
    per_function: bool = False,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
) -> CheckResult:
    """Predict what `check` will say once the source of the baseline's build has changed, and apply the gate.

    The options mean what the flags of `samplecheck diff` do; no settings file is read.
    Bad input raises `SamplecheckError`. A failed gate does not: see `CheckResult.verdict`.
    """
    thresholds = make_thresholds(
        min_coverage=min_coverage,
        metric=metric,
        per_function=per_function,
        max_drop=max_drop,
        has_baseline=True,
    )
    if since is None and patch is None:
        raise SamplecheckError(
            "there is no change to judge",
            remedy="add --since with the revision that the baseline's build was made from, or --patch FILE",
        )
    root = find_root(source_root)
    changes = ChangeReader(since, patch, profile, root, path_map or {})
    earlier, report = read_whole_baseline(*load_baseline(baseline))
    parsed = read_profile(os.fspath(profile))
    _require_lines(parsed)
    functions = report.functions
    comparison = PredictedComparison(parsed, functions)
    if (
        comparison.functions.samples_through(comparison.functions.every)
        != report.samples.total + report.scope.samples_left_out
    ):
        raise SamplecheckError(
            "the baseline was made with another profile, so its figures say nothing about this one",
            remedy="make the baseline again whenever the profile is replaced",
            path=earlier.path,
        )
    files = {SourceFile(path, "") for path in {function.file for function in functions} if path}
    tracer = changes.tracer(files, parsed.kind.language)
    changes.require_submodules(sorted(file.path for file in files if not tracer.is_inside(file)))
    patterns = as_patterns(include), as_patterns(exclude)
    earlier, report, left_out = narrowed(earlier, report, *patterns, root, parsed.kind.language.selectors)
    prediction = Prediction(comparison, tracer, left_out)
    findings = prediction.findings(functions, report.samples, report.records)
    findings = replace(findings, diagnostics=(*findings.diagnostics, *report.warnings, *parsed.warnings))
    # The same samples in another encoding are the same profile.
    earlier = replace(earlier, profile_digest=parsed.digest)
    inputs = Inputs(parsed.path, parsed.digest, (), root, locate=Sources(root, path_map or {}).locate)
    result = decide(findings, thresholds, inputs, report.scope, earlier)
    this_run().kept.extend((prediction, functions, result))
    return replace(result, history=changes.history(prediction.displacements, findings))


def _require_lines(profile: Profile) -> None:
    if not profile.kind.has_lines:
        raise SamplecheckError(
            "the profile is not keyed by lines, so only a compiler can tell which changes it survives",
            remedy="build the change, and run `samplecheck check --baseline`",
            path=profile.path,
        )
