"""Evidence from the source's changes: where each line went, and which function took another's first line."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.shifts import find_end, scorer_of
from samplecheck.analysis.matching.evidence.unproved import SHARED
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import REWRITTEN, Dispute
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.targets import FOLDED, Gap
from samplecheck.results.check import Reason
from samplecheck.results.findings import Evidence

NOT_FOLLOWED = Gap(
    "changes-not-followed",
    "their file has changed, and their lines could not be followed through the change",
    "check without --since and --patch, so that the build alone decides",
)
CONTRADICTED = Gap(
    Reason.CHANGES_CONTRADICTED,
    "the source's changes do not fit their code or their samples",
    "give --since the revision that was profiled (or --patch the changes from it), "
    "and build the targets from the work tree",
)


class _Account(NamedTuple):
    """What the source says of one function's lines."""

    change: FunctionChange
    is_touched: bool
    goals: dict[int, int | None]
    """The new offset of each of the profile's lines that lies in the function. None for one that is gone."""


class _Twins(NamedTuple):
    moved: set[int]
    """The profile's offsets that moved in any of several functions of one name."""


def hottest(comparison: Comparison) -> set[int]:
    """The rows of the functions whose source is read even if their file has not changed."""
    weights = comparison.functions.weights()
    return set(nlargest(tuning.HOTTEST_READ, range(len(weights)), key=weights.__getitem__))


class SourceEvidence:
    def __init__(self, comparison: Comparison, tracer: Tracer) -> None:
        self._comparison = comparison
        self._program = comparison.program
        self._tracer = tracer

    def successors(self) -> Iterator[tuple[ProfiledFunction, str]]:
        """Each missing function whose first line has become that of a new one, with the new one's name."""
        functions, program = self._comparison.functions, self._program
        missing = [f for f in functions.missing() if f.is_profiled and f.name not in program.imports]
        if not missing:
            return
        claimed = {definition for function in functions.every for definition in function.definitions}
        successors: defaultdict[str, set[str]] = defaultdict(set)
        for row, file in enumerate(program.function_file):
            if row not in claimed and self._tracer.may_have_changed(Side.NEW, file):
                for word in self._former_words(row):
                    successors[word].add(program.name_of(row))
        namesakes = defaultdict(list)
        for function in missing if successors else ():
            namesakes[self._tracer.word(function.name)].append(function)
        for word, names in successors.items():
            # The instances of a template are told apart by their types, which only the build has.
            if len(names) == len(namesakes[word]) == 1:
                yield namesakes[word][0], min(names)

    def _former_words(self, row: int) -> list[str]:
        start, name = self._start(row), self._program.name_of(row)
        if start is None or start.file.hunk_at(Side.NEW, start.line) is None:
            return []
        change = self._tracer.follow(start, name, 0)
        if change is None or self._tracer.could_start(change.old, name):
            return []
        return self._tracer.declared_words(change.old)

    def propose(self, pairs: list[OutlinePair]) -> list[OutlinePair]:
        """Overrules the build's alignment of `pairs`. Gives them, with those that only the source shows."""
        comparison, files = self._comparison, self._program.function_file
        by_function, read_anyway = {pair.function: pair for pair in pairs}, hottest(comparison)
        for function in filter(self._is_in_the_source, comparison.functions.every):
            has_changed = any(
                self._tracer.may_have_changed(Side.NEW, files[row]) for row in function.definitions
            )
            if has_changed or function in by_function or function.row in read_anyway:
                pair = by_function.get(function) or comparison.pair(function)
                self._choose(pair)
                change = pair.proposal.change
                if pair.proposal.moves or (change and change.is_touched(max(pair.profiled.lines, default=0))):
                    by_function[function] = pair
            else:
                comparison.confirm_by_source(function)
        return list(by_function.values())

    def _is_in_the_source(self, function: ProfiledFunction) -> bool:
        files, proposal = self._program.function_file, self._comparison.proposals.get(function)
        return (
            function.is_profiled
            and bool(function.definitions)
            and function.gap in (None, FOLDED)
            and not (proposal and proposal.is_guess)
            and all(self._tracer.is_inside(files[row]) for row in function.definitions)
        )

    def _start(self, row: int) -> Start | None:
        program = self._program
        return self._tracer.start(
            Side.NEW, program.function_file[row], program.function_line[row], program.name_of(row)
        )

    def _choose(self, pair: OutlinePair) -> None:
        """The source's word stands, unless it has none or the build contradicts it."""
        account, proposal = self._account(pair), pair.proposal
        if account is None:
            files = (self._program.function_file[row] for row in pair.function.definitions)
            if any(self._tracer.may_have_changed(Side.NEW, file) for file in files):
                proposal.doubt_lines(pair.profiled.lines, NOT_FOLLOWED)
            return
        if isinstance(account, _Twins):
            proposal.doubt_lines(account.moved, SHARED)
            return
        if isinstance(account, Dispute):
            proposal.dispute = account
            proposal.doubt_lines(pair.profiled.lines, CONTRADICTED)
            return
        gains = self._gains_of_the_build(pair, account)
        lines, gain = pair.profiled.lines, sum(gains.values())
        heavy = max(
            tuning.HEAVY_SHARE * sum(line.samples for line in lines.values()), tuning.FEWEST_HEAVY_SAMPLES
        )
        is_heavy = sum(lines[offset].samples for offset in gains) >= heavy
        is_wide = sum(one > 0 for one in gains.values()) >= tuning.FEWEST_LINES_OF_A_PROOF
        if gain > tuning.PROOF_GAIN and is_heavy and is_wide:
            proposal.dispute = Dispute.LINES
        elif gain > tuning.PROOF_GAIN or (
            is_heavy and gain > (tuning.CERTAIN_GAIN if account.is_touched else 0)
        ):
            # A compiler can move calls by itself, as when it puts a macro's argument on another line.
            if account.is_touched or not all(lines[offset].callees for offset in gains):
                proposal.dispute = Dispute.DOUBT
        else:
            find_end(self._comparison, pair)
            proposal.evidence, proposal.change = Evidence.SOURCE, account.change
            # Past what looks like the function's end, the build decides. Its code there may have moved too.
            beyond = lines.keys() - account.goals.keys()
            kept = {
                at: None if proposal.moves[at] == REWRITTEN else proposal.now(at)
                for at in beyond & {*proposal.moves}
            }
            proposal.place_lines(account.goals | kept)
            proposal.doubtful &= beyond if account.is_touched else set()
            proposal.doubt_lines(beyond & pair.code.lines.keys() if account.is_touched else (), NOT_FOLLOWED)
            return
        proposal.doubt_lines((at for at, goal in account.goals.items() if goal != at), CONTRADICTED)

    def _account(self, pair: OutlinePair) -> _Account | _Twins | Dispute | None:
        """None where the source cannot tell, and a dispute where it misfits the build or the profile."""
        function, lines, tracer = pair.function, pair.profiled.lines, self._tracer
        last = max((offset for offset in lines if offset < FIRST_WRAPPED_OFFSET), default=0)
        changes = []
        for row in function.definitions:
            start = self._start(row)
            if start and tracer.true_start(start, self._program.name_of(row)) != start:
                return Dispute.BUILD
            change = start and tracer.follow(start, function.name, last)
            if change is None or (pair.proposal.rename and not tracer.could_start(change.old, function.name)):
                return None
            changes.append(change)
        change, is_touched = changes[0], any(one.is_touched(last) for one in changes)
        # Static functions of one name share their records, and only the build can say whose a line is.
        if len(changes) > 1 and is_touched:
            moved = (at for at in lines for one in changes if one.has_offset(at) and one.new_offset(at) != at)
            return _Twins(set(moved))
        if change.before.is_renumbered:
            return None
        inside = [offset for offset in lines if any(one.has_offset(offset) for one in changes)]
        # A line that an instruction has inherited from a neighbour calls nothing.
        calls_outside = any(lines[offset].callees for offset in lines.keys() - inside)
        samples = {offset: line.samples for offset, line in lines.items()}
        if calls_outside or (len(changes) == 1 and change.misfits(samples)):
            return Dispute.PROFILE
        return _Account(
            change, is_touched, {at: change.new_offset(at) if is_touched else at for at in inside}
        )

    def _gains_of_the_build(self, pair: OutlinePair, account: _Account) -> dict[int, float]:
        """For each unedited line on which the two disagree, how much better the alignment fits the build.

        The optimiser is free with cold lines, so only those that ran count.
        """
        scorer, moves = scorer_of(self._comparison, pair.code), pair.proposal.moves
        gains = {}
        for offset, goal in account.goals.items():
            line, shift = pair.profiled.lines[offset], moves.get(offset, 0)
            disagree = goal != offset + shift and shift != REWRITTEN and (line.samples or line.callees)
            if (
                goal is not None
                and disagree
                and not (account.is_touched and account.change.is_edited(offset))
            ):
                gains[offset] = scorer.score_at(line, offset + shift) - scorer.score_at(line, goal)
        return gains
