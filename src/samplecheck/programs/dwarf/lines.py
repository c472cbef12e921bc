"""The line program: from addresses to lines and discriminators."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import ABSENT, doubled
from samplecheck.programs.dwarf import constants as dw
from samplecheck.programs.dwarf.line_header import LineHeader
from samplecheck.programs.dwarf.ranges import CodeRanges, last_at_or_below

_LAST_OPCODE: Final = 255
_ABOVE: Final = 1 << 32
_USUAL_BYTES_PER_ROW: Final = 4
_MOST_ROOM: Final = 1 << 20


class LineRows:
    """All rows of one line table. The last row of a sequence only marks its end."""

    def __init__(self) -> None:
        # The columns have room for more.
        self.size: i64 = 0
        self.addresses: vec[i64] = vec[i64]()
        self.lines: vec[i64] = vec[i64]()
        self.discriminators: vec[i64] = vec[i64]()
        self.files: vec[i64] = vec[i64]()
        self.has_discriminators = False
        # In a cubin, from a row on: the call's row in the sequence (from 1, or 0) and the callee's name.
        self.inlined_calls: dict[int, tuple[int, int]] = {}
        # The sequences that the linker kept, in the order of their first addresses.
        self.sequence_starts: vec[i64] = vec[i64]()
        self.first_rows: vec[i64] = vec[i64]()
        self.last_rows: vec[i64] = vec[i64]()

    def find_sequence(self, address: i64, start_line: i64) -> i64:
        """The sequence that holds `address`, in a function that starts at `start_line`."""
        found: i64 = ABSENT
        last = last_at_or_below(self.sequence_starts, 0, len(self.sequence_starts), address)
        sequence = last
        # Functions that the linker folded into one leave several sequences at one address.
        while sequence >= 0 and self.sequence_starts[sequence] == self.sequence_starts[last]:
            if address < self.addresses[self.last_rows[sequence]] and (
                found == ABSENT or self._distance(sequence, start_line) <= self._distance(found, start_line)
            ):
                found = sequence
            sequence -= 1
        return found

    def start_after(self, address: i64, limit: i64) -> i64:
        """Where the next sequence starts, or `limit` if none does before it."""
        following = last_at_or_below(self.sequence_starts, 0, len(self.sequence_starts), address) + 1
        return min(self.sequence_starts[following], limit) if following < len(self.sequence_starts) else limit

    def extents(self) -> list[tuple[int, int]]:
        starts = self.sequence_starts
        return [(starts[at], self.addresses[self.last_rows[at]]) for at in range(len(starts))]

    def first_row_at(self, sequence: i64, address: i64) -> i64:
        """The first of the rows that start at `address`, or else the row that covers it."""
        first = self.first_rows[sequence]
        row = last_at_or_below(self.addresses, first, self.last_rows[sequence], address)
        while row > first and self.addresses[row - 1] == address:
            row -= 1
        return row

    def _distance(self, sequence: i64, line: i64) -> i64:
        """A function's code starts at or below its name, so any line above that is further away."""
        difference = self.lines[self.first_rows[sequence]] - line
        return difference if difference >= 0 else _ABOVE - difference

    def run(self, header: LineHeader, code: CodeRanges) -> None:
        """Execute the table's program."""
        sequences: list[tuple[int, int, int]] = []
        cursor = header.cursor
        cursor.seek(header.program_start)
        room = vec[i64](
            [0] * (min(header.end - header.program_start, _MOST_ROOM) // _USUAL_BYTES_PER_ROW + 1)
        )
        self.addresses, self.lines, self.discriminators, self.files = room, room[:], room[:], room[:]
        while cursor.tell() < header.end:
            first = self.size
            if self._run_sequence(cursor, header) and self.size > first + 1:
                address = self.addresses[first]
                if code.holds(address, address + 1):
                    sequences.append((address, first, self.size - 1))
        for start, first_row, last_row in sorted(sequences):
            self.sequence_starts = append(self.sequence_starts, start)
            self.first_rows = append(self.first_rows, first_row)
            self.last_rows = append(self.last_rows, last_row)

    def _run_sequence(self, cursor: Cursor, header: LineHeader) -> bool:
        """Return whether the sequence came to its end before the table did."""
        address: i64 = 0
        line: i64 = 1
        file: i64 = 1
        discriminator: i64 = 0
        while cursor.tell() < header.end:
            opcode = cursor.u8()
            if opcode >= header.opcode_base:
                special = opcode - header.opcode_base
                advance = special // header.line_range
                address += advance * header.instruction_length
                line += header.line_base + special - advance * header.line_range
                self._add_row(address, line, discriminator, file)
                discriminator = 0
            elif opcode == dw.LNS_SET_COLUMN:
                cursor.uleb()
            elif opcode == dw.LNS_ADVANCE_LINE:
                line += cursor.sleb()
            elif opcode == dw.LNS_COPY:
                self._add_row(address, line, discriminator, file)
                discriminator = 0
            elif opcode == dw.LNS_SET_FILE:
                file = cursor.uleb()
            elif opcode == dw.LNS_NEGATE_STMT:
                continue
            elif opcode == dw.LNS_ADVANCE_PC:
                address += cursor.uleb() * header.instruction_length
            elif opcode == dw.LNS_CONST_ADD_PC:
                address += (
                    (_LAST_OPCODE - header.opcode_base) // header.line_range * header.instruction_length
                )
            elif opcode == dw.LNS_FIXED_ADVANCE_PC:
                address += cursor.u16()
            elif opcode == dw.LNS_EXTENDED:
                length = cursor.uleb()
                if length <= 0 or length > header.end - cursor.tell():
                    raise cursor.error("a line table instruction runs past the end of the table")
                after = cursor.tell() + length
                extended = cursor.u8()
                if extended == dw.LNE_SET_DISCRIMINATOR:
                    discriminator = cursor.uleb()
                    self.has_discriminators = self.has_discriminators or discriminator != 0
                elif extended == dw.LNE_SET_ADDRESS:
                    address = cursor.unsigned(min(length - 1, 8))
                elif extended == dw.LNE_END_SEQUENCE:
                    self._add_row(address, line, discriminator, file)
                    return True
                elif extended == dw.LNE_NVIDIA_INLINED_CALL:
                    self.inlined_calls[self.size] = (cursor.uleb(), cursor.uleb())
                cursor.seek(after)
            else:
                for _ in range(header.operand_counts[opcode - 1]):
                    cursor.uleb()
        return False

    def _add_row(self, address: i64, line: i64, discriminator: i64, file: i64) -> None:
        row = self.size
        if row == len(self.addresses):
            self._grow()
        self.addresses[row] = address
        self.lines[row] = line
        self.discriminators[row] = discriminator
        self.files[row] = file
        self.size = row + 1

    def _grow(self) -> None:
        self.addresses, self.lines = doubled(self.addresses), doubled(self.lines)
        self.discriminators, self.files = doubled(self.discriminators), doubled(self.files)
