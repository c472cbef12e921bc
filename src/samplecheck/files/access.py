"""Random access to the bytes of a target: a file, a part of one, or what a compressed one expands to."""

import io
import os
import stat
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, cast

from samplecheck.errors import SamplecheckError
from samplecheck.files.compression import decompressing, inflate_pieces
from samplecheck.files.kinds import HEAD_SIZE, FileKind, FileRole, identify, read_head
from samplecheck.files.runs import this_run

MAX_EXPANDED_SIZE = 32 << 30
MAX_EXPANSION = 2000
CHUNK_SIZE = 1 << 20

_MAX_OPEN = 64
_ZLIB_PIECE_SIZE = 1 << 16  # expands to about 64 MiB at most

PTX, CUBIN, AMDGPU = "ptx", "cubin", "amdgpu"
CONTAINERS = {FileKind.FATBIN: "fatbin", FileKind.OFFLOAD_BUNDLE: "offload-bundle"}
BUNDLE_SECTION = "__CLANG_OFFLOAD_BUNDLE__"

_SECTIONS = (".nv_fatbin", "__nv_relfatbin", ".hip_fatbin", ".llvm.offloading", BUNDLE_SECTION)
_MACHINE_AT = 18
_MACHINES = {b"\xbe\0": CUBIN, b"\xe0\0": AMDGPU}


class _Descriptor:
    """Reads with `pread`, since the pages of a mapped file would count toward the memory in use."""

    def __init__(self, number: int) -> None:
        self._number = number
        weakref.finalize(self, os.close, number)

    def __len__(self) -> int:
        return os.fstat(self._number).st_size

    def __getitem__(self, part: slice) -> bytes:
        return os.pread(self._number, part.stop - part.start, part.start)


_Store = bytes | _Descriptor


class OpenFiles:
    """Keeps only the latest files open, so thousands of targets need few descriptors and little space."""

    def __init__(self) -> None:
        self._kept = lru_cache(_MAX_OPEN)(lambda open_store: open_store())
        this_run().ending.callback(self._kept.cache_clear)

    def add(self, open_store: Callable[[], _Store]) -> Callable[[], _Store]:
        """Gives a function that returns the store, and opens it again if it has been dropped."""
        return partial(self._kept, open_store)


@dataclass(frozen=True, slots=True)
class TargetFile:
    path: str
    """For messages: `lib.a(member.o)`."""
    location: Path
    """The file on disk that it came from. Files that it names are looked for next to this."""
    size: int
    _open_files: OpenFiles
    _store: Callable[[], _Store]
    _start: int = 0

    def read(self, offset: int, length: int) -> bytes:
        """Fewer bytes than asked for at the end of the file."""
        end = min(offset + length, self.size)
        if not 0 <= offset < end:
            return b""
        try:
            return self._store()[self._start + offset : self._start + end]
        except OSError as error:
            raise unreadable(self.path, error) from None

    def head(self) -> bytes:
        return read_head(self.chunks(HEAD_SIZE))

    def kind(self) -> FileKind:
        return identify(self.head())

    def stream(self) -> IO[bytes]:
        """For libraries that want a file object."""
        return cast("IO[bytes]", _Stream(self))

    def chunks(self, size: int = CHUNK_SIZE) -> Iterator[bytes]:
        return (self.read(offset, size) for offset in range(0, self.size, size))

    def part(self, offset: int, size: int, path: str | None = None) -> "TargetFile":
        size = max(0, min(size, self.size - offset))
        return replace(self, path=path or self.path, size=size, _start=self._start + offset)

    def derive(self, produce: Callable[[], Iterable[bytes]]) -> "TargetFile":
        """A file of the chunks that `produce` gives. It is called now, and may be called again."""
        store = self._open_files.add(lambda: _spool(produce(), self.path))
        return replace(self, size=len(store()), _store=store, _start=0)

    def unwrapped(self) -> "TargetFile":
        """What is inside if the file is compressed, else the file itself."""
        kind = self.kind()
        return self.derive(lambda: self.expand(kind)) if kind.role is FileRole.WRAPPER else self

    def expand(self, kind: FileKind, chunk_size: int = CHUNK_SIZE) -> Iterator[bytes]:
        size = 0
        with decompressing(kind, self.stream(), self.path) as stream:
            while chunk := stream.read(chunk_size):
                size += len(chunk)
                self.check_expansion(size)
                yield chunk

    def inflate(self, size: int, error: Callable[[str], Exception]) -> Iterator[bytes]:
        return inflate_pieces(self.chunks(_ZLIB_PIECE_SIZE), size, error)

    def check_expansion(self, size: int) -> None:
        if size > min(MAX_EXPANDED_SIZE, MAX_EXPANSION * self.size + CHUNK_SIZE):
            raise SamplecheckError(
                f"the compressed data expands beyond the limit of {MAX_EXPANDED_SIZE >> 30} GiB "
                f"or {MAX_EXPANSION} times its size",
                remedy="if the file is intact, decompress it first",
                path=self.path,
            )


def open_file(path: str, open_files: OpenFiles | None = None) -> TargetFile:
    this_run().inputs.add(path)
    return open_candidate(path, open_files)


def spooled(path: str, chunks: Iterable[bytes]) -> TargetFile:
    """What a pipe gives, as a file that can be read twice."""

    def limited() -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            if (size := size + len(chunk)) > MAX_EXPANDED_SIZE:
                cause = f"the data exceeds {MAX_EXPANDED_SIZE >> 30} GiB, the limit for a pipe"
                raise SamplecheckError(cause, remedy="save it as a file and pass that", path=path)
            yield chunk

    return TargetFile(path, Path(path), 0, OpenFiles(), bytes).derive(limited)


def open_candidate(path: str, open_files: OpenFiles | None = None) -> TargetFile:
    """For a look at a file that may be no input at all, such as last time's report in a directory."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        raise SamplecheckError(
            "a target must be a regular file", remedy="save it to a file and pass that", path=path
        )
    open_files = open_files or OpenFiles()
    store = open_files.add(lambda: _Descriptor(os.open(path, os.O_RDONLY)))
    return TargetFile(path, Path(path), status.st_size, open_files, store)


def unreadable(path: str, error: Exception) -> SamplecheckError:
    cause = f"cannot read the file: {getattr(error, 'strerror', None) or error}"
    return SamplecheckError(cause, remedy="check the path and its permissions", path=path)


class _Stream(io.RawIOBase):
    def __init__(self, file: TargetFile) -> None:
        self._file = file
        self._position = 0

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._position, self._file.size if size < 0 else size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._file.size}[whence]
        self._position = origin + offset
        return self._position


def _spool(chunks: Iterable[bytes], path: str) -> _Store:
    """Small contents stay in memory. Others go to a temporary file that has no name."""
    rest = iter(chunks)
    head = bytearray()
    for chunk in rest:
        head += chunk
        if len(head) > CHUNK_SIZE:
            import tempfile

            try:
                with tempfile.TemporaryFile() as file:
                    file.write(head)
                    file.writelines(rest)
                    return _Descriptor(os.dup(file.fileno()))
            except OSError as error:
                raise SamplecheckError(
                    f"cannot expand the target into a temporary file: {error.strerror}",
                    remedy="set TMPDIR to a writable directory with free space",
                    path=path,
                ) from None
    return bytes(head)


def device_format(file: TargetFile) -> str | None:
    """None for a host's code, and for LLVM IR. Every check asks, so this loads none of the readers."""
    kind = file.kind()
    if kind is FileKind.ELF:
        return _MACHINES.get(file.read(_MACHINE_AT, 2))
    return PTX if kind is FileKind.PTX else CONTAINERS.get(kind)


def is_device_section(name: str) -> bool:
    return name.startswith(_SECTIONS)
