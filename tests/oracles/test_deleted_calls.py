"""A deleted call is lost even where another call of its callee slides onto its line. The counts are typed."""

from support.repository import Repository
from support.synthetic import tool

import samplecheck

OLD = """\
int resize(int), next(void), put(int);
int fill(int n) {
    for (int c; (c = next());) {
        if (c < 0) {
            resize(n);
            return -1;
        }
        if (resize(c + 1) < 0) return -2;
        put(c);
    }
    return 0;
}
"""
NEW = OLD.replace("        if (resize(c + 1) < 0) return -2;\n", "").replace("n) {\n", "n) {\n\n\n\n")


def test_the_hot_call_is_not_taken_for_the_cold_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Repository.create(".", {"a.c": OLD}).write({"a.c": NEW})
    (tmp_path / "a.prof").write_text("fill:100:1\n 3: 0\n 6: 100 resize:100\n")
    flags = ["-O1", "-g", "-fdebug-info-for-profiling", "-fPIC", "-shared", "-nostdlib"]
    tool("clang-19", *flags, tmp_path / "a.c", "-o", tmp_path / "a.so")
    [fill] = [f for f in samplecheck.check("a.prof", "a.so", since="old").functions if f.name == "fill"]
    assert fill.lost_samples == 100
