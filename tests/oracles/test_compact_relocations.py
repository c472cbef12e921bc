"""An object with compact relocations reads as one with the usual ones, and one with unknown ones is a gap."""

import io

import pytest
from elftools.elf.elffile import ELFFile
from support.command import run
from support.fixtures import SHAPES
from support.synthetic import tool
from support.ways import Builder, facts

from samplecheck.programs.reader import read_program

COMPACT = "-Wa,--crel,--allow-experimental-crel"
ARCHITECTURES = [
    "x86_64-linux-gnu",
    "x86_64-linux-gnu -ffunction-sections -gz",
    "x86_64-linux-gnu -gsplit-dwarf=single",
    "aarch64-linux-gnu -gdwarf-4",
    "armv7-linux-gnueabihf",
    "i686-linux-gnu -ffunction-sections",
    "powerpc-linux-gnu",
    "riscv64-linux-gnu -mrelax",
    "s390x-linux-gnu",
]


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("compact"))


def calls(target):
    return [body.calls() for body in read_program([str(target)]).bodies]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_compact_relocations_give_the_same_lines_and_calls(builder, architecture):
    compile = f"$CXX --target={architecture} -c shapes.cpp -o"
    script = f"{compile} out/target; {compile} out/compact {COMPACT}; ar rcD out/archive out/compact"
    usual = builder.build("clang", script)
    compact = usual.with_name("compact")
    assert ".crel.debug_info" in tool("llvm-readelf-19", "-S", compact)
    assert len(facts(usual)) > 30
    assert facts(compact) == facts(usual.with_name("archive")) == facts(usual)
    assert calls(compact) == calls(usual)


def test_a_partial_link_of_both_encodings_is_read(builder):
    script = f"build; $CXX {COMPACT} -c shapes.cpp; ld.lld-19 -r *.o -o out/module"
    target = builder.build("clang", script)
    assert ".crel.debug_line" in tool("llvm-readelf-19", "-S", target.with_name("module"))
    assert facts(target.with_name("module")) == facts(target)


@pytest.mark.parametrize("section", [".rela.debug_info", ".rela.debug_line", ".rela.text"])
def test_relocations_of_an_unknown_type_are_a_gap(builder, tmp_path, section):
    folder = builder.build("clang", "build; cp *.o out").parent
    data = bytearray((folder / "shapes.o").read_bytes())
    elf = ELFFile(io.BytesIO(data))
    at = elf["e_shoff"] + elf["e_shentsize"] * elf.get_section_index(section) + 4
    data[at : at + 4] = (0x40000077).to_bytes(4, "little")
    (tmp_path / "shapes.o").write_bytes(data)
    for others in ([], [folder / "main.o"]):
        done = run(
            "--no-config", "--min-coverage=80", SHAPES.profile, tmp_path / "shapes.o", *others, merged=True
        )
        assert done.status == 2
        assert f"{section} holds relocations" in " ".join(done.out.split())
