import random
import time

import pytest
from support.misleading_sources import LANGUAGES, program

from samplecheck.analysis.changes.source import UNKNOWN, Source


def read(text, path="a.cpp"):
    return Source(path, text.split("\n"))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(20))
def test_only_real_braces_end_a_function(language, seed):
    lines, extents = program(language, random.Random(seed))
    source = Source(f"a.{language}", lines)
    for name, (first, last) in extents.items():
        function = source.function_at(first)
        assert (function.texts, function.is_closed) == (lines[first - 1 : last], True)
        assert [line for line in range(1, len(lines) + 1) if source.defines(line, name)] == [first]
        assert source.line_of_name(name, first + 1, 9) == first


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(20))
def test_what_a_patch_leaves_out_does_not_disturb_the_functions_that_it_shows(language, seed):
    rng = random.Random(seed)
    lines, extents = program(language, rng)
    shown = list(extents.values())[1::2]
    for first, last in list(extents.values())[::2]:
        cut = rng.randint(first, last)
        lines[cut - 1 : last] = [f"{UNKNOWN}{line}" for line in range(cut, last + 1)]
    source = Source(f"a.{language}", lines)
    for first, last in shown:
        assert source.function_at(first).texts == lines[first - 1 : last]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(20))
def test_any_text_can_be_read(language, seed):
    rng = random.Random(seed)
    pieces = [
        *"{}()\"'`\\;\n\n\n",
        "/*",
        "*/",
        "//",
        'R"(',
        'r#"',
        "\n#if 0",
        "\n#else",
        "\n#endif",
        "\n\0",
        "f(",
    ]
    lines = "".join(rng.choices(pieces, k=200)).split("\n")
    source = Source(f"a.{language}", lines)
    for line in range(1, len(lines) + 3):
        function = source.function_at(line)
        assert function.texts == lines[line - 1 :][: len(function.codes)]
        assert all(block.line < line for block in source.blocks_around(line))
        source.head_at(line), source.line_of_name("f", line, 9)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("piece", ["/* ", 'R"(', 'r#"', "#", '\\"', "{\n", "#if 0\n", "// \\\n", "'"])
def test_what_never_closes_is_read_once(language, piece):
    started = time.process_time()
    read(piece * 30_000, f"a.{language}").function_at(1)
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("function", "rest"),
    [
        ("  T()\n    : a(1)\n    {\n    }", "\n  ~T() {\n  }\n};"),
        ("int f(){\n  return 1;\n  }", "int g(){\n  return 2;\n}"),
    ],
)
def test_a_last_brace_may_be_indented(function, rest):
    assert read(f"{function}\n{rest}").function_at(1).texts == function.split("\n")


def test_the_heads_around_a_line():
    source = read('namespace a {\nauto s = R"(\n}\n)";\nstruct B\n// {\n  : C {\n  int f() {\n} };\n}')
    heads = [source.head_of(block).split() for block in source.blocks_around(8)]
    assert heads == [["struct", "B", ":", "C"], ["namespace", "a"]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("int f(int a) {\n  /* as in\n  f(a) */\n  g();\n}", 1),
        ("int f(int a) {\n  int b;\n  return f(a,\n    b);\n}", 1),
        ("int f(a)\n  int a;\n{\n  g();\n}", 1),
        ("int f(int);\ntemplate <class... T> int f(T... a)\n{\n  g();\n}", 2),
        ("int f() {\n}\nDEFINE(f) {\n  g();\n}", None),
    ],
)
def test_the_name_above_the_code_of_line_4(text, line):
    assert read(text).line_of_name("f", 4, 9) == line
