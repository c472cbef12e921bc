"""A program that follows a release's user docs keeps working, and what users stored with it opens whole.

Everything else may change. Never record a release again to make this pass; `fixtures/README.md` says how to
add the next one.
"""

import inspect
import json
import shutil
import tomllib
from collections import Counter
from fractions import Fraction

import pytest
import typer
from support import go, surface
from support.command import run
from support.fixtures import CALC, FIXTURES, ROOT
from support.repository import Repository
from support.schemas import valid_repair_report, valid_report

import samplecheck
from samplecheck.analysis.changes.fingerprints import Restorer, unpack
from samplecheck.analysis.changes.source import plain_lines
from samplecheck.cli import config
from samplecheck.cli.app import app
from samplecheck.files.load import load_baseline
from samplecheck.gate.earlier import read_baseline
from samplecheck.history.lock_file import LOCK_VERSION, read_lock
from samplecheck.reports import json_document

RELEASED = FIXTURES / "released"
FACTS = (RELEASED / "surface.txt").read_text().splitlines()
SHOWN = surface.words(" ".join(FACTS))
PARTS = {
    "commands": (("command", "setting"), lambda: surface.command_facts(SHOWN)),
    "codes": (("code",), lambda: surface.code_facts(ROOT)),
    "runs": (("exit", "json"), lambda: surface.run_facts(SHOWN)),
}
INPUTS = (CALC.profile, CALC.build("edited"))

# The library, as the docs show it. Each function has its positional parameters and its keywords.
READING = "source_root path_map remap debug_file debug_dir arch"
GATE = "min_coverage metric per_function baseline max_drop include exclude"
FUNCTIONS = {
    "check": ("profile targets", f"{READING} {GATE} rules require_use since patch jobs details progress"),
    "diff": ("profile", f"{GATE} since patch source_root path_map"),
    "explain": ("profile targets functions", f"{READING} inference max_propagate_iterations since patch"),
    "reach": ("profiles targets", f"{READING} min_reach reach_metric include exclude"),
    "repair": (
        "profile targets output",
        f"{READING} profile_format min_coverage include exclude since patch jobs",
    ),
}
OUTCOMES = "matched shifted wrong_callee renamed missing unjudged"
LOCKS = sorted(RELEASED.glob("lock-*"))
LOCKED_COUNTS = "matched unjudged in_doubt missing shifted renamed wrong_callee presumed"
INSPECTED = "kind path format diagnostics"


def stored(name):
    return pytest.mark.parametrize("file", sorted(RELEASED.glob(f"*/{name}")), ids=lambda f: f.parent.name)


def lost(part):
    topics, find = PARTS[part]
    today = set(find())
    return [fact for fact in FACTS if fact.split()[0] in topics and fact not in today]


def assert_has(value, attributes, kind=object):
    assert isinstance(value, kind)
    assert [name for name in attributes.split() if not hasattr(value, name)] == []


@pytest.mark.parametrize("part", PARTS)
def test_the_released_command_line_is_all_there(part):
    assert lost(part) == []


def test_every_recorded_fact_belongs_to_a_part():
    assert {fact.split()[0] for fact in FACTS} == {topic for topics, _ in PARTS.values() for topic in topics}


def test_a_lost_setting_is_seen(monkeypatch):
    monkeypatch.delitem(config.KEYS, "top")
    assert lost("commands") == ["setting top"]


def test_a_json_key_of_another_type_is_seen(monkeypatch):
    encode = json_document.encode
    monkeypatch.setattr(
        json_document, "encode", lambda value: "1" if value == samplecheck.__version__ else encode(value)
    )
    monkeypatch.setattr(surface, "RUNS", surface.RUNS[:1])
    gone = lost("runs")
    assert "json check $.samplecheck_version: string" in gone
    assert "json check $.verdict: string" not in gone


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_its_arguments(name):
    positional, keywords = ({word: word for word in names.split()} for names in FUNCTIONS[name])
    signature = inspect.signature(getattr(samplecheck, name))
    assert signature.bind(*positional, **keywords).arguments == positional | keywords


def test_the_result_of_check(tmp_path):
    old, new = ({"calc.c": (CALC.source(name) / "calc.c").read_text()} for name in ("original", "edited"))
    Repository.create(tmp_path, old).commit(new)
    options = {"baseline": CALC.folder / "baseline-v1.json", "since": "old", "source_root": tmp_path}
    result = samplecheck.check(*INPUTS, min_coverage=80, details=1, **options)
    assert_has(result, "details inputs thresholds scope", samplecheck.CheckResult)
    assert result.verdict is samplecheck.Verdict.FAIL
    assert isinstance(result.coverage, Fraction)
    for diagnostic in (result.reasons[0], result.diagnostics[0]):
        assert_has(diagnostic, "code message remedy samples functions", samplecheck.Diagnostic)
    for tally in (result.samples, result.records):
        assert_has(tally, f"{OUTCOMES} total judged lost coverage", samplecheck.Tally)
    assert_has(result.baseline, "coverage change same_profile newly_drifted")
    assert_has(result.history.edits[0], "file line function lines changes_code samples commit")
    assert_has(result.history.commits[0], "id author subject samples")
    assert_has(result.profile_use, "answer")

    worst = result.functions[0]
    assert worst in result.flagged
    assert_has(worst, "name display_name file line status samples records", samplecheck.FunctionResult)
    assert_has(worst, "lost_samples hot approximate evidence cause explanation drift_line successor llvm")
    assert_has(worst.shifts[0], "offset lines")
    assert_has(worst.harm, "misplaced", samplecheck.Harm)
    assert_has(worst.harm.cold_blocks[0], "line weight seen_weight")
    assert_has(worst.harm.flips[0], "line usual_line weight share seen_share")


def test_the_words_of_the_enumerations():
    assert set(samplecheck.Verdict) >= {samplecheck.Verdict.PASS, "pass", "fail", "unknown"}
    assert set(samplecheck.Outcome) >= set(OUTCOMES.split())
    assert set(samplecheck.Rules) >= {"default", "llvm"}


def test_bad_input_raises():
    with pytest.raises(samplecheck.SamplecheckError) as raised:
        samplecheck.check(CALC.folder / "absent", [CALC.build("release")])
    assert_has(raised.value, "path position cause remedy")


def test_the_result_of_explain():
    result = samplecheck.explain(*INPUTS)
    assert isinstance(result, samplecheck.Explanation)
    function = result.functions[0]
    assert_has(function, "host notes")
    assert_has(function.result, "name display_name file line status explanation samples")
    assert_has(
        function.records[0], "offset discriminator samples outcome line moved_to blamed calls inlined_at"
    )
    assert_has(function.blocks[0], "address label body lines sampled weight weight_without_drift")
    assert_has(function.edges[0], "source target weight weight_without_drift")


def test_the_results_of_reach_and_repair(tmp_path):
    reach = samplecheck.reach(*INPUTS)
    assert_has(reach, "verdict", samplecheck.ReachResult)
    assert list(reach.details)
    assert_has(samplecheck.repair(*INPUTS, tmp_path / "repaired"), "verdict", samplecheck.RepairResult)


def test_the_results_of_inspect():
    profile, target, other = map(samplecheck.inspect, (*INPUTS, FIXTURES / "first/sum.c"))
    assert_has(profile, INSPECTED, samplecheck.ProfileInspection)
    assert_has(profile, "flags digest functions records samples hot_threshold hottest")
    assert_has(target, INSPECTED, samplecheck.TargetInspection)
    assert_has(target, "files architectures build_id debug_files producers debug_level discriminators")
    assert_has(target, "pseudo_probes functions coverage_mapping units devices")
    assert_has(other, f"{INSPECTED} description", samplecheck.ForeignFile)


@pytest.mark.parametrize(
    "file",
    [*sorted(RELEASED.glob("*/baseline.json")), CALC.folder / "baseline-v1.json"],
    ids=lambda file: file.parent.name,
)
def test_a_stored_baseline_opens_whole(file):
    report = valid_report(file.read_text())
    summary, scope = report["summary"], report["scope"]
    judged = {name: summary[name]["total"] - summary[name]["unjudged"] for name in ("samples", "records")}
    baseline = read_baseline(*load_baseline(file))
    assert baseline.profile_digest == report["profile"]["digest"]
    assert (baseline.include, baseline.exclude) == (set(scope["include"]), set(scope["exclude"]))
    for name, n in judged.items():
        assert getattr(baseline, name).coverage == Fraction(100 * summary[name]["matched"], n)
    assert baseline.lost_samples == Counter({f["name"]: f["lost_samples"] for f in report["functions"]})


@stored("baseline.json")
def test_the_build_of_a_stored_baseline_has_not_changed_since(file):
    result = samplecheck.check(*INPUTS, baseline=file, max_drop=0, include="*", exclude="generate")
    assert (result.verdict, result.baseline.change, result.baseline.same_profile) == ("pass", 0, True)
    assert [found.code for found in result.diagnostics if found.code.startswith("baseline-")] == []


@stored("baseline.json")
def test_diff_predicts_from_a_stored_baseline(file, tmp_path):
    Repository.create(tmp_path, {"calc.c": (CALC.source("edited") / "calc.c").read_text()})
    result = samplecheck.diff(CALC.profile, baseline=file, since="old", source_root=tmp_path, max_drop=0)
    assert isinstance(result, samplecheck.CheckResult)
    assert (result.verdict, result.is_prediction, result.baseline.change) == ("pass", True, 0)


@stored("repair.json")
def test_a_stored_repair_report_follows_the_schema(file):
    """No command reads it. `surface.txt` holds each of its keys to today's report."""
    assert valid_repair_report(file.read_text())["schema_version"] == 1


def test_todays_version_of_the_lock_is_stored():
    assert (RELEASED / f"lock-{LOCK_VERSION}").is_dir()


@pytest.mark.parametrize("file", sorted(RELEASED.glob("lock-1/*.lock")), ids=lambda file: file.stem)
def test_a_lock_of_version_1_opens_whole(file):
    document, lock = json.loads(file.read_text()), read_lock(str(file.with_suffix("")))
    repair, files = document["repair"] or {"revision": None, "dropped": {}}, document["files"]
    assert {"digest": lock.profile_digest, "fingerprint": lock.profile_fingerprint} == document["profile"]
    assert (lock.revision, list(lock.compilers)) == (document["revision"], document["compilers"])
    assert (lock.is_repaired, lock.repaired_at) == (bool(document["repair"]), repair["revision"])
    assert {name: list(counts) for name, counts in lock.dropped.items()} == repair["dropped"]
    assert set(lock.files) == {one["path"] for one in files if "digest" in one}
    for function, entry in zip(lock.functions, document["functions"], strict=True):
        path = files[entry["file"]]["path"] if "file" in entry else None
        assert (function.name, function.file, function.line) == (entry["name"], path, entry.get("line"))
        assert (function.status, function.hot) == (entry.get("status", "fresh"), entry.get("hot", False))
        for metric in ("samples", "records"):
            counts = [getattr(getattr(function, metric), name) for name in LOCKED_COUNTS.split()]
            assert counts == [*entry.get(metric, ()), *[0] * 8][:8]


@pytest.mark.parametrize("folder", LOCKS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("program", ["calc", "shapes", "go"])
def test_a_stored_lock_serves_as_well_as_a_new_one(folder, program, tmp_path):
    """Packed lines that today's code reads otherwise would give other places, or doubt."""

    def build(name):
        if program != "go":
            return FIXTURES / program / "bin" / name
        (tmp_path / name).write_bytes(go.binary(go.EDITED if name == "edited" else go.RELEASE))
        return tmp_path / name

    def answers(profile):
        output = tmp_path / "output"
        predicted = samplecheck.diff(profile, source_root=source)
        checked = samplecheck.check(profile, build("edited"), source_root=source)
        assert "source" in {function.evidence for function in checked.functions}
        samplecheck.repair(profile, [], output, source_root=source)
        tallies = [{one.name: one.samples for one in result.functions} for result in (predicted, checked)]
        return predicted.coverage, tallies, output.read_bytes()

    source = shutil.copytree(FIXTURES / program / "original", tmp_path / "source")
    old, new = folder / f"{program}.profile", shutil.copy(folder / f"{program}.profile", tmp_path / "new")
    samplecheck.lock(new, build("profiled"), source_root=source)
    assert samplecheck.diff(old, source_root=source).coverage == 100

    shutil.copytree(FIXTURES / program / "edited", source, dirs_exist_ok=True)
    stale, *_ = found = answers(old)
    assert found == answers(new)
    repaired = folder / f"{program}-repaired.profile"
    assert answers(repaired)[0] > stale + 20
    assert samplecheck.diff(repaired, source_root=source, max_drop=0).baseline.change == 0


@pytest.mark.parametrize("folder", LOCKS, ids=lambda folder: folder.name)
def test_a_stored_lock_knows_every_line_of_its_source(folder):
    """Also those of a function without samples, for which one hash stands."""
    runs = 0
    for program in ("calc", "shapes", "go"):
        for path, file in read_lock(str(folder / f"{program}.profile")).files.items():
            if file.lines:
                plain = plain_lines(path, (FIXTURES / program / "original" / path).read_text().splitlines())
                records = unpack(file.lines)
                runs += sum(record.startswith("+") for record in records)
                assert Restorer({path: plain}, ()).lines(records, path)[0] == plain
    assert runs


@pytest.mark.parametrize("folder", LOCKS, ids=lambda folder: folder.name)
def test_a_stored_lock_remembers_what_a_repair_dropped(folder, tmp_path):
    lines = (CALC.source("edited") / "calc.c").read_text().splitlines(keepends=True)
    (tmp_path / "calc.c").write_text("".join(line for line in lines if "value = value * 10" not in line))
    before, after = (folder / f"calc-{name}.profile" for name in ("repaired", "dropped"))
    assert read_lock(str(after)).dropped["parse_number"].samples > 0
    totals = {samplecheck.diff(profile, source_root=tmp_path).samples.judged for profile in (before, after)}
    assert len(totals) == 1


def test_every_released_setting_is_stored():
    keys = {key for file in RELEASED.glob("*/settings.toml") for key in tomllib.loads(file.read_text())}
    assert {f"setting {key}" for key in keys} == {fact for fact in FACTS if fact.startswith("setting ")}


@stored("settings.toml")
def test_every_stored_setting_reaches_its_option(file):
    settings = tomllib.loads(file.read_text())
    options = {}
    for name in ("reach", "check"):
        command = typer.main.get_command(app).commands[name]
        options |= command.make_context(name, ["--config", str(file), *map(str, INPUTS)]).params
    for key, value in settings.items():
        folder = f"{file.parent}/" * (key in ("remap", "source-root", "debug-file", "debug-dir", "baseline"))
        given = options[key.replace("-", "_")]
        wanted, given = (value, given) if isinstance(value, list) else ([value], [given])
        assert list(map(str, given)) == [f"{folder}{item}" for item in wanted], key


def test_the_stored_settings_drive_both_gates():
    file = RELEASED / "366a910/settings.toml"
    check = run("check", "--config", file, *INPUTS)
    assert (check.status, check.json["verdict"], check.json["baseline"]["change"]) == (0, "fail", 0)
    reach = run("reach", "--config", file, "--format", "json", *INPUTS)
    assert (reach.status, reach.json["gate"]) == (0, {"min_reach": 100, "metric": "functions"})
