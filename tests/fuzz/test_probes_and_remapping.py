import io
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support.fixtures import PROBES
from support.fuzzing import TEXT_TOKENS, fuzz

import samplecheck
from samplecheck.profiles.remapping import read_remapping


@pytest.mark.parametrize("name", [".pseudo_probe", ".pseudo_probe_desc"])
def test_damaged_probes_are_read_or_refused(tmp_path, name):
    binary = PROBES.build("release").read_bytes()
    section = ELFFile(io.BytesIO(binary)).get_section_by_name(name)
    start, size = section["sh_offset"], section["sh_size"]

    def check(path):
        mutant = (Path(path).read_bytes() + section.data())[:size]
        (tmp_path / "app").unlink(missing_ok=True)
        (tmp_path / "app").write_bytes(binary[:start] + mutant + binary[start + size :])
        samplecheck.check(PROBES.profile, tmp_path / "app")

    outcomes = fuzz(check, [section.data()], tmp_path, rounds=40)
    assert outcomes["read"] and outcomes["refused"]


def test_damaged_remapping_files_are_read_or_refused(tmp_path):
    seed = b"name St NSt3__1E\ntype PFiiE RKN2ns1AIiEE\nencoding N1AC2Ev N1BC2ES_\nname 1a N1a1aE\n"
    tokens = (*TEXT_TOKENS, b"S_", b"N", b"E", b"I", b"1a", b"C1", b"\0", b"\xff\xfe", b".", b"#")
    outcomes = fuzz(
        lambda path: read_remapping(path).canonical("_ZN1a1a1AC2EPFiiE"), [seed], tmp_path, tokens=tokens
    )
    assert outcomes["read"] and outcomes["refused"]
