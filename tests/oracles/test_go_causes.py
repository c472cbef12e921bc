"""What loses a Go profile's samples besides an edit of the lines. The compiler says what a repair gains."""

import lzma
import os
import subprocess
from pathlib import Path

import pytest
from oracles.golang import subjects
from oracles.golang.modules import Module, costly
from support.go import GO, edges_of

import samplecheck
from samplecheck.model.stacks import StackFunction

GO127 = os.environ.get("GO127")
needs_go127 = pytest.mark.skipif(not GO127, reason="GO127 names no Go 1.27")
MIX = costly("mix(x int) int")


def causes(result):
    return {found.code for found in result.diagnostics if found.samples}


def repaired(module, profile, program):
    output = profile.with_suffix(".repaired")
    samplecheck.repair(profile, program, output, source_root=module.top)
    return output


@needs_go127
def test_the_compiler_of_go_1_27_is_judged_by_its_own_profile():
    root = Path(subjects.go("env", "GOROOT", program=GO127).strip())
    compiler = subjects.go("tool", "-n", "compile", program=GO127).strip()
    assert samplecheck.check(root / "src/cmd/compile/default.pgo", compiler).coverage >= 95


@needs_go127
@pytest.mark.skipif(not subjects.IS_THOROUGH, reason="it compiles another standard library")
def test_go_1_27_matches_its_own_profile_however_it_is_linked(tmp_path, monkeypatch):
    monkeypatch.setenv("GO", GO127)
    ledger = subjects.ledger(tmp_path)
    for flags in ((), ("-ldflags=-s -w",)):
        assert samplecheck.check(ledger.profile, ledger.build(*flags)[0]).coverage >= 98
    edited = ledger.build(files={ledger.source / "main.go": (GO / "edited/main.go").read_text()})[0]
    assert {"source-drift", "renamed-functions"} <= causes(samplecheck.check(ledger.profile, edited))


RULES = f"""package main
{MIX}
type Till struct{{ rate int }}

var rules [2]func(int) int

// HERE
func (till *Till) Rules() (func(int) int, func(int) int) {{
	gross := func(x int) int {{
		return mix(x + till.rate)
	}}
	net := func(x int) int {{
		return mix(x - till.rate)
	}}
	return gross, net
}}

func main() {{
	defer func() {{ println(rules[0](1)) }}()
	rules[0], rules[1] = (&Till{{2}}).Rules()
	println(rules[1](2))
}}
"""


@pytest.mark.parametrize(
    ("program", "directive"), [(None, "//go:noinline"), pytest.param(GO127, "", marks=needs_go127)]
)
def test_a_closure_is_followed_when_it_loses_the_name_of_its_caller(tmp_path, program, directive):
    """Go 1.27 gives no copy such a name. Before, a copy also has another number than its closure."""
    module = Module(tmp_path, {"main.go": RULES}, program)
    copy = "main.main.(*Till).Rules.func3"
    before = Module(tmp_path / "before", {"main.go": RULES}).build()
    leaf, root = module.frame("main.mix", "mix(x int", "x +="), module.frame("main.main", "main()", "(2))")
    profile = module.profile([leaf, module.frame(copy, "net :=", "mix("), root])
    assert samplecheck.check(profile, before).coverage == 100

    module.repository.write({"main.go": RULES.replace("// HERE", directive)})
    result = samplecheck.check(profile, built := module.build())
    assert (result.coverage, causes(result)) == (0, {"closures-not-inlined"})
    assert result.functions[0].successor == "main.(*Till).Rules.func2"
    assert module.hot_calls(profile) == set()
    assert module.hot_calls(repaired(module, profile, built)) == {("main.mix", 17)}


GENERIC = f"""package main

type Sum[T int32 | float32] struct{{}}

{costly("(Sum[T]) Square(x T) T")}
//go:noinline
func twice[T int32 | float32](x T) T {{
	return Sum[T]{{}}.Square(x) * 2
}}

func main() {{
	println(twice[int32](1))
	println(twice[float32](2))
}}
"""


def test_each_stack_gets_the_instances_that_its_outer_frames_lead_to(tmp_path):
    module = Module(tmp_path, {"main.go": GENERIC})

    def stack(shape, call):
        inner = module.frame(f"main.Sum[{shape}].Square", "Square(x T", "x +=")
        outer = module.frame(f"main.twice[{shape}]", "func twice", "Square")
        return inner, outer, module.frame("main.main", "main()", call)

    calls = ("int32", "float32")
    full = module.profile(*(stack(f"go.shape.{call}", call) for call in calls))
    short = module.profile(*(stack("...", call) for call in calls))
    mended = repaired(module, short, module.build())
    assert edges_of(mended) == edges_of(full)
    assert module.hot_calls(mended) == module.hot_calls(full) != module.hot_calls(short)


CALLS = f"""package main
{MIX}{costly("blend(x int) int")}func main() {{
	println(mix(1))
	println(blend(2))
}}
"""


def two_calls(module, first="main.mix"):
    return [
        [module.frame(name, f"func {word}", "x +="), module.frame("main.main", "main()", word)]
        for name, word in ((first, "mix"), ("main.blend", "blend"))
    ]


def test_start_lines_come_from_a_build_in_which_the_functions_have_moved(tmp_path):
    module = Module(tmp_path, {"main.go": CALLS})
    stacks = [[(one._replace(start_line=0), line) for one, line in stack] for stack in two_calls(module)]
    profile = module.profile(*stacks)
    with pytest.raises(AssertionError, match="start_line"):
        module.hot_calls(profile)
    module.repository.write({"main.go": CALLS.replace("\n", "\n" * 8, 1)})
    assert samplecheck.check(profile, built := module.build()).reasons[0].code == "profile-unreadable"
    assert module.hot_calls(repaired(module, profile, built)) == {("main.mix", 18), ("main.blend", 19)}


@pytest.mark.parametrize("name", ["main.mix_noinline", "NOINLINE_main.mix", "main.mix (too large)"])
def test_a_name_that_is_marked_against_inlining_stays_so(tmp_path, name):
    module = Module(tmp_path, {"main.go": CALLS})
    profile, built = module.profile(*two_calls(module, name)), module.build()
    assert samplecheck.check(profile, built).coverage == 100
    assert module.hot_calls(repaired(module, profile, built)) == {("main.blend", 12)}


def test_go_build_reads_what_a_repair_makes_of_a_file_that_it_refuses(tmp_path):
    module = Module(tmp_path, {"main.go": CALLS})
    profile, built = module.profile(*two_calls(module)), module.build()
    profile.write_bytes(lzma.compress(profile.read_bytes()))
    with pytest.raises(AssertionError, match="parsing profile"):
        module.go("tool", "preprofile", "-i", profile)
    assert [found.code for found in samplecheck.check(profile, built).diagnostics] == ["profile-needs-pprof"]
    assert len(module.hot_calls(repaired(module, profile, built))) == 2


BENCHMARK = """package main

import (
	"math/rand"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	for i := 0; i < b.N; i++ {
		work(rand.Intn(9))
	}
}
"""


def test_a_real_benchmark_of_package_main_is_told_and_mended(tmp_path):
    work = "//go:noinline\nfunc work(x int) int {\n\treturn mix(x)\n}\nfunc main() { println(work(1)) }\n"
    module = Module(tmp_path, {"main.go": f"package main\n{MIX}{work}", "main_test.go": BENCHMARK})
    profile, test = tmp_path / "test.pgo", tmp_path / "test"
    module.go("test", "-c", "-vet=off", "-o", test)
    flags = ("-test.bench=.", "-test.benchtime=300ms", f"-test.cpuprofile={profile}")
    subprocess.run([test, *flags], check=True, capture_output=True)
    result = samplecheck.check(profile, built := module.build(), exclude="runtime")
    assert result.diagnostics[0].code == "test-profile" and "wrong-program" not in causes(result)
    assert module.hot_calls(profile) == set()
    assert module.hot_calls(repaired(module, profile, built)) == {("main.mix", 8)}


def test_the_code_of_another_system_is_neither_drift_nor_a_rename(tmp_path):
    flush = "package main\n//go:noinline\nfunc flush() int {{\n{}\treturn {}()\n}}\n"
    flush += "//go:noinline\nfunc {}() int {{\n\treturn mix(1)\n}}\n"
    files = {
        "main.go": CALLS.replace("mix(1)", "mix(flush())"),
        "io_windows.go": flush.format("", "overlapped", "overlapped"),
        "io_linux.go": flush.format("\tmix(2)\n", "ring", "ring"),
    }
    module = Module(tmp_path, files)
    system = (StackFunction("runtime.netpoll", 90, "runtime/netpoll_windows.go"), 120)
    profile = module.profile(
        two_calls(module)[1],
        [(StackFunction("runtime.semawakeup", 700, "runtime/lock_sema.go"), 701), system],
        [
            module.frame("main.overlapped", "func overlapped", "mix", "io_windows.go"),
            module.frame("main.flush", "func flush", "overlapped", "io_windows.go"),
        ],
    )
    [found] = samplecheck.check(profile, built := module.build()).diagnostics
    assert (found.code, found.samples) == ("other-system", 200) and "(windows)" in found.message
    assert edges_of(repaired(module, profile, built)) == edges_of(profile)
