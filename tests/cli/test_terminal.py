"""What someone sees who has both streams on one terminal."""

import re
import subprocess
from pathlib import Path

import pytest
from support.command import run, start
from support.fixtures import CALC, RUST, SHAPES

from samplecheck.cli.app import app
from samplecheck.reports.terminal import shorten
from samplecheck.reports.wording import short_name

STALE = ("--min-coverage", "80", CALC.profile, CALC.build("edited"))


def height(text, width):
    return sum(max(-(-len(line) // width), 1) for line in text.splitlines())


@pytest.mark.parametrize("width", [80, 110, 200])
@pytest.mark.parametrize("build", [path.name for path in CALC.builds() if path.name != "stripped"])
def test_a_pass_and_a_failure_keep_to_their_lines(monkeypatch, build, width):
    monkeypatch.setenv("COLUMNS", str(width))
    done = run("--min-coverage", "80", CALC.profile, CALC.build(build), merged=True)
    lines = done.out.splitlines()
    assert height(done.out, width) <= 35 if done.status else len(lines) <= 8
    assert done.status != 1 or (lines[0].startswith("FAIL") and "below the minimum" in lines[-1])


def test_a_function_stands_once_with_all_that_is_known_of_it():
    process = start(*STALE, stderr=subprocess.STDOUT, text=True)
    shown = process.communicate()[0]
    assert shown.count("parse_product") == 1
    (block,) = re.findall(r"^calc.c:79: warning: parse_product: .*\n(?:  .*\n)+", shown, re.MULTILINE)
    for part in ("2 of 6 available profile records", "moved down by 3", "22.4% of all samples", "turn cold"):
        assert part in " ".join(block.split())
    assert "were applied" not in shown


def test_separate_streams_each_name_the_functions():
    done = run(*STALE)
    assert done.out.count("parse_product") == done.err.count("warning: parse_product") == 1


def test_only_llvms_rules_say_what_was_applied():
    done = run("--rules", "llvm", "--min-coverage", "90", CALC.profile, CALC.folder / "ir/edited.ll")
    assert "were applied" in done.out and "were applied" in done.err


def test_on_a_pass_slight_losses_share_a_line_and_top_0_shows_them():
    Path("p.txt").write_text("parse_number:9000:0\n 3: 9000\nevaluate:9:0\n 3.7: 9\nchecksum:9:0\n 2.9: 9\n")
    arguments = ("--min-coverage", "80", "p.txt", CALC.build("release"))
    short, whole = run(*arguments, merged=True).out, run("--top", "0", *arguments, merged=True).out
    assert "2 fresh functions below the minimum" in short
    for name in ("evaluate", "checksum"):
        assert f"warning: {name}:" in whole and name not in short
    assert "Outcome" in whole and "--top 0" not in whole


def test_names_lose_their_hashes():
    rust, unique = "_ZN3app5parse17h0123456789abcdefE", "_ZL5parsev.__uniq.1234567890"
    assert [short_name(name) for name in (rust, unique)] == ["app::parse", "parse()"]
    for build in RUST.builds():
        assert not re.search(r"::h[0-9a-f]{16}", run("--top", "0", RUST.profile, build).out)


@pytest.mark.parametrize(
    ("name", "width", "shown"),
    [
        ("std::__1::pair<...>::operator=(...)", 24, "...::pair::operator=()"),
        ("std::__1::__lower_bound_bisecting<...>(...)", 20, "__lower_bound_bis..."),
        ("sqlite3VdbeRecordCompareWithSkip", 16, "sqlite3VdbeRe..."),
        ("std::vector<int>::operator[](unsigned long) const", 25, "std::vector::operator[]()"),
        ("third_party/engine/lib/a.c:12", 18, ".../lib/a.c:12"),
        ("src/backward_references.c:436", 18, "backward_re...:436"),
    ],
)
def test_a_name_that_is_too_long_keeps_its_own_word(name, width, shown):
    assert shorten(name, width) == shown


def test_each_target_has_its_share():
    shown = " ".join(run(CALC.profile, CALC.build("release"), SHAPES.builds()[0]).out.split())
    assert re.search(r"samples: [\d.]+% in \S+release", shown)


def test_help_groups_the_options_and_cuts_off_nothing():
    shown = " ".join(run("--help").out.split())
    for command in app.registered_commands:
        assert command.callback.__doc__.partition("\n")[0] in shown
    assert re.search(
        r"Gate:.*--min-coverage.*Source:.*--since.*Output:.*--top", run("check", "-h").out, re.DOTALL
    )
    assert "PROFILE TARGET..." in run("check", "-h").out


@pytest.mark.parametrize(
    ("build", "answer", "status", "flag"),
    [("gcc-O2", "no", 1, "-fauto-profile"), ("release", "unknown", 2, "-grecord-command-line")],
)
def test_require_use(build, answer, status, flag):
    arguments = (CALC.profile, CALC.build(build))
    plain, required = run(*arguments), run("--require-use", "--format", "json", *arguments)
    assert plain.status == 0
    assert ("profile used" in plain.out) == (flag in plain.out) == (answer != "unknown")
    assert (required.status, required.json["profile_use"]["answer"]) == (
        status,
        answer,
    ) and flag in required.err


def test_a_stale_build_fails_though_its_use_of_the_profile_is_unknown():
    assert run("--require-use", *STALE).status == 1
