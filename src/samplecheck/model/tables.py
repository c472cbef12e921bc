"""Flat tables that give dense row numbers to names and to pairs of integers."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

ABSENT: Final = -1

_INITIAL_SLOTS: Final = 16
_FIRST_MULTIPLIER: Final = 0x2545F4914F6CDD1D
_SECOND_MULTIPLIER: Final = 0x5851F42D4C957F2D


def decode_name(raw: bytes) -> str:
    """Names and paths are arbitrary bytes; this keeps all of them."""
    return raw.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


class NameTable:
    """Strings, each stored once and known by its row."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._rows: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def find(self, text: str) -> i64:
        return self._rows.get(text, ABSENT)

    def add(self, text: str) -> i64:
        row = self.find(text)
        if row == ABSENT:
            row = len(self.texts)
            self._rows[text] = row
            self.texts.append(text)
        return row

    def add_again(self, text: str) -> i64:
        """A further row for a string that the table has. `find` keeps giving the first."""
        self.texts.append(text)
        return len(self.texts) - 1


class PairTable:
    """Distinct (first, second) pairs in the order of their arrival, with a hash index.

    It takes a fifth of the memory of a dict of tuples and creates no object for a row. The index
    costs cache misses, so it is not built while pairs arrive in ascending order and nobody searches.
    """

    def __init__(self) -> None:
        self.first: vec[i64] = vec[i64]()
        self.second: vec[i64] = vec[i64]()
        self.size: i64 = 0
        self._slots: vec[i32] = vec[i32]()

    def find(self, first: i64, second: i64) -> i64:
        if len(self._slots) == 0:
            self._build_index()
        return i64(self._slots[self._slot(first, second)])

    def add(self, first: i64, second: i64) -> i64:
        """Return the pair's row. A new pair gets the next one."""
        row = self.size
        if len(self._slots) or not self._is_above_last(first, second):
            if 2 * row >= len(self._slots):
                self._build_index()
            slot = self._slot(first, second)
            if self._slots[slot] != ABSENT:
                return i64(self._slots[slot])
            self._slots[slot] = i32(row)
        self.first = append(self.first, first)
        self.second = append(self.second, second)
        self.size += 1
        return row

    def with_seconds(self, second: vec[i64]) -> "PairTable":
        """A copy with another second column. Pairs that become equal keep their rows."""
        other = PairTable()
        other.first, other.second, other.size = self.first[:], second, self.size
        other._build_index()
        return other

    def _is_above_last(self, first: i64, second: i64) -> bool:
        last = self.size - 1
        return (
            last < 0 or first > self.first[last] or (first == self.first[last] and second > self.second[last])
        )

    def _slot(self, first: i64, second: i64) -> i64:
        mask: i64 = len(self._slots) - 1
        slot = _home_slot(first, second, mask)
        while True:
            row = i64(self._slots[slot])
            if row == ABSENT or (self.first[row] == first and self.second[row] == second):
                return slot
            slot = (slot + 1) & mask

    def _build_index(self) -> None:
        length: i64 = _INITIAL_SLOTS
        while length < 3 * self.size:
            length *= 2
        slots = vec[i32]([ABSENT] * length)
        mask = length - 1
        for row in range(self.size):
            slot = _home_slot(self.first[row], self.second[row], mask)
            while slots[slot] != ABSENT:
                slot = (slot + 1) & mask
            slots[slot] = i32(row)
        self._slots = slots


def _home_slot(first: i64, second: i64, mask: i64) -> i64:
    # Bits 32 to 63 are the same whether the products wrap (compiled) or not (interpreted).
    return (((first ^ (second * _SECOND_MULTIPLIER)) * _FIRST_MULTIPLIER) >> 32) & mask


class Groups:
    """The rows of a table, grouped by one of its columns. Rows keep their order within a group."""

    def __init__(self, column: vec[i64], group_count: i64) -> None:
        """A row whose value is `ABSENT` belongs to no group."""
        starts = vec[i64]([0] * (group_count + 1))
        for group in column:
            if group != ABSENT:
                starts[group + 1] += 1
        for group in range(group_count):
            starts[group + 1] += starts[group]
        rows = vec[i64]([0] * starts[group_count])
        free = starts[:]
        for row in range(i64(len(column))):
            group = column[row]
            if group != ABSENT:
                rows[free[group]] = row
                free[group] += 1
        self._starts: vec[i64] = starts
        self._rows: vec[i64] = rows

    def rows(self, group: i64) -> vec[i64]:
        return self._rows[self._starts[group] : self._starts[group + 1]]
