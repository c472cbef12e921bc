"""The saved copies of what tests/oracles/test_target_ways.py builds, and what goes wrong with them."""

import gzip
import os
import re
import shutil

import pytest
from support import zstd
from support.fixtures import CALC, SHAPES
from support.ways import SAME_CODE, debug_dirs, facts, saved, saved_ways

import samplecheck
from samplecheck import SamplecheckError
from samplecheck.files import access as files


def check(target, profile=SHAPES.profile, **options):
    return samplecheck.check(profile, target, **options)


def codes(result):
    return [diagnostic.code for diagnostic in result.diagnostics]


def copy(tmp_path, compiler, way):
    return shutil.copytree(saved(compiler, way).parent, tmp_path / way) / "target"


def refusal(target, **options):
    with pytest.raises(SamplecheckError) as caught:
        check(target, **options)
    return str(caught.value)


def member(name, content):
    return b"%-48b%-10d`\n" % (name, len(content)) + content + b"\n" * (len(content) % 2)


@pytest.mark.parametrize(("compiler", "way"), saved_ways(SAME_CODE))
def test_the_same_code_gives_the_same_result(compiler, way):
    target, plain = saved(compiler, way), saved(compiler, "plain")
    assert facts(target) == facts(plain)
    assert check(target, debug_dir=debug_dirs(target)).samples == check(plain).samples


@pytest.mark.parametrize("way", ["lto", "riscv64", "mips", "powerpc64", "line-tables"])
def test_other_code_from_the_same_source_has_not_drifted(way):
    result = check(saved("clang", way), min_coverage=90)
    assert result.verdict == "pass"
    assert set(codes(result)) <= {"no-code", "missing-functions", "vanished-calls"}


def test_gcc_lto_finds_declarations_in_other_units():
    functions = {fact[:2] for fact in facts(saved("gcc", "lto"))}
    assert {("main", 24), ("_ZN3geo5Scene5shootENS_5PointE", 37)} <= functions


@pytest.mark.parametrize(
    ("way", "code"),
    [
        ("directives-only", "line-directives-only"),
        ("line-tables-alone", "line-tables-only"),
        ("one-unit-without", "no-debug-info"),
        ("skeleton-inlining", "missing-debug-file"),
    ],
)
def test_a_gap_is_named_and_is_not_staleness(way, code):
    result = check(saved("clang", way), source_root=SHAPES.source())
    assert code in codes(result)
    assert result.samples.matched and not result.samples.lost
    assert {function.status for function in result.functions} <= {"fresh", "unjudged"}


@pytest.mark.parametrize("level", ["line-tables", "directives"])
def test_estimated_start_lines_are_corrected_and_marked(level):
    """Each function of calc has its brace below its name, so every estimate is off."""
    result = check(
        CALC.folder / f"levels/{level}-original", CALC.profile, min_coverage=100, source_root=CALC.source()
    )
    assert result.samples.lost == 0 and "approximate" in codes(result)
    exact = {
        function.name: function.line for function in check(CALC.build("release"), CALC.profile).functions
    }
    hot = [function for function in result.functions if function.name.startswith("parse_")]
    assert (
        {(f.name, f.line, f.approximate) for f in hot}
        == {(f.name, exact[f.name], True) for f in hot}
        != set()
    )


@pytest.mark.parametrize("level", ["line-tables", "directives"])
def test_without_the_source_estimated_start_lines_pass_nothing(level):
    result = check(CALC.folder / f"levels/{level}-original", CALC.profile, min_coverage=80)
    assert (result.verdict, result.samples.matched, result.samples.lost) == ("unknown", 0, 0)


def test_the_source_shows_a_shift_that_another_start_line_would_hide(tmp_path):
    early = tmp_path / "early.txt"
    early.write_text(
        re.sub(r"(?m)^( +)([1-9]\d?)\b", lambda at: f"{at[1]}{int(at[2]) + 1}", CALC.profile.read_text())
    )
    result = check(
        CALC.folder / "levels/line-tables-original", early, min_coverage=80, source_root=CALC.source()
    )
    assert result.verdict == "fail"


def test_line_tables_of_c_show_the_same_drift_as_full_information():
    result = check(CALC.folder / "levels/line-tables-edited", CALC.profile)
    exact = check(CALC.build("edited"), CALC.profile).samples
    assert (result.samples.shifted, result.samples.renamed) == (exact.shifted, exact.renamed)
    assert [function.name for function in result.functions if function.status == "drifted"] == [
        "parse_product"
    ]


def test_directives_of_an_edited_program_neither_pass_nor_fail():
    result = check(CALC.folder / "levels/directives-edited", CALC.profile, min_coverage=80)
    assert (result.verdict, result.samples.lost) == ("unknown", 0)


def test_a_debug_file_can_be_named():
    target = saved("gcc", "build-id")
    (debug_file,) = target.parent.rglob("*.debug")
    assert "no debug information" in refusal(target)
    assert check(target, debug_file=debug_file).samples == check(saved("gcc", "plain")).samples


def test_the_debug_file_of_another_build_is_refused():
    other = CALC.build("gcc-O2")
    assert "its build id is" in refusal(saved("gcc", "build-id"), debug_file=other)
    assert "belongs to none of the targets" in refusal(saved("gcc", "plain"), debug_file=other)


def test_a_linked_debug_file_must_be_there_and_have_its_crc(tmp_path):
    target = copy(tmp_path, "gcc", "debuglink")
    debug_file = target.parent / ".debug/app.debug"
    debug_file.write_bytes(debug_file.read_bytes() + b"\0")
    assert "its CRC is" in refusal(target)
    debug_file.unlink()
    assert "app.debug, which was not found" in refusal(target)


@pytest.mark.parametrize(
    ("compiler", "way", "name"), [("gcc", "dwz", "common"), ("clang", "dwp", "target.dwp")]
)
def test_a_companion_file_is_found_where_the_options_say(tmp_path, compiler, way, name):
    target = copy(tmp_path, compiler, way)
    moved = (target.parent / name).rename(tmp_path / name)
    assert "which was not found" in refusal(target)
    expected = check(saved(compiler, "plain")).samples
    assert check(target, debug_file=moved).samples == check(target, debug_dir=tmp_path).samples == expected


@pytest.mark.parametrize(
    ("replacement", "code", "words"),
    [
        (None, "missing-debug-file", "main.dwo, which was not found"),
        ("shapes.dwo", "missing-debug-file", "from another build"),
        (b"\x7fELF", "damaged-debug-info", "main.dwo"),
    ],
)
def test_one_lost_dwo_leaves_the_other_units(tmp_path, replacement, code, words):
    target = copy(tmp_path, "clang", "dwo")
    dwo = target.with_name("main.dwo")
    dwo.unlink()
    if replacement:
        dwo.write_bytes(
            replacement if isinstance(replacement, bytes) else dwo.with_name(replacement).read_bytes()
        )
    result = check(target)
    assert any(d.code == code and words in d.message for d in result.diagnostics)
    status = {function.name: function.status for function in result.functions}
    assert (status["main"], status["_ZN3geo5Scene5shootENS_5PointE"]) == ("unjudged", "fresh")
    assert result.samples.lost == 0


def test_a_thin_archive_needs_its_members(tmp_path):
    target = copy(tmp_path, "gcc", "thin-archive")
    target.with_name("main.o").unlink()
    assert "only names its member main.o" in refusal(target)


def test_a_thin_archive_that_names_itself_ends(tmp_path):
    (tmp_path / "a").write_bytes(b"!<thin>\n" + member(b"a/", b"") * 50)
    assert "holds no ELF file" in refusal(tmp_path / "a")


def test_a_cut_off_archive_is_refused_with_its_offset(tmp_path):
    (tmp_path / "a").write_bytes(saved("clang", "mips").read_bytes()[:-100])
    assert "offset 0x" in refusal(tmp_path / "a")


def test_bsd_names_and_nested_archives_are_read(tmp_path):
    inner = b"!<arch>\n" + member(b"#1/8", b"inner.o\0" + saved("clang", "plain").read_bytes())
    (tmp_path / "a").write_bytes(b"!<arch>\n" + member(b"notes.txt/", b"odd") + member(b"b.a/", inner))
    assert {unit.target for unit in samplecheck.inspect(tmp_path / "a").units} == {
        f"{tmp_path}/a(b.a)(inner.o)"
    }


def test_nesting_and_expansion_have_limits(tmp_path):
    data = saved("clang", "plain").read_bytes()
    for _ in range(10):
        data = gzip.compress(data)
    (tmp_path / "deep").write_bytes(data)
    assert "nest deeper than the limit" in refusal(tmp_path / "deep")

    (tmp_path / "bomb").write_bytes(zstd.compress(b"\x7fELF" + bytes(1 << 24)))
    assert "expands beyond the limit" in refusal(tmp_path / "bomb")


def test_many_large_files_need_few_descriptors(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_SIZE", 1024)  # so that small contents count as large
    monkeypatch.setattr(files, "_MAX_OPEN", 4)
    for number in range(12):
        shutil.copy(saved("clang", "module-xz"), tmp_path / f"{number}.ko.xz")
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    counts = []
    result = check(tmp_path, progress=lambda *_: counts.append(len(os.listdir("/proc/self/fd"))))  # noqa: PTH208
    assert result.samples == check(saved("clang", "plain")).samples
    assert max(counts) <= before + 5
