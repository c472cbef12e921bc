"""Predicts a check from a lock or a baseline and the source's changes, for `diff` and for `repair`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from samplecheck.analysis.findings.locked import lasting_doubts, with_dropped
from samplecheck.analysis.findings.prediction import Prediction
from samplecheck.analysis.matching.kinds.predicted import PredictedComparison
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.placement import WAS_REWRITTEN
from samplecheck.analysis.repair.plan import Plan
from samplecheck.api.arguments import StrPath, find_root
from samplecheck.api.changes import ChangeReader, require_same_profile
from samplecheck.errors import SamplecheckError
from samplecheck.files.load import load_baseline
from samplecheck.files.sources import Sources
from samplecheck.gate.baseline import Baseline, baseline_of
from samplecheck.gate.earlier import EarlierCheck, narrowed, read_whole_baseline
from samplecheck.gate.lock import require_lines
from samplecheck.gate.scope import totals_of
from samplecheck.history.lock_file import read_lock, renewal
from samplecheck.history.repository import open_repository, stored_file
from samplecheck.model.causes import PREDICTED_DRIFT, Cause, predicted_drift
from samplecheck.model.profile import Profile
from samplecheck.model.targets import SourceFile, Unit
from samplecheck.profiles.compilers import needs_of_the_compiler
from samplecheck.profiles.reader import read_profile
from samplecheck.profiles.totals import fingerprint
from samplecheck.results.check import Scope
from samplecheck.results.findings import Findings, FunctionResult, Inputs, Status
from samplecheck.results.lock import Dropped, Lock


@dataclass(frozen=True)
class Forecast:
    findings: Findings
    own_findings: Findings
    """Without what earlier repairs have dropped."""
    prediction: Prediction
    dropped: Mapping[str, Dropped]
    scope: Scope
    left_out: frozenset[str]
    start: Baseline
    start_functions: Sequence[FunctionResult]
    """The figures that it started from."""

    @property
    def matching(self) -> Matching:
        return self.prediction.matching

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.matching, self.left_out)

    @cached_property
    def left_for_a_build(self) -> Counter[str]:
        """By function, what stays lost where the source shows too little. No build mends what is gone."""
        results = {result.name: result for result in self.own_findings.functions}
        left: Counter[str] = Counter()
        for function in self.matching.functions.every:
            result = results.get(function.name)
            if (
                result
                and result.status is not Status.MISSING
                and function.placement.weakness not in (None, WAS_REWRITTEN)
            ):
                left[result.name] = max(result.lost_samples - self.plan.recovered[function.row], 0)
        return left

    def causes(self) -> dict[str, Cause]:
        """By function, the costliest cause of its new losses."""
        return {
            function.name: predicted_drift(
                self.plan.recovered[function.row], self.left_for_a_build[function.name]
            )
            if cause is PREDICTED_DRIFT
            else cause
            for function, cause in self.prediction.causes().items()
        }


class Predictor:
    def __init__(
        self,
        path: str,
        root: str,
        path_map: Mapping[str, str],
        baseline: StrPath | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> None:
        """It starts from `baseline`, or else from the lock of the profile at `path`."""
        stored = None if baseline is None else read_whole_baseline(*load_baseline(baseline))
        self.lock = None if stored else read_lock(path)
        self.profile = profile = read_profile(path)
        require_lines(profile)
        self._start = _of_a_baseline(*stored, profile) if stored else _of_the_lock(self.lock, profile, path)
        self._root, self._path_map, self._patterns = root, path_map, (include, exclude)
        flags = (f"--source-root={root}",) * (root != find_root(None))
        self.inputs = Inputs(profile.path, profile.digest, (), root, flags, Sources(root, path_map).locate)

    def before_the_repair(self, since: str) -> "Predictor | None":
        """For the profile as that revision has it, if this one is a later repair of the same samples."""
        if not (self.lock and self.lock.is_repaired):
            return None
        revision = open_repository(self._root, since).revision
        files = [stored_file(path, revision) for path in (self.profile.path, self.lock.path)]
        if None in files or files[-1] == Path(self.lock.path).read_bytes():
            return None
        with TemporaryDirectory() as scratch:
            path = f"{scratch}/{Path(self.profile.path).name}"
            for suffix, data in zip(("", ".lock"), files, strict=True):
                Path(path + suffix).write_bytes(data or b"")
            # The base may have had a lock that could not be used, and then had no figure to lose.
            with suppress(SamplecheckError):
                earlier = Predictor(path, self._root, self._path_map, None, *self._patterns)
                return earlier if earlier.lock and earlier.lock.revision == self.lock.revision else None
        return None

    @property
    def unit(self) -> Unit | None:
        """One by the locked build's compiler, if there was only one."""
        compilers = self.lock.compilers if self.lock else ()
        return Unit.of_release(compilers[0]) if len(compilers) == 1 else None

    def changes(self, revision: str | None = None) -> ChangeReader:
        """From the lock to a revision, or else to the work tree."""
        return ChangeReader(None, None, self.profile.path, self._root, self._path_map, self.lock, revision)

    def predict(self, changes: ChangeReader, is_repaired: bool = False) -> Forecast:
        """`is_repaired` says that a repair will follow, with a build or without."""
        profile, (baseline, check) = self.profile, self._start
        check = replace(check, functions=tuple(map(copy, check.functions))) if self.lock else check
        functions = check.functions
        files = {SourceFile(path, "") for path in {function.file for function in functions} if path}
        tracer = changes.tracer(files, profile.kind.language)
        changes.require_source(sorted(file.path for file in files if not tracer.is_inside(file)))
        selectors = profile.kind.language.selectors
        start, check, left_out = narrowed(baseline, check, *self._patterns, self._root, selectors)
        prediction = Prediction(PredictedComparison(profile, functions), tracer, left_out, is_repaired)
        own = prediction.findings(functions, check.samples, check.records)
        needs = needs_of_the_compiler(profile, self.unit, self.inputs) if self.lock else ()
        own = replace(own, diagnostics=(*own.diagnostics, *check.diagnostics, *profile.warnings, *needs))
        dropped = self.lock.dropped if self.lock else {}
        if dropped and left_out:
            start = baseline_of(
                with_dropped(check, dropped, left_out), start.path, profile.digest, check.scope
            )
        label = "the locked source" if self.lock else start.label
        start = replace(start, touched=prediction.doubted_again(own), label=label)
        findings = with_dropped(own, dropped, left_out)
        return Forecast(findings, own, prediction, dropped, check.scope, left_out, start, functions)


def _of_the_lock(lock: Lock | None, profile: Profile, path: str) -> tuple[Baseline, EarlierCheck]:
    if lock is None or not lock.files:
        cause = "its lock was made without the source" if lock else "it has no lock, and no build is given"
        cause = f"nothing says which source the profile describes: {cause}"
        raise SamplecheckError(cause, remedy=renewal(path), path=profile.path)
    require_same_profile(lock, profile, can_do_without=False)
    check = EarlierCheck(*totals_of(lock.functions), lock.functions, lasting_doubts(lock), scope=Scope())
    return baseline_of(
        with_dropped(check, lock.dropped, frozenset()), lock.path, profile.digest, Scope()
    ), check


def _of_a_baseline(
    baseline: Baseline, check: EarlierCheck, profile: Profile
) -> tuple[Baseline, EarlierCheck]:
    if baseline.profile_digest != profile.digest and baseline.profile_fingerprint != fingerprint(profile):
        raise SamplecheckError(
            "the baseline was made with another profile, so its figures say nothing about this one",
            remedy="make the baseline again whenever the profile is replaced",
            path=baseline.path,
        )
    # The same samples in another encoding are the same profile.
    return replace(baseline, profile_digest=profile.digest), check
