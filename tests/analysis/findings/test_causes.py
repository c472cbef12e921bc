"""One cause gives one diagnostic."""

import re

import pytest
from support.fixtures import ROOT
from support.sketches import codes, judge, sketch_program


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
    source = "".join(file.read_text() for file in (ROOT / "src/samplecheck/analysis").rglob("*.py"))
    causes = set(re.findall(r'\b(?:Cause|Rename|Gap|Diagnostic)\(\s*"([a-z0-9-]+)"', source))
    assert {"source-drift", "rust-hash-changed", "folded-functions"} <= causes <= documented
