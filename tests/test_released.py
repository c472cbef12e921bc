"""What was released keeps working. Additions pass; a removal, a rename or a new order fails.

Never record a release again to make this pass. `fixtures/README.md` says how to add the next one.
"""

import inspect
import json
import tomllib
from collections import Counter
from fractions import Fraction

import pytest
import typer
from support import surface
from support.command import run
from support.fixtures import CALC, FIXTURES, ROOT

import samplecheck
from samplecheck.cli import config
from samplecheck.cli.app import app
from samplecheck.files.documents import load_baseline
from samplecheck.gate.earlier import read_baseline
from samplecheck.reports import json_document
from samplecheck.results.check import BaselineComparison

RELEASE = FIXTURES / "released/0.1.0"
FACTS = (RELEASE / "surface.txt").read_text().splitlines()
NAMES = [fact.removeprefix("name ") for fact in FACTS if fact.startswith("name ")]
INPUTS = (CALC.profile, CALC.build("edited"))
PARTS = {
    "library": (("name", "api"), lambda: surface.library_facts(NAMES)),
    "commands": (("command", "setting"), surface.command_facts),
    "codes": (("code",), lambda: surface.code_facts(ROOT)),
    "runs": (("exit", "json"), surface.run_facts),
}


def lost(part):
    topics, find = PARTS[part]
    today = set(find())
    return [fact for fact in FACTS if fact.split()[0] in topics and fact not in today]


@pytest.mark.parametrize("part", PARTS)
def test_the_released_surface_is_all_there(part):
    assert lost(part) == []


def test_every_recorded_fact_belongs_to_a_part():
    assert {fact.split()[0] for fact in FACTS} == {topic for topics, _ in PARTS.values() for topic in topics}


def test_a_lost_name_is_seen(monkeypatch):
    monkeypatch.setattr(samplecheck, "__all__", [name for name in samplecheck.__all__ if name != "reach"])
    assert "name reach" in lost("library")


def test_a_lost_attribute_of_a_private_type_is_seen(monkeypatch):
    monkeypatch.delitem(BaselineComparison.__annotations__, "change")
    assert lost("library") == ["api CheckResult.baseline.change: Fraction"]


@pytest.mark.parametrize(
    ("change", "seen"),
    [
        (lambda old: [*old, inspect.Parameter("new", old[-1].kind, default=0)], None),
        (lambda old: [*old, inspect.Parameter("new", old[-1].kind)], "requires (profile, targets)"),
        (lambda old: [old[1], old[0], *old[2:]], "takes profile"),
        (lambda old: [p.replace(default=2) if p.name == "jobs" else p for p in old], "takes jobs"),
    ],
    ids=["optional", "required", "order", "default"],
)
def test_only_an_optional_parameter_may_be_added(monkeypatch, change, seen):
    parameters = change(list(inspect.signature(samplecheck.check).parameters.values()))
    monkeypatch.setattr(samplecheck.check, "__signature__", inspect.Signature(parameters), raising=False)
    assert any(seen in fact for fact in lost("library")) if seen else not lost("library")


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


@pytest.mark.parametrize(
    "file", [RELEASE / "baseline.json", CALC.folder / "baseline-v1.json"], ids=["0.1.0", "earlier"]
)
def test_a_stored_baseline_opens_whole(file):
    report = json.loads(file.read_text())
    summary, scope = report["summary"], report["scope"]
    judged = {name: summary[name]["total"] - summary[name]["unjudged"] for name in ("samples", "records")}
    baseline = read_baseline(*load_baseline(file))
    assert baseline.profile_digest == report["profile"]["digest"]
    assert (baseline.include, baseline.exclude) == (set(scope["include"]), set(scope["exclude"]))
    assert baseline.coverage == {
        name: Fraction(100 * summary[name]["matched"], n) for name, n in judged.items()
    }
    assert baseline.judged_samples == judged["samples"]
    assert baseline.lost_samples == Counter({f["name"]: f["lost_samples"] for f in report["functions"]})


def test_the_build_of_the_stored_baseline_has_not_changed_since():
    baseline = RELEASE / "baseline.json"
    result = samplecheck.check(*INPUTS, baseline=baseline, max_drop=0, include="*", exclude="generate")
    assert (result.verdict, result.baseline.change, result.baseline.same_profile) == ("pass", 0, True)
    assert [found.code for found in result.diagnostics if found.code.startswith("baseline-")] == []


def test_every_stored_setting_reaches_its_option():
    file = RELEASE / "settings.toml"
    settings = tomllib.loads(file.read_text())
    assert {f"setting {key}" for key in settings} == {fact for fact in FACTS if fact.startswith("setting ")}
    options = {}
    for name in ("reach", "check"):
        command = typer.main.get_command(app).commands[name]
        options |= command.make_context(name, ["--config", str(file), *map(str, INPUTS)]).params
    for key, value in settings.items():
        folder = f"{RELEASE}/" * (key in ("remap", "source-root", "debug-file", "debug-dir", "baseline"))
        given = options[key.replace("-", "_")]
        wanted, given = (value, given) if isinstance(value, list) else ([value], [given])
        assert list(map(str, given)) == [f"{folder}{item}" for item in wanted], key


def test_the_stored_settings_drive_both_gates():
    check = run("check", "--config", RELEASE / "settings.toml", *INPUTS)
    assert (check.status, check.json["verdict"], check.json["baseline"]["change"]) == (0, "fail", 0)
    reach = run("reach", "--config", RELEASE / "settings.toml", "--format", "json", *INPUTS)
    assert (reach.status, reach.json["gate"]) == (0, {"min_reach": 100, "metric": "functions"})
