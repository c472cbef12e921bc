"""An imitation of `create_gcov`, whose Debian release writes nothing that GCC 12 or 16 reads."""

import struct
from collections import Counter, defaultdict
from itertools import accumulate

from oracles.zoo.profiles import Frame, Profile, Record

_BASE_DISCRIMINATOR = 0xFF
_CUTOFFS = (10000, *range(100000, 1000000, 100000), 950000, 990000, 999000, 999900, 999990, 999999)
_CALL_TARGET = 7
_NO_FILE = 0xFFFFFFFF


def collect(stacks, executed, calls):
    """A record has the largest count of its instructions. A name has one file: that of its hottest code."""

    def name(origin):
        return origin.function.removesuffix(".cold")

    def frames(address):
        return tuple(Frame(name(o), o.offset, o.discriminator & _BASE_DISCRIMINATOR) for o in stacks[address])

    files = {name(o): o.start.file for address in sorted(stacks, key=executed.get) for o in stacks[address]}
    counts, targets, heads = Counter(), defaultdict(Counter), Counter()
    for address in stacks:
        counts[frames(address)] = max(counts[frames(address)], executed[address])
    for (source, target), count in calls.items():
        if source in stacks and target in stacks and not stacks[target][0].function.endswith(".cold"):
            callee = stacks[target][0].function
            targets[frames(source)][callee] += count
            heads[callee] += count
    records = (Record(stack, count, tuple(targets[stack].items())) for stack, count in sorted(counts.items()))
    return Profile(tuple(records), dict(heads), files)


def encode(profile, version):
    """Version 2 is for GCC 12, and 3 for GCC 16."""
    names = ["", *sorted(profile.files)]
    functions = profile.functions()
    data = b"adcg" + _words(version, 0)
    if version == 3:
        data += _summary(profile, len(functions))
    data += _names(names, profile.files, version) + _words(0xAC000000, 0, len(functions))
    for name, function in functions.items():
        timestamp = _counters(0) if version == 3 else b""
        data += _counters(profile.heads.get(name, 0)) + timestamp + _instance(name, function, names)
    return data + _words(0xAE000000, 0, 0)


def _summary(profile, functions):
    counts = sorted((record.count for record in profile.records), reverse=True)
    running = list(accumulate(counts))
    largest_head = max(profile.heads.values(), default=0)
    data = _words(0xA8000000)
    data += _counters(running[-1], counts[0], largest_head, len(counts), functions, len(_CUTOFFS))
    for cutoff in _CUTOFFS:
        last = next(i for i, total in enumerate(running) if total * 10**6 >= running[-1] * cutoff)
        data += _words(cutoff) + _counters(counts[last], last + 1)
    return data


def _names(names, files, version):
    paths = sorted(set(files.values()) - {""})
    data = _words(0xAA000000, 0)
    if version == 3:
        data += _words(len(paths)) + b"".join(map(_string, paths))
    data += _words(len(names))
    for name in names:
        data += _string(name)
        if version == 3:
            data += _words(paths.index(files[name]) if files.get(name) else _NO_FILE)
    return data


def _instance(name, instance, names):
    data = _words(names.index(name), len(instance.records), len(instance.inlinees))
    for (offset, discriminator), record in sorted(instance.records.items()):
        data += _words(offset << 16 | discriminator, len(record.targets)) + _counters(record.count)
        for callee, count in record.targets:
            data += _words(_CALL_TARGET) + _counters(names.index(callee), count)
    for ((offset, discriminator), callee), inlinee in sorted(instance.inlinees.items()):
        data += _words(offset << 16 | discriminator) + _instance(callee, inlinee, names)
    return data


def _words(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _counters(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


def _string(text):
    raw = text.encode() + b"\0"
    return _words(len(raw)) + raw
