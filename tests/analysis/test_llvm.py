"""tests/oracles/test_llvm_rules.py checks the counts against `opt`. These pin what is made of them."""

from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC
from support.ir import module

import samplecheck
from samplecheck.results.findings import Applied, Tally

PLAIN = module("""
define void @f(ptr %p) #0 {
  store i32 0, ptr %p {1}
  call void @g(ptr %p) {2}
  br label %end {3}
end:
  ret void {4.1}
}
define void @g(ptr %p) #0 {
  ret void {1}
}""")
INLINED = module("""
define void @f(ptr %p) #0 {
  store i32 0, ptr %p {1}
  store i32 0, ptr %p {2 g 1}
  ret void {5 cold 1}
}""")
PROFILE = "f:2000:5\n 1: 100\n 3: 100\n 4.1: 200\n 5: cold:1\n  1: 1\n 2: g:1000\n  1: 600\n  7: 400\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"prof.txt": PROFILE, "plain.ll": PLAIN, "inlined.ll": INLINED}.items():
        Path(name).write_text(text)


def functions(*targets, **options):
    return {f.name: f for f in samplecheck.check("prof.txt", targets, rules="llvm", **options).functions}


def test_the_profile_is_flattened_for_code_that_is_not_inlined():
    found = functions("plain.ll")
    # The two inlined calls become records. The branch and the call that is gone use none.
    assert [(c.records, c.samples) for c in found["f"].llvm] == [(Applied(3, 5), Applied(900, 1001))]
    assert found["f"].samples == Tally(matched=900, missing=101)
    assert found["g"].records == Tally(matched=1, missing=1)


def test_inlined_code_is_counted_against_the_nested_profile():
    found = functions("inlined.ll")
    assert [(c.records, c.samples) for c in found["f"].llvm] == [(Applied(2, 5), Applied(701, 1400))]
    assert found["f"].samples == Tally(matched=700, missing=700, unjudged=1)
    assert found["g"].records.total == 0


def test_a_function_that_is_gone_is_missing_although_llvm_is_silent():
    cold = functions("plain.ll")["cold"]
    assert (cold.status, cold.samples, cold.llvm) == ("missing", Tally(missing=1), ())


def test_each_definition_has_its_counts_and_each_record_counts_once():
    Path("copy.ll").write_text(PLAIN.replace("line: 11", "line: 17"))
    g = functions("plain.ll", "copy.ll")["g"]
    assert [(c.target, c.samples.used) for c in g.llvm] == [("plain.ll", 600), ("copy.ll", 400)]
    assert g.samples == Tally(matched=1000)


def test_scope_leaves_functions_out():
    assert set(functions("plain.ll", exclude="g")) == {"f", "cold"}


def warnings(*flags):
    done = run("--rules", "llvm", "--top", "1", *flags, "prof.txt", "plain.ll")
    return done.status, [line for line in done.err.splitlines() if line.startswith("warning")]


def test_every_function_below_the_minimum_gets_llvms_warning():
    f, g = (
        "warning: a.c:10: 3 of 5 available profile records (60%) were applied",
        "warning: a.c:10: 1 of 2 available profile records (50%) were applied",
    )
    assert warnings("--metric", "records", "--min-coverage", "61") == (1, [g, f])
    assert warnings("--metric", "records", "--min-coverage", "60") == (1, [g])
    assert warnings("--metric", "records", "--min-coverage", "50") == (0, [])
    assert warnings("--min-coverage", "70") == (
        0,
        ["warning: a.c:10: 600 of 1000 available profile samples (60%) were applied"],
    )
    assert warnings() == (0, [])


def test_percentages_do_not_wrap_at_32_bits():
    Path("prof.txt").write_text(f"g:1:0\n 1: {2**63}\n 2: {2**63}\n")
    assert warnings("--min-coverage", "51")[1] == [
        f"warning: a.c:10: {2**63} of {2**64} available profile samples (50%) were applied"
    ]


def test_json_has_llvms_counts():
    report = run("--rules", "llvm", "--format", "json", "prof.txt", "plain.ll").json
    assert report["gate"]["rules"] == "llvm"
    assert report["functions"][0]["llvm"] == [
        {"target": "plain.ll", "symbol": "g", "file": "a.c", "line": 10}
        | {"records": {"used": 1, "total": 2}, "samples": {"used": 600, "total": 1000}}
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prof.txt", "plain.ll", CALC.build("release")], "release: --rules llvm counts instructions"),
        (["--baseline", CALC.folder / "baseline-v1.json", "prof.txt", "plain.ll"], "other --rules"),
        (["--remap", "remap.txt", "prof.txt", "plain.ll"], "does not apply --remap"),
        (["probes.txt", "plain.ll"], "keyed by pseudo-probes"),
        (["--rules", "gcc", "prof.txt", "plain.ll"], "there are no rules 'gcc'"),
    ],
)
def test_what_cannot_be_counted_is_refused(arguments, message):
    Path("probes.txt").write_text("f:1:1\n 1: 1\n !CFGChecksum: 7\n")
    done = run("--rules", "llvm", *arguments)
    assert done.status == 2
    assert message in done.err
