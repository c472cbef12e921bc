"""The verdict at 80 against what Clang, GCC and rustc really apply; `oracles.zoo.truth` defines that.

GCC 16 takes part if the variable GCC16 names its `gcc`. All other compilers must be there.
"""

import os
import re
from zlib import crc32

import pytest
from oracles.zoo.build import build_all
from oracles.zoo.cases import all_cases, available_cases
from oracles.zoo.repairs import stale_and_repaired
from support.agreement import Kind, ask
from support.fixtures import ROOT

# Every case that does not agree, by the kind of its answer and then by its cause. The cause of a wrong
# verdict is the first words of its row of "What cannot be seen" in docs/matching.md.
EXCEPTIONS = {
    Kind.FALSE_PASS: {},
    Kind.FALSE_ALARM: {
        "What the compiler salvages": "wrappers/gcc16/O2/rename/.*",
    },
    Kind.CANNOT_JUDGE: {
        "GCC gives lambdas, coroutines and OpenMP regions no start line": "lambdas/gcc../O2/lines-above/.*"
        "|(generator|stencil)/gcc16/O2/lines-above/.*",
        "Bare line tables have no start lines": "(packets|queue)/clang19/to-bare-line-tables/.*",
        "A run of similar lines fits in two places": "parser/(clang22|gcc..)/O2/comment/.*"
        "|vm/gcc12/O2/first-case/.*",
        "One of two static functions moved": "plugins/(clang..|gcc..)/(O2|thin-lto)/static-comment/.*"
        "|plugins/(clang22|gcc..)/to-lto/static-comment/.*",
        "Clang 19 may skip a coroutine": "generator/clang19/O2/(none|lines-above)/.*",
    },
}

# Programs in which every compiler finds every hot function.
PLAIN = ("packets", "wrappers", "vm", "parser", "opcodes", "plugins", "queue")


def recorded_kinds(case):
    return [
        kind
        for kind, causes in EXCEPTIONS.items()
        for pattern in causes.values()
        if re.fullmatch(pattern, case.name)
    ]


def cases(wanted=lambda case: True):
    return pytest.mark.parametrize(
        "case", list(filter(wanted, available_cases())), ids=lambda case: case.name
    )


@pytest.fixture(scope="module")
def builds(request, tmp_path_factory):
    """Those of the selected tests, built together so that they can use all cores."""
    tests = [item for item in request.session.items if item.path == request.path]
    selected = {test.callspec.params["case"] for test in tests if "case" in test.fixturenames}
    return {b.case: b for b in build_all(sorted(selected), tmp_path_factory.mktemp("zoo"), os.cpu_count())}


@cases()
def test_the_verdict_agrees_with_the_compiler_or_is_of_the_recorded_kind(builds, case):
    built = builds[case]
    answer = ask(built.profile, built.target)
    figures = f"the compiler applies {built.truth:.1f}%; {answer}; see {built.target.with_name('fates.txt')}"
    assert [answer.kind(built.truth)] == (recorded_kinds(case) or [Kind.AGREE]), figures


@cases(lambda case: case.program in PLAIN and case[2:4] == ("O2", "none") and "-" not in case.compilers)
def test_an_unchanged_build_is_fresh_by_the_compiler_and_passes(builds, case):
    """Guards against a truth that reads nothing from a compiler."""
    built = builds[case]
    assert built.truth > 90
    assert ask(built.profile, built.target).status == 0


@cases(lambda case: case.edit == "wrapper-comment" and case.program == "wrappers")
def test_a_moved_call_is_stale_by_the_compiler(builds, case):
    assert builds[case].truth < 20


def is_repaired_in_ci(case):
    """One compiler for each edit, in turn. `oracles.zoo.repairs` takes every case."""
    compilers = ("clang19", "clang22", "gcc12", "gcc16")
    turn = compilers[crc32(f"{case.program}/{case.edit}".encode()) % len(compilers)]
    is_plain = case.flags_name in ("O2", "v0") and case.compilers in (turn, "rustc")
    return is_plain and case.form == "full" and case.edit not in ("none", "lines-above")


@cases(is_repaired_in_ci)
def test_a_repair_loses_no_sample_and_turns_no_function_cold(builds, case):
    built = builds[case]
    if (uses := stale_and_repaired(built, built.target.parents[len(case)])) is None:
        pytest.skip("the repair changes nothing")
    stale, repaired = uses
    assert repaired.right >= stale.right and repaired.cold <= stale.cold


def test_each_exception_has_a_case():
    for causes in EXCEPTIONS.values():
        for cause, pattern in causes.items():
            assert any(re.fullmatch(pattern, case.name) for case in all_cases()), cause


def test_each_cause_of_a_wrong_verdict_is_a_row_of_the_docs():
    section = (ROOT / "docs/matching.md").read_text().split("## What cannot be seen\n")[1].split("\n## ")[0]
    rows = {line.split("|")[1].strip() for line in section.splitlines() if line.startswith("|")}
    for cause in (*EXCEPTIONS[Kind.FALSE_PASS], *EXCEPTIONS[Kind.FALSE_ALARM]):
        assert any(row.startswith(cause) for row in rows), cause
