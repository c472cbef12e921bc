"""Build hook: compile the hot loops with mypyc, or leave them interpreted where no C compiler works."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "samplecheck"
# "always" fails the build without a compiler, "never" skips the compilation.
MODE_VARIABLE = "SAMPLECHECK_COMPILE"
MODES = ("auto", "always", "never")


class MypycHook(BuildHookInterface):  # type: ignore[type-arg]
    """Adds extension modules to a wheel, or puts them beside the sources of an editable install."""

    def dependencies(self) -> list[str]:
        return [] if os.environ.get(MODE_VARIABLE) == "never" else self.config["requires"]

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

        level = os.environ.get("MYPYC_OPT_LEVEL", "3")
        cache = (Path(self.root, "build") if editable else scratch) / f"mypyc-O{level}"
        # New timestamps make mypy compare the sources by content.
        ignore = shutil.ignore_patterns("*.so", "__pycache__")
        shutil.copytree(source / PACKAGE, scratch / PACKAGE, ignore=ignore, copy_function=shutil.copy)
        with chdir(scratch):
            extensions = _generate(self.config["compile"], level, cache, separate=editable and level == "0")
            libraries = _compile(extensions, cache / "objects")
        for extension, library in zip(extensions, libraries, strict=True):
            name = extension.name.replace(".", "/") + sysconfig.get_config_var("EXT_SUFFIX")
            if editable:
                shutil.copy(library, source / name)
            else:
                build_data["force_include"][library] = name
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


def _generate(patterns: list[str], level: str, cache: Path, separate: bool) -> list[Any]:
    """Translate every module to C anew: mypyc would reuse C that it finds, judging by interfaces alone.

    With `separate`, each module is a library of its own, so that an edit leaves the C of most others alone.
    """
    from mypyc.build import mypycify

    modules = [
        str(file) for p in patterns for file in sorted(Path(PACKAGE).glob(p)) if file.stem != "__init__"
    ]
    return mypycify(
        ["--ignore-missing-imports", "--follow-imports=silent", f"--cache-dir={cache / 'mypy'}", *modules],
        opt_level=level,
        debug_level="0",
        separate=separate,
        include_runtime_files=not separate,
        group_name=None if separate else f"{PACKAGE}.loops",
    )


def _compile(extensions: list[Any], cache: Path) -> list[str]:
    """Return each extension's library. Files in `cache` are named by a hash of all that went into them."""
    from mypyc.build import import_distutils

    ccompiler, settings = import_distutils()
    tools = ccompiler.new_compiler()
    settings.customize_compiler(tools)
    cc = subprocess.check_output([tools.compiler_so[0], "--version"])
    versions = (cc, sys.version, installed_version("mypy"))
    used: set[str] = set()

    def make(command: list[str], inputs: list[str]) -> str:
        key = repr((versions, command, [Path(file).read_bytes() for file in inputs]))
        output = cache / hashlib.sha256(key.encode()).hexdigest()
        if not output.exists():
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                subprocess.run([*command, "-o", f"{folder}/partial"], check=True)
                Path(folder, "partial").replace(output)
        used.add(output.name)
        return str(output)

    def library(extension: Any) -> str:
        includes = sorted([*extension.include_dirs, *map(sysconfig.get_path, ("include", "platinclude"))])
        command = [*tools.compiler_so, *extension.extra_compile_args, *(f"-I{path}" for path in includes)]
        # Without this flag the C compiler may not inline one compiled function into another.
        command += ["-fno-semantic-interposition"] if sys.platform == "linux" else []
        generated, *runtime = extension.sources
        objects = [make([*command, "-c", generated], [generated, *extension.depends])]
        objects += [make([*command, "-c", file], [file]) for file in runtime]
        return make([*tools.linker_so, *objects], [])

    cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        libraries = list(pool.map(library, extensions))
    for file in cache.iterdir():
        if file.is_file() and file.name not in used:
            file.unlink()
    return libraries
