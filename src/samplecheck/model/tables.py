"""Flat tables that give dense row numbers to names, to pairs of integers and to the children of rows."""

from typing import Final

from librt.vecs import append, extend, vec
from mypy_extensions import i32, i64

ABSENT: Final[i64] = -1

_EMPTY: Final[i32] = -1  # `ABSENT` in a narrow column
_INITIAL_SLOTS: Final = 16
_ROW: Final = 1  # from its key
_CHAINED_CHILDREN: Final = 8
_NAME_BITS: Final = 32
_FIRST_MULTIPLIER: Final = 0x2545F4914F6CDD1D
_SECOND_MULTIPLIER: Final = 0x5851F42D4C957F2D


def decode_name(raw: bytes) -> str:
    """Names and paths are arbitrary bytes; this keeps all of them."""
    return raw.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def doubled(column: vec[i64]) -> vec[i64]:
    """Room for as many rows again. Filling a column by index is twice as quick as appending to it."""
    return extend(column, column)


def last_at_or_below(values: vec[i64], low: i64, high: i64, value: i64) -> i64:
    """In the sorted `values[low:high]`, the last index of at most `value`, or `low - 1`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low - 1


class NameTable:
    """Strings, each stored once and known by its row."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._rows: dict[str, int] = {}
        # The few that have a dot, as every suffix does. Going through all would miss the cache for each.
        self.dotted: list[str] = []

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
            if "." in text:
                self.dotted.append(text)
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
            if self._slots[slot] != _EMPTY:
                return i64(self._slots[slot])
            self._slots[slot] = i32(row)
        self.first = append(self.first, first)
        self.second = append(self.second, second)
        self.size += 1
        return row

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
        slots = vec[i32]([_EMPTY] * length)
        mask = length - 1
        for row in range(self.size):
            slot = _home_slot(self.first[row], self.second[row], mask)
            while slots[slot] != _EMPTY:
                slot = (slot + 1) & mask
            slots[slot] = i32(row)
        self._slots = slots


def _home_slot(first: i64, second: i64, mask: i64) -> i64:
    # Bits 32 to 63 are the same whether the products wrap (compiled) or not (interpreted).
    return (((first ^ (second * _SECOND_MULTIPLIER)) * _FIRST_MULTIPLIER) >> 32) & mask


class RowMap:
    """A row for each of some integers. A key lies beside its row, so a search costs one cache miss."""

    def __init__(self) -> None:
        self._cells: vec[i64] = vec[i64]([ABSENT] * (2 * _INITIAL_SLOTS))
        self._size: i64 = 0

    def get(self, key: i64) -> i64:
        return self._cells[self._cell(key) + _ROW]

    def add(self, key: i64, row: i64) -> None:
        """The key must be new."""
        self._size += 1
        if 4 * self._size > len(self._cells):
            old = self._cells
            self._cells = vec[i64]([ABSENT] * (2 * len(old)))
            for cell in range(0, i64(len(old)), 2):
                if old[cell + _ROW] != ABSENT:
                    self._put(old[cell], old[cell + _ROW])
        self._put(key, row)

    def _put(self, key: i64, row: i64) -> None:
        cell = self._cell(key)
        self._cells[cell] = key
        self._cells[cell + _ROW] = row

    def _cell(self, key: i64) -> i64:
        mask: i64 = len(self._cells) - 2
        cell = _home_slot(key, 0, mask)
        while self._cells[cell] != key and self._cells[cell + _ROW] != ABSENT:
            cell = (cell + 2) & mask
        return cell


class ChildTable:
    """Distinct (parent, name, place) triples in the order of their arrival. A parent is a row, or `ABSENT`.

    Most parents have few children, which arrive together and so lie close in memory. Walking them
    takes fewer cache misses than hashing does. Only those beyond the first few are hashed.
    """

    def __init__(self) -> None:
        self.parent: vec[i64] = vec[i64]()
        self.name: vec[i64] = vec[i64]()
        self.place: vec[i64] = vec[i64]()
        self.size: i64 = 0
        self._first_child: vec[i32] = vec[i32]([_EMPTY] * _INITIAL_SLOTS)  # by the parent's row plus 1
        self._next_sibling: vec[i32] = vec[i32]()
        self._hashed = PairTable()
        self._hashed_rows: vec[i64] = vec[i64]()

    def find(self, parent: i64, name: i64, place: i64) -> i64:
        row = i64(self._first_child[parent + 1]) if parent + 1 < len(self._first_child) else ABSENT
        for _ in range(i64(_CHAINED_CHILDREN)):
            if row == ABSENT or (self.name[row] == name and self.place[row] == place):
                return row
            row = i64(self._next_sibling[row])
        hashed = self._hashed.find((parent << _NAME_BITS) + name, place)
        return ABSENT if hashed == ABSENT else self._hashed_rows[hashed]

    def add(self, parent: i64, name: i64, place: i64) -> i64:
        """Return the triple's row. A new one gets the next."""
        while parent + 1 >= len(self._first_child):
            self._first_child = extend(self._first_child, vec[i32]([_EMPTY] * len(self._first_child)))
        last: i64 = ABSENT
        row = i64(self._first_child[parent + 1])
        for _ in range(i64(_CHAINED_CHILDREN)):
            if row == ABSENT:
                if last == ABSENT:
                    self._first_child[parent + 1] = i32(self.size)
                else:
                    self._next_sibling[last] = i32(self.size)
                return self._append(parent, name, place)
            if self.name[row] == name and self.place[row] == place:
                return row
            last = row
            row = i64(self._next_sibling[row])
        hashed = self._hashed.add((parent << _NAME_BITS) + name, place)
        if hashed == len(self._hashed_rows):
            self._hashed_rows = append(self._hashed_rows, self._append(parent, name, place))
        return self._hashed_rows[hashed]

    def with_places(self, places: vec[i64]) -> "ChildTable":
        """A copy with another column of places. Triples that become equal keep their rows."""
        other = ChildTable()
        for row in range(self.size):
            if other.add(self.parent[row], self.name[row], places[row]) != row:
                other._append(self.parent[row], self.name[row], places[row])
        return other

    def _append(self, parent: i64, name: i64, place: i64) -> i64:
        self.parent = append(self.parent, parent)
        self.name = append(self.name, name)
        self.place = append(self.place, place)
        self._next_sibling = append(self._next_sibling, _EMPTY)
        self.size += 1
        return self.size - 1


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
