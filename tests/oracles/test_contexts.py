"""Clang applies a context to its function, whatever became of the callers. The counts are typed."""

import re
import subprocess
from pathlib import Path

import pytest
from support.synthetic import tool

import samplecheck

SOURCE = """\
volatile long sink;
long emit(long), digest(long);
__attribute__((noinline)) long leaf(long x) {
    if (x & 1)
        sink = x;
    return emit(x) + 1;
}
__attribute__((noinline)) long mix(long x) {
    sink = x;
    return leaf(x) + 2;
}
long work(long n) {
    long t = emit(n);
    t += mix(t);
    sink = t;
    return emit(t) + 3;
}
"""
LINES = """\
[work]:40:10
 1: 10 emit:10
 2: 10 mix:10
 3: 10
 4: 10 emit:10
[work:2 @ mix]:2000:1000
 1: 1000
 2: 1000 leaf:1000
[work:2 @ mix:2 @ leaf]:7700:3000
 1: 3000
 2: 1700
 3: 3000 emit:3000
[leaf]:11:5
 1: 5
 2: 1
 3: 5 emit:5
"""
PROBES = """\
[work]:10:10
 1: 10
 !CFGChecksum: {work}
[work:3 @ mix]:1000:1000
 1: 1000
 !CFGChecksum: {mix}
[work:3 @ mix:2 @ leaf]:4701:3000
 1: 3000
 2: 1701
 !CFGChecksum: {leaf}
"""
EDITS = {
    "moved": ("emit(n);\n", "emit(n);\n    if (t > 9)\n        t = digest(t);\n"),
    "replaced": ("t += mix(t)", "t += t > 9 ? digest(t) : sink"),
    "call deleted": ("    t += mix(t);\n", ""),
    "caller deleted": (SOURCE[SOURCE.index("long work") :], ""),
    "renamed": ("long work", "long labour"),
    "skipped by the loader": ("long work(long n) {", 'long work(long) asm("work.x"); long work(long n) {'),
}
FLAGS = ["-O2", "-g", "-fdebug-info-for-profiling", "-c", "a.c"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.c").write_text(SOURCE)


def applied_to_the_store(clang, flags, profile):
    """The count that Clang gives to `sink = x` in `leaf`."""
    command = [
        clang,
        *flags,
        f"-fprofile-sample-use={profile}",
        "-Rpass-analysis=sample-profile",
        "-o",
        "/dev/null",
    ]
    remarks = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(map(int, re.findall(r"a\.c:5:\d+: remark: Applied (\d+)", remarks)))


@pytest.mark.parametrize("clang", ["clang-19", "clang-22"])
@pytest.mark.parametrize("keys", ["lines", "probes"])
@pytest.mark.parametrize("edit", EDITS)
def test_the_callees_keep_their_samples_before_and_after_a_repair(clang, keys, edit):
    flags, text = FLAGS, LINES
    if keys == "probes":
        flags = [*FLAGS, "-fpseudo-probe-for-profiling"]
        ir = tool(clang, *flags, "-S", "-emit-llvm", "-o", "-")
        text = PROBES.format(**{name: sum for sum, name in re.findall(r'i64 (\d+), !"(\w+)"}', ir)})
    Path("stale").write_text(text.replace("work", "work.x") if "skipped" in edit else text)
    Path("a.c").write_text(SOURCE.replace(*EDITS[edit]))
    tool(clang, *flags)
    result = samplecheck.check("stale", "a.o")
    assert applied_to_the_store(clang, flags, "stale") == {1701}
    assert result.samples.total - result.samples.matched <= 40
    samplecheck.repair("stale", "a.o", "repaired")
    assert applied_to_the_store(clang, flags, "repaired") == {1701}


def test_a_context_without_its_call_loses_only_the_frames_above_it():
    Path("stale").write_text(LINES)
    Path("a.c").write_text(SOURCE.replace(*EDITS["replaced"]))
    tool("clang-22", *FLAGS)
    assert samplecheck.repair("stale", "a.o", "repaired").dropped_samples == 0
    headers = set(re.findall(r"(?m)^\[.*", Path("repaired").read_text()))
    assert headers == {"[work]:40:10", "[mix]:2000:1000", "[mix:2 @ leaf]:7700:3000", "[leaf]:11:5"}


def test_a_callee_that_moved_is_lost_and_mended_under_a_deleted_caller():
    Path("stale").write_text(LINES)
    Path("a.c").write_text(SOURCE.replace(*EDITS["caller deleted"]).replace("    if (x", "\n\n\n    if (x"))
    tool("clang-22", *FLAGS)
    result = samplecheck.repair("stale", "a.o", "repaired")
    assert (result.before.shifted, result.after.lost) == (7711, 40)
