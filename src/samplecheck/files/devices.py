"""Tells device code from the host's. Every check asks, so this loads none of the readers."""

from samplecheck.files.access import TargetFile
from samplecheck.files.kinds import FileKind

PTX, CUBIN, AMDGPU = "ptx", "cubin", "amdgpu"
CONTAINERS = {FileKind.FATBIN: "fatbin", FileKind.OFFLOAD_BUNDLE: "offload-bundle"}
BUNDLE_SECTION = "__CLANG_OFFLOAD_BUNDLE__"

_SECTIONS = (".nv_fatbin", "__nv_relfatbin", ".hip_fatbin", ".llvm.offloading", BUNDLE_SECTION)
_MACHINE_AT = 18
_MACHINES = {b"\xbe\0": CUBIN, b"\xe0\0": AMDGPU}


def device_format(file: TargetFile) -> str | None:
    """None for a host's code, and for LLVM IR."""
    kind = file.kind()
    if kind is FileKind.ELF:
        return _MACHINES.get(file.read(_MACHINE_AT, 2))
    return PTX if kind is FileKind.PTX else CONTAINERS.get(kind)


def is_device_section(name: str) -> bool:
    return name.startswith(_SECTIONS)
