"""Where indirect jumps lead: the tables of `switch` statements and of computed gotos.

The register that a jump goes through is traced backwards until it reads as an address plus a scaled
entry of a table at another address. That covers what Clang and GCC emit, with PIC and without.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from samplecheck.programs.elf.memory import ElfMemory
from samplecheck.programs.machine.listing import Formula, InstructionSet, Kind, Listing, is_filler

_MAX_ENTRIES = 1 << 16
_MAX_STEPS = 8  # from a jump back to the address of its table
_MAX_ROUNDS = 8  # each finds the tables that are only reached through those of the one before
_GUARD_DISTANCE = 32  # instructions
_POINTER_SIZE = 8

# Unsigned branches after `cmp x, N`: whether small values take them, and whether N is one of those.
_RANGE_CHECKS = {
    **dict.fromkeys(("ja", "b.hi"), (False, True)),
    **dict.fromkeys(("jae", "b.hs"), (False, False)),
    **dict.fromkeys(("jbe", "b.ls"), (True, True)),
    **dict.fromkeys(("jb", "b.lo"), (True, False)),
}
_COMPARISONS = ("cmp", "sub", "subs")


class _Table(NamedTuple):
    address: int
    width: int
    signed: bool
    scale: int = 1


class _Value(NamedTuple):
    """An address, to which an entry of a table may be added."""

    address: int
    table: _Table | None = None


def resolve_jumps(
    listing: Listing, memory: ElfMemory, instructions: InstructionSet, jumps: list[int]
) -> None:
    """Add the targets of the indirect `jumps` to the listing. Those that get none are tail calls."""
    values: dict[int, _Value] = {}
    tables: list[tuple[list[int], list[int]]] = []
    for _ in range(_MAX_ROUNDS):
        if len(values) == len(jumps):
            break
        tracer = _Tracer(listing, instructions)
        traced = {jump: tracer.result(jump, _MAX_STEPS) for jump in jumps if jump not in values}
        found = {jump: value for jump, value in traced.items() if value and value.table}
        if not found:
            break
        values |= found
        reader = _TableReader(listing, memory, list(values.values()))
        users: dict[tuple[_Value, int | None], list[int]] = defaultdict(list)
        for jump, value in values.items():
            users[value, tracer.bound(jump)].append(jump)
        tables = [(sharing, reader.targets(*table)) for table, sharing in users.items()]
        listing.connect(tables)

    # Code that nothing leads to belongs to a table that was cut short, or to a jump that has no table.
    if orphans := set(listing.orphans()):
        tables = [
            (sharing, targets + sorted(orphans.intersection(reader.entries(values[sharing[0]]))))
            for sharing, targets in tables
        ]
        orphans.difference_update(*(targets for _, targets in tables))
        resolved = {jump for sharing, targets in tables if targets for jump in sharing}
        listing.connect([*tables, ([jump for jump in jumps if jump not in resolved], sorted(orphans))])


class _Tracer:
    def __init__(self, listing: Listing, instructions: InstructionSet) -> None:
        self._ops = listing.ops
        self._instructions = instructions
        self._listing = listing
        self._sources = listing.sources()
        self._known: dict[tuple[int, str], _Value | None] = {}

    def _predecessors(self, index: int) -> list[int]:
        above = [index - 1] if index and self._listing.runs_on(index - 1) else []
        return sorted(above + self._sources.get(index, []))

    def result(self, index: int, steps: int) -> _Value | None:
        formula = self._instructions.formula(self._ops[index]) if steps else None
        if formula is None:
            return None
        return self._load(index, formula, steps) if formula.loaded_bytes else self._sum(index, formula, steps)

    def _load(self, index: int, formula: Formula, steps: int) -> _Value | None:
        address = formula.constant
        if not formula.is_address:
            bases = (self._before(index, register, steps) for register, scale in formula.terms if scale == 1)
            base = next((base for base in bases if base and not base.table), None)
            if base is None:
                return None
            address += base.address
        # GCC widens a 32-bit entry in a separate instruction.
        signed = formula.signed or formula.loaded_bytes == 4
        return _Value(0, _Table(address % (1 << 64), formula.loaded_bytes, signed))

    def _sum(self, index: int, formula: Formula, steps: int) -> _Value | None:
        address, table, known = formula.constant, None, formula.is_address
        for register, scale in formula.terms:
            if value := self._before(index, register, steps):
                known = True
                address += value.address * scale
                if value.table:
                    signed = value.table.signed or formula.signed
                    table = value.table._replace(scale=value.table.scale * scale, signed=signed)
        return _Value(address, table) if known else None

    def _before(self, index: int, register: str, steps: int) -> _Value | None:
        """What the nearest instruction that leaves an address in `register` puts there."""
        value = None
        seen = {index}
        queue = deque(seen)
        while queue and value is None:
            current = queue.popleft()
            if (current, register) in self._known:
                value = self._known[current, register]
                continue
            for earlier in self._predecessors(current):
                if self._instructions.written(self._ops[earlier]) == register:
                    value = value or self.result(earlier, steps - 1)
                elif earlier not in seen:
                    seen.add(earlier)
                    queue.append(earlier)
        # An interpreter has hundreds of jumps, and loads the address of their table once.
        self._known.update({(visited, register): value for visited in seen})
        return value

    def bound(self, jump: int) -> int | None:
        """How many entries the range check before `jump` allows."""
        includes_limit = None
        index = jump
        for _ in range(_GUARD_DISTANCE):
            if len(before := self._predecessors(index)) != 1:
                return None
            later, index = index, before[0]
            op = self._instructions.spelled(self._ops[index])
            if op.kind is Kind.BRANCH and includes_limit is None:
                small_is_taken, includes_limit = _RANGE_CHECKS.get(op.mnemonic, (None, False))
                if small_is_taken != (later != index + 1):
                    return None
            elif includes_limit is not None and op.mnemonic in _COMPARISONS:
                limit = op.operands.rpartition(" ")[2].removeprefix("#")
                return int(limit, 0) + includes_limit if limit[:1].isdigit() else None
        return None


class _TableReader:
    def __init__(self, listing: Listing, memory: ElfMemory, values: list[_Value]) -> None:
        self._listing = listing
        self._memory = memory
        self._starts = {value.table.address for value in values if value.table}
        self._entries: dict[_Value, list[int]] = {}
        self._labels = {listing.index_at.get(address) for address in listing.boundaries}.union(
            *listing.jumps.values()
        )

    def _is_label(self, index: int) -> bool:
        above = self._listing.ops[index - 1]
        return index in self._labels or (index > 0 and (above.kind is not Kind.PLAIN or is_filler(above)))

    def targets(self, value: _Value, bound: int | None) -> list[int]:
        """Without a range check, the table ends where its entries stop looking like labels."""
        entries = self.entries(value)
        if bound is None:
            bound = next((n for n, entry in enumerate(entries) if not self._is_label(entry)), len(entries))
        return list(dict.fromkeys(entries[:bound]))

    def entries(self, value: _Value) -> list[int]:
        if value not in self._entries:
            self._entries[value] = list(self._read(value))
        return self._entries[value]

    def _read(self, value: _Value) -> Iterator[int]:
        """Up to the next table, or to the first entry that leads to no instruction of the function."""
        table = value.table
        assert table is not None
        ends = {end for _, end in self._listing.extents}
        for at in range(table.address, table.address + _MAX_ENTRIES * table.width, table.width):
            stored = self._memory.bytes_at(at, table.width)
            if len(stored) < table.width or (at != table.address and at in self._starts):
                return
            entry = int.from_bytes(stored, "little", signed=table.signed)
            if table.width == _POINTER_SIZE:
                entry = self._memory.pointer_at(at) or entry
            address = (value.address + entry * table.scale) % (1 << 64)
            index = self._listing.index_at.get(address)
            # A case that cannot happen has no code, and its label is at the end of the function.
            if index is None and address in ends:
                continue
            # A table that holds the function itself is one of function pointers.
            if index is None or (index == 0 and table.width == _POINTER_SIZE):
                return
            yield index
