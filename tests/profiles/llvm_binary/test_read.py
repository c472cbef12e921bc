import zlib

import pytest
from support.fixtures import CALC, SHAPES
from support.profile_files import (
    EMPTY_SUMMARY,
    FORMATS,
    RAW_MAGIC,
    contents,
    extbinary,
    metadata,
    read_bytes,
    recorded,
    uleb,
)

from samplecheck.errors import SamplecheckError
from samplecheck.model.profile import MAX_INLINE_DEPTH
from samplecheck.model.summary import summarise
from samplecheck.profiles.inspection import inspect_profile
from samplecheck.profiles.reader import read_profile

RECORDED = {
    "lines.raw": (),
    "lines.compact": ("md5",),
    "lines.extbinary": (),
    "lines-compressed.extbinary": ("compressed",),
    "lines-md5.extbinary": ("md5",),
    "lines-partial.extbinary": ("partial", "symbol-list"),
    "lines-fs.extbinary": ("flow-sensitive",),
    "lines-split.extbinary": ("split-layout",),
    "contexts.extbinary": ("context-sensitive", "pre-inlined"),
    "probes.extbinary": ("pseudo-probes", "pre-inlined"),
    "vtables.extbinary": ("vtables",),
}

SUMMARY = (1, 0, EMPTY_SUMMARY)
NAMES = (2, 0, b"\x01f\0")
COMPRESSED = 1


@pytest.mark.parametrize(("name", "flags"), RECORDED.items())
def test_what_llvm_wrote_equals_its_source(name, flags):
    stem, _, format = name.partition(".")
    binary, text = recorded(name), recorded(stem.partition("-")[0] + ".txt")
    assert contents(binary) == contents(text, hashed="md5" in flags)
    assert metadata(binary) == metadata(text)
    assert binary.stored_summary == summarise(text)
    assert (binary.format, inspect_profile(binary).flags) == (format, flags)


@pytest.mark.parametrize("fixture", [CALC, SHAPES])
def test_real_profiles(fixture):
    assert contents(read_profile(str(fixture.extbinary))) == contents(read_profile(str(fixture.profile)))


def test_symbol_list():
    assert recorded("lines-partial.extbinary").symbols == ["main", "never_ran", "scan"]


@pytest.mark.parametrize("name", ["lines.raw", "lines.compact", "lines-compressed.extbinary"])
def test_every_cut_is_noticed(tmp_path, name):
    data = (FORMATS / name).read_bytes()
    for size in range(len(data)):
        with pytest.raises(SamplecheckError):
            read_bytes(tmp_path, data[:size])


def test_variable_length_hashes_and_unknown_sections(tmp_path):
    hashes = (2, 1 << 32, uleb(1, 2**64 - 2))
    data = extbinary(SUMMARY, (99, 0, b"future"), hashes, (32, 0, uleb(3, 0, 7, 0, 0)), (3, COMPRESSED, b""))
    assert contents(read_bytes(tmp_path, data)) == {str(2**64 - 2): (7, 3)}


def nested(depth):
    return extbinary(SUMMARY, NAMES, (32, 0, uleb(0, 0) + uleb(1, 0, 1, 1, 0, 0) * depth + uleb(1, 0, 0)))


def test_the_deepest_nesting_is_read(tmp_path):
    assert len(read_bytes(tmp_path, nested(MAX_INLINE_DEPTH)).instance_name) == MAX_INLINE_DEPTH + 1


def compressed(stated_size, content):
    packed = zlib.compress(content)
    return extbinary(SUMMARY, (2, COMPRESSED, uleb(stated_size, len(packed)) + packed))


DAMAGED = {
    "nest more than 512": nested(MAX_INLINE_DEPTH + 1),
    "format version 104": RAW_MAGIC[:-1] + uleb(104),
    "1000 entries, more than the remaining": extbinary(SUMMARY, (2, 0, uleb(1000))),
    "1099511627776 entries, above the limit": extbinary(SUMMARY, (2, 0, uleb(1 << 40))),
    "name 1 is not among": extbinary(SUMMARY, NAMES, (32, 0, uleb(0, 1, 0, 0, 0))),
    "line offset 65536": extbinary(SUMMARY, NAMES, (32, 0, uleb(0, 0, 1, 1, 65536, 0, 1, 0, 0))),
    "context has 0 frames": extbinary(SUMMARY, NAMES, (6, 0, uleb(1, 0))),
    "left over": extbinary((1, 0, EMPTY_SUMMARY + b"\0")),
    "no summary": extbinary(NAMES),
    "65 sections": extbinary(*[SUMMARY] * 65),
    "more than the limit": compressed(1 << 40, b"\0"),
    "does not expand to the stated": compressed(1, bytes(100_000)),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(tmp_path, cause):
    with pytest.raises(SamplecheckError, match=cause):
        read_bytes(tmp_path, DAMAGED[cause])


FUNCTIONS = (32, 0, uleb(3, 0, 7, 0, 0))
SECTIONS = [SUMMARY, NAMES, (6, 0, uleb(0)), FUNCTIONS, (5, 0, uleb(0, 0)), (3, 0, b"cold\0")]


def assert_too_new(tmp_path, data, sign):
    with pytest.raises(SamplecheckError, match=f"too new .*{sign}") as refusal:
        read_bytes(tmp_path, data)
    assert "damaged" not in f"{refusal.value} {refusal.value.remedy}"


@pytest.mark.parametrize("flag", [1 << 2, 1 << 40, 1 << 63])
@pytest.mark.parametrize("changed", SECTIONS, ids=lambda section: str(section[0]))
def test_an_unknown_flag_is_too_new_even_if_the_section_would_decode(tmp_path, changed, flag):
    assert contents(read_bytes(tmp_path, extbinary(*SECTIONS))) == {"f": (7, 3)}
    sections = [(kind, flag if kind == changed[0] else 0, content) for kind, _, content in SECTIONS]
    assert_too_new(tmp_path, extbinary(*sections), f"unknown flags {flag:#x}")


def test_a_later_version_or_encoding_of_the_functions_is_too_new(tmp_path):
    assert_too_new(tmp_path, RAW_MAGIC[:-1] + uleb(104), "version 104")
    assert_too_new(tmp_path, extbinary(SUMMARY, NAMES, (33, 0, FUNCTIONS[2])), "unknown type 33")


def test_an_unknown_flag_does_not_matter_where_nothing_is_read(tmp_path):
    data = extbinary(SUMMARY, NAMES, FUNCTIONS, (4, 1 << 40, b"index"), (3, 1 << 40, b""))
    assert contents(read_bytes(tmp_path, data)) == {"f": (7, 3)}
