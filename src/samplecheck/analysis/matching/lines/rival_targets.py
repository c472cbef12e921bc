"""Judges a function in each target by itself where several have it, as when an old binary was left behind.

Pooled, the lines of the version that fits would hide that the other does not.
"""

from collections import defaultdict
from functools import cache
from heapq import nlargest
from itertools import pairwise
from posixpath import basename

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import program_keys
from samplecheck.analysis.matching.lines.calls import CallJudge
from samplecheck.analysis.matching.lines.drift import DriftFinder
from samplecheck.analysis.matching.lines.outlines import Outline, OutlinePair
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.code import Body, Frame, Stack
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.location import offset_of
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.results.text import counted

# Each is decoded again, so only the hottest are.
MAX_BODIES = 1000
MAX_VERSIONS = 16


def judge_each_target(scheme: Scheme, drift: DriftFinder) -> list[Diagnostic]:
    """Each function takes the drift of the target that it fits worst."""
    versions: defaultdict[ProfiledFunction, list[tuple[int, OutlinePair]]] = defaultdict(list)
    by_name = {
        scheme.program.name_of(row): f
        for f in scheme.functions.every
        if f.is_profiled and not (f.rename or f.gap)
        for row in f.definitions
    }
    for target, bodies in _rival_bodies(scheme).items():
        pairs = _TargetOutlines(scheme, by_name, bodies).pairs
        drift.find_moves(list(pairs.values()), len(by_name))
        CallJudge(scheme).judge(list(pairs.values()))
        for function, pair in pairs.items():
            versions[function].append((target, pair))

    disputes: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for function, found in versions.items():
        (better, best), (worse, worst) = (
            choose(found, key=lambda one: _loss(one[1])) for choose in (min, max)
        )
        if _loss(worst) > _loss(best):
            function.take_drift(worst.function)
            disputes[better, worse].append(function.name)
    paths = [target.path for target in scheme.program.targets]
    return [
        Diagnostic(
            "targets-disagree",
            f"{paths[better]} and {paths[worse]} have different versions of "
            f"{counted(len(names), 'function')}; the second fits the profile worse, and counts",
            "remove what is left of an older build, or name only the files that you ship",
            functions=tuple(names[:FUNCTIONS_NAMED]),
        )
        for (better, worse), names in disputes.items()
    ]


def _loss(pair: OutlinePair) -> int:
    """It only ranks the versions of one function, so a call stands for what is inlined there."""
    lines = (pair.profiled.lines[offset] for offset in pair.function.changed_offsets())
    return sum(line.samples + len(line.callees) for line in lines)


def _rival_bodies(scheme: Scheme) -> dict[int, list[Body]]:
    """By target, the bodies of the hottest functions that another target has too."""
    profile, program = scheme.profile, scheme.program
    bodies = Groups(program.body_function, len(program.function_name))
    names: defaultdict[int, set[int]] = defaultdict(set)
    for target, definition in zip(program.body_target, program.body_function, strict=True):
        names[target].add(program.function_name[definition])

    @cache
    def are_one_program(target: int, other: int) -> bool:
        return 2 * (len(names[target] & names[other]) - 1) >= min(len(names[target]), len(names[other]))

    def are_rivals(body: int, other: int) -> bool:
        """Each program has its own `main`, and each file its own static functions."""
        targets = program.body_target[body], program.body_target[other]
        files = {basename(program.function_file[program.body_function[one]].path) for one in (body, other)}
        return targets[0] != targets[1] and (len(files) == 1 or are_one_program(*targets))

    chosen: set[int] = set()
    roots = (row for row, parent in enumerate(profile.instance_parent) if parent == ABSENT)
    for root in nlargest(MAX_BODIES, roots, lambda row: unsigned(profile.instance_total[row])):
        function = scheme.functions.of_name(profile.instance_name[root])
        own = [body for definition in function.definitions for body in bodies.rows(definition)][:MAX_VERSIONS]
        chosen.update(body for body in own if any(are_rivals(body, other) for other in own))
        if len(chosen) >= MAX_BODIES:
            break
    found = defaultdict(list)
    for body in sorted(chosen):  # neighbours share a unit, which is then decoded once
        found[program.body_target[body]].append(program.bodies[body])
    return found


class _TargetOutlines:
    """The outlines that some bodies give. Each has a copy of its function, to note its drift in."""

    def __init__(self, scheme: Scheme, by_name: dict[str, ProfiledFunction], bodies: list[Body]) -> None:
        self._scheme = scheme
        self._by_name = by_name
        self.pairs: dict[ProfiledFunction, OutlinePair] = {}
        for body in bodies:
            for stack in sorted(_stacks(body)):
                for frame in stack:
                    self._add_line(frame)
                for frame, inlined in pairwise(stack):
                    self._add_call(frame, inlined.function, is_called=False)
            for stack, callee in body.calls():
                for frame in stack[-1:]:
                    self._add_call(frame, callee, is_called=True)

    def _add_line(self, frame: Frame) -> None:
        pair = self._pair(frame)
        if pair and pair.function.is_body_line(offset_of(frame.location)):
            for key in program_keys(frame.location, pair.function.traits):
                pair.code.add_key(key)

    def _add_call(self, frame: Frame, callee: str | None, is_called: bool) -> None:
        if pair := self._pair(frame):
            name = callee and self._scheme.outlines.callees.of_program(callee)
            pair.code.add_program_call(pair.function, frame.location, name, is_called)

    def _pair(self, frame: Frame) -> OutlinePair | None:
        function = self._by_name.get(frame.function)
        if function and function not in self.pairs:
            program = self._scheme.program
            own = [row for row in function.definitions if program.function_line[row] == frame.start_line]
            version = ProfiledFunction(function.row, function.name)
            version.define(program, own or function.definitions)
            version.topmost_offset = function.topmost_offset
            self.pairs[function] = OutlinePair(version, self._scheme.outlines.of_profile(function), Outline())
            self.pairs[function].has_all_calls = True
        return self.pairs[function] if function else None


def _stacks(body: Body) -> set[Stack]:
    if spans := body.spans():
        return {span.stack for span in spans}
    cfg = body.cfg()
    return {one.stack for block in cfg.blocks for one in block.instructions} if cfg else set()
