"""lcov's own tools read our tracefile, and find the totals that we report."""

import re
import subprocess

import pytest
from support.command import run
from support.fixtures import CALC, SHAPES


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
@pytest.mark.parametrize("build", ["release", "gcc-O2"])
def test_genhtml_accepts_the_tracefile(tmp_path, fixture, build):
    tracefile = tmp_path / "reach.info"
    options = ["--no-config", "--exclude", "/usr/*", "--format", "json", "--format", f"lcov:{tracefile}"]
    functions = run("reach", *options, fixture.profile, fixture.build(build)).json["summary"]["functions"]
    command = ["genhtml", tracefile, "--output-directory", tmp_path / "html"]
    done = subprocess.run(command, cwd=fixture.source(), capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    hit, found = (
        sum(map(int, re.findall(rf"^{key}:(\d+)", tracefile.read_text(), re.M))) for key in ("LH", "LF")
    )
    assert f"({hit} of {found} lines)" in done.stdout
    assert f"({functions['covered']} of {functions['possible']} functions)" in done.stdout
