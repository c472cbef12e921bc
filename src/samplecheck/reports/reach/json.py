"""`reach` as JSON. `reach.schema.json` describes it."""

from collections.abc import Iterator

from samplecheck.reports.json_document import PLACES, Json, document
from samplecheck.reports.reach.details import SourceLines, source_text
from samplecheck.reports.terminal import View
from samplecheck.results.percent import percent_number, places_for
from samplecheck.results.reach import Detail, FunctionReach, ModuleReach, Reached, ReachMetric, ReachResult


def render(result: ReachResult, view: View, source: SourceLines | None) -> Iterator[str]:
    places = max(PLACES, places_for(result.min_reach))
    summary = {
        metric: _reached(part) | {"percent": percent_number(part.covered, part.possible, places)}
        for metric in ReachMetric
        for part in [result.reached(metric)]
    }
    members = {
        "verdict": result.verdict,
        "reasons": list(result.reasons),
        "gate": {
            "min_reach": None if result.min_reach is None else float(result.min_reach),
            "metric": result.metric,
        },
        "profiles": list(result.runs),
        "targets": [{"path": path} for path in result.targets],
        "summary": summary,
        "left_out": list(result.left_out),
        "diagnostics": list(result.diagnostics),
        "uncovered": {
            "functions": [function.name for function in result.uncovered_functions],
            "modules": [module.name for module in result.uncovered_modules],
            "addresses": sorted(d.address for d in result.details if not d.count and d.address is not None),
        },
        "kernels": list(result.kernels),
        "modules": map(_module, result.modules),
        "functions": map(_function, result.functions),
    }
    if source:
        members["details"] = (_detail(detail, source) for detail in result.details)
    return document(members)


def _reached(part: Reached) -> Json:
    return {"covered": part.covered, "possible": part.possible}


def _module(module: ModuleReach) -> Json:
    return {
        "name": module.name,
        "size": module.size,
        "functions": _reached(module.functions),
        "addresses": _reached(module.addresses),
    }


def _function(function: FunctionReach) -> Json:
    return {
        "name": function.name,
        "display_name": function.display_name,
        "module": function.module,
        "line": function.line,
        "status": function.absence or "covered",
        "count": function.count,
        "size": function.size,
        "addresses": _reached(function.addresses),
    }


def _detail(detail: Detail, source: SourceLines) -> Json:
    return {
        "count": detail.count,
        "address": detail.address,
        "line": detail.line,
        "module": detail.function.module,
        "function": detail.function.name,
        "source": source_text(detail, source),
        "host": detail.host,
        "target": detail.target,
    }
