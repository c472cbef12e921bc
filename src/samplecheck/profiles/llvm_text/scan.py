"""LLVM's text format for sample profiles."""

import io
import re
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.errors import MalformedError
from samplecheck.model.location import OFFSET_MASK, pack
from samplecheck.model.profile import MAX_CONTEXT_FRAMES, MAX_INLINE_DEPTH, SATURATED, Keys, Profile, stored
from samplecheck.model.tables import ABSENT, decode_name

_TAB: Final = 0x09
_LINE_FEED: Final = 0x0A
_CARRIAGE_RETURN: Final = 0x0D
_SPACE: Final = 0x20
_BANG: Final = 0x21
_HASH: Final = 0x23
_DOT: Final = 0x2E
_ZERO: Final = 0x30
_NINE: Final = 0x39
_COLON: Final = 0x3A
_OPEN_BRACKET: Final = 0x5B
_LETTER_V: Final = 0x76

_U32_MAX: Final = 0xFFFFFFFF
_U64_MAX: Final = 0xFFFFFFFFFFFFFFFF
_U64_DIGITS: Final = 20
_SAFE_DIGITS: Final = 18  # so many always fit a signed 64-bit number

_VTABLES: Final = b"vtables "
_VTABLE_COUNTS: Final = re.compile(rb"( *+[^\s:]++:\d++(?= |$))++")
_METADATA: Final = re.compile(rb"!(CFGChecksum|Attributes): *(\d+)")
_FRAME_SITE: Final = re.compile(rb"(-?\d{1,10})(?:\.(\d{1,10}))?")
# A header that starts with a name's MD5 hash. Fewer digits than this are a typing mistake.
_HASHED_HEADER: Final = re.compile(rb"\[?\d{10,20}[]:]")

EXPECTED_HEADER: Final = "expected a function header, NAME:TOTAL:HEAD"
EXPECTED_RECORD: Final = "expected OFFSET: COUNT, or OFFSET: CALLEE:TOTAL for an inlined call"
EXPECTED_TARGET: Final = "expected call targets, NAME:COUNT, after the count"
EXPECTED_VTABLES: Final = "expected NAME:COUNT for each vtable"
EXPECTED_METADATA: Final = "expected !CFGChecksum: NUMBER, !Attributes: NUMBER or !Flat"
AFTER_METADATA: Final = "a record follows its function's metadata"
COUNT_TOO_LARGE: Final = "a count does not fit in 64 bits"
TOO_DEEP: Final = "the calls nest more deeply than samplecheck reads"


class TextScanner:
    """Fills a profile from text. After an error, `line` is the bad one."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.line_number: i64 = 0
        self.line = b""

        # The first line with each thing that some compiler refuses or misreads; 0 for none.
        self.trailing_space_line: i64 = 0
        self.early_indent_line: i64 = 0
        self.captured_line: i64 = 0
        self.overflow_line: i64 = 0

        self.has_flat_marks = False
        self.has_plain_instances = False

        # The instances that a line can belong to, and the indentation of the lines that began them.
        self._open: vec[i64] = vec[i64]([ABSENT] * (MAX_INLINE_DEPTH + 1))
        self._open_indent: vec[i64] = vec[i64]([0] * (MAX_INLINE_DEPTH + 1))
        self._depth: i64 = 0
        self._metadata_indent: i64 = 0

    def scan(self, text: bytes) -> None:
        for line in io.BytesIO(text):
            self.line = line
            self.line_number += 1
            self._read_line(line)

    def _read_line(self, data: bytes) -> None:
        end: i64 = len(data)
        if data[end - 1] == _LINE_FEED:
            end -= 1
        if end > 0 and data[end - 1] == _CARRIAGE_RETURN:
            end -= 1
        padded_end = end
        while end > 0 and _is_blank(data[end - 1]):
            end -= 1
        first: i64 = 0
        while first < end and data[first] == _SPACE:
            first += 1

        if first == end or data[first] == _HASH:
            if self._depth == 0 and padded_end > 0 and data[0] != _HASH:
                self.early_indent_line = self.early_indent_line or self.line_number
            elif first == end and _TAB in data:
                self.trailing_space_line = self.trailing_space_line or self.line_number
            return
        if first == 0:
            self._header(end)
        elif self._depth == 0:
            raise self._error(EXPECTED_HEADER)
        elif data[first] == _BANG:
            self._metadata(first, data[first:end])
            return
        elif not self._entry(first, end):
            return
        if end != padded_end:
            self.trailing_space_line = self.trailing_space_line or self.line_number

    def _header(self, end: i64) -> None:
        data = self.line
        profile = self._profile
        head_colon = self._colon_before_number(0, end)
        name_end = self._colon_before_number(0, head_colon)
        if name_end == ABSENT or data[0] == _TAB:
            raise self._error(EXPECTED_HEADER)
        total = self._count(name_end + 1, head_colon)
        head = self._count(head_colon + 1, end)
        if self._depth == 0:
            profile.hashed_names = _HASHED_HEADER.match(data) is not None
        if data[0] == _OPEN_BRACKET:
            row = self._context(data[1 : name_end - 1], total, head)
        else:
            row = profile.add_instance(ABSENT, 0, self._name(0, name_end), total, head)
            self._note_overflow(total, profile.instance_total[row])
            self.has_plain_instances = True
        self._open[0] = row
        self._depth = 1
        self._metadata_indent = 0

    def _context(self, text: bytes, total: i64, head: i64) -> i64:
        names = vec[i64]()
        sites = vec[i64]()
        frames = text.split(b" @ ", MAX_CONTEXT_FRAMES)
        if len(frames) > MAX_CONTEXT_FRAMES:
            raise self._error(TOO_DEEP)
        for frame in frames:
            name, _, location = frame.partition(b":")
            site = _FRAME_SITE.fullmatch(location)
            names = append(names, self._profile.names.add(decode_name(name)))
            # A line above the function's first is negative here, and wrapped everywhere else.
            sites = append(sites, pack(int(site[1]) & OFFSET_MASK, int(site[2] or 0)) if site else 0)
        return self._profile.add_context(names, sites, total, head)

    def _metadata(self, indent: i64, text: bytes) -> None:
        profile = self._profile
        row = self._owner(indent)
        self._metadata_indent = indent
        if text == b"!Flat":
            self.has_flat_marks = True
            return
        found = _METADATA.fullmatch(text)
        if found is None:
            raise self._error(EXPECTED_METADATA)
        value = self._large_count(found[2])
        if found[1] == b"Attributes":
            profile.instance_attributes[row] = value
        else:
            profile.instance_attributes[row] = 0  # as in LLVM, attributes last only if they come last
            if value:
                profile.instance_checksum[row] = value
                profile.keys = Keys.PROBES

    def _entry(self, indent: i64, end: i64) -> bool:
        """A line that starts with a location. False if LLVM lets it end in a space."""
        data = self.line
        colon = self._skip_digits(indent, end)
        offset = self._u32(indent, colon)
        discriminator: i64 = 0
        if colon < end and data[colon] == _DOT:
            dot = colon
            colon = self._skip_digits(dot + 1, end)
            discriminator = self._u32(dot + 1, colon)
        elif offset > OFFSET_MASK:
            raise self._error(EXPECTED_RECORD)
        value = colon + 2
        if value >= end or data[colon] != _COLON or not _is_blank(data[colon + 1]) or _is_blank(data[value]):
            raise self._error(EXPECTED_RECORD)
        if indent == self._metadata_indent:
            raise self._error(AFTER_METADATA)

        owner = self._owner(indent)
        location = pack(offset, discriminator)
        count_end = self._skip_digits(value, end)
        if count_end > value and (count_end == end or data[count_end] == _SPACE):
            count = self._count(value, count_end)
            record = self._profile.add_record(owner, location, count)
            self._note_overflow(count, self._profile.record_count[record])
            if count_end < end:
                self._targets(record, count_end, end)
        elif count_end > value and not self._profile.hashed_names:
            raise self._error(EXPECTED_RECORD)
        elif data[value] == _LETTER_V and data[value : value + len(_VTABLES)] == _VTABLES:
            self._vtables(owner, location, data[value + len(_VTABLES) : end])
            return False
        else:
            self._call_site(indent, owner, location, value, end)
        return True

    def _vtables(self, owner: i64, location: i64, text: bytes) -> None:
        if _VTABLE_COUNTS.fullmatch(text) is None:
            raise self._error(EXPECTED_VTABLES)
        profile = self._profile
        for entry in text.split():
            name, _, count = entry.partition(b":")
            row = profile.names.add(decode_name(name))
            profile.add_vtable(owner, location, row, self._large_count(count))

    def _call_site(self, indent: i64, owner: i64, location: i64, start: i64, end: i64) -> None:
        colon = self._colon_before_number(start, end)
        if colon == ABSENT:
            raise self._error(EXPECTED_RECORD)
        if self._depth > MAX_INLINE_DEPTH:
            raise self._error(TOO_DEEP)
        total = self._count(colon + 1, end)
        self._open[self._depth] = self._profile.add_instance(
            owner, location, self._name(start, colon), total, 0
        )
        self._open_indent[self._depth] = indent
        self._depth += 1
        self.has_plain_instances = True
        self._metadata_indent = 0

    def _targets(self, record: i64, start: i64, end: i64) -> None:
        """A name can hold colons and spaces. It ends at the first colon that a whole number follows."""
        data = self.line
        profile = self._profile
        first_new = len(profile.target_count)
        while start < end:
            while data[start] == _SPACE:
                start += 1
            colon = start
            while True:
                colon = data.find(b":", colon + 1)
                if colon < 0 or data[start] == _COLON:
                    raise self._error(EXPECTED_TARGET)
                count_end = self._skip_digits(colon + 1, end)
                if count_end > colon + 1 and (count_end == end or data[count_end] == _SPACE):
                    break
            count = self._count(colon + 1, count_end)
            row = profile.add_target(record, self._name(start, colon), count)
            if row >= first_new:
                profile.target_count[row] = count  # repeated on one line, the last count wins
            start = count_end

    def _owner(self, indent: i64) -> i64:
        """Close the instances that are nested more deeply than this line, and return the next."""
        if indent < self._depth:
            self._depth = indent
        if indent <= self._open_indent[self._depth - 1]:
            self.captured_line = self.captured_line or self.line_number
        return self._open[self._depth - 1]

    def _note_overflow(self, added: i64, total: i64) -> None:
        if total == SATURATED and added != SATURATED:
            self.overflow_line = self.overflow_line or self.line_number

    def _name(self, start: i64, end: i64) -> i64:
        return self._profile.names.add(decode_name(self.line[start:end]))

    def _skip_digits(self, position: i64, end: i64) -> i64:
        data = self.line
        while position < end and _is_digit(data[position]):
            position += 1
        return position

    def _colon_before_number(self, start: i64, end: i64) -> i64:
        """The colon of a final `:NUMBER`, or `ABSENT`."""
        data = self.line
        colon = end - 1
        while colon >= start and _is_digit(data[colon]):
            colon -= 1
        return colon if start <= colon < end - 1 and data[colon] == _COLON else ABSENT

    def _u32(self, start: i64, end: i64) -> i64:
        value = self._count(start, end)
        if start == end or not 0 <= value <= _U32_MAX:
            raise self._error(EXPECTED_RECORD)
        return value

    def _count(self, start: i64, end: i64) -> i64:
        data = self.line
        if end - start > _SAFE_DIGITS:
            return self._large_count(data[start:end])
        value: i64 = 0
        for position in range(start, end):
            value = value * 10 + i64(data[position]) - _ZERO
        return value

    def _large_count(self, digits: bytes) -> i64:
        digits = digits.lstrip(b"0") or b"0"
        if len(digits) > _U64_DIGITS or int(digits) > _U64_MAX:
            raise self._error(COUNT_TOO_LARGE)
        return stored(int(digits))

    def _error(self, cause: str) -> MalformedError:
        return MalformedError(cause, f"line {self.line_number}")


def _is_digit(byte: i64) -> bool:
    return _ZERO <= byte <= _NINE


def _is_blank(byte: i64) -> bool:
    return byte in (_SPACE, _TAB)
