"""Go's profiles, whose records are call edges: a caller, a line offset and a callee."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison, MatchOptions
from samplecheck.analysis.matching.evidence.call_edges import Edge, EdgeFollower, align_calls
from samplecheck.analysis.matching.evidence.go_code import GoCode
from samplecheck.analysis.matching.evidence.go_stacks import Completion
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outcomes import RENAMED, Outcomes
from samplecheck.analysis.matching.outlines import Outline, OutlinePair
from samplecheck.analysis.matching.placement import NO_LINE
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.similarity import Features
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.edges import callee_at, edge_location
from samplecheck.model.location import line_offset, offset_of
from samplecheck.model.names.go import closure_of, in_package, package_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import Program


class EdgeComparison(Comparison):
    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        build = program.targets[0].go
        assert build and profile.stacks
        super().__init__(profile, program, options, build.wrappers)
        self._completion = completion = Completion(profile.stacks, program)
        for function in self.functions.missing():
            if rows := completion.misspelled.get(function.name):
                # Each of its calls can mean another instance, so only a repair spells the name out.
                function.define(program, rows)
                function.name_in_build = function.name
        stacks = completion.with_start_lines(profile.stacks)
        self.go = GoCode(self.binder, self.outlines.callees, self.functions.every, build, stacks, completion)
        self.landmarks, self.modules = self.go.landmarks, build.info
        for function, reason in self.go.strangers.items():
            function.absence = reason if function.is_missing else None
        # It is asked only once every name is settled.
        self._settled_code = cache(self.go.of_program)
        self._edges: dict[ProfiledFunction, list[Edge]] = {}
        # By caller and location, the records that the profile itself is to blame for.
        self._faults: dict[tuple[ProfiledFunction, int], int] = {}
        lacking = {
            (name, line_offset(line, 0)): start
            for _, frames in (stacks.locations.values() if stacks is not profile.stacks else ())
            for number, line in frames
            for name, start, _ in [stacks.functions[number]]
            if start != profile.stacks.functions[number].start_line
        }
        for record, location in enumerate(profile.record_location):
            caller = self.functions.of_name(profile.instance_name[profile.record_instance[record]])
            callee, offset = self.functions.of_name(callee_at(location)), offset_of(location)
            start = lacking.get((caller.name, offset), 0)
            if cause := self._fault(caller, offset, callee, start):
                self._faults[caller, location] = record
                self.proposal(caller).obstacle = cause
                offset, start = line_offset(offset, start), self.go.sketches[caller.name].start_line
                if not cause.is_repairable or completion.detour(caller.name, start, offset, callee.name):
                    continue
            edge = Edge(
                edge_location(offset, callee_at(location)), callee, unsigned(profile.record_count[record])
            )
            self._edges.setdefault(caller, []).append(edge)

    def _fault(
        self, caller: ProfiledFunction, offset: int, callee: ProfiledFunction, lacking_start: int
    ) -> Cause | None:
        go = self.go
        if (
            not (caller.definitions and go.has_judged_calls(caller))
            or caller in go.copies
            or callee in go.not_go
        ):
            return None
        if caller in go.strangers:
            return None if go.fits(go.of_program(caller), offset, callee) else go.strangers[caller]
        if lacking_start:
            return causes.NO_START_LINE
        start = go.sketches[caller.name].start_line
        return causes.NO_FRAMES if self._completion.detour(caller.name, start, offset, callee.name) else None

    def successors(self) -> Iterator[tuple[ProfiledFunction, str | None, Cause]]:
        go, tested = self.go, self.modules.main_path if self.modules else ""
        is_of_a_test = tested and causes.TEST_CODE in go.strangers.values()
        for function in self.functions.every:
            is_in_main = is_of_a_test and package_of(function.name) == tested and not function.absence
            if function.name in self._completion.misspelled:
                yield function, None, causes.SHORT_NAME
            elif function in go.originals:
                yield function, go.originals[function], causes.CLOSURE_COPY
            elif is_in_main and self.binder.definitions(name := in_package(function.name, "main")):
                yield function, name, causes.TEST_NAME

    def correct(self, outcomes: Outcomes) -> None:
        for (caller, _), record in self._faults.items():
            outcomes.of_record[record], outcomes.culprits[record] = RENAMED, caller.row

    @cached_property
    def resemblance(self) -> Resemblance:
        return _StackResemblance(self)

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        if (function, location) in self._faults:
            return True  # once a repair has completed its stack
        callee = self.functions.of_name(callee_at(location))
        return bool(function.definitions) and self.go.fits(
            self._settled_code(function), offset_of(location), callee
        )

    def suspects(self) -> list[ProfiledFunction]:
        """A function without an edge of its own matters only if its number or a callee may have changed."""
        go, missing = self.go, {function.name for function in self.functions.missing()}

        def matters(function: ProfiledFunction) -> bool:
            calls_missing = not all(map(missing.isdisjoint, go.sketches[function.name].calls.values()))
            return function in self._edges or calls_missing or bool(closure_of(function.name))

        return [
            function
            for function in self.functions.every
            if go.can_drift(function) and matters(function)
            if not go.has_same_length(function) or go.absent_calls(function, go.of_program(function))
        ]

    def pair(self, function: ProfiledFunction) -> OutlinePair:
        profiled = self.go.of_profile(function)
        for edge in self._edges.get(function, ()):
            if line := profiled.lines.get(offset_of(edge.location)):
                line.samples += edge.weight
        return OutlinePair(function, profiled, self.go.of_program(function), self.proposal(function))

    def align(self, functions: list[ProfiledFunction], among: int) -> list[OutlinePair]:
        pairs = [self.pair(function) for function in functions if self.go.can_drift(function)]
        for pair in pairs:
            pair.proposal.moves = align_calls(self.go, pair)
            pair.proposal.compared = sorted(pair.profiled.lines)
        return pairs

    def with_new_callees(self, pairs: list[OutlinePair]) -> list[OutlinePair]:
        """Calls are nearly all that there is to align by, so the lines are aligned again."""
        return self.align([function for function in self.suspects() if not self.is_renamed(function)], 0)

    def follow_calls(self, pairs: list[OutlinePair]) -> None:
        for pair in pairs:
            if self.go.can_drift(pair.function):
                EdgeFollower(self.go, pair).follow(self._edges.get(pair.function, []))
        self.go.spread_absence()
        for caller, edges in self._edges.items():
            for edge in edges:
                if self._is_of_no_line(caller, edge):
                    self.proposal(caller).keys[edge.location] = NO_LINE

    def _is_of_no_line(self, caller: ProfiledFunction, edge: Edge) -> bool:
        go, proposal = self.go, self.proposals.get(caller)
        if not go.has_judged_calls(caller) or edge.callee in go.not_go:
            return True
        if caller in go.copies or caller.gap:
            return not self.has_key(caller, edge.location)
        # An unsteady name that is not on its line proves nothing, unless the edge is lost in any case.
        has_moved = proposal and (proposal.rename or offset_of(edge.location) in proposal.moves)
        is_lost = has_moved or caller.is_missing or edge.callee.is_missing or self.is_renamed(edge.callee)
        return edge.callee in go.unsteady and not is_lost and not self.has_key(caller, edge.location)

    def has_steady_name(self, function: ProfiledFunction) -> bool:
        return function not in self.go.copies and function not in self.go.not_go


class _StackResemblance(Resemblance):
    """Stacks show only a few lines of a function, so what else a successor has does not count against it."""

    def __init__(self, comparison: EdgeComparison) -> None:
        super().__init__(comparison.binder, comparison.outlines)
        self._comparison, self._go = comparison, comparison.go
        self._moves = cache(lambda outer: align_calls(self._go, comparison.pair(outer)))

    def of_profile(self, function: ProfiledFunction) -> Features:
        return frozenset(callee for _, callee in self._calls(function))

    def of_program(self, name: str) -> Features:
        return frozenset(self._code(name).calls)

    def similarity(self, function: ProfiledFunction, name: str, is_in_its_place: bool = False) -> float:
        code, calls = self._code(name), self._calls(function)
        if calls:
            return sum(callee in code.calls or code.may_call(at, callee) for at, callee in calls) / len(calls)
        lines = self._go.sketches[function.name].lines
        return len(lines & code.lines.keys()) / len(lines) if lines else 1.0

    def callees_in_place(self, function: ProfiledFunction, name: str) -> int:
        code, calls = self._code(name), self._calls(function)
        are_all_there = all(code.may_call(*call) for call in calls)
        return len({callee for at, callee in calls if are_all_there and callee in code.callees_on(at)})

    def as_renumbered(self, function: ProfiledFunction, name: str) -> float:
        """Few lines fit many closures, so the similarity counts no more than each hint does."""
        row = self._binder.definitions(name)[0]
        hints = (
            self.callees_in_place(function, name) > 0,
            self._binder.program.function_line[row] == self._expected_start(function),
            self._go.landmarks.keeps_distance_below(function, row),
        )
        similarity = self.similarity(function, name)
        return (similarity + sum(hints)) / (1 + tuning.ENOUGH_HINTS) if similarity else 0

    def _expected_start(self, function: ProfiledFunction) -> int | None:
        """Where a closure starts now, if it has moved as the next call of the function around it has."""
        go, closure = self._go, closure_of(function.name)
        outer = go.named.get(closure.outer) if closure else None
        if not (outer and go.sketches[outer.name].file and go.can_drift(outer)):
            return None
        calls = sorted(go.profiled_calls(outer))
        offset = go.sketches[function.name].start_line - go.sketches[outer.name].start_line
        following = calls[bisect_left(calls, offset) :]
        return outer.start_lines[0] + offset + self._moves(outer).get(following[0], 0) if following else None

    def _code(self, name: str) -> Outline:
        code: Outline = self._go.in_every_copy(tuple(self._binder.definitions(name)))
        return code

    def _calls(self, function: ProfiledFunction) -> list[tuple[int, str]]:
        """A callee that is missing may have been renamed too, so it speaks neither for nor against."""
        return [
            (offset, self._go.new_name(callee))
            for offset, callees in self._go.profiled_calls(function).items()
            for callee in callees
            if callee.definitions and callee is not function
        ]
