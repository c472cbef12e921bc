import codecs
import random

import pytest
from support.profile_files import FORMATS, contents, metadata, random_text, read_bytes, recorded

from samplecheck.errors import SamplecheckError
from samplecheck.model.profile import MAX_CONTEXT_FRAMES, MAX_INLINE_DEPTH, Keys

LINES = (FORMATS / "lines.txt").read_text()
U64_MAX = 2**64 - 1


def refusal(folder, text):
    with pytest.raises(SamplecheckError) as raised:
        read_bytes(folder, text)
    return raised.value


def test_records_targets_and_inlined_calls():
    profile = recorded("lines.txt")
    assert (profile.format, profile.keys, profile.warnings) == ("text", Keys.BASE, [])
    assert contents(profile) == {
        "main": (91000, 1),
        "main 1": 1,
        "main 2.1": 4000,
        "main 2.1 -> scan": 3000,
        "main 2.1 -> flush.llvm.42": 1000,
        "main 5": 0,
        "main 65530": 12,
        "main 3 scan": (52000, 0),
        "main 3 scan 1": 3000,
        "main 3 scan 2.3": 18000,
        "main 3 scan 2 next": (9000, 0),
        "main 3 scan 2 next 0": 9000,
        "main 3 flush.llvm.42": (700, 0),
        "main 3 flush.llvm.42 1": 700,
        "scan": (48000, 3000),
        "scan 1": 3000,
        "scan 2.3": 20000,
        "scan 2.3 -> next": 20000,
        "scan 4.738209026": 150,
        "flush.llvm.42": (1000, 1000),
        "flush.llvm.42 1": 1000,
        "unsampled": (0, 0),
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a::b<int, c> d;e:10:1\n", {"a::b<int, c> d;e": (10, 1)}),
        ("f:1:0\n 1: g:5:1\n", {"f 1 g:5": (1, 0)}),
        ("f:1:0\n 1: 9 std::x<char *>:10   c:1:2\n", {"f 1 -> std::x<char *>": 10, "f 1 -> c:1": 2}),
        ("f:1:0\n 1: 9 g:1 g:2\n 1: 1 g:5\n", {"f 1": 10, "f 1 -> g": 7}),
        ("f:1:2\n 3: 4\nf:10:20\n 3.0: 40\n", {"f": (11, 22), "f 3": 44}),
        (f"f:{U64_MAX}:0\n 01:\t{'0' * 30}{U64_MAX}\n", {"f": (U64_MAX, 0), "f 1": U64_MAX}),
        ("# a\nf:1:0\n  # b\n\n    1: 2\n    2: 3", {"f 1": 2, "f 2": 3}),
        ("f:1:0\n 1: vtables:4\n 2: vtables _ZTV1A:4 \n", {"f 1 vtables": (4, 0)}),
        (b"f\xff\x0c\x85:1:0\n", {"f\udcff\x0c\udc85": (1, 0)}),
        ("[f:-1.2 @ g]:7:1\n 1: 7\n", {"f 65535.2 g 1": 7}),
    ],
)
def test_llvm_grammar(tmp_path, text, expected):
    profile = read_bytes(tmp_path, text)
    assert expected.items() <= contents(profile).items()
    assert profile.warnings == []


def test_contexts_become_nested_instances():
    found = contents(recorded("contexts.txt"))
    assert found["main 3 scan 2.1 next 0"] == 900
    assert found["main 3 scan"] == (1400, 5)
    assert found["worker"] == (70, 0)


def test_checksums_make_a_probe_profile():
    profile = recorded("probes.txt")
    assert profile.keys is Keys.PROBES
    assert metadata(profile) == [
        ("main", 18446744073709551000, 0),
        ("scan", 281479271677951, 0),
        ("scan", 281479271677951, 6),
    ]


def test_attributes_last_only_when_they_come_last(tmp_path):
    assert metadata(read_bytes(tmp_path, "f:1:0\n !Attributes: 1\n !CFGChecksum: 5\n")) == [("f", 5, 0)]


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (LINES.replace("\n", "\r\n"), None),
        (LINES.replace("\n", "\n\n  \n"), None),
        ("\n" * 5000 + LINES, None),
        (LINES.rstrip(), None),
        (LINES.replace("\n", "\r"), "lone CR"),
        (LINES.replace("\n", " \t\n"), "line 1 ends in white space"),
        (LINES + "\t\n", "ends in white space"),
        ("  # note\n" + LINES, "line 1 is indented"),
        (LINES.encode("utf-8-sig"), "byte order mark"),
        (LINES.replace("\n", "\r\n").encode("utf-16"), "UTF-16"),
        (codecs.BOM_UTF16_BE + LINES.encode("utf-16-be"), "UTF-16"),
    ],
    ids=range(11),
)
def test_ways_of_saving_change_nothing(tmp_path, data, warning):
    profile = read_bytes(tmp_path, data)
    assert contents(profile) == contents(recorded("lines.txt"))
    assert [warning in found.message for found in profile.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("text", "key", "value", "warning"),
    [
        ("f:9:0\n  1: g:5\n    1: 5\n  2: 4\n", "f 1 g 2", 4, "line 4 belongs to the inlined call"),
        (f"f:1:0\n 1: {U64_MAX}\n 1: 1\n", "f 1", U64_MAX, "line 3 brings a repeated count"),
        ("f:9:0\n 1: 4\n 2: g:5", "f 2 g", (5, 0), "may be cut off"),
        ("f:9:0\n" + " 1: 1\n" * 1000 + " 2: 12", "f 2", 12, "may be cut off"),
    ],
    ids=range(4),
)
def test_doubtful_text_is_read_as_llvm_would_with_a_warning(tmp_path, text, key, value, warning):
    profile = read_bytes(tmp_path, text)
    assert contents(profile)[key] == value
    assert [warning in found.message for found in profile.warnings] == [True]


def test_text_made_from_an_md5_profile(tmp_path):
    profile = read_bytes(tmp_path, "15822663052811949562:9:0\n 1: 6699318081062747564:9\n  2: 9\n")
    assert profile.hashed_names
    assert contents(profile) == contents(read_bytes(tmp_path, "main:9:0\n 1: foo:9\n  2: 9\n"), hashed=True)
    assert "MD5" in profile.warnings[0].message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\t1: 10", "indented with a tab"),
        (" \t1: 10", "indented with a tab"),
        ("\u00a01: 10", "Unicode space"),
        ("1: 10", "not indented"),
        ("12:10", "not indented"),
        ("1: g:10", "not indented"),
        ("1: 10 g:10", "not indented"),
        ("!CFGChecksum: 1", "not indented"),
        ("g:100", "lacks its head count"),
        ("ns::g:100", "lacks its head count"),
        ("g:", "lacks its total and head"),
        ("g: 100: 1", "space beside a colon"),
        ("g:100:x", "expected a function header"),
        (" g:100:1", "header is indented"),
        (" 1: 10 # hot", "comment follows"),
        ("g:1:1 // hot", "comment follows"),
        ("// hot", "not a comment"),
        (" 1:25", "one space after it"),
        (" 1:  25", "one space after it"),
        (" 1 : 25", "one space after it"),
        (" 1 25", "colon after the line offset"),
        (" 1:", "no count"),
        (" -1: 10", "negative"),
        (" 65536: 10", "above 65535"),
        (" 1: -10", "whole number"),
        (" 1: 1,000", "whole number"),
        (" 1: 1e3", "whole number"),
        (" 1: 0x10", "whole number"),
        (" 1: g", "expected a count"),
        (" 1: 10 g", "expected call targets"),
        (" 1: 10 :5", "expected call targets"),
        (" 1.4294967296: 10", "expected OFFSET"),
        (f" 1: {2**64}", "64 bits"),
        (" 1: vtables _ZTV1A:4 _ZTV", "for each vtable"),
        (" !Weight: 1", "expected !CFGChecksum"),
        ("<<<<<<< HEAD", "merge conflict"),
    ],
)
def test_a_typing_mistake_is_quoted_and_named(tmp_path, line, cause):
    error = refusal(tmp_path, f"f:100:1\n 0: 1\n{line}\n 9: 1\n")
    assert error.position == "line 3"
    assert cause in error.cause
    assert repr(line) in error.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" 1: 10\n", "before any function header"),
        ("main:100\n 1: 10\n", "lacks its head count"),
        ("Dear reader, this is a letter.\n", "not a sample profile"),
        ("# nothing\n\n", "only comments"),
        ("f:1:0\n !CFGChecksum: 1\n 1: 1\n", "follows its function's metadata"),
        ("f:1:0\n 1: 1\n" + "\0" * 100, "NUL byte"),
        ("f:1:0\n" + " 1: 1\n" * 1000 + " 2: 1 _Z3fo", "cut off"),
        (LINES.encode("utf-16")[:-1], "cut off"),
        ("f:1:0\n 1: " + "9" * 10_000 + "\n", "64 bits"),
    ],
    ids=range(9),
)
def test_refused_files(tmp_path, text, cause):
    error = refusal(tmp_path, text)
    assert cause in error.cause
    assert len(error.cause) < 250


@pytest.mark.parametrize(
    ("nested", "limit"),
    [
        (
            lambda n: "f:1:0\n" + "".join(f"{' ' * (depth + 1)}1: f:1\n" for depth in range(n)),
            MAX_INLINE_DEPTH,
        ),
        (lambda n: "[" + "f:1 @ " * (n - 1) + "f]:1:0\n", MAX_CONTEXT_FRAMES),
    ],
)
def test_nesting_limits(tmp_path, nested, limit):
    assert len(read_bytes(tmp_path, nested(limit)).instance_name) >= limit
    assert "nest more deeply" in refusal(tmp_path, nested(limit + 1)).cause


@pytest.mark.parametrize("seed", range(5))
def test_a_profile_written_twice_counts_double(tmp_path, seed):
    text = random_text(random.Random(seed), contexts=seed == 0)
    once, twice = contents(read_bytes(tmp_path, text)), contents(read_bytes(tmp_path, text * 2))
    assert twice == {
        key: 2 * value if isinstance(value, int) else (2 * value[0], 2 * value[1])
        for key, value in once.items()
    }


@pytest.mark.parametrize(
    ("text", "is_suspect"),
    [
        ("f:90000:1\n 2: 400\n 3: 40", True),
        ("f:90000:1\n 2: g:40\n  1: 40", True),
        ("f:90000:1\n 2: 400\n 3: 40\n", False),
        ("f:90000:1\n 2: 4\ng:500:1\n 1: 400\n 2: h:40\n  1: 40", False),
    ],
)
def test_a_last_line_without_an_end_is_suspect_when_the_total_is_far_off(tmp_path, text, is_suspect):
    codes = [warning.code for warning in read_bytes(tmp_path, text.encode()).warnings]
    assert codes == ["profile-cut-off"] * is_suspect
