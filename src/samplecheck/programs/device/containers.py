"""Finds the device images in any file, and chooses an architecture.

They can be in fat binaries, in offload bundles and in the sections of a host file.
"""

import re
import struct
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import (
    AMDGPU,
    BUNDLE_SECTION,
    CUBIN,
    PTX,
    TargetFile,
    device_format,
    is_device_section,
)
from samplecheck.files.kinds import FileKind
from samplecheck.model.devices import processor
from samplecheck.model.tables import decode_name
from samplecheck.programs.device.cubin import architecture_of_cubin
from samplecheck.programs.device.ptx import architecture_of_ptx
from samplecheck.programs.elf.container import DAMAGED_REMEDY, ElfImage

_FATBIN_MAGIC = b"\x50\xed\x55\xba"
_FATBIN = struct.Struct("<4x2xHQ")  # sizes of the header and of the entries
# Kind, header size, padded size, compressed size, architecture, flags, expanded size.
_FATBIN_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_FATBIN_PREFIXES = {1: "compute", 2: "sm"}
_FATBIN_LZ4 = 0x2000
_FATBIN_ZSTD = 0x8000

_BUNDLE_MAGIC = BUNDLE_SECTION.encode()
_BUNDLE = struct.Struct("<24xQ")  # number of entries
_BUNDLE_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the id
_BUNDLE_ARCHITECTURE = re.compile(r"-((?:gfx|sm_)[\w:+-]+)$")

_COMPRESSED_MAGIC = b"CCOB"
_COMPRESSED = struct.Struct("<4xHH")  # version, method
_COMPRESSED_SIZES = {2: struct.Struct("<8xII8x"), 3: struct.Struct("<8xQQ8x")}  # stored, expanded
_ZLIB, _ZSTD = 0, 1

_OFFLOAD_MAGIC = b"\x10\xff\x10\xad"
_OFFLOAD = struct.Struct("<4xIQQ8x")  # version, size, offset of the entry
_OFFLOAD_ENTRY = struct.Struct("<8xQQQQ")  # offset and number of the strings, offset and size of the image
_OFFLOAD_STRING = struct.Struct("<QQ")  # offsets of the key and of the value

_LONGEST_ID = 256
_MOST_STRINGS = 64
_PADDING_PIECE = 4096
_OTHER_FORM = "pass the device code by itself: PTX, a cubin, an AMDGPU code object or LLVM IR"

# In the metadata note. The next byte is MessagePack's, and no letter.
_AMDGPU_TARGET = re.compile(rb"amdgcn-amd-\w+--(gfx[\w:+-]+)")


class Image(NamedTuple):
    """The code of one module for one architecture."""

    architecture: str
    load: Callable[[], TargetFile]
    """Only the images that are chosen get expanded."""


def _embedded_images(file: TargetFile) -> Iterator[Image]:
    """`file` is a host's ELF file."""
    for header in ElfImage(file).headers:
        if header.name.startswith(BUNDLE_SECTION):
            yield from _bundled(header.name, file.part(header.offset, header.size))
        elif is_device_section(header.name) and header.is_stored:
            yield from _contained_images(file.part(header.offset, header.size, f"{file.path}({header.name})"))


def _contained_images(file: TargetFile, may_be_compressed: bool = True) -> Iterator[Image]:
    """A linker puts the containers of its inputs one after another, with zeros between them."""
    offset = 0
    while offset < file.size:
        head = file.read(offset, _PADDING_PIECE)
        rest = file.part(offset, file.size)
        if not head:
            raise _damaged(file, offset, "the file is cut off")
        if head.startswith(b"\0"):
            offset += len(head) - len(head.lstrip(b"\0"))
        elif head.startswith(_FATBIN_MAGIC):
            offset += yield from _fatbin(rest)
        elif head.startswith(_BUNDLE_MAGIC):
            offset += yield from _bundle(rest)
        elif head.startswith(_COMPRESSED_MAGIC) and may_be_compressed:
            offset += yield from _compressed_bundle(rest)
        elif head.startswith(_OFFLOAD_MAGIC):
            offset += yield from _offload_binary(rest)
        else:
            raise _damaged(file, offset, "neither a fat binary nor an offload bundle starts here")


# Each reader of a container gives its images, and then returns its size.
_Reading = Generator[Image, None, int]


def _fatbin(file: TargetFile) -> _Reading:
    offset, size = _record(file, 0, _FATBIN)
    file = _part(file, 0, max(offset + size, _FATBIN.size))
    while offset < file.size:
        kind, header_size, padded, packed, number, flags, expanded = _record(file, offset, _FATBIN_ENTRY)
        if header_size < _FATBIN_ENTRY.size or packed > padded:
            raise _damaged(file, offset, "the sizes of an entry do not fit together")
        stored = _part(file, offset + header_size, padded)
        if kind in _FATBIN_PREFIXES:
            architecture = f"{_FATBIN_PREFIXES[kind]}_{number}"
            image = stored.part(0, packed or padded, f"{file.path}({architecture})")
            yield Image(architecture, partial(_fatbin_image, image, flags, expanded if packed else None))
        offset += header_size + padded
    return file.size


def _fatbin_image(stored: TargetFile, flags: int, size: int | None) -> TargetFile:
    if size is None:
        return stored
    if flags & _FATBIN_ZSTD:
        return _expanded(stored, size, lambda: stored.expand(FileKind.ZSTD))
    if flags & _FATBIN_LZ4:
        return _expanded(stored, size, lambda: [_from_lz4(stored, size)])
    raise SamplecheckError(
        f"the image is compressed in an unknown way (flags {flags:#x})",
        remedy="build with nvcc's `--no-compress`, or extract it with `cuobjdump -xelf all`",
        path=stored.path,
    )


def _bundle(file: TargetFile) -> _Reading:
    (count,) = _record(file, 0, _BUNDLE)
    end = offset = _BUNDLE.size
    for _ in range(count):
        start, size, length = _record(file, offset, _BUNDLE_ENTRY)
        name = _part(file, offset + _BUNDLE_ENTRY.size, length).read(0, _LONGEST_ID)
        offset += _BUNDLE_ENTRY.size + length
        yield from _bundled(decode_name(name), _part(file, start, size))
        end = max(end, offset, start + size)
    return end


def _bundled(name: str, image: TargetFile) -> Iterator[Image]:
    """`name` is like `hipv4-amdgcn-amd-amdhsa--gfx90a`. The host's entry, and SPIR-V, name no processor."""
    if image.size and (found := _BUNDLE_ARCHITECTURE.search(name)):
        yield Image(found[1], lambda: image.part(0, image.size, f"{image.path}({found[1]})"))


def _compressed_bundle(file: TargetFile) -> _Reading:
    version, method = _record(file, 0, _COMPRESSED)
    if version not in _COMPRESSED_SIZES or method not in (_ZLIB, _ZSTD):
        raise SamplecheckError(
            f"the bundle is compressed in an unknown way (version {version}, method {method})",
            remedy="build without `--offload-compress`, or unpack it with `clang-offload-bundler`",
            path=file.path,
        )
    layout = _COMPRESSED_SIZES[version]
    total, size = _record(file, 0, layout)
    stored = _part(file, layout.size, total - layout.size)
    inflate = partial(stored.inflate, size, partial(_damaged, stored, 0))
    chunks = partial(stored.expand, FileKind.ZSTD) if method == _ZSTD else inflate
    yield from _contained_images(_expanded(stored, size, chunks), may_be_compressed=False)
    return int(total)


def _offload_binary(file: TargetFile) -> _Reading:
    version, size, entry = _record(file, 0, _OFFLOAD)
    if version != 1:
        raise SamplecheckError(
            f"version {version} of LLVM's offload binaries is not known", remedy=_OTHER_FORM, path=file.path
        )
    file = _part(file, 0, size)
    strings, count, start, length = _record(file, entry, _OFFLOAD_ENTRY)
    pairs = [
        _record(file, strings + index * _OFFLOAD_STRING.size, _OFFLOAD_STRING)
        for index in range(min(count, _MOST_STRINGS))
    ]
    facts = {_string(file, key): _string(file, value) for key, value in pairs}
    yield from _bundled(f"-{facts.get('arch')}", _part(file, start, length))
    return file.size


def _expanded(stored: TargetFile, size: int, chunks: Callable[[], Iterable[bytes]]) -> TargetFile:
    stored.check_expansion(size)
    file = stored.derive(chunks)
    if file.size != size:
        raise _damaged(stored, 0, f"the data expands to {file.size} bytes, where its header says {size}")
    return file


def _from_lz4(stored: TargetFile, size: int) -> bytes:
    import lz4.block

    try:
        return bytes(lz4.block.decompress(stored.read(0, stored.size), uncompressed_size=size))
    except (lz4.block.LZ4BlockError, OverflowError, ValueError):
        raise _damaged(stored, 0, "the LZ4 data is damaged") from None


def _string(file: TargetFile, offset: int) -> str:
    return decode_name(file.read(offset, _LONGEST_ID).partition(b"\0")[0])


def _record(file: TargetFile, offset: int, layout: struct.Struct) -> tuple[Any, ...]:
    return layout.unpack(_part(file, offset, layout.size).read(0, layout.size))


def _part(file: TargetFile, offset: int, size: int) -> TargetFile:
    if size < 0 or offset + size > file.size:
        raise _damaged(file, offset, "the container of device code is cut off, or a size in it is wrong")
    return file.part(offset, size)


def _damaged(file: TargetFile, offset: int, cause: str) -> SamplecheckError:
    return SamplecheckError(cause, remedy=DAMAGED_REMEDY, path=file.path, position=f"offset {offset:#x}")


def images_of(file: TargetFile) -> list[Image]:
    """The file itself if it is device code, else what it holds."""
    format = device_format(file)
    if format == PTX:
        return [Image(architecture_of_ptx(file), lambda: file)]
    if format == CUBIN:
        return [Image(architecture_of_cubin(file), lambda: file)]
    if format == AMDGPU:
        found = _AMDGPU_TARGET.search(ElfImage(file).data(".note"))
        return [Image(found[1].decode() if found else "amdgpu", lambda: file)]
    return list(_embedded_images(file) if file.kind() is FileKind.ELF else _contained_images(file))


def choose(images: list[Image], wanted: str | None, hosts: Iterable[str], path: str) -> list[Image]:
    """Those for one architecture. `sm_N` is the cubin if there is one, and else the PTX."""
    present = sorted({image.architecture for image in images})
    if wanted is None:
        processors = {processor(name).replace("compute_", "sm_") for name in present}
        if len(processors) != 1:
            raise _no_choice("it holds device code for several architectures", present, path)
        (wanted,) = processors
    for names in (
        {wanted}.intersection(present),
        {name for name in present if processor(name) == processor(wanted)},
        {name for name in present if processor(name) == processor(wanted).replace("sm_", "compute_")},
    ):
        if names:
            return [image for image in images if image.architecture in names]
    raise _no_choice(f"it holds no code for {wanted}", [*sorted(set(hosts)), *present], path)


def _no_choice(cause: str, present: list[str], path: str) -> SamplecheckError:
    if not present:
        remedy = "pass PTX, cubins, AMDGPU code objects or LLVM IR; SPIR-V and NVIDIA's LTO IR are not read"
        return SamplecheckError("it holds no device code that samplecheck reads", remedy=remedy, path=path)
    return SamplecheckError(cause, remedy=f"choose with --arch: {', '.join(present)}", path=path)
