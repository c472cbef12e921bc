"""Harm on builds by Clang: a lost call is never harmless, and rewritten code gets no all-clear."""

import pytest
from support.synthetic import tool

import samplecheck

SOURCE = """\
volatile long sink;
static inline void churn(long n) {
    for (long i = 0; i < n; i++)
        if (sink & 4)
            sink += i;
}
long emit(long), other(long);
void top(long n) {
    sink = emit(1);
    churn(n);
    if (sink & 1)
        sink = emit(2);
    sink += emit(n);
}
void idle(long n) { churn(n); }
"""
# The counts are typed. Nearly all are in the loop that is inlined at offset 2.
PROFILE = """\
top:354500:1000
 1: 1000 emit:1000
 3: 1000
 4: 500 emit:500
 5: 1000 emit:1000
 2: churn:350000
  1.1: 100000
  1.2: 100000
  2: 100000
  3: 50000
"""


def checked(folder, old, new):
    """What samplecheck says of `top` after the edit, and whether Clang gives the loop any samples."""
    source, profile, target = folder / "a.c", folder / "a.prof", folder / "a.so"
    source.write_text(SOURCE.replace(old, new))
    profile.write_text(PROFILE)
    clang = ["clang-19", "-O2", "-g", "-fdebug-info-for-profiling", source]
    tool(*clang, "-fPIC", "-shared", "-nostdlib", "-o", target)
    remarks = folder / "remarks.yaml"
    tool(
        *clang,
        f"-fprofile-sample-use={profile}",
        f"-foptimization-record-file={remarks}",
        "-c",
        "-o",
        folder / "a.o",
    )
    result = samplecheck.check(profile, target)
    return result, "'100000'" in remarks.read_text()


def test_the_unchanged_loop_gets_its_samples(tmp_path):
    result, is_applied = checked(tmp_path, "", "")
    assert is_applied and not any(function.harm for function in result.functions)


@pytest.mark.parametrize(
    "call", ["if (sink) churn(n);", "sink ? churn(n) : (void)0;", "if (n > 1 && sink) churn(n);"]
)
def test_a_hot_call_with_another_discriminator_turns_cold(tmp_path, call):
    result, is_applied = checked(tmp_path, "churn(n);\n", f"{call}\n")
    harm = result.functions[0].harm
    assert not is_applied and harm.misplaced > 50 and 10 in {block.line for block in harm.cold_blocks}


@pytest.mark.parametrize("statement", ["sink ^= n;", "sink = other(n);"])
def test_a_hot_call_that_was_replaced_is_not_called_harmless(tmp_path, statement):
    result, is_applied = checked(tmp_path, "churn(n);\n", f"{statement}\n")
    assert not is_applied and (result.functions[0].name, result.functions[0].harm) == ("top", None)
    assert [found.functions for found in result.diagnostics if found.code == "harm-not-measured"] == [
        ("top",)
    ]


def test_explain_does_not_take_equal_weights_for_right_ones(tmp_path):
    checked(tmp_path, "churn(n);\n", "sink ^= n;\n")
    [function] = samplecheck.explain(tmp_path / "a.prof", tmp_path / "a.so", functions=["top"]).functions
    assert function.notes == ("some samples have no place in this build, so the right weights are not known",)
