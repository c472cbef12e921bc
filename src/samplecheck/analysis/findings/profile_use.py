"""Whether the build used a sample profile at all. One that forgot the flag matches as well as any."""

from collections.abc import Iterator
from posixpath import basename, isabs
from typing import NamedTuple

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.commands import Commands, profile_in, stops_before_the_loader
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.targets import Compiler, LoaderMarks, Target, Unit, whole_path
from samplecheck.results.findings import ProfileUse, Use, UsedProfile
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


class _Evidence(NamedTuple):
    """What one unit or module records."""

    name: str
    use: Use
    remedy: str = ""
    path: str | None = None
    directory: str = ""
    summary: str | None = None


def profile_use(matching: Matching) -> ProfileUse:
    evidence = list(_evidence(matching))
    users, others, unknown = ([e for e in evidence if e.use is use] for use in (Use.YES, Use.NO, Use.UNKNOWN))
    without = _names(others)
    if users:
        profiles = _profiles(users)
        return ProfileUse(Use.YES, profiles, without, warning=_disagreement(profiles, without))
    remedy = "; ".join(dict.fromkeys(one.remedy for one in unknown or others)) or _OTHER_COMPILER
    return ProfileUse(Use.NO if others and not unknown else Use.UNKNOWN, (), without, remedy)


def _evidence(matching: Matching) -> Iterator[_Evidence]:
    for row, units in _holders(matching).items():
        target = matching.program.targets[row]
        if target.go:
            yield _of_go(target.go.info.main_path or target.path, target.go.info.settings)
            continue
        if target.loader_marks:
            yield _of_module(target, target.loader_marks)
            continue
        commands = Commands(target)
        for unit in units:
            if unit.is_compiled:
                yield _of_commands(unit.name or target.path, unit, commands.of(unit))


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
        "give every source file the same profile, and compile them all again",
    )


def _described(profile: UsedProfile) -> str:
    name = profile.path or "a profile"
    return f"{name} ({profile.summary})" if profile.summary else name


def _names(evidence: list[_Evidence]) -> tuple[str, ...]:
    return tuple(sorted({one.name for one in evidence}))


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
