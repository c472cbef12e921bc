"""What a text file is does not depend on how much comes before its first telling line."""

import gzip

import pytest
from support.fixtures import CALC, FIXTURES

import samplecheck
from samplecheck.files.collect import kind_of
from samplecheck.files.kinds import FileKind
from samplecheck.profiles.reader import read_profile

IR = CALC.folder / "ir/original.ll"
PREAMBLES = {
    "comments": "; a line of a licence\n" * 4000,
    "one line": f"; {'word ' * 9000}\n",
    "blank lines": " \n" * 9000,
    "block comment": "/*\n" + 'define "the terms"\n' * 900 + "*/\n",
    "misleading": "; 4005dc 0x4005dc/0x400634/P/-/-/0 cycles: PERF_RECORD_MMAP\n" * 200,
    "types": "".join(f"%struct.s{n} = type {{ i32 }}\n" for n in range(400)),
    "globals": "; data\n" + "".join(f"@g{n} = internal global i32 0\n" for n in range(400)),
}
FORMS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("preamble", PREAMBLES)
@pytest.mark.parametrize("form", FORMS)
def test_ir_is_found_in_a_folder(tmp_path, preamble, form):
    (tmp_path / "module").write_bytes(FORMS[form](PREAMBLES[preamble] + IR.read_text()))
    assert samplecheck.check(CALC.profile, tmp_path).samples == samplecheck.check(CALC.profile, IR).samples


@pytest.mark.parametrize("size", range(4080, 4100))
def test_a_comment_can_end_anywhere(tmp_path, size):
    (tmp_path / "module").write_text(";" * size + "\ndeclare void @f()\n")
    assert kind_of(str(tmp_path / "module")) is FileKind.LLVM_IR


def test_ptx(tmp_path):
    ptx = min(FIXTURES.glob("kernel/**/*.ptx"))
    (tmp_path / "kernel").write_text("// a line of a licence\n" * 4000 + ptx.read_text())
    assert samplecheck.inspect(tmp_path).functions == samplecheck.inspect(ptx).functions > 0


@pytest.mark.parametrize("preamble", ["# cycles: a note\n" * 900, "\n" * 9000])
@pytest.mark.parametrize("profile", [CALC.profile, FIXTURES / "instrumented/tally.proftext"])
def test_profiles(tmp_path, profile, preamble):
    (tmp_path / "profile").write_text(preamble + profile.read_text())
    found, plain = read_profile(str(tmp_path / "profile")), read_profile(str(profile))
    assert (found.format, list(found.record_count)) == (plain.format, list(plain.record_count))


@pytest.mark.parametrize(
    "text", ["; a note\n" * 900, "; settings\n" * 900 + "[a]\nb = 1\n", "@all = (1, 2);\n"]
)
def test_other_text_is_still_no_target(tmp_path, text):
    (tmp_path / "notes").write_text(text)
    assert kind_of(str(tmp_path / "notes")) is FileKind.TEXT
