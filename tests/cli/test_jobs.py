"""The command chooses its number of processes, unless it is told."""

import os
import signal

import pytest
from support.command import run
from support.fixtures import SHAPES

from samplecheck.api import inputs
from samplecheck.cli import runtime
from samplecheck.programs.elf import reader

FRESH = (SHAPES.profile, SHAPES.build("release"))


@pytest.fixture
def jobs(monkeypatch):
    """The number of processes that each reading of the targets was given, on a machine with many CPUs."""
    given, read_program = [], inputs.read_program

    def noted(targets, options):
        given.append(options.jobs)
        return read_program(targets, options)

    monkeypatch.setattr(inputs, "read_program", noted)
    monkeypatch.setattr(inputs, "usable_cpus", lambda: 64)
    return given


@pytest.fixture
def large_targets(monkeypatch):
    monkeypatch.setattr(runtime, "PARALLEL_BYTES", 1)
    monkeypatch.setattr(reader, "SMALLEST_BATCH", 1)


@pytest.fixture
def dying_workers(monkeypatch):
    parent, share = os.getpid(), reader._read_batch

    def die_in_a_worker(*arguments):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return share(*arguments)

    monkeypatch.setattr(reader, "_read_batch", die_in_a_worker)


def test_a_small_target_is_read_in_one_process(jobs):
    run(*FRESH)
    assert jobs == [1]


@pytest.mark.usefixtures("large_targets")
def test_a_large_target_gets_several_processes_and_the_same_report(jobs):
    assert run("--format=json", *FRESH) == run("--format=json", "--jobs=1", *FRESH)
    assert jobs == [runtime.MOST_JOBS, 1]


@pytest.mark.usefixtures("large_targets", "dying_workers")
def test_workers_that_nobody_asked_for_cannot_fail_the_run(jobs):
    assert run("--format=json", *FRESH) == run("--format=json", "--jobs=1", *FRESH)
    assert jobs == [runtime.MOST_JOBS, 1, 1]
    assert "--jobs 1" in run("--jobs=2", *FRESH).err
