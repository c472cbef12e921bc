import shutil

import pytest
from support.elf import section_range
from support.fixtures import SHAPES
from support.fuzzing import fuzz
from support.ways import saved

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import match
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.inspection import inspect_target
from samplecheck.programs.reader import read_program

ROUNDS = 60
PROFILE = read_profile(str(SHAPES.profile))
FILES = {
    "programs": [("clang", "plain"), ("gcc", "dwarf-2-and-3"), ("clang", "directives-only"), ("gcc", "lto")],
    "compressed": [("clang", "zstd"), ("gcc", "zdebug"), ("clang", "module-xz")],
    "archives": [("clang", "riscv64"), ("clang", "mips"), ("clang", "powerpc64")],
}


def use(path):
    """Also what only some checks ask for: the stacks and calls of every function."""
    program = read_program([str(path)], for_inspection=True)
    for body in program.bodies:
        body.spans()
        body.calls()
    inspect_target(str(path), None, program, program)
    assess(match(PROFILE, program))


@pytest.mark.parametrize("family", FILES)
def test_whole_files(tmp_path, family):
    seeds = [saved(*way).read_bytes() for way in FILES[family]]
    assert fuzz(use, seeds, tmp_path, rounds=ROUNDS)["refused"]


# Most mutations of a whole file move its section headers, so these mutate parts that stay in their places.
PARTS = {
    "entries": ("clang", "plain", "target", ".debug_info"),
    "gcc-entries": ("gcc", "dwarf-2-and-3", "target", ".debug_info"),
    "abbreviations": ("clang", "dwarf64", "target", ".debug_abbrev"),
    "lines": ("gcc", "plain", "target", ".debug_line"),
    "bare-lines": ("clang", "directives-only", "target", ".debug_line"),
    "estimates": ("clang", "line-tables-alone", "target", ".debug_info"),
    "ranges": ("gcc", "plain", "target", ".debug_rnglists"),
    "symbols": ("clang", "line-tables-alone", "target", ".symtab"),
    "relocations": ("gcc", "thin-archive", "shapes.o", ".rela.debug_info"),
    "object-headers": ("gcc", "thin-archive", "shapes.o", None),
    "headers": ("gcc", "zdebug", "target", None),
    "package-index": ("clang", "dwp", "target.dwp", ".debug_cu_index"),
    "package": ("gcc", "dwp-4", "target.dwp", ".debug_info.dwo"),
    "dwz": ("gcc", "dwz", "common", ".debug_info"),
    "dwz-link": ("gcc", "dwz", "target", ".gnu_debugaltlink"),
}


@pytest.mark.parametrize("part", PARTS)
def test_parts(tmp_path, part):
    compiler, way, name, section = PARTS[part]
    folder = shutil.copytree(saved(compiler, way).parent, tmp_path / "copy")
    whole = (folder / name).read_bytes()
    section_headers = range(int.from_bytes(whole[0x28:0x30], "little"), len(whole))
    place = section_range(whole, section) if section else section_headers
    seed = whole[place.start : place.stop]

    def use_in_place(_):
        mutant = (tmp_path / "mutant").read_bytes()[: len(seed)]
        (folder / name).unlink()
        (folder / name).write_bytes(whole[: place.start] + mutant + whole[place.start + len(mutant) :])
        use(folder / "target")

    assert fuzz(use_in_place, [seed], tmp_path, rounds=ROUNDS // 3)["read"]
