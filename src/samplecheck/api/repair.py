"""Writes a profile that fits the new build."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from samplecheck.analysis.findings.totals import Totals
from samplecheck.analysis.repair.mending import function_repairs, mended, settle
from samplecheck.analysis.repair.plan import Plan
from samplecheck.api.arguments import StrPath, as_paths
from samplecheck.api.inputs import Reader
from samplecheck.files.output import require_writable_path, write_file, writing
from samplecheck.files.runs import one_run
from samplecheck.gate.decision import FATAL, Percentage, parse_percentage
from samplecheck.gate.repair import cannot_repair, failures, of_the_original, require_repairable
from samplecheck.profiles.compilers import converted, main_unit, needs_of_the_output
from samplecheck.profiles.writer import output_format, require_writable, write_profile
from samplecheck.results.check import Reason, Verdict
from samplecheck.results.repair import RepairResult

_WHAT = "repaired profile"
# Warnings about how the input was saved. The output is written afresh.
_OF_THE_INPUT_FILE = (*FATAL, "profile-needs-gcov", "profile-syntax")


@one_run()
def repair(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    profile_format: str | None = None,
    min_coverage: Percentage | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    since: str | None = None,
    patch: StrPath | None = None,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> RepairResult:
    """Move the records of `profile` to where their code is in `targets`, and write the result to `output`.

    The options mean what the flags of `samplecheck repair` do; no settings file is read.
    Bad input, another program's profile, and one that cannot be judged or written raise
    `SamplecheckError`, and nothing is written. A failed gate does not: see `RepairResult.verdict`.
    """
    minimum = parse_percentage(min_coverage, "--min-coverage")
    reader = Reader(targets, debug_file, debug_dir, arch, progress, source_root, path_map, remap)
    reader.follow_changes(since, patch, profile)
    path = os.fspath(output)
    require_writable_path(path, as_paths(filter(None, (profile, remap, *reader.targets))), _WHAT)
    # Whether gcov can hold the profile depends on the compiler, which only the targets show.
    early_format = None if (profile_format or "").startswith("gcov") else profile_format
    original, program = reader.read(profile, jobs, partial(require_writable, format=early_format))
    unit = main_unit(original, program)
    original = converted(original, unit, profile_format)
    require_writable(original, profile_format)

    matching = reader.match_in(original, program)
    findings, scope, left_out = reader.assess(matching, include, exclude)
    plan = Plan(matching, left_out)
    functions = tuple(function_repairs(matching, plan, findings))
    require_repairable(findings, scope, functions, original.path)
    inputs, before, dropped = reader.inputs(original), findings.samples, sum(plan.dropped)
    warnings = tuple(
        found
        for found in findings.diagnostics
        if (found in (*matching.warnings, *program.warnings) and found.code not in _OF_THE_INPUT_FILE)
        or found.code == Reason.CHANGES_CONTRADICTED
    )
    format, compression = output_format(original, profile_format)
    unread = needs_of_the_output(original, format, unit, inputs)
    if unread and unread.code in FATAL and not profile_format:
        raise cannot_repair(unread, inputs.profile)
    after, doubts = before, [found for found in findings.diagnostics if found.in_doubt]
    if not plan.is_empty:
        left_out |= {name for function, name in plan.successors.items() if function.name in left_out}
        repaired = mended(matching, plan)
        del matching, plan, findings, original  # a second matching takes as much memory as the first
        # A second look at the build alone must not undo what the source has said.
        has_changes, reader.changes = bool(reader.changes), None
        rematch = partial(reader.match_in, program=program)
        matching = rematch(repaired) if has_changes else settle(repaired, rematch)
        totals = Totals(matching.profile, matching.functions, matching.outcomes, left_out)
        after = of_the_original(totals.all_samples(), before)
    reasons = failures(after, minimum, functions, doubts, inputs.profile)
    if unread and unread.code in FATAL and minimum is not None:
        reasons += (unread,)
    elif unread:
        warnings += (unread,)
    with writing(path, _WHAT):
        write_file(path, write_profile(matching.profile, profile_format))

    return RepairResult(
        verdict=Verdict.FAIL if reasons else Verdict.PASS,
        reasons=reasons,
        inputs=inputs,
        output=path,
        profile_format=format,
        compression=compression,
        min_coverage=minimum,
        scope=scope,
        before=before,
        after=after,
        dropped_samples=dropped,
        functions=functions,
        warnings=warnings,
    )
