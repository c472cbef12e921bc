"""A conditional tail call has the line of its condition, and is no drift. The counts are typed."""

import re
from pathlib import Path

import pytest
from support.repository import Repository
from support.synthetic import tool

import samplecheck

SOURCE = """\
long slow(long);
extern long sink;
__attribute__((noinline)) long near(long x) { sink = x; return slow(x) + 1; }
static long wrap(long x) {
    return near(x);
}
static int ok(long *p) {
    if (!p)
        return 0;
    return p[1] == 3;
}
long plain(long x) {
    if (x > 3)
        return near(x);
    return 4;
}
long one_line(long x) {
    if (x > 3) return near(x);
    return sink;
}
long guarded(long *p) {
    if (ok(p))
        return p[0];
    return near((long)p);
}
long wrapped(long x) {
    if (x > 7)
        return wrap(x);
    return 5;
}
long before(long x) {
    sink = 3;
    if (x > 17)
        return next(x);
    return 0;
}
__attribute__((noinline)) long next(long x) { sink = x; return slow(x) + 2; }
void spin(long n) { for (long i = 0; i < n; i++) sink = i; } // shows that the unit has discriminators
""".replace("slow(long);", "slow(long), next(long);")
# As builds without conditional tail calls give them.
PROFILES = {
    "called": "plain:300:100\n 1: 100\n 2: 60 near:60\n 4: 40\n",
    "inlined": "plain:300:100\n 1: 100\n 4: 40\n 2: near:60\n  0: 60 slow:60\n",
    "context": "[plain]:200:100\n 1: 100\n 2: 60 near:60\n 4: 40\n[plain:2 @ near]:60:60\n 0: 60 slow:60\n",
    "on one line": "one_line:300:100\n 1: 100\n 2: 40\n 1.1: near:60\n  0: 60 slow:60\n",
    "inlined condition": "guarded:300:100\n 1: 90\n 2: 40\n 3: 60 near:60\n 1: ok:200\n  1: 100\n  3: 90\n",
    "into the next function": "before:300:100\n 1: 100\n 2: 100\n 3: 60 next:60\n 5: 40\n",
}
FUSED = "plain:200:100\n 1: 100 near:60\n 4: 40\n"
FLAGS = ["-g", "-fdebug-info-for-profiling", "-fPIC", "-fno-semantic-interposition"]


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Repository.create(".", {"a.c": SOURCE})


def build(version, *flags, output="a.so"):
    tool(
        f"clang-{version}",
        "-Os",
        *FLAGS,
        *flags,
        "a.c",
        "-o",
        output,
        "-shared",
        "-nostdlib",
        "-Wl,-Bsymbolic",
    )
    return output


def profile(text):
    Path("a.prof").write_text(text)
    return "a.prof"


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize("name", PROFILES)
def test_an_unchanged_source_matches_and_needs_no_repair(version, name):
    target, path = build(version), profile(PROFILES[name])
    function = re.search(r"\w+", PROFILES[name])[0]
    code = tool("llvm-objdump-19", f"--disassemble-symbols={function}", target)
    assert re.search(r"\tj(?!mp)\w+\t.*<(near|next)>", code)
    others = [build(version, "-fno-optimize-sibling-calls", output="b.so"), target]
    for targets, since in [
        (target, None),
        (target, "old"),
        (build(version, "-c", output="a.o"), None),
        (others, None),
    ]:
        assert (
            samplecheck.check(path, targets, since=since).samples.matched
            == samplecheck.check(path, "b.so").samples.total
        )
    assert samplecheck.repair(path, target, "repaired.prof").functions == ()


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc", "clang-22 --target=aarch64-linux-gnu"])
def test_a_profile_with_such_a_call_fits_a_compiler_that_makes_none(compiler):
    tool(*compiler.split(), "-Os", "-g", "-c", "a.c")
    [plain] = [f for f in samplecheck.check(profile(FUSED), "a.o").functions if f.name == "plain"]
    assert plain.status == "fresh"


def test_a_wrapper_of_which_only_the_jump_is_left_is_in_doubt():
    path = profile("wrapped:2000:1000\n 1: 1000\n 4: 940\n 2: wrap:60\n  1: 60 near:60\n")
    samples = samplecheck.check(path, build(22)).samples
    assert (samples.lost, samples.unjudged) == (0, 60)


@pytest.mark.parametrize(
    ("text", "flags"), [(PROFILES["called"], []), (FUSED, ["-fno-optimize-sibling-calls"])]
)
def test_a_repair_keeps_the_condition_and_the_call_apart(repository, text, flags):
    repository.write({"a.c": SOURCE.replace("plain(long x) {\n", "plain(long x) {\n\n\n")})
    samplecheck.repair(profile(text), build(22, *flags), "repaired.prof", since="old")
    assert Path("repaired.prof").read_text() == re.sub(r"(?m)^ (\d)", lambda m: f" {int(m[1]) + 2}", text)


@pytest.mark.parametrize(
    "text",
    [
        "plain:300:100\n 1: 100\n 4: 40\n 2: next:60\n  0: 60 slow:60\n",
        "plain:300:100\n 1: 100\n 2: 9 near:9\n 4: 40\n 3: near:60\n  0: 60 slow:60\n",
        "before:300:100\n 2: 100\n 5: 40\n 1: next:60\n  0: 60 slow:60\n",
    ],
    ids=["another callee", "one of two calls", "a call above the condition"],
)
def test_a_call_that_the_jump_cannot_be_is_still_lost(text):
    assert samplecheck.check(profile(text), build(22)).samples.lost >= 60
