"""Runs the command line, in this process or in its own."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import samplecheck
from samplecheck.cli import main


@dataclass(frozen=True)
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, merged=False):
    """With `merged`, `out` has both streams as a terminal would show them."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8")
    err = out if merged else io.TextIOWrapper(io.BytesIO(), "utf-8")
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Run(status, _text(out), _text(err))


def _text(stream):
    stream.seek(0)
    # The suite runs compiled and interpreted, and must see the same.
    return "".join(line for line in stream if "note: running interpreted" not in line)


def start(*arguments, python=("-m", "samplecheck"), env=None, **options):
    """For what needs a real process: signals, pipes, terminals and imports."""
    path = [str(Path(samplecheck.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, *python, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)} | (env or {}),
        **streams | options,
    )
