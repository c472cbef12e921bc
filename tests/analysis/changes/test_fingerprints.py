"""Seeded properties of a lock's fingerprints, and of the hunks that are found from them."""

import random

import pytest
from support.fixtures import CALC

from samplecheck.analysis.changes.fingerprints import Restorer, fingerprints_of, pack, unpack
from samplecheck.analysis.changes.hunks import differences
from samplecheck.analysis.changes.source import WORD, plain_lines

LINES = (CALC.source() / "calc.c").read_text().splitlines()
PLAIN = plain_lines("calc.c", LINES)
EVERY_LINE = range(1, len(LINES) + 1)


def edited(lines, generator, fresh):
    lines = list(lines)
    for _ in range(generator.randrange(6)):
        at = generator.randrange(len(lines) + 1)
        lines[at : at + generator.randrange(3)] = [fresh() for _ in range(generator.randrange(3))]
    return lines


@pytest.mark.parametrize("seed", range(40))
def test_the_hunks_turn_the_old_lines_into_the_new(seed):
    generator = random.Random(seed)
    kinds = generator.choice([2, 10, 1000])
    old = [generator.randrange(kinds) for _ in range(generator.randrange(80))]
    new = edited(old, generator, lambda: generator.randrange(kinds))
    made, done = [], 0
    for before, after in differences(old, new):
        made += old[done : before.start]
        assert before.start >= done and after.start == len(made) and (before or after)
        made, done = made + new[after.start : after.stop], before.stop
    assert made + old[done:] == new


@pytest.mark.parametrize("seed", range(20))
def test_every_line_that_is_left_gets_its_text_back(seed):
    generator = random.Random(seed)
    new = edited(PLAIN, generator, lambda: f"    added{generator.randrange(99)}();")
    lines, prints = Restorer({"calc.c": new}, ()).lines(unpack(pack("calc.c", LINES, EVERY_LINE)), "calc.c")
    assert prints == fingerprints_of(PLAIN)
    kept = [index for index, line in enumerate(PLAIN) if line in new]
    assert [lines[index].split() for index in kept] == [PLAIN[index].split() for index in kept]


def test_an_unchanged_file_comes_back_whole_although_its_cold_functions_are_folded():
    records = unpack(pack("calc.c", LINES, {79}))
    assert len(records) < 0.7 * len(LINES)
    assert Restorer({"calc.c": PLAIN}, ()).lines(records, "calc.c")[0] == PLAIN


def test_no_word_of_the_source_is_in_the_clear():
    held = set(WORD.findall("\n".join(unpack(pack("calc.c", LINES, EVERY_LINE)))))
    assert held and not held & {word for word in WORD.findall("\n".join(LINES)) if len(word) > 2}


@pytest.mark.parametrize("head", ["int sum(n)\n    int n;", "int sum(int n)", "BEGIN_SUM"])
def test_no_block_of_a_profiled_function_is_folded_whatever_its_head(head):
    loop = "    while (n--) {\n        s += n;\n        s ^= 3;\n        s *= 5;\n    }"
    lines = f"{head}\n{{\n    int s = 0;\n{loop}\n    return s;\n}}".split("\n")
    edited = [line.replace("*= 5", "*= 7") for line in lines]
    _, prints = Restorer({"a.c": edited}, ()).lines(unpack(pack("a.c", lines, {1})), "a.c")
    assert prints == fingerprints_of(lines)
