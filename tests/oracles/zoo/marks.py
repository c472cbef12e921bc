"""Counts that identify their records, since a compiler reports the count that it applies and no stack.

A loader that does not repeat an inlining adds the inlinee's records to those of the callee. So every
sum of the copies of one record must be unique too. Scaling makes room, and then a count grows by one
until that holds. Hot counts change by far less than a percent.
"""

from collections import defaultdict
from dataclasses import replace

from oracles.zoo.profiles import stem

_SCALE = 1000
_MOST_SUMS = 256
"""For one record of one function. A sum that is left out is an error if a compiler reports it."""


def mark(profile):
    """The marked profile, and the stacks of the records behind each count that a compiler can report."""
    meanings, records = {}, []
    copies = defaultdict(lambda: {0: ()})
    for record in profile.records:
        count = record.count * _SCALE
        if count:
            own = record.stack[-1]
            sums = copies[stem(own.function), own.key]
            others = sums if len(sums) < _MOST_SUMS else {0: ()}
            while any(count + other in meanings for other in others):
                count += 1
            new = {count + other: (*stacks, record.stack) for other, stacks in others.items()}
            sums |= new
            meanings |= new
        targets = tuple((name, calls * _SCALE) for name, calls in record.targets)
        records.append(replace(record, count=count, targets=targets))
    heads = {name: head * _SCALE for name, head in profile.heads.items()}
    return replace(profile, records=tuple(records), heads=heads), meanings


def landings(reports, meanings):
    """From pairs of a count and the lines that got it, the lines that got each record."""
    found = defaultdict(set)
    for count, places in reports:
        if count:
            assert count in meanings, f"the compiler applied {count} samples, which no records add up to"
            for stack in meanings[count]:
                found[stack] |= places
    return dict(found)
