"""Evidence from the source's changes: where each line went, and which function took another's first line."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest
from typing import NamedTuple

from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.source import CALLED_NAME, WORD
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
from samplecheck.model.program import ESTIMATED_START
from samplecheck.model.targets import FOLDED, Gap
from samplecheck.results.check import Reason
from samplecheck.results.findings import Evidence, FunctionResult, Status

NOT_FOLLOWED = Gap(
    "changes-not-followed",
    "their file has changed, and their lines could not be followed through the change",
    "check with --no-lock, and without --since and --patch, so that the build alone decides",
)
PAST_THE_END = Gap(
    NOT_FOLLOWED.code,
    "they have changed, and some of their samples lie past what the older source shows as their end",
    "none for a point or so, which are a neighbour's lines; a lock tells the two apart",
)
CONTRADICTED = Gap(
    Reason.CHANGES_CONTRADICTED,
    "the source's changes do not fit their code or their samples",
    "build the targets from the work tree; with --since or --patch, start from the profiled revision",
)

OLDER_THAN_THE_PROFILE = Gap(
    Reason.CHANGES_CONTRADICTED,
    "the profile was changed after the revision of --since, and it fits the build as it is",
    "if it was repaired or collected again since, drop --since; `samplecheck lock` makes it needless",
)


class _Account(NamedTuple):
    """What the source says of one function's lines."""

    change: FunctionChange
    is_touched: bool
    goals: dict[int, int | None]
    """The new offset of each of the profile's lines that lies in the function. None for one that is gone."""


class _Twins(NamedTuple):
    goals: dict[int, set[int | None]]
    """For each of the profile's lines, its new offset in each function of that name that had code there."""


def hottest(comparison: Comparison) -> set[int]:
    """The rows of the functions whose source is read even if their file has not changed."""
    weights = comparison.functions.weights()
    return set(nlargest(comparison.options.hottest_read, range(len(weights)), key=weights.__getitem__))


class SourceEvidence:
    def __init__(self, comparison: Comparison, tracer: Tracer) -> None:
        self._comparison = comparison
        self._program = comparison.program
        self._tracer = tracer
        self._locked = comparison.options.locked

    def successors(self) -> Iterator[tuple[ProfiledFunction, str]]:
        """Each missing function whose first line has become that of a new one, with the new one's name."""
        functions, program = self._comparison.functions, self._program
        missing = [f for f in functions.missing() if f.is_profiled and f.name not in program.imports]
        if not missing:
            return
        claimed = {definition for function in functions.every for definition in function.definitions}
        yield from self._locked_successors(missing, claimed)
        missing = [function for function in missing if function.is_missing]
        successors: defaultdict[str, set[str]] = defaultdict(set)
        changed = [
            row
            for row, file in enumerate(program.function_file)
            if row not in claimed and self._tracer.may_have_changed(Side.NEW, file)
        ]
        for row in changed:
            for word in self._former_words(row):
                successors[word].add(program.name_of(row))
        # A helper can take over a function's old head and most of its lines, but the word says more.
        heirs: defaultdict[str, set[str]] = defaultdict(set)
        for name in {program.name_of(row) for row in changed} if successors else ():
            heirs[self._tracer.word(name)].add(name)
        namesakes = defaultdict(list)
        for function in missing if successors else ():
            namesakes[self._tracer.word(function.name)].append(function)
        for word, names in successors.items():
            # The instances of a template are told apart by their types, which only the build has.
            if len(names) == len(namesakes[word]) == 1:
                is_called = len(heirs[word]) == 1 and min(names) in self._callees_of(min(heirs[word]))
                yield namesakes[word][0], min(heirs[word] if is_called else names)

    def _locked_successors(
        self, missing: list[ProfiledFunction], claimed: set[int]
    ) -> Iterator[tuple[ProfiledFunction, str]]:
        """A repair without a build has left their old names, and the lock says where they start now."""
        renamed: defaultdict[Start | None, list[ProfiledFunction]] = defaultdict(list)
        for function in missing:
            entry = self._entry(function)
            if (
                entry
                and entry.status is Status.RENAMED
                and (change := self._tracer.follow_locked(entry.file, entry.line, entry.name))
            ):
                renamed[change.new].append(function)
        lines = {start.line for start in renamed if start}
        names: defaultdict[Start | None, set[str]] = defaultdict(set)
        for row, line in enumerate(self._program.function_line if lines else ()):
            if line in lines and row not in claimed:
                names[self._tracer.start_in(self._program, row)].add(self._program.name_of(row))
        for start, functions in renamed.items():
            if len(functions) == len(names[start]) == 1:
                yield functions[0], min(names[start])
                claimed.update(self._comparison.binder.definitions(min(names[start])))

    def _callees_of(self, name: str) -> set[str]:
        return {call.callee for call in self._comparison.outlines.calls_of(name)}

    def _former_words(self, row: int) -> list[str]:
        start, name = self._tracer.start_in(self._program, row), self._program.name_of(row)
        if start is None or start.file.hunk_at(Side.NEW, start.line) is None:
            return []
        change = self._tracer.follow(start, name, 0)
        if change is None or self._tracer.could_start(change.old, name):
            return []
        return CALLED_NAME.findall(change.old.text or "")

    def propose(self, pairs: list[OutlinePair]) -> list[OutlinePair]:
        """Overrules the build's alignment of `pairs`. Gives them, with those that only the source shows."""
        comparison = self._comparison
        by_function, read_anyway = {pair.function: pair for pair in pairs}, hottest(comparison)
        for function in filter(self._is_in_the_source, comparison.functions.every):
            has_changed = self._may_have_changed(function)
            if self._is_foreign(function, has_changed):
                proposal = comparison.proposal(function)
                proposal.dispute = Dispute.BUILD
                proposal.doubt_lines(comparison.outlines.of_profile(function).lines, CONTRADICTED)
            elif has_changed or function in by_function or function.row in read_anyway:
                pair = by_function.get(function) or comparison.pair(function)
                self._choose(pair)
                change = pair.proposal.change
                if pair.proposal.moves or (change and change.is_touched(max(pair.profiled.lines, default=0))):
                    by_function[function] = pair
            else:
                comparison.confirm_by_source(function)
        for function in comparison.functions.missing():
            self._prove_traceless(function)
        return list(by_function.values())

    def _is_foreign(self, function: ProfiledFunction, has_changed: bool) -> bool:
        """Whether it is plain, without reading the source, that the build was made from another."""
        if any(self._tracer.is_foreign(self._program.function_file[row]) for row in function.definitions):
            return True
        entry = None if has_changed else self._entry(function)
        is_exact = not function.traits & ESTIMATED_START and not self._comparison.is_renamed(function)
        if (
            not (entry and is_exact and self._comparison.options.is_same_compiler)
            or entry.line in function.start_lines
        ):
            return False
        start = self._tracer.start_in(self._program, function.definitions[0])
        return start is not None and start.place.path == entry.file

    def _entry(self, function: ProfiledFunction) -> FunctionResult | None:
        return self._locked.get(function.name) if self._locked else None

    def _may_have_changed(self, function: ProfiledFunction) -> bool:
        files = self._program.function_file
        return any(self._tracer.may_have_changed(Side.NEW, files[row]) for row in function.definitions)

    def _was_whole(self, function: ProfiledFunction) -> bool:
        """Whether all its lines had code in the locked build."""
        entry = self._entry(function)
        return entry is not None and not (entry.status.blamed or entry.lost_samples or entry.samples_in_doubt)

    def _prove_traceless(self, function: ProfiledFunction) -> None:
        """An unchanged function that the build lacks was inlined, and then optimised to nothing."""
        if self._locked and self._was_whole(function) and function.name not in self._program.imports:
            entry, lines = self._locked[function.name], self._comparison.outlines.of_profile(function).lines
            change = self._tracer.follow_locked(entry.file, entry.line, entry.name)
            if change and change.before.keys == change.after.keys:
                self._comparison.proposal(function).proven = self._unchanged_lines(
                    change, {at: at for at in lines}, ()
                )

    def _unchanged_lines(
        self, change: FunctionChange, goals: Mapping[int, int | None], with_code: Iterable[int]
    ) -> set[int]:
        """None for another compiler. Those under a condition need code on some line under the same."""
        source, first, codes = change.new.source, change.new.line, change.after.codes
        has_cfg = source.language == "rs" and any("cfg" in code for code in codes)
        if has_cfg or not self._comparison.options.is_same_compiler:
            return set()
        taken = {source.conditions_at(first + offset) for offset in (0, *with_code)}
        macros = self._tracer.changed_macros
        return {
            offset
            for offset, goal in goals.items()
            if goal == offset < min(len(codes), len(change.before.keys)) and not change.is_edited(offset)
            if source.conditions_at(first + offset) in taken
            if not macros or macros.isdisjoint(WORD.findall(codes[offset]))
        }

    def _is_in_the_source(self, function: ProfiledFunction) -> bool:
        files, proposal = self._program.function_file, self._comparison.proposals.get(function)
        # The lock's source does not tell where the records of one that did not fit it belong.
        entry = self._entry(function)
        return (
            function.is_profiled
            and (self._locked is None or (entry is not None and entry.status is Status.FRESH))
            and bool(function.definitions)
            and function.gap in (None, FOLDED)
            and not (proposal and proposal.is_guess)
            and all(self._tracer.is_inside(files[row]) for row in function.definitions)
        )

    def _choose(self, pair: OutlinePair) -> None:
        """The source's word stands, unless it has none or the build contradicts it."""
        account, proposal = self._account(pair), pair.proposal
        if account is None:
            if self._may_have_changed(pair.function):
                proposal.doubt_lines(pair.profiled.lines, NOT_FOLLOWED)
            return
        if isinstance(account, _Twins):
            goals = account.goals
            proposal.place_lines({at: goal for at in goals if len(goals[at]) == 1 for goal in goals[at]})
            proposal.doubt_lines((at for at in goals if len(goals[at]) > 1), SHARED)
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
        # The same compiler has made code of these very lines, so a slight misfit is the optimiser's doing.
        is_vouched = self._was_whole(pair.function) and self._comparison.options.is_same_compiler
        if gain > tuning.PROOF_GAIN and is_heavy and is_wide:
            proposal.dispute = Dispute.LINES
        elif gain > tuning.PROOF_GAIN or (
            is_heavy and gain > (tuning.CERTAIN_GAIN if account.is_touched or is_vouched else 0)
        ):
            # A compiler can move calls by itself, as when it puts a macro's argument on another line.
            if account.is_touched or not all(lines[offset].callees for offset in gains):
                proposal.dispute = Dispute.DOUBT
        elif unsure := self._moved_before_the_profile(pair, account):
            proposal.dispute = Dispute.AGE
            proposal.doubt_lines(unsure, OLDER_THAN_THE_PROFILE)
            return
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
            if self._was_whole(pair.function):
                change = account.change
                own = self._comparison.outlines.templates.own_offsets(pair.function.definitions[0])
                proposal.proven = self._unchanged_lines(
                    change, account.goals, own.intersection(account.goals.values())
                )
                # The locked build has shown that the function ends there, so those were a neighbour's lines.
                if change.before.is_closed and not change.before.includes:
                    outside = beyond if change.new.source.is_even else beyond - pair.code.lines.keys()
                    proposal.place_lines(account.goals | {at: kept[at] for at in kept.keys() - outside})
                    proposal.outside = sorted(outside)
            proposal.stray = beyond if account.is_touched else set()
            proposal.doubt_lines(proposal.stray, PAST_THE_END)
            return
        proposal.doubt_lines((at for at, goal in account.goals.items() if goal != at), CONTRADICTED)

    def _moved_before_the_profile(self, pair: OutlinePair, account: _Account) -> list[int]:
        """The lines that the profile may have followed already, since it was changed after they moved."""
        newer = self._comparison.options.newer_changes
        moved = {at for at, goal in account.goals.items() if goal != at}
        if not (newer and moved) or pair.proposal.moves:
            return []
        start = newer().start_in(self._program, pair.function.definitions[0])
        change = start and newer().follow(start, pair.function.name, max(moved))
        if change is None or all(change.new_offset(at) == account.goals[at] for at in moved):
            return []
        return sorted(moved)

    def _account(self, pair: OutlinePair) -> _Account | _Twins | Dispute | None:
        """None where the source cannot tell, and a dispute where it misfits the build or the profile."""
        function, lines, tracer = pair.function, pair.profiled.lines, self._tracer
        last = max((offset for offset in lines if offset < FIRST_WRAPPED_OFFSET), default=0)
        changes = []
        for row in function.definitions:
            start = tracer.start_in(self._program, row)
            if start and tracer.true_start(start, self._program.name_of(row)) != start:
                return Dispute.BUILD
            change = start and tracer.follow(start, function.name, last)
            if change is None or (pair.proposal.rename and not tracer.could_start(change.old, function.name)):
                return None
            changes.append(change)
        change, is_touched = changes[0], any(one.is_touched(last) for one in changes)
        # Static functions of one name share their records, so a line has a place only if they agree on it.
        if len(changes) > 1 and is_touched:
            owners = {at: [one for one in changes if any(one.before.keys[at : at + 1])] for at in lines}
            return _Twins({at: {one.new_offset(at) for one in owners[at]} for at in lines})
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
