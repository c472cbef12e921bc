"""Finds the files with code in what the user named: directories, archives and compressed files.

`ar` archives are read here, in their GNU, BSD and thin forms. arpy 2.4 drops members of thin archives,
misses a cut inside a member and never ends on a negative size.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import OpenFiles, TargetFile, open_candidate, open_file, unreadable
from samplecheck.files.kinds import HEAD_SIZE, FileKind, FileRole, identify, read_head
from samplecheck.files.runs import this_run
from samplecheck.model.tables import decode_name

MAX_CONTAINER_DEPTH = 8

_LIBTOOL_OUTPUT = ".libs"

_MAGIC_SIZE = 8
_HEADER_SIZE = 60
_HEADER = re.compile(rb"(?P<name>.{16}).{32}(?=.{10}`\n)(?P<size>\d+) *`\n", re.DOTALL)
_LONG_NAMES = b"//"
_INDEXES = (b"/", b"/SYM64/")
# An offset into the long names. In a thin archive, the offset of a member of that file may follow.
_GNU_NAME = re.compile(rb"/(\d+)(?::(\d+))?[ /]*")
# The length of the name, which comes before the content.
_BSD_NAME = re.compile(rb"#1/(\d+)")
_LONGEST_NAME = 4096


class Collector:
    def __init__(self, open_files: OpenFiles, further_kinds: tuple[FileKind, ...] = ()) -> None:
        """`further_kinds` are targets too, for the reader that asks."""
        self._open_files = open_files
        self._kinds = {*further_kinds, *(kind for kind in FileKind if kind.role is FileRole.TARGET)}

    def files(self, path: str) -> list[TargetFile]:
        """The file itself, or the targets at any depth below a directory."""
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            return [open_file(path, self._open_files)]
        found: dict[str, TargetFile] = {}
        for folder, subfolders, names in os.walk(path, onerror=_refuse_folder):
            subfolders[:] = sorted(name for name in subfolders if name[0] != "." or name == _LIBTOOL_OUTPUT)
            for entry in (Path(folder, name) for name in sorted(names)):
                if os.path.isfile(entry):  # noqa: PTH113
                    file = open_candidate(str(entry), self._open_files)
                    if _inner_kind(file) in self._kinds:
                        this_run().inputs.add(file.path)
                        found.setdefault(os.path.realpath(entry), file)
        return list(found.values())

    def leaves(self, file: TargetFile, advance: Callable[[float], None]) -> Iterator[TargetFile]:
        """The file out of its compression, or the members of an archive that are targets."""
        return self._leaves(file, advance, 0, set())

    def _leaves(
        self, file: TargetFile, advance: Callable[[float], None], depth: int, thin_archives: set[str]
    ) -> Iterator[TargetFile]:
        if depth > MAX_CONTAINER_DEPTH:
            raise SamplecheckError(
                f"archives and compression nest deeper than the limit of {MAX_CONTAINER_DEPTH}",
                remedy="unpack it and pass the files inside",
                path=file.path,
            )
        kind = file.kind()
        if kind.role is FileRole.WRAPPER:
            inner = _kind_inside(file, kind)
            if inner not in self._kinds and inner.role is not FileRole.WRAPPER:
                raise inner.refusal(file.path, FileRole.TARGET)
            yield from self._leaves(file.unwrapped(), advance, depth + 1, thin_archives)
        elif kind in (FileKind.ARCHIVE, FileKind.THIN_ARCHIVE):
            if kind is FileKind.THIN_ARCHIVE:
                # They can name each other in a cycle.
                if os.path.realpath(file.location) in thin_archives:
                    return
                thin_archives.add(os.path.realpath(file.location))
            done = 0
            for member in _members(file, self._open_files):
                if _inner_kind(member) in self._kinds:
                    yield from self._leaves(member, lambda _: None, depth + 1, thin_archives)
                done += member.size
                advance(min(done / file.size, 1))
        else:
            yield file


def kind_of(path: str) -> FileKind | None:
    """What a file is under its compression. None for a directory, and for a pipe, which reads only once."""
    try:
        is_regular = path != "-" and stat.S_ISREG(Path(path).stat().st_mode)
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    return _inner_kind(open_file(path)) if is_regular else None


def _inner_kind(file: TargetFile) -> FileKind:
    kind = file.kind()
    with suppress(SamplecheckError):
        return _kind_inside(file, kind) if kind.role is FileRole.WRAPPER else kind
    return kind


def _kind_inside(file: TargetFile, wrapper: FileKind) -> FileKind:
    return identify(read_head(file.expand(wrapper, HEAD_SIZE)))


def _refuse_folder(error: OSError) -> None:
    raise unreadable(error.filename, error)


def _members(archive: TargetFile, open_files: OpenFiles) -> Iterator[TargetFile]:
    is_thin = archive.kind() is FileKind.THIN_ARCHIVE
    long_names = archive.part(0, 0)
    offset = _MAGIC_SIZE
    while offset < archive.size:
        written, size = _header(archive, offset)
        if is_thin and written != _LONG_NAMES and written not in _INDEXES:
            yield _outside_member(archive, written, long_names, open_files)
            offset += _HEADER_SIZE
            continue
        content = _content(archive, offset, size)
        offset += _HEADER_SIZE + size + size % 2
        if written == _LONG_NAMES:
            long_names = content
        elif found := _BSD_NAME.fullmatch(written):
            length = int(found[1])
            name = decode_name(content.read(0, min(length, _LONGEST_NAME)).rstrip(b"\0"))
            yield content.part(length, size, f"{archive.path}({name})")
        elif written not in _INDEXES:
            yield content.part(0, size, f"{archive.path}({_name(written, long_names)})")


def _header(archive: TargetFile, offset: int) -> tuple[bytes, int]:
    found = _HEADER.fullmatch(archive.read(offset, _HEADER_SIZE))
    if not found:
        raise _damaged(archive, offset, "a member's header is cut off or damaged")
    return found["name"].rstrip(), int(found["size"])


def _content(archive: TargetFile, offset: int, size: int) -> TargetFile:
    content = archive.part(offset + _HEADER_SIZE, size)
    if content.size < size:
        raise _damaged(archive, offset, "the archive is cut off inside a member")
    return content


def _name(written: bytes, long_names: TargetFile) -> str:
    if found := _GNU_NAME.fullmatch(written):
        written = long_names.read(int(found[1]), _LONGEST_NAME).partition(b"\n")[0]
    return decode_name(written.removesuffix(b"/"))


def _outside_member(
    archive: TargetFile, written: bytes, long_names: TargetFile, open_files: OpenFiles
) -> TargetFile:
    name = _name(written, long_names)
    try:
        file = open_file(str(archive.location.parent / name), open_files)
    except SamplecheckError as error:
        raise SamplecheckError(
            f"the thin archive only names its member {name}: {error.cause}",
            remedy="keep the archive in its build tree, next to its object files",
            path=archive.path,
        ) from None
    found = _GNU_NAME.fullmatch(written)
    if found and found[2]:
        offset = int(found[2])
        return _content(file, offset, _header(file, offset)[1])
    return file


def _damaged(archive: TargetFile, offset: int, cause: str) -> SamplecheckError:
    return SamplecheckError(
        cause, remedy="copy or build the archive again", path=archive.path, position=f"offset {offset:#x}"
    )
