import os

import pytest

from samplecheck.files.sources import Sources


def write(path, content=b"text\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_a_file_is_found_where_it_was_compiled_or_below_the_root(tmp_path):
    write(tmp_path / "src/a.c")
    assert Sources("/", {}).lines("src/a.c", str(tmp_path)) == ["text"]
    assert Sources(str(tmp_path), {}).lines("a.c", "./src") == ["text"]


def test_the_longest_prefix_of_whole_directories_is_mapped(tmp_path):
    write(tmp_path / "all/lib/a.c", b"short")
    write(tmp_path / "lib/a.c", b"long")
    sources = Sources("/", {"/build": str(tmp_path / "all"), "/build/lib/": str(tmp_path / "lib")})
    assert sources.lines("lib/a.c", "/build") == ["long"]
    assert sources.lines("lib/a.c", "/builder") == []


def test_only_a_root_that_was_asked_for_is_searched(tmp_path):
    write(tmp_path / "src/a.c")
    assert Sources(str(tmp_path), {}).lines("src/a.c", "/elsewhere/app") == []
    assert Sources(str(tmp_path), {}, search_root=True).lines("src/a.c", "/elsewhere/app") == ["text"]


@pytest.mark.parametrize("content", [b"a\nb\x0c\n", b"a\r\nb\x0c", b"\xef\xbb\xbfa\nb\x0c\n", b"a\rb\x0c\r"])
def test_lines_end_where_a_compiler_ends_them(tmp_path, content):
    write(tmp_path / "a.c", content)
    assert Sources(str(tmp_path), {}).lines("a.c", None) == ["a", "b\x0c"]


@pytest.mark.parametrize("file", [None, "gone.c", ".", "pipe", "nul\0.c", "x" * 5000])
def test_what_cannot_be_read_has_no_lines(tmp_path, file):
    os.mkfifo(tmp_path / "pipe")
    assert Sources(str(tmp_path), {}).lines(file, None) == []
