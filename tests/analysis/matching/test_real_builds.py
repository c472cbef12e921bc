"""The matcher on real builds, before and after known edits (see fixtures/README.md)."""

import pytest
from support.fixtures import CALC, FIRST, SHAPES

import samplecheck
from samplecheck.results.findings import Shift, Status

STALE_OR_STRIPPED = {"edited", "swapped", "stripped"}
UNCHANGED = [
    pytest.param(fixture.profile, build, id=f"{fixture.folder.name}/{build.name}")
    for fixture in (FIRST, CALC, SHAPES)
    for build in fixture.builds()
    if build.name not in STALE_OR_STRIPPED
]


def blamed(result):
    return {
        f.display_name.partition("(")[0].removeprefix("geo::"): f
        for f in result.functions
        if f.status is not Status.FRESH
    }


def statuses(result):
    return {name: function.status for name, function in blamed(result).items()}


@pytest.mark.parametrize(("profile", "build"), UNCHANGED)
def test_unchanged_source_has_no_drift_whatever_built_it(profile, build):
    result = samplecheck.check(profile, build)
    assert Status.DRIFTED not in statuses(result).values()
    assert (result.samples.shifted, result.samples.wrong_callee) == (0, 0)


@pytest.mark.parametrize("fixture", [CALC, SHAPES])
def test_the_profiled_binary_matches_wholly_and_moving_functions_changes_nothing(fixture):
    assert samplecheck.check(fixture.profile, fixture.build("profiled")).samples.lost == 0
    release, moved = (
        samplecheck.check(fixture.profile, fixture.build(name)) for name in ("release", "moved")
    )
    assert moved.samples == release.samples
    assert release.samples.coverage > 90


@pytest.mark.parametrize("build", FIRST.builds(), ids=lambda path: path.name)
def test_a_typed_profile_matches_a_plain_build(build):
    assert samplecheck.check(FIRST.profile, build).samples.coverage == 100


@pytest.mark.parametrize("build", ["gcc-O0", "clang-O0"])
def test_calls_are_found_in_the_code_where_dwarf_lists_none(build, tmp_path):
    swapped = tmp_path / "swapped.txt"
    swapped.write_text("parse_factor:9:1\n 4: 5\n 5: 3 parse_group:3\n 7: 1 parse_number:1\n")
    assert samplecheck.check(swapped, CALC.build(build)).samples.wrong_callee == 4


def test_edits_in_c():
    result = samplecheck.check(CALC.profile, CALC.build("edited"))
    assert statuses(result) == {"parse_product": "drifted", "parse_sum": "renamed", "checksum": "missing"}
    assert blamed(result)["parse_product"].shifts == (Shift(offset=4, lines=3),)
    assert blamed(result)["parse_sum"].successor == "parse_expression"


def test_edits_in_cpp():
    result = samplecheck.check(SHAPES.profile, SHAPES.build("edited"))
    assert statuses(result) == {"Scene::shoot": "drifted", "Scene::hit": "renamed", "Scene::miss": "missing"}
    assert blamed(result)["Scene::shoot"].shifts[0] == Shift(offset=5, lines=2)


@pytest.mark.parametrize(("fixture", "function"), [(CALC, "parse_factor"), (SHAPES, "Scene::shoot")])
def test_swapped_arms(fixture, function):
    result = samplecheck.check(fixture.profile, fixture.build("swapped"))
    assert statuses(result) == {function: "drifted"}
    assert result.samples.wrong_callee > 0
    assert result.samples.shifted == 0


@pytest.mark.parametrize("build", ["release", "edited", "swapped", "gcc-O2"])
@pytest.mark.parametrize("fixture", [CALC, SHAPES])
def test_everything_is_accounted_for_in_either_encoding(fixture, build):
    result = samplecheck.check(fixture.profile, fixture.build(build))
    assert sum(function.samples.total for function in result.functions) == result.samples.total
    assert sum(function.records.total for function in result.functions) == result.records.total
    assert sum(function.lost_samples for function in result.functions) == result.samples.lost
    explained = sum(diagnostic.samples for diagnostic in result.diagnostics)
    assert result.samples.lost <= explained <= result.samples.lost + result.samples.unjudged
    assert samplecheck.check(fixture.extbinary, fixture.build(build)).functions == result.functions


def test_another_program_is_stale_not_unknown():
    result = samplecheck.check(CALC.profile, SHAPES.build("release"), min_coverage=80)
    assert (result.verdict, result.diagnostics[0].code) == ("fail", "wrong-program")
