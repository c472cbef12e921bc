"""`samplecheck explain`, and harm in the reports of `check`."""

from pathlib import Path

import pytest
from support.command import run, start
from support.fixtures import BRANCHES, CALC, SHAPES

RELEASE = (CALC.profile, CALC.build("release"))
SHOOT = "_ZN3geo5Scene5shootENS_5PointE"


def explained(*arguments):
    return run("explain", "--format=json", *arguments).json["functions"]


@pytest.mark.parametrize(
    "name", [SHOOT, "geo::Scene::shoot(geo::Point)", "geo::Scene::shoot", "Scene::shoot", "shoot"]
)
def test_ways_to_name_a_function(name):
    assert [f["name"] for f in explained(SHAPES.profile, SHAPES.build("release"), name)] == [SHOOT]


def test_a_renamed_function_answers_to_both_names():
    functions = explained(CALC.profile, CALC.build("edited"), "parse_expression", "parse_sum")
    assert [function["name"] for function in functions] == ["parse_sum"]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["parse_factr"], "did you mean parse_factor"),
        (["zzz"], "--all shows every profiled function"),
        ([""], "no function ''"),
        (["count_groups"], "the build has 'count_groups', but the profile does not"),
        ([], "no function is named"),
        (["--all", "main"], "--all is given with a function"),
        (["main", "--inference=guess"], "choose flow or propagate"),
        (["main", "--path-map=/build"], "OLD=NEW"),
    ],
)
def test_mistakes(arguments, text):
    done = run("explain", *RELEASE, *arguments)
    assert (done.status, done.out) == (2, "") and text in done.err


def test_all_has_the_functions_and_the_records_of_check():
    inputs = CALC.profile, CALC.build("edited")
    checked = run("--format=json", *inputs).json["functions"]
    assert [
        (f["name"], len(f["records"]), sum(r["samples"] for r in f["records"] if r["outcome"] == "matched"))
        for f in explained("--all", *inputs)
    ] == [(f["name"], f["records"]["total"], f["samples"]["matched"]) for f in checked]


def test_a_function_that_is_only_inlined_shows_its_blocks_in_a_caller():
    (named,) = explained(*RELEASE, "apply")
    assert named["host"] == "parse_product" and any(block["weight"] for block in named["blocks"])
    assert next(f for f in explained(*RELEASE, "--all") if f["name"] == "apply")["blocks"] == []


def test_blocks_of_ir_have_labels():
    (function,) = explained(CALC.profile, CALC.folder / "ir/original.ll", "parse_factor")
    assert function["blocks"] and all("label" in b and "address" not in b for b in function["blocks"])


@pytest.mark.parametrize("option", ["--source-root=", "--path-map=.="])
def test_records_stand_beside_their_source(option):
    inputs = CALC.profile, CALC.build("swapped"), "parse_factor"
    assert "source was not found" in run("explain", *inputs).out
    lines = run("explain", f"{option}{CALC.source('swapped')}", *inputs).out.splitlines()
    assert any("wrong callee" in line and "value = parse_group(p);" in line for line in lines)


@pytest.mark.parametrize("format", ["table", "dot", "json"])
def test_source_text_stays_text(format):
    Path("calc.c").write_bytes(b'\x1b[2J" ] &lt; \\N \xff ##[error]\n' * 200)
    out = run("explain", f"--format={format}", *RELEASE, "parse_factor").out
    assert "[2J" in out and "\x1b" not in out
    if format == "dot":
        assert r"\" ] &amp;lt; \\N" in out


def test_another_architecture_has_coverage_but_no_weights():
    inputs = BRANCHES.profile, BRANCHES.build("clang-riscv")
    assert run("--min-coverage=100", *inputs).status == 0
    assert "block weights are unavailable" in run("explain", *inputs, "checked").out


def test_aarch64_has_weights():
    (function,) = explained(BRANCHES.profile, BRANCHES.build("clang-aarch64"), "checked")
    assert {block["weight"] for block in function["blocks"]} == {0, 100}


@pytest.mark.parametrize("format", ["table", "markdown", "github", "junit", "sarif"])
def test_check_shows_a_flipped_branch(format):
    out = run(f"--format={format}", CALC.profile, CALC.build("swapped")).out
    assert "the branch on line 63 flips" in " ".join(out.split())


def test_check_has_harm_in_json():
    worst, *others = run("--format=json", CALC.profile, CALC.build("swapped")).json["functions"]
    assert [flip["line"] for flip in worst["harm"]["flips"]] == [63]
    assert not any(function["harm"] for function in others)


def test_a_fresh_check_imports_no_graph_library_and_no_disassembler():
    _, imports = start(*RELEASE, python=("-X", "importtime", "-m", "samplecheck")).communicate()
    assert b"samplecheck.analysis.matching.matcher" in imports
    assert b"networkx" not in imports and b"capstone" not in imports
