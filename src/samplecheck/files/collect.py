"""Finds the files with code in what the user named: directories, archives and compressed files."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import OpenFiles, TargetFile, open_candidate, open_file, unreadable
from samplecheck.files.archives import members
from samplecheck.files.kinds import HEAD_SIZE, FileKind, FileRole, identify, read_head
from samplecheck.files.runs import this_run

MAX_CONTAINER_DEPTH = 8

_LIBTOOL_OUTPUT = ".libs"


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
            for member in members(file, self._open_files):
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
    if kind.role is FileRole.WRAPPER:
        with suppress(SamplecheckError):
            return _kind_inside(file, kind)
    return kind


def _kind_inside(file: TargetFile, wrapper: FileKind) -> FileKind:
    return identify(read_head(file.expand(wrapper, HEAD_SIZE)))


def _refuse_folder(error: OSError) -> None:
    raise unreadable(error.filename, error)
