"""Damage to one unit costs only that unit, and damage to the container is refused with its place."""

import struct

import pytest
from support.elf import patched, section_range, units
from support.fixtures import SHAPES
from support.ways import saved

import samplecheck

SHOOT = "_ZN3geo5Scene5shootENS_5PointE"
PLAIN = saved("clang", "plain").read_bytes()
FIRST_UNIT, SECOND_UNIT = units(PLAIN)


@pytest.fixture
def check(tmp_path):
    def run(data):
        (tmp_path / "app").write_bytes(data)
        return samplecheck.check(SHAPES.profile, tmp_path / "app")

    return run


def u32(value):
    return struct.pack("<I", value)


def origin_cycle():
    """The first inlined call of main.cpp becomes its own origin."""
    entry = next(die for die in FIRST_UNIT.iter_DIEs() if die.tag == "DW_TAG_inlined_subroutine")
    return ".debug_info", entry.attributes["DW_AT_abstract_origin"].offset, u32(entry.offset)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ((".debug_info", 0, u32(0x7FFFFFFF)), "longer than its section"),
        ((".debug_info", 0, u32(100)), ".debug_info, offset 0x"),
        ((".debug_info", 0, u32(SECOND_UNIT.cu_offset + 100)), ".debug_info, offset 0x"),
        ((".debug_info", 0, bytes(64)), "DWARF version 0"),
        ((".debug_info", 4, b"\x09"), "DWARF version 9"),
        ((".debug_info", 8, u32(0x7FFFFFFF)), ".debug_abbrev, offset 0x"),
        ((".debug_info", 200, b"\xff" * 40), ".debug_info, offset 0x"),
        ((".debug_abbrev", 0, b"\xff\xff\xff\x7f"), "above the limit"),
        ((".debug_line", 4, b"\x09"), ".debug_line, offset 0x6"),
        (origin_cycle(), "cycle"),
    ],
)
def test_a_damaged_unit_is_unjudged_and_the_next_is_read(check, damage, words):
    result = check(patched(PLAIN, *damage))
    assert any(d.code == "damaged-debug-info" and words in d.message for d in result.diagnostics)
    status = {function.name: function.status for function in result.functions}
    assert (status["main"], status[SHOOT]) == ("unjudged", "fresh")
    assert result.samples.lost == 0


def test_a_damaged_last_unit_leaves_the_first(check):
    result = check(patched(PLAIN, ".debug_info", SECOND_UNIT.cu_offset, u32(0x7FFFFFFF)))
    status = {function.name: function.status for function in result.functions}
    assert (status["main"], status[SHOOT], result.samples.lost) == ("fresh", "unjudged", 0)


def test_with_every_unit_damaged_there_is_no_result(check):
    with pytest.raises(samplecheck.SamplecheckError, match=r"\.debug_abbrev, offset 0x"):
        check(patched(PLAIN, ".debug_abbrev", 0, b"\xff" * len(section_range(PLAIN, ".debug_abbrev"))))


@pytest.mark.parametrize("length", [4, 20, 64, len(PLAIN) // 2, len(PLAIN) - 1])
def test_a_cut_off_file_is_refused(check, length):
    with pytest.raises(samplecheck.SamplecheckError, match=r"ELF header|cut off"):
        check(PLAIN[:length])


@pytest.mark.parametrize(
    ("offset", "replacement", "words"),
    [
        (0, u32(7), "neither zlib nor zstd"),
        (8, struct.pack("<Q", 1 << 40), "expands beyond the limit"),
        (8, u32(10), "does not expand to the stated 10 bytes"),
        (24, bytes(4), "zstd data is damaged"),
    ],
)
def test_a_damaged_compressed_section_is_named(check, offset, replacement, words):
    with pytest.raises(samplecheck.SamplecheckError, match=rf"\.debug_info: .*{words}"):
        check(patched(saved("clang", "zstd").read_bytes(), ".debug_info", offset, replacement))
