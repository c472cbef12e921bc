"""The share of a profile's samples that a compiler applies to the code that they were measured on.

**Applied.** The compiler reports a record's count while it builds the edited source. Counts are
unique (see `marks`), so this needs no model of how a loader finds functions, inlinees or keys.

**To the right code.** The line that got the count is the line that was measured, at the place
where the edit's exact line map puts it. That line and every call site above it must also be as far
from its function's start as before. Otherwise the count went to a neighbour that looks the same,
such as another call of the same inlinee. GCC 16 gives the counts of an inlinee whose call moved to
the callee's own body; that salvage is not counted either.

**Of which samples.** Even the build that was profiled does not take all of its own profile. So that
source is built once more, by the same compiler with the same flags, with the full profile. This
control build sorts the records:

1. A record at line 0, or under a call site at line 0, is not judged.
2. A record that it applies is judged.
3. A record that it does not apply, in a function or inlinee that it finds, is not judged. Its key is
   only on branches or intrinsics, or was made by the back end, or is not the one record that GCC 12
   keeps of a line. That says nothing about staleness.
4. A record in a function or inlinee that it never finds is judged: a coroutine's parts, an OpenMP
   region, a name that is not looked up. That loss is real, though a new profile would suffer it too.
   If the release build does find it, as a newer compiler may, rules 2 and 3 go by that build.

A function or inlinee is found if a record in or under it is applied, or if LLVM's loader reports
that it inlined it. A record that is not judged is in neither the numerator nor the denominator.
What a new compiler, new flags or another encoding of the profile lose counts against, since the
control build has none of them.
"""

from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple


class Applied(NamedTuple):
    """What a compiler says that it did."""

    lines: dict
    """By the stack of each record that it applied, the lines that got it."""
    inlinees: frozenset = frozenset()
    """The name and call site of inlinees that it found, if it tells."""


class Fate(StrEnum):
    RIGHT = "right"
    WRONG_LINE = "wrong line"
    DROPPED = "dropped"
    NEVER_FOUND = "never found"
    """Dropped, and the control build does not find its function or inlinee either."""
    LINE_ZERO = "line 0"
    UNUSABLE_KEY = "unusable key"


def fates(profile, origins, control, applied, source):
    """The fate of each record with samples."""
    records = [record for record in profile.records if record.count]
    found_by_control, found_now = (_found(records, origins, build) for build in (control, applied))

    def fate(record):
        stack, instance = record.stack, record.instances[-1]
        if any(origins[frame].place.line == 0 for frame in stack):
            return Fate.LINE_ZERO
        if instance in found_by_control and stack not in control.lines:
            return Fate.UNUSABLE_KEY
        if stack in applied.lines:
            landed = source.now(origins[stack[-1]].place) in applied.lines[stack]
            kept = all(_keeps_offset(origins[frame], source) for frame in stack)
            return Fate.RIGHT if landed and kept else Fate.WRONG_LINE
        if instance in found_by_control:
            return Fate.DROPPED
        return Fate.UNUSABLE_KEY if instance in found_now else Fate.NEVER_FOUND

    return {record: fate(record) for record in records}


def share(fates):
    """In percent."""
    judged = [record for record, fate in fates.items() if fate not in (Fate.LINE_ZERO, Fate.UNUSABLE_KEY)]
    right = sum(record.count for record in judged if fates[record] is Fate.RIGHT)
    return Fraction(100 * right, sum(record.count for record in judged))


def _found(records, origins, applied):
    """The functions and inlinees that a build shows signs of having found."""
    found = set()
    for record in records:
        if record.stack in applied.lines:
            found.update(record.instances)
        for site, inlinee in zip(record.stack, record.instances[1:], strict=False):
            if (inlinee[1], origins[site].place) in applied.inlinees:
                found.add(inlinee)
    return found


def _keeps_offset(origin, source):
    start, place = source.now(origin.start), source.now(origin.place)
    return start and place and place.line - start.line == origin.place.line - origin.start.line
