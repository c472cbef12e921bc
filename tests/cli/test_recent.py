"""`--recent`. The recordings of `recorded` are real, and the others synthetic."""

import re
import shutil
from fractions import Fraction
from pathlib import Path

import pytest
from support import go
from support.command import run, start
from support.fixtures import CALC, PROBES
from support.recordings import BASE, Writer, recorded
from support.schemas import valid_report, valid_sarif

import samplecheck
from samplecheck.files.runs import one_run
from samplecheck.profiles.perf import SAMPLE_IP, SAMPLE_TID
from samplecheck.programs.reader import read_program

PROFILED, EDITED = CALC.build("profiled"), CALC.build("edited")
pytestmark = pytest.mark.usefixtures("empty_directory")


@one_run()
def recording(path="perf.data", build=PROFILED, **samples):
    """So many samples at the first instruction of each function."""
    program = read_program([str(build)])
    entries = {
        program.name_of(f): body.starts[0]
        for f, body in zip(program.body_function, program.bodies, strict=True)
    }
    return Writer().run(build, {entries[name]: count for name, count in samples.items()}).save(path)


def without(function):
    text = re.sub(
        rf"^{function}:.*\n( .*\n)*| {function}:\d+$", "", CALC.profile.read_text(), flags=re.MULTILINE
    )
    Path("prof.txt").write_text(text)
    return "prof.txt"


def check(*arguments):
    done = run("--format", "json", *arguments)
    return done.status, valid_report(done.out)


def causes(report):
    return {one["name"]: one["cause"] for one in report["recent"]["functions"] if one["unforeseen"] >= 2}


def test_the_same_workload_keeps_the_profile():
    status, report = check("--min-coverage", 90, "--recent", recorded("profiled"), CALC.profile, PROFILED)
    summary = report["summary"]
    assert (status, report["recent"]["advice"], report["gate"]["min_foreseen"]) == (0, "keep", 90)
    assert 95 < summary["foreseen_range"][0] < summary["foreseen"] == summary["foreseen_after_repair"]


def test_a_narrower_workload_is_no_alarm():
    result = samplecheck.check(CALC.profile, PROFILED, recent=recording(parse_factor=500), min_foreseen=95)
    assert (result.verdict, result.recent.foreseen, result.recent.advice) == ("pass", 100, "keep")


def test_drift_asks_for_a_repair_whose_profile_is_then_kept():
    status, report = check("--min-foreseen", 80, "--recent", recorded("edited"), CALC.profile, EDITED)
    assert (status, report["recent"]["advice"]) == (1, "repair")
    assert [reason["code"] for reason in report["reasons"]] == ["foreseen-below-minimum"]
    assert causes(report)["parse_expression"] == causes(report)["apply"] == "drifted"
    samplecheck.repair(CALC.profile, EDITED, "fixed.txt")
    status, after = check("--min-foreseen", 80, "--recent", recorded("edited"), "fixed.txt", EDITED)
    assert (status, after["recent"]["advice"]) == (0, "keep")
    assert after["summary"]["foreseen"] == report["summary"]["foreseen_after_repair"]


def test_other_traffic_fails_although_every_record_matches():
    data = recording(parse_factor=200, main=300, checksum=500)
    status, report = check("--min-coverage", 80, "--recent", data, without("checksum"), PROFILED)
    assert (status, report["summary"]["coverage"], report["summary"]["foreseen"]) == (1, 100, 20)
    assert report["recent"]["advice"] == "collect" and causes(report) == {"checksum": "new", "main": "cold"}


def test_a_profile_that_fails_on_coverage_is_not_kept():
    data = recording(build=EDITED, parse_factor=500)
    advice = [
        samplecheck.check(
            CALC.profile, EDITED, recent=data, min_foreseen=80, min_coverage=minimum
        ).recent.advice
        for minimum in (60, 90, 99)
    ]
    assert advice == ["keep", "repair", "collect"]


def test_a_lock_tells_old_code_that_never_ran_from_new_code():
    source = Path(shutil.copytree(CALC.source(), "source"))
    samplecheck.lock(profile := without("checksum"), PROFILED, source_root=source)
    status, report = check("--source-root", source, "--recent", recording(checksum=500), profile, PROFILED)
    assert (status, causes(report)) == (0, {"checksum": "cold"})


def test_a_line_that_the_source_has_gained_is_new_code_also_after_a_repair():
    Path("prof.txt").write_text(CALC.profile.read_text().replace(" 5: 97324\n", ""))
    samplecheck.lock("prof.txt", PROFILED, source_root=CALC.source())
    Path("recent.txt").write_text("parse_product:900:0\n 5: 900\n")
    source = CALC.source("edited")
    samplecheck.repair("prof.txt", EDITED, "fixed.txt", source_root=source)
    for profile in ("prof.txt", "fixed.txt"):
        _, report = check("--source-root", source, "--recent", "recent.txt", profile, EDITED)
        assert causes(report) == {"parse_product": "new"}


@pytest.mark.parametrize(
    ("hot", "cold", "gate", "status"),
    [
        (99, 0, [], 2),
        (0, 99, [80], 2),
        (100, 0, [80], 0),
        (85, 15, [80], 2),
        (850, 150, [80], 0),
        (70, 30, [], 0),
    ],
)
def test_too_few_samples_are_doubt(hot, cold, gate, status):
    flags = [f"--min-foreseen={minimum}" for minimum in gate]
    found, report = check(*flags, "--recent", recording(parse_factor=hot, main=cold), CALC.profile, PROFILED)
    assert found == status
    assert [reason["code"] for reason in report["reasons"]] == ["foreseen-in-doubt"] * (status == 2)
    assert status != 2 or (report["recent"]["advice"] is None and "longer" in report["reasons"][0]["remedy"])


def test_files_add_up_and_the_scope_holds_for_them():
    files = recording("one", parse_factor=300), recording("two", main=100)
    assert samplecheck.check(CALC.profile, PROFILED, recent=files).recent.foreseen == 75
    recent = samplecheck.check(CALC.profile, PROFILED, recent=files, exclude="main").recent
    assert (recent.foreseen, recent.samples, recent.samples_left_out) == (100, 300, 100)


def test_code_without_debug_information_is_doubt_and_other_programs_are_left_out():
    with one_run():
        program = read_program([str(PROFILED)])
        addresses = program.bodies[0].debug.symbols.addresses
    writer = Writer([((1, 0), SAMPLE_IP | SAMPLE_TID)]).run(
        PROFILED, {addresses["parse_factor"]: 600, addresses["_start"]: 400}
    )
    writer.map("/usr/bin/secret", process=2)
    writer.sample(BASE, 2)
    arguments = "--min-foreseen", 80, "--recent", writer.save("perf.data"), CALC.profile, PROFILED
    status, report = check(*arguments)
    assert (status, report["recent"]["samples_in_doubt"], report["recent"]["samples_left_out"]) == (2, 400, 1)
    assert "secret" not in str(report) and check("--exclude", "_start", *arguments)[0] == 0


def test_a_profile_serves_in_place_of_a_recording():
    own = samplecheck.check(CALC.profile, PROFILED, recent=CALC.extbinary).recent
    assert own.foreseen >= 99 and own.advice == "keep"
    assert samplecheck.check(
        without("parse_factor"), PROFILED, recent=CALC.extbinary
    ).recent.foreseen < Fraction(90)


def test_go_compares_calls():
    assert samplecheck.check(go.PROFILE, go.RELEASE, recent=go.TEXT, min_foreseen=90).verdict == "pass"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--min-foreseen", 80, CALC.profile, PROFILED], "nothing to measure"),
        (["--recent", CALC.profile, CALC.profile, EDITED], "of another build"),
        (["--recent", recorded("edited"), CALC.profile, PROFILED], "none of its"),
        (["--recent", recorded("edited"), CALC.profile, CALC.folder / "ir/edited.ll"], "linked program"),
        (["--recent", recorded("edited"), go.PROFILE, go.RELEASE], "runtime/pprof"),
        (["--recent", recorded("edited"), PROBES.profile, PROBES.build("release")], "not keyed by lines"),
        (["--recent", "absent", CALC.profile, PROFILED], "absent: cannot read"),
        (["--recent", PROFILED, CALC.profile, PROFILED], "ELF file"),
        ([recorded("edited"), EDITED], "samplecheck convert"),
    ],
    ids=range(9),
)
def test_what_cannot_be_compared_is_refused(arguments, words):
    done = run(*arguments)
    assert (done.status, done.out) == (2, "") and words in done.err


def test_the_settings_have_both_keys_and_no_report_replaces_the_recording():
    recording(main=200)
    Path("samplecheck.toml").write_text('recent = "perf.data"\nmin-foreseen = 50\n')
    assert run(CALC.profile, PROFILED).status == 1
    assert "would overwrite an input" in run("-o", "perf.data", CALC.profile, PROFILED).err


def test_a_recording_can_be_piped_in():
    process = start("--min-foreseen", 80, "--recent", "-", CALC.profile, PROFILED, stdin=-1)
    assert b"keep the profile" in process.communicate(recorded("profiled").read_bytes())[0]
    process = start("inspect", "-", stdin=-1)
    assert b"1 of cpu-clock" in process.communicate(Path(recording(main=1)).read_bytes())[0]


def test_every_format_has_the_share_the_functions_and_the_advice():
    formats = ["table", "markdown", "github", "junit", "sarif", "html"]
    data = recording(parse_factor=250, checksum=750)
    run(
        "--min-foreseen",
        80,
        "--recent",
        data,
        *(f"--format={f}:{f}" for f in formats),
        without("checksum"),
        PROFILED,
    )
    for format in formats:
        text = Path(format).read_text()
        assert all(words in text for words in ("25.0%", "checksum", "75.0%", "new code", "collect a new")), (
            format
        )
    assert (
        valid_sarif(Path("sarif").read_text())["runs"][0]["results"][0]["ruleId"] == "foreseen-below-minimum"
    )
    assert Path("table").read_text().splitlines()[-1].startswith("Advice: collect")
    assert '<span class="missing" style="width:100.00%">' in Path("html").read_text()
    assert "75.0% new code, or never sampled" in Path("html").read_text()


def test_the_headline_names_a_threshold_that_stands_alone():
    done = run("--min-foreseen", 90, "--recent", recorded("profiled"), CALC.profile, PROFILED)
    assert re.match(r"PASS .* match \(minimum 90% foreseen\)\n", done.out)
