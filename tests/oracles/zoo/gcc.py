"""Builds with GCC, and reads from its dumps which counts it applied.

A dump does not put a count and its line side by side, so a count is taken to land on all lines of
the function that got it. The offsets, which the truth compares as well, leave one of them.
"""

import random
import re
from dataclasses import dataclass, replace
from pathlib import PurePath

from oracles.zoo import gcov
from oracles.zoo.marks import landings
from oracles.zoo.sources import Place
from oracles.zoo.truth import Applied
from support.synthetic import tool

_UNKNOWN_COUNT = -1
_LOCATION = re.compile(r"\[([^\s:\[\]]+):(\d+):\d+")


@dataclass(frozen=True)
class _Gcc:
    c: str
    cxx: str

    def collect(self, binary, stacks, executed, calls):
        return gcov.collect(stacks, executed, calls)

    def write_profile(self, folder, profile, md5):
        (folder / "profile.afdo").write_bytes(gcov.encode(profile, self.gcov_version))
        return "profile.afdo"

    def build(self, folder, units, flags):
        command = self._command(folder, units, flags)
        tool(*command, "-c", *units, cwd=folder)
        objects = (PurePath(unit).with_suffix(".o") for unit in units)
        tool(*command, "-Wl,--as-needed", *objects, "-o", "app", cwd=folder)

    def _command(self, folder, units, flags):
        driver = self.cxx if units[0].endswith(".cpp") else self.c
        return [driver, "-O2", f"-ffile-prefix-map={folder}=.", *flags]


class Gcc16(_Gcc):
    """Its dump gives the count of each statement."""

    gcov_version = 3

    def release(self, folder, units, flags, profile_file, profile, meanings):
        dumps = ["-fdump-ipa-afdo-details", "-fdump-tree-release_ssa-lineno"]
        self.build(folder, units, [*flags, f"-fauto-profile={profile_file}", *dumps])
        reports = []
        for unit in units:
            # The last dump before the pass is the one that numbers the functions' bodies.
            bodies = _split(r"^;; Function .*cgraph_uid=(\d+)", _take_dump(folder, unit, "release_ssa"))
            logs = _split(r"^Annotating BB profile of .+/(\d+)$", _take_dump(folder, unit, "afdo"))
            for uid, log in logs.items():
                counts = re.findall(r"^  count (\d+) in stmt", log, re.MULTILINE)
                reports += [(int(count), _places(bodies[uid])) for count in set(counts)]
        return Applied(landings(reports, meanings))


class Gcc12(_Gcc):
    """Its dump gives only the count of each block, which is the largest among its statements.

    So the source is compiled again and again with the same keys and other counts. Records that have
    shown up get smaller counts than the rest, until no more do. All these counts are hot. An unknown
    head count keeps GCC from scaling the blocks and propagating between them.
    """

    gcov_version = 2

    def release(self, folder, units, flags, profile_file, profile, meanings):
        self.build(folder, units, [*flags, f"-fauto-profile={profile_file}"])
        heads = dict.fromkeys(profile.files, _UNKNOWN_COUNT)
        rng, found = random.Random(0), {}
        while True:
            records = tuple(
                replace(record, count=(2 if record.stack in found else 3) << 40 | rng.getrandbits(38))
                for record in profile.records
            )
            stacks = {record.count: record.stack for record in records}
            known = len(found)
            for body in self._annotate(folder, units, flags, replace(profile, records=records, heads=heads)):
                for count in stacks.keys() & map(int, re.findall(r"<bb \d+> \[count: (\d+)\]", body)):
                    found.setdefault(stacks[count], set()).update(_places(body))
            if len(found) == known:
                return Applied(found)

    def _annotate(self, folder, units, flags, probe):
        """The body of each function, with the counts of its blocks."""
        (folder / "probe.afdo").write_bytes(gcov.encode(probe, self.gcov_version))
        # Constant propagation comes after the pass, and crashes on unknown head counts.
        probing = ["-fauto-profile=probe.afdo", "-fdump-ipa-afdo-lineno", "-fno-ipa-cp", "-S"]
        tool(*self._command(folder, units, flags), *probing, *units, cwd=folder)
        return [body for unit in units for body in _take_dump(folder, unit, "afdo").split("\n{\n")[1:]]


def _take_dump(folder, unit, name):
    (path,) = folder.glob(f"{unit}.*.{name}")
    text = path.read_text()
    path.unlink()
    return text


def _split(heading, text):
    """By the group of each heading, the text up to the next."""
    parts = re.split(heading, text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _places(body):
    return {Place(PurePath(file).name, int(line)) for file, line in _LOCATION.findall(body)}
