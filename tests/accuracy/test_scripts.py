"""The parts of the accuracy scripts whose faults would bend the figures without any sign."""

import pytest
from accuracy.score import Figure
from accuracy.thin import thin_profile
from accuracy.truth import Definition, judge, read_samples
from support.fixtures import CALC


def test_thinning_keeps_a_hundredth_of_the_samples_at_their_places(tmp_path):
    thin = tmp_path / "thin.txt"
    thin.write_text(thin_profile(CALC.profile.read_text(), 100))
    before, after = read_samples(CALC.profile), read_samples(thin)
    assert after.keys() == before.keys()
    assert after.total() == pytest.approx(before.total() / 100, rel=0.02)


def test_thinning_drops_what_has_no_samples_left():
    text = "idle:0:0\n 1: 0\nbusy:9:0\n 1: 0\n 2: gone:0\n  1: 0\n 3: kept:9\n  1: 90000 rare:0\n"
    thin = thin_profile(text, 100)
    count = int(thin.split()[-1])
    assert thin == f"busy:{count}:0\n 3: kept:{count}\n  1: {count}\n"


def test_truth_blames_the_caller_whose_call_site_moved(tmp_path):
    old, new, profile = tmp_path / "old.c", tmp_path / "new.c", tmp_path / "profile.txt"
    old.write_text("void g() {\n  c;\n}\nvoid f() {\n  a;\n  g();\n}\n")
    new.write_text(old.read_text().replace("a;\n", "a;\n\n"))
    profile.write_text("f:100:0\n 1: 25\n 2: g:75\n  1: 75\n")
    before, after = ({"g": [Definition(file, 1)], "f": [Definition(file, 4)]} for file in (old, new))
    assert judge(read_samples(profile), before, after, set()) == {
        "freshness": 25,
        "samples": 100,
        "functions": {"f": {"samples": 100, "lost": 75}, "g": {"samples": 75, "lost": 0}},
    }
    assert judge(read_samples(profile), before, before, {("f", 2, "g")})["freshness"] == 25


def test_truth_keeps_a_statement_whose_variable_was_renamed_beside_another_edit(tmp_path):
    old, new, profile = tmp_path / "old.c", tmp_path / "new.c", tmp_path / "profile.txt"
    old.write_text("void f() {\n  total = table[index] + limit;\n  a;\n}\n")
    new.write_text("void f() {\n  total = table[index] + bound;\n  b;\n  c;\n}\n")
    profile.write_text("f:100:0\n 1: 75\n 2: 25\n")
    before, after = ({"f": [Definition(file, 1)]} for file in (old, new))
    assert judge(read_samples(profile), before, after, set())["freshness"] == 75


def test_a_figure_misses_only_beyond_its_limit():
    assert [Figure("", value, at_most=2).missed for value in (2, 2.01)] == [False, True]
    assert [Figure("", value, at_least=95).missed for value in (95, 94.99)] == [False, True]
