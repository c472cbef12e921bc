import random
import re

import pytest
from support.edited_sources import Sources
from support.repository import Repository

from samplecheck.analysis.changes import go_names
from samplecheck.api.changes import ChangeReader
from samplecheck.model.changes import Side
from samplecheck.model.targets import SourceFile


def tracer_of(repository, paths, patch=None):
    reader = ChangeReader(None if patch else "old", patch, "profile", str(repository.top), {})
    return reader.tracer({SourceFile(path, "/build") for path in paths})


@pytest.mark.parametrize("seed", range(60))
def test_random_edits_give_the_exact_line_map(tmp_path, seed):
    sources = Sources(random.Random(seed))
    before, functions, old = sources.texts(), sources.functions(), sources.places()
    names = [re.search(r"f\d+", function[0].text)[0] for function in functions]
    repository = Repository.create(tmp_path / "repository", before)
    sources.edit()
    after, new = sources.texts(), sources.places()
    repository.commit(dict.fromkeys(before) | after)
    patch = None
    if seed % 3:
        patch = tmp_path / "changes.patch"
        patch.write_bytes(repository.git("diff", f"-U{seed % 4}", "old"))
    if seed % 3 == 2:
        repository.git("checkout", "-q", "old")  # the patch has yet to be applied
    tracer = tracer_of(repository, {*before, *after}, patch)
    for name, function in zip(names, functions, strict=True):
        starts = {Side.OLD: old[function[0]], Side.NEW: new.get(function[0])}
        goals = [new.get(line.joined_to or line) for line in function]
        for side, start in starts.items() if starts[Side.NEW] else [(Side.OLD, starts[Side.OLD])]:
            found = tracer.start(side, SourceFile(start[0], "/build"), start[1], name)
            change = tracer.follow(found, name, len(function) - 1)
            if starts[Side.NEW] is None:
                assert change is None
                continue
            assert (change.old.place, change.new.place) == (starts[Side.OLD], starts[Side.NEW])
            expected = [goal and goal[1] - starts[Side.NEW][1] for goal in goals]
            assert [change.new_offset(offset) for offset in range(len(function))] == expected, name
            assert not change.has_offset(len(function))


def offsets(tmp_path, old, new, name="f"):
    repository = Repository.create(tmp_path / "repository", {"a.c": old})
    repository.write({"a.c": new})
    tracer = tracer_of(repository, ["a.c"])
    count = old.count("\n")
    change = tracer.follow(tracer.start(Side.OLD, SourceFile("a.c", "/build"), 1, name), name, count)
    return [change.new_offset(offset) for offset in range(count) if change.has_offset(offset)]


@pytest.mark.parametrize(
    "body",
    [
        "void f() {\n#define A do { \\\n  } while (0)\n  x();\n}\n",
        "void f() {\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\n",
        "void f() {\n  FOR_EACH(a)\n    x();\n  }\n  y();\n}\n",
        'void f() {\n  a = \'}\';\n  b = "\\"}"; /* }\n} */\n}\n',
        "f::f(int a = {})\n    : b{1},\n      c{2}\n{\n  x();\n}\n",
        "int f(a)\nint a;\n{\nif (a) {\nx();\n}\n}\n",
        "fn f<'a>(a: &'a str, b: [u8; 4]) -> &'a str {\n    a\n}\n",
        "void f() try {\n  x();\n}\ncatch (...) {\n}\n",
    ],
)
def test_a_function_ends_at_its_own_brace(tmp_path, body):
    first, rest = body.split("\n", 1)
    follower = "\nvoid g() {\n}\n"
    found = offsets(tmp_path, body + follower, f"{first}\n\n{rest}{follower}")
    assert found == [0, *range(2, body.count("\n") + 1)]


def test_a_new_case_among_its_like(tmp_path):
    cases = [f"case {n}:\n  a += b;\n  break;\n" for n in range(4)]
    old, new = (f"void f() {{\n{''.join(part)}}}\n" for part in (cases[:1] + cases[2:], cases))
    assert offsets(tmp_path, old, new) == [0, 1, 2, 3, *range(7, 14)]


def test_lines_that_are_both_edited_and_swapped(tmp_path):
    old = "void f() {\n  self->table[key + 1] = (int)value;\n  ++self->counts[key];\n  done();\n}\n"
    new = "void f() {\n  ++counts[key];\n  prefetch();\n  table[key + 1] = (int)value;\n  done();\n}\n"
    assert offsets(tmp_path, old, new)[1] == 3


def test_the_diff_settles_a_long_run_of_equal_lines(tmp_path):
    run = "  step();\n" * 3000
    old, new = f"void f() {{\n{run}}}\n", f"void f() {{\n  first();\n{run}  last();\n}}\n"
    assert offsets(tmp_path, old, new) == [0, *range(2, 3002), 3003]


def follow(tmp_path, path, old, new, line, name):
    repository = Repository.create(tmp_path / "repository", {path: old})
    repository.write({path: new})
    tracer = tracer_of(repository, [path])
    return tracer, tracer.follow(tracer.start(Side.OLD, SourceFile(path, "/build"), line, name), name, 9)


@pytest.mark.parametrize(
    ("added", "is_code"),
    [("  trace();\n", True), ("#ifdef A\n#endif\n", True), ("  // why\n\n", False)],
)
def test_code_under_if_0_is_no_comment(tmp_path, added, is_code):
    text = "void f() {\n#if 0\n  old();\n%s#endif\n  work();\n}\n"
    _, change = follow(tmp_path, "a.c", text % "", text % added, 1, "f")
    assert [step.changes_code for step in change.steps_to(4)] == [is_code]


OVERLOADS = "int f(int a) {\n  return a + 1;\n}\nint f(long a) {\n  return a + 1;\n}\n"
FILLER = "".join(f"int v{number};\n" for number in range(9))


@pytest.mark.parametrize(
    ("new", "line"),
    [(FILLER + OVERLOADS, 13), ("int first;\n" + FILLER + OVERLOADS.replace("a) {", "a) try {"), 14)],
)
def test_overloads_with_the_same_lines_are_told_apart(tmp_path, new, line):
    old = OVERLOADS + FILLER if "try" not in new else FILLER + OVERLOADS
    _, change = follow(tmp_path, "a.cpp", old, new, old.split("\n").index("int f(long a) {") + 1, "_Z1fl")
    assert change.new.line == line


TABLE = """package a
func F() {
\t_ = []func(){
\t\tfunc() {
\t\t},
\t\tfunc() {
\t\t},
\t}
\tgo func() {
\t\twork()
\t}()
}
"""


@pytest.mark.parametrize(
    ("old", "new", "is_renamed"),
    [
        ("\t\t},\n\t}", "\t\t},\n\t\tfunc() { other() },\n\t}", True),
        ("F() {\n", 'F() {\n\tprintln("func() {}")\n', False),
        ("F() {\n", "F() {\n\tprintln(`\nfunc G() {\n}`)\n", False),
    ],
)
def test_only_closures_renumber_a_closure(tmp_path, old, new, is_renamed):
    _, change = follow(tmp_path, "a.go", TABLE, TABLE.replace(old, new), 9, "a.F.func3")
    assert bool(go_names.renaming("a.F.func3", change.old, change.new)) == is_renamed
