"""GCC's AutoFDO format, as `create_gcov` writes it."""

import struct
from typing import Final

from librt.strings import BytesWriter, write_i64_le, write_u32_le
from mypy_extensions import i64, u32

from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, stored
from samplecheck.model.summary import summarise_in_detail
from samplecheck.model.tables import ABSENT, NameTable, encode_name
from samplecheck.profiles import gcov
from samplecheck.profiles.order import Order

_WORKING_SET_WORDS: Final = 3 * 128
# No modules, and an empty working set.
_PLAIN_TRAILER: Final = struct.pack(
    "<5I", gcov.MODULES_TAG, 0, 0, gcov.WORKING_SET_TAG, _WORKING_SET_WORDS
) + bytes(_WORKING_SET_WORDS * gcov.WORD)


def write_gcov(profile: Profile, version: str, with_timestamps: bool) -> list[bytes]:
    encoder = _GcovEncoder(profile, version)
    word = version.encode() if version == gcov.LLVM_VERSION else struct.pack("<I", int(version))
    pieces = [gcov.MAGIC, word, bytes(gcov.WORD)]
    if version == "3":
        pieces.append(_summary(profile))
    for tag, content in (
        (gcov.NAMES_TAG, encoder.names()),
        (gcov.FUNCTIONS_TAG, encoder.functions(with_timestamps and version == "3")),
    ):
        pieces += [struct.pack("<2I", tag, len(content) // gcov.WORD), content]
    return [*pieces, profile.gcov_trailer or _PLAIN_TRAILER]


def _summary(profile: Profile) -> bytes:
    summary = summarise_in_detail(profile)
    start = struct.pack("<I6Q", gcov.SUMMARY_TAG, *summary[:-1], len(summary.cutoffs))
    return start + b"".join([struct.pack("<I2Q", *cutoff) for cutoff in summary.cutoffs])


def _word(out: BytesWriter, value: i64) -> None:
    write_u32_le(out, u32(value))


def _location(out: BytesWriter, location: i64) -> None:
    _word(out, offset_of(location) << gcov.DISCRIMINATOR_BITS | discriminator_of(location))


class _GcovEncoder:
    """Names and functions keep their order: where two names are one to GCC, it decides which counts."""

    def __init__(self, profile: Profile, version: str) -> None:
        self._profile = profile
        self._padded = version in ("1", gcov.LLVM_VERSION)
        self._with_files = version == "3"
        self._order = Order(profile, sort_names=False)
        # GCC reserves index 0 for the empty name.
        self._first_index: i64 = 0 if self._order.names[:1] == [b""] else 1

    def names(self) -> bytes:
        out = BytesWriter()
        order, name_files = self._order, self._profile.name_files
        files = NameTable()
        entries = [(b"", gcov.NO_FILE)] * self._first_index
        for name, row in zip(order.names, order.name_rows, strict=True):
            entries.append((name, int(files.add(name_files[row])) if row in name_files else gcov.NO_FILE))
        if self._with_files:
            _word(out, len(files))
            for path in files.texts:
                self._string(out, encode_name(path))
        _word(out, len(entries))
        for name, file in entries:
            self._string(out, name)
            if self._with_files:
                _word(out, file)
        return out.getvalue()

    def functions(self, with_timestamps: bool) -> bytes:
        out = BytesWriter()
        profile = self._profile
        rows = sorted(self._order.inlinees(ABSENT))
        _word(out, len(rows))
        for row in rows:
            write_i64_le(out, profile.instance_head[row])
            if with_timestamps:
                write_i64_le(out, stored(profile.timestamps.get(row, 0)))
            self._instance(out, row)
        return out.getvalue()

    def _instance(self, out: BytesWriter, row: i64) -> None:
        profile, order = self._profile, self._order
        records, inlinees = order.records(row), order.inlinees(row)
        _word(out, self._index(profile.instance_name[row]))
        _word(out, len(records))
        _word(out, len(inlinees))
        for record in records:
            targets = order.targets(record)
            _location(out, profile.record_location[record])
            _word(out, len(targets))
            write_i64_le(out, profile.record_count[record])
            for target in targets:
                _word(out, gcov.INDIRECT_CALL_HISTOGRAM)
                write_i64_le(out, self._index(profile.target_name[target]))
                write_i64_le(out, profile.target_count[target])
        for inlinee in inlinees:
            _location(out, profile.instance_site[inlinee])
            self._instance(out, inlinee)

    def _index(self, name: i64) -> i64:
        return self._first_index + self._order.name_index[name]

    def _string(self, out: BytesWriter, text: bytes) -> None:
        text += bytes(gcov.WORD - len(text) % gcov.WORD if self._padded else 1)
        _word(out, len(text) // gcov.WORD if self._padded else len(text))
        out.write(text)
