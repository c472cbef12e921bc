"""Every command on the Go fixture."""

import gzip
import re

import pytest
from oracles.golang.damage import DAMAGE
from support import schemas
from support.command import run, start
from support.fixtures import CALC
from support.go import EDITED, GO, PROFILE, RELEASE, TEXT, edges_of, write_edges
from support.pages import Page
from support.repository import Repository

import samplecheck
from samplecheck.profiles.pprof import decode, write_pprof
from samplecheck.profiles.reader import read_profile

MONEY = {name for edge in edges_of(PROFILE) for name in (edge.caller, edge.callee) if "/money." in name}
HASHING = next(edge.callee for edge in edges_of(PROFILE) if "%2e" in edge.callee)
ORIGINAL = {
    str(path.relative_to(GO / "original")): path.read_text() for path in (GO / "original").rglob("*.*")
}


def test_a_pass_is_brief_and_has_the_origins():
    done = run("--min-coverage", 80, "--require-use", PROFILE, RELEASE, merged=True)
    assert done.status == 0
    assert "main module 100.0%, dependencies 100.0%, standard library 100.0%" in done.out
    assert "profile used: yes (default.pgo)" in done.out


@pytest.mark.parametrize(("minimum", "status", "lines"), [(10, 0, 8), (80, 1, 35)])
def test_a_stale_build_fits_the_screen_and_has_gos_remedies(monkeypatch, minimum, status, lines):
    monkeypatch.setenv("COLUMNS", "80")
    done = run("--min-coverage", minimum, PROFILE, EDITED, merged=True)
    assert done.status == status and len(done.out.splitlines()) <= lines
    assert "samplecheck repair" in done.out
    assert not any(word in done.out for word in ("Clang", "LLVM", "block", "inlined into"))


def test_a_pass_with_a_scope_and_a_baseline_is_still_brief(tmp_path):
    inputs = ("--exclude", "runtime", PROFILE, EDITED)
    (tmp_path / "old.json").write_text(run("--format", "json", *inputs).out)
    out = run("--min-coverage", 10, "--baseline", tmp_path / "old.json", *inputs, merged=True).out
    assert len(out.splitlines()) <= 8 and "main module" in out


def test_a_build_without_pgo_fails_if_use_is_required():
    done = run("--require-use", PROFILE, EDITED)
    assert done.status == 1 and "`-pgo`" in done.out


def test_the_origins_add_up_in_every_format():
    summary = schemas.valid_report(run("--format", "json", PROFILE, EDITED).out)["summary"]
    shares = {share["origin"]: share for share in summary["by_origin"]}
    assert shares["dependencies"]["coverage"] == 100 > summary["coverage"] > shares["main"]["coverage"]
    for outcome, count in summary["samples"].items():
        assert sum(share["samples"][outcome] for share in shares.values()) == count
    for format in ("markdown", "html"):
        assert "dependencies 100.0%" in run("--format", format, PROFILE, EDITED).out


@pytest.mark.parametrize(
    ("pattern", "starts"),
    [
        ("main", ("main.",)),
        ("example.com/ledger/money", ("example.com/ledger/money.",)),
        ("example.com/ledger/...", ("main.", "example.com/ledger/")),
        ("example.com/hashing.v2", ("example.com/hashing%2ev2.",)),
        ("runtime", ("runtime.", "runtime/")),
    ],
)
def test_include_takes_a_package(pattern, starts):
    result = samplecheck.check(PROFILE, RELEASE, include=pattern)
    assert result.samples.total == sum(
        n for edge, n in edges_of(PROFILE).items() if edge[0].startswith(starts)
    )


@pytest.mark.parametrize("profile", [PROFILE, TEXT])
def test_a_repair_writes_pprof_that_fits(tmp_path, profile):
    once, twice = tmp_path / "once.pgo", tmp_path / "twice.pgo"
    report = schemas.valid_repair_report(run("repair", "--format", "json", profile, EDITED, "-o", once).out)
    assert report["output"]["format"] == "pprof"
    assert report["summary"]["coverage_before"] < 60 and report["summary"]["coverage"] > 90
    assert [f.name for f in samplecheck.check(once, EDITED).functions if f.lost_samples] == ["main.rehearse"]
    samplecheck.repair(once, EDITED, twice)
    assert once.read_bytes() == twice.read_bytes()


def test_a_repair_changes_only_names_and_lines(tmp_path):
    samplecheck.repair(PROFILE, EDITED, tmp_path / "out")
    before, after = (decode(gzip.decompress(path.read_bytes())) for path in (PROFILE, tmp_path / "out"))
    assert before != after
    del after.strings[len(before.strings) :]
    for message in (before, after):
        for function in message.functions:
            function.name = function.symbol = 0
        for frame in (frame for location in message.locations for frame in location.frames):
            frame.line = 0
    assert before == after


def test_a_fresh_profile_comes_out_of_a_repair_equal(tmp_path):
    samplecheck.repair(PROFILE, RELEASE, tmp_path / "out")
    assert decode(gzip.decompress((tmp_path / "out").read_bytes())) == decode(
        gzip.decompress(PROFILE.read_bytes())
    )


def test_explain_shows_each_call_beside_its_line():
    arguments = ("--source-root", GO / "edited", PROFILE, EDITED, "settle")
    out = run("explain", *arguments).out
    assert "main.interest" in out and "shifted, now at" in out and "if entry.Void {" in out
    [function] = schemas.valid_explain_report(run("explain", "--format", "json", *arguments).out)["functions"]
    assert function["blocks"] == [] and "only calls" in function["notes"][0]
    assert {(r["discriminator"], len(r["calls"])) for r in function["records"]} == {(0, 1)}


def test_explain_suggests_a_name():
    assert "did you mean main.settle?" in run("explain", PROFILE, RELEASE, "setle").err


def test_inspect():
    profile, text, program = (
        schemas.valid_inspect_report(run("inspect", "--format", "json", path).out)
        for path in (PROFILE, TEXT, EDITED)
    )
    assert (profile["format"], profile["flags"], text["format"]) == ("pprof", ["gzip"], "preprofile")
    assert profile["records"] == text["records"] == len(edges_of(PROFILE))
    assert "go tool pprof" in profile["diagnostics"][0]["remedy"]
    assert program["producers"][0].startswith("go1.26") and program["architectures"] == ["aarch64"]
    assert program["diagnostics"] == [] and program["functions"] > 1000


@pytest.mark.parametrize(
    "arguments",
    [(GO / "heap.pprof", RELEASE), ("reach", PROFILE, RELEASE), ("--rules", "llvm", PROFILE, RELEASE)],
)
def test_what_cannot_be_judged_is_status_2(arguments):
    done = run(*arguments)
    assert done.status == 2 and "remedy" in done.err


def test_a_profile_of_nothing_but_the_runtimes_own_calls_does_not_pass(tmp_path):
    path = write_edges(tmp_path / "text", {("main.settle", 3, "runtime.asyncPreempt"): 9})
    done = run("--min-coverage", 1, path, RELEASE, merged=True)
    assert done.status == 2 and "default.pgo" in done.out


@pytest.fixture
def repository(tmp_path):
    # Its `zsortanyfunc.go` must not be taken for that of the standard library.
    return Repository.create(tmp_path / "source", ORIGINAL | {"zsortanyfunc.go": "package main\n"})


def test_since_names_the_commit_and_agrees_with_the_build(repository):
    repository.commit({"main.go": (GO / "edited/main.go").read_text()}, "Allow void entries")
    result = samplecheck.check(PROFILE, EDITED, since="old", source_root=repository.top)
    assert result.samples == samplecheck.check(PROFILE, EDITED).samples
    assert [commit.subject for commit in result.history.commits] == ["Allow void entries"]
    assert {"main.settle", "main.checksum", "main.rehearse"} <= {
        edit.function for edit in result.history.edits
    }
    assert "changes-contradicted" not in {found.code for found in result.diagnostics}
    # The rename answers for the calls from a closure too, although that has a new number itself.
    calls = sum(weight for (_, _, callee), weight in edges_of(PROFILE).items() if callee == "main.checksum")
    own = next(function.samples.total for function in result.functions if function.name == "main.checksum")
    assert [edit.samples for edit in result.history.edits_by_function["main.checksum"]] == [calls + own]


def test_a_build_of_the_older_source_contradicts_since(repository):
    repository.write({"main.go": (GO / "edited/main.go").read_text()})
    result = samplecheck.check(PROFILE, RELEASE, since="old", source_root=repository.top)
    assert (result.verdict, result.reasons[0].code) == ("unknown", "changes-contradicted")


def predicted(repository, files, **options):
    baseline = repository.top.parent / "baseline.json"
    baseline.write_text(run("--format", "json", PROFILE, RELEASE).out)
    repository.write(files)
    return samplecheck.diff(PROFILE, baseline=baseline, since="old", source_root=repository.top, **options)


def test_diff_predicts_the_check(repository):
    prediction = predicted(repository, {"main.go": (GO / "edited/main.go").read_text()}, include="main")
    losses = [
        {f.name: (f.status, f.lost_samples) for f in result.functions if f.lost_samples}
        for result in (prediction, samplecheck.check(PROFILE, EDITED, include="main"))
    ]
    assert losses[0] == losses[1] != {}


def test_diff_doubts_whether_a_new_field_renames_generic_functions(repository):
    text = ORIGINAL["main.go"].replace("\tCents   int\n", "\tCents   int\n\tVoid    bool\n")
    [doubt] = predicted(repository, {"main.go": text}).diagnostics
    assert doubt.code == "prediction-uncertain" and all("Cents int }" in name for name in doubt.functions)


@pytest.mark.parametrize(
    "files",
    [
        {"main.go": "//go:build linux\n\n" + ORIGINAL["main.go"]},
        {"main.go": None, "main_arm64.go": ORIGINAL["main.go"]},
    ],
)
def test_diff_doubts_what_chooses_the_files(repository, files):
    repository.commit(files)
    assert predicted(repository, {}, max_drop=2).verdict == "unknown"


@pytest.mark.parametrize(
    ("file", "old", "new", "losers"),
    [
        ("main.go", "type Entry", "// An entry.\ntype Entry", set()),
        ("main.go", "func interest(cents int)", "func interest(cents int, _ ...int)", set()),
        ("main.go", "func interest(", "func yield(", {"main.interest"}),
        ("money/money.go", "package money", "package coins", set()),
        ("money/money.go", "package money", "package main", MONEY),
        ("go.mod", "module example.com/ledger", "module example.com/books", MONEY),
        ("money/money.go", "(fee *Tiered)", "(fee Tiered)", {"example.com/ledger/money.(*Tiered).On"}),
    ],
)
def test_diff_knows_what_is_in_a_name(repository, file, old, new, losers):
    result = predicted(repository, {file: ORIGINAL[file].replace(old, new)})
    assert {function.name for function in result.functions if function.lost_samples} == losers


@pytest.mark.parametrize("inputs", [(CALC.profile, CALC.build("release")), (TEXT, RELEASE)])
def test_only_pprof_needs_protobuf(inputs):
    _, imports = start(*inputs, python=("-X", "importtime", "-m", "samplecheck")).communicate()
    assert b"samplecheck.api.inputs" in imports and b"protobuf" not in imports


def test_an_escaped_dot_is_shown_and_typed_as_a_dot():
    out = run("explain", PROFILE, RELEASE, HASHING.replace("%2e", ".")).out
    assert "example.com/hashing.v2." in out and "%2e" not in out


@pytest.mark.parametrize("format", ["table", "markdown", "github", "junit", "sarif", "html"])
def test_no_report_for_people_has_an_escaped_dot(tmp_path, format):
    edges = edges_of(PROFILE) | {(HASHING, 1, "main.gone"): 9, (HASHING + "Old", 1, HASHING): 50}
    out = run("--format", format, "--top", 0, write_edges(tmp_path / "text", edges), EDITED).out
    assert "hashing.v2.TextOld" in out and "%2e" not in out


def test_a_call_says_which_of_its_two_functions_was_renamed():
    arguments = (PROFILE, EDITED)
    assert "caller renamed call to hashing.v2.Text" in Page(run("--format=html", *arguments).out).text
    shown = run("explain", *arguments, "checksum").out
    assert re.search(r"hashing.v2.Text +10 +caller renamed", shown)


@pytest.mark.parametrize(
    ("damage", "change"),
    [
        ("lines", "stacks completed"),
        ("start lines", "start line added"),
        ("shapes", "name spelled out"),
    ],
)
def test_what_a_repair_takes_from_the_build_is_no_rename(tmp_path, damage, change):
    stacks = DAMAGE[damage][0](read_profile(str(PROFILE)).stacks)
    (tmp_path / "in").write_bytes(b"".join(write_pprof(stacks)))
    arguments = ("repair", tmp_path / "in", RELEASE, "-o", tmp_path / "out")
    out = " ".join(run(*arguments).out.split())
    assert change in out and "mended records in" in out and "renamed" not in out
    assert {one["action"] for one in run(*arguments, "--format=json").json["functions"]} == {"moved"}
