"""The names of GPU architectures, and what the debug information of NVIDIA's device code lacks."""

import re

from samplecheck.model.targets import Gap

_NVIDIA = re.compile(r"(?:sm|compute)_(\d+)[af]?")

CHOOSE_DEVICE = "for a profile of GPU code, choose its architecture with --arch; `inspect` lists them"

NO_LINES = Gap(
    "no-debug-info",
    "the device code has no line information: debug flags for the host do not apply to it",
    "compile with `-lineinfo` or `-G` (nvcc, whose `-g` is for the host alone), or with "
    "`-gline-directives-only` or `-g --cuda-noopt-device-debug` (Clang)",
)
DIRECTIVES_ONLY = Gap(
    "device-line-directives",
    "the device code has only line directives, to which Clang lowers `-g` when it optimises: "
    "start lines are estimated, and only nvcc names inlined functions",
    "compile with `-g --cuda-noopt-device-debug` (Clang) or `-G` (nvcc), or check the device's LLVM IR",
)
LINE_TABLES_ONLY = Gap(
    "line-tables-only",
    "`-gline-tables-only` leaves out where functions start and the linkage names of inlined ones",
    "compile the device code with `-g` in its place",
)
NO_DISCRIMINATORS = Gap(
    "no-discriminators",
    "NVIDIA device code has no discriminators, so records are matched by line alone",
    "for an exact check, pass the device's LLVM IR, built with `-Xclang -fdebug-info-for-profiling`",
)


def is_nvidia(architecture: str) -> bool:
    """A cubin is for `sm_N`, PTX for `compute_N`, and IR for `nvptx64`."""
    return architecture.startswith(("sm_", "compute_", "nvptx"))


def is_device(architecture: str) -> bool:
    return is_nvidia(architecture) or architecture.startswith(("gfx", "amdgcn", "amdgpu"))


def processor(architecture: str) -> str:
    """Without its features: `sm_90a` is `sm_90`, and `gfx90a:xnack+` is `gfx90a`."""
    found = _NVIDIA.fullmatch(architecture)
    return architecture[: found.end(1)] if found else architecture.partition(":")[0]
