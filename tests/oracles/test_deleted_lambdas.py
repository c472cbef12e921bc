"""When a lambda or closure is deleted, the compiler gives its name to the next one. The counts are typed."""

import pytest
from oracles.golang.subjects import go
from support.go import edges_of
from support.synthetic import tool

import samplecheck

CXX = """\
extern "C" int first(int), second(int);
int work(int n) {
    auto f = [](int x) __attribute__((noinline)) { // deleted
        int s = first(x); // deleted
        return s + 1; // deleted
    }; // deleted
    auto g = [](int x) __attribute__((noinline)) {
        int s = second(x);
        return s + 2;
    };
    n += f(n); // deleted
    return g(n) + 1;
}
int idle() { return first(0); }
"""
GO = """\
package main

//go:noinline
func first(x int) int { return x * 3 }

//go:noinline
func second(x int) int { return x * 5 }

//go:noinline
func run(f func(int) int) int {
	return f(3)
}

//go:noinline
func work() (s int) {
	s += run(func(x int) int { // deleted
		return first(x) + 1 // deleted
	}) // deleted
	return s + run(func(x int) int {
		return second(x) + 2
	})
}

func main() { println(work(), first(1)) }
"""


def edited(source):
    return "".join(line for line in source.splitlines(True) if "// deleted" not in line)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_lambda_keeps_only_its_own_samples(tmp_path, level):
    source, profile, target, out = (tmp_path / name for name in ("a.cpp", "a.prof", "a.so", "out"))
    f, g = "_ZZ4workiENK3$_0clEi", "_ZZ4workiENK3$_1clEi"
    source.write_text(edited(CXX))
    profile.write_text(
        f"_Z4worki:20:10\n 9: 10 {f}:10\n 10: 10 {g}:10\n"
        f"{f}:20:10\n 1: 10 first:10\n 2: 10\n{g}:60:10\n 1: 30 second:30\n 2: 30\n"
    )
    flags = [level, "-g", "-fdebug-info-for-profiling", "-fPIC", "-shared", "-nostdlib"]
    tool("clang-19", *flags, source, "-o", target)
    samplecheck.repair(profile, target, out)
    assert f"{f}:60:10\n 1: 30 second:30\n 2: 30\n" in out.read_text() and "first" not in out.read_text()


def test_a_closure_keeps_only_its_own_calls(tmp_path):
    source, profile, target, out = (tmp_path / name for name in ("main.go", "edges", "app", "out"))
    source.write_text(edited(GO))
    profile.write_text(
        "GO PREPROFILE V1\nmain.work.func2\nmain.second\n1 30\nmain.run\nmain.work.func2\n1 30\n"
        "main.work\nmain.run\n4 30\nmain.main\nmain.work\n0 40\n"
        "main.work.func1\nmain.first\n1 10\nmain.run\nmain.work.func1\n1 10\n"
    )
    go("build", "-o", target, source)
    samplecheck.repair(profile, target, out)
    calls = {edge: count for edge, count in edges_of(out).items() if edge[0] == "main.work.func1"}
    assert calls == {("main.work.func1", 1, "main.second"): 30}
