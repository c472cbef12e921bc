"""`samplecheck explain`, and harm in the reports of `check`."""

import re
from pathlib import Path

import pytest
from support.cfgs import ladder
from support.command import run, start
from support.fixtures import BRANCHES, CALC, SHAPES
from support.ir import function_with, module
from support.schemas import valid_explain_report

RELEASE = (CALC.profile, CALC.build("release"))
SHOOT = "_ZN3geo5Scene5shootENS_5PointE"


def explained(*arguments):
    return valid_explain_report(run("explain", "--format=json", *arguments).out)["functions"]


@pytest.mark.parametrize(
    "name", [SHOOT, "geo::Scene::shoot(geo::Point)", "geo::Scene::shoot", "Scene::shoot", "shoot"]
)
def test_ways_to_name_a_function(name):
    assert [f["name"] for f in explained(SHAPES.profile, SHAPES.build("release"), name)] == [SHOOT]


def test_a_renamed_function_answers_to_both_names():
    functions = explained(CALC.profile, CALC.build("edited"), "parse_expression", "parse_sum")
    assert [function["name"] for function in functions] == ["parse_sum"]


@pytest.mark.parametrize("name", ["old::parse", "fresh::parse", "_ZN5fresh5parseEi"])
def test_a_remapped_function_answers_to_both_names(name):
    Path("a.ll").write_text(module(function_with("_ZN5fresh5parseEi", [()])))
    Path("a.txt").write_text("_ZN3old5parseEi:100:1\n 1: 100\n")
    Path("map").write_text("name 3old 5fresh\n")
    (function,) = explained("--remap=map", "a.txt", "a.ll", name)
    assert (function["name"], function["blocks"][0]["weight"]) == ("_ZN3old5parseEi", 100)


def test_weights_that_are_too_much_work_are_left_out_with_a_note():
    Path("a.ll").write_text(module(function_with("f", ladder(6000))))
    Path("a.txt").write_text("f:1:1\n" + "".join(f" {line}: 5\n" for line in range(1, 6001)))
    (function,) = explained("a.txt", "a.ll", "f")
    assert len(function["records"]) == 6000 and function["blocks"] == []
    assert function["notes"] == ["block weights are unavailable: its branches exceed the limit on work"]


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


def switch_of(cases, count=lambda case: case):
    """The inputs for a function `f`, in which the block `%bN` is case N."""
    successors = [range(1, cases + 1), *[(cases + 1,)] * cases, ()]
    Path("f.ll").write_text(module(function_with("f", successors)))
    records = "".join(f" {case + 1}: {count(case)}\n" for case in range(1, cases + 1))
    Path("f.txt").write_text(f"f:1:1\n{records}")
    return "f.txt", "f.ll", "f"


def block_rows(out):
    return re.findall(r"^(?:%|0x)\w+(?= )", out, re.MULTILINE)


def record_rows(out):
    return re.findall(r"^\d[\d.]*(?: inlined)?(?= )", out, re.MULTILINE)


def test_a_large_function_shows_its_hottest_parts_and_how_to_get_the_rest():
    out = run("explain", *switch_of(200)).out
    assert record_rows(out) == [str(case + 1) for case in range(141, 201)]
    assert block_rows(out) == [f"%b{block}" for block in (0, *range(143, 202))]
    assert "showing 60 of 200 records, with 50% of the samples; --top 0 shows all" in out
    assert "showing 60 of 202 blocks, with 83% of the weight; --top 0 shows all" in out
    assert "%b200: 200 (<1%), 197 more" in out and len(out.splitlines()) < 140


@pytest.mark.parametrize(("cases", "flags"), [(58, []), (200, ["--top=0"]), (200, ["--top=202"])])
def test_what_fits_is_shown_whole(cases, flags):
    out = run("explain", *flags, *switch_of(cases, count=lambda case: case % 2)).out
    assert (len(record_rows(out)), len(block_rows(out))) == (cases, cases + 2)
    assert len(re.findall(r"%b\d+: ", out)) == 2 * cases and "showing" not in out


def test_idle_parts_do_not_fill_an_excerpt():
    out = run("explain", *switch_of(200, count=lambda case: 9 * (case == 7))).out
    assert (record_rows(out), block_rows(out)) == (["8"], ["%b0", "%b7", "%b201"])
    out = run("explain", *switch_of(200, count=lambda case: 0)).out
    assert "showing 0 of 202 blocks, since all are idle" in out


def test_an_excerpt_has_the_drifted_parts_although_others_are_hotter():
    inputs = f"--source-root={CALC.source('swapped')}", CALC.profile, CALC.build("swapped"), "parse_factor"
    out = run("explain", "--top=3", *inputs).out
    assert record_rows(out) == ["5", "7", "8"]
    assert re.search(r"^\.\.\. +63 +if ", out, re.MULTILINE), "its record is left out, but not denied"
    assert len(block_rows(out)) == 3 and re.search(r"^0x\w+ +64 ", out, re.MULTILINE)


def test_the_samples_of_inlined_callees_stand_on_the_line_that_loses_them():
    out = run("explain", CALC.profile, CALC.build("edited"), "parse_product").out
    assert re.search(r"^\d+ inlined +[\d,]+ +shifted, now at \d+", out, re.MULTILINE)


@pytest.mark.parametrize("format", ["json", "dot"])
def test_formats_for_programs_stay_whole(format):
    cut, whole = (run("explain", f"--format={format}", f"--top={top}", *switch_of(99)) for top in (1, 0))
    assert cut == whole and "b100" in cut.out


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
