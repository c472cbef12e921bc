"""The tables and function bodies that LLVM's raw, compact and extbinary profiles share."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.model.location import OFFSET_MASK, pack
from samplecheck.model.profile import MAX_CONTEXT_FRAMES, MIXED_CONTEXTS, Profile, unsigned
from samplecheck.model.tables import ABSENT, decode_name
from samplecheck.profiles.limits import check_depth, table_size

_U32_MAX: Final = 0xFFFFFFFF


class LlvmScanner:
    """Takes a file's parts in the order of their dependence: names, contexts, functions, metadata."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.keyed_by_context = False
        self.has_vtables = False

        # The file's name table, as rows of the profile's.
        self._names: vec[i64] = vec[i64]()
        # The frames of all contexts in a row. Context i has those from start i to start i + 1.
        self._frame_names: vec[i64] = vec[i64]()
        self._frame_sites: vec[i64] = vec[i64]()
        self._context_starts: vec[i64] = vec[i64]([0])
        self._context_instances: vec[i64] = vec[i64]()

    def read_names(self, cursor: Cursor) -> None:
        names = vec[i64]()
        for _ in range(_size(cursor)):
            names = append(names, self._profile.names.add(decode_name(cursor.cstring())))
        self._names = names

    def read_hashes(self, cursor: Cursor, fixed_length: bool) -> None:
        self._profile.hashed_names = True
        names = vec[i64]()
        for _ in range(_size(cursor)):
            bits = cursor.u64() if fixed_length else cursor.uleb()
            names = append(names, self._profile.names.add(str(unsigned(bits))))
        self._names = names

    def read_contexts(self, cursor: Cursor) -> None:
        for _ in range(_size(cursor)):
            frames = _size(cursor)
            if not 0 < frames <= MAX_CONTEXT_FRAMES:
                raise cursor.error(f"a context has {frames} frames, not 1 to {MAX_CONTEXT_FRAMES}")
            for _frame in range(frames):
                self._frame_names = append(self._frame_names, self._name(cursor))
                offset = cursor.uleb() & OFFSET_MASK
                self._frame_sites = append(self._frame_sites, pack(offset, cursor.uleb()))
            self._context_starts = append(self._context_starts, len(self._frame_names))
            self._context_instances = append(self._context_instances, ABSENT)

    def read_functions(self, cursor: Cursor, end: i64) -> i64:
        """Return how many there are before offset `end`."""
        functions: i64 = 0
        while cursor.tell() < end:
            head = cursor.uleb()
            if self.keyed_by_context:
                row = self._add_context(cursor, head)
            else:
                name = self._name(cursor)
                row = self._profile.add_instance(ABSENT, 0, name, cursor.uleb(), head)
            self._read_body(cursor, row, 0)
            functions += 1
        return functions

    def read_metadata(self, cursor: Cursor, has_checksums: bool, has_attributes: bool) -> None:
        while cursor.remaining():
            if self.keyed_by_context:
                row = self._context_instances[self._context(cursor)]
            else:
                row = self._profile.find_top_level(self._name(cursor))
            self._read_instance_metadata(cursor, row, has_checksums, has_attributes, 0)

    def _add_context(self, cursor: Cursor, head: i64) -> i64:
        context = self._context(cursor)
        if self._context_instances[context] != ABSENT:
            # No writer repeats one, and each repetition would cost a walk over all its frames.
            raise cursor.error("a context has two bodies")
        start = self._context_starts[context]
        end = self._context_starts[context + 1]
        total = cursor.uleb()
        row = self._profile.add_context(
            self._frame_names[start:end], self._frame_sites[start:end], total, head
        )
        self._context_instances[context] = row
        return row

    def _read_body(self, cursor: Cursor, row: i64, depth: i64) -> None:
        check_depth(cursor, depth)
        profile = self._profile
        for _ in range(_size(cursor)):
            location = _location(cursor, OFFSET_MASK)
            record = profile.add_record(row, location, cursor.uleb())
            for _target in range(_size(cursor)):
                name = self._name(cursor)
                profile.add_target(record, name, cursor.uleb())

        for _ in range(_size(cursor)):
            site = _location(cursor, _U32_MAX)
            name = self._name(cursor)
            if self.keyed_by_context and MIXED_CONTEXTS not in profile.omissions:
                profile.omissions.append(MIXED_CONTEXTS)
            self._read_body(cursor, profile.add_instance(row, site, name, cursor.uleb(), 0), depth + 1)

        if self.has_vtables:
            for _ in range(_size(cursor)):
                location = _location(cursor, _U32_MAX)
                for _vtable in range(_size(cursor)):
                    name = self._name(cursor)
                    profile.add_vtable(row, location, name, cursor.uleb())

    def _read_instance_metadata(
        self, cursor: Cursor, row: i64, has_checksums: bool, has_attributes: bool, depth: i64
    ) -> None:
        """`row` is `ABSENT` for a function that has metadata and no body."""
        check_depth(cursor, depth)
        profile = self._profile
        checksum = cursor.uleb() if has_checksums else 0
        attributes = cursor.uleb() if has_attributes else 0
        if row != ABSENT:
            profile.instance_checksum[row] = checksum
            profile.instance_attributes[row] = attributes
        if self.keyed_by_context:
            return
        for _ in range(_size(cursor)):
            site = _location(cursor, _U32_MAX)
            name = self._name(cursor)
            callee = profile.find_instance(row, site, name) if row != ABSENT else row
            self._read_instance_metadata(cursor, callee, has_checksums, has_attributes, depth + 1)

    def _name(self, cursor: Cursor) -> i64:
        return self._names[table_index(cursor, cursor.uleb(), len(self._names), "name")]

    def _context(self, cursor: Cursor) -> i64:
        return table_index(cursor, cursor.uleb(), len(self._context_instances), "context")


def table_index(cursor: Cursor, index: i64, size: i64, entry: str) -> i64:
    if index < 0 or index >= size:
        raise cursor.error(f"{entry} {unsigned(index)} is not among the {size} of the {entry} table")
    return index


def _size(cursor: Cursor) -> i64:
    return table_size(cursor, cursor.uleb(), 1)


def _location(cursor: Cursor, largest_offset: i64) -> i64:
    offset = cursor.uleb()
    if offset < 0 or offset > largest_offset:
        raise cursor.error(f"line offset {unsigned(offset)} is out of range")
    return pack(offset, cursor.uleb())
