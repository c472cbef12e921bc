import pytest
from support.fixtures import CALC
from support.profile_files import FORMATS

from samplecheck.files.kinds import FileKind, FileRole, identify

HEADS = [
    (FileKind.ELF, CALC.build("release").read_bytes()),
    (FileKind.SOURCE, (CALC.source() / "calc.c").read_bytes()),
    (FileKind.TEXT_PROFILE, CALC.profile.read_bytes()),
    (FileKind.TEXT_PROFILE, "# typed\r\nf(int):1:0\r\n 1: 1".encode("utf-16")),
    (FileKind.TEXT_PROFILE, b"#!not a script\nf:1:0\n 1: 1\n"),
    (FileKind.TEXT_PROFILE, b"# from perf record -e cycles: 10 s, PERF_RECORD_MMAP\nf:1:0\n 1: 1\n"),
    (FileKind.EXTBINARY_PROFILE, CALC.extbinary.read_bytes()),
    (FileKind.RAW_PROFILE, (FORMATS / "lines.raw").read_bytes()),
    (FileKind.COMPACT_PROFILE, (FORMATS / "lines.compact").read_bytes()),
    (FileKind.GCOV_PROFILE, (FORMATS / "walk-1.gcov").read_bytes()),
    (FileKind.GCDA, b"adcg*22B\x01\x02"),
    (FileKind.ARCHIVE, b"!<arch>\n/   "),
    (FileKind.PACKAGE, b"!<arch>\ndebian-binary "),
    (FileKind.THIN_ARCHIVE, b"!<thin>\n"),
    (FileKind.BITCODE, b"BC\xc0\xde5\x14"),
    (FileKind.LLVM_IR, b"; a comment\ndefine i32 @main() {\n"),
    (FileKind.PTX, b"//\n\n.version 7.0\n.target sm_80\n"),
    (FileKind.PERF_DATA, b"PERFILE2h\0"),
    (FileKind.PERF_SCRIPT, b"  4005dc 0x4005dc/0x400634/P/-/-/0 0x400684/0x4005b0/P/-/-/0\n"),
    (FileKind.ADDRESS_COUNTS, b"2\n1020-1028:7\n"),
    (FileKind.PROFRAW, b"\x81rforpl\xff\x0a"),
    (FileKind.PROFDATA, b"\xfflprofi\x81\x0c"),
    (FileKind.PROFTEXT, b":ir\nmain\n"),
    (FileKind.BOLT_PROFILE, b"1 main 1f 1 walk/1 0 0 221\n"),
    (FileKind.BOLT_PROFILE, b"no_lbr cycles:u:\n1 main 1f 221\n"),
    (FileKind.BOLT_PROFILE, b"---\nheader:\n  profile-version: 1\n"),
    (FileKind.BOLT_PROFILE, b"E cycles\nB 4005f0 400610 12 0\nF 400610 400620 7\n"),
    (FileKind.PROPELLER_PROFILE, b"v1\n#Profiled binary build ID: 0a1b\nm a.c\nf scan walk\nc 0 2 3.1\n"),
    (FileKind.PROPELLER_PROFILE, b"# clusters\r\nv1\r\nf scan\r\ng 0:9,1:9 1:9\r\n"),
    (FileKind.PROPELLER_PROFILE, b"!scan/walk M=a.c\n!!0 2 3\n!tally\n"),
    (FileKind.PROPELLER_PROFILE, b"v1\n"),
    (FileKind.SYMBOL_ORDER, b"_Z4scanl\ntally.__part.1\n_Z4scanl.cold\n"),
    (FileKind.TEXT, b"v1\n 1: 20\n"),
    (FileKind.PPROF, b"\x0a\x04\x08\x01\x10\x02"),
    (FileKind.MACH_O, b"\xcf\xfa\xed\xfe\x0c"),
    (FileKind.PE, b"MZ\x90\0\x03"),
    (FileKind.WASM, b"\0asm\x01"),
    (FileKind.LFS_POINTER, b"version https://git-lfs.github.com/spec/v1\n"),
    (FileKind.WEB_PAGE, b"\n<!DOCTYPE html>"),
    (FileKind.SCRIPT, b"#!/bin/sh\n"),
    (FileKind.EMPTY, b""),
    (FileKind.EMPTY, b"\xef\xbb\xbf \r\n"),
    (FileKind.TEXT, b"MZip:100\n"),
    (FileKind.UNKNOWN, bytes(100)),
]


@pytest.mark.parametrize(("kind", "head"), HEADS, ids=[kind.name for kind, _ in HEADS])
def test_identify(kind, head):
    assert identify(head) is kind


def test_only_the_other_role_suggests_swapped_arguments():
    assert "swapped" in FileKind.ELF.refusal("app", FileRole.PROFILE).remedy
    assert "swapped" in FileKind.GCOV_PROFILE.refusal("a.afdo", FileRole.TARGET).remedy
    assert "samplecheck convert" in FileKind.PERF_DATA.refusal("perf.data", FileRole.PROFILE).remedy
