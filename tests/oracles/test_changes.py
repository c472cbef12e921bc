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


@pytest.mark.parametrize("line", ['puts(R"({"end": "}"})");', 'puts(R"(/api/*")");', "// } \\\n}"])
def test_a_brace_in_a_literal_or_a_comment_does_not_end_the_function(line):
    source = (
        f"#include <stdio.h>\nvolatile int a, b;\nvoid run(void) {{\n{line}\n    a = 1;\n    b = 2;\n}}\n"
    )
    first = 2 + line.count("\n")
    repository = start({"vm.c": source}, f"run:3000:0\n {first}: 1000\n {first + 1}: 2000\n")
    before = applied("p.prof")
    repository.write({"vm.c": source.replace("    a = 1;", "\n\n    a = 1;")})
    assert_seen_and_repaired(before)


def test_joined_lines_do_not_add_up():
    source = "volatile int a, b;\nvoid run(void) {\n    a = 1;\n    b = 2;\n    a = 3;\n}\n"
    start({"vm.c": source}, "run:299:0\n 1: 100\n 2: 99\n 3: 100\n").write(
        {"vm.c": source.replace("1;\n", "1;")}
    )
    build("vm.c")
    assert run("repair", "--since", "old", "p.prof", "a.o", "-o", "fixed.prof").status == 0
    assert list(applied("fixed.prof").values()) == [100, 100]


SCOPED = """namespace app {
struct Row {
  int at(int i, const char *name) {
    return v[i] * v[i + 1];
  }
  int v[9];
};
template <typename T>
T twice(T x) {
  auto add = [](T y) { return y + y; };
  return add(x);
}
int use(Row &row, int i) {
  return row.at(i, nullptr) + twice(i);
}
} // app
"""
METHOD = "  int at(int i, const char *name) {\n    return v[i] * v[i + 1];\n  }\n"
EDITS = [
    {"int i, const char *name": "const int i, char const *label = 0"},
    {"const char *name)": "\n const char name[]) noexcept"},
    {"char *name": "char *"},
    {"at(int i": "at(long i"},
    {"const char *name": "char *name"},
    {"char *name": "char **name"},
    {"*name)": "*name, bool strict = true)"},
    {"*name)": "*name) const"},
    {"*name)": '*name = "a, {b")'},
    {"*name)": "*name = &\"ab\"[')' - 41])"},
    {"struct Row {": 'auto text = R"(\n}\n)";\nstruct Row {'},
    {"int at": "long at"},
    {"struct Row {": "class Row final {\npublic:"},
    {"namespace app": "namespace core"},
    {"namespace app": "namespace acme::app"},
    {"namespace app {": "namespace app { inline namespace v2 {", "} // app": "} }"},
    {"namespace app {": "namespace {\nnamespace app {", "} // app": "} }\nauto keep = &app::use;"},
    {"namespace app {": "namespace other { struct Row; }\nnamespace app {"},
    {"typename T>\nT twice(T x": "class N>\ninline N twice(N x", "(T y": "(N y"},
    {"T twice": "double twice"},
    {"typename T>": "typename T, int N = 2>"},
    {"twice(T x": "twice(const T &x"},
    {
        METHOD: "  int at(int, const char *);\n",
        "template": "int Row::" + METHOD.removeprefix("  int ") + "template",
    },
    {
        METHOD: "  int at(int, const char *);\n",
        "} // app": "}\nusing namespace app;\nint Row::" + METHOD.removeprefix("  int "),
    },
]


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: " ".join(edit.values()))
def test_a_change_renames_the_functions_that_clang_gives_other_names(edit):
    def symbols():
        build("a.cpp", "-O0", "-std=c++17")
        return set(subprocess.check_output(["nm", "-j", "--defined-only", "a.o"], text=True).split())

    Path("a.cpp").write_text(SCOPED)
    before = symbols()
    profile = "".join(f"{name}:100:0\n 0: 100\n" for name in sorted(before))
    repository = start({"a.cpp": SCOPED}, profile, "a.cpp", "-O0")
    new = SCOPED
    for old, text in edit.items():
        new = new.replace(old, text)
    repository.write({"a.cpp": new})
    predicted = run(*DIFF, "--format", "json", "p.prof").json["functions"]
    renamed = {one["name"] for one in predicted if one["status"] == "renamed"}
    in_doubt = {one["name"] for one in predicted if "in_doubt" in one}
    assert renamed <= before - symbols() <= renamed | in_doubt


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
