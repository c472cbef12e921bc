"""The sections `.pseudo_probe_desc` and `.pseudo_probe`."""

from typing import Final

from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.model.probes import Descriptor
from samplecheck.model.profile import MAX_INLINE_DEPTH
from samplecheck.model.tables import decode_name

# The loader reads a call's probe from its discriminator, which has 16 bits for the id.
LARGEST_CALL_PROBE: Final = 0xFFFF

_IS_SENTINEL: Final = 0x20  # no probe, but the symbol from which the next addresses count
_HAS_DISCRIMINATOR: Final = 0x40
_ADDRESS_IS_DELTA: Final = 0x80
_ADDRESS_SIZE: Final = 8


def read_descriptors(cursor: Cursor) -> list[Descriptor]:
    descriptors = []
    while cursor.remaining():
        guid = cursor.u64()
        checksum = cursor.u64()
        descriptors.append(Descriptor(guid, checksum, decode_name(cursor.take(cursor.uleb()))))
    return descriptors


class ProbeTrees:
    """The probes of each function, pooled over its copies. Functions are known by GUID."""

    def __init__(self) -> None:
        self.last_probes: dict[int, int] = {}
        # The caller, the probe of the call, and the callee.
        self.inlined: set[tuple[int, int, int]] = set()

    def read(self, cursor: Cursor) -> None:
        while cursor.remaining():
            self._read_function(cursor, 0)

    def _read_function(self, cursor: Cursor, depth: i64) -> i64:
        if depth > MAX_INLINE_DEPTH:
            raise cursor.error(f"inlined calls are nested over {MAX_INLINE_DEPTH} deep")
        guid = cursor.u64()
        probes = _count(cursor)
        children = _count(cursor)
        last: i64 = 0
        for _ in range(probes):
            probe = _read_probe(cursor)
            if probe > last:
                last = probe
        for _ in range(children):
            probe = cursor.uleb()
            if not 0 <= probe <= LARGEST_CALL_PROBE:
                raise cursor.error("a call's probe id does not fit in 16 bits")
            self.inlined.add((guid, probe, self._read_function(cursor, depth + 1)))
        if last > self.last_probes.get(guid, 0):
            self.last_probes[guid] = last
        return guid


def _count(cursor: Cursor) -> i64:
    count = cursor.uleb()
    if not 0 <= count <= cursor.remaining():
        raise cursor.error("a function has more probes than the section can hold")
    return count


def _read_probe(cursor: Cursor) -> i64:
    """Its id, or 0 for a sentinel."""
    probe = cursor.uleb()
    flags = cursor.u8()
    if flags & _ADDRESS_IS_DELTA:
        cursor.sleb()
    else:
        cursor.skip(_ADDRESS_SIZE)
    if flags & _HAS_DISCRIMINATOR:
        cursor.uleb()
    return 0 if flags & _IS_SENTINEL else probe
