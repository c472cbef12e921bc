import gzip
import struct

import pytest
from support.llvm_cov import INSTRUMENTED

from samplecheck.errors import SamplecheckError
from samplecheck.model.profile import unsigned
from samplecheck.profiles.reader import read_profile

TEXT = (INSTRUMENTED / "tally.proftext").read_text()
INDEXED = (INSTRUMENTED / "tally.profdata").read_bytes()


@pytest.fixture
def counts(tmp_path):
    """The counts of each name and hash in a file with this content."""

    def read(content):
        (tmp_path / "profile").write_bytes(content.encode() if isinstance(content, str) else content)
        profile = read_profile(str(tmp_path / "profile"))
        found = {}
        for instance, count in zip(profile.record_instance, profile.record_count, strict=True):
            name = profile.names.texts[profile.instance_name[instance]]
            found.setdefault((name, unsigned(profile.instance_checksum[instance])), []).append(
                unsigned(count)
            )
        return found

    return read


@pytest.mark.parametrize(
    "content",
    [
        INDEXED,
        (INSTRUMENTED / "tally-14.profdata").read_bytes(),
        gzip.compress(INDEXED),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \n\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.rstrip(),
        ":fe\n" + TEXT,
        "\n".join(line for line in TEXT.splitlines() if not line.startswith("#")),
    ],
    ids=lambda content: str(len(content)),
)
def test_every_form_gives_the_same_counts(counts, content):
    assert len(counts(TEXT)) == 12
    assert counts(content) == counts(TEXT)


def test_bitmaps_and_value_profiles_are_passed_over(counts):
    text = "f\n1\n1\n5\n$2\n0x1f\n0\n1\n0\n2\n2\na.c:g:3\nh:2\n0\n\ng\n18446744073709551615\n1\n6\n"
    assert counts(text) == {("f", 1): [5], ("g", 2**64 - 1): [6]}


def test_equal_hashes_add_up_and_others_stay_apart(counts):
    assert counts("f\n1\n1\n5\nf\n2\n1\n6\nf\n1\n1\n7\n") == {("f", 1): [12], ("f", 2): [6]}


def test_version_1_has_one_record_of_no_stated_length(counts):
    header = INDEXED[:8] + struct.pack("<4Q", 1, 0, 0, 91)
    bucket = struct.pack("<H3Q", 1, 0, 1, 24) + b"f" + struct.pack("<3Q", 9, 4, 5)
    assert counts(header + bucket + struct.pack("<3Q", 1, 1, 40)) == {("f", 9): [4, 5]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("f\n1\n3\n5\n6\n", "line 5: expected a count of f, but the file ends"),
        ("f\n1\n2\n5\n-6\n", "line 5: expected a count of f, but found -6"),
        ("f\n1\n1\n18446744073709551616\n", "line 4: expected a count of f"),
        ("f\n1\n1\n5\n6\ng\n1\n1\n1\n", "line 6: expected a value kind, but found g"),
        ("f\n# Func Hash:\n1\n0\n", "f has no counters"),
        (":new\n" + TEXT, "line 1: the flag :new is unknown"),
        (INDEXED[:8] + b"\x0e" + INDEXED[9:], "version 14"),
        (INDEXED[: len(INDEXED) // 2], "outside"),
    ],
    ids=range(8),
)
def test_damage_is_refused_with_its_place(counts, content, cause):
    with pytest.raises(SamplecheckError, match=cause):
        counts(content)
