import json
import random

import pytest
from support.findings import findings, function, judge, stale

from samplecheck import SamplecheckError, Status, Tally, reports
from samplecheck.files.load import load_baseline
from samplecheck.gate.earlier import read_baseline
from samplecheck.reports.terminal import View
from samplecheck.results.check import Scope


@pytest.fixture
def file(tmp_path):
    return tmp_path / "baseline.json"


@pytest.fixture
def saved(file):
    def save(found):
        file.write_text("".join(reports.render("check", "json", judge(found), View())))
        return read_baseline(*load_baseline(file))

    return save


def build(scale=1, **lost):
    """1,000 samples, of which each named function loses some."""
    drifted = [function(name, status=Status.DRIFTED, shifted=n * scale) for name, n in lost.items()]
    return findings(function("rest", matched=(1000 - sum(lost.values())) * scale), *drifted)


def newly_drifted(result):
    return [(new.function.name, new.points) for new in result.baseline.newly_drifted]


def test_exactly_the_allowed_drop_passes(saved):
    baseline = saved(build(old=100))
    assert judge(build(old=100, new=21), baseline=baseline, max_drop=2.1).verdict == "pass"
    assert judge(build(old=100, new=22), baseline=baseline, max_drop=2.1).verdict == "fail"
    assert judge(build(), baseline=baseline, max_drop=0).verdict == "pass"


def test_what_is_new_comes_before_what_is_large(saved):
    result = judge(build(old=300, worse=110, new=50), baseline=saved(build(old=300, worse=100)), max_drop=2)
    assert newly_drifted(result) == [("new", 5), ("worse", 1)]
    assert [f.name for f in result.flagged] == ["new", "worse"]
    assert result.baseline.change == -6


def test_a_larger_profile_is_compared_by_shares_and_is_pointed_out(saved):
    result = judge(build(7, old=300), baseline=saved(build(old=300)), max_drop=0, digest="1" * 64)
    assert (result.verdict, newly_drifted(result), result.baseline.same_profile) == ("pass", [], False)
    assert [d.code for d in result.diagnostics] == ["baseline-profile-differs"]


def test_other_patterns_are_pointed_out(saved):
    result = judge(build(), baseline=saved(build()), scope=Scope(exclude=("vendor/",)))
    assert [d.code for d in result.diagnostics] == ["baseline-scope-differs"]


def test_a_fall_without_an_edit_still_names_functions(saved):
    result = judge(findings(function("f", matched=9, missing=1)), baseline=saved(build()), max_drop=2)
    assert (newly_drifted(result), result.reasons[0].functions) == ([], ("f",))


def test_the_metric_need_not_be_that_of_the_baseline(saved):
    baseline = saved(findings(function("f", matched=9, records=Tally(matched=3, missing=1))))
    now = findings(function("f", matched=9, records=Tally(matched=2, missing=2)))
    result = judge(now, baseline=baseline, max_drop=2, metric="records")
    assert (result.baseline.change, result.reasons[0].functions) == (-25, ("f",))


def test_a_name_that_is_not_utf8_is_found_again(saved):
    found = build(**{"f\udcff": 100})
    assert newly_drifted(judge(found, baseline=saved(found))) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_that_powershell_redirected(saved, file, encoding):
    clean = saved(stale())
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert read_baseline(*load_baseline(file)) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"schema_version": 1', '"schema_version": 2', "schema version 2"),
        ('"verdict": "pass"', '"verdict": "unknown"', "could not judge"),
        ('"total": 1050', '"total": 1', "does not add up"),
        ('"lost_samples": 310', '"lost_samples": -1', r"functions\[0\].lost_samples"),
        ('"matched": 590', '"matched": NaN', r"not JSON.*byte \d+"),
        ('"summary"', '"other"', "missing required field `summary`"),
    ],
)
def test_an_unfit_baseline_is_refused(saved, file, old, new, cause):
    saved(stale())
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(SamplecheckError, match=cause):
        read_baseline(*load_baseline(file))


@pytest.mark.parametrize(
    "content", [None, b"", b"[]", b"null", b"\x7fELF\xff\xfe", b"[" * 100_000, b"9" * 9999]
)
def test_a_file_that_is_no_report_is_refused(file, content):
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(SamplecheckError):
        read_baseline(*load_baseline(file))


def test_a_value_of_the_wrong_type_is_refused_or_does_not_matter(saved, file):
    clean, text, rng = saved(stale()), file.read_text(), random.Random(1)
    for _ in range(300):
        report = parent = json.loads(text)
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (parent[key] and isinstance(parent[key], dict | list)) or rng.random() < 0.2:
                break
            parent = parent[key]
        parent[key] = rng.choice([None, True, -1, 0.5, {"a": 1}])
        file.write_text(json.dumps(report))
        try:
            assert read_baseline(*load_baseline(file)) == clean
        except SamplecheckError as error:
            assert error.path == str(file)
