"""Lists the device code in any file, and chooses an architecture."""

import re
from collections.abc import Iterable

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import TargetFile
from samplecheck.files.devices import AMDGPU, CUBIN, PTX, device_format
from samplecheck.files.kinds import FileKind
from samplecheck.model.devices import processor
from samplecheck.programs.device.containers import Image, contained_images, embedded_images
from samplecheck.programs.device.cubin import architecture_of_cubin
from samplecheck.programs.device.ptx import architecture_of_ptx
from samplecheck.programs.elf.container import ElfImage

# In the metadata note. The next byte is MessagePack's, and no letter.
_AMDGPU_TARGET = re.compile(rb"amdgcn-amd-\w+--(gfx[\w:+-]+)")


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
    return list(embedded_images(file) if file.kind() is FileKind.ELF else contained_images(file))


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
