"""Names as each compiler looks them up, and later passes, against the compilers' recorded answers."""

import json
import re

import pytest
from support.fixtures import LOOKUPS
from support.lookups import ANSWERS, CASES, compare
from support.sketches import judge, sketch_profile

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.comparison import MatchOptions
from samplecheck.analysis.matching.keys import program_keys
from samplecheck.analysis.matching.matcher import match
from samplecheck.model.location import pack
from samplecheck.model.program import GCC_DISCRIMINATORS, GCC_PACKS_DISCRIMINATORS
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.reader import read_program


@pytest.mark.parametrize("name", CASES)
def test_the_outcomes_agree_with_the_compiler(name):
    compare(CASES[name], LOOKUPS.build(name), json.loads(ANSWERS.read_text())[name])


def matched(name, profile=None):
    folder = LOOKUPS.build(name)
    targets = [str(file) for file in sorted(folder.iterdir()) if file.name != "profile"]
    return match(profile or read_profile(str(folder / "profile")), read_program(targets))


def causes(matching):
    return {one.code: one for one in assess(matching).diagnostics}


@pytest.mark.parametrize(
    "name",
    [
        *("split-linked", "split-ir", "partial-inlining-linked", "partial-inlining-ir", "rust-v0"),
        *("gcc12-plain-names", "gcc16-plain-names", "gcc12-discriminator", "gcc16-statics"),
    ],
)
def test_what_can_be_told_is_not_left_unjudged(name):
    assert not any(function.gap or function.placement.doubt for function in matched(name).functions.every)
    assert assess(matched(name)).samples.coverage == 100


@pytest.mark.parametrize("name", ["gcc12-lambda-absolute", "gcc16-lambda-absolute"])
def test_absolute_lines_of_a_lambda_are_lost(name):
    assert assess(matched(name)).samples.coverage == 0


@pytest.mark.parametrize(
    ("name", "function", "successor"),
    [
        ("coroutine-22", "_Z4pumpi.resume", "_Z4pumpi"),
        ("gcc16-cold-suffix", "work", "work"),
        ("gcc12-two-names", "work", "work"),
        ("gcc16-other-file", "work", "work"),
    ],
)
def test_a_new_name_repairs_some_causes(name, function, successor):
    matching = matched(name)
    (found,) = (one for one in matching.functions.every if one.name == function)
    assert (found.placement.successor, found.placement.rename.is_repairable) == (successor, True)


@pytest.mark.parametrize(
    "name",
    ["regions-19", "clones-19", "unique-md5", "split-when-profiled", "gcc12-statics"],
)
def test_no_name_repairs_the_others(name):
    renames = [function.placement.rename for function in matched(name).functions.every]
    assert {rename.is_repairable for rename in renames if rename} == {False}


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("statics", "shared-profile", "one.c and two.c"),
        ("gcc12-statics", "shadowed-names", "one.c and two.c"),
        ("gcc16-one-name", "shadowed-names", "one.c and three.c"),
        ("gcc16-other-file", "source-file-renamed", "uno.c"),
    ],
)
def test_the_files_are_named(name, code, words):
    assert words in causes(matched(name))[code].message


@pytest.mark.parametrize(
    "name", ["split-linked", "ir-outliner-ir", "machine-outliner-linked", "merged-linked"]
)
def test_a_later_pass_hides_no_shift(name):
    text = (LOOKUPS.build(name) / "profile").read_text()
    shifted = re.sub(r"^ (\d{1,2})\b", lambda found: f" {int(found[1]) + 2}", text, flags=re.MULTILINE)
    assert causes(matched(name, sketch_profile(shifted)))["source-drift"].samples


def test_a_call_that_was_changed_to_an_unlike_function_is_no_merge():
    profile = "f:30:1\n 1: 10\n 2: 10 old:10\n 3: 10\nold:20:10\n 1: 10 put:10\n 2: 10\nother:10:1\n 1: 10\n"
    findings, _ = judge(profile, {"f": "0 1 2>other 3", "other": "0 1 2", "put": "0"})
    assert findings.samples.wrong_callee == 10


def test_an_inlined_copy_of_a_dotted_name_is_found():
    findings, _ = judge("a..b:10:1\n 1: 10\nf:30:1\n 1: a..b:30\n  1: 30\n", {"f": "0 1=a..b", "a..b": "0 1"})
    assert (findings.samples.matched, findings.samples.renamed) == (30, 10)


@pytest.mark.parametrize(
    ("names", "outcome"),
    [("f.a", "matched"), ("f.a f.b", "renamed"), ("f f.a", "unjudged"), ("f.llvm.1 f.llvm.2", "matched")],
)
def test_functions_that_shorten_to_one_name(names, outcome):
    findings, _ = judge("f:10:1\n 1: 10\n", dict.fromkeys(names.split(), "0 1"))
    assert getattr(findings.samples, outcome) == 10


def test_reach_counts_the_samples_that_the_compiler_passes_over():
    folder = LOOKUPS.build("clones-19")
    profile, program = read_profile(str(folder / "profile")), read_program([str(folder / "0-clones.o")])
    assert assess(match(profile, program, MatchOptions(as_compiler=False))).samples.coverage == 100


def test_a_gcov_profile_keeps_its_files_and_timestamps():
    profile = read_profile(str(LOOKUPS.build("gcc16-one-name") / "profile"))
    named = [(profile.names.texts[row], file) for row, file in profile.name_files.items()]
    assert named == [("work", "one.c"), ("work", "three.c")]
    assert profile.timestamps == {0: 9, 1: 9}


def test_gcc_16_is_matched_on_the_base_of_a_discriminator():
    copied = pack(3, 2 << 15 | 4 << 8 | 5)
    assert program_keys(copied, GCC_DISCRIMINATORS | GCC_PACKS_DISCRIMINATORS)[0] == pack(3, 5)
