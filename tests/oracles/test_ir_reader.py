"""The IR reader on what the compilers write."""

import re
import shutil
import subprocess

import pytest
from support import opt
from support.fixtures import CALC, ROOT, SHAPES
from support.ir import module
from support.unlabelled import UNLABELLED

import samplecheck
from samplecheck.errors import SamplecheckError
from samplecheck.model.program import NO_DISCRIMINATORS, UNOPTIMISED
from samplecheck.programs.reader import read_program

FOR_PROFILING = ["-O2", "-g", "-fdebug-info-for-profiling"]


def compile_shapes(version, folder, *flags):
    sources = sorted(SHAPES.source().glob("*.cpp"))
    opt.run(f"clang++-{version}", *FOR_PROFILING, *flags, *sources, cwd=folder)
    return folder


def assert_fresh(profile, target):
    result = samplecheck.check(profile, target)
    assert not [function.name for function in result.functions if function.status.blamed]
    assert result.coverage > 85
    return result


@pytest.mark.parametrize("version", opt.VERSIONS)
@pytest.mark.parametrize("recipe", [0, 1])
def test_the_documented_commands(version, recipe, tmp_path):
    section = (ROOT / "docs/targets.md").read_text().partition("### Making the IR")[2]
    script = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[recipe]
    script = re.sub(r"(?m)^(clang|opt) ", rf"\1-{version} ", script).partition("samplecheck ")[0]
    shutil.copy(CALC.source() / "calc.c", tmp_path)
    shutil.copy(CALC.profile, tmp_path / "prof.txt")
    opt.run("sh", "-ec", script, cwd=tmp_path)
    assert_fresh(CALC.profile, tmp_path / "calc.ll")
    assert set(read_program([str(tmp_path / "calc.ll")]).function_traits) == {UNOPTIMISED}


@pytest.mark.parametrize("version", ["14", *opt.VERSIONS])
def test_text_and_bitcode_agree(version, tmp_path):
    results = []
    for name, flags in {"text": ["-S", "-emit-llvm"], "bitcode": ["-c", "-emit-llvm"]}.items():
        (tmp_path / name).mkdir()
        results.append(assert_fresh(SHAPES.profile, compile_shapes(version, tmp_path / name, *flags)))
    assert results[0].functions == results[1].functions
    assert set(read_program([str(tmp_path / "text")]).function_traits) == {0}


def test_split_thin_lto_objects(tmp_path):
    flags = ["-c", "-flto=thin", "-fwhole-program-vtables", "-fsplit-lto-unit", "-fvisibility=hidden"]
    assert_fresh(SHAPES.profile, compile_shapes("19", tmp_path, *flags))


def test_front_end_output_has_no_discriminators(tmp_path):
    compile_shapes("22", tmp_path, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    assert set(read_program([str(tmp_path)]).function_traits) == {UNOPTIMISED | NO_DISCRIMINATORS}


def test_cut_off_bitcode_is_refused(tmp_path):
    file = tmp_path / "calc.bc"
    opt.run("llvm-as-19", CALC.folder / "ir/original.ll", "-o", file)
    file.write_bytes(file.read_bytes()[:4000])
    with pytest.raises(SamplecheckError, match="the bitcode is damaged"):
        read_program([str(file)])


@pytest.mark.parametrize("code", [code for code, _ in UNLABELLED.values()], ids=UNLABELLED)
def test_unlabelled_blocks_form_the_graph_that_llvm_reads(tmp_path, code):
    written, printed = tmp_path / "written.ll", tmp_path / "printed.ll"
    written.write_text("/* a comment,\ndefine */\n" + module(code))
    subprocess.run(["opt-22", "-S", written, "-o", printed], check=True)
    ours, llvms = (read_program([str(path)]).bodies[0].cfg().blocks for path in (written, printed))
    assert [block.successors for block in ours] == [block.successors for block in llvms]
