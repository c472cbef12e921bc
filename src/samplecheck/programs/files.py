"""Random access to the bytes of a target."""

import os
import stat
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.model.filekinds import HEAD_SIZE, Role, identify


class TargetFile:
    """Reads with `pread`, since the pages of a mapped file would count toward the memory in use.

    After `close`, the next read opens the file again. So thousands of targets need few descriptors.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor: int | None = None
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            raise self._unreadable(error) from None
        if not stat.S_ISREG(status.st_mode):
            raise SamplecheckError(
                "a target must be a regular file", remedy="save it to a file and pass that", path=path
            )
        self.size = status.st_size

    def read(self, offset: int, length: int) -> bytes:
        """Fewer bytes than asked for at the end of the file."""
        length = min(length, self.size - offset)
        if length <= 0:
            return b""
        try:
            if self._descriptor is None:
                self._descriptor = os.open(self.path, os.O_RDONLY)
            return os.pread(self._descriptor, length, offset)
        except OSError as error:
            raise self._unreadable(error) from None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def __del__(self) -> None:
        self.close()

    def _unreadable(self, error: OSError) -> SamplecheckError:
        return SamplecheckError(
            f"cannot read the target: {error.strerror}",
            remedy="check the path and its permissions",
            path=self.path,
        )


def target_files(path: str) -> list[TargetFile]:
    """The file itself, or the targets at any depth of a directory, in the order of their names."""
    if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
        return [TargetFile(path)]
    files = []
    for folder, subfolders, names in os.walk(path, onerror=_refuse_folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if Path(folder, name).is_file():
                file = TargetFile(str(Path(folder, name)))
                if identify(file.read(0, HEAD_SIZE)).role is Role.TARGET:
                    files.append(file)
                file.close()
    if not files:
        raise SamplecheckError(
            "the directory holds no ELF file and no LLVM IR", remedy="name the build's output", path=path
        )
    return files


def _refuse_folder(error: OSError) -> None:
    raise SamplecheckError(
        f"cannot list the directory: {error.strerror}", remedy="check its permissions", path=error.filename
    )
