import pytest
from support.fixtures import CALC, SHAPES
from support.profile_files import gcov, read_bytes, recorded

from samplecheck.profiles.inspection import inspect_profile
from samplecheck.profiles.lint import installed_gcc_major, refused_gcov_version
from samplecheck.profiles.reader import read_profile
from samplecheck.results.inspect import HotFunction


def codes(profile):
    return [diagnostic.code for diagnostic in inspect_profile(profile).diagnostics]


# What llvm-profdata 22 prints for `show --sample --detailed-summary`.
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lines.txt", (4, 12, 58863, 700)),
        ("contexts.txt", (3, 6, 1481, 12)),
        ("probes.txt", (2, 4, 760, 99)),
        ("vtables.txt", (1, 3, 300, 10)),
        ("walk-704.gcov", (2, 7, 9140, 1010)),
    ],
)
def test_figures_are_llvms(name, expected):
    found = inspect_profile(recorded(name))
    assert (found.functions, found.records, found.samples, found.hot_threshold) == expected


def test_hottest_functions_pool_their_copies():
    profile = recorded("lines.txt")
    assert inspect_profile(profile, top=2).hottest == (HotFunction("scan", 44150), HotFunction("next", 9000))
    assert len(inspect_profile(profile, top=0).hottest) == 4


@pytest.mark.parametrize("fixture", [CALC, SHAPES])
def test_a_sound_profile_has_no_lint(fixture):
    assert codes(read_profile(str(fixture.profile))) == []


def functions(count, body):
    return "".join(f"f{number}:9000:1\n{body}" for number in range(count))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f:1000:1\n 1: 0\n", ["no-samples"]),
        ("f:1:1\n 1: 9999\n", ["few-samples"]),
        ("f:1:1 \n 1: 10000\n", ["profile-syntax"]),
        (f"f:1:1\n 1: {2**63}\n 2: {2**63}\n", []),
        (functions(5, " 0: 9000\n"), ["zero-offsets"]),
        (functions(4, " 0: 9000\n"), []),
        (functions(4, " 1: 1000\n 2: 5000\n 3: 3000\n"), ["identical-bodies"]),
        (functions(4, " 1: 3000\n 2: 3000\n 3: 3000\n"), []),
        (functions(4, " 1: 1000\n 2: 5000\n 3: 3000\n") + "hot:9000000:1\n 1: 9000000\n", []),
    ],
    ids=range(9),
)
def test_lint(tmp_path, text, expected):
    assert codes(read_bytes(tmp_path, text)) == expected


@pytest.mark.parametrize(("gcc", "accepted"), [(11, {1}), (12, {2}), (15, {2}), (16, {3}), (None, {1, 2, 3})])
def test_each_gcc_accepts_one_gcov_version(tmp_path, gcc, accepted):
    profiles = {version: read_bytes(tmp_path, gcov(recorded("walk.txt"), version)) for version in (1, 2, 3)}
    profiles |= {"*704": recorded("walk-704.gcov"), "text": recorded("walk.txt")}
    quiet = {version for version, profile in profiles.items() if not refused_gcov_version(profile, gcc)}
    assert quiet == {*accepted, "text"}


def test_no_gcc_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert installed_gcc_major() is None
