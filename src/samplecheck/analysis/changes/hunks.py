"""The hunks between two versions of a file, for where Git is not at hand to give them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise


def differences(old: list[int], new: list[int]) -> Iterator[tuple[range, range]]:
    """The indexes of what goes and of what comes in its place, in order. A number stands for each line.

    Lines that each side has once are paired first, and then the same is done between them.
    """
    waiting = [(range(len(old)), range(len(new)))]
    while waiting:
        before, after = waiting.pop()
        shorter, same, same_end = min(len(before), len(after)), 0, 0
        while same < shorter and old[before.start + same] == new[after.start + same]:
            same += 1
        while same + same_end < shorter and old[before.stop - same_end - 1] == new[after.stop - same_end - 1]:
            same_end += 1
        before, after = (range(one.start + same, one.stop - same_end) for one in (before, after))
        if pairs := _anchors(old, before, new, after) if before and after else None:
            ends = [(before.start - 1, after.start - 1), *pairs, (before.stop, after.stop)]
            waiting += reversed(
                [
                    (range(first + 1, end), range(other_first + 1, other_end))
                    for (first, other_first), (end, other_end) in pairwise(ends)
                    if old[first + 1 : end] != new[other_first + 1 : other_end]
                ]
            )
        elif before or after:
            yield before, after


def _anchors(old: list[int], before: range, new: list[int], after: range) -> list[tuple[int, int]]:
    """The most lines that each side has once, and in the same order."""
    was, now = dict(Counter(old[before.start : before.stop])), dict(Counter(new[after.start : after.stop]))
    places = {new[at]: at for at in after if now[new[at]] == 1 == was.get(new[at], 0)}
    # For each length, the lowest place at which an ordered chain of that length can end, and its last link.
    ends: list[int] = []
    links: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for at in before:
        if (place := places.get(old[at])) is not None:
            length = bisect_left(ends, place)
            previous[at, place] = links[length - 1] if length else None
            ends[length : length + 1], links[length : length + 1] = [place], [(at, place)]
    chain, link = [], links[-1] if links else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]
