"""However a run ends, its status is honest and it leaves nothing behind."""

import gc
import os
import signal
from contextlib import suppress
from multiprocessing import active_children
from pathlib import Path

import pytest
from support.command import run, start
from support.fixtures import CALC, FIXTURES, SHAPES
from support.ways import saved

import samplecheck
from samplecheck.programs.elf import reader

FRESH = (CALC.profile, CALC.build("release"))
COMMANDS = [
    ("check", *FRESH),
    ("check", "--format=json", *FRESH),
    ("explain", "--all", *FRESH),
    ("inspect", CALC.profile),
    ("reach", *FRESH),
    ("repair", "-o", os.devnull, *FRESH),
]
TEXTS = [("--help",), ("check", "--help"), ("--version",)]
PATIENCE_SECONDS = 120

# Each of these says on standard output when it has come to the place where it stays.
STALLED = """
import os, time
from samplecheck.cli import main

def stall(*arguments):
    os.write(1, b"here\\n")
    while True:
        time.sleep(0.1)
"""
IN_WORKERS = f"""{STALLED}
from samplecheck.programs.elf import reader
reader.SMALLEST_BATCH, reader._read_batch = 1, stall
main()
"""
IN_A_REPORT = f"""{STALLED}
from samplecheck import reports
reports.render = lambda *arguments: map(stall, ["text"])
main()
"""


def first_word(arguments):
    return arguments[0]


def signalled(script, number, *arguments):
    """The status and the messages, once no process holds the pipes any more."""
    process = start(
        *arguments,
        python=("-c", script),
        env={"TMPDIR": str(Path.cwd())},
        preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)],
        start_new_session=True,
    )
    try:
        assert process.stdout.readline() == b"here\n"
        process.send_signal(number)
        _, err = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, err.strip()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent(number):
    status = -number if number == signal.SIGKILL else 128 + number
    assert signalled(IN_WORKERS, number, "--jobs=8", SHAPES.profile, SHAPES.build("release")) == (status, b"")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_half_a_report_is_removed(number):
    assert signalled(IN_A_REPORT, number, "-o", "report", *FRESH) == (128 + number, b"")
    assert list(Path().iterdir()) == []


def test_a_signal_is_not_lost_while_the_workers_start():
    script = (
        f"import os\nos.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), {signal.SIGTERM:d}))"
    )
    script += "\nfrom samplecheck.programs.elf import reader\nreader.SMALLEST_BATCH = 1"
    script += "\nfrom samplecheck.cli import main\nmain()"
    process = start("--jobs=8", SHAPES.profile, SHAPES.build("release"), python=("-c", script))
    assert (process.communicate(), process.returncode) == ((b"", b""), 128 + signal.SIGTERM)


def test_nohup_is_respected():
    os.mkfifo("prof")
    process = start("prof", FRESH[1], preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    with Path("prof").open("wb") as pipe:
        process.send_signal(signal.SIGHUP)
        pipe.write(CALC.profile.read_bytes())
    assert process.communicate()[0].startswith(b"NO GATE")


def close_output():
    os.close(1)


def fill_output():
    os.dup2(os.open("/dev/full", os.O_WRONLY), 1)


@pytest.mark.parametrize("spoil", [close_output, fill_output])
@pytest.mark.parametrize("arguments", COMMANDS + TEXTS, ids=first_word)
def test_lost_output_is_an_error(arguments, spoil):
    process = start(*arguments, preexec_fn=spoil)
    _, err = process.communicate()
    assert process.returncode == 2
    assert err.count(b"error: standard output: cannot write") == 1
    assert b"internal error" not in err and b"Exception" not in err


def test_a_closed_output_is_not_missed_when_the_report_goes_to_a_file():
    process = start("-o", "report", *FRESH, preexec_fn=close_output)
    process.communicate()
    assert (process.returncode, Path("report").read_text()[:7]) == (0, "NO GATE")


@pytest.mark.parametrize("arguments", TEXTS, ids=first_word)
def test_a_reader_that_has_left_is_no_error(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    process = start(*arguments, stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == (b"", 0)


@pytest.mark.parametrize(
    "spoil", [lambda: os.close(2), lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), 2)]
)
@pytest.mark.parametrize(
    ("arguments", "status"),
    [(("--min-coverage=80", CALC.profile, CALC.build("edited")), 1), (("--unknown",), 2)],
)
def test_lost_messages_keep_the_status(arguments, status, spoil):
    process = start(*arguments, preexec_fn=spoil)
    out, _ = process.communicate()
    assert (process.returncode, b"error" in out.lower()) == (status, False)


@pytest.fixture
def deleted_directory(monkeypatch):
    folder = Path("gone").absolute()
    folder.mkdir()
    monkeypatch.chdir(folder)
    folder.rmdir()


@pytest.mark.parametrize("settings", [(), ("--no-config",)])
@pytest.mark.parametrize("arguments", COMMANDS, ids=first_word)
def test_a_deleted_working_directory_is_named(deleted_directory, arguments, settings):
    done = run(*arguments, *settings)
    assert (done.status, "error: the working directory has been deleted" in done.err) == (2, True)


def test_the_library_names_it_too_but_only_if_it_is_needed(deleted_directory):
    with pytest.raises(samplecheck.SamplecheckError, match="working directory"):
        samplecheck.check(*FRESH)
    assert samplecheck.check(*FRESH, source_root=CALC.source()).verdict == "pass"


@pytest.fixture
def descriptors():
    """Gives those that are open and were not before. No collection helps to close any."""
    gc.collect()
    gc.disable()
    before = set(Path("/proc/self/fd").iterdir())
    yield lambda: set(Path("/proc/self/fd").iterdir()) - before
    gc.enable()


CALLS = {
    "check": lambda *inputs: samplecheck.check(*inputs, details=5),
    "jobs": lambda *inputs: samplecheck.check(*inputs, jobs=2),
    "explain": samplecheck.explain,
    "inspect": lambda profile, target: samplecheck.inspect(target),
    "reach": lambda *inputs: list(samplecheck.reach(*inputs).details),
    "repair": lambda *inputs: samplecheck.repair(*inputs, os.devnull),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "way", [("clang", "dwo"), ("clang", "module-xz"), ("gcc", "thin-archive")], ids="-".join
)
def test_the_library_closes_its_files(descriptors, monkeypatch, call, way):
    monkeypatch.setattr(reader, "SMALLEST_BATCH", 1)
    result = CALLS[call](SHAPES.profile, saved(*way))
    assert result and descriptors() == set()


def test_it_closes_those_of_a_coverage_mapping(descriptors):
    folder = FIXTURES / "instrumented"
    result = samplecheck.reach(folder / "tally.profdata", folder / "bin/tally")
    assert list(result.details) and descriptors() == set()


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_error_that_is_kept_holds_no_file_and_no_worker(descriptors, monkeypatch, jobs):
    monkeypatch.setattr(reader, "SMALLEST_BATCH", 1)
    Path("cut").write_bytes(CALC.build("release").read_bytes()[:100])
    with pytest.raises(samplecheck.SamplecheckError) as refusal:
        samplecheck.check(CALC.profile, [*CALC.builds()[:3], "cut", *CALC.builds()[3:]], jobs=jobs)
    assert (refusal.value.path, descriptors(), active_children()) == ("cut", set(), [])
