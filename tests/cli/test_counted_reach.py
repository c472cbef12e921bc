"""`reach` with instrumentation profiles. tests/programs compares its line counts with llvm-cov's."""

from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC
from support.llvm_cov import INSTRUMENTED, lines_of
from support.mappings import container
from support.profile_files import uleb

BIN = INSTRUMENTED / "bin"
PROFILE = INSTRUMENTED / "tally.profdata"
SYCL = (INSTRUMENTED / "sycl.profdata", BIN / "sycl")


def reach(*arguments):
    return run("reach", "--no-config", "--format=json", *arguments).json


def lines(*arguments):
    files = lines_of(run("reach", "--no-config", "--format=lcov", *arguments).out)
    return {name: dict(map(int, row[3:].split(",")) for row in rows) for name, rows in files.items()}


def absences(report):
    return {f["name"]: f["status"] for f in report["functions"] if f["status"] != "covered"}


def test_an_added_function_is_uncovered():
    assert absences(reach(PROFILE, BIN / "tally")) == {"_Z10never_usedi": "unsampled"}
    assert reach(PROFILE, BIN / "extended")["uncovered"]["functions"] == ["_Z5addedi", "_Z10never_usedi"]


def test_a_profile_that_keeps_functions_that_never_ran_tells_new_from_cold(tmp_path):
    text = (INSTRUMENTED / "tally.proftext").read_text()
    (tmp_path / "profile").write_text(text + "idle\n1\n1\n0\n")
    assert absences(reach(tmp_path / "profile", BIN / "extended"))["_Z5addedi"] == "new"


def test_stale_functions_stay_in_the_totals_and_cover_nothing():
    found = absences(reach(PROFILE, BIN / "edited"))
    assert (found["_Z6digitsi"], found["_Z10hailstonesi"]) == ("stale", "stale")
    counts = lines(PROFILE, BIN / "edited")["tally.cpp"]
    assert [counts[line] for line in range(7, 17)] == [0] * 10


def test_runs_add_up():
    once = lines(PROFILE, BIN / "tally")
    twice = lines(PROFILE, BIN / "tally", "--profile", INSTRUMENTED / "tally.proftext")
    assert twice == {name: {n: 2 * count for n, count in counts.items()} for name, counts in once.items()}


def test_samples_and_counters_do_not_add_up():
    result = run("reach", "--no-config", PROFILE, BIN / "tally", "--profile", CALC.profile)
    assert (result.status, "once for each kind" in result.err) == (2, True)


def test_a_pattern_finds_local_functions_and_narrows_the_lines():
    assert lines(PROFILE, BIN / "tally", "--include=step") == {
        "main.cpp": {3: 100},
        "tally.cpp": {3: 3142, 4: 3142, 5: 3142},
    }


def test_kernels_add_the_launches_of_their_twins():
    report = reach(*SYCL)
    assert [(k["name"], k["launches"], k["module"], k["line"]) for k in report["kernels"]] == [
        ("_ZTS5Scale", 7, "imitation.cpp", 14),
        ("_ZTS4Fill", 2, "imitation.cpp", 5),
        ("_ZTSN3app4PairINS_5NeverES1_EE", 0, "imitation.cpp", 18),
    ]
    assert [module["name"] for module in report["modules"]] == ["imitation.cpp"]
    assert [f["line"] for f in report["functions"] if not f["count"]] == [18]
    assert "device code, launched 7 times" in run("reach", "--no-config", *SYCL).out


def test_a_launched_body_has_no_line_counts_and_one_that_never_ran_has_zeros():
    counts = lines(*SYCL)["imitation.cpp"]
    assert [counts.get(line) for line in (5, 6, 14, 15, 18, 19)] == [2, None, 7, None, 0, 0]


def one_function(folder, file, first, last, name="f"):
    """A profile and a target with a function that ran five times."""
    (folder / "profile").write_text(f"{name}\n1\n1\n5\n")
    mapping = uleb(1, 0, 0, 1, 1, first, 1, last - first, 2)
    return folder / "profile", container(folder, [(name, 1, mapping)], files=[file])


def test_markers_lead_out_of_a_preprocessed_file(tmp_path):
    Path("main.ii").write_text(
        '# 1 "main.c"\n# 7 "caf\\303\\251 \\"1\\".h" 1\n{\n# 20 "caf\\303\\251 \\"1\\".h"\nx;\n}\n'
    )
    assert lines(*one_function(tmp_path, "main.ii", 3, 6)) == {'café "1".h': {7: 5, 20: 5, 21: 5}}


def test_a_preprocessed_file_that_is_gone_breaks_nothing(tmp_path):
    report = reach(*one_function(tmp_path, "main.ii", 3, 6), "--details")
    assert [diagnostic["code"] for diagnostic in report["diagnostics"]] == ["generated-source-gone"]
    assert report["summary"]["functions"]["covered"] == 1


@pytest.mark.parametrize(
    ("name", "expected"), [("api.cpp:f", {"api.cpp": {2: 5}}), ("f", {"api-facade.cpp": {3: 5}})]
)
def test_a_name_alone_does_not_make_a_temporary_copy(tmp_path, name, expected):
    assert lines(*one_function(tmp_path, "/gone/api-facade.cpp", 3, 3, name)) == expected
