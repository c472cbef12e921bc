"""Profiles of `clang -fprofile-instr-generate`, indexed or as text.

One name can have several hashes. Each becomes a top-level instance, numbered from 0 by its site. A
record's location is that number and the index of its counter.
"""

import io

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.cursor import Cursor
from samplecheck.files.text import decode_text
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Keys, Profile, stored
from samplecheck.profiles.profdata.scan import CounterWriter, read_hash_table

LATEST_VERSION = 13

_VERSION_BITS = 32
# By their bit in the version of an indexed profile, under the names that text gives them.
_FLAGS = {
    55: "instrument_loop_entries",
    56: "ir",
    57: "csir",
    58: "entry_first",
    60: "single_byte_coverage",
    63: "temporal_prof_traces",
}
_TEXT_FLAGS = {*_FLAGS.values(), "fe", "not_entry_first"}
_LARGEST_NUMBER = (1 << 64) - 1
_LONGEST_NUMBER = len(str(_LARGEST_NUMBER))
_IR_LEVEL = Diagnostic(
    "ir-level-profile",
    "the profile is IR-level (`-fprofile-generate`), and its hashes are in no coverage mapping",
    "profile a build with `-fprofile-instr-generate -fcoverage-mapping`, or let Clang check this "
    "profile with `-fprofile-use -Werror=backend-plugin`",
)


def require_front_end(profile: Profile) -> None:
    if profile.keys is Keys.EDGE_COUNTERS:
        raise SamplecheckError(_IR_LEVEL.message, remedy=_IR_LEVEL.remedy, path=profile.path)


def read_indexed(data: bytes, path: str) -> Profile:
    cursor = Cursor(data, "")
    cursor.u64()  # the magic number
    word = cursor.u64()
    version = word % (1 << _VERSION_BITS)
    if not 1 <= version <= LATEST_VERSION:
        raise SamplecheckError(
            f"the indexed profile has version {version}, and samplecheck reads 1 to {LATEST_VERSION}",
            remedy="convert it with `llvm-profdata merge --text`",
            path=path,
        )
    profile = _new_profile(path, "profdata", {name for bit, name in _FLAGS.items() if word >> bit & 1})
    profile.storage.insert(0, f"version-{version}")
    cursor.skip(16)  # a reserved word, and the kind of hash that the table uses
    cursor.seek(cursor.u64())
    read_hash_table(cursor, version, CounterWriter(profile))
    return profile


def read_proftext(data: bytes, path: str) -> Profile:
    lines = _Lines(data)
    flags = set()
    while lines.next.startswith(":"):
        flag = lines.next[1:].lower()
        if flag not in _TEXT_FLAGS:
            raise lines.error(f"the flag {lines.next} is unknown")
        flags.add(flag)
        lines.take("a flag")
        if flag == "temporal_prof_traces":
            _skip_traces(lines)
    profile = _new_profile(path, "proftext", flags)
    writer = CounterWriter(profile)
    while lines.next:
        name = lines.take("a function")
        writer.start(name, stored(lines.number(f"the hash of {name}")))
        count = lines.number(f"the number of counters of {name}")
        if not count:
            raise lines.error(f"{name} has no counters")
        for _ in range(count):
            writer.add(stored(lines.number(f"a count of {name}")))
        _skip_bitmap_and_values(lines)
    return profile


def _new_profile(path: str, format: str, flags: set[str]) -> Profile:
    profile = Profile(path, format)
    profile.keys = Keys.COUNTERS
    if flags & {"ir", "csir"}:
        profile.keys = Keys.EDGE_COUNTERS
        profile.warnings.append(_IR_LEVEL)
    profile.storage = ["single-byte"] if "single_byte_coverage" in flags else []
    return profile


def _skip_traces(lines: "_Lines") -> None:
    traces = lines.number("the number of traces")
    lines.number("the size of the stream of traces")
    for _ in range(traces):
        lines.number("the weight of a trace")
        lines.take("a trace")


def _skip_bitmap_and_values(lines: "_Lines") -> None:
    if lines.next.startswith("$"):
        lines.next = lines.next[1:].strip() or "$"
        for _ in range(lines.number("the size of the bitmap")):
            lines.number("a byte of the bitmap")
    if lines.next.isdecimal():
        for _ in range(lines.number("the number of value kinds")):
            lines.number("a value kind")
            for _ in range(lines.number("the number of value sites")):
                for _ in range(lines.number("the number of values")):
                    if ":" not in lines.next:
                        raise lines.unexpected("a value and its count")
                    lines.take("a value")


class _Lines:
    """The lines that carry something. `next` is empty at the end."""

    def __init__(self, data: bytes) -> None:
        lines = enumerate(map(str.strip, io.StringIO(decode_text(data), newline=None)), 1)
        self._rest = ((number, line) for number, line in lines if line and not line.startswith("#"))
        self._line, self.next = next(self._rest, (1, ""))

    def error(self, cause: str) -> MalformedError:
        return MalformedError(cause, f"line {self._line}")

    def unexpected(self, wanted: str) -> MalformedError:
        return self.error(
            f"expected {wanted}, but " + (f"found {self.next[:40]}" if self.next else "the file ends")
        )

    def take(self, wanted: str) -> str:
        text = self.next
        if not text or "\0" in text:
            raise self.unexpected(wanted)
        self._line, self.next = next(self._rest, (self._line, ""))
        return text

    def number(self, wanted: str) -> int:
        text = self.next
        try:
            number = int(text, 16 if text.startswith("0x") else 10) if len(text) <= _LONGEST_NUMBER else -1
        except ValueError:
            number = -1
        if not 0 <= number <= _LARGEST_NUMBER:
            raise self.unexpected(wanted)
        self.take(wanted)
        return number
