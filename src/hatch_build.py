"""Build hook: compile the hot loops with mypyc, or leave them interpreted where no C compiler works."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "samplecheck"
# "always" fails the build without a compiler, "never" skips the compilation.
MODE_VARIABLE = "SAMPLECHECK_COMPILE"
MODES = ("auto", "always", "never")

SETUP_SCRIPT = """
import sys

from mypyc.build import mypycify
from setuptools import setup

options = ["--ignore-missing-imports", "--follow-imports=silent"]
extensions = mypycify([*options, *{modules!r}], opt_level={level!r}, debug_level="0", group_name={group!r})
if sys.platform == "linux":
    # Otherwise the C compiler may not inline one compiled function into another.
    extensions[0].extra_compile_args.append("-fno-semantic-interposition")
setup(name={package!r}, packages=[], ext_modules=extensions)
"""


class MypycHook(BuildHookInterface):  # type: ignore[type-arg]
    """Adds extension modules to a wheel, or puts them beside the sources of an editable install."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root, "src")
        self._scratch = tempfile.TemporaryDirectory()
        scratch = Path(self._scratch.name)
        editable = version == "editable"
        if editable:
            # An old extension module would hide the source that it was built from.
            for outdated in (source / PACKAGE).rglob("*.so"):
                outdated.unlink()

        mode = os.environ.get(MODE_VARIABLE, "auto")
        if mode not in MODES:
            raise ValueError(f"{MODE_VARIABLE} is {mode!r}; it must be one of {', '.join(MODES)}")
        if mode == "never":
            return
        if not _compiler_works(scratch):
            cause = "no working C compiler, or no Python headers"
            if mode == "always":
                raise RuntimeError(f"{cause}, and {MODE_VARIABLE}=always")
            self.app.display_warning(f"samplecheck will run interpreted: {cause}")
            return

        for extension in _compile(source, self.config["compile"], scratch):
            if editable:
                shutil.copy(scratch / extension, source / extension)
            else:
                build_data["force_include"][str(scratch / extension)] = str(extension)
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _compiler_works(scratch: Path) -> bool:
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc"
    probe = scratch / "probe.c"
    probe.write_text("#include <Python.h>\n")
    command = [*compiler.split(), f"-I{sysconfig.get_path('include')}", "-c", probe.name]
    try:
        return subprocess.run(command, cwd=scratch, capture_output=True).returncode == 0
    except OSError:
        return False


def _compile(source: Path, patterns: list[str], scratch: Path) -> list[Path]:
    """Build in `scratch` and return the extension modules, relative to it."""
    package = scratch / PACKAGE
    shutil.copytree(source / PACKAGE, package, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    modules = [
        str(module.relative_to(scratch))
        for pattern in patterns
        for module in sorted(package.glob(pattern))
        if module.name != "__init__.py"
    ]
    level = os.environ.get("MYPYC_OPT_LEVEL", "3")
    script = SETUP_SCRIPT.format(modules=modules, level=level, group=f"{PACKAGE}.loops", package=PACKAGE)
    (scratch / "setup.py").write_text(script)
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "--inplace"], cwd=scratch, check=True)
    return [extension.relative_to(scratch) for extension in package.rglob("*.so")]
