"""`convert`. The recordings of `recorded` are real, and the others synthetic."""

import json
import random
import shutil
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import BRANCHES, CALC, SHAPES
from support.recordings import CYCLES, PAGE_FAULTS, USUAL, Writer, recorded

import samplecheck
from samplecheck.analysis.recordings.runs import inferred_runs
from samplecheck.files.runs import one_run
from samplecheck.model.code import Block, Cfg
from samplecheck.profiles.perf import SAMPLE_BRANCH_STACK
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.reader import read_program

PROFILED = CALC.build("profiled")
IN_SOURCE = ("--source-root", CALC.source())
pytestmark = pytest.mark.usefixtures("empty_directory")


def convert(*arguments):
    done = run("convert", "--format", "json", "-o", "prof", *arguments)
    assert done.status == 0, done.err
    return done.json


def codes(report):
    return [found["code"] for found in report["diagnostics"]]


@one_run()
def everywhere(build, writer=None, times=3):
    graphs = [body.cfg() for body in read_program([str(build)]).bodies]
    counts = {address: times for cfg in graphs for block in cfg.blocks for address in block.addresses}
    return (writer or Writer()).run(build, counts).save("perf.data")


@pytest.mark.parametrize(("build", "format"), [("profiled", "extbinary"), ("gcc-O2", "gcov2")])
def test_the_profile_is_its_compilers_and_fits_by_its_lock(build, format):
    report = convert(*IN_SOURCE, recorded(build), CALC.build(build))
    assert (report["profile_format"], report["lock"], codes(report)) == (format, "prof.lock", ["few-samples"])
    result = samplecheck.check(
        "prof", CALC.build(build), recent=recorded(build), min_coverage=95, source_root=CALC.source()
    )
    assert (result.verdict, result.coverage, result.history.lock) == ("pass", 100, "prof.lock")
    assert samplecheck.diff("prof", source_root=CALC.source("edited")).coverage < 90
    written = Path("prof.lock").read_bytes()
    samplecheck.lock("prof", CALC.build(build), source_root=CALC.source())
    assert Path("prof.lock").read_bytes() == written


def test_time_becomes_runs_entries_and_calls_although_most_instructions_have_no_sample():
    """The exact counts are thinned, and each sample slips to some instruction of its block."""
    exact = {
        int(at, 16): count
        for at, count in json.loads((CALC.folder / "exact-counts.json").read_text()).items()
    }
    rng, counts = random.Random(0), {}
    with one_run():
        for block in (block for body in read_program([str(PROFILED)]).bodies for block in body.cfg().blocks):
            counts[rng.choice(block.addresses)] = exact.get(block.address, 0) * len(block.addresses) // 1000
    samplecheck.convert(
        Writer().run(PROFILED, counts).save("perf.data"), PROFILED, "prof", profile_format="text"
    )

    def figures(path):
        profile = read_profile(str(path))
        names = profile.names.texts
        heads = {
            names[name]: head
            for name, head in zip(profile.instance_name, profile.instance_head, strict=True)
            if head
        }
        calls = (
            count
            for name, count in zip(profile.target_name, profile.target_count, strict=True)
            if names[name] == "parse_factor"
        )
        return [
            count / heads["parse_factor"]
            for count in (heads["parse_product"], heads["parse_sum"], sum(calls))
        ]

    assert figures("prof") == pytest.approx(figures(CALC.profile), rel=0.1)


def blocks(*shapes):
    """Each has a number of instructions and its successors. Block N starts at 100 N."""
    return Cfg(
        tuple(
            Block((), ways, addresses=tuple(range(100 * at, 100 * at + size)))
            for at, (size, ways) in enumerate(shapes)
        )
    )


def test_flow_mends_a_block_without_samples_and_one_that_stalls():
    runs = inferred_runs(blocks((10, (1,)), (1, (2,)), (2, (3,)), (10, ())), {0: 100, 200: 900, 300: 100})
    assert len(set(runs)) == 1 and 7000 <= runs[0] <= 14_000


def test_a_block_that_no_edge_leads_to_keeps_its_own_samples():
    assert inferred_runs(blocks((1, ()), (2, ())), {100: 8})[1] == 4000


@pytest.mark.parametrize(
    "build", [BRANCHES.build("clang-aarch64"), SHAPES.build("gcc-O2"), SHAPES.build("clang-22")]
)
def test_other_builds_match_their_own_profile(build):
    convert(everywhere(build), build)
    assert samplecheck.check("prof", build, lock=False).coverage > 99.5


def test_without_the_source_the_lock_has_no_lines_and_replaces_an_older_one():
    Path("prof.lock").write_text("another profile's")
    assert "source-not-found" in codes(convert(recorded("profiled"), PROFILED))
    assert run("--min-coverage", 99, "prof", PROFILED).status == 0


def test_branch_stacks_lead_to_the_better_tool():
    for build, tool in (("profiled", "llvm-profgen"), ("gcc-O2", "create_gcov")):
        data = everywhere(CALC.build(build), Writer([(CYCLES, USUAL | SAMPLE_BRANCH_STACK)]))
        assert tool in run("convert", data, CALC.build(build), "-o", "prof").err


def test_a_format_that_the_compiler_does_not_read_is_written_with_a_warning():
    report = convert(*IN_SOURCE, "--profile-format", "gcov3", recorded("gcc-O2"), CALC.build("gcc-O2"))
    assert report["profile_format"] == "gcov3" and "gcov-version" in codes(report)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: [PROFILED, recorded("profiled")], "not a perf recording"),
        (lambda: [recorded("profiled"), shutil.copy(CALC.build("release"), "profiled")], "another build"),
        (lambda: [recorded("profiled"), CALC.build("stripped")], "no debug information"),
        (
            lambda: [everywhere(PROFILED, Writer([(PAGE_FAULTS, USUAL)])), PROFILED],
            "tells where the program runs",
        ),
        (
            lambda: [
                Writer().run(PROFILED, {read_program([str(PROFILED)]).bodies[0].starts[0]: 99}).save("few"),
                PROFILED,
            ],
            "only 99 samples",
        ),
        (
            lambda: [everywhere(build := CALC.folder / "levels/line-tables-original"), build],
            "-fdebug-info-for-profiling",
        ),
        (lambda: ["--profile-format", "pdf", recorded("profiled"), PROFILED], "no profile format"),
        (lambda: [shutil.copy(recorded("profiled"), "prof"), PROFILED], "would overwrite an input"),
        (lambda: [Path("prof.lock").mkdir() or recorded("profiled"), PROFILED], "directory"),
    ],
    ids=range(9),
)
def test_a_refusal_writes_nothing(make, words):
    arguments = make()
    before = {file: file.read_bytes() for file in Path().iterdir() if file.is_file()}
    done = run("convert", "-o", "prof", *arguments)
    assert done.status == 2 and words in done.err
    assert {file: file.read_bytes() for file in Path().iterdir() if file.is_file()} == before


def test_a_lock_that_cannot_be_written_leaves_the_older_profile():
    Path("prof").write_text("older")
    Path("prof.lock").symlink_to("absent/lock")
    done = run("convert", "-o", "prof", recorded("profiled"), PROFILED)
    assert done.status == 2 and "cannot write the lock" in done.err and Path("prof").read_text() == "older"


@pytest.mark.parametrize("build", ["profiled", "edited"])
def test_a_recording_and_its_profile_foresee_alike(build):
    """By the runs of its lines alone, the profile would be ten points off."""
    target = SHAPES.build(build)
    convert(everywhere(target), target)
    by_time, by_runs = (
        samplecheck.check(SHAPES.profile, target, recent=file).recent.foreseen
        for file in ("perf.data", "prof")
    )
    assert abs(by_time - by_runs) < 3


def test_the_report_says_where_the_rest_of_the_recording_went():
    report = convert(recorded("profiled"), PROFILED)
    assert 0 < report["samples_outside"] <= report["samples"] - report["samples_used"]
    assert "% outside the targets" in run("convert", recorded("profiled"), PROFILED, "-o", "prof").out
