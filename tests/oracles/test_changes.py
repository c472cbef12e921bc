"""`--since` and `diff` on changes that Clang then compiles, and its profile loader judges."""

import re
import subprocess
from pathlib import Path

import pytest
from support.command import run
from support.reports import codes, not_fresh, report
from support.repository import Repository

CASES = "".join(f"        case {n}: a {op}= b + {n}; break;\n" for n, op in enumerate("^+*-|&", 1))
MACHINE = """volatile unsigned char code[8];
unsigned long run(unsigned long a, unsigned long b, long n) {
    for (long i = 0; i < n; i++) {
        switch (code[i & 7]) {
%s        }
    }
    return a;
}
"""
NEW_CASE = "        case 0: a = a << 5; break;\n"
DIFF = ("diff", "--baseline", "base.json", "--since", "old")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(source, *flags):
    command = ["clang-19", "-O2", "-w", "-g", "-fdebug-info-for-profiling", "-c", source, "-o", "a.o", *flags]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def applied(profile):
    """The samples that Clang puts on each line, by the line's text."""
    remarks = build("vm.c", f"-fprofile-sample-use={profile}", "-Rpass-analysis=sample-profile")
    found = re.findall(r"([\w.]+):(\d+):\d+: remark: Applied (\d+) samples", remarks)
    return {
        Path(file).read_text().split("\n")[int(line) - 1].strip(): int(count) for file, line, count in found
    }


def start(files, profile, source="vm.c", *flags):
    repository = Repository.create(".", files)
    Path("p.prof").write_text(profile)
    build(source, *flags)
    assert run("--min-coverage", "99", "--format", "json:base.json", "p.prof", "a.o").status == 0
    return repository


def assert_seen_and_repaired(before):
    assert applied("p.prof") != before
    build("vm.c")
    assert run("--min-coverage", "80", "--since", "old", "p.prof", "a.o").status == 1
    assert run(*DIFF, "--max-drop", "20", "p.prof").status == 1
    assert run("repair", "--since", "old", "p.prof", "a.o", "-o", "fixed.prof").status == 0
    assert applied("fixed.prof") == before


def test_a_new_case_moves_the_hot_ones_onto_their_neighbours():
    repository = start({"vm.c": MACHINE % CASES}, "run:9000:0\n 2: 100\n 4: 3000\n 5: 2000\n 7: 4000\n")
    before = applied("p.prof")
    repository.write({"vm.c": MACHINE % (NEW_CASE + CASES)})
    build("vm.c")
    assert report("p.prof", "a.o")["summary"]["coverage"] == 100, "the build alone cannot tell"
    assert_seen_and_repaired(before)


@pytest.mark.parametrize("edited", ["vm.c", "ops.inc"])
def test_the_same_in_an_included_file(edited):
    files = {"vm.c": MACHINE % '#include "ops.inc"\n', "ops.inc": "\n" * 40 + CASES}
    repository = start(files, "run:9000:0\n 2: 100\n 40: 3000\n 41: 2000\n 43: 4000\n")
    before = applied("p.prof")
    repository.write({edited: "\n" + files[edited]})
    assert_seen_and_repaired(before)


def test_joined_lines_do_not_add_up():
    source = "volatile int a, b;\nvoid run(void) {\n    a = 1;\n    b = 2;\n    a = 3;\n}\n"
    start({"vm.c": source}, "run:299:0\n 1: 100\n 2: 99\n 3: 100\n").write(
        {"vm.c": source.replace("1;\n", "1;")}
    )
    build("vm.c")
    assert run("repair", "--since", "old", "p.prof", "a.o", "-o", "fixed.prof").status == 0
    assert list(applied("fixed.prof").values()) == [100, 100]


SCOPED = (
    "namespace app {\nstruct Row {\n  int at(%s) %s{\n    return v[i] * v[i + 1];\n  }\n  int v[9];\n};\n}\n"
)
USER = "auto keep = &%s::at;\n"


@pytest.mark.parametrize(
    ("parameters", "qualifier", "scope"),
    [
        ("int i, const char *name", "", "app::Row"),
        ("const int i, char const *label = 0", "noexcept ", "app::Row"),
        ("int i,\n const char name[]", "", "app::Row"),
        ("int i, const char *", "", "app::Row"),
        ("long i, const char *name", "", "app::Row"),
        ("int i, char *name", "", "app::Row"),
        ("int i, const char **name", "", "app::Row"),
        ("int i, const char *name, bool strict = true", "", "app::Row"),
        ("int i, const char *name", "const ", "app::Row"),
        ("int i, const char *name", "", "core::Row"),
        ("int i, const char *name", "", "app::Line"),
    ],
)
def test_a_signature_renames_a_function_when_clang_says_so(parameters, qualifier, scope):
    old = SCOPED % ("int i, const char *name", "") + USER % "app::Row"
    repository = start({"a.cpp": old}, "_ZN3app3Row2atEiPKc:100:0\n 1: 100\n", "a.cpp")
    space, name = scope.split("::")
    new = (SCOPED % (parameters, qualifier)).replace("app", space).replace("Row", name) + USER % scope
    repository.write({"a.cpp": new})
    build("a.cpp")
    is_renamed = b"_ZN3app3Row2atEiPKc\0" not in Path("a.o").read_bytes()
    predicted = run(*DIFF, "--format", "json", "p.prof").json
    assert (predicted["functions"][0]["status"] == "renamed") == is_renamed


def test_files_of_one_name_that_were_compiled_in_their_own_directories(monkeypatch):
    text = "volatile int v;\nvoid %s(void) {\n    v = 1;\n    v = 2;\n}\n"
    repository = Repository.create(".", {f"{name}/util.c": text % name for name in ("left", "right")})
    Path("p.prof").write_text("left:200:0\n 1: 100\n 2: 100\nright:200:0\n 1: 100\n 2: 100\n")

    def build_both():
        for name in ("left", "right"):
            with monkeypatch.context() as inside:
                inside.chdir(name)
                build("util.c")

    build_both()
    run("--format", "json:base.json", "p.prof", "left/a.o", "right/a.o")
    repository.write({"right/util.c": (text % "right").replace("{\n", "{\n    v = 0;\n")})
    build_both()
    built = report("--since", "old", "p.prof", "left/a.o", "right/a.o")
    assert (
        not_fresh(built) == not_fresh(run(*DIFF, "--format", "json", "p.prof").json) == {"right": "drifted"}
    )
    assert "changes-contradicted" not in codes(built)
