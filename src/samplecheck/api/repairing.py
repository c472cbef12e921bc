"""The two ways to a repaired profile and its lock: by a build, and by the source alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.findings.locked import after_repair, more_dropped, with_dropped
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair import mending
from samplecheck.analysis.repair.plan import Plan
from samplecheck.api.inputs import Reader
from samplecheck.api.locking import LockedSource
from samplecheck.api.predictions import Forecast, Predictor
from samplecheck.errors import SamplecheckError
from samplecheck.gate.decision import FATAL
from samplecheck.gate.repair import of_the_original, require_repairable
from samplecheck.gate.scope import select, without
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Profile
from samplecheck.model.summary import summarise
from samplecheck.model.targets import Unit
from samplecheck.profiles.compilers import converted, main_unit
from samplecheck.profiles.writer import require_writable, resolve_format
from samplecheck.results.check import Reason, Scope
from samplecheck.results.findings import Evidence, Findings, FunctionResult, Inputs, Metric, Status, Tally
from samplecheck.results.lock import Dropped, Lock
from samplecheck.results.repair import FunctionRepair

# Warnings about how the input was saved. The output is written afresh.
_OF_THE_INPUT_FILE = (*FATAL, "profile-needs-gcov", "profile-needs-pprof", "no-start-line", "profile-syntax")


@dataclass(frozen=True)
class Repaired:
    profile: Profile
    lock: Lock
    """It does not have the path and the digest of the written profile yet."""
    unit: Unit | None
    """One by the compiler that is to read it."""
    inputs: Inputs
    scope: Scope
    before: Findings
    after: Tally
    dropped_samples: int
    functions: tuple[FunctionRepair, ...]
    warnings: tuple[Diagnostic, ...]
    now: Findings
    """For the repaired profile, within the scope."""


def repair_for_a_build(
    reader: Reader, path: str, format: str | None, jobs: int, include: list[str], exclude: list[str]
) -> Repaired:
    # Whether gcov can hold the profile depends on the compiler, which only the targets show.
    early_format = None if (format or "").startswith("gcov") else format
    profile, program = reader.read(path, jobs, partial(require_writable, format=early_format))
    unit, earlier, inputs = main_unit(profile, program), reader.lock, reader.inputs(profile)
    profile = converted(profile, unit, format)
    require_writable(profile, format)

    matching = reader.match_in(profile, program)
    before, scope, left_out = reader.assess(matching, include, exclude)
    plan = Plan(matching, left_out)
    functions = tuple(mending.function_repairs(matching, plan, before))
    # Only extbinary can tell Clang to drop `.__uniq`, so any other format needs the whole names.
    if mending.drops_unique(profile) and resolve_format(profile, format)[0] != "extbinary":
        plan.spell_out_suffixes()
    require_repairable(before, scope, functions, profile.path)
    of_the_inputs = (*matching.warnings, *program.warnings)
    warnings = tuple(
        found
        for found in before.diagnostics
        if (found in of_the_inputs and found.code not in _OF_THE_INPUT_FILE)
        or found.code == Reason.CHANGES_CONTRADICTED
    )
    names = _names(plan)
    whole, has_changes = assess(matching), matching.options.tracer is not None
    source = LockedSource.of_a_build(matching, reader.root, reader.path_map)
    files = source.files() if profile.kind.has_lines and source.is_the_builds(matching) else {}
    profiled = earlier.revision if earlier else reader.changes.revision if reader.changes else None
    lock = Lock(
        "", "", "", program.compilers, (), files, profiled, is_repaired=True, repaired_at=source.revision
    )
    added = 0

    def note(again: Matching, later: Plan) -> None:
        nonlocal functions, names, added
        functions = mending.with_later_round(
            functions, mending.function_repairs(again, later, assess(again)), whole
        )
        names, added = _names(later) | names, added + later.edits.added_samples

    if not plan.is_empty:
        placed = _as_locked(after_repair(whole, matching, plan)[0].functions, matching, names)
        # The compiler of the profiled build is not known, so only a lock has vouched for lines without code.
        compilers = lock.compilers if matching.options.is_same_compiler else ()
        profile, added = mending.mended(matching, plan), plan.edits.added_samples
        del matching, plan  # a second matching takes as much memory as the first
        # A second look at the build alone must not undo what the source has said.
        located, known = source.located(placed), files if has_changes else {}
        reader.use_lock(replace(lock, functions=located, compilers=compilers, files=known))
        rematch = partial(reader.match_in, program=program)
        matching = rematch(profile) if has_changes else mending.settle(profile, rematch, note)
    now = assess(matching)
    dropped = more_dropped(earlier.dropped if earlier else {}, _gone(whole, now, names, added), names)
    lock = replace(lock, functions=source.located(_as_locked(now.functions, matching, {})), dropped=dropped)
    left_out |= {names[name] for name in left_out if name in names}
    counted = with_dropped(assess(matching, left_out) if left_out else now, dropped, left_out)
    after = of_the_original(counted.samples, before.samples)
    functions = tuple(one for one in functions if one.function.name not in left_out)
    # Records without a line go with their inlinee too, and the file loses them although no figure does.
    gone = whole.samples.total + added - now.samples.total
    lost = sum(one.dropped_samples for one in functions) if left_out else max(gone, 0)
    return Repaired(
        matching.profile, lock, unit, inputs, scope, before, after, lost, functions, warnings, counted
    )


def repair_for_the_source(
    predictor: Predictor, format: str | None, include: list[str], exclude: list[str]
) -> Repaired:
    earlier, inputs, language = predictor.lock, predictor.inputs, predictor.profile.kind.language
    assert earlier
    predictor.profile = converted(predictor.profile, predictor.unit, format)
    require_writable(predictor.profile, format)
    if (
        mending.drops_unique(predictor.profile)
        and resolve_format(predictor.profile, format)[0] != "extbinary"
    ):
        raise SamplecheckError(
            "only a build shows whether this format needs `.__uniq` in the names, which Clang now drops",
            remedy="name the new build, or keep the format of the input",
            path=inputs.profile,
        )
    forecast = predictor.predict(predictor.changes())
    matching, plan = forecast.matching, Plan(forecast.matching)
    names = _names(plan)
    now, gone = after_repair(forecast.own_findings, matching, plan)

    left_out, scope, warnings = select(
        forecast.findings.functions, include, exclude, inputs.source_root, language.selectors
    )
    before = without(forecast.findings, left_out)
    functions = tuple(
        mending.function_repairs(matching, Plan(matching, left_out) if left_out else plan, before)
    )
    require_repairable(before, scope, functions, inputs.profile)
    counted = with_dropped(without(now, left_out), more_dropped(earlier.dropped, gone, {}), left_out)

    placed = _with_helpers(_as_locked(now.functions, matching, names), forecast, plan)
    source = LockedSource.of_a_prediction(placed, earlier, language, inputs.source_root)
    files, dropped = source.files(), more_dropped(earlier.dropped, gone, names)
    lock = replace(earlier, functions=tuple(placed), files=files, dropped=dropped)
    lock = replace(lock, is_repaired=True, repaired_at=source.revision)
    profile = matching.profile if plan.is_empty else mending.mended(matching, plan)
    fewer = summarise(matching.profile).samples + plan.edits.added_samples - summarise(profile).samples
    lost = sum(one.dropped_samples for one in functions) if left_out else max(fewer, 0)
    return Repaired(
        profile,
        lock,
        predictor.unit,
        inputs,
        scope,
        before,
        counted.samples,
        lost,
        functions,
        (*warnings,),
        counted,
    )


def _with_helpers(results: list[FunctionResult], forecast: Forecast, plan: Plan) -> list[FunctionResult]:
    """The records that went to a new function are its own from now on."""
    by_name, names = {result.name: result for result in results}, _names(plan)
    for row, own in plan.of_own_records.items():
        name = forecast.matching.functions.every[row].name
        for helper, counts in own.given.items():
            giver, start = by_name.get(names.get(name, name)), forecast.prediction.helpers.get(helper)
            if not (giver and start):
                continue
            new = FunctionResult(
                helper, start[0], None, start[1], Tally(), Tally(), Status.FRESH, 0, giver.hot
            )
            taker = by_name.setdefault(helper, new)
            for metric, count in zip(Metric, counts, strict=True):
                old, known = giver.tally(metric), taker.tally(metric)
                part = min(count, old.matched - old.presumed)
                setattr(giver, metric, replace(old, matched=old.matched - part))
                setattr(taker, metric, replace(known, matched=known.matched + part))
    return list(by_name.values())


def _names(plan: Plan) -> dict[str, str]:
    return {function.name: name for function, name in plan.successors.items()}


def _as_locked(
    results: Iterable[FunctionResult], matching: Matching, names: Mapping[str, str]
) -> list[FunctionResult]:
    """Under their new names. The source cannot speak later for one whose lines are in doubt now."""
    unsure = {one.name for one in matching.functions.every if one.placement.evidence is Evidence.BUILD}

    def status(one: FunctionResult) -> Status:
        is_unsure = one.samples_in_doubt and one.name in unsure and not one.status.blamed
        return Status.UNJUDGED if is_unsure else one.status

    return [replace(one, name=names.get(one.name, one.name), status=status(one)) for one in results]


def _gone(before: Findings, after: Findings, names: Mapping[str, str], added: int) -> dict[str, Dropped]:
    """By function, what was on a line and is not any more. Together it is no more than the whole has lost."""
    now = {function.name: function for function in after.functions}
    samples = before.samples.on_lines + added - after.samples.on_lines
    records = before.records.on_lines - after.records.on_lines
    gone = {}
    for function in before.functions:
        kept = now.get(names.get(function.name, function.name))
        own = Dropped(
            max(min(function.samples.on_lines - (kept.samples.on_lines if kept else 0), samples), 0),
            max(min(function.records.on_lines - (kept.records.on_lines if kept else 0), records), 0),
        )
        if any(own):
            gone[function.name], samples, records = own, samples - own.samples, records - own.records
    return gone
