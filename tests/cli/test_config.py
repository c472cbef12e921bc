from pathlib import Path

import pytest
import typer
from support.command import run
from support.fixtures import CALC, ROOT

from samplecheck.cli.app import app
from samplecheck.cli.config import KEYS

STALE = (CALC.profile, CALC.build("edited"))


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def gate(*arguments):
    return run("--format", "json", *arguments, *STALE).json["gate"]


def test_every_option_is_a_key_and_is_documented():
    options = [
        p for p in typer.main.get_command(app).commands["check"].params if p.param_type_name == "option"
    ]
    flags = {p.name.replace("_", "-") for p in options}
    assert flags - {"output", "patch", "config", "no-config"} == KEYS.keys() - {
        "min-reach",
        "reach-metric",
        "after-repair",
    }
    manual = (ROOT / "docs/check.md").read_text()
    assert [flag for p in options for flag in p.opts if f"`{flag}" not in manual] == []


def test_the_nearest_file_with_settings_is_used(monkeypatch):
    write("samplecheck.toml", "min-coverage = 1")
    write("a/pyproject.toml", "[tool.samplecheck]\nmin-coverage = 80.1")
    write("a/b/pyproject.toml", "[project]\ndependencies = ['samplecheck']")
    write("a/b/c/pyproject.toml", "not TOML, and not ours")
    monkeypatch.chdir("a/b/c")
    assert gate()["min_coverage"] == 80.1
    write("../../samplecheck.toml", "min-coverage = 3")
    assert gate()["min_coverage"] == 3
    assert gate("--config", "../../pyproject.toml")["min_coverage"] == 80.1
    assert gate("--no-config")["min_coverage"] is None


def test_flags_win():
    write("samplecheck.toml", 'min-coverage = 99\nper-function = true\nexit-zero = true\nexclude = "main"')
    assert run(*STALE).status == 0
    assert run("--no-exit-zero", *STALE).status == 1
    assert run("--no-exit-zero", "--no-per-function", "--fail-under", 1, *STALE).status == 0
    assert run("--format", "json", "--exclude", "checksum", *STALE).json["scope"]["exclude"] == ["checksum"]


def test_file_names_start_at_the_settings_file():
    write("ci/settings.toml", 'baseline = "old.json"\nmax-drop = 2\nformat = ["json:new.json"]')
    run("--format", "json:ci/old.json", CALC.profile, CALC.build("release"))
    assert run("--config", "ci/settings.toml", *STALE).status == 1
    assert Path("ci/new.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    Path("samplecheck.toml").write_bytes("min-coverage = 80\r\n".encode(encoding))
    assert gate()["min_coverage"] == 80


def test_a_byte_that_is_not_utf8_is_pointed_out():
    Path("samplecheck.toml").write_bytes(b'\xef\xbb\xbfexclude = "caf\xe9"')
    done = run(*STALE)
    assert done.status == 2
    assert "samplecheck.toml: offset 0x11: " in done.err
    assert "save the file as UTF-8" in done.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("min-coverge = 80", "did you mean 'min-coverage'"),
        ("min_coverage = 80", "did you mean 'min-coverage'"),
        ("fail_under = 80", "did you mean 'min-coverage'"),
        ("[samplecheck]\nmin-coverage = 80", "remove the line [samplecheck]"),
        ("zzz = 1\n[tool.samplecheck]", "the keys are"),
        ("tool.samplecheck = 1", "no table"),
        ("min-coverage = true", "a number from 0 to 100"),
        ("min-coverage = nan", "a number from 0 to 100"),
        ('per-function = "no"', "true or false"),
        ('metric = "lines"', '"samples" or "records"'),
        ("exclude = [1]", "a string"),
        ("top = -1", "0 or more"),
        ("\nmin-coverage: 80", "line 2"),
    ],
)
def test_a_mistake_names_the_file_and_the_way_out(text, words):
    write("samplecheck.toml", text)
    done = run(*STALE)
    assert done.status == 2
    assert "samplecheck.toml: " in done.err
    assert words in done.err
    assert run("check", "--help").status == 0


def test_a_named_file_must_exist_and_hold_settings():
    write("pyproject.toml", "[project]")
    assert run("--config", "absent.toml", *STALE).status == 2
    assert "no [tool.samplecheck]" in run("--config", "pyproject.toml", *STALE).err
