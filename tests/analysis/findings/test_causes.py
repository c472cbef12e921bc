"""One cause gives one diagnostic."""

import re

import pytest
from support.fixtures import CALC, ROOT
from support.sketches import codes, judge, sketch_program

import samplecheck
from samplecheck.model.targets import Compiler, DebugLevel, Target, Unit


def test_causes_are_grouped_and_ordered_by_samples():
    profile = "kept:51:1\n 1: 50\n 9: 1\ngone:20:1\n 1: 20\nalso_gone:30:1\n 1: 30\n"
    findings, _ = judge(profile, {"kept": "1"})
    assert [(d.code, d.samples, d.functions) for d in findings.diagnostics] == [
        ("missing-functions", 50, ("also_gone", "gone")),
        ("no-code", 1, ("kept",)),
    ]


def test_another_program():
    findings, _ = judge("main:1:1\n 1: 1\nwork:90:1\n 1: 90\nrest:9:1\n 1: 9\n", {"main": "1", "play": "2 3"})
    assert codes(findings) == ["wrong-program"]


def test_one_hot_function_that_is_gone_makes_no_other_program():
    findings, _ = judge("main:1:1\n 1: 1\nwork:99:1\n 1: 99\n", {"main": "1"})
    assert codes(findings) == ["missing-functions"]


@pytest.mark.parametrize("name", ["geo::area(long)", "geo::area", "area"])
def test_a_name_that_is_not_mangled(name):
    findings, functions = judge(f"{name}:1:1\n 1: 1\n", {"_ZN3geo4areaEl": "1"})
    assert codes(findings) == ["unmangled-names"]
    assert "_ZN3geo4areaEl" in functions[name].explanation


@pytest.mark.parametrize(
    ("key", "sentence"),
    [
        ("3", "no code on line 13: optimised away or edited"),
        ("2.7", "line 12 has code, but none with discriminator 7"),
        ("50", "offset 50 lies past the end of the function"),
    ],
)
def test_an_absent_key_is_named(key, sentence):
    _, functions = judge(f"f:9:1\n 1: 8\n {key}: 1\n", {"f@10": "1 2 4", "g@20": "1"})
    assert functions["f"].explanation.startswith(sentence)


def test_a_library_that_was_not_passed():
    program = sketch_program({"main": "1>work"})
    program.imports.add("work")
    assert codes(judge("main:1:1\n 1: 1 work:1\nwork:99:1\n 1: 99\n", program)[0]) == ["missing-library"]


def test_absolute_line_numbers():
    findings, functions = judge("f:30:1\n 21: 10\n 22: 10\n 24: 10\n", {"f@20": "0 1 2 4 5"})
    assert codes(findings) == ["absolute-lines"]
    assert "subtract 20" in functions["f"].explanation


def test_offsets_that_are_merely_wrong_are_not_called_absolute():
    findings, _ = judge("f:30:1\n 101: 10\n 102: 10\n", {"f@20": "0 1 2 4 5"})
    assert "absolute-lines" not in codes(findings)
    assert findings.samples.matched == 0


def test_every_cause_is_documented():
    documented = set(
        re.findall(r"^\| `([a-z0-9-]+)`", (ROOT / "docs/diagnostics.md").read_text(), re.MULTILINE)
    )
    files = [*(ROOT / "src/samplecheck/analysis").rglob("*.py"), ROOT / "src/samplecheck/model/causes.py"]
    source = "".join(file.read_text() for file in files)
    causes = set(re.findall(r'\b(?:Cause|Gap|Diagnostic)\(\s*"([a-z0-9-]+)"', source))
    assert {"source-drift", "rust-hash-changed", "outlined-code"} <= causes <= documented


def test_another_program_that_has_a_main_too():
    profile = "main:40:1\n 7: 40\n" + "".join(f"{name}:20:1\n 1: 20\n" for name in "abc")
    assert codes(judge(profile, {"main": "1"})[0])[0] == "wrong-program"


def test_samples_in_a_library_are_not_another_programs():
    program = sketch_program({"main": "1>a"})
    program.imports.add("a")
    findings, _ = judge("".join(f"{name}:20:1\n 1: 20\n" for name in "abc"), program)
    assert "wrong-program" not in codes(findings) and "missing-library" in codes(findings)


@pytest.mark.parametrize(
    ("flags", "is_salvaged"),
    [("", False), ("-mllvm -salvage-stale-profile", True), ("-mllvm -salvage-stale-profile=false", False)],
)
def test_a_recorded_salvage_flag_is_mentioned(flags, is_salvaged):
    program = sketch_program({"f": "3>a 4>b", "a": "0", "b": "0"})
    unit = Unit("a.c", f"clang version 19 {flags} -c a.c", Compiler.CLANG, DebugLevel.FULL, True)
    program.targets.append(Target("a.o", "elf", "x86_64", units=[unit]))
    findings, _ = judge("f:2:1\n 1: 1 a:1\n 2: 1 b:1\n", program)
    assert codes(findings) == ["source-drift", *["salvaged-by-compiler"] * is_salvaged]


def test_a_check_warns_of_counts_that_folding_repeated(tmp_path):
    profile = tmp_path / "folded.txt"
    profile.write_text("".join(f"get{n}:60:1\n 1: 10\n 2: 20\n 3: 30\n" for n in range(4)))
    diagnostics = samplecheck.check(profile, CALC.build("release")).diagnostics
    assert any(d.code == "identical-bodies" and "75% of the samples" in d.message for d in diagnostics)


def test_an_empty_profile_names_the_flag_that_the_target_lacks(tmp_path):
    profile = tmp_path / "empty.txt"
    profile.write_text("main:0:0\n 1: 0\n")
    found = [
        samplecheck.check(profile, CALC.folder / target)
        for target in ("levels/line-tables-original", "bin/release")
    ]
    assert ["unfit-for-profiling" in codes(result) for result in found] == [True, False]
