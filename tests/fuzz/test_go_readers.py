import gzip
from pathlib import Path

import pytest
from support.elf import section_range
from support.fuzzing import EDGE_VALUES, TEXT_TOKENS, fuzz
from support.go import EDITED, PROFILE, RELEASE, TEXT, binary

import samplecheck
from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.repair.mending import mended
from samplecheck.analysis.repair.plan import Plan
from samplecheck.profiles.inspection import inspect_profile
from samplecheck.profiles.reader import read_profile
from samplecheck.profiles.writer import write_profile
from samplecheck.programs.go.reader import read_go_program
from samplecheck.programs.options import ReadOptions


@pytest.mark.parametrize(
    ("seed", "tokens"),
    [
        (gzip.decompress(PROFILE.read_bytes()), EDGE_VALUES),
        (TEXT.read_bytes(), (*TEXT_TOKENS, b".", b"[", b"]", b".func1", b"-range1", b"\xff")),
    ],
    ids=["pprof", "text"],
)
def test_mutant_profiles_are_repaired_or_refused(tmp_path, seed, tokens):
    program = read_go_program([str(EDITED)], ReadOptions())

    def use(path):
        inspect_profile(profile := read_profile(path))
        if profile.stacks:
            assess(matching := match(profile, program))
            assert b"".join(write_profile(mended(matching, Plan(matching))))

    outcomes = fuzz(use, [seed], tmp_path, rounds=100, tokens=tokens)
    assert outcomes["read"] and outcomes["refused"]


@pytest.mark.parametrize(
    ("build", "section", "size"),
    [
        (RELEASE, ".gopclntab", None),
        (EDITED, ".gopclntab", None),
        (RELEASE, ".gopclntab", 72),
        (RELEASE, ".go.module", None),
        (RELEASE, ".go.buildinfo", None),
    ],
    ids=["table", "arm64-table", "header", "module", "build-info"],
)
def test_mutant_programs_are_checked_or_refused(tmp_path, build, section, size):
    whole = binary(build)
    place = section_range(whole, section)[:size]
    seed = whole[place.start : place.stop]

    def use_in_place(path):
        mutant = Path(path).read_bytes()[: len(seed)]
        (tmp_path / "app").unlink(missing_ok=True)
        (tmp_path / "app").write_bytes(whole[: place.start] + mutant + whole[place.start + len(mutant) :])
        samplecheck.check(PROFILE, tmp_path / "app", details=2)

    assert fuzz(use_in_place, [seed], tmp_path, rounds=15)["refused"]
