"""Turns bitcode into text. LLVM does it, in another process, because it may crash on damaged input."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from samplecheck.errors import SamplecheckError

TIMEOUT_SECONDS = 300

_WITH_LLVMLITE = """
import sys, llvmlite.binding as llvm
try:
    module = llvm.parse_bitcode(sys.stdin.buffer.read())
except RuntimeError as error:
    sys.exit(" ".join(str(error).split()))
sys.stdout.buffer.write(str(module).encode())
"""
_NEXT_MODULE = b"\n; ModuleID = "
_INSTALL = "install llvmlite, put the compiler's own `llvm-dis` on PATH, or pass text IR (`-S`)"


def disassemble(bitcode: bytes, path: str) -> bytes:
    """A reader that is older than the compiler refuses the file, so each one gets its turn."""
    failures = []
    for name, command in _disassemblers().items():
        text, failure = _run(command, bitcode)
        if text and not failure:
            # A split ThinLTO unit has two modules. The first has the code.
            return text.partition(_NEXT_MODULE)[0] + b"\n"
        failures.append(f"{name}: {failure or 'no module in the file'}")
    if not failures:
        raise SamplecheckError("reading bitcode needs llvmlite or llvm-dis", remedy=_INSTALL, path=path)
    raise SamplecheckError(
        f"the bitcode is damaged, or newer than its reader ({failures[0]})",
        remedy=f"generate it again; if it is intact, {_INSTALL}",
        path=path,
    )


def _disassemblers() -> dict[str, list[str]]:
    """Commands that read standard input and write standard output."""
    commands = {"llvmlite": [sys.executable, "-P", "-c", _WITH_LLVMLITE]} if find_spec("llvmlite") else {}
    versions = [
        int(found[1])
        for folder in os.get_exec_path()
        for file in Path(folder).glob("llvm-dis-*")
        if (found := re.fullmatch(r"llvm-dis-(\d+)", file.name))
    ]
    for name in [*(f"llvm-dis-{version}" for version in sorted(versions)[-1:]), "llvm-dis"]:
        if executable := shutil.which(name):
            commands[name] = [executable]
    return commands


def _run(command: list[str], bitcode: bytes) -> tuple[bytes, str | None]:
    """The output, and why the command failed if it did."""
    try:
        done = subprocess.run(command, input=bitcode, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return b"", f"no answer in {TIMEOUT_SECONDS} seconds"
    except OSError as error:
        return b"", error.strerror or str(error)
    if done.returncode < 0:
        return b"", "it crashed"
    lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
    return done.stdout, lines[-1].rpartition("error: ")[2] if done.returncode else None
