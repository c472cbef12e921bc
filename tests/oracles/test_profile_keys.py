"""Probe, context-sensitive and flow-sensitive profiles from llvm-profgen. Counts are synthetic."""

import re

import pytest
from support.command import run
from support.fixtures import CALC, SHAPES
from support.reports import codes, function, not_fresh, report
from support.synthetic import llvm_profile, tool

PROBES = "-fpseudo-probe-for-profiling"
FLOW_SENSITIVE = ("-mllvm", "-enable-fs-discriminator", "-mllvm", "-improved-fs-discriminator")
WHOLE_CONTEXTS = ("--format=text", "--gen-cs-nested-profile=0", "--csspgo-preinliner=0")
EDITS = {"parse_product": "drifted", "main": "drifted", "parse_sum": "renamed", "checksum": "missing"}


def build(output, version, *flags, compiler="clang-19"):
    flags = ("-O2", "-g", "-fdebug-info-for-profiling", *flags)
    tool(compiler, *flags, "calc.c", "-o", output, cwd=CALC.source(version))
    return output


def assert_fresh(found, coverage):
    assert not_fresh(found) == {}
    assert found["summary"]["coverage"] >= coverage


@pytest.mark.parametrize("contexts", [False, True])
@pytest.mark.parametrize(
    "flags",
    [(), ("-c", "-ffunction-sections"), ("-S", "-emit-llvm"), ("-flto=thin", "-fuse-ld=lld-19")],
    ids=["executable", "object", "ir", "thin-lto"],
)
def test_probe_profiles(tmp_path, contexts, flags):
    profiled = build(tmp_path / "profiled", "original", PROBES)
    profile = llvm_profile(profiled, tmp_path / "profile", *WHOLE_CONTEXTS, contexts=contexts)
    assert (" @ " in profile.read_text()) == contexts
    flags = (PROBES, f"-fprofile-sample-use={profile}", *flags)
    assert_fresh(report(profile, build(tmp_path / "release", "original", *flags)), 100)
    stale = report(profile, build(tmp_path / "edited", "edited", *flags))
    assert not_fresh(stale) == EDITS
    assert "probe-checksum-changed" in codes(stale)


@pytest.mark.parametrize("flags", [("--format=extbinary",), ("--format=extbinary", "--use-md5")])
def test_binary_probe_profiles_of_cpp_against_a_newer_compiler(tmp_path, flags):
    command = ["-O2", "-g", "-fdebug-info-for-profiling", PROBES, "main.cpp", "shapes.cpp", "-o"]
    tool("clang++-19", *command, tmp_path / "profiled", cwd=SHAPES.source())
    profile = llvm_profile(tmp_path / "profiled", tmp_path / "profile", *flags, contexts=True)
    tool("clang++-22", *command, tmp_path / "release", f"-fprofile-sample-use={profile}", cwd=SHAPES.source())
    assert_fresh(report(profile, tmp_path / "release"), 99)


def test_exactly_the_functions_with_a_new_checksum_have_drifted(tmp_path):
    profile = llvm_profile(build(tmp_path / "profiled", "original", PROBES), tmp_path / "profile")
    ir = build(tmp_path / "edited.ll", "edited", PROBES, "-S", "-emit-llvm")
    descriptors = re.findall(r'!\{i64 -?\d+, i64 (\d+), !"(.*)"\}', ir.read_text())
    profiled = set(re.findall(r"!CFGChecksum: (\d+)", profile.read_text()))
    found = report(profile, ir)
    names = {entry["name"] for entry in found["functions"]}
    changed = {name for checksum, name in descriptors if name in names and checksum not in profiled}
    assert {entry["name"] for entry in found["functions"] if entry["status"] == "drifted"} == changed


def test_a_probe_that_calls_another_function_is_a_wrong_callee(tmp_path):
    profile = llvm_profile(build(tmp_path / "profiled", "original", PROBES), tmp_path / "profile")
    source = (CALC.source() / "calc.c").read_text()
    (tmp_path / "calc.c").write_text(source.replace("right = parse_factor(p)", "right = parse_number(p)"))
    tool("clang-19", "-O2", "-g", PROBES, "calc.c", "-o", "edited", cwd=tmp_path)
    found = report(profile, tmp_path / "edited")
    assert not_fresh(found) == {"parse_product": "drifted"}
    assert function(found, "parse_product")["records"]["wrong_callee"] == 1
    assert function(found, "parse_product")["explanation"].startswith("probe 9 now calls parse_number")


def test_probes_need_no_debug_information_but_lines_do(tmp_path):
    profile = llvm_profile(build(tmp_path / "profiled", "original", PROBES), tmp_path / "profile")
    tool("clang-19", "-O2", PROBES, "calc.c", "-o", tmp_path / "bare", cwd=CALC.source())
    assert_fresh(report(profile, tmp_path / "bare"), 100)
    tool(
        "clang-19",
        "-O2",
        PROBES,
        "-fno-unique-internal-linkage-names",
        "calc.c",
        "-o",
        tmp_path / "bare",
        cwd=CALC.source(),
    )
    assert run(CALC.profile, tmp_path / "bare").status == 2


def test_a_unit_without_probes_is_unjudged(tmp_path):
    clang = ["clang++-19", "-O2", "-g", "-fdebug-info-for-profiling"]
    tool(*clang, PROBES, "main.cpp", "shapes.cpp", "-o", tmp_path / "profiled", cwd=SHAPES.source())
    profile = llvm_profile(tmp_path / "profiled", tmp_path / "profile")
    plain = tmp_path / "main.o"
    tool(*clang, "-funique-internal-linkage-names", "-c", "main.cpp", "-o", plain, cwd=SHAPES.source())
    tool(*clang, PROBES, plain, "shapes.cpp", "-o", tmp_path / "mixed", cwd=SHAPES.source())
    found = run("--format", "json", profile, tmp_path / "mixed").json
    assert set(not_fresh(found).values()) == {"unjudged"}
    assert codes(found)[0] == "no-probes"


def test_a_line_profile_against_a_probe_build(tmp_path):
    flags = (PROBES, "-fno-unique-internal-linkage-names")
    assert_fresh(report(CALC.profile, build(tmp_path / "release", "original", *flags)), 95)
    assert function(report(CALC.profile, build(tmp_path / "edited", "edited", *flags)), "product")["shifts"]


def test_a_context_sensitive_line_profile(tmp_path):
    profiled = build(tmp_path / "profiled", "original")
    profile = llvm_profile(profiled, tmp_path / "profile", *WHOLE_CONTEXTS, contexts=True)
    assert "[generate:9 @ generate]" in profile.read_text()
    use = f"-fprofile-sample-use={profile}"
    assert_fresh(report(profile, profiled), 100)
    assert_fresh(report(profile, build(tmp_path / "release", "original", use)), 95)
    stale = report(profile, build(tmp_path / "edited", "edited", use))
    assert function(stale, "parse_product")["shifts"][0]["lines"] == 3
    assert function(stale, "parse_sum")["successor"] == "parse_expression"


@pytest.mark.parametrize("format", ["text", "extbinary"])
def test_a_flow_sensitive_build(tmp_path, format):
    profiled = build(tmp_path / "profiled", "original", *FLOW_SENSITIVE)
    profile = llvm_profile(profiled, tmp_path / "profile", f"--format={format}")
    assert re.search(r"\.\d{4,}: ", tool("llvm-profdata-19", "show", "--sample", profile))
    flags = (*FLOW_SENSITIVE, f"-fprofile-sample-use={profile}")
    assert_fresh(report(profile, profiled), 100)
    assert_fresh(report(profile, build(tmp_path / "release", "original", *flags)), 95)
    stale = report(profile, build(tmp_path / "edited", "edited", *flags))
    assert function(stale, "parse_product")["shifts"] == [{"offset": 4, "lines": 3}]
