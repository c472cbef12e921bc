"""Several jobs give what one gives."""

import os
import select
import signal
from multiprocessing.connection import Connection

import pytest
from support.fixtures import CALC, SHAPES

import samplecheck
from samplecheck.programs.elf import reader
from samplecheck.programs.elf.units import export
from samplecheck.programs.elf.workers import in_workers
from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import read_program


@pytest.fixture(autouse=True)
def batches_of_any_size(monkeypatch):
    monkeypatch.setattr(reader, "SMALLEST_BATCH", 1)


@pytest.mark.parametrize("build", SHAPES.builds(), ids=lambda path: path.name)
def test_workers_fill_the_same_program(build):
    waits = []
    alone = read_program([str(build)])
    together = read_program([str(build)], ReadOptions(jobs=8, meanwhile=lambda: waits.append(True)))
    assert waits, "no worker ran"
    assert export(together) == export(alone)
    assert (together.targets, together.gaps, together.aliases) == (alone.targets, alone.gaps, alone.aliases)
    assert [body.spans() for body in together.bodies] == [body.spans() for body in alone.bodies]


@pytest.mark.parametrize("folder", ["bin", "ways/gcc-thin-archive", "ways/clang-dwp"])
def test_workers_read_whole_files_when_there_are_many(folder, monkeypatch):
    paths = [str(SHAPES.folder / folder), *map(str, CALC.builds()[:4])]
    alone = read_program(paths)
    parent, read_everything = os.getpid(), reader._read_everything

    def only_in_workers(*arguments):
        assert os.getpid() != parent
        read_everything(*arguments)

    monkeypatch.setattr(reader, "_read_everything", only_in_workers)
    together = read_program(paths, ReadOptions(jobs=2))
    assert export(together) == export(alone)
    assert (together.targets, together.gaps, together.aliases) == (alone.targets, alone.gaps, alone.aliases)


@pytest.mark.parametrize("jobs", [0, 8])
def test_the_result_is_the_same(jobs):
    targets = [SHAPES.build("edited"), SHAPES.build("gcc-O2")]
    assert samplecheck.check(SHAPES.profile, targets, jobs=jobs) == samplecheck.check(SHAPES.profile, targets)


def test_a_bad_profile_is_refused_while_the_workers_run(tmp_path):
    with pytest.raises(samplecheck.SamplecheckError, match=r"absent\.txt"):
        samplecheck.check(tmp_path / "absent.txt", SHAPES.build("release"), jobs=8)


def test_a_killed_worker_is_an_error(monkeypatch):
    parent = os.getpid()

    def die(units, keys):
        assert os.getpid() != parent
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(reader, "_read_batch", die)
    with pytest.raises(samplecheck.SamplecheckError, match="killed"):
        samplecheck.check(SHAPES.profile, SHAPES.build("release"), jobs=8)


def test_a_worker_sends_only_what_a_pipe_takes_in_one_piece(monkeypatch):
    """Otherwise one that is killed while it writes leaves the pool waiting for the rest."""
    send = Connection.send_bytes

    def send_whole(self, message):
        if len(message) > select.PIPE_BUF:
            os._exit(1)
        send(self, message)

    monkeypatch.setattr(Connection, "send_bytes", send_whole)
    sizes = [1 << 20, 1 << 21]
    assert list(map(len, in_workers(bytes, sizes, ReadOptions(jobs=2)))) == sizes
