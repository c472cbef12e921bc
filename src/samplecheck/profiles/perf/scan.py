"""Cuts a stream into records, and counts each sample at its offset in the file that was mapped there."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from librt.strings import read_i16_le, read_i32_le, read_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.errors import MalformedError
from samplecheck.model.profile import add_counts
from samplecheck.model.tables import ABSENT, PairTable, RowMap, last_at_or_below
from samplecheck.profiles import perf

MAX_ADDRESSES: Final = 1 << 23

_MISC_AT: Final = 4
_SIZE_AT: Final = 6
_SIZE_OF_A_LENGTH: Final = 4
_HALF_WORD_MASK: Final = 0xFFFF
_LAST_RECORD_TYPE: Final = 255
# Mappings are looked up by regions of this size, of which even a large program samples few.
_REGION_BITS: Final = 18
_KEPT_REGIONS: Final = 1 << 16
# The fields with which a sample starts, in their order. Each takes a word.
_LEADING_FIELDS: Final = (
    *(perf.SAMPLE_IDENTIFIER, perf.SAMPLE_IP, perf.SAMPLE_TID, perf.SAMPLE_TIME, perf.SAMPLE_ADDR),
    *(perf.SAMPLE_ID, perf.SAMPLE_STREAM_ID, perf.SAMPLE_CPU, perf.SAMPLE_PERIOD),
)


class Record(NamedTuple):
    """Any but a sample."""

    type: int
    misc: int
    body: bytes
    position: str


class Event:
    """Where its samples have their fields, from the start of the record. 0 for a field that they lack."""

    def __init__(self, name: str, fields: int, period: i64) -> None:
        self.name = name
        self.fields = fields
        self.period = period
        self.samples: i64 = 0
        self.weight: i64 = 0
        present = [field for field in _LEADING_FIELDS if fields & field]
        places = {field: perf.RECORD_HEADER_SIZE + perf.WORD * at for at, field in enumerate(present)}
        self.size: i64 = perf.RECORD_HEADER_SIZE + perf.WORD * len(present)
        self.id_at: i64 = places.get(perf.SAMPLE_IDENTIFIER, places.get(perf.SAMPLE_ID, 0))
        self.address_at: i64 = places.get(perf.SAMPLE_IP, 0)
        self.process_at: i64 = places.get(perf.SAMPLE_TID, 0)
        self.time_at: i64 = places.get(perf.SAMPLE_TIME, 0)
        self.period_at: i64 = places.get(perf.SAMPLE_PERIOD, 0)
        # Pairs of a file and an offset, and the sum of the periods at each.
        self.places = PairTable()
        self.weights: vec[i64] = vec[i64]()

    def add(self, file: i64, offset: i64, weight: i64) -> None:
        row = self.places.add(file, offset)
        if row == len(self.weights):
            self.weights = append(self.weights, weight)
        else:
            self.weights[row] = add_counts(self.weights[row], weight)


class Mapping:
    def __init__(self, time: i64, start: i64, end: i64, offset: i64, file: i64) -> None:
        self.time = time
        self.start = start
        self.end = end
        self.offset = offset
        self.file = file


class AddressSpace:
    """Of a process, from its `fork` or `exec` to the next. It starts with what its parent had mapped."""

    def __init__(self, number: i64, parent: "AddressSpace | None") -> None:
        self.number = number
        self.parent: AddressSpace | None = parent
        self.inherited: i64 = len(parent.mappings) if parent else 0
        if parent and not parent.mappings:  # so that a long line of forks is not walked for each region
            self.parent, self.inherited = parent.parent, parent.inherited
        self.mappings: list[Mapping] = []
        self.is_sampled = False

    def in_region(self, region: i64) -> "_Region":
        found: list[Mapping] = []
        space: AddressSpace | None = self
        count: i64 = len(self.mappings)
        while space is not None:
            for index in range(count - 1, -1, -1):
                mapping = space.mappings[index]
                if mapping.start >> _REGION_BITS <= region <= (mapping.end - 1) >> _REGION_BITS:
                    found.append(mapping)
            count = space.inherited
            space = space.parent
        return _Region(found[::-1])


class _Region:
    """All that was ever mapped there, oldest first."""

    def __init__(self, mappings: list[Mapping]) -> None:
        self.mappings = mappings
        self.times: vec[i64] = vec[i64]([mapping.time for mapping in mappings])

    def mapping_at(self, address: i64, time: i64) -> Mapping | None:
        for index in range(last_at_or_below(self.times, 0, len(self.times), time), -1, -1):
            mapping = self.mappings[index]
            if mapping.start <= address < mapping.end:
                return mapping
        return None


class Process:
    """All that had one process id, oldest first."""

    def __init__(self) -> None:
        self.spaces: list[AddressSpace] = []
        self.times: vec[i64] = vec[i64]()

    def begin(self, time: i64, space: AddressSpace) -> None:
        self.spaces.append(space)
        self.times = append(self.times, time)


class Samples:
    """Each CPU has a buffer of its own, so a sample can come before the mapping that it needs.

    The file is therefore read twice. Until `processes` is set, samples are only numbered.
    """

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.ids = RowMap()
        self.processes: dict[int, Process] | None = None
        # Without times, a record's time is the number of samples before it.
        self.has_times = True
        self.seen: i64 = 0
        self._addresses: i64 = 0
        # That of the latest sample, which is nearly always that of the next.
        self._process: Process | None = None
        self._process_number: i64 = 0
        self._region_keys = PairTable()
        self._regions: list[_Region] = []

    def count(self, data: bytes, at: i64, size: i64, processes: dict[int, Process]) -> str:
        """Returns what is wrong with the sample, if anything."""
        event = self.events[0]
        if len(self.events) > 1 and 0 < event.id_at <= size - perf.WORD:
            row = self.ids.get(read_i64_le(data, at + event.id_at))
            if row == ABSENT:
                return "a sample belongs to none of the recorded events"
            event = self.events[row]
        if size < event.size:
            return "a sample is too short for its fields"
        weight = read_i64_le(data, at + event.period_at) if event.period_at else event.period
        weight = max(weight, 1)
        event.samples += 1
        event.weight = add_counts(event.weight, weight)
        mode = i64(read_i16_le(data, at + _MISC_AT)) & perf.MISC_CPUMODE_MASK
        if mode != perf.MISC_USER or not (event.address_at and event.process_at):
            return ""
        number = i64(read_i32_le(data, at + event.process_at))
        if self._process is None or number != self._process_number:
            self._process, self._process_number = processes.get(number), number
        if (process := self._process) is None:
            return ""
        time = read_i64_le(data, at + event.time_at) if self.has_times and event.time_at else self.seen
        address = read_i64_le(data, at + event.address_at)
        space = process.spaces[max(last_at_or_below(process.times, 0, len(process.times), time), 0)]
        space.is_sampled = True
        mapping = self._region(space, address >> _REGION_BITS).mapping_at(address, time)
        if mapping is not None and mapping.file != ABSENT:
            known = event.places.size
            event.add(mapping.file, address - mapping.start + mapping.offset, weight)
            self._addresses += event.places.size - known
        if self._addresses > MAX_ADDRESSES:
            return f"the samples are at more addresses than the limit of {MAX_ADDRESSES:,}"
        return ""

    def _region(self, space: AddressSpace, region: i64) -> _Region:
        if len(self._regions) == _KEPT_REGIONS:
            self._region_keys, self._regions = PairTable(), []
        row = self._region_keys.add(space.number, region)
        if row == len(self._regions):
            self._regions.append(space.in_region(region))
        return self._regions[row]


class Splitter:
    """Takes a stream in pieces, which may end inside a record."""

    def __init__(self, samples: Samples, wanted: set[int], name: str, start: i64) -> None:
        self._samples = samples
        self._is_wanted: vec[bool] = vec[bool]([kind in wanted for kind in range(_LAST_RECORD_TYPE + 1)])
        self._name = name
        self._start = start
        self._rest = b""
        self._skipped: i64 = 0

    def position(self, at: i64 = 0) -> str:
        return f"{self._name}offset {hex(self._start + at)}"

    def require_end(self) -> None:
        if self._rest or self._skipped:
            raise MalformedError("the data ends inside a record", self.position())

    def split(self, piece: bytes) -> Iterator[Record]:
        """The wanted records that it completes."""
        data, samples = self._rest + piece, self._samples
        processes, end = samples.processes, i64(len(data))
        at = self._skipped
        while at <= end - perf.RECORD_HEADER_SIZE:
            kind = i64(read_i32_le(data, at))
            size = i64(read_i16_le(data, at + _SIZE_AT)) & _HALF_WORD_MASK
            if size < perf.RECORD_HEADER_SIZE or not 0 < kind <= _LAST_RECORD_TYPE:
                raise MalformedError(f"no record has the type {kind} and the size {size}", self.position(at))
            if size > end - at:
                break
            if kind == perf.RECORD_SAMPLE:
                if processes is not None and (problem := samples.count(data, at, size, processes)):
                    raise MalformedError(problem, self.position(at))
                samples.seen += 1
            elif self._is_wanted[kind]:
                misc = i64(read_i16_le(data, at + _MISC_AT)) & _HALF_WORD_MASK
                body = data[at + perf.RECORD_HEADER_SIZE : at + size]
                yield Record(kind, misc, body, self.position(at))
            elif kind in (perf.RECORD_AUXTRACE, perf.RECORD_HEADER_TRACING_DATA):
                # These are followed by as many bytes as they say at their start.
                stated = data[at + perf.RECORD_HEADER_SIZE : at + size][:_SIZE_OF_A_LENGTH]
                size += int.from_bytes(stated, "little")
            at += size
        done = min(at, end)
        self._rest, self._skipped, self._start = data[done:], at - done, self._start + done
