"""The JSON report. `check.schema.json` describes it, and a later check can take it as its baseline."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.percent import decimal_text, percent_number
from samplecheck.model.results import FunctionResult, Metric, Tally
from samplecheck.model.text import valid_text
from samplecheck.model.verdict import SCHEMA_VERSION, CheckResult, Comparison
from samplecheck.reports.terminal import View
from samplecheck.version import __version__

PLACES = 2

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False).encode


def document(members: Mapping[str, Any]) -> str:
    """A report of any command. Each member gets a line, and so does each item of a list or an iterator.

    That keeps reports easy to grep and to diff, and `indent=` would leave the fast encoder.
    """
    lines = []
    for key, value in {"schema_version": SCHEMA_VERSION, **members}.items():
        if isinstance(value, list | Iterator):
            items = ",\n    ".join(map(_encode, value))
            lines.append(f'  "{key}": [\n    {items}\n  ]' if items else f'  "{key}": []')
        else:
            lines.append(f'  "{key}": {_encode(value)}')
    # Strict parsers refuse lone surrogates. The backslash of `\xNN` needs its own escape in JSON.
    return "{\n" + valid_text(",\n".join(lines), backslash="\\\\") + "\n}\n"


def render(result: CheckResult, view: View) -> str:
    thresholds, scope, inputs = result.thresholds, result.scope, result.inputs
    places = max(PLACES, thresholds.places)
    return document(
        {
            "samplecheck_version": __version__,
            "verdict": result.verdict,
            "reasons": [diagnostic(reason) for reason in result.reasons],
            "profile": {"path": inputs.profile, "digest": inputs.profile_digest},
            "targets": [{"path": path} for path in inputs.targets],
            "gate": {
                "metric": thresholds.metric,
                "min_coverage": _threshold(thresholds.min_coverage),
                "per_function": thresholds.per_function,
                "max_drop": _threshold(thresholds.max_drop),
            },
            "scope": {
                "include": scope.include,
                "exclude": scope.exclude,
                "left_out": {
                    "functions": scope.functions_left_out,
                    "samples": scope.samples_left_out,
                    "records": scope.records_left_out,
                },
            },
            "summary": {
                "coverage": percent_number(result.tally.matched, result.tally.judged, places),
                "samples": tally(result.samples),
                "records": tally(result.records),
            },
            "baseline": result.baseline and _comparison(result.baseline, places),
            "diagnostics": [diagnostic(found) for found in result.diagnostics],
            "functions": (_function(function, thresholds.metric, places) for function in result.functions),
        }
    )


def tally(counts: Tally) -> dict[str, int]:
    return {
        "total": counts.total,
        "matched": counts.matched,
        "shifted": counts.shifted,
        "wrong_callee": counts.wrong_callee,
        "renamed": counts.renamed,
        "missing": counts.missing,
        "unjudged": counts.unjudged,
    }


def diagnostic(found: Diagnostic) -> dict[str, Any]:
    return {
        "code": found.code,
        "message": found.message,
        "remedy": found.remedy,
        "samples": found.samples,
        "functions": found.functions,
    }


def _threshold(value: Decimal | None) -> float | None:
    return None if value is None else float(value)


def _number(value: Fraction, places: int) -> float:
    return float(decimal_text(value, places))


def _comparison(baseline: Comparison, places: int) -> dict[str, Any]:
    return {
        "path": baseline.path,
        "coverage": _number(baseline.coverage, places),
        "change": _number(baseline.change, places),
        "same_profile": baseline.same_profile,
        "newly_drifted": [
            {"name": new.function.name, "points": _number(new.points, places)}
            for new in baseline.newly_drifted
        ],
    }


def _function(function: FunctionResult, metric: Metric, places: int) -> dict[str, Any]:
    counted = function.tally(metric)
    return {
        "name": function.name,
        "display_name": function.display_name,
        "file": function.file,
        "line": function.line,
        "status": function.status,
        "coverage": percent_number(counted.matched, counted.judged, places),
        "lost_samples": function.lost_samples,
        "hot": function.hot,
        "approximate": function.approximate,
        "explanation": function.explanation,
        "drift_line": function.drift_line,
        "shifts": [{"offset": shift.offset, "lines": shift.lines} for shift in function.shifts],
        "successor": function.successor,
        "samples": tally(function.samples),
        "records": tally(function.records),
    }
