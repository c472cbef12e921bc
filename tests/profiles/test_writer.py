import bz2
import gzip
import lzma
import random
import struct

import pytest
from support import zstd
from support.fixtures import FIXTURES
from support.profile_files import (
    EMPTY_SUMMARY,
    FORMATS,
    contents,
    extbinary,
    gcov,
    metadata,
    read_bytes,
    recorded,
    uleb,
)
from support.writing import FLAVOURS, flavoured_text, summed, written

from samplecheck.errors import SamplecheckError
from samplecheck.model.edit import DROP, Edits, edit_profile
from samplecheck.model.summary import summarise
from samplecheck.profiles.inspection import inspect_profile
from samplecheck.profiles.reader import read_profile
from samplecheck.profiles.writer import require_writable, write_profile

RECORDED = sorted(
    path.name for path in FORMATS.iterdir() if path.suffix not in (".c", ".sh") and path.stem != "symbols"
)


def everything(profile):
    names = profile.names.texts
    vtables = sorted(
        (location, names[name], count)
        for (_, location), counts in profile.vtables.items()
        for name, count in counts.items()
    )
    return contents(profile), metadata(profile), vtables, profile.symbols, summarise(profile)


@pytest.mark.parametrize("name", RECORDED)
def test_a_file_keeps_its_content_format_and_flags(tmp_path, name):
    profile = recorded(name)
    data = written(profile)
    again = read_bytes(tmp_path, data)
    assert everything(again) == everything(profile)
    assert (again.format, again.section_flags) == (profile.format, profile.section_flags)
    assert inspect_profile(again).flags == inspect_profile(profile).flags
    assert written(again) == data == written(edit_profile(profile, Edits(profile)))


@pytest.mark.parametrize("name", RECORDED)
def test_a_damaged_file_that_still_reads_is_written_faithfully_or_refused(tmp_path, name):
    rng, original, survivors = random.Random(name), (FORMATS / name).read_bytes(), 0
    for _ in range(60):
        data = bytearray(original)
        data[rng.randrange(len(data))] = rng.choice(b"\0\1\2\4 1:[.\x80")
        try:
            profile = read_bytes(tmp_path, bytes(data))
            ours = written(profile)
        except SamplecheckError:
            continue
        survivors += 1
        again = read_bytes(tmp_path, ours)
        assert (contents(again), written(again)) == (contents(profile), ours)
    assert survivors


@pytest.mark.parametrize("name", ["lines.raw", "walk.txt"])
def test_the_bytes_are_those_of_llvm_profdata(name):
    assert written(recorded(name)) == (FORMATS / name).read_bytes()


@pytest.mark.parametrize("format", ["text", "extbinary"])
@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("seed", range(3))
def test_random_profiles_come_back(tmp_path, seed, flavour, format):
    profile = read_bytes(tmp_path, flavoured_text(seed, flavour))
    data = written(profile, format)
    again = read_bytes(tmp_path, data)
    assert everything(again) == everything(profile)
    assert written(again) == data
    assert written(again, "text") == written(profile)


@pytest.mark.parametrize("format", ["raw", "binary", "gcov1", "gcov2", "gcov3", "gcov704"])
@pytest.mark.parametrize("seed", range(3))
def test_random_profiles_come_back_from_the_plain_formats(tmp_path, seed, format):
    profile = summed(tmp_path, seed)
    data = written(profile, format)
    again = read_bytes(tmp_path, data)
    assert (everything(again), again.warnings) == (everything(profile), [])
    assert written(again) == data
    assert written(again, "text") == written(profile)


@pytest.mark.parametrize("format", ["text", "raw", "extbinary", "gcov3"])
def test_the_largest_counts_and_any_bytes_in_a_name(tmp_path, format):
    largest = 2**64 - 1
    text = f"f\xff:{largest}:{2**63}\n 65535: {largest} a:{largest} b:{2**63} c:1\n".encode("latin-1")
    assert written(read_bytes(tmp_path, written(read_bytes(tmp_path, text), format)), "text") == text


def test_long_text_comes_in_pieces(tmp_path):
    text = "".join(f"{'f' * 500}{number:04}:1:0\n 1: 1\n" for number in range(1200)).encode()
    pieces = list(write_profile(read_bytes(tmp_path, text)))
    assert len(pieces) > 2
    assert b"".join(pieces) == text


@pytest.mark.parametrize(
    "text",
    [
        "f:9:1\n 2: g:4\n  1: 4\ng:5:1\n 1: 5\n !Flat\n",
        "f:9:1\n 65536.0: 9\n",
        "f:9:1\n 1: 9\n !Attributes: 1\n",
        "f:9:1\n 1: 9\n 7: vtables _ZTV1A:4 \n",
        "a::b<int, c>:9:1\n 1: 9 c:1:5 std::x<char *>:4\n 1: g:5:1\n",
    ],
)
def test_rare_text_is_kept(tmp_path, text):
    assert written(read_bytes(tmp_path, text)) == text.encode()


@pytest.mark.parametrize("module", [gzip, lzma, bz2, zstd])
def test_the_compression_around_a_file_is_kept_unless_a_format_is_chosen(tmp_path, module):
    plain = (FORMATS / "walk.txt").read_bytes()
    profile = read_bytes(tmp_path, module.compress(gzip.compress(plain)))
    inner = module.decompress(written(profile))
    assert gzip.decompress(inner) == plain == written(profile, "text")
    assert inner[4:8] == bytes(4)  # gzip's time


def test_only_the_sections_that_were_compressed_are(tmp_path):
    data = extbinary((1, 0, EMPTY_SUMMARY), (2, 0, uleb(0)), (3, 1, b""))
    flags = read_bytes(tmp_path, written(read_bytes(tmp_path, data))).section_flags
    assert [kind for kind in flags if flags[kind]] == [3]


def test_the_unique_suffix_flag_follows_the_names(tmp_path):
    profile = recorded("lines.extbinary")
    for name, flags in (("scan.__uniq.7", 4 << 32), ("scan", 0)):
        edits = Edits(profile)
        edits.names = [name if old.startswith("scan") else old for old in edits.names]
        profile = read_bytes(tmp_path, written(edit_profile(profile, edits)))
        assert profile.section_flags[2] == flags


@pytest.mark.parametrize("timestamps", [True, False])
def test_gcov_3_keeps_files_and_timestamps(tmp_path, timestamps):
    source = read_bytes(tmp_path, "f:5:1\n 1: 5\ng:7:2\n 1: 7\n")
    source.names.texts[1] = "f"
    source.name_files = {0: "b.c", 1: "a.c"}
    profile = read_bytes(tmp_path, gcov(source, 3, timestamps=timestamps))
    again = read_bytes(tmp_path, written(profile))
    assert [again.name_files[name] for name in again.instance_name] == ["b.c", "a.c"]
    assert list(again.record_count) == [5, 7]
    assert again.timestamps == ({0: 9, 1: 9} if timestamps else {})
    assert len(read_bytes(tmp_path, written(profile, "gcov3")).timestamps) == 2
    with pytest.raises(SamplecheckError, match="source files and timestamps"):
        require_writable(profile, "gcov2")


def test_gcov_keeps_its_working_set(tmp_path):
    data = (FORMATS / "walk-1.gcov").read_bytes()[:-8] + struct.pack("<Q", 12345)
    assert written(read_bytes(tmp_path, data), "gcov2")[-1500:] == data[-1500:]


def test_hashes_in_text_can_go_back_to_extbinary(tmp_path):
    profile = read_bytes(tmp_path, "15822663052811949562:9:1\n 1: 9\n")
    again = read_bytes(tmp_path, written(profile, "extbinary"))
    assert (again.hashed_names, contents(again)) == (True, contents(profile))


@pytest.mark.parametrize(
    ("source", "format", "reason"),
    [
        ("lines-md5.extbinary", "text", "MD5 names"),
        ("lines.compact", "raw", "MD5 names"),
        ("lines-partial.extbinary", "text", "symbol list, partial flag"),
        ("lines-fs.extbinary", "raw", "flow-sensitive flag"),
        ("lines-split.extbinary", "raw", "split layout"),
        ("contexts.txt", "gcov2", "contexts"),
        ("probes.txt", "raw", "probe checksums, attributes"),
        ("vtables.txt", "raw", "vtable counts"),
        ("lines.txt", "gcov2", "discriminators mean different things"),
        ("walk.txt", "gcov", "only one gcov version"),
        ("walk.txt", "compact", "no profile format 'compact'"),
        ("15822663052811949562:9:1\n 1: 9\n", None, "MD5 names"),
        ("15822663052811949562:9:1\n99999999999999999999:1:1\n", "extbinary", "no MD5 hash"),
        ("f:10:1\n 1: 9\n", "gcov2", "not the sums"),
        ("f:9:1\n 65536.0: 9\n", "extbinary", "offset above 65535"),
        ("f:9:1\n 65536.0: 9\n", "gcov1", "16 bits"),
        ("[f]:9:1\n 1: 9\ng:1:1\n", None, "its contexts and its plain functions"),
        ("[f]:9:1\n 1: g:9\n", None, "its contexts and its plain functions"),
        ("[f]:9:1\n 1: 9\n !Flat\n", "extbinary", "contexts in the split layout"),
        (f"[f]:{2**63}:1\n[f:1 @ g]:{2**63}:1\n", None, "more than 64 bits"),
        (extbinary((1, 0, EMPTY_SUMMARY), (9, 0, b"new")), None, "unknown type 9"),
        (extbinary((1, 0, EMPTY_SUMMARY), (4, 1 << 40, b"new")), None, "unknown flags 0x10000000000"),
        (extbinary((1, 0x10 << 32, EMPTY_SUMMARY)), "text", "pre-inlined flag"),
        ((FIXTURES / "instrumented/sum.profdata").read_bytes(), None, "instrumentation profile"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_refusals(tmp_path, source, format, reason):
    profile = recorded(source) if source in RECORDED else read_bytes(tmp_path, source)
    for function in (require_writable, write_profile):
        with pytest.raises(SamplecheckError, match=reason):
            function(profile, format)


def test_gcovs_discriminators_do_not_go_into_llvms_formats(tmp_path):
    profile = read_bytes(tmp_path, gcov(read_bytes(tmp_path, "f:9:1\n 1.2: 9\n"), 2))
    with pytest.raises(SamplecheckError, match="discriminators mean different things"):
        require_writable(profile, "text")


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("walk.txt", "main", "[main]"),
        ("walk.txt", "main", "#main"),
        ("walk.txt", "twice", "2x"),
        ("walk.txt", "walk", "arr<n:3 >"),
        ("contexts.txt", "worker", "n::worker"),
        ("vtables.txt", "_ZTV6Circle", "vtable for Circle"),
    ],
)
def test_names_that_text_cannot_spell(tmp_path, source, old, new):
    profile = recorded(source)
    edits = Edits(profile)
    edits.names[profile.names.find(old)] = new
    edited = edit_profile(profile, edits)
    with pytest.raises(SamplecheckError, match="would misread the name"):
        write_profile(edited)
    assert new in read_bytes(tmp_path, written(edited, "extbinary")).names.texts


def test_an_empty_profile_is_binary_only(tmp_path):
    profile = read_bytes(tmp_path, "f:9:1\n 1: 9\n")
    edits = Edits(profile)
    edits.instance_site[0] = DROP
    empty = edit_profile(profile, edits)
    with pytest.raises(SamplecheckError, match="no function is left"):
        write_profile(empty)
    (tmp_path / "empty").write_bytes(written(empty, "extbinary"))
    assert contents(read_profile(str(tmp_path / "empty"))) == {}
