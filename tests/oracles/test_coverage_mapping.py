"""Programs that Clang builds and runs now, against what `llvm-cov` says about them."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import llvm_cov
from support.llvm_cov import INSTRUMENTED
from support.mappings import answer, lcov_lines, profile_of

import samplecheck

COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]
VERSIONS = [14, 19, 22]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("original", "portable"):
        shutil.copytree(INSTRUMENTED / name, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def build(version, *arguments, name="app"):
    driver = "clang" if arguments[-1].endswith(".c") else "clang++"
    subprocess.run([f"{driver}-{version}", *COVERAGE, *arguments, "-o", name], check=True)
    return name


@pytest.mark.parametrize("sources", [["sum.c"], ["tally.cpp", "main.cpp"]], ids=["c", "c++"])
@pytest.mark.parametrize("version", VERSIONS)
def test_regions_counts_and_lines_are_those_of_llvm_cov(folder, version, sources):
    profile = profile_of(build(version, *sources), version)
    assert answer("app", profile) == llvm_cov.ask("app", profile, version=version)
    assert samplecheck.check(profile, "app").samples.coverage == 100


@pytest.mark.parametrize(
    "flags",
    [["-fcoverage-mcdc"], ["-mllvm", "-enable-name-compression=false", "-O2", "-s", "-Wl,--gc-sections"]],
    ids=["mcdc", "uncompressed-stripped"],
)
def test_other_ways_to_build(folder, flags):
    profile = profile_of(build(22, *flags, "tally.cpp", "main.cpp"), 22)
    subprocess.run(["llvm-profdata-22", "merge", "--text", profile, "-o", "text"], check=True)
    assert answer("app", profile) == answer("app", "text") == llvm_cov.ask("app", profile)


def test_one_program_with_versions_6_and_7(folder):
    old = build(14, "-c", "tally.cpp", name="tally.o")
    subprocess.run(
        ["ld.lld-22", "-r", old, build(19, "-c", "main.cpp", name="main.o"), "-o", "both.o"], check=True
    )
    assert samplecheck.inspect("both.o").coverage_mapping.versions == (6, 7)
    assert answer("both.o", INSTRUMENTED / "tally.profdata") == llvm_cov.recorded("tally")


@pytest.mark.parametrize("version", VERSIONS)
def test_an_added_if_is_drift_where_llvm_cov_drops_the_function(folder, version):
    profile = profile_of(build(version, "sum.c"), version)
    source = Path("sum.c")
    source.write_text(source.read_text().replace("  return LIMIT", "  if (x < 0) return 0;\n  return LIMIT"))
    result = samplecheck.check(profile, build(version, "sum.c"), min_coverage=90)
    assert result.verdict == "fail"
    assert {f.name: f.status for f in result.functions} == {"sum.c:clip": "drifted", "main": "fresh"}
    assert "sum.c clip" not in llvm_cov.ask("app", profile, version=version)["functions"]


def test_functions_with_counters_but_no_regions_of_their_own_are_fresh(folder):
    """Those of system headers under Clang 14, and static ones whose files have the same base name."""
    for name, body in (("a", "x ? 1 : 2"), ("b", "x < 1 && x > -9")):
        Path(name).mkdir()
        Path(name, "util.cpp").write_text(
            f"static int f(int x) {{ return {body}; }}\nint {name}() {{ return f(1); }}"
        )
    Path("system.h").write_text("#pragma GCC system_header\ninline int hidden(int x) { return x ? 0 : 1; }")
    Path("app.cpp").write_text('#include "system.h"\nint a(), b();\nint main() { return hidden(a() + b()); }')
    result = samplecheck.check(profile_of(build(14, "a/util.cpp", "b/util.cpp", "app.cpp"), 14), "app")
    assert {"_Z6hiddeni", "util.cpp:_ZL1fi"} < {function.name for function in result.functions}
    assert result.records.matched == result.records.total


USER_SOURCE = (
    """\
#include "part.h"
static int step(int x) {
  // A comment, and a blank line.

  if (x > 1)
    return part(x) + part(1.0);
"""
    + "\n" * 12
    + """\
  return x + info();
}

int main()
{
  int sum = 0;
  for (int i = 0; i < 5; ++i)
    sum += step(i);
  return sum < 0;
}
"""
)


@pytest.fixture(params=[14, 22])
def sycl_like(request, folder):
    """A way to build with SYCL's temporary files, and the line counts of a normal build."""
    version = request.param
    Path("user.cpp").write_text(USER_SOURCE)
    Path("part.h").write_text("template <class T> int part(T x) {\n  return x > 2 ? 1 : 0;\n}\n")

    def compile(*arguments, keep=False):
        Path("temporary").mkdir(exist_ok=True)
        Path("temporary/user-header-4196d6.h").write_text("inline int info() { return 0; }\n")
        Path("temporary/user-140df3.cpp").write_text(
            f'#line 1 "user.cpp"\n{USER_SOURCE}int footer() {{ return 0; }}\n'
        )
        build(version, "-include", str(folder / "temporary/user-header-4196d6.h"), *arguments)
        if not keep:
            shutil.rmtree("temporary")
        return profile_of("app", version)

    expected = llvm_cov.ask("app", compile("user.cpp"))["lines"]
    del expected["user-header-4196d6.h"]
    return compile, expected


def test_a_deleted_header_is_left_out(sycl_like):
    compile, expected = sycl_like
    assert lcov_lines("app", compile("user.cpp")) == expected


@pytest.mark.parametrize(("flags", "keep"), [(["-g"], False), ([], False), ([], True)])
def test_a_temporary_copy_leads_to_the_users_file(sycl_like, flags, keep):
    compile, expected = sycl_like
    as_user = ["-iquote", ".", "-Xclang", "-main-file-name", "-Xclang", "user.cpp"]
    assert lcov_lines("app", compile(*flags, *as_user, "temporary/user-140df3.cpp", keep=keep)) == expected


def test_a_preprocessed_file_leads_to_the_users_files(sycl_like):
    compile, expected = sycl_like
    profile = compile("-g", "--save-temps", "user.cpp")
    assert lcov_lines("app", profile) == expected

    Path("user.ii").unlink()
    result = samplecheck.check(profile, "app")
    assert {(Path(f.file).name, f.line) for f in result.functions} == {
        ("part.h", 1),
        ("user.cpp", 2),
        ("user.cpp", 23),
    }
    assert [diagnostic.code for diagnostic in result.diagnostics] == ["generated-source-gone"]
