"""The library: read, analyse, gate."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from samplecheck.analysis import llvm_rules
from samplecheck.analysis.findings import assess
from samplecheck.analysis.matcher import Matching, match
from samplecheck.errors import SamplecheckError
from samplecheck.gate.baseline import read_baseline
from samplecheck.gate.decision import decide
from samplecheck.gate.scope import select
from samplecheck.gate.thresholds import Percentage, make_thresholds
from samplecheck.model.results import Findings, Metric, Rules
from samplecheck.model.verdict import CheckResult, Inputs, Scope
from samplecheck.profiles import read_profile
from samplecheck.profiles.remapping import read_remapping
from samplecheck.programs import ReadOptions, read_program

StrPath = str | os.PathLike[str]


def check(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    *,
    min_coverage: Percentage | None = None,
    metric: Metric | str = Metric.SAMPLES,
    rules: Rules | str = Rules.DEFAULT,
    per_function: bool = False,
    baseline: StrPath | None = None,
    max_drop: Percentage | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    source_root: StrPath | None = None,
    remap: StrPath | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> CheckResult:
    """Say how much of `profile` matches the build in `targets`, and apply the gate.

    The options mean what the flags of `samplecheck check` do; no settings file is read.
    `progress` is called with the bytes of the targets that have been read, and their total.
    Bad input raises `SamplecheckError`. A failed gate does not: see `CheckResult.verdict`.
    """
    # What is quick to refuse comes before what is slow to read.
    thresholds = make_thresholds(
        min_coverage=min_coverage,
        metric=metric,
        rules=rules,
        per_function=per_function,
        max_drop=max_drop,
        has_baseline=baseline is not None,
    )
    if thresholds.rules is Rules.LLVM and remap is not None:
        raise SamplecheckError("--rules llvm does not apply --remap", remedy="leave out one of the two")
    target_paths = _target_paths(targets)
    earlier = None if baseline is None else read_baseline(os.fspath(baseline), thresholds.rules)
    remapping = None if remap is None else read_remapping(os.fspath(remap))
    samples = read_profile(os.fspath(profile))
    program = read_program(target_paths, ReadOptions(progress=progress))
    if thresholds.rules is Rules.LLVM:
        llvm_rules.require_countable(samples, program)
    matching = match(samples, program, remapping)
    inputs = Inputs(samples.path, samples.digest, target_paths, _source_root(source_root))
    findings, scope = _assess_scope(
        matching, thresholds.rules, _patterns(include), _patterns(exclude), inputs.source_root
    )
    return decide(findings, thresholds, inputs, scope, earlier)


def _assess_scope(
    matching: Matching, rules: Rules, include: list[str], exclude: list[str], root: str
) -> tuple[Findings, Scope]:
    count = llvm_rules.assess if rules is Rules.LLVM else assess
    findings = count(matching)
    if not (include or exclude):
        return findings, Scope()
    # Matching has seen the whole profile, so the scope changes what is counted and never an outcome.
    selection = select(findings.functions, include, exclude, root)
    if selection.left_out:
        findings = count(matching, selection.left_out)
    return replace(findings, diagnostics=(*findings.diagnostics, *selection.warnings)), selection.scope


def _patterns(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _target_paths(targets: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    given = [targets] if isinstance(targets, str | os.PathLike) else targets
    paths = tuple(os.fspath(target) for target in given)
    if not paths:
        raise SamplecheckError("there is no target to check", remedy="name the program or its libraries")
    return paths


def _source_root(given: StrPath | None) -> str:
    if given is not None:
        return os.path.normpath(Path(given).absolute())
    here = Path.cwd()
    return str(next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here))
