"""No command writes over a file that it read, however it came upon that file."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support.command import run, start
from support.fixtures import CALC, SHAPES
from support.ways import saved

from samplecheck.programs.elf import reader

COMMANDS = {
    "check": lambda target, file: (SHAPES.profile, target, "--format", f"json:{file}"),
    "explain": lambda target, file: ("explain", SHAPES.profile, target, "main", "-o", file),
    "inspect": lambda target, file: ("inspect", target, "-o", file),
    "reach": lambda target, file: ("reach", SHAPES.profile, target, "-o", file),
    "repair": lambda target, file: ("repair", SHAPES.profile, target, "-o", file),
    "repair's report": lambda target, file: (
        *("repair", SHAPES.profile, target, "-o", "repaired"),
        *("--format", f"json:{file}"),
    ),
}
FOUND = {
    "in a folder": ("gcc", "plain", "build", "target"),
    "thin archive": ("gcc", "thin-archive", "build/target", "shapes.o"),
    "debug link": ("gcc", "debuglink", "build/target", ".debug/app.debug"),
    "dwz": ("gcc", "dwz", "build/target", "common"),
    "dwo": ("clang", "dwo", "build/target", "shapes.dwo"),
    "dwp": ("clang", "dwp", "build/target", "target.dwp"),
}


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*arguments):
    before = files()
    done = run(*arguments)
    assert (done.status, done.out) == (2, "")
    assert "would overwrite an input" in done.err
    assert files() == before


def copy_build(compiler, way):
    shutil.copytree(saved(compiler, way).parent, "build")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", FOUND)
def test_a_file_that_was_found(command, kind):
    compiler, way, target, file = FOUND[kind]
    copy_build(compiler, way)
    assert_refused(*COMMANDS[command](target, f"build/{file}"))


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_through_a_link_and_with_no_other_report_written(link):
    copy_build("clang", "dwo")
    link("build/main.dwo", "link")
    assert_refused(SHAPES.profile, "build/target", "--format=junit:first", "--format=json:link")


def test_a_file_that_only_a_worker_opened(monkeypatch):
    monkeypatch.setattr(reader, "SMALLEST_BATCH", 1)
    copy_build("clang", "dwo")
    assert_refused("--jobs=8", SHAPES.profile, "build/target", "-o", "build/shapes.dwo")


def test_a_source_file_that_the_target_names():
    shutil.copy(CALC.source() / "calc.c", "calc.c")
    ir = (CALC.folder / "ir/original.ll").read_text()
    Path("app.ll").write_text(re.sub(r'directory: "[^"]*"', 'directory: "."', ir))
    assert_refused(CALC.profile, "app.ll", "-o", "calc.c")


@pytest.mark.parametrize("command", [("explain", "--all"), ("reach", "--details", "--format=json")])
def test_a_source_file_that_was_read_elsewhere(command):
    shutil.copytree(CALC.source(), "tree")
    assert_refused(*command, "--source-root=tree", CALC.profile, CALC.build("release"), "-o", "tree/calc.c")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_settings_file(command):
    Path("pyproject.toml").write_text("[tool.samplecheck]\n")
    assert_refused(*COMMANDS[command](SHAPES.build("release"), "pyproject.toml"))


def test_the_file_on_standard_input():
    shutil.copy(CALC.profile, "prof")
    with Path("prof").open() as stdin:
        _, err = start("-", CALC.build("release"), "-o", "prof", stdin=stdin).communicate()
    assert b"would overwrite an input" in err
    assert Path("prof").read_bytes() == CALC.profile.read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_an_earlier_output_among_the_targets_is_replaced(command):
    copy_build("gcc", "plain")
    assert [run(*COMMANDS[command]("build", "build/output")).status for _ in range(2)] == [0, 0]
