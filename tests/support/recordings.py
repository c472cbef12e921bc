"""Writes `perf.data` from typed or random records, and takes the machine out of a real recording.

python -m support.recordings perf.data PROGRAM OUTPUT
"""

import lzma
import struct
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support.fixtures import FIXTURES

from samplecheck.files.compression import compressing
from samplecheck.files.kinds import FileKind
from samplecheck.profiles import perf
from samplecheck.programs.reader import read_program

USUAL = perf.SAMPLE_IP | perf.SAMPLE_TID | perf.SAMPLE_TIME | perf.SAMPLE_PERIOD
CYCLES, CLOCK, PAGE_FAULTS, CACHE_MISSES, RAW = (0, 0), (1, 0), (1, 2), (0, 3), (4, 0x20C4)
BASE = 0x55AA00000000
KERNEL = 1
_HEADER_SIZE = 104
_ATTRIBUTES_SIZE = 128
_SAMPLE_ID_ALL = 1 << 18
_FINISHED_ROUND = 68


def recorded(build):
    """Real samples of the clock, of this build of `calc`."""
    return (FIXTURES / "recordings" / f"{build}.data.xz").resolve(strict=True)


def require_perf(folder):
    trial = subprocess.run(
        ["perf", "record", "-N", "-o", folder / "trial", "-e", "cpu-clock", "true"],
        capture_output=True,
        text=True,
    )
    if trial.returncode:
        pytest.skip(f"this machine does not let perf record: {trial.stderr[:200]}")


def record(kind, body, misc=perf.MISC_USER):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


@dataclass
class Writer:
    """Each event has its index plus 1 for an id."""

    events: tuple = ((CLOCK, USUAL),)
    architecture: str = "x86_64"
    records: list = field(default_factory=list)
    build_ids: dict = field(default_factory=dict)

    def _words(self, event, values):
        fields = self.events[event][1]
        return b"".join(struct.pack("<Q", value) for bit, value in values if fields & bit)

    def other(self, kind, body, process, time, misc=perf.MISC_USER, event=0):
        trailer = [(perf.SAMPLE_TID, process << 32 | process), (perf.SAMPLE_TIME, time)]
        trailer += [(perf.SAMPLE_ID, event + 1), (perf.SAMPLE_CPU, 0), (perf.SAMPLE_IDENTIFIER, event + 1)]
        self.records.append(record(kind, body + self._words(event, trailer), misc))

    def map(self, path, start=BASE, length=1 << 20, offset=0, process=1, time=0, build_id="", event=0):
        identity = struct.pack("<B3x20sII", len(build_id) // 2, bytes.fromhex(build_id), 5, 2)
        body = struct.pack("<iiQQQ", process, process, start, length, offset) + identity + padded(path)
        misc = perf.MISC_USER | perf.MISC_MMAP_BUILD_ID * bool(build_id)
        self.other(perf.RECORD_MMAP2, body, process, time, misc, event)

    def fork(self, process, parent, time):
        self.other(
            perf.RECORD_FORK, struct.pack("<iiiiQ", process, parent, process, parent, time), process, time
        )

    def exec(self, process, time):
        body = struct.pack("<ii", process, process) + padded("app")
        self.other(perf.RECORD_COMM, body, process, time, perf.MISC_COMM_EXEC)

    def sample(self, address, process=1, time=1, period=1000, event=0, mode=perf.MISC_USER):
        values = [(perf.SAMPLE_IDENTIFIER, event + 1), (perf.SAMPLE_IP, address)]
        values += [
            (perf.SAMPLE_TID, process << 32 | process),
            (perf.SAMPLE_TIME, time),
            (perf.SAMPLE_ADDR, 0),
        ]
        values += [(perf.SAMPLE_ID, event + 1), (perf.SAMPLE_CPU, 0), (perf.SAMPLE_PERIOD, period)]
        values += [
            (perf.SAMPLE_CALLCHAIN, 1),
            (perf.SAMPLE_CALLCHAIN, address),
            (perf.SAMPLE_BRANCH_STACK, 0),
        ]
        self.records.append(record(perf.RECORD_SAMPLE, self._words(event, values), mode))

    def end_round(self):
        self.records.append(record(_FINISHED_ROUND, b"", 0))

    def run(self, build, counts, with_id=True, path=None):
        """Maps the build, and takes so many samples at each of its addresses."""
        with Path(build).open("rb") as stream:
            elf = ELFFile(stream)
            offsets = {address: next(elf.address_offsets(address)) for address in counts}
        build_id = read_program([str(build)], for_inspection=True).targets[0].build_id if with_id else ""
        self.map(path or f"/srv/{Path(build).name}", build_id=build_id or "")
        for address, count in counts.items():
            for _ in range(count):
                self.sample(BASE + offsets[address])
        return self

    def _attributes(self):
        for (kind, config), fields in self.events:
            start = struct.pack("<IIQQQQQ", kind, _ATTRIBUTES_SIZE, config, 1000, fields, 0, _SAMPLE_ID_ALL)
            yield start.ljust(_ATTRIBUTES_SIZE, b"\0")

    def _data(self, compression):
        data = b"".join(self.records)
        if not compression:
            return data
        packed = b"".join(compressing(FileKind.ZSTD, [data]))
        pieces = [packed[at : at + 99] for at in range(0, len(packed), 99)]
        if compression == perf.RECORD_COMPRESSED2:
            pieces = [struct.pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8) for piece in pieces]
        return b"".join(record(compression, piece, 0) for piece in pieces)

    def content(self, piped=False, compression=0):
        ids = b"".join(
            record(
                perf.RECORD_HEADER_BUILD_ID, struct.pack("<i24s", -1, bytes.fromhex(digits)) + padded(path)
            )
            for path, digits in self.build_ids.items()
        )
        name = struct.pack("<I", len(padded(self.architecture))) + padded(self.architecture)
        if not piped:
            features = {perf.FEATURE_BUILD_ID: ids} if ids else {}
            events = [(one, struct.pack("<Q", number)) for number, one in enumerate(self._attributes(), 1)]
            return whole_file(events, self._data(compression), features | {perf.FEATURE_ARCH: name})
        events = (one + struct.pack("<Q", number) for number, one in enumerate(self._attributes(), 1))
        start = (
            b"PERFILE2" + struct.pack("<Q", 16) + b"".join(record(perf.RECORD_HEADER_ATTR, e) for e in events)
        )
        start += record(perf.RECORD_HEADER_FEATURE, struct.pack("<Q", perf.FEATURE_ARCH) + name + bytes(4))
        return start + ids + self._data(compression)

    def save(self, path, **options):
        Path(path).write_bytes(self.content(**options))
        return path


def whole_file(events, data, features):
    """`events` are pairs of attributes and ids."""
    ids = entries = table = contents = b""
    for attributes, own in events:
        entries += attributes + struct.pack("<QQ", _HEADER_SIZE + len(ids), len(own))
        ids += own
    start = _HEADER_SIZE + len(ids) + len(entries)
    for _, content in sorted(features.items()):
        table += struct.pack("<QQ", start + len(data) + 16 * len(features) + len(contents), len(content))
        contents += content
    sections = _HEADER_SIZE + len(ids), len(entries), start, len(data)
    header = struct.pack("<8s6Q16x", b"PERFILE2", _HEADER_SIZE, len(entries) // len(events), *sections)
    bits = sum(1 << feature for feature in features).to_bytes(32, "little")
    return b"".join([header, bits, ids, entries, data, table, contents])


def scrubbed(content, program):
    """Of a recording of one event, only the samples and the program's own mapping and build ID."""

    def records(start, size):
        at = start
        while at < start + size:
            kind, length = struct.unpack_from("<I2xH", content, at)
            yield kind, content[at : at + length]
            at += length

    path = str(program).encode()
    neutral = (b"/srv/" + program.name.encode()).ljust(len(path), b"\0")
    assert len(neutral) == len(path)
    entry_size, entries, _, start, size = struct.unpack_from("<5Q", content, 16)
    kept = (
        one
        for kind, one in records(start, size)
        if kind in (perf.RECORD_SAMPLE, _FINISHED_ROUND) or path in one
    )
    bits = int.from_bytes(content[72:_HEADER_SIZE], "little")
    present = [bit for bit in range(256) if bits >> bit & 1]
    places = {
        bit: struct.unpack_from("<QQ", content, start + size + 16 * at) for at, bit in enumerate(present)
    }
    name_at, name_size = places[perf.FEATURE_ARCH]
    features = {
        perf.FEATURE_BUILD_ID: b"".join(
            one for _, one in records(*places[perf.FEATURE_BUILD_ID]) if path in one
        ),
        perf.FEATURE_ARCH: content[name_at : name_at + name_size],
    }
    events = [(content[entries : entries + entry_size - 16], b"")]
    return whole_file(events, b"".join(kept), features).replace(path, neutral)


if __name__ == "__main__":
    source, program, output = map(Path, sys.argv[1:])
    output.write_bytes(lzma.compress(scrubbed(source.read_bytes(), program.resolve())))
