"""The hash table of an indexed instrumentation profile."""

from typing import Final

from mypy_extensions import i64

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, pack
from samplecheck.model.profile import Profile, add_counts
from samplecheck.model.tables import ABSENT, decode_name

_WORD: Final = 8
_FIRST_VERSION_WITH_SIZES: Final = 2
_FIRST_VERSION_WITH_VALUES: Final = 3
_FIRST_VERSION_WITH_BITMAPS: Final = 11


class CounterWriter:
    """Records with the same name and hash add up, as they do in `llvm-profdata merge`."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._variants: dict[str, dict[int, int]] = {}
        self._instance: i64 = ABSENT
        self._counter: i64 = 0

    def start(self, name: str, hash: i64) -> None:
        variants = self._variants.setdefault(name, {})
        variant = variants.setdefault(hash, len(variants))
        if variant >= FIRST_WRAPPED_OFFSET:
            raise MalformedError(f"it has more than the limit of {FIRST_WRAPPED_OFFSET} hashes", name)
        profile = self._profile
        self._instance = profile.add_instance(ABSENT, variant, profile.names.add(name), 0, 0)
        profile.instance_checksum[self._instance] = hash
        self._counter = 0

    def add(self, count: i64) -> None:
        profile, instance = self._profile, self._instance
        profile.add_record(instance, pack(profile.instance_site[instance], self._counter), count)
        profile.instance_total[instance] = add_counts(profile.instance_total[instance], count)
        self._counter += 1


def read_hash_table(cursor: Cursor, version: i64, writer: CounterWriter) -> None:
    buckets, entries = _count(cursor), cursor.u64()
    offsets = [cursor.u64() for _ in range(buckets)]
    end: i64 = 0
    for offset in sorted(offsets):
        if offset == 0:
            continue
        cursor.seek(offset)
        if offset < end:
            raise cursor.error("two buckets of the hash table overlap")
        for _ in range(cursor.u16()):
            cursor.skip(_WORD)  # the hash of the name
            name_size, size = cursor.u64(), cursor.u64()
            name = decode_name(cursor.take(name_size))
            _read_records(Cursor(cursor.take(size), f"counters of {name}"), version, name, writer)
            entries -= 1
        end = cursor.tell()
    if entries:
        raise cursor.error("the hash table does not have as many functions as it states")


def _read_records(cursor: Cursor, version: i64, name: str, writer: CounterWriter) -> None:
    while cursor.remaining():
        writer.start(name, cursor.u64())
        size = _count(cursor) if version >= _FIRST_VERSION_WITH_SIZES else cursor.remaining() // _WORD
        for _ in range(size):
            writer.add(cursor.u64())
        if version >= _FIRST_VERSION_WITH_BITMAPS:
            cursor.skip(_WORD * _count(cursor))  # a word for each byte
        if version >= _FIRST_VERSION_WITH_VALUES:
            cursor.skip(cursor.u32() - 4)  # their size includes this field


def _count(cursor: Cursor) -> i64:
    """The number of words that follow."""
    count = cursor.u64()
    if count < 0 or count > cursor.remaining() // _WORD:
        raise cursor.error("the data ends early")
    return count
