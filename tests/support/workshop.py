"""A folder in which a test writes sources, builds them with real compilers, and asks what they apply."""

import re
import subprocess
from pathlib import Path

from support.synthetic import llvm_profile, tool

PROFILING = ("-O2", "-w", "-g", "-fdebug-info-for-profiling")
LIBRARY = ("-fPIC", "-fno-semantic-interposition", "-shared", "-nostdlib", "-Wl,-Bsymbolic")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def build(output, files, *flags, compiler="clang-19", debug=PROFILING):
    """Writes the files, and makes a library of those that are no headers."""
    write(files)
    tool(compiler, *debug, *LIBRARY, *flags, *(name for name in files if name[-2:] != ".h"), "-o", output)
    return Path(output)


def profiled(files, *flags, name="old", compiler="clang-19"):
    """The profile of a build in which all code ran equally often."""
    return llvm_profile(build(name, files, *flags, compiler=compiler), Path(f"{name}.prof"))


def applied(profile, source, *flags, compiler="clang-19"):
    """The lines to which Clang gives samples. None if it refuses the profile."""
    command = [
        compiler,
        *PROFILING,
        *flags,
        f"-fprofile-sample-use={profile}",
        "-Rpass-analysis=sample-profile",
    ]
    done = subprocess.run([*command, "-c", source, "-o", "/dev/null"], capture_output=True, text=True)
    lines = re.findall(r":(\d+):\d+: remark: Applied", done.stderr)
    return None if done.returncode else set(map(int, lines))


def codes(result):
    return {found.code for found in (*result.reasons, *result.diagnostics)}
