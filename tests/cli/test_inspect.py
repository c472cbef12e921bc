import gzip

import pytest
from support.command import run
from support.fixtures import CALC, SHAPES
from support.schemas import valid_inspect_report
from support.ways import saved

import samplecheck


def inspect(*arguments):
    done = run("inspect", "--format", "json", *arguments)
    assert done.status == 0
    return valid_inspect_report(done.out)


def codes(report):
    return [diagnostic["code"] for diagnostic in report["diagnostics"]]


def test_a_profile_has_its_totals_and_hottest_functions():
    report = inspect("--top", 2, SHAPES.extbinary)
    found = samplecheck.inspect(SHAPES.profile)
    assert (report["kind"], report["format"], len(report["hottest"])) == ("profile", "extbinary", 2)
    assert [report[key] for key in ("functions", "records", "samples")] == [
        found.functions,
        found.records,
        found.samples,
    ]
    assert "geo::Scene::hit(int)" in run("inspect", SHAPES.profile).out


@pytest.mark.parametrize(
    ("target", "level", "schemes", "expected"),
    [
        (CALC.build("release"), "full", ["llvm"], []),
        (CALC.build("gcc-O2"), "full", ["gcc"], []),
        (CALC.build("clang-O2"), "full", [], ["no-discriminators"]),
        (CALC.build("stripped"), "none", [], ["no-debug-info"]),
        (CALC.folder / "ir/original.ll", "line-tables-only", ["llvm"], []),
        (saved("clang", "line-tables"), "line-tables-only", ["llvm"], []),
        (saved("clang", "line-tables-alone"), "line-tables-only", [], ["line-tables-only"]),
        (saved("clang", "directives-only"), "line-directives-only", ["llvm"], ["line-directives-only"]),
        (saved("clang", "one-unit-without"), "none", ["llvm"], ["no-debug-info"]),
        (saved("gcc", "lto"), "full", [], []),
    ],
)
def test_a_target_has_its_level_and_what_it_lacks(target, level, schemes, expected):
    report = inspect(target)
    assert (report["kind"], report["architectures"]) == ("target", ["x86_64"])
    assert (report["debug_level"], report["discriminators"], codes(report)) == (level, schemes, expected)
    assert f"debug level     {level}\n" in run("inspect", target).out


def test_containers_are_summed_up():
    archive, folder = inspect(saved("clang", "mips")), inspect(saved("clang", "dwo").parent)
    assert (archive["format"], archive["files"], archive["architectures"]) == ("archive", 2, ["mips"])
    assert (folder["format"], folder["debug_level"], len(folder["debug_files"])) == ("directory", "full", 2)
    assert inspect(saved("clang", "module-xz"))["format"] == "elf"


def test_the_debug_file_is_found_by_the_build_id():
    target = saved("gcc", "build-id")
    report = inspect("--debug-dir", target.parent / "debug", target)
    assert report["debug_level"] == "full"
    assert report["debug_files"][0].endswith(f"/{report['build_id'][2:]}.debug")


@pytest.mark.parametrize(
    ("content", "format", "words"),
    [
        (b"\x81rforpl\xff" + bytes(96), "profraw", "llvm-profdata merge"),
        (b"1 main 10 1 main 20 0 7\n", "bolt-profile", "llvm-bolt"),
        (gzip.compress(bytes(8) + b"\x03" + bytes(95)), "gperftools", "pprof"),
        (b"\xcf\xfa\xed\xfe" + bytes(96), "mach-o", "-emit-llvm"),
        (b"MZ" + bytes(96), "pe", "-emit-llvm"),
    ],
)
def test_a_foreign_file_is_named_with_what_to_run(tmp_path, content, format, words):
    (tmp_path / "file").write_bytes(content)
    report = inspect(tmp_path / "file")
    assert (report["kind"], report["format"]) == ("other", format)
    assert words in report["diagnostics"][0]["remedy"]
    assert report["description"] in run("inspect", tmp_path / "file").out


@pytest.mark.parametrize("content", [None, b"", b"\x00\x01\x02", b"\x7fELF\x02\x01", b"main:1:x\n"])
def test_what_cannot_be_read_is_an_error(tmp_path, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    done = run("inspect", tmp_path / "file")
    assert (done.status, done.out) == (2, "")
    assert "remedy:" in done.err
