"""What a report is told about a function: where it ends, what it inlines and what its harm rests on."""

import re

import pytest
from support.fixtures import CALC, SHAPES
from support.ir import START_LINE, module

import samplecheck
from samplecheck.analysis.changes.source import Source

NEXT = ["", "/* The next one. */", "int next(void)", "{", "    return 0;", "}"]
FUNCTIONS = {
    "brace below": "int f(void)\n{\n    if (a) {\n        b;\n    }\n    return 1;\n}",
    "one line": "int f(void) { return 1; }",
    "one line with a comment": "int f(void) { return 1; } // why",
    "short body": "int f(int a,\n      int b) { return a; }",
    "initialisers": "T::T()\n  : a{1}\n{\n  b;\n}",
    "label and directives": "int f(void) {\n  if (a) { b; }\nout:\n#if A\n  {\n#endif\n  c;\n// }\n}",
    "brace on the last statement": "int f(void) {\n\tfor (;;) { a; }\n}",
    "lambda inside": "void f() {\n  run([] {\n    a;\n  });\n  b;\n}",
    "rust": "fn f<'a>(\n    a: &'a u8,\n) -> u8 {\n    *a\n}",
    "not indented": "int f(void) {\na;\nb;\n}",
}


def length(lines):
    return len(Source("a.cpp", lines).function_at(1).texts)


@pytest.mark.parametrize("margin", ["", "    ", "\t"])
@pytest.mark.parametrize("text", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_function_ends_where_its_body_closes(text, margin):
    own = text.split("\n")
    assert length([margin + line for line in own + NEXT]) == len(own)


def test_a_function_needs_no_indentation():
    assert length(["int f(void) {", "if (a) {", "}", "g();", "}", *NEXT]) == 5


def test_text_that_stops_inside_a_function_is_all_its_own():
    assert length(["int f(void) {", "  if (a) {", "  }", "  // why"]) == 4


def test_a_record_past_the_end_brings_no_text_of_the_next_function(tmp_path):
    profile = tmp_path / "profile.txt"
    profile.write_text(re.sub(r"(?m)^parse_product:.*\n", r"\g<0> 18: 500\n", CALC.profile.read_text()))
    [found] = samplecheck.explain(
        profile, CALC.build("release"), ["parse_product"], source_root=CALC.source()
    ).functions
    text = list(found.source.values())
    assert found.result.line + 18 in [record.line for record in found.records]
    assert "parse_product(" in text[0]
    assert text.index("}") == len(text) - 1


def test_a_longer_function_of_the_same_name_does_not_stretch_the_text(tmp_path):
    own = ["static void f(void) {", "    g();", "}"]
    (tmp_path / "a.c").write_text("\n" * (START_LINE - 1) + "\n".join(own + NEXT))
    code = "define internal void @f() #0 {\n  call void @g() {%d}\n  ret void\n}\ndeclare void @g()\n"
    (tmp_path / "a.ll").write_text(module(code % 1))
    (tmp_path / "b.ll").write_text(module(code % 7).replace("a.c", "b.c").replace("line: 10,", "line: 11,"))
    (tmp_path / "profile.txt").write_text("f:20:1\n 1: 10\n 6: 10\n")
    targets = [tmp_path / "a.ll", tmp_path / "b.ll"]
    [found] = samplecheck.explain(tmp_path / "profile.txt", targets, source_root=tmp_path).functions
    assert list(found.source.values()) == own


def test_blocks_name_the_callees_that_are_inlined_in_them():
    root = CALC.source()
    [found] = samplecheck.explain(
        CALC.profile, CALC.build("release"), ["parse_product"], source_root=root
    ).functions
    assert {block.inlined[0] for block in found.blocks if block.inlined} == {"peek", "apply"}
    for block in found.blocks:
        if block.inlined and block.lines:
            assert any(f"{block.inlined[0]}(" in found.source[line] for line in block.lines)


@pytest.mark.parametrize(
    ("fixture", "name", "old_name"),
    [
        (CALC, "parse_sum", "parse_old"),
        (CALC, "evaluate", "evaluate_old"),
        (SHAPES, "_ZN3geo5clampIlEET_S1_S1_S1_", "_ZN3geo5clampIlEET_S1_S1_S1_i"),
    ],
    ids=["own body", "inlined", "inlined in a copy without weight"],
)
def test_the_weights_of_a_renamed_function_show_its_harm(tmp_path, fixture, name, old_name):
    profile = tmp_path / "profile.txt"
    profile.write_text(re.sub(rf"\b{name}\b", old_name, fixture.profile.read_text()))
    found = samplecheck.check(profile, fixture.build("release"), details=1).details[0]
    weights = [(block.weight_without_drift, block.weight) for block in found.blocks]
    assert found.result.successor == name
    assert any(right for right, _ in weights)
    assert found.is_distorted == bool(found.result.harm.misplaced)
    assert {(cold.weight, cold.seen_weight) for cold in found.result.harm.cold_blocks} <= set(weights)
