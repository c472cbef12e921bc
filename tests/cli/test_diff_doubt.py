"""`diff` is certain only of what it has understood."""

import json
import random
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC
from support.name_changes import CASES, diff, predicted, write_inputs, write_lock
from support.repository import Repository

WORK = "long work(long n) {\n  n += f(n);\n  n ^= g(n);\n  return n;\n}\n"


def counts(old, new, functions):
    """The samples that match, are lost and are in doubt."""
    Repository.create(".", old).commit(new)
    write_inputs(functions)
    summary = diff().json["summary"]
    tally, doubt = summary["samples"], summary["in_doubt"]["samples"]
    return tally["matched"] - doubt, tally["total"] - tally["matched"], doubt


@pytest.mark.parametrize("case", CASES, ids=str)
def test_what_makes_a_name(case):
    assert predicted(case) == case.answer[0]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_lock_knows_as_much_without_the_older_text(case):
    assert predicted(case, is_locked=True) == case.answer[0]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("n += f(n);", "n -= f(n);", (4, 0, 0)),
        ("n += f(n);", "n += n && f(n);", (3, 0, 1)),
        ("x + 1", "x + 2", (4, 0, 0)),
        ("x + 1", "x ? h(x) : 1", (3, 0, 1)),
        ("#define g(x) x + 1\n", "#if !defined(g)\n#define g(x) x + 1\n#endif\n", (4, 0, 0)),
        ("FAST 1", "FAST 0", (3, 0, 1)),
        ("#if FAST", "#if SLOW", (3, 0, 1)),
        ("#if FAST", "#line 90\n#if FAST", (0, 0, 4)),
    ],
)
def test_an_edit_that_moves_no_line(old, new, expected):
    text = (
        "#define FAST 1\n#define g(x) x + 1\nlong work(long n) {\n  n += f(n);\n  n ^= g(n);\n"
        "#if FAST\n  n++;\n#endif\n  return n;\n}\n"
    )
    work = {"work": ("a.c", 3, [1, 1.2, 2, 4])}
    assert counts({"a.c": text}, {"a.c": text.replace(old, new)}, work) == expected


@pytest.mark.parametrize("edited", ["one.inc", "inner.inc"])
def test_a_file_that_a_function_includes_among_others_or_through_another(edited):
    files = {"one.inc": "\n" * 20 + "n++;\n", "two.inc": '#include "inner.inc"\n', "inner.inc": "n--;\n"}
    files["a.c"] = 'long work(long n) {\n#include "one.inc"\n#include "two.inc"\n}\n'
    assert counts(files, {edited: "\n" + files[edited]}, {"work": ("a.c", 1, [20])}) == (0, 0, 1)


@pytest.mark.parametrize(("other", "expected"), [("", (0, 0, 1)), ("std::deque<int> more;\n", (1, 0, 0))])
def test_an_instance_of_a_library_that_nothing_may_ask_for_any_more(other, expected):
    text = f"std::deque<int> queue;\n{other}{WORK}"
    functions = {"_ZNSt5dequeIiSaIiEE5clearEv": ("/usr/include/deque", 9, [1]), "work": ("a.cpp", 0, [])}
    assert counts({"a.cpp": text}, {"a.cpp": text.replace("int", "long", 1)}, functions) == expected


def test_lines_that_a_changed_file_gives_to_another():
    old = {"a.c": f'#line 1 "a.y"\n{WORK}', "a.y": WORK}
    new = {"a.c": old["a.c"].replace("{\n", "{\n\n")}
    assert counts(old, new, {"work": ("a.y", 1, [1])}) == (0, 0, 1)


@pytest.mark.parametrize(("linkage", "expected"), [("static ", (0, 0, 1)), ("", (1, 0, 0))])
def test_the_second_of_two_functions_that_share_a_name(linkage, expected):
    text = linkage + WORK
    new = {"b.c": text.replace("{\n", "{\n\n")}
    assert counts({"a.c": text, "b.c": text}, new, {"work": ("a.c", 1, [1])}) == expected


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("    char next = peek(p);", "\n    char next = peek(p);", 2),
        ("parse_product", "parse_term", 2),
        ("int rounds =", "long rounds =", 0),
    ],
)
def test_a_caller_that_the_baseline_leaves_out(old, new, status):
    text = (CALC.source("original") / "calc.c").read_text()
    run("--format=json:base.json", "--include=peek", CALC.profile, CALC.build("profiled"))
    Repository.create(".", {"calc.c": text}).write({"calc.c": text.replace(old, new)})
    done = run("diff", "--baseline=base.json", "--since=old", "--max-drop=2", CALC.profile)
    assert done.status == status


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("return n", "return -n", 0), ("{\n", "{\n\n", 2), ("long work", "static long work", 2)],
)
def test_doubt_of_the_baseline_cancels_only_where_the_change_leaves_it_alone(old, new, status):
    Repository.create(".", {"a.c": WORK, "b.c": WORK.replace("work", "rest")}).write(
        {"a.c": WORK.replace(old, new)}
    )
    write_inputs({"work": ("a.c", 1, [1, 2]), "rest": ("b.c", 1, [0, 1, 2, 3])})
    report = json.loads(Path("base.json").read_text())
    for part in report["summary"], report["functions"][0]:
        for metric in "samples", "records":
            part[metric] |= {"matched": part[metric]["matched"] - 2, "unjudged": 2}
        part["in_doubt"] = {"samples": 2, "records": 2, "caused": 2}
    Path("base.json").write_text(json.dumps(report))
    assert diff("--max-drop=2").status == status


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("n += f(n);", "n -= f(n);", None),
        ("#define OTHER 1", "#define OTHER 2", None),
        ("n ^= g(n);", "n ^= g(n + 1);", "the macro `inner`"),
        ("x ? h(x) : 1", "x ? h(x) : h(1)", "the macro `inner`"),
        ("FAST 2", "FAST 0", "a condition of the preprocessor"),
        ("n += f(n);", "n += n && f(n);", "an edit changes the branches"),
    ],
)
def test_doubt_of_the_base_counts_only_on_the_lines_that_the_change_touches(old, new, reason):
    text = (
        "#define OTHER 1\n#define FAST 1\n#define inner(x) x + 1\n#define g(x) inner(x)\n"
        "long work(long n) {\n  n += f(n);\n  n ^= g(n);\n#if FAST\n  n++;\n#endif\n  return n;\n}\n"
    )
    repository = Repository.create(".", {"a.c": text})
    write_inputs({"work": ("a.c", 5, [1.2, 2, 4, 6])})
    write_lock()
    text = text.replace("x + 1", "x ? h(x) : 1").replace("FAST 1", "FAST 2")
    repository.commit({"a.c": text})
    repository.write({"a.c": text.replace(old, new)})
    done = run("diff", "--since=HEAD", "--max-drop=2", "p.prof")
    said = " ".join(done.out.split())
    assert done.status == (2 if reason else 0)
    assert not reason or all(words in said for words in ("up to 25.0 points", reason, "most in doubt: work"))


@pytest.mark.parametrize(
    ("old", "new", "remedy", "offer"),
    [
        ("{\n", "{\n\n", "have the build run `samplecheck repair`", "A repair would recover about 100.0%"),
        (
            "long work(long n) {",
            "long inner(long n) {",
            "with a build of the change as its target",
            "A repair with a build would recover up to 100.0%",
        ),
        ("  n += f(n);\n  n ^= g(n);\n", "", "collect a new profile after the merge", None),
    ],
)
def test_a_remedy_names_the_kind_of_repair_that_works(old, new, remedy, offer):
    repository = Repository.create(".", {"a.cpp": WORK})
    write_inputs({"_Z4workl": ("a.cpp", 1, [1, 2])})
    write_lock()
    wrapper = "long work(long n) {\n  return inner(n);\n}\n" * ("inner" in new)
    repository.write({"a.cpp": WORK.replace(old, new) + wrapper})
    found = run("diff", "--max-drop=2", "--format=json", "p.prof").json
    assert all(remedy in one["remedy"] for one in (found["reasons"][0], found["diagnostics"][0]))
    said = run("diff", "p.prof").out
    assert offer in said if offer else "A repair" not in said


# Each is valid C++ in a function's body, given the macros above the function.
CONFUSIONS = [
    "#if A\n  if (a) {\n#else\n  if (b) { {\n#endif\n#if !A\n}\n#endif\n}",
    "#ifdef NEVER\n}\n#endif",
    "#if (0)\n}\nlong other() {\n#endif",
    "OPEN\n}",
    "{\nCLOSE",
    "if (a) <%\n}",
    "if (a) {\n%>",
    "%:if 0\n}\n%:endif",
    "// text \\\n}",
    "/\\\n* }\n*/",
    "/* text *\\\n/",
    'puts("a\\\n}");',
    'puts(R"x(\n}\n)" /*\n)x");',
    "n += 1'0 + '}' + 1'0; /* ' */",
    "n += 1'000; puts(\"' /*\");",
    '#if 0\ndon"t /*\n#endif',
    "#define END \\\n}",
    "#i\\\nf 0\n}\n#endif",
]


@pytest.mark.parametrize("seed", range(40))
def test_confusing_the_reader_never_turns_a_failure_into_a_pass(seed):
    rng = random.Random(seed)
    hot = [f"  n += step{number}(n);" for number in range(6)]
    body = [*hot]
    for confusion in (CONFUSIONS[seed % len(CONFUSIONS)], *rng.sample(CONFUSIONS, rng.randrange(3))):
        body.insert(rng.randrange(4), confusion)
    text = "\n".join(["#define OPEN {", "#define CLOSE }", "long work(long n) {", *body, "}", ""])
    offsets = [text.split("\n").index(line) - 2 for line in hot]
    # Either edit displaces half of the samples or more.
    edited = rng.choice([text.replace(hot[3], f"  n++;\n{hot[3]}"), text.replace(f"{hot[2]}\n", "")])
    Repository.create(".", {"a.cpp": text}).write({"a.cpp": edited})
    write_inputs({"_Z4workl": ("a.cpp", 3, offsets)})
    done = diff("--min-coverage=60")
    assert done.json["verdict"] != "pass", Path("a.cpp").read_text()
