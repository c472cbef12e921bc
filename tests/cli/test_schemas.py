"""The JSON of `explain` and `inspect` for every kind of input, against their schemas."""

import json
from importlib.resources import files

import jsonschema
import pytest
from support.command import run
from support.fixtures import BRANCHES, CALC, FIXTURES, KERNEL, NAMES, PROBES, RUST, SHAPES
from support.schemas import valid_explain_report, valid_inspect_report
from support.ways import saved

from samplecheck.model.targets import Compiler, DebugLevel
from samplecheck.results.explain import Inference
from samplecheck.results.findings import Outcome, Status

INSTRUMENTED = FIXTURES / "instrumented"
EXPLAINED = {
    "drift": (CALC.profile, CALC.build("edited"), f"--source-root={CALC.source('edited')}"),
    "wrong callee": (CALC.extbinary, CALC.build("swapped"), "--inference=propagate"),
    "ir": (CALC.profile, CALC.folder / "ir/original.ll"),
    "c++": (SHAPES.profile, SHAPES.build("edited")),
    "no debug information": (SHAPES.profile, saved("clang", "one-unit-without")),
    "gcov": (NAMES.folder / "profile.gcov", NAMES.build("gcc")),
    "folded": (NAMES.profile, NAMES.build("folded")),
    "rust": (RUST.folder / "v0.txt", RUST.build("v0")),
    "probes": (PROBES.profile, PROBES.build("edited")),
    "counters": (INSTRUMENTED / "tally.profdata", INSTRUMENTED / "bin/edited"),
    "aarch64": (BRANCHES.profile, BRANCHES.build("clang-aarch64")),
    "no disassembler": (BRANCHES.profile, BRANCHES.build("clang-riscv")),
    "ptx": (KERNEL.profile, KERNEL.build("clang-edited.ptx")),
    "amdgpu": (KERNEL.profile, KERNEL.build("amdgpu.hsaco")),
}
INSPECTED = [
    *(
        file
        for file in sorted((FIXTURES / "formats").iterdir())
        if file.stem.startswith(("lines", "contexts"))
    ),
    *sorted(FIXTURES.glob("formats/*.gcov")),
    *sorted(INSTRUMENTED.glob("tally.prof*")),
    *(INSTRUMENTED / "bin" / name for name in ("tally", "sycl", "sum.dylib", "tally.covmapping")),
    *map(CALC.build, ["release", "gcc-O2", "stripped"]),
    *map(KERNEL.build, ["cuda-host.o", "two.fatbin", "nvcc.ptx", "nvcc.cubin", "amdgpu.hsaco"]),
    PROBES.profile,
    PROBES.build("release"),
    RUST.build("v0"),
    CALC.folder / "ir",
    saved("clang", "mips"),
]


def schema(command):
    return json.loads((files("samplecheck.reports") / f"{command}.schema.json").read_text())


def described_keys(part):
    if isinstance(part, dict):
        yield from part.get("properties", ())
        for inner in part.values():
            yield from described_keys(inner)


def keys(text):
    found = set()
    json.loads(text, object_hook=found.update)
    return found


@pytest.mark.parametrize("inputs", EXPLAINED.values(), ids=EXPLAINED)
def test_explain(inputs):
    out = run("explain", "--format=json", "--all", *inputs).out
    assert valid_explain_report(out)["functions"]
    assert keys(out) <= set(described_keys(schema("explain")))


@pytest.mark.parametrize("file", INSPECTED, ids=lambda file: str(file.relative_to(FIXTURES)))
def test_inspect(file):
    out = run("inspect", "--format=json", file).out
    valid_inspect_report(out)
    assert keys(out) <= set(described_keys(schema("inspect")))


def test_the_schemas_know_every_value():
    explain, inspect = schema("explain"), schema("inspect")["$defs"]
    assert explain["properties"]["inference"]["enum"] == list(Inference)
    assert explain["$defs"]["function"]["properties"]["status"]["enum"] == list(Status)
    assert explain["$defs"]["record"]["properties"]["outcome"]["enum"] == list(Outcome)
    assert inspect["debug_level"]["enum"] == list(DebugLevel)
    assert inspect["target"]["properties"]["units"]["items"]["properties"]["compiler"]["enum"] == list(
        Compiler
    )


def test_a_block_needs_a_name_and_a_kind_its_keys():
    out = run("explain", "--format=json", CALC.profile, CALC.build("release"), "main").out
    with pytest.raises(jsonschema.ValidationError):
        valid_explain_report(out.replace('"address"', '"place"'))
    out = run("inspect", "--format=json", CALC.profile).out
    with pytest.raises(jsonschema.ValidationError):
        valid_inspect_report(out.replace('"kind": "profile"', '"kind": "target"'))
