"""The gate: read, analyse, decide.

What a plain check of a fresh build does not need is imported where it is used.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.findings.profile_use import profile_use
from samplecheck.api.arguments import StrPath, as_paths
from samplecheck.api.inputs import Count, Reader
from samplecheck.api.named_profiles import is_checked
from samplecheck.errors import SamplecheckError
from samplecheck.files.runs import one_run, this_run
from samplecheck.gate.decision import Percentage, decide, make_thresholds
from samplecheck.gate.doubt import refusal
from samplecheck.profiles.reader import read_samples
from samplecheck.profiles.totals import fingerprint
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import Metric, Rules, Status


@one_run()
def check(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    *,
    min_coverage: Percentage | None = None,
    metric: Metric | str = Metric.SAMPLES,
    rules: Rules | str = Rules.DEFAULT,
    per_function: bool = False,
    require_use: bool = False,
    baseline: StrPath | None = None,
    max_drop: Percentage | None = None,
    recent: StrPath | Iterable[StrPath] = (),
    min_foreseen: Percentage | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    details: int = 0,
    brief: bool = False,
    since: str | None = None,
    patch: StrPath | None = None,
    lock: bool = True,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> CheckResult:
    """Say how much of `profile` matches the build in `targets`, and apply the gate.

    The options mean what the flags of `samplecheck check` do; no settings file is read.
    `details` is how many of the worst functions to explain, as the HTML report does.
    With `brief`, a pass leaves out the harm, as the table does. Weighing it takes longer than the check.
    `progress` is called with the bytes of the targets that have been read, and their total.
    Bad input raises `SamplecheckError`. A failed gate does not: see `CheckResult.verdict`.
    """
    # What is quick to refuse comes before what is slow to read.
    thresholds = make_thresholds(
        min_coverage=min_coverage,
        metric=metric,
        rules=rules,
        per_function=per_function,
        require_use=require_use,
        max_drop=max_drop,
        has_baseline=baseline is not None,
        min_foreseen=min_foreseen,
        has_recent=bool(recent := as_paths(recent)),
    )
    for flag, value in {"--remap": remap, "--since": since, "--patch": patch}.items():
        if thresholds.rules is Rules.LLVM and value is not None:
            raise SamplecheckError(f"--rules llvm does not apply {flag}", remedy="leave out one of the two")
    reader = Reader(targets, debug_file, debug_dir, arch, progress, source_root, path_map, remap)
    reader.follow_changes(since, patch, profile, lock and thresholds.rules is not Rules.LLVM)
    earlier = None
    if baseline is not None:
        from samplecheck.files.load import load_baseline
        from samplecheck.gate.earlier import read_baseline

        earlier = read_baseline(*load_baseline(baseline), thresholds.rules)
    traffic = [read_samples(path) for path in dict.fromkeys(recent)]
    parsed, program = reader.read(profile, jobs)
    matching = reader.match_in(parsed, program)
    count: Count = assess
    if thresholds.rules is Rules.LLVM:
        from samplecheck.analysis import llvm as llvm_rules

        llvm_rules.require_countable(matching.profile, matching.program)
        count = llvm_rules.assess
    findings, scope, left_out = reader.assess(matching, include, exclude, count)
    losers = takewhile(lambda function: function.lost_samples, findings.functions)
    plan = None
    is_its_own = all(found.code != "wrong-program" for found in findings.diagnostics)
    if is_its_own and any(function.status in (Status.DRIFTED, Status.RENAMED) for function in losers):
        from samplecheck.analysis.repair.plan import Plan

        plan = Plan(matching, left_out)
        if count is assess and matching.profile.kind.is_sampled and not refusal(findings, scope):
            findings = replace(findings, recoverable_samples=sum(plan.recovered))
    if matching.profile.kind.is_sampled:
        compare = partial(is_checked, matching.profile, reader) if require_use else None
        use = profile_use(matching, compare, left_out)
        diagnostics = (*findings.diagnostics, *filter(None, [use.warning]))
        findings = replace(findings, profile_use=use, diagnostics=diagnostics)
    elif require_use:
        raise SamplecheckError(
            "--require-use is about sample profiles, and this one is of instrumentation",
            remedy="leave it out",
            path=matching.profile.path,
        )
    inputs = replace(reader.inputs(matching.profile), profile_fingerprint=fingerprint(matching.profile))
    foresight = None
    if traffic:
        from samplecheck.api.recent import compare_with_recent

        foresight, warnings = compare_with_recent(traffic, reader, program, matching, findings, scope)
        findings = replace(findings, diagnostics=(*findings.diagnostics, *warnings))
    result = decide(findings, thresholds, inputs, scope, earlier, foresight)
    if plan and not (brief and result.is_quiet):
        from samplecheck.analysis.weights.harm import add_harm

        result = replace(result, diagnostics=(*result.diagnostics, *add_harm(result, matching, plan)))
    if reader.changes and (tracer := matching.options.tracer):
        from samplecheck.analysis.findings.history import displacements

        history = reader.changes.history(displacements(matching, tracer, left_out), findings)
        result = replace(result, history=history)
    this_run().kept.extend((matching, result))
    if details <= 0 or not (chosen := result.explainable[:details]):
        return result

    from samplecheck.analysis.explain import explain_functions
    from samplecheck.analysis.weights.blocks import Method

    explained = explain_functions(matching, chosen, Method(), reader.sources.shown, with_hosts=True)
    return replace(result, details=explained)
