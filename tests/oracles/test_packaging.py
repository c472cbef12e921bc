"""The package as a user gets it: from an sdist to a wheel to a new environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.fixtures import CALC, ROOT

# Nothing may lead Python back to the checkout, or choose for the build hook.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in {"PYTHONPATH", "SAMPLECHECK_COMPILE"}}


def run(*command, cwd, status=0, **variables):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def build_wheel(folder, **variables):
    """`build` makes the sdist first, and the wheel from it."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, cwd=folder, **variables)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Puts a wheel into an environment that holds only the declared dependencies; returns the command."""
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", venv, cwd=venv)

    def install(wheel):
        run(venv / "bin/pip", "uninstall", "--yes", "samplecheck", cwd=venv)
        run(venv / "bin/pip", "install", "--no-compile", wheel, cwd=venv)
        return venv / "bin/samplecheck"

    return install


def test_a_wheel_holds_the_compiled_scanner_and_runs_the_gate(install, tmp_path):
    # Optimising the generated C is most of the build time, and the other tests run that build.
    wheel = build_wheel(tmp_path, MYPYC_OPT_LEVEL="0")
    assert not wheel.name.endswith("-any.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {"samplecheck"}
    command = install(wheel)
    assert "(compiled)" in run(command, "--version", cwd=tmp_path).stdout

    gate = [command, "--min-coverage", "80", "--format", "json", CALC.profile]
    fresh = run(*gate, CALC.build("release"), cwd=tmp_path)
    stale = run(*gate, CALC.build("edited"), cwd=tmp_path, status=1)
    assert [json.loads(done.stdout)["verdict"] for done in (fresh, stale)] == ["pass", "fail"]
    # The templates are files of the package.
    page = run(command, "--format", "html", CALC.profile, CALC.build("edited"), cwd=tmp_path).stdout
    assert 'class="block"' in page


def test_without_a_compiler_it_installs_runs_interpreted_and_says_so(install, tmp_path):
    wheel = build_wheel(tmp_path, CC="/nonexistent")
    assert wheel.name.endswith("-py3-none-any.whl")
    command = install(wheel)
    run(command, "--min-coverage", "80", CALC.profile, CALC.build("release"), cwd=tmp_path)
    assert "(interpreted)" in run(command, "--version", cwd=tmp_path).stdout


def test_a_build_that_must_compile_fails_without_a_compiler(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", tmp_path, ROOT]
    done = run(*build, cwd=tmp_path, status=1, CC="/nonexistent", SAMPLECHECK_COMPILE="always")
    assert "no working C compiler" in done.stdout + done.stderr
    assert not list(tmp_path.glob("*.whl"))


def test_a_development_build_leaves_nothing_stale(tmp_path):
    package = tmp_path / "src/samplecheck"
    package.mkdir(parents=True)
    for name in ("README.md", "pyproject.toml", "src/hatch_build.py", "src/samplecheck/version.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    for folder in (package, package / "base", package / "user"):
        folder.mkdir(exist_ok=True)
        (folder / "__init__.py").touch()
    (package / "user/scan.py").write_text(
        "from samplecheck.base.scan import Pair\n"
        "from samplecheck.constants import STEP\n"
        "def answer() -> int: return Pair().one() + STEP\n"
    )

    def build_and_run(step, *methods):
        (package / "constants.py").write_text(f"from typing import Final\nSTEP: Final = {step}\n")
        (package / "base/scan.py").write_text("\n    ".join(["class Pair:", *methods]))
        hook = ["hatchling", "build", "--hooks-only", "--target", "wheel:editable"]
        run(sys.executable, "-m", *hook, cwd=tmp_path, MYPYC_OPT_LEVEL="0")
        code = "from samplecheck.user import scan; print(scan.answer(), scan.__file__[-2:])"
        return run(sys.executable, "-c", code, cwd=package.parent).stdout.strip()

    one, two = "def one(self) -> int: return 1", "def two(self) -> int: return 2"
    assert build_and_run(10, one, two) == "11 so"
    # The caller's source stays the same, but it holds the method's slot and the constant's value.
    assert build_and_run(10, two, one) == "11 so"
    assert build_and_run(20, two, one) == "21 so"
    (package / "user/scan.py").rename(package / "user/plain.py")
    (package / "user/__init__.py").write_text("from samplecheck.user import plain as scan\n")
    assert build_and_run(20, two, one) == "21 py"
    assert not list(package.glob("user/*.so"))
