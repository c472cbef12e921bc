"""The life of a lock with each real toolchain, in a folder that has no repository."""

import os
import shutil
from pathlib import Path

import pytest
from oracles.golang import subjects
from support.synthetic import gcc_profile, llvm_profile, tool
from support.workshop import PROFILING, applied, build, profiled, write

import samplecheck
from samplecheck.errors import SamplecheckError

C = """\
volatile long sink;
__attribute__((noinline)) long work(long n) {
    long sum = 0;
    for (long i = 0; i < n; i++) {
        sum += i * sink;
        sum ^= i / (sink + 3);
        sink = sum % 7;
    }
    return sum;
}
int main(int argc, char **argv) {
    return work(argc);
}
"""
RUST = """\
#[inline(never)]
fn work(n: u64) -> u64 {
    let mut sum = 0u64;
    let mut i = 0;
    while i < n {
        sum += i * std::hint::black_box(n);
        sum ^= i / (std::hint::black_box(n) | 3);
        i += 1;
    }
    sum
}
#[no_mangle]
pub extern "C" fn entry(n: u64) -> u64 {
    work(n) + 1
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compiler(*command):
    return lambda file: tool(*command, file, "-o", "app", env=os.environ | {"RUSTC_BOOTSTRAP": "1"})


def swapped(text):
    lines = text.splitlines(keepends=True)
    at = next(index for index, line in enumerate(lines) if "sum +=" in line)
    lines[at : at + 2] = lines[at + 1], lines[at]
    return "".join(lines)


def assert_life_cycle(profile, edit, rebuild):
    assert samplecheck.lock(profile, rebuild()).samples_in_source > 0
    assert samplecheck.check(profile, rebuild()).coverage == samplecheck.diff(profile).coverage == 100
    old = shutil.copy(rebuild(), "old-build")
    edit()
    with pytest.raises(SamplecheckError, match="not the source of the build"):
        samplecheck.lock(profile, old)
    new, predicted = rebuild(), samplecheck.diff(profile)
    assert predicted.coverage < 95
    assert samplecheck.check(profile, new).coverage == pytest.approx(predicted.coverage, abs=1)
    assert samplecheck.repair(profile, [], "repaired").after.lost == 0
    assert samplecheck.check("repaired", new).coverage == samplecheck.diff("repaired").coverage == 100


@pytest.mark.parametrize(
    ("compile", "collect", "file", "text"),
    [
        (compiler("clang-19", *PROFILING), llvm_profile, "app.c", C),
        (compiler("clang-22", *PROFILING, "-xc++", "-gdwarf-4"), llvm_profile, "app.cpp", C),
        (compiler("gcc", "-O2", "-gdwarf-4", "-no-pie"), gcc_profile, "app.c", C),
        (
            compiler("rustc", "-O", "-Cdebuginfo=1", "-Zdebug-info-for-profiling", "--crate-type=cdylib"),
            llvm_profile,
            "app.rs",
            RUST,
        ),
    ],
    ids=["clang", "clang++ without checksums", "gcc", "rustc"],
)
def test_lock_predict_check_and_repair(compile, collect, file, text):
    def rebuild():
        compile(file)
        return Path("app")

    write({file: text})
    profile = collect(rebuild(), Path("profile"))
    if file == "app.rs":  # without the standard library's own code
        records = profile.read_text().replace("\n ", "\0 ").splitlines()
        own = [
            one
            for one in records
            if one.startswith(("entry", "_ZN3app", "_R")) and "3app" in one.split(":")[0]
        ]
        profile.write_text("\n".join(own).replace("\0", "\n") + "\n")
    later = text.replace("        sum +=", "        /* One. */\n        /* Two. */\n        sum +=")
    assert_life_cycle(profile, lambda: write({file: swapped(later)}), rebuild)


def test_go(tmp_path, monkeypatch):
    subject = subjects.ledger(tmp_path)
    monkeypatch.chdir(subject.source)
    main = Path("main.go")

    def edit():
        heads = main.read_text().splitlines(keepends=True)
        main.write_text(
            "".join(
                line + "\t// Later.\n" * (line.startswith("func ") and line.endswith("{\n")) for line in heads
            )
        )

    program = subject.build("-trimpath")[0]
    samplecheck.lock(subject.profile, program)
    fresh = samplecheck.check(subject.profile, program).coverage
    edit()
    with pytest.raises(SamplecheckError, match="not the source of the build"):
        samplecheck.lock(subject.profile, program)
    new, predicted = subject.build("-trimpath")[0], samplecheck.diff(subject.profile)
    assert predicted.coverage < 70 < 98 <= fresh
    assert samplecheck.check(subject.profile, new).coverage == pytest.approx(predicted.coverage, abs=1)
    samplecheck.repair(subject.profile, [], "repaired.pgo")
    assert samplecheck.check("repaired.pgo", new, lock=False).coverage >= fresh - 1


def test_the_compiler_applies_a_repair_from_the_source_to_the_same_statements():
    profile = profiled({"app.c": C})
    samplecheck.lock(profile, "old")
    before = {C.splitlines()[line - 1] for line in applied(profile, "app.c")}
    write({"app.c": (later := swapped(C).replace("    long sum", "\n\n\n    long sum"))})
    samplecheck.repair(profile, [], "repaired")
    stale, repaired = (
        {later.splitlines()[line - 1] for line in applied(one, "app.c")} for one in (profile, "repaired")
    )
    assert repaired == before != stale


def test_a_line_under_a_condition_needs_the_word_of_the_build():
    line = "        sum ^= i / (sink + 3);\n"
    files = {"app.c": C.replace(line, f"#ifndef PLAIN\n{line}#endif\n")}
    profile = profiled(files)
    samplecheck.lock(profile, "old")
    assert samplecheck.check(profile, build("same", files)).coverage == 100
    assert samplecheck.check(profile, build("plain", files, "-DPLAIN")).coverage < 95


def test_a_line_that_the_optimiser_removes_is_matched():
    files = {"app.c": C.replace("sum ^= i / (sink + 3);", "long unused = i / (n + 3);")}
    profile, release = profiled(files, "-O0"), build("release", files)
    assert samplecheck.check(profile, release).coverage < 100
    samplecheck.lock(profile, "old")
    assert samplecheck.check(profile, release).coverage == 100
    assert samplecheck.check(profile, build("upgraded", files, compiler="clang-22")).coverage < 100


ALLOCATOR = """\
volatile long sink;
static long scale(long n) {
    return n * sink;
}
long (*volatile hook)(long) = scale;
int main(int argc, char **argv) {
    for (long i = 0; i < 1000; i++)
        sink += hook(i);
    return 0;
}
"""


def test_a_rename_that_only_a_build_can_spell_is_kept_for_that_build():
    compile = compiler("clang++-19", "-O2", *PROFILING, "-funique-internal-linkage-names")
    write({"a.cpp": ALLOCATOR})
    compile("a.cpp")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    write({"a.cpp": ALLOCATOR.replace("static long scale", "long resize").replace("= scale", "= resize")})
    assert samplecheck.repair(profile, [], "first").after.lost > 0
    write({"a.cpp": "// A later change.\n" + Path("a.cpp").read_text()})
    compile("a.cpp")
    assert samplecheck.repair("first", "app", "second").after.lost == 0
    assert "_Z6resizel:" in Path("second").read_text()


COMPARISON = """\
extern int kind(void *, int), compare(void *, int, int), result(void *);
extern void push(void *, int);
int before(void *state, int a, int b) {
    if (kind(state, 2) == 0)
        return compare(state, a, b);
    else {
        push(state, a);
        push(state, b);
        int found = result(state);
        push(state, 0);
        return found;
    }
}
"""


@pytest.mark.parametrize(("line", "other"), [(13, 11), (10, 12)], ids=["a return", "a call"])
def test_an_unchanged_function_keeps_its_lines_when_gcc_merges_two(line, other):
    """With a profile, GCC can give merged code the line of either part. Here the assembly is edited so."""
    cold = " 4: 9 push:9\n 5: 9 push:9\n 6: 9 result:9\n 7: 9 push:9\n"
    profile = f"before:27126:9000\n 0: 9000\n 1: 9000 kind:9000\n 2: 90 compare:90\n{cold} 10: 9000\n"
    write({"a.c": COMPARISON, "profile": profile})
    tool("gcc", "-O2", "-g", "-fno-optimize-sibling-calls", "-fPIC", "-S", "a.c")
    tool("gcc", "-shared", "a.s", "-o", "old")
    samplecheck.lock("profile", "old")
    assembly = Path("a.s").read_text()
    assert f".loc 1 {line} " in assembly
    write({"a.s": assembly.replace(f".loc 1 {line} ", f".loc 1 {other} ")})
    tool("gcc", "-shared", "a.s", "-o", "new")
    assert samplecheck.check("profile", "new").coverage == 100


CHECKED = """\
volatile long sink;
static inline void check(long n) {
    if (n < LEAST)
        sink = -1;
}
long work(unsigned char n) {
    sink += n;
    check(n);
    return sink;
}
"""


@pytest.mark.parametrize("is_called", [True, False])
def test_a_function_that_is_optimised_to_nothing_matches_while_it_is_called(is_called):
    write({"a.c": CHECKED, "profile": "work:500:100\n 1: 100\n 3: 100\n 2: check:300\n  1: 300\n"})
    compiler("clang-19", *PROFILING, "-O2", "-shared", "-fPIC", "-DLEAST=9")("a.c")
    samplecheck.lock("profile", "app")
    write({"a.c": CHECKED if is_called else CHECKED.replace("    check(n);", "")})
    compiler("clang-19", *PROFILING, "-O2", "-shared", "-fPIC", "-DLEAST=0")("a.c")
    result = samplecheck.check("profile", "app")
    assert result.coverage == (100 if is_called else 40)
    lacking = [name for found in result.diagnostics if "lacks" in found.message for name in found.functions]
    assert lacking == [one.name for one in result.functions if one.cause == "missing-functions"]


POOL = """\
volatile long sink;
template <int N> struct Pool {
    void count() {
        sink += N;
    }
};
int main() {
    for (int i = 0; i < 100; i++) {
        Pool<8>().count();
        Pool<16>().count();
    }
}
"""


@pytest.mark.parametrize("kind", ["unsigned long", "short"])
def test_instances_are_followed_when_the_type_of_a_templates_number_changes(kind):
    compile = compiler("clang++-19", "-O2", *PROFILING)
    write({"a.cpp": POOL})
    compile("a.cpp")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    write({"a.cpp": POOL.replace("<int N>", f"<{kind} N>").replace("void count", "inline void count")})
    compile("a.cpp")
    assert samplecheck.check(profile, "app").history.edits == ()  # `inline` is not to blame
    result = samplecheck.repair(profile, "app", "repaired")
    assert result.after.lost == 0 and result.coverage_before < 60


INDEX = """\
#include <map>
#include <unordered_map>
typedef std::unordered_map<long, long> Index;
struct Store {
    Index index;
    std::unordered_map<int, int> other;
} store;
__attribute__((noinline)) void put(long key) {
    store.index[key] = key;
}
int main(int argc, char **) {
    put(argc);
    store.other[argc] = 1;
}
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("typedef std::unordered_map", "typedef std::map"),
        ("store.index[key] = key;", "// nothing"),
    ],
)
def test_a_prediction_doubts_the_instances_that_only_a_changed_line_leads_to(old, new):
    compile = compiler("clang++-19", *PROFILING, "-O0")
    write({"a.cpp": INDEX})
    compile("a.cpp")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    write({"a.cpp": INDEX.replace(old, new)})
    compile("a.cpp")
    lowest, built = (
        samplecheck.diff(profile).coverage_range.lowest,
        samplecheck.check(profile, "app").coverage,
    )
    assert built - 4 < lowest <= built < 70


def test_a_branch_that_loses_its_braces_keeps_its_samples():
    text = C.replace(
        "        sink = sum % 7;", "        if (sum & (sink + 16)) {\n            goto a;\n        }\n    a:;"
    )
    compile = compiler("clang-19", *PROFILING)
    write({"app.c": text.replace("    a:;", "        sink = sum % 7;\n    a:;")})
    compile("app.c")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    edited = (
        Path("app.c")
        .read_text()
        .replace("{\n            goto a;\n        }", "goto b;")
        .replace("a:;", "b:;")
    )
    write({"app.c": edited})
    assert samplecheck.repair(profile, [], "repaired").after.lost == 0


def test_a_deleted_inlinee_that_a_repair_drops_is_lost_once():
    mix = "static long mix(long i) {\n    sink ^= i;\n    return i / (sink + 3);\n}\n"
    text = C.replace("__attribute__", f"{mix}__attribute__").replace(
        "sum ^= i / (sink + 3);", "sum ^= mix(i);"
    )
    write({"app.c": text})
    compiler("clang-19", *PROFILING)("app.c")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    write({"app.c": text.replace(mix, "").replace("        sum ^= mix(i);\n", "")})
    samplecheck.repair(profile, [], "repaired")
    result = samplecheck.diff("repaired")
    assert sum(one.lost_samples for one in result.functions) == result.samples.lost > 0


def test_a_line_of_old_c_that_is_edited_in_place_keeps_its_samples():
    text = C.replace("long work(long n) {", "long work(n)\n    long n;\n{")
    write({"app.c": text})
    compiler("clang-19", *PROFILING, "-w")("app.c")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    write({"app.c": text.replace("i * sink", "i * sink + 1")})
    assert samplecheck.diff(profile).coverage_range.lowest == 100


def test_a_repair_in_doubt_names_its_code_once():
    write({"app.c": C})
    compiler("clang-19", *PROFILING)("app.c")
    profile = llvm_profile(Path("app"), Path("profile"))
    samplecheck.lock(profile, "app")
    write({"app.c": f"#ifdef WORK\n{C}#endif\n"})
    with pytest.raises(SamplecheckError) as refusal:
        samplecheck.repair(profile, [], "repaired", min_coverage=80)
    assert str(refusal.value).count("[prediction-uncertain]") == 1
