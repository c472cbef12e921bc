"""The error against the truth on one real program: bitarray, the smallest of the drift corpus.

pip downloads two of its releases, and `accuracy.build` makes the seven cases from them.
"""

import json
import tomllib

import pytest
from accuracy import score
from accuracy.build import CASES, HERE, build_subject

SUBJECT = "bitarray"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus") / SUBJECT
    subjects = tomllib.loads((HERE / "subjects.toml").read_text())
    build_subject(subjects[SUBJECT], HERE / f"workloads/{SUBJECT}.py", folder)
    return [
        score.Case(folder / name, json.loads((folder / name / "truth.json").read_text())) for name in CASES
    ]


def assert_within_limits(figures):
    assert not any(figure.missed for figure in figures), "\n".join(map(str, figures))


def test_the_later_release_has_drifted(cases):
    """Without real drift, a matcher that sees none would meet the limits below."""
    truth = {case.folder.name: case.truth["freshness"] for case in cases}
    assert truth["release"] == 100
    assert truth["later-release"] < 50


# The corpus's limits for coverage allow for harder programs, so this one has narrower ones.
def test_coverage_and_blame_on_binaries(cases):
    def check(case):
        return score.ask(case.profile, case.binary)

    assert_within_limits(score.score_reports(cases, check, average=0.6, under=2, over=0.5))


def test_coverage_and_blame_on_ir(cases):
    def check(case):
        return score.ask(case.profile, *case.ir_files)

    assert_within_limits(score.score_reports(cases, check, average=0.2, under=0.5, over=0.5))


@pytest.mark.parametrize("name", ["thin", "weights", "placement", "changes", "lock"])
def test_the_limits_of_the_corpus_hold(cases, name):
    _, scorer = score.SCORES[name]
    assert_within_limits(scorer(cases))
