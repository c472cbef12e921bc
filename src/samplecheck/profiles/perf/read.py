"""Reads what `perf record` writes to a file or a pipe: its events, its mappings, and then its samples."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from samplecheck.errors import MalformedError, SamplecheckError, reading
from samplecheck.files.access import TargetFile, open_file
from samplecheck.files.compression import ZstdStream
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import unsigned
from samplecheck.model.recording import MappedFile, Recording
from samplecheck.model.tables import ABSENT, decode_name
from samplecheck.profiles import perf
from samplecheck.profiles.perf.scan import AddressSpace, Event, Mapping, Process, Record, Samples, Splitter
from samplecheck.results.text import share_text

MAX_EVENTS = 1 << 12
MAX_CHANGES = 1 << 21
MAX_TABLE_SIZE = 1 << 26
RECORD_AGAIN = "record the program under load with `perf record -e cpu-clock`"

_CHUNK_SIZE = 1 << 16  # small enough for the allocator to reuse
_MAGIC = b"PERFILE2"
_PIPE_HEADER = struct.Struct("<8sQ")  # the magic and the header's size
# Then the size of an event's entry, the sections of the events and the data, and the bits of the features.
_FILE_HEADER = struct.Struct("<16xQQQQQ16x32s")
_SECTION = struct.Struct("<QQ")  # offset and size
_ATTRIBUTES = struct.Struct("<IIQqQ8xQ")  # type, size, config, period, fields, flags
_RECORD_HEADER = struct.Struct("<4xHH")  # misc and size
_MMAP = struct.Struct("<i4xQQQ")  # process, start, length, offset
_MMAP2 = struct.Struct("<i4xQQQB3x20s8x")  # and the size and the bytes of a build ID
_BUILD_ID = struct.Struct("<4x20sB3x")
_PROCESSES = struct.Struct("<ii")  # of a fork: the child and its parent
# Newer perfs tell of a loss in both ways.
_LOST = {perf.RECORD_LOST: struct.Struct("<8xQ"), perf.RECORD_LOST_SAMPLES: struct.Struct("<Q")}
_NUMBER = struct.Struct("<q")
_STRING_LENGTH_SIZE = 4
_SAMPLE_ID_ALL = 1 << 18
# The fields that follow the time at the end of a record that is no sample.
_AFTER_THE_TIME = perf.SAMPLE_ID | perf.SAMPLE_STREAM_ID | perf.SAMPLE_CPU | perf.SAMPLE_IDENTIFIER
_USER_ADDRESSES = 1 << 62

_HARDWARE, _SOFTWARE, _RAW, _FIRST_DYNAMIC_TYPE = 0, 1, 4, 6
_CONFIG_MASK = 0xFFFFFFFF  # a hybrid CPU has the kind of core above it
# The events that tell where a program runs, the best first.
_EVENTS = {
    (_HARDWARE, 0): "cycles",
    (_SOFTWARE, 0): "cpu-clock",
    (_SOFTWARE, 1): "task-clock",
    (_HARDWARE, 9): "ref-cycles",
    (_HARDWARE, 1): "instructions",
    (_HARDWARE, 4): "branches",
}
_OF_THE_CPU = "raw"
_FLAGS = {"call-graphs": perf.SAMPLE_CALLCHAIN, "branch-stacks": perf.SAMPLE_BRANCH_STACK}
_NOTABLE_PERCENT_LOST = 5
_COMPRESSED = {perf.RECORD_COMPRESSED, perf.RECORD_COMPRESSED2}
_DESCRIBING = {
    *(perf.RECORD_MMAP, perf.RECORD_MMAP2, perf.RECORD_COMM, perf.RECORD_FORK, *_LOST),
    *(perf.RECORD_HEADER_ATTR, perf.RECORD_HEADER_BUILD_ID, perf.RECORD_HEADER_FEATURE),
}


class _Change(NamedTuple):
    """Of an address space. Without a mapping it begins anew, as a copy of its parent's if it has one."""

    time: int
    process: int
    mapping: Mapping | None = None
    parent: int | None = None


def read_recording(file: TargetFile) -> Recording:
    with reading(file.path, "the recording is damaged or cut off: copy or record it again"):
        return _Reader(file).read()


def _fields(layout: struct.Struct, data: bytes, position: str, at: int = 0) -> tuple[Any, ...]:
    if not 0 <= at <= len(data) - layout.size:
        raise MalformedError("a header or a record is too short for its fields", position)
    return layout.unpack_from(data, at)


def _text(data: bytes) -> str:
    return decode_name(data.partition(b"\0")[0])


class _Reader:
    def __init__(self, file: TargetFile) -> None:
        self._file = file
        self._streams: list[tuple[TargetFile, str, int]] = []
        self._samples = Samples()
        self._flags: set[str] = set()
        self._architecture = ""
        self._lost: Counter[int] = Counter()
        self._changes: list[_Change] = []
        self._files: dict[MappedFile, int] = {}
        self._build_ids: dict[str, set[str]] = defaultdict(set)

    def read(self) -> Recording:
        self._read_header()
        for record in self._records(_DESCRIBING):
            self._note(record)
        if not self._samples.events:
            raise MalformedError("the recording describes no event", "header")
        processes = self._samples.processes = _replay(self._changes)
        self._samples.seen = 0
        for _ in self._records(set()):
            pass
        return self._result(sum(any(space.is_sampled for space in one.spaces) for one in processes.values()))

    def _read_header(self) -> None:
        file, head = self._file, self._file.read(0, _FILE_HEADER.size)
        magic, size = _fields(_PIPE_HEADER, head, "header")
        if magic != _MAGIC:
            cause = "the recording is from a big-endian machine, or from a perf before Linux 3.4"
            raise SamplecheckError(cause, remedy="convert it with llvm-profgen there", path=file.path)
        if size == _PIPE_HEADER.size:
            self._flags.add("piped")
            self._streams.append((file.part(size, file.size), "", size))
            return
        entry_size, entries_at, entries_size, start, length, bits = _fields(_FILE_HEADER, head, "header")
        features = [bit for bit in range(8 * len(bits)) if int.from_bytes(bits, "little") >> bit & 1]
        if not length:
            cause = "the recording was never finished: `perf record` still runs, or was killed"
            remedy = "record again, and stop `perf record` with Ctrl-C or SIGTERM"
            raise SamplecheckError(cause, remedy=remedy, path=file.path, position="header")
        self._streams.append((self._section(start, length), "", start))
        if entry_size < _ATTRIBUTES.size + _SECTION.size:
            raise MalformedError(f"an event cannot have {entry_size} bytes", "header")
        entries, budget = self._table(entries_at, entries_size), MAX_TABLE_SIZE
        for at in range(0, len(entries), entry_size):
            position = f"offset {entries_at + at:#x}"
            ids_at, ids_size = _fields(_SECTION, entries, position, at + entry_size - _SECTION.size)
            ids = self._table(ids_at, ids_size, budget)
            budget -= len(ids)
            self._add_event(entries[at : at + entry_size], ids, position)
        table = self._table(start + length, len(features) * _SECTION.size)
        for feature, (offset, size) in zip(features, _SECTION.iter_unpack(table), strict=True):
            self._section(offset, size)
            if feature in (perf.FEATURE_ARCH, perf.FEATURE_BUILD_ID):
                self._note_feature(feature, self._table(offset, size), f"offset {offset:#x}")
        if perf.FEATURE_DIR_FORMAT in features:
            self._add_threads()

    def _add_threads(self) -> None:
        """Each thread of `perf record --threads` writes a file of bare records beside the header's."""
        location = self._file.location
        parts = sorted(location.parent.glob("data.[0-9]*")) if location.name == "data" else []
        if not parts:
            cause = "this is only the header of a recording that is a directory"
            raise SamplecheckError(cause, remedy="pass the whole directory", path=self._file.path)
        self._streams += [(open_file(str(part)), f"{part.name}, ", 0) for part in parts]

    def _section(self, offset: int, size: int) -> TargetFile:
        if offset + size > self._file.size:
            cause = f"the file ends after {self._file.size:,} bytes, inside a section of {size:,}"
            raise MalformedError(cause, f"offset {offset:#x}")
        return self._file.part(offset, size)

    def _table(self, offset: int, size: int, limit: int = MAX_TABLE_SIZE) -> bytes:
        section = self._section(offset, size)
        if size > limit:
            raise MalformedError(f"a table exceeds {MAX_TABLE_SIZE >> 20} MiB", f"offset {offset:#x}")
        return section.read(0, size)

    def _records(self, wanted: set[int]) -> Iterator[Record]:
        for stream, name, start in self._streams:
            outer = Splitter(self._samples, wanted | _COMPRESSED, name, start)
            # perf itself can leave the last compressed record incomplete, so only the outer end counts.
            inner = Splitter(self._samples, wanted, f"{name}decompressed data, ", 0)
            zstd, expanded = None, 0
            for record in (record for chunk in stream.chunks(_CHUNK_SIZE) for record in outer.split(chunk)):
                if record.type not in _COMPRESSED:
                    yield record
                    continue
                self._flags.add("compressed")
                data, zstd = record.body, zstd or ZstdStream()
                if record.type == perf.RECORD_COMPRESSED2:
                    data = data[_NUMBER.size :][: _fields(_NUMBER, data, record.position)[0]]
                for chunk in zstd.expand(data, partial(MalformedError, position=record.position)):
                    stream.check_expansion(expanded := expanded + len(chunk))
                    yield from inner.split(chunk)
            outer.require_end()

    def _add_event(self, attributes: bytes, ids: bytes, position: str) -> None:
        kind, _, config, period, fields, flags = _fields(_ATTRIBUTES, attributes, position)
        samples = self._samples
        if len(samples.events) == MAX_EVENTS:
            raise MalformedError(f"there are more events than the limit of {MAX_EVENTS:,}", position)
        is_raw = kind == _RAW or kind >= _FIRST_DYNAMIC_TYPE
        other = f"{_OF_THE_CPU} {config:#x}" if is_raw else f"event {config} of type {kind}"
        for (number,) in _NUMBER.iter_unpack(ids[: len(ids) - len(ids) % _NUMBER.size]):
            if samples.ids.get(number) == ABSENT:
                samples.ids.add(number, len(samples.events))
        samples.events.append(Event(_EVENTS.get((kind, config & _CONFIG_MASK), other), fields, period))
        samples.has_times &= bool(fields & perf.SAMPLE_TIME and flags & _SAMPLE_ID_ALL)

    def _note_feature(self, feature: int, data: bytes, position: str) -> None:
        if feature == perf.FEATURE_ARCH:
            self._architecture = _text(data[_STRING_LENGTH_SIZE:])
        at = 0
        while feature == perf.FEATURE_BUILD_ID and at < len(data):
            misc, size = _fields(_RECORD_HEADER, data, position, at)
            self._note_build_id(misc, data[at + _RECORD_HEADER.size : at + size], position)
            at += size

    def _note_build_id(self, misc: int, body: bytes, position: str) -> None:
        digits, size = _fields(_BUILD_ID, body, position)
        digits = digits[:size] if misc & perf.MISC_BUILD_ID_SIZE else digits
        self._build_ids[_text(body[_BUILD_ID.size :])].add(digits.hex())

    def _note(self, record: Record) -> None:
        kind, misc, body, position = record
        if kind == perf.RECORD_HEADER_ATTR:
            self._add_event(body, body[_fields(_ATTRIBUTES, body, position)[1] :], position)
        elif kind == perf.RECORD_HEADER_BUILD_ID:
            self._note_build_id(misc, body, position)
        elif kind == perf.RECORD_HEADER_FEATURE:
            self._note_feature(_fields(_NUMBER, body, position)[0], body[_NUMBER.size :], position)
        elif kind in _LOST:
            self._lost[kind] += _fields(_LOST[kind], body, position)[0]
        elif kind in (perf.RECORD_FORK, perf.RECORD_COMM):
            process, parent = _fields(_PROCESSES, body, position)
            if kind == perf.RECORD_FORK and process != parent:  # else it is a thread
                self._changes.append(_Change(self._time(record), process, parent=parent))
            elif kind == perf.RECORD_COMM and misc & perf.MISC_COMM_EXEC:
                self._changes.append(_Change(self._time(record), process))
        elif misc & perf.MISC_CPUMODE_MASK == perf.MISC_USER and not misc & perf.MISC_MMAP_DATA:
            self._note_mapping(record)
        if len(self._changes) > MAX_CHANGES:
            cause = f"the recording has more mappings and processes than the limit of {MAX_CHANGES:,}"
            remedy = "record for a shorter time, or only the program"
            raise SamplecheckError(cause, remedy=remedy, path=self._file.path, position=position)

    def _note_mapping(self, record: Record) -> None:
        layout = _MMAP2 if record.type == perf.RECORD_MMAP2 else _MMAP
        process, start, length, offset, *identity = _fields(layout, record.body, record.position)
        if max(start + length, offset) >= _USER_ADDRESSES:
            return  # the page of `vsyscall`, or memory that is no file's
        build_id = ""
        if identity and record.misc & perf.MISC_MMAP_BUILD_ID:
            size, digits = identity
            build_id = digits[:size].hex()
        path, file = _text(record.body[layout.size :]), ABSENT
        if path.startswith("/") and not path.startswith("//"):
            file = self._files.setdefault(MappedFile(path, build_id), len(self._files))
        time = self._time(record)
        self._changes.append(_Change(time, process, Mapping(time, start, start + length, offset, file)))

    def _time(self, record: Record) -> int:
        samples, body = self._samples, record.body
        if not (samples.has_times and samples.events):
            return samples.seen
        event = samples.events[0]
        if event.fields & perf.SAMPLE_IDENTIFIER:
            # The records that perf makes up itself have the id 0, and the fields of the first event.
            (number,) = _fields(_NUMBER, body, record.position, len(body) - perf.WORD)
            event = samples.events[max(samples.ids.get(number), 0)]
        at = len(body) - perf.WORD * (1 + (event.fields & _AFTER_THE_TIME).bit_count())
        return int(_fields(_NUMBER, body, record.position, at)[0])

    def _result(self, processes: int) -> Recording:
        counts: Counter[str] = Counter()
        for event in self._samples.events:
            counts[event.name] += event.samples
        counts = +counts
        raw = (name for name in counts if name.startswith(_OF_THE_CPU))
        best = next((name for name in (*_EVENTS.values(), *raw) if name in counts), "")
        chosen = [event for event in self._samples.events if event.name == best]
        mean_period = sum(unsigned(event.weight) for event in chosen) / max(counts[best], 1)
        files: dict[MappedFile, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        named = [self._identified(file) for file in self._files]
        for event in chosen:
            places = zip(event.places.first, event.places.second, event.weights, strict=True)
            for file, offset, weight in places:
                files[named[file]][offset] += unsigned(weight) / mean_period
        for flag, field in _FLAGS.items():
            self._flags.update(flag for event in self._samples.events if event.fields & field)
        lost = max(self._lost.values(), default=0)
        warnings = tuple(_warnings(self._file.path, best, counts.total(), lost))
        facts = self._file.path, tuple(sorted(self._flags)), self._architecture, dict(counts), best
        return Recording(*facts, processes, lost, dict(files), warnings)

    def _identified(self, file: MappedFile) -> MappedFile:
        """A path that had several builds gets an ID that is no target's, since their samples are mixed."""
        build_id = file.build_id or " or ".join(sorted(self._build_ids.get(file.path, ())))
        return MappedFile(file.path.removesuffix(" (deleted)"), build_id)


def _replay(changes: list[_Change]) -> dict[int, Process]:
    processes: dict[int, Process] = defaultdict(Process)
    for number, (time, process, mapping, parent) in enumerate(sorted(changes, key=attrgetter("time"))):
        if mapping is None or process not in processes:
            copied = processes[parent].spaces[-1] if parent is not None and parent in processes else None
            processes[process].begin(time, AddressSpace(number, copied))
        if mapping:
            processes[process].spaces[-1].mappings.append(mapping)
    return dict(processes)


def _warnings(path: str, event: str, samples: int, lost: int) -> Iterator[Diagnostic]:
    if not event:
        what = "of an event that tells where the program runs" if samples else "at all"
        yield Diagnostic("recording-event", f"{path} has no samples {what}", RECORD_AGAIN)
    elif event.startswith(_OF_THE_CPU):
        message = f"{path} samples an event of the CPU's own, {event}, which is taken to follow the time"
        yield Diagnostic("recording-event", message, f"if it counts misses or stalls, {RECORD_AGAIN}")
    if 100 * lost > _NOTABLE_PERCENT_LOST * (samples + lost):
        message = f"perf lost {share_text(lost, samples + lost)} of the records of {path}"
        yield Diagnostic("recording-incomplete", message, "record with a lower -F or a larger -m")
