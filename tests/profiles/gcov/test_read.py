import pytest
from support.profile_files import FORMATS, contents, gcov, read_bytes, recorded

from samplecheck.errors import SamplecheckError
from samplecheck.model.profile import Keys

VERSION_1 = (FORMATS / "walk-1.gcov").read_bytes()


def with_version(data, word):
    return data[:4] + word + data[8:]


@pytest.mark.parametrize(("name", "version"), [("walk-704.gcov", "*704"), ("walk-1.gcov", "1")])
def test_what_create_gcov_wrote_equals_llvms_reading(name, version):
    profile = recorded(name)
    assert contents(profile) == contents(recorded("walk.txt"))
    assert (profile.keys, profile.gcov_version, profile.warnings) == (Keys.GCOV, version, [])


@pytest.mark.parametrize(("version", "timestamps"), [(1, False), (2, False), (3, False), (3, True)])
def test_layouts(tmp_path, version, timestamps):
    source = read_bytes(tmp_path, "work.part.0:12:3\n 65535.514: 5 f:5\n 2.1: f:7\n  0: 7\nf:1:1\n 1: 1\n")
    profile = read_bytes(tmp_path, gcov(source, version, timestamps=timestamps))
    assert contents(profile) == contents(source)
    assert profile.warnings == []


@pytest.mark.parametrize("word", [b"\2\0\0\0", b"\3\0\0\0"])
def test_the_old_layout_under_a_new_version(tmp_path, word):
    profile = read_bytes(tmp_path, with_version(VERSION_1, word))
    assert contents(profile) == contents(recorded("walk.txt"))
    assert [warning.code for warning in profile.warnings] == ["gcov-layout"]


def test_only_llvms_version_drops_a_repeated_body(tmp_path):
    source = read_bytes(tmp_path, "f:5:1\n 1: 5\ng:7:2\n 1: 7\n")
    source.names.texts[1] = "f"
    data = gcov(source, 1)
    assert contents(read_bytes(tmp_path, data)) == {"f": (12, 3), "f 1": 12}
    assert contents(read_bytes(tmp_path, with_version(data, b"*704"))) == {"f": (5, 3), "f 1": 5}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_cut_within_the_functions_is_noticed(tmp_path, version):
    data = gcov(recorded("walk.txt"), version)
    for size in range(data.rindex(b"\0\0\0\xae")):
        with pytest.raises(SamplecheckError):
            read_bytes(tmp_path, data[:size])


def test_an_unknown_version(tmp_path):
    with pytest.raises(SamplecheckError, match="gcov version 4"):
        read_bytes(tmp_path, with_version(VERSION_1, b"\4\0\0\0"))
