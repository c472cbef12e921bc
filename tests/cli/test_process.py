"""What only a real process shows."""

import os
import pty
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from support.command import run, start
from support.fixtures import CALC

from samplecheck.cli.runtime import LARGE_INPUT_BYTES
from samplecheck.model import tables

HEAVY = {"capstone", "elftools", "jinja2", "librt", "msgspec", "networkx", "pycxxfilt", "rich", "tabulate"}
INTERPRETED = tables.__file__.endswith(".py")


def read_terminal(terminal, until=None):
    seen = b""
    with suppress(OSError):  # Linux signals the end of a terminal's output with EIO.
        while not (until and until in seen) and (more := os.read(terminal, 4096)):
            seen += more
    return seen


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_import_no_heavy_library(flag):
    out, err = start(flag, python=("-X", "importtime", "-m", "samplecheck")).communicate()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in err.decode().splitlines()}
    assert b"samplecheck" in out
    assert "typer" in imported
    assert not imported & HEAVY


def test_help_shows_the_options_of_the_default_command():
    assert "--min-coverage" in run("--help").out


def test_the_version_says_how_the_loops_run():
    assert ("interpreted" in run("--version").out) == INTERPRETED


@pytest.mark.parametrize(
    ("target", "size", "large"),
    [
        ("bin/app", LARGE_INPUT_BYTES - 1, False),
        ("bin/app", LARGE_INPUT_BYTES, True),
        ("bin", LARGE_INPUT_BYTES // 2, False),
        ("bin", LARGE_INPUT_BYTES, True),
    ],
)
def test_it_says_that_it_runs_interpreted_only_on_large_inputs(target, size, large):
    Path("bin").mkdir()
    padded = CALC.build("release").read_bytes().ljust(size - CALC.profile.stat().st_size, b"\0")
    Path("bin/app").write_bytes(padded)
    process = start(CALC.profile, target)
    _, err = process.communicate()
    assert process.returncode == 0
    assert (b"running interpreted" in err) == (large and INTERPRETED)
    assert b"\x1b" not in err


@pytest.mark.parametrize(("build", "status"), [("release", 0), ("edited", 1)])
def test_a_closed_pipe_keeps_the_verdict(build, status):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("--min-coverage", 80, CALC.profile, CALC.build(build), stdout=writer, stderr=writer)
    os.close(writer)
    assert process.wait() == status


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_it_cleanly():
    os.mkfifo("never-written")
    terminal, device = pty.openpty()
    process = start(
        *("--output", "out", "never-written", CALC.build("release")),
        stderr=device,
        env={"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(device)
    assert b"Working" in read_terminal(terminal, until=b"Working")
    process.send_signal(signal.SIGINT)
    rest = read_terminal(terminal)
    os.close(terminal)
    assert process.communicate() == (b"", None)
    assert process.returncode == 130
    assert b"\x1b[?25h" in rest  # the cursor is back
    assert b"Traceback" not in rest
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ch", "check"),
        ("--min-c", "--min-coverage"),
        ("prof app --max", "--max-drop"),
        ("--format sa", "sarif"),
        ("check --metric r", "records"),
    ],
)
def test_shell_completion(monkeypatch, line, expected):
    monkeypatch.setenv("_SAMPLECHECK_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"samplecheck {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    assert run().out.split() == [expected]
