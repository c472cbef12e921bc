"""However the build reaches a file, and however Git stores it, `diff` says what Clang then does."""

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.command import run
from support.repository import Repository

HOT = """extern volatile long a, b, c;
long work(long n) {
    a = n + 1;
    b = n * 2;
    c = n - 3;
    return a;
}
"""
SHIFTED = HOT.replace("    a =", "\n\n\n\n    a =")
MOVED = "// One\n// Two\n" + HOT
PROFILE = "work:6000:1\n 1: 1000\n 2: 2000\n 3: 3000\n"
MAIN = {"main.c": '#include "inc/k.h"\n', ".gitignore": "*.o\n*.json\n*.prof\n*.patch\n"}

both_edits = pytest.mark.parametrize("text", [SHIFTED, MOVED], ids=["shifted", "moved"])
both_ways = pytest.mark.parametrize("way", ["--since", "--patch"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def build(*flags):
    command = ["clang-19", "-O2", "-w", "-g", "-fdebug-info-for-profiling", "-c", "main.c", "-o", "a.o"]
    return subprocess.run([*command, *flags], check=True, capture_output=True, errors="replace").stderr


def start(repository, *flags):
    repository.commit({})
    repository.git("tag", "-f", "old")
    Path("p.prof").write_text(PROFILE)
    build(*flags)
    assert run("--min-coverage", "99", "--format", "json:base.json", "p.prof", "a.o").status == 0
    return repository


def predict(way="--since"):
    if way == "--patch":
        Path("p.patch").write_bytes(Repository(Path.cwd()).git("diff", "old"))
    change = "old" if way == "--since" else "p.patch"
    return run("diff", "--baseline", "base.json", way, change, "--max-drop", "5", "p.prof")


def assert_agrees(way="--since", *flags):
    remarks = build("-fprofile-sample-use=p.prof", "-Rpass-analysis=sample-profile", *flags)
    is_applied = set(re.findall(r"Applied (\d+) samples", remarks)) >= {"1000", "2000", "3000"}
    done = predict(way)
    assert done.status == (0 if is_applied else 1), done.out + done.err


def link(path, target):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).unlink(missing_ok=True)
    Path(path).symlink_to(target)


SAVED = {
    "mark": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "latin-1": lambda text: ("// \xe9\x85\n" + text).encode("latin-1"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "some cr": lambda text: ("// a\r// b\r// c\n" + "\n" * 9 + text).encode(),
    "cr for blanks": lambda text: text.replace("\n\n\n\n\n", "\r\r\r\r \n").encode(),
    "form feed": lambda text: ("\f\n/* \v \x1c \u2028 */\n" + text).encode(),
    "no last end": lambda text: text.rstrip().encode(),
}


@both_edits
@both_ways
@pytest.mark.parametrize("form", SAVED)
def test_lines_are_those_of_the_compiler(form, way, text):
    repository = Repository.create(".", MAIN | {"inc/k.h": ""})
    Path("inc/k.h").write_bytes(SAVED[form](HOT))
    start(repository)
    Path("inc/k.h").write_bytes(SAVED[form](text))
    assert_agrees(way)


@both_edits
@pytest.mark.parametrize("form", SAVED)
def test_a_file_that_is_saved_in_another_form(form, text):
    start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    Path("inc/k.h").write_bytes(SAVED[form](text))
    assert_agrees()


@both_edits
@pytest.mark.parametrize("attribute", ["binary", "-diff", "diff=own", "filter=own", "text eol=crlf", "ident"])
def test_attributes(attribute, text):
    repository = Repository.create(".", {".gitattributes": f"*.h {attribute}\n"})
    settings = {"diff.own.textconv": "true", "filter.own.clean": "gzip -n", "filter.own.smudge": "gunzip"}
    for setting in settings.items():
        repository.git("config", *setting)
    repository.write(MAIN | {"inc/k.h": HOT})
    start(repository).commit({"inc/k.h": text})
    assert (attribute == "filter=own") == repository.git("show", "old:inc/k.h").startswith(
        gzip.compress(b"")[:2]
    )
    assert_agrees()


@pytest.mark.parametrize(("text", "status"), [(SHIFTED, 1), (MOVED, 0)], ids=["shifted", "moved"])
@pytest.mark.parametrize("attribute", ["working-tree-encoding=UTF-16", "binary"])
def test_utf_16_that_the_build_converts(attribute, text, status):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    Path("inc/k.h").write_text(HOT, "utf-16")
    repository.write({".gitattributes": f"*.h {attribute}\n"})
    repository.commit({})
    repository.git("tag", "-f", "old")
    Path("inc/k.h").write_text(text, "utf-16")
    assert predict().status == status


@pytest.mark.parametrize("flags", [(), ("--binary",)])
def test_a_patch_that_hides_a_source_file_is_refused(flags):
    repository = start(
        Repository.create(".", MAIN | {"inc/k.h": HOT, "é.h": "", ".gitattributes": "é.h -diff"})
    )
    repository.write({"é.h": HOT, "inc/k.h": MOVED})
    Path("p.patch").write_bytes(repository.git("diff", *flags, "old"))
    done = run("diff", "--baseline", "base.json", "--patch", "p.patch", "p.prof")
    assert done.status == 2 and "leaves its changes out" in done.err


@both_edits
@both_ways
@pytest.mark.parametrize(
    "name", ["a b/c b", 'say "x"', "tab\there", "é b", "latin\udce9", "back\\slash", "[x]*", ":colon", "-x"]
)
def test_odd_paths(name, way, text):
    files = {"main.c": "#include <k.h>\n", f"./{name}/k.h": HOT, f"./{name}/other.c": HOT.upper()}
    repository = start(Repository.create(".", MAIN | files), f"-I./{name}")
    repository.commit({f"./{name}/k.h": text, f"./{name}/other.c": None, f"./{name}/x b/y.c": HOT.upper()})
    assert_agrees(way, f"-I./{name}")


@both_edits
@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree", "--force-remove"])
def test_an_edit_that_git_overlooks(flag, text):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    repository.git("update-index", flag, "inc/k.h")
    repository.write({"inc/k.h": text, ".git/info/exclude": "inc\n"})
    assert_agrees()


@pytest.mark.parametrize(
    ("text", "status"), [(SHIFTED, 1), (MOVED, 0), (HOT, 0)], ids=["shifted", "moved", "same"]
)
@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout(index, text, status):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    repository.commit({"inc/k.h": text})
    repository.git("sparse-checkout", "set", "--cone", index, "docs")
    assert not Path("inc").exists() and predict().status == status


@both_edits
@both_ways
@pytest.mark.parametrize(
    "links",
    [
        {"inc": "src"},
        {"inc/k.h": "../src/k.h"},
        {"inc": "api", "api/k.h": "../other.h", "other.h": "src/k.h"},
    ],
    ids=["folder", "file", "chain"],
)
@pytest.mark.parametrize("ignored", ["", "inc\n"])
def test_links(ignored, links, way, text):
    repository = Repository.create(".", MAIN | {"src/k.h": HOT})
    repository.write({".git/info/exclude": ignored})
    for one in links.items():
        link(*one)
    start(repository).write({"src/k.h": text})
    assert_agrees(way)


@both_edits
@pytest.mark.parametrize(("path", "target"), [("inc", "{}"), ("inc/k.h", "../{}/k.h")])
def test_a_link_that_leads_elsewhere_now(path, target, text):
    repository = Repository.create(".", MAIN | {"v1/k.h": HOT, "v2/k.h": text})
    link(path, target.format("v1"))
    start(repository)
    link(path, target.format("v2"))
    assert_agrees()
    assert predict("--patch").status == 2


@both_edits
@pytest.mark.parametrize(("path", "target"), [("inc", "src"), ("inc/k.h", "../src/k.h")])
def test_a_link_takes_the_place_of_the_source(path, target, text):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    shutil.rmtree("inc")
    link(path, target)
    repository.write({"src/k.h": text})
    repository.commit({})
    assert_agrees()


@both_edits
def test_a_link_that_is_no_longer_needed(text):
    repository = Repository.create(".", MAIN | {"src/k.h": HOT})
    link("inc", "src")
    start(repository).write({"inc": None, "src/k.h": text, "main.c": '#include "src/k.h"\n'})
    assert_agrees()


@both_edits
@both_ways
@pytest.mark.parametrize("prefix", ["out/include", "../installed"])
@pytest.mark.parametrize("is_built", [True, False])
def test_an_installed_copy(is_built, prefix, way, text):
    repository = Repository.create(".", MAIN | {"src/k.h": HOT})
    repository.write({".git/info/exclude": "out\n", f"{prefix}/inc/k.h": HOT})
    start(repository, f"-I{prefix}").write({"src/k.h": text, f"{prefix}/inc/k.h": text if is_built else HOT})
    # A patch cannot tell a copy in the root that is out of date from a file that is to stay as it is.
    is_unclear = (way, prefix, is_built) == ("--patch", "out/include", False)
    assert predict(way).status == (2 if is_unclear else text == SHIFTED)


@pytest.mark.parametrize("origin", ["k.h.in", "kernel.c"])
def test_a_generated_file_is_in_doubt_once_its_origin_changes(origin):
    repository = Repository.create(".", MAIN | {origin: HOT, "unit.c": "", "notes.txt": ""})
    repository.write({".git/info/exclude": "inc\n", "inc/k.h": MOVED})
    Path("unit.c").write_text("int other(void) { return 1; }\n")
    start(repository, "-include", "unit.c")
    Path("p.prof").write_text(PROFILE + "other:1:1\n 0: 1\n")
    assert run("--format", "json:base.json", "p.prof", "a.o").status == 0
    repository.write({"notes.txt": "Nothing that is built\n"})
    assert predict().status == 0
    repository.write({origin: SHIFTED})
    done = predict()
    assert done.status == 2 and f"made from {origin}" in " ".join(done.out.split())


@pytest.mark.parametrize("stray", ["backup/k.h", "scratch.c"])
@pytest.mark.parametrize("text", [HOT.replace("work", "labour"), "int other;\n"], ids=["renamed", "deleted"])
def test_a_copy_that_lies_around(stray, text):
    start(Repository.create(".", MAIN | {"inc/k.h": HOT})).write({"inc/k.h": text, stray: HOT})
    assert_agrees()


def with_submodule(path="inc"):
    library = Repository.create("../library", {"k.h": HOT})
    repository = Repository.create(".", MAIN)
    repository.git("submodule", "-q", "add", library.top, path)
    return repository


@both_edits
def test_a_dirty_submodule_in_a_submodule(text):
    middle = Repository.create("../middle", {"README": ""})
    middle.git("submodule", "-q", "add", Repository.create("../library", {"k.h": HOT}).top, "inc")
    middle.commit({})
    repository = Repository.create(".", MAIN)
    repository.git("submodule", "-q", "add", middle.top, "deps")
    repository.git("submodule", "-q", "update", "--init", "--recursive")
    repository.git("config", "submodule.deps.ignore", "all")
    start(repository, "-Ideps").write({"deps/inc/k.h": text})
    assert_agrees("--since", "-Ideps")


@both_edits
def test_a_submodule_that_becomes_plain_files(text):
    repository = start(with_submodule())
    repository.git("rm", "-qf", "inc")
    repository.commit({"inc/k.h": text})
    assert_agrees()


@both_edits
def test_a_submodule_that_moves(text):
    repository = start(with_submodule())
    repository.git("mv", "inc", "third party")
    Repository(repository.top / "third party").commit({"k.h": text}, "Make room")
    repository.commit({"main.c": '#include "third party/k.h"\n'})
    assert_agrees()
    assert ("Make room" in predict().out) == (text == SHIFTED)


@both_edits
def test_plain_files_that_become_a_submodule(text):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    repository.git("rm", "-qr", "inc")
    repository.git("submodule", "-q", "add", Repository.create("../library", {"k.h": text}).top, "inc")
    repository.commit({})
    assert_agrees()
    assert "not committed" not in predict().out
    repository.git("submodule", "-q", "deinit", "inc")
    assert predict().status == 2


def test_no_setting_changes_the_report_and_git_writes_nothing():
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    repository.commit({"inc/k.h": SHIFTED}, "Make room")
    expected = predict()
    hook = Path("../hooks/reference-transaction")
    repository.write({str(hook): "#!/bin/sh\nexit 1\n", "../attributes": "* binary\n"})
    hook.chmod(0o755)
    settings = """blame.ignoreRevsFile=absent blame.showEmail=true blame.blankBoundary=true blame.date=raw
        blame.coloring=highlightRecent diff.orderFile=absent diff.renames=copies diff.renameLimit=1
        diff.context=9 diff.interHunkContext=9 diff.algorithm=patience diff.noprefix=true diff.submodule=log
        diff.suppressBlankEmpty=true diff.colorMoved=zebra color.ui=always core.quotePath=false core.abbrev=5
        core.autocrlf=true core.bigFileThreshold=1 core.splitIndex=true core.untrackedCache=true
        core.hooksPath=../hooks core.attributesFile=../attributes log.follow=true log.decorate=full
        log.mailmap=true format.pretty=oneline i18n.logOutputEncoding=UTF-16 status.showUntrackedFiles=no
        submodule.recurse=true checkout.workers=4 index.sparse=true safe.bareRepository=explicit"""
    for setting in settings.split():
        repository.git("config", *setting.split("="))
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert "Make room" in expected.out and predict().out == expected.out
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


@both_edits
def test_a_linked_work_tree(text, monkeypatch):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    repository.git("worktree", "add", "-q", "../second")
    for name in ("base.json", "p.prof"):
        shutil.copy(name, "../second")
    monkeypatch.chdir("../second")
    Path("inc/k.h").write_text(text)
    assert_agrees()


@both_edits
def test_a_partial_clone(text, monkeypatch):
    repository = start(Repository.create(".", MAIN | {"inc/k.h": HOT}))
    repository.commit({"inc/k.h": text})
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "-q", "--filter=blob:none", f"file://{repository.top}", "../second")
    for name in ("base.json", "p.prof"):
        shutil.copy(name, "../second")
    monkeypatch.chdir("../second")
    assert_agrees()


SECRET = "".join(f"SECRET {number}\n" for number in range(9))


def shown(*options):
    commands = [("--format=html",), ("explain", "--all"), ("reach", "--details")]
    commands += [(*command, "--format=json") for command in commands[1:]]
    return ["SECRET" in run(*command, *options, "p.prof", "a.o").out for command in commands]


@pytest.mark.parametrize(
    "name", ["../private/x", "{}/private/x", "linked", "folder/x", ".git/x", "../project-2/x"]
)
def test_no_report_has_text_from_outside_the_root(name, tmp_path):
    files = {"../private/x": SECRET, "../project-2/x": SECRET, ".git/x": SECRET}
    Repository.create(".", {"main.c": f'#line 1 "{name.format(tmp_path)}"\n{HOT}'}).write(files)
    link("linked", "../private/x")
    link("folder", "../private")
    Path("p.prof").write_text(PROFILE + " 9: 500\n")
    build()
    assert not any(shown() + shown("--source-root=.") + shown("--path-map=/elsewhere=."))
    if "private" in name:
        assert all(shown(f"--path-map={tmp_path}/private=../private") + shown("--source-root=.."))


def test_a_build_folder_without_git_has_the_source_above_it(monkeypatch):
    Repository(Path.cwd()).write({"CMakeLists.txt": "", "k.h": HOT, "build/CMakeCache.txt": ""})
    monkeypatch.chdir("build")
    Repository(Path.cwd()).write({"main.c": '#include "../k.h"\n', "p.prof": PROFILE})
    build()
    assert "b = n * 2;" in run("explain", "p.prof", "a.o", "work").out
    Path("CMakeCache.txt").unlink()
    assert "below the source root: try --source-root" in " ".join(
        run("explain", "p.prof", "a.o", "work").out.split()
    )


@pytest.mark.parametrize(
    ("place", "name"), [("out", "../lib/src/k.h"), ("lib", "src/k.h"), ("lib/out", "../src/k.h")]
)
def test_annotations_name_the_path_in_the_repository(place, name, monkeypatch):
    files = {"lib/src/k.h": SHIFTED, f"{place}/main.c": f'#include "{name}"\n', f"{place}/p.prof": PROFILE}
    Repository.create(".", files)
    monkeypatch.chdir(place)
    build("-ffile-compilation-dir=.")
    for form, expected in {
        "sarif": '"uri": "lib/src/k.h"',
        "github": "file=lib/src/k.h,",
        "junit": "\nlib/src/k.h:",
    }.items():
        assert expected in run("--format", form, "p.prof", "a.o").out
