"""A repair never harms: what Clang applies with the repaired profile, after changes that move code around."""

import gzip
import lzma
import re
from pathlib import Path

import pytest
from support.command import run
from support.recordings import Writer
from support.repository import Repository
from support.synthetic import functions, tool
from support.workshop import PROFILING, applied, build, codes, profiled, write

import samplecheck
from samplecheck.model.summary import summarise
from samplecheck.profiles.reader import read_profile

CALLEES = (
    f"__attribute__((weak)) long {name}(long n) {{ return sink + n; }}"
    for name in ("first", "second", "third")
)
HEAD = f"extern volatile long sink;\n{' '.join(CALLEES)}\n"
LOOP = """\
    for (long i = 0; i < n; i++) {
        sum += first(i);
        if (sum & 2)
            sink = second(sum);
        sum ^= third(sink);
    }
"""
KEPT = "__attribute__((noinline)) "
WAYS = ["build", "since", "lock", "lock alone"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def repaired(old, new, way="build", *flags):
    """Leaves the new source in the folder, and the profile in `fixed`."""
    Repository.create(".", old)
    profile = profiled(old, *flags)
    if "lock" in way:
        samplecheck.lock(profile, "old")
    target = build("new", new, *flags)
    return samplecheck.repair(
        profile, [] if way == "lock alone" else target, "fixed", since="old" if way == "since" else None
    )


def reached(profile, file, *flags):
    """The statements that get samples."""
    lines = Path(file).read_text().splitlines()
    return {lines[line - 1].strip() for line in applied(profile, file, *flags)}


def function(name, *lines, before=""):
    return f"{before}long {name}(long n) {{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def statements(text):
    return {line.strip() for line in text.splitlines() if "(" in line and line.endswith(";")}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("attribute", ["", KEPT], ids=["inlined", "called"])
def test_a_loop_is_followed_into_a_helper(way, attribute):
    before, after = (
        "long work(long n) {\n    long sum = sink;\n    sink = n;\n",
        "    sink = 0;\n    return sum + 1;\n}\n",
    )
    helper = f"static {attribute}long churn(long sum, long n) {{\n{LOOP}    return sum;\n}}\n"
    new = {"a.c": f"{HEAD}{helper}{before}    sum = churn(sum, n);\n{after}"}
    result = repaired({"a.c": HEAD + before + LOOP + after}, new, way)
    assert [(one.function.name, one.helpers) for one in result.functions if one.helpers] == [
        ("work", ("churn",))
    ]
    assert statements(LOOP) | {"sink = 0;"} <= reached("fixed", "a.c")
    assert statements(LOOP).isdisjoint(reached("old.prof", "a.c"))
    assert result.dropped_samples == 0 and samplecheck.check("fixed", "new").coverage > 90


@pytest.mark.parametrize("way", WAYS)
def test_a_body_is_followed_behind_a_wrapper_that_keeps_its_name(way):
    body = f"(long n) {{\n    long sum = 1;\n{LOOP}    return sum;\n}}\n"
    wrapper = function("work", "sink++;", "long result = work_unlocked(n);", "sink--;", "return result;")
    repaired(
        {"a.c": f"{HEAD}long work{body}"}, {"a.c": f"{HEAD}{KEPT}long work_unlocked{body}{wrapper}"}, way
    )
    assert statements(LOOP) | {"long result = work_unlocked(n);"} <= reached("fixed", "a.c")


def test_without_a_build_a_mangled_helper_is_not_guessed():
    body = f"(long n) {{\n    long sum = 1;\n{LOOP}    return sum;\n}}\n"
    other = "long other(long n) {\n    return first(n) + 1;\n}\n"
    new = f"{HEAD}{other}long inner{body}long work(long n) {{\n    return inner(n);\n}}\n"
    result = repaired({"a.cpp": f"{HEAD}{other}long work{body}"}, {"a.cpp": new}, "lock alone")
    assert "inner" in result.functions[0].reason and result.dropped_samples == 0


MIX = f"static inline long mix(long n) {{\n    long sum = 0;\n{LOOP}    return sum;\n}}\n"


def caller(call, name="work"):
    return function(name, "sink = first(n);", f"long sum = {call}(n);", "sink = third(sum);", "return sum;")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("attribute", ["", KEPT], ids=["inlined", "called"])
def test_an_inlinee_keeps_its_samples_behind_a_new_wrapper(way, attribute):
    wrapper = function(
        "checked", "if (n < 0)", "return 0;", "return mix(n) + 1;", before=f"static {attribute}"
    )
    result = repaired(
        {"a.c": HEAD + MIX + caller("mix")}, {"a.c": HEAD + MIX + wrapper + caller("checked")}, way
    )
    assert statements(LOOP) <= reached("fixed", "a.c") and result.dropped_samples == 0
    assert statements(LOOP).isdisjoint(reached("old.prof", "a.c"))


def test_an_inlinee_outlives_the_wrapper_that_is_deleted():
    lines = "for (int i = 0; i < sink; i++)", "first(i);", "return mix(n) + 1;"
    wrapper = function("checked", *lines, before="static inline ")
    repaired({"a.c": HEAD + MIX + wrapper + caller("checked")}, {"a.c": HEAD + MIX + caller("mix")})
    assert statements(LOOP) <= reached("fixed", "a.c")


def test_a_call_behind_a_wrapper_stays_hot():
    slow = f"{KEPT}long slow(long n) {{\n    return n * sink;\n}}\n"
    wrapper = "static long checked(long n) {\n    return slow(n) + 1;\n}\n"
    repaired({"a.c": HEAD + slow + caller("slow")}, {"a.c": HEAD + slow + wrapper + caller("checked")})
    assert "return slow(n) + 1;" in reached("fixed", "a.c")


@pytest.mark.parametrize("way", ["since", "lock alone"])
def test_a_function_whose_hot_lines_were_replaced_does_not_turn_cold(way):
    frame = "long work(long n) {\n    long sum = 0;\n%s    return sum;\n}\n"
    other = "    do\n        sink -= n * 3;\n    while (--n > sink);\n"
    longer = LOOP + LOOP.replace("sum", "sink")
    result = repaired(
        {"a.c": HEAD + caller("first", "other") + frame % longer},
        {"a.c": HEAD + caller("first", "other") + frame % other},
        way,
    )
    assert result.dropped_samples == 0 and "rewritten" in result.functions[0].reason


@pytest.mark.parametrize("way", ["build", "since", "lock"])
def test_a_look_alike_in_another_library_keeps_its_own_profile(way):
    def unit(name):
        return f"{HEAD}long {name}(long n) {{\n    long sum = 0;\n{LOOP}{LOOP}    return sum;\n}}\n"

    files = {"pack.c": unit("pack"), "unpack.c": unit("unpack") + caller("first")}
    Repository.create(".", files)
    Path("p").write_text(re.sub(r"(?m)^unpack:.*\n(?: .*\n)*", "", profiled(files).read_text()))
    if way == "lock":
        samplecheck.lock("p", "old")
    samplecheck.repair(
        "p", build("new", {"unpack.c": files["unpack.c"]}), "fixed", since="old" if way == "since" else None
    )
    assert (
        reached("fixed", "pack.c")
        == reached("p", "pack.c")
        != set()
        == reached("fixed", "unpack.c") - reached("p", "unpack.c")
    )


def test_a_function_that_the_source_shows_to_be_renamed_needs_no_caller():
    text = f"{HEAD}long pack(long n) {{\n    long sum = 0;\n{LOOP}    return sum;\n}}\n{caller('first')}"
    repaired({"a.c": text}, {"a.c": text.replace("pack", "squeeze")}, "since")
    assert statements(LOOP) <= reached("fixed", "a.c")


def test_a_callee_s_lines_under_its_caller_move_nothing():
    early = "if (first(n)) {", "sink = 1;", "sink = 2;", "return 0;", "}"
    target = build(
        "new", {"a.c": HEAD + function("work", *early, *[""] * 6, "sink = second(n);", "return 1;")}
    )
    foreign = "".join(f" {offset}: 900\n" for offset in range(7, 12))
    Path("p").write_text(f"work:9000:10\n 1: 10 first:10\n{foreign} 12: 10 second:10\n 13: 10\n")
    samplecheck.repair("p", target, "fixed")
    assert Path("fixed").read_text() == Path("p").read_text()


@pytest.mark.parametrize("weights", [(3, 1), (1, 3)])
@pytest.mark.parametrize("lines", [1, 7])
def test_the_older_part_of_a_merged_profile_is_moved(weights, lines):
    text = f"{HEAD}long work(long n) {{\n    long sum = 0;\n{LOOP}    return sum;\n}}\n"
    later = {"a.c": text.replace("    long sum", "\n" * lines + "    long sum")}
    inputs = profiled({"a.c": text}), profiled(later, name="new")
    tool(
        "llvm-profdata-19",
        "merge",
        "--sample",
        "--text",
        *(f"--weighted-input={w},{p}" for w, p in zip(weights, inputs, strict=True)),
        "-o",
        "merged",
    )
    (work, *_) = samplecheck.check("merged", "new").functions
    assert work.status == "drifted" and "merged from two versions" in work.explanation
    samplecheck.repair("merged", "new", "fixed")
    assert reached("fixed", "a.c") == reached("new.prof", "a.c")


STATICS = f"{HEAD}static {KEPT}long scan(long n) {{\n    long sum = 0;\n{LOOP}    return sum;\n}}\n{MIX}"


@pytest.mark.parametrize("encoding", [[], ["--use-md5"]], ids=["names", "hashes"])
def test_a_new_helper_does_not_change_how_clang_looks_names_up(encoding):
    unique = "-funique-internal-linkage-names"
    user = "long run(long n) {\n    return scan(n);\n}\n"
    tool(
        "llvm-profdata-19",
        "merge",
        "--sample",
        "--extbinary",
        *encoding,
        profiled({"a.cpp": STATICS + user + caller("mix")}),
        "-o",
        "p",
    )
    wrapper = f"static {KEPT}long checked(long n) {{\n    return mix(n) + 1;\n}}\n"
    samplecheck.repair(
        "p", build("new", {"a.cpp": STATICS + user + wrapper + caller("checked")}, unique), "fixed"
    )
    before, after = (applied(one, "a.cpp", unique) for one in ("p", "fixed"))
    assert before < after and before & set(range(4, 12))


@pytest.mark.parametrize(("pack", "ending"), [(lzma.compress, ".xz"), (gzip.compress, ".gz")])
def test_the_output_is_compressed_only_if_its_name_says_so(pack, ending):
    Path("p").write_bytes(pack(profiled({"a.c": HEAD + caller("first")}).read_bytes()))
    assert samplecheck.repair("p", "old", "fixed").compression == ()
    assert applied("fixed", "a.c")
    assert samplecheck.repair("p", "old", f"fixed{ending}").compression != ()


@pytest.mark.parametrize("report", ["markdown:/dev/full", "json:/proc/version"])
def test_a_report_that_cannot_be_written_leaves_the_profile_and_its_lock(report):
    profile = profiled({"a.c": HEAD + caller("first")})
    write({"fixed": "earlier", "fixed.lock": "its lock"})
    assert run("repair", profile, "old", "-o", "fixed", "--format", report).status == 2
    assert (Path("fixed").read_text(), Path("fixed.lock").read_text()) == ("earlier", "its lock")
    assert not list(Path().glob(".samplecheck-*"))


@pytest.mark.parametrize("way", WAYS)
def test_what_is_reported_as_dropped_is_what_the_file_has_lost(way):
    old = HEAD + MIX + caller("mix")
    new = old.replace(MIX, "").replace("    long sum = mix(n);\n", "").replace("sum", "n")
    result = repaired(
        {"a.c": old + caller("first", "other")},
        {"a.c": new + caller("first", "other")},
        way,
    )
    before, after = (summarise(read_profile(one)).samples for one in ("old.prof", "fixed"))
    assert result.dropped_samples == before - after
    assert "wrong-program" not in codes(samplecheck.check("fixed", "new"))


@pytest.mark.parametrize("way", ["build", "since", "lock alone"])
def test_a_context_is_followed_behind_a_wrapper(way):
    old = {"a.c": HEAD + function("work", "long sum = 1;", *LOOP.splitlines(), "return sum;", before=KEPT)}
    old["a.c"] += caller("work", "top")
    wrapper, profile = function("work", "return inner(n) + 1;", before=KEPT), Path("old.prof")
    Repository.create(".", old)
    body = re.search(r"(?m)^work(:.*\n(?: .*\n)*)", profiled(old).read_text())[1]
    profile.write_text(f"[top]:3000:1000\n 1: 1000\n 2: 1000 work:1000\n[top:2 @ work]{body}")
    if way == "lock alone":
        samplecheck.lock(profile, "old")
    new = old["a.c"].replace("long work(", "long inner(").replace("long top(", f"{wrapper}long top(")
    target = build("new", {"a.c": new})
    samplecheck.repair(
        profile, [] if way == "lock alone" else target, "fixed", since="old" if way == "since" else None
    )
    assert statements(LOOP) <= reached("fixed", "a.c")


@pytest.mark.parametrize("way", WAYS)
def test_a_line_that_calls_another_function_keeps_its_count(way):
    frame = HEAD + function(
        "work", "if (sink & 1)", "sink = %s(n);", "else", "sink -= second(n);", "return n;"
    )
    result = repaired({"a.c": frame % "first"}, {"a.c": frame % "third"}, way)
    assert result.dropped_samples == 0 and "sink = third(n);" in reached("fixed", "a.c")


@pytest.mark.parametrize("way", ["since", "lock"])
def test_a_switch_to_a_new_look_alike_is_no_rename(way):
    def unit(name):
        return f"{HEAD}{KEPT}long {name}(long n) {{\n    long sum = 0;\n{LOOP}    return sum;\n}}\n"

    files = {"pack.c": unit("pack"), "top.c": f"{HEAD}long pack(long);\n{caller('pack')}"}
    Repository.create(".", files)
    profile = profiled(files)
    if way == "lock":
        samplecheck.lock(profile, "old")
    target = build("new", {"top.c": unit("squeeze") + caller("squeeze")})
    samplecheck.repair(profile, target, "fixed", since="old" if way == "since" else None)
    assert statements(LOOP) <= reached("fixed", "pack.c")


def test_a_small_inlinee_outlives_a_call_that_another_has_replaced():
    small = function("mix", "return n * sink;", before=KEPT.replace("noinline", "used"))
    repaired({"a.c": HEAD + small + caller("mix")}, {"a.c": HEAD + small + caller("second")})
    assert "return n * sink;" in reached("fixed", "a.c")


CYCLE = """\
#include <string>
#include <vector>
[[noreturn]] void fatal(const char *, ...);
void report(std::vector<std::string> &names, const std::string &last) {
    std::string cycle;
    for (auto it = names.begin(); it != names.end(); ++it)
        cycle.append(*it + " -> ");
    [[clang::noinline]] cycle.append(last);
    fatal(("cycle: " + cycle).c_str());
}
"""


def test_calls_that_the_debug_information_leaves_out_do_not_make_a_profile_seem_merged():
    write({"a.cpp": CYCLE})
    tool("clang++-22", *PROFILING, "-shared", "-fPIC", "a.cpp", "-o", "app")
    counts = {address: 100 for function in functions(Path("app")) for address, *_ in function.code}
    recording = Writer()
    recording.run(Path("app").resolve(), counts)
    recording.save("perf.data")
    samplecheck.convert("perf.data", "app", "profile")
    assert {one.status for one in samplecheck.check("profile", "app", lock=False).functions} == {"fresh"}
