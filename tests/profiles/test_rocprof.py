import gzip

import pytest
from support.fuzzing import TEXT_TOKENS, fuzz
from support.rocprof import detail, document

import samplecheck
from samplecheck.errors import SamplecheckError
from samplecheck.model.address_profile import Hit
from samplecheck.profiles.reader import read_profile, read_run

TEXT = document([detail(4416, 0, "g", block=False), detail(4400, 7, "f")])
HITS = (Hit(4400, 7, "f", True), Hit(4416, 0, "g", False))


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_run):
        (tmp_path / "run").write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(str(tmp_path / "run"))

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("rocprofsys", "omnitrace"),
        TEXT.replace("0.5", "NaN"),
        "\n\n" + TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["plain", "omnitrace", "nan", "crlf", "bom", "utf-16", "gzip"],
)
def test_forms(read, content):
    profile = read(content)
    assert (profile.hits, profile.functions) == (HITS, {"f", "g"})


def test_a_name_that_is_not_utf8_and_a_kernel_address_are_kept(read):
    content = document([detail(2**64 - 1, 1, "NAME")]).encode().replace(b"NAME", b"caf\xe9")
    assert read(content).hits == (Hit(2**64 - 1, 1, "caf\udce9", True),)


def test_an_empty_run_has_nan_for_its_ratios(read):
    assert "NaN" in document([])
    assert read(document([])).hits == ()


def test_the_summary_supplies_the_addresses_that_the_details_fold(read):
    text = document([detail(16, 5, "f")], unlisted=[detail(32, 5, "f"), detail(48, 0, "f")])
    assert read(text).hits == (Hit(16, 5, "f", True), Hit(32, 1, None, True), Hit(48, 0, None, True))


@pytest.mark.parametrize(
    ("source", "is_block"),
    [
        ("int f(int) [a.c:3]", False),
        ("int f(int) [a.c] [{3,1}-{4,2}]", True),
        ("int f(int) [a.c] [{3}-{4}]", True),
        ("int f(int) [a.c] [{3,1}]", True),
        ("main::{lambda()#1}::operator[](int) [a.c:3]", False),
    ],
)
def test_source_tells_blocks_from_functions(read, source, is_block):
    assert read(document([detail(16, 1, "f") | {"source": source}])).hits[0].is_block is is_block


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:200], "this is not JSON"),
        ('{"rocprofsys": {"wall_clock": {}}}', "rocprofsys: .*missing required field `coverage`"),
        (TEXT.replace('"count": 7', '"count": -7'), r"details\[1\].count: .*Expected `int` >= 0"),
        (TEXT.replace('"count": 7', '"count": true'), "Expected `int`, got `bool`"),
        (TEXT.replace('"address": 4400', f'"address": {2**64}'), "does not fit in 64 bits"),
        (TEXT.replace('"address": 4400', '"address": "0x1130"'), "Expected `int`, got `str`"),
        ('{"rocprofsys": ' + "[" * 100_000, "nesting"),
    ],
    ids=["cut", "other", "negative", "boolean", "huge", "text", "deep"],
)
def test_damage_is_named(read, content, message):
    with pytest.raises(SamplecheckError, match=message):
        read(content)


def test_other_commands_point_to_reach(read):
    with pytest.raises(SamplecheckError) as caught:
        read(TEXT, read_profile)
    assert "samplecheck reach" in caught.value.remedy


def test_mutants_are_read_or_refused(tmp_path):
    tokens = (*TEXT_TOKENS, b"{", b"}", b"[", b"]", b'"', b",", b"null", b"NaN", b"1.5", b"\xff")
    outcomes = fuzz(read_run, [TEXT.encode(), TEXT.encode("utf-16")], tmp_path, tokens=tokens)
    assert outcomes["read"] and outcomes["refused"]


def test_inspect_names_the_file_and_the_command_that_reads_it(read):
    found = read(TEXT, samplecheck.inspect)
    assert "rocprof-sys" in found.description
    assert [note.remedy for note in found.diagnostics] == ["pass it to `samplecheck reach`"]
