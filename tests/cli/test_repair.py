"""`samplecheck repair` on the fixtures."""

import gzip
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC, FIXTURES, PROBES, SHAPES
from support.profile_files import contents
from support.schemas import valid_repair_report

import samplecheck
from samplecheck import reports
from samplecheck.profiles.reader import read_profile
from samplecheck.reports.terminal import View

EDITED = CALC.build("edited")
pytestmark = pytest.mark.usefixtures("empty_directory")


def read(path):
    return contents(read_profile(str(path)))


@pytest.mark.parametrize("profile", [CALC.profile, CALC.extbinary], ids=["text", "extbinary"])
@pytest.mark.parametrize("target", [EDITED, CALC.folder / "ir/edited.ll", CALC.build("swapped")], ids=str)
def test_the_repaired_profile_passes_in_its_own_format_and_needs_no_second_repair(profile, target):
    result = samplecheck.repair(profile, target, "once")
    assert result.coverage_before == samplecheck.check(profile, target).coverage < result.coverage
    after = samplecheck.check("once", target, min_coverage=90)
    assert after.verdict == "pass" and not [f for f in after.functions if f.status in ("drifted", "renamed")]
    assert after.samples.matched == result.after.matched
    assert read_profile("once").format == read_profile(str(profile)).format
    samplecheck.repair("once", target, "twice")
    samplecheck.repair(profile, target, "again")
    assert Path("once").read_bytes() == Path("twice").read_bytes() == Path("again").read_bytes()


@pytest.mark.parametrize("build", ["profiled", "release", "moved", "clang-22"])
@pytest.mark.parametrize("fixture", [CALC, SHAPES])
def test_a_fresh_profile_comes_out_equal(fixture, build):
    result = samplecheck.repair(fixture.profile, fixture.build(build), "out")
    assert read("out") == read(fixture.profile)
    assert result.after == result.before


def test_the_report_says_what_was_done():
    report = valid_repair_report(run("repair", CALC.profile, EDITED, "-o", "out", "--format=json").out)
    actions = {function["name"]: function["action"] for function in report["functions"]}
    assert actions == {"parse_product": "moved", "parse_sum": "renamed", "checksum": "left_alone"}
    summary = report["summary"]
    recovered = sum(function["recovered_samples"] for function in report["functions"])
    assert summary["samples"]["matched"] == summary["samples_before"]["matched"] + recovered
    assert summary["samples"]["total"] == summary["samples_before"]["total"]
    for format in ("table", "markdown"):
        text = run("repair", CALC.profile, EDITED, "-o", "out", f"--format={format}").out
        assert all(
            words in text for words in ("66.8% before", "now parse_expression", "the targets do not have it")
        )


def test_an_inlinee_whose_call_is_gone_keeps_its_samples():
    gone = CALC.profile.read_text() + "parse_group:9000000:0\n 1: parse_number:9000000\n  3: 9000000\n"
    Path("prof").write_text(gone)
    target = CALC.folder / "ir/original.ll"
    result = samplecheck.repair("prof", target, "out", min_coverage=80)
    assert (result.verdict, result.dropped_samples) == ("pass", 0)
    assert result.coverage_before < 30 and result.coverage == samplecheck.check("out", target).coverage


@pytest.mark.parametrize(("flags", "status"), [(["90"], 0), (["99"], 1), (["99", "--exit-zero"], 0)])
def test_the_gate_is_on_the_figure_after_the_repair(flags, status):
    assert run("repair", CALC.profile, EDITED, "-o", "out", "--min-coverage", *flags).status == status
    assert Path("out").exists()


def test_scope_changes_the_figures_and_not_the_file():
    whole = samplecheck.repair(CALC.profile, EDITED, "whole")
    part = samplecheck.repair(CALC.profile, EDITED, "part", exclude=["checksum", "parse_sum"])
    assert Path("whole").read_bytes() == Path("part").read_bytes()
    assert part.after.total == part.before.total < whole.before.total
    assert part.coverage > whole.coverage


def test_check_offers_a_command_that_recovers_what_it_says():
    shutil.copy(CALC.profile, "-my prof.txt")
    done = run("--source-root", CALC.source("edited"), "--", "-my prof.txt", EDITED)
    command = shlex.split(done.out.splitlines()[-1])
    assert command[:3] == ["samplecheck", "repair", f"--source-root={CALC.source('edited')}"]
    summary = run(*command[1:], "--format=json").json["summary"]
    gain = summary["samples"]["matched"] - summary["samples_before"]["matched"]
    assert gain == samplecheck.check(CALC.profile, EDITED).recoverable_samples > 0
    assert "repair" not in run(CALC.profile, CALC.build("release")).out


@pytest.mark.parametrize(
    ("profile", "target", "words"),
    [
        (CALC.profile, [SHAPES.build("release")], "wrong-program"),
        (CALC.profile, [CALC.folder / "levels/line-tables-edited"], "too-little-debug-info"),
        (CALC.profile, [CALC.build("profiled"), EDITED], "targets-disagree"),
        (FIXTURES / "instrumented/tally.profdata", [FIXTURES / "instrumented/bin/edited"], "instrumentation"),
        (CALC.profile, [EDITED, "--profile-format=yaml"], "yaml"),
        (CALC.profile, [EDITED, "--format=json:out"], "mixed"),
    ],
)
def test_what_cannot_be_repaired_writes_nothing(profile, target, words):
    Path("out").write_text("as it was")
    done = run("repair", profile, *target, "-o", "out")
    assert (done.status, done.out, Path("out").read_text()) == (2, "", "as it was")
    assert words in done.err and "remedy:" in done.err
    assert [file.name for file in Path().iterdir()] == ["out"]


@pytest.mark.parametrize("output", ["prof", "link", "build/app"])
def test_the_output_is_never_an_input_whether_named_or_found(output):
    Path("build").mkdir()
    shutil.copy(EDITED, "build/app")
    shutil.copy(CALC.profile, "prof")
    Path("link").symlink_to("prof")
    before = Path(output).read_bytes()
    with pytest.raises(samplecheck.SamplecheckError, match="would overwrite an input"):
        samplecheck.repair("prof", "build", output)
    assert Path(output).read_bytes() == before


def test_compression_is_kept_and_another_format_can_be_chosen():
    Path("prof.gz").write_bytes(gzip.compress(CALC.profile.read_bytes()))
    samplecheck.repair("prof.gz", EDITED, "out.gz")
    samplecheck.repair(CALC.profile, EDITED, "out.afdo", profile_format="extbinary")
    assert (read_profile("out.gz").storage, read_profile("out.afdo").format) == (["gzip"], "extbinary")
    assert read("out.gz") == read("out.afdo")


def test_a_pseudo_probe_profile_gets_its_renames_and_keeps_its_ids():
    result = samplecheck.repair(PROBES.profile, PROBES.build("edited"), "out")
    renames = {
        one.function.name: one.function.successor for one in result.functions if one.action == "renamed"
    }
    text = PROBES.profile.read_text()
    for old, new in renames.items():
        text = text.replace(old, new)
    Path("expected").write_text(text)
    assert renames and read("out") == read("expected")
    assert any("control flow" in (one.reason or "") for one in result.functions)


def test_settings_give_the_minimum_but_not_the_reports_of_check():
    Path("samplecheck.toml").write_text('min-coverage = 99\nformat = "junit:check.xml"\n')
    assert run("repair", CALC.profile, EDITED, "-o", "out").status == 1
    assert not Path("check.xml").exists()


def test_a_gcov_3_profile_gets_the_new_name_of_a_file():
    folder = FIXTURES / "gcc16/bin/packets-O2-new-file-name"
    targets = sorted(folder.glob("*.o"))
    result = samplecheck.repair(folder / "profile.afdo", targets, "repaired")
    assert result.before.coverage < 50 < 95 < result.after.coverage
    old, new = (
        set(read_profile(str(at)).name_files.values()) for at in (folder / "profile.afdo", "repaired")
    )
    assert new and new.isdisjoint(old)


def test_the_output_is_never_a_source_file_of_the_target():
    Path("calc.c").write_text("int main;")
    ir = (CALC.folder / "ir/edited.ll").read_text()
    Path("app.ll").write_text(re.sub(r'directory: "[^"]*"', 'directory: "."', ir))
    with pytest.raises(samplecheck.SamplecheckError, match="would overwrite an input"):
        samplecheck.repair(CALC.profile, "app.ll", "calc.c")
    assert Path("calc.c").read_text() == "int main;"


@pytest.mark.parametrize("output", ["absent/", "-"])
def test_the_output_is_a_file(output):
    assert run("repair", CALC.profile, EDITED, "-o", output).status == 2
    assert not list(Path().iterdir())


def test_a_format_that_the_targets_gcc_does_not_read_is_named():
    folder = FIXTURES / "gcc16/bin/packets-O2-none"
    targets = sorted(folder.glob("*.o"))
    Path("typed").write_text("validate:1:1\n 1: 1\n")
    assert not samplecheck.repair(folder / "profile.afdo", targets, "repaired").warnings
    (warning,) = samplecheck.repair("typed", targets, "repaired").warnings
    assert warning.remedy == "add `--profile-format gcov3`"


@pytest.mark.parametrize("format", ["table", "markdown"])
@pytest.mark.parametrize("index", [0, -1], ids=["mended", "left alone"])
def test_the_instances_of_a_template_share_a_row(format, index):
    result = samplecheck.repair(CALC.profile, EDITED, "out")
    one = sorted(result.functions, key=lambda one: one.action == "left_alone")[index]
    twins = [
        replace(one, function=replace(one.function, name=name, file="a.h", line=7)) for name in ("f1", "f2")
    ]
    text = reports.render("repair", format, replace(result, functions=tuple(twins)), View())
    assert "f1" in text and "f2" not in text and "in 2 instances" in text


def test_a_narrow_table_loses_no_word_of_a_change():
    result = samplecheck.repair(CALC.profile, EDITED, "out")
    long = replace(result.functions[0], helpers=("multiply", "reduce"), shifts=())
    long = replace(long, function=replace(long.function, name="n" * 50, file="f" * 50))
    text = reports.render("repair", "table", replace(result, functions=(long,)), View(width=80))
    rule, *rows = text.partition("Dropped\n")[2].splitlines()
    column = slice(*list(re.finditer("-+", rule))[2].span())
    assert " ".join(row[column].strip() for row in rows) == "lines now in multiply, lines now in reduce"
    assert max(map(len, rows)) <= 80 and "...:79" in rows[0]


def test_every_list_has_a_function_at_its_first_line():
    """`parse_product` starts on line 79, and has drifted from line 83 on."""
    for command in (("check",), ("repair", "-o", "out")):
        assert "calc.c:79" in run(*command, CALC.profile, EDITED).out
        markdown = run(*command, "--format=markdown", "--top=1", CALC.profile, EDITED).out
        assert "<code>calc.c:79</code>" in markdown and "more. <code>--top</code> lists" in markdown
    assert '"calc.c:79"' in run("--format=html", CALC.profile, EDITED).out


def test_no_compiler_is_told_of_a_flag_that_only_clang_has():
    result = samplecheck.check(CALC.profile, EDITED)
    (renamed,) = (found for found in result.diagnostics if found.code == "renamed-functions")
    assert "`samplecheck repair`" in renamed.remedy and "-f" not in renamed.remedy


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("hash", "_ZL4hashi.__uniq.12", "new linkage name"), ("_Z4hashi", "_Z4hashl", "new types")],
)
def test_new_types_are_claimed_only_where_both_names_show_them(old, new, words):
    result = samplecheck.repair(CALC.profile, EDITED, "out")
    (one,) = (one for one in result.functions if one.function.successor)
    one = replace(one, function=replace(one.function, name=old, successor=new))
    assert words in reports.render("repair", "table", replace(result, functions=(one,)), View())
