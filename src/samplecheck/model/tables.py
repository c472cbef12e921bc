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


class PairTable:
    """Distinct (first, second) pairs in the order of their arrival, with a hash index.

    It takes a fifth of the memory of a dict of tuples and creates no object for a row.
    """

    def __init__(self) -> None:
        self.first: vec[i64] = vec[i64]()
        self.second: vec[i64] = vec[i64]()
        self.size: i64 = 0
        self._slots: vec[i32] = vec[i32]([ABSENT] * _INITIAL_SLOTS)

    def find(self, first: i64, second: i64) -> i64:
        return i64(self._slots[self._slot(first, second)])

    def add(self, first: i64, second: i64) -> i64:
        """Return the pair's row. A new pair gets the next one."""
        slot = self._slot(first, second)
        row = i64(self._slots[slot])
        if row == ABSENT:
            row = self.size
            self._slots[slot] = i32(row)
            self.first = append(self.first, first)
            self.second = append(self.second, second)
            self.size += 1
            if 2 * self.size > len(self._slots):
                self._grow()
        return row

    def _slot(self, first: i64, second: i64) -> i64:
        mask: i64 = len(self._slots) - 1
        # Bits 32 to 63 are the same whether the products wrap (compiled) or not (interpreted).
        slot: i64 = (((first ^ (second * _SECOND_MULTIPLIER)) * _FIRST_MULTIPLIER) >> 32) & mask
        while True:
            row = i64(self._slots[slot])
            if row == ABSENT or (self.first[row] == first and self.second[row] == second):
                return slot
            slot = (slot + 1) & mask

    def _grow(self) -> None:
        self._slots = vec[i32]([ABSENT] * (2 * len(self._slots)))
        for row in range(self.size):
            self._slots[self._slot(self.first[row], self.second[row])] = i32(row)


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
