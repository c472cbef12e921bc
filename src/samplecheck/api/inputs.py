"""What every command does with its arguments, and how it reads its inputs."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.comparison import MatchOptions
from samplecheck.analysis.matching.matcher import Matching, match
from samplecheck.analysis.matching.tuning import HOTTEST_LOCKED
from samplecheck.api.arguments import StrPath, as_paths, as_patterns, find_root
from samplecheck.errors import SamplecheckError
from samplecheck.files.collect import kind_of
from samplecheck.files.kinds import FileKind, FileRole
from samplecheck.files.sources import Sources
from samplecheck.model.address_profile import AddressProfile
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.kinds import Tables
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.profiles.compilers import main_unit, needs_of_the_compiler
from samplecheck.profiles.lint import folded_code
from samplecheck.profiles.profdata.read import require_front_end
from samplecheck.profiles.reader import read_profile, read_run
from samplecheck.profiles.remapping import read_remapping
from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import read_program
from samplecheck.results.check import Scope
from samplecheck.results.findings import Findings, Inputs

if TYPE_CHECKING:
    from samplecheck.api.changes import ChangeReader
    from samplecheck.gate.scope import ScopeChoice
    from samplecheck.results.lock import Lock

_CHANGES_IGNORED = Diagnostic(
    "changes-ignored",
    "the profile is not keyed by lines, so the source's changes add nothing to the build's checksums",
    "leave out --since and --patch",
)


Count = Callable[[Matching, frozenset[str]], Findings]
"""Adds up a matching, without the functions of these names."""


class Reader:
    """Reads the inputs of any command. What is quick to refuse is refused when it is made."""

    def __init__(
        self,
        targets: StrPath | Iterable[StrPath],
        debug_file: StrPath | Iterable[StrPath] = (),
        debug_dir: StrPath | Iterable[StrPath] = (),
        arch: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        source_root: StrPath | None = None,
        path_map: Mapping[str, str] | None = None,
        remap: StrPath | None = None,
    ) -> None:
        self.options = ReadOptions(progress, as_paths(debug_file), as_paths(debug_dir), arch)
        self.targets = as_paths(targets)
        if not self.targets:
            raise SamplecheckError("there is no target to check", remedy="name the program or its libraries")
        self.root = find_root(source_root)
        self.path_map = path_map or {}
        self.sources = Sources(self.root, self.path_map, search_root=source_root is not None)
        given: dict[str, Iterable[StrPath | None]] = {
            "source-root": [source_root],
            "path-map": [f"{old}={new}" for old, new in self.path_map.items()],
            "remap": [remap],
            "debug-file": self.options.debug_files,
            "debug-dir": self.options.debug_dirs,
            "arch": [arch],
        }
        self.flags = [f"--{flag}={value}" for flag, values in given.items() for value in values if value]
        self.remapping = None if remap is None else read_remapping(os.fspath(remap))
        self.changes: ChangeReader | None = None
        self.lock: Lock | None = None
        self._profile = ""

    def follow_changes(
        self, since: str | None, patch: StrPath | None, profile: StrPath, use_lock: bool
    ) -> None:
        """An option wins over a lock, but not over that of a repair, which has followed the changes."""
        self._profile = os.fspath(profile)
        if use_lock and os.path.lexists(f"{self._profile}.lock"):
            from samplecheck.history.lock_file import read_lock

            self.lock = read_lock(self._profile)
        self.flags += ["--no-lock"] * (not use_lock)
        is_final = self.lock and self.lock.is_repaired and self.lock.files
        if patch is not None or (since is not None and not is_final):
            from samplecheck.api.changes import ChangeReader

            self.changes = ChangeReader(since, patch, profile, self.root, self.path_map)
            self.flags.append(f"--since={since}" if patch is None else f"--patch={os.fspath(patch)}")
        elif self.lock:
            self.use_lock(self.lock)

    def use_lock(self, lock: "Lock") -> None:
        from samplecheck.api.changes import ChangeReader

        self.lock = lock
        self.changes = (
            ChangeReader(None, None, self._profile, self.root, self.path_map, lock) if lock.files else None
        )

    def match(self, path: StrPath, jobs: int = 1) -> Matching:
        return self.match_in(*self.read(path, jobs))

    def read(
        self, path: StrPath, jobs: int, vet: Callable[[Profile], object] = id
    ) -> tuple[Profile, Program]:
        """One profile that a compiler takes, and the targets. `vet` can refuse it before they are read."""
        if jobs < 0:
            raise SamplecheckError(
                f"there cannot be {jobs} jobs", remedy="give 1 or more, or 0 for one on each CPU"
            )

        @cache
        def profile() -> Profile:
            vet(found := read_profile(os.fspath(path)))
            if self.lock:
                from samplecheck.api.changes import require_same_profile

                require_same_profile(self.lock, found)
            return found

        # A bad profile is quicker to refuse than the targets are to read, and its kind says how to read them.
        if jobs == 1 or not _is_sample_profile(os.fspath(path)):
            program = self.program([profile()], jobs)
        else:
            size = Path(path).stat().st_size
            options = replace(
                self.options, jobs=jobs or usable_cpus(), meanwhile=profile, meanwhile_size=size
            )
            program = read_program(self.targets, options)
        return profile(), program

    def match_in(self, profile: Profile, program: Program, *, for_reach: bool = False) -> Matching:
        warnings = list(needs_of_the_compiler(profile, main_unit(profile, program), self.inputs(profile)))
        if profile.kind.is_sampled and (folded := folded_code(profile)):
            warnings.append(folded)
        options = MatchOptions(
            self.remapping, self.sources.lines, trusts_estimates=for_reach, as_compiler=not for_reach
        )
        if self.changes and profile.kind.has_lines:
            options = self._with_changes(self.changes, options, profile, program)
            warnings += [] if options.tracer else [_no_source(self.changes.lock, self.root)]
        elif self.changes:
            warnings.append(_CHANGES_IGNORED)
        matching = match(profile, program, options)
        # What the compiler makes of a layout says more than the reader's warning about it.
        codes = {found.code for found in warnings}
        return replace(
            matching, warnings=(*(one for one in matching.warnings if one.code not in codes), *warnings)
        )

    def _with_changes(
        self, changes: "ChangeReader", options: MatchOptions, profile: Profile, program: Program
    ) -> MatchOptions:
        files, language, lock = set(program.function_file), profile.kind.language, changes.lock
        tracer = changes.tracer(files, language, is_built=True)
        if lock is None:
            return replace(options, tracer=tracer, newer_changes=changes.newer_changes(files, language))
        if changes.has_no_source or not tracer.has_functions:
            return options
        is_same = bool(lock.compilers) and set(program.compilers) <= set(lock.compilers)
        locked = {function.name: function for function in lock.functions}
        # A lock that is still being made has no digest.
        read = options.hottest_read if lock.profile_digest else HOTTEST_LOCKED
        return replace(options, tracer=tracer, locked=locked, is_same_compiler=is_same, hottest_read=read)

    def assess(
        self,
        matching: Matching,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        count: Count = assess,
    ) -> tuple[Findings, Scope, frozenset[str]]:
        """Add up what is in scope. Also gives the names of the functions that are left out."""
        if self.lock and self.lock.dropped:
            count = partial(_with_dropped, count, self.lock)
        left_out: frozenset[str] = frozenset()
        findings, scope = count(matching, left_out), Scope()
        include, exclude = as_patterns(include), as_patterns(exclude)
        if include or exclude:
            # Matching has seen the whole profile, so the scope changes what is counted and never an outcome.
            left_out, scope, warnings = self.select(matching, findings, include, exclude)
            if left_out:
                findings = count(matching, left_out)
            findings = replace(findings, diagnostics=(*findings.diagnostics, *warnings))
        if matching.options.tracer:
            from samplecheck.analysis.findings.history import with_disputes

            findings = with_disputes(findings, matching)
        return findings, scope, left_out

    def select(
        self, matching: Matching, findings: Findings, include: Sequence[str], exclude: Sequence[str]
    ) -> "ScopeChoice":
        from samplecheck.gate.scope import select

        main_path = matching.modules.main_path if matching.modules else ""
        selectors = partial(matching.profile.kind.language.selectors, main_path=main_path)
        return select(findings.functions, include, exclude, self.root, selectors)

    def program(self, profiles: Sequence[Profile | AddressProfile], jobs: int = 1) -> Program:
        """The targets, read as the kind of the profiles needs them."""
        if any(isinstance(one, Profile) and one.kind.tables is Tables.GO_FUNCTIONS for one in profiles):
            from samplecheck.programs.go.reader import read_go_program

            return read_go_program(self.targets, self.options)
        counted = [
            one for one in profiles if isinstance(one, Profile) and one.kind.tables is Tables.COVERAGE_MAPPING
        ]
        if not counted:
            return read_program(self.targets, replace(self.options, jobs=jobs or usable_cpus()))
        if len(counted) < len(profiles):
            raise SamplecheckError(
                "an instrumentation profile counts regions of source, so it does not add up with other kinds",
                remedy="run `samplecheck reach` once for each kind",
                path=counted[0].path,
            )
        from samplecheck.programs.coverage_mapping.reader import read_mappings

        for profile in counted:
            require_front_end(profile)
        return read_mappings(self.targets, self.options, self.sources)

    def runs(self, paths: StrPath | Iterable[StrPath]) -> list[Profile | AddressProfile]:
        runs = [read_run(path) for path in as_paths(paths)]
        if not runs:
            raise SamplecheckError("there is no profile", remedy="name at least one")
        return runs

    def inputs(self, profile: Profile) -> Inputs:
        return Inputs(
            profile.path, profile.digest, self.targets, self.root, tuple(self.flags), self.sources.locate
        )


def _with_dropped(count: Count, lock: "Lock", matching: Matching, left_out: frozenset[str]) -> Findings:
    from samplecheck.analysis.findings.locked import with_dropped

    return with_dropped(count(matching, left_out), lock.dropped, left_out)


def _no_source(lock: "Lock | None", root: str) -> Diagnostic:
    return Diagnostic(
        "source-not-found",
        f"{root} has none of the source that {lock and lock.path} describes, so the build alone decides",
        "for an exact answer, run it in the source, or name that with --source-root",
    )


def _is_sample_profile(path: str) -> bool:
    """Whether that is plain from its first bytes."""
    kind = kind_of(path) if os.path.isfile(path) else None  # noqa: PTH113 (it never raises)
    others = (FileKind.PROFDATA, FileKind.PROFTEXT, FileKind.PPROF, FileKind.PREPROFILE)
    return bool(kind and kind.role is FileRole.PROFILE and kind not in others)


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
