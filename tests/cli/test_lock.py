"""`lock`, and what `check`, `diff` and `repair` make of its file."""

import gzip
import json
import shlex
import shutil
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC, PROBES, SHAPES
from support.reports import codes, function, not_fresh, report
from support.repository import Repository
from support.schemas import valid_report

import samplecheck

OLD, NEW, SWAPPED = ((CALC.source(name) / "calc.c").read_text() for name in ("original", "edited", "swapped"))
PROFILED, EDITED = CALC.build("profiled"), CALC.build("edited")
LOCK = Path("prof.txt.lock")
SHIFTED = OLD.replace("    for (;;) {\n        char sign", "    for (;;) {\n\n\n        char sign")


@pytest.fixture
def locked():
    repository = Repository.create(".", {"calc.c": OLD, "prof.txt": CALC.profile.read_text()})
    done = run("lock", "prof.txt", PROFILED)
    assert done.status == 0, done.err
    repository.commit({LOCK.name: LOCK.read_text()}, "Lock the profile")
    return repository


def predicted(*arguments, profile="prof.txt", status=0):
    done = run("diff", "--format", "json", *arguments, profile)
    assert done.status == status, done.err
    return valid_report(done.out)


def coverage(found):
    return found["summary"]["coverage"]


def assert_refused(done, *words):
    assert done.status == 2 and done.err.count("error:") == 1 and "remedy:" in done.err
    assert all(word in done.err for word in words), done.err


def test_the_lock_names_the_profile_the_compiler_and_the_revision(locked):
    stored = json.loads(LOCK.read_text())
    assert (stored["lock_version"], stored["compilers"]) == (1, ["clang 19"])
    assert stored["revision"] == locked.git("rev-parse", "old").decode().strip()
    (product,) = (one for one in stored["functions"] if one["name"] == "parse_product")
    assert (stored["files"][product["file"]]["path"], product["line"]) == ("calc.c", 79)


def test_the_lock_is_the_same_in_any_folder_and_holds_no_source():
    for folder in ("one", "deeper/two"):
        shutil.copytree(CALC.source(), folder)
        shutil.copy(CALC.profile, f"{folder}/prof.txt")
        result = samplecheck.lock(f"{folder}/prof.txt", PROFILED, source_root=folder)
        assert result.revision is None and result.samples_in_source > 0.99 * result.samples
    text = Path("one", LOCK).read_text()
    assert text == Path("deeper/two", LOCK).read_text()
    assert not any(word in text for word in (str(Path.cwd()), "MODULUS", "unexpected text"))


@pytest.mark.parametrize("build", ["release", "clang-O2", "clang-O0"])
def test_a_fresh_profile_loses_nothing(locked, build):
    found = report("--min-coverage", 100, "prof.txt", CALC.build(build))
    assert (coverage(found), found["history"]["lock"]) == (100, LOCK.name)


@pytest.mark.parametrize(("source", "build"), [(NEW, "edited"), (SWAPPED, "swapped")])
def test_check_and_diff_see_what_since_sees(locked, source, build):
    locked.write({"calc.c": source})
    since, found = (
        report("--since", "old", "prof.txt", CALC.build(build)),
        report("prof.txt", CALC.build(build)),
    )
    assert not_fresh(found) == not_fresh(since) != {}
    assert coverage(since) <= coverage(found) == pytest.approx(coverage(predicted()), abs=0.5)


@pytest.mark.parametrize("way", ["shallow clone", "tarball"])
def test_no_history_is_needed(locked, monkeypatch, tmp_path_factory, way):
    locked.commit({"calc.c": NEW})
    expected, copy = predicted()["summary"], tmp_path_factory.mktemp("copy")
    locked.git("clone", "-q", "--depth=1", locked.top.as_uri(), copy)
    monkeypatch.chdir(copy)
    if way == "tarball":
        shutil.rmtree(".git")
    assert predicted()["summary"] == expected
    assert run("--min-coverage", 80, "prof.txt", EDITED).status == 1
    assert run("repair", "prof.txt", "-o", "fixed.txt").status == 0
    assert run("--min-coverage", 95, "fixed.txt", EDITED).status == 0


def test_commits_are_blamed_from_the_locked_revision(locked):
    guilty = locked.commit({"calc.c": SHIFTED}, "Make room")
    locked.commit({"README": "text\n"})
    assert [one["id"] for one in predicted()["history"]["commits"]] == [guilty]


@pytest.mark.parametrize(
    ("source", "build", "words"),
    [
        (NEW, "edited", "do not fit this build"),
        (NEW, "profiled", "not the source of the build"),
        (OLD.replace("sum * 31", "sum * 33"), "profiled", "not the source of the build"),
        ("\n" + OLD, "clang-dwarf4", "not the source of the build"),
        (SHIFTED, "clang-dwarf4", "not the source of the build"),
        (None, "profiled", "none of the build's source files"),
        (OLD, "stripped", "error"),
    ],
)
def test_a_refusal_leaves_the_old_lock(locked, source, build, words):
    before = LOCK.read_bytes()
    locked.write({"calc.c": source})
    assert_refused(run("lock", "prof.txt", CALC.build(build)), words)
    assert LOCK.read_bytes() == before


def test_another_program_and_a_probe_profile_are_refused(locked):
    assert_refused(run("lock", "prof.txt", SHAPES.builds()[0]), "cannot lock")
    shutil.copy(PROBES.profile, "probes.txt")
    assert_refused(run("lock", "probes.txt", PROBES.builds()[0]), "not keyed by lines")
    assert not Path("probes.txt.lock").exists()


COMMANDS = [("prof.txt", PROFILED), ("diff", "prof.txt"), ("repair", "prof.txt", "-o", "fixed.txt")]


@pytest.mark.parametrize("command", COMMANDS, ids=["check", "diff", "repair"])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"line":79', '"line":80'), "checksum"),
        (lambda text: f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n", "merge conflict"),
        (lambda text: '{"lock_version": 2, "more": []}', "upgrade samplecheck"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_bad_lock_gets_one_error(locked, command, spoil, words):
    LOCK.write_text(spoil(LOCK.read_text()))
    assert_refused(run(*command), LOCK.name, words)
    assert not Path("fixed.txt").exists()


@pytest.mark.parametrize("command", COMMANDS, ids=["check", "diff", "repair"])
def test_the_lock_of_another_profile_is_never_applied(locked, command):
    Path("prof.txt").write_text(CALC.profile.read_text() + "other:5:0\n 1: 5\n")
    assert_refused(run(*command), "another profile", "samplecheck lock prof.txt")
    assert run("--no-lock", "prof.txt", PROFILED).status == run("lock", "prof.txt", PROFILED).status == 0
    assert run(*command).status == 0


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: json.dumps(json.loads(data), indent=4).encode(),
    ],
)
def test_the_lock_and_the_source_may_be_saved_in_other_ways(locked, save):
    locked.write({"calc.c": NEW})
    expected = predicted()["summary"]
    LOCK.write_bytes(save(LOCK.read_bytes()))
    Path("prof.txt").write_bytes(gzip.compress(CALC.profile.read_bytes()))
    locked.write({"calc.c": NEW.replace("\n", "\r\n")})
    assert predicted()["summary"] == expected


def test_without_the_source_the_build_decides(locked):
    locked.write({"calc.c": None})
    found = report("prof.txt", EDITED)
    assert "source-not-found" in codes(found)
    assert found["summary"] == report("--no-lock", "prof.txt", EDITED)["summary"]
    assert_refused(run("diff", "prof.txt"), "none of the locked files")


def test_a_build_of_another_source_does_not_pass(locked):
    assert run("--min-coverage", 80, "prof.txt", EDITED).status != 0
    assert run("--min-coverage", 99, "prof.txt", CALC.build("swapped")).status != 0


def test_the_lock_wins_over_the_settings(locked):
    Path("samplecheck.toml").write_text('since = "no-such-tag"\n')
    assert report("prof.txt", PROFILED)["history"]["lock"] == LOCK.name


@pytest.mark.parametrize("targets", [(EDITED,), ()], ids=["with a build", "without"])
def test_repairing_twice_is_repairing_once(locked, targets):
    locked.commit({"calc.c": NEW})
    first = run("repair", "--format", "json", "prof.txt", *targets, "-o", "once.txt").json
    second = run("repair", "--format", "json", "once.txt", *targets, "-o", "twice.txt").json
    assert Path("once.txt").read_text() == Path("twice.txt").read_text()
    stored = json.loads(Path("twice.txt.lock").read_text())
    assert stored["revision"] == locked.git("rev-parse", "old").decode().strip()
    said = first["summary"]["coverage"]
    assert 96 < said < 98 and second["summary"]["coverage"] == pytest.approx(said, abs=0.05)
    for found in (report("twice.txt", EDITED), predicted(profile="twice.txt")):
        assert said - 0.5 < coverage(found) <= said


def test_what_a_repair_drops_stays_lost(locked):
    locked.write(
        {
            "calc.c": OLD.replace(
                "        if (sign != '*' && sign != '/' && sign != '%')\n            return value;\n", ""
            )
        }
    )
    said = run("repair", "--format", "json", "prof.txt", "-o", "fixed.txt").json["summary"]["coverage"]
    found = predicted(profile="fixed.txt")
    assert coverage(found) == pytest.approx(said, abs=0.05) and said < 100
    assert "dropped-by-repair" in codes(found)


def test_a_repaired_profile_follows_later_edits(locked):
    locked.commit({"calc.c": SHIFTED})
    assert run("repair", "prof.txt", "-o", "once.txt").status == 0
    locked.commit({"calc.c": NEW})
    for name in ("once", "prof"):
        assert run("repair", f"{name}.txt", "-o", f"from-{name}.txt").status == 0
    assert Path("from-once.txt").read_text() == Path("from-prof.txt").read_text()


def test_the_offered_repair_runs_without_a_build(locked):
    locked.write({"calc.c": NEW})
    (line,) = (line for line in run("diff", "prof.txt").out.splitlines() if line.startswith("  samplecheck "))
    assert run(*shlex.split(line)[1:]).status == 0
    assert function(report("repaired-prof.txt", EDITED), "parse_expression")["status"] == "fresh"


def test_a_pull_request_pays_only_for_its_own_loss(locked):
    base = locked.commit({"calc.c": SHIFTED}, "Make room")
    Path("samplecheck.toml").write_text("min-coverage = 90\n")
    locked.commit({"calc.c": "/* A comment. */\n" + SHIFTED})
    found = predicted("--since", base, "--max-drop", 0)
    assert coverage(found) < 90 and found["history"]["edits"] == []
    assert run("diff", "--since", base, "--min-coverage", 90, "prof.txt").status == 1
    assert run("diff", "prof.txt").status == 1

    guilty = locked.commit({"calc.c": SHIFTED.replace("parse_sum", "parse_terms")}, "Rename")
    found = predicted("--since", base, "--max-drop", 2, status=1)
    assert found["baseline"]["coverage"] - coverage(found) == pytest.approx(7.3, abs=0.3)
    assert [one["id"] for one in found["history"]["commits"]] == [guilty]


def messages(found):
    return {one["message"]: one["functions"] for one in found["diagnostics"] if one["samples"]}


def test_what_the_base_had_lost_is_not_worded_as_the_changes(locked):
    renamed = OLD.replace("parse_sum", "parse_terms")
    base = locked.commit({"calc.c": renamed})
    locked.write({"calc.c": SHIFTED.replace("parse_sum", "parse_terms")})
    assert messages(predicted("--since", base)) == {
        "source drift: the change moves or removes profiled lines of 1 function": ["parse_product"],
        "1 function lost samples already in the base": ["parse_sum"],
    }
    locked.commit({"calc.c": NEW})
    found = predicted("--since", "HEAD")
    explanations = [one["explanation"] or "" for one in found["functions"]]
    assert not any("the change" in text for text in (*messages(found), *explanations))


def test_after_a_repair_only_what_is_left_is_blamed_and_no_repair_is_advised(locked):
    locked.commit({"calc.c": NEW})
    found = predicted("--after-repair", "--since", "HEAD~", "--max-drop", 2, status=1)
    samples = found["summary"]["samples"]
    assert sum(one["samples"] for one in found["history"]["commits"]) == samples["missing"] > 0
    losses = [one for one in found["reasons"] + found["diagnostics"] if not one["in_doubt"]]
    assert losses and not any("repair" in one["remedy"] for one in losses)


@pytest.fixture
def new_signature():
    files = {path.name: path.read_text() for path in SHAPES.source().iterdir()}
    repository = Repository.create(".", files | {"prof.txt": SHAPES.profile.read_text()})
    samplecheck.lock("prof.txt", SHAPES.build("profiled"))
    repository.commit({LOCK.name: LOCK.read_text()})
    repository.commit(
        {name: text.replace("hit(int layers)", "hit(int layers, int bonus)") for name, text in files.items()}
    )
    return repository


def test_what_only_a_repair_with_a_build_mends_is_in_doubt(new_signature):
    gate = ("--since", "HEAD~", "--max-drop", 2)
    lost = predicted(*gate, status=1)
    found = predicted(*gate, "--after-repair", status=2)
    assert found["summary"]["coverage_range"] == [coverage(lost), 100]
    assert "only if it is given a build" in found["reasons"][0]["message"] and not found["history"]["edits"]
    new_signature.commit({"README": "text\n"})
    predicted(*gate, "--after-repair")


def test_a_repair_without_a_build_leads_on_to_one_with_a_build(new_signature):
    assert run("repair", "prof.txt", "-o", "fixed.txt").status == 0
    new_signature.commit({n: Path(n.replace("prof", "fixed")).read_text() for n in ("prof.txt", LOCK.name)})
    (message,) = messages(predicted("--since", "HEAD~2"))
    assert message.startswith("the change gives 1 function another name")
    done = run("diff", "--since", "HEAD", "--max-drop", 2, "prof.txt")
    assert done.status == 0 and "A repair with a build would" in done.out and "prof.txt TARGET" in done.out


def test_a_pull_request_that_repairs_pays_for_what_is_left(locked):
    base = locked.commit({"calc.c": SHIFTED}, "Make room")
    locked.commit({"calc.c": NEW})
    said = run("repair", "--format", "json", "prof.txt", "-o", "fixed.txt").json["summary"]["coverage"]
    locked.commit({name: Path(name.replace("prof", "fixed")).read_text() for name in ("prof.txt", LOCK.name)})
    # The base was stale, so the repair has made up for the change.
    assert predicted("--since", base, "--max-drop", 0)["baseline"]["coverage"] < said
    found = predicted("--since", f"{base}~", "--max-drop", 2, status=1)
    assert (found["baseline"]["coverage"], coverage(found)) == (100, pytest.approx(said, abs=0.05))
    assert predicted("--since", "HEAD", "--max-drop", 0)["baseline"]["change"] == 0


def test_the_gate_can_be_on_what_a_repair_leaves(locked):
    locked.write({"calc.c": NEW})
    said = run("repair", "--format", "json", "prof.txt", "-o", "fixed.txt").json["summary"]["coverage"]
    assert coverage(predicted("--after-repair", "--since", "HEAD", "--max-drop", 5)) == pytest.approx(said)
    assert run("diff", "--after-repair", "--since", "HEAD", "--max-drop", 2, "prof.txt").status == 1
    assert run("diff", "--since", "HEAD", "--max-drop", 5, "prof.txt").status == 1


def test_diff_without_a_lock_says_how_to_make_one(locked):
    LOCK.unlink()
    assert_refused(run("diff", "prof.txt"), "samplecheck lock prof.txt")


def test_a_revision_older_than_the_profile_is_not_applied_in_silence(locked):
    LOCK.unlink()
    locked.commit({"calc.c": NEW})
    assert run("repair", "--since", "old", "prof.txt", EDITED, "-o", "fixed.txt").status == 0
    Path("fixed.txt.lock").unlink()
    locked.commit({"prof.txt": Path("fixed.txt").read_text()}, "Repair the profile")
    done = run("--since", "old", "--min-coverage", 90, "prof.txt", EDITED)
    assert done.status != 1 and "changes-contradicted" in done.out + done.err
    again = run("repair", "--since", "old", "prof.txt", EDITED, "-o", "again.txt")
    assert again.status == 2 or Path("again.txt").read_text() == Path("fixed.txt").read_text()


def test_a_later_build_does_not_replace_a_lock_that_shows_its_drift(locked):
    text = CALC.profile.read_text()
    Path("prof.txt").write_text(text + "main:900000000:0\n 4.1: 900000000\n")
    assert run("lock", "prof.txt", PROFILED).status == 0
    before = LOCK.read_bytes()
    locked.write({"calc.c": SWAPPED})
    assert_refused(run("lock", "prof.txt", CALC.build("swapped")), "has drifted since", "samplecheck repair")
    assert LOCK.read_bytes() == before


UNSURE = OLD.replace(
    "NOINLINE static long parse_product", "#ifndef TINY\nNOINLINE static long parse_product"
).replace(
    "NOINLINE static long parse_sum(struct parser *p)\n",
    "#endif\nNOINLINE static long parse_sum(struct parser *p)\n",
)


def test_a_repair_lists_the_functions_in_doubt(locked):
    locked.write({"calc.c": UNSURE})
    command = ("repair", "prof.txt", "-o", "fixed.txt")
    found = run(*command, "--format", "json").json
    assert [one["name"] for one in found["in_doubt"]] == ["parse_product"]
    assert found["doubts"][0]["code"] == "prediction-uncertain"
    for format in ("table", "markdown"):
        listing = run(*command, "--format", format).out.partition("In doubt")[2]
        assert "parse_product" in listing and "The largest doubt" in listing


def test_what_a_repair_recovers_below_a_function_in_doubt_is_in_doubt(locked):
    locked.write({"calc.c": UNSURE})
    unmoved = predicted()["summary"]["coverage_range"]
    locked.write(
        {
            "calc.c": UNSURE.replace(
                "    for (;;) {\n        char sign", "    for (;;) {\n\n\n        char sign"
            )
        }
    )
    assert predicted("--after-repair")["summary"]["coverage_range"] == unmoved


def test_doubt_that_a_repair_has_stored_does_not_block_later_changes(locked):
    locked.commit({"calc.c": UNSURE})
    assert predicted("--max-drop", 2, status=2)["reasons"][0]["samples"]
    assert run("repair", "prof.txt", "-o", "fixed.txt").status == 0
    locked.commit({"README": "text\n"})
    predicted("--since", "HEAD~1", "--max-drop", 0, profile="fixed.txt")


def test_doubt_of_the_base_cancels_only_while_the_function_is_left_alone(locked):
    locked.commit({"calc.c": UNSURE})
    locked.write({"calc.c": "\n" + UNSURE})
    predicted("--since", "HEAD", "--max-drop", 2)
    locked.write(
        {
            "calc.c": UNSURE.replace(
                "        char sign = peek(p);\n        if (sign != '*'",
                "        char sign = peek(p) | 0;\n        if (sign != '*'",
            )
        }
    )
    predicted("--since", "HEAD", "--max-drop", 2, status=2)


def test_a_call_that_stays_on_its_line_is_not_lost_with_the_rest_of_that_line(locked):
    line = "    while (peek(p) == '+' || *p->at == '-') {\n"
    locked.write({"calc.c": OLD.replace(line, "    char c = peek(p);\n" + line.replace("peek(p)", "c"))})
    assert function(predicted(), "peek")["samples"]["shifted"] == 0


def test_a_commit_that_rewords_inserted_lines_is_not_blamed_for_them(locked):
    def with_line(name):
        return OLD.replace(
            "        char sign", f"        long {name} = 0; (void){name};\n        char sign", 1
        )

    guilty = locked.commit({"calc.c": with_line("spare")}, "Add a variable")
    for name in ("spare_value", "spare_values"):
        locked.commit({"calc.c": with_line(name)}, "Rename it")
    assert [one["id"] for one in predicted()["history"]["commits"]] == [guilty]
