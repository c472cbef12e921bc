import inspect
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC, FIRST, SHAPES
from support.schemas import valid_report, valid_sarif

import samplecheck
from samplecheck.api import inputs

FRESH = (CALC.profile, CALC.build("release"))
STALE = (CALC.profile, CALC.build("edited"))
VERSION_1 = CALC.folder / "baseline-v1.json"


def report(*arguments):
    return valid_report(run("--format", "json", *arguments).out)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("--min-coverage", 80, *FRESH), 0),
        (("check", "--min-coverage", 80, *STALE), 1),
        ((*STALE, "--fail-under", 80), 1),
        (("--min-coverage", 80, "--exit-zero", *STALE), 0),
        (STALE, 0),
        (("--min-coverage", 1, "--per-function", *STALE), 1),
        (("--min-coverage", 80, CALC.profile, SHAPES.build("release")), 1),
        (("--min-coverage", 80, CALC.profile, SHAPES.build("release"), CALC.build("release")), 0),
        (("--min-coverage", 100, FIRST.profile, FIRST.build("gcc-O0")), 0),
        (("--min-coverage", "nan", *FRESH), 2),
        (("--min-coverage", 101, "--exit-zero", *FRESH), 2),
        (("--top", -1, *FRESH), 2),
        (("--no-such-flag", *FRESH), 2),
        ((CALC.profile,), 2),
        ((), 2),
    ],
)
def test_exit_status(arguments, status):
    assert run(*arguments).status == status


def test_the_coverage_that_json_shows_passes_and_the_next_figure_fails():
    coverage = report(*STALE)["summary"]["coverage"]
    assert run("--min-coverage", coverage, *STALE).status == 0
    assert run("--min-coverage", f"{coverage + 0.01:.2f}", *STALE).status == 1


def test_warnings_go_to_standard_error_and_leave_json_whole():
    done = run("--min-coverage", 80, "--format", "json", "--top", 0, *STALE)
    below = [f["name"] for f in done.json["functions"] if f["coverage"] is not None and f["coverage"] < 80]
    assert "parse_product" in below
    assert all(f"warning: {name}: " in done.err for name in below)
    assert run("--min-coverage", 80, "--top", 1, *STALE).err.count(" of samples match; ") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("absent", CALC.build("release")), "absent"),
        ((CALC.profile, "absent"), "absent"),
        (FRESH[::-1], "release"),
        (("--exit-zero", CALC.profile, CALC.build("stripped")), "-fdebug-info-for-profiling"),
        (("--remap", "absent", *FRESH), "absent"),
        (("--baseline", "absent", "--max-drop", 2, *FRESH), "absent"),
        (("--baseline", CALC.profile, *FRESH), "not JSON"),
        (("--max-drop", 2, *FRESH), "--baseline"),
        (("--exclude", "*", *FRESH), "leave out all"),
    ],
)
def test_no_answer_is_one_error_with_a_remedy(arguments, words):
    done = run(*arguments)
    assert (done.status, done.err.count("error: ")) == (2, 1)
    assert "remedy: " in done.err
    assert words in done.err
    assert "internal error" not in done.err


def test_a_profile_without_samples_still_gets_its_report():
    Path("zero.txt").write_text("main:0:0\n 1: 0\n")
    done = run("--format", "json", "zero.txt", CALC.build("release"))
    assert (done.status, valid_report(done.out)["verdict"]) == (2, "unknown")


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), BrokenPipeError(), MemoryError()])
def test_a_fault_is_never_taken_for_a_failed_gate(monkeypatch, error):
    def fail(path):
        raise error

    monkeypatch.setattr(inputs, "read_profile", fail)
    done = run(*FRESH)
    assert done.status == 2
    assert "Traceback" not in done.err


def test_a_remapping_file_brings_back_a_renamed_function():
    def status(*flags):
        functions = report(*flags, SHAPES.profile, SHAPES.build("edited"))["functions"]
        return next(f["status"] for f in functions if "Scene::hit(" in f["display_name"])

    Path("remap.txt").write_text("name 3hit 6reward\n")
    assert status() in ("renamed", "missing")
    assert status("--remap", "remap.txt") == "fresh"


def test_the_source_root_is_the_git_work_tree_unless_it_is_given(tmp_path, monkeypatch):
    Path(".git").mkdir()
    Path("build").mkdir()
    monkeypatch.chdir("build")
    assert samplecheck.check(*FRESH).inputs.source_root == str(tmp_path)
    assert samplecheck.check(*FRESH, source_root="/src/build/..").inputs.source_root == "/src"


def test_a_mistyped_command_gets_a_suggestion_unless_it_is_a_file():
    assert "Did you mean 'check'" in run("chek", *FRESH).err
    Path("chek").write_bytes(CALC.profile.read_bytes())
    assert run("chek", CALC.build("release")).status == 0


@pytest.mark.parametrize(("build", "status"), [("moved", 0), ("edited", 1)])
def test_a_version_1_baseline_stays_usable(build, status):
    done = run("--baseline", VERSION_1, "--max-drop", 2, "--format", "json", CALC.profile, CALC.build(build))
    newly_drifted = {new["name"] for new in valid_report(done.out)["baseline"]["newly_drifted"]}
    assert done.status == status
    assert newly_drifted >= {"parse_product", "parse_sum", "checksum"} if status else not newly_drifted


@pytest.mark.parametrize("flag", ["--include", "--exclude"])
@pytest.mark.parametrize("pattern", ["parse_product", "parse_factor", "parse_*", "checksum"])
def test_what_is_in_scope_adds_up(flag, pattern):
    whole, part = report(*STALE), report(flag, pattern, *STALE)
    samples = part["summary"]["samples"]
    lost = samples["total"] - samples["matched"] - samples["unjudged"]
    assert samples["total"] + part["scope"]["left_out"]["samples"] == whole["summary"]["samples"]["total"]
    assert sum(f["samples"]["total"] for f in part["functions"]) == samples["total"]
    assert sum(f["lost_samples"] for f in part["functions"]) == lost
    assert lost <= sum(d["samples"] for d in part["diagnostics"]) <= lost + samples["unjudged"]


def test_leaving_out_a_caller_does_not_bring_back_what_was_inlined_into_it():
    whole, part = report(*STALE), report("--exclude", "parse_product", *STALE)
    before = {f["name"]: f["samples"] for f in whole["functions"] if f["name"] != "parse_product"}
    assert {f["name"]: f["samples"] for f in part["functions"]} == before
    victims = [f for f in part["functions"] if f["cause"] == "caller-out-of-scope"]
    assert victims
    assert all(f["status"] == "fresh" and "parse_product" in f["explanation"] for f in victims)


def test_sarif_points_at_the_edit():
    (found,) = valid_sarif(run("--format", "sarif", *STALE).out)["runs"]
    places = [result["locations"][0] for result in found["results"]]
    (place,) = [
        p for p in places if p.get("logicalLocations", [{}])[0].get("decoratedName") == "parse_product"
    ]
    function = next(f for f in report(*STALE)["functions"] if f["name"] == "parse_product")
    assert place["physicalLocation"]["artifactLocation"]["uri"].endswith("calc.c")
    assert place["physicalLocation"]["region"]["startLine"] == function["drift_line"]


def test_the_library_gives_what_the_command_prints():
    result = samplecheck.check(*STALE, min_coverage=80)
    printed = report("--min-coverage", 80, *STALE)
    assert result.verdict == printed["verdict"] == "fail"
    assert [f.name for f in result.functions] == [f["name"] for f in printed["functions"]]
    with pytest.raises(samplecheck.SamplecheckError, match="no target"):
        samplecheck.check(CALC.profile, [])


def test_public_names_resolve_and_options_are_keywords():
    assert all(getattr(samplecheck, name) for name in samplecheck.__all__)
    parameters = inspect.signature(samplecheck.check).parameters.values()
    assert [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY] == ["profile", "targets"]
