"""Compressed sections: zlib or zstd after an ELF compression header, and the older `.zdebug` form."""

import struct
from collections.abc import Iterator
from functools import partial

from elftools.elf.constants import SH_FLAGS

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.access import TargetFile
from samplecheck.files.kinds import FileKind
from samplecheck.programs.elf.headers import ElfHeader, SectionHeader

_ZLIB, _ZSTD = 1, 2
_ZDEBUG_HEADER = struct.Struct(">4sQ")


def expanded(stored: TargetFile, section: SectionHeader, elf: ElfHeader) -> TargetFile:
    """The section's contents, given the bytes that the file stores for it."""
    if section.flags & SH_FLAGS.SHF_COMPRESSED:
        layout = elf.layout("I4xQ8x" if elf.is_64_bit else "II4x")
    elif section.name.startswith(".zdebug") and stored.read(0, 4) == b"ZLIB":
        layout = _ZDEBUG_HEADER
    else:
        return stored
    if stored.size < layout.size:
        raise MalformedError("the compression header is cut off", section.name)
    method, size = layout.unpack(stored.read(0, layout.size))
    if method not in (_ZLIB, _ZSTD, b"ZLIB"):
        raise MalformedError(f"compression method {method} is neither zlib nor zstd", section.name)
    data = stored.part(layout.size, stored.size)
    damaged = partial(MalformedError, position=section.name)

    def produce() -> Iterator[bytes]:
        left = size
        try:
            data.check_expansion(size)
            for chunk in data.expand(FileKind.ZSTD) if method == _ZSTD else data.inflate(size, damaged):
                left -= len(chunk)
                if left < 0:
                    break
                yield chunk
        except SamplecheckError as error:
            error.position = section.name
            raise
        if left:
            raise damaged(f"the data does not expand to the stated {size} bytes")

    return stored.derive(produce)
