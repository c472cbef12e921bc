"""One program, built and stored in every way by the live tools, reads the same wherever its code is."""

import subprocess

import pytest
from support.fixtures import SHAPES
from support.symbolizer import compare
from support.ways import SAME_CODE, Builder, debug_dirs, facts

import samplecheck
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of
from samplecheck.programs.elf.units import export
from samplecheck.programs.reader import read_program

ARCHITECTURES = [
    "aarch64-linux-gnu",
    "aarch64_be-linux-gnu",
    "armv7-linux-gnueabihf -mthumb",
    "avr -mmcu=atmega328 -nostdlib",
    "hexagon",
    "i686-linux-gnu",
    "loongarch64-linux-gnu",
    "mips-linux-gnu",
    "mips64-linux-gnuabi64",
    "mips64el-linux-gnuabi64",
    "powerpc-linux-gnu",
    "powerpc64-linux-gnu",
    "powerpc64le-linux-gnu",
    "riscv32-linux-gnu -mrelax -gdwarf-4",
    "riscv64-linux-gnu -mrelax",
    "s390x-linux-gnu",
    "sparcv9-linux-gnu -fintegrated-as",
]
TWINS = """
cat > twins.cpp <<END
#define KEEP extern "C" __attribute__((noinline))
KEEP int first(int x) { return x * 7 + 1; }
KEEP int second(int x)
{
    // The same code, further from its function's name.
    return x * 7 + 1;
}
KEEP int unused(int x) { return x * 9; }
int main(int count, char **) { return first(count) + second(count + 1); }
END
$CXX -O1 -B/usr/lib/llvm-19/bin -ffunction-sections -Wl,--gc-sections twins.cpp -o out/target \
"""


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("ways"))


@pytest.fixture(scope="module")
def plain(builder):
    return {compiler: builder.build(compiler, "link") for compiler in SAME_CODE}


def check(target, profile=SHAPES.profile):
    return samplecheck.check(profile, target, debug_dir=debug_dirs(target))


@pytest.mark.parametrize(("compiler", "way"), [(c, way) for c, ways in SAME_CODE.items() for way in ways])
def test_the_same_code_gives_the_same_result(builder, plain, compiler, way):
    target = builder.build(compiler, SAME_CODE[compiler][way])
    assert facts(target) == facts(plain[compiler])
    result, expected = check(target), check(plain[compiler])
    assert (result.samples, result.records) == (expected.samples, expected.records)
    assert [d.code for d in result.diagnostics] == [d.code for d in expected.diagnostics]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_an_object_of_any_architecture_reads_as_llvm_reads_it(builder, architecture):
    compile = f"$CXX --target={architecture} -c shapes.cpp -o"
    target = builder.build("clang", f"{compile} out/target; {compile} out/sections -ffunction-sections")
    counts, differences = compare(target, is_object=True)
    assert differences == [] and counts["equal"] > 50
    # In one section, a function's last row can run on into the start of the next function.
    changed = facts(target.with_name("sections")) ^ facts(target)
    assert [fact for fact in changed if offset_of(fact[2]) < FIRST_WRAPPED_OFFSET] == []
    assert samplecheck.inspect(target).diagnostics == ()


@pytest.mark.parametrize(
    "architecture", ["riscv64-linux-gnu -mrelax", "mips-linux-gnu", "armv7-linux-gnueabi"]
)
def test_a_linked_program_of_another_architecture_reads_as_llvm_reads_it(builder, architecture):
    target = builder.build("clang", f"build --target={architecture} -fPIC -shared -nostdlib")
    counts, differences = compare(target)
    assert differences == [] and counts["equal"] > 50


@pytest.mark.parametrize(
    ("compiler", "flags"), [("clang", "-flto"), ("clang", "-flto=thin"), ("gcc", "-flto -fuse-ld=bfd")]
)
def test_references_between_units_are_followed(builder, compiler, flags):
    target = builder.build(compiler, f"build {flags}")
    assert compare(target)[1] == []
    assert any(fact[0] == "main" and fact[-1] == "_ZN3geo5Scene3addERKNS_5ShapeE" for fact in facts(target))


@pytest.mark.parametrize("compiler", SAME_CODE)
@pytest.mark.parametrize("linker", ["bfd", "gold -Wl,--icf=all", "lld -Wl,--icf=all"])
def test_discarded_code_is_gone_and_folded_code_is_not_stale(builder, tmp_path, compiler, linker):
    target = builder.build(compiler, f"{TWINS} -fuse-ld={linker}")
    symbols = subprocess.run(["nm", target], capture_output=True, text=True, check=True).stdout.splitlines()
    assert len({line.split()[0] for line in symbols if line.endswith(("first", "second"))}) == 1 + (
        linker == "bfd"
    )
    profile = tmp_path / "profile.txt"
    profile.write_text("first:10:0\n 0: 10\nsecond:10:0\n 3: 10\nunused:10:0\n 0: 10\n")
    lost = {function.name: function.samples.lost for function in check(target, profile).functions}
    assert lost == {"first": 0, "second": 0, "unused": 10}


@pytest.mark.parametrize("compiler", SAME_CODE)
def test_inline_functions_of_several_objects_are_kept_once(builder, compiler):
    """Without optimisation each is in a COMDAT section, and `ld -r` drops all copies but one."""
    target = builder.build(compiler, "build -O0; ld -r *.o -o out/module; ar rcD out/archive *.o")
    assert facts(target.with_name("module")) == facts(target.with_name("archive")) == facts(target)


@pytest.mark.parametrize(
    ("compiler", "flags", "level"),
    [
        ("clang", "-g0", "none"),
        ("clang", "-gline-directives-only", "line-directives-only"),
        ("clang", "-gline-tables-only", "line-tables-only"),
        ("clang", "-gline-tables-only -fno-debug-info-for-profiling", "line-tables-only"),
        ("gcc", "-g0", "none"),
        ("gcc", "-g0 -g1", "line-tables-only"),
    ],
)
def test_the_lowest_level_is_reported_and_loses_no_samples(builder, plain, compiler, flags, level):
    target = builder.build(compiler, f"$CXX {flags} -c main.cpp; link")
    found = samplecheck.inspect(target)
    assert found.debug_level == level
    assert {unit.name: unit.debug_level for unit in found.units} == {"main.cpp": level, "shapes.cpp": "full"}
    assert check(target).samples.lost <= check(plain[compiler]).samples.lost


@pytest.mark.parametrize("compiler", SAME_CODE)
@pytest.mark.parametrize("flag", ["-g", "-g0"])
def test_assembly_does_not_lower_the_level(builder, compiler, flag):
    source = r"printf '.globl f\n.type f,@function\nf: ret\n.section .note.GNU-stack\n' > f.s"
    target = builder.build(compiler, f"{source}; $CXX {flag} -c f.s; link f.o")
    assert samplecheck.inspect(target).debug_level == "full"


def test_bitcode_in_an_archive_is_read(builder):
    target = builder.build("clang", "$CXX -flto -c main.cpp; llvm-ar-19 rcD out/target main.o shapes.o")
    assert samplecheck.inspect(target).files == 2
    assert check(target).samples.lost == 0


def test_gcc_bytecode_is_named(builder):
    with pytest.raises(samplecheck.SamplecheckError, match="gcc -flto"):
        check(builder.build("gcc", "objects -flto; ar rcD out/target *.o"))


@pytest.mark.parametrize("architecture", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_the_calls_of_an_object_have_their_names(builder, architecture):
    target = builder.build(
        "clang", f"$CXX --target={architecture} -ffunction-sections -c main.cpp -o out/target"
    )
    callees = {call.callee for body in read_program([str(target)]).bodies for call in body.calls()}
    assert {"printf", "_ZN3geo5Scene5shootENS_5PointE"} <= callees


def test_an_object_with_more_sections_than_the_header_can_count(builder):
    filler = r"""printf 'asm(".section .s%s,\\"a\\"\\n.text");\n' $(seq 66000) > filler.h"""
    flags = "-ffunction-sections -c shapes.cpp -o"
    target = builder.build(
        "clang", f"{filler}; $CXX -include filler.h {flags} out/target; $CXX {flags} out/few"
    )
    assert facts(target) == facts(target.with_name("few"))


@pytest.mark.parametrize("architecture", ["x86_64-linux-gnu", "powerpc64-linux-gnu", "mips-linux-gnu"])
@pytest.mark.parametrize("form", ["Form", "Expressions"])
def test_calls_are_placed_in_every_form_of_address(builder, architecture, form):
    compile = f"$CXX --target={architecture} -c main.cpp -o"
    target = builder.build(
        "clang", f"{compile} out/plain; {compile} out/target -mllvm -minimize-addr-in-v5={form}"
    )
    assert export(read_program([str(target)])) == export(read_program([str(target.with_name("plain"))]))
