"""The name table and function bodies of GCC's AutoFDO format."""

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.model.location import pack
from samplecheck.model.profile import Profile, add_counts, unsigned
from samplecheck.model.tables import ABSENT, decode_name
from samplecheck.profiles import gcov
from samplecheck.profiles.limits import check_depth, table_size
from samplecheck.profiles.llvm_binary.scan import table_index


class GcovScanner:
    def __init__(self, cursor: Cursor, profile: Profile) -> None:
        self._cursor = cursor
        self._profile = profile
        self._names: vec[i64] = vec[i64]()

    def read_names(self, padded: bool, with_files: bool) -> None:
        """The length of a padded string counts words, and that of any other counts bytes."""
        cursor = self._cursor
        profile = self._profile
        files = [self._string(padded) for _ in range(self._size())] if with_files else []
        rows: dict[tuple[str, int], int] = {}
        for _ in range(self._size()):
            name = self._string(padded)
            file: i64 = cursor.u32() if with_files else gcov.NO_FILE
            key = (name, int(file))
            if key not in rows:
                is_new = profile.names.find(name) == ABSENT
                rows[key] = profile.names.add(name) if is_new else profile.names.add_again(name)
                if file != gcov.NO_FILE:
                    profile.name_files[rows[key]] = files[table_index(cursor, file, len(files), "file")]
            self._names = append(self._names, rows[key])

    def read_functions(self, with_timestamps: bool, first_body_wins: bool) -> None:
        cursor = self._cursor
        profile = self._profile
        for _ in range(self._size()):
            head = cursor.u64()
            timestamp: i64 = cursor.u64() if with_timestamps else 0
            row = profile.add_instance(ABSENT, 0, self._name(cursor.u32()), 0, head)
            if with_timestamps:
                profile.timestamps.setdefault(row, unsigned(timestamp))
            repeated = first_body_wins and profile.instance_total[row] != 0
            self._read_body(ABSENT if repeated else row, 0)

    def _read_body(self, row: i64, depth: i64) -> i64:
        """Return the total, which the format does not store. With `ABSENT` for a row, only skip."""
        cursor = self._cursor
        profile = self._profile
        check_depth(cursor, depth)
        records = self._size()
        call_sites = self._size()
        total: i64 = 0
        for _ in range(records):
            location = self._location()
            targets = self._size()
            count = cursor.u64()
            total = add_counts(total, count)
            record = profile.add_record(row, location, count) if row != ABSENT else row
            for _target in range(targets):
                if cursor.u32() != gcov.INDIRECT_CALL_HISTOGRAM:
                    raise cursor.error("expected a call target")
                name = self._name(cursor.u64())
                count = cursor.u64()
                if record != ABSENT:
                    profile.add_target(record, name, count)
        for _ in range(call_sites):
            site = self._location()
            name = self._name(cursor.u32())
            callee = profile.add_instance(row, site, name, 0, 0) if row != ABSENT else row
            total = add_counts(total, self._read_body(callee, depth + 1))
        if row != ABSENT:
            profile.instance_total[row] = add_counts(profile.instance_total[row], total)
        return total

    def _size(self) -> i64:
        return table_size(self._cursor, self._cursor.u32(), gcov.WORD)

    def _string(self, padded: bool) -> str:
        length = self._cursor.u32()
        text = self._cursor.take(length * gcov.WORD if padded else length)
        if length and not text.endswith(b"\0"):
            raise self._cursor.error("a name has no end")
        return decode_name(text.partition(b"\0")[0])

    def _name(self, index: i64) -> i64:
        return self._names[table_index(self._cursor, index, len(self._names), "name")]

    def _location(self) -> i64:
        word = self._cursor.u32()
        return pack(word >> gcov.DISCRIMINATOR_BITS, word & gcov.DISCRIMINATOR_MASK)
