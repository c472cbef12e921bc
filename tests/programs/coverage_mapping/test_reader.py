import struct
import zlib

import pytest
from support.llvm_cov import CASES, INSTRUMENTED, recorded
from support.mappings import answer, container, read
from support.profile_files import uleb

from samplecheck.errors import SamplecheckError
from samplecheck.model.coverage_mapping import MCDC_BRANCH, MCDC_DECISION, Evaluation

BIN = INSTRUMENTED / "bin"
ONE_FILE = [1, 0]
PLACE = [1, 1, 0, 5]


@pytest.mark.parametrize(("target", "profile", "arch"), CASES)
def test_regions_counts_and_lines_are_those_of_llvm_cov(target, profile, arch):
    expected = recorded(target, arch)
    assert any(function["regions"][0][4] for function in expected["functions"].values())
    assert answer(BIN / target, INSTRUMENTED / profile, arch) == expected


@pytest.mark.parametrize("version", range(1, 8))
def test_the_fixtures_have_every_version(version):
    name = {6: "sum-v6.o", 7: "sum-mcdc.o"}.get(version, f"sum-v{version}")
    assert read(BIN / name).instrumentation.versions == {version}


def test_mcdc_regions_are_kept():
    main = read(BIN / "sum-mcdc.o").instrumentation.functions[0]
    kinds = [region.kind for region in main.decode().regions if region.line == 10]
    assert (kinds.count(MCDC_DECISION), kinds.count(MCDC_BRANCH)) == (1, 2)


@pytest.mark.parametrize(("arch", "cause"), [(None, "i386"), ("ppc", "not for ppc")])
def test_a_universal_file_needs_one_of_its_architectures(arch, cause):
    with pytest.raises(SamplecheckError, match=cause) as raised:
        read(BIN / "sum-universal.o", arch)
    assert "--arch" in raised.value.remedy


def test_another_architecture_than_the_only_one_is_refused():
    with pytest.raises(SamplecheckError, match="is for arm64, not for x86_64"):
        read(BIN / "sum.dylib", "x86_64")


def test_arch_chooses_the_slice():
    assert [target.architecture for target in read(BIN / "sum-universal.o", "arm64").targets] == ["arm64"]


@pytest.mark.parametrize("is_padded", [True, False])
def test_version_1_in_the_testing_container(tmp_path, is_padded):
    mapping = uleb(*ONE_FILE, 0, 1, 1, *PLACE)
    filenames = b"\x01\x03a.c"
    unit = struct.pack("<IIIIQIIQ", 1, len(filenames), len(mapping), 0, 0x41, 2, len(mapping), 7)
    head = b"llvmcovmtestdata" + uleb(3, 0x40) + b"_fn"
    (tmp_path / "c").write_bytes(head + bytes(-len(head) % 8 * is_padded) + unit + filenames + mapping)
    assert read(tmp_path / "c").instrumentation.hashes == {"fn": {7: 1}}


def test_a_record_with_code_replaces_a_dummy_and_the_first_of_those_stays(tmp_path):
    dummy = ("f", 0, uleb(*ONE_FILE, 0, 1, 0, *PLACE))
    straight = ("f", 0, uleb(*ONE_FILE, 0, 1, 1, 2, 1, 0, 5))
    later = ("f", 9, uleb(*ONE_FILE, 0, 1, 1, 3, 1, 0, 5))
    program = read(container(tmp_path, [dummy, straight, later, dummy]))
    assert [function.line for function in program.instrumentation.functions] == [2]


def test_expressions_nest_deeper_than_python_recurses(tmp_path):
    depth = 5000
    sums = [operand for index in range(1, depth) for operand in (index << 2 | 3, 1)]
    data = uleb(*ONE_FILE, depth, *sums, 1, 1, 1, 3, *PLACE)
    mapping = read(container(tmp_path, [("f", 1, data)])).instrumentation.functions[0].decode()
    assert Evaluation(mapping, [2]).count(mapping.regions[0].counter) == 2 * (depth + 1)


def test_a_negative_difference_is_zero_only_at_the_end(tmp_path):
    """llvm-cov prints it as a count near 2**64."""
    data = uleb(*ONE_FILE, 2, 1, 5, 2, 5, 2, 2, *PLACE, 7, *PLACE)
    mapping = read(container(tmp_path, [("f", 1, data)])).instrumentation.functions[0].decode()
    assert [Evaluation(mapping, [3, 4]).count(region.counter) for region in mapping.regions] == [0, 3]


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ([*ONE_FILE, 0, 1, 1, 1, 1], "ends early"),
        ([*ONE_FILE, 100], "ends early"),
        ([1, 3, 0, 0], "no file name 3 among 1"),
        ([*ONE_FILE, 0, 1, 2, *PLACE], "no expression 0 among 0"),
        ([*ONE_FILE, 0, 1, 5 << 3 | 4, *PLACE], "no expanded file 5 among 1"),
        ([*ONE_FILE, 0, 1, 4, *PLACE], "file 0 expands to itself"),
        ([*ONE_FILE, 2, 6, 1, 1, 3, 1, 2, *PLACE], "expression 1 depends on itself"),
        ([*ONE_FILE, 0, 1, 7 << 3, *PLACE], "unknown kind 7"),
        ([*ONE_FILE, 0, 1, 1, 1, 9, 0, 2], "ends before it starts"),
        ([*ONE_FILE, 0, 1, 1, 1, 1, 1 << 31, 2], "longer than the limit"),
        ([*ONE_FILE, 0, 1, 1 << 30 | 1, *PLACE], "beyond the limit"),
        ([*ONE_FILE, 0, 1, 1, 1 << 40, 1, 0, 2], "does not fit in 32 bits"),
    ],
)
def test_a_damaged_mapping_is_refused_with_its_function(tmp_path, numbers, cause):
    path = container(tmp_path, [("broken", 1, uleb(*numbers))])
    with pytest.raises(SamplecheckError, match=cause) as raised:
        read(path)
    assert raised.value.path == str(path)
    assert "broken" in raised.value.position


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"version": 8}, "version 8, and samplecheck reads 1 to 7"),
        ({"names": uleb(1, 0) + b"g"}, "name is not in __llvm_prf_names"),
        ({"names": uleb(9, 9) + zlib.compress(b"f")}, "does not expand to the stated 9 bytes"),
        ({"names": uleb(1 << 40, 9) + zlib.compress(b"f")}, "more than the limit"),
        ({"files": []}, "names no file"),
    ],
)
def test_a_damaged_unit_is_refused(tmp_path, damage, cause):
    with pytest.raises(SamplecheckError, match=cause):
        read(container(tmp_path, [("f", 1, uleb(*ONE_FILE, 0, 1, 1, *PLACE))], **damage))


@pytest.mark.parametrize("name", ["tally", "tally.covmapping", "sum-universal.o"])
def test_a_cut_off_file_is_refused(tmp_path, name):
    data = (BIN / name).read_bytes()
    (tmp_path / name).write_bytes(data[:-20])
    with pytest.raises(SamplecheckError, match=r"cut off|ends early"):
        read(tmp_path / name)
