"""Whether the build used a sample profile, and this one. One that forgot the flag matches as well as any."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from posixpath import basename, isabs
from typing import NamedTuple

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.commands import Commands, profile_in, stops_before_the_loader
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.summary import duplicated_instances, summarise_in_detail
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import FOLDED, Compiler, LoaderMarks, Target, Unit, whole_path
from samplecheck.results.check import Reason
from samplecheck.results.findings import ProfileUse, Use, UsedProfile, UseTally
from samplecheck.results.text import counted

_NAMED = 3
_HOW_TO_USE = {
    Compiler.CLANG: "optimise with `-fprofile-sample-use=PROFILE`",
    Compiler.GCC: "compile with `-fauto-profile=PROFILE`",
    Compiler.RUSTC: "compile with `-Zprofile-sample-use=PROFILE`",
}
_HOW_TO_TELL = {
    Compiler.CLANG: "compile with `-grecord-command-line`",
    Compiler.GCC: "compile with `-g -grecord-gcc-switches`",
    Compiler.RUSTC: "rustc records no flags, so check its optimised IR (`--emit=llvm-ir`)",
}
_IR_IS_EARLY = (
    "this IR can be from before the profile is loaded, so check optimised IR, or a Clang build with "
    "`-grecord-command-line`"
)
_OTHER_COMPILER = "check a build by GCC, or by Clang with `-grecord-command-line`"
_COMPILE_AGAIN = "give every source file the same profile, and compile them all again"
_SHOW_THE_FILE = "check the file that the compiler was given, or lead to it with `--path-map`"

IsChecked = Callable[[str, str], bool | None]
"""Whether a path, from a directory of the build, names the profile that is checked. None if in doubt."""


class _Evidence(NamedTuple):
    """What one unit or module records."""

    name: str
    use: Use
    remedy: str = ""
    path: str | None = None
    directory: str = ""
    summary: str | None = None


class _Verdict(NamedTuple):
    """Whether some code was built with the profile that is checked, and why not or perhaps not."""

    use: Use
    cause: str = ""
    remedy: str = ""


_UNDESCRIBED = _Verdict(
    Use.UNKNOWN,
    "some of it has no recorded flags",
    "compile it with `-g -grecord-gcc-switches`, which Clang takes too",
)


def profile_use(
    matching: Matching, is_checked: IsChecked | None = None, left_out: frozenset[str] = frozenset()
) -> ProfileUse:
    """With `is_checked`, it also weighs how much of the sampled code was built with this very profile."""
    evidence = _evidence(matching)
    every = list(evidence.values())
    users, others, unknown = ([e for e in every if e.use is use] for use in (Use.YES, Use.NO, Use.UNKNOWN))
    without, profiles = _names(others), _profiles(users)
    if users:
        use = ProfileUse(Use.YES, profiles, without, warning=_disagreement(profiles, without))
    else:
        remedy = "; ".join(dict.fromkeys(one.remedy for one in unknown or others)) or _OTHER_COMPILER
        use = ProfileUse(Use.NO if others and not unknown else Use.UNKNOWN, (), without, remedy)
    if is_checked is None:
        return use
    judge = partial(_verdict, cache(is_checked), cache(partial(_summaries, matching.profile)))
    verdicts = {place: judge(one) for place, one in evidence.items()}
    if all(verdict.use is Use.YES for verdict in verdicts.values()):
        use = replace(use, warning=None)  # one profile under several names
    return _with_samples(use, _weigh(matching, verdicts, left_out))


def _verdict(is_checked: IsChecked, summaries: Callable[[], tuple[str, ...]], one: _Evidence) -> _Verdict:
    if one.use is Use.NO:
        return _Verdict(Use.NO, f"{one.name} used no sample profile", one.remedy)
    if one.use is Use.UNKNOWN or not (one.path or one.summary):
        what = "which profile it used" if one.use is Use.YES else "whether it used a sample profile"
        return _Verdict(Use.UNKNOWN, f"{one.name} does not record {what}", one.remedy or _OTHER_COMPILER)
    if one.summary and not one.summary.startswith(summaries()):
        return _Verdict(Use.NO, f"{one.name} used another profile ({one.summary})", _COMPILE_AGAIN)
    # A repair can leave the summary as it was, so the file has a say too.
    is_same = is_checked(one.path, one.directory) if one.path else None
    if is_same is False:
        return _Verdict(Use.NO, f"{one.name} used {one.path}, which is another profile", _COMPILE_AGAIN)
    if is_same or one.summary:
        return _Verdict(Use.YES)
    return _Verdict(
        Use.UNKNOWN, f"{one.name} used {one.path}, which cannot be compared with it", _SHOW_THE_FILE
    )


def _summaries(profile: Profile) -> tuple[str, ...]:
    """How that of a module can start: with the totals that the file states, or those of its records."""
    totals = filter(None, [profile.stored_summary, summarise_in_detail(profile)])
    return tuple(f"{one.samples} samples, {one.records} records, {one.functions} functions" for one in totals)


def _weigh(
    matching: Matching, verdicts: dict[tuple[int, int], _Verdict], left_out: frozenset[str]
) -> Counter[_Verdict]:
    """The unit of the outermost function reads a record. One that the build lacks is a loss already."""
    profile, program, functions = matching.profile, matching.program, matching.functions
    roots: list[int] = []
    for instance, parent in enumerate(profile.inline_parents()):
        roots.append(functions.rows[profile.instance_name[instance]] if parent == ABSENT else roots[parent])
    samples: Counter[int] = Counter()
    is_duplicate = duplicated_instances(profile)
    for instance, count in zip(profile.record_instance, profile.record_count, strict=True):
        if not (
            is_duplicate[instance] or functions.of_name(profile.instance_name[instance]).name in left_out
        ):
            samples[roots[instance]] += unsigned(count)

    bodies = Groups(program.body_function, len(program.function_name))
    weights: Counter[_Verdict] = Counter()
    for row, count in samples.items():
        function = functions.every[row]
        own = [
            body for one in function.definitions for body in bodies.rows(one) or [program.function_host[one]]
        ]
        units = [(program.body_target[body], program.body_unit[body]) for body in own if body != ABSENT]
        found = [
            verdicts.get((at, id(unit)), _UNDESCRIBED) for at, unit in units if not unit or unit.is_compiled
        ]
        if not units and not function.is_missing:
            # It can be in any unit.
            found = [*verdicts.values()] if function.gap in (None, FOLDED) else [_UNDESCRIBED]
        if found:
            worst = next((one for one in found if one.use is not Use.YES), found[0])
            is_mixed = any(one.use is not worst.use for one in found)
            weights[worst._replace(use=Use.UNKNOWN) if is_mixed else worst] += count
    return weights or Counter(dict.fromkeys(verdicts.values() or [_UNDESCRIBED], 0))


def _with_samples(use: ProfileUse, weights: Counter[_Verdict]) -> ProfileUse:
    def total(answer: Use) -> int:
        return sum(samples for verdict, samples in weights.items() if verdict.use is answer)

    def largest(answer: Use, code: str) -> Diagnostic | None:
        found = (one for one, _ in weights.most_common() if one.use is answer)
        return next((Diagnostic(code, one.cause, one.remedy) for one in found), None)

    return replace(
        use,
        samples=UseTally(total(Use.YES), total(Use.NO), total(Use.UNKNOWN)),
        shortfall=largest(Use.NO, Reason.PROFILE_NOT_USED),
        doubt=largest(Use.UNKNOWN, Reason.PROFILE_USE_UNKNOWN),
    )


def _evidence(matching: Matching) -> dict[tuple[int, int], _Evidence]:
    """By the row of the target and the identity of the unit, or of None where the target is one whole."""
    found: dict[tuple[int, int], _Evidence] = {}
    for row, units in _holders(matching).items():
        target = matching.program.targets[row]
        if target.go:
            found[row, id(None)] = _of_go(target.go.info.main_path or target.path, target.go.info.settings)
        elif target.loader_marks:
            found[row, id(None)] = _of_module(target, target.loader_marks)
        else:
            commands = Commands(target)
            for unit in units:
                if unit.is_compiled:
                    found[row, id(unit)] = _of_commands(unit.name or target.path, unit, commands.of(unit))
    return found


def _holders(matching: Matching) -> dict[int, list[Unit]]:
    """By target, the units with code of profiled functions. Where nothing says which those are, all."""
    program = matching.program
    targets, units = program.body_target, program.body_unit
    found: dict[int, dict[int, Unit]] = {}
    for body in matching.functions.bodies_in(program):
        held = found.setdefault(targets[body], {})
        if unit := units[body]:
            held[id(unit)] = unit
    if not found:
        return {row: target.units for row, target in enumerate(program.targets)}
    return {row: list(held.values()) for row, held in found.items()}


def _of_commands(name: str, unit: Unit, commands: list[str]) -> _Evidence:
    paths = {profile_in(command, unit) for command in commands}
    if paths == {None}:
        return _Evidence(name, Use.NO, _HOW_TO_USE[unit.compiler])
    if not paths or None in paths:
        return _Evidence(name, Use.UNKNOWN, _HOW_TO_TELL.get(unit.compiler, _OTHER_COMPILER))
    return _Evidence(name, Use.YES, path=paths.pop() if len(paths) == 1 else None, directory=unit.directory)


def _of_go(name: str, settings: dict[str, str]) -> _Evidence:
    if path := settings.get("-pgo"):
        return _Evidence(name, Use.YES, path=path)
    if not settings:
        return _Evidence(name, Use.UNKNOWN, "build with `go build`, which records its settings")
    if "-pgoprofile" in settings.get("-gcflags", ""):
        return _Evidence(name, Use.UNKNOWN, "give the profile to `go build -pgo`, and not through `-gcflags`")
    return _Evidence(name, Use.NO, "put `default.pgo` beside the main package, or pass `-pgo`")


def _of_module(target: Target, marks: LoaderMarks) -> _Evidence:
    unit, commands = target.units[0], target.recorded_commands
    recorded = _of_commands(target.path, unit, commands if unit.compiler is Compiler.CLANG else [])
    if marks.summary:
        return recorded._replace(use=Use.YES, summary=marks.summary)
    if marks.is_past:
        return _Evidence(target.path, Use.NO, _HOW_TO_USE.get(unit.compiler, _HOW_TO_USE[Compiler.CLANG]))
    if marks.is_awaited:
        return recorded._replace(use=Use.YES)
    # IR that was made only to be checked says nothing about the real build.
    if recorded.use is Use.UNKNOWN or any(map(stops_before_the_loader, commands)):
        return _Evidence(target.path, Use.UNKNOWN, _IR_IS_EARLY)
    return recorded


def _profiles(users: list[_Evidence]) -> tuple[UsedProfile, ...]:
    """Equal summaries are one profile, and so are paths that can lead to one file."""
    paths = [whole_path(user.path, user.directory) if user.path else "" for user in users]
    if not all(map(isabs, filter(None, paths))):  # the directories were remapped
        paths = list(map(basename, paths))
    groups: dict[str, list[_Evidence]] = {}
    for user, path in zip(users, paths, strict=True):
        groups.setdefault(user.summary or path, []).append(user)
    return tuple(
        UsedProfile(next((user.path for user in group if user.path), None), group[0].summary, _names(group))
        for group in sorted(groups.values(), key=len, reverse=True)
    )


def _disagreement(profiles: tuple[UsedProfile, ...], without: tuple[str, ...]) -> Diagnostic | None:
    # A summary and a path cannot be compared, and can be the same profile's.
    by_summary = [profile for profile in profiles if profile.summary]
    by_path = [profile for profile in profiles if profile.path and not profile.summary]
    are_different = max(len(by_summary), len(by_path)) > 1
    if not (are_different or without):
        return None
    parts = [f"{_described(profile)} for {_listed(profile.units)}" for profile in profiles[:_NAMED]]
    parts += [counted(len(profiles) - _NAMED, "more profile")] * (len(profiles) > _NAMED)
    parts += [f"none for {_listed(without)}"] * bool(without)
    problem = "different sample profiles" if are_different else "a sample profile for only some profiled code"
    return Diagnostic(
        "mixed-profile-use",
        f"the build used {problem}: {'; '.join(parts)}",
        _COMPILE_AGAIN,
    )


def _described(profile: UsedProfile) -> str:
    name = profile.path or "a profile"
    return f"{name} ({profile.summary})" if profile.summary else name


def _names(evidence: list[_Evidence]) -> tuple[str, ...]:
    return tuple(sorted({one.name for one in evidence}))


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
