"""The source lines of the profiled binary's code, from llvm-symbolizer."""

import json
from pathlib import PurePath
from typing import NamedTuple

from oracles.zoo.profiles import stem
from oracles.zoo.sources import Place
from support.synthetic import tool


class Origin(NamedTuple):
    function: str
    start: Place
    """The function's first line; line 0 if the debug information has none."""
    place: Place
    discriminator: int

    @property
    def offset(self):
        return (self.place.line - self.start.line) & 0xFFFF


def inline_stacks(binary, addresses):
    """By address, outermost first. The outermost function has the name of its symbol."""
    command = ["llvm-symbolizer-22", f"--obj={binary}", "--no-demangle", "--output-style=JSON"]
    answers = tool(*command, input="".join(f"{address:#x}\n" for address in sorted(addresses)))
    files = {}
    return {
        int(answer["Address"], 16): [_origin(frame, files) for frame in reversed(answer["Symbol"])]
        for answer in map(json.loads, answers.splitlines())
        if answer["Symbol"][0]["Line"] or answer["Symbol"][0]["StartLine"]
    }


def _origin(frame, files):
    """llvm-symbolizer misses a file that GCC puts in an abbreviation. The function's first code has it."""
    name, start = frame["FunctionName"], frame["StartLine"]
    place = Place(PurePath(frame["FileName"]).name, frame["Line"])
    file = PurePath(frame["StartFileName"]).name or files.setdefault((name, start), place.file)
    return Origin(name, Place(file, start), place, frame["Discriminator"])


def origins_of(profile, stacks, executed):
    """For each frame of a record with samples, the line that it was measured on.

    Where lines share a key, as in two static functions of one name, that is the hottest of them.
    llvm-profgen can name a function by another suffix than its symbol has.
    """
    by_name, by_stem = {}, {}
    for address in sorted(stacks, key=executed.get):
        for origin in stacks[address]:
            by_name[origin.function, origin.offset] = by_stem[stem(origin.function), origin.offset] = origin
    frames = {frame for record in profile.records if record.count for frame in record.stack}
    return {f: by_name.get((f.function, f.offset)) or by_stem[stem(f.function), f.offset] for f in frames}
