"""`--since` and `--patch` on the commands that read a build."""

import gzip
import io
import os
import shlex
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC, PROBES
from support.reports import codes, function, not_fresh, report
from support.repository import Repository
from support.schemas import valid_report

OLD, NEW, SWAPPED = ((CALC.source(name) / "calc.c").read_text() for name in ("original", "edited", "swapped"))
EDITED = (CALC.profile, CALC.build("edited"))
CHANGED = {"parse_product": "drifted", "parse_sum": "renamed", "checksum": "missing"}


@pytest.fixture
def repository():
    repository = Repository.create(".", {"calc.c": OLD})
    repository.write({"calc.c": NEW})
    return repository


def evidence(found):
    return {one["name"]: one["evidence"] for one in found["functions"]}


def test_the_source_places_each_line(repository):
    found = valid_report(run("--since", "old", "--format", "json", *EDITED).out)
    assert CHANGED.items() <= not_fresh(found).items()
    assert function(found, "parse_product")["shifts"] == [{"offset": 4, "lines": 3}]
    assert function(found, "parse_sum")["successor"] == "parse_expression"
    assert {name for name, kind in evidence(found).items() if kind == "build"} == {"checksum", "atoi"}
    assert set(evidence(report(*EDITED)).values()) == {"build"}
    assert "changes-contradicted" not in codes(found)


def test_unchanged_source_loses_nothing_more(repository):
    repository.write({"calc.c": OLD})
    arguments = (CALC.profile, CALC.build("release"))
    found = report("--since", "old", *arguments)
    assert found["summary"]["coverage"] >= report(*arguments)["summary"]["coverage"]
    assert not_fresh(found) == {}
    assert found["history"]["edits"] == []


def test_a_swap_is_followed(repository):
    repository.write({"calc.c": SWAPPED})
    assert not_fresh(report("--since", "old", CALC.profile, CALC.build("swapped"))) == {
        "parse_factor": "drifted"
    }


@pytest.mark.parametrize(
    "save",
    [
        bytes,
        gzip.compress,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
    ],
)
def test_a_patch_says_the_same(repository, save):
    Path("p.patch").write_bytes(save(repository.git("diff", "old")))
    expected, found = report("--since", "old", *EDITED), report("--patch", "p.patch", *EDITED)
    assert found["functions"] == expected["functions"]


def test_a_patch_on_standard_input_needs_no_source(repository, monkeypatch):
    expected = report("--since", "old", *EDITED)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(repository.git("diff", "old"))))
    repository.write({"calc.c": None})
    assert report("--patch", "-", *EDITED)["summary"] == expected["summary"]


@pytest.mark.parametrize("flag", ["--since", "--patch"])
@pytest.mark.parametrize("folder", ["lib", 'li"b é'])
def test_a_source_root_below_the_top(flag, folder):
    repository = Repository.create(".", {f"{folder}/calc.c": OLD, "other/calc.c": OLD})
    repository.commit({f"{folder}/calc.c": NEW.replace("\n", "\r\n")})
    Path("p.patch").write_bytes(repository.git("diff", "old"))
    found = report(flag, "old" if flag == "--since" else "p.patch", "--source-root", folder, *EDITED)
    assert evidence(found)["parse_product"] == "source"
    assert (found["history"]["edits"][0]["file"], "changes-contradicted" in codes(found)) == ("calc.c", False)


def test_a_submodule(tmp_path):
    library = Repository.create("library", {"calc.c": OLD})
    outer = Repository.create("outer", {"README": ""})
    outer.git("submodule", "-q", "add", library.top, "third party")
    outer.commit({}, "Add the library")
    inner = Repository(outer.top / "third party")
    commit = inner.commit({"calc.c": NEW}, "Use residues")
    found = report("--since", "HEAD", "--source-root", outer.top, *EDITED)
    assert evidence(found)["parse_product"] == "source"
    assert found["history"]["edits"][0]["file"] == "third party/calc.c"
    assert [one["id"] for one in found["history"]["commits"]] == [commit]


def test_the_commits_that_displaced_the_samples_are_named():
    repository = Repository.create(".", {"calc.c": OLD})
    renamed = OLD.replace("parse_sum", "parse_expression")
    first = repository.commit({"calc.c": renamed}, "Rename the sum")
    repository.commit({"notes.txt": "nothing"}, "Take notes")
    start, end = renamed.index("NOINLINE static unsigned checksum"), renamed.index("int main")
    third = repository.commit({"calc.c": renamed[:start] + renamed[end:]}, "Drop the checksum")
    repository.write({"calc.c": NEW})
    found = report("--since", "old", *EDITED)
    commits = {edit["function"]: edit["commit"] for edit in found["history"]["edits"]}
    assert (commits["parse_sum"], commits["checksum"], commits["parse_product"]) == (first, third, None)
    by_id = {commit["id"]: commit["samples"] for commit in found["history"]["commits"]}
    assert by_id[first] == function(found, "parse_sum")["lost_samples"]
    shown = run("--since", "old", *EDITED).out
    assert f"{first[:10]} Rename the sum (test)" in shown and "not committed yet" in shown
    assert "Take notes" not in shown


@pytest.mark.parametrize(
    ("older", "newer", "build"),
    [(NEW, NEW, "edited"), (OLD, NEW, "release"), (OLD, OLD, "edited")],
    ids=["too new a revision", "an old build", "another work tree"],
)
def test_a_contradiction_never_passes(older, newer, build):
    Repository.create(".", {"calc.c": older}).write({"calc.c": newer})
    arguments = (CALC.profile, CALC.build(build))
    done = run("--since", "old", "--format", "json", *arguments)
    assert (done.status, done.json["reasons"][0]["code"]) == (2, "changes-contradicted")
    assert "contradict" in done.err and "the profiled revision" in done.err
    assert run("repair", "--since", "old", *arguments, "-o", "out.txt").status == 2
    assert not Path("out.txt").exists()
    if build == "edited":
        assert run("--since", "old", "--min-coverage", "80", *arguments).status == 1


def test_repair_and_explain_follow_the_source(repository):
    assert run("repair", "--since", "old", *EDITED, "-o", "out.txt").status == 0
    found = report("out.txt", CALC.build("edited"))
    assert not_fresh(found) == {"checksum": "missing"}
    done = run("explain", "--since", "old", *EDITED, "parse_product", "--format", "json")
    assert done.json["functions"][0]["evidence"] == "source"


def test_the_offered_repair_follows_the_source_too(repository):
    command = shlex.split(run("--since", "old", *EDITED).out.splitlines()[-1])
    assert "--since=old" in command and run(*command[1:]).status == 0


def test_a_setting_names_the_revision_and_a_patch_overrides_it(repository):
    Path("samplecheck.toml").write_text('since = "old"\n')
    Path("p.patch").write_bytes(repository.git("diff", "old"))
    assert report(*EDITED)["history"]["since"] == "old"
    assert report("--patch", "p.patch", *EDITED)["history"]["since"] is None


def test_probes_have_no_use_for_the_source(repository):
    assert "changes-ignored" in codes(report("--since", "old", PROBES.profile, PROBES.build("release")))


def test_the_users_git_settings_change_nothing(repository, monkeypatch):
    expected = report("--since", "old", *EDITED)
    Path(".gitattributes").write_text("*.c diff=own\n")
    spy = "touch ran; false"
    settings = {"diff.external": spy, "diff.own.command": spy, "diff.own.textconv": spy, "core.pager": spy}
    settings |= {
        "diff.own.binary": "true",
        "diff.noprefix": "true",
        "color.ui": "always",
        "diff.relative": "true",
    }
    settings |= {"blame.ignoreRevsFile": "absent", "diff.mnemonicPrefix": "true", "core.fsmonitor": spy}
    for key, value in settings.items():
        repository.git("config", key, value)
    for name, value in {
        "GIT_EXTERNAL_DIFF": spy,
        "GIT_INDEX_FILE": "absent",
        "GIT_LITERAL_PATHSPECS": "1",
    }.items():
        monkeypatch.setenv(name, value)
    index = Path(".git/index").read_bytes()
    assert report("--since", "old", *EDITED) == expected
    assert not Path("ran").exists() and Path(".git/index").read_bytes() == index


def refusal(*arguments):
    done = run(*arguments, *EDITED)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 2), done.err
    assert "internal error" not in done.err
    return done.err


@pytest.mark.parametrize(
    "revision", ["absent", "--output=written", "old..HEAD", "^old", "old:calc.c", "", "a\nb"]
)
def test_an_unknown_revision(repository, revision):
    assert "unknown revision" in refusal(f"--since={revision}")
    assert not Path("written").exists()


def test_a_shallow_clone(repository):
    repository.commit({"calc.c": NEW})
    repository.git("clone", "-q", "--depth=1", "--no-tags", f"file://{repository.top}", "shallow")
    assert "fetch-depth: 0" in refusal("--since", "HEAD~1", "--source-root", "shallow")
    Repository(repository.top / "shallow").git("fetch", "-q", "--depth=1", "origin", "tag", "old")
    found = report("--since", "old", "--source-root", "shallow", *EDITED)
    assert found["history"]["edits"] and not any(edit["commit"] for edit in found["history"]["edits"])


def test_no_repository_and_no_git(monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(Path.cwd().parent))
    assert "not a git repository" in refusal("--since", "old")
    Repository.create(".", {"other.c": ""})
    assert "none of the build's source files" in refusal("--since", "old")
    monkeypatch.setenv("PATH", os.devnull)
    assert "install git" in refusal("--since", "old")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty, or is not a unified diff"),
        ("Some words\n", "empty, or is not a unified diff"),
        ("--- a/calc.c\n+++ b/calc.c\n@@ -1,2 +1,2 @@\n-a\n", "p.patch: line 4: the patch is malformed"),
        ("--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-a\n+b\n", "no path of the patch fits a function"),
    ],
)
def test_a_bad_patch(repository, text, cause):
    Path("p.patch").write_text(text)
    assert cause in refusal("--patch", "p.patch")


def test_options_that_do_not_go_together(repository):
    assert "both give the changes" in refusal("--since", "old", "--patch", "p.patch")
    assert "--rules llvm does not apply --since" in refusal("--since", "old", "--rules", "llvm")
    assert "cannot read the patch" in refusal("--patch", "absent")
