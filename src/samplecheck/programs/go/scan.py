"""The loops over Go's function table and over machine code. A pc counts from the start of its body."""

from collections.abc import Callable, Iterator
from typing import Final

from librt.strings import read_i32_le, read_u32_le
from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.model.go_build import Copy
from samplecheck.model.location import line_offset
from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.model.tables import ABSENT, PairTable, decode_name, last_at_or_below
from samplecheck.model.targets import NO_FILE, SourceFile
from samplecheck.programs.go.layout import TABLE, Layout
from samplecheck.programs.machine.aarch64 import AArch64
from samplecheck.programs.machine.listing import Kind

_FIELD_SIZE: Final = 4
_NONE: Final = 0xFFFFFFFF
_SIGN: Final = 0x80000000
_IS_ASSEMBLY: Final = 4
# Which of a body's further tables says what is inlined at a pc, and which of its data is the tree of those.
_INLINING_TABLE: Final = 2
_INLINING_DATA: Final = 3
_INLINED_CALL_SIZE: Final = 16
_NOT_INLINED: Final = -1
# Other data can pass for the inlined calls of one body, but not for those of so many.
_BODIES_TRIED: Final = 32
_TREES: Final = "the inlined calls of the function table"

_X86_CALL: Final = 0xE8
_X86_JUMP: Final = 0xE9
_X86_DIRECT_SIZE: Final = 5
_X86_INDIRECT: Final = 0xFF
_X86_REGISTER_MASK: Final = 0xF8
_X86_CALL_REGISTER: Final = 0xD0
_X86_JUMP_REGISTER: Final = 0xE0
X86_INDIRECT_SIZE: Final = 2


class Runs:
    """A value for each pc of a body."""

    def __init__(self) -> None:
        self.ends: vec[i64] = vec[i64]()
        self.values: vec[i64] = vec[i64]()

    def start(self, run: i64) -> i64:
        return self.ends[run - 1] if run else 0

    def run_at(self, pc: i64) -> i64:
        return _count_up_to(self.ends, pc)

    def value_at(self, pc: i64) -> i64:
        run = self.run_at(pc)
        return self.values[run] if run < len(self.values) else ABSENT


class Record:
    """What the table has about one body. Names and runs are offsets into their parts of it."""

    def __init__(self, cursor: Cursor) -> None:
        self.entry = cursor.u32()
        self.name = cursor.u32()
        cursor.skip(3 * _FIELD_SIZE)  # about its arguments, its deferred calls and its stack
        self.files = cursor.u32()
        self.lines = cursor.u32()
        table_count = cursor.u32()
        self.unit = cursor.u32()
        self.start_line = _signed(cursor.u32())
        self.kind = cursor.u8()
        self.is_assembly = cursor.u8() & _IS_ASSEMBLY != 0
        cursor.skip(1)
        data_count = cursor.u8()
        self.inlining = _element(cursor, table_count, _INLINING_TABLE, 0)
        self.tree = _element(cursor, data_count, _INLINING_DATA, _NONE)


class Transfer:
    """A call, or a jump out of a body."""

    def __init__(self, pc: i64, callee: i64, is_jump: bool) -> None:
        self.pc = pc
        self.callee = callee  # a body, or `ANY_CALLEE`
        self.is_jump = is_jump


class FunctionTable:
    """Making one adds its functions to the program, also those that are only inlined."""

    def __init__(self, layout: Layout, program: Program, source: Callable[[str], SourceFile]) -> None:
        self._program, self._source = program, source
        self._cursor = Cursor(layout.table, TABLE)
        self._quantum: i64 = layout.quantum
        self._names: i64 = layout.header.names
        self._units: i64 = layout.header.units
        self._file_names: i64 = layout.header.files
        self._runs: i64 = layout.header.runs
        self._files: dict[int, SourceFile] = {}
        # The function of each name and start line, as the table spells them.
        self._spellings = PairTable()
        self._spelled: vec[i64] = vec[i64]()

        # By body. The entries go on to the end of the last.
        self.entries: vec[i64] = vec[i64]()
        self.records: list[Record] = []
        self.functions: vec[i64] = vec[i64]()
        # By function.
        self.hosts: list[list[int]] = []
        self.kinds: list[int] = []
        self.inlined: set[int] = set()

        self._read_records(layout.header.functions, layout.header.function_count)
        self._trees = self._find_trees(layout.data)
        for body in range(i64(len(self.records))):
            self._add_body(body)

    def _read_records(self, start: i64, count: i64) -> None:
        cursor = self._cursor
        for body in range(count + 1):
            cursor.seek(start + 2 * _FIELD_SIZE * body)
            entry = cursor.u32()
            if body and entry < self.entries[body - 1]:
                raise cursor.error("the functions are out of order")
            self.entries = append(self.entries, entry)
            if body < count:
                cursor.seek(start + cursor.u32())
                self.records.append(Record(cursor))
                if self.records[-1].entry != entry:
                    raise cursor.error("a function's record is that of another address")

    def _find_trees(self, candidates: Iterator[bytes]) -> Cursor:
        bodies = [body for body, record in enumerate(self.records) if record.tree != _NONE]
        bodies = bodies[:: len(bodies) // _BODIES_TRIED + 1]
        for data in candidates:
            trees = Cursor(data, _TREES)
            if bodies and all(self._has_tree(trees, body) for body in bodies):
                return trees
        raise MalformedError("the module data does not lead to the inlined calls", TABLE)

    def _has_tree(self, trees: Cursor, body: i64) -> bool:
        """Whether its first inlined call has a name and a start line, and is made by the body's own code."""
        record, size = self.records[body], self.size(body)
        inlining = self._read_runs(record.inlining, size)
        try:
            trees.seek(record.tree + _FIELD_SIZE)
            self._text(self._names, trees.u32(), self._units)
            pc = trees.u32()
            return pc < size and inlining.value_at(pc) == _NOT_INLINED and trees.u32() != 0
        except MalformedError:
            return False

    def size(self, body: i64) -> i64:
        return self.entries[body + 1] - self.entries[body]

    def _add_body(self, body: i64) -> None:
        record, size = self.records[body], self.size(body)
        inlining = self._read_runs(record.inlining, size)
        # Each function has the file of the first pc that is its own.
        own_pc: i64 = ABSENT
        pcs = vec[i64]([0] * self._tree_size(record, inlining, size))
        for run in range(i64(len(inlining.values)) - 1, -1, -1):
            if inlining.values[run] == _NOT_INLINED:
                own_pc = inlining.start(run)
            else:
                pcs[inlining.values[run]] = inlining.start(run)
        files = self._read_runs(record.files, size)
        own = self._function(record.name, record.start_line, record.kind, record, files, max(own_pc, 0))
        self.functions = append(self.functions, own)
        self.hosts[own].insert(0, body)
        trees = self._trees
        for index in range(i64(len(pcs))):
            trees.seek(record.tree + index * _INLINED_CALL_SIZE)
            kind = trees.u8()
            trees.skip(_FIELD_SIZE - 1)
            name = trees.u32()
            if trees.u32() >= size:
                raise trees.error("an inlined call lies outside its function")
            function = self._function(name, _signed(trees.u32()), kind, record, files, pcs[index])
            hosts = self.hosts[function]
            if function != own and (not hosts or hosts[-1] != body):
                hosts.append(body)
                self.inlined.add(function)

    def _tree_size(self, record: Record, inlining: Runs, size: i64) -> i64:
        """Nothing states it. Each inlined call has an instruction to stand for it."""
        count: i64 = 0
        for index in inlining.values:
            if not _NOT_INLINED <= index < size or (index != _NOT_INLINED and record.tree == _NONE):
                raise self._cursor.error("code belongs to an inlined call that does not exist")
            count = max(count, index + 1)
        return count

    def _function(self, name: i64, start_line: i64, kind: i64, host: Record, files: Runs, pc: i64) -> i64:
        spelling = self._spellings.add(name, start_line)
        if spelling == len(self._spelled):
            program = self._program
            row = program.names.add(self._text(self._names, name, self._units))
            function = program.add_function(row, start_line, self._file(host, files.value_at(pc)), 0)
            self._spelled = append(self._spelled, function)
            if function == len(self.hosts):
                self.hosts.append([])
                self.kinds.append(kind)
        return self._spelled[spelling]

    def _file(self, record: Record, number: i64) -> SourceFile:
        if number < 0:
            return NO_FILE
        self._cursor.seek(self._units + (record.unit + number) * _FIELD_SIZE)
        name = self._cursor.u32()
        if name != _NONE and name not in self._files:
            self._files[name] = self._source(self._text(self._file_names, name, self._runs))
        return self._files.get(name, NO_FILE)

    def _text(self, first: i64, offset: i64, end: i64) -> str:
        """Strings do not overlap, so all of them together are no longer than their part of the table."""
        cursor = self._cursor
        cursor.seek(min(first + offset, end))
        if cursor.tell() == end or (offset and cursor.data[first + offset - 1] != 0):
            raise cursor.error("no name starts here")
        return decode_name(cursor.cstring())

    def _read_runs(self, offset: i64, size: i64) -> Runs:
        """Each is a change of the value, with its sign in the lowest bit, and a length."""
        runs = Runs()
        if offset == 0:
            return runs
        cursor = self._cursor
        cursor.seek(self._runs + offset)
        value: i64 = -1
        pc: i64 = 0
        while pc < size:
            change = cursor.uleb()
            if change == 0 and pc:
                break
            length = cursor.uleb()
            if not (0 <= change <= _NONE and 0 < length <= size):
                raise cursor.error("a run of code has an impossible length or value")
            value += -(change >> 1) - 1 if change & 1 else change >> 1
            pc += length * self._quantum
            runs.ends = append(runs.ends, pc)
            runs.values = append(runs.values, value)
        return runs

    def lines(self, body: i64) -> Runs:
        return self._read_runs(self.records[body].lines, self.size(body))

    def copies(self, body: i64, lines: Runs, calls: list[tuple[int, int]]) -> dict[int, Copy]:
        """By function, its code in this body. `calls` has the pc and the callee of those not inlined."""
        record, size, trees = self.records[body], self.size(body), self._trees
        inlining = self._read_runs(record.inlining, size)
        calls = calls[:]
        # By the index of an inlined call, plus one.
        owners = vec[i64]([self.functions[body]])
        for index in range(self._tree_size(record, inlining, size)):
            trees.seek(record.tree + index * _INLINED_CALL_SIZE + _FIELD_SIZE)
            name, call_pc = trees.u32(), trees.u32()
            owners = append(owners, self._spelled[self._spellings.find(name, _signed(trees.u32()))])
            calls.append((call_pc, owners[index + 1]))
        copies: dict[int, Copy] = {owner: Copy() for owner in owners}
        starts = self._program.function_line
        for runs in (lines, inlining):
            for run in range(i64(len(runs.ends))):
                start = runs.start(run)
                owner = owners[inlining.value_at(start) + 1]
                copies[owner].lines.add(line_offset(lines.value_at(start), starts[owner]))
        for pc, callee in calls:
            owner = owners[inlining.value_at(pc) + 1]
            copies[owner].calls.add((line_offset(lines.value_at(pc), starts[owner]), callee))
        return copies

    def x86_transfers(self, body: i64, code: bytes) -> list[Transfer]:
        """Other bytes all but never spell a function's address. They do look like indirect transfers."""
        found: list[Transfer] = []
        for pc in range(i64(len(code)) - 1):
            opcode: i64 = code[pc]
            if opcode == _X86_INDIRECT:
                operation = i64(code[pc + 1]) & _X86_REGISTER_MASK
                if operation in (_X86_CALL_REGISTER, _X86_JUMP_REGISTER):
                    found.append(Transfer(pc, ANY_CALLEE, operation == _X86_JUMP_REGISTER))
            elif opcode in (_X86_CALL, _X86_JUMP) and pc + _X86_DIRECT_SIZE <= len(code):
                goal = pc + _X86_DIRECT_SIZE + i64(read_i32_le(code, pc + 1))
                self._add_direct(found, body, pc, goal, opcode == _X86_JUMP)
        return found

    def arm_transfers(self, body: i64, code: bytes) -> list[Transfer]:
        found: list[Transfer] = []
        for op in AArch64().decode(code, 0):
            if op.kind is Kind.CALL or op.kind is Kind.JUMP:
                if op.target is None:
                    found.append(Transfer(op.address, ANY_CALLEE, op.kind is Kind.JUMP))
                else:
                    self._add_direct(found, body, op.address, op.target, op.kind is Kind.JUMP)
        return found

    def _add_direct(self, found: list[Transfer], body: i64, pc: i64, goal: i64, is_jump: bool) -> None:
        """Only assembly is entered in the middle, as Duff's device is."""
        target = self.entries[body] + goal
        callee = _count_up_to(self.entries, target) - 1
        is_function = 0 <= callee < len(self.records) and not (is_jump and callee == body)
        if is_function and (self.entries[callee] == target or self.records[callee].is_assembly):
            found.append(Transfer(pc, callee, is_jump))


def _element(cursor: Cursor, count: i64, index: i64, default: i64) -> i64:
    """One of an array of fields, all of which are consumed."""
    start = cursor.index
    cursor.skip(count * _FIELD_SIZE)
    return i64(read_u32_le(cursor.data, start + index * _FIELD_SIZE)) if index < count else default


def _signed(word: i64) -> i64:
    return word - 2 * (word & _SIGN)


def _count_up_to(ascending: vec[i64], limit: i64) -> i64:
    return last_at_or_below(ascending, 0, len(ascending), limit) + 1
