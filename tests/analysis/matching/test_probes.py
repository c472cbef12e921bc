import pytest
from support.command import run
from support.fixtures import CALC, PROBES
from support.reports import codes, function, not_fresh, report

# Blocks 1 and 3, an inlined call at probe 2, and a call at probe 4.
IR = """
define void @f() !dbg !3 {
  call void @llvm.pseudoprobe(i64 -7, i64 1, i32 0, i64 -1), !dbg !5
  call void @llvm.pseudoprobe(i64 9, i64 1, i32 0, i64 -1), !dbg !8
  store volatile i32 0, ptr null, !dbg !8
  call void @llvm.pseudoprobe(i64 -7, i64 3, i32 0, i64 -1), !dbg !5
  call void @h(), !dbg !10
  ret void, !dbg !5
}
declare void @h()
!llvm.dbg.cu = !{!1}
!llvm.pseudo_probe_desc = !{!11, !12}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: ".")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 10, unit: !1)
!4 = distinct !DISubprogram(name: "g", file: !2, line: 2, unit: !1)
!5 = !DILocation(line: 30, scope: !3)
!6 = !DILexicalBlockFile(scope: !3, file: !2, discriminator: 186646551)
!7 = distinct !DILocation(line: 31, scope: !6)
!8 = !DILocation(line: 3, scope: !4, inlinedAt: !7)
!9 = !DILexicalBlockFile(scope: !3, file: !2, discriminator: 186646567)
!10 = !DILocation(line: 32, scope: !9)
!11 = !{i64 -7, i64 111, !"f"}
!12 = !{i64 9, i64 222, !"g"}
"""


def check(folder, *, record="4: 10 h:10", site=2, checksum=111):
    (folder / "a.ll").write_text(IR)
    inlinee = f" {site}: g:100\n  1: 100\n  !CFGChecksum: 222\n"
    (folder / "a.txt").write_text(f"f:111:1\n 1: 1\n {record}\n{inlinee} !CFGChecksum: {checksum}\n")
    found = report(folder / "a.txt", folder / "a.ll")
    return {outcome: n for outcome, n in found["summary"]["samples"].items() if n and outcome != "total"}


def test_ids_match_and_lines_do_not(tmp_path):
    assert check(tmp_path) == {"matched": 111}
    assert check(tmp_path, record="20: 10") == {"matched": 101, "missing": 10}


def test_a_call_of_another_function(tmp_path):
    assert check(tmp_path, record="4: 10 g:10") == {"matched": 101, "wrong_callee": 10}


def test_under_a_changed_checksum_an_inlinee_survives_only_at_its_own_probe(tmp_path):
    assert check(tmp_path, checksum=112) == {"matched": 100, "missing": 11}
    assert check(tmp_path, checksum=112, site=3) == {"missing": 111}


@pytest.mark.parametrize("profile", [PROBES.profile, PROBES.extbinary])
def test_a_fresh_build_matches_wholly(profile):
    found = report(profile, PROBES.build("release"))
    assert (found["summary"]["coverage"], found["diagnostics"]) == (100, [])


def test_an_edited_build():
    found = report(PROBES.profile, PROBES.build("edited"))
    expected = {"parse_product": "drifted", "main": "drifted", "parse_sum": "renamed", "checksum": "missing"}
    assert not_fresh(found) == expected
    assert codes(found)[0] == "probe-checksum-changed"
    changed = function(found, "parse_product")
    assert changed["samples"]["missing"] == changed["samples"]["total"]
    assert (changed["drift_line"], changed["shifts"], changed["harm"]) == (changed["line"], [], None)


def test_explain_reads_no_id_as_a_line():
    (found,) = run("explain", "--format", "json", PROBES.profile, PROBES.build("release"), "main").json[
        "functions"
    ]
    assert {(record["line"], record["outcome"]) for record in found["records"]} == {(None, "matched")}
    assert {block["sampled"] for block in found["blocks"]} <= {None}


def test_a_target_without_probes_cannot_be_judged():
    done = run(PROBES.profile, CALC.build("release"))
    assert done.status == 2
    assert "-fpseudo-probe-for-profiling" in done.err
