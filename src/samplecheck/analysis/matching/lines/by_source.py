"""Takes the place of each line from the source's changes, unless the build contradicts them."""

from collections import defaultdict
from functools import cached_property
from heapq import nlargest

from samplecheck.analysis.changes.function import Start
from samplecheck.analysis.changes.scan import Frames
from samplecheck.analysis.changes.tracer import HOTTEST_READ, Tracer
from samplecheck.analysis.matching.functions import REWRITTEN, Dispute, ProfiledFunction
from samplecheck.analysis.matching.lines.drift import CERTAIN_GAIN, DriftFinder
from samplecheck.analysis.matching.lines.hot_lines import FEWEST_SAMPLES, HEAVY_SHARE
from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.targets import FOLDED

# The build proves the changes wrong if it fits this much better, on several lines, without them.
PROOF = 2 * CERTAIN_GAIN
FEWEST_LINES_OF_A_PROOF = 3


class SourceJudge:
    def __init__(self, scheme: Scheme, tracer: Tracer, drift: DriftFinder) -> None:
        self._scheme = scheme
        self._program = scheme.program
        self._tracer = tracer
        self._drift = drift

    def follow_renames(self) -> None:
        """A new function whose first line was that of a missing one is its successor."""
        every, program = self._scheme.functions.every, self._program
        missing = [f for f in every if f.is_profiled and f.is_missing and f.name not in program.imports]
        claimed = (
            {definition for function in every for definition in function.definitions} if missing else None
        )
        successors: defaultdict[str, set[str]] = defaultdict(set)
        for row, file in enumerate(program.function_file if claimed is not None else ()):
            if claimed is not None and row not in claimed and self._tracer.may_have_changed(Side.NEW, file):
                for word in self._former_names(row):
                    successors[word].add(program.name_of(row))
        namesakes = defaultdict(list)
        for function in missing if successors else ():
            namesakes[self._tracer.word(function.name)].append(function)
        for word, names in successors.items():
            # The instances of a template are told apart by their types, which the build has.
            if len(names) == len(namesakes[word]) == 1:
                self._scheme.binder.adopt(namesakes[word][0], min(names), kinds.NAME)

    def _former_names(self, row: int) -> list[str]:
        start, name = self._start(row), self._program.name_of(row)
        if start is None or start.file.hunk_at(Side.NEW, start.line) is None:
            return []
        change = self._tracer.follow(start, name, 0)
        if change is None or self._tracer.could_start(change.old, name):
            return []
        return self._tracer.declared_words(change.old)

    def judge(self, pairs: list[OutlinePair]) -> list[OutlinePair]:
        """`pairs` have been aligned by the build. Gives them with those that only the source shows."""
        by_function = {pair.function: pair for pair in pairs}
        tracer, files = self._tracer, self._program.function_file
        for function in self._scheme.functions.every:
            if not self._is_described(function):
                continue
            has_changed = any(tracer.may_have_changed(Side.NEW, files[row]) for row in function.definitions)
            if has_changed or function in by_function or function.row in self._hottest:
                pair = by_function.get(function) or self._scheme.outlines.pair(function)
                self._judge(pair)
                if function.moves or (
                    function.change and function.change.is_touched(max(pair.profiled.lines, default=0))
                ):
                    by_function[function] = pair
            else:
                function.is_by_source = True
        return list(by_function.values())

    @cached_property
    def _hottest(self) -> set[int]:
        scheme = self._scheme
        weights = Frames(scheme.profile, scheme.functions.rows, len(scheme.functions.every)).weights()
        return set(nlargest(HOTTEST_READ, range(len(weights)), key=weights.__getitem__))

    def _is_described(self, function: ProfiledFunction) -> bool:
        files = self._program.function_file
        return (
            function.is_profiled
            and bool(function.definitions)
            and function.gap in (None, FOLDED)
            and function not in self._guessed
            and all(self._tracer.is_inside(files[row]) for row in function.definitions)
        )

    @cached_property
    def _guessed(self) -> set[ProfiledFunction]:
        return set(self._scheme.guessed)

    def _start(self, row: int) -> Start | None:
        program = self._program
        return self._tracer.start(
            Side.NEW, program.function_file[row], program.function_line[row], program.name_of(row)
        )

    def _judge(self, pair: OutlinePair) -> None:
        function, lines = pair.function, pair.profiled.lines
        last = max((offset for offset in lines if offset < FIRST_WRAPPED_OFFSET), default=0)
        changes = []
        for row in function.definitions:
            start = self._start(row)
            if start and self._tracer.true_start(start, self._program.name_of(row)) != start:
                function.dispute = Dispute.BUILD
                return
            change = start and self._tracer.follow(start, function.name, last)
            if change is None or (
                function.rename and not self._tracer.could_start(change.old, function.name)
            ):
                return
            changes.append(change)
        touched = [change for change in changes if change.is_touched(last)]
        if len(changes) > 1 and touched:
            return  # namesakes share their records, and only the build can say whose a line is
        change = changes[0]
        if change.before.is_renumbered:
            return
        outside = frozenset(at for at in lines if not any(one.has_offset(at) for one in changes))
        samples = {offset: line.samples for offset, line in lines.items()}
        # A line that an instruction has inherited from a neighbour calls nothing.
        if any(lines[at].callees for at in outside) or (len(changes) == 1 and change.misfits(samples)):
            function.dispute = Dispute.PROFILE
            return
        told = {at: change.new_offset(at) if touched else at for at in lines.keys() - outside}
        gains = self._gains(
            pair, {at: to for at, to in told.items() if not (touched and change.is_edited(at))}
        )
        gain = sum(gains.values())
        is_heavy = sum(samples[offset] for offset in gains) >= max(
            HEAVY_SHARE * sum(samples.values()), FEWEST_SAMPLES
        )
        if gain > PROOF and is_heavy and sum(one > 0 for one in gains.values()) >= FEWEST_LINES_OF_A_PROOF:
            function.dispute = Dispute.LINES
        elif gain > PROOF or (is_heavy and gain > (CERTAIN_GAIN if touched else 0)):
            # A compiler can move calls by itself, as when it puts a macro's argument on another line.
            if touched or not all(lines[offset].callees for offset in gains):
                function.dispute = Dispute.DOUBT
        else:
            self._drift.split(pair)
            function.is_by_source, function.change, function.outside = True, change, outside
            function.moves = {}
            for offset, goal in told.items():
                function.move(offset, goal)
            function.aligned_offsets = sorted(told) if function.moves else []

    def _gains(self, pair: OutlinePair, told: dict[int, int | None]) -> dict[int, float]:
        """For each line on which the two disagree, how much better the build's own answer fits the build.

        The optimiser is free with cold lines, so only those that ran count.
        """
        scorer, moves = self._drift.scorer(pair.code), pair.function.moves
        gains = {}
        for offset, goal in told.items():
            line, shift = pair.profiled.lines[offset], moves.get(offset, 0)
            if (
                goal is not None
                and goal != offset + shift
                and shift != REWRITTEN
                and (line.samples or line.callees)
            ):
                gains[offset] = scorer.score_at(line, offset + shift) - scorer.score_at(line, goal)
        return gains
