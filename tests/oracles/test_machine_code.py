"""Control-flow graphs from machine code, against what the compilers know about their own output."""

import json
import re
import subprocess

import pytest
from support.command import run
from support.fixtures import BRANCHES, CALC
from support.machine import bodies, unreachable

SOURCE = BRANCHES.folder / "branches.cpp"
LINKING = {
    "pic": ["-fPIC", "-shared"],
    "fixed": ["-fno-pic", "-static", "-Wl,--unresolved-symbols=ignore-all,-e,leaf"],
}
CLANG = ["clang-19", "-fuse-ld=lld-19"]
AARCH64 = "--target=aarch64-linux-gnu"
COMPILERS = {
    "clang-x86": CLANG,
    "clang-aarch64": [*CLANG, AARCH64],
    "gcc-x86": ["gcc", "-x", "c++"],
    "gcc-aarch64": ["aarch64-linux-gnu-g++"],
}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build(tmp_path, *command):
    output_of(*command, "-g", "-nostdlib", "-o", tmp_path / "built")
    return tmp_path / "built"


def llvm_blocks(binary):
    """For each function, the start, end and successors' starts of each of LLVM's machine blocks."""
    report = json.loads(output_of("llvm-readobj-19", "--bb-addr-map", "--elf-output-style=JSON", binary))
    functions = {}
    for item in report[0]["BBAddrMap"]:
        function = item["Function"]
        (extent,) = function["BB Ranges"]
        entries = extent["BB Entries"]
        starts = {entry["ID"]: extent["Base Address"] + entry["Offset"] for entry in entries}
        analyses = function["PGO analyses"]["PGO BB entries"]
        functions[function["At"]] = [
            (starts[e["ID"]], starts[e["ID"]] + e["Size"], {starts[s["ID"]] for s in a.get("Successors", ())})
            for e, a in zip(entries, analyses, strict=True)
        ]
    return functions


def differences(cfg, theirs):
    """LLVM's blocks may hold several branches, and may be split where nothing branches."""
    code = {start for start, end, _ in theirs if start < end}
    labels = code & {block.address for block in cfg.blocks}
    for start, end, successors in theirs:
        inside = [block for block in cfg.blocks if start <= block.address < end]
        following = min((address for address in code if address >= end), default=None)
        if start == end or start not in labels or (following is not None and following not in labels):
            continue
        found = {cfg.blocks[successor].address for block in inside for successor in block.successors}
        # What lies between two of LLVM's blocks is alignment, which leads to the second.
        found = {following if following and end <= address < following else address for address in found}
        if (found & code) != (successors & code):
            yield hex(start), sorted(map(hex, found)), sorted(map(hex, successors))


@pytest.mark.parametrize("linking", LINKING)
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
@pytest.mark.parametrize("compiler", ["clang-x86", "clang-aarch64"])
def test_edges_are_those_of_llvms_block_map(tmp_path, compiler, level, linking):
    with_map = ["-fbasic-block-address-map", "-mllvm", "-pgo-analysis-map=br-prob"]
    binary = build(tmp_path, *COMPILERS[compiler], level, *LINKING[linking], *with_map, SOURCE)
    theirs = llvm_blocks(binary)
    cfgs = {name: body.cfg() for name, body in bodies(binary).items()}
    if linking == "fixed":
        # They call what is left unresolved, which has no name and no address.
        del cfgs["checked"], cfgs["die"], cfgs["maybe_tail"]
    assert len(cfgs) >= 8
    found = {name: list(differences(cfg, theirs[cfg.blocks[0].address])) for name, cfg in cfgs.items()}
    assert {name: wrong for name, wrong in found.items() if wrong} == {}


@pytest.mark.parametrize("linking", LINKING)
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
@pytest.mark.parametrize("compiler", ["gcc-x86", "gcc-aarch64"])
def test_a_switch_leads_to_the_labels_in_gccs_table(tmp_path, compiler, level, linking):
    command = [*COMPILERS[compiler], level, *LINKING[linking], SOURCE]
    binary = build(tmp_path, *command, "-Wa,--keep-locals", "-Wl,--discard-none")
    assembly = (
        output_of(*command, "-g", "-S", "-o", "-").partition("\nchoose:")[2].partition(".cfi_endproc")[0]
    )
    labels = re.findall(r"^\t\.(?:long|quad|word|byte|2byte)\t\(?(\.L\d+)", assembly, re.MULTILINE)
    symbols = re.findall(r"^(\w+) t (\S+)$", output_of("llvm-nm-19", "--special-syms", binary), re.MULTILINE)
    functions = bodies(binary)
    cfg = functions["choose"].cfg()
    switch = max(cfg.blocks, key=lambda block: len(block.successors))
    assert len(labels) == 14
    assert {cfg.blocks[block].address for block in switch.successors} == {
        int(address, 16) for address, name in symbols if name in labels
    }
    assert not unreachable(functions["interpret"].cfg())


@pytest.mark.parametrize(
    "flags",
    [
        [*CLANG, "-mretpoline"],
        [*CLANG, "-fcf-protection", "-Wl,-z,force-ibt"],
        [*CLANG, "-fno-plt"],
        [*CLANG, "-c"],
        [*CLANG, AARCH64, "-c"],
        [*CLANG, AARCH64, "-mbranch-protection=standard"],
        [*COMPILERS["gcc-x86"], "-mindirect-branch=thunk", "-mfunction-return=thunk"],
        [*COMPILERS["gcc-x86"], "-fcf-protection", "-Wl,-z,ibtplt"],
        [*COMPILERS["gcc-aarch64"], "-fno-plt"],
    ],
    ids=" ".join,
)
def test_callees_through_every_kind_of_stub(tmp_path, flags):
    functions = bodies(build(tmp_path, *flags, "-O2", *LINKING["pic"], SOURCE))
    assert [call.callee for call in functions["tail"].calls()] == ["imported"]
    assert [call.callee for call in functions["through_pointer"].calls()] == [None, None]
    assert {call.callee for call in functions["choose"].calls()} == {"imported", "leaf"}


@pytest.mark.parametrize("compiler", ["clang-aarch64", "gcc-aarch64"])
def test_a_call_through_a_veneer(tmp_path, compiler):
    source = tmp_path / "far.cpp"
    source.write_text(
        'extern "C" __attribute__((noinline, section(".far"))) int far(volatile int *x) { return *x; }\n'
        'extern "C" int near(int *x) { return far(x) + 1; }\n'
    )
    placing = "-Wl,-e,near,--section-start=.far=0x20000000"
    binary = build(tmp_path, *COMPILERS[compiler], "-O2", "-static", placing, source)
    assert [call.callee for call in bodies(binary)["near"].calls()] == ["far"]


def test_graphviz_reads_the_graph():
    graph = run("explain", "--all", "--format=dot", CALC.profile, CALC.build("edited")).out
    drawn = subprocess.run(["dot", "-Tsvg"], input=graph, check=True, capture_output=True, text=True)
    assert "parse_product (drifted)" in drawn.stdout and not drawn.stderr
