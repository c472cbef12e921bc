"""The package as a user gets it: from an sdist to a wheel to a new environment outside the checkout."""

import json
import os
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
    assert "interpreted" not in fresh.stderr
    # The templates are files of the package.
    page = run(command, "--format", "html", CALC.profile, CALC.build("edited"), cwd=tmp_path).stdout
    assert 'class="block"' in page


def test_without_a_compiler_it_installs_runs_interpreted_and_says_so(install, tmp_path):
    wheel = build_wheel(tmp_path, CC="/nonexistent")
    assert wheel.name.endswith("-py3-none-any.whl")
    done = run(install(wheel), "--min-coverage", "80", CALC.profile, CALC.build("release"), cwd=tmp_path)
    assert "running interpreted" in done.stderr


def test_a_build_that_must_compile_fails_without_a_compiler(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", tmp_path, ROOT]
    done = run(*build, cwd=tmp_path, status=1, CC="/nonexistent", SAMPLECHECK_COMPILE="always")
    assert "no working C compiler" in done.stdout + done.stderr
    assert not list(tmp_path.glob("*.whl"))
