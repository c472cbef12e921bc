"""Line tables: the header with its files, and the program that leads from addresses to lines."""

import posixpath
from functools import lru_cache
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import ABSENT, decode_name, doubled, last_at_or_below
from samplecheck.model.targets import NO_FILE, SourceFile, source_file
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.abbreviations import Value
from samplecheck.programs.dwarf.forms import Encoding, read_value
from samplecheck.programs.dwarf.units import CodeRanges, DebugFile

MAX_FILES: Final = 1 << 20
_KEPT_FILES: Final = 4096
_MD5_SIZE: Final = 16

_LAST_OPCODE: Final = 255
_ABOVE: Final = 1 << 32
_USUAL_BYTES_PER_ROW: Final = 4
_MOST_ROOM: Final = 1 << 20


@mypyc_attr(acyclic=True)
class _Path:
    """A file or directory. Its name is fetched only if some function needs it."""

    def __init__(self) -> None:
        self.name = Value()
        self.directory: i64 = 0
        self.checksum_at: i64 = ABSENT
        self.resolved: SourceFile | None = None


class LineHeader:
    def __init__(self, file: DebugFile, offset: i64, compilation_directory: str) -> None:
        cursor = file.line
        cursor.seek(offset)
        encoding = Encoding(cursor)
        encoding.check_version(cursor)
        if encoding.version >= 5:
            encoding.read_address_size(cursor)
            cursor.skip(1)  # segment_selector_size
        header_length = cursor.unsigned(encoding.offset_size)
        if header_length < 0 or header_length > encoding.end - cursor.tell():
            raise cursor.error("a line table's header is longer than the table")
        self.program_start: i64 = cursor.tell() + header_length
        self.end: i64 = encoding.end
        self.instruction_length: i64 = cursor.u8()
        if encoding.version >= 4:
            cursor.skip(1)  # maximum_operations_per_instruction
        cursor.skip(1)  # default_is_stmt
        line_base = cursor.u8()
        self.line_base: i64 = line_base if line_base < 0x80 else line_base - 0x100
        self.line_range: i64 = cursor.u8()
        self.opcode_base: i64 = cursor.u8()
        if self.line_range == 0 or self.opcode_base == 0:
            raise cursor.error("a line table's line range or opcode base is 0")
        self.operand_counts = cursor.take(self.opcode_base - 1)

        self.cursor: Cursor = cursor
        self._file = file
        if encoding.version >= 5:
            self._directories = _read_described_paths(cursor, encoding)
            self._files = _read_described_paths(cursor, encoding)
        else:
            self._directories = _read_listed_paths(cursor, False)
            self._files = _read_listed_paths(cursor, True)
        self._compilation_directory = compilation_directory
        if not compilation_directory and self._directories:
            self._compilation_directory = self._text(self._directories[0].name)

    def source_file(self, index: i64) -> SourceFile:
        if not 0 <= index < len(self._files):
            return NO_FILE
        entry = self._files[index]
        if entry.resolved is None:
            try:
                entry.resolved = self._resolve(entry)
            except MalformedError:
                entry.resolved = NO_FILE  # no result depends on a file's name
        return entry.resolved

    def main_file(self) -> SourceFile:
        """Up to DWARF 4 it is only the first file with code."""
        return self.source_file(0 if self._files and self._files[0].name.form else 1)

    def _resolve(self, entry: _Path) -> SourceFile:
        path = self._text(entry.name)
        if not path:
            return NO_FILE
        # Directory 0 is the compilation directory, which is kept apart.
        has_directory = 0 < entry.directory < len(self._directories)
        directory = self._text(self._directories[entry.directory].name) if has_directory else ""
        checksum = ""
        if entry.checksum_at != ABSENT:
            self._file.line.seek(entry.checksum_at)
            checksum = self._file.line.take(_MD5_SIZE).hex()
        return _source_file(directory, path, self._compilation_directory, checksum)

    def _text(self, value: Value) -> str:
        if value.form == dw.FORM_STRING:
            cursor = self._file.line
        elif value.form == dw.FORM_LINE_STRP:
            cursor = self._file.line_strings
        elif value.form == dw.FORM_STRP:
            cursor = self._file.strings
        else:
            return ""
        cursor.seek(value.number)
        return decode_name(cursor.cstring())


@lru_cache(maxsize=_KEPT_FILES)
def _source_file(directory: str, name: str, compilation_directory: str, checksum: str) -> SourceFile:
    """Units include the same headers."""
    return source_file(posixpath.normpath(posixpath.join(directory, name)), compilation_directory, checksum)


def _read_listed_paths(cursor: Cursor, are_files: bool) -> list[_Path]:
    """Up to DWARF 4: names until an empty one, numbered from 1."""
    paths = [_Path()]
    while True:
        path = _Path()
        path.name.set(dw.FORM_STRING, cursor.tell())
        if not cursor.cstring():
            return paths
        if are_files:
            path.directory = cursor.uleb()
            cursor.uleb()  # modification time
            cursor.uleb()  # size
        paths.append(path)


def _read_described_paths(cursor: Cursor, encoding: Encoding) -> list[_Path]:
    """DWARF 5: a description of the fields, then the entries, numbered from 0."""
    fields: list[tuple[i64, i64, i64]] = []
    for _ in range(cursor.u8()):
        content = cursor.uleb()
        form = cursor.uleb()
        fields.append((content, form, encoding.width(form)))
    count = cursor.uleb()
    if count < 0 or count > min(encoding.end - cursor.tell(), MAX_FILES):
        raise cursor.error(f"a line table lists more files than it has room for, or than {MAX_FILES}")
    paths: list[_Path] = []
    for _ in range(count):
        path = _Path()
        for content, form, width in fields:
            number = read_value(cursor, form, width)
            if content == dw.LNCT_PATH:
                path.name.set(form, number)
            elif content == dw.LNCT_DIRECTORY_INDEX:
                path.directory = number
            elif content == dw.LNCT_MD5 and width == _MD5_SIZE:
                path.checksum_at = cursor.tell() - _MD5_SIZE
        paths.append(path)
    return paths


class LineRows:
    """All rows of one line table. The last row of a sequence only marks its end."""

    def __init__(self, header: LineHeader | None, code: CodeRanges) -> None:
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
        if header is not None:
            self._run(header, code)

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

    def _run(self, header: LineHeader, code: CodeRanges) -> None:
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
