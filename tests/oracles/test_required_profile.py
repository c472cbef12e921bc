"""`--require-use` asks for this very profile, and weighs the units by their samples."""

import os
import subprocess
from pathlib import Path

import pytest
from support import schemas
from support.command import run

import samplecheck

FILES = {
    "hot.c": "int g(int);\nint f(int x) {\n  int y = g(x);\n  return y * 3;\n}\n",
    "cold.c": "int g(int x) {\n  return x / 7;\n}\n",
    "p": "f:950:1\n 1: 500 g:500\n 2: 450\ng:50:1\n 1: 50\n",
    "older": "f:96:1\n 1: 50 g:50\n 2: 40\ng:6:1\n 1: 6\n",
    # The same totals, as after a repair.
    "moved": "f:950:1\n 2: 500 g:500\n 3: 450\ng:50:1\n 1: 50\n",
    "contexts": "[f]:950:1\n 1: 500 g:500\n 2: 450\n[f:1 @ g]:40:1\n 1: 40\n[g]:10:1\n 1: 10\n",
}
CLANG = "clang-22 -O2 -g -fdebug-info-for-profiling -fPIC"
RECORD = "-grecord-command-line"
PASS, FAIL, UNKNOWN = (0, []), (1, ["profile-not-used"]), (2, ["profile-use-unknown"])
GCCS = {"gcc": "gcov2"} | ({os.environ["GCC16"]: "gcov3"} if os.environ.get("GCC16") else {})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def sh(script):
    subprocess.run(["bash", "-ec", script], check=True)


def use(name):
    return f"{RECORD} -fprofile-sample-use={name}"


def build(hot, cold=None):
    cold = hot if cold is None else cold
    sh(f"{CLANG} {hot} -c hot.c; {CLANG} {cold} -c cold.c; {CLANG} -shared -nostdlib hot.o cold.o -o app")


def gate(*arguments):
    done = run("--no-config", "--require-use", "--format=json", *(arguments or ("p", "app")))
    return done.status, [reason["code"] for reason in schemas.valid_report(done.out)["reasons"]]


@pytest.mark.parametrize(
    ("hot", "cold", "options", "expected"),
    [
        (use("p"), use("p"), [], PASS),
        (use("p"), RECORD, [], PASS),
        (use("p"), "", [], PASS),
        (use("p"), use("older"), ["--min-coverage=95"], PASS),
        (use("p"), use("older"), ["--min-coverage=96"], FAIL),
        (use("p"), "", ["--min-coverage=96"], UNKNOWN),
        (use("p"), RECORD, ["--exclude=f"], FAIL),
        (RECORD, use("p"), [], FAIL),
        (RECORD, use("p"), ["--include=g"], PASS),
        (RECORD, "", [], FAIL),
        (RECORD, RECORD, ["--min-coverage=0"], FAIL),
        (use("older"), use("p"), [], FAIL),
        (use("moved"), use("moved"), [], FAIL),
        ("", use("p"), [], UNKNOWN),
        ("-g0", use("p"), ["--min-coverage=1", "--include=g"], PASS),
    ],
)
def test_units_count_by_their_samples(hot, cold, options, expected):
    build(hot, cold)
    assert gate(*options, "p", "app") == expected


@pytest.mark.parametrize("encoding", ["--text", "--binary", "--extbinary --use-md5 --compress-all-sections"])
@pytest.mark.parametrize(("source", "expected"), [("p", PASS), ("moved", FAIL)])
def test_the_records_decide_and_not_the_name_or_encoding(encoding, source, expected):
    sh(f"mkdir copy; llvm-profdata-22 merge --sample {encoding} {source} -o copy/p")
    build(use("copy/p"))
    assert gate() == expected


def test_one_profile_under_two_names_is_not_mixed():
    sh("cp p copy")
    build(use("p"), use("copy"))
    result = samplecheck.check("p", "app", require_use=True)
    assert (result.profile_use.samples, result.profile_use.warning) == (
        samplecheck.UseTally(1000, 0, 0),
        None,
    )


@pytest.mark.parametrize(("name", "expected"), [("p", PASS), ("q", UNKNOWN)])
def test_a_file_that_is_not_at_hand_goes_by_its_name(tmp_path, name, expected):
    sh(f"mkdir ci; cp older ci/{name}")
    build(use(f"ci/{name}"))
    sh("mv ci kept; gzip -k p")
    assert gate() == gate("p.gz", "app") == expected
    assert gate(f"--path-map={tmp_path}/ci=kept", "p", "app") == FAIL


def test_a_pipe_in_its_place_is_not_read():
    build(use("older"))
    sh("rm older; mkfifo older")
    assert gate() == UNKNOWN


def test_targets_that_disagree_about_a_function_are_in_doubt():
    build(RECORD)
    sh("mv app plain")
    build(use("p"))
    assert gate("p", "app", "plain") == UNKNOWN


def test_a_context_counts_for_the_unit_of_its_own_function():
    build(use("contexts"), RECORD)
    result = samplecheck.check("contexts", "app", require_use=True)
    assert result.profile_use.samples == samplecheck.UseTally(950, 50, 0)


@pytest.mark.parametrize("clang", ["clang-19", "clang-22"])
@pytest.mark.parametrize(
    ("checked", "flags", "expected"),
    [
        ("p", "-fprofile-sample-use=p", PASS),
        ("p", "-fprofile-sample-use=p.bin", PASS),
        ("p.bin", "-fprofile-sample-use=p", PASS),
        ("contexts", "-fprofile-sample-use=contexts", PASS),
        ("p", "-fprofile-sample-use=older", FAIL),
        ("p", "-frecord-command-line -fprofile-sample-use=moved", FAIL),
        ("p", "-fprofile-sample-use=p -Xclang -disable-llvm-passes", UNKNOWN),
    ],
)
def test_ir_goes_by_its_summary(clang, checked, flags, expected):
    sh("llvm-profdata-19 merge --sample --extbinary p -o p.bin")
    sh(f"{clang} -O2 -g -fdebug-info-for-profiling -S -emit-llvm {flags} hot.c cold.c")
    assert gate(checked, "hot.ll", "cold.ll") == expected


def test_ir_shows_that_the_file_was_replaced():
    sh(f"cp older now; {CLANG} -S -emit-llvm -frecord-command-line {use('now')} hot.c cold.c; cp p now")
    assert gate("now", "hot.ll", "cold.ll") == FAIL


@pytest.mark.parametrize("gcc", GCCS, ids=GCCS.values())
@pytest.mark.parametrize(("source", "expected"), [("p", PASS), ("older", FAIL), ("thinned", UNKNOWN)])
def test_a_text_profile_is_compared_with_what_it_was_converted_to(gcc, source, expected):
    Path("thinned").write_text(FILES["p"].partition("g:50:")[0])
    sh(f"{gcc} -O2 -g -c hot.c cold.c")
    samplecheck.repair(source, ["hot.o", "cold.o"], "p.afdo", profile_format=GCCS[gcc])
    sh(f"{gcc} -O2 -g -fauto-profile=p.afdo -c hot.c cold.c")
    assert gate("p", "hot.o", "cold.o") == expected
    assert gate("p.afdo", "hot.o", "cold.o") == PASS
