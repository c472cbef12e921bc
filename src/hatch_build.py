"""Build hook: compile the hot loops with mypyc, or leave them interpreted where no C compiler works."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from importlib.metadata import version as installed_version
from itertools import chain
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "samplecheck"
# "always" fails the build without a compiler, "never" skips the compilation.
MODE_VARIABLE = "SAMPLECHECK_COMPILE"
MODES = ("auto", "always", "never")
# pip builds without the libraries installed. Ignoring them here too gives the same C, and sooner.
_MYPY_FLAGS = ("--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent")
_HOT_SOURCE = "build/__native_hot.c"

_Step = tuple[tuple[str, ...], tuple[str, ...]]
"""A command, and the files that it reads."""


class MypycHook(BuildHookInterface):  # type: ignore[type-arg]
    """Adds extension modules to a wheel, or puts them beside the sources of an editable install."""

    def dependencies(self) -> list[str]:
        return [] if _mode(self.root) == "never" else self.config["requires"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root, "src")
        self._scratch = tempfile.TemporaryDirectory()
        scratch = Path(self._scratch.name)
        editable = version == "editable"
        if editable:
            # An old extension module would hide the source that it was built from.
            for outdated in (source / PACKAGE).rglob("*.so"):
                outdated.unlink()

        mode = _mode(self.root)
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
        # pip shows these lines only with `-v`, but each one turns its spinner.
        report = self.app.display_debug if editable else self.app.display_info
        report("samplecheck: compiling its loops with mypyc, which takes about a minute")
        with chdir(scratch):
            separate = editable and level == "0"
            extensions = _generate(self.config["compile"], level, cache, separate)
            if not separate:
                _join_hot(extensions[0], self.config["hot"])
            libraries = _compile(extensions, level, cache / "objects", report)
        for extension, library in zip(extensions, libraries, strict=True):
            name = extension.name.replace(".", "/") + sysconfig.get_config_var("EXT_SUFFIX")
            if editable:
                shutil.copy(library, source / name)
            else:
                build_data["force_include"][library] = name
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _mode(root: str) -> str:
    """The hook only runs `diff`, which would never win back the minutes that compiling takes.

    pre-commit passes no settings to the build. It is known by its environment, `py_env-*` inside its clone.
    """
    environment = Path(os.environ.get("VIRTUAL_ENV", "")).resolve()
    is_hook = environment.name.startswith("py_env-") and environment.parent == Path(root).resolve()
    mode = os.environ.get(MODE_VARIABLE, "never" if is_hook else "auto")
    if mode not in MODES:
        raise ValueError(f"{MODE_VARIABLE} is {mode!r}; it must be one of {', '.join(MODES)}")
    return mode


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
    Otherwise they share one library, in which calls are direct, but each still has a C file of its own.
    """
    from mypyc.build import mypycify

    modules = [
        str(file) for p in patterns for file in sorted(Path(PACKAGE).glob(p)) if file.stem != "__init__"
    ]
    return mypycify(
        [*_MYPY_FLAGS, f"--cache-dir={cache / 'mypy'}", *modules],
        # Most modules spend their time in Python's own functions, and -O2 takes twice as long on them.
        opt_level=min(level, "1"),
        debug_level="0",
        separate=separate,
        multi_file=not separate,
        include_runtime_files=False,
        group_name=None if separate else f"{PACKAGE}.loops",
    )


def _join_hot(library: Any, patterns: list[str]) -> None:
    """Put the C of these modules into one file. The compiler inlines only within a file."""
    names = [
        f"__native_{PACKAGE}/{pattern.removesuffix('.py')}.c".replace("/", "___") for pattern in patterns
    ]
    parts = [source for source in library.sources if any(map(Path(source).match, names))]
    Path(_HOT_SOURCE).write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    library.sources = [_HOT_SOURCE, *(source for source in library.sources if source not in parts)]


def _compile(extensions: list[Any], level: str, cache: Path, report: Callable[[str], None]) -> list[str]:
    """Return each extension's library. Files in `cache` are named by a hash of all that went into them."""
    from mypyc.build import import_distutils

    ccompiler, settings = import_distutils()
    tools = ccompiler.new_compiler()
    settings.customize_compiler(tools)
    cc = subprocess.check_output([tools.compiler_so[0], "--version"])
    versions = (cc, sys.version, installed_version("mypy"))

    def make(step: _Step) -> str:
        command, inputs = step
        key = repr((versions, command, [Path(file).read_bytes() for file in inputs]))
        output = cache / hashlib.sha256(key.encode()).hexdigest()
        if not output.exists():
            report(f"samplecheck: compiling {inputs[0]}" if inputs else "samplecheck: linking")
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                subprocess.run([*command, "-o", f"{folder}/partial"], check=True)
                Path(folder, "partial").replace(output)
        return str(output)

    def compilation(extension: Any, source: str) -> _Step:
        python = map(sysconfig.get_path, ("include", "platinclude"))
        includes = sorted({*extension.include_dirs, *python, f"build/{PACKAGE}"})
        command = (*tools.compiler_so, *extension.extra_compile_args, *(f"-I{path}" for path in includes))
        command += (f"-O{level}",) if source == _HOT_SOURCE else ()
        # mypyc's runtime is the same for every library, and includes none of the generated headers.
        headers = extension.depends if Path(source).name.startswith("__native") else ()
        return (*command, "-c", source), (source, *headers)

    def link(steps: list[_Step]) -> str:
        return make(((*tools.linker_so, *map(objects.__getitem__, steps)), ()))

    recipes = [[compilation(extension, source) for source in extension.sources] for extension in extensions]
    # The largest files come first, so that no CPU is left with one at the end.
    steps = sorted(set(chain(*recipes)), key=lambda step: -Path(step[1][0]).stat().st_size)
    cache.mkdir(parents=True, exist_ok=True)
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    with ThreadPoolExecutor(cpus) as pool:
        objects = dict(zip(steps, pool.map(make, steps), strict=True))
        libraries = list(pool.map(link, recipes))
    for file in cache.iterdir():
        if file.is_file() and str(file) not in {*objects.values(), *libraries}:
            file.unlink()
    return libraries
