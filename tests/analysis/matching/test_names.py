"""Binding and renames, on the fixtures and on profiles whose names were edited."""

import pytest
from support.fixtures import CALC, NAMES, PROBES, RUST, SHAPES
from support.reports import codes, function, not_fresh, report
from support.sketches import judge


def successors(found):
    return {entry["name"]: entry["successor"] for entry in found["functions"] if entry["successor"]}


@pytest.fixture
def respelled(tmp_path):
    """Check a fixture's unchanged build with a profile from before some names changed."""

    def check(fixture, changes):
        text = fixture.profile.read_text()
        for now, before in changes.items():
            assert now in text
            text = text.replace(now, before)
        (tmp_path / "profile.txt").write_text(text)
        return report(tmp_path / "profile.txt", fixture.build("profiled"))

    return check


def test_folded_template_instances_are_judged_and_other_folded_functions_are_not():
    found = report(NAMES.profile, NAMES.build("folded"))
    assert not_fresh(found) == {"twin_b": "unjudged"}
    assert function(found, "twin_b")["samples"]["matched"] == 0
    assert function(found, "count_setIc")["coverage"] == function(found, "count_setIi")["coverage"] == 100


def test_gccs_local_overloads_are_told_apart_by_their_symbols():
    found = report(NAMES.folder / "profile.gcov", NAMES.build("gcc"), status=1)
    assert not_fresh(found) == {}
    assert (function(found, "scaleEPK")["line"], function(found, "scaleEi")["line"]) == (66, 74)
    assert function(found, "CounterC1")["coverage"] == function(found, "CounterC2")["coverage"] == 100


@pytest.mark.parametrize("build", ["gcc", "profiled"])
def test_a_gcov_version_that_the_compiler_refuses_fails(build):
    found = report(NAMES.folder / "profile.gcov", NAMES.build(build), status=1)
    assert [reason["code"] for reason in found["reasons"]] == ["gcov-version"]


def test_llvm_cuts_no_suffix_off_the_profile(respelled):
    found = respelled(CALC, {"parse_sum": "parse_sum.llvm.123"})
    assert successors(found) == {"parse_sum.llvm.123": "parse_sum"}
    assert codes(found) == ["suffixed-names"]


@pytest.mark.parametrize(
    ("fixture", "expected"),
    [(CALC, {"parse_sum": "parse_expression"}), (SHAPES, {"_ZN3geo5Scene3hitEi": "_ZN3geo5Scene6rewardEi"})],
)
def test_the_renamed_function_is_paired_and_the_deleted_one_is_not(fixture, expected):
    assert successors(report(fixture.profile, fixture.build("edited"))) == expected


def test_c_functions_that_gained_a_unique_suffix():
    assert codes(report(CALC.profile, PROBES.build("release")))[0] == "unique-suffix-changed"


def test_a_new_signature(respelled):
    found = respelled(NAMES, {"_Z7guardedi": "_Z7guardedl"})
    assert successors(found) == {"_Z7guardedl": "_Z7guardedi"}
    assert not_fresh(found) == {"guarded": "renamed"}


def test_a_new_namespace_explains_even_the_smallest_functions(respelled):
    found = respelled(SHAPES, {"3geo": "3old"})
    assert found["summary"]["samples"]["missing"] == 0
    pairs = successors(found)
    assert len(pairs) > 10
    assert all(old.replace("3old", "3geo") == new for old, new in pairs.items())


def test_calls_lead_from_one_renamed_function_to_the_next(respelled):
    found = respelled(CALC, {"parse_": "read_"})
    names = ("sum", "product", "factor", "number", "group")
    assert successors(found) == {f"read_{name}": f"parse_{name}" for name in names}


def test_another_instance_of_a_template_is_no_successor(respelled):
    found = respelled(SHAPES, {"5clampIiE": "5clampIsE"})
    assert successors(found) == {}
    assert function(found, "5clampIsE")["status"] == "missing"


@pytest.mark.parametrize(
    ("profiled", "other", "build"),
    [
        (CALC, SHAPES, "edited"),
        (CALC, NAMES, "profiled"),
        (SHAPES, CALC, "gcc-O2"),
        (SHAPES, CALC, "edited"),
        (SHAPES, NAMES, "profiled"),
        (NAMES, SHAPES, "release"),
    ],
)
def test_unrelated_programs_have_no_renames(profiled, other, build):
    assert successors(report(profiled.profile, other.build(build), "--exit-zero")) == {}


def test_a_cpp_function_does_not_become_a_c_function_of_another_name():
    assert successors(report(NAMES.profile, CALC.build("release"), status=1)) == {"_Z8complaini": "complain"}


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_a_version_bump_changes_only_the_rust_hashes(mangling):
    found = report(RUST.folder / f"{mangling}.txt", RUST.build(mangling))
    assert codes(found) == ["rust-hash-changed"]
    assert len(successors(found)) == 3
    assert function(found, "steps")["successor"].count("steps") == 1


@pytest.mark.parametrize(
    ("sites", "successor"), [("2 5 6>hit 8 9 10 12", "search"), ("1 5 9>hit 15 22", None)]
)
def test_a_rename_that_comes_with_an_edit_in_the_middle(sites, successor):
    profile = (
        "top:1:1\n 1: 1 scan:1\nscan:8:1\n 1: 1\n 2: 1\n 3: 1\n 4: 1 hit:1\n 6: 1\n 7: 1\n 8: 1\n 10: 1\n"
    )
    functions = judge(profile, {"top": "1>search", "search": sites, "hit": "1"})[1]
    assert functions["scan"].successor == successor
