"""The units, names and function records of a coverage mapping, in versions 1 to 7."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

from samplecheck.errors import SamplecheckError
from samplecheck.files.compression import inflate
from samplecheck.files.cursor import Cursor
from samplecheck.model.coverage_mapping import Mapping
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import decode_name
from samplecheck.model.targets import SourceFile
from samplecheck.programs.coverage_mapping.containers import (
    FIRST_VERSION_WITH_COVFUN,
    FUNCTIONS,
    NAMES,
    UNITS,
    Sections,
    align,
)
from samplecheck.programs.coverage_mapping.scan import decode_mapping
from samplecheck.programs.elf.headers import rows

LATEST_VERSION = 7
MAX_EXPANDED_SIZE = 1 << 30

_FIRST_VERSION_WITH_DIRECTORY = 6
_NAME_SEPARATOR = "\x01"


class Record(NamedTuple):
    name: str
    hash: int
    data: bytes
    filenames: list[SourceFile]
    """One list for all the records of a unit."""

    def decode(self) -> Mapping:
        return decode_mapping(Cursor(self.data, f"coverage mapping of {self.name}"), self.filenames)


class Records:
    """One program can mix versions, so each unit has its own."""

    def __init__(self, sections: Sections) -> None:
        self._sections = sections
        self._allowance = MAX_EXPANDED_SIZE
        self._filenames: dict[int, list[SourceFile]] = {}
        self.versions: set[int] = set()
        self.every: list[Record] = []
        for cursor in self._entries(sections.units, UNITS):
            self._read_unit(cursor)
        for cursor in self._entries(sections.functions, FUNCTIONS):
            self._read_function(cursor)

    @cached_property
    def names(self) -> dict[int, str]:
        """By their hash. They include the functions that have counters but no regions."""
        names: dict[int, str] = {}
        for data in self._sections.names if self.versions != {1} else ():
            cursor = Cursor(data, NAMES)
            while cursor.remaining():
                # Linkers pad between the chunks, and a chunk is never empty.
                if size := cursor.uleb():
                    chunk = decode_name(self._expand(cursor, size))
                    names.update((name_hash(name), name) for name in chunk.split(_NAME_SEPARATOR))
        return names

    def counted(self) -> Iterator[tuple[str, int]]:
        """The name and hash of each function that has counters.

        The size of these records changes with every few releases, and nothing in the file states it.
        But each is aligned, and starts with the hash of its name and the hash of its code.
        """
        word = Struct(">Q" if self._sections.big_endian else "<Q")
        for data in self._sections.data:
            for (reference,), (hash,) in pairwise(rows(word, data)):
                if reference in self.names:
                    yield self.names[reference], hash

    def _entries(self, sections: list[bytes], name: str) -> Iterator[Cursor]:
        for data in sections:
            cursor = Cursor(data, name, self._sections.big_endian)
            while cursor.remaining():
                yield cursor
                align(cursor)

    def _read_unit(self, cursor: Cursor) -> None:
        count, filenames_size, mappings_size = cursor.u32(), cursor.u32(), cursor.u32()
        version = cursor.u32() + 1
        if version > LATEST_VERSION:
            raise SamplecheckError(
                f"the coverage mapping has version {version}, and samplecheck reads 1 to {LATEST_VERSION}",
                remedy="if a compiler newer than Clang 22 wrote it, update samplecheck; else build it again",
                path=self._sections.target.path,
                position=UNITS,
            )
        self.versions.add(version)
        heads = [self._read_head(cursor, version) for _ in range(count)]
        stored = cursor.take(filenames_size)
        filenames = self._read_filenames(Cursor(stored, f"file names in {UNITS}"), version)
        digest = hashlib.md5(stored, usedforsecurity=False).digest()
        self._filenames[int.from_bytes(digest[:8], "little")] = filenames
        mappings = Cursor(cursor.take(mappings_size), f"mappings in {UNITS}")
        self.every += (Record(name, hash, mappings.take(size), filenames) for name, size, hash in heads)

    def _read_function(self, cursor: Cursor) -> None:
        name, size, hash = self._read_head(cursor, FIRST_VERSION_WITH_COVFUN)
        filenames = self._filenames.get(unsigned(cursor.u64()))
        if filenames is None:
            raise cursor.error(f"the file names of {name} are in no unit")
        self.every.append(Record(name, hash, cursor.take(size), filenames))

    def _read_head(self, cursor: Cursor, version: int) -> tuple[str, int, int]:
        name = self._pointed_name(cursor) if version == 1 else self.names.get(unsigned(cursor.u64()))
        if not name:
            raise cursor.error(f"a function's name is not in {NAMES}")
        return name, cursor.u32(), unsigned(cursor.u64())

    def _pointed_name(self, cursor: Cursor) -> str | None:
        sections = self._sections
        if sections.names_address is None:
            raise SamplecheckError(
                "version 1 of the coverage mapping has no function names until it is linked",
                remedy="pass the linked program",
                path=sections.target.path,
            )
        start, size = cursor.unsigned(sections.pointer_size) - sections.names_address, cursor.u32()
        names = sections.names[0] if sections.names else b""
        return decode_name(names[start : start + size]) if 0 <= start <= len(names) - size else None

    def _read_filenames(self, cursor: Cursor, version: int) -> list[SourceFile]:
        count = unsigned(cursor.uleb())
        if not count:
            raise cursor.error("a unit names no file")
        if version >= FIRST_VERSION_WITH_COVFUN:
            cursor = Cursor(self._expand(cursor, cursor.uleb()), cursor.name)
        paths = [decode_name(cursor.take(cursor.uleb())) for _ in range(count)]
        if version < _FIRST_VERSION_WITH_DIRECTORY:
            return [SourceFile(path, "") for path in paths]
        return [SourceFile(paths[0], ""), *(SourceFile(path, paths[0]) for path in paths[1:])]

    def _expand(self, cursor: Cursor, size: int) -> bytes:
        stored_size = cursor.uleb()
        if not stored_size:
            return cursor.take(size)
        self._allowance -= unsigned(size)
        if self._allowance < 0:
            raise cursor.error(f"the names expand to more than the limit of {MAX_EXPANDED_SIZE >> 20} MiB")
        return inflate(cursor, stored_size, size)
