"""An indirect call that the debug information does not list is no drift. The counts are typed."""

from pathlib import Path

import pytest
from support.synthetic import tool

import samplecheck

SOURCE = """\
struct ops { long (*step)(long); void (*done)(void); };
long emit(long), other(long);
extern long sink;
static inline long scale(long x) { return x * sink + 7; }
long total(long x) {
    long s = 0;
    for (long i = 0; i < x; i++)
        s += emit(i);
    return s;
}
long run(struct ops *o, long n) {
    long s = other(n);
    s += o->step(s);
    s += o->step(scale(s));
    sink = s;
    o->done();
    return s;
}
void finish(struct ops *o) {
    sink = 1;
    o->done();
}
"""
# The profiled build had promoted and inlined three of the calls.
PROMOTED = "total:1000\n  2: 500\n  3: 500 emit:500\n"
PROFILE = (
    f"run:3000:100\n 1: 100 other:100\n 3: 100 emit:100\n 4: 100\n 2: {PROMOTED} 5: {PROMOTED}"
    f"finish:1100:100\n 1: 100\n 2: {PROMOTED}"
)
LISTING_DIRECT_CALLS = [
    "clang-19 --target=powerpc64le-linux-gnu",
    "clang-22 --target=powerpc64le-linux-gnu -mcpu=pwr10",
    "clang-22 --target=powerpc64-linux-gnu",
    "clang-22 --target=powerpc-linux-gnu",
    "clang-22 --target=powerpc64le-linux-gnu -fPIC -shared -nostdlib -fuse-ld=lld",
    "gcc -m32",
]
LISTING_NO_CALLS = [
    f"clang-22 -gdwarf-3 --target={target}"
    for target in (
        *("s390x-linux-gnu", "riscv64-linux-gnu", "loongarch64-linux-gnu"),
        *("armv7-linux-gnueabihf", "armv7-linux-gnueabihf -mthumb", "i686-linux-gnu"),
    )
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(compiler, source):
    Path("a.c").write_text(source)
    Path("a.prof").write_text(PROFILE)
    tool(*compiler.split(), "-O2", "-g", *["-c"] * ("-shared" not in compiler), "a.c", "-o", "target")
    return samplecheck.check("a.prof", "target")


@pytest.mark.parametrize("compiler", LISTING_DIRECT_CALLS + LISTING_NO_CALLS)
def test_an_unchanged_source_matches(compiler):
    samples = check(compiler, SOURCE).samples
    assert samples.matched == samples.total


@pytest.mark.parametrize("compiler", LISTING_DIRECT_CALLS)
@pytest.mark.parametrize(
    ("old", "new"),
    [("o->step(s);", "other(s);"), ("o->step(s);", "sink;"), ("other(n);\n", "other(n);\n\n\n\n\n")],
    ids=["made direct", "deleted", "moved"],
)
def test_a_changed_call_is_still_lost(compiler, old, new):
    functions = {f.name: f for f in check(compiler, SOURCE.replace(old, new)).functions}
    assert functions["run"].status == "drifted" and functions["run"].lost_samples >= 1000
    assert functions["finish"].status == "fresh"
