"""The JSON report. `check.schema.json` describes it, and a later check can take it as its baseline."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from fractions import Fraction
from functools import lru_cache
from json.encoder import encode_basestring_ascii as _quoted
from operator import attrgetter

from samplecheck.reports import origins
from samplecheck.reports.json_document import PLACES, Encoded, Json, document, encode, scope, tally, threshold
from samplecheck.reports.terminal import View
from samplecheck.results.check import BaselineComparison, CheckResult
from samplecheck.results.findings import FunctionResult, Harm, Metric, Outcome, Shift, Tally
from samplecheck.results.percent import decimal_text, percent_number
from samplecheck.results.profile_use import ProfileUse

_BOOLEANS = ("false", "true")
_TALLY = "{" + ", ".join(f'"{key}": %d' for key in ("total", *Outcome)) + "}"
_outcomes = attrgetter(*(outcome.value for outcome in Outcome))

_file = lru_cache(maxsize=4096)(encode)


def render(result: CheckResult, view: View) -> Iterator[str]:
    thresholds, inputs = result.thresholds, result.inputs
    places = max(PLACES, thresholds.places)
    return document(
        {
            "verdict": result.verdict,
            "prediction": result.is_prediction,
            "reasons": list(result.reasons),
            "profile": {"path": inputs.profile, "digest": inputs.profile_digest},
            "targets": [{"path": path} for path in inputs.targets],
            "gate": {
                "metric": thresholds.metric,
                "rules": thresholds.rules,
                "min_coverage": threshold(thresholds.min_coverage),
                "per_function": thresholds.per_function,
                "max_drop": threshold(thresholds.max_drop),
                "require_use": thresholds.require_use,
            },
            "scope": scope(result.scope),
            "summary": {
                "coverage": percent_number(result.tally.matched, result.tally.judged, places),
                "samples": tally(result.samples),
                "records": tally(result.records),
                "recoverable_samples": result.recoverable_samples,
                "by_target": [asdict(share) for share in result.target_shares],
                **origins.json_members(result, places),
            },
            "baseline": result.baseline and _comparison(result.baseline, places),
            "profile_use": result.profile_use and _use(result.profile_use),
            "history": result.history,
            "diagnostics": list(result.diagnostics),
            "functions": Encoded(_functions(result.functions, thresholds.metric, places)),
        }
    )


def _number(value: Fraction, places: int) -> float:
    return float(decimal_text(value, places))


def _use(use: ProfileUse) -> Json:
    return {"answer": use.answer, "profiles": use.profiles, "without": use.without, "remedy": use.remedy}


def _comparison(baseline: BaselineComparison, places: int) -> Json:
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


def _functions(functions: Iterable[FunctionResult], metric: Metric, places: int) -> Iterator[str]:
    """Written out, because building and encoding 100,000 dictionaries takes three times as long."""
    # Most functions share their tallies with others. Hashing one would cost as much as encoding it.
    known: dict[int, tuple[str, str]] = {}

    def encoded(counts: Tally) -> tuple[str, str]:
        coverage = percent_number(counts.matched, counts.judged, places)
        text = _TALLY % (counts.total, *_outcomes(counts))
        known[id(counts)] = text, "null" if coverage is None else str(coverage)
        return known[id(counts)]

    for function in functions:
        samples, sample_coverage = known.get(id(function.samples)) or encoded(function.samples)
        records, record_coverage = known.get(id(function.records)) or encoded(function.records)
        coverage = sample_coverage if metric is Metric.SAMPLES else record_coverage
        loss = _loss(
            function.cause, function.explanation, function.drift_line, function.shifts, function.successor
        )
        llvm = f', "llvm": {encode(function.llvm)}' if function.llvm else ""
        yield (
            f"{{{_names(function)}, "
            f'"file": {_file(function.file)}, "line": {"null" if function.line is None else function.line}, '
            f'"status": {_quoted(function.status)}, "coverage": {coverage}, '
            f'"lost_samples": {function.lost_samples}, "hot": {_BOOLEANS[function.hot]}, '
            f'"approximate": {_BOOLEANS[function.approximate]}, "evidence": "{function.evidence}", {loss}, '
            f'"harm": {_harm(function.harm, places) if function.harm else "null"}, '
            f'"samples": {samples}, "records": {records}{llvm}}}'
        )


def _names(function: FunctionResult) -> str:
    """C++ names are most of a large report, and nearly all need no escapes."""
    name, shown = function.name, function.display_name
    if name.isidentifier() and name.isascii() and shown.isascii() and '"' not in shown and "\\" not in shown:
        return f'"name": "{name}", "display_name": "{shown}"'
    return f'"name": {_quoted(name)}, "display_name": {_quoted(shown)}'


def _harm(harm: Harm, places: int) -> str:
    return json.dumps(asdict(harm), default=lambda share: _number(share, places))


# Most functions lose nothing.
@lru_cache
def _loss(
    cause: str | None,
    explanation: str | None,
    line: int | None,
    shifts: tuple[Shift, ...],
    successor: str | None,
) -> str:
    members = {
        "cause": cause,
        "explanation": explanation,
        "drift_line": line,
        "shifts": shifts,
        "successor": successor,
    }
    return encode(members)[1:-1]
