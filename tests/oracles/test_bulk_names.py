"""Names that a toolchain or a path changes all at once: one cause, and a repair that the compiler applies."""

import os
import re
from pathlib import Path

import pytest
from support.command import run
from support.synthetic import llvm_profile, tool
from support.workshop import applied, build, codes, profiled

import samplecheck

SINK = "extern volatile long sink;\n"
LIBRARY = f"""{SINK}\
namespace std {{
inline namespace VERSION {{
template <class T> struct box {{
    T value;
    TAG box(T given) : value(given + sink) {{}}
    TAG ~box() {{ sink = value; }}
}};
template <class T> TAG bool operator<(const box<T> &a, const box<T> &b) {{
    return a.value * sink < b.value;
}}
template <class T, class F> TAG __attribute__((noinline)) T fold(T n, F step) {{
    T sum = 0;
    for (T i = 0; box<T>(i) < box<T>(n); i++)
        sum += step(i);
    return sum;
}}
}}
}}
long run(long n) {{
    long sum = std::fold(n, [](long i) {{ return i * sink; }});
    return sum + std::fold(int(n), [](int i) {{ return i ^ sink; }});
}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def library(tag, version="__1"):
    return [f'-DTAG=__attribute__((abi_tag("{tag}")))' if tag else "-DTAG=", f"-DVERSION={version}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (library("v15007"), library("nqe220108")),
        (library(""), library("ne190107")),
        (library("ne180100", "__ndk1"), library("ne190107")),
    ],
    ids=["another length", "a first tag", "another inline namespace"],
)
@pytest.mark.parametrize("unique", [[], ["-funique-internal-linkage-names"]], ids=["", "and a new path"])
def test_abi_tags(old, new, unique):
    profile = profiled({"v1/a.cpp": LIBRARY}, *old, *unique)
    target = build("new", {"v2/a.cpp": LIBRARY}, *new, *unique)
    found = codes(samplecheck.check(profile, target))
    assert "abi-tag-changed" in found and not found & {"wrong-program", "missing-functions"}
    table = run("repair", profile, target, "-o", "fixed").out
    assert re.search(r"\n\d+ functions +new ABI tag ", table)
    assert applied("fixed", "v2/a.cpp", *new, *unique) == applied(profile, "v1/a.cpp", *old, *unique) != set()


def test_a_new_library_may_reshape_what_is_below_its_functions():
    inner = "template <class T, class F> TAG T call(F &f, T i) {\n    sink = i;\n    return f(i);\n}\n"
    reshaped = LIBRARY.replace("template <class T, class F>", inner + "template <class T, class F>")
    reshaped = reshaped.replace("step(i)", "call(step, i)").replace("F step)", "F step, int = 0)")
    profile = profiled({"a.cpp": LIBRARY}, *library("v1"))
    result = samplecheck.repair(profile, build("new", {"a.cpp": reshaped}, *library("v2")), "fixed")
    lambdas = {at for at, line in enumerate(reshaped.splitlines(), 1) if "[](" in line}
    assert result.coverage > 95 and lambdas <= applied("fixed", "a.cpp", *library("v2"))
    assert Path("fixed").read_text().count("4call") >= 2


def test_many_lambdas_with_one_signature_are_renumbered_by_their_callers():
    steps = "".join(
        f"static const auto step{k} = [](long n) {{\n    return n * sink + {k};\n}};\n" for k in range(20)
    )
    forwarder = (
        "template <class F> static inline long apply(F f, long n) {\n    sink = n;\n    return f(n);\n}\n"
    )
    users = "".join(f"long run{k}(long n) {{\n    return apply(step{k}, n);\n}}\n" for k in range(20))
    more = "".join(f"static const auto extra{k} = [] {{ return {k}; }}; " for k in range(6))
    more += "long others() { return " + " + ".join(f"extra{k}()" for k in range(6)) + "; } "
    profile = profiled({"a.cpp": SINK + steps + forwarder + users})
    before = applied(profile, "a.cpp")
    samplecheck.repair(profile, build("new", {"a.cpp": SINK + more + steps + forwarder + users}), "fixed")
    assert applied("fixed", "a.cpp") == before > applied(profile, "a.cpp")


RUST = """\
use std::hint::black_box;
pub trait Weigh { fn weigh(&self) -> u64; }
pub struct Bag<T>(T);
impl<T: Into<u64> + Copy> Weigh for Bag<T> {
    #[inline(never)]
    fn weigh(&self) -> u64 {
        black_box(self.0.into()) * 3
    }
}
impl<T: Copy> Bag<T> {
    #[inline(never)]
    fn peek(&self) -> T {
        black_box(self.0)
    }
}
#[no_mangle]
pub extern "C" fn entry(n: u64) -> u64 {
    let small = Bag(n as u8).weigh();
    let large = Bag(n as u32).weigh();
    let sum: u64 = (0..n).map(|i| black_box(i) + Bag(i).peek()).sum();
    small + large + sum
}
"""


@pytest.mark.parametrize(("old", "new"), [("legacy", "v0"), ("v0", "legacy")])
def test_rust_changes_its_mangling(old, new):
    Path("app.rs").write_text(RUST)
    for mangling in (old, new):
        flags = [
            "-O",
            "-g",
            "-Zdebug-info-for-profiling",
            "-Zunstable-options",
            "--crate-type=cdylib",
            "-Cpanic=abort",
        ]
        tool(
            "rustc",
            *flags,
            f"-Csymbol-mangling-version={mangling}",
            "app.rs",
            "-o",
            mangling,
            env=os.environ | {"RUSTC_BOOTSTRAP": "1"},
        )
    profile = llvm_profile(Path(old), Path("old.prof"))
    assert "rust-mangling-changed" in codes(samplecheck.check(profile, new))
    samplecheck.repair(profile, new, "fixed")

    def kept(line):
        """LLVM finds no legacy name that has a dot, as that of a trait's method does."""
        return new == "v0" or "weigh" not in line

    def calls(profile):
        text = re.search(r"(?m)^entry:.*\n((?: .*\n)*)", Path(profile).read_text())[1]
        return {
            (line.split(":")[0], *re.findall(r"(?:_R|_ZN)[^: ]+", line))
            for line in text.splitlines()
            if kept(line)
        }

    assert calls("fixed") == calls(llvm_profile(Path(new), Path("new.prof")))


def test_drift_is_named_beside_a_new_tag():
    profile = profiled({"a.cpp": LIBRARY}, *library("v1"))
    result = samplecheck.check(
        profile, build("new", {"a.cpp": LIBRARY.replace("    T sum", "\n\n\n    T sum")}, *library("v2"))
    )
    assert {"abi-tag-changed", "drift-under-rename"} <= codes(result)
    assert "moved down by 3" in next(one.explanation for one in result.functions if "4fold" in one.name)
    assert "mended records in 2 functions" in " ".join(
        run("repair", profile, "new", "-o", "fixed").out.split()
    )


@pytest.mark.parametrize("suffix", [".cfi_jt", ".llvm.4711"])
def test_a_suffix_that_clang_keeps_is_shown(suffix):
    target = build("app", {"a.c": SINK + "long work(long n) {\n    return n * sink;\n}\n"})
    Path("p").write_text(f"work{suffix}:90000:1\n 1: 90000\n")
    assert not applied("p", "a.c") and suffix in run("p", target).out
    assert suffix in " ".join(run("inspect", "p", merged=True).out.split()).partition("suffix such as")[2]


def test_a_call_of_a_folded_instance_is_no_drift():
    text = f"{SINK}template <class T> KEEP long tally(T x) {{\n    return sink += x;\n}}\n"
    text += "long one(long n) {\n    return tally(n) + 1;\n}\n"
    text += "long two(unsigned long n) {\n    return tally(n) + 2;\n}\n"
    folding = ["-ffunction-sections", "-fuse-ld=lld-19", "-Wl,--icf=all"]
    profile = profiled({"a.cpp": text}, "-DKEEP=__attribute__((noinline))", *folding)
    assert len(set(re.findall(r" (_Z5tally\w+):", profile.read_text()))) == 1
    result = samplecheck.check(profile, build("new", {"a.cpp": text}, "-DKEEP="))
    assert "source-drift" not in codes(result) and result.samples.wrong_callee == 0


def test_a_suffix_and_a_tag_can_change_at_once():
    profile = profiled({"a.cpp": LIBRARY}, *library("v1"))
    before = applied(profile, "a.cpp", *library("v1"))
    profile.write_text(re.sub(r"(?m)^(_Z[^:]+)", r"\1.llvm.7", profile.read_text()))
    samplecheck.repair(profile, build("new", {"a.cpp": LIBRARY}, *library("v22")), "fixed")
    assert applied("fixed", "a.cpp", *library("v22")) == before


@pytest.mark.parametrize(
    ("mark", "more"),
    [
        ("long run(long n) {\n", "    sink = std::fold(n, [](long i) { return i; });\n"),
        (SINK, "static struct { long k; } extra; long other() { return [] { return extra.k; }(); }\n"),
    ],
    ids=["a lambda with the same head", "an unnamed type"],
)
def test_diff_does_not_pass_what_renumbers_others(mark, more):
    text = LIBRARY.replace(
        "long run(",
        "static struct {\n    long operator()(long i) const { return i + sink; }\n} next;\nlong run(",
    )
    text = text.replace("return sum + std", "return std::fold(n, next) + sum + std")
    profile = profiled({"a.cpp": text}, *library(""))
    samplecheck.lock(profile, "old")
    Path("a.cpp").write_text(text.replace(mark, mark + more))
    assert samplecheck.diff(profile, min_coverage=90).verdict == "unknown"
