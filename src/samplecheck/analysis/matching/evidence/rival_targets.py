"""Judges a function in each target by itself where several have it, as when an old binary was left behind.

Pooled, the lines of the version that fits would hide that the other does not.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from heapq import nlargest
from itertools import groupby, pairwise
from posixpath import basename

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.calls import CallEvidence, add_machine_call
from samplecheck.analysis.matching.evidence.shifts import propose_shifts
from samplecheck.analysis.matching.evidence.tail_calls import hide_fused_calls
from samplecheck.analysis.matching.evidence.unproved import OTHER_VERSION
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import program_keys
from samplecheck.analysis.matching.outlines import Outline, OutlinePair
from samplecheck.analysis.matching.placement import Proposal, decide
from samplecheck.model.code import Body, Frame, Stack
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.location import offset_of
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import Gap
from samplecheck.results.text import counted

_REMEDY = OTHER_VERSION.remedy
ONLY_IN_A_RIVAL = Gap("targets-disagree", "only one of two versions of the program has them", _REMEDY)


class RivalTargets:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._program = program = comparison.program
        self._bodies = Groups(program.body_function, len(program.function_name))
        self._names: defaultdict[int, set[int]] = defaultdict(set)
        for target, definition in zip(program.body_target, program.body_function, strict=True):
            self._names[target].add(program.function_name[definition])
        self._are_one_program = cache(self._share_most_functions)
        self._versions: defaultdict[ProfiledFunction, dict[int, OutlinePair]] = defaultdict(dict)

    def propose(self) -> Iterator[Diagnostic]:
        """Each function takes the drift of the target that it fits worst."""
        self._judge_versions()
        disputes: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        for function, versions in self._versions.items():
            losses = {target: _loss(pair) for target, pair in versions.items()}
            better, worse = (choose(losses, key=losses.__getitem__) for choose in (min, max))
            if losses[worse] > losses[better]:
                self._take(function, versions[worse])
                disputes[better, worse].append(function.name)
        for (better, worse), names in disputes.items():
            if self._are_one_program(better, worse):
                self._doubt_what_only_has(better, worse)
            paths = " and ".join(self._program.targets[target].path for target in (better, worse))
            message = f"{paths} have different versions of {counted(len(names), 'function')}; "
            message += "the second fits the profile worse, and counts"
            yield Diagnostic("targets-disagree", message, _REMEDY, functions=tuple(names[:FUNCTIONS_NAMED]))

    def _judge_versions(self) -> None:
        comparison = self._comparison
        judged = [
            f for f in comparison.functions.every if f.is_profiled and not (f.gap or comparison.is_renamed(f))
        ]
        by_name = {
            self._program.name_of(row): function for function in judged for row in function.definitions
        }
        # In the order of their rows, neighbours share a unit, which is then decoded once.
        for target, rows in groupby(sorted(self._rival_bodies()), lambda row: self._program.body_target[row]):
            pairs = _TargetOutlines(comparison, by_name, [self._program.bodies[row] for row in rows]).pairs
            propose_shifts(comparison, list(pairs.values()), len(judged))
            CallEvidence(comparison).propose(list(pairs.values()))
            for function, pair in pairs.items():
                self._versions[function][target] = pair

    def _take(self, function: ProfiledFunction, version: OutlinePair) -> None:
        function.define(self._program, version.function.definitions)
        function.end = version.function.end
        pooled, proposal = self._comparison.proposal(function), version.proposal
        proposal.doubt, proposal.is_guess = pooled.doubt or proposal.doubt, pooled.is_guess
        proposal.doubtful |= pooled.doubtful
        proposal.evidence, proposal.change, proposal.dispute = pooled.evidence, pooled.change, pooled.dispute
        self._comparison.proposals[function] = proposal

    def _doubt_what_only_has(self, better: int, worse: int) -> None:
        """The other version may have deleted or renamed them, or inlined them where nobody looked."""
        for function in self._comparison.functions.every:
            targets = {self._program.body_target[body] for body in self._bodies_of(function)}
            if targets == {better} and worse not in self._versions.get(function, ()):
                proposal = self._comparison.proposal(function)
                proposal.doubt, proposal.is_guess = ONLY_IN_A_RIVAL, True

    def _bodies_of(self, function: ProfiledFunction) -> list[int]:
        return [body for definition in function.definitions for body in self._bodies.rows(definition)]

    def _rival_bodies(self) -> set[int]:
        """Those of the hottest functions that another target has too."""
        profile = self._comparison.profile
        chosen: set[int] = set()
        roots = (row for row, parent in enumerate(profile.instance_parent) if parent == ABSENT)
        for root in nlargest(
            tuning.MAX_RIVAL_BODIES, roots, lambda row: unsigned(profile.instance_total[row])
        ):
            own = self._bodies_of(self._comparison.functions.of_name(profile.instance_name[root]))[
                : tuning.MAX_RIVAL_VERSIONS
            ]
            chosen.update(body for body in own if any(self._are_rivals(body, other) for other in own))
            if len(chosen) >= tuning.MAX_RIVAL_BODIES:
                break
        return chosen

    def _are_rivals(self, *bodies: int) -> bool:
        """Each program has its own `main`, and each file its own static functions."""
        program = self._program
        first, second = (program.body_target[body] for body in bodies)
        files = {basename(program.function_file[program.body_function[body]].path) for body in bodies}
        return first != second and (len(files) == 1 or self._are_one_program(first, second))

    def _share_most_functions(self, *targets: int) -> bool:
        first, second = (self._names[target] for target in targets)
        return 2 * (len(first & second) - 1) >= min(len(first), len(second))


def _loss(pair: OutlinePair) -> int:
    """It only ranks the versions of one function, so a call stands for what is inlined there."""
    lines = (pair.profiled.lines[offset] for offset in decide(pair.proposal, None, ()).losses)
    return sum(line.samples + len(line.callees) for line in lines)


class _TargetOutlines:
    """The outlines that some bodies give. Each has a stand-in for its function, and a proposal of its own."""

    def __init__(
        self, comparison: Comparison, by_name: dict[str, ProfiledFunction], bodies: list[Body]
    ) -> None:
        self._comparison = comparison
        self._by_name = by_name
        self.pairs: dict[ProfiledFunction, OutlinePair] = {}
        for body in bodies:
            for stack in sorted(_stacks(body)):
                for frame in stack:
                    self._add_line(frame)
                for frame, inlined in pairwise(stack):
                    self._add_call(frame, inlined.function)
            for call in body.calls():
                own = call.frame and self._pair(call.frame)
                add_machine_call(comparison, call, own, [own] if own else [])
        for pair in self.pairs.values():
            hide_fused_calls(pair)

    def _add_line(self, frame: Frame) -> None:
        pair = self._pair(frame)
        if pair and pair.function.is_body_line(offset_of(frame.location)):
            for key in program_keys(frame.location, pair.function.traits):
                pair.code.add_key(key)

    def _add_call(self, frame: Frame, callee: str) -> None:
        if pair := self._pair(frame):
            name = self._comparison.outlines.callees.of_program(callee)
            pair.code.add_program_call(pair.function, frame.location, name, False)

    def _pair(self, frame: Frame) -> OutlinePair | None:
        function = self._by_name.get(frame.function)
        if function and function not in self.pairs:
            program = self._comparison.program
            own = [row for row in function.definitions if program.function_line[row] == frame.start_line]
            version = function.with_definitions(program, own or function.definitions)
            profiled = self._comparison.outlines.of_profile(function)
            self.pairs[function] = OutlinePair(version, profiled, Outline(), Proposal())
            self.pairs[function].has_all_calls = True
        return self.pairs[function] if function else None


def _stacks(body: Body) -> set[Stack]:
    if spans := body.spans():
        return {span.stack for span in spans}
    cfg = body.cfg()
    return {one.stack for block in cfg.blocks for one in block.instructions} if cfg else set()
