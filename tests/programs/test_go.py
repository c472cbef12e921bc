"""Go's function table: what is refused, and why."""

import struct

import pytest
from support.elf import section_range
from support.fixtures import CALC
from support.go import EDITED, PROFILE, RELEASE, binary

import samplecheck

WHOLE = binary(RELEASE)
TABLE, MODULE = (section_range(WHOLE, name).start for name in (".gopclntab", ".go.module"))
(FUNCTIONS,) = struct.unpack_from("<Q", WHOLE, TABLE + 64)


def refusal(tmp_path, data):
    (tmp_path / "app").write_bytes(data)
    with pytest.raises(samplecheck.SamplecheckError) as caught:
        samplecheck.check(PROFILE, tmp_path / "app")
    assert caught.value.path == str(tmp_path / "app")
    return caught.value


@pytest.mark.parametrize("version", [b"go1.21.", b"go1.99.", b"nothing"])
def test_the_layout_decides_and_not_the_version(tmp_path, version):
    (tmp_path / "app").write_bytes(WHOLE.replace(b"go1.26.", version))
    assert samplecheck.check(PROFILE, tmp_path / "app").coverage == 100


@pytest.mark.parametrize("word", [2, 24, 40])
def test_new_words_in_the_module_data_do_no_harm(tmp_path, word):
    at, end = MODULE + 8 * word, MODULE + 8 * 60
    (tmp_path / "app").write_bytes(WHOLE[:at] + bytes(24) + WHOLE[at : end - 24] + WHOLE[end:])
    assert samplecheck.check(PROFILE, tmp_path / "app").coverage == 100


def test_another_architecture_is_not_guessed_at(tmp_path):
    assert "riscv" in refusal(tmp_path, WHOLE[:18] + b"\xf3\0" + WHOLE[20:]).cause


@pytest.mark.parametrize(
    ("at", "cause"),
    [
        (TABLE, "function table is absent, or its layout is not known"),
        (TABLE + 40, "not where its header says"),
        (TABLE + FUNCTIONS + 8, "another address"),
        (MODULE + 8 * 21, "module data"),
        (MODULE + 8 * 40, "module data"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, at, cause):
    error = refusal(tmp_path, WHOLE[:at] + b"\xff" * 4 + WHOLE[at + 4 :])
    assert cause in error.cause and error.position.startswith(".gopclntab")


def test_a_table_is_found_without_its_name(tmp_path):
    (tmp_path / "app").write_bytes(WHOLE.replace(b".gopclntab\0", b".rodata\0\0\0\0"))
    assert samplecheck.check(PROFILE, tmp_path / "app").coverage == 100


def test_a_program_in_another_language_is_refused():
    with pytest.raises(samplecheck.SamplecheckError, match="no Go program"):
        samplecheck.check(PROFILE, CALC.build("release"))


def test_of_two_programs_neither_vouches_for_the_other():
    with pytest.raises(samplecheck.SamplecheckError, match="for one program"):
        samplecheck.check(PROFILE, [RELEASE, EDITED])
    assert samplecheck.check(PROFILE, RELEASE.parent, arch="amd64").coverage == 100
