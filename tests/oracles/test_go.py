"""Go's profiles, against the real toolchain. `pytest -s` prints the figures of docs/accuracy.md."""

import re
from collections import Counter
from pathlib import Path
from uuid import uuid4

import pytest
from oracles.golang import subjects
from oracles.golang.damage import DAMAGE
from oracles.golang.edits import Truth
from oracles.golang.subjects import IS_THOROUGH, go, goroot
from support.go import edges_in_text, edges_of

import samplecheck
from samplecheck.model.location import line_at
from samplecheck.profiles.pprof import write_pprof
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.go.reader import read_go_program
from samplecheck.programs.options import ReadOptions

SEEDS = range(5 if IS_THOROUGH else 1)
_CALL = re.compile(r"(?m)^ +(\S+\.go):(\d+)\s.*\sCALL (?:(\S+)\(SB\)|\(?[A-Z][A-Z0-9]+\)?)\s*$")
EDITS = [("lines",), ("closure",), ("renames",), ("lines", "closure", "renames")]


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    return subjects.ledger(
        tmp_path_factory.mktemp("ledger"), recorded="go1.26" in go("version") and not IS_THOROUGH
    )


@pytest.fixture(scope="module")
def gofmt(tmp_path_factory):
    return subjects.gofmt(tmp_path_factory.mktemp("gofmt"))


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return subjects.checker(tmp_path_factory.mktemp("checker"))


def programs(*, slow=False):
    names = ["ledger", "checker", "gofmt"]
    return pytest.mark.parametrize("name", names if IS_THOROUGH else names[:1] if slow else names[:2])


def assert_fresh(subject, program, what):
    result = samplecheck.check(subject.profile, program)
    print(f"{subject.folder.name}, {what}: {float(result.coverage):.1f} of {result.samples.total}")
    assert result.coverage >= 98
    return result


def preprocessed(profile, output):
    if "go1.22" in go("version"):
        pytest.skip("Go 1.22 has no preprofile")
    go("tool", "preprofile", "-i", profile, "-o", output)
    return edges_in_text(output.read_text())


def test_edges_equal_those_of_preprofile(ledger, checker, tmp_path):
    for profile in (ledger.profile, checker.profile, goroot() / "src/cmd/compile/default.pgo"):
        expected = preprocessed(profile, tmp_path / "text")
        print(f"{len(expected)} edges")
        assert edges_of(profile) == edges_of(tmp_path / "text") == expected != {}


@programs()
def test_a_fresh_build_matches_also_when_stripped(request, name):
    subject = request.getfixturevalue(name)
    plain = assert_fresh(subject, subject.build()[0], "without PGO")
    stripped = assert_fresh(subject, subject.build("-ldflags=-s -w")[0], "stripped")
    assert (plain.samples, plain.profile_use.answer) == (stripped.samples, "no")


@pytest.mark.parametrize(
    "linker", ["-linkmode=internal", "-linkmode=external", "-linkmode=external -extldflags=-fuse-ld=lld-19"]
)
def test_position_independent_programs(ledger, linker):
    """LLD leaves the pointers of the module data to the loader."""
    variables = {"CGO_ENABLED": "1", "CC": "clang-19"} if "external" in linker else {}
    assert_fresh(ledger, ledger.build("-buildmode=pie", f"-ldflags={linker}", **variables)[0], linker)


@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_either_architecture_has_the_calls_of_the_main_module(ledger, architecture):
    result = samplecheck.check(ledger.profile, ledger.build(GOARCH=architecture)[0], include="main")
    assert result.coverage >= 98


@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_calls_are_those_that_objdump_shows(ledger, architecture):
    path, _ = ledger.build(GOARCH=architecture)
    program = read_go_program([str(path)], ReadOptions())
    build, ours = program.targets[0].go, set()
    for function, hosts in enumerate(build.hosts):
        start, file = program.function_line[function], Path(program.function_file[function].path).name
        for offset, callee in {call for host in hosts for call in build.copy(function, host).calls}:
            ours.add((file, line_at(offset, start), None if callee < 0 else program.name_of(callee)))
    listed = {
        (file, int(line), name.removesuffix(".abi0") or None)
        for file, line, name in _CALL.findall(go("tool", "objdump", path))
    }
    plain = {call for call in listed if "[" not in (call[2] or "")}  # symbols abbreviate their shapes
    indirect = [
        {call for call in calls if call[0].endswith(".go") and not call[2]} for calls in (ours, listed)
    ]
    print(
        f"{architecture}: {len(plain - ours)} of {len(plain)} calls are absent",
        sorted(plain - ours, key=str)[:9],
    )
    assert len(plain) > 1000 and len(plain - ours) <= 0.002 * len(plain)
    assert len(indirect[0] - indirect[1]) <= 0.02 * len(indirect[1])


@programs()
@pytest.mark.parametrize("kinds", EDITS if IS_THOROUGH else EDITS[-1:], ids="-".join)
def test_stale_builds_are_near_the_truth(request, name, kinds):
    subject = request.getfixturevalue(name)
    truth = Truth(subject)
    for seed in SEEDS:
        edit = truth.edit(kinds, seed)
        if not truth.losses(edit):
            pytest.skip("this run has sampled no closure")
        result = samplecheck.check(subject.profile, subject.build(files=edit.files())[0])
        lost, blamed = (
            truth.losses(edit),
            Counter({f.name: f.lost_samples for f in result.functions if f.status.blamed}),
        )
        print(
            f"{name}, {kinds}: {float(result.coverage):.1f}, truth {truth.coverage(edit):.1f}; "
            f"{(lost & blamed).total()} of {lost.total()} blamed rightly, wrongly {dict(blamed - lost)}"
        )
        assert abs(result.coverage - truth.coverage(edit)) <= 2.5
        assert (lost - blamed).total() + (blamed - lost).total() <= 0.025 * result.samples.judged


@programs(slow=True)
def test_a_repaired_profile_gives_the_hot_inlining_of_a_fresh_one(request, name):
    subject = request.getfixturevalue(name)
    program, fresh = subject.hot_decisions(subject.profile)
    assert assert_fresh(subject, program, "with PGO").profile_use.answer == "yes"
    assert_fresh(
        subject,
        subject.build(f"-pgo={subject.profile}", "-gcflags=all=-d=pgodebug=1", "-ldflags=-s -w")[0],
        "with PGO, stripped",
    )

    truth = Truth(subject)
    edit, repaired = truth.edit(EDITS[-1], 0), subject.folder / "repaired.pgo"
    program, stale = subject.hot_decisions(subject.profile, edit.files())
    samplecheck.repair(subject.profile, program, repaired)
    _, mended = subject.hot_decisions(repaired, edit.files())

    names = {old: edit.new_name(function) for old, function in truth.functions.items()}
    wanted = {(names.get(callee, callee), names.get(caller, caller)) for callee, caller in fresh}
    print(f"{name}: of {len(wanted)} decisions, stale {len(wanted & stale)}, repaired {len(wanted & mended)}")
    print(f"lacking {wanted - mended}")
    assert len(wanted & stale) < len(wanted & mended) >= 0.98 * len(wanted)


def test_go_reads_a_repaired_profile_and_finds_its_samples_unchanged(ledger, tmp_path):
    edit = Truth(ledger).edit(EDITS[-1], 0)
    samplecheck.repair(ledger.profile, ledger.build(files=edit.files())[0], tmp_path / "repaired.pgo")
    edges = preprocessed(tmp_path / "repaired.pgo", tmp_path / "text")
    assert edges == edges_of(tmp_path / "repaired.pgo") != edges_of(ledger.profile)
    assert sum(edges.values()) == sum(edges_of(ledger.profile).values())


@pytest.mark.parametrize("name", DAMAGE if IS_THOROUGH else ["all"])
def test_what_a_profiler_leaves_out_is_named_and_put_back(checker, tmp_path, name):
    (damage, codes), (program, _) = DAMAGE[name], checker.build()
    damaged, repaired = tmp_path / "damaged.pgo", tmp_path / "repaired.pgo"
    damaged.write_bytes(b"".join(write_pprof(damage(read_profile(str(checker.profile)).stacks))))
    result = samplecheck.check(damaged, program)
    assert (
        sum(found.samples for found in result.diagnostics if found.code in codes) >= 0.9 * result.samples.lost
    )
    assert samplecheck.repair(damaged, program, repaired).after.coverage >= 98
    true, before, after = (
        edges_of(checker.profile).keys(),
        edges_of(damaged),
        preprocessed(repaired, tmp_path / "text"),
    )
    print(f"{name}: of {len(true)} edges, damaged {len(true & before)}, repaired {len(true & after)}")
    assert len(true & after) >= len(true & before)


def test_the_compiler_is_judged_by_its_own_profile():
    compiler = go("tool", "-n", "compile").strip()
    result = samplecheck.check(goroot() / "src/cmd/compile/default.pgo", compiler)
    print(
        f"the compiler: {float(result.coverage):.1f}",
        [float(s.samples.coverage or 0) for s in result.origin_shares],
    )
    assert 50 < result.coverage < 100
    assert result.samples.unjudged < 0.05 * result.samples.total
    assert "wrong-program" not in {found.code for found in result.diagnostics}


def test_the_compiler_matches_a_profile_of_itself(tmp_path):
    """It is large, and was built with PGO."""
    profile = tmp_path / f"{uuid4()}.pgo"  # a flag that the build cache has not seen
    go("build", f"-gcflags=-cpuprofile={profile}", "go/types")
    result = samplecheck.check(profile, go("tool", "-n", "compile").strip())
    print(f"the compiler, fresh: {float(result.coverage):.1f} of {result.samples.total}")
    assert result.coverage >= 98


def test_another_programs_profile_is_told(ledger, checker):
    result = samplecheck.check(ledger.profile, checker.build()[0], min_coverage=80)
    assert (result.verdict, result.diagnostics[0].code) == ("fail", "wrong-program")
