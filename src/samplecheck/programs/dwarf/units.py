"""The debug sections of one file, and its units with the tables that their attributes point into."""

import re
from bisect import bisect_right
from collections.abc import Callable
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import BlockCursor, Cursor, Section, SectionCursor
from samplecheck.model.tables import ABSENT, decode_name, last_at_or_below
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import IN_SUPPLEMENT, AbbreviationTable, Entry, Value
from samplecheck.programs.dwarf.forms import (
    ADDRESS_OFFSET_BITS,
    Encoding,
    is_address_index,
    is_offset_address,
    is_string_index,
)

# How much is fetched at once from a section that is read in order, and from one that is read here and there.
_LONG_WINDOW: Final = 1 << 16
_SHORT_WINDOW: Final = 1 << 9
_UNIT_ID_SIZE: Final = 8
_KEPT_ABBREVIATION_TABLES: Final = 8
# After the length of each table's header, which a split unit leaves its reader to step over.
_STRING_OFFSETS_HEADER: Final = 4
_RANGE_LISTS_HEADER: Final = 8

MAX_UNITS: Final = 1 << 22

_SEARCH_WINDOW: Final = 1 << 16
_LONGEST_HEADER: Final = 24


class DebugFile:
    """The DWARF sections of one object. An absent section is an empty one."""

    def __init__(self, section: Callable[[str], Section]) -> None:
        self.info = SectionCursor(section(".debug_info"), _SHORT_WINDOW)
        # For entries of other units, so that the unit being scanned stays in memory.
        self.far_info = SectionCursor(section(".debug_info"), _SHORT_WINDOW)
        self.abbrev = SectionCursor(section(".debug_abbrev"), _LONG_WINDOW)
        self.line = SectionCursor(section(".debug_line"), _LONG_WINDOW)
        self.strings = BlockCursor(section(".debug_str"))
        self.line_strings = BlockCursor(section(".debug_line_str"))
        self.string_offsets = SectionCursor(section(".debug_str_offsets"), _LONG_WINDOW)
        self.addresses = SectionCursor(section(".debug_addr"), _LONG_WINDOW)
        self.ranges = SectionCursor(section(".debug_ranges"), _LONG_WINDOW)
        self.range_lists = BlockCursor(section(".debug_rnglists"))
        self.supplement: DebugFile | None = None
        self._unit_starts: list[int] = []
        self._abbreviations: dict[tuple[int, int, int, int], AbbreviationTable] = {}

    def unit_starts(self) -> list[int]:
        if not self._unit_starts:
            self._unit_starts = _find_unit_starts(self.far_info)
        return self._unit_starts

    def start_of_unit_at(self, offset: i64) -> i64:
        starts = self.unit_starts()
        return starts[max(bisect_right(starts, offset) - 1, 0)] if starts else 0

    def required_supplement(self) -> "DebugFile":
        if self.supplement is None:
            raise self.info.error("an entry refers to a dwz file, but the file names none")
        return self.supplement

    def abbreviations(self, offset: i64, encoding: Encoding) -> AbbreviationTable:
        """Units often share a table, so the latest ones are kept."""
        key = (int(offset), int(encoding.version), int(encoding.offset_size), int(encoding.address_size))
        if key not in self._abbreviations:
            self.abbrev.seek(offset)
            if len(self._abbreviations) == _KEPT_ABBREVIATION_TABLES:
                del self._abbreviations[next(iter(self._abbreviations))]
            self._abbreviations[key] = AbbreviationTable(self.abbrev, encoding)
        return self._abbreviations[key]


class CodeRanges:
    """The executable sections. Linkers mark discarded code with an address outside them: 0, 1, -1 or -2."""

    def __init__(self, ranges: list[tuple[int, int]]) -> None:
        ordered = sorted(ranges)
        self._starts: vec[i64] = vec[i64]([start for start, _ in ordered])
        self._ends: vec[i64] = vec[i64]([end for _, end in ordered])

    def holds(self, start: i64, end: i64) -> bool:
        section = last_at_or_below(self._starts, 0, len(self._starts), start)
        return section != ABSENT and start < end <= self._ends[section]


class DwarfUnit:
    """A unit's header and its first entry."""

    def __init__(self, file: DebugFile, start: i64) -> None:
        cursor = file.far_info
        cursor.seek(start)
        encoding = Encoding(cursor)
        encoding.check_version(cursor)
        kind: i64 = dw.UT_COMPILE
        if encoding.version >= 5:
            kind = cursor.u8()
            encoding.read_address_size(cursor)
            abbreviations = cursor.unsigned(encoding.offset_size)
        else:
            abbreviations = cursor.unsigned(encoding.offset_size)
            encoding.read_address_size(cursor)
        holds_only_types = kind == dw.UT_TYPE or kind == dw.UT_SPLIT_TYPE
        split_id: i64 = 0
        if holds_only_types:
            cursor.skip(_UNIT_ID_SIZE + encoding.offset_size)
        elif kind == dw.UT_SKELETON or kind == dw.UT_SPLIT_COMPILE:
            split_id = cursor.u64()

        self.file = file
        # Where its line table, addresses and `.debug_ranges` are: for a split unit, with the skeleton.
        self.host = file
        self.encoding = encoding
        self.first_entry: i64 = cursor.tell()
        self.abbreviations = file.abbreviations(abbreviations, encoding)

        attributes: dict[int, Value] = {}
        entry = Entry()
        entry.others = attributes
        first = self.abbreviations.find(cursor.uleb(), cursor)
        entry.read(cursor, first, encoding)
        self.has_code = not holds_only_types and first.tag != dw.TAG_PARTIAL_UNIT
        self.has_children = first.has_children
        self.is_skeleton = kind != dw.UT_SPLIT_COMPILE and (
            dw.AT_DWO_NAME in attributes or dw.AT_GNU_DWO_NAME in attributes
        )
        self.split_id: i64 = _number(attributes, dw.AT_GNU_DWO_ID, split_id)
        self.language: i64 = _number(attributes, dw.AT_LANGUAGE, 0)
        self.line_table: i64 = _number(attributes, dw.AT_STMT_LIST, ABSENT)
        self.ranges_base: i64 = 0
        self.range_lists_base: i64 = _number(attributes, dw.AT_RNGLISTS_BASE, 0)
        self._string_offsets_base: i64 = _number(attributes, dw.AT_STR_OFFSETS_BASE, 0)
        if kind == dw.UT_SPLIT_COMPILE:
            self.range_lists_base = encoding.length_size + _RANGE_LISTS_HEADER
            self._string_offsets_base = encoding.length_size + _STRING_OFFSETS_HEADER
        self._address_base: i64 = _number(
            attributes, dw.AT_ADDR_BASE, _number(attributes, dw.AT_GNU_ADDR_BASE, 0)
        )
        self._attributes = attributes
        self._entry = entry
        self._skeleton: DwarfUnit | None = None

    def join(self, skeleton: "DwarfUnit") -> None:
        """Give a split unit all that depends on the linker."""
        self._skeleton = skeleton
        self.host = skeleton.file
        self.line_table = skeleton.line_table
        self.ranges_base = _number(skeleton._attributes, dw.AT_GNU_RANGES_BASE, 0)
        self._address_base = skeleton._address_base

    def name(self) -> str:
        return self.string(self._entry.name)

    def split_name(self) -> str:
        attributes = self._attributes
        return self.string(attributes.get(dw.AT_DWO_NAME) or attributes.get(dw.AT_GNU_DWO_NAME, Value()))

    def directory(self) -> str:
        owner = self._skeleton or self
        return owner.string(owner._attributes.get(dw.AT_COMP_DIR, Value()))

    def producer(self) -> str:
        return self.string(self._attributes.get(dw.AT_PRODUCER, Value()))

    def base_address(self) -> i64:
        owner = self._skeleton or self
        return owner.address(owner._entry.low_pc) if owner._entry.low_pc.form else 0

    def address(self, value: Value) -> i64:
        if is_offset_address(value.form):
            index = value.number >> ADDRESS_OFFSET_BITS
            return self.indexed_address(index) + (value.number - (index << ADDRESS_OFFSET_BITS))
        return self.indexed_address(value.number) if is_address_index(value.form) else value.number

    def indexed_address(self, index: i64) -> i64:
        width = self.encoding.address_size
        self.host.addresses.seek(self._address_base + index * width)
        return self.host.addresses.unsigned(width)

    def string_offset(self, value: Value) -> i64:
        """Where the string is in `.debug_str`, or `ABSENT` if it is somewhere else."""
        if is_string_index(value.form):
            width = self.encoding.offset_size
            self.file.string_offsets.seek(self._string_offsets_base + value.number * width)
            return self.file.string_offsets.unsigned(width)
        if value.form == dw.FORM_GNU_STRP_ALT or value.form == dw.FORM_STRP_SUP:
            return value.number | IN_SUPPLEMENT
        return value.number if value.form == dw.FORM_STRP else ABSENT

    def string(self, value: Value) -> str:
        """Empty for an attribute that is absent."""
        offset = value.number
        if value.form == dw.FORM_STRING:
            in_memory = 0 <= offset - self.file.info.base < len(self.file.info.data)
            cursor = self.file.info if in_memory else self.file.far_info
        elif value.form == dw.FORM_LINE_STRP:
            cursor = self.file.line_strings
        else:
            cursor = self.file.strings
            offset = self.string_offset(value)
            if offset == ABSENT:
                return ""
            if offset >= IN_SUPPLEMENT:
                cursor = self.file.required_supplement().strings
                offset -= IN_SUPPLEMENT
        cursor.seek(offset)
        return decode_name(cursor.cstring())


def _number(attributes: dict[int, Value], attribute: int, default: i64) -> i64:
    value = attributes.get(attribute)
    return default if value is None else value.number


def _header_pattern(version_5: bytes, older_version: bytes) -> re.Pattern[bytes]:
    """A length, then the version and the fields with few legal values, for each width of offsets."""
    forms = [
        b"%b(?:%b[\x01-\x06][\x04\x08]|%b%b[\x04\x08])" % (length, version_5, older_version, offset)
        for length, offset in ((b"....", b"...."), (b"\xff{4}.{8}", b".{8}"))
    ]
    return re.compile(b"(?=%b)" % b"|".join(forms), re.DOTALL)


def _find_unit_starts(cursor: Cursor) -> list[int]:
    """One damaged length must not hide the units that follow it.

    A place where a unit should start and none does is listed too, so reading it reports the damage.
    """
    starts: list[int] = []
    position: i64 = 0
    searched: i64 = 0
    while position < cursor.size:
        end = end_of_unit(cursor, position)
        if end == ABSENT:
            # The fault may be in the length of the unit before this one.
            end = _next_unit(cursor, searched)
            if end > position and not _is_padding(cursor, position, end):
                starts.append(position)
            searched = end + 1
        else:
            starts.append(position)
            searched = position + 1
        if len(starts) > MAX_UNITS:
            raise cursor.error(f"there are more units than the limit of {MAX_UNITS}")
        position = end
    return starts


def end_of_unit(cursor: Cursor, start: i64) -> i64:
    """`ABSENT` if no unit or line table starts there."""
    try:
        cursor.seek(start)
        encoding = Encoding(cursor)
    except MalformedError:
        return ABSENT
    return encoding.end if 2 <= encoding.version <= 5 else ABSENT


def _next_unit(cursor: Cursor, position: i64) -> i64:
    """The first thing that looks like a unit and is followed by another, or else the end of the section."""
    if cursor.big_endian:
        pattern = _header_pattern(b"\x00\x05", b"\x00[\x02-\x04]")
    else:
        pattern = _header_pattern(b"\x05\x00", b"[\x02-\x04]\x00")
    while position < cursor.size:
        cursor.seek(position)
        for found in pattern.finditer(cursor.take(min(_SEARCH_WINDOW + _LONGEST_HEADER, cursor.remaining()))):
            start: i64 = position + found.start()
            end = end_of_unit(cursor, start)
            if end == cursor.size or (end != ABSENT and end_of_unit(cursor, end) != ABSENT):
                return start
        position += _SEARCH_WINDOW
    return cursor.size


def _is_padding(cursor: Cursor, start: i64, end: i64) -> bool:
    """Linkers may align units with zeros."""
    cursor.seek(start)
    return end - start < _LONGEST_HEADER and not any(cursor.take(end - start))
