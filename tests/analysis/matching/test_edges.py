"""Go's matching rules, on the fixture's builds and on edges that are typed or moved here."""

import random

import pytest
from support.go import EDITED, GO, PROFILE, RELEASE, TEXT, edges_of, write_edges

import samplecheck
from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.repair.mending import mended
from samplecheck.analysis.repair.plan import Plan
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.go.reader import read_go_program
from samplecheck.programs.options import ReadOptions

ROUND, MONEY = "example.com/ledger/money.Round", "example.com/ledger/money"
SOURCE = (GO / "original/main.go").read_text().split("\n")
EDGES = edges_of(PROFILE)


def offset(function, text):
    start = next(at for at, line in enumerate(SOURCE) if line.startswith(f"func {function}("))
    return next(at for at, line in enumerate(SOURCE[start:]) if text in line)


@pytest.fixture(scope="module")
def release():
    return read_go_program([str(RELEASE)], ReadOptions())


@pytest.mark.parametrize(
    ("caller", "line", "callee", "outcome"),
    [
        ("settle", "money.Round", ROUND, "matched"),
        ("settle", ".On(", f"{MONEY}.(*Tiered).On", "matched"),
        ("settle", ".On(", f"{MONEY}.Gone.On", "missing"),
        ("settle", "money.Round", "main.interest", "shifted"),
        ("rehearse", "interest(", "main.cleanup", "wrong_callee"),
        ("period", "return total", "main.cleanup", "matched"),  # deferred, through a wrapper
        ("cleanup", "apply(", f"{MONEY}.Flat.On", "matched"),
        ("settle", "total := 0", "runtime.asyncPreempt", "unjudged"),
        ("settle", "total := 0", "a_function_in_c", "unjudged"),
        ("settle", "total := 0", "main.period.audit.func7", "renamed"),
        ("settle", "total := 0", "main.period.gone.func7", "unjudged"),
        ("settle", "total := 0", "main.settle.func1", "missing"),
    ],
)
def test_the_outcome_of_an_edge(tmp_path, release, caller, line, callee, outcome):
    path = write_edges(tmp_path / "text", {(f"main.{caller}", offset(caller, line), callee): 5})
    assert match(read_profile(str(path)), release).outcome(0) == outcome


@pytest.mark.parametrize(
    ("caller", "outcome"),
    [("main.interest.cold", "missing"), ("runtime.systemstack", "unjudged"), ("runtime._System", "unjudged")],
)
def test_callers_by_their_names(tmp_path, release, caller, outcome):
    path = write_edges(tmp_path / "text", {(caller, 1, "main.interest"): 5})
    assert match(read_profile(str(path)), release).outcome(0) == outcome


def test_a_call_goes_on_through_a_jump_in_assembly(tmp_path, release):
    build = release.targets[0].go
    caller, line = next(
        (release.name_of(row), at)
        for row, hosts in enumerate(build.hosts)
        for at, callee in sorted(build.copy(row, hosts[0]).calls)
        if callee >= 0 and release.name_of(callee) == "runtime.gcWriteBarrier2"
    )
    path = write_edges(tmp_path / "text", {(caller, line, "gcWriteBarrier"): 5})
    assert match(read_profile(str(path)), release).outcome(0) == "matched"


@pytest.mark.parametrize("profile", [PROFILE, TEXT])
def test_a_fresh_build_matches(profile):
    result = samplecheck.check(profile, RELEASE)
    assert result.coverage == 100 and not any(function.status.blamed for function in result.functions)


def test_each_edit_is_blamed_on_its_function():
    result = samplecheck.check(PROFILE, EDITED, include="main")
    blamed = {f.name: (f.status, f.cause, f.successor) for f in result.functions if f.lost_samples}
    assert blamed == {
        "main.settle": ("drifted", "source-drift", None),
        "main.checksum": ("renamed", "renamed-functions", "main.digest"),
        "main.audit.func1": ("renamed", "closures-renumbered", "main.audit.func2"),
        "main.audit.func2": ("renamed", "closures-renumbered", "main.audit.func3"),
        "main.rehearse": ("missing", "missing-functions", None),
    }
    assert sum(function.lost_samples for function in result.functions) == result.samples.lost


def test_a_new_field_renames_generic_functions():
    functions = samplecheck.check(PROFILE, EDITED).functions
    generic = [f for f in functions if "Cents int }" in f.name and f.name.startswith("slices.")]
    assert generic
    assert all(f.successor == f.name.replace("Cents int }", "Cents int; Void bool }") for f in generic)


def test_the_runtime_does_not_hide_another_programs_profile(tmp_path):
    edges = {(f"main.other{n}", 1, f"main.another{n}"): 5 for n in range(9)}
    edges |= {edge: 1000 for edge in EDGES if edge[0].startswith("runtime.")}
    path = write_edges(tmp_path / "text", edges)
    assert samplecheck.check(path, RELEASE).diagnostics[0].code == "wrong-program"
    with pytest.raises(samplecheck.SamplecheckError, match="wrong-program"):
        samplecheck.repair(path, RELEASE, tmp_path / "out")


@pytest.mark.parametrize("seed", range(25))
def test_shifted_calls_are_lost_and_a_repair_puts_them_back(tmp_path, release, seed):
    rng = random.Random(seed)
    callers = sorted({caller for caller, _, _ in EDGES if caller.startswith("main.")})
    # As if the profiled source had had more lines above some call of these functions.
    edits = {
        name: (rng.choice([at for caller, at, _ in EDGES if caller == name]), rng.randint(1, 6))
        for name in rng.sample(callers, 3)
    }
    old, moved = {}, 0
    for (caller, at, callee), weight in EDGES.items():
        first, lines = edits.get(caller, (at + 1, 0))
        old[caller, at + lines * (at >= first), callee] = weight
        moved += weight * (at >= first)
    matching = match(read_profile(str(write_edges(tmp_path / "text", old))), release)
    counts = matching.profile.record_count
    assert (
        sum(counts[record] for record in range(len(counts)) if matching.outcome(record) != "matched") == moved
    )

    repaired = mended(matching, Plan(matching))
    assert repaired.stacks.edges() == EDGES
    assert Plan(match(repaired, release)).is_empty
