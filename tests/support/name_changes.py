"""Changes that may give a function another linkage name, and what `diff` can know of each.

The function is `work`, on the line that ends in `// @`. The oracle tests ask the compilers about each change.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from support.command import run
from support.fixtures import CALC
from support.repository import Repository

from samplecheck.api.locking import LockedSource, save_lock
from samplecheck.files.load import load_baseline
from samplecheck.gate.earlier import read_whole_baseline
from samplecheck.model.names.languages import NATIVE
from samplecheck.profiles.reader import read_profile
from samplecheck.results.lock import Lock, LockedFile

# The name stays or goes, and `diff` either knows that or is in doubt.
STAYS, GOES, MAY_STAY, MAY_GO = ("matched", True), ("lost", False), ("doubt", True), ("doubt", False)
BODY = " { // @\n  return 1;\n}\n"
UNIQUE = ".__uniq.1"
HASH = "17h0123456789abcdefE"
MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[features]\nfast = []\n'


class Case(NamedTuple):
    name: str
    files: dict[str, str]
    edit: dict[str, str]
    """Replacements in every file and every path."""
    answer: tuple[str, bool]

    def __str__(self):
        return " ".join(" ".join(f"{old} to {new}" for old, new in self.edit.items()).split())

    def edited(self):
        pattern = re.compile("|".join(map(re.escape, self.edit)))

        def replaced(text):
            return pattern.sub(lambda found: self.edit[found[0]], text)

        new = {replaced(path): replaced(text) for path, text in self.files.items()}
        assert new != self.files
        return dict.fromkeys(self.files) | new


def cpp(name, head, edit, answer, above="", below="", header="", file="a.cpp"):
    text = f'#include "mid.h"\n{above}\n{head}{BODY}{below}\n'
    middle = '#include "base.h"\n' + ("typedef base_t count_t;\n" if "base_t" in header else "")
    return Case(name, {file: text, "mid.h": middle, "base.h": f"{header}\n"}, edit, answer)


def c(name, head, edit, answer, **more):
    return cpp(name, head, edit, answer, file="a.c", **more)


def rust(name, head, edit, answer, above="", below="", call="inner::work(1);"):
    files = {
        "Cargo.toml": MANIFEST,
        "src/main.rs": f"mod inner;\nfn main() {{ {call} }}\n",
        "src/inner.rs": f"{above}\n{head}{BODY}{below}\n",
    }
    return Case(name, files, edit, answer)


LONG, USE = "long work(long n)", "long top(long n) { return work(n); }"
OTHER = "static long other(long n) { return n; }\nlong top(long n) { return other(n) + work(n); }"
TEMPLATE = "template <class T> long work(T n)"
LAMBDA = "long top(long n) {\n  n++;\n  auto work = [](long)"
FREE, FN = f"_ZN3app5inner4work{HASH}", "pub fn work(n: u64) -> u64"
CASES = [
    # The head.
    cpp("_Z4workl", LONG, {"(long n": "(signed long int m"}, STAYS),
    cpp("_Z4workj", "long work(unsigned n)", {"unsigned": "const unsigned int"}, STAYS),
    cpp("_Z4workl", LONG, {"long work": "[[gnu::hot]] int work"}, STAYS),
    cpp("_Z4workl", LONG, {"(long n": "(long long n"}, GOES),
    cpp("_Z4workc", "long work(char n)", {"char": "signed char"}, GOES),
    cpp("_Z4workPPc", "long work(char **p)", {"**": "*const *"}, GOES),
    cpp("_Z4workil", "long work(int a = {}, long n = 0)", {"long n": "short n"}, GOES),
    cpp("_Z4workbl", "long work(bool a = 1 < 2, long n = 0)", {"long n": "short n"}, MAY_GO),
    cpp("_Z4workl", LONG, {"(long n": "(word n"}, MAY_STAY, header="typedef long word;"),
    cpp("_Z4workPFvilE", "long work(void (*f)(int, long))", {"int, long": "long, int"}, MAY_GO),
    cpp("_Z4workPA2_i", "long work(int v[][2])", {"[2]": "[3]"}, MAY_GO),
    cpp("_ZNR1S4workEv", "long S::work() &", {"() &": "() &&"}, GOES, header="struct S { long work() &; };"),
    cpp(
        "_ZN1SltEl",
        "long S::operator<(long n)",
        {"r<": "r>"},
        MAY_GO,
        header="struct S { long operator<(long); };",
    ),
    cpp(
        "_Z4workl",
        LONG,
        {"long work": "Text work"},
        MAY_GO,
        header='struct [[gnu::abi_tag("x")]] Text { Text(int); };',
    ),
    cpp("_Z4workB2v1l", f'[[gnu::abi_tag("v1")]]\n// Hot.\n{LONG}', {"v1": "v2"}, MAY_GO),
    cpp("_Z4workl", LONG, {"long work": 'extern "C" long work'}, MAY_GO),
    cpp("_Z4workl", LONG, {"long work": "static long work"}, GOES, below=USE),
    cpp(
        "_ZL4workl",
        f"static {LONG}",
        {"static long work(long n)": LONG},
        MAY_STAY,
        above="static long work(long);",
        below=USE,
    ),
    c("get_a", "GET(a)", {"GET(a)": "GET(b)"}, MAY_GO, header="#define GET(x) long get_##x(void)"),
    c("get_a", "GET(a)", {"get_#": "fetch_#"}, MAY_GO, header="#define GET(x) long get_##x(void)"),
    cpp(
        "_ZN1ScvlEv",
        "S::operator long()",
        {"r long": "r int"},
        MAY_GO,
        header="struct S { operator long(); };",
    ),
    c("get_a", "long GET(a)(int n)", {"int n": "long n"}, STAYS, header="#define GET(x) get_##x"),
    Case(
        "work1",
        {
            "a.c": '#define NAME work1\n#include "k.h"\n#undef NAME\n'
            '#define NAME work2\n#include "k.h"\n// More.\n',
            "k.h": "long NAME(long n)" + BODY,
        },
        {"// More.": '#undef NAME\n#define NAME work3\n#include "k.h"'},
        STAYS,
    ),
    # What its words mean.
    cpp("_Z4workl", "long work(word n)", {"= long": "= int"}, MAY_GO, header="using word = long;"),
    cpp("_Z4workl", "long work(count_t n)", {"f long": "f int"}, MAY_GO, header="typedef long base_t;"),
    cpp(
        "_Z4workl",
        "long work(WORD n)",
        {"E long": "E int"},
        MAY_GO,
        header="#define WORD \\\n  WIDE\n#define WIDE long",
    ),
    cpp(
        "_Z4workl",
        "long work(word n)",
        {"BIG 1": "BIG 0"},
        MAY_GO,
        header="#define BIG 1",
        above="#if BIG\ntypedef long word;\n#else\ntypedef int word;\n#endif",
    ),
    cpp(
        "_Z4workP1A",
        "long work(Ref r)",
        {"struct A": "struct B"},
        MAY_GO,
        header="typedef struct A { int a; } *Ref;",
    ),
    cpp(
        "_Z4workP3Row",
        "long work(Row *r)",
        {"struct Row {};": "inline namespace v2 { struct Row {}; }"},
        MAY_GO,
        header="struct Row {};",
    ),
    cpp("_Z4workP3Row", "long work(Row *r)", {"Row {}": "Row { int a; }"}, STAYS, header="struct Row {};"),
    cpp(
        "_Z4workPN1a1TE",
        "long work(T *t)",
        {"a::T": "b::T"},
        MAY_GO,
        header="namespace a { struct T; }\nnamespace b { struct T; }\nusing a::T;",
    ),
    cpp(
        "_Z4workPN1a1TE",
        "long work(T *t)",
        {"namespace a;": "namespace b;"},
        MAY_GO,
        header="namespace a { struct T; }\nnamespace b { struct T; }",
        above="using namespace a;",
    ),
    cpp(
        "_Z4workP3BoxIiE",
        "long work(Box<> *b)",
        {"= int": "= long"},
        MAY_GO,
        header="template <class T = int> struct Box;",
    ),
    cpp(
        "_Z4workP3BoxILi4EE",
        "long work(Box<size> *b)",
        {"= 4": "= 8"},
        MAY_GO,
        header="template <int N> struct Box;\nconstexpr int size = 4;",
    ),
    cpp(
        "_Z4workP3BoxILi0EE",
        "long work(Box<fast> *b)",
        {"{ fast": "{ slow, fast"},
        MAY_GO,
        header="template <int N> struct Box;\nenum { fast };",
    ),
    cpp("_Z4workl", LONG, {"= int": "= char"}, STAYS, header="using unused = int;"),
    c("work", "long work(word n)", {"f long": "f int"}, STAYS, header="typedef long word;"),
    c("work", LONG, {"// Free.": "#define work lib_work"}, MAY_GO, header="// Free."),
    c("work", LONG, {"(long);": '(long) __asm__("work2");'}, MAY_GO, header="long work(long);"),
    c(
        "work",
        LONG,
        {"(long);": "(long) LABEL(work2);"},
        MAY_GO,
        header="#define LABEL(x) __asm__(#x)\nlong work(long);",
    ),
    cpp("work", LONG, {'extern "C" {': 'extern "C++" {'}, MAY_GO, header='extern "C" {\nlong work(long);\n}'),
    cpp("work", f"API {LONG}", {'API extern "C"': "API"}, MAY_GO, header='#define API extern "C"'),
    cpp(
        "_Z4workl",
        "long work(decltype(size) n)",
        {"long size": "int size"},
        MAY_GO,
        header="extern long size;",
    ),
    cpp(
        "_Z4workP3BoxILi4EE",
        "long work(Box<fast> *b)",
        {"{ fast": "{ slow, fast"},
        STAYS,
        header="template <int N> struct Box;\nenum { fast = 4 };",
    ),
    # Its scopes.
    cpp(
        "_ZN1S4workEv", "long S::work()", {"S ": "T ", "S:": "T:"}, GOES, header="struct S { long work(); };"
    ),
    cpp(
        "_ZN1S4workEv",
        "long S::work()",
        {"S::": "T::", "// More.": "using T = S;"},
        MAY_STAY,
        header="struct S { long work(); };\n// More.",
    ),
    cpp(
        "_ZN1a1S4workEv",
        "long a::S::work()",
        {"a {": "a { inline namespace v1 {", "}; }": "}; } }"},
        MAY_GO,
        header="namespace a { struct S { long work(); }; }",
    ),
    cpp(
        "_ZN2v14workEl",
        LONG,
        {"v1": "v2"},
        MAY_GO,
        header="#define OPEN namespace v1 {",
        above="OPEN\nint a;",
        below="}",
    ),
    cpp(
        "_ZN2v14workEl",
        LONG,
        {"v1": "v2"},
        MAY_GO,
        header="#define ABI v1",
        above="namespace ABI {",
        below="}",
    ),
    cpp(
        "_ZN2v14workEl",
        LONG,
        {"namespace v1 { //": "OPEN //"},
        MAY_STAY,
        header="#define OPEN namespace v1 {",
        above="namespace v1 { //\nint a;",
        below="}",
    ),
    cpp(
        "_ZN1a4workEl",
        LONG,
        {"namespace a": "namespace b"},
        MAY_GO,
        header="#define LOOP for (;;) {",
        above="namespace a {\nvoid spin() { LOOP } }",
        below="}",
    ),
    cpp("_ZN1a4workEl", LONG, {"namespace a": "namespace b"}, GOES, above="namespace a <%", below="%>"),
    cpp(
        "_Z4workl",
        LONG,
        {"// Open.": "namespace {", "// Close.": "}"},
        GOES,
        above="// Open.",
        below=f"// Close.\n{USE}",
    ),
    cpp(
        "_Z4workPN2v13RowE",
        "long work(Row *r)",
        {"ABI v1": "ABI v2"},
        MAY_GO,
        header="#define ABI v1\ninline namespace ABI { struct Row {}; }",
    ),
    cpp(
        "_Z4workPN2v13RowE",
        "long work(Row *r)",
        {"v1": "v2"},
        MAY_GO,
        header="#define OPEN inline namespace v1 {\nOPEN\nint a;\nstruct Row {};\n}",
    ),
    cpp(
        "_Z4workPSt4Text",
        "long work(Text *t)",
        {"(Text": "(std::Text"},
        STAYS,
        header="namespace std { struct Text; }",
        above="using namespace std;",
    ),
    Case(
        "_Z4workl",
        {"a.cpp": '// Open.\n#include "k.h"\n// Close.\n', "k.h": LONG + BODY},
        {"// Open.": "namespace a {", "// Close.": "}"},
        MAY_GO,
    ),
    # The conditions around it.
    Case(
        "work", {"a.c": '#include "k.h"\nint a;\n', "k.h": LONG + BODY}, {"#include": "// #include"}, MAY_GO
    ),
    c("work", LONG, {"// Open.": "#if 0", "// Close.": "#endif"}, GOES, above="// Open.", below="// Close."),
    c(
        "work",
        LONG,
        {"// Open.": "#ifdef OLD", "// Close.": "#endif"},
        MAY_GO,
        above="// Open.",
        below="// Close.",
    ),
    c("work", LONG, {"FAST 1": "FAST 0"}, MAY_GO, header="#define FAST 1", above="#if FAST", below="#endif"),
    c("work", LONG, {"#if A": "#if !A"}, MAY_GO, above="#if A\n#else", below="#endif"),
    c("work", LONG, {"OLD_H": "NEW_H"}, STAYS, above="#ifndef OLD_H\n#define OLD_H", below="#endif"),
    # The instances that its callers ask for.
    cpp(
        "_Z4workIlElT_",
        TEMPLATE,
        {"top(long n)": "top(int n)"},
        MAY_GO,
        below="long top(long n) {\n  return work(n);\n}",
    ),
    cpp("_Z4workIlElT_", TEMPLATE, {"work(n)": "work(1.0 * n)"}, MAY_GO, below=USE),
    cpp(
        "_Z4workIlElT_",
        TEMPLATE,
        {"long size": "int size"},
        MAY_GO,
        header="struct S { long size; };",
        below="long top(S s) { return work(s.size); }",
    ),
    cpp(
        "_Z4workIiEll",
        "template <class T> long work(long n)",
        {"= int": "= char"},
        MAY_GO,
        header="template <class T = int> long work(long);",
        below=USE,
    ),
    cpp(
        "_Z4workIlElT_",
        TEMPLATE,
        {"// More.": "long more() { return work(1); }"},
        STAYS,
        below=f"{USE}\n// More.",
    ),
    cpp(
        "_ZN3BoxIiE4workEv",
        "long work()",
        {"Box<int>": "Box<char>"},
        MAY_GO,
        above="template <class T> struct Box {",
        below="};\nlong top() {\n  Box<int> box;\n  return box.work();\n}",
    ),
    cpp("_ZZ3toplENK3$_0clEl", LAMBDA, {"n++;": "[&] { n++; }();"}, MAY_GO, below=";\n  return work(n);\n}"),
    cpp("_ZZ3toplENK3$_0clEl", LAMBDA, {"n++;": "n--;"}, STAYS, below=";\n  return work(n);\n}"),
    cpp(
        "_Z4workILi4EElv",
        "template <int N> long work()",
        {"SIZE 4": "SIZE 8"},
        MAY_GO,
        header="#define SIZE 4",
        below="long top() { return work<SIZE>(); }",
    ),
    # `static`, with unique names and without.
    c("work", LONG, {"long work": "static long work"}, STAYS, below=OTHER),
    c("work", LONG, {"long work": "static long work"}, MAY_STAY, below=USE),
    c(f"_ZL4workl{UNIQUE}", f"static {LONG}", {"static ": ""}, GOES, below=USE),
    c(
        f"_ZL4workl{UNIQUE}",
        f"LOCAL {LONG}",
        {"LOCAL static": "LOCAL"},
        MAY_GO,
        header="#define LOCAL static",
        below=USE,
    ),
    c(f"_ZL4workl{UNIQUE}", f"static {LONG}", {"a.c": "b.c"}, GOES, below=USE),
    Case(
        f"_ZL4workl{UNIQUE}",
        {"a.c": f'#include "k.h"\n{USE}\n', "k.h": f"static {LONG}{BODY}"},
        {"a.c": "b.c"},
        MAY_GO,
    ),
    Case(
        f"_ZL4workl{UNIQUE}",
        {"a.c": f'#include "k.h"\n{USE}\n', "k.h": f"static {LONG}{BODY}"},
        {"k.h": "l.h"},
        STAYS,
    ),
    # Rust.
    rust(FREE, FN, {'"2021"\n': '"2021"\ndescription = "Work"\n'}, STAYS),
    rust(FREE, FN, {"fast = []": 'fast = []\ndefault = ["fast"]'}, MAY_GO),
    rust(FREE, FN, {"[features]": "[profile.dev]\npanic = 'abort'\n[features]"}, MAY_GO),
    rust(
        FREE,
        "pub fn work(n: Option<Error>) -> u64",
        {"fmt::": "io::"},
        MAY_GO,
        above="use std::{fmt::Error, mem};",
        call="inner::work(None);",
    ),
    rust(FREE, FN, {"inner": "core2"}, MAY_GO),
    rust(FREE, FN, {"(n:": "(_count:", "pub ": "pub(crate) "}, STAYS),
    rust(FREE, FN, {"n: u64": "n: u32"}, MAY_GO),
    rust(FREE, FN, {"pub fn": "#[no_mangle]\npub fn"}, MAY_GO),
    rust(FREE, FN, {"pub fn": "#[cfg(unix)]\npub fn"}, MAY_STAY),
    rust(FREE, "pub fn work(n: Word) -> u64", {"= u64": "= u32"}, MAY_GO, above="type Word = u64;"),
    rust(
        f"_ZN3app5inner1S4work{HASH}",
        FN,
        {"// More.": "impl S {}"},
        MAY_GO,
        above="pub struct S;\n// More.\nimpl S {",
        below="}",
        call="inner::S::work(1);",
    ),
    rust(FREE, FN, {"// More.": "struct S;\nimpl S {}"}, STAYS, above="// More."),
]


def predicted(case, is_locked=False):
    """What `diff` says of the function, with a baseline in which all its samples match."""
    profile = {case.name: "// @", "other": "static long other"}
    places = {
        name: (path, text[: text.index(mark)].count("\n") + 1)
        for name, mark in profile.items()
        for path, text in case.files.items()
        if mark in text
    }
    repository = Repository.create(".", case.files)
    write_inputs({name: (*place, [0]) for name, place in places.items()})
    if is_locked:
        write_lock()
    repository.commit(case.edited())
    done = run("diff", "--format=json", "p.prof") if is_locked else diff()
    [found] = [one for one in done.json["functions"] if one["name"] == case.name]
    return "doubt" if "in_doubt" in found else "matched" if found["samples"]["matched"] else "lost"


def diff(*options):
    return run("diff", "--baseline=base.json", "--since=old", "--format=json", *options, "p.prof")


def write_inputs(functions):
    """A profile and its baseline. Takes each function's file, line and offsets, which get a sample each."""
    report = json.loads((CALC.folder / "baseline-v1.json").read_text())
    pattern = report["functions"][0]

    def tallies(count):
        tally = dict.fromkeys(pattern["samples"], 0) | {"total": count, "matched": count}
        return {"samples": tally, "records": tally}

    report["functions"] = [
        pattern
        | tallies(len(offsets))
        | {"name": name, "file": file, "line": line, "status": "fresh"}
        | {"lost_samples": 0, "shifts": []}
        for name, (file, line, offsets) in functions.items()
    ]
    report["summary"] |= tallies(sum(len(offsets) for _, _, offsets in functions.values()))
    Path("p.prof").write_text(
        "".join(
            f"{name}:{len(offsets)}:0\n" + "".join(f" {offset}: 1\n" for offset in offsets)
            for name, (_, _, offsets) in functions.items()
        )
    )
    report["profile"]["digest"] = read_profile("p.prof").digest
    Path("base.json").write_text(json.dumps(report))


def write_lock():
    """For the same inputs, from the work tree."""
    baseline, check = read_whole_baseline(*load_baseline("base.json"))
    root = str(Path.cwd())
    lock = Lock("p.prof.lock", baseline.profile_digest, "", (), tuple(check.functions), {})
    units = {str(path): LockedFile("", "any") for path in Path().glob("*.c*")}
    source = LockedSource.of_a_prediction(check.functions, replace(lock, files=units), NATIVE, root)
    save_lock(replace(lock, files=source.files()))
