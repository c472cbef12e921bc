import json
import os
import shutil
from pathlib import Path

import pytest
from support.command import run, start
from support.fixtures import CALC

from samplecheck.reports import CHECK_FORMATS

STALE = ("--min-coverage", 80, CALC.profile, CALC.build("edited"))


def test_several_formats_in_one_run_equal_one_run_for_each():
    formats = [format for format in CHECK_FORMATS if format != "table"]
    done = run(*(f"--format={format}:out.{format}" for format in formats), *STALE)
    assert (done.status, done.out) == (1, run(*STALE).out)
    for format in formats:
        assert Path(f"out.{format}").read_text() == run("--format", format, *STALE).out


def test_annotations_can_share_the_log_with_the_table():
    out = run("--format", "table", "--format", "github", *STALE).out
    assert out.startswith("FAIL")
    assert "\n::error " in out


def test_a_file_is_replaced_through_its_link_and_keeps_its_mode():
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    assert run("--format", "json", "--output", "link", *STALE).out == ""
    assert json.loads(Path("real").read_text())["verdict"] == "fail"
    assert Path("real").stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in Path().iterdir()) == ["link", "real"]


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    Path("out").write_text("old")
    monkeypatch.setattr(Path, "replace", fail)
    done = run("--output", "out", *STALE)
    assert (done.status, "No space left" in done.err) == (2, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out": "old"}


@pytest.mark.parametrize("output", ["prof", "./app", "soft", "hard", "old.json", "samplecheck.toml"])
def test_no_input_is_overwritten(output):
    shutil.copy(CALC.profile, "prof")
    shutil.copy(CALC.build("release"), "app")
    Path("soft").symlink_to("prof")
    os.link("app", "hard")
    Path("samplecheck.toml").touch()
    run("--format", "json:old.json", "prof", "app")
    before = Path(output).read_bytes()
    done = run("--output", output, "--baseline", "old.json", "prof", "app")
    assert (done.status, "overwrite an input" in done.err) == (2, True)
    assert Path(output).read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--format", "yaml"), "no format 'yaml'"),
        (("--format", "json", "--format", "sarif"), "would be mixed"),
        (("--format", "json:a", "--format", "sarif:./a"), "would be mixed"),
        (("--format", "json:"), "is empty"),
        (("--output", "."), "a directory"),
        (("--output", "absent/out"), "does not exist"),
    ],
)
def test_an_impossible_report_is_refused_before_the_inputs_are_read(arguments, words):
    done = run(*arguments, "no-profile", "no-target")
    assert (done.status, words in done.err) == (2, True)


def test_json_sent_to_standard_output_by_name_is_alone_there():
    assert run("--format", "json:-", *STALE).json["verdict"] == "fail"


def test_dev_stdout_adds_to_a_redirected_log():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        start("--output", "/dev/stdout", *STALE, stdout=log).communicate()
    assert Path("log").read_text() == "earlier\n" + run(*STALE).out
