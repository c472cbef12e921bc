"""Which files of a build are in doubt because they may be made from a changed one."""

from pathlib import Path

import pytest
from support.repository import Repository

from samplecheck.analysis.changes.versions import PathFinder
from samplecheck.history.comparison import read_changes
from samplecheck.history.patch import read_patch
from samplecheck.history.repository import open_repository
from samplecheck.history.trees import Trees
from samplecheck.model.targets import SourceFile

CODE = "long work(long n) {\n    left = n + 1;\n    right = n * 2;\n    return mix(left, right);\n}\n"
OTHER = "int main(void) {\n    status = start();\n    finish(status);\n}\n"
PRINTER = "".join(f"print({line!r})\n" for line in CODE.splitlines())


def doubt(top, built, source, changed, made=None, way="--since"):
    repository = Repository.create(top, {".gitignore": "out\n", "main.c": OTHER, **source})
    repository.write({changed: source[changed] + "more\n", **({built: made} if made else {})})
    if way == "--since":
        changes = read_changes(Trees(open_repository(str(top), "old"), {"main.c", Path(built).name}))
    else:
        (top / "p.patch").write_bytes(repository.git("diff"))
        changes = read_patch(str(top / "p.patch"), str(top))
    files = [SourceFile(built, ""), SourceFile("main.c", "")]
    return PathFinder(changes, files, str(top), {}).doubt(files[0])


@pytest.mark.parametrize(
    ("built", "source", "made"),
    [
        ("out/parse.tab.c", {"src/parse.y": "%%\n"}, None),
        ("out/api.pb.cc", {"api.proto": "syntax\n"}, OTHER),
        ("/opt/app/include/k.h", {"src/k.h": CODE}, None),
        ("out/all.c", {"src/part.c": CODE}, OTHER * 3 + CODE),
        ("out/table.c", {"tools/write.py": PRINTER}, CODE),
        ("out/table.c", {"ops.txt": "add\n"}, f"/* Generated from ../ops.txt. */\n{CODE}"),
        ("out/table.c", {"ops.txt": "add\n", "Makefile": "out/table.c: \\\n ops.txt\n"}, None),
        ("out/k.c", {"ops.txt": "", "CMakeLists.txt": "configure_file(\n  ops.txt\n  k.c)\n"}, None),
        ("target/release/build/app-1f/out/table.rs", {"build.rs": "fn main() {}\n"}, None),
    ],
)
def test_a_likely_origin(tmp_path, built, source, made):
    changed = next(iter(source))
    assert (
        doubt(tmp_path, built, source, changed, made)
        == f"{built} seems to be made from {changed}, which has changed"
    )


@pytest.mark.parametrize("way", ["--since", "--patch"])
@pytest.mark.parametrize(
    ("built", "source", "made"),
    [
        ("/usr/include/string.h", {"src/string.h": CODE}, None),
        ("/opt/gcc/include/c++/12/vector", {"tests/vector.py": PRINTER}, None),
        ("out/library/util.h", {"src/util.h": OTHER}, CODE),
        ("out/k.h", {"src/k.c": OTHER}, CODE),
        ("out/k.h", {"notes/k.md": "work\n"}, CODE),
        (
            "out/k.h",
            {"tests/run.sh": "exit\n", "Makefile": "out/k.h: ops.txt\nALL = out/k.h tests/run.sh\n"},
            CODE,
        ),
        ("out/k.h", {"arm/k.h": OTHER, "x86/k.h": CODE}, CODE),
        ("x86/k.h", {"arm/k.h": OTHER, "x86/k.h": CODE}, None),
    ],
)
def test_an_unrelated_change(tmp_path, built, source, made, way):
    assert doubt(tmp_path, built, source, next(iter(source)), made, way) is None


def test_a_patch_of_a_template(tmp_path):
    source = {"k.h.in": f"#define VERSION @VERSION@\n{CODE}"}
    assert "from k.h.in" in doubt(tmp_path, "out/k.h", source, "k.h.in", CODE, "--patch")


def test_a_removed_submodule_that_the_clone_never_had(tmp_path):
    repository = Repository.create(tmp_path, {"main.c": OTHER})
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repository.git("commit", "-qm", "Add the library")
    repository.git("rm", "-q", "--cached", "lib")
    changes = read_changes(Trees(open_repository(str(tmp_path), "HEAD"), {"k.c", "main.c"}))
    files = [SourceFile(path, "") for path in ("/build/lib/k.c", "/usr/lib/k.c", "main.c")]
    found = PathFinder(changes, files, str(tmp_path), {})
    assert [bool(found.doubt(file)) for file in files] == [True, False, False]
