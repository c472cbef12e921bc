"""lcov's own tools read our tracefile, and find the totals that we report.

The variable GENHTML2 names the `genhtml` of lcov 2, which Debian 12 lacks.
"""

import os
import re
import subprocess

import pytest
from support.command import run
from support.fixtures import CALC, FIXTURES, SHAPES
from support.tracefiles import nested

INSTRUMENTED = FIXTURES / "instrumented"


@pytest.fixture(params=["genhtml", *filter(None, [os.environ.get("GENHTML2")])])
def assert_accepted(request, tmp_path):
    def assert_accepted(source, *inputs):
        tracefile = tmp_path / "reach.info"
        options = ["--no-config", "--exclude", "/usr/*", "--format", "json", "--format", f"lcov:{tracefile}"]
        functions = run("reach", *options, *inputs).json["summary"]["functions"]
        command = [request.param, tracefile, "--output-directory", tmp_path / "html"]
        done = subprocess.run(command, cwd=source, capture_output=True, text=True, timeout=60)
        # lcov 2 says that it works out where functions end. lcov 1 would misread a file that told it.
        complaints = [line for line in done.stderr.splitlines() if "unsupported" not in line]
        assert (done.returncode, complaints) == (0, [])
        hit, found = (
            sum(map(int, re.findall(rf"^{key}:(\d+)", tracefile.read_text(), re.M))) for key in ("LH", "LF")
        )
        assert f"({hit} of {found} lines)" in done.stdout
        assert f"({functions['covered']} of {functions['possible']} functions)" in done.stdout

    return assert_accepted


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
@pytest.mark.parametrize("build", ["release", "gcc-O2"])
def test_genhtml_accepts_the_tracefile(assert_accepted, fixture, build):
    assert_accepted(fixture.source(), fixture.profile, fixture.build(build))


def test_that_of_an_instrumentation_profile(assert_accepted):
    assert_accepted(INSTRUMENTED / "original", INSTRUMENTED / "tally.profdata", INSTRUMENTED / "bin/tally")


def test_that_of_functions_inside_one_another(assert_accepted, tmp_path):
    assert_accepted(tmp_path, *nested(tmp_path))


@pytest.mark.parametrize("compiler", [["gcc"], ["clang-22"], ["clang-22", "-S", "-emit-llvm"]], ids=" ".join)
def test_static_namesakes_keep_their_own_files_and_lines(tmp_path, compiler):
    for name, gap in (("one", ""), ("two", "\n\n")):
        source = f"static int h(int a) {{\n{gap}return a + 1; }}\nint {name}(int a) {{ return h(a); }}\n"
        (tmp_path / f"{name}.c").write_text(source)
        subprocess.run([*compiler, "-g", "-c", f"{name}.c", "-o", name], cwd=tmp_path, check=True)
    (tmp_path / "profile").write_text("h:12:0\n 1: 5\n 3: 7\n")
    files = [tmp_path / name for name in ("profile", "one", "two")]
    tracefile = tmp_path / "reach.info"
    report = run("reach", "--no-config", "--format", "json", "--format", f"lcov:{tracefile}", *files).json
    assert sorted(f["module"][-5:] for f in report["functions"] if f["name"] == "h") == ["one.c", "two.c"]
    records = tracefile.read_text().split("end_of_record")[:2]
    counted = {
        re.search(r"(\w+\.c)$", r, re.M)[1]: re.findall(r"^DA:([2-9],[1-9])", r, re.M) for r in records
    }
    assert counted == {"one.c": ["2,5"], "two.c": ["4,7"]}
