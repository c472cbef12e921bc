import difflib
import random

import pytest
from support.fuzzing import mutate

from samplecheck.errors import MalformedError
from samplecheck.history.patch import parse_diff

PATCH = "--- a/f.c\n+++ b/f.c\n@@ -1,3 +1,3 @@\n a\n-b\n+c\n d\n"


def applied(change, lines):
    lines = list(lines)
    for removed, added in reversed(change.hunks):
        assert lines[removed.first - 1 : removed.end - 1] == removed.lines
        lines[removed.first - 1 : removed.end - 1] = added.lines
    return lines


@pytest.mark.parametrize("seed", range(200))
def test_the_hunks_turn_the_old_text_into_the_new(seed):
    rng = random.Random(seed)
    words = ["a", "b", "", "-- x", "++ y", "@@ -1 +1 @@", "\f", "é", "diff --git a/x b/x"]
    old, new = ([*rng.choices(words, k=rng.randint(0, 12)), end] for end in ("old", "new"))
    text = "\n".join(difflib.unified_diff(old, new, "a/f.c", "b/f.c", n=seed % 4, lineterm="")) + "\n"
    (change,) = parse_diff(text.replace("\n", "\r\n") if seed % 2 else text, str)
    assert applied(change, old) == new
    assert all(new[added.first - 1 : added.end - 1] == added.lines for _, added in change.hunks)
    assert all(new[number - 1] == line for number, line in change.context.items())


def test_a_mail_around_the_diff_is_skipped():
    mail = f"From: test\nSubject: [PATCH] Change\n\n- a point\n---\n f.c | 2 +-\n\n{PATCH}-- \n2.39.5\n\n"
    assert parse_diff(mail, str) == parse_diff(PATCH, str)


def test_paths_are_unquoted_and_lose_their_first_part():
    text = PATCH.replace("a/f.c", r'"old/s/\303\251\t\"q\".c"').replace("b/f.c", "new/s/a b.c\t2020-01-01")
    assert parse_diff(text, str)[0].paths == ('s/é\t"q".c', "s/a b.c")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (PATCH.removesuffix(" d\n"), 6, "shorter"),
        (PATCH + "+e\n", 8, "longer"),
        (PATCH.replace("-1,3", "-x"), 2, "no hunk follows"),
        (PATCH + "@@@ -5,1 -5,1 +5,1 @@@\n", 8, "not the header of a hunk"),
        (PATCH.replace("-b", "?b"), 5, "expected"),
        (PATCH + "@@ -1 +1 @@\n-a\n+b\n", 2, "out of order"),
        (PATCH + "Only in a/src: g.c\n", 8, "names g.c but leaves its changes out"),
        (PATCH + PATCH, 9, "f.c a second time"),
        (PATCH[PATCH.index("@@") :], 1, "hunk"),
    ],
)
def test_what_is_malformed_is_refused_with_its_line(text, line, cause):
    with pytest.raises(MalformedError, match=cause) as refusal:
        parse_diff(text, str)
    assert refusal.value.position == f"line {line}"


def test_damage_gives_our_own_error():
    refused = 0
    rng, sample = random.Random(1), f"diff --git a/f.c b/f.c\n{PATCH}@@ -9,0 +10 @@\n+e\n".encode()
    for data in (
        mutate(rng, sample, [b"\n", b"+", b"-", b"@@", b"0", b"9" * 5000, b'"', b"\\"]) for _ in range(2000)
    ):
        try:
            parse_diff(data.decode(errors="surrogateescape"), str)
        except MalformedError:
            refused += 1
    assert 0 < refused < 2000
