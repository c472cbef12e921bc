import gzip
import random
import struct
import tracemalloc
from collections import Counter

import pytest
from support.command import run
from support.fixtures import BRANCHES, CALC
from support.recordings import (
    BASE,
    CACHE_MISSES,
    CLOCK,
    CYCLES,
    KERNEL,
    PAGE_FAULTS,
    RAW,
    USUAL,
    Writer,
    record,
    recorded,
    whole_file,
)
from support.schemas import valid_inspect_report

from samplecheck.errors import SamplecheckError
from samplecheck.files.runs import one_run
from samplecheck.profiles import perf
from samplecheck.profiles.reader import read_samples
from samplecheck.programs.elf.samples import locate_samples
from samplecheck.programs.reader import read_program

WITH_ID = USUAL | perf.SAMPLE_IDENTIFIER
PAGE = 0x1000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with one_run():
        yield


def read(writer, **options):
    return read_samples(writer.save("perf.data", **options))


def places(recording):
    return {
        (file.path, at): count for file, counts in recording.files.items() for at, count in counts.items()
    }


def random_history(rng):
    """Processes that fork, exec and map over their old code, with what each sample should come to."""
    extras = (
        perf.SAMPLE_ADDR,
        perf.SAMPLE_ID,
        perf.SAMPLE_CPU,
        perf.SAMPLE_CALLCHAIN,
        perf.SAMPLE_BRANCH_STACK,
    )
    kinds = [CYCLES, CACHE_MISSES, (0, 8 << 32)][: rng.randint(1, 3)]
    writer = Writer([(kind, WITH_ID | sum(rng.sample(extras, rng.randrange(5)))) for kind in kinds])
    spaces, expected = {1: {}}, Counter()
    for time in range(1, 300):
        process, page, event = rng.choice(list(spaces)), rng.randrange(6), rng.randrange(len(kinds))
        match rng.randrange(20):
            case 0 if (child := rng.randint(1, 5)) != process:
                writer.fork(child, process, time)
                spaces[child] = dict(spaces[process])
            case 1:
                writer.exec(process, time)
                spaces[process] = {}
            case 2 | 3 | 4:
                path, pages, first = rng.choice(["/a", "/b", "//anon"]), rng.randint(1, 3), rng.randrange(9)
                writer.map(path, BASE + page * PAGE, pages * PAGE, first * PAGE, process, time, event=event)
                spaces[process] |= {page + step: (path, (first + step) * PAGE) for step in range(pages)}
            case _:
                within, mode = rng.randrange(4), rng.choice([perf.MISC_USER] * 9 + [KERNEL])
                writer.sample(BASE + page * PAGE + within, process, time, event=event, mode=mode)
                path, offset = spaces[process].get(page, ("//anon", 0))
                if path != "//anon" and mode != KERNEL and kinds[event] != CACHE_MISSES:
                    expected[path, offset + within] += 1
    return writer, expected


@pytest.mark.parametrize("seed", range(30))
def test_each_sample_goes_to_what_was_mapped_at_its_time_in_any_order_and_encoding(seed):
    rng = random.Random(seed)
    writer, expected = random_history(rng)
    rng.shuffle(writer.records)
    compression = rng.choice([0, perf.RECORD_COMPRESSED, perf.RECORD_COMPRESSED2])
    assert places(read(writer, piped=seed % 2, compression=compression)) == expected


def test_without_times_the_order_of_the_file_decides():
    writer = Writer([(CLOCK, perf.SAMPLE_IP | perf.SAMPLE_TID)])
    for path in ("/a", "/b"):
        writer.map(path)
        writer.sample(BASE + 1)
    assert places(read(writer)) == {("/a", 1): 1, ("/b", 1): 1}


def test_a_sample_counts_by_its_period():
    writer = Writer([(CYCLES, USUAL)])
    writer.map("/a")
    writer.sample(BASE, period=1)
    writer.sample(BASE + 1, period=3)
    assert places(read(writer)) == {("/a", 0): 0.5, ("/a", 1): 1.5}


@pytest.mark.parametrize(
    ("kinds", "used", "is_doubted"),
    [([PAGE_FAULTS, CLOCK, CYCLES], "cycles", False), ([RAW], "raw 0x20c4", True), ([PAGE_FAULTS], "", True)],
)
def test_the_event_that_follows_the_time_is_used(kinds, used, is_doubted):
    writer = Writer([(kind, WITH_ID) for kind in kinds])
    for event in range(len(kinds)):
        writer.sample(BASE, event=event)
    recording = read(writer)
    assert (recording.event, bool(recording.warnings)) == (used, is_doubted)


def test_a_loss_that_is_told_twice_counts_once():
    writer = Writer()
    writer.sample(BASE)
    writer.other(perf.RECORD_LOST, struct.pack("<QQ", 1, 3), 1, 2)
    writer.other(perf.RECORD_LOST_SAMPLES, struct.pack("<Q", 3), 1, 2)
    recording = read(writer)
    assert recording.lost == 3 and "lost 75.0%" in recording.warnings[0].message


def test_a_hardware_trace_between_the_records_is_skipped():
    writer = Writer()
    writer.map("/a")
    writer.records.append(record(perf.RECORD_AUXTRACE, struct.pack("<Q32x", 3 << 20)) + bytes(3 << 20))
    writer.sample(BASE)
    assert places(read(writer)) == {("/a", 0): 1}


def test_memory_does_not_grow_with_the_samples():
    def peak(samples):
        writer = Writer([(CLOCK, USUAL)])
        writer.map("/a")
        writer.sample(BASE)
        writer.records[-1:] = [record(perf.RECORD_SAMPLE, writer.records[-1][8:] + bytes(8000))] * samples
        writer.save("perf.data")
        tracemalloc.start()
        assert read_samples("perf.data").samples == samples
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(3000) < peak(500) + (1 << 20)


@pytest.mark.parametrize("piped", [False, True])
def test_every_cut_is_refused_or_falls_between_the_records_of_a_pipe(tmp_path, piped):
    writer = Writer(build_ids={"/a": "12" * 20})
    writer.map("/a")
    writer.sample(BASE)
    content, whole = writer.content(piped=piped), 0
    for size in range(8, len(content), 4):
        (file := tmp_path / str(size)).write_bytes(content[:size])
        try:
            whole += read_samples(str(file)).samples == 0
        except SamplecheckError as error:
            assert error.path == str(file) and error.position and "cut off" in error.remedy
    assert whole == (4 if piped else 0)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"2ELIFREP" + bytes(96), "big-endian"),
        (Writer().content(), "never finished"),
        (whole_file([(bytes(128), b"")], bytes(16), {}), "no record has the type 0"),
        (Writer(records=[record(perf.RECORD_SAMPLE, b"")]).content(), "too short"),
        (Writer(records=[record(perf.RECORD_COMPRESSED, b"no zstd.")]).content(), "zstd data is damaged"),
        (whole_file([(bytes(128), b"")], bytes(8), {perf.FEATURE_DIR_FORMAT: b""}), "whole directory"),
    ],
    ids=range(6),
)
def test_a_bad_recording_gets_one_error(tmp_path, content, words):
    (tmp_path / "perf.data").write_bytes(content)
    done = run("inspect", "perf.data")
    assert done.status == 2 and words in done.err and len(done.err.splitlines()) == 2


def test_inspect_counts_and_names_nothing(tmp_path):
    writer = Writer([(CLOCK, USUAL | perf.SAMPLE_CALLCHAIN)], "aarch64", build_ids={"/secret": "12" * 20})
    for process, path in enumerate(("/secret", "/hidden"), 1):
        writer.map(path, process=process)
        writer.sample(BASE, process)
    (tmp_path / "perf.gz").write_bytes(gzip.compress(writer.content(piped=True)))
    done, table = run("inspect", "--format", "json", "perf.gz"), run("inspect", "perf.gz").out
    valid_inspect_report(done.out)
    facts = [done.json[key] for key in ("kind", "architecture", "samples", "processes", "files", "build_ids")]
    assert facts == ["recording", "aarch64", 2, 2, 2, 1] and done.json["flags"] == ["call-graphs", "piped"]
    assert "2 of cpu-clock" in table and "secret" not in table + done.out


def located(recording, *builds):
    program = read_program([str(build) for build in builds])
    samples = locate_samples(recording, program)
    names = {program.name_of(program.body_function[row]): at for row, at in samples.bodies.items()}
    return names, [warning.code for warning in samples.warnings]


def starts(build):
    """The address of every instruction, with one sample."""
    graphs = [body.cfg() for body in read_program([str(build)]).bodies]
    return {address: 1 for cfg in graphs for block in cfg.blocks for address in block.addresses}


def test_a_real_recording_finds_its_build_among_others():
    functions, warnings = located(
        read_samples(str(recorded("edited"))), CALC.build("release"), CALC.build("edited")
    )
    assert "parse_expression" in functions and "parse_sum" not in functions and not warnings


@pytest.mark.parametrize(
    "build", [CALC.build("gcc-O2"), CALC.build("shared.so"), BRANCHES.build("clang-aarch64")]
)
def test_offsets_become_the_addresses_of_the_build(build):
    writer = Writer(architecture=build.name).run(build, starts(build))
    functions, _ = located(read(writer), build)
    assert {address: count for at in functions.values() for address, count in at.items()} == starts(build)


@pytest.mark.parametrize(
    ("with_id", "architecture", "ran", "words"),
    [
        (True, "x86_64", "edited", "its build ID is"),
        (False, "x86_64", "edited", "where no instruction"),
        (False, "aarch64", "release", "made on aarch64"),
    ],
)
def test_another_build_of_the_same_name_is_refused(with_id, architecture, ran, words):
    writer = Writer(architecture=architecture).run(
        CALC.build(ran), starts(CALC.build(ran)), with_id, "/srv/release"
    )
    with pytest.raises(SamplecheckError, match=f"another build.*{words}"):
        located(read(writer), CALC.build("release"))


def test_a_build_that_only_its_name_tells_is_read_with_a_warning():
    build = CALC.build("release")
    functions, warnings = located(
        read(Writer().run(build, starts(build), False, "/srv/release (deleted)")), build
    )
    assert "main" in functions and warnings == ["recording-unverified"]


def test_a_recording_of_another_program_is_refused_without_its_name():
    with pytest.raises(SamplecheckError, match=r"none of its [\d,]+ samples") as refusal:
        located(read_samples(str(recorded("edited"))), CALC.build("release"))
    assert "/srv" not in str(refusal.value)
