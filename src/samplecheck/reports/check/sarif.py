"""SARIF 2.1.0, for code scanning services and editors. The diagnostic codes are its rules."""

import json
from pathlib import Path
from urllib.parse import quote

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.go import with_dots
from samplecheck.model.tables import encode_name
from samplecheck.model.targets import source_path
from samplecheck.reports import summary, wording
from samplecheck.reports.check import recent
from samplecheck.reports.json_document import Json
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult, Verdict
from samplecheck.results.findings import FunctionResult
from samplecheck.results.recent import RecentFunction
from samplecheck.results.text import printable
from samplecheck.version import __version__

MAX_FUNCTIONS = 1000
"""Services keep a few thousand results of a run at most."""

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RANGE = Diagnostic(
    "coverage-range", "some samples may match or be lost", "the notes about them say how to remove the doubt"
)


def render(result: CheckResult, view: View) -> str:
    # GitHub drops a result without a location, so what has no source line is put on the profile.
    profile = _location(
        source_path(str(Path(result.inputs.profile).absolute()), None, result.inputs.source_root)
    )
    rules = {found.code: _rule(found) for found in (*result.reasons, *result.diagnostics)}
    results = [_result(reason.code, "error", summary.failure(reason), profile) for reason in result.reasons]
    if result.verdict is not Verdict.UNKNOWN and (
        doubt := summary.doubt(result.tally, result.thresholds.places)
    ):
        rules[_RANGE.code] = _rule(_RANGE)
        results.append(_result(_RANGE.code, "note", doubt[0], profile))
    placed = set()
    for function in wording.noteworthy(result)[:MAX_FUNCTIONS]:
        # A function without a cause of its own only bears its caller's loss.
        if function.cause in rules:
            placed.add(function.cause)
            file, line = wording.position(result, function)
            location = _location(result.inputs.locate(file), line) if file else profile
            results.append(
                _function_result(function.cause, wording.finding(result, function), function, location)
            )
    for found in summary.diagnostics(result):
        if found.code not in placed:
            results.append(_result(found.code, "note", summary.cause(result, found), profile))
    for row in recent.rows(result, MAX_FUNCTIONS):
        location = _location(result.inputs.locate(row.file), row.line) if row.file else profile
        results.append(_function_result(recent.RULE.code, row.finding, row.function, location))
    for advice in recent.advice(result):
        rules[recent.RULE.code] = _rule(recent.RULE)
        results.append(_result(recent.RULE.code, "note", f"{summary.foreseen(result)[0]}. {advice}", profile))
    run = {
        "tool": {"driver": {"name": "samplecheck", "version": __version__, "rules": list(rules.values())}},
        "invocations": [{"executionSuccessful": result.verdict is not Verdict.UNKNOWN}],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(found: Diagnostic) -> Json:
    title = found.code.replace("-", " ").capitalize()
    return {
        "id": found.code,
        "shortDescription": _message(title),
        "fullDescription": _message(found.message),
        "help": _message(found.remedy),
    }


def _function_result(code: str, text: str, function: FunctionResult | RecentFunction, location: Json) -> Json:
    name = printable(with_dots(function.name))
    logical = {
        "kind": "function",
        "fullyQualifiedName": printable(function.display_name),
        "decoratedName": name,
    }
    found = _result(code, "warning", text, location | {"logicalLocations": [logical]})
    return found | {"partialFingerprints": {"function/v1": name}}


def _result(code: str, level: str, text: str, location: Json) -> Json:
    return {"ruleId": code, "level": level, "message": _message(text), "locations": [location]}


def _location(path: str, line: int | None = None) -> Json:
    uri = quote(encode_name(path))
    artifact = {"uri": f"file://{uri}"} if path.startswith("/") else {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": max(line or 1, 1)}}}


def _message(text: str) -> Json:
    """SARIF reads `{0}` as a placeholder and `[a](b)` as a link, even in plain text."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text}
