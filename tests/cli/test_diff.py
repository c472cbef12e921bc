import json
from pathlib import Path

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from support.command import run
from support.fixtures import CALC, FIXTURES, PROBES
from support.name_changes import write_inputs
from support.reports import function, not_fresh, report
from support.repository import Repository
from support.schemas import valid_report, valid_sarif

import samplecheck

OLD, NEW = ((CALC.source(name) / "calc.c").read_text() for name in ("original", "edited"))
LOOP = "    while (is_digit(*p->at)) {\n"
COMMENTED = OLD.replace(LOOP, f"    /* Digits only. */\n\n{LOOP}")
DIFF = ("diff", "--baseline", "base.json", "--since", "old")


def start(source=OLD, build="profiled", *options):
    run("--format", "json:base.json", *options, CALC.profile, CALC.build(build))
    return Repository.create(".", {"calc.c": source})


def predict(*options, profile=CALC.profile):
    done = run(*DIFF, "--format", "json", *options, profile)
    assert done.status == 0, done.err
    return valid_report(done.out)


def baseline():
    return json.loads(Path("base.json").read_text())


def test_the_prediction_is_what_the_build_shows():
    start().write({"calc.c": NEW})
    found, built = predict(), report("--since", "old", CALC.profile, CALC.build("edited"))
    assert found["summary"]["coverage"] == pytest.approx(built["summary"]["coverage"], abs=1)
    assert not_fresh(found) == not_fresh(built)
    assert (found["prediction"], built["prediction"], found["targets"]) == (True, False, [])
    assert function(found, "parse_product")["shifts"] == function(built, "parse_product")["shifts"]
    for metric in ("samples", "records"):
        for outcome, count in found["summary"][metric].items():
            assert sum(one[metric][outcome] for one in found["functions"]) == count
    lost = sum(found["summary"]["samples"][outcome] for outcome in ("shifted", "renamed", "missing"))
    assert sum(one["lost_samples"] for one in found["functions"]) == lost
    assert sum(edit["samples"] for edit in found["history"]["edits"]) == lost


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"README": "words"},
        {"calc.c": "/* A licence. */\n" * 9 + OLD},
        {"calc.c": OLD.replace("    ", "\t").replace("\n", "\r\n")},
        {"calc.c": OLD.replace(LOOP, LOOP[:-1] + " // digits only\n")},
        {
            "calc.c": OLD.replace(
                "static long parse_number(struct parser *p)", "static\nint parse_number(void *p)"
            )
        },
        {"calc.c": None, "src/renamed.c": OLD},
        {"calc.c": OLD[: OLD.index("long evaluate")], "untracked.c": OLD[OLD.index("long evaluate") :]},
    ],
)
def test_a_change_that_keeps_the_offsets_costs_nothing(change):
    start(OLD, "release").write(change)
    found = predict("--max-drop", "0")
    assert found["summary"]["samples"] == baseline()["summary"]["samples"]
    assert (found["baseline"]["change"], found["history"]["edits"]) == (0, [])


def test_a_comment_in_a_hot_function_is_told_where_to_go():
    start().commit({"calc.c": COMMENTED}, "Explain the loop")
    formats = ("github:a.txt", "sarif:a.sarif", "junit:a.xml", "markdown:a.md")
    done = run(*DIFF, "--max-drop", "2", *(f"--format={one}" for one in formats), CALC.profile)
    assert done.status == 1 and done.out.startswith("FAIL  prediction: ")
    line = OLD[: OLD.index(LOOP)].count("\n") + 1
    for text in (" ".join(done.out.split()), *(Path(one.partition(":")[2]).read_text() for one in formats)):
        assert "above the function costs nothing" in text
    assert "Explain the loop" in done.out and "Explain the loop" in Path("a.md").read_text()
    assert f"::warning file=calc.c,line={line}," in Path("a.txt").read_text()
    regions = [
        one["locations"][0]["physicalLocation"]["region"]
        for one in valid_sarif(Path("a.sarif").read_text())["runs"][0]["results"]
    ]
    assert {"startLine": line} in regions
    assert JUnitXml.fromfile("a.xml").failures == 1


def test_a_statement_gets_no_such_advice():
    start().write({"calc.c": OLD.replace(LOOP, f"    p->depth++;\n{LOOP}")})
    (edit,) = predict()["history"]["edits"]
    assert (edit["lines"], edit["changes_code"]) == (1, True)
    assert "costs nothing" not in run(*DIFF, CALC.profile).out


FIVE = "long work(long n) {\n  // Why.\n" + "".join(f"  n += step{at}(n);\n" for at in range(5)) + "}\n"


def change_five_lines(*insertions):
    """Takes the comment away, and adds statements above some of the steps."""
    text = FIVE.replace("  // Why.\n", "")
    for at in insertions:
        text = text.replace(f"  n += step{at}", f"  n--;\n  n += step{at}")
    Repository.create(".", {"a.c": FIVE}).write({"a.c": text})
    write_inputs({"work": ("a.c", 1, range(2, 7))})
    return " ".join(run(*DIFF, "p.prof").out.split())


@pytest.mark.parametrize(("insertions", "saved"), [((), "100.0%"), ((1, 1), "20.0%"), ((1,), None)])
def test_a_blank_line_is_advised_only_for_what_it_wins_back(insertions, saved):
    said = change_five_lines(*insertions)
    assert f"at a.c:2 costs {saved}; a blank line" in said if saved else "blank line" not in said


def test_a_shift_is_told_from_the_edit_below_which_it_holds():
    assert "from a.c:3 on, lines move down by 2" in change_five_lines(1, 1, 1)


def test_the_oldest_of_two_edits_answers_for_what_both_displace():
    repository = start()
    first = repository.commit({"calc.c": COMMENTED}, "Explain the loop")
    second = repository.commit(
        {"calc.c": COMMENTED.replace("    long value = 0;\n", "\n    long value = 0;\n")}
    )
    assert [commit["id"] for commit in predict()["history"]["commits"]] in ([first], [first, second])


def test_what_had_drifted_is_not_lost_twice_and_can_come_back():
    repository = start(NEW, "edited")
    assert predict()["summary"] == baseline()["summary"] | {"recoverable_samples": 0}
    repository.write({"calc.c": NEW.replace("        if (value < 0)\n", "\n        if (value < 0)\n")})
    assert predict("--max-drop", "0")["baseline"]["newly_drifted"] == []
    inserted = NEW[NEW.index("        /* Products") : NEW.index("        char sign")]
    repository.write({"calc.c": NEW.replace(inserted, "")})
    found = predict()
    gain = found["summary"]["samples"]["matched"] - baseline()["summary"]["samples"]["matched"]
    assert gain == pytest.approx(function(baseline(), "parse_product")["lost_samples"], rel=0.02)
    assert function(found, "parse_product")["status"] == "fresh"


def test_a_call_that_is_replaced_on_its_line_is_lost():
    start().write({"calc.c": OLD.replace("char next = peek(p);", "char next = *p->at;")})
    assert not_fresh(predict()) == {"parse_factor": "drifted"}


def test_the_gate_and_the_scope():
    start().write({"calc.c": COMMENTED})
    coverage = predict()["summary"]["coverage"]
    assert run(*DIFF, "--min-coverage", int(coverage), CALC.profile).status == 0
    assert run(*DIFF, "--min-coverage", int(coverage) + 1, CALC.profile).status == 1
    assert run(*DIFF, "--max-drop", "1", "--exit-zero", CALC.profile).status == 0
    assert (
        predict("--max-drop", "0", "--exclude", "parse_number", "--exclude", "is_digit")["diagnostics"] == []
    )
    only = predict("--include", "parse_number")
    assert [one["name"] for one in only["functions"]] == ["parse_number"]
    assert only["baseline"]["change"] < -50
    assert run(*DIFF, "--include", "absent", CALC.profile).status == 2


def test_the_scope_of_the_baseline_holds():
    start(OLD, "profiled", "--include", "generate").write({"calc.c": COMMENTED})
    found = predict("--max-drop", "0")
    assert (found["scope"], found["diagnostics"]) == (baseline()["scope"], [])


def test_a_baseline_of_the_first_release():
    Repository.create(".", {"calc.c": OLD}).write({"calc.c": COMMENTED})
    result = samplecheck.diff(
        CALC.profile, baseline=CALC.folder / "baseline-v1.json", since="old", max_drop=2
    )
    assert (result.verdict, result.is_prediction) == ("fail", True)
    assert [new.function.name for new in result.baseline.newly_drifted] == ["parse_number"]


def test_names_are_shown_as_the_baseline_has_them_and_not_demangled_again():
    start()
    stored = baseline()
    function(stored, "parse_number")["display_name"] = "parse_number(parser*)"
    Path("base.json").write_text(json.dumps(stored))
    assert function(predict(), "parse_number")["display_name"] == "parse_number(parser*)"


def test_the_same_profile_in_another_encoding():
    start().write({"calc.c": NEW})
    assert predict(profile=CALC.extbinary)["summary"] == predict()["summary"]


def test_a_patch_needs_neither_git_nor_source():
    repository = start()
    repository.write({"calc.c": NEW})
    Path("p.patch").write_bytes(repository.git("diff", "old"))
    Path("empty").mkdir()
    done = run(*DIFF[:3], "--patch=p.patch", "--source-root=empty", "--format=json", CALC.profile)
    assert done.json["summary"] == predict()["summary"]


def test_a_baseline_of_another_revision_gives_no_verdict():
    repository = start(COMMENTED)
    for source in (COMMENTED, NEW):
        repository.write({"calc.c": source})
        done = run(*DIFF, "--max-drop", "2", CALC.profile)
        assert done.status == 2 and "contradict the lock or baseline" in done.err


def test_what_cannot_be_predicted_is_refused():
    start()
    Path("other.txt").write_text("main:10:0\n 1: 10\n")
    Path("predicted.json").write_text(json.dumps(predict()))
    for arguments, cause in [
        ((*DIFF, "other.txt"), "made with another profile"),
        ((*DIFF, PROBES.profile), "not keyed by lines"),
        ((*DIFF[:3], CALC.profile), "no change to judge"),
        ((*DIFF, "--baseline", "predicted.json", CALC.profile), "is a prediction"),
        (("--baseline", "predicted.json", CALC.profile, CALC.build("release")), "is a prediction"),
        ((*DIFF, "--format", "html", CALC.profile), "no format 'html'"),
    ]:
        done = run(*arguments)
        assert (done.status, done.out) == (2, "") and cause in done.err


def test_a_commits_words_stay_text():
    start().commit({"calc.c": COMMENTED}, "<img src=x> `a` \x1b[31m 100%0A ##[error]x")
    formats = ("github:a.txt", "junit:a.xml", "markdown:a.md")
    done = run(*DIFF, *(f"--format={one}" for one in formats), CALC.profile)
    assert "\\x1b[31m" in done.out and "##[" not in done.out
    assert "100%250A" in Path("a.txt").read_text() and "\x1b" not in Path("a.txt").read_text()
    assert "<img" not in MarkdownIt().render(Path("a.md").read_text())
    assert JUnitXml.fromfile("a.xml").tests == 1


def test_code_under_if_0_is_gone():
    loop = OLD[OLD.index(LOOP) : OLD.index("    return value;", OLD.index(LOOP))]
    start().write({"calc.c": OLD.replace("    long value = 0;\n" + loop, f"#if 0\n{loop}#endif\n")})
    assert function(predict(), "parse_number")["coverage"] < 30


def test_a_file_that_becomes_cpp_has_other_names():
    start().commit({"calc.c": None, "calc.cpp": OLD})
    assert {"main"} == {one["name"] for one in predict()["functions"] if one["status"] == "fresh"} - {"atoi"}


def test_a_copy_under_a_condition_is_uncertain():
    old = OLD[OLD.index("NOINLINE static long parse_number") : OLD.index("NOINLINE static long parse_group")]
    new = old.replace(LOOP, f"\n{LOOP}")
    start().write({"calc.c": OLD.replace(old, f"#ifdef OTHER\n{old}#else\n{new}#endif\n")})
    done = run(*DIFF, "--max-drop=2", "--format=json", CALC.profile)
    assert done.status == 2
    assert [(one["code"], one["functions"]) for one in done.json["diagnostics"]] == [
        ("prediction-uncertain", ["parse_number"])
    ]


def test_a_changed_submodule_must_be_checked_out():
    library = Repository.create("library", {"calc.c": OLD})
    outer = Repository.create("outer", {"stdlib.h": ""})
    outer.git("submodule", "-q", "add", library.top, "lib")
    outer.commit({})
    Repository(outer.top / "lib").commit({"calc.c": NEW})
    outer.commit({})
    run("--format", "json:base.json", CALC.profile, CALC.build("profiled"))
    arguments = (*DIFF[:3], "--since=HEAD~1", "--source-root=outer", "--max-drop=2", CALC.profile)
    assert run(*arguments).status == 1
    outer.git("submodule", "-q", "deinit", "lib")
    done = run(*arguments)
    assert done.status == 2 and "git submodule update --init" in done.err


def test_a_loss_inside_a_lost_call_is_blamed_as_a_check_would():
    """`parse_sum` is renamed, and a line of `peek`, which is inlined into it, moves."""
    start().write({"calc.c": OLD.replace("parse_sum", "parse_total")})
    alone = function(predict(), "parse_sum")["lost_samples"]
    head = "char peek(struct parser *p)\n"
    assert head in OLD
    Path("calc.c").write_text(OLD.replace("parse_sum", "parse_total").replace(head, f"{head}\n"))
    assert function(predict(), "parse_sum")["lost_samples"] == alone


def test_gcc_16_loses_the_functions_of_a_renamed_file():
    folder = FIXTURES / "gcc16/bin"
    profile, source = (
        folder / "packets-O2-none/profile.afdo",
        (FIXTURES / "zoo/packets/packets.c").read_text(),
    )
    run("--format", "json:base.json", profile, folder / "packets-O2-none/packets.o")
    Repository.create(".", {"packets.c": source}).commit({"packets.c": None, "frames.c": source})
    found, built = predict(profile=profile), report(profile, folder / "packets-O2-new-file-name/frames.o")
    assert not_fresh(found) == not_fresh(built) != {}
    assert found["diagnostics"][0]["code"] == "source-file-renamed"


def test_a_prediction_tells_the_shift_that_costs_most():
    first = "    long value = parse_factor(p);\n"
    start().write({"calc.c": OLD.replace(first, f"\n{first}\n\n")})
    found = function(predict(), "parse_product")
    assert len(found["shifts"]) == 2
    assert "lines move down by 3 (the worst of 2 changes, with " in found["explanation"]
