import bz2
import gzip
import hashlib
import io
import lzma
import os
import sys

import pytest
from support import zstd
from support.fixtures import CALC
from support.profile_files import FORMATS, contents, read_bytes, recorded

from samplecheck.errors import SamplecheckError
from samplecheck.files import load as source
from samplecheck.profiles.reader import read_profile

WRAPPERS = {"gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress, "zstd": zstd.compress}
TEXT = (FORMATS / "lines.txt").read_bytes()


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", ["lines.txt", "lines.extbinary"])
def test_compression_changes_neither_content_nor_digest(tmp_path, wrapper, name):
    data, compress = (FORMATS / name).read_bytes(), WRAPPERS[wrapper]
    profile = read_bytes(tmp_path, compress(data[:5]) + compress(data[5:]))
    assert contents(profile) == contents(recorded(name))
    assert profile.digest == recorded(name).digest == hashlib.sha256(data).hexdigest()
    assert profile.storage == [wrapper]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_cut_off_compression(tmp_path, wrapper):
    with pytest.raises(SamplecheckError, match=f"{wrapper} data is cut off"):
        read_bytes(tmp_path, WRAPPERS[wrapper](TEXT)[:-3])


def test_zstd_may_start_with_a_frame_to_skip(tmp_path):
    """As pzstd writes it."""
    data = b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstd.compress(TEXT)
    assert contents(read_bytes(tmp_path, data)) == contents(recorded("lines.txt"))


def test_a_damaged_later_zstd_frame_is_not_taken_for_the_end(tmp_path):
    with pytest.raises(SamplecheckError, match="zstd data is damaged"):
        read_bytes(tmp_path, zstd.compress(TEXT) + b"?" + zstd.compress(TEXT)[1:])


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_limit_on_expansion(tmp_path, monkeypatch, wrapper):
    monkeypatch.setattr(source, "MAX_EXPANDED_SIZE", 100 * len(TEXT))
    assert contents(read_bytes(tmp_path, WRAPPERS[wrapper](TEXT * 100)))["main 1"] == 100
    with pytest.raises(SamplecheckError, match="the limit"):
        read_bytes(tmp_path, WRAPPERS[wrapper](TEXT * 101))


def test_the_limit_on_layers_of_compression(tmp_path):
    data = TEXT
    for _ in range(source.MAX_WRAPPERS):
        data = gzip.compress(data)
    assert contents(read_bytes(tmp_path, data))["main 1"] == 1
    with pytest.raises(SamplecheckError, match="compressed with gzip"):
        read_bytes(tmp_path, gzip.compress(data))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT))))
    profile = read_profile("-")
    assert (profile.path, contents(profile)) == ("<stdin>", contents(recorded("lines.txt")))


def test_a_pipe_by_name():
    reading, writing = os.pipe()
    os.write(writing, TEXT)
    os.close(writing)
    assert contents(read_profile(f"/dev/fd/{reading}")) == contents(recorded("lines.txt"))
    os.close(reading)


@pytest.mark.parametrize(
    ("path", "cause", "remedy"),
    [
        (FORMATS / "absent", "No such file", "check the path"),
        (FORMATS, "directory", "profile file first"),
        (os.devnull, "is empty", "step that wrote it"),
        ("/dev/zero", "unknown kind", "LLVM sample profile"),
        (CALC.build("release"), "an ELF file", "swapped"),
        (FORMATS / "walk.c", "source code", "compiled"),
    ],
)
def test_files_that_are_no_profile(path, cause, remedy):
    with pytest.raises(SamplecheckError) as raised:
        read_profile(str(path))
    assert raised.value.path == str(path)
    assert cause in raised.value.cause
    assert remedy in raised.value.remedy
