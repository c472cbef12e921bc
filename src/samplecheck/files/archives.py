"""The members of `ar` archives: GNU, BSD and thin.

arpy 2.4 drops members of thin archives, misses a cut inside a member and never ends on a negative size.
"""

import re
from collections.abc import Iterator

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import OpenFiles, TargetFile, open_file
from samplecheck.files.kinds import FileKind
from samplecheck.model.tables import decode_name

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


def members(archive: TargetFile, open_files: OpenFiles) -> Iterator[TargetFile]:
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
