"""Address ranges: those of an entry, and those that hold the file's code."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.tables import ABSENT
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import Entry
from samplecheck.programs.dwarf.forms import is_address
from samplecheck.programs.dwarf.units import DwarfUnit

# Entries can share a list, so a small unit could describe any number.
MAX_RANGES: Final = 1 << 24


def last_at_or_below(values: vec[i64], low: i64, high: i64, value: i64) -> i64:
    """In the sorted `values[low:high]`, the last index of at most `value`, or `low - 1`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low - 1


class CodeRanges:
    """The executable sections. Linkers mark discarded code with an address outside them: 0, 1, -1 or -2."""

    def __init__(self, ranges: list[tuple[int, int]]) -> None:
        ordered = sorted(ranges)
        self._starts: vec[i64] = vec[i64]([start for start, _ in ordered])
        self._ends: vec[i64] = vec[i64]([end for _, end in ordered])

    def holds(self, start: i64, end: i64) -> bool:
        section = last_at_or_below(self._starts, 0, len(self._starts), start)
        return section != ABSENT and start < end <= self._ends[section]


class RangeTable:
    """The address ranges of a unit's scopes."""

    def __init__(self) -> None:
        self.starts: vec[i64] = vec[i64]()
        self.ends: vec[i64] = vec[i64]()
        self.owners: vec[i64] = vec[i64]()

    def add(self, start: i64, end: i64, owner: i64) -> None:
        self.starts = append(self.starts, start)
        self.ends = append(self.ends, end)
        self.owners = append(self.owners, owner)


class RangeReader:
    """Fills a table from a unit's entries. Empty and discarded ranges are left out."""

    def __init__(self, table: RangeTable, unit: DwarfUnit, code: CodeRanges) -> None:
        self._table = table
        self._unit = unit
        self._code = code
        self._base_address: i64 = unit.base_address()
        self._seen: i64 = 0

    def add_entry(self, entry: Entry, owner: i64) -> bool:
        """Return whether the entry has any code."""
        before = len(self._table.starts)
        unit = self._unit
        if entry.ranges.form == dw.FORM_RNGLISTX:
            cursor = unit.file.range_lists
            cursor.seek(unit.range_lists_base + entry.ranges.number * unit.encoding.offset_size)
            self._read_list(unit.range_lists_base + cursor.unsigned(unit.encoding.offset_size), owner)
        elif entry.ranges.form and unit.encoding.version >= 5:
            self._read_list(entry.ranges.number, owner)
        elif entry.ranges.form:
            self._read_pairs(unit.ranges_base + entry.ranges.number, owner)
        elif entry.low_pc.form and entry.high_pc.form:
            start = unit.address(entry.low_pc)
            if is_address(entry.high_pc.form):
                self._add(start, unit.address(entry.high_pc), owner)
            else:
                self._add(start, start + entry.high_pc.number, owner)
        return len(self._table.starts) > before

    def _add(self, start: i64, end: i64, owner: i64) -> None:
        self._seen += 1
        if self._seen > MAX_RANGES:
            raise self._unit.file.info.error(f"a unit has more address ranges than the limit of {MAX_RANGES}")
        if self._code.holds(start, end):
            self._table.add(start, end, owner)

    def _read_pairs(self, offset: i64, owner: i64) -> None:
        """A list in `.debug_ranges`, up to DWARF 4."""
        cursor = self._unit.host.ranges
        cursor.seek(offset)
        width = self._unit.encoding.address_size
        selects_base: i64 = -1 if width == 8 else (i64(1) << (8 * width)) - 1
        base = self._base_address
        while True:
            start = cursor.unsigned(width)
            end = cursor.unsigned(width)
            if start == 0 and end == 0:
                return
            if start == selects_base:
                base = end
            else:
                self._add(base + start, base + end, owner)

    def _read_list(self, offset: i64, owner: i64) -> None:
        """A list in `.debug_rnglists`, from DWARF 5."""
        unit = self._unit
        cursor = unit.file.range_lists
        cursor.seek(offset)
        width = unit.encoding.address_size
        base = self._base_address
        while True:
            kind = cursor.u8()
            if kind == dw.RLE_OFFSET_PAIR:
                start = base + cursor.uleb()
                self._add(start, base + cursor.uleb(), owner)
            elif kind == dw.RLE_END_OF_LIST:
                return
            elif kind == dw.RLE_BASE_ADDRESS:
                base = cursor.unsigned(width)
            elif kind == dw.RLE_BASE_ADDRESSX:
                base = unit.indexed_address(cursor.uleb())
            elif kind == dw.RLE_START_LENGTH:
                start = cursor.unsigned(width)
                self._add(start, start + cursor.uleb(), owner)
            elif kind == dw.RLE_STARTX_LENGTH:
                start = unit.indexed_address(cursor.uleb())
                self._add(start, start + cursor.uleb(), owner)
            elif kind == dw.RLE_START_END:
                start = cursor.unsigned(width)
                self._add(start, cursor.unsigned(width), owner)
            elif kind == dw.RLE_STARTX_ENDX:
                start = unit.indexed_address(cursor.uleb())
                self._add(start, unit.indexed_address(cursor.uleb()), owner)
            else:
                raise cursor.error(f"unknown range list entry {hex(kind)}")
