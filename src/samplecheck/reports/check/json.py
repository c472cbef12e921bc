"""The JSON report. `check.schema.json` describes it, and a later check can take it as its baseline."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from fractions import Fraction
from json.encoder import encode_basestring_ascii as _quoted
from operator import attrgetter
from typing import Final

from samplecheck.reports.json_document import (
    PLACES,
    Encoded,
    Json,
    document,
    encode,
    named,
    scope,
    span,
    tally,
    threshold,
)
from samplecheck.reports.terminal import View
from samplecheck.results.check import BaselineComparison, CheckResult
from samplecheck.results.findings import (
    Evidence,
    FunctionResult,
    Harm,
    Metric,
    Outcome,
    ProfileUse,
    Status,
    Tally,
)
from samplecheck.results.recent import Recent
from samplecheck.results.text import decimal_text, percent_number

_TALLY: Final = "{" + ", ".join(f'"{key}": %d' for key in ("total", *Outcome)) + "}"
_WORDS: Final[dict[object, str]] = {word: encode(word) for word in (*Status, *Evidence)}
_outcomes: Final = attrgetter(*[outcome.value for outcome in Outcome])


def render(result: CheckResult, view: View) -> Iterator[str]:
    thresholds, inputs = result.thresholds, result.inputs
    places = max(PLACES, thresholds.places)
    return document(
        {
            "verdict": result.verdict,
            "prediction": result.is_prediction,
            "reasons": list(result.reasons),
            "profile": {
                "path": inputs.profile,
                "digest": inputs.profile_digest,
                "fingerprint": inputs.profile_fingerprint,
            },
            "targets": [{"path": path} for path in inputs.targets],
            "gate": {
                "metric": thresholds.metric,
                "rules": thresholds.rules,
                "min_coverage": threshold(thresholds.min_coverage),
                "per_function": thresholds.per_function,
                "max_drop": threshold(thresholds.max_drop),
                "require_use": thresholds.require_use,
                "after_repair": thresholds.after_repair,
                "min_foreseen": threshold(thresholds.min_foreseen),
            },
            "scope": scope(result.scope),
            "summary": {
                "coverage": percent_number(result.tally.matched, result.tally.judged, places),
                "coverage_range": span(result.coverage_range, places),
                "samples": tally(result.samples),
                "records": tally(result.records),
                "in_doubt": {"samples": result.samples.doubted, "records": result.records.doubted},
                "recoverable_samples": result.recoverable_samples,
                "by_target": [asdict(share) for share in result.target_shares],
                **_origins(result, places),
                **_foreseen(result.recent, places),
            },
            "baseline": result.baseline and _comparison(result.baseline, places),
            "profile_use": result.profile_use and _use(result.profile_use),
            "recent": _recent(result.recent, places) if result.recent else None,
            "history": result.history,
            "diagnostics": list(result.diagnostics),
            "functions": Encoded(_functions(result.functions, thresholds.metric, places)),
        }
    )


def _number(value: Fraction, places: int) -> float:
    return float(decimal_text(value, places))


def _origins(result: CheckResult, places: int) -> Json:
    shares = [
        {
            "origin": share.origin,
            "coverage": percent_number(share.samples.matched, share.samples.judged, places),
            "samples": tally(share.samples),
        }
        for share in result.origin_shares
    ]
    return {"by_origin": shares} if shares else {}


def _foreseen(recent: Recent | None, places: int) -> Json:
    now, after = (recent.foreseen, recent.foreseen_after_repair) if recent else (None, None)
    return {
        "foreseen": None if now is None else _number(now, places),
        "foreseen_range": span(recent.foreseen_range if recent else None, places),
        "foreseen_after_repair": None if after is None else _number(after, places),
    }


def _recent(recent: Recent, places: int) -> Json:
    functions = [
        named(one, "name", "display_name", "file", "line", "cause", "explanation")
        | {key: _number(getattr(one, key), places) for key in ("in_profile", "in_recent", "unforeseen")}
        for one in recent.functions
    ]
    keys = ("paths", "samples", "samples_in_doubt", "samples_left_out", "advice", "remedy")
    return named(recent, *keys) | {"functions": functions}


def _use(use: ProfileUse) -> Json:
    return {
        "answer": use.answer,
        "profiles": use.profiles,
        "without": use.without,
        "remedy": use.remedy,
        "samples": use.samples,
    }


def _comparison(baseline: BaselineComparison, places: int) -> Json:
    return {
        "path": baseline.path,
        "coverage": _number(baseline.coverage, places),
        "change": _number(baseline.change, places),
        "change_range": span(baseline.change_range, places),
        "same_profile": baseline.same_profile,
        "newly_drifted": [
            {"name": new.function.name, "points": _number(new.points, places)}
            for new in baseline.newly_drifted
        ],
    }


def _functions(functions: Iterable[FunctionResult], metric: Metric, places: int) -> Iterator[str]:
    """Written out, because building and encoding 100,000 dictionaries takes three times as long."""
    # Most functions share their tallies with others. Hashing one would cost as much as encoding it.
    tallies: dict[int, tuple[str, str]] = {}
    files: dict[str | None, str] = {}
    by_samples = metric is Metric.SAMPLES
    for function in functions:
        samples, sample_coverage = tallies.get(id(function.samples)) or _tally(
            function.samples, places, tallies
        )
        records, record_coverage = tallies.get(id(function.records)) or _tally(
            function.records, places, tallies
        )
        if (file := function.file) not in files:
            files[file] = _text(file)
        shifts = ", ".join([f'{{"offset": {one.offset}, "lines": {one.lines}}}' for one in function.shifts])
        harm = _harm(function.harm, places) if function.harm else "null"
        llvm = f', "llvm": {encode(function.llvm)}' if function.llvm else ""
        doubt = _doubt(function) if function.samples_in_doubt or function.records.doubted else ""
        yield (
            f'{{{_names(function)}, "file": {files[file]}, "line": {_integer(function.line)}, '
            f'"status": {_WORDS[function.status]}, '
            f'"coverage": {sample_coverage if by_samples else record_coverage}, '
            f'"lost_samples": {function.lost_samples}, "hot": {_flag(function.hot)}, '
            f'"approximate": {_flag(function.approximate)}, "evidence": {_WORDS[function.evidence]}, '
            f'"cause": {_text(function.cause)}, "explanation": {_text(function.explanation)}, '
            f'"drift_line": {_integer(function.drift_line)}, "shifts": [{shifts}], '
            f'"successor": {_text(function.successor)}, "harm": {harm}, '
            f'"samples": {samples}, "records": {records}{doubt}{llvm}}}'
        )


def _doubt(function: FunctionResult) -> str:
    own = {"samples": function.samples.doubted, "records": function.records.doubted}
    return f', "in_doubt": {encode({**own, "caused": function.samples_in_doubt})}'


def _text(value: str | None) -> str:
    return "null" if value is None else _quoted(value)


def _integer(value: int | None) -> str:
    return "null" if value is None else str(value)


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _tally(counts: Tally, places: int, known: dict[int, tuple[str, str]]) -> tuple[str, str]:
    """With its coverage."""
    matched, shifted, wrong_callee, renamed, missing, unjudged = _outcomes(counts)
    judged = matched + shifted + wrong_callee + renamed + missing
    coverage = percent_number(matched, judged, places)
    text = _TALLY % (judged + unjudged, matched, shifted, wrong_callee, renamed, missing, unjudged)
    known[id(counts)] = text, "null" if coverage is None else str(coverage)
    return known[id(counts)]


def _names(function: FunctionResult) -> str:
    """C++ names are most of a large report, and nearly all need no escapes."""
    name, shown = function.name, function.display_name
    if name.isidentifier() and name.isascii() and shown.isascii() and '"' not in shown and "\\" not in shown:
        return f'"name": "{name}", "display_name": "{shown}"'
    return f'"name": {_quoted(name)}, "display_name": {_quoted(shown)}'


def _harm(harm: Harm, places: int) -> str:
    return json.dumps(asdict(harm), default=lambda share: _number(share, places))
