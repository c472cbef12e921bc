"""A program that is not built yet. A baseline has its functions, and the source's changes their places."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

from samplecheck.analysis.changes.certainty import CONDITION, RENUMBERED, Certainty
from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.line_map import lines_taken
from samplecheck.analysis.changes.linkage import OTHER_INSTANCE, Linkage, is_instance
from samplecheck.analysis.changes.source import has_word
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.changes.words import ChangedWords
from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison, MatchOptions
from samplecheck.analysis.matching.evidence.source import hottest
from samplecheck.analysis.matching.evidence.uncalled import may_be_uncalled
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching, conclude, loader_of
from samplecheck.analysis.matching.outlines import Outline
from samplecheck.analysis.matching.placement import (
    NO_LINE,
    REWRITTEN,
    WAS_REWRITTEN,
    Dispute,
    Fate,
    Place,
    WrongCallee,
)
from samplecheck.analysis.matching.renames.search import RenameSearch
from samplecheck.model import causes
from samplecheck.model.changes import Side
from samplecheck.model.edit import Call
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, discriminator_of, offset_of, pack
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import CODE_UNKNOWN, GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import NO_FILE, SourceFile
from samplecheck.results.findings import Evidence, FunctionResult, Status
from samplecheck.results.text import valid_text

_STALE = frozenset(status for status in Status if status.blamed)
# The names that static functions of several files can have.
_SHARED_NAME = re.compile(r"(?!_Z|_R)\w+|_Z(?:L|\w*_GLOBAL__N)\w+")
_IN_DOUBT = Place(Fate.IN_DOUBT)


class PredictedComparison(Comparison):
    """It is first the baseline's program, as far as a report tells, and `after_the_changes` the next one."""

    def __init__(self, profile: Profile, baseline: Sequence[FunctionResult]) -> None:
        self._baseline = baseline
        # Why the changes put a whole function in doubt.
        self.doubts: dict[ProfiledFunction, str] = {}
        # By the profile's offset, why they put a line in doubt.
        self.line_doubts: defaultdict[ProfiledFunction, dict[int, str]] = defaultdict(dict)
        self.new_names: dict[ProfiledFunction, str] = {}
        # Where each new function starts that has taken profiled lines.
        self.helpers: dict[str, tuple[str, int]] = {}
        # Those that only a repair with a build can mend, since it takes a new linkage name.
        self.need_a_build: set[ProfiledFunction] = set()
        self._unfollowed: set[ProfiledFunction] = set()
        # The profile's lines that may no longer call what they did.
        self._unsure_lines: dict[ProfiledFunction, set[int]] = {}
        # A report spells out the bytes of a name that are not UTF-8.
        raw = {valid_text(name): name for name in profile.names.texts if not name.isascii()}
        results = {raw.get(result.name, result.name): result for result in baseline}
        super().__init__(profile, _program_of(profile, results), MatchOptions())
        self.results = {f: result for f in self.functions.every if (result := results.get(f.name))}
        self._by_file: defaultdict[str | None, list[FunctionResult]] = defaultdict(list)
        for result in self.results.values():
            self._by_file[result.file].append(result)
        self._starts_in = cache(self._find_starts)
        # Where each function that was followed through the changes started.
        self.starts: dict[ProfiledFunction, Start] = {}
        self.changes: dict[ProfiledFunction, FunctionChange] = {}
        # What the baseline left out of its scope counts nowhere, but what is inlined into it does.
        if unlisted := self.functions.missing():
            for function in unlisted:
                name = self.program.names.add(function.name)
                function.define(self.program, [self.program.add_function(name, 0, NO_FILE, CODE_UNKNOWN)])
            self.take(self.program, self.functions)
        # The functions of which the baseline says that they had changed already. Most have not.
        self.stale = {
            f: result for f, result in self.results.items() if result.status in _STALE or result.shifts
        }
        self._search = RenameSearch(self)
        self._propose_the_baseline()

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        offset = offset_of(location)
        return offset != function.topmost_offset and function.placement.of_line(offset).fate is not Fate.GONE

    def _propose_the_baseline(self) -> None:
        for function, result in self.stale.items():
            self.proposal(function).weakness = "it did not fit the older source either"
            if result.status is Status.MISSING:
                function.may_live_on = True
                function.define(self.program, [])
            elif result.status is Status.RENAMED:
                self._search.adopt(function, None, causes.NEW_NAME)
            elif result.shifts:
                offsets = _offsets_in_baseline(result, self.outlines.of_profile(function))
                self.proposal(function).place_lines({**offsets})
        profile = self.profile
        for record, name in enumerate(profile.target_name) if profile.kind.records_are_calls else ():
            if self.binder.language.is_injected(profile.names.texts[name]):
                caller = self.functions.of_name(profile.instance_name[profile.record_instance[record]])
                self.proposal(caller).keys[profile.record_location[record]] = NO_LINE

    def after_the_changes(self, tracer: Tracer) -> Matching:
        self._words = ChangedWords(tracer.changed, tracer.unchanged_files)
        self._linkage = Linkage(tracer, self._words, self._baseline)
        self._certainty = Certainty(tracer, self._words, self._linkage)
        changed = {file for file in self._by_file if file and self._is_concerned(tracer, file)}
        hot = hottest(self)
        rows = hot | {f.row for f, result in self.stale.items() if result.status is Status.DRIFTED}
        followed = {
            function: self.outlines.of_profile(function)
            for function, result in self.results.items()
            if result.file in changed or function.row in rows
            if function.definitions and not self.is_renamed(function)
        }
        for function, outline in followed.items():
            self._follow(tracer, function, outline, function.row in hot)
        self._doubt_by_names(tracer)
        lost = [*self.functions.missing(), *self._search.renamed]
        lost_names = set(map(self.outlines.callees.of_function, lost))
        for function, change in self.changes.items():
            if (
                function in self.new_names or not self.is_renamed(function)
            ) and function not in self._unfollowed:
                self.proposal(function).evidence = Evidence.SOURCE
                self._move_lines(tracer, function, change, followed[function], lost_names)
                self._doubt_lines(tracer, function, change, followed[function])
        self._doubt_uncalled(tracer, followed)
        for function, successor in self.new_names.items():
            function.name_in_build = successor

        # The baseline shows that the compiler finds the others.
        moved = {
            function
            for function, change in self.changes.items()
            if change.new.place.path != change.old.place.path
        }
        loader = loader_of(self) if moved else None
        if loader:
            loader.keep_only(moved)
        return conclude(self, loader)

    def redefined_since(self, base: "PredictedComparison") -> set[str]:
        return self._words.unlike(base._words)

    def _is_concerned(self, tracer: Tracer, path: str) -> bool:
        """Whether the file changes, or can depend on one that does."""
        file, words = SourceFile(path, ""), self._words.every
        first = min(result.line or 0 for result in self._by_file[path])
        is_renamed = bool(tracer.modules.renamed) and path.endswith(".go")
        return (
            is_renamed
            or tracer.may_have_changed(Side.OLD, file)
            or any(
                one.last_include > first or (words and not words.isdisjoint(self._words.vocabulary(one)))
                for one in (tracer.files_of(Side.OLD, file) if tracer.changed else ())
            )
        )

    def _doubt(self, function: ProfiledFunction, reason: str) -> None:
        """What is lost whatever the answer stays lost."""
        self.doubts.setdefault(function, reason)
        self.proposal(function).is_guess = True

    def _doubt_by_names(self, tracer: Tracer) -> None:
        """For what can change a function apart from the source that the baseline has it in."""
        profile, files = self.profile, {path: SourceFile(path or "", "") for path in (None, *self._by_file)}
        by_file = {path: tracer.doubt(file) for path, file in files.items()}
        inside = {path: path for path, file in files.items() if tracer.is_inside(file)}
        called = set(map(self.functions.of_name, profile.target_name))
        for function in self.functions.every:
            if function.is_profiled and function.definitions and not self.is_renamed(function):
                result, name = self.results.get(function), function.name
                path, start = result.file if result else None, self.starts.get(function)
                reason = by_file[path] or self._linkage.doubt_by_name(
                    name, inside.get(path), start, function in self._top_level, function in called
                )
                is_placed = bool(result and path and result.line)
                may_have_namesakes = not is_placed or (path in inside and _SHARED_NAME.fullmatch(name))
                if not reason and may_have_namesakes and any(tracer.definitions(name)):
                    offsets = self.outlines.of_profile(function).lines
                    last = max((offset for offset in offsets if offset < FIRST_WRAPPED_OFFSET), default=0)
                    own = start or (
                        tracer.start(Side.OLD, files[path], result.line or 0, name) if result else None
                    )
                    reason = self._certainty.of_namesakes(name, own, last)
                if reason:
                    self._doubt(function, reason)

    def _doubt_lines(
        self, tracer: Tracer, function: ProfiledFunction, change: FunctionChange, outline: Outline
    ) -> None:
        proposal, retyped = self.proposal(function), self._words.retyped_lines(change.new.file)
        for offset, then in _offsets_in_baseline(self.results[function], outline).items():
            if then >= FIRST_WRAPPED_OFFSET:
                continue
            line, goal = outline.lines[offset], change.new_offset(then)
            names = list(map(self.outlines.callees.linkage_name, line.callees))
            asked = None if goal is None else retyped.get(change.new.line + goal)
            # An operator has no word.
            asks_another = asked is not None and {"", *asked} & set(
                map(tracer.word, filter(is_instance, names))
            )
            is_unsure = asks_another or (names and change.drops_a_word(then, map(tracer.word, names)))
            if is_unsure and offset not in proposal.moved_out:
                self._unsure_lines.setdefault(function, set()).add(offset)
            if offset in proposal.moves:
                continue
            reason = self._certainty.of_line(change, then, offset) or (
                OTHER_INSTANCE if asks_another else None
            )
            if reason:
                keys = {key for one in line.callees for key in outline.calls[one] if offset_of(key) == offset}
                keys |= {pack(offset, one) for one in line.discriminators if reason is not OTHER_INSTANCE}
                keys -= {pack(offset, 0)} if reason is RENUMBERED else set()
                proposal.keys |= dict.fromkeys(keys, _IN_DOUBT)
                self.line_doubts[function][offset] = reason

    def _doubt_uncalled(self, tracer: Tracer, followed: dict[ProfiledFunction, Outline]) -> None:
        def needs_a_caller(function: ProfiledFunction) -> bool:
            """What a build has of a library's headers is inline, or an instance too."""
            path = self.results[function].file if function in self.results else None
            return is_instance(function.name) or bool(path and not tracer.is_inside(SourceFile(path, "")))

        gone = [function for function in followed if function.is_missing]
        gone += (f for f, why in self.doubts.items() if why is OTHER_INSTANCE and self.proposal(f).is_guess)
        lines = self._unsure_lines | {f: set(self.outlines.of_profile(f).lines) for f in gone}
        uncalled = may_be_uncalled(self.profile, self.functions, lines, needs_a_caller) if lines else set()
        for function in self.functions.every if uncalled else ():
            if function in uncalled and function in self._top_level and function.definitions:
                self._doubt(function, OTHER_INSTANCE)

    def _follow(self, tracer: Tracer, function: ProfiledFunction, outline: Outline, is_hot: bool) -> None:
        result = self.results[function]
        stated = tracer.start(Side.OLD, SourceFile(result.file or "", ""), result.line or 0, function.name)
        if stated is None:
            return
        start = self.starts[function] = tracer.true_start(stated, function.name)
        last = self._last_offset(function, outline)
        change = tracer.follow(start, function.name, last)
        is_worth_reading = change and (change.is_touched(last) or (is_hot and start.file.whole(Side.OLD)))
        samples = {offset: line.samples for offset, line in outline.lines.items()}
        if start != stated or (
            change and is_worth_reading and not result.status.blamed and change.misfits(samples)
        ):
            self.proposal(function).dispute = Dispute.BASELINE
            self._unfollowed.add(function)
            self._doubt(function, "the older source does not have them where the lock or baseline does")
        if change is None and tracer.modules.is_unvendored(start.place.path):
            self._doubt(function, "its module is no longer vendored")
            return
        if change is None:
            function.define(self.program, [])
            return
        self.changes[function] = change
        self.program.function_file[function.definitions[0]] = SourceFile(change.new.place.path, "")
        is_moved = change.old.place.path != change.new.place.path or tracer.modules.renamed
        if not (start.file.hunks or is_moved or self._words.every or change.is_touched(last)):
            return
        judgement = self._linkage.judge(function.name, change)
        if reason := self._certainty.of_function(change, last):
            # Whichever way a condition goes, no copy fits better than the one that was followed.
            self._unfollowed.update([function] if reason is not CONDITION else [])
            self._doubt(function, reason)
        elif judgement and judgement.is_certain:
            cause = causes.PREDICTED_RENAME._replace(sentence=causes.literal(judgement.sentence))
            self._search.adopt(function, None, cause)
            is_free = judgement.successor and not self.function_named(judgement.successor)
            if judgement.successor and is_free:
                self.new_names[function] = judgement.successor
            else:
                self.need_a_build.add(function)
                self.proposal(function).weakness = "only a build shows its new linkage name"
        elif judgement:
            self._doubt(function, judgement.sentence)

    def _move_lines(
        self,
        tracer: Tracer,
        function: ProfiledFunction,
        change: FunctionChange,
        outline: Outline,
        lost_names: set[str],
    ) -> None:
        if not change.is_touched(self._last_offset(function, outline)):
            return
        offsets = _offsets_in_baseline(self.results[function], outline)
        goals = {at: change.new_offset(then) for at, then in offsets.items() if change.has_offset(then)}
        # An edit can take a line's calls away. A callee that is renamed or deleted answers for itself.
        for offset, line in outline.lines.items():
            if line.callees and goals.get(offset) == offset and change.is_edited(offsets[offset]):
                names = map(self.outlines.callees.linkage_name, line.callees.keys() - lost_names)
                before, after = change.before.codes[offsets[offset]], change.after.codes[offset]
                written = [word for word in map(tracer.word, names) if has_word(before, word)]
                if written and not any(has_word(after, word) for word in written):
                    self._lose_the_calls(function, offset, written)
            elif line.callees and goals.get(offset) is not None and change.is_edited(offsets[offset]):
                self._follow_split_line(tracer, function, change, outline, offset, offsets[offset])
        proposal = self.proposal(function)
        proposal.place_lines(offsets | goals)
        proposal.compared = sorted(goals)
        self._follow_into_helpers(tracer, function, change, offsets)
        samples = {
            offsets[at]: line.samples for at, line in outline.lines.items() if at not in proposal.moved_out
        }
        if change.is_rewritten(samples, self._weights[function.row]):
            proposal.weakness = proposal.weakness or (None if proposal.rename else WAS_REWRITTEN)

    def _lose_the_calls(self, function: ProfiledFunction, offset: int, words: list[str]) -> None:
        """The line is where it was, so its count is still worth keeping."""
        proposal = self.proposal(function)
        proposal.wrong_callees[offset] = WrongCallee(words, [""])
        for instance, key, name in self.outlines.inlinees(function):
            if offset_of(key) == offset:
                callee = self.functions.of_name(self.profile.instance_name[instance])
                proposal.calls[key, callee.row] = Place(Fate.GONE, callee=name)

    def _follow_into_helpers(
        self, tracer: Tracer, function: ProfiledFunction, change: FunctionChange, offsets: dict[int, int]
    ) -> None:
        """Only a build shows a mangled name, or whether the call is inlined."""
        proposal = self.proposal(function)
        for line, word, start in (
            tracer.new_callees(change) if proposal.moves and not self.profile.stacks else ()
        ):
            goals = lines_taken(
                change.before, change.after, change.new_offset, start.read(FIRST_WRAPPED_OFFSET)
            )
            taken = {
                at: goals[then]
                for at, then in offsets.items()
                if then in goals and at not in proposal.moved_out
            }
            if not taken or self.function_named(word):
                continue
            proposal.moves |= dict.fromkeys(taken, REWRITTEN)
            proposal.moved_out |= {at: (Call(pack(line, 0), word, False), goal) for at, goal in taken.items()}
            if function.name == tracer.word(function.name) and start.place.path.endswith(".c"):
                self.helpers[word] = start.place
            else:
                self.need_a_build.add(function)
                proposal.weakness = (
                    f"some of its lines moved into {word}, whose linkage name only a build shows"
                )

    def _follow_split_line(
        self,
        tracer: Tracer,
        function: ProfiledFunction,
        change: FunctionChange,
        outline: Outline,
        offset: int,
        then: int,
    ) -> None:
        """A call can leave an edited line for one nearby, and may then be where the profile has it."""
        goal, codes = change.new_offset(then) or 0, change.after.codes
        near = sorted(
            range(max(goal - tuning.NEARBY_CALL, 0), min(goal + tuning.NEARBY_CALL + 1, len(codes))),
            key=lambda at: abs(at - goal),
        )
        for instance, key, name in self.outlines.inlinees(function):
            word = tracer.word(self.outlines.callees.linkage_name(name))
            if offset_of(key) == offset and has_word(change.before.codes[then], word):
                line = next((at for at in near if has_word(codes[at], word)), goal)
                if line != goal:
                    fate, callee = (
                        Fate.IN_DOUBT if line == offset else Fate.MOVES,
                        self.functions.of_name(self.profile.instance_name[instance]),
                    )
                    self.proposal(function).calls[key, callee.row] = Place(
                        fate, line - offset, discriminator_of(key)
                    )
                    self.line_doubts[function][offset] = RENUMBERED

    @cached_property
    def _top_level(self) -> set[ProfiledFunction]:
        instances = zip(self.profile.instance_name, self.profile.instance_parent, strict=True)
        return {self.functions.of_name(name) for name, parent in instances if parent == ABSENT}

    @cached_property
    def _weights(self) -> list[int]:
        return self.functions.weights()

    def _last_offset(self, function: ProfiledFunction, outline: Outline) -> int:
        """Without the whole source, a function ends at the first one that starts below its last call."""
        result, end = self.results[function], FIRST_WRAPPED_OFFSET
        if not self.starts[function].file.whole(Side.OLD):
            starts, line = self._starts_in(result.file), result.line or 0
            following = starts[bisect_right(starts, line + outline.last_call()) :][:1]
            end = min([end, *(start - line for start in following)])
        return max((then for then in _offsets_in_baseline(result, outline).values() if then < end), default=0)

    def _find_starts(self, file: str | None) -> list[int]:
        """A lambda, a closure or a local class does not end its function."""
        return sorted(
            result.line
            for result in self._by_file[file]
            if result.line and not result.name.startswith("_ZZ") and ".func" not in result.name
        )


def _program_of(profile: Profile, results: dict[str, FunctionResult]) -> Program:
    """A report does not name a function's compiler, but the suffixes that were cut off it show GCC."""
    cut = {source_name(name) for name in profile.names.dotted if name not in results}
    program, is_gcc = Program(), profile.keys is Keys.GCOV
    files = {path: SourceFile(path or "", "") for path in {result.file for result in results.values()}}
    for name, result in results.items():
        traits = CODE_UNKNOWN | GCC_DISCRIMINATORS if is_gcc or name in cut else CODE_UNKNOWN
        program.add_function(program.names.add(name), result.line or 0, files[result.file], traits)
    return program


def _offsets_in_baseline(result: FunctionResult, outline: Outline) -> dict[int, int]:
    """By the profile's offset, where the baseline's build had the line."""
    firsts = [shift.offset for shift in result.shifts]
    offsets = {offset: offset for offset in outline.lines}
    for offset in offsets if firsts else ():
        index = bisect_right(firsts, offset) - 1
        # A shift of the function's own lines says nothing about the wrapped ones, which lie above it.
        if index >= 0 and (offset < FIRST_WRAPPED_OFFSET or firsts[index] >= FIRST_WRAPPED_OFFSET):
            offsets[offset] = max(offset + result.shifts[index].lines, 0)
    return offsets
