"""The ways in which an ELF file can have code without usable debug information."""

import posixpath
import re

from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.targets import Compiler, Gap, Unit

_RUNTIME_SOURCE = re.compile(r"crt\w*\.c|(elf-)?init\.c|abi-note\.c|static-reloc\.c|atexit\.c|.*\.mod\.c")
_COMPILED_SOURCE = re.compile(r".*\.(c|cc|cp|cpp|cxx|c\+\+|C|cppm|cu|hip|m|mm|rs|[fF]\d*)")

_PROFILING_FLAGS = Compiler.CLANG.debug_flags
DIRECTIVES_ONLY = Gap(
    "line-directives-only",
    "`-gline-directives-only` leaves out where functions start and what was inlined",
    f"build with {_PROFILING_FLAGS}",
)
LINE_TABLES_ONLY = Gap(
    "line-tables-only",
    "`-gline-tables-only` alone leaves out where functions start and the linkage names of inlined ones",
    "add `-fdebug-info-for-profiling`",
)
GCC_BYTECODE = Gap(
    "gcc-lto-object",
    "an object from `gcc -flto` holds only bytecode, and no code yet",
    "pass the linked program, or compile with `-ffat-lto-objects`",
)
UNKNOWN_RELOCATIONS = Gap(
    "unknown-relocations",
    "their object file has relocations in an encoding that is not known",
    "pass the linked program",
)


def no_debug_info(compiler: Compiler) -> Gap:
    return Gap(
        "no-debug-info",
        "the targets have their code, but no debug information for it",
        f"build every source file with {compiler.debug_flags}",
    )


def is_runtime_function(name: str) -> bool:
    return name.startswith("__") or is_startup_function(name)


def undescribed_sources(source_files: list[str], units: list[Unit]) -> list[str]:
    """The compiled files that the symbol table names and the debug information does not."""
    described = {posixpath.basename(unit.name) for unit in units}
    return [
        path
        for path in dict.fromkeys(source_files)
        if (name := posixpath.basename(path)) not in described
        and _COMPILED_SOURCE.fullmatch(name)
        and not _RUNTIME_SOURCE.fullmatch(name)
    ]
