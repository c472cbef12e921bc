"""`repair` as JSON. `repair.schema.json` describes it."""

from collections.abc import Iterator
from typing import Any

from samplecheck.reports.json_document import PLACES, document, scope, tally, threshold
from samplecheck.reports.terminal import View
from samplecheck.results.percent import percent_number, places_for
from samplecheck.results.repair import FunctionRepair, RepairResult


def render(result: RepairResult, view: View) -> Iterator[str]:
    inputs, before, after = result.inputs, result.before, result.after
    places = max(PLACES, places_for(result.min_coverage))
    return document(
        {
            "verdict": result.verdict,
            "reasons": list(result.reasons),
            "profile": {"path": inputs.profile, "digest": inputs.profile_digest},
            "targets": [{"path": path} for path in inputs.targets],
            "output": {
                "path": result.output,
                "format": result.profile_format,
                "compression": result.compression,
            },
            "gate": {"min_coverage": threshold(result.min_coverage)},
            "scope": scope(result.scope),
            "summary": {
                "coverage_before": percent_number(before.matched, before.judged, places),
                "coverage": percent_number(after.matched, after.judged, places),
                "samples_before": tally(before),
                "samples": tally(after),
                "dropped_samples": result.dropped_samples,
            },
            "diagnostics": list(result.warnings),
            "functions": map(_function, result.functions),
        }
    )


def _function(one: FunctionRepair) -> dict[str, Any]:
    function = one.function
    return {
        "name": function.name,
        "display_name": function.display_name,
        "file": function.file,
        "line": function.line,
        "action": one.action,
        "evidence": function.evidence,
        "successor": function.successor,
        "shifts": one.shifts,
        "lost_samples": function.lost_samples,
        "recovered_samples": one.recovered_samples,
        "dropped_samples": one.dropped_samples,
        "reason": one.reason,
    }
