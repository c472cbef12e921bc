"""Instrumentation profiles against coverage mappings. No fixture here has debug information."""

import pytest
from support.command import run
from support.fixtures import CALC
from support.llvm_cov import INSTRUMENTED
from support.mappings import container
from support.profile_files import uleb

BIN = INSTRUMENTED / "bin"
PROFILE = INSTRUMENTED / "tally.profdata"
TEXT = (INSTRUMENTED / "tally.proftext").read_text()


def check(profile, *arguments):
    return run("--no-config", "--format=json", profile, *arguments).json


def statuses(report):
    return {f["name"]: f["status"] for f in report["functions"] if f["status"] != "fresh"}


def codes(report):
    return {diagnostic["code"] for diagnostic in report["diagnostics"]}


def written(folder, text):
    (folder / "profile").write_text(text)
    return folder / "profile"


@pytest.mark.parametrize("target", ["tally", "moved", "extended", "tally.covmapping"])
@pytest.mark.parametrize("profile", ["tally.profdata", "tally-14.profdata", "tally.proftext"])
def test_moved_lines_new_constants_and_new_functions_cost_nothing(profile, target):
    report = check(INSTRUMENTED / profile, BIN / target)
    assert report["summary"]["coverage"] == 100
    assert report["summary"]["samples"]["matched"] == 9082
    assert (statuses(report), codes(report)) == ({}, set())


def test_changed_renamed_and_deleted_functions_count_against_the_profile():
    result = run("--no-config", "--format=json", "--min-coverage=80", PROFILE, BIN / "edited")
    report = result.json
    assert result.status == 1
    assert statuses(report) == {"_Z6digitsi": "drifted", "_Z7collatzi": "renamed", "_Z8checksumi": "missing"}
    functions = {function["name"]: function for function in report["functions"]}
    digits = functions["_Z6digitsi"]
    # 100 calls with the squares below 10,000, of which 6, 22 and 68 have two, three and four digits.
    assert digits["samples"]["missing"] == digits["samples"]["total"] == 100 + 6 + 2 * 22 + 3 * 68
    assert (digits["file"], digits["line"]) == ("tally.cpp", 7)
    assert functions["_Z7collatzi"]["successor"] == "_Z10hailstonesi"
    assert codes(report) == {"function-hash-changed", "renamed-functions", "missing-functions"}


def test_the_bits_that_clang_22_dropped_are_no_drift():
    report = check(PROFILE, BIN / "tally-22")
    assert (report["summary"]["coverage"], codes(report)) == (100, {"hash-format-changed"})


def test_an_inline_function_that_only_another_target_uses_is_no_drift():
    report = check(PROFILE, BIN / "tally.o")
    assert statuses(report)["_Z5twicei"] == "unjudged"
    assert "unused-functions" in codes(report)
    assert statuses(check(PROFILE, BIN / "tally.o", BIN / "tally")) == {}


def test_a_renamed_file_renames_its_local_functions(tmp_path):
    report = check(written(tmp_path, TEXT.replace("tally.cpp:", "old.cpp:")), BIN / "tally")
    assert (statuses(report), codes(report)) == ({"old.cpp:_ZL4stepi": "renamed"}, {"source-file-renamed"})
    assert report["functions"][0]["display_name"] == "old.cpp:step(int)"


def test_a_missing_function_is_not_taken_for_a_local_one_in_a_file_of_its_name(tmp_path):
    report = check(written(tmp_path, TEXT + "tally\n1\n1\n5\n"), BIN / "tally")
    assert statuses(report) == {"tally": "missing"}


def test_of_two_hashes_under_one_name_only_the_old_one_is_lost(tmp_path):
    report = check(written(tmp_path, TEXT + "_Z6digitsi\n1\n2\n30\n40\n"), BIN / "tally")
    assert statuses(report) == {"_Z6digitsi": "drifted"}
    assert (report["summary"]["samples"]["matched"], report["summary"]["samples"]["missing"]) == (9082, 70)


def test_the_same_hash_with_too_few_counters_is_drift(tmp_path):
    target = container(tmp_path, [("f", 7, uleb(1, 0, 0, 1, 5, 1, 1, 0, 5))])
    assert statuses(check(written(tmp_path, "f\n7\n1\n5\n"), target)) == {"f": "drifted"}
    assert statuses(check(written(tmp_path, "f\n7\n2\n5\n5\n"), target)) == {}


def test_generated_code_counts_nowhere():
    report = check(INSTRUMENTED / "sycl.profdata", BIN / "sycl")
    assert {function["file"] for function in report["functions"]} == {"imitation.cpp"}


@pytest.mark.parametrize(
    ("content", "target", "advice"),
    [
        (b"\x81rforpl\xff" + bytes(64), BIN / "tally", "llvm-profdata merge"),
        (b":ir\n" + TEXT.encode(), BIN / "tally", "-fprofile-instr-generate"),
        (PROFILE.read_bytes()[:15] + b"\x01" + PROFILE.read_bytes()[16:], BIN / "tally", "IR-level"),
        (TEXT.encode(), CALC.build("release"), "-fcoverage-mapping"),
        (TEXT.encode(), CALC.folder / "ir" / "original.ll", "-fcoverage-mapping"),
        (TEXT.encode(), BIN / "sum-universal.o", "--arch"),
        ((BIN / "sum.dylib").read_bytes(), PROFILE, "swapped"),
        (CALC.profile.read_bytes(), BIN / "tally.covmapping", "instrumentation profile"),
    ],
    ids=["raw", "ir-text", "ir-indexed", "no-mapping", "llvm-ir", "universal", "swapped", "samples"],
)
def test_what_cannot_be_checked_says_what_to_do(tmp_path, content, target, advice):
    (tmp_path / "profile").write_bytes(content)
    result = run("--no-config", tmp_path / "profile", target)
    assert (result.status, result.out) == (2, "")
    assert advice in result.err


def test_arch_chooses_from_a_universal_file():
    report = check(INSTRUMENTED / "sum.profdata", BIN / "sum-universal.o", "--arch=x86_64")
    assert report["summary"]["coverage"] == 100


def test_explain_puts_counters_on_their_lines():
    def records(target):
        (function,) = run("explain", "--no-config", "--format=json", PROFILE, target, "digits").json[
            "functions"
        ]
        return [(record["line"], record["samples"], record["outcome"]) for record in function["records"]]

    assert records(BIN / "tally") == [(7, 100, "matched"), (9, 254, "matched")]
    assert records(BIN / "edited") == [(None, 100, "missing"), (None, 254, "missing")]


def test_inspect_knows_the_profile():
    found = run("inspect", "--no-config", "--format=json", PROFILE).json
    assert (found["kind"], found["flags"], found["diagnostics"]) == (
        "profile",
        ["front-end", "version-12"],
        [],
    )
    assert (found["functions"], found["records"], found["samples"]) == (12, 32, 9082)


@pytest.mark.parametrize(
    ("name", "format", "architectures"),
    [
        ("sum-s390x.o", "elf", ["s390"]),
        ("sum.dylib", "mach-o", ["arm64"]),
        ("sum-universal.o", "mach-o", ["arm64", "i386", "x86_64"]),
    ],
)
def test_inspect_knows_the_mapping(name, format, architectures):
    found = run("inspect", "--no-config", "--format=json", BIN / name).json
    assert (found["kind"], found["format"], found["architectures"]) == ("target", format, architectures)
    assert found["coverage_mapping"] == {"versions": [7], "functions": 3, "files": 2, "kernels": 0}
    assert found["diagnostics"] == []
