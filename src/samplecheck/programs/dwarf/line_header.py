"""The header of a line table: how its program is encoded, and its files."""

import posixpath
from functools import lru_cache
from typing import Final

from mypy_extensions import i64, mypyc_attr

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import decode_name
from samplecheck.model.targets import NO_FILE, SourceFile
from samplecheck.programs.dwarf import constants as dw
from samplecheck.programs.dwarf.entries import Value
from samplecheck.programs.dwarf.forms import Encoding, read_value
from samplecheck.programs.dwarf.units import DebugFile

MAX_FILES: Final = 1 << 20
_KEPT_FILES: Final = 4096


@mypyc_attr(acyclic=True)
class _Path:
    """A file or directory. Its name is fetched only if some function needs it."""

    def __init__(self) -> None:
        self.name = Value()
        self.directory: i64 = 0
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
        return _source_file(directory, path, self._compilation_directory)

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
def _source_file(directory: str, name: str, compilation_directory: str) -> SourceFile:
    """Units include the same headers."""
    return SourceFile(posixpath.normpath(posixpath.join(directory, name)), compilation_directory)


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
        paths.append(path)
    return paths
