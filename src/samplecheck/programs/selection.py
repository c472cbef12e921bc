"""Which of the code below one path is read: the host's, or that of one device."""

from contextlib import suppress
from typing import TYPE_CHECKING

from samplecheck.errors import MalformedError
from samplecheck.files.access import TargetFile
from samplecheck.files.devices import device_format
from samplecheck.files.kinds import FileKind

if TYPE_CHECKING:
    from samplecheck.programs.device.containers import Image

_SYNONYMS = {"arm64": "aarch64", "amd64": "x86_64", "x86-64": "x86_64", "i386": "386"}


class ArchitectureFilter:
    """A kernel and its launch stub on the host have one name, so the two are never pooled unasked."""

    def __init__(self, path: str, arch: str | None) -> None:
        self._path = path
        self._arch = arch
        self._hosts: set[str] = set()
        self._holders: list[TargetFile] = []
        self.has_device_files = False

    def is_host_code(self, file: TargetFile) -> bool:
        """Whether to read the file as it is. It is also noted as a place to look for device code."""
        if device_format(file):
            self.has_device_files = True
            self._holders.append(file)
            return False
        if file.kind() is not FileKind.ELF:
            return True
        self._holders.append(file)
        if self._arch is None:
            return True
        from samplecheck.programs.elf.headers import ElfHeader

        with suppress(MalformedError):  # the reader will report it
            architecture = ElfHeader(file).architecture
            self._hosts.add(architecture)
            return architecture == _SYNONYMS.get(self._arch, self._arch)
        return True

    def every_image(self) -> list["Image"]:
        from samplecheck.programs.device.images import images_of

        return [image for file in self._holders for image in images_of(file)]

    def chosen_images(self) -> list["Image"]:
        """For a path that has no host code to read."""
        if not self._holders:
            return []
        from samplecheck.programs.device.images import choose

        return choose(self.every_image(), self._arch, self._hosts, self._path)
