"""Go's profiles, whose records are call edges: a caller, a line offset and a callee."""

from functools import cache

from samplecheck.analysis.matching import outcomes
from samplecheck.analysis.matching.edges.closures import follow_closures
from samplecheck.analysis.matching.edges.moves import CallFollower, Edge, align_lines, outline_pair
from samplecheck.analysis.matching.edges.renames import RenameFinder
from samplecheck.analysis.matching.edges.sides import Sides
from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction
from samplecheck.analysis.matching.lines.drift import DriftFinder
from samplecheck.analysis.matching.outcomes import Outcomes
from samplecheck.analysis.matching.scheme import MatchOptions, Scheme
from samplecheck.model.changes import Side
from samplecheck.model.edges import callee_at
from samplecheck.model.location import offset_of
from samplecheck.model.names.go import closure_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import Program

# A renamed function's calls lead to further ones, and so on down.
MAX_ROUNDS = 3


class ByEdges(Scheme):
    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        super().__init__(profile, program, options)
        build = program.targets[0].go
        assert build and profile.stacks
        self._sides = Sides(self, build, profile.stacks)
        self._code = cache(self._sides.code)  # only asked once every name is settled
        self._edges: dict[ProfiledFunction, list[Edge]] = {}
        records = zip(profile.record_instance, profile.record_location, profile.record_count, strict=True)
        for record, (instance, location, count) in enumerate(records):
            edge = Edge(record, location, self.functions.of_name(callee_at(location)), unsigned(count))
            self._edges.setdefault(self.functions.of_name(profile.instance_name[instance]), []).append(edge)

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        callee = self.functions.of_name(callee_at(location))
        return bool(function.definitions) and self._sides.fits(
            self._code(function), offset_of(location), callee
        )

    def find_drift(self) -> None:
        sides, source = self._sides, None
        if tracer := self.options.tracer:
            from samplecheck.analysis.matching.lines.by_source import SourceJudge

            source = SourceJudge(self, tracer, DriftFinder(self, is_complete=False))
            source.follow_renames()
        self._find_renames()
        callers = list(filter(sides.can_drift, self._edges))
        for function in sides.named.values():
            function.moves, function.aligned_offsets = {}, []
        for function in callers:
            align_lines(sides, function)
        if source and tracer:
            files = self.program.function_file
            changed = [
                f for f in callers if f.moves or tracer.may_have_changed(Side.NEW, files[f.definitions[0]])
            ]
            source.judge([outline_pair(sides, function, self._edges[function]) for function in changed])
        for function in callers:
            CallFollower(sides, function).follow(self._edges[function])

    def _find_renames(self) -> None:
        sides = self._sides
        finder = RenameFinder(sides)
        for round in range(MAX_ROUNDS):
            # Closures first get the chance to follow the function around them.
            missing = [f for f in sides.named.values() if f.is_missing and (round or not closure_of(f.name))]
            has_found = bool(missing) and finder.find(missing)
            if not round:
                follow_closures(sides)
            elif not has_found:
                break

    def revise(self, found: Outcomes) -> None:
        for caller, edges in self._edges.items():
            for edge in edges:
                outcome, culprit = self._outcome(caller, edge)
                found.of_record[edge.record], found.culprits[edge.record] = outcome, culprit.row

    def _outcome(self, caller: ProfiledFunction, edge: Edge) -> tuple[int, ProfiledFunction]:
        """An edge is lost through either end. The callee answers for its own name."""
        sides, callee, offset = self._sides, edge.callee, offset_of(edge.location)
        if not sides.is_judged_caller(caller) or callee in sides.foreign:
            return outcomes.NO_LINE, caller
        fits = self.has_key(caller, edge.location)
        if not fits and (caller in sides.copies or caller.gap or not caller.is_body_line(offset)):
            return outcomes.NO_LINE, caller
        for end in (caller, callee):
            if end.rename or end.is_missing:
                return outcomes.RENAMED if end.rename else outcomes.GONE, end
        if edge.location in caller.moved_keys:
            return outcomes.SHIFTED, caller
        if offset in caller.moves:
            return outcomes.GONE if caller.moves[offset] == REWRITTEN else outcomes.SHIFTED, caller
        if fits:
            return outcomes.MATCHED, caller
        if callee in sides.unsteady:
            return outcomes.NO_LINE, caller
        return outcomes.WRONG_CALLEE if edge.record in caller.absent_calls else outcomes.NO_CODE, caller
