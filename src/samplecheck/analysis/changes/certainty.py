"""What the source leaves in doubt about a function's lines. Each answer is a reason, or None."""

from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.linkage import Linkage
from samplecheck.analysis.changes.source import shape_of
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.changes.words import ChangedWords
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET

RENUMBERED = "an edit changes the branches or calls of a line, by which its discriminators are numbered"
CONDITION = "a condition of the preprocessor changes, and only a compiler knows which way it goes"
_MISREAD = "lines move where the profile has samples but the source seems to have no code"
_INCLUDES = "an `#include` in the body changes, and a profile does not say which file a line is from"
_NAMESAKE = "a function of the same name changes, and the baseline does not say whether that is the one"


class Certainty:
    def __init__(self, tracer: Tracer, words: ChangedWords, linkage: Linkage) -> None:
        self._tracer, self._words, self._linkage = tracer, words, linkage

    def of_function(self, change: FunctionChange, last_offset: int) -> str | None:
        old = change.old
        if self._may_turn(change, 0, 0):
            return CONDITION
        if old.file.hunks and old.text is not None and not old.source.is_code(old.line):
            return _MISREAD
        if change.is_touched(last_offset):
            if change.before.is_renumbered or change.after.is_renumbered:
                return "`#line` gives the lines other numbers"
            if not change.follows_includes or any(
                map(self._tracer.includes_a_change, change.before.includes)
            ):
                return _INCLUDES
        return None

    def of_line(self, change: FunctionChange, then: int, now: int) -> str | None:
        """For a line that seems to have its place. It had the offset `then`, and has the offset `now`."""
        old, new = change.old, change.new
        if then >= len(change.before.keys) or not change.before.keys[then]:
            # The reader may be mistaken, so the diff must agree.
            is_kept = old.file is new.file and old.file.across(Side.OLD, old.line + then) == new.line + now
            is_included = change.before.includes and old.source.is_even
            is_beyond = 0 < len(old.file.whole(Side.OLD)) < old.line + then
            return None if is_kept or is_included or is_beyond else _MISREAD
        if self._may_turn(change, then, now):
            return CONDITION
        before, after = change.before.codes[then], change.after.codes[now]
        if macro := self._words.reshaping(after):
            return f"the macro `{macro}`, which a line uses, gets other branches or calls"
        return RENUMBERED if shape_of(before) != shape_of(after) else None

    def of_namesakes(self, name: str, own: Start | None, last_offset: int) -> str | None:
        """A baseline has no place for some functions, and only one for static functions that share a name."""
        word = self._tracer.word(name)
        for start in self._tracer.definitions(name):
            if own is None or (start.file is not own.file and self._linkage.is_local(start, word)):
                change = self._tracer.follow(start, name, last_offset)
                if change is None or self._linkage.judge(name, change):
                    return _NAMESAKE
                last = len(change.before.keys) - 1 if start.source.is_even else FIRST_WRAPPED_OFFSET
                last = min(last, last_offset) if word else last
                if change.is_touched(last) or self.of_function(change, last):
                    return _NAMESAKE
        return None

    def _may_turn(self, change: FunctionChange, then: int, now: int) -> bool:
        before = change.old.source.conditions_at(change.old.line + then)
        after = change.new.source.conditions_at(change.new.line + now)
        return before != after or not self._words.macros.isdisjoint(after.split())
