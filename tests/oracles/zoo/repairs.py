"""Builds a case with its stale profile and with the repaired one, and compares what the compiler applies.

python -m oracles.zoo.repairs CACHE [PATTERN]

Here a count is right on the line that it was measured on, by whichever calls the compiler got there.
"""

import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from oracles.zoo.build import build_all, measured_of
from oracles.zoo.cases import COMPILERS, available_cases
from oracles.zoo.gcc import Gcc12
from oracles.zoo.profiles import Frame, Profile, Record, stem
from oracles.zoo.sources import Source
from support.synthetic import tool

import samplecheck
from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.tables import ABSENT
from samplecheck.profiles.reader import read_profile

HOT_SHARE = 0.01


class Use(NamedTuple):
    right: int
    """The samples that are applied to their own lines."""
    cold: set
    """The functions that ran hot, lack their samples, and are put with the cold ones."""


class _Meanings(dict):
    """A repair can add counts up in ways that no mark stands for. Those prove nothing."""

    def __contains__(self, count):
        return True

    def __missing__(self, count):
        return ()


def stale_and_repaired(built, cache):
    """None if the repair refuses, or changes nothing."""
    case, fixed = built.case, built.profile.with_name("repaired")
    try:
        result = samplecheck.repair(built.profile, built.target, fixed, lock=False)
    except samplecheck.SamplecheckError:
        return None
    if all(one.action == "left_alone" for one in result.functions):
        return None
    names = {one.function.name: one.function.successor for one in result.functions}
    return [_use(case, file, measured_of(case, cache), names) for file in (built.profile, fixed)]


def _use(case, file, measured, successors):
    source, compiler = Source(case.program, case.edit), COMPILERS[case.release_compiler]
    folder = file.parent / f"with-{file.stem}"
    shutil.rmtree(folder, ignore_errors=True)
    source.write(folder)
    shutil.copy(file, folder / "used")
    used = _records_of(read_profile(str(file)))
    # Only this flag makes Clang take a function without a profile for cold.
    flags = case.release_flags + ["-fprofile-sample-accurate"] * case.release_compiler.startswith("clang")
    meanings = _Meanings(measured.meanings)
    applied = compiler.release(folder, source.units, flags, "used", used, meanings).lines

    offsets, lines = defaultdict(set), defaultdict(set)
    for record in used.records:
        for stack in meanings[record.count]:
            offsets[stack].add(record.stack[-1].offset)
            lines[stack] |= applied.get(record.stack if isinstance(compiler, Gcc12) else stack, set())

    def is_right(stack):
        origin = measured.origins[stack[-1]]
        start, place = source.now(origin.start), source.now(origin.place)
        # GCC tells only the function that got a count, so the offset must be right too.
        return start and place in lines[stack] and (place.line - start.line) & 0xFFFF in offsets[stack]

    records = [record for record in measured.profile.records if record.count]
    # A function that is inlined wherever it ran has a cold copy with a fresh profile too.
    needy = defaultdict(int)
    for record in records:
        name = record.stack[-1].function
        needy[stem(successors.get(name) or name)] += record.count * (not is_right(record.stack))
    hot = {name for name, count in needy.items() if count >= HOT_SHARE * sum(one.count for one in records)}
    return Use(sum(record.count for record in records if is_right(record.stack)), hot & _cold(folder))


def _records_of(profile):
    names, callers = profile.names.texts, []

    def stack(instance, location):
        frame = Frame(names[profile.instance_name[instance]], offset_of(location), discriminator_of(location))
        return (*callers[instance], frame)

    for parent, site in zip(profile.instance_parent, profile.instance_site, strict=True):
        callers.append(() if parent == ABSENT else stack(parent, site))
    targets = defaultdict(tuple)
    for record, name, count in zip(
        profile.target_record, profile.target_name, profile.target_count, strict=True
    ):
        targets[record] += ((names[name], count),)
    columns = zip(profile.record_instance, profile.record_location, profile.record_count, strict=True)
    records = (
        Record(stack(instance, at), count, targets[row]) for row, (instance, at, count) in enumerate(columns)
    )
    return Profile(tuple(records), {}, dict.fromkeys(names, ""))


def _cold(folder):
    """By the sections of the objects. The cold part of a hot function has a suffix."""
    objects = [path for path in folder.glob("*.o") if path.read_bytes().startswith(b"\x7fELF")]
    symbols = tool("objdump", "-t", *objects) if objects else ""
    return {
        stem(name)
        for name in re.findall(r"(?m) F \.text\.unlikely\S*\s.* (\S+)$", symbols)
        if ".cold" not in name
    }


def main():
    cache, pattern = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    cases = [case for case in available_cases() if re.search(pattern, case.name)]
    totals = defaultdict(int)
    for built in build_all(cases, cache, 1):
        if uses := stale_and_repaired(built, cache):
            stale, repaired = uses
            is_worse = repaired.right < stale.right or repaired.cold - stale.cold
            totals["worse" if is_worse else "better" if repaired.right > stale.right else "the same"] += 1
            if is_worse:
                print(built.case.name, stale, repaired, flush=True)
    print(f"{len(cases)} cases; of those that a repair changes:", dict(totals))


if __name__ == "__main__":
    main()
