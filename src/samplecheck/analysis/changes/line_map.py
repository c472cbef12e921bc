"""Pairs the lines of a function's two versions. Spaces and comments do not count.

A line that each version has once is the same line, wherever it is now, and so are its equal neighbours.
The diff settles repeated lines. What is left was edited or reflowed, and is compared token by token.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from samplecheck.analysis.changes.fingerprints import LEFT_OUT_OF_A_LINE
from samplecheck.analysis.changes.source import CALLED_NAME, TOKEN, FunctionText
from samplecheck.analysis.matching import tuning

# Lines such as `break;` are so common that one that goes here and comes there has not moved.
_COMMONPLACE = re.compile(r"\W*(?:else|do|break|continue|default|return-?\w*|goto\w+|#\w+)?\W*")
_KEYWORDS = {"if", "for", "while", "switch", "return", "sizeof", "match", "func"}


def map_lines(
    old: FunctionText, new: FunctionText, unchanged: Callable[[int], int | None]
) -> list[int | None]:
    """The new offset of each line, or None. `unchanged` gives that of a line that the diff leaves alone."""
    if old.keys == new.keys[: len(old.keys)]:
        return list(range(len(old.keys)))
    pairing = _Pairing(old, new)
    pairing.link_ends()
    pairing.link_unique_lines()
    pairing.link_equal_neighbours()
    for before, after in pairing.gaps():
        free = set(after)
        for offset in before:
            if (goal := unchanged(offset)) in free:
                pairing.link(offset, goal)
    for before, after in pairing.gaps():
        calls = dict(_same_calls(old.codes, before, new.codes, after))
        for offset, goal in (calls | dict(_edited_lines(old.codes, before, new.codes, after))).items():
            pairing.link(offset, min(goal, calls.get(offset, goal)))  # no statement starts below its call
    for before, after in pairing.gaps():
        for offset, goal in zip(before, after, strict=True) if len(before) == len(after) else ():
            pairing.link(offset, goal)
    pairing.link_look_alikes()
    return pairing.offsets()


def lines_taken(
    old: FunctionText, new: FunctionText, new_offset: Callable[[int], int | None], other: FunctionText
) -> dict[int, int]:
    """The lines of a function that its new version has given to `other`, each with its offset there."""
    shared = set(other.keys).intersection(old.keys)
    kept = {
        at for at, key in enumerate(old.keys) if (now := new_offset(at)) is not None and new.keys[now] == key
    }
    given = [at for at, key in enumerate(old.keys) if at and key in shared and at not in kept]
    if not (given := [at for at in given if not _COMMONPLACE.fullmatch(old.keys[at])]):
        return {}
    goals = map_lines(old, other, lambda offset: None)
    pairs = {at: goal for at, goal in enumerate(goals) if at and goal and old.keys[at]}
    telling = {at for at, key in enumerate(old.keys) if at and not _COMMONPLACE.fullmatch(key)}
    same = [at for at in given if at in pairs and old.keys[at] == other.keys[pairs[at]]]
    if not same:
        return {}
    # What is left of a function that has given away nearly all only looks like its old lines.
    if len(same) >= tuning.ALIKE * len(telling):
        return pairs
    return {
        at: goal
        for at, goal in pairs.items()
        if (new_offset(at) is None and at < len(old.keys) - 1)
        or (same[0] <= at <= same[-1] and (at not in kept or at not in telling))
    }


class _Pairing:
    def __init__(self, old: FunctionText, new: FunctionText) -> None:
        self._old, self._new = old, new
        # The offsets of the lines with code.
        self._before = [offset for offset, key in enumerate(old.keys) if key or not offset]
        self._after = [offset for offset, key in enumerate(new.keys) if key or not offset]
        self._rank = {offset: rank for rank, offset in enumerate(self._after)}
        self._goals: dict[int, int] = {}
        self._taken: set[int] = set()

    def link(self, offset: int, goal: int) -> None:
        self._goals[offset] = goal
        self._taken.add(goal)

    def link_ends(self) -> None:
        self._link_end(1)
        if self._old.is_closed and self._new.is_closed and self._before[-1] not in self._goals:
            self._link_end(-1)

    def _link_end(self, step: int) -> None:
        """The first line or the last, with the lines that were joined to it."""
        (end, *others), goal = self._before[::step], self._after[::step][0]
        self.link(end, goal)
        joined, whole = self._old.keys[end][::step], self._new.keys[goal][::step]
        for offset in others:
            joined += self._old.keys[offset][::step]
            if offset in self._goals or not whole.startswith(joined):
                break
            self.link(offset, goal)

    def link_unique_lines(self) -> None:
        before, after = Counter(self._old.keys), Counter(self._new.keys)
        places = {key: offset for offset, key in enumerate(self._new.keys) if after[key] == before[key] == 1}
        for offset, key in enumerate(self._old.keys):
            is_free = key in places and offset not in self._goals and places[key] not in self._taken
            if is_free and not _COMMONPLACE.fullmatch(key):
                self.link(offset, places[key])

    def link_look_alikes(self) -> None:
        """For lines that were both edited and moved."""
        old, new = self._old, self._new
        before = [at for at in self._before if at not in self._goals]
        before = [at for at in before if not _COMMONPLACE.fullmatch(old.keys[at])]
        after = {at: TOKEN.findall(new.codes[at]) for at in self._after if at not in self._taken}
        for offset in before if len(before) * len(after) <= tuning.MAX_LINE_COMPARISONS else ():
            matcher = SequenceMatcher(
                None, b=TOKEN.findall(old.codes[offset])[: tuning.MAX_TOKENS], autojunk=False
            )
            goals = []
            for goal in after.keys() - self._taken:
                matcher.set_seq1(after[goal][: tuning.MAX_TOKENS])
                bounds = matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio
                if all(bound() >= tuning.MOVED_SHARE for bound in bounds):
                    goals.append(goal)
            if len(goals) == 1:
                self.link(offset, goals[0])

    def link_equal_neighbours(self) -> None:
        """Down from each pair, and then up."""
        for step in (1, -1):
            for linked, offset in pairwise(self._before[::step]):
                if offset not in self._goals and linked in self._goals:
                    goal = self._beside(self._goals[linked], step)
                    if goal is not None and self._old.keys[offset] == self._new.keys[goal]:
                        self.link(offset, goal)

    def gaps(self) -> Iterator[tuple[list[int], list[int]]]:
        """Each run of lines without a partner, and the run that has none in the same place of the new."""
        runs = [list(run) for _, run in groupby(self._before, self._goals.__contains__)]
        for index in range(1, len(runs), 2):
            after = self._free_run(self._goals[runs[index - 1][-1]], 1)
            if not after and index + 1 < len(runs):
                after = self._free_run(self._goals[runs[index + 1][0]], -1)[::-1]
            if after:
                yield runs[index], after

    def offsets(self) -> list[int | None]:
        """A line without code goes with the one above, for the stray samples that it can have."""
        offsets: list[int | None] = []
        shift = 0
        for offset, key in enumerate(self._old.keys):
            goal = self._goals.get(offset)
            if goal is not None:
                shift = goal - offset
            elif not key and self._new.keys[offset + shift : offset + shift + 1] == [""]:
                goal = offset + shift
            offsets.append(goal)
        return offsets

    def _beside(self, goal: int, step: int) -> int | None:
        """The next new line with code in that direction, if it has no partner yet."""
        rank = self._rank[goal] + step
        is_free = 0 <= rank < len(self._after) and self._after[rank] not in self._taken
        return self._after[rank] if is_free else None

    def _free_run(self, goal: int, step: int) -> list[int]:
        run = [goal]
        while (following := self._beside(run[-1], step)) is not None:
            run.append(following)
        return run[1:]


def lone_calls(codes: list[str], offsets: Iterable[int]) -> dict[str, int]:
    """Each word that these lines call just once, with the offset of the call."""
    calls = [(word, at) for at in offsets for word in CALLED_NAME.findall(codes[at])]
    times = Counter(word for word, _ in calls)
    return {word: at for word, at in calls if times[word] == 1}


def _same_calls(
    old: list[str], before: list[int], new: list[str], after: list[int]
) -> Iterator[tuple[int, int]]:
    """The lines that alone make some call on each side. A lock keeps little else of an edited line."""
    goals, last = lone_calls(new, after), (-1, -1)
    for word, offset in lone_calls(old, before).items():
        if word not in _KEYWORDS and offset > last[0] and goals.get(word, -1) > last[1]:
            yield (last := (offset, goals[word]))


def _edited_lines(
    old: list[str], before: list[int], new: list[str], after: list[int]
) -> Iterator[tuple[int, int]]:
    """Each of the lines `before` that has kept most of its tokens, with the new line of the first."""
    tokens = [(token, offset) for offset in before for token in _known_tokens(old[offset])]
    others = [(token, offset) for offset in after for token in TOKEN.findall(new[offset])]
    words, other_words = [token for token, _ in tokens], [token for token, _ in others]
    blocks = [(0, 0, len(words))] if words == other_words else []
    if not blocks and max(len(words), len(other_words)) <= tuning.MAX_TOKENS:
        blocks += SequenceMatcher(None, words, other_words, autojunk=False).get_matching_blocks()
    goals: dict[int, list[int]] = {}
    for first, other_first, size in blocks:
        for step in range(size):
            goals.setdefault(tokens[first + step][1], []).append(others[other_first + step][1])
    sizes = Counter(offset for _, offset in tokens)
    for offset, found in goals.items():
        if len(found) >= tuning.EDITED_SHARE * sizes[offset]:
            yield offset, found[0]


def _known_tokens(code: str) -> list[str]:
    """Of a line that is gone, a lock has only the brackets, branches and calls. Enough of those tell it."""
    tokens = TOKEN.findall(code)
    known = TOKEN.findall(LEFT_OUT_OF_A_LINE.sub("", code)) if " gone" in code else tokens
    return known if len(known) >= tuning.FEWEST_TOKENS_OF_A_MASK else tokens
